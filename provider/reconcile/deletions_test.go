package reconcile_test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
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
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
)

func TestADeletionThatWaitsInVainDoesNotSpin(t *testing.T) {
	huge := make([]string, 200)
	for i := range huge {
		huge[i] = strings.Repeat("x", 250) + host(i)
	}
	for title, c := range map[string]struct{ before, after changeset.RRSet }{
		"a delegation gives way to an address":     {record("sub", changeset.NS, "ns.example.net"), a("sub", 1)},
		"the replacement is too large for a write": {a("old", 1), record("new", changeset.TXT, huge...)},
	} {
		synctest.Test(t, func(t *testing.T) {
			memory := providertest.NewMemory(zone, &providertest.MemoryOptions{Limits: changeset.Cost{Chars: 1000}})
			// The planner asks Scope in every pass, so this counts them.
			var asked atomic.Int64
			policy := changeset.Policy{Owner: "me", Scope: func(changeset.Key) bool {
				if asked.Add(1) > 100_000 {
					panic(title + ": it plans without end")
				}
				return true
			}}
			r := start(t, policy, nil, clientOf(t, memory, &provider.Limiter{}))
			r.Set("s", c.before)
			r.Ready()
			r.requireSynced("s")
			memory.Put(record("sub", changeset.TXT, "theirs"))
			elapse(2 * period)

			r.Set("s", c.after)
			state := r.wait("s").State
			elapse(time.Hour)
			assert.Equal(t, state, r.Status("s").State, title)
			assert.Less(t, asked.Load(), int64(180), title)
			assert.Equal(t, state == reconcile.Synced, slices.ContainsFunc(memory.Sets(), c.after.Equal), title)
			assert.Equal(t, state == reconcile.Failed, slices.ContainsFunc(memory.Sets(), c.before.Equal), title)
		})
	}
}

func TestARenameOutlastsAnOutage(t *testing.T) {
	for title, fault := range map[string]error{
		"no reply":      io.ErrUnexpectedEOF,
		"no connection": &provider.Error{Kind: provider.ErrUnavailable},
		"denied":        &provider.Error{Kind: provider.ErrDenied},
	} {
		synctest.Test(t, func(t *testing.T) {
			z := leftBehind(t, 50)
			r := start(t, me, nil, z.client)
			r.setHosts(0, 50, 1)
			r.Ready()
			r.requireSynced(host(0))

			z.failWrites(fault)
			for n := range 50 {
				r.Set(host(n), a(host(100+n), 2))
			}
			elapse(30 * time.Second)
			z.refuse(nil)
			elapse(5 * time.Minute)
			require.Len(t, z.records(), 50, title)
			assert.Equal(t, "h100 A 10.0.0.2", z.records()[0], title)
			assert.Equal(t, 50, r.Stats()[0].Synced, title)
			assert.Empty(t, r.Guarded(), title)
		})
	}
}

func TestARenameIntoAnotherZoneWaitsForThatZone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		com, net := inMemory(t, nil), namedInMemory(t, changeset.MustParseName("example.net"), nil)
		r := start(t, me, nil, com.client, net.client)
		r.setHosts(0, 50, 1)
		r.Ready()
		elapse(time.Minute)

		net.failWrites(io.ErrUnexpectedEOF)
		for n := range 50 {
			r.Set(host(n), changeset.Must(changeset.New(host(n)+".example.net", changeset.A, 60, "192.0.2.1")))
		}
		elapse(time.Hour)
		assert.Len(t, com.records(), 50)
		net.refuse(nil)
		elapse(6 * time.Minute)
		assert.Empty(t, com.records())
		assert.Len(t, net.records(), 50)
	})
}

func TestALateCopyOfARemovedRecordIsDeleted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory, release := providertest.NewMemory(zone, nil), make(chan struct{})
		var writes atomic.Int64
		faulty := providertest.NewFaulty(memory, func(_ context.Context, r providertest.Request) providertest.Fault {
			if r.Submit != nil && writes.Add(1) == 1 {
				return providertest.Fault{Release: release}
			}
			return providertest.Fault{}
		})
		r := start(t, me, nil, clientOf(t, faulty, &provider.Limiter{}))
		r.Set("s", a("only", 1))
		r.Ready()
		r.requireSynced("s")
		r.Remove("s")
		r.requireSynced("s")
		require.Empty(t, memory.Sets())

		close(release)
		faulty.Wait()
		require.Len(t, memory.Sets(), 2)
		elapse(period * 5 / 4)
		assert.Empty(t, memory.Sets())
		assert.Empty(t, r.Guarded())
	})
}

