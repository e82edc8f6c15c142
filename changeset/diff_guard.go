package changeset

// The delete guard stops a prune from emptying a zone because its input was
// wrong. This file alone says which deletions are subject to it.

import (
	"cmp"
	"errors"
	"slices"
)

// Prune sets the delete guard. The guard holds all deletions when they would
// remove every set in scope, or when they exceed both allowances. Such a plan's
// input is suspect, so the guard then holds its updates too. Its creations go ahead.
//
// The withdrawal of a share counts as a deletion, and a new share as a creation.
//
// Two kinds of deletion are exempt, which means that they do not count: a set that
// a swap to or from CNAME, or a change of routing, forces out; and an address set
// that the other address family or an alias replaces. They are held like updates.
type Prune struct {
	// AllowedShare is the fraction of the sets in scope, up to 1, that may go.
	// Zero means 0.3. A negative share allows nothing.
	AllowedShare float64
	// AllowedCount is how many sets may go even beyond that share, those that get other
	// values included. Zero means 10. A negative count allows nothing.
	AllowedCount int
	// Force lifts the guard.
	Force bool
}

// Check returns an [ErrGuarded] if the guard forbids that many deletions among
// the sets in scope.
func (p Prune) Check(deletions, inScope int) error { return p.check(deletions, 0, inScope) }

// check counts the overwritten sets, as another zone's file would otherwise get a small
// zone past the guard by sharing a few names with it.
func (p Prune) check(deletions, overwritten, inScope int) error {
	share := max(cmp.Or(p.AllowedShare, 0.3), 0)
	count := max(cmp.Or(p.AllowedCount, 10), 0)
	switch {
	case p.Force || deletions == 0:
		return nil
	case deletions >= inScope:
		return holdf(ErrGuarded, "this would delete %d of %d sets, everything in scope", deletions, inScope)
	case float64(deletions) <= share*float64(inScope):
		return nil
	case deletions > count:
		return holdf(ErrGuarded, "this would delete %d of %d sets, more than %d and more than %.3g%%",
			deletions, inScope, count, 100*share)
	case deletions+overwritten > count:
		return holdf(ErrGuarded, "this would delete %d of %d sets, more than %.3g%%, and overwrite %d, which makes more than %d",
			deletions, inScope, 100*share, overwritten, count)
	}
	return nil
}

// A Pruning is what the delete guard sees of a plan.
type Pruning struct {
	// Deleted lists, in order, the deletions that are subject to the guard.
	Deleted []Key
	// Created lists, in order, the new sets at names where no deletion is exempt,
	// which make the zone larger.
	Created []Key
	// InScope is the number of live sets that the policy could delete.
	InScope int
}

// applyDeleteGuard reports whether it held anything.
func (pl *planner) applyDeleteGuard() (heldAny bool) {
	switch p := &pl.policy; {
	case p.Prune != nil && p.DeleteGuard != nil:
		return pl.applyCallersGuard()
	case p.Prune == nil || p.Prune.Force:
		return false
	}
	err := pl.policy.Prune.check(len(pl.pruning().Deleted), pl.countOverwritten(), pl.inScope)
	if err == nil {
		return false
	}
	for st := range pl.allSteps() {
		if st.old != nil && !st.joins || st.withdraws {
			st.hold(err)
			st.guarded = st.isSubjectToGuard()
		}
	}
	return true
}

// countOverwritten leaves out the updates that keep the values, such as one of the TTL.
func (pl *planner) countOverwritten() (n int) {
	for st := range pl.allSteps() {
		if st.old != nil && st.new != nil && !st.joins && !st.withdraws && (st.old.rdata != st.new.rdata || st.old.isAlias()) {
			n++
		}
	}
	return n
}

func (pl *planner) applyCallersGuard() (heldAny bool) {
	for _, h := range pl.policy.DeleteGuard(pl.pruning()) {
		s := pl.slots.get(h.Key)
		if s == nil || s.step == nil || !s.step.isSubjectToGuard() {
			continue
		}
		reason := cmp.Or(h.Err, ErrGuarded)
		if !errors.Is(reason, ErrGuarded) {
			reason = holdf(ErrGuarded, "%w", reason)
		}
		s.step.hold(reason)
		s.step.guarded = true
		heldAny = true
	}
	return heldAny
}

// A deletion that is already held for another reason counts too. It shows just as
// well that the input may be wrong.
func (s *step) isSubjectToGuard() bool { return s.pruned && s.givesUp() && !s.exempt }

func (pl *planner) pruning() Pruning {
	hasExempt := map[Name]bool{}
	for _, slots := range pl.sharedNames {
		for _, s := range slices.Concat(pl.forcedOut(slots, isDeleted, anyStep), replacedAddresses(slots)) {
			s.step.exempt = true
			hasExempt[s.step.key.Name] = true
		}
	}
	pruning := Pruning{InScope: pl.inScope}
	for st := range pl.allSteps() {
		if st.isSubjectToGuard() {
			pruning.Deleted = append(pruning.Deleted, st.key)
		}
		// Only a caller's own guard has a use for the creations, which may be many.
		if pl.policy.DeleteGuard != nil && st.held == nil && (st.creates() || st.joins) && !hasExempt[st.key.Name] {
			pruning.Created = append(pruning.Created, st.key)
		}
	}
	return pruning
}

// replacedAddresses returns the A or AAAA sets at one name that all go, while the
// name gets its first addresses of the other family or an alias instead. They
// could stand beside their replacement, so nothing else says that they must not
// go without it. It makes them wait for it.
func replacedAddresses(slots []*slot) []*slot {
	var replaced []*slot
	addresses := ofType(slots, A, AAAA)
	nameKeepsAnAddress := slices.ContainsFunc(addresses, (*slot).survives)
	for family := range families(addresses) {
		if slices.ContainsFunc(family, (*slot).survives) {
			continue
		}
		replacements := stepsAmong(addresses, func(st *step) bool {
			if st.key.Type == family[0].key().Type {
				return st.creates() && st.new.isAlias()
			}
			return st.creates() && !nameKeepsAnAddress
		})
		if len(replacements) == 0 {
			continue
		}
		for _, st := range stepsAmong(family, (*step).deletes) {
			st.waitFor(replacements[0])
			replaced = append(replaced, st.slot)
		}
	}
	return replaced
}
