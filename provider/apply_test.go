package provider_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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

func TestWritesUnderFaults(t *testing.T) {
	type faults = []providertest.Fault
	dropped, lost := providertest.Fault{Err: io.ErrUnexpectedEOF}, providertest.Fault{LoseReply: true}
	throttled, down := fault(provider.ErrThrottled), fault(provider.ErrUnavailable)
	flaky := providertest.Fault{Err: &provider.Error{Kind: provider.ErrRejected, Transient: true}}
	overwrite := changeset.Policy{Overwrite: true}
	for name, c := range map[string]struct {
		faults faults
		policy changeset.Policy
		sets   int
		report string
	}{
		"throttled, never split":   {faults: faults{throttled, throttled, throttled}, sets: 4, report: "4 applied, in 4 requests"},
		"throttled for good":       {faults: slices.Repeat(faults{throttled}, 99), sets: 6, report: "0 applied, 4 failed, 2 skipped, in 20 requests"},
		"unavailable for good":     {faults: slices.Repeat(faults{down}, 99), sets: 6, report: "0 applied, 4 failed, 2 skipped, in 5 requests"},
		"a lost reply":             {faults: faults{lost}, sets: 4, report: "4 applied, in 1 request"},
		"every reply lost":         {faults: slices.Repeat(faults{lost}, 99), sets: 40, report: "40 applied, in 10 requests"},
		"a lost request":           {faults: faults{dropped}, sets: 4, report: "4 applied, in 2 requests"},
		"every request lost":       {faults: slices.Repeat(faults{dropped}, 99), sets: 6, report: "0 applied, 2 skipped, 4 unknown, in 5 requests"},
		"lost, then refused":       {faults: faults{dropped, fault(provider.ErrUnusable)}, sets: 4, report: "0 applied, 4 unknown, in 2 requests"},
		"an error without a kind":  {faults: faults{{LoseReply: true, Err: &provider.Error{}}}, sets: 4, report: "4 applied, in 1 request"},
		"a timeout halves a batch": {faults: faults{{Delay: time.Hour}}, sets: 400, report: "400 applied, in 102 requests"},
		"overwriting, reply lost":  {faults: faults{lost}, policy: overwrite, sets: 4, report: "4 applied, in 1 request"},
		"overwriting, not resent":  {faults: faults{dropped}, policy: overwrite, sets: 6, report: "2 applied, 4 unknown, in 2 requests"},
		"a transient rejection":    {faults: faults{flaky, flaky}, sets: 1, report: "1 applied, in 3 requests"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, batchesOf(4), nil, nil)
				r.script(c.faults...)
				report, err := r.sync(hosts(c.sets, "192.0.2.1"), c.policy)

				assert.Equal(t, c.report, report.String())
				assert.Len(t, r.memory.Sets(), report.Count(provider.Applied))
				assert.Equal(t, report.Count(provider.Applied) < c.sets, err != nil)
				for _, result := range report.Results {
					_, promises := errors.AsType[*provider.Error](result.Err)
					assert.False(t, promises && result.Status == provider.Unknown, "an unknown outcome must promise nothing")
				}
			})
		})
	}
}

func TestAWriteThatLandsAfterTheRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, release := newRig(t, nil, nil, nil), make(chan struct{})
		r.onWrite = func(n int, _ changeset.Batch) providertest.Fault {
			if n == 1 {
				return providertest.Fault{Release: release, Err: io.ErrUnexpectedEOF}
			}
			close(release)
			r.faulty.Wait()
			return providertest.Fault{}
		}
		report, err := r.sync(hosts(50, "192.0.2.1"), changeset.Policy{})
		require.NoError(t, err)
		assert.Equal(t, "50 applied, in 2 requests", report.String())
	})
}

func TestALateDeletionSparesAMarkerThatWasMadeAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, desired := newRig(t, nil, nil, nil), hosts(1, "192.0.2.1")
		me := changeset.Policy{Owner: "me", Prune: &changeset.Prune{}}
		r.script(providertest.Fault{}, providertest.Fault{Delay: time.Minute})
		for _, sets := range [][]changeset.RRSet{desired, nil, desired} {
			r.memory.Delete(desired[0].Key())
			_, err := r.sync(sets, me)
			require.NoError(t, err)
		}
		r.faulty.Wait()
		assert.Len(t, r.memory.Sets(), 2)
	})
}

