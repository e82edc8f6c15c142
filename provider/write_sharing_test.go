package provider_test

// These tests are about what one caller must not suffer for sharing with others.

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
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

func TestAPassingRefusalFailsNoCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := newSlowRig(t, nil, nil), time.Now()
		r.onWrite = func(n int, _ changeset.Batch) providertest.Fault {
			if n > 1 && time.Since(start) < 5*latency {
				return providertest.Fault{Err: &provider.Error{Kind: provider.ErrRejected, Transient: true}}
			}
			return providertest.Fault{}
		}
		assert.Equal(t, map[string]int{"applied": 100}, tally(r.createEach(hosts(100, "192.0.2.1"))))
		assert.LessOrEqual(t, r.writes, 4, "it waits, and does not search")
	})
}

func TestAGoodCallerAmongManyBadOnesLands(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, sets := newSlowRig(t, nil, nil), hosts(102, "192.0.2.1")
		r.refuse(provider.ErrDenied, slices.Concat(sets[:50], sets[51:70], sets[71:])...)
		assert.Equal(t, map[string]int{"applied": 2, "failed": 100}, tally(r.createEach(sets)))
	})
	synctest.Test(t, func(t *testing.T) {
		r := newSlowRig(t, nil, nil)
		r.onWrite = func(_ int, batch changeset.Batch) providertest.Fault {
			if slices.ContainsFunc(batch.Changes()[0].New().Texts(), func(text string) bool { return text != "t50" && text != "t70" }) {
				return fault(provider.ErrDenied)
			}
			return providertest.Fault{}
		}
		assert.Len(t, failures(r.addEach(102)), 100)
		assert.Equal(t, []string{"t50", "t70"}, r.tokens())
	})
}

func TestSeveralRecordsThatBreakTheConnectionHarmOnlyTheirCallers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, sets := newSlowRig(t, nil, nil), hosts(300, "192.0.2.1")
		for i := 7; i < len(sets); i += 20 {
			sets[i] = a(fmt.Sprint("poison", i), "192.0.2.99")
		}
		r.onWrite = func(_ int, batch changeset.Batch) providertest.Fault {
			if slices.ContainsFunc(batch.Changes(), func(c changeset.Change) bool { return c.New().Values()[0] == "192.0.2.99" }) {
				return providertest.Fault{Err: io.ErrUnexpectedEOF}
			}
			return providertest.Fault{}
		}
		assert.Equal(t, map[string]int{"applied": 285, "unknown": 15}, tally(r.createEach(sets)))
	})
}

func TestTheWaitOfACallerThatHasLeftIsNotPassedOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter, start := &provider.Limiter{Changes: rate.NewLimiter(10, 1000)}, time.Now()
		limiter.Changes.AllowN(start, 1000)
		r := newSlowRig(t, nil, limiter)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		r.create(ctx, nil, hosts(1000, "192.0.2.1")...)
		require.NoError(t, r.create(t.Context(), nil, a("small", "192.0.2.1")).wait().err)
		assert.Equal(t, time.Second+latency, time.Since(start))
	})
}

func TestUpdatesThatGiveUpOneByOneCostNoRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newSlowRig(t, nil, nil)
		r.script(providertest.Fault{}, providertest.Fault{Err: &provider.Error{Kind: provider.ErrThrottled, RetryAfter: time.Minute}})
		r.addEach(1)
		patient := r.add(t.Context(), token("patient"), nil)
		for i := range 50 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i+1)*time.Second)
			defer cancel()
			r.add(ctx, token(fmt.Sprint("hasty", i)), nil)
		}
		require.NoError(t, patient.wait().err)
		assert.Equal(t, [2]int{2, 3}, [2]int{r.reads, r.writes})
		assert.Equal(t, []string{"patient", "t0"}, slices.Sorted(slices.Values(r.tokens())))
	})
}

func TestNoWriteStartsForUpdatesThatHaveEnded(t *testing.T) {
	for name, first := range map[string]providertest.Fault{"throttled": fault(provider.ErrThrottled), "no reply": {Err: io.ErrUnexpectedEOF}} {
		synctest.Test(t, func(t *testing.T) {
			r := newSlowRig(t, nil, nil)
			r.script(providertest.Fault{}, first)
			ctx, cancel := context.WithTimeout(t.Context(), latency*7/2) // during the second write
			defer cancel()
			r.addEach(1)
			o := &provider.ApplyOptions{Grace: time.Hour}
			for _, c := range []*call{r.add(ctx, token("x"), o), r.add(ctx, token("y"), o)} {
				require.ErrorIs(t, c.wait().err, context.DeadlineExceeded, name)
			}
			assert.Equal(t, 2, r.writes, name)
		})
	}
}

func TestEachUpdateOfAWriteThatIsCutOffGetsItsOwnContextsError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newSlowRig(t, nil, nil)
		r.addEach(1)
		var calls []*call
		for i := range 2 {
			ctx, cancel := context.WithTimeout(t.Context(), 3*latency+time.Duration(i+1)*time.Millisecond)
			defer cancel()
			calls = append(calls, r.add(ctx, token(fmt.Sprint(i)), &provider.ApplyOptions{Grace: -1}))
		}
		for _, c := range calls {
			require.ErrorIs(t, c.wait().err, context.DeadlineExceeded)
		}
	})
}

