package changeset

import (
	"fmt"
	"slices"
)

// Adopting is how an owner takes over sets that are not its own. A desired key is
// adopted by writing its marker, or by rewriting that of the owner before. A key
// without a marker that is in the way of a desired one is adopted only to be deleted.

func (pl *planner) checkOwnedOrAdopted(s *slot) error {
	if s.marks != nil {
		if !s.isRemoved() && pl.policy.adoptsFrom(s.marks) {
			return nil
		}
		return pl.checkOwned(s)
	}
	claims, err := pl.claimsOn(s)
	switch {
	case err != nil:
		return err
	case len(claims) > 0:
		return nil
	case pl.policy.Adopt:
		return pl.checkNotExternalDNS(s)
	}
	return pl.checkOwned(s)
}

// adoptsFrom reports whether each of the marks is ours or names an owner in AdoptFrom.
func (p *Policy) adoptsFrom(marks *mark) bool {
	for m := marks; m != nil; m = m.next {
		if m.ours {
			continue
		}
		if marker, isSound := m.set.Marker(); !isSound || !slices.Contains(p.AdoptFrom, marker.Owner) {
			return false
		}
	}
	return true
}

// handOverTo rewrites the other owners' markers where they are, even under another
// parent, as that is where their writes check them.
func (m *mark) handOverTo(owner string) []Change {
	var changes []Change
	for ; m != nil; m = m.next {
		if marker, _ := m.set.Marker(); !m.ours {
			marker.Owner = owner
			changes = append(changes, Change{old: *m.set, new: marker.set(m.set.name)})
		}
	}
	return changes
}

// isReplaceable reports whether [Policy.AdoptReplaced] covers the slot. It covers
// only the sets that say where a name leads, since the new set says that too. An
// MX or a TXT does another job, and someone relies on it.
func (pl *planner) isReplaceable(s *slot) bool {
	if s.live == nil || s.want != nil || s.marks != nil || pl.policy.Owner == "" {
		return false
	}
	leadsSomewhere := s.live.typ.isAddress() || s.live.typ == CNAME || s.live.isAlias()
	if !leadsSomewhere || !pl.policy.couldPrune(pl.zone, s.live) || pl.policy.keeps(s.key()) {
		return false
	}
	claims, err := pl.claimsOn(s)
	return err == nil && (len(claims) > 0 || pl.checkNotExternalDNS(s) == nil)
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
	claims, err := pl.claimsOn(s)
	if err == nil && len(claims) == 0 {
		err = pl.checkNotExternalDNS(s)
	}
	if err != nil {
		return fmt.Errorf("%s stays: %s", s.key(), err.Error())
	}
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
