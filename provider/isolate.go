package provider

// A refused batch is narrowed down to the groups at fault: by the keys that
// the error names, or else by halving. Both halves are sent before either is
// halved again, so one bad group never causes three refusals in a row. Three
// in a row suggest that the whole zone is at fault, which a few single groups
// from all over the plan then confirm or disprove.

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/backoff"
)

const (
	suspiciousRefusals = 3
	maxFullRefusals    = 5
	// probes failures confirm a zone-wide error. Once part of a refused batch
	// has landed, many bad records are the likelier cause, and it takes
	// manyProbes.
	probes, manyProbes = 8, 64
)

// suspicion is the evidence for an error that concerns the whole zone.
type suspicion struct {
	// refusals counts those that named nothing since a write last landed.
	refusals int
	// partLanded says that a part of a refused batch has landed.
	partLanded bool
	// readForConflicts says that dropStale has run.
	readForConflicts bool
}

// deliver settles all of tasks, unless the run stops.
func (r *run) deliver(ctx context.Context, tasks []*task) {
	for {
		refused, err := r.send(ctx, tasks)
		if err == nil {
			return
		}
		r.refusals++
		// Halving gives a larger batch its further tries.
		again := len(refused) == 1 && classified(err).Transient && r.refusals < suspiciousRefusals
		if !again || backoff.Sleep(ctx, r.client.delay(r.refusals, err)) != nil {
			r.isolate(ctx, refused, err)
			return
		}
	}
}

// sendPart is send for a part of a refused batch.
func (r *run) sendPart(ctx context.Context, tasks []*task) ([]*task, error) {
	tasks = r.sendable(tasks)
	refused, err := r.send(ctx, tasks)
	if err != nil {
		r.refusals++
	} else if slices.ContainsFunc(tasks, func(t *task) bool { return t.status == Applied }) {
		r.partLanded = true
	}
	return refused, err
}

// isolate settles tasks that were refused together, for the reason err.
func (r *run) isolate(ctx context.Context, tasks []*task, err error) {
	if err == nil {
		return
	}
	if len(tasks) == 1 {
		r.finish(tasks[0], Failed, err)
		r.announce(0)
	}
	if r.refusals >= suspiciousRefusals && r.stopped == nil {
		r.investigate(ctx, err)
	}
	pending := r.sendable(tasks)
	if len(pending) < len(tasks) && (len(pending) <= 1 || isKind(err, ErrConflict)) {
		// The groups at fault may be gone.
		refused, err := r.sendPart(ctx, pending)
		r.isolate(ctx, refused, err)
		return
	}
	first, second := pending[:len(pending)/2], pending[len(pending)/2:]
	first, firstErr := r.sendPart(ctx, first)
	if firstErr != nil && slices.ContainsFunc(second, func(t *task) bool { return r.waitsBefore(t, second[0].ID) }) {
		r.isolate(ctx, first, firstErr)
		firstErr = nil
	}
	second, secondErr := r.sendPart(ctx, second)
	r.isolate(ctx, first, firstErr)
	r.isolate(ctx, second, secondErr)
}

// waitsBefore reports whether t waits for a pending task with an ID below id.
func (r *run) waitsBefore(t *task, id int) bool {
	return slices.ContainsFunc(t.After, func(needed int) bool { return needed < id && !r.tasks[needed].settled() })
}

// investigate looks for one cause behind a run of refusals.
func (r *run) investigate(ctx context.Context, cause error) {
	r.refusals = 0
	if isKind(cause, changeset.ErrTooLarge) || isKind(cause, ErrConflict) && r.readForConflicts {
		return
	}
	var ready []*task
	for i := range r.tasks {
		if t := &r.tasks[i]; !t.settled() && !r.waitsBefore(t, t.ID) {
			ready = append(ready, t)
		}
	}
	switch {
	case !isKind(cause, ErrConflict):
		r.probe(ctx, r.sendable(ready), cause)
	case len(ready) > probes:
		r.readForConflicts = true
		r.dropStale(ctx, ready)
	}
}

// probe sends single groups until one does not fail like cause. If enough
// fail, it stops the run.
func (r *run) probe(ctx context.Context, ready []*task, cause error) {
	needed := probes
	if r.partLanded {
		needed = manyProbes
	}
	n := min(needed, len(ready))
	for i := range n {
		// One from each stretch of the plan, at random, so that a good group among
		// mostly bad ones is not passed over on every run.
		stretch := ready[i*len(ready)/n : (i+1)*len(ready)/n]
		t := stretch[int(r.client.jitter()*float64(len(stretch)))]
		_, err := r.sendPart(ctx, []*task{t})
		r.refusals = 0
		if err == nil {
			return
		}
		if !classified(err).Transient || n < needed {
			r.finish(t, Failed, err)
		}
		if !isKind(err, classified(cause).Kind) {
			return
		}
		if i == needed-1 {
			r.stop([]*task{t}, err)
			r.stopped = fmt.Errorf("the zone seems to refuse all changes, as %d single ones were refused: %w", needed, err)
		}
	}
}

// explain settles the tasks that a refusal accounts for without another write,
// and reports whether there were any.
func (r *run) explain(ctx context.Context, tasks []*task, refusal error) bool {
	before := r.progress.Done
	// What refused the batch may be its own earlier copy, landing late.
	if _, err := r.settleDoubts(ctx, tasks); err != nil {
		for _, t := range tasks {
			if t.doubt != nil {
				r.finish(t, Unknown, err)
			}
		}
	}
	if r.progress.Done > before {
		return true
	}
	if isKind(refusal, ErrZoneFull) && slices.ContainsFunc(tasks, (*task).growsZone) {
		// Smaller batches fill what room is left.
		if r.fullRefusals++; r.fullRefusals < maxFullRefusals && len(tasks) > 1 {
			r.maxGroups = len(tasks) / 2
		} else {
			r.full, r.maxGroups = refusal, 0
		}
		return true
	}
	for _, t := range tasks {
		r.skipIfStranded(t)
		if err := t.blame(refusal); err != nil {
			r.finish(t, Failed, err)
		}
	}
	return r.progress.Done > before
}

// blame returns t's share of a refusal that names one of its keys, or nil.
func (t *task) blame(refusal error) error {
	named := classified(refusal).Keys
	if len(named) == 0 {
		return nil
	}
	keys := make([]changeset.Key, 0, len(t.Changes)+len(t.Guards))
	for _, c := range t.Changes {
		keys = append(keys, c.Key())
	}
	for _, guard := range t.Guards {
		keys = append(keys, guard.Key())
	}
	for _, key := range keys {
		cause, ok := named[key]
		if !ok {
			continue
		}
		if cause = cmp.Or(cause, refusal); classified(cause) == nil {
			cause = &Error{Kind: classified(refusal).Kind, Err: cause}
		}
		if len(t.keys) > 1 {
			return fmt.Errorf("in one group with %s: %w", key, cause)
		}
		return cause
	}
	return nil
}
