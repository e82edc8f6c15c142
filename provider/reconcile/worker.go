package reconcile

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/outbox"
	"github.com/dnsbatch/dnsbatch/provider/internal/sched"
)

// A worker is one zone's goroutine. Its fields need no lock.
//
// It finds the names that are due, and makes a pass over them (pass.go). The pass offers its plan
// to the client's scheduler, which does all the sending and retrying. The results come back as
// the statuses of the keys (results.go).
type worker struct {
	zone    *zone
	options *Options
	log     *slog.Logger
	cache   *zoneCache
	inbox   *inbox
	outbox  outbox.Outbox

	// due has the names to plan at once.
	due     nameSet
	replans replans
	// offered has the names whose writes are on offer. A name is in one offer at a time.
	offered map[changeset.Name]*offeredName
	repairs repairs
	// pretended has, in order, the changes that a dry run has last logged for each name.
	pretended    map[changeset.Name][]string
	loggedOutage error
}

func runWorker(ctx context.Context, z *zone) {
	o := &z.r.options
	w := &worker{
		zone: z, options: o, log: o.Logger.With("zone", z.name().String()), inbox: &inbox{wake: z.wake},
		due: nameSet{}, replans: replans{backoff: sched.Backoff{Min: o.MinBackoff, Max: o.MaxBackoff}, names: nameSet{}},
		offered: map[changeset.Name]*offeredName{}, repairs: repairs{}, pretended: map[changeset.Name][]string{},
	}
	w.cache = newZoneCache(z, w.inbox)
	w.outbox = w.cache.snapshot.Outbox(ctx, o.Grace)
	var reading sync.WaitGroup
	reading.Go(func() {
		w.cache.snapshot.Follow(ctx, o.DriftPeriod, z.reload, func(start time.Time, err error) {
			w.inbox.post(func() { w.readEnded(start, err) })
		})
	})
	reading.Go(func() { z.followPropagation(ctx) })
	for ctx.Err() == nil {
		w.step(ctx)
	}
	w.outbox.Close()
	reading.Wait()
	w.takeInbox() // for the log and the statuses
}

// step makes a pass, or else waits. A pass uses up what called for it, so the worker never goes
// round without input or a wait.
func (w *worker) step(ctx context.Context) {
	w.takeInbox()
	alarm := &sched.Alarm{Now: time.Now()}
	if w.collectDue(alarm) {
		w.pass(ctx)
		return
	}
	var rings <-chan time.Time
	if !alarm.At.IsZero() {
		rings = time.After(time.Until(alarm.At))
	}
	select {
	case <-ctx.Done():
	case <-w.zone.wake:
	case <-rings:
	}
}

// collectDue reports whether any name is due, and the zone may be written to.
func (w *worker) collectDue(alarm *sched.Alarm) bool {
	z := w.zone
	z.r.mu.Lock()
	defer z.r.unlock()
	if z.resyncWanted {
		w.resyncLocked()
	}
	if !z.r.ready || z.stats.LastRead.IsZero() {
		return false
	}
	w.collectDriftLocked()
	w.due.add(z.takeToJudgeAgainLocked(false)...)
	w.collectReplansLocked(alarm)
	if len(z.dirty) > 0 {
		isQuiet, isOverdue := alarm.IsDue(z.lastDirty.Add(w.options.Debounce)), alarm.IsDue(z.firstDirty.Add(w.options.MaxDelay))
		if isQuiet || isOverdue || len(w.due) > 0 {
			maps.Copy(w.due, z.dirty)
			z.dirty = nameSet{}
		}
	}
	if len(w.due) == 0 {
		z.unclaimed.surveyed = z.unclaimed.surveyed || len(z.dirty) == 0
		z.tellOfUnclaimedLocked()
	}
	return len(w.due) > 0
}

// collectReplansLocked leaves a write on offer while the zone is as it was planned on. But the
// policy may have come to keep what is to be deleted, and a merged key has its refused claims take turns.
func (w *worker) collectReplansLocked(alarm *sched.Alarm) {
	if !w.replans.isDue(alarm) {
		return
	}
	for name := range w.replans.names {
		entries := w.zone.byName[name]
		hasRefusedClaims := slices.ContainsFunc(entries, (*entry).hasRefusedClaims)
		switch o := w.offered[name]; {
		case !hasRefusedClaims && !slices.ContainsFunc(entries, func(e *entry) bool { return e.state == Failed }):
			delete(w.replans.names, name)
		case hasRefusedClaims || o == nil || slices.ContainsFunc(entries, func(e *entry) bool { return !e.isWanted() }) ||
			o.pass.cacheVersion != w.cache.version:
			w.due.add(name)
		}
	}
}

// collectDriftLocked passes over the names that are not our concern.
func (w *worker) collectDriftLocked() {
	drifted, delegationsChanged := w.cache.takeDrift()
	for _, name := range drifted {
		if len(w.zone.byName[name]) > 0 || len(w.cache.index.Owned(name)) > 0 {
			w.due.add(name)
		}
	}
	if delegationsChanged {
		maps.Copy(w.due, w.zone.copies)
	}
}

// resyncLocked ends every wait.
func (w *worker) resyncLocked() {
	w.zone.resyncWanted = false
	w.inbox.post(func() { w.log.Info("reading and retrying now, as asked") })
	w.outbox.Retry()
	w.due.add(w.repairs.forgive()...)
	for name := range w.replans.names {
		for _, e := range w.zone.byName[name] {
			if e.isMerged() && e.forgetRefusals() || w.offered[name] == nil {
				w.due.add(name)
			}
		}
	}
}
