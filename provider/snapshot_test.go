package provider_test

import (
	"context"
	"io"
	"slices"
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

// lateReplies answers a read with what the zone had a minute before.
type lateReplies struct{ provider.Backend }

func (l lateReplies) List(ctx context.Context, request provider.ListRequest) (provider.Page, error) {
	page, err := l.Backend.List(ctx, request)
	<-time.After(time.Minute)
	return page, err
}

func TestASlowReadNeitherDelaysNorUndoesAWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory, theirs, ours := providertest.NewMemory(zone, nil), a("theirs", "192.0.2.1"), a("ours", "192.0.2.1")
		memory.Put(theirs)
		client, err := provider.NewClient(lateReplies{memory}, &provider.Limiter{}, nil)
		require.NoError(t, err)
		snapshot, start := client.NewSnapshot(nil), time.Now()
		refresh := begin(func() (provider.Report, error) { return provider.Report{}, snapshot.Refresh(t.Context()) })

		_, err = snapshot.Apply(t.Context(), creating(t, ours), nil)
		require.NoError(t, err)
		assert.Zero(t, time.Since(start))
		require.NoError(t, refresh.wait().err)
		assert.Equal(t, inOrder(memory.Sets()), inOrder(slices.Collect(snapshot.All())))
	})
}

// scriptedDeltas answers each request for changes with delta, and counts the whole listings.
type scriptedDeltas struct {
	provider.Backend
	delta    provider.Page
	listings int
}

func (s *scriptedDeltas) List(ctx context.Context, request provider.ListRequest) (provider.Page, error) {
	if request.Since != "" {
		s.delta.Delta = true
		return s.delta, nil
	}
	s.listings++
	page, err := s.Backend.List(ctx, request)
	page.Token = "1"
	return page, err
}

func TestADeltaMustAccountForOurOwnWrites(t *testing.T) {
	ours := a("ours", "192.0.2.1")
	for name, c := range map[string]struct {
		delta    provider.Page
		listings int
	}{
		"it does":                  {provider.Page{Token: "2", Sets: []changeset.RRSet{ours}}, 1},
		"it is empty":              {provider.Page{Token: "2"}, 2},
		"it has other values":      {provider.Page{Token: "2", Sets: []changeset.RRSet{a("ours", "192.0.2.9")}}, 2},
		"the serial has not moved": {provider.Page{Token: "1", Sets: []changeset.RRSet{ours}}, 2},
	} {
		backend := &scriptedDeltas{Backend: providertest.NewMemory(zone, nil), delta: c.delta}
		client, err := provider.NewClient(backend, &provider.Limiter{}, nil)
		require.NoError(t, err)
		snapshot := client.NewSnapshot(nil)
		require.NoError(t, snapshot.Refresh(t.Context()))
		_, err = snapshot.Apply(t.Context(), creating(t, ours), nil)
		require.NoError(t, err)

		require.NoError(t, snapshot.Refresh(t.Context()))
		assert.Equal(t, c.listings, backend.listings, name)
		assert.Equal(t, []string{ours.String()}, inOrder(slices.Collect(snapshot.All())), name)
	}
}

func TestAZoneThatIsMerelySlowIsReadInTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := providertest.NewFaulty(providertest.NewMemory(zone, nil), func(ctx context.Context, _ providertest.Request) providertest.Fault {
			select {
			case <-time.After(3 * time.Minute):
			case <-ctx.Done():
			}
			return providertest.Fault{}
		})
		client, err := provider.NewClient(slow, &provider.Limiter{}, nil)
		require.NoError(t, err)
		snapshot := client.NewSnapshot(nil)
		snapshot.ReadTimeout = time.Minute
		require.ErrorContains(t, snapshot.Refresh(t.Context()), "within 1m")
		require.ErrorContains(t, snapshot.Refresh(t.Context()), "within 2m")
		require.NoError(t, snapshot.Refresh(t.Context()))
		require.NoError(t, snapshot.Refresh(t.Context()))
	})
}

func TestByDefaultAReadThatHangsEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hangs := providertest.NewFaulty(providertest.NewMemory(zone, nil), func(ctx context.Context, _ providertest.Request) providertest.Fault {
			<-ctx.Done()
			return providertest.Fault{}
		})
		client, err := provider.NewClient(hangs, &provider.Limiter{}, nil)
		require.NoError(t, err)
		require.ErrorContains(t, client.NewSnapshot(nil).Refresh(t.Context()), "within 10m")
	})
}

func TestByDefaultRefreshReadsTheWholeZoneDaily(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backend := &scriptedDeltas{Backend: providertest.NewMemory(zone, nil), delta: provider.Page{Token: "1"}}
		client, err := provider.NewClient(backend, &provider.Limiter{}, nil)
		require.NoError(t, err)
		snapshot := client.NewSnapshot(nil)
		for _, step := range []struct {
			after    time.Duration
			listings int
		}{{0, 1}, {23 * time.Hour, 1}, {8 * time.Hour, 2}, {time.Hour, 2}} {
			elapse(step.after)
			require.NoError(t, snapshot.Refresh(t.Context()))
			assert.Equal(t, step.listings, backend.listings)
		}
	})
}

// queriesAndTransfers is a DNS server whose queries take a second each.
type queriesAndTransfers struct {
	byQuery
	transferErr  error
	transferTime time.Duration
	queries      int
}

func (b *queriesAndTransfers) List(ctx context.Context, request provider.ListRequest) (provider.Page, error) {
	if !request.Name.IsZero() {
		b.queries++
		<-time.After(time.Second)
		return provider.Page{}, ctx.Err()
	}
	<-time.After(b.transferTime)
	return provider.Page{Token: "1"}, b.transferErr
}

