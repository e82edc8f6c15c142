package provider_test

import (
	"context"
	"fmt"
	"io"
	"strings"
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

func (r *slowRig) get(ctx context.Context, want changeset.RRSet) *call {
	return begin(func() (provider.Report, error) {
		set, err := r.Get(ctx, want.Key())
		if err == nil && !set.Equal(want) {
			err = fmt.Errorf("read %s", set)
		}
		return provider.Report{}, err
	})
}

func TestASharedReadStartsAfterItsCallerAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newSlowRig(t, &providertest.MemoryOptions{PageSize: 10}, nil)
		r.memory.Put(hosts(30, "192.0.2.1")...)
		r.get(t.Context(), a("h0000", "192.0.2.1"))
		listing := []*call{r.get(t.Context(), a("h0001", "192.0.2.1")), r.get(t.Context(), a("h0029", "192.0.2.1"))}
		elapse(latency * 5 / 2) // the first page has been read
		r.memory.Put(a("h0002", "192.0.2.2"))
		require.NoError(t, r.get(t.Context(), a("h0002", "192.0.2.2")).wait().err)
		for _, c := range listing {
			require.NoError(t, c.wait().err)
		}
		assert.Equal(t, 1+3+1, r.reads)
	})
}

func TestAReaderThatCancelsLeavesTheOthersAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, set, start := newSlowRig(t, nil, nil), a("h", "192.0.2.1"), time.Now()
		r.memory.Put(set)
		ctx, cancel := context.WithTimeout(t.Context(), latency*3/2)
		defer cancel()
		r.get(t.Context(), set)
		leaving, staying := r.get(ctx, set), r.get(t.Context(), set)
		require.ErrorIs(t, leaving.wait().err, context.DeadlineExceeded)
		assert.Equal(t, latency*3/2, leaving.ended.Sub(start))
		require.NoError(t, staying.wait().err)
		assert.Zero(t, r.aborted)
	})
}

func TestANameThatCannotBeReadFailsOnlyItsCallers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, sets := newSlowRig(t, &providertest.MemoryOptions{PageSize: 2}, nil), hosts(20, "192.0.2.1")
		r.memory.Put(sets...)
		r.plan(nil, changeset.Policy{}) // shows the client that listing is dear
		r.onRead = func(_ int, request provider.ListRequest) providertest.Fault {
			if request.Name == sets[1].Key().Name {
				return fault(provider.ErrDenied)
			}
			return providertest.Fault{}
		}
		r.get(t.Context(), sets[0])
		bad, good := r.get(t.Context(), sets[1]), r.get(t.Context(), sets[2])
		require.ErrorIs(t, bad.wait().err, provider.ErrDenied)
		require.NoError(t, good.wait().err)
	})
}

func TestARecordThatAnOwnerWritesBetweenPagesIsNotTouched(t *testing.T) {
	www := a("www", "192.0.2.1")
	cname := changeset.Must(changeset.New("www.example.com", changeset.CNAME, 60, "lb.example.net"))
	for name, plan := range map[string]func(*rig) (changeset.Changeset, error){
		"edits without an owner": func(r *rig) (changeset.Changeset, error) {
			return r.PlanEdits(t.Context(), new(changeset.Builder).RemoveKey(www.Key()), changeset.Policy{})
		},
		"a removal that adopts": func(r *rig) (changeset.Changeset, error) {
			return r.PlanEdits(t.Context(), new(changeset.Builder).RemoveKey(www.Key()), changeset.Policy{Owner: "me", Adopt: true})
		},
		"AdoptReplaced": func(r *rig) (changeset.Changeset, error) {
			return r.Plan(t.Context(), []changeset.RRSet{cname}, changeset.Policy{Owner: "me", AdoptReplaced: true, Prune: &changeset.Prune{}})
		},
	} {
		for _, first := range []changeset.Policy{{}, {Owner: "them"}} {
			r := newRig(t, &providertest.MemoryOptions{PageSize: 3}, nil, nil)
			theirs := r.plan([]changeset.RRSet{www}, changeset.Policy{Owner: "them"})
			_, err := r.sync(hosts(4, "192.0.2.1"), first)
			require.NoError(t, err)
			r.reads = 0
			r.onRead = func(n int, request provider.ListRequest) providertest.Fault {
				if request.Cursor != "" && strings.Contains(request.Cursor, "h000") && n <= 3 {
					_, _ = r.memory.Submit(t.Context(), provider.SubmitRequest{Batch: theirs.Groups()}) // the second time it conflicts
				}
				return providertest.Fault{}
			}
			got, err := plan(r)
			require.NoError(t, err, name)
			require.Contains(t, r.memory.Sets(), www, name)
			assert.Zero(t, got.Len(), "%s: %s", name, got)
		}
	}
}

