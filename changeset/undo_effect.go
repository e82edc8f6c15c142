package changeset

import (
	"cmp"
	"fmt"
	"slices"
)

// An effect is what a plan did at one key.
type effect struct {
	key Key
	// before and after are equal if only the markers changed. Both are then zero unless
	// the plan had the set as a precondition.
	before, after RRSet
	// markersAfter has the markers that were changed or were preconditions, by their own
	// keys. markersBefore has only the changed ones. An absent one is the zero RRSet.
	markersBefore, markersAfter          map[Key]RRSet
	isUnknown, isUnconditional, isShared bool
	// partner, if not zero, is a key that had to land together with this one.
	partner Key
}

func (u Undo) effects() (effects []*effect) {
	isUnknown := map[Key]bool{}
	for _, key := range u.Applied {
		isUnknown[key] = false
	}
	for _, key := range u.Unknown {
		isUnknown[key] = true
	}
	for _, e := range u.Plan.effects() {
		isSelected := false
		if e.isUnknown, isSelected = isUnknown[e.key]; isSelected {
			effects = append(effects, e)
		}
	}
	// The first of a group's keys that is selected stands for the others.
	firsts := map[Key]Key{}
	for _, e := range effects {
		if !e.partner.Name.IsZero() {
			firsts[e.partner] = cmp.Or(firsts[e.partner], e.key)
			e.partner = firsts[e.partner]
		}
	}
	return effects
}

func (cs Changeset) effects() []*effect { return slices.Concat(cs.effectsByGroup()...) }

func (cs Changeset) effectsByGroup() [][]*effect {
	byGroup := make([][]*effect, len(cs.groups))
	for i, g := range cs.groups {
		for _, part := range partsOf(g) {
			e := effectOf(part)
			byGroup[i] = append(byGroup[i], e)
			if g.unbreakable {
				e.partner = byGroup[i][0].key
			}
		}
	}
	return byGroup
}

// effectOf is given the part of a group that concerns one key.
func effectOf(part Group) *effect {
	e := &effect{key: part.Changes[0].subject(), markersBefore: map[Key]RRSet{}, markersAfter: map[Key]RRSet{}, isShared: part.hasShares()}
	for _, set := range part.Guards {
		if set.Key() == e.key {
			e.before, e.after = set, set
		} else if marker, _ := set.Marker(); marker.Key == e.key {
			e.markersAfter[set.Key()] = set
		}
	}
	for _, c := range part.Changes {
		if c.Key().IsMarker() {
			e.markersBefore[c.Key()], e.markersAfter[c.Key()] = c.old, c.new
		} else {
			e.before, e.after, e.isUnconditional = c.old, c.new, c.unconditional
		}
	}
	return e
}

func (e *effect) isUndone(s *slot) bool {
	live := valueOf(s.live)
	return live.withOneTTL().equal(e.before.withOneTTL()) && s.marks.nameSameOwners(e.markersBefore)
}

var (
	errOutcomeUnknown = holdf(ErrConflict, "it is not known whether the plan changed it")
	errOwnerChanged   = holdf(ErrConflict, "its owner has changed since")
)

// checkUntouched says why the slot is not as the plan left it.
func (e *effect) checkUntouched(s *slot) error {
	switch live := valueOf(s.live); {
	case e.isUnknown:
		return errOutcomeUnknown
	case e.before.IsZero() && e.after.IsZero() && !live.IsZero():
		return holdf(ErrConflict, "the plan deleted only its marker, and does not say whether this is the set that was marked")
	case !live.equal(&e.after):
		return holdf(ErrConflict, "it has changed since, and the zone now has %s", live)
	case !s.marks.nameSameOwners(e.markersAfter) || !s.marks.nameNoOtherOwners(e.markersAfter):
		return errOwnerChanged
	}
	return nil
}

// nameNoOtherOwners reports whether the list has no owners but those of markers. An owner may
// have markers under several parents, of which a plan checks only one.
func (m *mark) nameNoOtherOwners(markers map[Key]RRSet) bool {
	owners := map[string]bool{}
	for _, marker := range markers {
		owners[ownerIn(marker)] = !marker.IsZero()
	}
	for ; m != nil; m = m.next {
		if !owners[ownerIn(*m.set)] {
			return false
		}
	}
	return true
}

// at returns the marker of the list that has that key of its own, or the zero RRSet.
func (m *mark) at(key Key) RRSet {
	for ; m != nil; m = m.next {
		if m.set.Key() == key {
			return *m.set
		}
	}
	return RRSet{}
}

// nameSameOwners reports whether the list has these markers, their generations aside.
func (m *mark) nameSameOwners(markers map[Key]RRSet) bool {
	for key, marker := range markers {
		if live := m.at(key); live.IsZero() != marker.IsZero() || ownerIn(live) != ownerIn(marker) {
			return false
		}
	}
	return true
}

// ownerIn returns "" for anything but a sound marker. For that of a shared set it returns text that
// stands for all its shares.
func ownerIn(set RRSet) string {
	marker, _ := set.Marker()
	if marker.shares != nil {
		return fmt.Sprint([]share(marker.shares))
	}
	return marker.Owner
}