func TestThePolicyOfAnUpdateRunsOnItsCallersGoroutine(t *testing.T) {
	r := newRig(t, nil, nil, nil)
	assert.PanicsWithValue(t, "its own", func() {
		_ = r.AddValues(t.Context(), token("t"), changeset.Policy{Scope: func(changeset.Key) bool { panic("its own") }}, nil)
	})
	require.NoError(t, r.AddValues(t.Context(), token("t"), changeset.Policy{}, nil))
}

func TestARepeatedUpdateWaitsForAWriteThatIsStillInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := &slowRig{rig: newRig(t, nil, nil, nil)}, time.Now()
		r.answer(func(ctx context.Context, request provider.SubmitRequest) (provider.Receipt, error) {
			_, err := r.faulty.Submit(ctx, request)
			<-time.After(2 * time.Second)
			return provider.Receipt{Poll: func(context.Context) (bool, error) { return time.Since(start) >= 30*time.Second, nil }}, err
		})
		r.create(t.Context(), nil, token("t"))
		require.NoError(t, r.AddValues(t.Context(), token("t"), changeset.Policy{}, &provider.ApplyOptions{Propagation: math.MaxInt64}))
		assert.GreaterOrEqual(t, time.Since(start), 30*time.Second)
	})
}

func TestAServedWriteDoesNotWaitForAnothersPolls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := &slowRig{rig: newRig(t, nil, nil, nil)}, time.Now()
		r.answer(func(ctx context.Context, request provider.SubmitRequest) (provider.Receipt, error) {
			_, err := r.faulty.Submit(ctx, request)
			isFirst := r.writes == 1
			return provider.Receipt{Poll: func(context.Context) (bool, error) {
				if isFirst {
					return time.Since(start) >= 10*time.Second, nil
				}
				return false, fault(provider.ErrThrottled).Err
			}}, err
		})
		o := &provider.ApplyOptions{Propagation: time.Hour}
		served := r.create(t.Context(), o, a("served", "192.0.2.1"))
		elapse(time.Second)
		throttled := r.create(t.Context(), o, a("throttled", "192.0.2.1"))
		require.NoError(t, served.wait().err)
		assert.Less(t, time.Since(start), 20*time.Second)
		require.ErrorIs(t, throttled.wait().err, provider.ErrNotPropagated)
	})
}

func TestACallerThatKeepsLeavingDoesNotCostItsZoneItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := &provider.Limiter{Changes: rate.NewLimiter(100, 1000)}
		ctx, cancel := context.WithCancel(t.Context())
		var others sync.WaitGroup
		for _, name := range []string{"example.net", "example.org"} {
			other := changeset.MustParseName(name)
			client, err := provider.NewClient(providertest.NewMemory(other, batchesOf(1000)), limiter, nil)
			require.NoError(t, err)
			var load changeset.Builder
			for n := range 10_000 {
				load.Upsert(changeset.Must(changeset.New(fmt.Sprint("h", n, ".", name), changeset.A, 60, "192.0.2.1")))
			}
			plan, err := load.Diff(other, nil, changeset.Policy{})
			require.NoError(t, err)
			others.Go(func() { _, _ = client.Apply(ctx, plan, nil) })
		}
		r := newSlowRig(t, nil, limiter)
		others.Go(func() {
			for ctx.Err() == nil {
				hasty, giveUp := context.WithTimeout(ctx, 5*time.Second)
				_ = r.AddValues(hasty, token(time.Now().String()), changeset.Policy{}, nil)
				giveUp()
			}
		})
		elapse(time.Second)
		start := time.Now()
		require.NoError(t, r.add(t.Context(), token("patient"), nil).wait().err)
		assert.Less(t, time.Since(start), 25*time.Second, "one turn of each of the other zones")
		cancel()
		others.Wait()
	})
}

func TestUpdatesThatComeAndGoRunTheirFunctionsAFewTimes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newSlowRig(t, nil, nil)
		r.onWrite = func(int, changeset.Batch) providertest.Fault { return fault(provider.ErrThrottled) }
		var runs atomic.Int64
		var calls []*call
		for n := range 300 {
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			defer cancel()
			calls = append(calls, begin(func() (provider.Report, error) {
				return provider.Report{}, r.Update(ctx, token("").Key(), changeset.Policy{}, func(live changeset.RRSet) (changeset.RRSet, error) {
					runs.Add(1)
					return live.AddValues(token(fmt.Sprint(n)))
				}, nil)
			}))
			elapse(100 * time.Millisecond)
		}
		assert.Len(t, failures(calls), 300)
		assert.Less(t, runs.Load(), int64(900))
	})
}

func TestASmallCallerDoesNotWaitForTheSearchThroughALargePlan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, sets := newSlowRig(t, nil, nil), hosts(900, "192.0.2.1")
		var bad []changeset.RRSet
		for third := range slices.Chunk(sets, 3) {
			bad = append(bad, third[1])
		}
		r.refuse(provider.ErrRejected, bad...)
		r.createEach(nil)
		start, large := time.Now(), r.create(t.Context(), nil, sets...)
		require.NoError(t, r.create(t.Context(), nil, a("small", "192.0.2.1")).wait().err)
		assert.Less(t, time.Since(start), 15*latency)
		assert.Equal(t, "600 applied, 300 failed", statuses(large.wait().report))
	})
}

// A taggedContext cannot be compared with ==.
type taggedContext struct {
	context.Context
	_ []string
}

func TestCallersMayHaveAnyKindOfContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newSlowRig(t, nil, nil)
		calls := r.addEach(1)
		for _, text := range []string{"x", "y"} {
			calls = append(calls, r.add(taggedContext{Context: t.Context()}, token(text), nil))
		}
		assert.Empty(t, failures(calls))
	})
}
