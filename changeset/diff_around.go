package changeset

import (
	"cmp"
	"slices"
)

// Around returns the live sets that a diff of names must see, when desired has
// the sets that are wanted at those names.
func (x *ZoneIndex) Around(names []Name, desired []RRSet) []RRSet {
	c := x.newCollector()
	isDesired := make(map[Key]bool, len(desired))
	for i := range desired {
		isDesired[desired[i].Key()] = true
		c.takeForDesired(&desired[i])
	}
	for _, name := range names {
		for _, e := range x.names[name] {
			c.take(e)
			if !isDesired[e.key] {
				c.takeForRegistry(e, e.live)
				c.takeNeighbourhood(neighbourhoodOf(x.zone, e.key, nil, true))
			}
		}
	}
	return c.sets
}

// AroundEdits returns the live sets that [Builder.Diff] must see under p.
func (x *ZoneIndex) AroundEdits(b *Builder, p Policy) []RRSet {
	c := x.newCollector()
	for key, e := range b.edits {
		c.takeFamily(Key{Name: key.Name})
		c.takeNeighbourhood(neighbourhoodOf(x.zone, key, e.put, true))
		c.takeForAdopting(key.Name, &p)
	}
	return c.sets
}

// A collector gathers the sets of one call of Around, each once.
type collector struct {
	index  *ZoneIndex
	sets   []RRSet
	taken  map[*indexEntry]bool
	hasAll bool
	// asked has the families that were taken, and pointedTo those whose pointers were.
	asked, pointedTo map[Key]bool
}

func (x *ZoneIndex) newCollector() *collector {
	return &collector{index: x, taken: map[*indexEntry]bool{}, asked: map[Key]bool{}, pointedTo: map[Key]bool{}}
}

// takeAll is for the rare needs that are not worth an index of their own.
func (c *collector) takeAll() {
	if !c.hasAll {
		c.hasAll = true
		for _, e := range c.index.entries {
			c.take(e)
		}
	}
}

// takeForAdopting is for a name whose sets may be external-dns', by a record anywhere in the zone.
func (c *collector) takeForAdopting(name Name, p *Policy) {
	isUnmarked := func(e *indexEntry) bool { return e.marks == nil }
	if c.index.externalDNSRecords > 0 && (p.Adopt || p.AdoptReplaced) && slices.ContainsFunc(c.index.names[name], isUnmarked) {
		c.takeAll()
	}
}

func (c *collector) take(e *indexEntry) {
	if e == nil || c.taken[e] {
		return
	}
	c.taken[e] = true
	if e.live != nil {
		c.sets = append(c.sets, *e.live)
	}
	for m := e.marks; m != nil; m = m.next {
		c.sets = append(c.sets, *m.set)
	}
}

func (c *collector) takeForDesired(want *RRSet) {
	x := c.index
	hash, _ := hashOfSubject(want.Key())
	e := cmp.Or(x.entries[hash], &indexEntry{})
	c.take(e)
	c.takeForRegistry(e, cmp.Or(e.live, want))
	c.takeForAdopting(want.name, &x.policy)
	// Only the backend's own form of an alias says what it depends on.
	if e.live == nil || !e.live.equal(want) {
		want, _ = x.policy.normalize(want, e.live) // the diff reports an error
	}
	c.takeNeighbourhood(neighbourhoodOf(x.zone, want.Key(), want, false))
}

func (c *collector) takeForRegistry(e *indexEntry, set *RRSet) {
	for _, name := range c.index.registryNames(e, set) {
		c.takeFamily(Key{Name: name})
	}
}

func (c *collector) takeNeighbourhood(n *neighbourhood) {
	for _, family := range slices.Concat(n.checked, n.unchecked) {
		c.takeFamily(family)
	}
	for name := n.key.Name.Parent(); name.Within(n.zone); name = name.Parent() {
		c.takeFamily(Key{Name: name, Type: DNAME})
	}
	if n.pointingNS {
		c.takePointers(Key{Name: n.key.Name})
	}
	if n.pointingAliases {
		c.takePointers(n.key.family())
	}
	if n.below && cmp.Or(c.index.entries[hashKey(n.key)], &indexEntry{}).live == nil {
		c.takeAll()
	}
}

// takeFamily follows aliases to their ends, as a loop can be of any length.
func (c *collector) takeFamily(family Key) {
	if c.asked[family] {
		return
	}
	c.asked[family] = true
	for _, e := range c.index.names[family.Name][c.index.position(family):] {
		if family.Type != 0 && e.key.Type != family.Type {
			break
		}
		c.take(e)
		for _, target := range e.live.dependsOn() {
			c.takeFamily(target.family())
		}
	}
}

func (c *collector) takePointers(target Key) {
	if c.pointedTo[target] {
		return
	}
	c.pointedTo[target] = true
	for e := range c.index.pointers[target] {
		c.take(e)
	}
}
