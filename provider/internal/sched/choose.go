package sched

import (
	"math"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// Three kinds of work take turns, so that each makes progress whatever the others do.
type turn int

const (
	nobodysTurn turn = iota
	queuesTurn
	searchsTurn
	retrysTurn
)

// A Request is the groups that go in one write.
type Request struct {
	// Offers has those that the groups are of.
	Offers []*Offer
	Cost   changeset.Cost
	// Number counts the zone's requests, from 1, once this one has started.
	Number int

	groups []*group
	turn   turn
	// search is the one whose turn it is, if any. The groups are its first, unless isProbe says
	// that there is just one, which tests whether the zone refuses everything.
	search  *batch
	isProbe bool
}

// nextTurn returns the first kind of work after the last that has something to send now.
func (z *Zone) nextTurn(alarm *Alarm) turn {
	for t, n := z.lastTurn, 0; n < int(retrysTurn); n++ {
		t = t%retrysTurn + 1
		switch {
		case t == queuesTurn && z.firstInQueue(alarm) != nil,
			t == searchsTurn && z.firstSearch(alarm) != nil,
			t == retrysTurn && z.firstParked(alarm) != nil:
			return t
		}
	}
	return nobodysTurn
}

// mayGo has an offer wait for its reads, which may end it. One that stands must go on even if
// reads keep failing.
func (z *Zone) mayGo(o *Offer, alarm *Alarm) bool {
	return !o.Hold && (o.inDoubt == 0 || o.Stands) && alarm.IsDue(z.ResumeAt(o)) && !o.suspicion.awaitsProbe()
}

func (z *Zone) isReady(b *batch, alarm *Alarm) bool {
	first := b.first(1)
	if len(first) == 0 {
		return false
	}
	if b.offer == nil {
		return alarm.IsDue(z.ResumeAt(first[0].offer)) // no one caller may hold up the others
	}
	return z.mayGo(b.offer, alarm)
}

func (z *Zone) firstInQueue(alarm *Alarm) *batch {
	for _, b := range z.queue {
		if !z.goesSingly(b.offer) && z.isReady(b, alarm) {
			return b
		}
	}
	return z.latestNewcomer(alarm)
}

func (z *Zone) firstSearch(alarm *Alarm) *batch {
	if i := slices.IndexFunc(z.searches, func(b *batch) bool { return z.isReady(b, alarm) }); i >= 0 {
		return z.searches[i]
	}
	return nil
}

// Next returns the request that would go now, or nil. Nothing changes until it is started, so
// ask again after any wait.
func (z *Zone) Next() *Request {
	z.queue, z.searches = slices.DeleteFunc(z.queue, (*batch).isEmpty), slices.DeleteFunc(z.searches, (*batch).isEmpty)
	alarm := &Alarm{Now: z.now}
	r := &Request{turn: z.nextTurn(alarm)}
	switch r.turn {
	case nobodysTurn:
		return nil
	case queuesTurn:
		z.fillFromQueue(r, alarm)
	case searchsTurn:
		z.fillFromSearch(r, z.firstSearch(alarm))
	case retrysTurn:
		r.add(z.firstParked(alarm))
	}
	return r
}

// Start puts a request in flight. It must be what Next has just returned.
func (z *Zone) Start(r *Request) {
	z.requests++
	r.Number, z.lastTurn, z.isInFlight = z.requests, r.turn, true
	for _, g := range r.groups {
		z.setState(g, inFlight)
	}
	for _, o := range r.Offers {
		o.Requests++
	}
	if r.turn == retrysTurn {
		z.retries.lastTry = z.now
	}
	if r.search != nil {
		z.searches = append(slices.DeleteFunc(z.searches, func(other *batch) bool { return other == r.search }), r.search)
	}
}

func (z *Zone) fillFromSearch(r *Request, b *batch) {
	r.search = b
	if z.takeProbe(r, b.offer) {
		return
	}
	for {
		n, before := z.size.cap(b.search.TrySize(b.size)), len(b.groups)
		groups := b.first(max(n, b.search.suspects))
		if len(b.groups) == before {
			r.add(groups[:min(n, len(groups))]...)
			return
		}
		b.search.Forget() // the bad one may be among those that have gone
	}
}

// fillFromQueue takes the first batch, and all the others that can go with it.
func (z *Zone) fillFromQueue(r *Request, alarm *Alarm) {
	first, most := z.firstInQueue(alarm), z.size.cap(math.MaxInt)
	switch {
	case z.takeProbe(r, first.offer):
		return
	case z.goesSingly(first.offer):
		r.add(first.first(1)...)
		return
	case z.triesWithOneGroup(first.offer):
		r.add(z.anyInQueue(alarm))
		return
	}
	r.add(first.first(most)...)
	if len(z.queue) == 1 {
		return // a batch always fits, and measuring it again is dear
	}
	l, names := z.newLoad(), footprint{}
	l.take(r.groups)
	names.add(r.groups)
	for _, b := range z.queue {
		if len(r.groups) >= most || l.isFull {
			return
		}
		if b == first || z.goesSingly(b.offer) || b.offer.suspicion.isProbing() || !z.isReady(b, alarm) {
			continue
		}
		if groups := b.first(most - len(r.groups)); l.hasRoomFor(groups) && !names.clashes(groups) && l.take(groups) {
			r.add(groups...)
			names.add(groups)
		}
	}
}

// anyInQueue picks at random, so that a record which breaks every request is not tried each time.
func (z *Zone) anyInQueue(alarm *Alarm) *group {
	var candidates []*group
	for _, b := range z.queue {
		if z.isReady(b, alarm) {
			candidates = append(candidates, b.first(b.size)...)
		}
	}
	return z.anyOf(slices.DeleteFunc(candidates, func(g *group) bool { return !g.needsNothing() }))
}

func (z *Zone) anyOf(groups []*group) *group {
	return groups[int(z.config.Random()*float64(len(groups)))]
}

func (r *Request) add(groups ...*group) {
	for i, g := range groups {
		r.Cost = r.Cost.Plus(g.cost)
		if (i == 0 || g.offer != groups[i-1].offer) && !slices.Contains(r.Offers, g.offer) {
			r.Offers = append(r.Offers, g.offer)
		}
	}
	r.groups = append(r.groups, groups...)
}

// Batch returns what to submit. The groups of several offers are renumbered, so that their
// IDs stay distinct.
func (r *Request) Batch() changeset.Batch {
	bases, next := map[*Offer]int{}, 0
	for _, o := range r.Offers {
		bases[o] = next
		next += len(o.groups)
	}
	groups := make(changeset.Batch, len(r.groups))
	for i, g := range r.groups {
		groups[i] = *g.Group
		if base := bases[g.offer]; base > 0 {
			groups[i].ID, groups[i].After = g.ID+base, nil
			for _, id := range g.After {
				groups[i].After = append(groups[i].After, id+base)
			}
		}
	}
	return groups
}
