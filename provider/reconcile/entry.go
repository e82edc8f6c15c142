package reconcile

import (
	"log/slog"
	"slices"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// An entry is a key that is wanted, or whose deletion is outstanding. All its methods
// need Reconciler.mu.
type entry struct {
	zone *zone
	key  changeset.Key
	// position is in zone.byName.
	position int

	claims claims
	// merge is not nil once the key has had several claims under Options.Merge.
	merge *merge
	// inherited is what the key had before this process knew whose it was.
	inherited inheritance
	// isCopy says that the claims only mirror those of a child zone. See move.go.
	isCopy bool
	// replaces is set while the key is new and other keys' deletions count on it.
	replaces *replacement
	// offsetLossAt is when its creation was set against the zone's net loss, if it was.
	offsetLossAt time.Time
	// shares are those of all owners, under Policy.Share.
	shares []changeset.Share
	// hasLanded says that the zone has been seen to have the key.
	hasLanded bool
	// isExposed says that a write that was given up for lost may yet change the key. A new marker
	// makes that write fail, so the key gets one before it is synced.
	isExposed bool

	// These matter while there is no claim.
	deletion         deletion
	awaitingDeletion []*source

	// version is that of the last change by a source. WasSynced says that the key has
	// been synced since, so that writing it again is a repair.
	version   uint64
	wasSynced bool
	state     State
	err       error
	// unsyncedSince is when the key was last synced, or first wanted.
	unsyncedSince time.Time
	// landing is its number in the zone's propagation.
	landing uint64
}

func (e *entry) isWanted() bool { return e.claims.len() > 0 }

// wanted returns the winning claim's sets, or nil. For a merged key it returns what was
// last planned.
func (e *entry) wanted() []changeset.RRSet {
	if !e.isWanted() {
		return nil
	}
	if e.isMerged() {
		return e.merge.planned
	}
	return e.claims.winner().sets
}

func sameSets(a, b []changeset.RRSet) bool { return slices.EqualFunc(a, b, changeset.RRSet.Equal) }

// update makes a change to e, and keeps the zone's counts right.
func (e *entry) update(change func()) {
	e.count(-1)
	change()
	e.count(1)
}

func (e *entry) claim(s *source, sets []changeset.RRSet) {
	if old := e.claims.of(s); old != nil && sameSets(old.sets, sets) {
		return
	}
	if e.zone.r.options.Merge {
		e.inherited.noteClaim(sets)
	}
	before := e.claims.winner()
	if e.isMerged() || e.zone.r.options.Merge && e.concernsOthersThan(s) {
		e.join(s, sets)
		return
	}
	e.update(func() {
		e.claims.put(s, sets)
		e.deletion = deletion{}
	})
	e.dismissAwaiting()
	s.entries[e] = struct{}{}
	e.zone.r.watchers.notify(s)
	switch {
	case !sameSets(sets, e.wanted()):
		e.warnOfLoser(s)
	case before == nil || !sameSets(before.sets, sets):
		e.changed()
		if e.claims.losers() > 0 && before.source != s {
			e.warnOfLoser(before.source)
		}
	}
}

func (e *entry) concernsOthersThan(s *source) bool {
	for other := range e.sources {
		if other != s {
			return true
		}
	}
	return false
}

func (e *entry) warnOfLoser(s *source) {
	e.zone.r.warnLocked("a source loses a key to another", slog.String("source", s.name),
		slog.String("key", e.key.String()), slog.String("winner", e.claims.winner().source.name))
}

// withdraw takes away the claim of s. If it was the last, s waits for the deletion.
func (e *entry) withdraw(s *source, why reason) {
	if e.claims.of(s) == nil {
		// A Remove consents to what a Set dropped.
		if why == requested && !e.isWanted() && e.deletion.reason != requested {
			e.request()
		}
		return
	}
	if e.isMerged() && e.claims.len() > 1 {
		e.leave(s)
		return
	}
	before := e.wanted()
	e.update(func() {
		e.endMerge()
		e.claims.remove(s)
		if !e.isWanted() {
			e.deletion = deletion{reason: why}
		}
	})
	if e.isWanted() {
		e.zone.r.dismissLocked(s, e)
	} else {
		e.awaitingDeletion = append(e.awaitingDeletion, s)
		e.leaveReplacement(false)
	}
	if !e.isWanted() || !sameSets(before, e.wanted()) {
		e.changed()
	}
}

// request exempts the deletion of e from the delete guard.
func (e *entry) request() {
	e.update(func() { e.deletion = deletion{reason: requested} })
	e.changed()
}

// dismissAwaiting ends the wait for a deletion that is done, or no longer to be.
func (e *entry) dismissAwaiting() {
	awaiting := e.awaitingDeletion
	e.awaitingDeletion = nil
	for _, s := range awaiting {
		if e.claims.of(s) == nil {
			e.zone.r.dismissLocked(s, e)
		}
	}
}

// changed has the key planned anew.
func (e *entry) changed() {
	r := e.zone.r
	r.version++
	e.version, e.wasSynced = r.version, false
	e.zone.markDirtyLocked(e.key.Name)
	e.zone.takeBackDeletionLocked(e.key)
	e.setState(Pending, nil)
	if !e.isMerged() { // there, one source's change says nothing of the others
		r.watchers.notifyAllOf(e)
	}
}

// setSynced is told whether the zone has the key. It may not if the policy keeps it.
func (e *entry) setSynced(exists bool) {
	e.update(func() { e.hasLanded = exists })
	e.setState(Synced, nil)
}

// setState forgets an entry that is synced and wanted by nobody.
func (e *entry) setState(state State, err error) {
	if state != e.state || !sameError(err, e.err) {
		e.zone.r.watchers.notifyAllOf(e)
	}
	wasPending := e.state == Pending
	if e.state == Synced {
		e.unsyncedSince = time.Now()
	} else if state == Synced {
		e.awaitPropagation()
	}
	e.update(func() { e.state, e.err = state, err })
	switch {
	case state == Failed && wasPending:
		e.replaces.judgeAgain()
	case state == Synced && e.isWanted():
		e.wasSynced = true
		if first := e.claims.winner(); !e.isMerged() {
			first.share.fallback = first.sets[0] // in case another source joins it
		}
		e.leaveReplacement(e.hasLanded)
		e.zone.noteLandedInChildLocked(e.key.Name)
	case state == Synced:
		if e.inherited.kept.IsZero() { // or else what is left counts as unclaimed
			e.zone.deletions.remember(e)
		}
		e.dismissAwaiting()
		e.zone.forgetLocked(e)
	}
}

func sameError(a, b error) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return a.Error() == b.Error()
}

func (e *entry) losers() int {
	if e.isMerged() {
		return e.merge.leftOut
	}
	return e.claims.losers()
}

// count adds e to its zone's counts if n is 1, and takes it out if n is -1.
func (e *entry) count(n int) {
	z := e.zone
	z.stats.Conflicts += n * e.losers()
	switch {
	case e.isGuarded():
		z.stats.Guarded += n
		if n > 0 {
			z.stats.GuardErr = e.deletion.why
		}
	case e.state == Pending:
		z.stats.Pending += n
	case e.state == Synced:
		z.stats.Synced += n
	default:
		z.stats.Failed += n
	}
	if e.replaces != nil && e.state == Pending {
		e.replaces.untried += n
	}
	if e.isWanted() && e.hasLanded {
		z.wantedAndLanded += n
	}
	if e.deletion.verdict == approved {
		z.deletions.approved += n
	}
	if !e.isWanted() && e.deletion.reason == unexplained {
		z.unclaimed.count(e, n)
	}
}
