package provider

import (
	"context"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A ticket is what the queue remembers of one run from offer to offer.
type ticket struct {
	offer    *offer
	requests int
	tries    attempts
	// lastFault is the zone's fault that the run is waiting out, and answersThen
	// was health.answers at the time.
	lastFault   error
	answersThen int
	// company, if not zero, is the most offers that may be in the run's next request.
	company int
	// waitedOut counts the shared requests that were refused for a reason that may pass.
	waitedOut int
	// mayLandLate has the keys whose write got an unproven refusal. Only the queue's
	// goroutine uses it.
	mayLandLate map[changeset.Key]bool
	// callers has the contexts of the Updates that the run writes for, if they are several.
	callers []context.Context
	// exposed says that a write of the run is in flight, has landed or may have.
	exposed, recalled bool
}

func (t *ticket) gotThrough() {
	t.tries = attempts{}
	t.lastFault = nil
	t.company = 0
}

// refusalWaitedOut leaves out a lost reply, which the keys in doubt tell of themselves.
func (t *ticket) refusalWaitedOut() error {
	if classified(t.lastFault) == nil {
		return nil
	}
	return t.lastFault
}

func hasEnded(ctx context.Context) bool { return ctx.Err() != nil }

func (t *ticket) allCallersEnded() error {
	if len(t.callers) == 0 || slices.ContainsFunc(t.callers, func(ctx context.Context) bool { return !hasEnded(ctx) }) {
		return nil
	}
	return context.Canceled
}

// writeFor has a run stop for the contexts of those whose changes it writes.
func (q *queue) writeFor(t *ticket, writers []*update) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, u := range writers {
		t.callers = append(t.callers, u.ctx)
	}
}

// recall keeps a run from ever writing. It reports false if it is too late for that.
func (q *queue) recall(t *ticket) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if t.exposed {
		return false
	}
	t.recalled = true
	if t.offer != nil {
		q.dismissIfEndedLocked(t.offer)
	}
	return true
}

// noteLanded says that a read has shown a lost write of the run to have landed.
func (q *queue) noteLanded(t *ticket) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.health.answered()
	t.gotThrough()
}
