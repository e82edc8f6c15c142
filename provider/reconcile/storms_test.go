package reconcile_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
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
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

func (z hostedZone) failWrites(fault *route53test.Fault) {
	z.Intercept(func(_ context.Context, r route53test.Request) *route53test.Fault {
		if r.Action == route53test.ChangeResourceRecordSets {
			return fault
		}
		return nil
	})
}

func TestAnHourOfServerErrorsCostsFewRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := onRoute53(t, "example.com")
		z.failWrites(&route53test.Fault{Status: http.StatusServiceUnavailable})
		r := start(t, me, nil, z.client)
		r.setHosts(0, 200, 1)
		r.Ready()
		require.ErrorContains(t, r.wait(host(199)).Err(), "503", "Wait returns, with the zone's error")
		elapse(time.Hour)
		writes, reads := z.requests()
		assert.LessOrEqual(t, writes, 40)
		assert.LessOrEqual(t, reads, 60)
		assert.Equal(t, 200, r.Stats()[0].Failed)

		z.Intercept(nil)
		elapse(6 * time.Minute)
		allWrites, _ := z.requests()
		assert.Equal(t, 200, r.Stats()[0].Synced)
		assert.LessOrEqual(t, allWrites-writes, 4)
		t.Logf("%d writes and %d reads in the hour, %d writes to recover", writes, reads, allWrites-writes)
	})
}

func TestAZoneThatDeniesEverythingIsTriedAtOnePace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := onRoute53(t, "example.com")
		z.failWrites(&route53test.Fault{Code: "AccessDenied"})
		r := start(t, me, nil, z.client)
		r.Ready()
		for n := range 1000 {
			r.setHosts(n, n+1, 1)
			elapse(time.Hour / 1000)
		}
		firstHour, _ := z.requests()
		elapse(time.Hour)
		twoHours, _ := z.requests()
		assert.LessOrEqual(t, firstHour, 1200)
		assert.LessOrEqual(t, twoHours-firstHour, 1200)
		assert.Equal(t, 1000, r.Stats()[0].Failed)
		require.ErrorIs(t, r.Status(host(500)).Err(), provider.ErrDenied)

		z.Intercept(nil)
		elapse(2 * time.Minute)
		all, _ := z.requests()
		assert.Equal(t, 1000, r.Stats()[0].Synced)
		assert.LessOrEqual(t, all-twoHours, 8)
		t.Logf("%d and %d writes an hour, %d to recover", firstHour, twoHours-firstHour, all-twoHours)
	})
}

func TestBurstsInAZoneThatDeniesEverythingAreNotEachSearched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, nil)
		z.failWrites(&provider.Error{Kind: provider.ErrDenied})
		r := start(t, me, nil, z.client)
		r.Ready()
		for burst := range 200 {
			r.setHosts(10*burst, 10*burst+10, 1)
			elapse(time.Hour / 200)
		}
		assert.LessOrEqual(t, len(z.takeWrites()), 1200)
	})
}

func badHost(n int) string { return fmt.Sprint("bad", n) }

func (w *watched) checkHourOfRefusals(t *testing.T, title string) {
	refused := slices.DeleteFunc(w.takeWrites(), func(w write) bool { return !slices.ContainsFunc(w.keys, isBad) })
	assert.LessOrEqual(t, len(refused), 1200, title)
	t.Logf("%s: %d refused writes in an hour", title, len(refused))
}

func TestBadRecordsThatPileUpAreTriedAtOnePace(t *testing.T) {
	for title, healthyChanges := range map[string]bool{"in a quiet zone": false, "among healthy changes": true} {
		synctest.Test(t, func(t *testing.T) {
			z := inMemory(t, nil)
			z.rejectBad()
			r := start(t, me, nil, z.client)
			r.Ready()
			for n := range 4 * 500 {
				r.Set(badHost(n%500), a(badHost(n%500), 1))
				elapse(time.Hour / 1000)
				if healthyChanges {
					r.Set("good", a("good", n))
					r.requireSynced("good")
				}
				elapse(time.Hour / 1000)
				if n%500 == 499 {
					z.checkHourOfRefusals(t, title)
				}
			}
			assert.Equal(t, 500, r.Stats()[0].Failed, title)
		})
	}
}

func TestAHealthyChangeGoesBeforeTheSearchForBadRecords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, &provider.Limiter{Writes: rate.NewLimiter(rate.Every(time.Hour/1200), 1)})
		z.refuse(rejectAddress("10.0.0.0"))
		r := start(t, me, nil, z.client)
		for n := range 2000 {
			r.Set(host(n), a(host(n), n%10))
		}
		r.Ready()
		elapse(2 * time.Second)
		began := time.Now()
		r.Set("healthy", a("healthy", 1))
		r.requireSynced("healthy")
		assert.Less(t, time.Since(began), 3*time.Second)
		t.Logf("the healthy change took %s", time.Since(began))

		// Statuses come as the keys get their results, long before the search is over.
		last := r.Stats()[0]
		for range 5 {
			elapse(5 * time.Minute)
			stats := r.Stats()[0]
			require.Greater(t, stats.Synced, last.Synced)
			require.Greater(t, stats.Failed, last.Failed)
			require.Positive(t, stats.Pending)
			last = stats
		}

		// A key that is still waiting in that search does not hold up its own next change.
		waiting := host(999)
		require.Equal(t, reconcile.Pending, r.Status(waiting).State)
		began = time.Now()
		r.Set(waiting, a(waiting, 77))
		r.requireSynced(waiting)
		assert.LessOrEqual(t, time.Since(began), 6*time.Second, "two turns of the limiter")

		elapse(time.Hour)
		assert.Equal(t, 1801, r.Stats()[0].Synced)
		assert.Equal(t, 200, r.Stats()[0].Failed)
	})
}

