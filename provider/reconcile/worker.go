package reconcile

import (
	"context"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/backoff"
)

// A worker is one zone's goroutine. Its own fields need no lock.
type worker struct {
	*zone
	view    *view
	options *Options
	log     *slog.Logger

	nextRead     time.Time
	readFailures int

	// After a failure of the whole zone, nothing is written before resume.
	resume       time.Time
	zoneFailures int
	// again holds names to plan as soon as writing is allowed, and stale the keys
	// to read first.
	again nameSet
	stale []changeset.Key

	troubles  map[changeset.Name]*trouble
	nextRetry time.Time // no later than the first trouble is due; zero for none
	repairs   map[changeset.Key]repair
	drain     drain
}

// A repair counts the drift checks in a row that found a key changed from set.
type repair struct {
	count int
	set   changeset.RRSet
}

// trouble is the state of a name at which something failed or was held. It is
// kept by name so that the halves of a swap are never retried apart.
type trouble struct {
	// failing keys stay out of plans until due, which is zero if nothing waits.
	failing   map[changeset.Key]struct{}
	due       time.Time
	version   uint64
	failures  int
	conflicts int
}

func newWorker(z *zone) *worker {
	return &worker{
		zone: z, view: newView(z.client, z.policy), options: &z.r.options,
		log:   z.r.options.Logger.With("zone", z.client.Zone().String()),
		again: nameSet{}, troubles: map[changeset.Name]*trouble{}, repairs: map[changeset.Key]repair{},
	}
}

func (w *worker) run(ctx context.Context) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		if !time.Now().Before(w.nextRead) {
			w.read(ctx)
		}
		fresh, retries, next := w.takeWork()
		if len(fresh)+len(retries) > 0 {
			w.reconcile(ctx, fresh, false)
			w.reconcile(ctx, retries, true)
			continue
		}
		timer.Reset(time.Until(next))
		select {
		case <-ctx.Done():
		case <-w.wake:
		case <-timer.C:
		}
	}
}

func (w *worker) backoff(failures int, random float64) time.Duration {
	return backoff.Delay(w.options.MinBackoff, w.options.MaxBackoff, failures, random)
}

// read is the first listing, or a drift check.
func (w *worker) read(ctx context.Context) {
	start := time.Now()
	err := w.view.Refresh(ctx)
	if ctx.Err() != nil {
		return
	}
	period := time.Duration(float64(w.options.DriftPeriod) * (0.75 + rand.Float64()/2))
	if err != nil {
		w.readFailures++
		w.nextRead = time.Now().Add(min(w.backoff(w.readFailures, rand.Float64()), period))
		w.log.Warn("reading the zone failed", "error", err, "retry", w.nextRead)
	} else {
		// A read that takes longer than the period must still leave time to write.
		w.readFailures, w.stale = 0, nil
		w.nextRead = start.Add(max(period, 2*time.Since(start)))
		maps.DeleteFunc(w.repairs, func(key changeset.Key, r repair) bool {
			intact := !r.set.IsZero() && w.view.get(key).Equal(r.set)
			if t := w.troubles[key.Name]; intact && t != nil && r.count >= maxRepairs {
				w.retryAt(t, start) // it has been put right, so its wait is over
			}
			return intact
		})
		w.log.Debug("read the zone", "changedNames", len(w.view.drifted))
	}

	w.r.mu.Lock()
	defer w.r.mu.Unlock()
	if w.stats.LastRead.IsZero() {
		for source := range w.r.sources {
			w.r.notify(source) // pending keys show the error
		}
	}
	if w.stats.ReadErr = err; err == nil {
		w.stats.LastRead = time.Now()
		if w.collectDrift(); w.r.ready && len(w.again) == 0 {
			w.noteSync()
		}
	}
}

// collectDrift needs the lock. It passes over names that are not our concern.
func (w *worker) collectDrift() {
	for name := range w.view.drifted {
		if len(w.entries[name])+len(w.view.index.Owned(name)) > 0 {
			w.again[name] = struct{}{}
		}
	}
	if len(w.view.drifted) > 0 {
		w.view.drifted = nameSet{}
	}
}

// noteSync needs the lock.
func (w *worker) noteSync() {
	if w.stats.Failed+w.stats.Guarded == 0 {
		w.stats.LastSync = time.Now()
	}
}

// takeWork returns the names to plan now, with those that failed before apart
// from the rest, or else when to look again.
func (w *worker) takeWork() (fresh, retries nameSet, next time.Time) {
	w.r.mu.Lock()
	defer w.r.mu.Unlock()
	now, next := time.Now(), w.nextRead
	isDue := func(t time.Time) bool {
		if t.Before(next) {
			next = t
		}
		return !now.Before(t)
	}
	if w.stats.LastRead.IsZero() || !w.r.ready || now.Before(w.resume) && !isDue(w.resume) {
		return nil, nil, next
	}
	w.collectDrift()
	quiet, overdue := w.lastDirty.Add(w.options.Debounce), w.firstDirty.Add(w.options.MaxDelay)
	if len(w.again) > 0 || len(w.dirty) > 0 && (isDue(quiet) || isDue(overdue)) {
		fresh = w.dirty
		maps.Copy(fresh, w.again)
		w.dirty, w.again = nameSet{}, nameSet{}
	}
	retries = nameSet{}
	for name := range fresh {
		if w.troubleChanged(name) {
			retries[name] = struct{}{}
		}
	}
	if !w.nextRetry.IsZero() && isDue(w.nextRetry) {
		// Only names that are due at the same moment share a pass.
		first := w.nextRetry
		w.nextRetry = time.Time{}
		for name, t := range w.troubles {
			switch {
			case t.due.IsZero():
			case !t.due.After(first):
				retries[name] = struct{}{}
			default:
				w.retryAt(t, t.due)
			}
		}
		if !w.nextRetry.IsZero() {
			isDue(w.nextRetry)
		}
	}
	for name := range retries {
		delete(fresh, name)
	}
	return fresh, retries, next
}

// troubleChanged reports whether a source has changed a failing key at name, or
// given one up, which is worth a try without waiting.
func (w *worker) troubleChanged(name changeset.Name) bool {
	t := w.troubles[name]
	return t != nil && len(t.failing) > 0 && slices.ContainsFunc(w.entries[name], func(e *entry) bool {
		_, failing := t.failing[e.key]
		return e.version > t.version && (failing || e.wanted() == nil)
	})
}

func (w *worker) retryAt(t *trouble, due time.Time) {
	if t.due = due; w.nextRetry.IsZero() || due.Before(w.nextRetry) {
		w.nextRetry = due
	}
}
