package changeset_test

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// manyToMany has n sets that point to one name, which has n routed sets.
func manyToMany(n int, pointer string) []changeset.RRSet {
	return slices.Concat(many(n, "p%d"+pointer), many(n, "t#%d"+a1))
}

// work is what a diff allocates, which grows as its time does and can be asserted.
func work(t *testing.T, current, desired []changeset.RRSet) float64 {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	cs := diff(t, current, desired, forcePrune)
	runtime.ReadMemStats(&after)
	require.Len(t, cs.Groups(), len(current)+len(desired))
	return float64(after.TotalAlloc - before.TotalAlloc)
}

func TestManyPointersToManySiblingsTakeLinearWork(t *testing.T) {
	for _, pointer := range []string{" A ->t", " MX 1 t.example.com"} {
		small, large := manyToMany(100, pointer), manyToMany(1000, pointer)
		assert.Less(t, work(t, large, nil), 15*work(t, small, nil), "deleting%s", pointer)
		assert.Less(t, work(t, nil, large), 15*work(t, nil, small), "creating%s", pointer)
	}
}

func TestManyPointersToManySiblingsStayInOrder(t *testing.T) {
	const n = 40
	// waitedFor counts the groups of the other side that each group of one side waits for.
	waitedFor := func(cs changeset.Changeset, waiterIsTarget bool) (counts []int) {
		reach := make([]map[int]bool, 2*n)
		for _, g := range cs.Groups() {
			reach[g.ID] = map[int]bool{}
			for _, id := range g.After {
				maps.Copy(reach[g.ID], reach[id])
			}
			if isTarget := g.Keys()[0].SetID != ""; isTarget == waiterIsTarget {
				counts = append(counts, len(reach[g.ID]))
			} else {
				reach[g.ID][g.ID] = true
			}
		}
		return counts
	}
	for _, pointer := range []string{" A ->t", " MX 1 t.example.com"} {
		all := manyToMany(n, pointer)
		assert.Equal(t, slices.Repeat([]int{n}, n), waitedFor(diff(t, nil, all, forcePrune), false), "creating%s", pointer)
		assert.Equal(t, slices.Repeat([]int{n}, n), waitedFor(diff(t, all, nil, forcePrune), true), "deleting%s", pointer)
	}
}

func BenchmarkManyAliasesToManySiblings(b *testing.B) {
	for _, n := range []int{100, 1000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			current := manyToMany(n, " A ->t")
			for b.Loop() {
				_, err := changeset.Diff(zone, current, nil, forcePrune)
				require.NoError(b, err)
			}
		})
	}
}

func TestALongChainOfTargetsIsHeldWithLinearWork(t *testing.T) {
	allocated := func(n int) uint64 {
		var chain []changeset.RRSet
		for i := range n {
			chain = append(chain, set(fmt.Sprintf("h%d A ->h%d", i, i+1)))
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		cs := diff(t, chain, chain[:1], forcePrune)
		runtime.ReadMemStats(&after)
		require.Len(t, cs.Held(), n-1)
		return after.TotalAlloc - before.TotalAlloc
	}
	assert.Less(t, allocated(2000), 15*allocated(200))
}
