package sched

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A doubt is what is not known of a group, and a read must show.
type doubt struct {
	// copies has the group as each write that may have applied it carried it. Cause is the
	// error of the last such write, unless that is believed to have failed.
	copies []*changeset.Group
	cause  error
	// isUnread says that the group must be read before it ends, at readAt or later.
	isUnread bool
	readAt   time.Time
	// mayMeetCopy says that its next conflict may be with one of the copies, landing late.
	mayMeetCopy bool
	// metConflict says that its preconditions must be read too, and what a CNAME of its would displace.
	metConflict bool
	// looks counts the reads that are left for a write that was accepted, and may have been ignored.
	looks int
}

func (g *group) inDoubt() *doubt {
	g.doubt = cmp.Or(g.doubt, &doubt{})
	return g.doubt
}

func (g *group) noteCopy() {
	d := g.inDoubt()
	if !slices.Contains(d.copies, g.Group) {
		d.copies = append(d.copies, g.Group)
	}
	d.mayMeetCopy = true
}

// NewGeneration returns a [changeset.SplitOptions.Generation]. It always has ten digits, so
// that every run packs alike.
func NewGeneration(random float64) uint32 { return 1e9 + uint32(random*3e9) }

// lost follows a write with an unknown outcome. Its groups are read after the pause. They go to
// the back of the queue, so that a record which breaks every request does not stay in front.
func (z *Zone) lost(r *Request, reply Reply) {
	isRelapse := slices.ContainsFunc(r.groups, z.isRelapse)
	if n := len(r.groups); n > 1 && reply.TimedOut {
		z.size.halveAfterTimeout(n, reply.Took)
	} else if n > 1 && isRelapse {
		z.size.halveForOne(n)
	}
	generation := NewGeneration(z.config.Random())
	for _, g := range r.groups {
		g.noteCopy()
		g.doubt.cause, g.doubt.isUnread, g.carrier = reply.Err, true, r.Number
		// The next copy gets markers of its own. If the two wrote the same, the late one could put
		// back what a stale deletion of those markers then matches, and leave a set unmarked.
		g.Group = new(g.WithGeneration(generation))
	}
	if r.turn != retrysTurn || !isRelapse {
		z.pause(reply)
	}
	z.chargePaces(1)
	batches := map[*Offer]*batch{}
	for _, o := range r.Offers {
		batches[o] = &batch{offer: o, isStarted: true}
		z.queue = append(z.queue, batches[o])
		z.countLoss(o, reply)
	}
	for _, g := range r.groups {
		z.read(g, z.health.failedAt.Add(z.health.pause))
		z.placeLost(g, batches[g.offer], len(r.groups) == 1, reply)
	}
}

// isRelapse reports whether the zone has answered since g was first lost. The fault may then be g's.
func (z *Zone) isRelapse(g *group) bool {
	return g.history != nil && g.history.losses > 0 && g.history.answersAtLoss < z.health.answers
}

// countLoss does not charge a caller for the company of a bad record, while the zone answers others.
func (z *Zone) countLoss(o *Offer, reply Reply) {
	if o.answersAtFault != z.health.answers {
		o.attempts = Attempts{}
	}
	o.LastFault, o.answersAtFault = nil, z.health.answers // the groups in doubt tell of this one
	if tooMany := o.attempts.Count(reply, z.config.Limits); !o.Stands {
		o.gaveUp = tooMany
	}
}

func (z *Zone) placeLost(g *group, queued *batch, wasAlone bool, reply Reply) {
	h := z.remember(g)
	if h.losses++; h.losses == 1 {
		h.answersAtLoss = z.health.answers
	}
	if wasAlone {
		h.lostAlone++
	}
	// With no sign that the zone answers others, it is parked only to let the rest of its offer be tried.
	isAtFault := g.place == nil || g.offer.Stands && h.lostAlone >= z.config.Attempts ||
		wasAlone && h.losses >= z.config.Attempts && z.isRelapse(g)
	if isAtFault {
		z.noteFailure(g, reply)
	}
	switch lost := (Result{Outcome: Undelivered, Err: reply.Err}); {
	case g.isDone() || g.ending != nil:
	case !g.isConditional() || isAtFault && !g.offer.Stands:
		// The write may be slow rather than lost, and only a condition keeps two from both landing.
		z.finish(g, lost)
	case isAtFault:
		z.park(g, lost)
	default:
		z.move(g, queued)
	}
}

func (g *group) isConditional() bool {
	return !slices.ContainsFunc(g.Changes, func(c changeset.Change) bool { return !c.Conditional() })
}

var errIgnored = errors.New("the server accepted the change, but does not hold the new set")

// confirm reads back a change that the server may have ignored. It looks a few times, as a
// signing server can be late to serve what it has accepted.
func (z *Zone) confirm(g *group) {
	g.noteCopy()
	g.doubt.cause, g.doubt.isUnread, g.doubt.looks = errIgnored, true, confirmingLooks
	g.ending = &Result{Outcome: Rejected}
	z.read(g, z.now)
	z.move(g, nil)
}

const confirmingLooks = 4

// read puts g in doubt, until a read that starts at that time or later has ended.
func (z *Zone) read(g *group, at time.Time) {
	if g.state != inDoubt && g.state != done {
		z.setState(g, inDoubt)
		g.inDoubt().readAt = at
		z.unread = append(z.unread, g)
	}
}