func TestALostReplyThatIsOvertakenStaysUnknown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil, nil, nil)
		plan := r.plan(hosts(3, "192.0.2.1"), changeset.Policy{})
		r.script(providertest.Fault{LoseReply: true})
		r.onRead = func(int, provider.ListRequest) providertest.Fault {
			r.memory.Put(a("h0001", "192.0.2.9"))
			return providertest.Fault{}
		}
		report, _ := r.Apply(t.Context(), plan, nil)
		assert.Equal(t, "2 applied, 1 unknown, in 1 request", report.String())
	})
}

func TestRetryAfterIsKeptAndCanBeCancelled(t *testing.T) {
	for limit, want := range map[time.Duration]string{9 * time.Second: "0 applied, 1 skipped", 11 * time.Second: "1 applied"} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, nil, nil, nil)
			r.script(providertest.Fault{Err: &provider.Error{Kind: provider.ErrThrottled, RetryAfter: 10 * time.Second}})
			ctx, cancel := context.WithTimeout(t.Context(), limit)
			defer cancel()
			start := time.Now()
			report, err := r.Apply(ctx, r.plan(hosts(1, "192.0.2.1"), changeset.Policy{}), nil)

			assert.Equal(t, want, statuses(report))
			assert.Equal(t, min(limit, 10*time.Second), time.Since(start))
			assert.Equal(t, limit < 10*time.Second, errors.Is(err, context.DeadlineExceeded))
		})
	}
}

// stub overrides how a backend answers writes.
type stub struct {
	provider.Backend
	submit func(context.Context, provider.SubmitRequest) (provider.Receipt, error)
}

func (s stub) Info() provider.Info {
	info := s.Backend.Info()
	info.Propagates = true
	return info
}

func (s stub) Submit(ctx context.Context, request provider.SubmitRequest) (provider.Receipt, error) {
	return s.submit(ctx, request)
}

func (r *rig) answer(submit func(context.Context, provider.SubmitRequest) (provider.Receipt, error)) {
	var err error
	r.Client, err = provider.NewClient(stub{r.faulty, submit}, &provider.Limiter{}, nil)
	require.NoError(r.t, err)
}

func TestCancellingMidWrite(t *testing.T) {
	for grace, want := range map[time.Duration]string{
		-1: "2 applied, 2 skipped, 2 unknown", time.Second / 4: "2 applied, 2 skipped, 2 unknown",
		0: "4 applied, 2 skipped", time.Second: "4 applied, 2 skipped",
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, batchesOf(2), nil, nil)
			r.answer(func(ctx context.Context, request provider.SubmitRequest) (provider.Receipt, error) {
				select {
				case <-time.After(time.Second):
					return r.memory.Submit(ctx, request)
				case <-ctx.Done():
					return provider.Receipt{}, ctx.Err()
				}
			})
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(1500*time.Millisecond, cancel)
			report, err := r.Apply(ctx, r.plan(hosts(6, "192.0.2.1"), changeset.Policy{}), &provider.ApplyOptions{Grace: grace})

			require.ErrorIs(t, err, context.Canceled)
			assert.Equal(t, want, statuses(report))
		})
	}
}

func TestAnIgnoredChangeIsNotApplied(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, desired := newRig(t, nil, nil, nil), hosts(3, "192.0.2.1")
		r.answer(func(context.Context, provider.SubmitRequest) (provider.Receipt, error) {
			r.memory.Put(desired[:2]...)
			return provider.Receipt{Unconfirmed: []changeset.Key{desired[1].Key(), desired[2].Key()}}, nil
		})
		report, err := r.sync(desired, changeset.Policy{})
		require.ErrorContains(t, err, "does not hold the new set")
		assert.Equal(t, "2 applied, 1 unknown", statuses(report))
	})
}

func TestProgressAndEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var events []provider.RequestEvent
		var steps []provider.Progress
		r := newRig(t, batchesOf(10), &provider.Limiter{Changes: rate.NewLimiter(1, 10)},
			&provider.Options{OnRequest: func(e provider.RequestEvent) { events = append(events, e) }})
		plan := r.plan(hosts(25, "192.0.2.1"), changeset.Policy{})
		assert.Equal(t, provider.Estimate{Requests: 3, LeastTime: 15 * time.Second}, r.Estimate(plan))
		_, err := r.Apply(t.Context(), plan, &provider.ApplyOptions{Progress: func(p provider.Progress) { steps = append(steps, p) }})
		require.NoError(t, err)

		assert.Equal(t, provider.Progress{Total: 25, LeastTime: 15 * time.Second}, steps[0])
		assert.Contains(t, steps, provider.Progress{Done: 10, Total: 25, Requests: 1, Wait: 10 * time.Second, LeastTime: 15 * time.Second})
		assert.Equal(t, provider.Progress{Done: 25, Total: 25, Requests: 3}, steps[len(steps)-1])
		require.Len(t, events, 4)
		assert.Equal(t, provider.RequestEvent{Context: events[0].Context, Client: events[0].Client, Zone: zone, Kind: provider.ReadRequest}, events[0])
		assert.Equal(t, provider.RequestEvent{Context: events[3].Context, Client: events[0].Client, Zone: zone, Kind: provider.WriteRequest, Waited: 5 * time.Second, Cost: changeset.Cost{Changes: 5}, Fill: 0.5}, events[3])
	})
}

func TestHeldKeysAreInTheReport(t *testing.T) {
	r := newRig(t, nil, nil, nil)
	outside := changeset.Must(changeset.New("x.example.net", changeset.A, 60, "192.0.2.1"))
	report, err := r.sync([]changeset.RRSet{outside, a("in", "192.0.2.1")}, changeset.Policy{Owner: "me"})

	require.ErrorIs(t, err, changeset.ErrOutOfScope)
	data, err := json.Marshal(report)
	require.NoError(t, err)
	assert.JSONEq(t, `{"requests": 1, "results": [
		{"name": "in.example.com.", "type": "A", "status": "applied"},
		{"name": "x.example.net.", "type": "A", "status": "held", "error": "out of scope: it is outside the zone example.com."}]}`, string(data))
	var back provider.Report
	require.NoError(t, json.Unmarshal(data, &back))
	assert.Equal(t, fmt.Sprint(report.Results), fmt.Sprint(back.Results))
}

func TestAPlanForAnotherZoneIsRefused(t *testing.T) {
	r := newRig(t, nil, nil, nil)
	for _, c := range []struct {
		zone changeset.Name
		id   string
	}{{changeset.MustParseName("com"), ""}, {zone, "the private one"}} {
		plan, err := changeset.Diff(c.zone, nil, hosts(1, "192.0.2.1"), changeset.Policy{Rules: changeset.Rules{ZoneID: c.id}})
		require.NoError(t, err)
		report, err := r.Apply(t.Context(), plan, nil)
		require.ErrorContains(t, err, "the plan is for")
		assert.Equal(t, "0 applied, 1 skipped, in 0 requests", report.String())
	}
}

func TestMisuseIsRefused(t *testing.T) {
	ctx, r, key := t.Context(), newRig(t, nil, nil, nil), a("h", "192.0.2.1").Key()
	second := func(_ changeset.Changeset, err error) error { return err }
	_, listErr := new(provider.Client).List(ctx)
	_, applyErr := new(provider.Client).Apply(ctx, changeset.Changeset{}, nil)
	_, getErr := r.Get(ctx, changeset.Key{Name: zone})
	for _, c := range []struct {
		err  error
		says string
	}{
		{listErr, "NewClient"}, {applyErr, "NewClient"}, {getErr, "needs a name and a type"},
		{new(provider.Snapshot).Refresh(ctx), "NewSnapshot"},
		{r.Update(ctx, key, changeset.Policy{}, nil, nil), "no function"},
		{second(r.Plan(ctx, nil, changeset.Policy{Rules: changeset.Rules{ZoneID: "x"}})), "leave Policy.Rules zero"},
	} {
		require.ErrorContains(t, c.err, c.says)
	}
}

