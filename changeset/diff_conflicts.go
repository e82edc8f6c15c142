package changeset

// A conflict rule holds the steps whose results would leave the zone in a state
// that a server rejects or, worse, silently alters.
//
// To add a rule, write its two functions here and list them in conflictRules. One
// holds the steps. The other says which sets the first must see, for callers that
// plan a few keys without the whole zone. Each key that it asks for can cost such
// a caller a request, and one that asks for more costs a listing.
//
// That is all, unless a step passes the rule only because another step lands. The
// other may yet fail, so the two must then be linked: in diff_order.go if one can
// go first, and in diff_links.go if they must land together.

import (
	"errors"
	"fmt"
	"slices"
)

type conflictRule struct {
	hold func(*planner)
	// needs is nil if the key's own family is enough, with the DNAMEs above it. A backend that
	// meets one of those in a read asks for a listing.
	needs func(*neighbourhood)
}

// conflictRules run in order, and a key is reported with the first that holds it.
var conflictRules = []conflictRule{
	{(*planner).holdAtApex, nil},
	{(*planner).holdBesideCNAME, (*neighbourhood).needBesideCNAME},
	{(*planner).holdMismatchedSiblings, nil},
	{(*planner).holdDSWithoutNS, (*neighbourhood).needNSAndDS},
	{(*planner).holdHidingDelegations, (*neighbourhood).needSetsBelow},
	{(*planner).holdBelowDelegation, (*neighbourhood).needDelegations},
	{(*planner).holdBelowDNAME, nil},
	{(*planner).holdLastNameServerAddress, (*neighbourhood).needAddresses},
	{(*planner).holdAliasLoops, (*neighbourhood).needAliasTargets},
	{(*planner).holdAliasTargets, (*neighbourhood).needAliases},
}

// holdConflicts repeats the rules until they hold nothing more. A hold changes its
// slot's result, which a rule that has already run may care about.
func (pl *planner) holdConflicts() {
	for before, held := -1, pl.countHeld(); held > before; before, held = held, pl.countHeld() {
		for _, rule := range conflictRules {
			rule.hold(pl)
		}
	}
}

func (pl *planner) countHeld() int {
	held := 0
	for st := range pl.allSteps() {
		if st.held != nil {
			held++
		}
	}
	return held
}

// holdBesideCNAME keeps a CNAME alone at its name (RFC 1034, 3.6.2). What is
// live stays, and the creations on both sides are held.
func (pl *planner) holdBesideCNAME() {
	for _, slots := range pl.sharedNames {
		cname, other := pl.cnameAndOther(slots)
		if cname == nil || other == nil {
			continue
		}
		const reason = "a CNAME cannot share its name, and %w"
		besideCNAME, besideOther := holdf(ErrConflict, reason, pl.whyPresent(cname)), holdf(ErrConflict, reason, pl.whyPresent(other))
		for _, st := range stepsAmong(slots, (*step).creates) {
			if st.key.Type == CNAME {
				st.hold(besideOther)
			} else {
				st.hold(besideCNAME)
			}
		}
	}
}

// The other types need nothing, as every read of a name brings its CNAME.
func (n *neighbourhood) needBesideCNAME() {
	if n.key.Type == CNAME && n.put != nil {
		n.checked = append(n.checked, Key{Name: n.key.Name})
	}
}

// cnameAndOther finds a CNAME and a set of another type among the results of one
// name. For the other it prefers a live set, which a user is less likely to know
// of, and then one that adopting would not remove, so that no advice is in vain.
func (pl *planner) cnameAndOther(slots []*slot) (cname, other *slot) {
	for _, s := range slots {
		set := s.result()
		if set == nil || set.Key().isSignerMade(pl.zone) {
			continue
		}
		if set.typ == CNAME {
			cname = s
		} else if other == nil || other.live == nil || s.live != nil && pl.isReplaceable(other) {
			other = s
		}
	}
	return cname, other
}

// holdMismatchedSiblings holds the creations and reshapings in a family whose
// results cannot coexist, such as weighted sets with different TTLs.
func (pl *planner) holdMismatchedSiblings() {
	for _, slots := range pl.sharedNames {
		for family := range families(slots) {
			pl.holdIfMismatched(family)
		}
	}
}

func (pl *planner) holdIfMismatched(family []*slot) {
	var results []RRSet
	var suspects []*step
	// The error names a set that stays as it is, and if possible an undesired one.
	var obstacle *slot
	for _, s := range family {
		if !s.hasResult() {
			continue
		}
		results = append(results, *s.result())
		if st := s.step; st != nil && st.writes() && (st.creates() || st.reshapes()) {
			suspects = append(suspects, st)
		} else if obstacle == nil || obstacle.want != nil {
			obstacle = s
		}
	}
	if len(suspects) == 0 {
		return
	}
	err := pl.policy.Rules.checkFamily(results)
	if err == nil {
		return
	}
	if obstacle != nil {
		err = fmt.Errorf("%w, and %w", err, pl.whyPresent(obstacle))
	}
	if obstacle != nil && obstacle.marks.firstForeign() != nil && pl.policy.Rules.differOnlyInTTL(results) {
		err = fmt.Errorf("%w; %s", err, sharedTTLAdvice)
	}
	for _, st := range suspects {
		st.hold(holdf(ErrConflict, "%w", err))
	}
}

const sharedTTLAdvice = "no owner can change a TTL that it shares with another's sets, " +
	"so keep that TTL, or let all but one owner remove their sets and add them again once that one has changed it"

