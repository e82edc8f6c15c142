package sched

// A plan's creations are packed without regard to the zone's quota of sets. When the zone turns
// out to be full, each goes in one request with the deletions that make room for it. A rename then never
// leaves the zone with fewer names.

import (
	"errors"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A full zone gets this many requests, each half the last, to use what room is left.
const maxFullRefusals = 5

// Growth returns the number of sets that changes add to the zone, less those that they delete.
func Growth(changes []changeset.Change) (growth int) {
	for _, c := range changes {
		if c.Old().IsZero() {
			growth++
		} else if c.Action() == changeset.Delete {
			growth--
		}
	}
	return growth
}

func (g *group) grows() bool { return Growth(g.Changes) > 0 }

// makeRoom reports whether it has dealt with the refusal. One that callers share is searched first.
func (z *Zone) makeRoom(r *Request, reply Reply) bool {
	o := r.Offers[0]
	if reply.Class != Full || len(r.Offers) > 1 || r.turn == retrysTurn || !slices.ContainsFunc(r.groups, (*group).grows) {
		return false
	}
	if len(z.bringExchangesForward(o)) > 0 {
		return true
	}
	if o.full++; o.full < maxFullRefusals && len(r.groups) > 1 {
		z.size.halve(len(r.groups))
		return true
	}
	z.size = sizeCap{}
	for _, g := range o.where(func(g *group) bool { return g.isWaiting() && g.grows() }) {
		z.reject(g, reply)
	}
	return true
}

// NoRoom is for a plan that is known not to fit. The creations that its own deletions make room
// for still go, and so does all that adds no set. Those of the others that match are not sent.
func (z *Zone) NoRoom(o *Offer, match func(*changeset.Group) bool, err error) {
	hasRoom := setOf(slices.Concat(z.bringExchangesForward(o)...))
	for _, g := range o.where(func(g *group) bool { return g.grows() && !hasRoom[g] && match(g.Group) }) {
		z.finish(g, Result{Outcome: Rejected, Class: Full, Err: err})
	}
}

var errNoTaker = errors.New("it goes only with a set that takes its place")

// joinOrSkip keeps to [Terms.OnlyWith].
func (z *Zone) joinOrSkip(o *Offer) {
	// A group that does not shrink the zone has its replacement already. They are all chosen
	// first, as a creation that has absorbed a deletion would look like one.
	for _, g := range o.where(func(g *group) bool { return Growth(g.Changes) < 0 }) {
		i := slices.IndexFunc(g.keys, func(key changeset.Key) bool { return o.OnlyWith[key] != changeset.Key{} })
		if i < 0 {
			continue
		}
		taker := o.groupOf(o.OnlyWith[g.keys[i]])
		if len(g.keys) == 1 && len(g.dependents) == 0 && g.canGoAlone() && taker != nil && taker.canGoAlone() {
			z.absorb(taker, g)
		} else {
			z.finish(g, Result{Outcome: Skipped, Err: errNoTaker})
		}
	}
	o.byKey = nil
	z.repack(o, singly(o.where(always)))
}

// exchanges gives each creation, as far as they go, the deletions that make room for it.
// Those come first, so that any first part of a batch fits the zone too.
func (o *Offer) exchanges() (exchanges [][]*group) {
	deletions, room := o.where(func(g *group) bool { return g.canGoAlone() && Growth(g.Changes) < 0 }), 0
	for _, creation := range o.where(func(g *group) bool { return g.canGoAlone() && g.grows() }) {
		n := 0
		for room -= Growth(creation.Changes); room < 0 && n < len(deletions); n++ {
			room -= Growth(deletions[n].Changes)
		}
		if room < 0 {
			break
		}
		exchanges, deletions = append(exchanges, append(deletions[:n:n], creation)), deletions[n:]
	}
	return exchanges
}

// bringExchangesForward has them sent before the rest of o, and returns them. It does so only once.
func (z *Zone) bringExchangesForward(o *Offer) (exchanges [][]*group) {
	if !o.hasExchanged {
		exchanges, o.hasExchanged = o.exchanges(), true
	}
	if len(exchanges) == 0 {
		return nil
	}
	isExchanged := setOf(slices.Concat(exchanges...))
	z.repack(o, exchanges)
	z.repack(o, singly(o.where(func(g *group) bool { return g.isWaiting() && !isExchanged[g] })))
	return exchanges
}

// absorb makes a deletion the first part of a creation, so that neither lands without the other.
func (z *Zone) absorb(creation, deletion *group) {
	both := *creation.Group
	both.Changes, both.Guards = slices.Concat(deletion.Changes, both.Changes), slices.Concat(deletion.Guards, both.Guards)
	creation.place.changes += deletion.cost.Changes
	creation.Group, creation.keys, creation.cost = &both, slices.Concat(creation.keys, deletion.keys), creation.cost.Plus(deletion.cost)
	z.setState(deletion, done)
	z.move(deletion, nil)
	deletion.offer.open--
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
