package changeset

import (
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

// putLive allows a key to be listed twice, as it is when two reads overlap. A
// read-only copy wins, since it is the cautious one.
func (pl *planner) putLive(s *slot, set *RRSet) error {
	if s.live == nil || set.isReadOnly() {
		s.live = set
		s.prunable = pl.policy.Prune != nil && pl.policy.couldPrune(pl.zone, set)
		pl.noteNameServer(set)
		return nil
	}
	if s.live.isReadOnly() || s.live.equal(set) {
		return nil
	}
	return fmt.Errorf("current sets hold %s twice, with different contents", set.Key())
}

var errDesiredTwice = holdf(ErrInvalid, "it is desired twice, with different contents")

func (pl *planner) indexDesired(desired []RRSet) error {
	if i := slices.IndexFunc(desired, RRSet.IsZero); i >= 0 {
		return fmt.Errorf("desired set %d of %d is the zero RRSet", i+1, len(desired))
	}
	skipNone := func(Key) bool { return false }
	for set, s := range pl.slots.addAll(desired, skipNone) {
		if s.want == nil {
			pl.putWanted(s, set)
		} else if !s.want.equal(set) {
			s.edit = &edit{err: errDesiredTwice}
		}
	}
	return nil
}

func (pl *planner) putWanted(s *slot, set *RRSet) {
	s.want = set
	s.same = s.live != nil && s.live.equal(set)
	if s.live == nil {
		pl.noteNameServer(set)
	}
}

func (pl *planner) noteNameServer(set *RRSet) {
	if set.typ == NS {
		pl.nameServers = append(pl.nameServers, set.Key())
	}
}
