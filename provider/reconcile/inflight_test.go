package reconcile_test

// These tests are about what happens at a name while a write of it is under way.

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
	"golang.org/x/time/rate"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
)

// slowWrites returns a client of w whose writes each take that long to arrive.
func (w *watched) slowWrites(t *testing.T, delay *atomic.Int64) *provider.Client {
	return clientOf(t, providertest.NewFaulty(w.backend, func(ctx context.Context, r providertest.Request) providertest.Fault {
		if r.Submit != nil {
			select {
			case <-time.After(time.Duration(delay.Load())):
			case <-ctx.Done():
			}
		}
		return providertest.Fault{}
	}), &provider.Limiter{})
}

func TestAKeyThatChangesDuringItsWriteIsSyncedOnlyByTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var delay atomic.Int64
		delay.Store(int64(time.Minute))
		z := inMemory(t, nil)
		r := start(t, me, nil, z.slowWrites(t, &delay))
		r.Ready()
		// The second is so late that the write ends before the sources have been quiet.
		for _, changeAfter := range []time.Duration{time.Second, time.Minute + 400*time.Millisecond} {
			began := time.Now()
			r.Set("s", a("h", 1))
			elapse(changeAfter)
			r.Set("s", a("h", 2))
			r.requireSynced("s")
			assert.Equal(t, []string{"h A 10.0.0.2"}, z.records())
			assert.Less(t, time.Since(began), 3*time.Minute)
		}
	})
}

func TestDriftShowsWhileItsNameIsBeingWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var delay atomic.Int64
		z := inMemory(t, nil)
		r := start(t, me, nil, z.slowWrites(t, &delay))
		r.Set("address", a("h", 1))
		r.Ready()
		r.requireSynced("address")

		delay.Store(int64(time.Hour))
		r.Set("text", record("h", changeset.TXT, "x"))
		z.Put(a("h", 9))
		elapse(2 * period)
		assert.Equal(t, reconcile.Pending, r.Status("address").State)
	})
}

func TestDriftShowsWhileItsNameIsBeingReadAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z, text := inMemory(t, nil), record("h", changeset.TXT, "x")
		slow := providertest.NewFaulty(z.backend, func(_ context.Context, r providertest.Request) (f providertest.Fault) {
			if r.List != nil {
				<-time.After(time.Minute)
			} else if slices.Contains(keysOf(r), text.Key()) {
				f.Err = &provider.Error{Kind: provider.ErrConflict}
			}
			return f
		})
		r := start(t, me, &reconcile.Options{DriftPeriod: day, MinBackoff: day}, clientOf(t, slow, &provider.Limiter{}))
		r.Set("address", a("h", 1))
		r.Ready()
		r.requireSynced("address")

		// The conflict at the other name causes a listing, which shows the drift.
		z.Put(a("h", 9), a("other", 9))
		r.Set("other", a("other", 1))
		elapse(30 * time.Second)
		r.Set("text", text)
		elapse(45 * time.Second)
		assert.Equal(t, reconcile.Pending, r.Status("address").State)
		elapse(time.Hour)
		r.requireSynced("address")
	})
}

func TestARetryThatFallsDueDuringAnotherWriteIsNotLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var delay atomic.Int64
		z, refused := inMemory(t, nil), record("h", changeset.TXT, "x")
		z.reject(refused.Key())
		r := start(t, me, nil, z.slowWrites(t, &delay))
		r.Set("text", refused)
		r.Ready()
		require.Error(t, r.wait("text").Err())

		delay.Store(int64(time.Minute))
		z.refuse(nil)
		r.Set("address", a("h", 1))
		elapse(5 * time.Minute)
		r.requireSynced("text")
	})
}

// If it did, the name would be planned again and the retry fall due again, without end.
func TestARetryDoesNotWithdrawAnotherWriteAtItsName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var delay atomic.Int64
		var log logbook
		z, refused := inMemory(t, nil), record("h", changeset.TXT, "x")
		z.reject(refused.Key())
		r := start(t, me, &reconcile.Options{Logger: log.logger()}, z.slowWrites(t, &delay))
		r.Set("text", refused)
		r.Ready()
		require.Error(t, r.wait("text").Err())

		delay.Store(int64(time.Minute))
		z.rejectBad() // so that the next plan takes several writes
		r.Set("addresses", a("bad", 1), a("h", 1))
		elapse(10 * time.Minute)
		r.requireSynced("text")
		assert.Contains(t, log.String(), "status=failed")
		assert.NotContains(t, log.String(), "status=skipped")
	})
}

func TestAKeyIsNotSyncedWhileItsLastWriteMayHaveLanded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, nil)
		r := start(t, me, &reconcile.Options{DriftPeriod: day}, z.client)
		r.Set("s", a("h", 1))
		r.Ready()
		r.requireSynced("s")

		z.refuse(func(r providertest.Request) error {
			if r.Submit != nil {
				z.Put(a("h", 2))
			}
			return io.ErrUnexpectedEOF
		})
		r.Set("s", a("h", 2))
		require.Error(t, r.wait("s").Err())
		r.Set("s", a("h", 1))
		require.Error(t, r.wait("s").Err())

		z.refuse(nil)
		elapse(10 * time.Minute)
		r.requireSynced("s")
		assert.Equal(t, []string{"h A 10.0.0.1"}, z.records())
	})
}

