package changeset

// A Cost is the size of a request, or of a part of one, in a provider's units.
type Cost struct {
	// Changes is the number of changes as the provider counts them. The rate
	// limiter charges this number too.
	Changes int
	// Records is the number of values.
	Records int
	// Chars is the length of the values' text.
	Chars int
	// Additions and Deletions are numbers of sets, for a provider that limits each by itself.
	Additions, Deletions int
}

// costUnits are the words for the fields, in the order of parts.
var costUnits = [...]string{"records", "characters", "changes", "additions", "deletions"}

type costParts = [len(costUnits)]int

func (c Cost) parts() costParts {
	return costParts{c.Records, c.Chars, c.Changes, c.Additions, c.Deletions}
}

// Plus returns the cost of both.
func (c Cost) Plus(other Cost) Cost {
	return Cost{c.Changes + other.Changes, c.Records + other.Records, c.Chars + other.Chars, c.Additions + other.Additions, c.Deletions + other.Deletions}
}

// share returns the largest fraction of a limit that c takes.
func (c Cost) share(limits Cost) float64 {
	return max(ratio(c.Changes, limits.Changes), ratio(c.Records, limits.Records), ratio(c.Chars, limits.Chars),
		ratio(c.Additions, limits.Additions), ratio(c.Deletions, limits.Deletions))
}

func ratio(used, limit int) float64 {
	if limit <= 0 {
		return 0
	}
	return float64(used) / float64(limit)
}

// Fits reports whether c is within limits, of which a zero field is no limit.
func (c Cost) Fits(limits Cost) bool {
	return within(c.Changes, limits.Changes) && within(c.Records, limits.Records) && within(c.Chars, limits.Chars) &&
		within(c.Additions, limits.Additions) && within(c.Deletions, limits.Deletions)
}

func within(used, limit int) bool { return limit <= 0 || used <= limit }

func (c Cost) check(limits Cost) error {
	if c.Fits(limits) {
		return nil
	}
	used, most, i := c.parts(), limits.parts(), 0
	for within(used[i], most[i]) {
		i++
	}
	return holdf(ErrTooLarge, "it takes %d %s, and the limit for one request is %d", used[i], costUnits[i], most[i])
}

// A Sizer is a provider's cost model. The zero Sizer has no limits.
type Sizer struct {
	// Limits is the most that one request may cost. A zero field is no limit.
	Limits Cost
	// Cost prices a group. If it is nil, a change costs one, and the number
	// and length of the values that it writes or deletes.
	Cost func(Group) Cost
	// NewMeter is for limits that do not add up, such as a compressed size. It
	// may be nil. Each call starts an empty request.
	NewMeter func() Meter
}

// A Meter adds a group to a request, in time that does not depend on the
// groups already there, and returns how full the request is, from 0 to 1. If
// the group does not fit it returns an [ErrTooLarge] that names the limit and
// the size, and is not called again.
type Meter func(Group) (fill float64, err error)

func (s Sizer) cost(g Group) Cost {
	if s.Cost != nil {
		return s.Cost(g)
	}
	cost := Cost{Changes: len(g.Changes)}
	if s.Limits.Records <= 0 && s.Limits.Chars <= 0 {
		return cost
	}
	for _, c := range g.Changes {
		set := c.new
		if set.IsZero() {
			set = c.old
		}
		for _, value := range set.Values() {
			cost.Records++
			cost.Chars += len(value)
		}
	}
	return cost
}

// Measure returns what a batch costs and how full it is, from 0 to 1, or an
// [ErrTooLarge] if it does not fit one request.
func (s Sizer) Measure(b Batch) (cost Cost, fill float64, err error) {
	var meter Meter
	if s.NewMeter != nil {
		meter = s.NewMeter()
	}
	for _, g := range b {
		cost = cost.Plus(s.cost(g))
		if meter != nil && err == nil {
			fill, err = meter(g)
		}
	}
	if err == nil {
		err = cost.check(s.Limits)
	}
	return cost, max(fill, cost.share(s.Limits)), err
}

// A filler fills one request after another.
type filler struct {
	sizer Sizer
	used  Cost
	meter Meter
	open  bool
}

// add puts g in the open request or, if it starts one, in a new request. The
// error is for a group that fits no request.
func (f *filler) add(g Group, cost Cost) (starts bool, err error) {
	if err = cost.check(f.sizer.Limits); err != nil {
		return false, err
	}
	if f.open && f.used.Plus(cost).Fits(f.sizer.Limits) && f.measure(g) == nil {
		f.used = f.used.Plus(cost)
		return false, nil
	}
	if f.sizer.NewMeter != nil {
		f.meter = f.sizer.NewMeter()
	}
	if err = f.measure(g); err != nil {
		f.open = false
		return false, err
	}
	f.used = cost
	f.open = true
	return true, nil
}

// reopen goes back to the request that was open before add failed, given its
// groups. A meter is of no use once it has refused a group, so a new one takes
// them again. That costs no more than measuring the oversized group did.
func (f *filler) reopen(groups []Group) {
	if f.open {
		return
	}
	f.meter = f.sizer.NewMeter()
	f.open = checkEach(groups, f.measure) == nil
}

func (f *filler) measure(g Group) error {
	if f.meter == nil {
		return nil
	}
	_, err := f.meter(g)
	return err
}

// checker returns a function that refuses a group that fits no request. Filling
// requests is cheaper than starting a meter for every group.
func (s Sizer) checker() func(Group) error {
	f := &filler{sizer: s}
	return func(g Group) error {
		_, err := f.add(g, s.cost(g))
		return err
	}
}
