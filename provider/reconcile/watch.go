package reconcile

import (
	"context"
	"iter"
	"maps"
	"slices"
)

// Watch yields the status of every source, and then again whenever it may have
// changed, until ctx ends. A slow loop never holds the reconciler up: it skips
// to each source's latest status.
func (r *Reconciler) Watch(ctx context.Context) iter.Seq2[string, Status] {
	return func(yield func(string, Status) bool) {
		for source := range r.changes(ctx, nil) {
			if !yield(source, r.Status(source)) {
				return
			}
		}
	}
}

// Wait returns the status of source once that is not Pending, or ctx's error. An
// unknown source is Synced at once. Keys stay Pending while Start is not running.
func (r *Reconciler) Wait(ctx context.Context, source string) (Status, error) {
	for range r.changes(ctx, &source) {
		if r.hasPendingKey(source) {
			continue // a large source's whole status is dear
		}
		if status := r.Status(source); status.State != Pending {
			return status, nil
		}
	}
	return r.Status(source), ctx.Err()
}

func (r *Reconciler) hasPendingKey(source string) bool {
	r.mu.Lock()
	defer r.unlock()
	if s := r.sources[source]; s != nil {
		for e := range s.entries {
			if e.statusFor(s).State == Pending {
				return true
			}
		}
	}
	return false
}

// changes yields the sources whose status may have changed: one, or any if only is nil.
func (r *Reconciler) changes(ctx context.Context, only *string) iter.Seq[string] {
	return func(yield func(string) bool) {
		w := r.addWatcher(only)
		defer r.removeWatcher(w)
		for {
			for _, source := range r.takeChanged(w) {
				if !yield(source) {
					return
				}
			}
			select {
			case <-ctx.Done():
				return
			case <-w.wake:
			}
		}
	}
}

// A watcher collects what has changed. An entry stands for all its sources, which
// are looked up only when the watcher takes them.
type watcher struct {
	only    *string
	sources map[string]struct{}
	entries map[*entry]struct{}
	wake    chan struct{}
}

// watchers has those of one source by its name, and those of all apart. Its methods
// need Reconciler.mu.
type watchers struct {
	ofOne map[string][]*watcher
	ofAll []*watcher
}

func (r *Reconciler) addWatcher(only *string) *watcher {
	w := &watcher{only, map[string]struct{}{}, map[*entry]struct{}{}, make(chan struct{}, 1)}
	r.mu.Lock()
	defer r.unlock()
	if only == nil {
		r.watchers.ofAll = append(r.watchers.ofAll, w)
		for name := range r.sources {
			w.sources[name] = struct{}{}
		}
		return w
	}
	if r.watchers.ofOne == nil {
		r.watchers.ofOne = map[string][]*watcher{}
	}
	r.watchers.ofOne[*only] = append(r.watchers.ofOne[*only], w)
	w.sources[*only] = struct{}{}
	return w
}

func (r *Reconciler) removeWatcher(w *watcher) {
	r.mu.Lock()
	defer r.unlock()
	isThis := func(other *watcher) bool { return other == w }
	if w.only == nil {
		r.watchers.ofAll = slices.DeleteFunc(r.watchers.ofAll, isThis)
	} else if rest := slices.DeleteFunc(r.watchers.ofOne[*w.only], isThis); len(rest) > 0 {
		r.watchers.ofOne[*w.only] = rest
	} else {
		delete(r.watchers.ofOne, *w.only)
	}
}

// takeChanged returns, in order, the sources whose status may have changed.
func (r *Reconciler) takeChanged(w *watcher) []string {
	r.mu.Lock()
	defer r.unlock()
	for e := range w.entries {
		for s := range e.sources {
			w.sources[s.name] = struct{}{}
		}
	}
	changed := slices.Sorted(maps.Keys(w.sources))
	w.sources, w.entries = map[string]struct{}{}, map[*entry]struct{}{}
	return changed
}

func (ws *watchers) notify(s *source) {
	for _, w := range slices.Concat(ws.ofOne[s.name], ws.ofAll) {
		w.sources[s.name] = struct{}{}
		signal(w.wake)
	}
}

// notifyAllOf visits the entry's sources or the sources that are watched singly,
// whichever are fewer.
func (ws *watchers) notifyAllOf(e *entry) {
	if e.isMerged() {
		for s := range e.sources {
			// The status of the others is their own, and not that of the entry.
			if c := e.claims.of(s); c == nil || !c.progress.isSynced && e.ownFault(c) == nil {
				ws.notify(s)
			}
		}
		return
	}
	for _, w := range ws.ofAll {
		w.entries[e] = struct{}{}
		signal(w.wake)
	}
	wake := func(name string) {
		for _, w := range ws.ofOne[name] {
			w.sources[name] = struct{}{}
			signal(w.wake)
		}
	}
	if len(ws.ofOne) < len(e.claims) {
		for name := range ws.ofOne {
			wake(name)
		}
		return
	}
	for s := range e.sources {
		wake(s.name)
	}
}
