package provider

import (
	"sync"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A listing is the answer to a shared request, indexed once for all its callers.
type listing struct {
	joinedPages
	byName     map[changeset.Name][]changeset.RRSet
	hasMarkers bool
	index      func() *changeset.ZoneIndex
}

func newListing(zone changeset.Name, pages joinedPages) *listing {
	l := &listing{joinedPages: pages, byName: map[changeset.Name][]changeset.RRSet{}}
	for _, set := range l.Sets {
		key := set.Key()
		l.byName[key.Name], l.hasMarkers = append(l.byName[key.Name], set), l.hasMarkers || key.IsMarker()
	}
	l.index = sync.OnceValue(func() *changeset.ZoneIndex {
		x := changeset.NewZoneIndex(zone, changeset.Policy{})
		for _, set := range l.Sets {
			x.Update(changeset.RRSet{}, set)
		}
		return x
	})
	return l
}

// atNames returns the sets at the names of keys.
func atNames(byName map[changeset.Name][]changeset.RRSet, keys []changeset.Key) liveSets {
	live, isTaken := liveSets{}, map[changeset.Name]bool{}
	for _, key := range keys {
		if !isTaken[key.Name] {
			isTaken[key.Name] = true
			live.add(byName[key.Name])
		}
	}
	return live
}

// viewFor does not give edits the whole listing, which would cost a pass over the zone for each caller.
func (l *listing) viewFor(asked lookup, round int64) view {
	v := view{live: atNames(l.byName, asked.keys), listing: l, round: round}
	if asked.edits != nil {
		v.further = l.index().AroundEdits(asked.edits, asked.policy)
	} else if asked.method == byListing {
		v.further = l.Sets
	}
	return v
}
