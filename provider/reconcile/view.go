package reconcile

import (
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// A view is a zone's snapshot, with the index that finds everything that bears
// on a few names without a pass over the zone.
type view struct {
	*provider.Snapshot
	index *changeset.ZoneIndex

	// drifted collects the names at which the snapshot has changed, unless to
	// what is expected of a write in progress.
	drifted  nameSet
	expected map[changeset.Key]changeset.RRSet
}

type multimap[K, V comparable] map[K][]V

// adjust adds one pair if n is positive, and otherwise removes one.
func (m multimap[K, V]) adjust(key K, value V, n int) {
	values := m[key]
	switch i := slices.Index(values, value); {
	case n > 0:
		m[key] = append(values, value)
	case i < 0:
	case len(values) == 1:
		delete(m, key)
	default:
		m[key] = slices.Delete(values, i, i+1)
	}
}

func newView(client *provider.Client, p changeset.Policy) *view {
	p.Rules = client.Rules()
	v := &view{index: changeset.NewZoneIndex(client.Zone(), p), drifted: nameSet{}}
	v.Snapshot = client.NewSnapshot(func(before, after changeset.RRSet) {
		key := after.Key()
		if after.IsZero() {
			key = before.Key()
		}
		planned, ok := v.expected[key]
		// A marker is written with another generation than the plan shows.
		marker, isMarker := after.Marker()
		ours := ok && (planned.Equal(after) || isMarker && !planned.IsZero() && marker.Owner == p.Owner)
		if subject := v.index.Update(before, after); !ours {
			v.drifted[subject.Name] = struct{}{}
		}
	})
	return v
}

// get returns the set at key, or the zero RRSet.
func (v *view) get(key changeset.Key) changeset.RRSet {
	for _, set := range v.At(key.Name) {
		if set.Key() == key {
			return set
		}
	}
	return changeset.RRSet{}
}
