package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/sched"
)

// ApplyOptions adjusts [Client.Apply]. Nil, and each zero field, means the default.
type ApplyOptions struct {
	// Progress is called, from Apply's goroutine, at the start, before each
	// wait, and whenever keys have got their results. It should return quickly, as
	// the call's next write waits for it.
	Progress func(Progress)
	// Propagation is how long to wait, after the last write, for every server
	// of the zone to have the changes, where the provider can tell. The default is
	// not to wait. A call with nothing to write waits too: for all that the zone has or,
	// on Route 53, for this client's last write. See [ErrNotPropagated].
	Propagation time.Duration
	// Grace is how long a write in flight may go on once the context has ended,
	// so that its keys need not be left Unknown. The default is 5 seconds, and a
	// negative one is none.
	Grace time.Duration
	// Withdraw is called, from Apply's goroutine, before each write and each wait. It returns
	// keys that are no longer wanted. Their groups are not sent any more. Those without a
	// result are skipped with [ErrWithdrawn], or are Unknown if they may have landed.
	// The search through a request that was shared with other callers does not wait for it.
	// Update and the value calls ignore it.
	Withdraw func() []changeset.Key
}

// Progress is the state of a running [Client.Apply].
type Progress struct {
	// Done counts the keys that have their result, out of Total. Held keys are
	// in neither.
	Done, Total int
	// Requests is the number of write requests that the call has been in so far.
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
//
// A plan that was read from JSON may be old, so Apply first reads the zone and judges it again.
// A key that no longer suits the zone fails with [ErrConflict]. One that is proved to be as the plan
// wants it is applied with no write, so a plan that was cut short can be applied again.
//
// If another owner changes a shared set first, Apply reads the zone again and joins its share to
// what is there, up to [Options.MaxBusyAttempts] times in a row.
//
// Concurrent calls share requests, and each keeps its own report. A call that is
// cancelled leaves a request that it shares, which goes on for the others.
func (c *Client) Apply(ctx context.Context, plan changeset.Changeset, o *ApplyOptions) (Report, error) {
	return c.apply(ctx, plan, o, nil)
}

// apply is given the snapshot that plan was made on, if any.
func (c *Client) apply(ctx context.Context, plan changeset.Changeset, o *ApplyOptions, s *Snapshot) (Report, error) {
	options, terms := *cmp.Or(o, &ApplyOptions{}), sched.Terms{}
	if err := c.Check(plan); err != nil {
		var results []Result
		for _, g := range plan.Groups() {
			for _, key := range g.Keys() {
				results = append(results, Result{Key: key, Status: Skipped, Err: fmt.Errorf("not sent: %w", err)})
			}
		}
		return newReport(results, plan.Held(), 0), err
	}
	if s != nil {
		terms.Backoff = s.backoff()
	}
	inFlight, cancel := withGrace(ctx, options.Grace)
	defer cancel()
	terms.Races = plan.Shares() != nil
	sent := c.newCall(ctx, inFlight, plan, terms)
	sent.options, sent.snapshot = options, s
	report := sent.run(plan, func() {})
	if terms.Races {
		report = sent.settleRaces(plan, report)
	}
	if len(sent.writes) == 0 && sent.stopped == nil {
		return report, errors.Join(report.err(), c.writes.awaitEarlier(ctx, changeset.Key{}, options.Propagation))
	}
	return report, errors.Join(report.err(), c.writes.await(ctx, sent.writes, options.Propagation))
}

// run takes a call from its start to its report. It calls onAdded once the writer has it.
func (c *call) run(plan changeset.Changeset, onAdded func()) Report {
	w, total := c.client.writer, c.offer.Keys()
	c.results = make([]Result, 0, total)
	if c.options.Progress != nil {
		w.mu.Lock()
		start := c.progressLocked(total)
		w.mu.Unlock()
		c.options.Progress(start)
	}
	needs := plan.Needs()
	isHeld := c.add(len(needs) > 0 || c.options.Withdraw != nil)
	defer w.tell(func(z *sched.Zone) { // in case a callback panics
		if !c.offer.IsDone() {
			z.Stop(c.offer, context.Canceled)
		}
	})
	onAdded()
	if len(needs) > 0 {
		c.check(c.judgeAgain(plan, needs))
	} else if isHeld {
		c.check(nil)
	}
	if c.options.Withdraw != nil {
		c.withdrawAsAsked(true)
	}
	c.await(total)
	w.mu.Lock()
	requests := c.offer.Requests
	c.stopped = c.offer.Stopped
	w.mu.Unlock()
	return newReport(c.results, append(plan.Held(), c.tooLarge...), requests)
}

// Check returns the error with which [Client.Apply] would refuse a plan that was
// made for another zone, or with a credential that may see another. It makes no request.
func (c *Client) Check(plan changeset.Changeset) error {
	switch id, credential := c.info.Rules.ZoneID, c.info.Rules.Credential; {
	case c.backend == nil:
		return errZeroClient
	case plan.Zone().IsZero():
		return nil // the zero Changeset suits any zone
	case plan.Zone() != c.Zone():
		return fmt.Errorf("the plan is for the zone %s, not %s", plan.Zone(), c.Zone())
	case plan.ZoneID() != "" && plan.ZoneID() != id:
		return fmt.Errorf("the plan is for another zone named %s: %q, not %q", c.Zone(), plan.ZoneID(), id)
	case plan.Credential() != "" && credential != "" && plan.Credential() != credential:
		return fmt.Errorf("the plan was made with %q, and %q may reach another view of %s: "+
			"use the same key, or name the view both when planning and when applying", plan.Credential(), credential, c.Zone())
	}
	return nil
}
