// Package metrics is a Prometheus collector for clients, limiters and reconcilers.
// docs/reference/metrics.md lists the series, and alerts on them.
//
// Each zone has the labels zone and zone_id, so twins stay apart. No label has a record's name.
package metrics

import (
	"errors"
	"strings"
	"sync"
	"weak"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
)

// A Collector is a [prometheus.Collector]. Make one with [New], and register it. It is safe for
// concurrent use.
type Collector struct {
	requests, waited *prometheus.CounterVec
	took, fill       *prometheus.HistogramVec

	mu sync.Mutex
	// A client that the program has let go loses its gauges, or it would fail for ever.
	clients     map[zone]weak.Pointer[provider.Client]
	limiters    map[string]*provider.Limiter
	reconcilers []*reconcile.Reconciler
}

// A zone has the values of the two labels.
type zone struct{ name, id string }

// zoneOf has the credential, as a DNS server may choose a view by the key.
func zoneOf(name changeset.Name, rules changeset.Rules) zone {
	return zone{name.String(), strings.TrimSpace(rules.ZoneID + " " + rules.Credential)}
}

func zoneLabels(more ...string) []string { return append([]string{"zone", "zone_id"}, more...) }

// New returns a collector with no series yet.
func New() *Collector {
	return &Collector{
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "dnsbatch_requests_total", Help: "Requests to the DNS provider.",
		}, zoneLabels("kind", "result")),
		waited: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "dnsbatch_limiter_wait_seconds_total", Help: "Time that requests waited for the rate limiter.",
		}, zoneLabels()),
		took: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "dnsbatch_request_duration_seconds", Help: "Time that requests took, after the limiter.",
		}, zoneLabels("kind")),
		fill: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "dnsbatch_batch_fill_ratio", Help: "How full the write requests were.",
			Buckets: []float64{0.1, 0.25, 0.5, 0.75, 0.9, 1},
		}, zoneLabels()),
		clients:  map[zone]weak.Pointer[provider.Client]{},
		limiters: map[string]*provider.Limiter{},
	}
}

// Observe is for [provider.Options.OnRequest]. It counts the request, and from then on reports
// the client's health and room.
func (c *Collector) Observe(e provider.RequestEvent) {
	z := zone{name: e.Zone.String()}
	if e.Client != nil {
		z = zoneOf(e.Zone, e.Client.Rules())
		c.mu.Lock()
		c.clients[z] = weak.Make(e.Client)
		c.mu.Unlock()
	}
	c.requests.WithLabelValues(z.name, z.id, string(e.Kind), resultOf(e.Err)).Inc()
	c.waited.WithLabelValues(z.name, z.id).Add(e.Waited.Seconds())
	c.took.WithLabelValues(z.name, z.id, string(e.Kind)).Observe(e.Took.Seconds())
	if e.Kind == provider.WriteRequest {
		c.fill.WithLabelValues(z.name, z.id).Observe(e.Fill)
	}
}

func resultOf(err error) string {
	switch {
	case err == nil:
		return "ok"
	case errors.Is(err, provider.ErrThrottled):
		return "throttled"
	}
	return "error"
}

// AddLimiter reports the tokens in the limiter's buckets, under a name such as the account's.
func (c *Collector) AddLimiter(name string, limiter *provider.Limiter) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.limiters[strings.ToValidUTF8(name, "?")] = limiter
}

// AddReconciler reports [reconcile.Reconciler.Stats]. The counts of several in one zone are summed.
func (c *Collector) AddReconciler(r *reconcile.Reconciler) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reconcilers = append(c.reconcilers, r)
}

func (c *Collector) counters() []prometheus.Collector {
	return []prometheus.Collector{c.requests, c.waited, c.took, c.fill}
}

// Describe implements [prometheus.Collector].
func (c *Collector) Describe(out chan<- *prometheus.Desc) {
	for _, counter := range c.counters() {
		counter.Describe(out)
	}
	for _, desc := range []*prometheus.Desc{failing, zoneSets, zoneQuota, tokens, keys, oldestChange, lastRead, lastSync} {
		out <- desc
	}
}

// Collect implements [prometheus.Collector]. It makes no request.
func (c *Collector) Collect(out chan<- prometheus.Metric) {
	for _, counter := range c.counters() {
		counter.Collect(out)
	}
	for _, gauge := range c.gauges() {
		out <- gauge
	}
}
