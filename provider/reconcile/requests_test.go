package reconcile_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

func TestADayOfResyncsWritesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("it is long")
	}
	synctest.Test(t, func(t *testing.T) {
		server, client := onRFC2136(t)
		r, sets := start(t, me, nil, client), make([]changeset.RRSet, 10_000)
		for n := range sets {
			sets[n] = a(host(n), n)
		}
		resync := func() {
			for n := range 100 {
				r.Set(host(n), sets[n*100:][:100]...)
			}
		}
		resync()
		r.Ready()
		elapse(time.Minute)
		require.Equal(t, 10_000, r.Stats()[0].Synced)

		server.ResetCounts()
		for range 24 * 60 {
			resync()
			elapse(time.Minute)
		}
		stats := server.Counts()
		assert.Zero(t, stats.Updates+stats.Probes+stats.Queries+stats.AXFRs)
		assert.InDelta(t, 24*6, stats.IXFRs, 12, "one drift check for each period")
	})
}

func TestABurstAndThenOneChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := onRoute53(t, "example.com")
		r := start(t, me, nil, z.client)
		setService := func(n, nodes int) {
			var addresses []string
			for node := range nodes {
				addresses = append(addresses, fmt.Sprint("10.0.0.", node))
			}
			r.Set(host(n), record(host(n), changeset.A, addresses...))
		}
		r.Ready()
		for _, c := range []struct{ services, nodes, writes int }{{200, 50, 11}, {200, 51, 23}, {1, 52, 1}} {
			elapse(time.Minute)
			writesBefore, readsBefore := z.requests()
			for n := range c.services {
				setService(n, c.nodes)
				elapse(5 * time.Millisecond)
			}
			for n := range c.services {
				r.requireSynced(host(n))
			}
			writes, reads := z.requests()
			assert.Equal(t, c.writes, writes-writesBefore)
			assert.Equal(t, readsBefore, reads)
		}
	})
}

func TestConstantChurnIsWrittenWithinMaxDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, nil)
		r, last := start(t, me, nil, z.client), time.Now()
		r.Ready()
		for n := range 600 {
			r.Set("busy", a("busy", n))
			elapse(100 * time.Millisecond)
		}
		writes := z.takeWrites()
		assert.Len(t, writes, 12)
		for _, w := range writes {
			assert.LessOrEqual(t, w.at.Sub(last), 5100*time.Millisecond)
			last = w.at
		}
	})
}

func TestAWriteBudgetIsKeptAndNobodyStarves(t *testing.T) {
	if testing.Short() {
		t.Skip("it is long")
	}
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, &provider.Limiter{Writes: rate.NewLimiter(rate.Every(time.Hour/1200), 1)})
		r := start(t, me, &reconcile.Options{Debounce: time.Millisecond}, z.client)
		r.Ready()
		for n := range 2 * 3600 * 2 {
			r.Set("hot", a("hot", n))
			r.Set(host(n%50), a(host(n%50), n))
			elapse(time.Second / 2)
		}
		writes, lastWritten := z.takeWrites(), map[changeset.Key]time.Time{}
		require.Greater(t, len(writes), 2000)
		for i, w := range writes {
			if i >= 1200 {
				require.GreaterOrEqual(t, w.at.Sub(writes[i-1200].at), time.Hour)
			}
			for _, key := range w.keys {
				lastWritten[key] = w.at
			}
		}
		require.Len(t, lastWritten, 51)
		for key, at := range lastWritten {
			assert.Less(t, time.Since(at), 35*time.Second, "%s changes every 25 seconds", key)
		}
	})
}

func TestDriftIsRepairedWithinAPeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, client := onRFC2136(t)
		r := start(t, me, nil, client)
		r.setHosts(0, 3, 1)
		r.Ready()
		r.requireSynced(host(0))
		require.NoError(t, server.Add(t.Context(), "theirs A 192.0.2.1"))
		want, err := server.Records(t.Context())
		require.NoError(t, err)

		require.NoError(t, server.Add(t.Context(), "h0 A 192.0.2.9"))
		require.NoError(t, server.Delete(t.Context(), "h1 A 10.0.0.1"))
		elapse(period * 5 / 4)
		got, err := server.Records(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want[len(want)-4:], got[len(got)-4:])
		assert.Len(t, got, len(want))
	})
}

func TestReconcilersSpreadTheirResyncs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var zones []*watched
		for range 100 {
			zones = append(zones, inMemory(t, nil))
			start(t, me, nil, zones[len(zones)-1].client).Ready()
		}
		elapse(period * 5 / 4)
		perHalfMinute := map[time.Duration]int{}
		for _, z := range zones {
			require.Len(t, z.reads, 2)
			gap := z.reads[1].Sub(z.reads[0])
			assert.InDelta(t, period, gap, float64(period/4))
			perHalfMinute[gap.Truncate(30*time.Second)]++
		}
		for _, n := range perHalfMinute {
			assert.Less(t, n, 35)
		}
	})
}

