package reconcile

import (
	"maps"
	"slices"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// A view is a zone's snapshot, with the indexes that find everything that bears
// on a few names without a pass over the zone.
type view struct {
	*provider.Snapshot
	zone   changeset.Name
	policy changeset.Policy

	// markers finds markers under any parent, damaged ones too, by their hash.
	markers multimap[string, changeset.Name]
	// owned finds the keys in scope that carry our marker, and ownedCount counts them.
	owned      multimap[changeset.Name, changeset.Key]
	ownedCount int
	// served finds the names whose NS sets name a host.
	served map[changeset.Name]nameSet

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
	v := &view{
		zone: client.Zone(), policy: p, drifted: nameSet{},
		markers: multimap[string, changeset.Name]{},
		owned:   multimap[changeset.Name, changeset.Key]{},
		served:  map[changeset.Name]nameSet{},
	}
	v.Snapshot = client.NewSnapshot(func(before, after changeset.RRSet) {
		key := after.Key()
		if after.IsZero() {
			key = before.Key()
		}
		planned, ok := v.expected[key]
		// A marker is written with another generation than the plan shows.
		marker, isMarker := after.Marker()
		ours := ok && (planned.Equal(after) || isMarker && !planned.IsZero() && marker.Owner == p.Owner)
		v.index(before, -1, ours)
		v.index(after, 1, ours)
	})
	return v
}

func (v *view) index(set changeset.RRSet, n int, ours bool) {
	if set.IsZero() {
		return
	}
	key := set.Key()
	subject := key.Name
	if key.IsMarker() {
		v.markers.adjust(firstLabel(key.Name), key.Name, n)
	}
	if m, ok := set.Marker(); ok {
		subject = m.Key.Name
		if m.Owner == v.policy.Owner && v.inScope(m.Key) {
			v.owned.adjust(subject, m.Key, n)
			v.ownedCount += n
		}
	}
	if key.Type == changeset.NS {
		for _, host := range set.Hosts() {
			v.serve(host, key.Name, n)
		}
	}
	if !ours {
		v.drifted[subject] = struct{}{}
	}
}

func (v *view) serve(host, cut changeset.Name, n int) {
	switch cuts := v.served[host]; {
	case !host.Within(v.zone):
	case n > 0 && cuts == nil:
		v.served[host] = nameSet{cut: {}}
	case n > 0:
		cuts[cut] = struct{}{}
	default:
		if delete(cuts, cut); len(cuts) == 0 {
			delete(v.served, host)
		}
	}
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

func (v *view) inScope(key changeset.Key) bool { return v.policy.Scope == nil || v.policy.Scope(key) }

func firstLabel(name changeset.Name) string {
	label, _, _ := strings.Cut(name.String(), ".")
	return label
}

// around returns the live sets that a plan for names must see: those at the
// names, their markers and those of desired, and the NS sets above the names or
// pointing to them. A set may come twice, which Diff allows.
func (v *view) around(names nameSet, desired []changeset.RRSet) []changeset.RRSet {
	var sets []changeset.RRSet
	keys, cuts := map[changeset.Key]struct{}{}, nameSet{}
	for _, set := range desired {
		keys[set.Key()] = struct{}{}
	}
	for name := range names {
		for _, set := range v.At(name) {
			sets, keys[set.Key()] = append(sets, set), struct{}{}
		}
		for _, key := range v.owned[name] {
			keys[key] = struct{}{}
		}
		maps.Copy(cuts, v.served[name])
		for above := name.Parent(); above != v.zone && above.Within(v.zone); above = above.Parent() {
			cuts[above] = struct{}{}
		}
	}
	addType := func(name changeset.Name, t changeset.Type) {
		sets = append(sets, slices.DeleteFunc(v.At(name), func(set changeset.RRSet) bool { return set.Key().Type != t })...)
	}
	for cut := range cuts {
		addType(cut, changeset.NS)
	}
	for key := range keys {
		for _, marker := range v.markers[firstLabel(v.policy.MarkerKey(v.zone, key).Name)] {
			addType(marker, changeset.TXT)
		}
	}
	return sets
}