func TestEditsFromAListingSeeWhatPointsToThem(t *testing.T) {
	r, target := newRig(t, nil, nil, nil), a("t", "192.0.2.1")
	r.memory.Put(target, a("alias", "192.0.2.1").WithObservation(changeset.Observation{DependsOn: []changeset.Key{target.Key()}}))
	plan, err := r.PlanEdits(t.Context(), new(changeset.Builder).Remove(target), changeset.Policy{})
	require.NoError(t, err)
	require.Len(t, plan.Held(), 1)
	require.ErrorIs(t, plan.Held()[0].Err, changeset.ErrProtected)
}

// byQuery is a backend on which names are read one by one, as in the DNS.
type byQuery struct{ provider.Backend }

func (b byQuery) Info() provider.Info {
	info := b.Backend.Info()
	info.ByType = true
	return info
}

// newQueryRig has each read take the latency, and then meet what fate says.
func newQueryRig(t *testing.T, sets []changeset.RRSet, fate func(context.Context, provider.ListRequest) error) *slowRig {
	r := &slowRig{rig: newRig(t, nil, nil, nil)}
	r.memory.Put(sets...)
	slow := providertest.NewFaulty(r.faulty, func(ctx context.Context, request providertest.Request) providertest.Fault {
		<-time.After(latency)
		return providertest.Fault{Err: fate(ctx, *request.List)}
	})
	var err error
	r.Client, err = provider.NewClient(byQuery{slow}, &provider.Limiter{}, nil)
	require.NoError(t, err)
	return r
}

func TestOneSlowOrBrokenNameHoldsUpNoOtherReader(t *testing.T) {
	for name, trouble := range map[string]func(context.Context) error{
		"dropped": func(context.Context) error { return io.ErrUnexpectedEOF },
		"hanging": func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
	} {
		synctest.Test(t, func(t *testing.T) {
			sets, start := hosts(20, "192.0.2.1"), time.Now()
			r := newQueryRig(t, sets, func(ctx context.Context, request provider.ListRequest) error {
				if request.Name == sets[1].Key().Name {
					return trouble(ctx)
				}
				return nil
			})
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			var calls []*call
			for _, set := range sets {
				calls = append(calls, r.get(ctx, set))
				synctest.Wait() // or else chance decides who is in the first round
			}
			// The first is read alone. The others are read seven at a time, as the slow one keeps its place.
			var last time.Duration
			for _, other := range calls[2:] {
				last = max(last, other.wait().ended.Sub(start))
			}
			assert.Equal(t, (1+3)*latency, last, name)
			assert.Less(t, r.get(ctx, sets[0]).wait().ended.Sub(start), 2*time.Second, "%s: nor a later one", name)
			assert.Equal(t, []int{1}, failures(calls), name)
		})
	}
}

func TestManyReadersNeedNoTransfer(t *testing.T) {
	for _, refusal := range []error{io.ErrUnexpectedEOF, fault(provider.ErrDenied).Err, fault(provider.ErrRejected).Err} {
		synctest.Test(t, func(t *testing.T) {
			sets := hosts(300, "192.0.2.1")
			r := newQueryRig(t, sets, func(_ context.Context, request provider.ListRequest) error {
				if request.Name.IsZero() {
					return refusal
				}
				return nil
			})
			var calls []*call
			for _, set := range sets {
				calls = append(calls, r.get(t.Context(), set))
			}
			assert.Empty(t, failures(calls), refusal)
		})
	}
}

func TestOnRequestCanRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r *rig
		var hasRead atomic.Bool
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		r = newRig(t, nil, nil, &provider.Options{OnRequest: func(provider.RequestEvent) {
			if !hasRead.Swap(true) {
				_, err := r.Get(ctx, token("").Key())
				assert.NoError(t, err)
			}
		}})
		require.NoError(t, r.AddValues(ctx, token("t"), changeset.Policy{}, nil))
	})
}

func TestManyReadersOfOneSlowNameHoldUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sets := hosts(2, "192.0.2.1")
		r := newQueryRig(t, sets, func(ctx context.Context, request provider.ListRequest) error {
			if request.Name == sets[0].Key().Name {
				<-ctx.Done()
			}
			return ctx.Err()
		})
		ctx, cancel := context.WithTimeout(t.Context(), 25*time.Second)
		defer cancel()
		var slow []*call
		for range 50 {
			slow = append(slow, r.get(ctx, sets[0]))
		}
		start := time.Now()
		require.NoError(t, r.get(t.Context(), sets[1]).wait().err)
		assert.Less(t, time.Since(start), 1200*time.Millisecond)
		assert.Len(t, failures(slow), 50)
	})
}

// secondary has the primary confirm its answers, and takes a minute for a transfer.
type secondary struct {
	byQuery
	confirm func() error
}