func TestAnOutageIsCaughtUpByIXFR(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, client := onRFC2136(t)
		r := start(t, me, nil, client)
		r.setHosts(0, 500, 1)
		r.Ready()
		elapse(period * 2)

		server.ResetCounts()
		server.Intercept(func(context.Context, rfc2136test.Request) rfc2136test.Fault { return rfc2136test.Fault{Drop: true} })
		r.setHosts(0, 2, 2)
		require.NoError(t, server.Delete(t.Context(), "h7 A 10.0.0.1"))
		elapse(time.Hour)
		stats := server.Counts()
		require.Error(t, r.Stats()[0].ReadErr)
		assert.Equal(t, reconcile.Failed, r.Status(host(0)).State)
		assert.Less(t, stats.IXFRs+stats.Queries+stats.Updates, 400, "it backs off")

		server.Intercept(nil)
		elapse(period)
		records, err := server.Records(t.Context())
		require.NoError(t, err)
		assert.Len(t, records, 2+2*500)
		assert.Contains(t, records, "h0.example.com. 60 IN A 10.0.0.2")
		assert.Zero(t, server.Counts().AXFRs)
		assert.Less(t, server.Counts().Transferred, 26)
		assert.Equal(t, reconcile.ZoneStats{Zone: zone, Client: r.Stats()[0].Client, Synced: 500, LastRead: r.Stats()[0].LastRead, LastSync: r.Stats()[0].LastSync}, r.Stats()[0])
		assert.Less(t, time.Since(r.Stats()[0].LastSync), period)
	})
}

func TestAConflictRereadsOnlyItsNames(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, client := onRFC2136(t)
		r := start(t, me, nil, client)
		r.setHosts(0, 50, 1)
		r.Ready()
		r.requireSynced(host(0))
		require.NoError(t, server.Add(t.Context(), "h0 A 192.0.2.9\nnew CNAME elsewhere.example.net."))

		server.ResetCounts()
		began := time.Now()
		r.Set(host(0), a(host(0), 2))
		r.requireSynced(host(0))
		assert.Equal(t, rfc2136test.Counts{Updates: 2, Queries: 2, Probes: 2}, server.Counts())
		assert.Less(t, time.Since(began), time.Second)

		r.Set("new", a("new", 1))
		require.ErrorContains(t, r.wait("new").Err(), "new.example.com. CNAME stays")
	})
}

func TestAFailingKeyBacksOffAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z, bad := inMemory(t, nil), record("h", changeset.TXT, "bad")
		z.reject(bad.Key())
		r := start(t, me, nil, z.client)
		r.Ready()
		r.Set("h", bad, a("h", 0))
		require.ErrorIs(t, r.wait("h").Err(), provider.ErrRejected)

		z.takeWrites()
		for n := range 360 {
			r.Set("h", bad, a("h", n+1))
			r.Set("other", a("other", n))
			elapse(10*time.Second + time.Duration(n))
		}
		retries := slices.DeleteFunc(z.takeWrites(), func(w write) bool { return !slices.Contains(w.keys, bad.Key()) })
		assert.InDelta(t, 20, len(retries), 12)
		for _, w := range retries {
			assert.NotContains(t, w.keys, a("other", 0).Key())
		}
		assert.Equal(t, []string{"h A 10.0.1.104", "other A 10.0.1.103"}, z.records())

		z.refuse(nil)
		r.Set("h", record("h", changeset.TXT, "fixed"), a("h", 0))
		elapse(time.Second)
		assert.Equal(t, reconcile.Synced, r.Status("h").State, "a change is tried without waiting")
	})
}

func TestAKeyThatBreaksTheConnectionEndsUpAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, nil)
		z.refuse(func(r providertest.Request) error {
			if slices.Contains(keysOf(r), a(host(3), 1).Key()) {
				return io.ErrUnexpectedEOF
			}
			return nil
		})
		r := start(t, me, nil, z.client)
		r.setHosts(0, 20, 1)
		r.Ready()
		elapse(30 * time.Minute)
		assert.Len(t, z.records(), 19)
		assert.Equal(t, 1, r.Stats()[0].Failed)
	})
}

