package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/backoff"
)

// send submits tasks until they are settled or the run stops. It gives up
// only on a refusal that names no group, and returns that with the tasks that
// the refused request held.
func (r *run) send(ctx context.Context, tasks []*task) (refused []*task, refusal error) {
	for {
		if tasks = r.sendable(tasks); len(tasks) == 0 {
			return nil, nil
		}
		if r.maxGroups > 0 && len(tasks) > r.maxGroups {
			for len(tasks) > 0 {
				n := min(cmp.Or(r.maxGroups, len(tasks)), len(tasks))
				r.deliver(ctx, tasks[:n])
				tasks = tasks[n:]
			}
			return nil, nil
		}
		receipt, err := r.submit(ctx, tasks)
		switch {
		case r.stopped != nil:
		case err == nil:
			r.accept(ctx, tasks, receipt)
		case classified(err) == nil:
			r.recoverLostReply(ctx, tasks, err)
		case isKind(err, ErrThrottled), isKind(err, ErrUnavailable):
			r.pause(ctx, tasks, err)
		case isKind(err, ErrUnusable):
			r.stop(tasks, err)
		case !r.explain(ctx, tasks, err):
			return tasks, err
		}
		r.announce(0)
	}
}

// sendable returns the pending tasks, after settling those that can no longer land.
func (r *run) sendable(tasks []*task) []*task {
	if r.stopped != nil {
		return nil
	}
	pending := make([]*task, 0, len(tasks))
	for _, t := range tasks {
		r.skipIfStranded(t)
		if r.full != nil && t.growsZone() {
			r.finish(t, Failed, r.full)
		}
		if !t.settled() {
			pending = append(pending, t)
		}
	}
	return pending
}

// strandedError names the key at the root of a chain of skipped ones.
type strandedError struct{ root Result }

func (e *strandedError) Error() string { return "it needs " + e.root.String() }
func (e *strandedError) Unwrap() error { return e.root.Err }

func (r *run) skipIfStranded(t *task) {
	for _, id := range t.After {
		needed := &r.tasks[id]
		if !needed.settled() || needed.status == Applied {
			continue
		}
		stranded, ok := errors.AsType[*strandedError](needed.err)
		if !ok {
			stranded = &strandedError{Result{needed.keys[0], needed.status, needed.err}}
		}
		r.finish(t, Skipped, stranded)
	}
}

func (t *task) growsZone() bool {
	growth := 0
	for _, c := range t.Changes {
		if c.Old().IsZero() {
			growth++
		} else if c.Action() == changeset.Delete {
			growth--
		}
	}
	return growth > 0
}

func batchOf(tasks []*task) changeset.Batch {
	batch := make(changeset.Batch, len(tasks))
	for i, t := range tasks {
		batch[i] = *t.Group
	}
	return batch
}

// submit makes one write. If it cannot even try, it stops the run.
func (r *run) submit(ctx context.Context, tasks []*task) (receipt Receipt, err error) {
	c, batch := r.client, batchOf(tasks)
	event := RequestEvent{Kind: WriteRequest, Cost: c.cost(batch)}
	if c.options.OnRequest != nil {
		_, event.Fill, _ = c.info.Rules.Sizer.Measure(batch)
	}
	queued := time.Now()
	release, err := c.limiter.takeTurn(ctx, turnKey{c.Zone(), c.info.Rules.ZoneID})
	if err == nil {
		defer release()
		err = c.limiter.waitWrite(ctx, event.Cost.Changes, r.announce)
	}
	if err != nil {
		r.stopped = err
		return Receipt{}, err
	}
	ctx, cancel := withGrace(ctx, r.options.Grace)
	defer cancel()
	r.progress.Requests++
	err = c.observe(event, queued, func() (err error) {
		start := time.Now()
		receipt, err = c.backend.Submit(ctx, SubmitRequest{batch})
		r.took = time.Since(start)
		return err
	})
	return receipt, err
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

func (r *run) accept(ctx context.Context, tasks []*task, receipt Receipt) {
	r.tries, r.refusals = attempts{}, 0
	if len(tasks) == r.maxGroups && r.took < max(r.timedOut/4, time.Second) {
		r.maxGroups *= 2 // it was not the size after all
	}
	if receipt.Poll != nil {
		r.polls, r.lostReceipt = append(r.polls, receipt.Poll), false
	}
	var unconfirmed []*task
	for _, t := range tasks {
		if slices.ContainsFunc(receipt.Unconfirmed, t.touches) {
			unconfirmed = append(unconfirmed, t)
		} else {
			r.finish(t, Applied, nil)
		}
	}
	r.confirm(ctx, unconfirmed)
}

func (t *task) touches(key changeset.Key) bool {
	return slices.ContainsFunc(t.Changes, func(c changeset.Change) bool { return c.Key() == key })
}

// pause waits before tasks are sent again. If it is not to be, it stops the run.
func (r *run) pause(ctx context.Context, tasks []*task, cause error) {
	wait, err := r.tries.next(r.client, cause)
	if err != nil && ctx.Err() == nil {
		r.stop(tasks, err)
		return
	}
	r.announce(wait)
	if ended := backoff.Sleep(ctx, wait); ended != nil {
		r.stopped = interrupted(ended, cause)
	}
}

// stop fails the tasks in hand. The report gives the others as skipped.
func (r *run) stop(tasks []*task, err error) {
	for _, t := range tasks {
		r.finish(t, Failed, err)
	}
	r.stopped = err
}

// recoverLostReply settles what a read can of a write with an unknown outcome,
// and leaves pending what is safe to send again.
func (r *run) recoverLostReply(ctx context.Context, tasks []*task, cause error) {
	for _, t := range tasks {
		t.doubt = cause
	}
	if timeout, ok := errors.AsType[net.Error](cause); ok && timeout.Timeout() {
		// The same batch would take a slow server as long again.
		r.maxGroups, r.timedOut = max(len(tasks)/2, 1), r.took
	}
	wait, final := r.tries.next(r.client, cause)
	r.announce(wait)
	if ended := backoff.Sleep(ctx, wait); ended != nil {
		r.stopped = ended
		return
	}
	landed, err := r.settleDoubts(ctx, tasks)
	for _, t := range tasks {
		// The first write may be slow rather than lost, and only a condition
		// keeps the two from both landing.
		if !t.conditional() {
			r.finish(t, Unknown, err)
		}
	}
	if final != nil && !landed {
		r.stopped = fmt.Errorf("an earlier write failed: %w", final)
	}
}

func (t *task) conditional() bool {
	return !slices.ContainsFunc(t.Changes, func(c changeset.Change) bool { return !c.Conditional() })
}
