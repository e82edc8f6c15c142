package route53_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

// kindOf returns nil for an unknown outcome.
func kindOf(err error) error {
	if e, ok := errors.AsType[*provider.Error](err); ok {
		return e.Kind
	}
	return nil
}

// proxyPages are what a proxy may send in place of the reply to action.
func proxyPages(action route53test.Action) []route53test.Fault {
	const parts = "<ResourceRecordSets/><HostedZones/><ChangeInfo><Id>C1</Id><Status>INSYNC</Status></ChangeInfo>"
	pages := []route53test.Fault{{Status: 200, Code: "Throttling"}}
	for _, status := range []int{200, 204, 302, 400, 403, 404} {
		for _, body := range []string{
			"", " \n", "OK", `{"ok":true}`, "<html><body>Sign in</body></html>", "<!DOCTYPE html><html><br></html>", `<?xml version="1.0"?>`,
			"<html><Error><Code>Blocked</Code></Error></html>", "<Other>" + parts + "</Other>", fmt.Sprintf("<%sResponse/>", action), fmt.Sprintf("<%sResponse>%s", action, parts),
		} {
			pages = append(pages, route53test.Fault{Status: status, Message: body})
		}
	}
	return pages
}

func TestAProxysPageIsNoReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := route53test.New(&route53test.Options{Unthrottled: true, PropagationDelay: -1})
		id := server.CreateZone("example.com", nil)
		backend, err := route53.Open(t.Context(), server.Client(), "example.com", nil)
		require.NoError(t, err)
		plan, err := changeset.Diff(zone, nil, []changeset.RRSet{a("h")}, changeset.Policy{Overwrite: true})
		require.NoError(t, err)
		receipt, err := backend.Submit(t.Context(), provider.SubmitRequest{Batch: plan.Groups()})
		require.NoError(t, err)

		open := func(o route53.Options) error {
			_, err := route53.Open(t.Context(), server.Client(), "example.com", &o)
			return err
		}
		for action, request := range map[route53test.Action]func() error{
			route53test.ListHostedZonesByName:  func() error { return open(route53.Options{}) },
			route53test.GetHostedZone:          func() error { return open(route53.Options{ZoneID: id}) },
			route53test.ListResourceRecordSets: func() error { _, err := backend.List(t.Context(), provider.ListRequest{}); return err },
			route53test.GetChange:              func() error { _, err := receipt.Poll(t.Context()); return err },
			route53test.ChangeResourceRecordSets: func() error {
				_, err := backend.Submit(t.Context(), provider.SubmitRequest{Batch: plan.Groups()})
				return err
			},
		} {
			for _, page := range proxyPages(action) {
				server.Intercept(func(context.Context, route53test.Request) *route53test.Fault { return &page })
				err := request()
				require.Error(t, err, "%s %+v", action, page)
				require.NoError(t, kindOf(err), "%s %+v", action, page)
			}
		}
	})
}

func TestDeletionsThatAProxySwallowsAreNotApplied(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHosted(t)
		h.converge(each(50, a), force)
		plan := h.plan(nil, force)
		h.server.Intercept(func(context.Context, route53test.Request) *route53test.Fault { return &route53test.Fault{Status: 200} })
		report, err := h.Apply(t.Context(), plan, nil)
		require.ErrorContains(t, err, "proxy")
		assert.Equal(t, 50, report.Count(provider.Unknown))
		assert.Len(t, h.stored(), 50)
	})
}

func TestAWrongClockIsCorrected(t *testing.T) {
	for _, offset := range []time.Duration{20 * time.Minute, -20 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			server := route53test.New(&route53test.Options{ClockOffset: offset})
			assert.Equal(t, 1, hostOn(t, server, "example.com", route53.NewLimiter()).converge(each(3, a), force))
			assert.Equal(t, 2, server.Counts().Requests[route53test.ListHostedZonesByName])

			stubborn := server.Client(func(o *sdk.Options) { o.DisableClockSkewCorrection = true })
			_, err := route53.Open(t.Context(), stubborn, "example.com", nil)
			require.ErrorContains(t, err, "this clock and AWS's differ by 20m")
		})
	}
}

func TestAllThatTheSDKWouldRetryIsSentAgain(t *testing.T) {
	submit, _ := submitter(t)
	for code := range retry.DefaultThrottleErrorCodes {
		assert.Equal(t, provider.ErrThrottled, kindOf(submit(route53test.Fault{Code: code})), code)
	}
	// Only newer versions of the SDK list these, and their kind is the same with all.
	expired := []string{"ExpiredToken", "ExpiredTokenException", "InvalidToken"}
	for _, code := range expired {
		refusal, _ := errors.AsType[*provider.Error](submit(route53test.Fault{Code: code, Status: http.StatusForbidden}))
		require.NotNil(t, refusal, code)
		assert.Equal(t, provider.ErrUnusable, refusal.Kind, code)
		assert.True(t, refusal.Transient, code)
	}
	for code := range retry.DefaultRetryableErrorCodes {
		if !slices.Contains(expired, code) {
			assert.Equal(t, provider.ErrUnavailable, kindOf(submit(route53test.Fault{Code: code})), code)
		}
	}
	for status := range retry.DefaultRetryableHTTPStatusCodes {
		assert.NoError(t, kindOf(submit(route53test.Fault{Status: status, Code: "InternalFailure"})), status)
	}
}

