package sched

// A zone that refuses everything, as when a permission is missing, looks like a plan of bad
// records, and would cost a request for each. So after enough refusals in a row a few single
// groups, from all over the plan, test the zone itself. Each offer is judged by its own
// refusals, so that no caller is given up on for those of others.

import (
	"fmt"
	"slices"
	"time"
)

const (
	// refusalsToConvince in a row, the probes included, mean that the zone is at fault. One bad
	// record in 1,000 can cause 11, and the probes are never fewer than leastProbes.
	refusalsToConvince = 21
	leastProbes        = 8
	// Once a part of a refused batch has landed, many bad records are the likelier cause, and it
	// takes this many refused alone to suspect the zone.
	aloneAfterLanding = 64
	// keysToConvince is for plans that are too small to probe. That many must be refused, with
	// nothing landing in between.
	keysToConvince = 8
	// maxNewcomerWait is how long new work waits for a try in a refusing zone, before it is parked.
	maxNewcomerWait = 30 * time.Second
)

// suspicion is one offer's evidence that the whole zone is at fault.
type suspicion struct {
	// These count the refusals since one of its writes last landed.
	refusals, alone int
	partLanded      bool
	// probes are the groups that are still to be sent singly.
	probes []*group
}

func (s *suspicion) isProbing() bool {
	for len(s.probes) > 0 && s.probes[0].place == nil {
		s.probes = s.probes[1:]
	}
	return len(s.probes) > 0
}

// awaitsProbe reports whether the next probe is being read, or is in flight.
func (s *suspicion) awaitsProbe() bool { return s.isProbing() && !s.probes[0].isWaiting() }

// takeProbe gives the turn of o, which may be nil, to its next probe if it has one.
func (z *Zone) takeProbe(r *Request, o *Offer) bool {
	if r.isProbe = o != nil && o.suspicion.isProbing(); r.isProbe {
		r.add(o.suspicion.probes[0])
	}
	return r.isProbe
}

// suspectZone counts a refusal that names no key.
func (z *Zone) suspectZone(r *Request, reply Reply) {
	o := r.Offers[0]
	switch s := &o.suspicion; {
	case len(r.Offers) > 1 || r.turn == retrysTurn:
	case reply.Class != Refused: // the other classes say nothing of other records
		*s = suspicion{partLanded: s.partLanded}
	case r.isProbe && !s.isProbing():
		z.convict(o, reply.Err)
	case !r.isProbe:
		s.refusals++
		// One bad record explains every refusal up to its own, and none after that.
		if s.alone >= aloneAfterLanding || s.alone >= 1 && !s.partLanded {
			z.startProbes(o, max(refusalsToConvince-s.refusals, leastProbes))
		}
		if len(r.groups) == 1 {
			s.alone++
		}
	}
}

// startProbes picks n groups at random, one from each stretch of the plan, so that a good one
// among mostly bad ones is not passed over on every run. With no more groups than that, probing
// could save nothing.
func (z *Zone) startProbes(o *Offer, n int) {
	candidates := o.where((*group).canGoAlone)
	if len(candidates) <= n {
		return
	}
	o.suspicion.probes = nil
	for i := range n {
		o.suspicion.probes = append(o.suspicion.probes, z.anyOf(candidates[i*len(candidates)/n:(i+1)*len(candidates)/n]))
	}
}

// refusing is the zone's state while it seems to refuse everything. A batch would then cost a
// search each time. So callers that repeat have their new work tried one group at a time, the
// latest first and at a pace of its own, until anything lands.
type refusing struct {
	// cause is nil while the zone does not seem so.
	cause error
	// keys counts those that were refused for the first time since a write last landed.
	keys      int
	newcomers pace
}

func (r *refusing) begin(refusal error) {
	r.cause = fmt.Errorf("the zone seems to refuse all changes, as it refused each single one that was tried: %w", refusal)
}

func (z *Zone) convict(o *Offer, refusal error) {
	z.refusing.begin(refusal)
	if o.repeats() {
		z.parkUntried(o)
	} else {
		z.Stop(o, z.refusing.cause)
	}
}

func (z *Zone) countRefusedKey(g *group, reply Reply) {
	if reply.Class != Refused || !g.offer.repeats() || z.memory.byKey[g.keys[0]] != nil {
		return
	}
	if z.refusing.keys++; z.refusing.keys >= keysToConvince {
		z.refusing.begin(reply.Err)
	}
}

// goesSingly is false for a plan that was under way already, which has its own evidence.
func (z *Zone) goesSingly(o *Offer) bool {
	return z.refusing.cause != nil && o.metRefusingZone && o.repeats()
}

func (z *Zone) latestNewcomer(alarm *Alarm) *batch {
	for _, b := range slices.Backward(z.queue) {
		if z.goesSingly(b.offer) && z.isReady(b, alarm) && z.refusing.newcomers.allows(b.offer, alarm) {
			return b
		}
	}
	return nil
}

// parkOverdue fails, for now, the new work that has had no try in time.
func (z *Zone) parkOverdue(alarm *Alarm) {
	for i := 0; z.refusing.cause != nil && i < len(z.queue); i++ {
		if b := z.queue[i]; z.goesSingly(b.offer) && len(b.first(1)) > 0 && alarm.IsDue(b.offer.arrived.Add(maxNewcomerWait)) {
			z.parkUntried(b.offer)
		}
	}
}

func (z *Zone) parkUntried(o *Offer) {
	for _, g := range o.where((*group).canGoAlone) {
		h := z.remember(g)
		h.err = z.refusing.cause
		z.park(g, Result{Outcome: Skipped, Err: h.err})
	}
}
