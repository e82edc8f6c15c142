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

// isOpen reports whether the guard has yet to say its last word.
func (d deletion) isOpen() bool {
	return d.reason != requested && d.verdict != approved && d.verdict != guarded
}

// needsVerdict is false for a deletion that waits for new keys of which none has landed.
// Those fail one by one, and a few deletions at a time would each pass the guard.
func (d deletion) needsVerdict() bool {
	if d.verdict == awaitsReplacement {
		return d.replacedBy.anyLanded || len(d.replacedBy.outstanding) == 0
	}
	return d.isOpen()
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
	netLoss               int
	lossBegan, lastJudged time.Time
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