func TestARemovalAfterARestartWaitsForTheUnclaimedRecords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := leftBehind(t, 1)
		r := start(t, me, nil, z.client)
		r.Remove(host(0))
		assert.Equal(t, reconcile.Pending, r.Status(host(0)).State)
		r.Ready()
		require.ErrorIs(t, r.wait(host(0)).Err(), changeset.ErrGuarded)

		r.Remove("later")
		require.ErrorIs(t, r.wait("later").Err(), changeset.ErrGuarded, "the record may as well be this one's")
		r.Set("known", a("known", 1))
		r.requireSynced("known")
		r.Remove("known")
		r.requireSynced("known")

		r.ConfirmDeletions(r.Guarded())
		r.requireSynced(host(0), "later")
		assert.Empty(t, z.Sets())
	})
}

func TestANameMovesToAChildZoneWithoutAGap(t *testing.T) {
	for title, childFault := range map[string]func(providertest.Request) error{
		"unreadable": func(providertest.Request) error { return io.ErrUnexpectedEOF },
		"refusing":   rejectAddress("10.0.0.1", "10.0.0.2"),
	} {
		synctest.Test(t, func(t *testing.T) {
			parent, child := inMemory(t, nil), namedInMemory(t, a("sub", 0).Key().Name, nil)
			setAll := func(r running, address int) {
				r.setHosts(0, 2, 1)
				r.Set("app", a("app.sub", address))
				r.Ready()
				elapse(time.Hour)
			}
			before := start(t, me, nil, parent.client)
			setAll(before, 1)
			before.stop()

			child.refuse(childFault)
			r := start(t, me, nil, parent.client, child.client)
			setAll(r, 1)
			assert.Contains(t, parent.records(), "app.sub A 10.0.0.1", title)
			setAll(r, 2)
			assert.Contains(t, parent.records(), "app.sub A 10.0.0.2", "%s: the copy is kept current", title)
			assert.NotEqual(t, reconcile.Synced, r.Status("app").State, title)

			child.refuse(nil)
			setAll(r, 3)
			assert.Equal(t, []string{"app.sub A 10.0.0.3"}, child.records(), title)
			assert.Contains(t, parent.records(), "app.sub A 10.0.0.3", "%s: nobody asks the child yet", title)
			r.requireSynced("app")

			parent.Put(record("sub", changeset.NS, "ns.example.net"))
			elapse(2 * period)
			assert.Equal(t, []string{"h0 A 10.0.0.1", "h1 A 10.0.0.1", "sub NS ns.example.net."}, parent.records(), title)
			r.requireSynced("app")
		})
	}
}

func TestADelegatedNameStaysInTheParentUntilItHasLandedInTheChild(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		parent, child := inMemory(t, nil), namedInMemory(t, a("sub", 0).Key().Name, nil)
		before := start(t, me, nil, parent.client)
		before.Set("app", a("app.sub", 1))
		before.Ready()
		before.requireSynced("app")
		before.stop()

		parent.Put(record("sub", changeset.NS, "ns.example.net"))
		child.failWrites(io.ErrUnexpectedEOF)
		r := start(t, me, nil, parent.client, child.client)
		r.Set("app", a("app.sub", 1))
		r.Ready()
		elapse(time.Hour)
		assert.Contains(t, parent.records(), "app.sub A 10.0.0.1")

		child.refuse(nil)
		elapse(6 * time.Minute)
		assert.Equal(t, []string{"sub NS ns.example.net."}, parent.records())
		r.requireSynced("app")
	})
}

