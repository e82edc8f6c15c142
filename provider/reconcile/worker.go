package reconcile

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A worker is one zone's goroutine. Its fields need no lock.
//
// Work comes from four places, and is started in this order. None waits for another,
// as the client's queue interleaves their writes.
//
//  1. Fresh names: those that sources have changed, that have drifted, or that are to
//     be planned again.
//  2. The backlog of an outage (outage.go).
//  3. New work that is tried singly, while the zone seems to refuse all (suspicion.go).
//  4. The names that were refused (schedule.go).
//
// Each becomes a pass, which is planned (pass_plan.go) and then written and followed
// (pass_write.go, pass_results.go). A name is in one pass at a time.
type worker struct {
	zone    *zone
	options *Options
	log     *slog.Logger
	cache   *zoneCache
	inbox   *inbox
	// running has the goroutines of reads and writes.
	running sync.WaitGroup

	reads     reads
	outage    outage
	suspicion suspicion
	retries   retrySchedule
	repairs   repairs
	// held has the names at which the planner held a key. What would lift the hold may be
	// at any name, and planning them takes no request.
	held replanned
	// unread has the names that need a read and no write. They share that read.
	unread replanned
	// pretended has, in order, the changes that a dry run has last logged for each name.
	pretended map[changeset.Name][]string
	// states has the names at which something has failed.
	states map[changeset.Name]*nameState

	// again has the names to plan at once. Busy has those that are in a pass, and
	// deferred those of them to plan again once it is done with them.
	again, busy, deferred nameSet
	// passes counts those in progress, and searching those that have met a refusal.
	passes    map[passKind]int
	searching int
}

func newWorker(z *zone) *worker {
	o := &z.r.options
	w := &worker{
		zone: z, options: o, log: o.Logger.With("zone", z.name().String()), inbox: &inbox{wake: z.wake},
		suspicion: suspicion{pace: newPace(o)},
		retries:   retrySchedule{pace: newPace(o), backoff: o.backoff},
		held:      replanned{names: nameSet{}},
		unread:    replanned{names: nameSet{}},
		repairs:   repairs{},
		pretended: map[changeset.Name][]string{},
		states:    map[changeset.Name]*nameState{},
		again:     nameSet{}, busy: nameSet{}, deferred: nameSet{},
		passes: map[passKind]int{},
	}
	w.cache = newZoneCache(z, w.inbox)
	return w
}

func (w *worker) run(ctx context.Context) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		w.takeInbox()
		next := alarm{now: time.Now()}
		if w.step(ctx, &next) {
			continue
		}
		timer.Stop()
		if !next.at.IsZero() {
			timer.Reset(time.Until(next.at))
		}
		select {
		case <-ctx.Done():
		case <-w.zone.wake:
		case <-timer.C:
		}
	}
	w.running.Wait()
	w.takeInbox() // for the log and the statuses
}

// An alarm finds the first of the times that have not come yet.
type alarm struct{ now, at time.Time }

// isDue reports whether t has come, and sets the alarm for it if not.
func (a *alarm) isDue(t time.Time) bool {
	if !t.After(a.now) {
		return true
	}
	if a.at.IsZero() || t.Before(a.at) {
		a.at = t
	}
	return false
}

// step starts the work that is due, and reports whether there was any. Each piece uses
// up what called for it, so the worker never goes round without input or a wait.
func (w *worker) step(ctx context.Context, next *alarm) (worked bool) {
	fresh, mayWrite := w.takeFresh(ctx, next)
	w.readIfDue(ctx, next)
	if !mayWrite {
		return false
	}
	worked = w.begin(ctx, freshPass, fresh)
	worked = w.beginBacklog(ctx, next) || worked
	w.giveUpOn(w.suspicion.takeOverdue(next))
	if w.outage.isOn() {
		return worked
	}
	worked = w.begin(ctx, freshPass, slices.DeleteFunc(w.unread.take(next, w.options), w.busy.has)) || worked
	if w.passes[singlePass] == 0 {
		worked = w.begin(ctx, singlePass, w.suspicion.take(next)) || worked
	}
	// A search in progress is already trying refused records, and more cheaply.
	if w.passes[retryPass]+w.passes[releasePass]+w.searching == 0 {
		worked = w.begin(ctx, retryPass, w.retries.take(next)) || worked
	}
	return worked
}

