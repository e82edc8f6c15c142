package route53test_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

func (f fixture) inject(fault route53test.Fault) {
	f.Intercept(func(context.Context, route53test.Request) *route53test.Fault { return &fault })
}

func TestFaults(t *testing.T) {
	type fault = route53test.Fault
	for _, tc := range []struct {
		name                          string
		fault                         fault
		want                          string
		accepted, rejected, throttled int
	}{
		{name: "throttling", fault: fault{Code: "Throttling"}, want: "400.*Throttling: Rate exceeded", throttled: 1},
		{name: "busy", fault: fault{Code: "PriorRequestNotComplete"}, want: "400.*still processing", rejected: 1},
		{name: "denied", fault: fault{Code: "AccessDenied"}, want: "403.*route53:ChangeResourceRecordSets on resource: .*/ZTEST", rejected: 1},
		{name: "health check", fault: fault{Code: "NoSuchHealthCheck", Message: "<gone>"}, want: "404.*NoSuchHealthCheck: <gone>", rejected: 1},
		{name: "one message", fault: fault{Code: "InvalidChangeBatch", Message: "[a, b]"}, want: `400.*InvalidChangeBatch: \[a, b\]`, rejected: 1},
		{name: "zero", want: "StatusCode: 500", rejected: 1},
		{name: "untyped", fault: fault{Status: 429}, want: "StatusCode: 429", rejected: 1},
		{name: "503 after applying", fault: fault{Code: "ServiceUnavailable", AfterApply: true}, want: "StatusCode: 503", accepted: 1},
		{name: "dropped request", fault: fault{Disconnect: true}, want: "request send failed"},
		{name: "lost reply", fault: fault{Disconnect: true, AfterApply: true}, want: "request send failed", accepted: 1},
	} {
		for _, socket := range []bool{false, true} {
			t.Run(fmt.Sprint(tc.name, " socket=", socket), func(t *testing.T) {
				f := unthrottled(t)
				if socket {
					web := httptest.NewServer(f.Server)
					defer web.Close()
					f.client = f.Client(noRetries, func(o *route53.Options) { o.BaseEndpoint, o.HTTPClient = &web.URL, web.Client() })
				}
				f.inject(tc.fault)
				err := f.send(t.Context(), create(a("a")))
				require.Error(t, err)
				assert.Regexp(t, tc.want, err.Error())
				assert.Len(t, f.data(), tc.accepted)
				assert.Equal(t, route53test.Counts{
					Requests: map[route53test.Action]int{route53test.ChangeResourceRecordSets: 1},
					Accepted: tc.accepted, Rejected: tc.rejected, Throttled: tc.throttled,
				}, f.Counts())

				f.Intercept(nil)
				require.NoError(t, f.send(t.Context(), create(a("b"))))
			})
		}
	}
}

func TestFaultWithListedMessages(t *testing.T) {
	f := unthrottled(t)
	f.inject(route53test.Fault{Messages: []string{"a", "b"}})
	var invalid *types.InvalidChangeBatch
	require.ErrorAs(t, f.send(t.Context(), create(a("a"))), &invalid)
	assert.Equal(t, []string{"a", "b"}, invalid.Messages)
}

func TestHookCanPlayAnotherWriter(t *testing.T) {
	f := unthrottled(t)
	var seen route53test.Request
	f.Intercept(func(_ context.Context, r route53test.Request) *route53test.Fault {
		seen = r
		assert.NoError(t, f.Put(zoneID, a("a")))
		return nil
	})
	require.ErrorContains(t, f.send(t.Context(), create(a("A"))), "already exists")
	assert.Equal(t, route53test.Request{Action: route53test.ChangeResourceRecordSets, ZoneID: zoneID, Changes: changes{create(a("A"))}}, seen)
}

func TestCancelledRequestIsNotApplied(t *testing.T) {
	f := unthrottled(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f.Intercept(func(context.Context, route53test.Request) *route53test.Fault {
		cancel()
		return nil
	})
	require.ErrorIs(t, f.send(ctx, create(a("a"))), context.Canceled)
	assert.Empty(t, f.data())
}

func TestObserverSeesEveryState(t *testing.T) {
	f := unthrottled(t)
	var sizes []int
	f.Observe(func(route53test.Request) { sizes = append(sizes, len(f.data())) })
	var writers sync.WaitGroup
	for _, set := range hosts("h", 20) {
		writers.Go(func() { assert.NoError(t, f.send(t.Context(), create(set))) })
	}
	writers.Wait()
	require.Error(t, f.send(t.Context(), create(a("h0"))))
	assert.Equal(t, repeat(20, func(i int) int { return i + 1 }), sizes)
}

func TestSeeding(t *testing.T) {
	seed := everyField()
	f := unthrottled(t, seed...)
	for _, copies := range []sets{seed, f.data()} {
		*copies[0].AliasTarget.DNSName = "changed."
		*copies[1].ResourceRecords[0].Value = "changed"
		*copies[9].GeoProximityLocation.Coordinates.Latitude = "0"
	}
	assert.Equal(t, everyField(), f.data(), "the zone shares no memory with its callers")

	require.ErrorContains(t, f.Put(zoneID, a("fine"), rrset{}), "DomainLabelEmpty")
	require.ErrorContains(t, f.Put("ZNONE"), "ZNONE")
	assert.Equal(t, everyField(), f.data())
	require.NoError(t, f.Delete("/hostedzone/"+zoneID, f.Sets(zoneID)...))
	assert.Empty(t, f.Sets(zoneID))
	assert.Nil(t, f.Sets("ZNONE"))
	assert.Empty(t, f.Counts().Requests)
	assert.Empty(t, f.CreateZone("a..b", nil))
	assert.Empty(t, f.CreateZone("example.net", &route53test.ZoneOptions{ID: zoneID}))
}

func TestRawRequests(t *testing.T) {
	const rrsets = "/2013-04-01/hostedzone/ZTEST/rrset/"
	for _, tc := range []struct{ name, path, body, want string }{
		{"no body", rrsets, "", "MalformedInput"},
		{"wrong root", rrsets, "<ChangeBatch/>", "MalformedInput"},
		{"no set", rrsets, "<ChangeResourceRecordSetsRequest><ChangeBatch><Changes><Change/></Changes></ChangeBatch></ChangeResourceRecordSetsRequest>", "InvalidInput"},
		{"other action", "/2013-04-01/healthcheck", "", "InvalidAction"},
		{"no path", "/", "", "InvalidAction"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got := httptest.NewRecorder()
			unthrottled(t).ServeHTTP(got, httptest.NewRequest(http.MethodPost, tc.path, strings.NewReader(tc.body)))
			assert.Equal(t, http.StatusBadRequest, got.Code)
			assert.Contains(t, got.Body.String(), "<Code>"+tc.want+"</Code>")
		})
	}
}