func TestNewClientRefusesWhatIsMissing(t *testing.T) {
	memory := providertest.NewMemory(zone, nil)
	_, err := provider.NewClient(nil, &provider.Limiter{}, nil)
	require.ErrorContains(t, err, "no backend")
	_, err = provider.NewClient(memory, nil, nil)
	require.ErrorContains(t, err, "no limiter")
	_, err = provider.NewClient(memory, &provider.Limiter{}, &provider.Options{MaxAttempts: -1})
	require.ErrorContains(t, err, "negative")
}

func TestKeysCanBeWithdrawnBetweenWrites(t *testing.T) {
	r, sets := newRig(t, batchesOf(2), nil, nil), hosts(6, "192.0.2.1")
	report, err := r.Apply(t.Context(), r.plan(sets, changeset.Policy{}), &provider.ApplyOptions{
		Withdraw: func() []changeset.Key {
			if r.writes != 1 {
				return nil
			}
			return []changeset.Key{sets[0].Key(), sets[5].Key()} // it is too late for the first
		},
	})
	require.ErrorIs(t, err, provider.ErrWithdrawn)
	assert.Equal(t, "5 applied, 1 skipped", statuses(report))
	assert.Equal(t, inOrder(sets[:5]), inOrder(r.memory.Sets()))
}

func TestALateCopyOfACreationEscapesAStaleDeletionOfItsMarker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, release, set := newRig(t, nil, nil, nil), make(chan struct{}), a("h", "192.0.2.1")
		me := changeset.Policy{Owner: "me", Prune: &changeset.Prune{Force: true}}
		r.script(providertest.Fault{Release: release})
		_, err := r.sync([]changeset.RRSet{set}, me)
		require.NoError(t, err)

		r.memory.Delete(set.Key())
		pruneMarker := r.plan(nil, me)
		_, err = r.Apply(t.Context(), pruneMarker, nil)
		require.NoError(t, err)
		close(release)
		r.faulty.Wait()
		_, err = r.Apply(t.Context(), pruneMarker, nil)
		require.ErrorIs(t, err, provider.ErrConflict)
		assert.Len(t, r.memory.Sets(), 2, "the set has its marker")
	})
}

func TestAWithdrawnKeyIsNotSentAgainAfterALostReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, sets := newRig(t, nil, nil, nil), hosts(2, "192.0.2.1")
		r.script(providertest.Fault{Err: io.ErrUnexpectedEOF})
		report, err := r.Apply(t.Context(), r.plan(sets, changeset.Policy{}), &provider.ApplyOptions{Withdraw: func() []changeset.Key {
			r.mu.Lock()
			defer r.mu.Unlock()
			if r.writes == 0 {
				return nil
			}
			return []changeset.Key{sets[0].Key()}
		}})
		require.NotErrorIs(t, err, provider.ErrWithdrawn, "which would say that it has not landed")
		assert.Equal(t, "1 applied, 1 unknown, in 2 requests", report.String())
		assert.Len(t, r.memory.Sets(), 1)
	})
}

func TestAKeyCanBeWithdrawnWhileItsWriteIsThrottled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, sets := newRig(t, nil, nil, nil), hosts(2, "192.0.2.1")
		r.script(fault(provider.ErrThrottled), fault(provider.ErrThrottled))
		calls := 0
		report, err := r.Apply(t.Context(), r.plan(sets, changeset.Policy{}), &provider.ApplyOptions{Withdraw: func() []changeset.Key {
			if calls++; calls != 2 {
				return nil
			}
			return []changeset.Key{sets[0].Key()}
		}})
		require.ErrorIs(t, err, provider.ErrWithdrawn)
		assert.Equal(t, "1 applied, 1 skipped, in 3 requests", report.String())
		assert.Len(t, r.memory.Sets(), 1)
	})
}
