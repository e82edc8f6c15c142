package provider_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
)

func TestWaitingForPropagation(t *testing.T) {
	for name, c := range map[string]struct {
		wait time.Duration
		lose bool
		err  error
	}{
		"in time": {wait: time.Minute}, "not asked": {}, "too slow": {wait: time.Second, err: provider.ErrNotPropagated},
		"no receipt": {wait: time.Minute, lose: true, err: provider.ErrNotPropagated},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, start := newRig(t, nil, nil, nil), time.Now()
			r.script(providertest.Fault{LoseReply: c.lose})
			r.answer(func(ctx context.Context, request provider.SubmitRequest) (provider.Receipt, error) {
				_, err := r.faulty.Submit(ctx, request)
				return provider.Receipt{Poll: func(context.Context) (bool, error) { return time.Since(start) >= 30*time.Second, nil }}, err
			})
			report, err := r.Apply(t.Context(), r.plan(hosts(1, "192.0.2.1"), changeset.Policy{}), &provider.ApplyOptions{Propagation: c.wait})

			require.ErrorIs(t, err, c.err, name)
			assert.Equal(t, "1 applied", statuses(report), name)
			assert.Equal(t, name == "in time", time.Since(start) >= 30*time.Second, name)
		})
	}
}

// propagateIn makes each write take that long to be served, and counts the polls.
func (r *rig) propagateIn(delay time.Duration) (polls *atomic.Int32) {
	polls = &atomic.Int32{}
	r.answer(func(ctx context.Context, request provider.SubmitRequest) (provider.Receipt, error) {
		written := time.Now()
		_, err := r.faulty.Submit(ctx, request)
		return provider.Receipt{Poll: func(context.Context) (bool, error) {
			polls.Add(1)
			return time.Since(written) >= delay, nil
		}}, err
	})
	return polls
}

func TestARepeatedUpdateWaitsForTheEarlierWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := newRig(t, nil, nil, nil), time.Now()
		polls := r.propagateIn(100 * time.Second)
		add := func(limit time.Duration) error {
			return r.AddValues(t.Context(), token("t"), changeset.Policy{}, &provider.ApplyOptions{Propagation: limit})
		}
		require.ErrorIs(t, add(30*time.Second), provider.ErrNotPropagated)
		require.NoError(t, add(time.Hour))
		assert.GreaterOrEqual(t, time.Since(start), 100*time.Second)

		polls.Store(0)
		require.NoError(t, add(time.Hour))
		assert.Zero(t, polls.Load(), "what is known to be served is not polled again")
		assert.Equal(t, 1, r.writes)
	})
}

func TestAnEmptyPlanWaitsForTheClientsLastWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil, nil, nil)
		r.propagateIn(100 * time.Second)
		apply := func(sets []changeset.RRSet, limit time.Duration) error {
			_, err := r.Apply(t.Context(), r.plan(sets, changeset.Policy{}), &provider.ApplyOptions{Propagation: limit})
			return err
		}
		require.NoError(t, apply(nil, time.Second))
		for range 2 {
			require.ErrorIs(t, apply(hosts(1, "192.0.2.1"), 30*time.Second), provider.ErrNotPropagated)
		}
		require.NoError(t, apply(hosts(1, "192.0.2.1"), time.Minute))
		assert.Equal(t, 1, r.writes)
	})
}

func TestALostReplyIsConfirmedByTheNextWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil, nil, nil)
		r.propagateIn(30 * time.Second)
		r.script(providertest.Fault{LoseReply: true})
		o := &provider.ApplyOptions{Propagation: time.Minute}
		for range 2 {
			require.ErrorIs(t, r.AddValues(t.Context(), token("t"), changeset.Policy{}, o), provider.ErrNotPropagated)
		}
		require.NoError(t, r.AddValues(t.Context(), a("other", "192.0.2.1"), changeset.Policy{}, nil))
		start := time.Now()
		require.NoError(t, r.AddValues(t.Context(), token("t"), changeset.Policy{}, o))
		assert.GreaterOrEqual(t, time.Since(start), 30*time.Second)
	})
}

func TestCallersSharePollsAndKeepTheirOwnLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &slowRig{rig: newRig(t, nil, nil, nil)}
		polls := r.propagateIn(30 * time.Second)
		var calls []*call
		for i, limit := range []time.Duration{time.Minute, 10 * time.Second, time.Minute, 32 * time.Second, time.Minute} {
			calls = append(calls, r.create(t.Context(), &provider.ApplyOptions{Propagation: limit}, hosts(5, "192.0.2.1")[i]))
		}
		assert.Equal(t, []int{1}, failures(calls))
		assert.Equal(t, 5, r.writes)
		assert.LessOrEqual(t, polls.Load(), int32(16))
	})
}
