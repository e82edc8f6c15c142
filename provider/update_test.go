package provider_test

import (
	"context"
	"errors"
	"fmt"
	"io"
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

func TestUpdateByConcurrentWriters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil, nil, nil)
		key := changeset.Key{Name: changeset.MustParseName("_acme-challenge.example.com"), Type: changeset.TXT}
		edit := func(change func([]string) []string) error {
			return r.Update(t.Context(), key, changeset.Policy{Overwrite: true}, func(set changeset.RRSet) (changeset.RRSet, error) {
				if texts := change(set.Texts()); len(texts) > 0 {
					return changeset.Text(key.Name.String(), 60, texts...)
				}
				return changeset.RRSet{}, nil
			}, nil)
		}
		var writers sync.WaitGroup
		allHaveRead := make(chan struct{})
		for n := range 10 {
			writers.Go(func() {
				assert.NoError(t, edit(func(texts []string) []string { <-allHaveRead; return append(texts, fmt.Sprint("t", n)) }))
			})
		}
		synctest.Wait()
		close(allHaveRead)
		writers.Wait()
		require.NoError(t, edit(func(texts []string) []string {
			return slices.DeleteFunc(texts, func(s string) bool { return s == "t0" })
		}))
		set, err := r.Get(t.Context(), key)
		require.NoError(t, err)
		assert.Equal(t, []string{"t1", "t2", "t3", "t4", "t5", "t6", "t7", "t8", "t9"}, set.Texts())

		require.NoError(t, edit(func([]string) []string { return nil }))
		assert.Empty(t, r.memory.Sets())
	})
}

func TestUpdateGivesUp(t *testing.T) {
	set, errOwn := a("h", "192.0.2.1"), errors.New("the caller's own")
	for want, c := range map[string]struct {
		fault providertest.Fault
		set   changeset.RRSet
		err   error
		calls int
	}{
		"gave up after attempt 5": {fault: fault(provider.ErrConflict), set: set, calls: 5},
		"may have landed":         {fault: providertest.Fault{Err: io.EOF}, set: set, calls: 1},
		"the new set is":          {set: a("other", "192.0.2.1"), calls: 1},
		errOwn.Error():            {err: errOwn, calls: 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, calls := newRig(t, nil, nil, nil), 0
			r.onWrite = func(int, changeset.Batch) providertest.Fault { return c.fault }
			err := r.Update(t.Context(), set.Key(), changeset.Policy{}, func(changeset.RRSet) (changeset.RRSet, error) {
				calls++
				return c.set, c.err
			}, nil)
			require.ErrorContains(t, err, want)
			assert.Equal(t, c.calls, calls)
		})
	}
}

func token(texts ...string) changeset.RRSet {
	return changeset.Must(changeset.Text("_acme-challenge.example.com", 60, texts...))
}

func (r *slowRig) add(ctx context.Context, set changeset.RRSet, o *provider.ApplyOptions) *call {
	return begin(func() (provider.Report, error) {
		return provider.Report{}, r.AddValues(ctx, set, changeset.Policy{}, o)
	})
}

func (r *slowRig) update(p changeset.Policy, change func(changeset.RRSet) (changeset.RRSet, error)) *call {
	return begin(func() (provider.Report, error) {
		return provider.Report{}, r.Update(r.t.Context(), token("").Key(), p, change, nil)
	})
}

// addEach starts a call for each of n tokens. The first goes alone.
func (r *slowRig) addEach(n int) []*call {
	var calls []*call
	for i := range n {
		calls = append(calls, r.add(r.t.Context(), token(fmt.Sprint("t", i)), nil))
	}
	return calls
}

func (r *rig) tokens() []string {
	set, err := r.Get(r.t.Context(), token("").Key())
	require.NoError(r.t, err)
	return set.Texts()
}

func (r *rig) refuseToken(text string) {
	r.onWrite = func(_ int, batch changeset.Batch) providertest.Fault {
		if slices.Contains(batch.Changes()[0].New().Texts(), text) {
			return fault(provider.ErrRejected)
		}
		return providertest.Fault{}
	}
}

