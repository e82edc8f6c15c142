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
		stats := z.stats
		stats.UnsyncedSince = z.unsyncedSinceLocked()
		if i == 0 {
			stats.NoZone = r.noZone
		}
		stats.Failed += stats.Conflicts + stats.NoZone
		if stats.Guarded == 0 {
			stats.GuardErr = nil
		}
		all[i] = stats
	}
	return all
}

func (z *zone) unsyncedSinceLocked() (oldest time.Time) {
	if z.stats.Pending+z.stats.Failed == 0 {
		return oldest
	}
	for _, e := range z.entries {
		if e.state != Synced && !e.isGuarded() && (oldest.IsZero() || e.unsyncedSince.Before(oldest)) {
			oldest = e.unsyncedSince
		}
	}
	return oldest
}
