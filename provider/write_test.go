package provider_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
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

// latency is what each request of a slow rig takes.
const latency = 100 * time.Millisecond

// A slowRig's requests take time, so that callers meet.
type slowRig struct {
	*rig
	// batches has the keys of each write that reached the backend.
	batches [][]changeset.Key
	aborted int
}

func newSlowRig(t *testing.T, memory *providertest.MemoryOptions, limiter *provider.Limiter) *slowRig {
	t.Helper()
	r := &slowRig{rig: newRig(t, memory, nil, nil)}
	slow := providertest.NewFaulty(r.faulty, func(ctx context.Context, request providertest.Request) providertest.Fault {
		select {
		case <-time.After(latency):
		case <-ctx.Done():
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if ctx.Err() != nil {
			r.aborted++
		} else if request.Submit != nil {
			var keys []changeset.Key
			for _, g := range request.Submit.Batch {
				keys = append(keys, g.Keys()...)
			}
			r.batches = append(r.batches, keys)
		}
		return providertest.Fault{Err: ctx.Err()}
	})
	var err error
	r.Client, err = provider.NewClient(slow, cmp.Or(limiter, &provider.Limiter{}), nil)
	require.NoError(t, err)
	return r
}

func creating(t *testing.T, sets ...changeset.RRSet) changeset.Changeset {
	t.Helper()
	plan, err := changeset.Diff(zone, nil, sets, changeset.Policy{})
	require.NoError(t, err)
	return plan
}

// A call is an Apply in progress. Its fields may be read once wait has returned.
type call struct {
	done   chan struct{}
	report provider.Report
	err    error
	ended  time.Time
}

// begin starts a call, and returns when it has gone as far as it can at this time.
func begin(do func() (provider.Report, error)) *call {
	c := &call{done: make(chan struct{})}
	go func() {
		defer close(c.done)
		c.report, c.err = do()
		c.ended = time.Now()
	}()
	synctest.Wait()
	return c
}

func (r *slowRig) create(ctx context.Context, o *provider.ApplyOptions, sets ...changeset.RRSet) *call {
	plan := creating(r.t, sets...)
	return begin(func() (provider.Report, error) { return r.Apply(ctx, plan, o) })
}

// createEach starts a call for each set, behind one that keeps the queue busy.
func (r *slowRig) createEach(sets []changeset.RRSet) []*call {
	r.create(r.t.Context(), nil, a("first", "192.0.2.1"))
	var calls []*call
	for _, set := range sets {
		calls = append(calls, r.create(r.t.Context(), nil, set))
	}
	return calls
}

func (c *call) wait() *call {
	<-c.done
	return c
}

func tally(calls []*call) map[string]int {
	counts := map[string]int{}
	for _, c := range calls {
		counts[string(c.wait().report.Results[0].Status)]++
	}
	return counts
}

func elapse(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

func TestALoneCallerWaitsForNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := newSlowRig(t, batchesOf(2), nil), time.Now()
		require.NoError(t, r.create(t.Context(), nil, hosts(6, "192.0.2.1")...).wait().err)
		for range 2 {
			require.NoError(t, r.AddValues(t.Context(), a("h0000", "192.0.2.2"), changeset.Policy{}, nil))
		}
		assert.Equal(t, time.Duration(r.reads+r.writes)*latency, time.Since(start))
	})
}

func TestTheNextRequestTakesAllThatFits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newSlowRig(t, batchesOf(100), nil)
		calls := r.createEach(hosts(250, "192.0.2.1"))
		assert.Equal(t, map[string]int{"applied": 250}, tally(calls))
		assert.Equal(t, 1+3, r.writes)
		assert.Equal(t, "1 applied, in 1 request", calls[7].report.String())
	})
}

func TestWorkGathersWhileTheLimiterWaits(t *testing.T) {
	for name, limiter := range map[string]func() *provider.Limiter{
		"writes":   func() *provider.Limiter { return &provider.Limiter{Writes: rate.NewLimiter(0.1, 1)} },
		"requests": func() *provider.Limiter { return &provider.Limiter{Requests: rate.NewLimiter(0.1, 1)} },
		"changes":  func() *provider.Limiter { return &provider.Limiter{Changes: rate.NewLimiter(0.1, 1)} },
	} {
		synctest.Test(t, func(t *testing.T) {
			r, start := newSlowRig(t, nil, limiter()), time.Now()
			var calls []*call
			for _, set := range hosts(5, "192.0.2.1") {
				calls = append(calls, r.create(t.Context(), nil, set))
				elapse(time.Second)
			}
			assert.Equal(t, map[string]int{"applied": 5}, tally(calls), name)
			assert.Equal(t, 2, r.writes, name)
			if name == "changes" {
				assert.GreaterOrEqual(t, time.Since(start), 40*time.Second, "what joined is paid for too")
			}
		})
	}
}

