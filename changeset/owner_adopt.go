package changeset

import "fmt"

// Adopting is how an owner takes over sets that have no marker. A desired key is
// adopted by writing its marker. A key in the way of a desired one is adopted only
// to be deleted.

func (pl *planner) checkOwnedOrAdopted(s *slot) error {
	if pl.policy.Adopt && s.marks == nil {
		return nil
	}
	return pl.checkOwned(s)
}

// isReplaceable reports whether [Policy.AdoptReplaced] covers the slot. It covers
// only the sets that say where a name leads, since the new set says that too. An
// MX or a TXT does another job, and someone relies on it.
func (pl *planner) isReplaceable(s *slot) bool {
	if s.live == nil || s.want != nil || s.marks != nil || pl.policy.Owner == "" {
		return false
	}
	leadsSomewhere := s.live.typ.isAddress() || s.live.typ == CNAME || s.live.isAlias()
	return leadsSomewhere && pl.policy.couldPrune(pl.zone, s.live) && !pl.policy.keeps(s.key())
}

// adoptReplaced adds the deletions of the unmarked sets that other steps force
// out, and reports whether there are any. The steps must then be sorted again.
func (pl *planner) adoptReplaced() bool {
	if !pl.policy.AdoptReplaced || pl.policy.Prune == nil {
		return false
	}
	var deletions []step
	for _, slots := range pl.sharedNames {
		for _, s := range pl.forcedOut(slots, pl.isReplaceable, (*step).writes) {
			deletions = append(deletions, step{key: s.key(), slot: s, old: s.live})
		}
	}
	pl.steps = append(pl.steps, deletions...)
	return len(deletions) > 0
}

// whyUnmarkedStays explains a set without a marker that is in the way, and says
// what would move it.
func (pl *planner) whyUnmarkedStays(s *slot) error {
	isThis := func(other *slot) bool { return other == s }
	switch {
	case !pl.isReplaceable(s) || len(pl.forcedOut(pl.slots.at(s.key().Name), isThis, anyStep)) == 0:
		return fmt.Errorf("%s stays, as it is not ours", s.key())
	case pl.fromBuilder:
		return fmt.Errorf("%s stays, as it has no marker; remove it, with Adopt, to replace it", s.key())
	case pl.policy.AdoptReplaced && pl.policy.Prune == nil:
		return fmt.Errorf("%s stays, as %w", s.key(), ErrNeedsPrune)
	case pl.policy.AdoptReplaced:
		return fmt.Errorf("%s stays, as no desired set replaces it", s.key())
	}
	return fmt.Errorf("%s stays, as %w", s.key(), ErrNeedsAdoptReplaced)
}
