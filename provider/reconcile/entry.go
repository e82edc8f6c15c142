package reconcile

import (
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
	// leaving has the sources whose values may still be in the zone, each with the version at which it gave them up.
	leaving map[*source]uint64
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

	// deletion matters while there is no claim.
	deletion deletion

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

func (e *entry) isWanted() bool { return len(e.claims) > 0 }

// wanted returns the winning claim's sets, or nil. For a merged key it returns what was
// last planned.
func (e *entry) wanted() []changeset.RRSet {
	if !e.isWanted() {
		return nil
	}
	if e.isMerged() {
		return e.merge.planned
	}
	return e.claims[0].sets
}

func sameSets(a, b []changeset.RRSet) bool { return slices.EqualFunc(a, b, changeset.RRSet.Equal) }

// update makes a change to e, and keeps the zone's counts right.
func (e *entry) update(change func()) {
	e.count(-1)
	change()
	e.count(1)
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
	e.hasLanded = exists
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
		if first := e.claims[0]; !e.isMerged() {
			first.progress.fallback = first.sets[0] // in case another source joins it
		}
		e.leaveReplacement(e.hasLanded)
		e.zone.noteLandedInChildLocked(e.key.Name)
	case state == Synced:
		if e.inherited.kept.IsZero() { // or else what is left counts as unclaimed
			e.zone.deletions.remember(e)
		}
		e.dismissLeaving(e.zone.r.version)
		e.zone.forgetLocked(e)
	}
}

func sameError(a, b error) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return a.Error() == b.Error()
}

// count adds e to its zone's counts if n is 1, and takes it out if n is -1.
func (e *entry) count(n int) {
	z := e.zone
	if e.state == Failed {
		z.failed += n
	}
	if e.replaces != nil && e.state == Pending {
		e.replaces.untried += n
	}
	if e.deletion.verdict == approved {
		z.deletions.approved += n
	}
	if !e.isWanted() && e.deletion.reason == unexplained {
		z.unclaimed.count(e, n)
	}
}
