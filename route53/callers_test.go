package route53_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

const callers = 300

// busyZone has 2,000 unrelated sets, the quotas on both sides, and 100 ms for each request.
func busyZone(t *testing.T) *hosted {
	t.Helper()
	server, limiter := route53test.New(nil), route53.NewLimiter()
	h := &hosted{t: t, server: server, id: server.CreateZone("example.com", nil)}
	for n := range 2000 {
		h.put(listed(fmt.Sprint("other", n), types.RRTypeA, "192.0.2.1"))
	}
	backend, err := route53.Open(t.Context(), server.Client(), "example.com", &route53.Options{Limiter: limiter})
	require.NoError(t, err)
	h.Client, err = provider.NewClient(backend, limiter, nil)
	require.NoError(t, err)
	server.Intercept(func(context.Context, route53test.Request) *route53test.Fault {
		<-time.After(100 * time.Millisecond)
		return nil
	})
	return h
}

// requests leaves out the one that found the zone.
func (h *hosted) requests() (all, writes int) {
	counts := h.server.Counts().Requests
	writes = counts[route53test.ChangeResourceRecordSets]
	return writes + counts[route53test.ListResourceRecordSets] + counts[route53test.GetChange], writes
}

func concurrently(n int, do func(int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { do(i) })
	}
	wg.Wait()
}

type valueEdit func(context.Context, changeset.RRSet, changeset.Policy, *provider.ApplyOptions) error

// byUpdate edits values as a program written before AddValues does.
func (h *hosted) byUpdate(adds bool) valueEdit {
	return func(ctx context.Context, set changeset.RRSet, p changeset.Policy, o *provider.ApplyOptions) error {
		return h.Update(ctx, set.Key(), p, func(live changeset.RRSet) (changeset.RRSet, error) {
			texts := slices.DeleteFunc(live.Texts(), func(s string) bool { return s == set.Texts()[0] })
			if adds {
				texts = append(texts, set.Texts()[0])
			}
			if len(texts) == 0 {
				return changeset.RRSet{}, nil
			}
			return changeset.Text(set.Key().Name.String(), 60, texts...)
		}, o)
	}
}

func playManyCallers(t *testing.T, names int, throughUpdate bool) {
	t.Helper()
	h := busyZone(t)
	add, remove := h.AddValues, h.RemoveValues
	if throughUpdate {
		add, remove = h.byUpdate(true), h.byUpdate(false)
	}
	start, wait := time.Now(), &provider.ApplyOptions{Propagation: 2 * time.Minute}
	var mu sync.Mutex
	var slowest time.Duration
	concurrently(callers, func(n int) {
		token := text(fmt.Sprint("_acme-challenge.h", n%names), fmt.Sprintf("%043d", n))
		if !assert.NoError(t, add(t.Context(), token, changeset.Policy{}, wait)) { //nolint:testifylint // this is not the test's goroutine
			return
		}
		served := time.Since(start)
		assert.GreaterOrEqual(t, served, 30*time.Second)
		mu.Lock()
		slowest = max(slowest, served)
		assert.True(t, slices.ContainsFunc(h.stored(), func(set types.ResourceRecordSet) bool {
			return *set.Name == token.Key().Name.String() && slices.Contains(must(route53.FromSDK(set)).Texts(), token.Texts()[0])
		}), "%s is not there", token)
		mu.Unlock()
		assert.NoError(t, remove(t.Context(), token, changeset.Policy{}, wait))
	})
	all, writes := h.requests()
	t.Logf("%d requests, %d of them writes; served within %s", all, writes, slowest)
	assert.LessOrEqual(t, all, 60)
	assert.LessOrEqual(t, writes, 8)
	assert.LessOrEqual(t, slowest, 45*time.Second)
	assert.Len(t, h.stored(), 2000)
	assert.Zero(t, h.server.Counts().Throttled)
}

func TestManyCallersShareRequests(t *testing.T) {
	for _, names := range []int{300, 150, 1} {
		for _, throughUpdate := range []bool{false, true} {
			t.Run(fmt.Sprintf("%d names, Update=%t", names, throughUpdate), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) { playManyCallers(t, names, throughUpdate) })
			})
		}
	}
}

func TestManyCallersPlanAndApply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := busyZone(t)
		concurrently(callers, func(n int) {
			plan, err := h.PlanEdits(t.Context(), new(changeset.Builder).Add(a(fmt.Sprint("h", n))), changeset.Policy{})
			if assert.NoError(t, err) {
				_, err = h.Apply(t.Context(), plan, nil)
				assert.NoError(t, err)
			}
		})
		all, writes := h.requests()
		t.Logf("%d requests, %d of them writes", all, writes)
		assert.LessOrEqual(t, all, 40)
		assert.Len(t, h.stored(), 2000+callers)
	})
}

func TestSixtyCallersRaceForSixKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := busyZone(t)
		var mu sync.Mutex
		var won []changeset.RRSet
		concurrently(60, func(n int) {
			set := text(fmt.Sprint("h", n%6), fmt.Sprint(n))
			plan, err := changeset.Diff(zone, nil, []changeset.RRSet{set}, changeset.Policy{})
			if !assert.NoError(t, err) { //nolint:testifylint // this is not the test's goroutine
				return
			}
			if _, err = h.Apply(t.Context(), plan, nil); !errors.Is(err, provider.ErrConflict) {
				assert.NoError(t, err)
				mu.Lock()
				defer mu.Unlock()
				won = append(won, set)
			}
		})
		require.Len(t, won, 6)
		assert.Empty(t, h.plan(won, changeset.Policy{}).String())
	})
}
