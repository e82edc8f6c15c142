package provider

// This file has what the kinds of shared request have in common.

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"
)

// whileAnyLasts returns the context of a request that several callers share. It has the values
// of the first. A caller who is alone lends its deadline too, as if it made the request itself.
func whileAnyLasts(contexts []context.Context) (context.Context, context.CancelFunc) {
	if len(contexts) == 1 {
		return contexts[0], func() {}
	}
	shared, cancel := context.WithCancel(context.WithoutCancel(contexts[0]))
	var ended atomic.Int64
	stops := mapSlice(contexts, func(ctx context.Context) func() bool {
		return context.AfterFunc(ctx, func() {
			if ended.Add(1) == int64(len(contexts)) {
				cancel()
			}
		})
	})
	return shared, func() {
		for _, stop := range stops {
			stop()
		}
		cancel()
	}
}

func hasEnded(ctx context.Context) bool { return ctx.Err() != nil }

func allHaveEnded(contexts []context.Context) bool {
	return !slices.ContainsFunc(contexts, func(ctx context.Context) bool { return ctx.Err() == nil })
}

// The default grace is enough for a healthy server's reply, and ends well before a process
// that was asked to stop is killed.
const defaultGrace = 5 * time.Second

// withGrace returns a context that outlives parent by an [ApplyOptions.Grace].
func withGrace(parent context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	grace = cmp.Or(grace, defaultGrace)
	if grace < 0 {
		return parent, func() {}
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() {
		_ = sleep(ctx, grace) // ends early if the write does
		cancel()
	})
	return ctx, func() { stop(); cancel() }
}

// sleep waits for d, or until ctx ends, and returns ctx's error.
func sleep(ctx context.Context, d time.Duration) error { return sleepOrWake(ctx, d, nil) }

func sleepOrWake(ctx context.Context, d time.Duration, wake <-chan struct{}) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-wake:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// signal wakes whoever waits on a channel with room for one, without blocking.
func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

func mapSlice[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func setOf[T comparable](items []T) map[T]bool {
	set := map[T]bool{}
	for _, item := range items {
		set[item] = true
	}
	return set
}
