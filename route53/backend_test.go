package route53_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

func TestOpen(t *testing.T) {
	server := route53test.New(&route53test.Options{Unthrottled: true})
	server.CreateZone("example.com", &route53test.ZoneOptions{ID: "ZPUBLIC"})
	server.CreateZone("app.example.com", &route53test.ZoneOptions{ID: "ZAPP"})
	server.CreateZone("xn--bcher-kva.example", &route53test.ZoneOptions{ID: "ZIDN"})
	for n := range 120 { // more than a page
		server.CreateZone("example.com", &route53test.ZoneOptions{ID: fmt.Sprint("Z", n), Private: true})
	}
	for _, c := range []struct {
		name     string
		options  route53.Options
		id, says string
	}{
		{name: "App.Example.com.", id: "ZAPP"},
		{name: "bücher.example", id: "ZIDN"},
		{name: "example.com", options: route53.Options{Visibility: route53.Public}, id: "ZPUBLIC"},
		{name: "example.com", options: route53.Options{ZoneID: "/hostedzone/Z7"}, id: "Z7"},
		{options: route53.Options{ZoneID: "ZAPP"}, id: "ZAPP"},
		{name: "example.com", says: "Z99 (private), ZPUBLIC (public)"},
		{name: "example.com", options: route53.Options{Visibility: route53.Private}, says: "120 zones have that name"},
		{name: "ap.example.com", says: "no public or private zone of that name"},
		{name: "example.com", options: route53.Options{ZoneID: "ZAPP"}, says: "it is app.example.com., not example.com."},
		{options: route53.Options{ZoneID: "ZAPP", Visibility: route53.Private}, says: "it is not private"},
		{options: route53.Options{ZoneID: "ZNONE"}, says: "NoSuchHostedZone"},
		{name: "example.com", options: route53.Options{Visibility: "secret"}, says: "neither public nor private"},
		{says: "zone: name"},
	} {
		backend, err := route53.Open(t.Context(), server.Client(), c.name, &c.options)
		if c.says != "" {
			require.ErrorContains(t, err, c.says)
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, c.id, backend.ZoneID())
	}
}

func TestPagesEndBetweenSiblings(t *testing.T) {
	h := hostOn(t, route53test.New(&route53test.Options{Unthrottled: true, PageSize: 2}), "example.com", &provider.Limiter{})
	want := []changeset.RRSet{a("v"), text("w", "x"), a("x")}
	for n := range 7 {
		want = append(want, routed(a("w"), fmt.Sprint(n), route53.Weighted(n)))
	}
	h.converge(want, force)

	live, err := h.List(t.Context())
	require.NoError(t, err)
	assert.Len(t, live, len(want)+2)
	for _, set := range want {
		got, err := h.Get(t.Context(), set.Key())
		require.NoError(t, err)
		assert.True(t, set.Equal(got), set)
	}
}

func TestFaultsThroughTheSDK(t *testing.T) {
	for name, c := range map[string]struct {
		fault    route53test.Fault
		times    int
		requests int
	}{
		"throttled":       {route53test.Fault{Code: "Throttling", Message: " "}, 3, 4},
		"a prior request": {route53test.Fault{Code: "PriorRequestNotComplete"}, 3, 4},
		"a 503":           {route53test.Fault{Status: 503}, 2, 3},
		"a 500 after all": {route53test.Fault{AfterApply: true}, 1, 1},
		"a lost reply":    {route53test.Fault{Disconnect: true, AfterApply: true}, 1, 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h, writes := newHosted(t), 0
				backend, err := route53.Open(t.Context(), h.server.Client(func(o *sdk.Options) { o.RetryMaxAttempts = 5 }), "example.com", nil)
				require.NoError(t, err)
				h.Client, err = provider.NewClient(backend, route53.NewLimiter(), nil)
				require.NoError(t, err)
				h.server.Intercept(func(_ context.Context, r route53test.Request) *route53test.Fault {
					if r.Action != route53test.ChangeResourceRecordSets {
						return nil
					}
					assert.Len(t, r.Changes, 10, "the batch is never split")
					if writes++; writes <= c.times {
						return &c.fault
					}
					return nil
				})
				report, err := h.Apply(t.Context(), h.plan(each(10, a), force), nil)

				require.NoError(t, err)
				assert.Equal(t, c.requests, report.Requests)
				assert.Equal(t, c.requests, writes, "the SDK adds no retries")
				assert.Equal(t, 1, h.server.Counts().Accepted)
			})
		})
	}
}

func TestAnotherWritersValueSurvives(t *testing.T) {
	h := newHosted(t)
	h.converge(each(40, a), force)
	plan := h.plan(each(40, func(name string) changeset.RRSet { return withTTL(a(name), 5) }), force)
	theirs := listed("h7", "A", "192.0.2.99")
	h.put(theirs)
	report, err := h.Apply(t.Context(), plan, nil)

	require.ErrorIs(t, err, provider.ErrConflict)
	assert.Equal(t, "39 applied, 1 failed, in 2 requests", report.String())
	assert.Contains(t, h.stored(), theirs)
}

func TestFailuresOutsideTheAPI(t *testing.T) {
	var reply func(http.ResponseWriter)
	simulator := newHosted(t).server
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if reply == nil {
			simulator.ServeHTTP(w, r)
		} else {
			reply(w)
		}
	}))
	defer front.Close()
	var dialErr, credentialsErr error
	client := sdk.New(sdk.Options{
		Region: "us-east-1", BaseEndpoint: &front.URL,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: "dummy", SecretAccessKey: "dummy"}, credentialsErr
		}),
		HTTPClient: &http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if dialErr != nil {
				return nil, dialErr
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		}}},
	})
	backend, err := route53.Open(t.Context(), client, "example.com", nil)
	require.NoError(t, err)
	plan, err := changeset.Diff(zone, nil, each(1, a), force)
	require.NoError(t, err)
	submit := func() (*provider.Error, bool) {
		_, err := backend.Submit(t.Context(), provider.SubmitRequest{Batch: plan.Groups()})
		require.Error(t, err)
		return errors.AsType[*provider.Error](err)
	}

	reply = func(w http.ResponseWriter) { w.WriteHeader(http.StatusOK) }
	_, promised := submit()
	assert.False(t, promised, "an empty 200 is an unknown outcome")

	reply = func(w http.ResponseWriter) {
		w.Header().Set("Retry-After", "7")
		w.WriteHeader(http.StatusTooManyRequests)
	}
	e, _ := submit()
	require.ErrorIs(t, e, provider.ErrThrottled)
	assert.Equal(t, "7s", e.RetryAfter.String())

	dialErr = &net.OpError{Op: "dial", Err: errors.New("refused")}
	e, _ = submit()
	require.ErrorIs(t, e, provider.ErrUnavailable)

	credentialsErr = errors.New("no credentials")
	e, _ = submit()
	require.ErrorIs(t, e, provider.ErrUnusable)
}