func TestASetThatComesBackStaysWhileItsReplacementFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z, cname := leftBehind(t, 1), record(host(0), changeset.CNAME, "lb.example.net")
		backup := z.Sets()
		r := start(t, me, &reconcile.Options{MinBackoff: day}, z.client)
		r.setHosts(0, 1, 1)
		r.Ready()
		r.Remove(host(0))
		r.requireSynced(host(0))

		z.reject(cname.Key())
		r.Set("s", cname)
		require.Error(t, r.wait("s").Err())
		z.Put(backup...)
		elapse(time.Hour)
		assert.Equal(t, []string{"h0 A 10.0.0.1"}, z.records())
	})
}

func TestAHeldKeyGoesOnceAnotherNameHasMadeWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z, delegation := inMemory(t, nil), record("sub", changeset.NS, "ns.example.net")
		z.Put(delegation)
		r := start(t, me, nil, z.client)
		r.Set("s", a("app.sub", 1))
		r.Ready()
		require.ErrorIs(t, r.wait("s").Err(), changeset.ErrOutOfScope)
		z.Delete(delegation.Key())
		elapse(2 * period)
		r.requireSynced("s")
	})
}

func TestALateWriteDoesNotUndoWhatIsWantedAgain(t *testing.T) {
	for title, change := range map[string]func(running){
		"a deletion": func(r running) { r.Remove("s") },
		"an update":  func(r running) { r.Set("s", a("h", 2)) },
	} {
		synctest.Test(t, func(t *testing.T) {
			var isHeldUp atomic.Bool
			z, release := inMemory(t, nil), make(chan struct{})
			network := providertest.NewFaulty(z.backend, func(_ context.Context, r providertest.Request) (f providertest.Fault) {
				if r.Submit != nil && isHeldUp.Load() {
					f.Release = release
				}
				return f
			})
			r := start(t, me, nil, clientOf(t, network, &provider.Limiter{}))
			r.Set("s", a("h", 1))
			r.Ready()
			r.requireSynced("s")

			isHeldUp.Store(true)
			change(r)
			elapse(time.Minute)
			r.Set("s", a("h", 1))
			elapse(time.Minute)
			assert.NotEqual(t, reconcile.Synced, r.Status("s").State, title)
			isHeldUp.Store(false)
			elapse(5 * time.Minute)
			r.requireSynced("s")

			close(release)
			network.Wait()
			assert.Equal(t, []string{"h A 10.0.0.1"}, z.records(), title)
		})
	}
}

func TestAWaitingDeletionIsTakenBackAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, &provider.Limiter{Writes: rate.NewLimiter(0.1, 1)})
		r := start(t, me, nil, z.client)
		r.Set("s", a("h", 1))
		r.Ready()
		r.requireSynced("s")
		r.Remove("s")
		elapse(9900 * time.Millisecond) // its turn comes before the sources have been quiet
		r.Set("s", a("h", 1))
		elapse(time.Minute)
		assert.Len(t, z.takeWrites(), 1)
	})
}

func TestKeepTakesBackADeletionThatWaits(t *testing.T) {
	var isKept atomic.Bool
	for title, keep := range map[string]func(running){
		"by name":       func(r running) { r.Keep(host(0), a(host(0), 1).Key().Name) },
		"of everything": func(r running) { r.Keep(host(0)) },
		"by the policy": func(running) { isKept.Store(true) },
	} {
		synctest.Test(t, func(t *testing.T) {
			isKept.Store(false)
			z := leftBehind(t, 20)
			z.failWrites(&provider.Error{Kind: provider.ErrUnavailable})
			r := start(t, changeset.Policy{Owner: me.Owner, Keep: func(changeset.Key) bool { return isKept.Load() }}, nil, z.client)
			r.setHosts(1, 20, 1)
			r.Ready()
			elapse(time.Minute)
			keep(r)
			if isKept.Load() {
				elapse(5 * time.Minute) // it is asked when the name is next planned
			}
			z.refuse(nil)
			r.Resync()
			elapse(time.Hour)
			assert.Len(t, z.records(), 20, title)
		})
	}
}

// ignoresSets takes only the markers of a write.
type ignoresSets struct{ provider.Backend }

func (b ignoresSets) Submit(ctx context.Context, request provider.SubmitRequest) (provider.Receipt, error) {
	batch := slices.Clone(request.Batch)
	batch[0].Changes = slices.DeleteFunc(slices.Clone(batch[0].Changes), func(c changeset.Change) bool { return !c.Key().IsMarker() })
	_, err := b.Backend.Submit(ctx, provider.SubmitRequest{Batch: batch})
	return provider.Receipt{Unconfirmed: request.Batch[0].Keys()}, err
}

func TestAChangeThatTheServerIgnoresBacksOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, nil)
		r := start(t, me, nil, clientOf(t, ignoresSets{z.backend}, &provider.Limiter{}))
		r.Set("s", a("h", 1))
		r.Ready()
		elapse(time.Hour)
		assert.LessOrEqual(t, len(z.takeWrites()), 35)
		require.ErrorContains(t, r.Status("s").Err(), "does not hold the new set")
	})
}
