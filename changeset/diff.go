package changeset

// Planning runs in passes over one index of the zone:
//
//  1. file.go and ownership.go file the sets and the markers by key;
//  2. decide.go looks at each key alone and makes a step where it has work;
//  3. conflicts.go holds the steps that would leave the zone invalid;
//  4. links.go ties steps together, and orders them;
//  5. the delete guard holds a mass deletion;
//  6. groups.go turns the linked steps into groups, spreading the holds.
//
// Only the first two passes visit unchanged keys.

// Diff returns the fewest changes that take zone from its current sets to the
// desired ones, as far as p allows. The result does not depend on the order of
// either list.
//
// A desired set that cannot be applied is held and does not stop the rest. The
// error is for a bad policy, a zero set, or a current key that is listed twice.
func Diff(zone Name, current, desired []RRSet, p Policy) (Changeset, error) {
	d, err := newDiffer(zone, current, len(desired), p)
	if err != nil {
		return Changeset{}, err
	}
	if err := d.fileDesired(desired); err != nil {
		return Changeset{}, err
	}
	return d.plan(), nil
}

type differ struct {
	zone   Name
	policy Policy
	index
	marks []mark
	// orphans holds the marks of keys that have no slot.
	orphans map[Key]*int32
	// markerSets is made only if a marker is desired.
	markerSets map[Key]*RRSet
	steps      []step
	// inScope counts the live sets that a prune could delete.
	inScope int
	// edits says that the input comes from a Builder.
	edits bool
}

// A step is the work at one key: its change, its marker's, or a hold. A held
// step keeps old and new, so that it can hold what it would have replaced.
type step struct {
	key      Key
	old, new *RRSet // both nil if only the marker changes
	markers  []Change
	guard    *RRSet
	err      error
	// after lists the steps that must not land later than this one. Steps that
	// list each other land together.
	after         []int32
	slot          int32 // none for a marker whose record is gone
	crowded       bool  // as its slot is
	unconditional bool
	pruned        bool // a deletion that only Prune asked for
	swap          bool // a deletion that makes way for a new set
}

func (s *step) creates() bool { return s.old == nil && s.new != nil }
func (s *step) deletes() bool { return s.old != nil && s.new == nil }
func (s *step) writes() bool  { return s.err == nil && (s.old != nil || s.new != nil) }

// hold keeps the first reason.
func (s *step) hold(err error) {
	if s.err == nil {
		s.err = err
	}
}

func newDiffer(zone Name, current []RRSet, desired int, p Policy) (*differ, error) {
	if err := p.Validate(zone); err != nil {
		return nil, err
	}
	d := &differ{zone: zone, policy: p}
	return d, d.fileCurrent(current, desired)
}

func (d *differ) plan() Changeset {
	d.fileMarkers()
	d.decide()
	d.sortSteps()
	d.holdConflicts()
	d.link()
	d.guardDeletions()
	return d.group()
}

// result returns what the slot's key will hold once the plan has landed.
func (d *differ) result(s *slot) *RRSet {
	if st := d.stepOf(s); st != nil && st.writes() {
		return st.new
	}
	return s.live
}

func (d *differ) stepOf(s *slot) *step {
	if s.step == none {
		return nil
	}
	return &d.steps[s.step]
}

func (d *differ) guardDeletions() {
	if d.policy.Prune == nil {
		return
	}
	deletions := 0
	for i := range d.steps {
		if s := &d.steps[i]; s.pruned && s.deletes() && !s.swap {
			deletions++
		}
	}
	err := d.policy.Prune.Check(deletions, d.inScope)
	if err == nil {
		return
	}
	for i := range d.steps {
		if s := &d.steps[i]; s.pruned && !s.swap {
			s.hold(err)
		}
	}
	d.holdDelegated() // a delegation may stay after all
}
