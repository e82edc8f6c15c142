package changeset

import (
	"cmp"
	"slices"
)

// SplitOptions adjusts [Split]. Nil means the defaults.
type SplitOptions struct {
	// BreakGroups sends a group that fits no request key by key, in order,
	// instead of holding it. A name may then be empty between two requests.
	// A key still travels with its marker.
	BreakGroups bool
	// Generation, if not zero, goes into each marker that the batches write. A
	// fresh number for each run keeps a slow write of an earlier run from matching
	// a marker that has been deleted and made again since.
	Generation uint32
}

// Split packs the groups of cs into as few batches as it can find, to be sent
// in order. It returns apart the keys of each group that fits no request, with
// an [ErrTooLarge], and of the groups that depend on one. Keys that cs already
// holds are not repeated.
func Split(cs Changeset, s Sizer, o *SplitOptions) ([]Batch, []Held) {
	p := packer{filler: filler{Sizer: s}, breakGroups: o != nil && o.BreakGroups}
	groups := cs.Groups()
	// Without breaking, the output never overtakes the input.
	if !p.breakGroups {
		p.groups = groups[:0]
	}
	p.costs = make([]Cost, 0, len(groups))
	p.outcomes = make([]packed, 0, len(groups))
	for _, g := range groups {
		if o != nil && o.Generation != 0 {
			stamp(g.Changes, o.Generation)
		}
		p.outcomes = append(p.outcomes, p.pack(g))
	}
	slices.SortFunc(p.held, compareHeld)

	batches := make([]Batch, len(p.starts))
	for i, end := len(batches)-1, len(p.groups); i >= 0; i-- {
		batches[i], end = p.groups[p.starts[i]:end:end], p.starts[i]
	}
	if s.NewMeter == nil {
		if fewer := balance(p.groups, p.costs, s.Limits, len(batches)); fewer != nil {
			batches = fewer
		}
	}
	return batches, p.held
}

func stamp(changes []Change, generation uint32) {
	for i := range changes {
		if m, ok := changes[i].new.Marker(); ok {
			m.generation = generation
			changes[i].new = m.set(changes[i].new.name)
		}
	}
}

// packer fills one batch after another, renumbering the groups that it keeps.
type packer struct {
	filler
	breakGroups bool
	groups      []Group
	costs       []Cost
	starts      []int    // the first group of each batch
	outcomes    []packed // by the groups' old IDs
	held        []Held
}

// packed is what became of a group: the new ID of its last part, or a hold.
type packed struct {
	id    int
	cause *heldWith
}

func (p *packer) pack(g Group) packed {
	for i, old := range g.After {
		if cause := p.outcomes[old].cause; cause != nil {
			return p.hold(g, cause, cause)
		}
		g.After[i] = p.outcomes[old].id
	}
	err := p.place(g)
	if err != nil && p.breakGroups {
		err = p.placeParts(g)
	}
	if err != nil {
		return p.hold(g, err, &heldWith{Held{g.Keys()[0], err}})
	}
	return packed{id: len(p.groups) - 1}
}

func (p *packer) hold(g Group, err error, cause *heldWith) packed {
	for _, key := range g.Keys() {
		p.held = append(p.held, Held{key, err})
	}
	return packed{cause: cause}
}

func (p *packer) place(g Group) error {
	cost := p.cost(g)
	starts, err := p.add(g, cost)
	if err != nil {
		return err
	}
	g.ID = len(p.groups)
	if starts {
		p.starts = append(p.starts, g.ID)
	}
	p.groups, p.costs = append(p.groups, g), append(p.costs, cost)
	return nil
}

// placeParts places all of g's keys or none, each after the one before.
func (p *packer) placeParts(g Group) error {
	parts, check := partsOf(g), p.checker()
	for _, part := range parts {
		if err := check(part); err != nil {
			return err
		}
	}
	for _, part := range parts {
		part.After = g.After
		if err := p.place(part); err != nil {
			return err
		}
		g.After = []int{len(p.groups) - 1}
	}
	return nil
}

// partsOf cuts g into one group for each key, in the order of the keys' own changes.
func partsOf(g Group) []Group {
	var parts []Group
	position := map[Key]int{}
	partFor := func(c Change) *Group {
		key := c.subject()
		if _, ok := position[key]; !ok {
			position[key] = len(parts)
			parts = append(parts, Group{})
		}
		return &parts[position[key]]
	}
	for _, markers := range []bool{false, true} {
		for _, c := range g.Changes {
			if c.Key().IsMarker() == markers {
				part := partFor(c)
				part.Changes = append(part.Changes, c)
			}
		}
	}
	for _, guard := range g.Guards {
		if i, ok := position[Change{new: guard}.subject()]; ok {
			parts[i].Guards = append(parts[i].Guards, guard)
		} else {
			parts[0].Guards = append(parts[0].Guards, guard)
		}
	}
	return parts
}

func compareID(a, b Group) int { return cmp.Compare(a.ID, b.ID) }