// rejectAddress refuses, without naming it, the writes that create a set with one of these values.
func rejectAddress(addresses ...string) func(providertest.Request) error {
	isRejected := func(c changeset.Change) bool {
		return slices.ContainsFunc(c.New().Values(), func(value string) bool { return slices.Contains(addresses, value) })
	}
	return func(r providertest.Request) error {
		if r.Submit != nil && slices.ContainsFunc(r.Submit.Batch.Changes(), isRejected) {
			return &provider.Error{Kind: provider.ErrRejected}
		}
		return nil
	}
}

func TestOneGoodRecordAmongHundredsOfBadOnesLands(t *testing.T) {
	for _, position := range []int{0, 1, 75, 150, 225, 299, 300} {
		synctest.Test(t, func(t *testing.T) {
			z, name := inMemory(t, nil), func(n int) string { return fmt.Sprintf("h%03d", n) }
			z.refuse(rejectAddress("10.0.0.0"))
			r, began := start(t, me, nil, z.client), time.Now()
			for n := range 301 {
				r.Set(name(n), a(name(n), 0))
			}
			good := a(name(position), 1)
			r.Set(name(position), good)
			r.Ready()
			elapse(30 * time.Minute)
			require.Equal(t, reconcile.Synced, r.Status(name(position)).State, "position %d", position)

			triedAlone := map[changeset.Key]bool{}
			for _, w := range slices.DeleteFunc(z.takeWrites(), func(w write) bool { return len(w.keys) > 1 }) {
				require.True(t, !triedAlone[w.keys[0]] || len(triedAlone) >= 300, "%s is tried twice, and only %d have been", w.keys[0], len(triedAlone))
				triedAlone[w.keys[0]] = true
				if w.keys[0] == good.Key() {
					t.Logf("at position %d it lands after %s", position, w.at.Sub(began))
					break
				}
			}
		})
	}
}

func TestARecordThatBreaksEveryRequestStarvesNoRefusedKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, nil)
		z.failWrites(&provider.Error{Kind: provider.ErrDenied})
		r := start(t, me, nil, z.client)
		r.Set("denied", a("denied", 1))
		r.Ready()
		elapse(time.Hour)

		mended := time.Now().Add(time.Hour)
		z.refuse(func(r providertest.Request) error {
			switch {
			case slices.ContainsFunc(keysOf(r), isBad):
				return io.ErrUnexpectedEOF
			case r.Submit != nil && time.Now().Before(mended):
				return &provider.Error{Kind: provider.ErrDenied}
			}
			return nil
		})
		r.Set("bad", a("bad", 1))
		elapse(2 * time.Hour)
		assert.Equal(t, []string{"denied A 10.0.0.1"}, z.records())
	})
}

func (w *watched) takeReads() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	reads := len(w.reads)
	w.reads = nil
	return reads
}

func TestKeysThatOnlyNeedAReadShareIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, nil)
		r := start(t, me, nil, z.client)
		r.Ready()
		elapse(time.Second)
		z.refuse(func(providertest.Request) error { return io.ErrUnexpectedEOF })
		r.setHosts(0, 300, 1)
		elapse(time.Minute)
		for n := range 300 {
			r.Remove(host(n))
		}
		z.takeReads()
		elapse(time.Hour)
		assert.LessOrEqual(t, z.takeReads(), 300)
		assert.Equal(t, reconcile.Failed, r.Status(host(0)).State, "its creation may have landed")

		z.refuse(nil)
		elapse(5 * time.Minute)
		assert.Equal(t, reconcile.Status{State: reconcile.Synced}, r.Status(host(0)))
	})
}

func TestABacklogGoesInBatchesAgainAfterAPatchyNetwork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z, isPatchy := inMemory(t, nil), true
		var writesSinceRecovery atomic.Int64
		z.refuse(func(r providertest.Request) error {
			if isPatchy && len(keysOf(r)) > 1 {
				return io.ErrUnexpectedEOF
			}
			// The network recovers once the backlog is down to one name at a time.
			isPatchy = isPatchy && len(z.Sets()) < 2*30
			if !isPatchy && r.Submit != nil {
				writesSinceRecovery.Add(1)
			}
			return nil
		})
		r := start(t, me, nil, z.client)
		r.setHosts(0, 500, 1)
		r.Ready()
		elapse(time.Hour)
		assert.Equal(t, 500, r.Stats()[0].Synced)
		assert.LessOrEqual(t, writesSinceRecovery.Load(), int64(18))
	})
}

func TestAReadSettlesKeysWhileWritesArePaused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, nil)
		z.failWrites(io.ErrUnexpectedEOF)
		r := start(t, me, nil, z.client)
		r.setHosts(0, 3, 1)
		r.Ready()
		elapse(time.Minute)
		r.Remove(host(2))
		elapse(2 * period)
		assert.Equal(t, reconcile.Status{State: reconcile.Synced}, r.Status(host(2)))
	})
}

func TestABacklogOfBadRecordsKeepsToThePace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z, rng := inMemory(t, nil), rand.New(rand.NewPCG(1, 1))
		z.refuse(func(r providertest.Request) error {
			switch {
			case r.Submit == nil:
				return nil
			case len(keysOf(r)) > 8 || rng.IntN(3) == 0:
				return io.ErrUnexpectedEOF
			}
			return &provider.Error{Kind: provider.ErrRejected}
		})
		r := start(t, me, nil, z.client)
		for n := range 1000 {
			r.Set(badHost(n), a(badHost(n), 1))
		}
		r.Ready()
		elapse(time.Hour)
		assert.LessOrEqual(t, z.takeReads()+len(z.takeWrites()), 1400)
	})
}
