package reconcile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/sched"
)

// A provider that refuses the set does not say whose values it minds. Those that the zone
// has already are above suspicion. The others are searched as any batch is, until a claim is refused
// by itself. It is then left out, and stays on offer, in turn with any others that were refused.

// isCurrentLocked reports whether the merge that d was made of is still going on.
func (d *draft) isCurrentLocked() bool {
	return d != nil && d.entry.merge == d.merge && !d.entry.zone.isRemoved
}

// publishLocked follows the plan, and is given its reason to hold the key, if any. No claim
// is synced then, as the set may be another owner's by now.
func (d *draft) publishLocked(p *pass, live changeset.RRSet, held error) {
	if !d.isCurrentLocked() {
		return
	}
	if !d.isSettled {
		d.merge.planned = d.sets
	}
	d.entry.unsyncClaims(live)
	for _, part := range d.parts {
		d.entry.advance(part.claim, func(s *progress) {
			s.misfit = part.misfit
			s.isSynced = s.isSynced && held == nil && part.misfit == nil
		})
	}
	if hasNothingOfOurs := held != nil && live.IsZero() || errors.Is(held, changeset.ErrNotOwned); hasNothingOfOurs {
		d.entry.dismissLeaving(p.version)
	}
}

// settleDraftLocked is for a merged key that has landed, or needs no write. It counts even
// if sources have changed the key since, or under steady churn none would ever be synced.
func (w *worker) settleDraftLocked(p *pass, key changeset.Key) {
	d := p.drafts[key]
	if !d.isCurrentLocked() {
		return
	}
	for _, part := range d.included {
		d.entry.advance(part.claim, func(s *progress) {
			if !s.isSynced {
				s.landing = d.entry.awaitPropagation()
			}
			*s = progress{isSynced: true, landing: s.landing, fallback: part.set}
		})
	}
	d.entry.dismissLeaving(p.version)
	d.merge.planned, d.merge.settled, d.merge.settledLive = d.sets, d.sets[0], w.cache.get(key)
	if len(d.onTrial) > 0 {
		d.merge.search.Landed(len(d.onTrial))
	}
	// If a refused claim has landed, the provider may have changed its mind about the others.
	hasAnotherChance := d.retriesRefused && d.entry.forgetRefusals()
	if len(d.waiting) == 0 && !d.merge.search.RefusesAll() {
		d.merge.search = sched.Search{}
	}
	hasOneToRetry := !d.isSettled && slices.ContainsFunc(d.parts, func(p *part) bool { return p.refusal != nil })
	if len(d.waiting) > 0 || hasAnotherChance || hasOneToRetry {
		w.due.add(key.Name)
	}
}

func (e *entry) forgetRefusals() (hadAny bool) {
	hadAny = e.hasRefusedClaims()
	for _, c := range e.claims {
		e.advance(c, func(s *progress) { s.refusal = nil })
	}
	return hadAny
}

// blameClaimsLocked narrows a refusal down to the claims that were on trial. It reports
// whether the key is to be planned again without some of them, and has not failed.
func (w *worker) blameClaimsLocked(p *pass, key changeset.Key, refusal error) bool {
	d := p.drafts[key]
	if !d.isCurrentLocked() || len(d.onTrial) == 0 {
		return false
	}
	if !d.retriesRefused { // which says nothing of the others
		d.merge.search.Refused(len(d.onTrial))
	}
	if len(d.onTrial) > 1 {
		return true
	}
	d.merge.refusals++
	d.entry.advance(d.onTrial[0].claim, func(s *progress) { s.refusal, s.turn = refusal, d.merge.refusals })
	if d.merge.search.RefusesAll() {
		unsent := fmt.Errorf("not sent yet, as the key seems to be refused whatever its values: %w", refusal)
		for _, part := range d.waiting {
			d.entry.advance(part.claim, func(s *progress) { s.refusal = unsent })
		}
		d.waiting = nil
	}
	return !d.isOnlyTheTrial || len(d.waiting) > 0
}