func (s secondary) Info() provider.Info {
	info := s.byQuery.Info()
	info.Confirms = true
	return info
}

func (s secondary) List(ctx context.Context, request provider.ListRequest) (provider.Page, error) {
	if <-time.After(latency); request.Expect != nil {
		return provider.Page{}, s.confirm()
	}
	if request.Name.IsZero() {
		<-time.After(time.Minute)
	}
	return s.Backend.List(ctx, request)
}

func onSecondary(t *testing.T, confirm func() error) *provider.Client {
	client, err := provider.NewClient(secondary{byQuery{providertest.NewMemory(zone, nil)}, confirm}, &provider.Limiter{}, nil)
	require.NoError(t, err)
	return client
}

func TestOnlyATransferWaitsForATransfer(t *testing.T) {
	edits := new(changeset.Builder)
	for _, set := range hosts(8, "192.0.2.1") {
		edits.Upsert(set)
	}
	synctest.Test(t, func(t *testing.T) {
		client, start := onSecondary(t, func() error { return nil }), time.Now()
		transfer := func(name string) *call {
			plan := reloaded(t, creating(t, a(name, "192.0.2.1")))
			return begin(func() (provider.Report, error) { return client.Apply(t.Context(), plan, nil) })
		}
		confirming := begin(func() (provider.Report, error) {
			_, err := client.PlanEdits(t.Context(), edits, changeset.Policy{})
			return provider.Report{}, err
		})
		elapse(500 * time.Millisecond)
		first := transfer("x")
		elapse(900 * time.Millisecond)
		second := transfer("y")
		rereading := begin(func() (provider.Report, error) {
			return provider.Report{}, client.NewSnapshot(nil).Reread(t.Context(), token("").Key())
		})
		assert.Empty(t, failures([]*call{confirming, rereading, first, second}))
		assert.Less(t, confirming.ended.Sub(start), 4*time.Second)
		assert.Less(t, rereading.ended.Sub(start), 4*time.Second)
		assert.Greater(t, second.ended.Sub(start), 2*time.Minute)
	})
}

func TestAServerThatTakesNoQuestionIsAskedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		questions := 0
		client := onSecondary(t, func() error { questions++; return fault(provider.ErrRejected).Err })
		_, err := client.Apply(t.Context(), reloaded(t, creating(t, hosts(1000, "192.0.2.1")...)), nil)
		require.NoError(t, err)
		assert.Equal(t, 1, questions)
	})
}

func TestASetThatIsFoundOnlyByItsMarkerIsJudgedLikeAnyOther(t *testing.T) {
	r, target, me := newRig(t, &providertest.MemoryOptions{PageSize: 1}, nil, nil), a("t", "192.0.2.1"), changeset.Policy{Owner: "me"}
	r.memory.Put(hosts(30, "192.0.2.1")...)
	late := r.plan([]changeset.RRSet{target}, me).Changes()
	r.onRead = func(_ int, request provider.ListRequest) providertest.Fault {
		if request.Name == me.MarkerKey(zone, target.Key()).Name {
			r.memory.Put(late[0].New(), late[1].New(), aliasTo("alias", target))
		}
		return providertest.Fault{}
	}
	plan, err := r.PlanEdits(t.Context(), new(changeset.Builder).RemoveKey(target.Key()), me)
	require.NoError(t, err)
	require.Len(t, plan.Held(), 1, "%s", plan)
	require.ErrorIs(t, plan.Held()[0].Err, changeset.ErrProtected)
}

func TestCallersShareTheirQuestionsToThePrimary(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var questions atomic.Int64
		client := onSecondary(t, func() error { questions.Add(1); return nil })
		var calls []*call
		for _, set := range hosts(6, "192.0.2.1") {
			calls = append(calls, begin(func() (provider.Report, error) {
				_, err := client.PlanEdits(t.Context(), new(changeset.Builder).Upsert(set), changeset.Policy{})
				return provider.Report{}, err
			}))
		}
		assert.Empty(t, failures(calls))
		assert.Equal(t, int64(2), questions.Load(), "the first is read alone")
	})
}

func TestAPlanConfirmsTheLoneMarkerThatHoldsAKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, sets := newRig(t, nil, nil, nil), hosts(1, "192.0.2.1")
		r.memory.Put(r.plan(sets, changeset.Policy{Owner: "them"}).Changes()[1].New())
		behind := secondary{byQuery{r.memory}, func() error { return fault(provider.ErrConflict).Err }}
		client, err := provider.NewClient(behind, &provider.Limiter{}, nil)
		require.NoError(t, err)
		_, err = client.Plan(t.Context(), sets, changeset.Policy{Owner: "me"})
		require.ErrorContains(t, err, "behind its primary")
	})
}
