package reconcile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A State says how far a key, or a source, has got.
type State string

// The states.
const (
	// Pending means that the last change has not been tried yet.
	Pending State = "pending"
	// Synced means that the zone is as wanted, as far as the reconciler has
	// seen, or that the policy's Keep says to leave the key alone.
	Synced State = "synced"
	// Failed means that the last try failed or was held. It will be tried again.
	Failed State = "failed"
)

// ErrReverted is the error of a key that has been repaired several times in a
// row, because the server or another writer keeps changing it back.
var ErrReverted = errors.New("it keeps being changed back")

// A KeyStatus is the state of one of a source's keys.
type KeyStatus struct {
	// Key has no type while it stands for all that a removed source kept at a name.
	Key changeset.Key
	// State is how far the key has got.
	State State
	// Err is why the key failed or, while it is pending, why its zone cannot be read.
	Err error
}

// MarshalJSON writes the key's fields, "state" and, as text, any "error".
func (k KeyStatus) MarshalJSON() ([]byte, error) {
	out := struct {
		changeset.Key
		State State  `json:"state"`
		Error string `json:"error,omitempty"`
	}{Key: k.Key, State: k.State}
	if k.Err != nil {
		out.Error = k.Err.Error()
	}
	return json.Marshal(out)
}

// A Status is the state of a source.
type Status struct {
	// State is Pending if any key is, else Failed if any key is, else Synced.
	State State `json:"state"`
	// Keys holds, in order, the keys that the source wants and those that it
	// gave up and that have yet to be deleted.
	Keys []KeyStatus `json:"keys"`
}

// Err joins the keys' errors, each with its key. It is nil if there are none.
func (s Status) Err() error {
	var errs []error
	for _, k := range s.Keys {
		if k.Err != nil && k.Key.Name.IsZero() {
			errs = append(errs, k.Err)
		} else if k.Err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", k.Key, k.Err))
		}
	}
	return errors.Join(errs...)
}

// Status returns the state of source. One that is unknown, or removed and
// cleaned up, is Synced and has no keys.
func (r *Reconciler) Status(source string) Status {
	status := Status{State: Synced}
	r.mu.Lock()
	if s := r.sources[source]; s != nil {
		for e := range s.entries {
			status.Keys = append(status.Keys, e.statusFor(source))
		}
		for _, h := range s.homeless {
			status.Keys = append(status.Keys, KeyStatus{h.Key, Failed, h.Err})
		}
	}
	r.mu.Unlock()
	slices.SortFunc(status.Keys, func(a, b KeyStatus) int { return a.Key.Compare(b.Key) })
	for _, k := range status.Keys {
		if k.State != Synced && status.State != Pending {
			status.State = k.State
		}
	}
	return status
}

func (e *entry) statusFor(source string) KeyStatus {
	if i, found := e.findClaim(source); found && !sameSets(e.claims[i].sets, e.wanted()) {
		return KeyStatus{e.key, Failed, fmt.Errorf("%w: the source %q wants other contents, and its name sorts first",
			changeset.ErrConflict, e.claims[0].source)}
	}
	if stats := e.zone.stats; e.state == Pending && stats.LastRead.IsZero() {
		return KeyStatus{e.key, Pending, stats.ReadErr}
	}
	return KeyStatus{e.key, e.state, e.err}
}

// A watcher collects the sources whose status has changed.
type watcher struct {
	changed map[string]struct{}
	wake    chan struct{}
}

// A subject is one source, or all.
type subject struct {
	source string
	all    bool
}

func (r *Reconciler) notify(source string) {
	for _, about := range []subject{{source: source}, {all: true}} {
		for _, w := range r.watchers[about] {
			w.changed[source] = struct{}{}
			signal(w.wake)
		}
	}
}

// Watch yields the status of every source, and then again whenever it may have
// changed, until ctx ends. A slow loop never holds the reconciler up: it skips
// to each source's latest status.
func (r *Reconciler) Watch(ctx context.Context) iter.Seq2[string, Status] {
	return r.watch(ctx, subject{all: true})
}

// Wait returns the status of source once that is not Pending, or ctx's error. An
// unknown source is Synced at once. Keys stay Pending while Start is not running.
func (r *Reconciler) Wait(ctx context.Context, source string) (Status, error) {
	for _, status := range r.watch(ctx, subject{source: source}) {
		if status.State != Pending {
			return status, nil
		}
	}
	return r.Status(source), ctx.Err()
}

func (r *Reconciler) watch(ctx context.Context, about subject) iter.Seq2[string, Status] {
	return func(yield func(string, Status) bool) {
		w, sources := &watcher{map[string]struct{}{}, make(chan struct{}, 1)}, []string{about.source}
		r.mu.Lock()
		if r.watchers == nil {
			r.watchers = multimap[subject, *watcher]{}
		}
		if r.watchers.adjust(about, w, 1); about.all {
			sources = slices.Collect(maps.Keys(r.sources))
		}
		r.mu.Unlock()
		defer func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.watchers.adjust(about, w, -1)
		}()
		for {
			slices.Sort(sources)
			for _, source := range sources {
				if !yield(source, r.Status(source)) {
					return
				}
			}
			select {
			case <-ctx.Done():
				return
			case <-w.wake:
			}
			r.mu.Lock()
			sources, w.changed = slices.Collect(maps.Keys(w.changed)), map[string]struct{}{}
			r.mu.Unlock()
		}
	}
}

// ZoneStats are one zone's gauges, for metrics and health checks. For counters
// of requests, see provider.Options.OnRequest.
type ZoneStats struct {
	// Zone is the zone's name.
	Zone changeset.Name
	// Pending, Synced and Failed count the zone's keys by state. A source that
	// loses a key to another, or has a set in no zone, shows only in its Status.
	Pending, Synced, Failed int
	// Kept counts the keys that only a [Reconciler.Keep] saves from deletion.
	Kept int
	// Guarded counts, apart from Failed, the keys whose deletion the guard holds,
	// and GuardErr says why. See [Reconciler.Guarded].
	Guarded  int
	GuardErr error
	// LastRead is when the zone was last read, and ReadErr the error of the
	// latest try, if that failed.
	LastRead time.Time
	ReadErr  error
	// LastSync is when a read or a write last left no key failed or guarded.
	LastSync time.Time
}

// Stats returns the gauges of each zone, in the order given to [New].
func (r *Reconciler) Stats() []ZoneStats {
	r.mu.Lock()
	defer r.mu.Unlock()
	stats := make([]ZoneStats, len(r.zones))
	for i, z := range r.zones {
		stats[i] = z.stats
	}
	return stats
}
