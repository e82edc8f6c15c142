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
// were the source's. Those at names that no other source accounts for then
// stay, and the names add up over calls. If the source has never given any, all
// such records stay, at any name. [ZoneStats.Kept] counts them.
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

// release ends a source's Keep. After a Remove, the source waits for the
// deletions at its names, through an entry without a type that stands for them.
func (r *Reconciler) release(source string) {
	s := r.sources[source]
	if s.keepsAll {
		r.keepingAll--
	}
	for _, z := range r.zones {
		for name := range s.kept {
			if !name.Within(z.client.Zone()) {
				continue
			}
			if z.kept[name]--; z.kept[name] > 0 {
				continue
			}
			delete(z.kept, name)
			z.markDirty(name)
			if s.removed {
				z.entryFor(changeset.Key{Name: name}).request(source)
			}
		}
		if s.keepsAll && r.keepingAll == 0 {
			for name := range z.spared {
				z.markDirty(name)
			}
		}
	}
	s.kept, s.keepsAll = nil, false
}

// request has source ask, and wait, for the deletion of an entry that nobody wants.
func (e *entry) request(source string) {
	if !slices.Contains(e.leavers, source) {
		e.leavers = append(e.leavers, source)
		e.zone.r.sources[source].entries[e] = struct{}{}
	}
	e.departure = requested
	e.changed()
}

// expandRequest needs the lock. It turns a request for a whole name into one
// for each key there that is ours and not wanted.
func (w *worker) expandRequest(name changeset.Name) {
	i := slices.IndexFunc(w.entries[name], func(e *entry) bool { return e.key.Type == 0 })
	if i < 0 {
		return
	}
	whole := w.entries[name][i]
	for _, key := range w.view.index.Owned(name) {
		for _, source := range whole.leavers {
			if e := w.entryFor(key); len(e.claims) == 0 {
				e.request(source)
			}
		}
	}
	whole.setState(Synced, nil)
}

// spare needs the lock. It returns the keys at name that a Keep protects: ours,
// with no source that wants them or gave them up.
func (w *worker) spare(name changeset.Name) (keys []changeset.Key) {
	if w.kept[name] > 0 || w.r.keepingAll > 0 {
		keys = slices.DeleteFunc(w.view.index.Owned(name), func(key changeset.Key) bool {
			return slices.ContainsFunc(w.entries[name], func(e *entry) bool {
				// What could not have stood beside a wanted set was not another source's.
				displaced := len(e.claims) > 0 && (e.key.Type == changeset.CNAME) != (key.Type == changeset.CNAME)
				return e.key == key && (len(e.claims) > 0 || e.departure != unexplained) || displaced && w.kept[name] == 0
			})
		})
	}
	w.stats.Kept += len(keys) - w.spared[name]
	if w.spared[name] = len(keys); len(keys) == 0 {
		delete(w.spared, name)
	}
	return keys
}

// Guarded returns, in order, the keys whose deletion the guard is holding.
func (r *Reconciler) Guarded() []changeset.Key {
	r.mu.Lock()
	defer r.mu.Unlock()
	var keys []changeset.Key
	for _, z := range r.zones {
		for _, entries := range z.entries {
			for _, e := range entries {
				if errors.Is(e.err, changeset.ErrGuarded) {
					keys = append(keys, e.key)
				}
			}
		}
	}
	slices.SortFunc(keys, changeset.Key.Compare)
	return keys
}

// ConfirmDeletions lets the deletion of keys go ahead, if the guard is holding
// it. Pass what [Reconciler.Guarded] gave, once someone has looked at it.
func (r *Reconciler) ConfirmDeletions(keys []changeset.Key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, z := range r.zones {
		for _, key := range keys {
			for _, e := range z.entries[key.Name] {
				if e.key == key && errors.Is(e.err, changeset.ErrGuarded) {
					e.departure = requested
					e.changed()
				}
			}
		}
	}
}
