package provider

// How writes work
//
// Each call of Apply is a run (apply_run.go), which stays on its caller's
// goroutine. It packs its plan into batches and offers them to the client's queue,
// one at a time. It keeps its own results, reads back what is in doubt, and makes
// its caller's callbacks.
//
// The queue sends one request at a time, from a goroutine that lives only while
// there are offers. While a request is in flight or waits for the limiter, offers
// gather, and the next request takes all that fit (queue_choose.go). What happens
// then depends on the answer (queue_answer.go):
//
//   - If it lands, every offer in it goes back to its run.
//   - If the zone is at fault, its health (queue_health.go) pauses the queue for
//     everyone. The offers stay, unless the reply was lost and they must be read back.
//   - If the refusal proves nothing, the zone's state decides first (queue_settle.go).
//   - If it is refused, the offers that the error names go back, and the others stay.
//   - If the error names none, a search (search.go) narrows the offers down until
//     one is refused alone. That one goes back, and its run searches its own groups
//     in the same way.
//
// The tries of a search never share a request with other work. They take turns with
// the untried offers, which go first. A search also keeps the batch size
// (search_size.go), for a server that takes less than its limits say.
//
// Reads (read_shared.go) and polls (propagation.go) are shared in the same spirit.
// Updates of one key are folded into one run (update_fold.go).

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A queue has all the writes of one client. Its mutex covers its own fields and
// those of its tickets and offers. Methods that need it held end in Locked.
type queue struct {
	client *Client

	mu sync.Mutex
	// untried has the offers that no refusal has cast doubt on, in order of arrival.
	untried []*offer
	// searches take turns. One is owed a turn if untried offers have passed it.
	searches     []*search[*offer]
	searchIsOwed bool
	health       health
	// tickets counts the runs, and open the offers that have no answer yet.
	tickets, open int
	// stopWaiting is not nil while the goroutine lives, and ends its present wait.
	stopWaiting context.CancelFunc
	// waitEnds is when the wait that was last announced is over.
	waitEnds time.Time
	// awaitedChanges is the size of the request that the limiter is being asked for.
	awaitedChanges int
}

// An offer is a batch that a run wants sent.
type offer struct {
	// It is sent only while ctx lasts, and waited for while inFlight does.
	ctx, inFlight context.Context
	ticket        *ticket
	batch         changeset.Batch
	cost          changeset.Cost
	// searching marks a try of the run's own search, or a retry.
	searching bool
	// inDoubt says that an earlier copy of it may be what a request is refused for.
	inDoubt bool

	// names is made when it is first needed.
	names *footprint
	// party is not nil while the offer is in a request.
	party    *party
	answered bool
	answer   chan answer
	waits    chan pause
}

// A pause is a wait that a run should tell its caller of.
type pause struct {
	length   time.Duration
	requests int
}

var errRecalled = errors.New("one of its callers has left")

// enter admits a run, which must call the function that it returns when it ends.
func (q *queue) enter() (leave func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.tickets++
	return func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.tickets--
		if q.tickets == 0 {
			q.health = health{} // the next caller waits for no one else's fault
			q.waitEnds = time.Time{}
		}
	}
}

// submit returns when the offer has an answer. Meanwhile it calls onPause, on the
// caller's goroutine.
func (q *queue) submit(o *offer, onPause func(pause)) answer {
	o.answer, o.waits = make(chan answer, 1), make(chan pause, 1)
	q.add(o)
	defer q.withdraw(o) // in case onPause panics
	ended, graceEnded := o.ctx.Done(), o.inFlight.Done()
	for {
		select {
		case p := <-o.waits:
			onPause(p)
		case a := <-o.answer:
			return a
		case <-ended:
			ended = nil
			q.withdraw(o)
		case <-graceEnded:
			graceEnded = nil
			q.abandon(o)
		}
	}
}

func (q *queue) add(o *offer) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.open++
	o.ticket.offer = o
	if q.dismissIfEndedLocked(o) {
		return
	}
	if o.searching {
		s := q.newSearch()
		s.load([]*offer{o})
		q.searches = append(q.searches, s)
	} else {
		q.untried = append(q.untried, o)
	}
	o.tell(time.Until(q.waitEnds))
	if q.stopWaiting == nil {
		q.stopWaiting = func() {}
		go q.work()
	}
}

// withdraw answers an offer that is not in a request.
func (q *queue) withdraw(o *offer) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if o.party != nil || o.answered {
		return
	}
	if !q.dismissIfEndedLocked(o) {
		q.answerLocked(o, answer{kind: notSent, err: errRecalled})
	}
	if q.awaitedChanges > 0 && 2*o.cost.Changes > q.awaitedChanges {
		q.stopWaiting() // most of that wait was for this offer
	}
}

// abandon takes an offer out of its request, which goes on for the others.
func (q *queue) abandon(o *offer) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if o.party != nil && !o.answered && !o.party.leave() {
		q.answerLocked(o, answer{kind: lost, err: o.ctx.Err()})
	}
}

// dismissIfEndedLocked answers a waiting offer that is no longer wanted, and reports
// whether the offer has its answer, now or from before.
func (q *queue) dismissIfEndedLocked(o *offer) bool {
	t := o.ticket
	if !t.exposed && slices.ContainsFunc(t.callers, hasEnded) {
		t.recalled = true
	}
	if t.recalled {
		q.answerLocked(o, answer{kind: notSent, err: errRecalled})
	} else if ended := cmp.Or(o.ctx.Err(), t.allCallersEnded()); ended != nil {
		q.answerLocked(o, answer{kind: notSent, err: interrupted(ended, t.refusalWaitedOut())})
	}
	return o.answered
}

// answerLocked sends an offer back to its run. Only the first answer counts.
func (q *queue) answerLocked(o *offer, a answer) {
	if o.answered {
		return
	}
	o.answered = true
	a.requests = o.ticket.requests
	o.answer <- a
	q.open--
	if q.open == 0 && q.stopWaiting != nil {
		q.stopWaiting()
	}
}

// announce tells every waiting run of a pause that starts now.
func (q *queue) announce(wait time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.announceLocked(wait)
}

func (q *queue) announceLocked(wait time.Duration) {
	q.waitEnds = time.Now().Add(wait)
	for _, o := range q.untried {
		o.tell(wait)
	}
	for _, s := range q.searches {
		for _, o := range s.pending {
			o.tell(wait)
		}
	}
}

// tell never blocks, so a run whose callback is slow misses a pause.
func (o *offer) tell(wait time.Duration) {
	if wait <= 0 || o.answered {
		return
	}
	select {
	case o.waits <- pause{wait, o.ticket.requests}:
	default:
	}
}