func TestCallersAtOneNameNeverShareARequest(t *testing.T) {
	target := a("t", "192.0.2.1")
	alias := func(name string) changeset.RRSet {
		return a(name, "192.0.2.1").WithObservation(changeset.Observation{DependsOn: []changeset.Key{target.Key()}})
	}
	for name, c := range map[string]struct {
		sets   []changeset.RRSet
		writes int
	}{
		"two types":          {[]changeset.RRSet{target, changeset.Must(changeset.Text("t.example.com", 60, "x"))}, 2},
		"an alias's target":  {[]changeset.RRSet{alias("a"), target}, 2},
		"an MX's host":       {[]changeset.RRSet{target, changeset.Must(changeset.New("example.com", changeset.MX, 60, "1 t.example.com"))}, 2},
		"but two aliases do": {[]changeset.RRSet{alias("a"), alias("b")}, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newSlowRig(t, nil, nil)
			assert.Equal(t, map[string]int{"applied": 2}, tally(r.createEach(c.sets)), name)
			assert.Equal(t, 1+c.writes, r.writes, name)
		})
	}
}

func TestOneCallersBadRecordFailsAlone(t *testing.T) {
	for named, most := range map[bool]int{true: 2, false: 12} {
		synctest.Test(t, func(t *testing.T) {
			r, sets := newSlowRig(t, nil, nil), hosts(300, "192.0.2.1")
			if named {
				r.memory.Put(a("h0123", "192.0.2.9"))
			} else {
				r.refuse(provider.ErrRejected, sets[123])
			}
			calls := r.createEach(sets)
			assert.Equal(t, map[string]int{"applied": 299, "failed": 1}, tally(calls))
			require.Error(t, calls[123].err)
			assert.LessOrEqual(t, r.writes, 1+most)
		})
	}
}

func TestManyCallersEachWithABadRecordAreNotTheZone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, sets := newSlowRig(t, nil, nil), hosts(200, "192.0.2.1")
		var bad []changeset.RRSet
		for own := range slices.Chunk(sets, 5) {
			bad = append(bad, own[0])
		}
		r.refuse(provider.ErrRejected, bad...)
		var calls []*call
		for own := range slices.Chunk(sets, 5) {
			calls = append(calls, r.create(t.Context(), nil, own...))
		}
		for _, c := range calls {
			assert.Equal(t, "4 applied, 1 failed", statuses(c.wait().report))
		}
	})
}

func TestTheZonesFaultsCostManyCallersFewRequests(t *testing.T) {
	for name, c := range map[string]struct {
		fault    providertest.Fault
		statuses []string
		writes   int
	}{
		"no connection": {fault(provider.ErrUnavailable), []string{"failed"}, 6},
		"unusable":      {fault(provider.ErrUnusable), []string{"failed"}, 2},
		"denied":        {fault(provider.ErrDenied), []string{"failed"}, 320},
		"server errors": {providertest.Fault{Err: io.ErrUnexpectedEOF}, []string{"unknown"}, 32},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newSlowRig(t, nil, nil)
			r.onWrite = func(int, changeset.Batch) providertest.Fault { return c.fault }
			calls := r.createEach(hosts(300, "192.0.2.1"))
			assert.ElementsMatch(t, c.statuses, slices.Collect(maps.Keys(tally(calls))), name)
			require.ErrorIs(t, calls[200].err, c.fault.Err, name)
			elapse(time.Hour)
			assert.LessOrEqual(t, r.writes, c.writes, name)
			assert.LessOrEqual(t, r.reads, 2*c.writes, name)
		})
	}
}

func TestOneLostReplyIsReadBackTogether(t *testing.T) {
	for _, f := range []providertest.Fault{{LoseReply: true}, {Err: io.ErrUnexpectedEOF}} {
		synctest.Test(t, func(t *testing.T) {
			r := newSlowRig(t, nil, nil)
			r.script(providertest.Fault{}, f)
			assert.Equal(t, map[string]int{"applied": 300}, tally(r.createEach(hosts(300, "192.0.2.1"))))
			assert.Equal(t, 1, r.reads)
			assert.LessOrEqual(t, r.writes, 3)
		})
	}
}

func TestARecordThatBreaksTheConnectionHarmsOnlyItsCaller(t *testing.T) {
	for _, poison := range []int{0, 77, 299} {
		synctest.Test(t, func(t *testing.T) {
			r, sets := newSlowRig(t, nil, nil), hosts(300, "192.0.2.1")
			r.onWrite = func(_ int, batch changeset.Batch) providertest.Fault {
				if slices.ContainsFunc(batch.Changes(), func(c changeset.Change) bool { return c.Key() == sets[poison].Key() }) {
					return providertest.Fault{Err: io.ErrUnexpectedEOF}
				}
				return providertest.Fault{}
			}
			assert.Equal(t, map[string]int{"applied": 299, "unknown": 1}, tally(r.createEach(sets)))
			assert.Less(t, r.writes, 35)
		})
	}
}

func TestASearchAndUntriedWorkTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, sets := newSlowRig(t, nil, nil), hosts(1000, "192.0.2.1")
		r.refuse(provider.ErrRejected, sets[3], sets[500])
		searching := r.create(t.Context(), nil, sets...)
		for n := range 160 { // more than the queue can keep up with singly
			elapse(latency*3/4 + time.Microsecond)
			began := time.Now()
			c := r.create(t.Context(), nil, a(fmt.Sprint("new", n), "192.0.2.1"))
			t.Cleanup(func() { assert.LessOrEqual(t, c.wait().ended.Sub(began), 3*latency+10*time.Millisecond) })
		}
		select {
		case <-searching.done:
		default:
			t.Error("the search made no progress beside a stream of new work")
		}
		elapse(time.Second)
		assert.Equal(t, "998 applied, 2 failed", statuses(searching.wait().report))
		assert.Contains(t, r.batches[1], a("new0", "192.0.2.1").Key(), "untried work goes first")
	})
}

func TestACallerThatCancelsLeavesTheOthersAlone(t *testing.T) {
	for name, c := range map[string]struct {
		cancelAt, grace, endsAt time.Duration
		status                  string
		lands                   bool
	}{
		"while it waits":        {cancelAt: latency / 2, grace: time.Hour, endsAt: latency / 2, status: "skipped"},
		"in flight":             {cancelAt: latency * 3 / 2, grace: -1, endsAt: latency * 3 / 2, status: "unknown", lands: true},
		"with too little grace": {cancelAt: latency * 3 / 2, grace: latency / 4, endsAt: latency * 7 / 4, status: "unknown", lands: true},
		"by default":            {cancelAt: latency * 3 / 2, endsAt: 2 * latency, status: "applied", lands: true},
		"with enough":           {cancelAt: latency * 3 / 2, grace: time.Hour, endsAt: 2 * latency, status: "applied", lands: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, start := newSlowRig(t, nil, nil), time.Now()
			ctx, cancel := context.WithTimeout(t.Context(), c.cancelAt)
			defer cancel()
			r.create(t.Context(), nil, a("first", "192.0.2.1"))
			leaving := r.create(ctx, &provider.ApplyOptions{Grace: c.grace}, a("leaving", "192.0.2.1"))
			staying := r.create(t.Context(), nil, a("staying", "192.0.2.1"))

			assert.Equal(t, map[string]int{c.status: 1}, tally([]*call{leaving}), name)
			assert.Equal(t, c.endsAt, leaving.ended.Sub(start), name)
			assert.Equal(t, c.status != "applied", errors.Is(leaving.err, context.DeadlineExceeded), name)
			require.NoError(t, staying.wait().err, name)
			assert.Equal(t, c.lands, len(r.memory.Sets()) == 3, name)
			assert.Zero(t, r.aborted, name)
		})
	}
}

func TestARequestEndsWhenAllItsCallersHaveLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newSlowRig(t, nil, nil)
		ctx, cancel := context.WithTimeout(t.Context(), latency*3/2)
		defer cancel()
		r.create(t.Context(), nil, a("first", "192.0.2.1"))
		o := &provider.ApplyOptions{Grace: -1}
		calls := []*call{r.create(ctx, o, a("x", "192.0.2.1")), r.create(ctx, o, a("y", "192.0.2.1"))}
		assert.Equal(t, map[string]int{"unknown": 2}, tally(calls))
		assert.Equal(t, 1, r.aborted)
	})
}

func TestAProgressCallbackHoldsUpOnlyItsOwnCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, release := newSlowRig(t, batchesOf(1), nil), make(chan struct{})
		stuck := r.create(t.Context(), &provider.ApplyOptions{Progress: func(p provider.Progress) {
			if p.Done == 1 {
				<-release
			}
		}}, hosts(2, "192.0.2.1")...)
		elapse(time.Minute)
		require.NoError(t, r.create(t.Context(), nil, a("other", "192.0.2.1")).wait().err)
		assert.Len(t, r.memory.Sets(), 2)
		close(release)
		require.NoError(t, stuck.wait().err)
	})
}

func TestRetryAfterIsCapped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := newRig(t, nil, nil, nil), time.Now()
		aDay := providertest.Fault{Err: &provider.Error{Kind: provider.ErrThrottled, RetryAfter: 24 * time.Hour}}
		r.script(aDay)
		r.onRead = func(n int, _ provider.ListRequest) providertest.Fault {
			return map[int]providertest.Fault{1: aDay}[n]
		}
		_, err := r.sync(hosts(1, "192.0.2.1"), changeset.Policy{})
		require.NoError(t, err)
		assert.Equal(t, 2*2*time.Minute, time.Since(start))
	})
}
