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
var errAfterCreations = errors.New("it goes only once the sets that take its place have landed")

// deleteGuard judges the deletions that no Remove asked for, by the whole zone's
// numbers. What it has once held stays held, so that a few new records cannot
// tip the balance.
func (p *pass) deleteGuard(pruning changeset.Pruning) []changeset.Held {
	var held []changeset.Held
	p.unasked, p.creations = nil, pruning.Created
	for _, key := range pruning.Deleted {
		if e := p.keys[key]; e.departure != requested && errors.Is(e.err, changeset.ErrGuarded) {
			held = append(held, changeset.Held{Key: key, Err: e.err})
		} else if e.departure != requested {
			p.unasked = append(p.unasked, key)
		}
	}
	if err := p.checkUnasked(); err != nil {
		for _, key := range p.unasked {
			held = append(held, changeset.Held{Key: key, Err: err})
		}
	}
	return held
}

func (p *pass) checkUnasked() error {
	if len(p.unasked) == 0 {
		return nil
	}
	if time.Since(p.drain.last) > p.options.DriftPeriod {
		p.drain.lost = 0
	}
	p.drain.last = time.Now()
	guard := cmp.Or(p.policy.Prune, &changeset.Prune{})
	deletions, inScope := p.drain.lost+len(p.unasked), p.drain.lost+p.view.index.InScope()
	err := guard.Check(deletions, inScope)
	if err == nil {
		return nil
	}
	unexplained := slices.ContainsFunc(p.unasked, func(key changeset.Key) bool { return p.keys[key].departure != droppedBySet })
	if !unexplained && guard.Check(deletions, inScope+len(p.creations)) == nil {
		// Renaming the only record is no mass deletion, once the new one has landed.
		return errAfterCreations
	}
	p.log.Warn("holding deletions that no Remove asked for", "error", err, "example", p.unasked[0].String())
	return err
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
	p.created = applied(p.creations)
	p.drain.lost = max(0, p.drain.lost+applied(p.unasked)-p.created)
}
