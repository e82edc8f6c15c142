package provider

import (
	"context"
	"fmt"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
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

	// The rest are for Apply itself, and mostly for callers who go on with other work
	// while it runs, as a controller does. Update and the value calls ignore them.

	// OnPacked is called, from Apply's goroutine, before the first write, with what
	// [Client.Estimate] would have had to pack the plan a second time for. If it returns
	// an error, nothing is sent and Apply returns that error.
	OnPacked func(Estimate) error
	// OnResults is called, from Apply's goroutine, with the results that are new since
	// its last call. Each key of the report comes once, as soon as it has its result.
	OnResults func([]Result)
	// Withdraw is called, from Apply's goroutine, before each write and each wait. It returns
	// keys that are no longer wanted. Their groups are not sent any more. Those without a
	// result are skipped with [ErrWithdrawn], or are Unknown if they may have landed.
	Withdraw func() []changeset.Key
	// Retry says that the changes have failed before, and that the caller has a schedule
	// for trying them. They then share no request with other callers' changes, and take
	// turns with those instead. A write that gets no reply is not sent again.
	Retry bool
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
// A key that no longer suits the zone fails with [ErrConflict].
//
// Concurrent calls share requests, and each keeps its own report. A call that is
// cancelled leaves a request that it shares, which goes on for the others.
func (c *Client) Apply(ctx context.Context, plan changeset.Changeset, o *ApplyOptions) (Report, error) {
	return c.newRun(plan, o).apply(ctx)
}

// failOutdated judges a saved plan again. Credentials that may only write must rely on the
// conditions of their writes.
func (r *run) failOutdated(ctx context.Context) {
	keys := r.plan.Needs()
	if len(keys) == 0 {
		return
	}
	current, err := r.client.readZoneOr(ctx, keys)
	var outdated []changeset.Held
	if err == nil {
		outdated, err = r.plan.Outdated(current, r.client.Rules())
	}
	if err != nil && !isKind(err, ErrDenied) {
		r.stopped = err
	}
	for _, h := range outdated {
		if t := r.ledger.taskOf(h.Key); t != nil {
			r.ledger.finish(t, Failed, t.because(h.Key, &Error{Kind: ErrConflict, Err: h.Err}))
		}
	}
	r.tellDone()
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
