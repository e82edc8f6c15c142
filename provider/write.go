package provider

// A plan goes down once, and comes back once:
//
//	Apply -> call -> writer -> sched.Zone -> Limiter -> Backend.Submit -> classify -> sched.Zone -> call
//
// Package sched makes every decision. The writer only does as it says: it sends one request at
// a time, makes the reads that it asks for, and hands its results to the calls.

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/sched"
)

// A writer has all the writes of one client. Its mutex covers its own fields and the mutable
// ones of its calls. Methods that need it held end in Locked.
type writer struct {
	client *Client
	// changed wakes the sender from its wait for the limiter, to look at its request again.
	changed chan struct{}

	mu    sync.Mutex
	zone  *sched.Zone
	calls map[*sched.Offer]*call
	// outboxes counts those that are open. While there is one, the zone keeps its place at the limiter.
	outboxes int
	// successors has a channel for each plan that is being made in the place of one that was taken
	// back. It is closed once that plan is on offer, or will not come.
	successors []<-chan struct{}
	// stopSender is not nil while the sender's goroutine lives, and ends its wait.
	stopSender context.CancelFunc
	// inFlight has the calls in the request that is being sent.
	inFlight []*call
	// waitEnds is when the sender expects the limiter to let it through.
	waitEnds time.Time
	alarm    *time.Timer
}

var errStale = &Error{Kind: ErrConflict, Err: errors.New("it has changed since it was read")}

func newWriter(c *Client) *writer {
	zone := sched.New(sched.Config{Limits: c.options.limits(), Sizer: c.info.Rules.Sizer, Random: c.jitter, ErrStale: errStale})
	return &writer{client: c, changed: make(chan struct{}, 1), zone: zone, calls: map[*sched.Offer]*call{}}
}

// tell has event tell the scheduler something, and then does what follows.
func (w *writer) tell(event func(*sched.Zone)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.zone.SetTime(time.Now())
	w.successors = slices.DeleteFunc(w.successors, isClosed)
	event(w.zone)
	step := w.zone.Advance()
	w.deliverLocked(step.Results)
	w.startReadsLocked(step.Reads)
	switch {
	case w.stopSender == nil && step.MayWrite:
		var ctx context.Context
		ctx, w.stopSender = context.WithCancel(context.Background())
		go w.send(ctx)
	case w.stopSender != nil && len(w.calls)+w.outboxes+len(w.successors) == 0:
		w.stopSender()
	}
	if w.alarm != nil {
		w.alarm.Stop()
	}
	if !step.Wake.IsZero() && len(w.calls) > 0 {
		w.alarm = time.AfterFunc(time.Until(step.Wake), func() { w.tell(func(*sched.Zone) {}) })
	}
}

func (w *writer) deliverLocked(results []sched.Result) {
	byCall := map[*call][]sched.Result{}
	for _, r := range results {
		byCall[w.calls[r.Offer]] = append(byCall[w.calls[r.Offer]], r)
	}
	w.client.gathering.expect(len(byCall))
	for c, own := range byCall {
		c.takeLocked(own)
		if c.offer.IsDone() {
			delete(w.calls, c.offer)
		}
	}
	if len(results) > 0 {
		signal(w.changed)
	}
}

// startReadsLocked makes one read for all the calls that share a copy of the zone, or have none.
func (w *writer) startReadsLocked(reads []*sched.Read) {
	bySnapshot := map[*Snapshot][]*sched.Read{}
	for _, r := range reads {
		s := w.calls[r.Offer].snapshot
		bySnapshot[s] = append(bySnapshot[s], r)
	}
	for snapshot, shared := range bySnapshot {
		var keys []changeset.Key
		var contexts []context.Context
		for _, r := range shared {
			keys, contexts = append(keys, r.Keys...), append(contexts, w.calls[r.Offer].ctx)
		}
		reading := new(sync.WaitGroup)
		if len(shared) == 1 {
			reading = &w.calls[shared[0].Offer].reading
		}
		reading.Go(func() {
			ctx, cancel := whileAnyLasts(contexts)
			defer cancel()
			live, err := w.client.readBack(ctx, snapshot, keys)
			w.tell(func(z *sched.Zone) {
				z.ReadEnded(shared, func(key changeset.Key) changeset.RRSet { return live[key] }, err)
			})
		})
	}
}

// readBack returns at least the sets at keys, in the fewest requests. It reads through s, unless that is nil.
func (c *Client) readBack(ctx context.Context, s *Snapshot, keys []changeset.Key) (liveSets, error) {
	if s == nil {
		v, err := c.lookUpConfirmed(ctx, lookup{keys: keys, method: byFewestRequests}, func(view) bool { return true })
		return v.live, err
	}
	err := s.reread(ctx, keys...)
	s.updating.Lock()
	defer s.updating.Unlock()
	return atNames(s.sets, keys), err
}

// send is the goroutine that makes one request, unless ctx ends first because every caller has left.
func (w *writer) send(ctx context.Context) {
	defer w.tell(func(*sched.Zone) {
		w.stopSender()
		w.stopSender, w.waitEnds = nil, time.Time{}
	})
	c := w.client
	c.gathering.awaitWriters(ctx)
	queued := time.Now()
	release, err := c.limiter.takeTurn(ctx, turnKey{c.Zone(), c.info.Rules.ZoneID})
	if err != nil {
		return
	}
	defer release()

	// The request is chosen again after each wait, so that it takes what has come meanwhile.
	var request *sched.Request
	size := func() (int, bool) { return w.nextSize(ctx) }
	err = c.limiter.waitWrite(ctx, pendingWrite{size, w.changed, w.announce, func(paid int) (owed int) {
		request, owed = w.startIfPaid(ctx, paid)
		return owed
	}})
	switch {
	case request != nil:
		w.submit(request, queued)
	case err != nil && ctx.Err() == nil:
		w.tell(func(z *sched.Zone) {
			for o := range w.calls { // the limiter lets nothing through
				z.Stop(o, err)
			}
		})
	}
}

