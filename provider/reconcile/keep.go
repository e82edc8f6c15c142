package reconcile

// The two things that stop a deletion: Keep, and the delete guard.

import (
	"errors"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// Keep is for a source that cannot say, for now, what it wants. Until its next
// Set or Remove, its earlier sets stay as they are.
//
// After a restart there are no earlier sets, and nothing says which records
// were the source's. Nothing is then deleted at names, which add up over calls.
// If the source has never given any, nothing is deleted at any name that
// other sources do not account for.
func (r *Reconciler) Keep(source string, names ...changeset.Name) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.sourceNamed(source)
	s.given, s.removed = nil, false
	if len(names) == 0 {
		r.keepAllUnlessSet(s)
	}
	for _, name := range names {
		if _, ok := s.kept[name]; ok {
			continue
		}
		if s.kept == nil {
			s.kept = nameSet{}
		}
		s.kept[name] = struct{}{}
		for _, z := range r.zones {
			if name.Within(z.client.Zone()) {
				z.kept[name]++
			}
		}
	}
}

func (r *Reconciler) keepAllUnlessSet(s *source) {
	if !s.wasSet && len(s.kept) == 0 && !s.keepsAll {
		s.keepsAll = true
		r.keepingAll++
	}
}

// release ends a source's Keep. Why explains the deletions at its names.
func (r *Reconciler) release(s *source, why departure) {
	if s.keepsAll {
		r.keepingAll--
	}
	for _, z := range r.zones {
		for name := range s.kept {
			if !name.Within(z.client.Zone()) {
				continue
			}
			if z.kept[name]--; z.kept[name] == 0 {
				delete(z.kept, name)
				z.markDirty(name)
				if why == requested {
					z.consented[name] = struct{}{}
				}
			}
		}
		if s.keepsAll && r.keepingAll == 0 {
			for name := range z.spared {
				z.markDirty(name)
			}
			clear(z.spared)
		}
	}
	s.kept, s.keepsAll = nil, false
}

// isKept needs the lock. It reports whether a Keep forbids deleting at name.
func (w *worker) isKept(name changeset.Name) bool {
	if _, ok := w.consented[name]; ok {
		delete(w.consented, name)
		for _, key := range w.view.owned[name] {
			if e := w.entryFor(key); len(e.claims) == 0 {
				e.departure = requested
				e.setState(Pending, nil)
			}
		}
	}
	accounted := slices.ContainsFunc(w.entries[name], func(e *entry) bool { return len(e.claims) > 0 || e.departure != unexplained })
	if w.r.keepingAll > 0 && !accounted {
		w.spared[name] = struct{}{}
		return true
	}
	return w.kept[name] > 0
}

// Guarded returns, in order, the keys whose deletion the guard is holding.
func (r *Reconciler) Guarded() []changeset.Key {
	r.mu.Lock()
	defer r.mu.Unlock()
	var keys []changeset.Key
	for _, e := range r.guarded() {
		keys = append(keys, e.key)
	}
	slices.SortFunc(keys, changeset.Key.Compare)
	return keys
}

// ConfirmDeletions lets the deletions that the guard is holding go ahead.
func (r *Reconciler) ConfirmDeletions() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.guarded() {
		e.departure = requested
		e.changed()
	}
}

func (r *Reconciler) guarded() (held []*entry) {
	for _, z := range r.zones {
		for _, entries := range z.entries {
			for _, e := range entries {
				if errors.Is(e.err, changeset.ErrGuarded) {
					held = append(held, e)
				}
			}
		}
	}
	return held
}
