package metrics

import (
	"maps"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
)

func describe(name, help string, labels []string) *prometheus.Desc {
	return prometheus.NewDesc("dnsbatch_"+name, help, labels, nil)
}

var (
	failing   = describe("zone_failing_seconds", "For how long every request has been throttled, unanswered or turned away, or 0.", zoneLabels())
	zoneSets  = describe("zone_sets", "Record sets in the zone, as last seen.", zoneLabels())
	zoneQuota = describe("zone_quota_sets", "Record sets that the provider allows in the zone.", zoneLabels())
	tokens    = describe("limiter_tokens", "Tokens in a bucket of the rate limiter. Below zero, requests wait.", []string{"limiter", "bucket"})

	keys         = describe("record_sets", "Record sets of a reconciler, by state. Guarded ones are deletions that wait for consent.", zoneLabels("state"))
	oldestChange = describe("oldest_pending_change_seconds", "Age of the oldest change that is pending or has failed, or 0.", zoneLabels())
	lastRead     = describe("last_read_timestamp_seconds", "When the zone was last read.", zoneLabels())
	lastSync     = describe("last_sync_timestamp_seconds", "When the zone last had no failed or guarded set.", zoneLabels())
)

type gaugeList []prometheus.Metric

func (g *gaugeList) add(desc *prometheus.Desc, value float64, labels ...string) {
	*g = append(*g, prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...))
}

func (c *Collector) gauges() (g gaugeList) {
	c.mu.Lock()
	for z, pointer := range c.clients {
		client := pointer.Value()
		if client == nil {
			delete(c.clients, z)
			continue
		}
		health := client.Health()
		g.add(failing, age(health.FailingSince), z.name, z.id)
		if health.MaxSets > 0 {
			g.add(zoneSets, float64(health.Sets), z.name, z.id)
			g.add(zoneQuota, float64(health.MaxSets), z.name, z.id)
		}
	}
	limiters, reconcilers := maps.Clone(c.limiters), slices.Clone(c.reconcilers)
	c.mu.Unlock()

	for name, l := range limiters {
		for label, bucket := range map[string]*rate.Limiter{"requests": l.Requests, "writes": l.Writes, "changes": l.Changes} {
			if bucket != nil {
				g.add(tokens, bucket.Tokens(), name, label)
			}
		}
	}
	for z, stats := range statsByZone(reconcilers) {
		g.addStats(z, stats)
	}
	return g
}

func (g *gaugeList) addStats(z zone, stats reconcile.ZoneStats) {
	for state, n := range map[string]int{
		"pending": stats.Pending, "synced": stats.Synced, "failed": stats.Failed, "guarded": stats.Guarded, "kept": stats.Kept,
	} {
		g.add(keys, float64(n), z.name, z.id, state)
	}
	g.add(oldestChange, age(stats.UnsyncedSince), z.name, z.id)
	for desc, when := range map[*prometheus.Desc]time.Time{lastRead: stats.LastRead, lastSync: stats.LastSync} {
		// A standby has no times, and a zero would look like a stale zone.
		if !when.IsZero() {
			g.add(desc, float64(when.Unix()), z.name, z.id)
		}
	}
}

func statsByZone(reconcilers []*reconcile.Reconciler) map[zone]reconcile.ZoneStats {
	all := map[zone]reconcile.ZoneStats{}
	for _, r := range reconcilers {
		for _, s := range r.Stats() {
			var rules changeset.Rules
			if s.Client != nil {
				rules = s.Client.Rules()
			}
			z := zoneOf(s.Zone, rules)
			sum := all[z]
			all[z] = reconcile.ZoneStats{
				Pending: sum.Pending + s.Pending, Synced: sum.Synced + s.Synced, Failed: sum.Failed + s.Failed,
				Guarded: sum.Guarded + s.Guarded, Kept: sum.Kept + s.Kept, UnsyncedSince: earlier(sum.UnsyncedSince, s.UnsyncedSince),
				LastRead: earlier(sum.LastRead, s.LastRead), LastSync: earlier(sum.LastSync, s.LastSync),
			}
		}
	}
	return all
}

// earlier passes over a zero time.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func age(since time.Time) float64 {
	if since.IsZero() {
		return 0
	}
	return time.Since(since).Seconds()
}
