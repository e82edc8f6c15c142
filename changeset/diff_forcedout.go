package changeset

import (
	"maps"
	"slices"
)

// A live set is forced out when it cannot stand beside a set that the plan brings
// to its name. Its deletion is then part of that change: the two land together,
// and the deletion is exempt from the delete guard.

func isDeleted(s *slot) bool { return s.step != nil && s.step.deletes() }
func anyStep(*step) bool     { return true }

// forcedOut returns those of one name's slots that are candidates and are forced
// out by a step that counts.
func (pl *planner) forcedOut(slots []*slot, isCandidate func(*slot) bool, counts func(*step) bool) []*slot {
	var newCNAME, newOther bool
	for _, st := range stepsAmong(slots, counts) {
		newCNAME = newCNAME || st.creates() && st.key.Type == CNAME
		newOther = newOther || st.creates() && st.key.Type != CNAME
	}
	var forced []*slot
	for family := range families(slots) {
		candidates := slices.DeleteFunc(slices.Clone(family), func(s *slot) bool { return !isCandidate(s) })
		if isCNAME := family[0].key().Type == CNAME; isCNAME && newOther || !isCNAME && newCNAME {
			forced = append(forced, candidates...)
			continue
		}
		arrivals := stepsAmong(family, func(st *step) bool { return counts(st) && (st.creates() || st.reshapes()) })
		forced = append(forced, pl.policy.Rules.forcedOutByRouting(candidates, arrivals)...)
	}
	return forced
}

// forcedOutByRouting returns the slots whose live sets cannot stand beside the new
// sets of arrivals, which are of the same family.
func (r *Rules) forcedOutByRouting(candidates []*slot, arrivals []*step) []*slot {
	if len(candidates) == 0 || len(arrivals) == 0 {
		return nil
	}
	// The first place is for each candidate in turn.
	sets := make([]RRSet, 1, 1+len(arrivals)+len(candidates))
	for _, st := range arrivals {
		sets = append(sets, *st.new)
	}
	all := sets[1:]
	for _, s := range candidates {
		all = append(all, *s.live)
	}
	if r.shareRouting(all) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(candidates), func(s *slot) bool {
		sets[0] = *s.live
		return r.shareRouting(sets)
	})
}

// shareRouting reports whether sets of one family can coexist. If the backend has
// no rule for that, routed sets are taken to share a routing policy when their
// attributes have the same names.
func (r *Rules) shareRouting(sets []RRSet) bool {
	if r.CheckSiblings != nil {
		return r.checkFamily(sets) == nil
	}
	anyValues := func(string, string) bool { return true }
	return !slices.ContainsFunc(sets, func(set RRSet) bool {
		return set.Key().SetID == "" || !maps.EqualFunc(set.extras().attrs, sets[0].extras().attrs, anyValues)
	})
}
