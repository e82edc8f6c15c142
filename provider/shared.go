package provider

// This file has what the three kinds of shared request have in common.

import (
	"context"
	"sync"
	"time"

	"github.com/dnsbatch/dnsbatch/provider/internal/backoff"
)

// gatherTime is how long the client waits for callers that it has just released
// together. They come back with their next step within microseconds of each other,
// and without this the first of them would take a request for itself.
const gatherTime = time.Millisecond

// A crowd knows when several callers last came, or were released, at once. A caller who is
// alone never makes one, and so never waits.
type crowd struct {
	mu    sync.Mutex
	until time.Time
}

// expect says that that many callers will go on at a time.
func (c *crowd) expect(callers int, at time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if until := at.Add(gatherTime); callers > 1 && until.After(c.until) {
		c.until = until
	}
}

// gather waits for callers that have just been released. It ends with ctx, which
// should be that of a caller who waits, so that no goroutine outlasts the callers.
func (c *crowd) gather(ctx context.Context) {
	c.mu.Lock()
	wait := time.Until(c.until)
	c.mu.Unlock()
	if wait <= gatherTime { // a longer wait is for callers that are not released yet
		_ = backoff.Sleep(ctx, wait) // whoever has left is dealt with next
	}
}

// A party is the callers that are in one request. The request goes on while any of
// them stays. Whoever owns the party locks it.
type party struct {
	ctx     context.Context
	cancel  context.CancelFunc
	members int
}

// newParty takes its context's values from the first member. A member who is alone
// lends its deadline too, as if it made the request itself.
func newParty(first context.Context, members int) *party {
	if members > 1 {
		first = context.WithoutCancel(first)
	}
	ctx, cancel := context.WithCancel(first)
	return &party{ctx, cancel, members}
}

// leave reports whether the caller was the last. The request then ends promptly,
// and that caller does best to wait for its true result.
func (p *party) leave() (wasLast bool) {
	p.members--
	if p.members == 0 {
		p.cancel()
	}
	return p.members == 0
}

// withGrace returns a context that outlives parent by grace.
func withGrace(parent context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	if grace <= 0 {
		return parent, func() {}
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() {
		_ = backoff.Sleep(ctx, grace) // ends early if the write does
		cancel()
	})
	return ctx, func() { stop(); cancel() }
}
