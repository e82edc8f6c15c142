package route53_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

func TestWriteRequests(t *testing.T) {
	if testing.Short() {
		t.Skip("it is long")
	}
	nodes := func(n int) []changeset.RRSet {
		return each(200, func(name string) changeset.RRSet { return record(name, changeset.A, addresses("10.0.%d.%d", n)...) })
	}
	texts := func(n int, raw string) []changeset.RRSet {
		return each(n, func(name string) changeset.RRSet { return text(name, raw) })
	}
	dual := func(n int) []changeset.RRSet {
		return []changeset.RRSet{record("h", changeset.A, addresses("10.0.%d.%d", n)...), record("h", changeset.AAAA, addresses("2001:db8::%d:%d", n)...)}
	}
	spelled := func(n int) []changeset.RRSet {
		return each(n, func(name string) changeset.RRSet { return record(name, changeset.AAAA, "2001:db8::1", "2001:db8::2") })
	}
	respelled := each(10_000, func(name string) changeset.RRSet {
		return record(strings.ToUpper(name), changeset.AAAA, "2001:DB8:0:0:0:0:0:2", "2001:0db8::0001")
	})
	for name, c := range map[string]struct {
		have, want []changeset.RRSet
		overwrite  bool
		requests   int
	}{
		"a node is added":              {have: nodes(50), want: nodes(51), requests: 23},
		"a node is added, overwriting": {have: nodes(50), want: nodes(51), overwrite: true, requests: 23},
		"long values change":           {have: texts(500, strings.Repeat("a", 400)), want: texts(500, strings.Repeat("b", 400)), requests: 13},
		"steady state":                 {have: spelled(10_000), want: respelled},
		"bulk create":                  {want: each(10_000, a), requests: 10},
		"200 texts created":            {want: texts(200, strings.Repeat("a", 200)), requests: 2},
		"200 texts upserted":           {want: texts(200, strings.Repeat("a", 200)), overwrite: true, requests: 3},
		"500 upserts":                  {want: each(500, a), overwrite: true, requests: 1},
		"501 upserts":                  {want: each(501, a), overwrite: true, requests: 2},
		"an alias counts as a record":  {want: append(each(1000, func(name string) changeset.RRSet { return aliasTo(name, "t") }), a("t")), requests: 2},
		"escapes count as sent":        {want: texts(40, strings.Repeat("é", 100)), requests: 2},
		"two large sets at one name":   {have: dual(250), want: dual(251), requests: 2},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHosted(t)
			for _, set := range c.have {
				out, err := route53.ToSDK(set)
				require.NoError(t, err)
				h.put(out)
			}
			assert.Equal(t, c.requests, h.converge(c.want, changeset.Policy{Prune: &changeset.Prune{}, Overwrite: c.overwrite}))
		})
	}
}

func TestTypeSwapLeavesNoNameEmpty(t *testing.T) {
	h := newHosted(t)
	h.converge(each(600, a), force)
	h.server.Observe(func(route53test.Request) { assert.Len(t, namesIn(h.stored()), 600) })
	cnames := each(600, func(name string) changeset.RRSet { return record(name, changeset.CNAME, "lb.example.net") })
	assert.Equal(t, 2, h.converge(cnames, changeset.Policy{Prune: &changeset.Prune{}}))

	both := append(each(600, a), each(600, func(name string) changeset.RRSet { return record(name, changeset.AAAA, "2001:db8::1") })...)
	assert.Equal(t, 2, h.converge(both, changeset.Policy{Prune: &changeset.Prune{}}))
	assert.Equal(t, 3, h.converge(cnames, changeset.Policy{Prune: &changeset.Prune{}, Overwrite: true}))
}

