package changeset

import (
	"slices"
)

// A live set is forced out when it cannot stand beside a set that the plan brings
// to its name. Its deletion is then part of that change: the two land together,
// and the deletion is exempt from the delete guard.

func isDeleted(s *slot) bool { return s.step != nil && s.step.deletes() }
func anyStep(*step) bool     { return true }

// forcedOut returns the slots of one name that are forced out. It considers only the
// slots that isCandidate selects, and only what the steps that arrives selects bring.
func (pl *planner) forcedOut(slots []*slot, isCandidate func(*slot) bool, arrives func(*step) bool) []*slot {
	var newCNAME, newOther bool
	for _, st := range stepsAmong(slots, arrives) {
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
		arrivals := stepsAmong(family, func(st *step) bool { return arrives(st) && (st.creates() || st.reshapes()) })
		forced = append(forced, pl.policy.Rules.forcedOutByRouting(candidates, arrivals)...)
	}
	return forced
}

// forcedOutByRouting returns the slots whose live sets are routed in a way that
// cannot stand beside the new sets of arrivals, which are of the same family.
func (r *Rules) forcedOutByRouting(candidates []*slot, arrivals []*step) []*slot {
	if len(candidates) == 0 || len(arrivals) == 0 {
		return nil
	}
	// The first place is for each candidate in turn.
	sets := make([]RRSet, 1)
	for _, st := range arrivals {
		sets = append(sets, withoutTTL(st.new))
	}
	all := slices.Clone(sets[1:])
	for _, s := range candidates {
		all = append(all, withoutTTL(s.live))
	}
	if r.shareRouting(all) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(candidates), func(s *slot) bool {
		sets[0] = withoutTTL(s.live)
		// After a change of policy the first arrival tells, which keeps this linear.
		return r.shareRouting(sets[:2]) && r.shareRouting(sets)
	})
}

// Siblings may have to share a TTL, but a new TTL is no change of routing. It must
// not exempt a mass deletion, or let an owner delete the siblings of others.
func withoutTTL(set *RRSet) RRSet {
	copied := *set
	copied.ttl = 0
	return copied
}

// differOnlyInTTL is for sets of one family that cannot coexist.
func (r *Rules) differOnlyInTTL(sets []RRSet) bool {
	alike := make([]RRSet, len(sets))
	for i := range sets {
		alike[i] = withoutTTL(&sets[i])
	}
	return r.shareRouting(alike)
}

// shareRouting reports whether sets of one family can coexist. If the backend has
// no rule for that, routed sets are taken to share a routing policy unless their
// attributes have no name in common.
func (r *Rules) shareRouting(sets []RRSet) bool {
	if r.CheckSiblings != nil {
		return r.checkFamily(sets) == nil
	}
	first := sets[0].extras().attrs
	return !slices.ContainsFunc(sets, func(set RRSet) bool {
		return set.Key().SetID == "" || !shareAName(first, set.extras().attrs)
	})
}

func shareAName(a, b map[string]string) bool {
	for name := range a {
		if _, ok := b[name]; ok {
			return true
		}
	}
	return len(a) == 0 || len(b) == 0
}
