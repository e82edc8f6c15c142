package sched

// This file says which groups can share a request.

import (
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A load is how full a request is.
type load struct {
	limits, cost changeset.Cost
	meter        changeset.Meter
	// isFull says that the meter has refused a group, after which it takes no more.
	isFull bool
}

func (z *Zone) newLoad() *load {
	l := &load{limits: z.config.Sizer.Limits}
	if z.config.Sizer.NewMeter != nil {
		l.meter = z.config.Sizer.NewMeter()
	}
	return l
}

// hasRoomFor goes by the limits that add up.
func (l *load) hasRoomFor(groups []*group) bool {
	cost := l.cost
	return !slices.ContainsFunc(groups, func(g *group) bool {
		cost = cost.Plus(g.cost)
		return !cost.Fits(l.limits)
	})
}

// take adds groups, and reports whether the meter has taken them too.
func (l *load) take(groups []*group) bool {
	for _, g := range groups {
		l.cost = l.cost.Plus(g.cost)
		if l.meter != nil && !l.isFull {
			_, err := l.meter(*g.Group)
			l.isFull = err != nil
		}
	}
	return !l.isFull
}

// repack puts groups of o, in that order, into new batches behind those that it has. Each run of
// groups stays in one.
func (z *Zone) repack(o *Offer, runs [][]*group) {
	var b *batch
	var l *load
	for _, run := range runs {
		if b == nil || !l.hasRoomFor(run) || !l.take(run) {
			b, l = &batch{offer: o}, z.newLoad()
			l.take(run) // one that is too large is refused, and halved
			o.unstarted = append(o.unstarted, b)
		}
		for _, g := range run {
			z.move(g, b)
			z.rest(g)
		}
	}
	z.startNextBatch(o)
}

func singly(groups []*group) [][]*group { return slices.Collect(slices.Chunk(groups, 1)) }

// A footprint has the names that a request touches or depends on.
//
// Groups of different offers whose footprints clash never share a request. Each was planned
// without the other, and RFC 2136 checks all prerequisites before any update, so two that
// both require a key to be absent would both pass.
type footprint map[use]*Offer // nil stands for several

type use struct {
	name      changeset.Name
	isTouched bool
}

func (f footprint) add(groups []*group) {
	for _, g := range groups {
		for _, u := range g.uses() {
			if other, isUsed := f[u]; isUsed && other != g.offer {
				f[u] = nil
			} else {
				f[u] = g.offer
			}
		}
	}
}

func (f footprint) clashes(groups []*group) bool {
	return slices.ContainsFunc(groups, func(g *group) bool {
		isOthers := func(u use) bool {
			other, isUsed := f[u]
			return isUsed && other != g.offer
		}
		return slices.ContainsFunc(g.uses(), func(u use) bool {
			return isOthers(use{u.name, true}) || u.isTouched && isOthers(use{u.name, false})
		})
	})
}

func (g *group) uses() (uses []use) {
	for _, key := range g.keys { // these include the keys of which only the marker changes
		uses = append(uses, use{key.Name, true})
	}
	sets := slices.Clone(g.Guards)
	for _, c := range g.Changes {
		sets = append(sets, c.Old(), c.New())
	}
	for _, set := range slices.DeleteFunc(sets, changeset.RRSet.IsZero) {
		uses = append(uses, use{set.Key().Name, true})
		for _, target := range set.Observation().DependsOn {
			uses = append(uses, use{target.Name, false})
		}
		for _, host := range set.Hosts() {
			uses = append(uses, use{host, false})
		}
	}
	return uses
}
