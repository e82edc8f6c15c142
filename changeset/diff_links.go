package changeset

import (
	"cmp"
	"slices"
)

// link records which steps must land together, and which in order.
func (d *differ) link() {
	for slots := range d.crowdedNames() {
		d.tieCNAMESwap(slots)
		for family := range families(slots) {
			d.tieSiblings(family)
		}
		d.tie(d.stepsAmong(slots, func(s *step) bool {
			return (s.key.Type == NS || s.key.Type == DS) && (s.old != nil || s.new != nil)
		}))
		d.keepAddress(slots)
		d.pairReplacement(slots)
	}
	d.orderAliases()
	d.orderHosts()
}

func (d *differ) stepsAmong(slots []*slot, match func(*step) bool) []int32 {
	var steps []int32
	for _, s := range slots {
		if s.step != none && match(&d.steps[s.step]) {
			steps = append(steps, s.step)
		}
	}
	return steps
}

// tie makes steps land together by linking them in a ring.
func (d *differ) tie(steps []int32) {
	for i := 0; len(steps) > 1 && i < len(steps); i++ {
		s := &d.steps[steps[i]]
		s.after = append(s.after, steps[(i+1)%len(steps)])
	}
}

// tieSwap makes deletions land with the creations that replace them.
func (d *differ) tieSwap(deletions, creations []int32) {
	if len(deletions) == 0 || len(creations) == 0 {
		return
	}
	for _, i := range deletions {
		d.steps[i].swap = true
	}
	d.tie(slices.Concat(deletions, creations))
}

func (d *differ) tieCNAMESwap(slots []*slot) {
	for _, toCNAME := range []bool{true, false} {
		d.tieSwap(
			d.stepsAmong(slots, func(s *step) bool { return s.deletes() && (s.key.Type == CNAME) != toCNAME }),
			d.stepsAmong(slots, func(s *step) bool { return s.creates() && (s.key.Type == CNAME) == toCNAME }))
	}
}

// tieSiblings ties the routed sets of one name and type when their policy, TTL
// or membership changes. Siblings that only change values stay apart.
func (d *differ) tieSiblings(family []*slot) {
	deletions, creations := d.stepsAmong(family, (*step).deletes), d.stepsAmong(family, (*step).creates)
	d.tieSwap(deletions, creations)
	if reshaped := d.stepsAmong(family, (*step).reshapes); len(reshaped) > 0 {
		d.tie(slices.Concat(reshaped, creations))
		if len(deletions) > 0 && !d.couldStay(family) {
			d.tieSwap(deletions, reshaped)
		}
	}
}

// couldStay reports whether the backend would let the siblings that are to go
// stand beside the resulting ones, as after a change of weight alone.
func (d *differ) couldStay(family []*slot) bool {
	var sets []RRSet
	for _, s := range family {
		if set := cmp.Or(d.result(s), s.live); set != nil {
			sets = append(sets, *set)
		}
	}
	check := d.policy.Rules.CheckSiblings
	return check != nil && check(sets) == nil
}

// keepAddress lets a held address set protect the one of the other family that
// it would replace.
func (d *differ) keepAddress(slots []*slot) {
	addresses := slices.DeleteFunc(slices.Clone(slots), func(s *slot) bool { return !s.key().Type.isAddress() })
	if !d.anyResult(addresses) {
		d.tieSwap(d.stepsAmong(addresses, (*step).deletes), d.stepsAmong(addresses, (*step).creates))
	}
}

// pairReplacement keeps slots from being empty between two requests when all
// their sets go and others come. One deletion tied to one creation is enough:
// at any moment either its old set or its new one is there.
func (d *differ) pairReplacement(slots []*slot) {
	if slices.ContainsFunc(slots, func(s *slot) bool {
		return s.live != nil && !s.live.typ.isSignerMade() && d.result(s) != nil
	}) {
		return
	}
	deletions := d.stepsAmong(slots, (*step).deletes)
	creations := d.stepsAmong(slots, func(s *step) bool { return s.creates() && s.err == nil })
	switch {
	case slices.ContainsFunc(deletions, func(i int32) bool { return d.steps[i].swap }):
	case len(creations) == 0:
		// What a held set would replace stays.
		d.tieSwap(deletions, d.stepsAmong(slots, (*step).creates))
	case len(deletions) > 0:
		d.tieSwap(d.preferAddress(deletions), d.preferAddress(creations))
	}
}

func (d *differ) preferAddress(steps []int32) []int32 {
	i := max(0, slices.IndexFunc(steps, func(i int32) bool { return d.steps[i].key.Type.isAddress() }))
	return steps[i : i+1]
}

// orderHosts creates a host's first address before the MX or NS that names the
// host, and deletes its last address afterwards. BIND insists on both.
func (d *differ) orderHosts() {
	for i := range d.steps {
		s := &d.steps[i]
		if !s.writes() || s.key.Type != MX && s.key.Type != NS {
			continue
		}
		if s.new != nil {
			for _, host := range s.new.Hosts() {
				addresses := d.at(host, A, AAAA)
				if !slices.ContainsFunc(addresses, func(a *slot) bool { return a.live != nil && d.result(a) != nil }) {
					s.after = append(s.after, d.stepsAmong(addresses, func(a *step) bool { return a.writes() && a.creates() })...)
				}
			}
		}
		if s.old != nil {
			for _, host := range s.old.Hosts() {
				d.deleteAfter(d.at(host, A, AAAA), int32(i))
			}
		}
	}
}

// deleteAfter makes the deletions that leave targets empty wait for a step.
func (d *differ) deleteAfter(targets []*slot, first int32) {
	if d.anyResult(targets) {
		return
	}
	for _, i := range d.stepsAmong(targets, (*step).deletes) {
		d.steps[i].after = append(d.steps[i].after, first)
	}
}
