package provider

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// readWave answers lookups by reading their names or the whole zone, whichever is
// cheaper for them all. Where one way is not open it takes the other, and a name
// that cannot be read fails only the lookups that need it.
func (c *Client) readWave(ctx context.Context, wave []*lookup) {
	var byName []*lookup
	for _, l := range wave {
		if _, possible := c.nameRequests(l.keys); possible {
			byName = append(byName, l)
		} else {
			name := l.keys[slices.IndexFunc(l.keys, func(key changeset.Key) bool { return key.Type == 0 })].Name
			l.err = &Error{Kind: ErrNeedsZone, Err: fmt.Errorf("knowing every type at %s needs a zone transfer", name)}
		}
	}
	requests, _ := c.nameRequests(keysOf(byName))
	avoidTransfer := slices.ContainsFunc(wave, func(l *lookup) bool { return l.purpose != toReadBack })
	if len(byName) == len(wave) && c.namesAreCheaper(len(requests), avoidTransfer) {
		c.readByName(ctx, wave)
		needZone := slices.DeleteFunc(slices.Clone(wave), func(l *lookup) bool { return !c.zoneMayDo(l.err) })
		c.readZone(ctx, needZone)
	} else {
		c.readZone(ctx, wave)
	}
	c.recheckLoneMarkers(ctx, wave)
}

// keysOf puts the markers last, so that a record that an owner writes meanwhile is
// not seen without its marker.
func keysOf(lookups []*lookup) []changeset.Key {
	var keys, markers []changeset.Key
	for _, l := range lookups {
		for _, key := range l.keys {
			if key.IsMarker() {
				markers = append(markers, key)
			} else {
				keys = append(keys, key)
			}
		}
	}
	return append(keys, markers...)
}

func (c *Client) readByName(ctx context.Context, lookups []*lookup) {
	neededBy := map[ListRequest][]*lookup{}
	found := setsByName{}
	for _, l := range lookups {
		l.found = found
		own, _ := c.nameRequests(l.keys)
		for _, request := range own {
			neededBy[request] = append(neededBy[request], l)
		}
	}
	requests, _ := c.nameRequests(keysOf(lookups))
	var outage error
	for _, request := range requests {
		if !slices.ContainsFunc(neededBy[request], func(l *lookup) bool { return l.err == nil }) {
			continue
		}
		err := outage
		if err == nil {
			err = c.readName(ctx, request, found)
		}
		if err != nil && mayPass(err) {
			outage = err // its tries are used up, and the next name would fare no better
		}
		for _, l := range neededBy[request] {
			l.err = cmp.Or(l.err, err)
		}
	}
}

// readZone answers lookups from a listing. Those that have an error could not be
// read by name.
func (c *Client) readZone(ctx context.Context, lookups []*lookup) {
	if len(lookups) == 0 {
		return
	}
	sets, err := c.List(ctx)
	if err == nil {
		found := setsByName{}
		found.merge(sets)
		for _, l := range lookups {
			l.found, l.err = found, nil
		}
		c.addPointing(lookups, sets)
		c.recheckAbsentMarkers(ctx, lookups, sets)
		return
	}
	var untried []*lookup
	for _, l := range lookups {
		switch {
		case l.err != nil:
			l.err = fmt.Errorf("%s: %w", l.err.Error(), err)
		case c.info.ByType && isKind(err, ErrDenied):
			untried = append(untried, l)
		default:
			l.err = err
		}
	}
	c.readByName(ctx, untried)
}

// addPointing gives each plan what a listing knows beyond its names: the aliases and
// NS sets that point to them, and their markers under any parent. Giving every plan
// the whole listing would cost a pass over the zone for each caller.
func (c *Client) addPointing(lookups []*lookup, listed []changeset.RRSet) {
	if !slices.ContainsFunc(lookups, func(l *lookup) bool { return l.purpose == toPlan }) {
		return
	}
	index := changeset.NewZoneIndex(c.Zone(), changeset.Policy{})
	for _, set := range listed {
		index.Update(changeset.RRSet{}, set)
	}
	for _, l := range lookups {
		var names []changeset.Name
		for _, key := range l.keys {
			names = append(names, key.Name)
		}
		if l.purpose == toPlan {
			l.pointing = index.Around(names, nil)
		}
	}
}
