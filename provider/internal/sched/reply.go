package sched

import (
	"slices"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A Class is what the end of a request proves.
type Class int

// The classes. Those after Lost promise that nothing was applied.
const (
	// Landed means that the provider has accepted the request.
	Landed Class = iota
	// Lost is a 5xx, a timeout or a broken connection. A write may have landed, or may yet.
	Lost
	// Throttled asks for the same request later.
	Throttled
	// Unreachable means that the request never arrived.
	Unreachable
	// Unusable means wrong credentials or a wrong zone, which no wait will mend.
	Unusable
	// Conflict means that the zone has changed since it was read.
	Conflict
	// TooLarge means that the request has passed a limit.
	TooLarge
	// Full means that the zone has reached its quota of sets.
	Full
	// Refused is any other refusal. It may be one record's fault, or go for the whole zone.
	Refused
)

// MayBeAValuesFault reports whether a request of that class might land with fewer values.
func (c Class) MayBeAValuesFault() bool { return c == TooLarge || c == Full || c == Refused }

// A Reply is how a request has ended.
type Reply struct {
	Class Class
	Err   error
	// Took is how long that took, and RetryAfter the wait that the provider asks for.
	Took, RetryAfter time.Duration
	// TimedOut and Cancelled say why it was lost. The latter is no fault of the zone.
	TimedOut, Cancelled bool
	// Blame has the keys that a refusal names, each with its part of it.
	Blame map[changeset.Key]Reply
	// Transient marks a refusal that may pass, and Unproven one that a forwarder has made up,
	// while the write itself may still be on its way.
	Transient, Unproven bool
	// Unconfirmed has the keys that the server may have ignored in a write that landed.
	Unconfirmed []changeset.Key
}

// MayPass reports whether the same request could succeed later.
func (r Reply) MayPass() bool {
	return r.Class == Lost || r.Class == Throttled || r.Class == Unreachable || r.Transient
}

// Ended takes in the reply to the request in flight.
func (z *Zone) Ended(r *Request, reply Reply) {
	z.isInFlight = false
	sent := len(r.groups)
	r.groups = slices.DeleteFunc(r.groups, (*group).isDone) // they were abandoned
	for _, g := range r.groups {
		z.rest(g)
	}
	switch reply.Class {
	case Landed:
		z.landed(r, reply)
	case Lost:
		z.lost(r, reply)
	case Throttled, Unreachable, Unusable:
		z.undelivered(r, reply)
	case Conflict, TooLarge, Full, Refused:
		z.answered(r.Offers...)
		if len(r.groups) == sent { // or else the one at fault may have gone
			z.refused(r, reply)
		}
	}
	for _, g := range slices.Backward(r.groups) {
		if g.ending != nil {
			z.finish(g, *g.ending)
		}
	}
}

func (z *Zone) landed(r *Request, reply Reply) {
	z.answered(r.Offers...)
	z.size.landed(len(r.groups), reply.Took)
	if b := r.search; b != nil && !r.isProbe {
		b.conflicts, b.groups = 0, b.groups[len(r.groups):]
		if tooMany := b.search.Landed(len(r.groups)); tooMany > 0 && len(b.groups) > 0 {
			z.size.halve(tooMany)
		}
	}
	for _, o := range r.Offers {
		o.suspicion = suspicion{partLanded: o.suspicion.partLanded || r.search != nil || r.isProbe}
		if r.search == nil {
			o.waitedOut = 0
		}
	}
	isUnconfirmed := setOf(reply.Unconfirmed)
	for _, g := range r.groups {
		g.carrier = r.Number
		if slices.ContainsFunc(g.Changes, func(c changeset.Change) bool { return isUnconfirmed[c.Key()] }) {
			z.confirm(g)
		} else {
			z.apply(g)
		}
	}
}

// apply is for a group that is known to have landed.
func (z *Zone) apply(g *group) {
	wasParked, wasRefusing := g.place == nil && g.ending == nil, z.goesSingly(g.offer)
	z.refusing.cause, z.refusing.keys = nil, 0
	z.finish(g, Result{Outcome: Applied})
	delete(z.memory.byKey, g.keys[0])
	if wasParked || wasRefusing {
		z.releaseLike(g.history)
	}
}
