package reconcile_test

import (
	"runtime"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/route53"
)

// Each of these loads takes a reconciler from its start until it has done with n of a thing.
var loads = map[string]struct {
	n   int
	run func(t *testing.T, r running, z *watched, n int)
}{
	"sources that share a key": {8000, func(t *testing.T, r running, z *watched, n int) {
		for i := range n {
			r.Set(host(i), a("shared", 1))
		}
		for i := range n {
			r.requireSynced(host(i))
		}
		for i := range n {
			r.Remove(host(i))
		}
		elapse(time.Minute)
		require.Empty(t, z.Sets())
	}},
	"sets at one name": {5000, func(t *testing.T, r running, _ *watched, n int) {
		for i := range n {
			r.Set(host(i), changeset.Must(route53.Routed(a("shared", i), strconv.Itoa(i), route53.Weighted(1))))
		}
		elapse(time.Hour)
		require.Equal(t, n, r.Stats()[0].Synced)
	}},
	"keys that are held": {1500, func(t *testing.T, r running, z *watched, n int) {
		for i := range n {
			z.Put(a(host(i), 9))
		}
		r.Resync()
		elapse(time.Minute)
		r.setHosts(0, n, 1)
		elapse(time.Hour)
		require.Equal(t, n, r.Stats()[0].Failed)
	}},
}

// A test cannot rely on time, so this one goes by memory. examples/benchmarks has the times.
func TestWorkGrowsLinearly(t *testing.T) {
	if testing.Short() {
		t.Skip("it is long")
	}
	for title, load := range loads {
		allocated := func(n int) float64 {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			synctest.Test(t, func(t *testing.T) {
				z := inMemory(t, nil)
				r := start(t, me, nil, z.client)
				r.Ready()
				load.run(t, r, z, n)
			})
			runtime.ReadMemStats(&after)
			return float64(after.TotalAlloc - before.TotalAlloc)
		}
		growth := allocated(load.n) / allocated(load.n/10)
		assert.Less(t, growth, 15.0, title)
		t.Logf("%s: ten times as many allocate %.1f times as much", title, growth)
	}
}
