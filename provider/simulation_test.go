package provider_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
)

var (
	seedCount = flag.Uint64("seeds", 300, "number of seeds for TestSimulation")
	firstSeed = flag.Uint64("first-seed", 0, "first seed for TestSimulation")
)

func seedsToRun() uint64 {
	if testing.Short() {
		return *seedCount / 10
	}
	return *seedCount
}

// TestSimulation runs three owners and an outside writer on a few shared names,
// under every fault at once. Everything in it, the timing too, follows from the seed.
func TestSimulation(t *testing.T) {
	seen := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+seedsToRun(); seed++ {
		passed := t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				for event, n := range simulate(t, seed).tally {
					seen[event] += n
				}
			})
		})
		require.True(t, passed, "replay with: go test ./provider -run TestSimulation -first-seed %d -seeds 1", seed)
	}
	t.Log(seen)
	if seedsToRun() >= 100 {
		for _, event := range []string{"applied", "held", "failed", "skipped", "unknown", "landed after its report"} {
			assert.Positive(t, seen[event], "the simulation never saw: %s", event)
		}
	}
}

func TestSimulationReplays(t *testing.T) {
	for seed := range uint64(6) {
		var runs [2][]state
		for i := range runs {
			synctest.Test(t, func(t *testing.T) { runs[i] = simulate(t, seed).history })
		}
		require.Equal(t, runs[0], runs[1], "seed %d", seed)
	}
}

const simulatedNames = 6

var owners = []string{"red", "green", "blue"}

func simulate(t *testing.T, seed uint64) *witness {
	w := newWitness(t, seed)
	var actors sync.WaitGroup
	for i, owner := range owners {
		rng := rand.New(rand.NewPCG(seed, uint64(i)))
		actors.Go(func() {
			var rounds []*providertest.Faulty
			for range 4 {
				rounds = append(rounds, w.faultyRound(owner, rng))
			}
			for _, round := range rounds {
				round.Wait()
			}
		})
	}
	actors.Go(func() {
		rng := rand.New(rand.NewPCG(seed, 99))
		for range 8 {
			pause(t.Context(), rng, 3*time.Second)
			w.meddle(rng)
		}
	})
	actors.Wait()
	w.requireHonestFailures()
	w.requireConvergence(rand.New(rand.NewPCG(seed, 100)))
	return w
}

// pause waits a time that no other goroutine is likely to, which fixes their order.
func pause(ctx context.Context, rng *rand.Rand, most time.Duration) {
	select {
	case <-time.After(time.Duration(1 + rng.Int64N(int64(most)))):
	case <-ctx.Done():
	}
}

func randomSet(rng *rand.Rand, name int, t changeset.Type) changeset.RRSet {
	value := map[changeset.Type]string{changeset.A: "192.0.2.%d", changeset.TXT: "t%d", changeset.CNAME: "c%d.example.net"}[t]
	// Names that start with a digit are listed before the markers, the rest after.
	label := fmt.Sprint([]string{"n", "0"}[name%2], name)
	return changeset.Must(changeset.New(label+".example.com", t, 60, fmt.Sprintf(value, rng.IntN(2))))
}

func randomSets(rng *rand.Rand, name int) (sets []changeset.RRSet) {
	for _, t := range [][]changeset.Type{nil, nil, {changeset.A}, {changeset.TXT}, {changeset.A, changeset.TXT}, {changeset.CNAME}}[rng.IntN(6)] {
		sets = append(sets, randomSet(rng, name, t))
	}
	return sets
}

func randomFault(rng *rand.Rand) providertest.Fault {
	switch rng.IntN(16) {
	case 0:
		return fault(provider.ErrThrottled)
	case 1:
		return fault(provider.ErrUnavailable)
	case 2:
		return providertest.Fault{Err: io.ErrUnexpectedEOF}
	case 3:
		return providertest.Fault{LoseReply: true}
	case 6:
		return providertest.Fault{Err: &provider.Error{UnprovenKind: provider.ErrRejected, Transient: true}, LoseReply: rng.IntN(2) == 0}
	case 4, 5:
		return providertest.Fault{Delay: time.Duration(1 + rng.Int64N(int64(6*time.Second)))}
	}
	return providertest.Fault{}
}

