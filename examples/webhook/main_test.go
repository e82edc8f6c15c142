package main

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/examples/internal/target"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/clouddns/clouddnstest"
	"github.com/dnsbatch/dnsbatch/provider/clouddns/googleauth"
	"github.com/dnsbatch/dnsbatch/provider/metrics"
	"github.com/dnsbatch/dnsbatch/route53"
)

func TestMetricsAreServedBesideTheProbe(t *testing.T) {
	collector, page := metrics.New(), httptest.NewRecorder()
	collector.AddLimiter("route53", route53.NewLimiter())
	healthRoutes(collector).ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	require.Contains(t, page.Body.String(), `dnsbatch_limiter_tokens{bucket="requests",limiter="route53"} 40`)
}

func TestOnCloudDNS(t *testing.T) {
	project := clouddnstest.New(&clouddnstest.Options{Token: "test"})
	id, server := project.CreateZone("example.com", nil), httptest.NewServer(project)
	defer server.Close()
	t.Setenv(googleauth.EndpointVariable, server.URL+"/dns/v1/")
	t.Setenv(googleauth.TokenVariable, "test")
	o, err := parseArgs(strings.Fields("--provider clouddns --project test-project --zone example.com"))
	require.NoError(t, err)
	where, err := target.New(o.where)
	require.NoError(t, err)
	s := &site{t: t, log: &logbook{}}
	w := startWebhook(t.Context(), o, slog.New(slog.NewTextHandler(s.log, nil)), func(ctx context.Context, zone changeset.Name) (*provider.Client, error) {
		return where.Connect(ctx, zone, nil)
	})
	t.Cleanup(w.running.Wait)
	s.handler = w.routes()
	<-w.zones[o.zones[0]].firstTry

	www := owned(record("www", "A", "192.0.2.1"))
	require.Equal(t, ok, s.post(changes{Create: www}), s.log)
	require.Len(t, project.Sets(id), 2)
	require.Equal(t, ok, s.post(changes{Delete: www}), s.log)
	require.Empty(t, project.Sets(id))
}
