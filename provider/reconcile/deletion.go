package reconcile

import (
	"maps"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A reason is why a key of ours is no longer wanted.
type reason int

const (
	// unexplained means that no source has wanted it in this process.
	unexplained reason = iota
	droppedBySet
	// requested is for a Remove, and for a move to a child zone.
	requested
)

// A verdict is what the delete guard has made of a deletion that was not requested.
// It is zero until the guard has been asked.
type verdict int

const (
	// approved is final, however often the deletion has to be tried. A confirmation
	// gives it too.
	approved verdict = iota + 1
	// awaitsReplacement is judged again as the new keys get their results.
	awaitsReplacement
	// guarded is final too, so that a few new records cannot tip the balance.
	guarded
)

// A deletion is all that is remembered of why a key is to go.
type deletion struct {
	reason  reason
	verdict verdict
	// why explains a verdict that holds it.
	why error
	// replacedBy has the keys that were new when it was dropped, or is nil.
	replacedBy *replacement
}

func (d deletion) needsVerdict() bool {
	if d.verdict == awaitsReplacement {
		// Judged a few at a time, these would pass with nothing in their place.
		return d.replacedBy.credit > 0 || d.replacedBy.spent || len(d.replacedBy.outstanding) == 0
	}
	return d.reason != requested && d.verdict != approved && d.verdict != guarded
}

func (e *entry) isGuarded() bool {
	return e.state == Failed && (e.deletion.verdict == guarded || e.deletion.verdict == awaitsReplacement)
}

// deletions is what a zone remembers of them. Reconciler.mu covers it.
type deletions struct {
	// approved counts the entries with that verdict, which are still in the zone.
	approved int
	// netLoss is the deletions that the guard has approved, less the creations that
	// have landed since. The guard adds it in, so that a mass deletion cannot pass a few
	// keys at a time. It is forgotten a drift period after the guard was last asked.
	netLoss    int
	lastJudged time.Time
	// past has the deletions that are done. A write that was given up for lost may yet
	// land, or a server be restored, and the key must then go for the same reason.
	past         map[changeset.Key]pastDeletion
	toJudgeAgain map[*replacement]struct{}
}

type pastDeletion struct {
	deletion deletion
	at       time.Time
}

// rememberDeletions is how long a deletion that is done keeps its reason.
const rememberDeletions = 48 * time.Hour

func (d *deletions) remember(e *entry) {
	past := deletion{reason: e.deletion.reason}
	if e.deletion.verdict == approved {
		past.verdict = approved
	}
	if past != (deletion{}) {
		d.past[e.key] = pastDeletion{past, time.Now()}
	}
}

func (d *deletions) forgetOld() {
	maps.DeleteFunc(d.past, func(_ changeset.Key, p pastDeletion) bool { return time.Since(p.at) > rememberDeletions })
}

// A replacement is keys that were dropped, and keys at other names that were new at
// the same time, in any zones. Each new key that lands makes up for one deletion, so
// that renaming is no mass deletion. Its methods need Reconciler.mu.
type replacement struct {
	dropped []*entry
	// outstanding has the new keys that have yet to land.
	outstanding map[*entry]struct{}
	// credit counts those that have landed, and have not made up for a deletion yet.
	credit int
	// spent says that the deletions have been approved.
	spent bool
}

// newReplacement does nothing if either side is empty. A new key at a dropped key's
// own name is left out: that is the planner's to judge.
func newReplacement(dropped, created []*entry) {
	if len(dropped) == 0 || len(created) == 0 {
		return
	}
	names := nameSet{}
	for _, e := range dropped {
		names.add(e.key.Name)
	}
	r := &replacement{dropped: dropped, outstanding: map[*entry]struct{}{}}
	for _, e := range created {
		if e.replaces == nil && !names.has(e.key.Name) {
			e.replaces = r
			r.outstanding[e] = struct{}{}
		}
	}
	if len(r.outstanding) == 0 {
		return
	}
	for _, e := range dropped {
		e.deletion.replacedBy = r
	}
}

// leaveReplacement is for a new key that has landed, or is no longer wanted.
func (e *entry) leaveReplacement(landed bool) {
	r := e.replaces
	if r == nil {
		return
	}
	e.replaces = nil
	delete(r.outstanding, e)
	if landed {
		r.credit++
	}
	r.judgeAgain()
}

// judgeAgain wakes every zone, as finding those of the dropped keys would take a pass
// over them for each result. It is safe to call on nil.
func (r *replacement) judgeAgain() {
	if r == nil {
		return
	}
	for _, z := range r.dropped[0].zone.r.zones {
		z.deletions.toJudgeAgain[r] = struct{}{}
		signal(z.wake)
	}
}

// isUnderWay reports whether any of the new keys has not been tried yet.
func (r *replacement) isUnderWay() bool {
	for e := range r.outstanding {
		if e.state == Pending {
			return true
		}
	}
	return false
}

// takeToJudgeAgainLocked returns the names whose deletions wait for replacements that
// have all had their results.
func (z *zone) takeToJudgeAgainLocked() []changeset.Name {
	var names []changeset.Name
	for r := range z.deletions.toJudgeAgain {
		if r.isUnderWay() {
			continue
		}
		for _, e := range r.dropped {
			if e.zone == z && e.deletion.verdict == awaitsReplacement && z.entries[e.key] == e {
				names = append(names, e.key.Name)
			}
		}
	}
	clear(z.deletions.toJudgeAgain)
	return names
}
