package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/backoff"
)

// ApplyOptions adjusts [Client.Apply]. Nil, and each zero field, means none.
type ApplyOptions struct {
	// Progress is called, from Apply's goroutine, at the start, before each
	// wait, and whenever keys have been settled. It must return quickly and
	// not write, since other writers may be waiting behind it.
	Progress func(Progress)
	// Propagation is how long to wait, after the last write, for every server
	// of the zone to have the changes, where the provider can tell. See
	// [ErrNotPropagated].
	Propagation time.Duration
	// Grace is how long a write in flight may go on once the context has ended,
	// so that its keys need not be left Unknown.
	Grace time.Duration
}

// Progress is the state of a running [Client.Apply].
type Progress struct {
	// Done counts the keys that have their result, out of Total. Held keys are
	// in neither.
	Done, Total int
	// Requests is the number of write requests so far.
	Requests int
	// Wait, if not zero, is a pause that starts now, for the limiter or a retry.
	Wait time.Duration
	// LeastTime is the time that the rate limits need for what is left.
	LeastTime time.Duration
}

// Apply submits plan: packed, paced and retried. A group that the provider
// refuses fails alone, with those that depend on it, and the rest land.
//
// The report has a result for every changed or held key, also when Apply is
// cancelled or returns an error. The error is nil only if all were applied; it
// matches each key's error with [errors.Is].
func (c *Client) Apply(ctx context.Context, plan changeset.Changeset, o *ApplyOptions) (Report, error) {
	r := c.newRun(plan, o)
	r.read = func(ctx context.Context, keys []changeset.Key) (map[changeset.Key]changeset.RRSet, error) {
		sets, err := c.lookup(ctx, keys, fewestRequests)
		return byKey(sets), err
	}
	return r.apply(ctx)
}

// A run is the state of one Apply.
type run struct {
	client  *Client
	options ApplyOptions
	plan    changeset.Changeset
	// read returns at least the live sets at keys.
	read func(context.Context, []changeset.Key) (map[changeset.Key]changeset.RRSet, error)

	batches [][]*task
	tasks   []task // by group ID
	held    []changeset.Held
	polls   []func(context.Context) (bool, error)
	// lostReceipt says that the last write to land left nothing to poll.
	lostReceipt bool

	progress Progress
	// unsent is what the batches after the present one will take.
	unsent struct{ requests, changes int }
	tries  attempts
	// stopped, once set, is why nothing more is sent.
	stopped error
	// full, once set, fails every group that would grow the zone.
	full         error
	fullRefusals int
	// maxGroups, once set, caps the batches for a zone that is slow or nearly full.
	maxGroups int
	// took is the time that the last write spent at the server, and timedOut that
	// of the last one that timed out.
	took, timedOut time.Duration
	suspicion
}

// A task is a group on its way.
type task struct {
	*changeset.Group
	keys   []changeset.Key
	status Status // empty while pending
	err    error
	// doubt is the error of a write that may have carried the group, or may yet.
	doubt error
}

func (t *task) settled() bool { return t.status != "" }

func (c *Client) newRun(plan changeset.Changeset, o *ApplyOptions) *run {
	r := &run{client: c, plan: plan, options: *cmp.Or(o, &ApplyOptions{})}
	batches, tooLarge := c.split(plan)
	r.held = append(plan.Held(), tooLarge...)
	groups := 0
	for _, batch := range batches {
		groups += len(batch)
	}
	r.tasks = make([]task, groups)
	for _, batch := range batches {
		tasks := make([]*task, len(batch))
		for i := range batch {
			t := &r.tasks[batch[i].ID]
			t.Group, t.keys, tasks[i] = &batch[i], batch[i].Keys(), t
			r.progress.Total += len(t.keys)
		}
		r.batches = append(r.batches, tasks)
	}
	return r
}

