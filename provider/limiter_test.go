package provider_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
)

func TestEachBucketPaces(t *testing.T) {
	for name, c := range map[string]struct {
		limiter func() *provider.Limiter
		took    time.Duration
	}{
		"none":                    {func() *provider.Limiter { return &provider.Limiter{} }, 0},
		"requests, pages too":     {func() *provider.Limiter { return &provider.Limiter{Requests: rate.NewLimiter(1, 1)} }, 6 * time.Second},
		"writes":                  {func() *provider.Limiter { return &provider.Limiter{Writes: rate.NewLimiter(1, 1)} }, 2 * time.Second},
		"changes":                 {func() *provider.Limiter { return &provider.Limiter{Changes: rate.NewLimiter(1, 15)} }, 15 * time.Second},
		"a batch above the burst": {func() *provider.Limiter { return &provider.Limiter{Changes: rate.NewLimiter(1, 4)} }, 26 * time.Second},
		"infinite":                {func() *provider.Limiter { return &provider.Limiter{Changes: rate.NewLimiter(rate.Inf, 0)} }, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, start := newRig(t, &providertest.MemoryOptions{Limits: changeset.Cost{Changes: 10}, PageSize: 11}, c.limiter(), nil), time.Now()
			r.memory.Put(hosts(30, "192.0.2.1")...)
			_, err := r.sync(hosts(30, "192.0.2.2"), changeset.Policy{})
			require.NoError(t, err)
			assert.Equal(t, c.took, time.Since(start), name)
		})
	}
}

func TestAnEmptyBucketIsAnError(t *testing.T) {
	r := newRig(t, nil, &provider.Limiter{Writes: &rate.Limiter{}}, nil)
	report, err := r.sync(hosts(1, "192.0.2.1"), changeset.Policy{})
	require.ErrorContains(t, err, "lets nothing through")
	assert.Equal(t, "0 applied, 1 skipped, in 0 requests", report.String())
}

func TestThrottlingSlowsThePaceForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bucket := rate.NewLimiter(1, 1)
		r := newRig(t, batchesOf(1), &provider.Limiter{Writes: bucket}, nil)
		var times []time.Time
		r.onWrite = func(n int, _ changeset.Batch) providertest.Fault {
			if times = append(times, time.Now()); n == 1 {
				return fault(provider.ErrThrottled)
			}
			return providertest.Fault{}
		}
		_, err := r.sync(hosts(30, "192.0.2.1"), changeset.Policy{})
		require.NoError(t, err)

		assert.Equal(t, 2*time.Second, times[6].Sub(times[5]))
		assert.Equal(t, time.Second, times[30].Sub(times[29]))
		assert.Equal(t, rate.Limit(1), bucket.Limit(), "the caller's bucket keeps its settings") //nolint:testifylint // exact
	})
}

func TestClientsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter, start := &provider.Limiter{Writes: rate.NewLimiter(1, 1), Requests: rate.NewLimiter(100, 100)}, time.Now()
		var inFlight atomic.Int32
		var clients sync.WaitGroup
		for _, writes := range []int{100, 3} {
			r := newRig(t, batchesOf(1), limiter, nil)
			client, err := provider.NewClient(stub{r.memory, func(ctx context.Context, request provider.SubmitRequest) (provider.Receipt, error) {
				assert.EqualValues(t, 1, inFlight.Add(1), "one write in flight for the zone")
				defer inFlight.Add(-1)
				<-time.After(1500 * time.Millisecond)
				return r.memory.Submit(ctx, request)
			}}, limiter, nil)
			require.NoError(t, err)
			plan := r.plan(hosts(writes, "192.0.2.1"), changeset.Policy{})
			clients.Go(func() {
				_, err := client.Apply(t.Context(), plan, nil)
				assert.LessOrEqual(t, time.Since(start), time.Duration(writes)*3*time.Second, "a small plan does not wait for a large one")
				assert.NoError(t, err)
			})
		}
		clients.Wait()
	})
}

func TestReadsPassAWaitingWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, batchesOf(1), &provider.Limiter{Writes: rate.NewLimiter(0.01, 1), Requests: rate.NewLimiter(10, 10)}, nil)
		ctx, cancel := context.WithCancel(t.Context())
		plan, start := r.plan(hosts(2, "192.0.2.1"), changeset.Policy{}), time.Now()
		var applying sync.WaitGroup
		applying.Go(func() {
			_, err := r.Apply(ctx, plan, nil)
			assert.ErrorIs(t, err, context.Canceled)
		})
		synctest.Wait()
		sets, err := r.List(ctx)
		require.NoError(t, err)
		assert.Len(t, sets, 1)
		cancel()
		applying.Wait()
		assert.Zero(t, time.Since(start))
	})
}