func TestATransferThatFailedIsAvoidedOnlyWhileThatPays(t *testing.T) {
	var keys []changeset.Key
	for _, set := range hosts(50, "192.0.2.1") {
		keys = append(keys, set.Key())
	}
	for _, c := range []struct {
		failure error
		takes   time.Duration
		queries int
	}{
		{fault(provider.ErrThrottled).Err, 0, 0},
		{io.ErrUnexpectedEOF, 0, 50},
		{io.ErrUnexpectedEOF, 25 * time.Second, 150}, // for each of five tries
	} {
		synctest.Test(t, func(t *testing.T) {
			backend := &queriesAndTransfers{byQuery: byQuery{providertest.NewMemory(zone, nil)}}
			client, err := provider.NewClient(backend, &provider.Limiter{}, nil)
			require.NoError(t, err)
			snapshot := client.NewSnapshot(nil)
			require.NoError(t, snapshot.Refresh(t.Context()))
			backend.transferErr, backend.transferTime = c.failure, c.takes
			require.Error(t, snapshot.Refresh(t.Context()))

			backend.transferErr, backend.transferTime = nil, 0
			for range 10 {
				require.NoError(t, snapshot.Reread(t.Context(), keys...))
			}
			assert.Equal(t, c.queries, backend.queries, "%v", c)
		})
	}
}

// An owner would prune such a marker, and leave the set without one.
func TestAMarkerIsNotSeenWithoutTheSetThatCameWithIt(t *testing.T) {
	set, me := a("0", "192.0.2.1"), changeset.Policy{Owner: "me"} // its name is listed before the markers
	markerKey := me.MarkerKey(zone, set.Key())
	for name, read := range map[string]func(*provider.Snapshot) error{
		"Refresh": func(s *provider.Snapshot) error { return s.Refresh(t.Context()) },
		"Reread":  func(s *provider.Snapshot) error { return s.Reread(t.Context(), set.Key(), markerKey) },
	} {
		r := newRig(t, &providertest.MemoryOptions{PageSize: 1}, nil, nil)
		r.memory.Put(a("1", "192.0.2.1"), a("2", "192.0.2.1"), a("z", "192.0.2.1"))
		snapshot, late := r.NewSnapshot(nil), r.plan([]changeset.RRSet{set}, me)
		require.NoError(t, snapshot.Refresh(t.Context()))
		second := r.reads + 2
		r.onRead = func(n int, _ provider.ListRequest) providertest.Fault {
			if n == second {
				r.memory.Put(late.Changes()[0].New(), late.Changes()[1].New())
			}
			return providertest.Fault{}
		}
		require.NoError(t, read(snapshot))
		assert.Len(t, snapshot.At(markerKey.Name), 1, name)
		assert.Len(t, snapshot.At(set.Key().Name), 1, name)
	}
}

func TestAListingThatWasRetriedIsAsNewAsItsLastTry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory, ours := providertest.NewMemory(zone, nil), a("ours", "192.0.2.1")
		var listings atomic.Int64
		client, err := provider.NewClient(providertest.NewFaulty(memory, func(_ context.Context, r providertest.Request) (f providertest.Fault) {
			if r.Submit == nil && listings.Add(1) == 1 {
				f.Err = io.ErrUnexpectedEOF
			}
			return f
		}), &provider.Limiter{}, nil)
		require.NoError(t, err)
		snapshot := client.NewSnapshot(nil)
		refresh := begin(func() (provider.Report, error) { return provider.Report{}, snapshot.Refresh(t.Context()) })

		_, err = snapshot.Apply(t.Context(), creating(t, ours), nil)
		require.NoError(t, err)
		memory.Delete(ours.Key())
		require.NoError(t, refresh.wait().err)
		assert.Empty(t, snapshot.At(ours.Key().Name))
	})
}

// tokenFirst takes a request for the token before it lists, as Cloud DNS does.
type tokenFirst struct{ provider.Backend }

func (b tokenFirst) List(ctx context.Context, request provider.ListRequest) (provider.Page, error) {
	if request.NeedsToken && request.Cursor == "" {
		return provider.Page{Next: "the sets"}, nil
	}
	request.Cursor = ""
	return b.Backend.List(ctx, request)
}

func TestSetsThatCameInOnePageAreNotReadAgain(t *testing.T) {
	r := newRig(t, nil, nil, nil)
	r.memory.Put(r.plan(hosts(1, "192.0.2.1"), changeset.Policy{Owner: "me"}).Changes()[1].New())
	client, err := provider.NewClient(tokenFirst{r.faulty}, &provider.Limiter{}, nil)
	require.NoError(t, err)
	r.reads = 0
	require.NoError(t, client.NewSnapshot(nil).Refresh(t.Context()))
	assert.Equal(t, 1, r.reads)
}

func TestRereadsNeverListWithoutTheSnapshot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, sets := newSlowRig(t, nil, nil), hosts(4, "192.0.2.1")
		snapshot, me := r.NewSnapshot(nil), changeset.Policy{Owner: "me"}
		for _, change := range r.plan(sets, me).Changes() {
			if change.Key().IsMarker() {
				r.memory.Put(change.New())
			}
		}
		r.onRead = func(_ int, request provider.ListRequest) providertest.Fault {
			assert.False(t, request.Name.IsZero())
			return providertest.Fault{}
		}
		var calls []*call
		for _, set := range sets {
			calls = append(calls, begin(func() (provider.Report, error) {
				return provider.Report{}, snapshot.Reread(t.Context(), me.MarkerKey(zone, set.Key()))
			}))
		}
		assert.Empty(t, failures(calls))
	})
}