func TestEverythingMeansAllZonesForWhatASetDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		com, net := inMemory(t, nil), namedInMemory(t, changeset.MustParseName("example.net"), nil)
		inNet := changeset.Must(changeset.New("www.example.net", changeset.A, 60, "192.0.2.1"))
		r := start(t, me, nil, com.client, net.client)
		r.Ready()
		for _, sets := range [][]changeset.RRSet{{a("www", 1), inNet}, {a("www", 1)}} {
			r.Set("s", sets...)
			r.requireSynced("s")
		}
		assert.Empty(t, net.Sets())

		r.Set("s", a("www", 1), inNet)
		r.requireSynced("s")
		r.Set("s")
		require.ErrorIs(t, r.wait("s").Err(), changeset.ErrGuarded)
		assert.Len(t, r.Guarded(), 2, "together they are everything")
		r.stop()

		restarted := start(t, me, nil, com.client, net.client)
		restarted.Set("s", a("www", 1))
		restarted.Ready()
		elapse(time.Minute)
		assert.Equal(t, []changeset.Key{inNet.Key()}, restarted.Guarded(), "unclaimed keys are judged zone by zone")
	})
}

func TestARemovalAfterARestartWaitsForWhatAKeepOfEverythingSpares(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := leftBehind(t, 2)
		r := start(t, me, nil, z.client)
		r.Keep(host(1))
		r.Remove(host(0))
		r.Ready()
		require.ErrorContains(t, r.wait(host(0)).Err(), "Keep without names")
		r.setHosts(1, 2, 1)
		r.requireSynced(host(0))
		assert.Equal(t, []string{"h1 A 10.0.0.1"}, z.records())
	})
}

func TestARemovalLeavesWhatAnotherSourceHasKeptSince(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z, name := leftBehind(t, 1), a(host(0), 1).Key().Name
		r := start(t, me, nil, z.client)
		r.Keep("old", name)
		r.Remove("old")
		r.Keep("new", name)
		r.Ready()
		r.requireSynced("old")
		elapse(time.Hour)
		assert.Len(t, z.records(), 1)
	})
}

func TestRemovedSourcesAreForgottenWhileTheGuardHoldsOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, me, nil, leftBehind(t, 1).client)
		r.Ready()
		elapse(time.Minute)
		r.Set("brief", a("brief", 1))
		r.Remove("brief")
		elapse(3 * day)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		assert.Empty(t, maps.Collect(r.Watch(ctx)))
	})
}

func TestACopyInTheParentIsTakenUpAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		parent, child := inMemory(t, nil), namedInMemory(t, a("sub", 0).Key().Name, nil)
		before := start(t, me, nil, parent.client)
		before.Set("app", a("app.sub", 1))
		before.Ready()
		before.requireSynced("app")
		before.stop()

		r := start(t, me, nil, parent.client, child.client)
		r.Set("app", a("app.sub", 1))
		r.Ready()
		r.requireSynced("app")
		r.Set("app")
		require.ErrorIs(t, r.wait("app").Err(), changeset.ErrGuarded)
		r.Set("app", a("app.sub", 2))
		for _, key := range r.Status("app").Keys {
			require.NoError(t, key.Err, "its deletion is no longer held")
		}
		r.requireSynced("app")
		assert.Equal(t, []string{"app.sub A 10.0.0.2"}, parent.records())
	})
}

func TestAConfirmedDeletionNeedsNoSecondConsentAfterARestore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := leftBehind(t, 20)
		backup := z.Sets()
		r := start(t, me, nil, z.client)
		r.Ready()
		elapse(time.Minute)
		require.Len(t, r.Guarded(), 20)
		r.ConfirmDeletions(r.Guarded())
		elapse(time.Minute)
		require.Empty(t, z.records())

		z.Put(backup...)
		elapse(2 * period)
		assert.Empty(t, z.records())
	})
}

func TestRenamesThatAreRefusedOneByOneDeleteNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, nil)
		r := start(t, me, nil, z.client)
		r.setHosts(0, 50, 1)
		r.Ready()
		elapse(time.Minute)
		z.rejectBad()
		for n := range 50 {
			r.Set(host(n), a(fmt.Sprint("bad", n), 1))
		}
		elapse(time.Hour)
		assert.Len(t, z.records(), 50)

		// A source that changes again has its deletion looked at by itself.
		r.Set(host(0), a("bad0", 2))
		r.Resync()
		elapse(time.Hour)
		assert.Len(t, z.records(), 50)
	})
}
