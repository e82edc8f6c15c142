package changeset

// A key belongs to an owner if it has at least one marker and all its markers
// are sound and name that owner. stored_marker.go has the markers' format.

import (
	"cmp"
	"slices"
)

// A mark is a live marker. A key usually has one, but it can have one under each
// marker parent, so marks form a list. Nil is the empty list.
type mark struct {
	set  *RRSet
	next *mark // in key order
	// ours says that it is sound, and names the policy's owner alone or among those who share the key.
	ours, isShared bool
}

// read sets m.ours, and returns the key that m marks, or the zero Key if its text
// cannot be read.
func (m *mark) read(zone Name, owner string) Key {
	content, sound := m.set.Marker()
	m.isShared = content.shares != nil
	m.ours = sound && owner != "" && (content.Owner == owner || content.shares.of(owner) != share{}) && m.set.name.Within(zone)
	return content.Key
}

// without returns the list less the marker at key.
func (m *mark) without(key Key) *mark {
	if m == nil {
		return nil
	}
	if m.set.Key() == key {
		return m.next
	}
	m.next = m.next.without(key)
	return m
}

// first returns the zero RRSet for the empty list.
func (m *mark) first() RRSet {
	if m == nil {
		return RRSet{}
	}
	return *m.set
}

func (m *mark) anyOurs() bool { return m != nil && (m.ours || m.next.anyOurs()) }

// insert adds m to a list, unless the list has the same set already.
func (m *mark) insert(list **mark) error {
	key := m.set.Key()
	for *list != nil && (*list).set.Key().Compare(key) < 0 {
		list = &(*list).next
	}
	switch twin := *list; {
	case twin == nil || twin.set.Key() != key:
		m.next = *list
		*list = m
	case !twin.set.equal(m.set):
		return errListedTwice(key)
	}
	return nil
}

// firstForeign returns the first marker of the list that is not ours, or nil.
func (m *mark) firstForeign() *RRSet {
	for ; m != nil; m = m.next {
		if !m.ours || m.next != nil && m.anyShared() { // a shared set takes one marker
			return m.set
		}
	}
	return nil
}

// deletions returns the changes that delete every marker of the list.
func (m *mark) deletions() []Change {
	var changes []Change
	for ; m != nil; m = m.next {
		changes = append(changes, Change{old: *m.set})
	}
	return changes
}

// liveMarkers are the markers among a planner's current sets.
type liveMarkers struct {
	all []mark
	// leftOver has the marks of the keys that are neither live nor desired.
	leftOver map[Key]*mark
	// byKey is made only if a marker is desired, which is rare.
	byKey map[Key]*RRSet
	// err is set if one is listed twice, with different contents.
	err error
}

// add takes one of at most that many markers.
func (l *liveMarkers) add(set *RRSet, most int) {
	l.all = slices.Grow(l.all, most-len(l.all))
	l.all = append(l.all, mark{set: set})
}

// contains reports whether the zone has this very marker.
func (l *liveMarkers) contains(set *RRSet) bool {
	if l.byKey == nil {
		l.byKey = make(map[Key]*RRSet, len(l.all))
		for _, m := range l.all {
			l.byKey[m.set.Key()] = m.set
		}
	}
	live := l.byKey[set.Key()]
	return live != nil && live.equal(set)
}

// indexMarkers gives each marker to the key that it marks.
func (pl *planner) indexMarkers() error {
	pl.markers.leftOver = map[Key]*mark{}
	unreadable := map[keyHash][]*mark{}
	markedKey := func(m *mark) Key { return m.read(pl.zone, pl.policy.Owner) }
	pl.slots.findAll(pl.markers.all, markedKey, func(m *mark, key Key, s *slot) {
		if !key.Name.IsZero() {
			pl.attach(m, key, s)
		} else if hash, ok := markerHash(m.set.name); ok {
			unreadable[hash] = append(unreadable[hash], m)
		}
	})
	if len(unreadable) > 0 {
		pl.attachUnreadable(unreadable)
	}
	return pl.markers.err
}

// attach gives m to key, whose slot may be nil.
func (pl *planner) attach(m *mark, key Key, s *slot) {
	var err error
	if s != nil {
		err = m.insert(&s.marks)
	} else {
		list := pl.markers.leftOver[key]
		err = m.insert(&list)
		pl.markers.leftOver[key] = list
	}
	pl.markers.err = cmp.Or(pl.markers.err, err)
}

// attachUnreadable lets a marker whose text cannot be read protect its key all
// the same. Only its name tells which key that is, so every key must be hashed.
func (pl *planner) attachUnreadable(unreadable map[keyHash][]*mark) {
	for i := range pl.slots.all {
		s := &pl.slots.all[i]
		for _, m := range unreadable[hashKey(s.key())] {
			pl.attach(m, s.key(), s)
		}
	}
	for key := range pl.markers.leftOver {
		for _, m := range unreadable[hashKey(key)] {
			pl.attach(m, key, nil)
		}
	}
}

// owns reports whether ownership lets the policy change the slot. A key with no
// marker is free to anyone if it has no set, and otherwise to a policy with no owner.
func (p *Policy) owns(s *slot) bool {
	if s.marks == nil {
		return s.live == nil || p.Owner == ""
	}
	return s.marks.firstForeign() == nil
}

// checkOwned is owns with the reason.
func (pl *planner) checkOwned(s *slot) error {
	if pl.policy.owns(s) {
		return nil
	}
	if s.marks == nil {
		return ErrUnmarked
	}
	set := s.marks.firstForeign()
	if m, ok := set.Marker(); m.shares != nil {
		return errSharedBy(m.shares)
	} else if ok {
		return &OwnerError{m.Owner}
	}
	_, err := parseMarker(set)
	return holdf(ErrNotOwned, "its marker %s is %v", set.name, cmp.Or(err, errMarkerDamaged))
}

// requireMarker makes an owner's upsert land only if the key is still the owner's.
func (pl *planner) requireMarker(st *step) {
	if pl.policy.Owner == "" {
		return
	}
	switch s := st.slot; {
	case s.marks == nil:
		// Creating the marker fails if a rival has claimed the key since. The set
		// must not overwrite what anyone has put there since, either.
		marker := Marker{Owner: pl.policy.Owner, Key: st.key}
		st.markerChanges = []Change{{new: marker.set(pl.policy.MarkerKey(pl.zone, st.key).Name)}}
		st.unconditional = false
	case !pl.policy.owns(s):
		st.markerChanges = s.marks.handOverTo(pl.policy.Owner)
		st.unconditional = false
	case s.live == nil || pl.policy.renews(st.key):
		// If the set was lost and is restored, changing the marker defeats a deletion
		// of it that was planned while the set was missing.
		old := s.marks.set
		marker, _ := old.Marker() // it is ours, so it is sound
		marker.generation++
		st.markerChanges = []Change{{old: *old, new: marker.set(old.name)}}
	default:
		st.preconditions = []*RRSet{s.marks.set}
	}
}

// pruneLeftOverMarkers deletes the owner's markers whose keys are neither live
// nor desired.
func (pl *planner) pruneLeftOverMarkers() {
	for key, marks := range pl.markers.leftOver {
		if marks.firstForeign() == nil && pl.policy.inScope(key) && !pl.policy.keeps(key) {
			st := step{key: key, markerChanges: marks.deletions(), pruned: true}
			pl.leaveToOthers(&st, marks)
			pl.steps = append(pl.steps, st)
		}
	}
}
