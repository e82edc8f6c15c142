package reconcile

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// The planner says which deletions are subject to the delete guard. This file judges
// them by why they are to go, and by the numbers of the whole zone.

var errAwaitsReplacement = errors.New("it goes only once the sets that take its place have landed")

// guardLocked is the reconciler's [changeset.Policy.DeleteGuard]. InScope is for the
// whole zone. It adds to onlyWith the deletions that may go with a key that replaces them.
func (z *zone) guardLocked(pruning changeset.Pruning, inScope int, onlyWith map[changeset.Key]changeset.Key) []changeset.Held {
	var unclaimed, dropped []*entry
	var held []changeset.Held
	for _, key := range pruning.Deleted {
		switch e := z.entries[key]; {
		case e == nil || e.isWanted():
			held = append(held, changeset.Held{Key: key, Err: errors.New("a source has just changed it")})
		case !e.deletion.needsVerdict():
			continue
		case e.deletion.reason == unexplained:
			unclaimed = append(unclaimed, e)
		default:
			dropped = append(dropped, e)
		}
	}
	if len(unclaimed)+len(dropped) > 0 {
		if time.Since(z.deletions.lastJudged) > z.r.options.DriftPeriod {
			z.deletions.netLoss, z.deletions.lossBegan = 0, time.Now()
		}
		z.deletions.lastJudged = time.Now()
		z.judgeUnclaimedLocked(unclaimed, len(dropped), inScope)
		z.judgeDroppedLocked(dropped, pruning.Created, inScope)
	}
	z.pairForRoomLocked(pruning, onlyWith)
	for _, key := range pruning.Deleted {
		if e := z.entries[key]; e != nil && e.deletion.why != nil && onlyWith[key] == (changeset.Key{}) {
			held = append(held, changeset.Held{Key: key, Err: e.deletion.why})
		}
	}
	return held
}

// checkLocked asks the guard about more deletions on top of the net loss. With
// survivors, the owner has records elsewhere, so these are not everything.
func (z *zone) checkLocked(more, inScope int, survivors bool) error {
	// What was approved is in the net loss, and must not count as staying too.
	deletions := max(z.deletions.netLoss+more, 1)
	before := z.deletions.netLoss + inScope - z.deletions.approved
	if survivors {
		before = max(before, deletions+1)
	}
	return cmp.Or(z.policy.Prune, &changeset.Prune{}).Check(deletions, before)
}

func (z *zone) judgeUnclaimedLocked(entries []*entry, alsoDropped, inScope int) {
	if len(entries) == 0 {
		return
	}
	if err := z.checkLocked(len(entries)+alsoDropped, inScope, false); err != nil {
		z.holdLocked(entries, err)
		return
	}
	z.deletions.netLoss += len(entries)
	setVerdict(entries, approved, nil)
}

func (z *zone) judgeDroppedLocked(entries []*entry, created []changeset.Key, inScope int) {
	if len(entries) == 0 {
		return
	}
	replacements := z.replacementsLocked(entries, created)
	// Those that wait with these count too, although this pass lacks them, as when they are in flight.
	deletions, landed, outstanding := 0, 0, 0
	for _, e := range entries {
		if e.deletion.verdict != awaitsReplacement {
			deletions++
		}
	}
	for r := range replacements {
		deletions += len(r.waitingIn(z))
		landed += max(r.credit, 0)
		outstanding += len(r.outstanding)
	}
	survivors := slices.ContainsFunc(z.r.zones, func(other *zone) bool { return other != z && other.hasSurvivorsLocked() })
	err := z.checkLocked(deletions-landed, inScope, survivors)
	switch {
	case err == nil || landed >= deletions:
		z.deletions.netLoss += spend(replacements, len(entries))
		setVerdict(entries, approved, nil)
	case outstanding > 0 && z.checkLocked(deletions-landed-outstanding, inScope+outstanding, survivors) == nil:
		shareReplacement(entries, replacements)
		setVerdict(entries, awaitsReplacement, fmt.Errorf("%w: %w", changeset.ErrGuarded, errAwaitsReplacement))
	default:
		z.holdLocked(entries, err)
	}
}

