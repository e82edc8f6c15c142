package changeset

import (
	"cmp"
	"fmt"
	"slices"
)

// indexCurrent puts each current set in its slot. Markers have no slots. They
// are set aside until the slots of the desired keys exist too.
func (pl *planner) indexCurrent(current []RRSet, desired int) error {
	texts := 0
	for i := range current {
		if current[i].IsZero() {
			return fmt.Errorf("current set %d of %d is the zero RRSet", i+1, len(current))
		}
		if current[i].typ == TXT {
			texts++
		}
	}
	// Of a zone's TXT sets, either few or most are markers.
	pl.slots = newSlotTable(max(len(current)-texts, desired), len(current)+desired)
	for set, s := range pl.slots.addAll(current, Key.IsMarker) {
		if s == nil {
			pl.markers.add(set, texts)
		} else if err := pl.putLive(s, set); err != nil {
			return err
		}
	}
	return nil
}

// putLive allows a key to be listed twice, as it is when two reads overlap. The
// copies may differ only if one is read-only, as the key is then left alone.
func (pl *planner) putLive(s *slot, set *RRSet) error {
	switch {
	case s.live == nil:
		pl.noteRedirection(set)
	case s.live.equal(set) || s.live.isReadOnly() || set.isReadOnly():
		set = eitherOf(s.live, set)
	default:
		return errListedTwice(set.Key())
	}
	s.live = set
	if set.dependsOn() != nil {
		pl.liveAliases = append(pl.liveAliases, set.Key())
	}
	s.prunable = pl.policy.Prune != nil && pl.policy.couldPrune(pl.zone, set)
	return nil
}

func errListedTwice(key Key) error {
	return fmt.Errorf("the current sets list %s twice, with different contents", key)
}

// eitherOf chooses between two sets that were given for one key, in a way that
// does not depend on which came first. Even a contradiction needs that: its key
// is held, but the set decides what else is held with it. A read-only set wins,
// as it is the cautious choice.
func eitherOf(a, b *RRSet) *RRSet {
	x, y := a.extras().observed, b.extras().observed
	order := cmp.Or(
		cmp.Compare(x.ReadOnly, y.ReadOnly),
		cmp.Compare(x.Origin, y.Origin),
		slices.CompareFunc(x.DependsOn, y.DependsOn, Key.Compare),
	)
	if order == 0 && !a.equal(b) {
		order = cmp.Compare(a.String(), b.String())
	}
	if order < 0 {
		return b
	}
	return a
}

var errDesiredTwice = holdf(ErrInvalid, "it is desired twice, with different contents")

func (pl *planner) indexDesired(desired []RRSet) error {
	if i := slices.IndexFunc(desired, RRSet.IsZero); i >= 0 {
		return fmt.Errorf("desired set %d of %d is the zero RRSet", i+1, len(desired))
	}
	pl.gaps = gapsOf(desired)
	skipNone := func(Key) bool { return false }
	for set, s := range pl.slots.addAll(desired, skipNone) {
		if s.want != nil {
			if !s.want.equal(set) {
				s.edit = &edit{err: errDesiredTwice}
			}
			set = eitherOf(s.want, set)
		}
		pl.putWanted(s, set)
	}
	return nil
}

func (pl *planner) putWanted(s *slot, set *RRSet) {
	if s.live == nil && s.want == nil {
		pl.noteRedirection(set)
	}
	s.want = set
	s.same = s.live != nil && s.live.equal(set)
}

func (pl *planner) noteRedirection(set *RRSet) {
	switch set.typ {
	case NS:
		pl.nameServers = append(pl.nameServers, set.Key())
	case DNAME:
		pl.dnames = append(pl.dnames, set.Key())
	}
}
