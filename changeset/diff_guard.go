package changeset

import "cmp"

// Prune sets the delete guard. The guard holds all deletions when they would
// remove every set in scope, or when they exceed both allowances. Deletions that
// make way for another type or routing policy at the same name do not count and
// are not held.
type Prune struct {
	// AllowedShare is the fraction of the sets in scope, up to 1, that may go.
	// Zero means 0.3. A negative share allows nothing.
	AllowedShare float64
	// AllowedCount is how many sets may go even beyond that share. Zero means
	// 10. A negative count allows nothing.
	AllowedCount int
	// Force lifts the guard.
	Force bool
}

// Check returns an [ErrGuarded] if the guard forbids that many deletions among
// the sets in scope.
func (p Prune) Check(deletions, inScope int) error {
	share := max(cmp.Or(p.AllowedShare, 0.3), 0)
	count := max(cmp.Or(p.AllowedCount, 10), 0)
	switch {
	case p.Force || deletions == 0:
		return nil
	case deletions >= inScope:
		return holdf(ErrGuarded, "this would delete %d of %d sets, everything in scope", deletions, inScope)
	case deletions > count && float64(deletions) > share*float64(inScope):
		return holdf(ErrGuarded, "this would delete %d of %d sets, more than %d and more than %.3g%%",
			deletions, inScope, count, 100*share)
	}
	return nil
}

func (pl *planner) applyDeleteGuard() {
	if pl.policy.Prune == nil {
		return
	}
	deletions := 0
	for st := range pl.allSteps() {
		if st.pruned && st.deletes() && !st.displaced {
			deletions++
		}
	}
	err := pl.policy.Prune.Check(deletions, pl.inScope)
	if err == nil {
		return
	}
	for st := range pl.allSteps() {
		if st.pruned && !st.displaced {
			st.hold(err)
		}
	}
	pl.holdBelowDelegation() // a delegation may stay after all
}
