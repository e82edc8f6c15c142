package provider

import (
	"errors"
	"net"
	"slices"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// An answerKind says what became of an offer.
type answerKind int

const (
	// landed means that the provider accepted it.
	landed answerKind = iota
	// refused means that the provider refused its request because of some record.
	refused
	// lost means that it may have landed, or may yet.
	lost
	// undeliverable means that it was tried and the zone cannot be written to.
	undeliverable
	// notSent means that it was given up before its turn.
	notSent
)

// An answer is what the queue tells a run of its offer.
type answer struct {
	kind answerKind
	err  error
	// shared says that other offers were in the request, so a refusal may be theirs.
	shared bool
	took   time.Duration
	// requests counts all that the run has been in so far.
	requests int

	// These go with landed. Write goes with lost too, and may be nil.
	unconfirmed []changeset.Key
	write       *write

	// These go with lost: when the zone's pause ends, and whether the run has used
	// up its attempts.
	resumeAt time.Time
	tooMany  error
}

// conclude deals with the reply to a request. Of a it fills in the kind.
func (q *queue) conclude(r *request, a answer) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for i, o := range r.offers {
		o.party = nil
		if classified(a.err) != nil {
			o.ticket.exposed = r.wasExposed[i]
		}
	}
	open := q.open
	switch {
	case a.err == nil:
		q.landedLocked(r, a)
	case classified(a.err) == nil:
		q.lostLocked(r, a)
	case isKind(a.err, ErrThrottled), isKind(a.err, ErrUnavailable), isKind(a.err, ErrUnusable) && classified(a.err).Transient:
		q.retryLaterLocked(r, a.err)
	case isKind(a.err, ErrUnusable):
		a.kind = undeliverable
		q.answerAllLocked(r.offers, a)
	case r.mayWaitOut(a):
		q.waitOutLocked(r, a.err)
	default:
		q.refusedLocked(r, a)
	}
	for _, o := range r.offers {
		q.dismissIfEndedLocked(o)
	}
	q.client.crowd.expect(open-q.open, time.Now())
}

func (q *queue) answerAllLocked(offers []*offer, a answer) {
	for _, o := range offers {
		q.answerLocked(o, a)
	}
}

func (q *queue) gotThroughLocked(r *request) {
	q.health.answered()
	for _, o := range r.offers {
		o.ticket.gotThrough()
	}
}

func (q *queue) landedLocked(r *request, a answer) {
	q.gotThroughLocked(r)
	if r.search != nil {
		r.search.size.landed(len(r.offers), a.took)
		r.search.landed()
	}
	a.kind = landed
	q.answerAllLocked(r.offers, a)
}

// pauseLocked follows a fault of the zone. A request that we cancelled is none.
func (q *queue) pauseLocked(r *request, fault error) {
	if r.party.ctx.Err() == nil {
		q.health.failed(func(n int) time.Duration { return q.client.delay(n, fault) })
	}
}

func (q *queue) retryLaterLocked(r *request, fault error) {
	q.pauseLocked(r, fault)
	for _, o := range r.offers {
		o.ticket.lastFault = fault
		if tooMany := o.ticket.tries.count(fault, &q.client.options); tooMany != nil && o.ctx.Err() == nil {
			q.answerLocked(o, answer{kind: undeliverable, err: tooMany})
		}
	}
	q.announceLocked(time.Until(q.health.resumeAt))
}

// mayWaitOut reports whether a refusal may pass, so that callers should not be searched
// for it yet. A caller that is alone does its own waiting.
func (r *request) mayWaitOut(a answer) bool {
	return a.shared && classified(a.err).Transient && r.offers[0].ticket.waitedOut < transientRefusals-1 &&
		!slices.ContainsFunc(r.offers, func(o *offer) bool { return o.inDoubt })
}

func (q *queue) waitOutLocked(r *request, refusal error) {
	q.pauseLocked(r, refusal)
	for _, o := range r.offers {
		o.ticket.waitedOut++
	}
	q.announceLocked(time.Until(q.health.resumeAt))
}

// lostLocked sends the offers back to be read. The fault may be one record's, which
// breaks the connection, or the request's size. So offers that lose a reply again,
// or time out, come back in halves, and are not charged for their company while
// the zone answers others. One of them comes back alone to show whether it does, as
// both halves may have such a record.
func (q *queue) lostLocked(r *request, a answer) {
	q.pauseLocked(r, a.err)
	a.kind, a.resumeAt = lost, q.health.resumeAt
	for i, o := range r.offers {
		t := o.ticket
		if t.lastFault != nil && i == 0 {
			t.company = 1
		} else if t.lastFault != nil || isTimeout(a.err) {
			t.company = (len(r.offers) + 1) / 2
		}
		if a.shared && t.answersThen != q.health.answers {
			t.tries = attempts{}
		}
		t.lastFault, t.answersThen = a.err, q.health.answers
		a.tooMany = t.tries.count(a.err, &q.client.options)
		q.answerLocked(o, a)
	}
	q.announceLocked(time.Until(a.resumeAt))
	q.client.crowd.expect(len(r.offers), a.resumeAt)
}

func isTimeout(err error) bool {
	netErr, ok := errors.AsType[net.Error](err)
	return ok && netErr.Timeout()
}

func (q *queue) refusedLocked(r *request, a answer) {
	q.gotThroughLocked(r)
	a.kind = refused
	if a.shared {
		// The others stay, and their next request may well land without these.
		concerned := slices.DeleteFunc(slices.Clone(r.offers), func(o *offer) bool { return !o.inDoubt && !o.isNamedBy(a.err) })
		if len(concerned) > 0 {
			q.answerAllLocked(concerned, a)
			return
		}
	} else {
		q.answerLocked(r.offers[0], a)
	}
	if r.search != nil {
		r.search.refused(a.err)
	} else if a.shared {
		q.startSearchLocked(r.offers, a.err)
	}
}

func (o *offer) isNamedBy(refusal error) bool {
	return slices.ContainsFunc(o.batch, func(g changeset.Group) bool {
		_, named := namedKey(&g, refusal)
		return named
	})
}

// startSearchLocked moves offers that were refused together out of the untried ones. That
// search never gives up on the zone: each caller gets the try that it would have had alone.
func (q *queue) startSearchLocked(offers []*offer, refusal error) {
	moved := make(map[*offer]bool, len(offers))
	for _, o := range offers {
		moved[o] = true
	}
	q.untried = slices.DeleteFunc(q.untried, func(o *offer) bool { return moved[o] })
	s := q.newSearch()
	s.loadRefused(slices.Clone(offers), refusal)
	q.searches = append(q.searches, s)
}
