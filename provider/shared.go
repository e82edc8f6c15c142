package provider

// This file has what the three kinds of shared request have in common.

import (
	"cmp"
	"context"
	"time"

	"github.com/dnsbatch/dnsbatch/provider/internal/backoff"
)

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

// The default grace is enough for a healthy server's reply, and ends well before a process
// that was asked to stop is killed.
const defaultGrace, noGrace = 5 * time.Second, -1

// withGrace returns a context that outlives parent by an [ApplyOptions.Grace].
func withGrace(parent context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	grace = cmp.Or(grace, defaultGrace)
	if grace < 0 {
		return parent, func() {}
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() {
		_ = backoff.Sleep(ctx, grace) // ends early if the write does
		cancel()
	})
	return ctx, func() { stop(); cancel() }
}
