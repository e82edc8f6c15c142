package reconcile

import (
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// ZoneStats are one zone's gauges, for metrics and health checks. Package metrics
// exports them to Prometheus.
type ZoneStats struct {
	// Zone is the zone's name.
	Zone changeset.Name
	// Client is the one that the zone was added with.
	Client *provider.Client
	// Pending, Synced and Failed count the zone's keys by state. Failed includes
	// Conflicts and NoZone, so it is zero only if no source fails.
	Pending, Synced, Failed int
	// Conflicts counts the times that a source loses a key to another, or is left out
	// of a merged set.
	Conflicts int
	// NoZone counts the sets that sources want and no zone takes. As they have no
	// zone, they show in the first zone's stats.
	NoZone int
	// Kept counts the keys that only a [Reconciler.Keep] or [Options.NoDelete] saves from deletion,
	// or from losing values.
	Kept int
	// Guarded counts, apart from Failed, the keys whose deletion the guard holds,
	// and GuardErr says why. See [Reconciler.Guarded].
	Guarded  int
	GuardErr error
	// LastRead is when the last good read of the zone began, and ReadErr the error of the
	// latest try, if that failed.
	LastRead time.Time
	ReadErr  error
	// LastSync is when a read or a write last left no key of the zone failed or guarded.
	LastSync time.Time
	// UnsyncedSince is when the oldest change that is pending or has failed was asked for, if there is one.
	UnsyncedSince time.Time
}

// Stats returns the gauges of each zone, in the order in which they were added. While
// there is no zone, sets that are wanted show in gauges with the zero Name.
func (r *Reconciler) Stats() []ZoneStats {
	r.mu.Lock()
	defer r.unlock()
	if len(r.zones) == 0 && r.noZone > 0 {
		return []ZoneStats{{Failed: r.noZone, NoZone: r.noZone}}
	}
	all := make([]ZoneStats, len(r.zones))
	for i, z := range r.zones {
		all[i] = z.stats
		for _, e := range z.entries {
			all[i].add(e)
		}
	}
	if len(all) > 0 {
		all[0].NoZone, all[0].Failed = r.noZone, all[0].Failed+r.noZone
	}
	return all
}

func (s *ZoneStats) add(e *entry) {
	for _, c := range e.claims {
		if e.ownFault(c) != nil {
			s.Conflicts, s.Failed = s.Conflicts+1, s.Failed+1
		}
	}
	switch {
	case e.isGuarded():
		if s.Guarded++; s.GuardErr == nil || e.deletion.why.Error() < s.GuardErr.Error() { // the same in any order
			s.GuardErr = e.deletion.why
		}
		return
	case e.state == Synced:
		s.Synced++
		return
	case e.state == Pending:
		s.Pending++
	default:
		s.Failed++
	}
	if s.UnsyncedSince.IsZero() || e.unsyncedSince.Before(s.UnsyncedSince) {
		s.UnsyncedSince = e.unsyncedSince
	}
}