// A Read is the groups of one offer that are to be read.
type Read struct {
	Offer *Offer
	// Keys has what to read. One without a type stands for every set at its name.
	Keys []changeset.Key

	groups []*group
}

func (z *Zone) takeReads(alarm *Alarm) (reads []*Read) {
	byOffer := map[*Offer]*Read{}
	z.unread = slices.DeleteFunc(z.unread, func(g *group) bool {
		if g.isDone() || !alarm.IsDue(g.doubt.readAt) {
			return g.isDone()
		}
		if byOffer[g.offer] == nil {
			byOffer[g.offer] = &Read{Offer: g.offer}
			reads = append(reads, byOffer[g.offer])
		}
		byOffer[g.offer].add(g)
		return true
	})
	return reads
}

func (r *Read) add(g *group) {
	r.groups = append(r.groups, g)
	for _, c := range g.Changes {
		r.Keys = append(r.Keys, c.Key())
	}
	if !g.doubt.metConflict {
		return
	}
	for _, precondition := range g.Guards {
		r.Keys = append(r.Keys, precondition.Key())
	}
	for _, key := range g.keys {
		if key.Type == changeset.CNAME {
			r.Keys = append(r.Keys, changeset.Key{Name: key.Name})
		}
	}
}

// ReadEnded takes in what reads that were made together have found, or their error. Live
// returns the zero RRSet for no set.
func (z *Zone) ReadEnded(reads []*Read, live func(changeset.Key) changeset.RRSet, err error) {
	// A read may take a request for each key, or several tries.
	requests := z.config.Attempts
	if err == nil {
		requests, z.rereads = min(len(reads[0].Keys), requests), rereads{}
	}
	z.chargePaces(requests)
	for _, r := range reads {
		if err == nil {
			z.applyShown(r, live)
		}
		for _, g := range slices.Backward(r.groups) {
			if !g.isDone() {
				z.settle(g, live, err)
			}
		}
		if o := r.Offer; o.gaveUp != nil {
			z.Stop(o, fmt.Errorf("an earlier write failed: %w", o.gaveUp))
		}
	}
}

func (z *Zone) applyShown(r *Read, live func(changeset.Key) changeset.RRSet) {
	for _, g := range r.groups {
		i := slices.IndexFunc(g.doubt.copies, func(sent *changeset.Group) bool { return shows(live, sent, changeset.Change.New) })
		if i >= 0 && !g.isDone() {
			g.Group = g.doubt.copies[i]
			z.answered(g.offer)
			z.apply(g)
		}
	}
}

// shows reports whether the sets are those on one side of each of g's changes.
func shows(live func(changeset.Key) changeset.RRSet, g *changeset.Group, side func(changeset.Change) changeset.RRSet) bool {
	return !slices.ContainsFunc(g.Changes, func(c changeset.Change) bool { return !live(c.Key()).Equal(side(c)) })
}

// ErrOvertaken says that another writer has come between, so that no read can tell any more.
var ErrOvertaken = errors.New("the zone now has neither the old sets nor the new")

// settle is for a group that has not been seen to have landed. Its old sets prove nothing, as
// a slow write may still land, so the doubt stays with it.
func (z *Zone) settle(g *group, live func(changeset.Key) changeset.RRSet, readErr error) {
	d := g.doubt
	z.rest(g)
	d.isUnread = d.isUnread && readErr != nil && g.offer.Stands
	switch {
	case readErr != nil:
		z.settleUnread(g, readErr)
	case d.looks > 1:
		d.looks--
		d.isUnread = true
		z.read(g, z.now.Add(z.config.Delay(confirmingLooks-d.looks, z.config.Random())))
	case d.looks == 1:
		z.noteFailure(g, Reply{Class: Refused, Err: errIgnored})
		z.finish(g, *g.ending)
	case d.copies != nil && g.isConditional() && !shows(live, g.Group, changeset.Change.Old):
		d.cause = cmp.Or(d.cause, ErrOvertaken)
		z.finish(g, Result{Outcome: Stale, Err: ErrOvertaken})
	case g.ending != nil:
		z.finish(g, *g.ending)
	case slices.ContainsFunc(g.Changes, func(c changeset.Change) bool { return c.Conditional() && !live(c.Key()).Equal(c.Old()) }):
		z.finish(g, Result{Outcome: Stale, Class: Conflict, Err: z.config.ErrStale})
	}
}

// rereads times the reads that an offer which stands cannot do without. They share one backoff,
// and so their requests.
type rereads struct {
	failures int
	due      time.Time
}

// settleUnread leaves a group that is not ending to be sent again, which its conditions make safe.
func (z *Zone) settleUnread(g *group, readErr error) {
	if g.ending == nil {
		return
	}
	failed := Result{Outcome: Undelivered, Err: readErr}
	if !g.doubt.isUnread {
		if g.doubt.copies != nil {
			g.doubt.cause = cmp.Or(g.doubt.cause, errors.New("an earlier copy of it could not be read back"))
		}
		g.ending.Err = cmp.Or(g.ending.Err, readErr)
		z.finish(g, *g.ending)
		return
	}
	if !z.rereads.due.After(z.now) {
		z.rereads.failures++
		z.rereads.due = z.now.Add(g.offer.Backoff.Delay(z.rereads.failures, z.config.Random()))
	}
	z.read(g, z.rereads.due)
	z.tell(g, failed)
	z.skipDependents(g, failed)
}
