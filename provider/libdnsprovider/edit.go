package libdnsprovider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/libdns/libdns"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// An edit is what one call does at one key. Change returns the set to write in place of
// live, and the records to report if that lands.
type edit struct {
	key    changeset.Key
	change func(live changeset.RRSet) (next, reported changeset.RRSet, err error)
	// onlyAdds says that its values are to be taken back if they are not served in time.
	onlyAdds bool
}

// stage orders the edits of a call that adds records. A server may refuse an MX or an NS
// whose host has no address yet, and a DS without its NS.
func stage(key changeset.Key) int {
	switch key.Type {
	case changeset.MX, changeset.NS:
		return 1
	case changeset.DS:
		return 2
	}
	return 0
}

// makeEdits runs those of each stage at once, so that the client joins them in batches.
func (p *Provider) makeEdits(ctx context.Context, origin changeset.Name, edits []edit, stages ...int) ([]libdns.Record, error) {
	records, errs := make([][]libdns.Record, len(edits)), make([]error, len(edits))
	for _, current := range stages {
		var running sync.WaitGroup
		for i, e := range edits {
			if stage(e.key) == current {
				running.Go(func() { records[i], errs[i] = p.makeEdit(ctx, origin, e) })
			}
		}
		running.Wait()
	}
	return slices.Concat(records...), errors.Join(errs...)
}

func (p *Provider) makeEdit(ctx context.Context, origin changeset.Name, e edit) ([]libdns.Record, error) {
	client, err := p.clientFor(ctx, origin, e.key)
	if err != nil {
		return nil, err
	}
	ctx, stop := patiently(ctx, client)
	defer stop()
	var before, after, reported changeset.RRSet
	err = client.Update(ctx, e.key, policy(), func(live changeset.RRSet) (_ changeset.RRSet, err error) {
		before = live
		after, reported, err = e.change(live)
		return after, err
	}, p.applyOptions())
	switch {
	case err != nil && !errors.Is(err, provider.ErrNotPropagated):
		return nil, err
	case err != nil && e.onlyAdds:
		stays := takeBack(ctx, client, before, after)
		if stays == nil {
			return nil, err
		}
		err = fmt.Errorf("%w; and the records stay, as taking them back failed: %w", err, stays)
	}
	return recordsOf(origin, reported), err
}

// takeBack removes the values that only after has. It outlasts ctx, which may be what ended the wait.
func takeBack(ctx context.Context, client *provider.Client, before, after changeset.RRSet) (err error) {
	added := after
	if !before.IsZero() {
		added, err = after.RemoveValues(before)
	}
	if err != nil || added.IsZero() {
		return err
	}
	const limit = time.Minute
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
	defer cancel()
	return client.RemoveValues(ctx, added, policy(), nil)
}

// AppendRecords adds records, and returns each of them as the zone now has it. A set that
// exists keeps its TTL. A record that was there already is no error, and is returned too.
func (p *Provider) AppendRecords(ctx context.Context, zone string, records []libdns.Record) ([]libdns.Record, error) {
	origin, err := parseZone(zone)
	if err != nil {
		return nil, err
	}
	sets, err := p.setsOf(origin, records)
	if err != nil {
		return nil, err
	}
	edits := make([]edit, len(sets))
	for i, set := range sets {
		edits[i] = edit{key: set.Key(), onlyAdds: true, change: func(live changeset.RRSet) (next, reported changeset.RRSet, err error) {
			return appended(live, set)
		}}
	}
	return p.makeEdits(ctx, origin, edits, 0, 1, 2)
}

func appended(live, set changeset.RRSet) (next, reported changeset.RRSet, err error) {
	if live.IsZero() {
		return set, set, nil
	}
	if len(live.Values()) == 0 {
		return live, reported, fmt.Errorf("%s: %w: it is an alias, which has no values of its own", set.Key(), changeset.ErrConflict)
	}
	added, had := slices.Collect(set.RData()), meanings(live)
	if reported, err = fromWire(set.Key(), live.TTL(), added); err != nil {
		return live, reported, err
	}
	values := slices.Collect(live.RData())
	for i, meaning := range meanings(set) {
		if !slices.Contains(had, meaning) {
			values = append(values, added[i])
		}
	}
	if len(values) == len(had) {
		return live, reported, nil
	}
	next, err = fromWire(set.Key(), live.TTL(), values)
	return next, reported, err
}
