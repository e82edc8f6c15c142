package main

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/provider/metrics"
	"github.com/dnsbatch/dnsbatch/route53"
)

func TestMetricsAreServedBesideTheProbe(t *testing.T) {
	collector, page := metrics.New(), httptest.NewRecorder()
	collector.AddLimiter("route53", route53.NewLimiter())
	healthRoutes(collector).ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	require.Contains(t, page.Body.String(), `dnsbatch_limiter_tokens{bucket="requests",limiter="route53"} 40`)
}
