package changeset

import "slices"

// Some sets point to others: an alias to its target, and an MX or NS to the
// addresses of its hosts. What is pointed to is written first and deleted last.
// An alias, here, is any set with an Observation.DependsOn.

// An orderer works out once for each target what its pointers are linked to, as
// there may be very many of them.
type orderer struct {
	slots *slotTable
	// awaited has the steps that a new pointer waits for, and emptying the deletions
	// that wait for an old pointer. A key without a type stands for a host's addresses.
	awaited, emptying map[Key][]*step
}

// maxLinks is the most steps of a target that each pointer is linked to. Beyond
// that, one step stands for them all, or 1,000 aliases to 1,000 siblings would take
// a million links. The price is that the siblings no longer fail apart from that one.
const maxLinks = 16

// linkInOrder makes steps wait for those that must land no later.
func (pl *planner) linkInOrder() {
	o := orderer{slots: &pl.slots, awaited: map[Key][]*step{}, emptying: map[Key][]*step{}}
	for st := range pl.allSteps() {
		o.orderAlias(st)
		if st.writes() && (st.key.Type == MX || st.key.Type == NS) {
			o.orderHosts(st)
		}
	}
	pl.orderAfterDelegations()
	pl.orderAfterDNAMEs()
}

// orderAfterDelegations writes the data below a delegation that goes only once it has gone.
// If it stayed after all, it would hide that data. Likewise the data below one that comes is
// deleted only once it has come, as the child zone answers for those names from then on.
func (pl *planner) orderAfterDelegations() {
	going := pl.delegationSteps(func(st *step) bool { return st.deletes() && st.held == nil })
	coming := pl.delegationSteps((*step).creates)
	if len(going)+len(coming) == 0 {
		return
	}
	for st := range pl.allSteps() {
		for name := range st.key.possibleDelegations(pl.zone) {
			if st.new != nil {
				st.waitFor(going[name]...)
			} else if st.deletes() {
				st.waitFor(coming[name]...)
			}
		}
	}
}

func (o *orderer) orderAlias(st *step) {
	if st.writes() {
		for _, target := range st.new.dependsOn() {
			st.waitFor(o.awaitedByAlias(target.family())...)
		}
	}
	for _, target := range st.old.dependsOn() {
		o.emptyAfter(target.family(), st)
	}
}

// orderHosts creates a host's first address before the MX or NS that names the
// host, and deletes its last address afterwards. BIND insists on both.
func (o *orderer) orderHosts(st *step) {
	for _, host := range valueOf(st.new).Hosts() {
		st.waitFor(o.firstAddresses(Key{Name: host})...)
	}
	for _, host := range valueOf(st.old).Hosts() {
		o.emptyAfter(Key{Name: host}, st)
	}
}

func (o *orderer) slotsOf(target Key) []*slot {
	if target.Type == 0 {
		return o.slots.at(target.Name, A, AAAA)
	}
	return o.slots.at(target.Name, target.Type)
}

// awaitedByAlias returns the steps that an alias to target must wait for. It looks
// through the aliases that do not change: if a later link of the chain still
// pointed back, the new alias would close a loop.
func (o *orderer) awaitedByAlias(target Key) []*step {
	steps, known := o.awaited[target]
	if known {
		return steps
	}
	o.awaited[target] = nil // what a loop finds on coming back here
	family := o.slotsOf(target)
	exists := anyResult(family)
	for _, s := range family {
		switch st := s.step; {
		case st != nil && st.writes():
			if st.new != nil || st.old.dependsOn() != nil {
				steps = append(steps, st)
			}
		case st != nil && st.creates() && !exists:
			steps = append(steps, st) // it is held, so the alias will be too
		default:
			for _, next := range s.live.dependsOn() {
				steps = append(steps, o.awaitedByAlias(next.family())...)
			}
		}
	}
	return o.noteAwaited(target, steps)
}

// firstAddresses returns the creations that give a host an address, unless it has
// one throughout.
func (o *orderer) firstAddresses(host Key) []*step {
	steps, known := o.awaited[host]
	if known {
		return steps
	}
	if addresses := o.slotsOf(host); !slices.ContainsFunc(addresses, (*slot).survives) {
		steps = stepsAmong(addresses, func(st *step) bool { return st.writes() && st.creates() })
	}
	return o.noteAwaited(host, steps)
}

func (o *orderer) noteAwaited(target Key, steps []*step) []*step {
	slices.SortFunc(steps, compareSteps)
	steps = slices.Compact(steps)
	if len(steps) > maxLinks {
		last := len(steps) - 1
		steps[last].waitFor(steps[:last]...)
		steps = steps[last:]
	}
	o.awaited[target] = steps
	return steps
}

// emptyAfter makes the deletions that leave target empty wait for pointer.
func (o *orderer) emptyAfter(target Key, pointer *step) {
	deletions, known := o.emptying[target]
	if !known {
		deletions = lastDeletions(o.slotsOf(target))
		if len(deletions) > maxLinks {
			for _, st := range deletions[1:] {
				st.waitFor(deletions[0])
			}
			deletions = deletions[:1]
		}
		o.emptying[target] = deletions
	}
	for _, st := range deletions {
		st.waitFor(pointer)
	}
}
