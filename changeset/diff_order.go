package changeset

// An alias here is any set with Observation.DependsOn.

import (
	"slices"
)

// orderAliases writes a target before its aliases, and deletes it after them.
func (d *differ) orderAliases() {
	var looping []*step
	chains := d.newChains(d.result)
	for i := range d.steps {
		if s := &d.steps[i]; s.writes() && chains.length(s.new) == endless {
			looping = append(looping, s)
		}
	}
	for _, s := range looping {
		s.hold(holdf(ErrInvalid, "following its alias target leads into a loop"))
	}

	awaited := map[Key][]int32{}
	for i := range d.steps {
		s := &d.steps[i]
		if s.writes() {
			for _, target := range s.new.dependsOn() {
				s.after = append(s.after, d.awaitedAt(target.family(), awaited)...)
			}
		}
		for _, target := range s.old.dependsOn() {
			d.deleteAfter(d.at(target.Name, target.Type), int32(i))
		}
	}
}

// awaitedAt returns the steps that an alias to target must wait for. It looks
// through aliases that do not change: were a later link of the chain still to
// point back, the new alias would close a loop.
func (d *differ) awaitedAt(target Key, memo map[Key][]int32) []int32 {
	steps, ok := memo[target]
	if ok {
		return steps
	}
	memo[target] = nil
	family := d.at(target.Name, target.Type)
	exists := d.anyResult(family)
	for _, s := range family {
		switch st := d.stepOf(s); {
		case st != nil && st.writes():
			if st.new != nil || st.old.dependsOn() != nil {
				steps = append(steps, s.step)
			}
		case st != nil && st.creates() && !exists:
			steps = append(steps, s.step) // held, so the alias is too
		default:
			for _, next := range s.live.dependsOn() {
				steps = append(steps, d.awaitedAt(next.family(), memo)...)
			}
		}
	}
	slices.Sort(steps)
	memo[target] = slices.Compact(steps)
	return memo[target]
}

// chains measures alias chains in one state of the zone.
type chains struct {
	*index
	state   func(*slot) *RRSet
	lengths map[Key]int
}

// endless is the length of a chain that runs into a loop.
const endless = 1 << 30

func (d *differ) newChains(state func(*slot) *RRSet) *chains {
	return &chains{&d.index, state, map[Key]int{}}
}

// length returns the number of hops from set to the end of its longest chain.
func (c *chains) length(set *RRSet) int {
	longest := 0
	for _, target := range set.dependsOn() {
		target = target.family()
		n, known := c.lengths[target]
		if !known {
			c.lengths[target] = endless // what a loop finds on coming back here
			for _, s := range c.at(target.Name, target.Type) {
				n = max(n, c.length(c.state(s)))
			}
			c.lengths[target] = n
		}
		longest = max(longest, min(n+1, endless))
	}
	return longest
}