var errSimpleBesideRouted = errors.New("a set without an identifier cannot stand beside routed sets (to join them, give it one, and their routing policy)")

// checkFamily says why sets of one name and type cannot coexist.
func (r *Rules) checkFamily(sets []RRSet) error {
	switch {
	case len(sets) < 2:
		return nil
	case slices.ContainsFunc(sets, func(set RRSet) bool { return set.Key().SetID == "" }):
		return errSimpleBesideRouted
	case r.CheckSiblings != nil:
		return r.CheckSiblings(sets)
	}
	return nil
}

// holdAtApex holds the types that cannot stand beside the SOA.
func (pl *planner) holdAtApex() {
	for _, st := range stepsAmong(pl.slots.at(pl.zone, CNAME, DS), (*step).writes) {
		if st.new != nil {
			st.hold(holdf(ErrConflict, "a %s cannot be at the zone's apex", st.key.Type))
		}
	}
}

// holdDSWithoutNS keeps an NS set beside every DS. BIND drops a DS that has none,
// and reports success.
func (pl *planner) holdDSWithoutNS() {
	for st := range pl.allSteps() {
		if !st.writes() {
			continue
		}
		if st.key.Type == DS && st.new != nil && !anyResult(pl.slots.at(st.key.Name, NS)) {
			st.hold(holdf(ErrConflict, "a DS needs an NS set at its name"))
		}
		if st.key.Type != NS || !st.deletes() {
			continue
		}
		signers := pl.slots.at(st.key.Name, DS)
		if i := slices.IndexFunc(signers, (*slot).survives); i >= 0 {
			st.hold(holdf(ErrConflict, "a DS needs an NS set at its name, and %w", pl.whyPresent(signers[i])))
		}
	}
}

func (n *neighbourhood) needNSAndDS() {
	if n.key.Type == DS || n.key.Type == NS && n.deletes {
		n.checked = append(n.checked, Key{Name: n.key.Name, Type: NS}, Key{Name: n.key.Name, Type: DS})
	}
}

// holdLastNameServerAddress keeps every name server inside the zone reachable.
func (pl *planner) holdLastNameServerAddress() {
	for host, served := range pl.nameServerHosts((*slot).result) {
		for _, st := range lastDeletions(pl.slots.at(host, A, AAAA)) {
			st.hold(holdf(ErrProtected, "it is the last address of a name server for %s", served))
		}
	}
}

func (n *neighbourhood) needAddresses() {
	if n.key.Type.isAddress() && n.deletes {
		n.unchecked = append(n.unchecked, Key{Name: n.key.Name, Type: A}, Key{Name: n.key.Name, Type: AAAA})
		n.pointingNS = true
		// Of the NS sets that may name it, a reader can at least ask for this one.
		n.unchecked = append(n.unchecked, Key{Name: n.zone, Type: NS})
	}
}

// nameServerHosts returns the hosts inside the zone that NS sets name, before the
// plan or after it, each with the first name that it serves.
func (pl *planner) nameServerHosts(state func(*slot) *RRSet) map[Name]Name {
	hosts := map[Name]Name{}
	for _, key := range pl.nameServers {
		for _, host := range valueOf(state(pl.slots.get(key))).Hosts() {
			first, seen := hosts[host]
			if host.Within(pl.zone) && (!seen || key.Name.Compare(first) < 0) {
				hosts[host] = key.Name
			}
		}
	}
	return hosts
}

// holdAliasLoops holds the aliases whose targets lead round in a circle.
func (pl *planner) holdAliasLoops() {
	// A hold changes the results, so the loops are all found before any is held.
	var looping []*step
	chains := pl.newAliasChains((*slot).result)
	for st := range pl.allSteps() {
		if st.writes() && chains.length(st.new) == endless {
			looping = append(looping, st)
		}
	}
	for _, st := range looping {
		st.hold(holdf(ErrInvalid, "following its alias target leads into a loop"))
	}
}

func (n *neighbourhood) needAliasTargets() {
	for _, target := range n.put.dependsOn() {
		n.unchecked = append(n.unchecked, target.family())
	}
}

// holdAliasTargets keeps a set at the target of every alias. Route 53 lets the
// last one be deleted, and the alias then answers with nothing.
func (pl *planner) holdAliasTargets() {
	aliases := pl.resultingAliases()
	seen := map[Key]bool{}
	for i := 0; i < len(aliases); i++ {
		for _, target := range aliases[i].dependsOn() {
			if seen[target.family()] {
				continue
			}
			seen[target.family()] = true
			for _, st := range lastDeletions(pl.slots.at(target.Name, target.Type)) {
				st.hold(holdf(ErrProtected, "%s is an alias to it", aliases[i].Key()))
				aliases = append(aliases, st.old) // it stays now, and may be an alias itself
			}
		}
	}
}

func (n *neighbourhood) needAliases() { n.pointingAliases = n.deletes }

// resultingAliases returns, in key order, the aliases that the zone will have.
func (pl *planner) resultingAliases() []*RRSet {
	var aliases []*RRSet
	for _, key := range pl.liveAliases {
		if set := pl.slots.get(key).result(); set.dependsOn() != nil {
			aliases = append(aliases, set)
		}
	}
	for st := range pl.allSteps() {
		if st.writes() && st.new.dependsOn() != nil {
			aliases = append(aliases, st.new)
		}
	}
	slices.SortFunc(aliases, func(a, b *RRSet) int { return a.Key().Compare(b.Key()) })
	return aliases
}
