package metrics_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/metrics"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

func scrape(t *testing.T, collector *metrics.Collector) string {
	t.Helper()
	registry, page := prometheus.NewPedanticRegistry(), httptest.NewRecorder()
	registry.MustRegister(collector)
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/", nil))
	require.Equal(t, http.StatusOK, page.Code, page.Body)
	return page.Body.String()
}

func clientOf(t *testing.T, server *route53test.Server, id string, limiter *provider.Limiter, o *provider.Options) *provider.Client {
	t.Helper()
	server.CreateZone("example.com", &route53test.ZoneOptions{ID: id, Private: id == "ZPRIVATE"})
	backend, err := route53.Open(t.Context(), server.Client(), "", &route53.Options{ZoneID: id})
	require.NoError(t, err)
	client, err := provider.NewClient(backend, limiter, o)
	require.NoError(t, err)
	return client
}

func TestTwinsOfWhichOneFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, limiter := route53test.New(nil), route53.NewLimiter()
		server.Intercept(func(_ context.Context, r route53test.Request) *route53test.Fault {
			if r.ZoneID == "ZPRIVATE" && r.Action == route53test.ChangeResourceRecordSets {
				return &route53test.Fault{Code: "Throttling"}
			}
			return nil
		})
		collector := metrics.New()
		collector.AddLimiter("production", limiter)
		options := &provider.Options{OnRequest: collector.Observe}
		for _, id := range []string{"ZPUBLIC", "ZPRIVATE"} {
			r, err := reconcile.New([]*provider.Client{clientOf(t, server, id, limiter, options)}, changeset.Policy{Owner: "me"}, nil)
			require.NoError(t, err)
			collector.AddReconciler(r)
			r.Set("web", changeset.Must(changeset.New("secret.example.com", changeset.A, 60, "192.0.2.1")))
			r.Ready()
			go func() { assert.NoError(t, r.Start(t.Context())) }()
		}
		<-time.After(2 * time.Minute)
		synctest.Wait()

		page := scrape(t, collector)
		const public, private = `zone="example.com.",zone_id="route53:ZPUBLIC"} `, `zone="example.com.",zone_id="route53:ZPRIVATE"} `
		for _, line := range []string{
			`requests_total{kind="write",result="ok",` + public + "1\n", `requests_total{kind="write",result="throttled",` + private,
			`record_sets{state="synced",` + public + "1\n", `record_sets{state="synced",` + private + "0\n",
			`oldest_pending_change_seconds{` + public + "0\n", `oldest_pending_change_seconds{` + private + "120\n",
			`zone_failing_seconds{` + public + "0\n", `zone_failing_seconds{` + private + "119.5\n",
			`zone_sets{` + public + "4\n", `zone_quota_sets{` + public + "10000\n",
			`limiter_tokens{bucket="changes",limiter="production"}`,
		} {
			assert.Contains(t, page, "\ndnsbatch_"+line)
		}
		assert.NotContains(t, page, "secret")

		problems, err := testutil.CollectAndLint(collector)
		require.NoError(t, err)
		assert.Empty(t, problems)

		manual, err := os.ReadFile("../../docs/reference/metrics.md")
		require.NoError(t, err)
		for _, name := range regexp.MustCompile(`dnsbatch_\w+`).FindAllString(string(manual), -1) {
			assert.Contains(t, page, "# TYPE "+name+" ")
		}
		for _, match := range regexp.MustCompile(`# TYPE (\w+)`).FindAllStringSubmatch(page, -1) {
			assert.Contains(t, string(manual), "`"+match[1]+"`")
		}
	})
}

func TestAClientThatIsGoneHasNoGauges(t *testing.T) {
	collector := metrics.New()
	client := clientOf(t, route53test.New(nil), "Z1", &provider.Limiter{}, nil)
	collector.Observe(provider.RequestEvent{Client: client, Zone: client.Zone(), Kind: provider.ReadRequest})
	require.Contains(t, scrape(t, collector), "zone_failing_seconds")
	runtime.KeepAlive(client)
	runtime.GC()
	assert.NotContains(t, scrape(t, collector), "zone_failing_seconds")
}

func TestARequestCanBeTraced(t *testing.T) {
	type traceKey struct{}
	traces := map[provider.RequestKind]any{}
	synctest.Test(t, func(t *testing.T) {
		client := clientOf(t, route53test.New(nil), "Z1", &provider.Limiter{}, &provider.Options{OnRequest: func(e provider.RequestEvent) {
			traces[e.Kind] = e.Context.Value(traceKey{})
		}})
		token := changeset.Must(changeset.Text("a.example.com", 60, "token"))
		ctx := context.WithValue(t.Context(), traceKey{}, "span")
		require.NoError(t, client.AddValues(ctx, token, changeset.Policy{}, &provider.ApplyOptions{Propagation: time.Minute}))
	})
	assert.Equal(t, map[provider.RequestKind]any{"read": "span", "write": "span", "poll": "span"}, traces)
}