func failures(calls []*call) (failed []int) {
	for i, c := range calls {
		if c.wait().err != nil {
			failed = append(failed, i)
		}
	}
	return failed
}

func TestWaitingUpdatesGoAsOneWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newSlowRig(t, nil, nil)
		assert.Empty(t, failures(r.addEach(300)))
		assert.Equal(t, [2]int{2, 2}, [2]int{r.reads, r.writes})
		assert.Len(t, r.tokens(), 300)
	})
}

func TestTheUpdateAtFaultFailsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newSlowRig(t, nil, nil)
		r.refuseToken("t77")
		calls := r.addEach(300)
		assert.Equal(t, []int{77}, failures(calls))
		require.ErrorIs(t, calls[77].err, provider.ErrRejected)
		assert.LessOrEqual(t, r.writes, 1+12)
		assert.Len(t, r.tokens(), 299)
	})
}

func TestUpdatesThatAreTooLargeTogetherTakeWhatRoomThereIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newSlowRig(t, &providertest.MemoryOptions{Limits: changeset.Cost{Records: 10}}, nil)
		calls := r.addEach(14)
		assert.Equal(t, []int{10, 11, 12, 13}, failures(calls))
		require.ErrorIs(t, calls[13].err, changeset.ErrTooLarge)
		assert.Len(t, r.tokens(), 10)
	})
}

func TestWhatAnUpdateSawOfARefusedOneDoesNotCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, errTaken := newSlowRig(t, nil, nil), errors.New("taken")
		r.refuseToken("bad")
		r.addEach(1)
		bad, same := r.add(t.Context(), token("bad"), nil), r.add(t.Context(), token("bad"), nil)
		wary := r.update(changeset.Policy{}, func(live changeset.RRSet) (changeset.RRSet, error) {
			if slices.Contains(live.Texts(), "bad") {
				return live, errTaken
			}
			return live, nil
		})
		assert.Equal(t, []int{0, 1}, failures([]*call{bad, same, wary}))
	})
}

func TestMergedUpdatesKeepTheirOwnPolicies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newSlowRig(t, nil, nil)
		wipe := func(changeset.RRSet) (changeset.RRSet, error) { return changeset.RRSet{}, nil }
		calls := r.addEach(2)
		outside := r.update(changeset.Policy{Scope: func(changeset.Key) bool { return false }}, wipe)
		keeping := r.update(changeset.Policy{Keep: func(changeset.Key) bool { return true }}, wipe)
		assert.Empty(t, failures(append(calls, keeping)))
		require.ErrorIs(t, outside.wait().err, changeset.ErrOutOfScope)
		require.ErrorIs(t, r.update(changeset.Policy{Owner: "me"}, wipe).wait().err, changeset.ErrUnmarked)
		assert.Equal(t, []string{"t0", "t1"}, r.tokens())
	})
}

func TestAnUpdateThatCancels(t *testing.T) {
	// The second merge reads from 2 to 3 latencies, and writes from 10 seconds on.
	for name, c := range map[string]struct {
		cancelAt, grace time.Duration
		says            string
		lands           bool
	}{
		"in the queue":       {cancelAt: latency, says: "not sent"},
		"during the read":    {cancelAt: latency * 5 / 2, says: "not sent"},
		"behind the limiter": {cancelAt: 5 * time.Second, grace: time.Hour, says: "not sent"},
		"in flight":          {cancelAt: 10*time.Second + latency*3/2, grace: -1, says: "may have landed", lands: true},
		"by default":         {cancelAt: 10*time.Second + latency*3/2, lands: true},
		"with grace":         {cancelAt: 10*time.Second + latency*3/2, grace: time.Hour, lands: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, start := newSlowRig(t, nil, &provider.Limiter{Writes: rate.NewLimiter(0.1, 1)}), time.Now()
			ctx, cancel := context.WithTimeout(t.Context(), c.cancelAt)
			defer cancel()
			r.addEach(1)
			leaving, staying := r.add(ctx, token("leaving"), &provider.ApplyOptions{Grace: c.grace}), r.add(t.Context(), token("staying"), nil)
			if c.says == "" {
				require.NoError(t, leaving.wait().err, name)
			} else {
				require.ErrorContains(t, leaving.wait().err, c.says, name)
				require.ErrorIs(t, leaving.err, context.DeadlineExceeded, name)
				assert.Equal(t, c.cancelAt, leaving.ended.Sub(start), name)
			}
			require.NoError(t, staying.wait().err, name)
			assert.Equal(t, c.lands, slices.Contains(r.tokens(), "leaving"), name)
			assert.Zero(t, r.aborted, name)
		})
	}
}

func TestACallbackHarmsAtMostItsOwnKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, release := newSlowRig(t, nil, nil), make(chan struct{})
		calls := r.addEach(2)
		panicking := begin(func() (provider.Report, error) {
			assert.PanicsWithValue(t, "its own", func() {
				_ = r.Update(t.Context(), token("").Key(), changeset.Policy{}, func(changeset.RRSet) (changeset.RRSet, error) { panic("its own") }, nil)
			})
			return provider.Report{}, nil
		})
		calls = append(calls, panicking, r.update(changeset.Policy{}, func(live changeset.RRSet) (changeset.RRSet, error) {
			<-release
			return live, r.AddValues(t.Context(), a("nested", "192.0.2.1"), changeset.Policy{}, nil)
		}))
		elapse(time.Minute)
		require.NoError(t, r.add(t.Context(), a("other", "192.0.2.1"), nil).wait().err)
		close(release)
		assert.Empty(t, failures(calls))
		assert.Equal(t, []string{"t0", "t1"}, r.tokens())
		assert.Len(t, r.memory.Sets(), 3)
	})
}

func TestAnUpdateReportsItsProgress(t *testing.T) {
	var done []int
	o := &provider.ApplyOptions{Progress: func(p provider.Progress) { done = append(done, p.Done) }}
	require.NoError(t, newRig(t, nil, nil, nil).AddValues(t.Context(), token("t"), changeset.Policy{}, o))
	assert.Equal(t, []int{0, 1}, done)
}

func TestValues(t *testing.T) {
	txt := func(ttl uint32, values ...string) changeset.RRSet {
		return changeset.Must(changeset.FromSpec(changeset.Spec{
			Name: "example.com", Type: changeset.TXT, TTL: ttl, Values: values, Attrs: map[string]string{"a": fmt.Sprint(ttl)},
		}))
	}
	const odd = `"v=spf1" " -all\255" ""`
	r := newRig(t, nil, nil, nil)
	r.memory.Put(txt(3600, odd))
	for _, step := range []struct {
		edit func(context.Context, changeset.RRSet, changeset.Policy, *provider.ApplyOptions) error
		set  changeset.RRSet
		want []changeset.RRSet
	}{
		{r.AddValues, txt(60, "a", "b"), []changeset.RRSet{txt(3600, odd, "a", "b")}},
		{r.RemoveValues, txt(1, "a", "c"), []changeset.RRSet{txt(3600, odd, "b")}},
		{r.RemoveValues, txt(1, "b", odd), nil},
		{r.AddValues, txt(60, "a"), []changeset.RRSet{txt(60, "a")}},
	} {
		r.writes = 0
		for range 2 {
			require.NoError(t, step.edit(t.Context(), step.set, changeset.Policy{}, nil))
			assert.True(t, slices.EqualFunc(step.want, r.memory.Sets(), changeset.RRSet.Equal), "%s", r.memory.Sets())
		}
		assert.Equal(t, 1, r.writes)
	}
}

func TestValuesThatCannotBeEdited(t *testing.T) {
	r := newRig(t, nil, nil, nil)
	alias := changeset.Must(changeset.FromSpec(changeset.Spec{Name: "alias.example.com", Type: changeset.A, Attrs: map[string]string{"to": "x"}}))
	odd := changeset.Observed(changeset.Spec{Name: "odd.example.com", Type: changeset.A, Values: []string{"x", "192.0.2.1"}}, changeset.Observation{})
	r.memory.Put(alias, odd)
	for says, set := range map[string]changeset.RRSet{
		"zero RRSet": {}, "no values to add": alias, "it is an alias": a("alias", "192.0.2.1"), "read-only": a("odd", "192.0.2.2"),
	} {
		require.ErrorContains(t, r.AddValues(t.Context(), set, changeset.Policy{}, nil), says)
	}
	require.ErrorIs(t, r.RemoveValues(t.Context(), a("odd", "192.0.2.1"), changeset.Policy{}, nil), changeset.ErrProtected)
	assert.Zero(t, r.writes)
}

