package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"
)

// sizes scales a run down from the standard one.
type sizes struct {
	shrink      int
	fixedRounds int // zero leaves each section its own number
}

func (s sizes) of(standard int) int { return max(standard/s.shrink, 1) }

func (s sizes) rounds(standard int) int { return cmp.Or(s.fixedRounds, standard) }

// A step is one timed operation. Its name is also its label in a CPU profile.
type step struct {
	name string
	run  func() error
}

// A trial builds an input, untimed, and returns the steps to time on it. The
// input lives no longer than the steps: were one side's left on the heap, the
// collector would run less often for the next.
type trial func() ([]step, error)

// A sample is the cost of one run of a step.
type sample struct {
	took   time.Duration
	bytes  uint64
	allocs uint64
}

// samples holds the runs of each step, by its name.
type samples map[string][]sample

// interleave runs the trials in turn, so that a slow spell of the machine falls
// on all of them.
func interleave(ctx context.Context, rounds int, trials ...trial) (samples, error) {
	all := samples{}
	for range rounds {
		for _, prepare := range trials {
			if err := all.add(ctx, prepare); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

func (all samples) add(ctx context.Context, prepare trial) error {
	steps, err := prepare()
	if err != nil {
		return err
	}
	for _, s := range steps {
		one, err := s.measure(ctx)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		all[s.name] = append(all[s.name], one)
	}
	return nil
}

func (s step) measure(ctx context.Context) (one sample, err error) {
	var before, after runtime.MemStats
	runtime.GC()
	pprof.Do(ctx, pprof.Labels("step", s.name), func(context.Context) {
		runtime.ReadMemStats(&before)
		start := time.Now()
		err = s.run()
		one.took = time.Since(start)
		runtime.ReadMemStats(&after)
	})
	one.bytes, one.allocs = after.TotalAlloc-before.TotalAlloc, after.Mallocs-before.Mallocs
	return one, err
}

// median returns the median of each of a step's costs.
func (all samples) median(name string) sample {
	var times []time.Duration
	var bytes, allocs []uint64
	for _, s := range all[name] {
		times, bytes, allocs = append(times, s.took), append(bytes, s.bytes), append(allocs, s.allocs)
	}
	return sample{median(times), median(bytes), median(allocs)}
}

func median[T ~int64 | ~uint64](values []T) T {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func ratio[T ~int | ~int64 | ~uint64](a, b T) float64 { return float64(a) / float64(b) }

// heldBytes returns the heap that stays in use for what build returns.
func heldBytes[T any](build func() (T, error)) (int64, error) {
	before := liveHeap()
	held, err := build()
	after := liveHeap()
	runtime.KeepAlive(held)
	return after - before, err
}

func liveHeap() int64 {
	// The second collection empties the pools, which survive one.
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
