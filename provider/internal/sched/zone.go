package sched

import (
	"cmp"
	"container/heap"
	"fmt"
	"slices"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// Config is what a [Zone] needs to know of its client.
type Config struct {
	Limits
	Sizer changeset.Sizer
	// Random returns a number in [0, 1).
	Random func() float64
	// ErrStale is the error of a group whose old sets a read has shown to be gone.
	ErrStale error
}

// A Zone schedules the writes of one zone, one request at a time. Call [Zone.SetTime] before
// each event, and [Zone.Advance] after it.
type Zone struct {
	config Config
	now    time.Time

	// queue has the started batches of untried groups, and searches those of suspects.
	queue, searches []*batch
	parked          parkedHeap
	// unread has the groups in doubt whose read has not started.
	unread []*group
	// lastTurn says who had the last request, and requests counts them.
	lastTurn   turn
	requests   int
	isInFlight bool
	size       sizeCap

	health   health
	refusing refusing
	memory   memory
	// retries spaces out the tries of parked groups, and rereads the reads that keep failing.
	retries pace
	rereads rereads

	// offers counts those that are not done. Repeated has those that repeat, and do not stand.
	offers   int
	repeated []*Offer
	results  []Result
}

// New returns a healthy zone with no work.
func New(c Config) *Zone { return &Zone{config: c} }

// An Outcome says what has become of a group. With a Doubt, none but Applied is certain.
type Outcome int

// The outcomes.
const (
	// Applied means that it has landed.
	Applied Outcome = iota
	// Rejected means that it was refused just now, and that it is the one at fault.
	Rejected
	// Stale means that the zone is not as it was planned on.
	Stale
	// Undelivered means that the zone did not answer.
	Undelivered
	// Skipped means that it has had no try of its own.
	Skipped
	// Withdrawn means that its caller has taken it back, or one that it needs.
	Withdrawn
)

// A Result is news of one group.
type Result struct {
	Offer   *Offer
	Keys    []changeset.Key
	Outcome Outcome
	// Err is the cause, and Class that of a refusal.
	Err   error
	Class Class
	// Doubt, if not nil, is the error of a write that may have applied the group, or may yet.
	Doubt error
	// IsFinal is false for a group that stands, and will be tried again.
	IsFinal bool
	// Changes are those that were applied, and Request is the number of the request that did it.
	// Both are zero for a group that was ended as applied, with no request.
	Changes []changeset.Change
	Request int
}

// A Step is what the zone wants done.
type Step struct {
	// Results are new since the last step.
	Results []Result
	// Reads are to be made now, and each is to end with [Zone.ReadEnded].
	Reads []*Read
	// MayWrite says that [Zone.Next] has a request.
	MayWrite bool
	// Wake, if not zero, is when to advance again if nothing else has happened.
	Wake time.Time
}

// SetTime tells the zone the time of the events that follow.
func (z *Zone) SetTime(now time.Time) { z.now = now }

// Advance returns what follows from the events so far.
func (z *Zone) Advance() Step {
	alarm := &Alarm{Now: z.now}
	z.parkOverdue(alarm)
	z.dismissParked()
	step := Step{Reads: z.takeReads(alarm)}
	if !z.isInFlight {
		step.MayWrite = z.nextTurn(alarm) != nobodysTurn
	}
	if !hasGroups(z.queue) && !hasGroups(z.searches) {
		z.queue, z.searches, z.size = nil, nil, sizeCap{}
	}
	step.Results, step.Wake, z.results = z.results, alarm.At, nil
	return step
}

// Offer adds a caller's plan.
func (z *Zone) Offer(o *Offer) {
	if o.IsDone() {
		return
	}
	if z.offers == 0 {
		z.health.forgetIfOld(z.now, max(z.config.Max, o.Backoff.Max))
	}
	z.offers++
	o.arrived, o.metRefusingZone = z.now, z.refusing.cause != nil
	if len(o.OnlyWith) > 0 {
		z.joinOrSkip(o)
	}
	if o.repeats() {
		z.parkRemembered(o)
	}
	if o.repeats() && !o.Stands {
		z.repeated = append(z.repeated, o)
	}
	z.tellOfOutage(o)
	z.startNextBatch(o)
}

// End gives the group of key its result, with no further try.
func (z *Zone) End(o *Offer, key changeset.Key, outcome Outcome, err error) {
	if g := o.groupOf(key); g != nil {
		if outcome == Rejected {
			err = g.because(key, err)
		}
		z.finish(g, Result{Outcome: outcome, Err: err})
	}
}

// Stop skips all that is left of o. What is in flight gets its result when the request ends.
func (z *Zone) Stop(o *Offer, cause error) {
	o.Stopped = cmp.Or(o.Stopped, cause)
	unsent := Result{Outcome: Skipped, Err: fmt.Errorf("not sent: %w", o.Stopped)}
	for _, g := range slices.Backward(o.where(always)) {
		z.finish(g, *cmp.Or(g.ending, &unsent))
	}
}

// Abandon follows Stop, for a caller that cannot wait for the end of the request in flight.
func (z *Zone) Abandon(o *Offer) {
	for _, g := range slices.Backward(o.where(always)) {
		g.doubt = &doubt{cause: o.Stopped}
		z.rest(g)
		z.finish(g, Result{Outcome: Undelivered})
	}
}

// Retry ends every wait, as after someone has mended a key or a permission.
func (z *Zone) Retry() {
	z.health.answered()
	z.refusing, z.retries, z.rereads = refusing{}, pace{}, rereads{}
	for _, g := range z.unread {
		g.doubt.readAt = z.now
	}
	z.release(func(*history) bool { return true })
}

// finish gives g its final result, as soon as that can be trusted.
func (z *Zone) finish(g *group, r Result) {
	switch {
	case g.state == done:
		return
	case g.state == inFlight:
		g.ending = &r
		return
	case r.Outcome != Applied && g.doubt != nil && g.doubt.isUnread && g.offer.Stopped == nil:
		g.ending = &r
		z.read(g, z.now)
		z.move(g, nil)
		return
	}
	g.isLive, r.IsFinal = r.Outcome == Applied, true
	z.setState(g, done)
	z.tell(g, r)
	if !g.isLive {
		z.skipDependents(g, r)
	}
	z.move(g, nil)
	if g.offer.open--; g.offer.open == 0 {
		z.offers--
	}
}

func (z *Zone) tell(g *group, r Result) {
	r.Offer, r.Keys = g.offer, g.keys
	if r.Outcome == Applied && g.carrier > 0 {
		r.Changes, r.Request = g.Changes, g.carrier
	} else if g.doubt != nil {
		r.Doubt = g.doubt.cause
	}
	z.results = append(z.results, r)
}

// A strandedError names the key at the root of a chain of skipped ones.
type strandedError struct {
	root  changeset.Key
	cause error
}

func (e strandedError) Error() string {
	return fmt.Sprintf("it needs %s, which has not landed: %v", e.root, e.cause)
}

func (e strandedError) Unwrap() error { return e.cause }

// skipDependents is for a group that is not going to land soon, for the reason in r.
func (z *Zone) skipDependents(g *group, r Result) {
	if len(g.dependents) == 0 {
		return
	}
	skipped := Result{Outcome: Skipped, Err: r.Err}
	if r.Outcome == Withdrawn {
		skipped.Outcome = Withdrawn
	}
	if _, isStranded := r.Err.(strandedError); !isStranded { //nolint:errorlint // it is never wrapped here
		skipped.Err = strandedError{g.keys[0], r.Err}
	}
	for _, dependent := range g.dependents {
		z.finish(dependent, skipped)
	}
}

// setState keeps the heap of parked groups right, and the counts of g's offer.
func (z *Zone) setState(g *group, s state) {
	switch g.state {
	case parked:
		heap.Remove(&z.parked, g.position)
		g.offer.parked--
	case inDoubt:
		g.offer.inDoubt--
	}
	switch g.state = s; s {
	case parked:
		heap.Push(&z.parked, g)
		g.offer.parked++
	case inDoubt:
		g.offer.inDoubt++
	}
}

// rest has g wait in its place, or for the ending that it is about to get.
func (z *Zone) rest(g *group) {
	switch {
	case g.place == nil && g.ending == nil:
		z.setState(g, parked)
	case g.place != nil && g.place.search != nil:
		z.setState(g, suspect)
	default:
		z.setState(g, untried)
	}
}

// move gives g another place. Once the last group has left an offer's started batches, its
// next batch starts.
func (z *Zone) move(g *group, to *batch) {
	from := g.place
	g.place = to
	from.count(g, -1)
	to.count(g, 1)
	if to != nil {
		to.groups = append(to.groups, g)
	} else if from != nil && from.isStarted {
		z.startNextBatch(g.offer)
	}
}

func (b *batch) count(g *group, n int) {
	if b == nil {
		return
	}
	b.size += n
	b.changes += n * g.cost.Changes
	if b.isStarted {
		g.offer.active += n
	}
}

// startNextBatch keeps one batch of o in the queue, so that a large plan takes turns with others.
func (z *Zone) startNextBatch(o *Offer) {
	for o.active == 0 && len(o.unstarted) > 0 {
		b := o.unstarted[0]
		o.unstarted = o.unstarted[1:]
		b.isStarted, o.active = true, b.size
		z.queue = append(z.queue, b)
	}
}
