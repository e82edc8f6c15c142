package reconcile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// unclaimed counts a zone's keys that are ours, that no source wants, and that none
// gave up: what a restart leaves over. Reconciler.mu covers it.
type unclaimed struct {
	// surveyed says that a pass has looked for them, since the start and since the
	// last end of a Keep of everything.
	surveyed        bool
	pending, failed int
	lastErr         error
	// told is the state that the lingering sources last heard of.
	told State
}

func (u *unclaimed) count(e *entry, n int) {
	switch e.state {
	case Pending:
		u.pending += n
	case Failed:
		u.failed += n
		u.lastErr = e.err
	}
}

func (z *zone) unclaimedStateLocked() State {
	switch u := &z.unclaimed; {
	case !u.surveyed || u.pending > 0:
		return Pending
	case u.failed > 0 || z.r.keepingAll > 0 && z.stats.Kept > 0:
		return Failed
	}
	return Synced
}

// unclaimedStatusLocked is for a source whose records may be among them.
func (z *zone) unclaimedStatusLocked() KeyStatus {
	key := changeset.Key{Name: z.name()}
	if z.unclaimedStateLocked() == Pending {
		return z.pendingLocked(key)
	}
	if z.unclaimed.failed == 0 {
		return KeyStatus{Key: key, State: Failed, Err: errors.New("the source's records may be among those that another's Keep without names protects")}
	}
	return KeyStatus{Key: key, State: Failed, Err: fmt.Errorf("the source's records may be among the %d that nobody claims and that are not deleted: %w",
		z.unclaimed.failed, z.unclaimed.lastErr)}
}

// awaitsFirstZonesLocked reports whether the zones that could have unclaimed keys are yet to be added.
func (r *Reconciler) awaitsFirstZonesLocked() bool { return !r.ready && len(r.zones) == 0 }

func (r *Reconciler) hasUnclaimedLocked() bool {
	return r.awaitsFirstZonesLocked() || slices.ContainsFunc(r.zones, func(z *zone) bool { return z.unclaimedStateLocked() != Synced })
}

// tellOfUnclaimedLocked lets the lingering sources know if the state has changed.
func (z *zone) tellOfUnclaimedLocked() {
	if z.unclaimedStateLocked() == z.unclaimed.told {
		return
	}
	z.unclaimed.told = z.unclaimedStateLocked()
	z.r.tellLingeringLocked()
}

func (r *Reconciler) tellLingeringLocked() {
	if r.hasForgotten {
		r.hasForgotten = r.hasUnclaimedLocked()
		for name := range r.watchers.ofOne {
			r.watchers.notify(&source{name: name})
		}
	}
	for s := range r.lingering {
		if s.awaitsUnclaimed {
			r.watchers.notify(s)
		}
		r.forgetIfDoneLocked(s)
	}
}
