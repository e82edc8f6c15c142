package reconcile

import (
	"cmp"
	"errors"
	"log/slog"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// publishPlan gives their states to the keys that need no write.
func (w *worker) publishPlan(p *pass, held []changeset.Held, planErr error) {
	for _, h := range held {
		p.failing[h.Key] = cmp.Or(p.failing[h.Key], h.Err)
	}
	w.zone.r.mu.Lock()
	defer w.zone.r.unlock()
	for name := range p.names {
		if len(p.keysAt[name]) == 0 {
			w.outage.remove(name)
			delete(w.pretended, name)
		}
		if w.publishNameLocked(p, name, planErr) {
			w.held.add(name, w.options)
		} else {
			delete(w.held.names, name)
		}
		w.noteRefusedClaimsLocked(name)
		if s := w.states[name]; s == nil || len(s.stale) == 0 {
			delete(w.unread.names, name)
		}
		if len(p.keysAt[name]) == 0 {
			w.releaseName(name)
		}
	}
}

// publishNameLocked reports whether a key at name is held for a reason that a later plan may
// no longer have. The guard and the repairs keep their own time.
func (w *worker) publishNameLocked(p *pass, name changeset.Name, planErr error) (isHeld bool) {
	for _, e := range slices.Clone(w.zone.byName[name]) {
		err := cmp.Or(planErr, p.failing[e.key])
		if d := p.drafts[e.key]; d != nil {
			d.publishLocked(p, w.cache.get(e.key), err)
		}
		if e.version > p.version || p.leftOut[e.key] {
			continue
		}
		isHeld = isHeld || err != nil && e.deletion.why == nil && !errors.Is(err, ErrReverted)
		w.publishPlannedLocked(p, e, err)
	}
	return isHeld
}

func (w *worker) publishPlannedLocked(p *pass, e *entry, err error) {
	_, isWritten := p.changes[e.key]
	s := w.states[e.key.Name]
	switch replacement := e.deletion.replacedBy; {
	case e.deletion.verdict == awaitsReplacement && err != nil && replacement.isUnderWay():
		e.setState(Pending, nil)
	case err != nil:
		w.failLocked(e, err)
	case isWritten:
		if e.state == Synced {
			e.setState(Pending, nil)
		}
	case s != nil && s.stale[e.key]:
		w.failUnreadLocked(p, e)
	default:
		w.settleDraftLocked(p, e.key)
		e.setSynced(w.cache.has(e.key))
	}
}

var errUnread = errors.New("its last write may have landed, and it has not been read since")

// failUnreadLocked is for a key that seems right, but whose last write may have landed.
func (w *worker) failUnreadLocked(p *pass, e *entry) {
	w.unread.add(e.key.Name, w.options)
	if p.readErr != nil {
		w.failLocked(e, p.readErr)
	} else {
		e.setState(Failed, cmp.Or(w.outage.err, errUnread)) // no read is tried while the zone is paused
	}
}

// failLocked logs an error that is new to the key. The guard logs its own.
func (w *worker) failLocked(e *entry, err error) {
	if !sameError(e.err, err) && !errors.Is(err, changeset.ErrGuarded) {
		w.zone.r.warnLocked("a key failed", slog.String("zone", w.zone.name().String()), slog.String("key", e.key.String()), slog.Any("error", err))
	}
	e.setState(Failed, err)
}
