package reconcile

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// quickConflicts is how many conflicts in a row at a name are planned again at once,
// before it is treated like any refusal.
const quickConflicts = 2

// nameProgress is what a pass has heard of one name.
type nameProgress struct {
	open int
	// refused says that a key is to be retried, and alone that it was itself refused.
	refused, alone      bool
	conflicted, faulted bool
}

func (w *worker) takeResults(ctx context.Context, p *pass, results []provider.Result) {
	for _, result := range results {
		if _, isPlanned := p.changes[result.Key]; isPlanned && w.log.Enabled(ctx, slog.LevelDebug) {
			w.log.Debug("a key has its result", "key", result.Key.String(), "write", cmp.Or(p.purposes[result.Key], "deletion"), "status", result.Status)
		}
	}
	w.zone.r.mu.Lock()
	defer w.zone.r.unlock()
	for _, result := range results {
		// Held keys have their states already. At shutdown, what did not land stays as it is.
		if _, isPlanned := p.changes[result.Key]; !isPlanned || ctx.Err() != nil && result.Status != provider.Applied {
			continue
		}
		progress := p.progress[result.Key.Name]
		w.takeResultLocked(p, progress, result)
		progress.open--
		if progress.open == 0 {
			w.endNameLocked(p, result.Key.Name)
		}
	}
	w.zone.tellOfUnclaimedLocked()
}

func (w *worker) takeResultLocked(p *pass, progress *nameProgress, result provider.Result) {
	key, err := result.Key, result.Err
	e := w.entryOfLocked(p, key)
	switch {
	case result.Status == provider.Applied:
		w.landedLocked(p, key)
	case errors.Is(err, provider.ErrWithdrawn):
		w.deferred.add(key.Name)
	case isZonesFault(result):
		progress.faulted = true
		p.tally.fault = err
		if result.Status == provider.Unknown {
			p.tally.unanswered = true
			w.stateOf(key.Name).markStale(key)
		}
		if e != nil {
			e.setState(Failed, err)
		}
	case errors.Is(err, provider.ErrConflict) && w.stateOf(key.Name).conflicts < quickConflicts:
		w.outage.noteAnswer()
		progress.conflicted = true
		w.stateOf(key.Name).markStale(key)
	default:
		w.refusedLocked(p, progress, result)
	}
}

// isZonesFault reports a result that says nothing of its key.
func isZonesFault(result provider.Result) bool {
	if result.Status == provider.Held {
		return false
	}
	e, isClassified := errors.AsType[*provider.Error](result.Err)
	return result.Status == provider.Unknown || !isClassified || e.Kind == nil ||
		errors.Is(e.Kind, provider.ErrUnavailable) || errors.Is(e.Kind, provider.ErrThrottled) || errors.Is(e.Kind, provider.ErrUnusable)
}

func (w *worker) landedLocked(p *pass, key changeset.Key) {
	p.tally.landed = true
	w.outage.noteAnswer()
	for _, name := range w.suspicion.lift() {
		w.again.add(name)
	}
	if s := w.states[key.Name]; s != nil {
		delete(s.stale, key)
	}
	if p.failing[key] != nil {
		return
	}
	w.settleDraftLocked(p, key)
	e, change := w.entryOfLocked(p, key), p.changes[key]
	if e == nil {
		return
	}
	if change.creates {
		w.zone.noteCreatedLocked(e)
	}
	if !e.isWanted() && change.set.IsZero() {
		w.zone.noteDeletedLocked(e)
	}
	if e.wasSynced && !change.set.IsZero() {
		w.repairs.note(key, change.set)
	}
	e.setSynced(e.isWanted())
}

func (w *worker) refusedLocked(p *pass, progress *nameProgress, result provider.Result) {
	key, s := result.Key, w.stateOf(result.Key.Name)
	w.outage.noteAnswer()
	if !p.tally.refused {
		p.tally.refused = true
		w.searching++
	}
	if w.blameClaimsLocked(p, result) {
		return
	}
	progress.refused = true
	progress.alone = progress.alone || result.Status != provider.Skipped
	s.fail(key, p.version)
	if errors.Is(result.Err, provider.ErrConflict) {
		s.markStale(key)
	} else {
		w.suspicion.noteRefused(key.Name, result.Err)
	}
	if e := w.entryOfLocked(p, key); e != nil {
		w.failLocked(e, result.Err)
	}
}

func (w *worker) endNameLocked(p *pass, name changeset.Name) {
	progress := p.progress[name]
	delete(p.progress, name)
	delete(w.zone.writing, name)
	if progress.refused {
		w.retries.add(name, progress.alone || p.kind == retryPass, time.Now())
	}
	if progress.conflicted {
		w.stateOf(name).conflicts++
		w.deferred.add(name)
	}
	if progress.faulted {
		p.tally.faulted = append(p.tally.faulted, name) // the end of the pass decides
	} else {
		w.releaseName(name)
	}
}
