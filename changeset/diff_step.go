package changeset

import (
	"cmp"
	"iter"
	"slices"
)

// A slot is one key: what is there, and what the caller wants there.
type slot struct {
	// live and want are nil for no set. One of them is always there, as a
	// Builder's removal wants a placeholder.
	live, want *RRSet
	// edit is set for a Builder's keys, and for a key that is desired twice with
	// different contents.
	edit  *edit
	marks *mark
	step  *step

	next       int32 // the slotTable's own
	sharesName bool  // its name has other slots
	same       bool  // live equals want
	prunable   bool  // the policy could prune live, ownership aside
}

func (s *slot) key() Key { return cmp.Or(s.live, s.want).Key() }

// isRemoved reports whether a Builder asked for the key to be deleted.
func (s *slot) isRemoved() bool { return s.edit != nil && s.edit.deletes }

// result returns the set that the key will have once the plan has landed, or nil.
func (s *slot) result() *RRSet {
	if s.step != nil && s.step.writes() {
		return s.step.new
	}
	return s.live
}

func (s *slot) liveSet() *RRSet { return s.live }
func (s *slot) hasResult() bool { return s.result() != nil }

// survives reports whether the key has a set both before and after the plan.
func (s *slot) survives() bool { return s.live != nil && s.hasResult() }

func anyResult(slots []*slot) bool { return slices.ContainsFunc(slots, (*slot).hasResult) }

// ofType returns those of slots that have one of the types.
func ofType(slots []*slot, types ...Type) []*slot {
	var matches []*slot
	for _, s := range slots {
		if slices.Contains(types, s.key().Type) {
			matches = append(matches, s)
		}
	}
	return matches
}

// families cuts the slots of one name, which are in key order, into families. A
// family is the sets of one name and type: a single set, or routed siblings.
func families(slots []*slot) iter.Seq[[]*slot] {
	return func(yield func([]*slot) bool) {
		for len(slots) > 0 {
			n := 1
			for n < len(slots) && slots[n].key().Type == slots[0].key().Type {
				n++
			}
			if !yield(slots[:n]) {
				return
			}
			slots = slots[n:]
		}
	}
}

// A step is the work at one key.
type step struct {
	key Key
	// slot is nil for a left-over marker, whose key is neither live nor desired.
	slot *slot
	// old and new are both nil if only the marker changes.
	old, new      *RRSet
	markerChanges []Change
	// preconditions are sets that do not change and must still be as they were read.
	preconditions []*RRSet
	// held is why the step is left out of the plan, or nil.
	held error
	// after lists the steps that must not land later than this one. Steps that
	// wait for each other land together.
	after []*step

	position      int32 // among the sorted steps
	unconditional bool
	unbreakable   bool // a caller asked for it to land together with others
	pruned        bool // it is a deletion that only Prune asked for
	exempt        bool // it is a deletion that is exempt from the delete guard
	guarded       bool // it is a deletion that the delete guard holds
	// joins and withdraws say that it adds the owner's share to a set that others keep, or takes it away.
	joins, withdraws bool
	swapped          bool // it is a deletion in one group with a set that takes its place
}

func (s *step) sets() (before, after *RRSet) { return s.old, s.new }

// These say what a step would do, whether or not it is held.

func (s *step) creates() bool    { return s.old == nil && s.new != nil }
func (s *step) deletes() bool    { return s.old != nil && s.new == nil }
func (s *step) changesSet() bool { return s.old != nil || s.new != nil }

// givesUp reports whether the step ends the owner's part in a set.
func (s *step) givesUp() bool { return s.deletes() || s.withdraws }

// reshapes reports whether the step is an update of the TTL or the attributes,
// which may concern the set's siblings. An update of the values cannot.
func (s *step) reshapes() bool {
	return s.old != nil && s.new != nil && !s.old.sameShape(s.new)
}

// writes reports whether the step changes its set and is not held.
func (s *step) writes() bool { return s.held == nil && s.changesSet() }

// hold keeps the first reason that it is given. A nil reason holds nothing.
func (s *step) hold(reason error) {
	if s.held == nil {
		s.held = reason
	}
}

func (s *step) waitFor(others ...*step) { s.after = append(s.after, others...) }

func compareSteps(a, b *step) int { return cmp.Compare(a.position, b.position) }

// stepsAmong returns the steps of slots that match.
func stepsAmong(slots []*slot, match func(*step) bool) []*step {
	var steps []*step
	for _, s := range slots {
		if s.step != nil && match(s.step) {
			steps = append(steps, s.step)
		}
	}
	return steps
}

// lastDeletions returns the deletions among slots if they leave no set there.
func lastDeletions(slots []*slot) []*step {
	if anyResult(slots) {
		return nil
	}
	return stepsAmong(slots, (*step).deletes)
}

// allSteps yields every step, in key order once they are sorted.
func (pl *planner) allSteps() iter.Seq[*step] {
	return func(yield func(*step) bool) {
		for i := range pl.steps {
			if !yield(&pl.steps[i]) {
				return
			}
		}
	}
}