// withNext gives use the next request, or nil, under the lock. It first waits a little for any
// successors. Otherwise work that is planned again in step with the limiter would miss every turn.
func (w *writer) withNext(ctx context.Context, use func(*sched.Request)) {
	for deadline := time.Now().Add(maxGatherWait); ; {
		var successor <-chan struct{}
		w.tell(func(z *sched.Zone) {
			if len(w.successors) > 0 && time.Now().Before(deadline) && ctx.Err() == nil {
				successor = w.successors[0]
				return
			}
			w.successors = nil
			use(z.Next())
		})
		if successor == nil {
			return
		}
		_ = sleepOrWake(ctx, time.Until(deadline), successor) // the next round looks at ctx
	}
}

func (w *writer) nextSize(ctx context.Context) (changes int, exists bool) {
	w.withNext(ctx, func(request *sched.Request) {
		if request != nil {
			changes, exists = request.Cost.Changes, true
		}
	})
	return changes, exists
}

// announce tells the callers of a wait for the limiter that starts now.
func (w *writer) announce(wait time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waitEnds = time.Now().Add(wait)
	w.wakeListenersLocked()
}

func (w *writer) wakeListenersLocked() {
	for _, c := range w.calls {
		if c.hasCallbacks() {
			signal(c.wake)
		}
	}
}

// startIfPaid puts the next request in flight if it has no more changes than the limiter has
// been paid for. Otherwise it returns how many are owed.
func (w *writer) startIfPaid(ctx context.Context, paid int) (started *sched.Request, owed int) {
	for again := true; again; {
		w.withNext(ctx, func(request *sched.Request) {
			if again = w.sortOutLocked(request); again || request == nil {
				return
			}
			if owed = request.Cost.Changes - paid; owed <= 0 {
				w.zone.Start(request)
				started = request
				for _, o := range request.Offers {
					w.inFlight = append(w.inFlight, w.calls[o])
				}
			}
		})
	}
	return started, owed
}

// sortOutLocked takes out of the next request, which may be nil, the calls that must not be
// sent as they are, and reports whether there were any. Some have a successor on its way.
func (w *writer) sortOutLocked(next *sched.Request) (found bool) {
	for i := 0; next != nil && i < len(next.Offers); i++ {
		c := w.calls[next.Offers[i]]
		switch obstacle := c.obstacleLocked(); {
		case obstacle != nil:
			w.zone.Stop(c.offer, interrupted(obstacle, c.offer.LastFault))
			if found = true; errors.Is(obstacle, errOutdated) {
				w.successors = append(w.successors, c.replaced)
			}
		case c.mustCheckAgain:
			found, c.mustCheckAgain, c.offer.Hold = true, false, true
			go c.check(nil)
		}
	}
	return found
}

func (w *writer) submit(request *sched.Request, queued time.Time) {
	c, calls, batch := w.client, w.inFlight, request.Batch()
	ctx, cancel := whileAnyLasts(mapSlice(calls, func(c *call) context.Context { return c.inFlight }))
	defer cancel()
	event := RequestEvent{Context: ctx, Kind: WriteRequest, Cost: request.Cost}
	// Measuring can be as dear as encoding, so it is done while the request is in flight.
	var measuring sync.WaitGroup
	if c.options.OnRequest != nil {
		measuring.Go(func() { _, event.Fill, _ = c.info.Rules.Sizer.Measure(batch) })
	}
	c.writes.begin(batch)
	var receipt Receipt
	var took time.Duration
	err := c.observe(&event, queued, func() (err error) {
		start := time.Now()
		receipt, err = c.backend.Submit(ctx, SubmitRequest{batch})
		took = time.Since(start)
		measuring.Wait()
		return err
	})
	if err != nil && !c.info.Confirms {
		receipt = Receipt{}
	}
	reply := c.prove(ctx, batch, err)
	reply.Took, reply.Cancelled, reply.Unconfirmed = took, ctx.Err() != nil, receipt.Unconfirmed
	sent := c.writes.end(receipt, reply.Class == sched.Landed, reply.Class == sched.Lost)
	c.room.noteReply(batch, reply)
	w.tell(func(*sched.Zone) { w.endLocked(request, reply, sent) })
}

func (w *writer) endLocked(request *sched.Request, reply sched.Reply, sent *write) {
	for _, c := range w.inFlight {
		if sent != nil && c.onResults == nil {
			c.sent[request.Number] = sent
		}
		if c.hasCallbacks() {
			c.offer.Hold = true
			signal(c.wake)
		}
	}
	w.inFlight, w.waitEnds = nil, time.Time{}
	w.zone.Ended(request, reply)
	if reply.MayPass() {
		w.wakeListenersLocked()
	}
}

// abandon is for a call whose grace is over. If it is the last in its request, that ends
// promptly, and the call does best to wait for its true result.
func (w *writer) abandon(c *call) {
	w.tell(func(z *sched.Zone) {
		z.Stop(c.offer, interrupted(c.ctx.Err(), c.offer.LastFault))
		if slices.ContainsFunc(w.inFlight, func(other *call) bool { return other.inFlight.Err() == nil }) {
			z.Abandon(c.offer)
		}
	})
}
