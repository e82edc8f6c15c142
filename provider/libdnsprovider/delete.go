package libdnsprovider

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/libdns/libdns"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// A pattern is a record to delete. Its key may have no type.
type pattern struct {
	key    changeset.Key
	anyTTL bool
	ttl    uint32
	data   string
}

// DeleteRecords deletes the records that match in name, type, TTL and data, and returns
// those that it deleted. An empty type, TTL or data matches any. An empty type takes a
// listing of the zone, and never matches the SOA or the NS at the apex.
func (p *Provider) DeleteRecords(ctx context.Context, zone string, records []libdns.Record) ([]libdns.Record, error) {
	origin, err := parseZone(zone)
	if err != nil {
		return nil, err
	}
	patterns := map[changeset.Key][]pattern{}
	for i, record := range records {
		rr, badRecord := rrOf(i, record)
		if badRecord != nil {
			return nil, badRecord
		}
		pat, badPattern := patternOf(origin, rr)
		if badPattern != nil {
			return nil, describe(i, rr, badPattern)
		}
		patterns[pat.key] = append(patterns[pat.key], pat)
	}
	if err = p.fillInTypes(ctx, origin, patterns); err != nil {
		return nil, err
	}
	var edits []edit
	for _, key := range slices.SortedFunc(maps.Keys(patterns), changeset.Key.Compare) {
		edits = append(edits, edit{key: key, change: func(live changeset.RRSet) (next, reported changeset.RRSet, err error) {
			return without(live, patterns[key])
		}})
	}
	return p.makeEdits(ctx, origin, edits, 2, 1, 0)
}

func patternOf(zone changeset.Name, rr libdns.RR) (pattern, error) {
	name, nameErr := absoluteName(zone, rr.Name)
	ttl, ttlErr := seconds(rr.TTL)
	pat := pattern{key: changeset.Key{Name: name}, anyTTL: rr.TTL == 0, ttl: ttl, data: rr.Data}
	err := cmp.Or(nameErr, ttlErr)
	if err == nil && rr.Type != "" {
		pat.key.Type, err = changeset.ParseType(rr.Type)
	}
	if err == nil && rr.Type != "" && rr.Data != "" {
		_, err = setOfOne(pat.key, 0, rr.Data)
	}
	return pat, err
}

// fillInTypes moves the patterns without a type to the keys that are at their names.
func (p *Provider) fillInTypes(ctx context.Context, origin changeset.Name, patterns map[changeset.Key][]pattern) error {
	untyped := map[*provider.Client]map[changeset.Name][]pattern{}
	for key := range patterns {
		if key.Type != 0 {
			continue
		}
		client, err := p.clientFor(ctx, origin, key)
		if err != nil {
			return err
		}
		if key.Name == client.Zone() && key.Name != origin {
			return fmt.Errorf("%s has records both in its own zone and in the one above: give the type", key.Name)
		}
		if untyped[client] == nil {
			untyped[client] = map[changeset.Name][]pattern{}
		}
		untyped[client][key.Name] = patterns[key]
		delete(patterns, key)
	}
	for client, byName := range untyped {
		sets, err := listShown(ctx, client, origin)
		if err != nil {
			return err
		}
		addAtEachType(patterns, byName, client.Zone(), sets)
	}
	return nil
}

func addAtEachType(patterns map[changeset.Key][]pattern, untyped map[changeset.Name][]pattern, zone changeset.Name, sets []changeset.RRSet) {
	for _, set := range sets {
		key := set.Key()
		isZonesOwn := key.Name == zone && (key.Type == changeset.SOA || key.Type == changeset.NS)
		if untyped[key.Name] != nil && !isZonesOwn {
			patterns[key] = append(patterns[key], untyped[key.Name]...)
		}
	}
}

// without parts the values of live into those that stay and those that a pattern matches.
func without(live changeset.RRSet, patterns []pattern) (next, removed changeset.RRSet, err error) {
	all, isMatched := false, map[string]bool{}
	for _, pat := range patterns {
		if live.IsZero() || !pat.anyTTL && pat.ttl != live.TTL() {
			continue
		}
		all = all || pat.data == ""
		// Data that was given without a type need not suit this one.
		if set, unsuited := setOfOne(live.Key(), 0, pat.data); unsuited == nil {
			isMatched[meanings(set)[0]] = true
		}
	}
	var kept, gone []string
	values := slices.Collect(live.RData())
	for i, meaning := range meanings(live) {
		if all || isMatched[meaning] {
			gone = append(gone, values[i])
		} else {
			kept = append(kept, values[i])
		}
	}
	if len(gone) == 0 {
		return live, changeset.RRSet{}, nil
	}
	next, keptErr := fromWire(live.Key(), live.TTL(), kept)
	removed, goneErr := fromWire(live.Key(), live.TTL(), gone)
	return next, removed, cmp.Or(keptErr, goneErr)
}
