package reconcile

// This file turns what the planner and the scheduler have made of a pass into the states of keys.

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/sched"
)

// publishPlan gives their states to the keys that need no write.
func (w *worker) publishPlan(p *pass, held []changeset.Held, planErr error) {
	for _, h := range held {
		p.failing[h.Key] = cmp.Or(p.failing[h.Key], h.Err)
	}
	w.zone.r.mu.Lock()
	defer w.zone.r.unlock()
	for name := range p.names {
		for _, e := range slices.Clone(w.zone.byName[name]) {
			err := cmp.Or(planErr, p.failing[e.key])
			w.publishSharesLocked(e, err)
			p.drafts[e.key].publishLocked(p, w.cache.get(e.key), err)
			if e.version <= p.version {
				w.publishPlannedLocked(p, e, err)
			}
		}
	}
	if len(p.changes) == 0 {
		w.zone.noteSyncLocked()
	}
}

func (w *worker) publishPlannedLocked(p *pass, e *entry, err error) {
	_, isWritten := p.changes[e.key]
	switch {
	case e.deletion.verdict == awaitsReplacement && err != nil && e.deletion.replacedBy.isUnderWay():
		e.setState(Pending, nil)
	case err != nil:
		w.failLocked(e, err)
		if e.deletion.why == nil && !errors.Is(err, ErrReverted) { // the guard and the repairs keep their own time
			w.replans.add(e.key.Name, false)
		}
	case !isWritten:
		w.settleDraftLocked(p, e.key)
		e.setSynced(w.cache.has(e.key))
	case e.state == Synced && !p.drafts[e.key].isOnlyARetry():
		e.setState(Pending, nil)
	}
}

// publishSharesLocked is given the planner's reason to hold the key, if any.
func (w *worker) publishSharesLocked(e *entry, held error) {
	if !w.zone.policy.Share {
		return
	}
	if errors.Is(held, changeset.ErrUnmarked) && !errors.Is(e.err, changeset.ErrUnmarked) {
		signal(w.zone.reload) // another owner may have made it between two pages of the last read
	}
	set, marker := w.cache.index.At(e.key)
	shares := slices.DeleteFunc(set.Shares(marker), func(s changeset.Share) bool { return s.Set.IsZero() })
	if !slices.EqualFunc(shares, e.shares, func(a, b changeset.Share) bool { return a.Owner == b.Owner && a.Set.Equal(b.Set) }) {
		e.shares = shares
		for s := range e.sources {
			w.zone.r.watchers.notify(s)
		}
	}
}

// publishBlockedLocked is for a name whose next plan has to wait for a write or a read, which may
// take minutes. Its keys must not be called synced meanwhile if they are known not to be, and nobody
// should wait for them through an outage.
func (w *worker) publishBlockedLocked(name changeset.Name, outage error) {
	for _, e := range w.zone.byName[name] {
		live := w.cache.get(e.key)
		e.unsyncClaims(live)
		if e.state == Synced && !slices.ContainsFunc(e.wanted(), live.Equal) {
			e.setState(Pending, nil)
		}
		if e.state == Pending && outage != nil {
			e.setState(Failed, outage)
		}
	}
}

// failLocked logs an error that is new to the key. The guard logs its own.
func (w *worker) failLocked(e *entry, err error) {
	if !sameError(e.err, err) && !errors.Is(err, changeset.ErrGuarded) {
		w.zone.r.warnLocked("a key failed", slog.String("zone", w.zone.name().String()), slog.String("key", e.key.String()), slog.Any("error", err))
	}
	e.setState(Failed, err)
}

func (w *worker) takeResults(ctx context.Context, p *pass, results []sched.Result) {
	w.logResults(ctx, results)
	z := w.zone
	z.r.mu.Lock()
	defer z.r.unlock()
	for _, r := range results {
		w.cache.noteOwn(r.Changes)
		for _, key := range r.Keys {
			// At shutdown, what did not land stays as it is.
			if _, isPlanned := p.changes[key]; isPlanned && (ctx.Err() == nil || r.Outcome == sched.Applied) {
				w.takeResultLocked(p, key, r)
			}
		}
	}
	z.tellOfUnclaimedLocked()
	z.noteSyncLocked()
}

