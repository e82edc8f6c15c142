package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/sched"
)

// A call is one plan in the writer's hands.
type call struct {
	client *Client
	offer  *sched.Offer
	// It is sent only while ctx lasts, and waited for while inFlight does.
	ctx, inFlight context.Context
	options       ApplyOptions
	// snapshot, if not nil, is the copy of the zone that it was planned on.
	snapshot *Snapshot
	// tooLarge has the keys that fit no request.
	tooLarge []changeset.Held
	// writers has the contexts of the Updates that it is merged from. Replaced is closed once
	// another call has taken its place, or none will.
	writers  []context.Context
	replaced chan struct{}
	// onResults, if not nil, takes the results as they come, in place of the fields below.
	onResults func([]sched.Result)
	wake      chan struct{}
	// reading has the reads that are made for it alone, and so end with it.
	reading sync.WaitGroup

	results []Result
	// unsettled counts those of them that are to be sent again after a race.
	unsettled int
	stopped   error
	// sent has the writes that it was in, by their numbers. Those that applied it move to writes.
	sent   map[int]*write
	writes []*write
	// hasSwaps is for check, and mustCheckAgain says that such a call has had to wait since.
	hasSwaps, mustCheckAgain bool
}

func (c *Client) newCall(ctx, inFlight context.Context, plan changeset.Changeset, terms sched.Terms) *call {
	batches, tooLarge := c.split(plan)
	return &call{
		client: c, offer: sched.NewOffer(batches, c.info.Rules.Sizer, terms), ctx: ctx, inFlight: inFlight,
		tooLarge: tooLarge, wake: make(chan struct{}, 1), sent: map[int]*write{},
	}
}

func (c *call) hasCallbacks() bool { return c.options.Progress != nil || c.options.Withdraw != nil }

// add hands the call to the writer, and reports whether it is on hold until its check.
func (c *call) add(hold bool) bool {
	c.hasSwaps = len(c.swaps()) > 0
	hold = hold || c.hasSwaps || c.client.room.isInQuestion(c.growth())
	c.client.writer.tell(func(z *sched.Zone) {
		if c.offer.Hold = hold; !c.offer.IsDone() {
			c.client.writer.calls[c.offer] = c
			z.Offer(c.offer)
		}
	})
	return hold
}

// errOutdated ends a call that has the change of an Update whose caller has left.
var errOutdated = errors.New("one of its callers has left")

// obstacleLocked returns why c must not be sent, although its goroutine may not have heard yet.
func (c *call) obstacleLocked() error {
	switch {
	case c.ctx.Err() != nil:
		return c.ctx.Err()
	case len(c.writers) > 0 && allHaveEnded(c.writers):
		return context.Canceled
	case slices.ContainsFunc(c.writers, hasEnded) && !c.offer.IsExposed():
		return errOutdated
	}
	return nil
}

func (c *call) takeLocked(results []sched.Result) {
	defer signal(c.wake)
	if c.snapshot != nil {
		c.snapshot.recordLanded(results)
	}
	if c.onResults != nil {
		c.mustCheckAgain = c.mustCheckAgain || c.hasSwaps && slices.ContainsFunc(results, func(r sched.Result) bool { return !r.IsFinal })
		c.onResults(results)
		return
	}
	for _, r := range results {
		if w := c.sent[r.Request]; w != nil {
			c.writes = append(c.writes, w)
			delete(c.sent, r.Request)
		}
		status, err := statusOf(r)
		if c.offer.Races && mayHaveLostARace(status, err) {
			c.unsettled += len(r.Keys)
		}
		for _, key := range r.Keys {
			c.results = append(c.results, Result{Key: key, Status: status, Err: err, WasInPlace: status == Applied && r.Request == 0})
		}
	}
}

// statusOf goes by the rule that while a write may still land, nothing short of Applied is certain.
func statusOf(r sched.Result) (Status, error) {
	switch {
	case r.Outcome == sched.Applied:
		return Applied, nil
	case r.Doubt != nil && r.Outcome == sched.Withdrawn:
		return Unknown, doubtful(r.Doubt, nil)
	case r.Doubt != nil:
		return Unknown, doubtful(r.Doubt, r.Err)
	case r.Outcome == sched.Skipped || r.Outcome == sched.Withdrawn:
		return Skipped, r.Err
	}
	return Failed, r.Err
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

// await returns once every group has its result. Meanwhile it makes the caller's callbacks.
func (c *call) await(total int) {
	w := c.client.writer
	stop := func(z *sched.Zone) { z.Stop(c.offer, interrupted(c.ctx.Err(), c.offer.LastFault)) }
	ended, graceEnded := c.ctx.Done(), c.inFlight.Done()
	for isDone := c.isDone(); !isDone; {
		select {
		case <-c.wake:
			isDone = c.callBack(total)
		case <-ended:
			ended = nil
			w.tell(stop)
		case <-graceEnded:
			graceEnded = nil
			w.abandon(c)
		}
	}
	c.reading.Wait()
}

// isDone is false while there are results that the caller has not heard of.
func (c *call) isDone() bool {
	c.client.writer.mu.Lock()
	defer c.client.writer.mu.Unlock()
	return c.offer.IsDone() && len(c.wake) == 0
}

// callBack lets the call go on afterwards, if the writer has put it on hold for that.
func (c *call) callBack(total int) (isDone bool) {
	w := c.client.writer
	w.mu.Lock()
	isDone, wasHeld, progress := c.offer.IsDone(), c.offer.Hold, c.progressLocked(total)
	w.mu.Unlock()
	if !c.hasCallbacks() {
		return isDone
	}
	if c.options.Progress != nil {
		c.options.Progress(progress)
	}
	if !isDone {
		c.withdrawAsAsked(wasHeld)
	}
	return isDone
}

func (c *call) withdrawAsAsked(endHold bool) {
	var keys []changeset.Key
	if c.options.Withdraw != nil {
		keys = c.options.Withdraw()
	}
	c.client.writer.tell(func(*sched.Zone) {
		c.offer.Hold = c.offer.Hold && !endHold
		c.withdrawLocked(keys)
	})
}

func (c *call) withdrawLocked(keys []changeset.Key) {
	for _, key := range keys {
		c.client.writer.zone.End(c.offer, key, sched.Withdrawn, ErrWithdrawn)
	}
}

func (c *call) progressLocked(total int) Progress {
	w, limiter := c.client.writer, c.client.limiter
	p := Progress{Done: len(c.results) - c.unsettled, Total: total, Requests: c.offer.Requests}
	if c.options.Progress == nil || c.offer.IsDone() {
		return p
	}
	batches, changes := c.offer.Unsent()
	p.LeastTime = limiter.leastTime(batches, changes)
	if p.Wait = max(time.Until(w.waitEnds), time.Until(w.zone.ResumeAt(c.offer)), 0); p.Wait > 0 {
		p.LeastTime = p.Wait + limiter.steadyTime(batches, changes) // the buckets are empty, so no burst will help
	}
	return p
}
