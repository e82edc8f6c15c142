package changeset

// Steps that wait for each other, directly or not, make one group. These are the
// strongly connected components of the steps, and Tarjan's algorithm finds them.
// It completes each after all those that it waits for, which is the order to
// apply them in.

import (
	"cmp"
	"slices"
)

type grouper struct {
	plan Changeset
	// changes backs the Changes of every group, to spare each an allocation.
	changes   []Change
	checkSize func(Group) error
	// before and after measure the alias chains on each side of the plan.
	before, after *aliasChains

	nodes   []node // by the position of their steps
	stack   []*step
	visited int32
}

// A node is what the algorithm knows of a step.
type node struct {
	// visit numbers the steps from 1 as they are reached, and lowest is the least
	// such number that this step leads back to.
	visit, lowest int32
	// Once the step's component is done, it is the group with this ID, or is held.
	done  bool
	group int
	held  *heldWith
}

func (pl *planner) group() Changeset {
	changes := 0
	for st := range pl.allSteps() {
		if st.held == nil {
			changes += 1 + len(st.markerChanges)
		}
	}
	g := &grouper{
		plan:      Changeset{zone: pl.zone, zoneID: pl.policy.Rules.ZoneID, credential: pl.policy.Rules.Credential},
		changes:   make([]Change, 0, changes),
		checkSize: pl.policy.Rules.sizeChecker(),
		before:    pl.newAliasChains((*slot).liveSet),
		after:     pl.newAliasChains((*slot).result),
		nodes:     make([]node, len(pl.steps)),
	}
	g.plan.groups = slices.Grow(g.plan.groups, min(changes, len(pl.steps)))
	for st := range readingAhead(pl.steps, (*step).sets) {
		if g.node(st).visit == 0 {
			g.visit(st)
		}
	}
	slices.SortFunc(g.plan.held, compareHeld)
	return g.plan
}

func (g *grouper) node(st *step) *node { return &g.nodes[st.position] }

func (g *grouper) visit(st *step) {
	g.visited++
	n := g.node(st)
	n.visit, n.lowest = g.visited, g.visited
	base := len(g.stack)
	g.stack = append(g.stack, st)
	slices.SortFunc(st.after, compareSteps)
	for _, awaited := range st.after {
		if g.node(awaited).visit == 0 {
			g.visit(awaited)
		}
		if !g.node(awaited).done {
			n.lowest = min(n.lowest, g.node(awaited).lowest)
		}
	}
	if n.lowest == n.visit {
		g.complete(g.stack[base:])
		g.stack = g.stack[:base]
	}
}

// complete adds a component to the plan, as a group or as held keys.
func (g *grouper) complete(members []*step) {
	slices.SortFunc(members, compareSteps)
	id := len(g.plan.groups)
	if g.causeOfHold(members) == nil {
		g.addGroup(members)
	}
	cause := g.causeOfHold(members)
	for _, st := range members {
		n := g.node(st)
		n.done, n.group, n.held = true, id, cause
		if cause != nil {
			g.plan.held = append(g.plan.held, Held{st.key, cmp.Or(st.held, error(cause))})
		}
	}
}

// causeOfHold returns a member that is held or else a held step that the members
// wait for, or nil.
func (g *grouper) causeOfHold(members []*step) *heldWith {
	var inherited *heldWith
	for _, st := range members {
		if st.held != nil {
			return &heldWith{Held{st.key, st.held}}
		}
		for _, awaited := range st.after {
			inherited = cmp.Or(inherited, g.node(awaited).held)
		}
	}
	return inherited
}

// addGroup holds the members instead if their group fits no request.
func (g *grouper) addGroup(members []*step) {
	group := g.build(members)
	err := g.checkSize(group)
	if err == nil {
		g.plan.groups = append(g.plan.groups, group)
		return
	}
	for _, st := range members {
		st.hold(err)
	}
}

func (g *grouper) build(members []*step) Group {
	group := Group{ID: len(g.plan.groups)}
	start := len(g.changes)
	for _, st := range members {
		if st.changesSet() {
			g.changes = append(g.changes, Change{valueOf(st.old), valueOf(st.new), st.unconditional})
		}
		g.changes = append(g.changes, st.markerChanges...)
		group.unbreakable = group.unbreakable || st.unbreakable
		for _, set := range st.preconditions {
			group.Guards = append(group.Guards, *set)
		}
		for _, awaited := range st.after {
			if n := g.node(awaited); n.done {
				group.After = append(group.After, n.group)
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

// rank places a change within its group. Deletions come first, an alias before
// its target. Upserts follow, a target before its alias.
func (g *grouper) rank(c *Change) int {
	if c.Action() == Delete {
		return -1 - g.before.length(&c.old)
	}
	return g.after.length(&c.new)
}

// valueOf turns nil into the zero RRSet.
func valueOf(set *RRSet) RRSet {
	if set == nil {
		return RRSet{}
	}
	return *set
}

// pointerTo is the opposite of valueOf.
func pointerTo(set RRSet) *RRSet {
	if set.IsZero() {
		return nil
	}
	return &set
}
