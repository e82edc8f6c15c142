package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/pprof"
	"slices"
	"sync"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
)

// measureReconciler times one changed source in a small zone and in a large one.
func measureReconciler(ctx context.Context, s sizes) (findings, error) {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()

	var loops []*loop
	for _, n := range []int{s.of(1000), s.of(100_000)} {
		l, err := startLoop(ctx, &running, n)
		if err != nil {
			return findings{}, err
		}
		loops = append(loops, l)
	}
	const changesPerRound = 200
	rounds := s.rounds(15)
	for range rounds {
		for _, l := range loops {
			runtime.GC()
			for range changesPerRound {
				if err := l.changeOne(ctx); err != nil {
					return findings{}, err
				}
			}
		}
	}

	t := table{
		title: "The reconciler: one changed source",
		note: fmt.Sprintf("From `Set` until `Wait` returns, on providertest.Memory with a debounce of 1 ns and one set per source. "+
			"%s changes to random sources, in %d interleaved rounds, each after a garbage collection.", count(rounds*changesPerRound), rounds),
		header: []string{"Sets", "Median", "99th percentile"},
	}
	for _, l := range loops {
		slices.Sort(l.took)
		t.add(count(l.sets), duration(median(l.took)), duration(l.took[len(l.took)*99/100]))
	}
	small, large := loops[0], loops[1]
	what := fmt.Sprintf("One changed source in the reconciler: time at %s sets over %s", count(large.sets), count(small.sets))
	crowds, err := measureCrowdedNames(ctx, s)
	return findings{tables: []table{t, crowds}, targets: []target{atMost(what, ratio(median(large.took), median(small.took)), 2, "×")}}, err
}

// A loop is a running reconciler, whose sources are named after their one set.
type loop struct {
	sets       int
	client     *provider.Client
	reconciler *reconcile.Reconciler
	random     *rand.Rand
	took       []time.Duration
}

// startLoop returns once the zone holds all n sets.
func startLoop(ctx context.Context, running *sync.WaitGroup, n int) (*loop, error) {
	sets, err := rrsets(tripleHosts(n))
	if err != nil {
		return nil, err
	}
	client, err := provider.NewClient(providertest.NewMemory(changeset.MustParseName(zoneName), nil), &provider.Limiter{}, nil)
	if err != nil {
		return nil, err
	}
	r, err := reconcile.New([]*provider.Client{client}, changeset.Policy{Owner: owner}, &reconcile.Options{Debounce: time.Nanosecond})
	if err != nil {
		return nil, err
	}
	for i, set := range sets {
		r.Set(host(i), set)
	}
	r.Ready()
	running.Go(func() {
		pprof.Do(ctx, pprof.Labels("step", stepName("reconciler", n)), func(ctx context.Context) {
			_ = r.Start(ctx) // It fails only when it is called twice.
		})
	})
	for i := range sets {
		status, err := r.Wait(ctx, host(i))
		if err = cmp.Or(err, status.Err()); err != nil {
			return nil, err
		}
	}
	return &loop{sets: n, client: client, reconciler: r, random: seeded(1)}, nil
}

func (l *loop) changeOne(ctx context.Context) error {
	source := host(l.random.IntN(l.sets))
	// No set has had these addresses, so every call is a change.
	set, err := changeset.New(source, changeset.A, ttl, addresses(4*(l.sets+len(l.took)), 3)...)
	if err != nil {
		return err
	}

	start := time.Now()
	l.reconciler.Set(source, set)
	status, err := l.reconciler.Wait(ctx, source)
	l.took = append(l.took, time.Since(start))

	if err = cmp.Or(err, status.Err()); err != nil {
		return err
	}
	live, err := l.client.Get(ctx, set.Key())
	if err == nil && !live.Equal(set) {
		return fmt.Errorf("%s was reported as synced before it was written", source)
	}
	return err
}
