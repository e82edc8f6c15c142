package changeset_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// largeZone has three addresses in each set, and a different third in every stride-th.
func largeZone(order []int, stride int) []changeset.RRSet {
	address := func(n int) string { return fmt.Sprintf("10.%d.%d.%d", n>>16, n>>8&255, n&255) }
	sets := make([]changeset.RRSet, len(order))
	for at, i := range order {
		third := 4*i + 2
		if stride > 0 && i%stride == 0 {
			third++
		}
		sets[at] = changeset.Must(changeset.New(fmt.Sprintf("h%d.example.com", i), changeset.A, 60, address(4*i), address(4*i+1), address(third)))
	}
	return sets
}

func BenchmarkDiff(b *testing.B) {
	for _, c := range []struct {
		name   string
		stride int
		owner  string
	}{{"few", 100, ""}, {"owner", 100, "me"}, {"all", 1, ""}} {
		for _, n := range []int{100_000, 1_000_000} {
			b.Run(fmt.Sprint(c.name, "/", n), func(b *testing.B) {
				rng, policy := rand.New(rand.NewPCG(1, 0)), changeset.Policy{Prune: &changeset.Prune{}, Owner: c.owner}
				creation, err := changeset.Diff(zone, nil, largeZone(rng.Perm(n), 0), policy)
				require.NoError(b, err)
				var current []changeset.RRSet
				for _, change := range creation.Changes() {
					current = append(current, changeset.Must(changeset.FromSpec(change.New().Spec())))
				}
				desired := largeZone(rng.Perm(n), c.stride)
				b.ReportAllocs()
				for b.Loop() {
					b.StopTimer()
					runtime.GC()
					b.StartTimer()
					cs, err := changeset.Diff(zone, current, desired, policy)
					require.NoError(b, err)
					require.Equal(b, n/c.stride, cs.Len())
				}
			})
		}
	}
}
