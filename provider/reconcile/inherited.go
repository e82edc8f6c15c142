package reconcile

// A marker does not say which source a value came from. So after a restart a set can have
// values of a source that has called Keep, or whose new values are refused, beside those of
// sources that have spoken. They stay for as long as they may be such a source's.

import (
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// An inheritance is what an entry's key had when a pass first saw it, and has still.
// Reconciler.mu covers it.
type inheritance struct {
	isSeen bool
	// unclaimed has, under Options.Merge, the values that no source has claimed. Claimed has
	// those that sources have claimed since the last pass.
	unclaimed changeset.RRSet
	claimed   map[string]bool
	// shared is all of it, if its name was kept from the start. If nothing else there can
	// be the keeping source's, that may want the very values that another has claimed.
	shared changeset.RRSet
	// kept is what the last pass had to leave in the zone for a Keep.
	kept changeset.RRSet
}

func (h *inheritance) noteClaim(sets []changeset.RRSet) {
	if h.isSeen && h.unclaimed.IsZero() {
		return
	}
	if h.claimed == nil {
		h.claimed = map[string]bool{}
	}
	for _, set := range sets {
		for value := range set.RData() {
			h.claimed[value] = true
		}
	}
}

// reviewInheritance brings the inheritance up to date at the start of a pass.
func (e *entry) reviewInheritance(live changeset.RRSet) {
	h := &e.inherited
	if !h.isSeen && e.zone.r.options.Merge && countValues(live) > 0 {
		h.unclaimed = live
	}
	if !h.isSeen && e.zone.keeps.names[e.key.Name] > 0 {
		h.shared = live
	}
	h.unclaimed, h.shared = stillIn(live, h.unclaimed, h.claimed), stillIn(live, h.shared, nil)
	h.isSeen, h.claimed, h.kept = true, nil, changeset.RRSet{}
}

// stillIn returns live with only the values of had, less some, or the zero RRSet for none.
func stillIn(live, had changeset.RRSet, less map[string]bool) changeset.RRSet {
	if had.IsZero() || had.Equal(live) && len(less) == 0 {
		return had
	}
	spec, earlier := live.Spec(), contentsOf(had)
	spec.Values, spec.RData = nil, nil
	for value := range live.RData() {
		if earlier.values[value] && !less[value] {
			spec.RData = append(spec.RData, []byte(value))
		}
	}
	if len(spec.RData) == 0 {
		return changeset.RRSet{}
	}
	return changeset.Observed(spec, changeset.Observation{})
}

// keepValuesLocked finds what a Keep protects in the keys at name that sources want or have
// given up, and returns how many such keys there are.
func (z *zone) keepValuesLocked(name changeset.Name, owned, spared []changeset.Key) (keys int) {
	byName := z.keeps.names[name] > 0
	if !byName && z.r.keepingAll == 0 {
		return 0
	}
	isForcedOut := z.forcedOutLocked(name)
	for _, e := range z.byName[name] {
		h := &e.inherited
		switch {
		case e.isWanted():
			if h.kept = h.unclaimed; !h.kept.IsZero() {
				e.startMerge()
			}
		case slices.Contains(spared, e.key) || !slices.Contains(owned, e.key):
		case byName && h.unclaimed.IsZero() && len(spared) == 0:
			h.kept = h.shared
		case byName || !isForcedOut(e.key):
			h.kept = h.unclaimed
		}
		if !h.kept.IsZero() {
			keys++
		}
	}
	return keys
}
