package reconcile_test

// These tests are about what one source or zone must not suffer for the others.

import (
	"context"
	"fmt"
	"io"
	"runtime"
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

func otherZone(n int) changeset.Name {
	return changeset.MustParseName(fmt.Sprintf("z%d.example.net", n))
}

func otherZones(t *testing.T, n int, limiter *provider.Limiter) (clients []*provider.Client) {
	for i := range n {
		clients = append(clients, namedInMemory(t, otherZone(i), limiter).client)
	}
	return clients
}

func TestASourceThatKeepsChangingStarvesNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := &provider.Limiter{Writes: rate.NewLimiter(rate.Every(3*time.Second), 1)}
		z := inMemory(t, limiter)
		r := start(t, me, nil, append(otherZones(t, 2, limiter), z.client)...)
		r.Ready()
		churn := func(from, to int) {
			for n := from; n < to; n++ {
				for i := range 2 {
					r.Set(fmt.Sprint("busy", i), changeset.Must(changeset.New(fmt.Sprint("h", n, ".", otherZone(i)), changeset.A, 60, "192.0.2.1")))
				}
				r.Set("hot", a("hot", n))
				elapse(2 * time.Second)
			}
		}
		churn(0, 30)
		assert.GreaterOrEqual(t, len(z.takeWrites()), 5, "the source itself gets its zone's turns")
		r.Set("healthy", a("healthy", 1))
		churn(30, 36)
		assert.Equal(t, reconcile.Synced, r.Status("healthy").State)
	})
}

// slowToPlan is a backend whose plans take time, as large ones do.
type slowToPlan struct{ provider.Backend }

func (b slowToPlan) Info() provider.Info {
	info := b.Backend.Info()
	info.Rules.Normalize = func(set changeset.RRSet) (changeset.RRSet, error) {
		time.Sleep(20 * time.Millisecond)
		return set, nil
	}
	return info
}

// The source changes in step with the limiter, so that each turn comes after its old write has been
// taken back, and before the new one is on offer.
func TestAZoneKeepsItsTurnWhileItIsPlannedAgain(t *testing.T) {
	const step, steps = 3 * time.Second, 20
	synctest.Test(t, func(t *testing.T) {
		limiter := &provider.Limiter{Writes: rate.NewLimiter(rate.Every(step), 1)}
		z := inMemory(t, limiter)
		r := start(t, me, nil, append(otherZones(t, 1, limiter), clientOf(t, slowToPlan{z.backend}, limiter))...)
		r.Ready()
		elapse(time.Minute)
		for n := range steps {
			r.Set("hot", a("hot", n))
			elapse(10 * time.Millisecond)
			r.Set("busy", changeset.Must(changeset.New(fmt.Sprint("h.", otherZone(0)), changeset.A, 60, fmt.Sprint("192.0.2.", n))))
			elapse(step - 10*time.Millisecond)
		}
		assert.Len(t, z.takeWrites(), steps/2, "the two zones take turns")
	})
}

func TestAZoneThatIsPlannedAgainDelaysNoOtherWhereNothingIsPaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := &provider.Limiter{}
		quiet := namedInMemory(t, otherZone(0), limiter)
		r := start(t, me, &reconcile.Options{Debounce: time.Millisecond, MaxDelay: time.Millisecond},
			quiet.client, clientOf(t, slowToPlan{inMemory(t, limiter).backend}, limiter))
		r.Ready()
		elapse(time.Minute)
		for n := range 50 {
			r.Set("hot", a("hot", n))
			r.Set("quiet", changeset.Must(changeset.New(fmt.Sprint("h.", otherZone(0)), changeset.A, 60, fmt.Sprint("192.0.2.", n))))
			elapse(7 * time.Millisecond)
		}
		assert.Len(t, quiet.takeWrites(), 50)
	})
}