func (w *worker) takeResultLocked(p *pass, key changeset.Key, r sched.Result) {
	o := w.offered[key.Name]
	if e := w.zone.entries[key]; e != nil && (r.Doubt != nil || r.Outcome == sched.Applied) {
		e.isExposed = r.Doubt != nil
	}
	switch {
	case r.Outcome == sched.Applied:
		w.landedLocked(p, key)
	case r.IsFinal && (r.Outcome == sched.Stale || r.Outcome == sched.Withdrawn || r.Doubt != nil):
		o.isDue = true // the scheduler has read what it had to
	case !r.IsFinal && r.Outcome == sched.Rejected && w.blameClaimsLocked(p, key, r.Err):
		w.due.add(key.Name)
	default:
		w.failedLocked(p, key, r)
	}
	if !r.IsFinal {
		return
	}
	delete(w.zone.deleting, key)
	if o.open--; o.open == 0 {
		delete(w.offered, key.Name)
		if o.isDue {
			w.due.add(key.Name)
		}
	}
}

// entryOfLocked returns nil if key has no entry, or a source has changed it since p was planned.
func (w *worker) entryOfLocked(p *pass, key changeset.Key) *entry {
	if e := w.zone.entries[key]; e != nil && e.version <= p.version {
		return e
	}
	return nil
}

func (w *worker) landedLocked(p *pass, key changeset.Key) {
	if p.failing[key] != nil {
		return
	}
	if e := w.zone.entries[key]; e != nil {
		w.publishSharesLocked(e, nil)
		e.awaitPropagation()
	}
	w.settleDraftLocked(p, key)
	e, change := w.entryOfLocked(p, key), p.changes[key]
	if e == nil {
		return
	}
	switch set := change.after; {
	case set.IsZero() && !e.isWanted():
		w.zone.noteDeletedLocked(e)
	case !set.IsZero() && e.wasSynced:
		w.repairs.note(key, set)
	case !set.IsZero() && change.before.IsZero():
		w.zone.noteCreatedLocked(e)
	}
	e.setSynced(e.isWanted())
}

func (w *worker) failedLocked(p *pass, key changeset.Key, r sched.Result) {
	w.replans.add(key.Name, !r.IsFinal)
	o, e := w.offered[key.Name], w.entryOfLocked(p, key)
	if o.outage = nil; r.Outcome == sched.Undelivered {
		o.outage = r.Err
	}
	switch {
	case o.isDue:
		w.publishBlockedLocked(key.Name, o.outage)
	case e == nil || p.drafts[key].isOnlyARetry():
	case e.deletion.why != nil: // it was only to go with a key that takes its place
		e.setState(Failed, e.deletion.why)
	case r.Outcome == sched.Rejected:
		w.failLocked(e, r.Err)
	default:
		e.setState(Failed, r.Err) // it is no fault of the key, and not worth a line for each
	}
	if e != nil && r.Class == sched.Full {
		e.replaces.needRoom()
	}
}

// logResults has one line for what has landed, and one for each kind of trouble with the zone.
func (w *worker) logResults(ctx context.Context, results []sched.Result) {
	var applied, unknown int
	var outage error
	for _, r := range results {
		switch {
		case r.Outcome == sched.Applied:
			applied += len(r.Keys)
		case r.Doubt != nil && r.IsFinal && ctx.Err() != nil:
			unknown += len(r.Keys)
		case r.Outcome == sched.Undelivered:
			outage = r.Err
		}
		for i := 0; i < len(r.Keys) && r.Outcome <= sched.Stale && w.log.Enabled(ctx, slog.LevelDebug); i++ {
			status := map[bool]string{true: "applied", false: "failed"}[r.Outcome == sched.Applied]
			w.log.Debug("a key has its result", "key", r.Keys[i].String(), "write", w.purposeOf(r.Keys[i]), "status", status)
		}
	}
	if applied > 0 {
		w.log.Info("wrote changes", "applied", applied)
	}
	if unknown > 0 {
		w.log.Warn("the outcome of a write is unknown: it may have landed", "unknown", unknown)
	}
	if outage != nil && !sameError(outage, w.loggedOutage) {
		w.log.Warn("pausing writes to the zone", "error", outage)
	}
	if outage != nil || applied > 0 {
		w.loggedOutage = outage
	}
}

func (w *worker) purposeOf(key changeset.Key) string {
	w.zone.r.mu.Lock()
	defer w.zone.r.unlock()
	switch e := w.zone.entries[key]; {
	case e == nil || !e.isWanted():
		return "deletion"
	case e.wasSynced:
		return "repair"
	}
	return "change"
}
