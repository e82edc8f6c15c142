package sched

// A zone that refuses everything cannot be told from one good record among many bad ones. So
// parked groups are tried singly, in turn, at one pace however many they are. Those that have
// never been tried alone go first, the latest of them first, as someone may be waiting for it.
// The others each wait out a backoff of their own, and then go in the order in which those ended.

import (
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// history is how a group has failed, under this offer and earlier ones.
type history struct {
	// digest tells the group from another at the same key. Order is its place among those remembered.
	digest uint64
	order  int
	// err is not nil once it has been parked. Failures counts the times that it was the one at
	// fault, class is that of the last, and due is the end of the backoff since.
	err      error
	failures int
	class    Class
	due      time.Time
	// losses counts the requests with it that were lost since it was last refused, and lostAlone
	// those of them that had nothing else. AnswersAtLoss is what health.answers was at the first.
	losses, lostAlone, answersAtLoss int
}

// memory has the histories for callers that repeat, by each group's first key.
type memory struct {
	byKey map[changeset.Key]*history
	added int
}

// maxRemembered bounds the memory, apart from what is parked. What is forgotten is untried again.
const maxRemembered = 10_000

// remember returns the history of g, to be added to.
func (z *Zone) remember(g *group) *history {
	if g.history == nil {
		z.memory.added++
		g.history = &history{order: z.memory.added}
	}
	if g.offer.repeats() {
		if z.memory.byKey == nil {
			z.memory.byKey = map[changeset.Key]*history{}
		}
		g.history.digest, z.memory.byKey[g.keys[0]] = g.digest(), g.history
	}
	return g.history
}

// digest leaves out the markers, which each try may rewrite.
func (g *group) digest() uint64 {
	hash := fnv.New64a()
	_, _ = fmt.Fprintln(hash, g.keys) // a hash never fails
	for _, c := range g.Changes {
		if !c.Key().IsMarker() {
			_, _ = fmt.Fprintln(hash, c.Old(), c.New())
		}
	}
	return hash.Sum64()
}

// noteFailure starts the backoff of the group at fault.
func (z *Zone) noteFailure(g *group, reply Reply) {
	h := z.remember(g)
	h.failures++
	h.err, h.class, h.due = reply.Err, reply.Class, z.now.Add(g.offer.Backoff.Delay(h.failures, z.config.Random()))
	if reply.Class != Lost {
		h.losses, h.lostAlone = 0, 0
	}
	if g.state == parked {
		z.setState(g, parked) // for its new place in the heap
	}
}

// park has g wait for its turn, and tells a caller whose offer stands why.
func (z *Zone) park(g *group, why Result) {
	z.move(g, nil)
	if g.state != inDoubt {
		z.rest(g)
	}
	if g.offer.Stands {
		z.tell(g, why)
	}
	z.skipDependents(g, why)
}

// parkRemembered has the groups of a new offer that have failed before go on where they left off.
func (z *Zone) parkRemembered(o *Offer) {
	for _, g := range o.where((*group).canGoAlone) {
		if z.recall(g) {
			z.park(g, Result{Outcome: Skipped, Class: g.history.class, Err: g.history.err})
		}
	}
	if len(z.memory.byKey) > maxRemembered+len(z.parked) {
		clear(z.memory.byKey)
		for _, g := range z.parked {
			z.memory.byKey[g.keys[0]] = g.history
		}
	}
}

// recall gives g its history, if it has one, and reports whether it must wait.
func (z *Zone) recall(g *group) bool {
	known, isRetry := z.memory.byKey[g.keys[0]], g.hasAnyKey(g.offer.Retries)
	if known != nil && (isRetry || known.digest == g.digest()) {
		g.history = new(*known)
		z.memory.byKey[g.keys[0]] = g.history
	}
	if isRetry && (g.history == nil || g.history.failures == 0) {
		z.noteFailure(g, Reply{Class: Refused, Err: errRefusedBefore})
	}
	// One conflict may be chance, as when another writer has changed a set and changed it back.
	h := g.history
	return h != nil && h.err != nil && (isRetry || h.class != Conflict || h.failures > 1)
}

var errRefusedBefore = errors.New("it has been refused before")

// firstParked returns the group to try now, if any.
func (z *Zone) firstParked(alarm *Alarm) *group {
	if len(z.parked) == 0 {
		return nil
	}
	g := z.parked[0]
	if !alarm.IsDue(g.history.due) || !z.mayGo(g.offer, alarm) {
		return nil
	}
	// Other refusals slow the retries down, and so does a search, which tries refused records more
	// cheaply. Neither may starve them.
	if !hasGroups(z.searches) && z.retries.allows(g.offer, alarm) || alarm.IsDue(z.retries.lastTry.Add(slowestRetries*interval(g.offer))) {
		return g
	}
	return nil
}

// dismissParked ends the offers that do not stand, once all that is left of them would have to wait.
func (z *Zone) dismissParked() {
	z.repeated = slices.DeleteFunc(z.repeated, func(o *Offer) bool {
		if o.open == o.parked && !o.Hold && !z.isInFlight && z.firstParked(&Alarm{Now: z.now}) == nil {
			for _, g := range o.where(always) {
				z.finish(g, Result{Outcome: Skipped, Class: g.history.class, Err: g.history.err})
			}
		}
		return o.IsDone()
	})
}

// releaseLike follows the landing of a single try, whose history may be nil. The groups that have
// never had one go in batches again. So do those that failed as it did, as the zone has changed its mind.
func (z *Zone) releaseLike(landed *history) {
	z.release(func(h *history) bool {
		return h.failures == 0 || landed != nil && landed.failures > 0 && h.class == landed.class
	})
}

func (z *Zone) release(match func(*history) bool) {
	maps.DeleteFunc(z.memory.byKey, func(_ changeset.Key, h *history) bool { return match(h) })
	var offers []*Offer
	isListed := map[*Offer]bool{}
	for _, g := range z.parked {
		if match(g.history) && !isListed[g.offer] {
			isListed[g.offer] = true
			offers = append(offers, g.offer)
		}
	}
	for _, o := range offers {
		o.suspicion, o.share, o.full, o.metRefusingZone = suspicion{}, badShare{}, 0, false
		z.repack(o, singly(o.where(func(g *group) bool { return g.state == parked && match(g.history) })))
	}
}

// A pace spaces out the requests that fail.
type pace struct {
	// debt is the requests that had not been waited for at that time.
	debt      float64
	chargedAt time.Time
	lastTry   time.Time
}

const (
	// paceInterval makes 900 requests an hour.
	paceInterval = 4 * time.Second
	// paceBurst requests need no wait, so that a few failing keys go by their backoff.
	paceBurst = 8
	// maxDebt bounds what a long search leaves to be waited for, to an hour.
	maxDebt = 900
	// slowestRetries is how many intervals apart retries go while other failures use up the pace.
	slowestRetries = 5
)

func interval(o *Offer) time.Duration { return min(paceInterval, o.Backoff.Max) }

func (z *Zone) chargePaces(requests int) {
	z.retries.charge(requests, z.now)
	if z.refusing.cause != nil && z.lastTurn == queuesTurn {
		z.refusing.newcomers.charge(requests, z.now)
	}
}

func (p *pace) charge(requests int, now time.Time) {
	paid := float64(now.Sub(p.chargedAt)) / float64(paceInterval)
	p.debt, p.chargedAt = min(max(p.debt-paid, 0)+float64(requests), maxDebt), now
}

// allows also lets a request through after the longest backoff, if that is shorter than the interval.
func (p *pace) allows(o *Offer, alarm *Alarm) bool {
	wait := time.Duration((p.debt - paceBurst) * float64(paceInterval))
	if o.Backoff.Max < paceInterval {
		wait = min(wait, o.Backoff.Max)
	}
	return alarm.IsDue(p.chargedAt.Add(wait))
}

// parkedHeap implements heap.Interface, with the next to be tried on top.
type parkedHeap []*group

func (h parkedHeap) Len() int { return len(h) }

func (h parkedHeap) Less(i, j int) bool {
	a, b := h[i].history, h[j].history
	return cmp.Or(a.due.Compare(b.due), cmp.Compare(b.order, a.order)) < 0
}

func (h parkedHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].position, h[j].position = i, j
}

func (h *parkedHeap) Push(added any) {
	g := added.(*group)
	g.position = len(*h)
	*h = append(*h, g)
}

func (h *parkedHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