// The answers to single reads come one after another, and so do the writes that follow.
func TestAWriteWaitsForManyThatAreStillReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil, nil, nil)
		var writes atomic.Int32
		quickReads := providertest.NewFaulty(r.faulty, func(_ context.Context, request providertest.Request) providertest.Fault {
			<-time.After(5 * time.Millisecond)
			if request.Submit != nil {
				writes.Add(1)
			}
			return providertest.Fault{}
		})
		client, err := provider.NewClient(byQuery{quickReads}, &provider.Limiter{}, nil)
		require.NoError(t, err)
		var calls []*call
		for _, set := range hosts(30, "192.0.2.1") {
			calls = append(calls, begin(func() (provider.Report, error) {
				return provider.Report{}, client.AddValues(t.Context(), set, changeset.Policy{}, nil)
			}))
		}
		assert.Empty(t, failures(calls))
		assert.Len(t, r.memory.Sets(), 30)
		assert.Equal(t, int32(1), writes.Load())
	})
}

func TestBlockedCallbacksHoldUpOtherKeysBrieflyOrNotAtAll(t *testing.T) {
	for blocked, delay := range map[int]time.Duration{7: 0, 50: 100 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			r, release := newSlowRig(t, nil, nil), make(chan struct{})
			var calls []*call
			for _, set := range hosts(blocked, "192.0.2.1") {
				calls = append(calls, begin(func() (provider.Report, error) {
					return provider.Report{}, r.Update(t.Context(), set.Key(), changeset.Policy{}, func(changeset.RRSet) (changeset.RRSet, error) {
						<-release
						return set, nil
					}, nil)
				}))
			}
			elapse(time.Minute)
			start := time.Now()
			other := r.create(t.Context(), nil, a("other", "192.0.2.1")).wait()
			require.NoError(t, other.err)
			assert.Equal(t, latency+delay, other.ended.Sub(start), "%d blocked", blocked)
			close(release)
			assert.Empty(t, failures(calls))
		})
	}
}

func TestAnUpdateCanTakeAKeyFromAnotherOwner(t *testing.T) {
	client, err := provider.NewClient(providertest.NewMemory(zone, nil), &provider.Limiter{}, nil)
	require.NoError(t, err)
	blue, green := changeset.Policy{Owner: "blue"}, changeset.Policy{Owner: "green", AdoptFrom: []string{"blue"}}
	require.NoError(t, client.AddValues(t.Context(), a("www", "192.0.2.1"), blue, nil))
	require.NoError(t, client.AddValues(t.Context(), a("www", "192.0.2.2"), green, nil))
	require.ErrorContains(t, client.AddValues(t.Context(), a("www", "192.0.2.3"), blue, nil), `its owner is "green"`)
}

func TestACancelledWriteDoesNotLandAfterItsCleanUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil, nil, nil)
		r.answer(func(ctx context.Context, request provider.SubmitRequest) (provider.Receipt, error) {
			batch, landed := slices.Clone(request.Batch), make(chan error, 1)
			time.AfterFunc(2*time.Second, func() { // the server goes on, whoever hangs up
				_, err := r.memory.Submit(t.Context(), provider.SubmitRequest{Batch: batch})
				landed <- err
			})
			select {
			case err := <-landed:
				return provider.Receipt{}, err
			case <-ctx.Done():
				return provider.Receipt{}, ctx.Err()
			}
		})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.NoError(t, r.AddValues(ctx, token("t"), changeset.Policy{}, nil))
		require.NoError(t, r.RemoveValues(t.Context(), token("t"), changeset.Policy{}, nil))
		elapse(time.Minute)
		assert.Empty(t, r.memory.Sets())
	})
}
