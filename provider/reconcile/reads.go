package reconcile

import (
	"context"
	"maps"
	"math/rand/v2"
	"time"
)

// reads times a zone's first listing and its drift checks.
type reads struct {
	due        time.Time
	inProgress bool
	// asked says that a full read is wanted as soon as none is in progress.
	asked    bool
	failures int
}

func (r *reads) askForFull() { r.asked = true }

func (w *worker) readIfDue(ctx context.Context, next *alarm) {
	r := &w.reads
	if r.inProgress || !r.asked && !next.isDue(r.due) {
		return
	}
	start, read := next.now, w.cache.snapshot.Refresh
	if r.asked {
		read = w.cache.snapshot.Reload
	}
	r.inProgress, r.asked = true, false
	w.running.Go(func() {
		err := read(ctx)
		if ctx.Err() == nil {
			w.inbox.post(func() { w.readEnded(start, err) })
		}
	})
}

func (w *worker) readEnded(start time.Time, err error) {
	r := &w.reads
	r.inProgress = false
	period := time.Duration(float64(w.options.DriftPeriod) * (0.75 + rand.Float64()/2))
	if err != nil {
		r.failures++
		r.due = time.Now().Add(min(w.options.backoff(r.failures), period))
		w.log.Warn("reading the zone failed", "error", err, "retry", r.due)
		w.publishRead(err)
		return
	}
	r.failures = 0
	// A zone that takes longer to read than the period must not be read all the time.
	r.due = start.Add(max(period, 2*time.Since(start)))
	for _, s := range w.states {
		if s.staleSince.Before(start) {
			s.stale = nil
		}
	}
	maps.Copy(w.again, w.unread.names)
	for _, name := range w.repairs.check(start, w.cache.get) {
		w.again.add(name)
	}
	w.log.Debug("read the zone", "changedNames", len(w.cache.drifted))
	w.publishRead(nil)
}

func (w *worker) publishRead(err error) {
	z := w.zone
	z.r.mu.Lock()
	defer z.r.unlock()
	if z.stats.LastRead.IsZero() {
		for _, s := range z.r.sources {
			z.r.watchers.notify(s) // pending keys show the error
		}
	}
	z.stats.ReadErr = err
	z.r.forgetLingeringLocked()
	if err != nil {
		return
	}
	z.stats.LastRead = time.Now()
	w.collectDriftLocked()
	if z.r.ready && len(w.again) == 0 {
		z.noteSyncLocked()
	}
	z.deletions.forgetOld()
}

func (z *zone) noteSyncLocked() {
	if z.stats.Failed+z.stats.Guarded == 0 {
		z.stats.LastSync = time.Now()
	}
}
