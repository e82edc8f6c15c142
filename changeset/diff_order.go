package changeset

// Some sets point to others: an alias to its target, and an MX or NS to the
// addresses of its hosts. What is pointed to is written first and deleted last.
// An alias, here, is any set with an Observation.DependsOn.

import "slices"

// linkInOrder makes steps wait for those that must land no later.
func (pl *planner) linkInOrder() {
	awaited := map[Key][]*step{}
	for st := range pl.allSteps() {
		pl.orderAlias(st, awaited)
		if st.writes() && (st.key.Type == MX || st.key.Type == NS) {
			pl.orderHosts(st)
		}
	}
}

func (pl *planner) orderAlias(st *step, awaited map[Key][]*step) {
	if st.writes() {
		for _, target := range st.new.dependsOn() {
			st.waitFor(pl.awaitedAt(target.family(), awaited)...)
		}
	}
	for _, target := range st.old.dependsOn() {
		emptyAfter(pl.slots.at(target.Name, target.Type), st)
	}
}

// awaitedAt returns the steps that an alias to target must wait for. It looks
// through the aliases that do not change: if a later link of the chain still
// pointed back, the new alias would close a loop.
func (pl *planner) awaitedAt(target Key, known map[Key][]*step) []*step {
	steps, ok := known[target]
	if ok {
		return steps
	}
	known[target] = nil // what a loop finds on coming back here
	family := pl.slots.at(target.Name, target.Type)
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
				steps = append(steps, pl.awaitedAt(next.family(), known)...)
			}
		}
	}
	slices.SortFunc(steps, compareSteps)
	known[target] = slices.Compact(steps)
	return known[target]
}

// orderHosts creates a host's first address before the MX or NS that names the
// host, and deletes its last address afterwards. BIND insists on both.
func (pl *planner) orderHosts(st *step) {
	for _, host := range valueOf(st.new).Hosts() {
		addresses := pl.slots.at(host, A, AAAA)
		if !slices.ContainsFunc(addresses, (*slot).survives) {
			st.waitFor(stepsAmong(addresses, func(address *step) bool { return address.writes() && address.creates() })...)
		}
	}
	for _, host := range valueOf(st.old).Hosts() {
		emptyAfter(pl.slots.at(host, A, AAAA), st)
	}
}

// emptyAfter makes the deletions that leave targets empty wait for first.
func emptyAfter(targets []*slot, first *step) {
	if anyResult(targets) {
		return
	}
	for _, st := range stepsAmong(targets, (*step).deletes) {
		st.waitFor(first)
	}
}

// aliasChains measures chains of aliases in one state of the zone.
type aliasChains struct {
	slots *slotTable
	// state returns a slot's set, before the plan or after it.
	state   func(*slot) *RRSet
	lengths map[Key]int
}

// endless is the length of a chain that runs into a loop.
const endless = 1 << 30

func (pl *planner) newAliasChains(state func(*slot) *RRSet) *aliasChains {
	return &aliasChains{&pl.slots, state, map[Key]int{}}
}

// length returns the number of hops from set to the end of its longest chain.
func (c *aliasChains) length(set *RRSet) int {
	longest := 0
	for _, target := range set.dependsOn() {
		target = target.family()
		n, known := c.lengths[target]
		if !known {
			c.lengths[target] = endless // what a loop finds on coming back here
			for _, s := range c.slots.at(target.Name, target.Type) {
				n = max(n, c.length(c.state(s)))
			}
			c.lengths[target] = n
		}
		longest = max(longest, min(n+1, endless))
	}
	return longest
}
