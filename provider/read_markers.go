package provider

// Several requests are no snapshot. When an owner writes between two of them, they may
// show the record without its marker, or the marker without its record. No condition
// of a write can check either absence, so what a plan would rely on is read again.

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// lookUp is fetch for sets that will be planned on.
func (c *Client) lookUp(ctx context.Context, l lookup) (view, error) {
	v, err := c.fetch(ctx, l)
	if err != nil || v.listing != nil && !v.listing.isPieced {
		return v, err
	}
	var suspects []changeset.Key
	if v.listing != nil { // single reads take the markers last
		suspects = c.markersOf(slices.Collect(maps.Keys(v.live)), markerParents(l.keys))
		isAsked := setOf(l.keys)
		suspects = slices.DeleteFunc(suspects, func(key changeset.Key) bool { return !isAsked[key] })
	}
	for _, set := range v.live {
		if marker, ok := set.Marker(); ok {
			suspects = append(suspects, marker.Key)
		}
	}
	again := byQueriesOnly
	if l.method != byQueriesOnly {
		again = c.methodForMarkers(v.listing == nil || v.listing.hasMarkers)
	}
	missed, err := c.findMissed(ctx, v.live, suspects, again)
	if v.live.add(missed); len(missed) > 0 && v.listing == nil && c.needsZone(l, v) {
		return c.lookUp(ctx, l)
	}
	return v, err
}

// findMissed reads again the suspects that are not among found, and returns those that are there after all.
func (c *Client) findMissed(ctx context.Context, found liveSets, suspects []changeset.Key, m method) (missed []changeset.RRSet, err error) {
	absent := slices.DeleteFunc(suspects, func(key changeset.Key) bool { return !found[key].IsZero() || !key.Name.Within(c.Zone()) })
	again, err := c.fetch(ctx, lookup{keys: absent, method: m})
	for key := range setOf(absent) {
		if set := again.live[key]; !set.IsZero() {
			missed = append(missed, set)
		}
	}
	return missed, err
}

// missedBetweenPages returns the sets that a listing lacked, that plan relies on being absent, and that
// are there. Those are the sets of the markers that it deletes, and the markers of the sets that it
// changes without owning them.
func (c *Client) missedBetweenPages(ctx context.Context, listed []changeset.RRSet, plan changeset.Changeset, p changeset.Policy) ([]changeset.RRSet, error) {
	var suspects, unmarked []changeset.Key
	for _, change := range plan.Changes() {
		deletes := change.Action() == changeset.Delete
		if marker, ok := change.Old().Marker(); ok && deletes {
			suspects = append(suspects, marker.Key)
		} else if p.Owner == "" && !change.Old().IsZero() || p.AdoptReplaced && deletes {
			unmarked = append(unmarked, change.Key())
		}
	}
	for _, h := range plan.Held() {
		if p.Share && errors.Is(h.Err, changeset.ErrUnmarked) { // another owner may have just made it, to be shared
			suspects = append(suspects, p.MarkerKey(c.Zone(), h.Key))
		}
	}
	if len(suspects)+len(unmarked) == 0 {
		return nil, nil
	}
	parents := markerParents(mapSlice(listed, changeset.RRSet.Key))
	hasMarkers := len(parents) > 0
	if !hasMarkers && !p.MarkerDomain(c.Zone()).IsZero() {
		parents = append(parents, p.MarkerParent)
	}
	return c.findMissed(ctx, byKey(listed), append(suspects, c.markersOf(unmarked, parents)...), c.methodForMarkers(hasMarkers))
}

func (c *Client) methodForMarkers(listingHasAny bool) method {
	if listingHasAny || c.info.ByType {
		return byQueries
	}
	return byDomain
}

// markerParents returns those of the markers among keys.
func markerParents(keys []changeset.Key) []changeset.Name {
	parents := setOf(mapSlice(keys, changeset.Key.MarkerParent))
	delete(parents, changeset.Name{})
	return slices.Collect(maps.Keys(parents))
}

func (c *Client) markersOf(keys []changeset.Key, parents []changeset.Name) (markers []changeset.Key) {
	for _, key := range slices.DeleteFunc(keys, changeset.Key.IsMarker) {
		for _, parent := range parents {
			markers = append(markers, changeset.Policy{MarkerParent: parent}.MarkerKey(c.Zone(), key))
		}
	}
	return markers
}
