package main

import (
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
)

// requestMetrics counts what provider.Options.OnRequest reports.
type requestMetrics struct {
	requests, waited *prometheus.CounterVec
	took, fill       *prometheus.HistogramVec
}

func newRequestMetrics(registry prometheus.Registerer) requestMetrics {
	auto := promauto.With(registry)
	return requestMetrics{
		requests: auto.NewCounterVec(prometheus.CounterOpts{
			Name: "dnsbatch_requests_total", Help: "Requests to the DNS provider.",
		}, []string{"zone", "kind", "result"}),
		waited: auto.NewCounterVec(prometheus.CounterOpts{
			Name: "dnsbatch_limiter_wait_seconds_total", Help: "Time that requests waited for the rate limiter.",
		}, []string{"zone"}),
		took: auto.NewHistogramVec(prometheus.HistogramOpts{
			Name: "dnsbatch_request_duration_seconds", Help: "Time that requests took, after the limiter.",
		}, []string{"zone", "kind"}),
		fill: auto.NewHistogramVec(prometheus.HistogramOpts{
			Name: "dnsbatch_batch_fill_ratio", Help: "How full the write requests were.",
			Buckets: []float64{0.1, 0.25, 0.5, 0.75, 0.9, 1},
		}, []string{"zone"}),
	}
}

func (m requestMetrics) observe(e provider.RequestEvent) {
	zone, kind, result := e.Zone.String(), string(e.Kind), "ok"
	if errors.Is(e.Err, provider.ErrThrottled) {
		result = "throttled"
	} else if e.Err != nil {
		result = "error"
	}
	m.requests.WithLabelValues(zone, kind, result).Inc()
	m.waited.WithLabelValues(zone).Add(e.Waited.Seconds())
	m.took.WithLabelValues(zone, kind).Observe(e.Took.Seconds())
	if e.Kind == provider.WriteRequest {
		m.fill.WithLabelValues(zone).Observe(e.Fill)
	}
}

// zoneMetrics reads the reconciler's gauges at each scrape.
type zoneMetrics struct{ dns *reconcile.Reconciler }

var (
	setsDesc = prometheus.NewDesc("dnsbatch_record_sets",
		"Record sets by state. Guarded ones are deletions that wait for POST /confirm-deletions.", []string{"zone", "state"}, nil)
	lastReadDesc = prometheus.NewDesc("dnsbatch_last_read_timestamp_seconds",
		"When the zone was last read.", []string{"zone"}, nil)
	lastSyncDesc = prometheus.NewDesc("dnsbatch_last_sync_timestamp_seconds",
		"When the zone last had no failed or guarded set.", []string{"zone"}, nil)
)

func (zoneMetrics) Describe(out chan<- *prometheus.Desc) {
	out <- setsDesc
	out <- lastReadDesc
	out <- lastSyncDesc
}

func (m zoneMetrics) Collect(out chan<- prometheus.Metric) {
	for _, stats := range m.dns.Stats() {
		zone := stats.Zone.String()
		for state, n := range map[string]int{
			"pending": stats.Pending, "synced": stats.Synced, "failed": stats.Failed, "guarded": stats.Guarded, "kept": stats.Kept,
		} {
			out <- prometheus.MustNewConstMetric(setsDesc, prometheus.GaugeValue, float64(n), zone, state)
		}
		for desc, when := range map[*prometheus.Desc]time.Time{lastReadDesc: stats.LastRead, lastSyncDesc: stats.LastSync} {
			// A standby has no times, and a zero would look like a stale zone.
			if !when.IsZero() {
				out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(when.Unix()), zone)
			}
		}
	}
}
