package provider

import (
	"context"
	"slices"

	"github.com/dnsbatch/dnsbatch/provider/internal/backoff"
)

const (
	// A group that is refused alone for a transient reason is sent again, until it has
	// been in this many refused requests.
	transientRefusals = 3
	// A full zone gets this many requests, each half the last, to use what room is left.
	maxFullRefusals = 5
	// After this many conflicts in a row that name no key, reading is cheaper than
	// searching, if there are more than fewGroups left.
	conflictsToRead = 3
	fewGroups       = 8
)

// refusalCounts is what a run remembers of refusals, beyond what its search does.
type refusalCounts struct {
	// mayBeOwnCopy says that a reply was lost, and that nothing has been refused since.
	mayBeOwnCopy bool
	// conflicts counts those in a row that named no key.
	conflicts        int
	readForConflicts bool
	// zoneFull, once set, fails every group that would grow the zone.
	zoneFull error
	full     int
	// exchanges are the batches to send before the one that a full zone has refused.
	exchanges    [][]*task
	isExchanging bool
}

func (r *run) handleRefusal(ctx context.Context, tasks []*task, a answer) {
	r.refusals.mayBeOwnCopy = false
	if r.explain(ctx, tasks, a.err) || a.shared {
		return // what is left goes again
	}
	if isKind(a.err, ErrZoneFull) && slices.ContainsFunc(tasks, (*task).growsZone) {
		r.handleFullZone(len(tasks), a.err)
		return
	}
	for _, t := range tasks {
		t.refusals++
	}
	if len(tasks) == 1 && !r.failOrWait(ctx, tasks[0], a.err) {
		return
	}
	if r.search.refused(a.err) {
		r.stopped = zoneRefusesAll(a.err)
	} else if isKind(a.err, ErrConflict) {
		r.countConflict(ctx)
	}
}

// explain gives their results to the tasks that a refusal accounts for without
// another write, and reports whether there were any.
func (r *run) explain(ctx context.Context, tasks []*task, refusal error) bool {
	before := r.ledger.doneKeys
	// What the batch was refused for may be its own earlier copy, landing late.
	if _, err := r.readBack(ctx, tasks); err != nil {
		r.ledger.finishAll(inDoubt(tasks), Unknown, err)
	}
	if r.ledger.doneKeys > before {
		return true
	}
	for _, t := range tasks {
		r.ledger.skipIfStranded(t)
		if err := t.blame(refusal); err != nil {
			r.ledger.finish(t, Failed, err)
		}
	}
	return r.ledger.doneKeys > before
}

// failOrWait deals with a task that was refused alone. It reports false, after a
// wait, if the task is to be sent again. A probe never is, as it is one of many.
func (r *run) failOrWait(ctx context.Context, t *task, refusal error) (searchGoesOn bool) {
	if !classified(refusal).Transient || t.refusals >= transientRefusals {
		r.ledger.finish(t, Failed, refusal)
		return true
	}
	if r.search.isProbing() {
		return true
	}
	r.search.suspicion.count(refusal)
	wait := r.client.delay(t.refusals, refusal)
	r.progress.announce(wait)
	if backoff.Sleep(ctx, wait) != nil {
		r.ledger.finish(t, Failed, refusal)
	}
	return false
}

func (r *run) countConflict(ctx context.Context) {
	r.refusals.conflicts++
	if r.refusals.conflicts < conflictsToRead || r.refusals.readForConflicts {
		return
	}
	r.refusals.readForConflicts = true
	if ready := r.ledger.ready(); len(ready) > fewGroups {
		r.failStale(ctx, ready)
	}
}