// faultyRound is one life of an owner's process, which may end at any point.
func (w *witness) faultyRound(owner string, rng *rand.Rand) *providertest.Faulty {
	var desired []changeset.RRSet
	for name := range simulatedNames {
		desired = append(desired, randomSets(rng, name)...)
	}
	r := w.newRound(owner)
	faulty := providertest.NewFaulty(r, func(ctx context.Context, _ providertest.Request) providertest.Fault {
		pause(ctx, rng, 300*time.Millisecond)
		return randomFault(rng)
	})
	client, err := provider.NewClient(faulty, &provider.Limiter{}, &provider.Options{MaxAttempts: 3})
	if err != nil {
		w.t.Error(err)
		return faulty
	}
	client.SetRandom(rng.Float64)

	ctx, cancel := context.WithTimeout(w.t.Context(), time.Duration(1+rng.Int64N(int64(12*time.Second))))
	defer cancel()
	plan, err := client.Plan(ctx, desired, changeset.Policy{Owner: owner, Prune: &changeset.Prune{Force: true}, Overwrite: rng.IntN(4) == 0})
	if err == nil {
		report, err := client.Apply(ctx, plan, nil)
		w.checkReport(r, plan, report, err)
	}
	return faulty
}

// meddle is the outside writer. It adds and removes sets of its own, and edits
// and deletes the owners'.
func (w *witness) meddle(rng *rand.Rand) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := w.now()
	set := randomSet(rng, rng.IntN(simulatedNames), []changeset.Type{changeset.A, changeset.TXT}[rng.IntN(2)])
	key := set.Key()
	_, besideCNAME := now[changeset.Key{Name: key.Name, Type: changeset.CNAME}]
	old, exists := now[key]
	if exists {
		w.server.remove(old)
		delete(w.outsiders, key)
	}
	if !besideCNAME && (!exists || rng.IntN(2) == 0) {
		w.server.add(set)
		w.outsiders[key] = now.owner(key) == ""
		w.planted[key] = w.planted[key] || !exists
	}
	w.lastWriter[key] = nil
	w.history = append(w.history, w.server.state())
}

// requireConvergence gives each name to one owner, without faults.
func (w *witness) requireConvergence(rng *rand.Rand) {
	for key, set := range w.now() {
		if w.outsiders[key] {
			w.server.remove(set)
		}
	}
	clear(w.outsiders)
	w.history = append(w.history, w.server.state())
	desired := map[string][]changeset.RRSet{}
	for name := range simulatedNames {
		owner := owners[rng.IntN(len(owners))]
		desired[owner] = append(desired[owner], randomSets(rng, name)...)
	}
	// The first turn frees the names, the second fills them, the third finds nothing.
	for turn := range 3 {
		for _, owner := range owners {
			client, err := provider.NewClient(w.newRound(owner), &provider.Limiter{}, nil)
			require.NoError(w.t, err)
			client.SetRandom(rng.Float64)
			wanted := desired[owner]
			if turn == 0 {
				// A held set protects what it would replace, so owners who want
				// each other's names must let go first.
				wanted = slices.DeleteFunc(slices.Clone(wanted), func(set changeset.RRSet) bool {
					return w.now()[set.Key()].IsZero() || w.now().owner(set.Key()) != owner
				})
			}
			plan, err := client.Plan(w.t.Context(), wanted, changeset.Policy{Owner: owner, Prune: &changeset.Prune{Force: true}})
			require.NoError(w.t, err)
			_, err = client.Apply(w.t.Context(), plan, nil)
			require.NoError(w.t, err)
			require.False(w.t, turn == 2 && plan.Len() > 0, "%s", plan)
		}
	}
	all := slices.Concat(slices.Collect(maps.Values(desired))...)
	require.Len(w.t, w.now(), 2*len(all))
	for _, set := range all {
		require.True(w.t, set.Equal(w.now()[set.Key()]), "%s", set)
	}
}
