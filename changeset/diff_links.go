package changeset

// Steps at one name share a group when the zone would be wrong with only some of them.
// Everything else stays apart, so that a bad TXT does not block the A beside it.

import (
	"cmp"
	"maps"
	"slices"
)

// linkTogether groups the steps that must land in one request.
func (pl *planner) linkTogether() {
	pl.groupAsAsked()
	pl.keepNameServersReachable()
	for _, slots := range pl.sharedNames {
		pl.groupAddressSwap(ofType(slots, A, AAAA))
		groupCNAMESwap(slots)
		for family := range families(slots) {
			pl.groupSiblings(family)
		}
		sameGroup(stepsAmong(ofType(slots, NS, DS), (*step).changesSet))
		pl.keepFromEmptying(slots)
	}
}

// groupAsAsked carries out [Builder.Together]. Lists that share a key join up even
// if that key needs no step, so they are followed from key to key.
func (pl *planner) groupAsAsked() {
	partners := map[Key][]Key{}
	for _, keys := range pl.together {
		for _, key := range keys {
			partners[key] = append(partners[key], keys[0])
			partners[keys[0]] = append(partners[keys[0]], key)
		}
	}
	for _, start := range slices.Concat(pl.together...) {
		var joined []Key
		for reached := []Key{start}; len(reached) > 0; reached = reached[1:] {
			if next, isNew := partners[reached[0]]; isNew {
				joined = append(joined, reached[0])
				delete(partners, reached[0])
				reached = append(reached, next...)
			}
		}
		pl.groupUnbreakably(joined)
	}
}

func (pl *planner) groupUnbreakably(keys []Key) {
	var steps []*step
	var unchanged []*RRSet
	slices.SortFunc(keys, Key.Compare)
	for _, key := range keys {
		if s := pl.slots.get(key); s.step != nil {
			s.step.unbreakable = true
			steps = append(steps, s.step)
		} else if s.live != nil && pl.policy.whyUnmanaged(pl.zone, s.live) == "" {
			unchanged = append(unchanged, s.live)
		}
	}
	if len(steps) == 0 {
		return
	}
	steps[0].preconditions = append(steps[0].preconditions, unchanged...)
	sameGroup(steps)
	// Like a marker, a registry's record is not for Keep to protect.
	if i := slices.IndexFunc(keys, pl.policy.keeps); i >= 0 && pl.fromBuilder {
		for _, st := range steps {
			st.hold(holdf(ErrProtected, "it is to land together with %s, which the policy keeps as it is", keys[i]))
		}
	}
}

// sameGroup makes steps land together, by having them wait for each other in a ring.
func sameGroup(steps []*step) {
	if len(steps) < 2 {
		return
	}
	for i, st := range steps {
		st.waitFor(steps[(i+1)%len(steps)])
	}
}

// sameGroupAsSwap makes deletions land with the steps that replace them.
func sameGroupAsSwap(deletions, replacements []*step) {
	if len(deletions) == 0 || len(replacements) == 0 {
		return
	}
	for _, st := range deletions {
		st.swapped = true
	}
	sameGroup(slices.Concat(deletions, replacements))
}

func groupCNAMESwap(slots []*slot) {
	cnames := ofType(slots, CNAME)
	others := slices.DeleteFunc(slices.Clone(slots), func(s *slot) bool { return s.key().Type == CNAME })
	sameGroupAsSwap(stepsAmong(others, (*step).givesUp), stepsAmong(cnames, (*step).creates))
	sameGroupAsSwap(stepsAmong(cnames, (*step).deletes), stepsAmong(others, (*step).creates))
}

// groupSiblings groups the routed sets of one name and type when their policy, TTL
// or membership changes. Siblings that only change values stay apart, and so do
// the deletions that the delete guard holds, as the guard stops no creation.
func (pl *planner) groupSiblings(family []*slot) {
	deletions := stepsAmong(family, func(st *step) bool { return st.deletes() && !st.guarded })
	creations := stepsAmong(family, (*step).creates)
	sameGroupAsSwap(deletions, creations)
	if reshaped := stepsAmong(family, (*step).reshapes); len(reshaped) > 0 {
		sameGroup(slices.Concat(reshaped, creations))
		if len(deletions) > 0 && !pl.couldStay(deletions, reshaped) {
			sameGroupAsSwap(deletions, reshaped)
		}
	}
}

// couldStay reports whether the siblings that are to go could stand beside the
// reshaped ones, as after a change of weight alone.
func (pl *planner) couldStay(deletions, reshaped []*step) bool {
	var sets []RRSet
	for _, st := range slices.Concat(deletions, reshaped) {
		sets = append(sets, *cmp.Or(st.new, st.old))
	}
	return pl.policy.Rules.shareRouting(sets)
}

// groupAddressSwap keeps a name from losing its addresses for nothing. If an AAAA is
// to replace the A and is held, their group holds the deletion of the A too.
func (pl *planner) groupAddressSwap(addresses []*slot) {
	deletions := stepsAmong(addresses, (*step).deletes)
	if len(deletions) > 0 && !slices.ContainsFunc(addresses, pl.isSureOfResult) {
		creations := stepsAmong(addresses, func(st *step) bool { return st.creates() && st.held == nil })
		if len(creations) == 0 {
			creations = stepsAmong(addresses, (*step).creates)
		}
		sameGroupAsSwap(deletions, creations)
	}
}

// isSureOfResult reports whether the slot has a result that the last pass cannot
// take away, as it does from a step that waits for a held one or is too large.
func (pl *planner) isSureOfResult(s *slot) bool {
	if s.live != nil || !s.hasResult() {
		return s.hasResult()
	}
	return len(s.step.after) == 0 && pl.fitsAlone(s.step)
}

// keepNameServersReachable gives each name server an address between any two
// requests. That goes for those of the live NS sets too, whose changes may fail.
func (pl *planner) keepNameServersReachable() {
	hosts := pl.nameServerHosts((*slot).result)
	maps.Copy(hosts, pl.nameServerHosts((*slot).liveSet))
	for host := range hosts {
		if addresses := pl.slots.at(host, A, AAAA); anyResult(addresses) {
			pl.keepFromEmptying(addresses)
		}
	}
}

// keepFromEmptying is for slots whose live sets all go while others come. Between
// two requests they could all be empty, and resolvers would cache that. Grouping
// one deletion with one creation is enough: one of those two sets is always there.
func (pl *planner) keepFromEmptying(slots []*slot) {
	hasSurvivor := slices.ContainsFunc(slots, func(s *slot) bool { return s.survives() && !s.key().isSignerMade(pl.zone) })
	deletions := stepsAmong(slots, (*step).deletes)
	alreadyGrouped := slices.ContainsFunc(deletions, func(st *step) bool { return st.swapped })
	if hasSurvivor || len(deletions) == 0 || alreadyGrouped {
		return
	}
	creations := stepsAmong(slots, func(st *step) bool { return st.creates() && st.held == nil })
	if len(creations) == 0 {
		// Any creations are held, so all that they would replace stays.
		sameGroupAsSwap(deletions, stepsAmong(slots, (*step).creates))
		return
	}
	sameGroupAsSwap([]*step{preferAddress(deletions)}, []*step{preferAddress(creations)})
}

// preferAddress returns the first step for an address, or else the first step.
func preferAddress(steps []*step) *step {
	for _, st := range steps {
		if st.key.Type.isAddress() {
			return st
		}
	}
	return steps[0]
}
