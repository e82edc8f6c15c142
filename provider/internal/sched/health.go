package sched

import (
	"cmp"
	"slices"
	"time"
)

// health is the state of the zone, apart from that of any record. Throttling, no connection
// and a lost reply pause every caller's writes, so that an outage costs as few requests with
// many callers as with one.
type health struct {
	// attempts counts the requests in a row that ended so, and losses those that were lost.
	attempts Attempts
	losses   int
	// The pause is from failedAt, and for that long.
	failedAt time.Time
	pause    time.Duration
	// outage is not nil once the client's attempts are used up. Offers that stand go on from
	// there at their own backoff, with that jitter.
	outage       error
	outageClass  Class
	outageFaults int
	jitter       float64
	// answers counts the requests that were answered, if only by a refusal.
	answers int
}

func (h *health) answered() { *h = health{answers: h.answers + 1} }

// forgetIfOld keeps an outage that nobody has looked at for a while from slowing a new caller.
func (h *health) forgetIfOld(now time.Time, longestPause time.Duration) {
	if now.Sub(h.failedAt) > 2*max(h.pause, longestPause) {
		*h = health{answers: h.answers}
	}
}

// ResumeAt returns when the zone's pause ends for o.
func (z *Zone) ResumeAt(o *Offer) time.Time {
	h := &z.health
	if o.Stands && h.outage != nil {
		return h.failedAt.Add(max(h.pause, o.Backoff.Delay(h.outageFaults, h.jitter)))
	}
	return h.failedAt.Add(h.pause)
}

func (z *Zone) answered(offers ...*Offer) {
	z.health.answered()
	for _, o := range offers {
		o.attempts, o.LastFault, o.gaveUp = Attempts{}, nil, nil
	}
}

// pause follows a fault of the zone.
func (z *Zone) pause(reply Reply) {
	if reply.Cancelled {
		return
	}
	h := &z.health
	h.failedAt, h.jitter = z.now, z.config.Random()
	outage := reply.Err
	if reply.Class != Unusable {
		outage = h.attempts.Count(reply, z.config.Limits)
		h.pause = z.config.Wait(h.attempts.Total(), reply, h.jitter)
	}
	if reply.Class == Lost {
		h.losses++
	}
	if outage == nil && h.outage == nil {
		return
	}
	isNews := h.outage == nil || h.outageClass != reply.Class
	h.outage, h.outageClass = reply.Err, reply.Class
	if h.outageFaults++; isNews {
		z.tellOfOutage(z.waitingOffers()...)
	}
}

// waitingOffers returns those that have a started batch.
func (z *Zone) waitingOffers() (offers []*Offer) {
	isListed := map[*Offer]bool{}
	for _, b := range slices.Concat(z.queue, z.searches) {
		for _, g := range b.groups {
			if g.place == b && !isListed[g.offer] {
				isListed[g.offer] = true
				offers = append(offers, g.offer)
			}
		}
	}
	return offers
}

// tellOfOutage fails the groups that stand, for now, so that nobody waits for them.
func (z *Zone) tellOfOutage(offers ...*Offer) {
	for _, o := range offers {
		if z.health.outage == nil || !o.Stands {
			continue
		}
		for _, g := range o.where(func(g *group) bool { return g.place != nil }) {
			z.tell(g, Result{Outcome: Undelivered, Err: z.health.outage})
		}
	}
}

// undelivered follows a request that the zone has not looked at. Its groups keep their places.
func (z *Zone) undelivered(r *Request, reply Reply) {
	z.pause(reply)
	for _, o := range r.Offers {
		o.LastFault = reply.Err
		gaveUp := o.attempts.Count(reply, z.config.Limits)
		if reply.Class == Unusable {
			gaveUp = reply.Err
		}
		if gaveUp == nil || o.Stands || o.Stopped != nil {
			continue
		}
		for _, g := range r.groups {
			if g.offer == o {
				g.ending = cmp.Or(g.ending, &Result{Outcome: Undelivered, Err: gaveUp})
			}
		}
		z.Stop(o, gaveUp)
	}
}

// triesWithOneGroup reports whether the next request from the queue should be a single group.
//
// When replies keep being lost, the fault may be the zone's, or that of one record which breaks
// every request. A single group tells which, and is cheap to read back. Callers who count their
// attempts get every fourth try together, so that they all hear of an outage soon.
func (z *Zone) triesWithOneGroup(first *Offer) bool {
	h := &z.health
	return h.losses >= 3 && (first.Stands && h.outage != nil || h.losses%4 != 2 && z.size.limit == 0)
}
