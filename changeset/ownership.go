package changeset

import (
	"iter"
	"slices"
)

// markerIndex finds a zone's markers by the hash in their names, so that one
// whose text cannot be read still protects its key.
type markerIndex struct {
	byHash  map[keyHash]int32
	entries []markerEntry
}

type markerEntry struct {
	first *RRSet
	// others are the key's markers under further parents.
	others  []*RRSet
	claimed bool
}

func (x *markerIndex) grow(n int) {
	x.byHash = make(map[keyHash]int32, n)
	x.entries = make([]markerEntry, 0, n)
}

func (x *markerIndex) add(set *RRSet) {
	hash, ok := markerHash(set.name)
	if !ok {
		return
	}
	i, known := x.byHash[hash]
	if !known {
		x.byHash[hash] = int32(len(x.entries))
		x.entries = append(x.entries, markerEntry{first: set})
		return
	}
	e := &x.entries[i]
	all := slices.SortedFunc(slices.Values(append(e.others, e.first, set)), func(a, b *RRSet) int {
		return a.Key().Compare(b.Key())
	})
	all = slices.CompactFunc(all, (*RRSet).equal)
	e.first, e.others = all[0], all[1:]
}

// find returns key's markers, or nil.
func (x *markerIndex) find(key Key) *markerEntry {
	if len(x.entries) == 0 {
		return nil
	}
	i, ok := x.byHash[hashKey(key)]
	if !ok {
		return nil
	}
	return &x.entries[i]
}

// all is safe to call on nil.
func (e *markerEntry) all() iter.Seq[*RRSet] {
	return func(yield func(*RRSet) bool) {
		if e == nil || !yield(e.first) {
			return
		}
		for _, set := range e.others {
			if !yield(set) {
				return
			}
		}
	}
}

// foreign says why the markers make key someone else's, or returns nil.
func (e *markerEntry) foreign(key Key, owner string) error {
	for set := range e.all() {
		m, err := parseMarker(set)
		if err == nil && m.Key != key {
			err = errMarkerDamaged
		}
		if err != nil {
			return holdf(ErrNotOwned, "its marker %s is %v", set.name, err)
		}
		if m.Owner != owner {
			return &OwnerError{m.Owner}
		}
	}
	return nil
}

func (e *markerEntry) deletions() []Change {
	var changes []Change
	for set := range e.all() {
		changes = append(changes, Change{old: *set})
	}
	return changes
}

// checkOwned says why the policy may not change key, or returns nil.
func (d *differ) checkOwned(key Key, live *RRSet, markers *markerEntry) error {
	if markers == nil && live != nil && d.policy.Owner != "" {
		return ErrUnmarked
	}
	return markers.foreign(key, d.policy.Owner)
}

// mark adds to an upsert what ties it to the owner's marker.
func (d *differ) mark(s *step, markers *markerEntry) {
	switch {
	case d.policy.Owner == "":
	case markers == nil:
		name := d.policy.MarkerKey(d.zone, s.key).Name
		s.markers = []Change{{new: Marker{Owner: d.policy.Owner, Key: s.key}.set(name)}}
		// Claiming a key must not overwrite what someone has put there since.
		s.unconditional = false
	case s.old == nil:
		m, _ := parseMarker(markers.first) // checkOwned has read it
		m.generation++
		s.markers = []Change{{old: *markers.first, new: m.set(markers.first.name)}}
	default:
		s.guard = markers.first
	}
}

// pruneOrphans deletes the owner's markers whose keys are neither live nor desired.
func (d *differ) pruneOrphans() {
	for i := range d.markers.entries {
		e := &d.markers.entries[i]
		if e.claimed {
			continue
		}
		m, ok := e.first.Marker()
		if ok && e.foreign(m.Key, d.policy.Owner) == nil && d.policy.inScope(m.Key) && !d.policy.keeps(m.Key) {
			d.steps = append(d.steps, step{key: m.Key, slot: none, markers: e.deletions(), pruned: true})
		}
	}
}