// applyThrough opens the zone directly, and then applies a new set after spoil has run.
func applyThrough(t *testing.T, api *sdk.Client, spoil func()) provider.Report {
	t.Helper()
	backend, err := route53.Open(t.Context(), api, "example.com", nil)
	require.NoError(t, err)
	client, err := provider.NewClient(backend, &provider.Limiter{}, &provider.Options{MinBackoff: time.Microsecond})
	require.NoError(t, err)
	plan, err := client.Diff(nil, []changeset.RRSet{a("h")}, changeset.Policy{Overwrite: true})
	require.NoError(t, err)
	spoil()
	report, _ := client.Apply(t.Context(), plan, nil)
	return report
}

func TestCredentialsThatFailOnceAreFetchedAgain(t *testing.T) {
	server, failures := route53test.New(nil), 0
	server.CreateZone("example.com", nil)
	api := server.Client(func(o *sdk.Options) {
		o.Credentials = aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			if failures--; failures >= 0 {
				return aws.Credentials{}, errors.New("the token service is down")
			}
			return aws.Credentials{AccessKeyID: "test", SecretAccessKey: "test"}, nil
		})
	})
	assert.Equal(t, provider.Applied, applyThrough(t, api, func() { failures = 1 }).Results[0].Status)
}

type switchable struct{ *http.Client }

func TestWhatNeverLeftTheHostIsNotUnknown(t *testing.T) {
	listen := func(handler http.HandlerFunc, start func(*httptest.Server)) *httptest.Server {
		s := httptest.NewUnstartedServer(handler)
		s.Config.ErrorLog = log.New(io.Discard, "", 0)
		start(s)
		t.Cleanup(s.Close)
		return s
	}
	server := route53test.New(nil)
	server.CreateZone("example.com", nil)
	endpoint := listen(server.ServeHTTP, (*httptest.Server).StartTLS)
	through := func(proxy http.HandlerFunc) *http.Transport {
		address, err := url.Parse(listen(proxy, (*httptest.Server).Start).URL)
		require.NoError(t, err)
		return &http.Transport{Proxy: http.ProxyURL(address)}
	}
	for name, transport := range map[string]*http.Transport{
		"an unknown authority":        {},
		"a proxy that refuses":        through(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }),
		"a tunnel that speaks no TLS": through(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "welcome") }),
	} {
		route := &switchable{endpoint.Client()}
		api := server.Client(func(o *sdk.Options) { o.HTTPClient, o.BaseEndpoint = route, &endpoint.URL })
		result := applyThrough(t, api, func() { route.Client = &http.Client{Transport: transport} }).Results[0]
		assert.Equal(t, provider.Failed, result.Status, name)
		require.ErrorIs(t, result.Err, provider.ErrUnavailable, name)
	}

	api := server.Client(func(o *sdk.Options) { o.HTTPClient, o.BaseEndpoint = endpoint.Client(), &endpoint.URL })
	cut := applyThrough(t, api, func() {
		server.Intercept(func(context.Context, route53test.Request) *route53test.Fault {
			return &route53test.Fault{Disconnect: true}
		})
	})
	assert.Equal(t, provider.Unknown, cut.Results[0].Status, "a request that did leave")
}

func TestADeletedZoneIsUnusable(t *testing.T) {
	h := newHosted(t)
	plan := h.plan(each(3, a), force)
	require.NoError(t, h.server.DeleteZone(h.id))
	report, err := h.Apply(t.Context(), plan, nil)
	require.ErrorIs(t, err, provider.ErrUnusable)
	assert.Equal(t, 1, report.Requests)
	_, err = h.List(t.Context())
	require.ErrorIs(t, err, provider.ErrUnusable)

	require.ErrorContains(t, h.server.DeleteZone(h.id), "no hosted zone")
	assert.NotEqual(t, h.id, h.server.CreateZone("example.com", nil), "an ID is not used again")
}

func TestAReplyThatNeverEndsIsAnError(t *testing.T) {
	account, requests := route53test.New(nil), 0
	account.CreateZone("example.com", nil)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests++; requests == 1 {
			account.ServeHTTP(w, r)
			return
		}
		for filler, err := make([]byte, 1<<20), error(nil); err == nil; {
			_, err = w.Write(filler)
		}
	}))
	api := account.Client(func(o *sdk.Options) { o.BaseEndpoint, o.HTTPClient = &server.URL, server.Client() })
	backend, err := route53.Open(t.Context(), api, "example.com", nil)
	require.NoError(t, err)
	client, err := provider.NewClient(backend, &provider.Limiter{}, nil)
	require.NoError(t, err)
	_, err = client.List(t.Context())
	server.Close()
	require.ErrorContains(t, err, "larger than 64 MiB")
	assert.Equal(t, 2, requests)
}
