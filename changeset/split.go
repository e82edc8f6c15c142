package changeset

import (
	"cmp"
	"slices"
)

// SplitOptions adjusts [Split]. Nil means the defaults.
type SplitOptions struct {
	// BreakGroups sends a group that fits no request key by key, in order,
	// instead of holding it. A name may then be empty between two requests.
	// A key still travels with its marker, and [Builder.Together] is never broken.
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
	o = cmp.Or(o, &SplitOptions{})
	groups := cs.Groups()
	p := packer{
		filler:      filler{sizer: s},
		breakGroups: o.BreakGroups,
		costs:       make([]Cost, 0, len(groups)),
		outcomes:    make([]outcome, 0, len(groups)),
	}
	if !o.BreakGroups {
		// No more groups are written than have been read, so one slice does for both.
		p.groups = groups[:0]
	}
	for g := range readingAhead(groups, firstSets) {
		if o.Generation != 0 {
			g.renewOverwrittenMarkers()
			setGeneration(g.Changes, o.Generation)
		}
		p.outcomes = append(p.outcomes, p.pack(*g))
	}
	slices.SortFunc(p.held, compareHeld)

	batches := p.batches()
	// Balancing adds costs up, which a meter's do not allow.
	if s.NewMeter == nil {
		if fewer := balance(p.groups, p.costs, s.Limits, len(batches)); fewer != nil {
			batches = fewer
		}
	}
	return batches, p.held
}

// firstSets returns those of g's first change. Most groups have no other.
func firstSets(g *Group) (before, after *RRSet) {
	if len(g.Changes) == 0 {
		return nil, nil
	}
	return &g.Changes[0].old, &g.Changes[0].new
}

// WithGeneration returns g with another [SplitOptions.Generation]. Use it to send g again
// while its first copy may yet land, so that the two do not write the same markers.
func (g Group) WithGeneration(generation uint32) Group {
	g.Changes = slices.Clone(g.Changes)
	setGeneration(g.Changes, generation)
	return g
}

// renewOverwrittenMarkers has an unconditional change rewrite its marker, and not only check it. It
// may put back a set that has gone, and must defeat a deletion of the marker that was planned meanwhile.
func (g *Group) renewOverwrittenMarkers() {
	g.Guards = slices.DeleteFunc(g.Guards, func(guard RRSet) bool {
		marker, isMarker := guard.Marker()
		if !isMarker || !slices.ContainsFunc(g.Changes, func(c Change) bool { return c.unconditional && c.Key() == marker.Key }) {
			return false
		}
		g.Changes = append(g.Changes, Change{old: guard, new: guard})
		return true
	})
}

// setGeneration rewrites the markers that changes write.
func setGeneration(changes []Change, generation uint32) {
	for i := range changes {
		if m, ok := changes[i].new.Marker(); ok {
			m.generation = generation
			changes[i].new = m.set(changes[i].new.name)
		}
	}
}

// A packer fills one batch after another, renumbering the groups that it keeps.
type packer struct {
	filler      filler
	breakGroups bool

	// groups has what was packed, and costs the cost of each.
	groups []Group
	costs  []Cost
	// starts has the position in groups at which each batch starts.
	starts []int
	// outcomes is indexed by the IDs that the groups had in the changeset.
	outcomes []outcome
	held     []Held
}

func (p *packer) batches() []Batch {
	batches := make([]Batch, len(p.starts))
	end := len(p.groups)
	for i, start := range slices.Backward(p.starts) {
		batches[i] = p.groups[start:end:end]
		end = start
	}
	return batches
}

// An outcome is what became of a group: the new ID of its last part, or a hold.
type outcome struct {
	id    int
	cause *heldWith
}

func (p *packer) pack(g Group) outcome {
	for i, old := range g.After {
		if cause := p.outcomes[old].cause; cause != nil {
			return p.hold(g, cause, cause)
		}
		g.After[i] = p.outcomes[old].id
	}
	err := p.place(g)
	if err != nil && p.breakGroups && !g.unbreakable {
		err = p.placeParts(g)
	}
	if err != nil {
		return p.hold(g, err, &heldWith{Held{g.Keys()[0], err}})
	}
	return outcome{id: len(p.groups) - 1}
}

func (p *packer) hold(g Group, err error, cause *heldWith) outcome {
	for _, key := range g.Keys() {
		p.held = append(p.held, Held{key, err})
	}
	return outcome{cause: cause}
}

func (p *packer) place(g Group) error {
	cost := p.filler.sizer.cost(g)
	starts, err := p.filler.add(g, cost)
	if err != nil {
		if len(p.starts) > 0 {
			p.filler.reopen(p.groups[p.starts[len(p.starts)-1]:])
		}
		return err
	}
	g.ID = len(p.groups)
	if starts {
		p.starts = append(p.starts, g.ID)
	}
	p.groups = append(p.groups, g)
	p.costs = append(p.costs, cost)
	return nil
}

// placeParts places all of g's keys or none, each after the one before.
func (p *packer) placeParts(g Group) error {
	parts := partsOf(g)
	if err := checkEach(parts, p.filler.sizer.checker()); err != nil {
		return err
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

func checkEach(groups []Group, check func(Group) error) error {
	for _, g := range groups {
		if err := check(g); err != nil {
			return err
		}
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
	// Markers come second, so that each part starts with its key's own change.
	for _, markers := range []bool{false, true} {
		for _, c := range g.Changes {
			if c.Key().IsMarker() == markers {
				part := partFor(c)
				part.Changes = append(part.Changes, c)
			}
		}
	}
	for _, precondition := range g.Guards {
		// One that belongs to none of the keys goes with the first.
		i := position[Change{new: precondition}.subject()]
		parts[i].Guards = append(parts[i].Guards, precondition)
	}
	return parts
}