// beginBacklog goes on with what an outage has held up. While the zone is paused, every
// other try is a refused name's, if one is due: the backlog may be a single record that
// breaks each request, and must not keep those waiting for good.
func (w *worker) beginBacklog(ctx context.Context, next *alarm) bool {
	if w.passes[backlogPass] > 0 {
		return false
	}
	if w.outage.isOn() {
		if w.passes[retryPass] > 0 || !next.isDue(w.outage.resumeAt) {
			return false
		}
		if w.outage.failures%2 == 0 && w.begin(ctx, retryPass, w.retries.take(next)) {
			return true
		}
	}
	if !w.outage.isOn() && w.outage.partSize > 0 && w.suspicion.isOn() {
		// Small parts would each be searched, at no pace, in a zone that seems to refuse all.
		w.outage.partSize = 0
		for _, name := range w.outage.take() {
			w.retries.add(name, false, next.now)
		}
	}
	return w.begin(ctx, backlogPass, w.outage.take())
}

// takeFresh returns the fresh names that are due, if the zone may be written to yet.
func (w *worker) takeFresh(ctx context.Context, next *alarm) (names []changeset.Name, mayWrite bool) {
	z := w.zone
	z.r.mu.Lock()
	resync := z.resyncWanted
	z.resyncWanted = false
	mayWrite = z.r.ready && !z.stats.LastRead.IsZero()
	z.r.unlock()
	if resync {
		w.resync(ctx)
	}
	if !mayWrite {
		return nil, false
	}

	z.r.mu.Lock()
	defer z.r.unlock()
	w.collectDriftLocked()
	for _, name := range slices.Concat(z.takeToJudgeAgainLocked(), w.held.take(next, w.options)) {
		w.again.add(name)
	}
	if len(z.dirty) > 0 {
		isQuiet, isOverdue := next.isDue(z.lastDirty.Add(w.options.Debounce)), next.isDue(z.firstDirty.Add(w.options.MaxDelay))
		if isQuiet || isOverdue || len(w.again) > 0 {
			maps.Copy(w.again, z.dirty)
			z.dirty = nameSet{}
		}
	}
	if len(w.again) == 0 {
		z.unclaimed.surveyed = z.unclaimed.surveyed || len(z.dirty) == 0
		z.tellOfUnclaimedLocked()
		return nil, true
	}
	names = slices.Collect(maps.Keys(w.again))
	w.again = nameSet{}
	return names, true
}

// collectDriftLocked passes over the names that are not our concern.
func (w *worker) collectDriftLocked() {
	drifted, delegationsChanged := w.cache.takeDrift()
	for name := range drifted {
		if len(w.zone.byName[name]) > 0 || len(w.cache.index.Owned(name)) > 0 {
			w.again.add(name)
		}
		if w.busy.has(name) {
			w.unsyncDriftedLocked(name)
		}
	}
	if delegationsChanged {
		maps.Copy(w.again, w.zone.copies)
	}
}

func (w *worker) unsyncDrifted(names nameSet) {
	w.zone.r.mu.Lock()
	defer w.zone.r.unlock()
	for name := range names {
		w.unsyncDriftedLocked(name)
	}
}

// unsyncDriftedLocked is for a name whose next plan has to wait for a write or a read, which
// may take minutes. Its keys must not be called synced meanwhile if they are known not to be.
func (w *worker) unsyncDriftedLocked(name changeset.Name) {
	for _, e := range w.zone.byName[name] {
		live := w.cache.get(e.key)
		e.unsyncClaims(live)
		if e.state == Synced && !slices.ContainsFunc(e.wanted(), live.Equal) {
			e.setState(Pending, nil)
		}
	}
}

// resync ends every wait.
func (w *worker) resync(ctx context.Context) {
	w.log.Info("reading and retrying now, as asked")
	w.reads.askForFull()
	w.outage.end()
	w.held.due, w.unread.due = time.Time{}, time.Time{}
	for _, name := range slices.Concat(w.suspicion.lift(), w.repairs.forgive()) {
		w.again.add(name)
	}
	w.retries.pace = newPace(w.options)
	w.begin(ctx, releasePass, w.retries.takeAll(true))
}
