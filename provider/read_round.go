package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// readRound serves lookups by reading their names or the whole zone, whichever is
// cheaper for them all. Where one way is not open it takes the other. It calls answer
// for each lookup as soon as that has its result, perhaps for several at once.
func (c *Client) readRound(ctx context.Context, round []*lookup, answer func(*lookup)) {
	if !c.namesWillDo(round) {
		c.readZone(ctx, round, answer)
		return
	}
	var mu sync.Mutex
	var needZone []*lookup
	c.readByName(ctx, round, func(l *lookup) {
		if !c.zoneMayDo(l.err) && !c.lacksZone(l) {
			answer(l) // after which it is no longer ours to look at
			return
		}
		mu.Lock()
		defer mu.Unlock()
		needZone = append(needZone, l)
	})
	if len(needZone) > 0 {
		c.readZone(ctx, needZone, answer)
	}
}

// lacksZone reports whether the names that were read for l show that they are not enough.
func (c *Client) lacksZone(l *lookup) bool {
	return l.err == nil && (l.wantsZone || l.edits != nil && l.edits.NeedsZone(c.Zone(), l.found.around(l.keys), l.policy))
}

// namesWillDo reports whether single reads can serve lookups, and are the cheaper way.
func (c *Client) namesWillDo(lookups []*lookup) bool {
	var keys []changeset.Key
	avoidTransfer := false
	for _, l := range lookups {
		if l.wantsZone {
			return false
		}
		keys = append(keys, l.keys...)
		avoidTransfer = avoidTransfer || l.purpose != toReadBack
	}
	requests, possible := c.nameRequests(keys)
	return possible && c.namesAreCheaper(len(requests), avoidTransfer)
}

// readZone serves lookups from a listing. Those that have an error could not be
// read by name, and those that have sets need more.
func (c *Client) readZone(ctx context.Context, lookups []*lookup, answer func(*lookup)) {
	sets, err := c.List(ctx)
	if err != nil {
		c.doWithoutZone(ctx, lookups, err, answer)
		return
	}
	found := setsByName{}
	found.merge(sets)
	for _, l := range lookups {
		l.found, l.err = found, nil
	}
	c.addPointing(lookups, sets)
	c.recheckAbsentMarkers(ctx, lookups, sets)
	c.recheckLoneMarkers(ctx, lookups)
	for _, l := range lookups {
		answer(l)
	}
}

// doWithoutZone follows a listing that failed. A server that gives no transfers may
// still answer queries, and a caller must not fail for having come with many others.
func (c *Client) doWithoutZone(ctx context.Context, lookups []*lookup, listErr error, answer func(*lookup)) {
	answerIfEnough := func(l *lookup) {
		if !isRefusedForGood(listErr) && c.lacksZone(l) {
			l.err = listErr
		}
		answer(l)
	}
	var untried []*lookup
	for _, l := range lookups {
		wholeName := slices.IndexFunc(l.keys, func(key changeset.Key) bool { return key.Type == 0 })
		switch {
		case l.err != nil:
			l.wasContradicted = isKind(l.err, ErrNeedsZone) && errors.Is(l.err, ErrConflict)
			l.err = fmt.Errorf("%s: %w", l.err.Error(), listErr)
		case l.found != nil:
			answerIfEnough(l)
			continue
		case !c.info.ByType || ctx.Err() != nil || l.wantsZone && !isRefusedForGood(listErr):
			l.err = listErr
		case wholeName >= 0:
			l.err = fmt.Errorf("%s: knowing every type at %s needs a zone transfer: %w", ErrNeedsZone.Error(), l.keys[wholeName].Name, listErr)
		default:
			untried = append(untried, l)
			continue
		}
		answer(l)
	}
	c.readByName(ctx, untried, answerIfEnough)
}

// addPointing gives each plan what a listing knows beyond its names, such as the aliases and
// NS sets that point to them, and their markers under any parent. Giving every edit the whole
// listing would cost a pass over the zone for each caller.
func (c *Client) addPointing(lookups []*lookup, listed []changeset.RRSet) {
	index := sync.OnceValue(func() *changeset.ZoneIndex {
		x := changeset.NewZoneIndex(c.Zone(), changeset.Policy{})
		for _, set := range listed {
			x.Update(changeset.RRSet{}, set)
		}
		return x
	})
	for _, l := range lookups {
		if l.edits != nil {
			l.pointing = index().AroundEdits(l.edits, l.policy)
		} else if l.wantsZone {
			l.pointing = listed
		}
	}
}