func TestOneBadRecord(t *testing.T) {
	for message, most := range map[string]int{
		"[RRSet with DNS name h50.example.com. is not permitted in zone example.com.]": 2,
		"something that nobody has seen before":                                        13,
	} {
		h := newHosted(t)
		h.server.Intercept(func(_ context.Context, r route53test.Request) *route53test.Fault {
			if slices.ContainsFunc(r.Changes, func(c types.Change) bool { return *c.ResourceRecordSet.Name == "h50.example.com." }) {
				return &route53test.Fault{Code: "InvalidChangeBatch", Message: message}
			}
			return nil
		})
		report, err := h.Apply(t.Context(), h.plan(append(each(999, a), a("xh50")), force), nil)

		require.ErrorContains(t, err, "h50.example.com. A failed: rejected: ")
		require.ErrorContains(t, err, strings.Trim(message, "[]"))
		assert.Len(t, h.stored(), 999)
		assert.Equal(t, 999, report.Count(provider.Applied))
		assert.LessOrEqual(t, report.Requests, most)
	}
}

func TestBulkCreateEndsAtTheFloor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := hostOn(t, route53test.New(nil), "example.com", route53.NewLimiter())
		start, plan := time.Now(), h.plan(each(10_000, a), force)
		assert.Equal(t, provider.Estimate{Requests: 10, LeastTime: 85 * time.Second}, h.Estimate(plan))
		_, err := h.Apply(t.Context(), plan, nil)

		require.NoError(t, err)
		assert.Zero(t, h.server.Counts().Throttled)
		assert.InDelta(t, 85, time.Since(start).Seconds(), 1)
	})
}

func TestTenZonesShareOneLimiter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, limiter, start := route53test.New(&route53test.Options{ProcessingTime: 200 * time.Millisecond}), route53.NewLimiter(), time.Now()
		var zones sync.WaitGroup
		for n := range 10 {
			h := hostOn(t, server, fmt.Sprintf("z%d.example.com", n), limiter)
			desired := each(1000, func(name string) changeset.RRSet { return a(fmt.Sprint(name, ".z", n)) })
			zones.Go(func() {
				for range 10 { // enough reads to empty the request bucket too
					_, err := h.List(t.Context())
					assert.NoError(t, err)
				}
			})
			plan := h.plan(desired, force)
			zones.Go(func() {
				_, err := h.Apply(t.Context(), plan, nil)
				assert.NoError(t, err)
			})
		}
		zones.Wait()
		assert.Zero(t, server.Counts().Throttled)
		assert.Equal(t, 10, server.Counts().Accepted)
		assert.LessOrEqual(t, time.Since(start).Seconds(), 1.05*85)
	})
}

func TestARivalTakesHalfTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := route53test.New(nil)
		h, theirZone := hostOn(t, server, "example.com", route53.NewLimiter()), server.CreateZone("rival.example.com", nil)
		ctx, cancel := context.WithCancel(t.Context())
		var rival sync.WaitGroup
		rival.Go(func() {
			client := server.Client(func(o *sdk.Options) { o.Retryer = aws.NopRetryer{} })
			var changes []types.Change
			for n := range 5 { // 10 tokens, five times a second
				changes = append(changes, types.Change{Action: types.ChangeActionUpsert, ResourceRecordSet: new(listed(fmt.Sprint(n, ".rival"), "A", "192.0.2.1"))})
			}
			for tick := time.Tick(200 * time.Millisecond); ctx.Err() == nil; <-tick {
				// The rival is throttled at times too, and does not care.
				_, _ = client.ChangeResourceRecordSets(ctx, &sdk.ChangeResourceRecordSetsInput{HostedZoneId: &theirZone, ChangeBatch: &types.ChangeBatch{Changes: changes}})
			}
		})
		report, err := h.Apply(ctx, h.plan(each(10_000, a), force), nil)
		cancel()
		rival.Wait()

		require.NoError(t, err)
		assert.Len(t, h.stored(), 10_000)
		assert.Greater(t, report.Requests, 10, "some were throttled")
	})
}

func TestWaitUntilInSync(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := hostOn(t, route53test.New(nil), "example.com", route53.NewLimiter())
		start := time.Now()
		_, err := h.Apply(t.Context(), h.plan(each(1200, a), force), &provider.ApplyOptions{Propagation: time.Minute})
		require.NoError(t, err)
		assert.InDelta(t, 31, time.Since(start).Seconds(), 1)

		report, err := h.Apply(t.Context(), h.plan(each(1201, a), force), &provider.ApplyOptions{Propagation: time.Second})
		require.ErrorIs(t, err, provider.ErrNotPropagated)
		assert.Equal(t, "1 applied, in 1 request", report.String())
	})
}