func TestOtherZonesAreNoNewsToASource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, me, nil, inMemory(t, nil).client)
		r.setHosts(0, 100, 1)
		r.Ready()
		elapse(time.Minute)
		var reports atomic.Int64
		go func() {
			for range r.Watch(t.Context()) {
				reports.Add(1)
			}
		}()
		unreadable := namedInMemory(t, otherZone(20), nil)
		unreadable.refuse(func(providertest.Request) error { return io.ErrUnexpectedEOF })
		for _, client := range append(otherZones(t, 20, nil), unreadable.client) {
			elapse(time.Second)
			require.NoError(t, r.AddZone(client))
		}
		elapse(time.Hour)
		assert.Equal(t, int64(100), reports.Load(), "each is reported when the watch starts")
	})
}

func allocated(do func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc)
}

func TestASetCostsTheSameAmongManyZones(t *testing.T) {
	cost := func(zones int) float64 {
		r, err := reconcile.New(append(otherZones(t, zones, nil), inMemory(t, nil).client), me, nil)
		require.NoError(t, err)
		return allocated(func() {
			for n := range 1000 {
				r.Set("s", a("h", n))
			}
		})
	}
	assert.Less(t, cost(500), 1.5*cost(50))
}

func TestWaitingForALargeSourceCostsLittle(t *testing.T) {
	cost := func(wait func(running)) (bytes float64) {
		synctest.Test(t, func(t *testing.T) {
			memory := providertest.NewMemory(zone, &providertest.MemoryOptions{Limits: changeset.Cost{Changes: 100}})
			r := start(t, me, nil, clientOf(t, memory, &provider.Limiter{Writes: rate.NewLimiter(1, 1)}))
			var sets []changeset.RRSet
			for n := range 4000 {
				sets = append(sets, a(host(n), 1))
			}
			r.Set("large", sets...)
			r.Ready()
			bytes = allocated(func() { wait(r) })
			require.Equal(t, 4000, r.Stats()[0].Synced)
		})
		return bytes
	}
	assert.Less(t, cost(func(r running) { r.wait("large") }), 1.1*cost(func(running) { elapse(2 * time.Minute) }))
}

func TestRemovingUnknownSourcesTakesBoundedMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, nil)
		z.refuse(func(providertest.Request) error { return io.ErrUnexpectedEOF })
		r := start(t, me, nil, z.client)
		r.Ready()
		for n := range 30_000 {
			r.Remove(host(n))
		}
		remembered := 0
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		for range r.Watch(ctx) {
			remembered++
		}
		assert.Equal(t, 10_000, remembered)
		assert.Equal(t, reconcile.Pending, r.Status(host(29_999)).State, "its records may be in the zone")

		z.refuse(nil)
		r.requireSynced(host(29_999), host(0))
	})
}

func TestARenameAfterAnOutageTakesLinearWork(t *testing.T) {
	cost := func(n int) (bytes float64) {
		synctest.Test(t, func(t *testing.T) {
			var isDown atomic.Bool
			memory := providertest.NewMemory(zone, &providertest.MemoryOptions{Limits: changeset.Cost{Changes: 100}})
			network := providertest.NewFaulty(memory, func(context.Context, providertest.Request) (f providertest.Fault) {
				if isDown.Load() {
					f.Err = &provider.Error{Kind: provider.ErrUnavailable}
				}
				return f
			})
			r := start(t, me, nil, clientOf(t, network, &provider.Limiter{Writes: rate.NewLimiter(1, 1)}))
			r.Set("s", named("old", 0, n)...)
			r.Ready()
			r.requireSynced("s")
			isDown.Store(true)
			r.Set("s", named("new", 0, n)...)
			elapse(time.Minute)
			isDown.Store(false)
			bytes = allocated(func() { elapse(period) })
			r.requireSynced("s")
		})
		return bytes
	}
	// Scheduling moves each figure by a third, so the sizes are far apart. Quadratic work gives about 60.
	growth := cost(5000) / cost(500)
	t.Logf("ten times the keys take %.0f times the memory", growth)
	assert.Less(t, growth, 23.0)
}
