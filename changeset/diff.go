package changeset

// How the planner works
//
// A slot is one key of the zone: the set that is live there, the set that the
// caller wants there, and the key's ownership markers. Every key of the input
// has a slot. A step is the work at one key: a creation, an update, a deletion,
// or a change to its marker alone. Most slots need no work and have no step.
//
// A step can be held, which means that it is left out of the plan and reported
// with a reason. A slot's result is the set that it will have once the plan has
// landed: the new set of its step or, if there is no step or that is held, the
// live set.
//
// The passes are these:
//
//  1. Index the input into slots (diff_input.go), and give each marker to the
//     slot of its key (owner.go).
//  2. Look at each slot alone, and make its step (diff_decide.go). Add the
//     deletions that adopting allows (owner_adopt.go), and drop those that a prune has
//     no grounds for (diff_spare.go). Sort the steps by key (diff_sort.go).
//  3. Hold the steps whose results would make the zone invalid
//     (diff_conflicts.go). Add the deletions of another tool's registry records, for
//     the keys that are taken from it (owner_registry.go).
//  4. Hold a mass deletion (diff_guard.go), and then repeat the third pass.
//  5. Link the steps that must land in order (diff_order.go), and those that
//     must land together (diff_links.go).
//  6. Turn the linked steps into groups (diff_groups.go). A held step holds its
//     whole group, and the groups that wait for it.
//
// Each pass keeps these invariants:
//
//   - A key has at most one step, and a hold is never lifted.
//   - A held step keeps its old and new sets and is linked like any other. That
//     is how a set that cannot be written protects the one it would replace.
//   - Where one step is safe only because another lands, the two are linked.
//     So the zone is valid between any two requests, whichever groups fail.
//   - The order of the input never shows in the output.
//   - Only the first two passes visit the keys that do not change.

// Diff returns the fewest changes that take zone from its current sets to the
// desired ones, as far as p allows. The result does not depend on the order of
// either list.
//
// A desired set that cannot be applied is held and does not stop the rest. The
// error is for a bad policy, a zero set, a current key that is listed twice, or a prune
// against a file that is not whole (see [Gaps]).
func Diff(zone Name, current, desired []RRSet, p Policy) (Changeset, error) {
	pl, err := newPlanner(zone, current, len(desired), p)
	if err != nil {
		return Changeset{}, err
	}
	if err = pl.indexDesired(desired); err != nil {
		return Changeset{}, err
	}
	plan, err := pl.plan()
	if err != nil {
		return Changeset{}, err
	}
	if p.Prune == nil {
		plan.undesired = pl.countUndesired()
	}
	for _, s := range pl.slots.at(zone, SOA, NS) {
		if s.live != nil {
			plan.apex = append(plan.apex, *s.live)
		}
	}
	plan.spared = pl.spared
	return plan, nil
}

func (pl *planner) countUndesired() (n int) {
	for i := range pl.slots.all {
		s := &pl.slots.all[i]
		isUndesired := s.want == nil && s.step == nil && pl.policy.owns(s) && pl.policy.couldPrune(pl.zone, s.live)
		if isUndesired && !pl.policy.keeps(s.key()) && pl.whySpared(s) == nil {
			n++
		}
	}
	return n
}

// A planner is the state of one diff.
type planner struct {
	zone   Name
	policy Policy
	// fromBuilder says that the input is single edits, not a desired state.
	fromBuilder bool
	// isUndo says that the edits put back what the zone once had.
	isUndo bool
	// together has the keys of each call of [Builder.Together], and each adopted key
	// with its registry record.
	together [][]Key

	slots   slotTable
	markers liveMarkers
	// nameServers and dnames list the keys of type NS and DNAME, live or desired.
	nameServers, dnames []Key
	// liveAliases lists the keys whose live sets depend on others.
	liveAliases []Key
	// inScope counts the live sets that a prune could delete.
	inScope int
	// gaps has those of the desired sets, each once, and nil if some have none.
	gaps map[*Gaps]bool
	// externalDNS is made when it is first needed.
	externalDNS externalDNSClaims
	spared      []Held

	steps []step
	// sharedNames has the slots of each name that has a step and several keys.
	sharedNames [][]*slot
}

// newPlanner leaves room for that many desired sets.
func newPlanner(zone Name, current []RRSet, desired int, p Policy) (*planner, error) {
	if err := p.Validate(zone); err != nil {
		return nil, err
	}
	pl := &planner{zone: zone, policy: p}
	return pl, pl.indexCurrent(current, desired)
}

func (pl *planner) plan() (Changeset, error) {
	if err := pl.indexMarkers(); err != nil {
		return Changeset{}, err
	}
	pl.decide()
	pl.sortSteps()
	if pl.adoptReplaced() {
		pl.sortSteps()
	}
	if pl.spare() {
		pl.sortSteps()
	}
	if err := pl.checkWhole(); err != nil {
		return Changeset{}, err
	}
	pl.holdConflicts()
	if pl.dropClaims() {
		pl.sortSteps()
	}
	if pl.applyDeleteGuard() {
		pl.holdConflicts() // the sets that stay after all may be in the way
	}
	pl.linkInOrder()
	pl.linkTogether()
	return pl.group(), nil
}
