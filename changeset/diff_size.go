package changeset

import (
	"math"
	"slices"
)

// A plan holds what fits no request, so that a dry run shows it. Split then finds
// nothing more to hold.

// sizeChecker returns a function that refuses a group that [Split] would hold.
func (r *Rules) sizeChecker() func(Group) error {
	if r.Sizer.Limits == (Cost{}) && r.Sizer.NewMeter == nil {
		return func(Group) error { return nil }
	}
	check := r.Sizer.checker()
	return func(g Group) error {
		g = withLongestGeneration(g)
		err := check(g)
		if err != nil && r.BreakGroups && !g.unbreakable {
			return checkEach(partsOf(g), check)
		}
		return err
	}
}

// withLongestGeneration returns g as large as [SplitOptions.Generation] can make it.
func withLongestGeneration(g Group) Group {
	if slices.ContainsFunc(g.Changes, func(c Change) bool { return c.new.Key().IsMarker() }) {
		return g.WithGeneration(math.MaxUint32)
	}
	return g
}

// fitsAlone reports whether a creation fits a request with only its marker.
func (pl *planner) fitsAlone(creation *step) bool {
	changes := append([]Change{{new: *creation.new}}, creation.markerChanges...)
	return pl.policy.Rules.sizeChecker()(Group{Changes: changes}) == nil
}