func TestRareEditsAtTheApexAreAlwaysRepaired(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, client := onRFC2136(t)
		r := start(t, me, nil, client)
		r.Set("apex", changeset.Must(changeset.New("example.com", changeset.A, 60, "192.0.2.1")))
		r.Ready()
		for edit := range 6 {
			for n := range 6 { // the SOA beside it changes at every check
				r.Set("busy", a("busy", 6*edit+n))
				elapse(period / 2)
			}
			require.NoError(t, server.Add(t.Context(), "@ 60 A 192.0.2.9"))
			elapse(period * 5 / 4)
			records, err := server.Records(t.Context())
			require.NoError(t, err)
			require.NotContains(t, records, "example.com. 60 IN A 192.0.2.9")
		}
	})
}

func TestAFailingReplacementKeepsTheOldSet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z, cname := inMemory(t, nil), record("h", changeset.CNAME, "lb.example.net")
		r := start(t, me, nil, z.client)
		r.Set("h", a("h", 1))
		r.Ready()
		r.requireSynced("h")

		z.reject(cname.Key())
		r.Set("h", cname)
		elapse(time.Hour)
		assert.Equal(t, []string{"h A 10.0.0.1"}, z.records())
		z.refuse(nil)
		elapse(5 * time.Minute)
		assert.Equal(t, []string{"h CNAME lb.example.net."}, z.records())
	})
}

func TestASetThatIsChangedBackIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, nil)
		r := start(t, me, &reconcile.Options{DriftPeriod: time.Second}, z.client)
		r.Set("h", a("h", 1))
		r.Ready()
		r.requireSynced("h")
		reported := false
		z.refuse(func(r providertest.Request) error {
			if r.List != nil {
				z.Put(a("h", 9))
			}
			return nil
		})
		for range 6000 {
			elapse(100 * time.Millisecond)
			if err := r.Status("h").Err(); err != nil {
				require.ErrorIs(t, err, reconcile.ErrReverted)
				reported = true
			}
		}
		assert.True(t, reported)
		assert.Less(t, len(z.takeWrites()), 50, "in 600 drift checks")

		z.refuse(nil)
		elapse(time.Minute)
		assert.Equal(t, []string{"h A 10.0.0.1"}, z.records())
		assert.Equal(t, reconcile.Synced, r.Status("h").State)
	})
}

func failingHalfTheTime(backend provider.Backend, rng *rand.Rand, until time.Time) *providertest.Faulty {
	var mu sync.Mutex
	return providertest.NewFaulty(backend, func(context.Context, providertest.Request) providertest.Fault {
		mu.Lock()
		defer mu.Unlock()
		if n := rng.IntN(10); n < 5 && time.Now().Before(until) {
			return []providertest.Fault{
				{LoseReply: true}, {Delay: 20 * time.Second}, {Err: &provider.Error{Kind: provider.ErrThrottled}},
				{Err: &provider.Error{Kind: provider.ErrUnusable}}, {Err: &provider.Error{Kind: provider.ErrRejected}},
			}[n]
		}
		return providertest.Fault{}
	})
}

func TestChurnUnderFaultsConverges(t *testing.T) {
	for seed := range uint64(40) {
		synctest.Test(t, func(t *testing.T) {
			rng, faults := rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, 1))
			memory, calm := providertest.NewMemory(zone, &providertest.MemoryOptions{PageSize: 5, Limits: changeset.Cost{Changes: 12}}), time.Now().Add(5*time.Minute)
			faulty := failingHalfTheTime(memory, faults, calm)
			r := start(t, changeset.Policy{Owner: "me", Prune: &changeset.Prune{Force: true}}, &reconcile.Options{DriftPeriod: time.Minute}, clientOf(t, faulty, &provider.Limiter{}))
			r.Ready()
			want := map[string][]changeset.RRSet{}
			for time.Now().Before(calm) {
				name := host(rng.IntN(6))
				want[name] = [][]changeset.RRSet{
					nil, {a(name, rng.IntN(2))}, {a(name, 0), record(name, changeset.TXT, "x")}, {record(name, changeset.CNAME, "lb.example.net")},
				}[rng.IntN(4)]
				r.Set(name, want[name]...)
				if want[name] == nil && rng.IntN(2) == 0 {
					r.Remove(name)
				}
				elapse(time.Duration(rng.Int64N(int64(6 * time.Second))))
			}
			elapse(20 * time.Minute)

			total := 0
			for name, sets := range want {
				require.Equal(t, reconcile.Synced, r.Status(name).State, "seed %d: %v", seed, r.Status(name))
				require.Len(t, r.Status(name).Keys, len(sets))
				require.Subset(t, texts(memory.Sets()), texts(sets), "seed %d", seed)
				total += len(sets)
			}
			require.Len(t, memory.Sets(), 2*total, "seed %d", seed)
			stats := r.Stats()[0]
			require.Equal(t, [3]int{total, 0, 0}, [3]int{stats.Synced, stats.Pending, stats.Failed}, "seed %d", seed)
		})
	}
}
