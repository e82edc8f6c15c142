package provider

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/backoff"
)

// work is the queue's goroutine.
func (q *queue) work() {
	for {
		ctx, cancel := context.WithCancel(context.Background())
		resumeAt, ok := q.beginWait(cancel)
		if ok && backoff.Sleep(ctx, time.Until(resumeAt)) == nil {
			q.client.crowd.gatherWrites(ctx)
			q.sendNext(ctx)
		}
		cancel()
		if !ok {
			return
		}
	}
}

// beginWait returns when the zone's pause ends. It reports false if there is no
// work, and the goroutine must then end.
func (q *queue) beginWait(stop context.CancelFunc) (resumeAt time.Time, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.awaitedChanges = 0
	if q.open == 0 {
		q.untried, q.searches, q.stopWaiting = nil, nil, nil
		return time.Time{}, false
	}
	q.stopWaiting = stop
	return q.health.resumeAt, true
}

// sendNext makes one request, unless ctx ends first because every caller has left.
func (q *queue) sendNext(ctx context.Context) {
	c, queued := q.client, time.Now()
	release, err := c.limiter.takeTurn(ctx, turnKey{c.Zone(), c.info.Rules.ZoneID})
	if err != nil {
		return
	}
	defer release()

	// The request is chosen again after each wait, so that it takes what has come.
	var r *request
	err = c.limiter.waitWrite(ctx, q.sizeNext(), q.announce, func(paid int) (owed int) {
		r, owed = q.startIfPaid(paid)
		return owed
	})
	switch {
	case r != nil:
		q.send(r, queued)
	case err != nil && ctx.Err() == nil:
		q.dismissNext(err)
	}
}

func (q *queue) sizeNext() (changes int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.awaitedChanges = q.chooseLocked().cost.Changes
	return q.awaitedChanges
}

func (q *queue) dismissNext(err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, o := range q.chooseLocked().offers {
		q.answerLocked(o, answer{kind: notSent, err: err})
	}
}

// startIfPaid puts the next request in flight if it has no more changes than the
// limiter has been paid for. Otherwise it returns how many are owed.
func (q *queue) startIfPaid(paid int) (started *request, owed int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	r := q.chooseLocked()
	if len(r.offers) == 0 {
		return nil, 0
	}
	if r.cost.Changes > paid {
		q.awaitedChanges = r.cost.Changes
		return nil, r.cost.Changes - paid
	}
	r.party = newParty(r.offers[0].inFlight, len(r.offers))
	for _, o := range r.offers {
		o.party = r.party
		r.wasExposed = append(r.wasExposed, o.ticket.exposed)
		o.ticket.exposed = true
		o.ticket.requests++
	}
	q.searchIsOwed = r.search == nil && len(q.searches) > 0
	if r.search != nil {
		q.searches = append(q.searches[1:], r.search)
	}
	return r, 0
}

func (q *queue) send(r *request, queued time.Time) {
	defer r.party.cancel()
	c, batch := q.client, r.batch()
	event := RequestEvent{Kind: WriteRequest, Cost: r.cost}
	// Measuring can be as dear as encoding, so it is done while the request is in flight.
	var measuring sync.WaitGroup
	if c.options.OnRequest != nil {
		measuring.Go(func() { _, event.Fill, _ = c.info.Rules.Sizer.Measure(batch) })
	}
	replied := c.writes.begin(batch)
	var receipt Receipt
	var took time.Duration
	err := c.observe(&event, queued, func() (err error) {
		start := time.Now()
		receipt, err = c.backend.Submit(r.party.ctx, SubmitRequest{batch})
		took = time.Since(start)
		measuring.Wait()
		return err
	})
	if err != nil && !c.info.Confirms {
		receipt = Receipt{}
	}
	err = q.settle(r, batch, err)
	a := answer{err: err, took: took, shared: len(r.offers) > 1, unconfirmed: receipt.Unconfirmed}
	if classified(err) == nil {
		a.write = c.writes.record(batch, receipt, err != nil)
	}
	replied()
	q.conclude(r, a)
}

// batch joins the offers. Their groups are renumbered, so that IDs stay distinct.
func (r *request) batch() changeset.Batch {
	if len(r.offers) == 1 {
		return r.offers[0].batch
	}
	var batch changeset.Batch
	next := 0
	for _, o := range r.offers {
		base := next
		for _, g := range o.batch {
			g.ID += base
			g.After = slices.Clone(g.After)
			for i := range g.After {
				g.After[i] += base
			}
			batch = append(batch, g)
			next = max(next, g.ID+1)
		}
	}
	return batch
}
