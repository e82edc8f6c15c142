package reconcile

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// A drain is the net loss of records to deletions that no Remove asked for. The
// guard adds it in, so that a mass deletion cannot pass a few keys at a time. It
// is forgotten after a drift period without such a deletion.
type drain struct {
	lost int
	last time.Time
}

// errAfterCreations withholds a deletion for one pass.
var errAfterCreations = errors.New("it waits for the sets that take its place")

// withholdMassDeletion applies the delete guard to the deletions that no Remove
// asked for. What it has once held stays held, so that a few new records cannot
// tip the balance.
func (p *pass) withholdMassDeletion(plan changeset.Changeset) {
	inScope := p.view.ownedCount
	for _, g := range plan.Groups() {
		if c := g.Changes[0]; len(g.Changes) == 1 && c.Key().IsMarker() && c.Action() == changeset.Delete {
			inScope-- // a marker whose record is gone
		}
		p.classify(g)
	}
	if len(p.unasked) == 0 {
		return
	}
	if time.Since(p.drain.last) > p.options.DriftPeriod {
		p.drain.lost = 0
	}
	p.drain.last = time.Now()
	guard, deletions := cmp.Or(p.policy.Prune, &changeset.Prune{}), p.drain.lost+len(p.unasked)
	err := guard.Check(deletions, p.drain.lost+inScope)
	unexplained := slices.ContainsFunc(p.unasked, func(key changeset.Key) bool { return p.keys[key].departure != droppedBySet })
	switch {
	case err == nil:
		return
	case !unexplained && guard.Check(deletions, p.drain.lost+inScope+len(p.creations)) == nil:
		// Renaming the only record is no mass deletion, once the new one has landed.
		err = errAfterCreations
	default:
		p.log.Warn("holding deletions that no Remove asked for", "error", err, "example", p.unasked[0].String())
	}
	for _, key := range p.unasked {
		p.withheld[key] = err
	}
}

// classify sorts a group's creations and deletions, leaving out the halves of swaps.
func (p *pass) classify(g changeset.Group) {
	var created, deleted []changeset.Key
	for _, c := range g.Changes {
		switch key := c.Key(); {
		case key.IsMarker():
		case c.Action() == changeset.Delete:
			deleted = append(deleted, key)
		case c.Old().IsZero():
			created = append(created, key)
		}
	}
	if len(deleted) == 0 {
		p.creations = append(p.creations, created...)
		return
	}
	swapped := nameSet{}
	for _, key := range created {
		swapped[key.Name] = struct{}{}
	}
	for _, key := range deleted {
		_, swap := swapped[key.Name]
		switch e := p.keys[key]; {
		case swap || e.departure == requested:
		case errors.Is(e.err, changeset.ErrGuarded):
			p.withheld[key] = e.err
		default:
			p.unasked = append(p.unasked, key)
		}
	}
}

func (p *pass) updateDrain(report provider.Report) {
	applied := func(keys []changeset.Key) (n int) {
		for _, key := range keys {
			i, ok := slices.BinarySearchFunc(report.Results, key, func(r provider.Result, key changeset.Key) int { return r.Key.Compare(key) })
			if ok && report.Results[i].Status == provider.Applied {
				n++
			}
		}
		return n
	}
	p.drain.lost = max(0, p.drain.lost+applied(p.unasked)-applied(p.creations))
}
