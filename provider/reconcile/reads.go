package reconcile

import "time"

// readEnded follows the first listing, or a drift check, that started at that time.
func (w *worker) readEnded(start time.Time, err error) {
	if err != nil {
		w.log.Warn("reading the zone failed", "error", err)
	} else {
		w.log.Debug("read the zone", "changedKeys", len(w.cache.drifted))
		w.due.add(w.repairs.check(start, w.cache.get)...)
	}
	z := w.zone
	z.r.mu.Lock()
	defer z.r.unlock()
	if z.stats.LastRead.IsZero() && !sameError(err, z.stats.ReadErr) {
		z.notifyPendingLocked()
	}
	z.stats.ReadErr = err
	z.r.forgetLingeringLocked()
	if err != nil {
		return
	}
	z.stats.LastRead = start // what changed after that may not show
	w.collectDriftLocked()
	w.due.add(z.takeToJudgeAgainLocked(true)...)
	if z.r.ready && len(w.due) == 0 {
		z.noteSyncLocked()
	}
	z.deletions.forgetOld()
}

// notifyPendingLocked is for a zone that has never been read, whose pending keys show why.
func (z *zone) notifyPendingLocked() {
	for _, e := range z.entries {
		z.r.watchers.notifyAllOf(e)
	}
	for _, sources := range z.keeps.removed {
		for _, s := range sources {
			z.r.watchers.notify(s)
		}
	}
	z.r.tellLingeringLocked()
}

func (z *zone) noteSyncLocked() {
	if z.failed == 0 {
		z.stats.LastSync = time.Now()
	}
}
