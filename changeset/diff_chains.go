package changeset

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
