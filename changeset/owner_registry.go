package changeset

import (
	"cmp"
	"errors"
	"slices"
)

// A Registry is the account that another tool keeps, in records of the zone, of the
// sets that it manages. See [Policy.AdoptRegistry].
type Registry interface {
	// Claims returns the records by which the owner that is being succeeded claims the
	// key of set. That is the live set or, if there is none, the desired one. An error
	// holds the key: it is someone else's, or it cannot be told whose.
	//
	// SetsAt returns the live sets at a name, other than those that have a marker or
	// are the zone's own. Claims must learn of the zone in no other way.
	Claims(set RRSet, setsAt func(Name) []RRSet) ([]Claim, error)
}

// A Claim is one record of a [Registry].
type Claim struct {
	// Record is the key of a set that Claims has seen through setsAt.
	Record Key
	// SharedWith lists the other live keys that would lose their claim with the record.
	SharedWith []Key
}

var errRegistryWithEdits = errors.New("Policy.AdoptRegistry needs the whole zone: plan the desired sets instead of edits")

// isOpenToRegistry reports whether a registry is shown the slot's live set.
func (s *slot) isOpenToRegistry(zone Name) bool {
	return s.live != nil && s.marks == nil && new(Policy).whyUnmanaged(zone, s.live) == ""
}

// claimsOn asks the registry, if there is one, about a slot that has no marker.
func (pl *planner) claimsOn(s *slot) ([]Claim, error) {
	if pl.policy.AdoptRegistry == nil {
		return nil, nil
	}
	claims, err := pl.policy.AdoptRegistry.Claims(*cmp.Or(s.live, s.want), pl.registrySetsAt)
	if err != nil {
		return nil, holdf(ErrNotOwned, "%w", err)
	}
	return claims, nil
}

func (pl *planner) registrySetsAt(name Name) []RRSet {
	var sets []RRSet
	for _, s := range pl.slots.at(name) {
		if s.isOpenToRegistry(pl.zone) {
			sets = append(sets, *s.live)
		}
	}
	return sets
}

// takesFromRegistry reports whether the plan marks a key that has no marker, or replaces it.
func (pl *planner) takesFromRegistry(key Key) bool {
	s := pl.slots.get(key)
	return s != nil && s.marks == nil && s.step != nil && s.step.held == nil
}

// dropClaims adds the deletions of the registry's records that no set will rely on, and
// reports whether there are any. The steps must then be sorted again.
func (pl *planner) dropClaims() bool {
	if pl.policy.AdoptRegistry == nil {
		return false
	}
	isLeft := func(key Key) bool { return !pl.takesFromRegistry(key) }
	dropped := map[*slot]bool{}
	var deletions []step
	for st := range pl.allSteps() {
		if isLeft(st.key) {
			continue
		}
		claims, _ := pl.claimsOn(st.slot) // an error has held the step
		for _, claim := range claims {
			record := pl.slots.get(claim.Record)
			isDeletable := record != nil && record.isOpenToRegistry(pl.zone) && record.want == nil && record.step == nil
			if !isDeletable {
				continue
			}
			// A record that stays becomes a precondition.
			pl.together = append(pl.together, []Key{st.key, claim.Record})
			if !dropped[record] && !slices.ContainsFunc(claim.SharedWith, isLeft) {
				dropped[record] = true
				deletions = append(deletions, step{key: claim.Record, slot: record, old: record.live})
			}
		}
	}
	pl.steps = append(pl.steps, deletions...)
	return len(deletions) > 0
}

// registryNames returns the names that the registry looks at to judge set, which is the
// live or the desired set of e.
func (x *ZoneIndex) registryNames(e *indexEntry, set *RRSet) []Name {
	if x.policy.AdoptRegistry == nil || e.marks != nil || set == nil {
		return nil
	}
	var names []Name
	// The diff reports an error.
	_, _ = x.policy.AdoptRegistry.Claims(*set, func(name Name) (sets []RRSet) {
		names = append(names, name)
		for _, other := range x.names[name] {
			if other.isOpenToRegistry(x.zone) {
				sets = append(sets, *other.live)
			}
		}
		return sets
	})
	return names
}