func (r *run) apply(ctx context.Context) (Report, error) {
	if err := r.client.Check(r.plan); err != nil {
		r.stopped = err
		return r.report(), err
	}
	changes := make([]int, len(r.batches))
	for i := 0; r.options.Progress != nil && i < len(changes); i++ {
		changes[i] = r.client.cost(batchOf(r.batches[i])).Changes
		r.unsent.requests++
		r.unsent.changes += changes[i]
	}
	r.announce(0)
	for i, tasks := range r.batches {
		r.unsent.requests--
		r.unsent.changes -= changes[i]
		r.deliver(ctx, tasks)
	}
	report := r.report()
	return report, errors.Join(report.err(), r.awaitPropagation(ctx))
}

// Check returns the error with which [Client.Apply] would refuse a plan that was
// made for another zone. It makes no request.
func (c *Client) Check(plan changeset.Changeset) error {
	switch id := c.info.Rules.ZoneID; {
	case c.backend == nil:
		return errZeroClient
	case plan.Zone().IsZero():
	case plan.Zone() != c.Zone():
		return fmt.Errorf("the plan is for the zone %s, not %s", plan.Zone(), c.Zone())
	case plan.ZoneID() != "" && plan.ZoneID() != id:
		return fmt.Errorf("the plan is for another zone named %s: %q, not %q", c.Zone(), plan.ZoneID(), id)
	}
	return nil
}

// finish gives a pending task its result. While an earlier write may still
// land, nothing short of Applied is certain.
func (r *run) finish(t *task, status Status, err error) {
	if t.settled() {
		return
	}
	if t.doubt != nil && status != Applied {
		status, err = Unknown, doubtful(t.doubt, err)
	}
	t.status, t.err = status, err
	r.progress.Done += len(t.keys)
}

// doubtful keeps the kind of the later error out of reach of errors.Is, since a
// kind promises that nothing was applied.
func doubtful(doubt, later error) error {
	if later == nil || errors.Is(later, doubt) {
		return fmt.Errorf("the write may have landed: %w", doubt)
	}
	if classified(later) != nil {
		later = errors.New(later.Error())
	}
	return fmt.Errorf("the write may have landed: %w; since then: %w", doubt, later)
}

func (r *run) announce(wait time.Duration) {
	if r.options.Progress == nil {
		return
	}
	p, l := r.progress, r.client.limiter
	p.Wait, p.LeastTime = wait, l.leastTime(r.unsent.requests, r.unsent.changes)
	if wait > 0 {
		// The buckets are empty, so no burst will help.
		p.LeastTime = wait + l.steadyTime(r.unsent.requests, r.unsent.changes)
	}
	r.options.Progress(p)
}

func (r *run) report() Report {
	results := make([]Result, 0, r.progress.Total+len(r.held))
	notSent := fmt.Errorf("not sent: %w", cmp.Or(r.stopped, errors.New("the run ended early")))
	for i := range r.tasks {
		t := &r.tasks[i]
		r.finish(t, Skipped, notSent)
		for _, key := range t.keys {
			results = append(results, Result{key, t.status, t.err})
		}
	}
	for _, h := range r.held {
		results = append(results, Result{h.Key, Held, h.Err})
	}
	slices.SortFunc(results, func(a, b Result) int { return a.Key.Compare(b.Key) })
	return Report{results, r.progress.Requests}
}

// pollInterval suits providers that take up to a minute.
const pollInterval = 2 * time.Second

func (r *run) awaitPropagation(ctx context.Context) error {
	if r.options.Propagation <= 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, r.options.Propagation)
	defer cancel()
	for polls := r.polls; len(polls) > 0; {
		var done bool
		err := r.client.retryRead(ctx, PollRequest, func(ctx context.Context) (err error) {
			done, err = polls[0](ctx)
			return err
		})
		switch {
		case err == nil && done:
			polls = polls[1:]
		case err == nil:
			err = backoff.Sleep(ctx, pollInterval)
		}
		if err != nil {
			return fmt.Errorf("%w: %w", ErrNotPropagated, err)
		}
	}
	if r.lostReceipt && r.client.info.Propagates {
		return fmt.Errorf("%w: the reply to the last write was lost, so there is nothing to poll", ErrNotPropagated)
	}
	return nil
}
