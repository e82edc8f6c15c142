package main

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
)

// A crowdedLoad gives many sources a set each, where those could get in each other's way.
type crowdedLoad struct {
	name    string
	sources int
	set     func(i int) changeset.Spec
	// isTaken says that the zone has each set already, and without a marker.
	isTaken bool
}

func crowdedLoads() []crowdedLoad {
	spec := func(name, id string) changeset.Spec {
		return changeset.Spec{Name: name, Type: changeset.A, SetID: id, TTL: ttl, Values: []string{"192.0.2.1"}}
	}
	return []crowdedLoad{
		{name: "Sources that share a key", sources: 8000, set: func(int) changeset.Spec { return spec(host(0), "") }},
		{name: "Sets at one name", sources: 5000, set: func(i int) changeset.Spec { return spec(host(0), strconv.Itoa(i)) }},
		{name: "Keys that are held", sources: 1500, set: func(i int) changeset.Spec { return spec(host(i), "") }, isTaken: true},
	}
}

func measureCrowdedNames(ctx context.Context, s sizes) (table, error) {
	t := table{
		title:  "The reconciler: many sources",
		note:   "All sources are set and waited for, and then removed and waited for.",
		header: []string{"Load", "Sources", "Median", "A tenth as many", "Growth"},
	}
	for _, load := range crowdedLoads() {
		n := s.of(load.sources)
		all, err := interleave(ctx, s.rounds(7), func() ([]step, error) {
			return []step{
				{"tenth", func() error { return load.run(ctx, max(n/10, 1)) }},
				{"whole", func() error { return load.run(ctx, n) }},
			}, nil
		})
		if err != nil {
			return t, fmt.Errorf("%s: %w", load.name, err)
		}
		whole, tenth := all.median("whole").took, all.median("tenth").took
		t.add(load.name, count(n), duration(whole), duration(tenth), times(ratio(whole, tenth)))
	}
	return t, nil
}

func (load crowdedLoad) run(ctx context.Context, n int) error {
	memory := providertest.NewMemory(changeset.MustParseName(zoneName), nil)
	client, err := provider.NewClient(memory, &provider.Limiter{}, nil)
	if err != nil {
		return err
	}
	r, err := reconcile.New([]*provider.Client{client}, changeset.Policy{Owner: "bench"}, &reconcile.Options{Debounce: time.Millisecond})
	if err != nil {
		return err
	}
	want := reconcile.Synced
	for i := range n {
		set := changeset.Must(changeset.FromSpec(load.set(i)))
		r.Set(host(i), set)
		if load.isTaken {
			memory.Put(set)
			want = reconcile.Failed
		}
	}
	r.Ready()

	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { _ = r.Start(ctx) }) // It fails only when it is called twice.
	if err := awaitAll(ctx, r, n, want); err != nil {
		return err
	}
	for i := range n {
		r.Remove(host(i))
	}
	return awaitAll(ctx, r, n, reconcile.Synced)
}

func awaitAll(ctx context.Context, r *reconcile.Reconciler, n int, want reconcile.State) error {
	for i := range n {
		status, err := r.Wait(ctx, host(i))
		if err != nil {
			return err
		}
		if status.State != want {
			return fmt.Errorf("%s is %s, and should be %s", host(i), status.State, want)
		}
	}
	return nil
}