func (z *zone) hasSurvivorsLocked() bool {
	for _, e := range z.entries {
		if e.isWanted() && e.hasLanded {
			return true
		}
	}
	return z.stats.Kept > 0
}

// replacementsLocked returns those of the dropped entries. Any that their own Set gave
// none are matched with what other sources have made new in the same pass.
func (z *zone) replacementsLocked(dropped []*entry, created []changeset.Key) map[*replacement]struct{} {
	unmatched := slices.DeleteFunc(slices.Clone(dropped), func(e *entry) bool { return e.deletion.replacedBy != nil })
	var creations []*entry
	for _, key := range created {
		if e := z.entries[key]; e != nil && e.isWanted() && !e.wasSynced {
			creations = append(creations, e)
		}
	}
	replace(unmatched, creations)
	replacements := map[*replacement]struct{}{}
	for _, e := range dropped {
		if e.deletion.replacedBy != nil {
			replacements[e.deletion.replacedBy] = struct{}{}
		}
	}
	return replacements
}

// shareReplacement gives a replacement to wait for to the entries that have none of
// their own. One of replacements must have a key outstanding.
func shareReplacement(entries []*entry, replacements map[*replacement]struct{}) {
	all := slices.Collect(maps.Keys(replacements))
	all[slices.IndexFunc(all, func(r *replacement) bool { return len(r.outstanding) > 0 })].adopt(entries)
}

// spend returns how many of the deletions the landed replacements do not make up for.
func spend(replacements map[*replacement]struct{}, deletions int) int {
	for r := range replacements {
		used := min(max(r.credit, 0), deletions)
		r.credit -= used
		r.spent = true
		deletions -= used
	}
	return deletions
}

func (z *zone) holdLocked(entries []*entry, why error) {
	setVerdict(entries, guarded, why)
	z.r.warnLocked("holding deletions that no Remove asked for", slog.String("zone", z.name().String()),
		slog.Any("error", why), slog.String("example", entries[0].key.String()))
}

func setVerdict(entries []*entry, v verdict, why error) {
	for _, e := range entries {
		e.update(func() { e.deletion.verdict, e.deletion.why = v, why })
	}
}

// noteCreatedLocked sets a new key that has landed against the net loss, unless a
// replacement is to count it.
func (z *zone) noteCreatedLocked(e *entry) {
	if e.replaces != nil && !e.replaces.spent {
		return
	}
	if z.deletions.netLoss > 0 {
		z.deletions.netLoss--
		e.offsetLossAt = time.Now()
	}
	e.leaveReplacement(false)
}

// noteDeletedLocked follows a deletion that has landed. One that the guard has not
// counted takes back what a creation has made up for.
func (z *zone) noteDeletedLocked(e *entry) {
	switch d := e.deletion; {
	case d.reason == requested && !e.offsetLossAt.IsZero() && !e.offsetLossAt.Before(z.deletions.lossBegan):
		z.deletions.netLoss++
	case d.verdict != approved && d.replacedBy != nil:
		d.replacedBy.credit-- // the planner let it go with the set that took its place
	}
}

// Guarded returns, in order, the keys whose deletion the guard is holding.
func (r *Reconciler) Guarded() []changeset.Key {
	r.mu.Lock()
	defer r.unlock()
	var keys []changeset.Key
	for _, z := range r.zones {
		for key, e := range z.entries {
			if e.isGuarded() {
				keys = append(keys, key)
			}
		}
	}
	slices.SortFunc(keys, changeset.Key.Compare)
	return keys
}

// ConfirmDeletions lets the deletion of keys go ahead, if the guard is holding
// it. Pass what [Reconciler.Guarded] gave, once someone has looked at it.
func (r *Reconciler) ConfirmDeletions(keys []changeset.Key) {
	r.mu.Lock()
	defer r.unlock()
	for _, z := range r.zones {
		for _, key := range keys {
			if e := z.entries[key]; e != nil && e.isGuarded() {
				// It keeps its reason, so a source that waits for it goes on waiting.
				setVerdict([]*entry{e}, approved, nil)
				e.changed()
			}
		}
	}
}
