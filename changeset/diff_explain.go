package changeset

import (
	"errors"
	"fmt"
)

// whyPresent explains to a user why a key that is in the way has a result.
func (pl *planner) whyPresent(s *slot) error {
	key := s.key()
	if st := s.step; st != nil && st.deletes() && st.held != nil {
		return fmt.Errorf("%s stays, as its deletion is held: %w", key, st.held)
	}
	if others := s.marks.shares().without(pl.policy.Owner); others != nil {
		return fmt.Errorf("%s stays, as it is shared by %s", key, others)
	}
	if s.live != nil {
		if why := pl.policy.whyUnmanaged(pl.zone, s.live); why != "" {
			return fmt.Errorf("%s stays: %s", key, why)
		}
		// The ownership error is this key's own, so the held key must not match it.
		switch err := pl.checkOwned(s); {
		case errors.Is(err, ErrUnmarked):
			return pl.whyUnmarkedStays(s)
		case err != nil:
			return fmt.Errorf("%s stays: %s", key, err.Error())
		}
	}
	if why := pl.whyAnotherTools(s); why != nil && s.want == nil {
		return fmt.Errorf("%s stays, as %w; remove it by name to replace it", key, why)
	}
	switch {
	case s.want != nil && !s.isRemoved():
		return fmt.Errorf("%s is desired too", key)
	case pl.policy.Prune == nil && !pl.fromBuilder && pl.policy.inScope(key):
		return fmt.Errorf("%s stays, as %w", key, ErrNeedsPrune)
	}
	return fmt.Errorf("%s stays, as deleting it is not allowed", key)
}
