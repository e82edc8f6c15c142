package changeset

import (
	"cmp"
	"slices"
)

// grouper finds the strongly connected components of the linked steps, by
// Tarjan's algorithm. Each is a group, and is completed after all those that
// it waits for, which is the order to apply them in.
type grouper struct {
	*differ
	cs    Changeset
	nodes []node
	stack []int32
	seen  int32
	// changes backs the Changes of every group.
	changes       []Change
	checkSize     func(Group) error
	before, after *chains
}

type node struct {
	visit, low int32 // zero until visited
	done       bool
	group      int
	// cause is set if the step's group is held.
	cause *heldWith
}

func (d *differ) group() Changeset {
	g := &grouper{
		differ:    d,
		cs:        Changeset{zone: d.zone, zoneID: d.policy.Rules.ZoneID},
		nodes:     make([]node, len(d.steps)),
		checkSize: d.policy.Rules.Sizer.checker(),
		before:    d.newChains(func(s *slot) *RRSet { return s.live }),
		after:     d.newChains(d.result),
	}
	changes := 0
	for i := range d.steps {
		if s := &d.steps[i]; s.err == nil {
			changes += 1 + len(s.markers)
		}
	}
	g.changes = make([]Change, 0, changes)
	g.cs.groups = slices.Grow(g.cs.groups, min(changes, len(d.steps)))
	for i := range d.steps {
		if g.nodes[i].visit == 0 {
			g.visit(int32(i))
		}
	}
	slices.SortFunc(g.cs.held, compareHeld)
	return g.cs
}

func (g *grouper) visit(i int32) {
	g.seen++
	n, base := &g.nodes[i], len(g.stack)
	n.visit, n.low = g.seen, g.seen
	g.stack = append(g.stack, i)
	slices.Sort(g.steps[i].after)
	for _, j := range g.steps[i].after {
		if g.nodes[j].visit == 0 {
			g.visit(j)
		}
		if !g.nodes[j].done {
			n.low = min(n.low, g.nodes[j].low)
		}
	}
	if n.low == n.visit {
		g.complete(g.stack[base:])
		g.stack = g.stack[:base]
	}
}

func (g *grouper) complete(members []int32) {
	slices.Sort(members)
	cause, id := g.causeOfHold(members), len(g.cs.groups)
	if cause == nil {
		group := g.build(members)
		if err := g.checkSize(group); err == nil {
			g.cs.groups = append(g.cs.groups, group)
		} else {
			for _, i := range members {
				g.steps[i].hold(err)
			}
			cause = g.causeOfHold(members)
		}
	}
	for _, i := range members {
		n, s := &g.nodes[i], &g.steps[i]
		n.done, n.group, n.cause = true, id, cause
		if cause != nil {
			g.cs.held = append(g.cs.held, Held{s.key, cmp.Or(s.err, error(cause))})
		}
	}
}

func (g *grouper) causeOfHold(members []int32) *heldWith {
	var inherited *heldWith
	for _, i := range members {
		s := &g.steps[i]
		if s.err != nil {
			return &heldWith{Held{s.key, s.err}}
		}
		for _, j := range s.after {
			inherited = cmp.Or(inherited, g.nodes[j].cause)
		}
	}
	return inherited
}

func (g *grouper) build(members []int32) Group {
	group, start := Group{ID: len(g.cs.groups)}, len(g.changes)
	for _, i := range members {
		s := &g.steps[i]
		if s.writes() {
			g.changes = append(g.changes, Change{valueOf(s.old), valueOf(s.new), s.unconditional})
		}
		g.changes = append(g.changes, s.markers...)
		if s.guard != nil {
			group.Guards = append(group.Guards, *s.guard)
		}
		for _, j := range s.after {
			if g.nodes[j].done {
				group.After = append(group.After, g.nodes[j].group)
			}
		}
	}
	slices.Sort(group.After)
	group.After = slices.Compact(group.After)
	group.Changes = slices.Clip(g.changes[start:])
	if len(members) > 1 {
		slices.SortStableFunc(group.Changes, func(a, b Change) int { return cmp.Compare(g.rank(&a), g.rank(&b)) })
	}
	return group
}

// rank places a change within its group.
func (g *grouper) rank(c *Change) int {
	if c.Action() == Delete {
		return -1 - g.before.length(&c.old)
	}
	return g.after.length(&c.new)
}

func valueOf(set *RRSet) RRSet {
	if set == nil {
		return RRSet{}
	}
	return *set
}
