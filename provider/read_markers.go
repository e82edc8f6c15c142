package provider

import (
	"context"
	"errors"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// Several reads are no snapshot. When an owner writes between two of them, they may
// show the record without its marker, or the marker without its record. No condition
// of a write can check either absence, so what a plan would rely on is read again.

// missedBetweenPages returns the sets that a listing lacked, that plan relies on being
// absent, and that are there.
func (c *Client) missedBetweenPages(ctx context.Context, current []changeset.RRSet, plan changeset.Changeset, p changeset.Policy) ([]changeset.RRSet, error) {
	parents := map[changeset.Name]bool{}
	for _, set := range current {
		if isMarker(set) {
			parents[set.Key().MarkerParent()] = true
		}
	}
	isUnmarked := func(h changeset.Held) bool { return p.Share && errors.Is(h.Err, changeset.ErrUnmarked) }
	if len(parents) == 0 && !slices.ContainsFunc(plan.Held(), isUnmarked) {
		return c.firstMarkers(ctx, plan, p)
	}
	absent := c.assumedAbsent(plan, p, parents)
	for _, h := range plan.Held() {
		if isUnmarked(h) { // it may be a set that another owner has just made to be shared
			absent = append(absent, p.MarkerKey(c.Zone(), h.Key))
		}
	}
	if len(absent) == 0 {
		return nil, nil
	}
	listed := byKey(current)
	absent = slices.DeleteFunc(absent, func(key changeset.Key) bool { return !listed[key].IsZero() })
	sets, err := c.lookup(ctx, absent, toReadBack)
	return byKey(sets).at(absent), err
}

// assumedAbsent returns the sets of the markers that plan deletes, and the markers of
// the sets that it changes without owning them.
func (c *Client) assumedAbsent(plan changeset.Changeset, p changeset.Policy, parents map[changeset.Name]bool) []changeset.Key {
	var keys []changeset.Key
	for _, change := range plan.Changes() {
		deletes := change.Action() == changeset.Delete
		if marker, ok := change.Old().Marker(); ok && deletes {
			keys = append(keys, marker.Key)
		} else if p.Owner == "" && !change.Old().IsZero() || p.AdoptReplaced && deletes {
			for parent := range parents {
				keys = append(keys, changeset.Policy{MarkerParent: parent}.MarkerKey(c.Zone(), change.Key()))
			}
		}
	}
	return keys
}

// firstMarkers looks for markers in a zone whose listing showed none.
func (c *Client) firstMarkers(ctx context.Context, plan changeset.Changeset, p changeset.Policy) ([]changeset.RRSet, error) {
	domain := p.MarkerDomain(c.Zone())
	if p.Owner != "" && !p.AdoptReplaced || c.info.ByType || domain.IsZero() {
		return nil, nil
	}
	if s := plan.Summary(); s.Update+s.Delete == 0 {
		return nil, nil
	}
	return c.markersBelow(ctx, domain)
}

// recheckAbsentMarkers follows a listing, for the lookups that found a set to plan on.
func (c *Client) recheckAbsentMarkers(ctx context.Context, lookups []*lookup, listed []changeset.RRSet) {
	if c.listRequests.Load() == 1 {
		return
	}
	c.recheck(lookups, absentMarkers, func(keys []changeset.Key) ([]changeset.RRSet, error) {
		if c.info.ByType || slices.ContainsFunc(listed, isMarker) {
			return c.readAgain(ctx, keys)
		}
		var domains []changeset.Name
		for _, key := range keys {
			if domain := (changeset.Policy{MarkerParent: key.MarkerParent()}).MarkerDomain(c.Zone()); !slices.Contains(domains, domain) {
				domains = append(domains, domain)
			}
		}
		return c.markersBelow(ctx, domains...)
	})
}

func absentMarkers(l *lookup) []changeset.Key {
	foundASet := slices.ContainsFunc(l.keys, func(key changeset.Key) bool { return !key.IsMarker() && len(l.found[key.Name]) > 0 })
	return slices.DeleteFunc(slices.Clone(l.keys), func(key changeset.Key) bool { return !foundASet || !key.IsMarker() || l.found.has(key) })
}

// recheckLoneMarkers reads again the sets of the markers that were found without one.
func (c *Client) recheckLoneMarkers(ctx context.Context, lookups []*lookup) {
	c.recheck(lookups, setsOfLoneMarkers, func(keys []changeset.Key) ([]changeset.RRSet, error) { return c.readAgain(ctx, keys) })
}

func setsOfLoneMarkers(l *lookup) []changeset.Key {
	var keys []changeset.Key
	for _, set := range l.found.around(l.keys) {
		if marker, ok := set.Marker(); ok && !l.found.has(marker.Key) {
			keys = append(keys, marker.Key)
		}
	}
	return keys
}

// recheck reads once for all lookups the keys that each found absent, and adds those
// that are there after all.
func (c *Client) recheck(lookups []*lookup, absentIn func(*lookup) []changeset.Key, read func([]changeset.Key) ([]changeset.RRSet, error)) {
	absent := map[*lookup][]changeset.Key{}
	var all []changeset.Key
	for _, l := range lookups {
		if l.purpose == toPlan && l.err == nil {
			absent[l] = absentIn(l)
			all = append(all, absent[l]...)
		}
	}
	if len(all) == 0 {
		return
	}
	sets, err := read(all)
	found := byKey(sets)
	for l, keys := range absent {
		if len(keys) > 0 {
			l.err = err
			l.found.merge(found.at(keys))
		}
	}
}

// readAgain reads keys outside the reader's rounds, as it may be part of one.
func (c *Client) readAgain(ctx context.Context, keys []changeset.Key) ([]changeset.RRSet, error) {
	l := &lookup{keys: keys, purpose: toGet}
	c.readRound(ctx, []*lookup{l}, func(*lookup) {})
	return l.found.around(keys), l.err
}

func isMarker(set changeset.RRSet) bool { return set.Key().IsMarker() }

// markersBelow takes one request for each domain, if it has few markers.
func (c *Client) markersBelow(ctx context.Context, domains ...changeset.Name) ([]changeset.RRSet, error) {
	var markers []changeset.RRSet
	for _, domain := range domains {
		page, err := c.list(ctx, ListRequest{Name: domain, Below: true})
		if err != nil {
			return nil, err
		}
		markers = append(markers, page.Sets...)
	}
	return slices.DeleteFunc(markers, func(set changeset.RRSet) bool { return !isMarker(set) }), nil
}
