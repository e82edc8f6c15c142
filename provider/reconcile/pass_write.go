package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/internal/readcount"
)

func (w *worker) endWithoutWrite(p *pass) {
	if p.kind == backlogPass && p.readErr == nil {
		// Its write has landed after all, and so may the others' have.
		w.outage.err = nil
	}
	w.zone.r.mu.Lock()
	defer w.zone.r.unlock()
	w.zone.noteSyncLocked()
}

// addToBacklog fails the keys of p with the zone's error, so that nobody waits for them.
func (w *worker) addToBacklog(p *pass) {
	w.zone.r.mu.Lock()
	defer w.zone.r.unlock()
	for _, name := range p.order {
		w.outage.add(name, false)
		w.retries.putBack(name)
		for _, key := range p.keysAt[name] {
			if e := w.entryOfLocked(p, key); e != nil {
				e.setState(Failed, w.outage.err)
			}
		}
	}
}

// addToNewWork goes backwards, as the last is tried first and a target precedes its alias.
func (w *worker) addToNewWork(p *pass) {
	for _, name := range slices.Backward(p.order) {
		w.suspicion.waiting = append(w.suspicion.waiting, newWork{name, p.keysAt[name], time.Now(), p.version})
	}
}

// entryOfLocked returns nil if key has no entry, or a source has changed it since p was planned.
func (w *worker) entryOfLocked(p *pass, key changeset.Key) *entry {
	if e := w.zone.entries[key]; e != nil && e.version <= p.version {
		return e
	}
	return nil
}

// write hands the plan to the client, on a goroutine of its own.
func (w *worker) write(ctx context.Context, p *pass, plan changeset.Changeset) {
	z, taken := w.zone, &withdrawals{keysAt: p.keysAt}
	w.passes[p.kind]++
	p.progress = make(map[changeset.Name]*nameProgress, len(p.order))
	z.r.mu.Lock()
	for _, name := range p.order {
		p.progress[name] = &nameProgress{open: len(p.keysAt[name])}
		p.tally.retriesRefusedName = p.tally.retriesRefusedName || w.retries.wasRefusedAlone(name)
		w.busy.add(name)
		w.outage.remove(name)
		z.writing[name] = taken
		if z.dirty.has(name) {
			z.withdrawLocked(name) // it changed while the plan was being made
		}
	}
	z.r.unlock()
	changes := plan.Changes()
	for _, c := range changes {
		w.cache.expected[c.Key()] = c.New()
	}

	o := &provider.ApplyOptions{
		Grace: w.options.Grace,
		Retry: p.kind.retries() || w.outage.isOn(),
		OnResults: func(results []provider.Result) {
			w.inbox.post(func() { w.takeResults(ctx, p, results) })
		},
		Withdraw: func() (keys []changeset.Key) {
			z.r.mu.Lock()
			defer z.r.unlock()
			keys, taken.keys = taken.keys, nil
			return keys
		},
	}
	w.running.Go(func() {
		report, _ := w.cache.snapshot.Apply(readcount.Into(ctx, &p.reads), plan, o) // the error only sums up the results
		w.inbox.post(func() {
			for _, c := range changes {
				delete(w.cache.expected, c.Key())
			}
			w.endPass(ctx, p, report)
		})
	})
}

// A tally is what a pass has met.
type tally struct {
	// retriesRefusedName says that one of its names had been refused alone.
	retriesRefusedName bool
	landed, refused    bool
	// fault is the zone's, and faulted has the names that it hit.
	fault   error
	faulted []changeset.Name
	// unanswered says that the fault was a write with an unknown outcome.
	unanswered bool
}

func (w *worker) endPass(ctx context.Context, p *pass, report provider.Report) {
	w.passes[p.kind]--
	w.logPass(report)
	if ctx.Err() != nil {
		return
	}
	if p.tally.refused {
		w.searching--
	}
	if p.tally.fault != nil {
		w.handleFault(p)
	} else if p.kind == backlogPass {
		w.outage.notePartAnswered(len(p.order))
	}
	w.chargeReads(p)
	if p.tally.refused || p.tally.fault != nil && p.kind.retries() {
		w.retries.pace.charge(report.Requests, time.Now())
		if p.kind == singlePass {
			w.suspicion.pace.charge(report.Requests, time.Now())
		}
	}
	if p.kind == retryPass && p.tally.landed {
		w.begin(ctx, releasePass, w.retries.takeAll(p.tally.retriesRefusedName))
	}
	w.zone.r.mu.Lock()
	defer w.zone.r.unlock()
	w.zone.noteSyncLocked()
}

func (w *worker) logPass(report provider.Report) {
	if unknown := report.Count(provider.Unknown); unknown > 0 {
		w.log.Warn("the outcome of a write is unknown: it may have landed", "unknown", unknown,
			"applied", report.Count(provider.Applied), "keys", len(report.Results), "requests", report.Requests)
	} else if report.Requests > 0 {
		w.log.Info("wrote changes", "applied", report.Count(provider.Applied), "keys", len(report.Results), "requests", report.Requests)
	}
}

// handleFault pauses the zone, unless the fault is known by now to be one name's.
func (w *worker) handleFault(p *pass) {
	isTheNames := len(p.order) == 1 && p.tally.unanswered && w.breaksEveryRequest(p.order[0])
	for _, name := range p.tally.faulted {
		if isTheNames || p.kind.retries() {
			for _, key := range p.keysAt[name] {
				w.stateOf(name).fail(key, p.version)
			}
		}
		switch {
		case isTheNames || p.kind == retryPass:
			w.retries.add(name, true, time.Now())
		case p.kind == releasePass: // that must not count as a try of each name
			w.retries.add(name, false, time.Now())
		default:
			w.outage.add(name, true)
		}
		w.releaseName(name)
	}
	if !isTheNames && w.outage.begin(p.tally.fault, len(p.tally.faulted), w.options.backoff) {
		w.log.Warn("pausing writes to the zone", "error", p.tally.fault, "retry", w.outage.resumeAt)
	}
}

// breaksEveryRequest notes that name got no answer alone. It reports whether that has
// happened before, and other writes have been answered since.
func (w *worker) breaksEveryRequest(name changeset.Name) bool {
	s := w.stateOf(name)
	if !s.wasLostAlone {
		s.wasLostAlone, s.answersThen = true, w.outage.answers
	}
	return w.outage.answers > s.answersThen
}

// releaseName lets name go into other passes, and forgets what need not be remembered.
func (w *worker) releaseName(name changeset.Name) {
	delete(w.busy, name)
	if w.deferred.has(name) {
		delete(w.deferred, name)
		w.again.add(name)
	}
	s := w.states[name]
	if s != nil && len(s.failing) > 0 {
		w.retries.putBack(name)
		return
	}
	if s != nil && s.hasRefusedClaims {
		w.retries.keep(name, time.Now())
		return
	}
	w.retries.remove(name)
	if s != nil && len(s.stale) == 0 && !w.outage.backlog.has(name) && !w.again.has(name) {
		delete(w.states, name)
	}
}
