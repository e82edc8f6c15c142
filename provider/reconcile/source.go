package reconcile

import (
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A source is what one caller's object wants. Reconciler.mu covers it.
type source struct {
	name string
	// entries has the keys that it claims, and those that it gave up and that
	// are still to be deleted.
	entries map[*entry]struct{}
	// sets is the argument of the last Set that was valid. IsCurrent says that there has
	// been no other call since.
	sets      []changeset.RRSet
	isCurrent bool
	// gaveZeroSet says that the last Set was not valid.
	gaveZeroSet bool
	// noZone has what could not be given to any zone.
	noZone []changeset.Held
	// kept and keepsAll are what Keep protects.
	kept     nameSet
	keepsAll bool
	// awaitedNames has the names that it kept and then removed, until the keys that
	// are to go there are known.
	awaitedNames map[zoneName]struct{}

	wasSet, removed bool
	// awaitsUnclaimed says that it was removed without ever saying what it had.
	awaitsUnclaimed bool
	removedAt       time.Time
}

type zoneName struct {
	zone *zone
	name changeset.Name
}

var errZeroSet = fmt.Errorf("%w: one of the sets is the zero RRSet, so the earlier ones stay", changeset.ErrInvalid)

// Set replaces what source wants. Each set goes to its zone as by
// [changeset.ByZone]. Setting the same again costs no request.
//
// Sources that want the same contents at a key share it. If they differ, the
// source whose name sorts first wins and the others fail with
// [changeset.ErrConflict], whatever order they came in. See [Options.Merge] for
// joining their values instead.
//
// The keys that source no longer wants are deleted, subject to the delete guard.
// A zero RRSet, as from an error that went unchecked, fails the source and
// changes nothing.
func (r *Reconciler) Set(source string, sets ...changeset.RRSet) {
	r.mu.Lock()
	defer r.unlock()
	s := r.sourceLocked(source)
	if s.isCurrent && len(sets) > 0 && sameSets(s.sets, sets) {
		return
	}
	r.reviveLocked(s)
	if slices.ContainsFunc(sets, changeset.RRSet.IsZero) {
		s.isCurrent = false
		r.setGaveZeroSetLocked(s, true)
		r.keepAllUnlessSetLocked(s)
		return
	}
	s.sets, s.isCurrent, s.wasSet = slices.Clone(sets), true, true
	r.setGaveZeroSetLocked(s, false)
	r.endKeepLocked(s)
	replace(s.wantLocked(r.routeLocked(s)))
}

// wantLocked makes wanted the claims of s. It returns the keys that are new, and those
// whose deletion the guard has yet to judge.
func (s *source) wantLocked(wanted map[*entry][]changeset.RRSet) (dropped, created []*entry) {
	for e := range s.entries {
		if wanted[e] != nil {
			continue
		}
		e.withdraw(s, droppedBySet)
		if !e.isWanted() && e.deletion.isOpen() {
			dropped = append(dropped, e)
		}
	}
	for e, sets := range wanted {
		// A key whose deletion was outstanding may well be there still.
		if !e.isWanted() && e.version == 0 {
			created = append(created, e)
		}
		e.claim(s, sets)
	}
	return dropped, created
}

// setGaveZeroSetLocked counts a zero set as one that no zone takes.
func (r *Reconciler) setGaveZeroSetLocked(s *source, gave bool) {
	if gave == s.gaveZeroSet {
		return
	}
	s.gaveZeroSet = gave
	r.watchers.notify(s)
	if !gave {
		r.noZone--
		return
	}
	r.noZone++
	r.warnLocked("a source's sets are refused", slog.String("source", s.name), slog.Any("error", errZeroSet))
}

func (r *Reconciler) setNoZoneLocked(s *source, noZone []changeset.Held) {
	if len(noZone)+len(s.noZone) > 0 {
		r.watchers.notify(s)
	}
	if len(noZone) > 0 {
		r.warnLocked("a source wants sets that no zone takes", slog.String("source", s.name),
			slog.Int("sets", len(noZone)), slog.String("example", noZone[0].Key.String()), slog.Any("error", noZone[0].Err))
	}
	r.noZone += len(noZone) - len(s.noZone)
	s.noZone = noZone
}

// Remove deletes the records of source. They are exempt from the delete guard.
//
// After a restart, a source may be removed before it has said what it had. Its
// records are then among those that nobody claims, which are subject to the guard.
// So it is synced only once none of those is left to delete.
func (r *Reconciler) Remove(source string) {
	r.mu.Lock()
	defer r.unlock()
	if r.sources[source] == nil && (!r.hasUnclaimedLocked() || len(r.lingering) >= maxLingering) {
		r.hasForgotten = r.hasUnclaimedLocked()
		return
	}
	s := r.sourceLocked(source)
	if !s.removed {
		neverSaid := !s.wasSet && (len(s.kept) == 0 || s.keepsAll)
		zoneIsToCome := r.awaitsFirstZonesLocked() || !r.ready && len(s.noZone) > 0
		s.awaitsUnclaimed = neverSaid || zoneIsToCome
	}
	s.sets, s.isCurrent = nil, false
	s.removed, s.removedAt = true, time.Now()
	r.setGaveZeroSetLocked(s, false)
	r.setNoZoneLocked(s, nil)
	r.endKeepLocked(s)
	for e := range s.entries {
		e.withdraw(s, requested)
	}
	r.watchers.notify(s)
	r.forgetIfDoneLocked(s)
}

func (r *Reconciler) sourceLocked(name string) *source {
	s := r.sources[name]
	if s == nil {
		if r.sources == nil {
			r.sources, r.lingering = map[string]*source{}, map[*source]struct{}{}
		}
		s = &source{name: name, entries: map[*entry]struct{}{}}
		r.sources[name] = s
		r.watchers.notify(s)
	}
	return s
}

// reviveLocked undoes a Remove, for a source that speaks again.
func (r *Reconciler) reviveLocked(s *source) {
	if s.awaitsUnclaimed || len(s.awaitedNames) > 0 {
		r.watchers.notify(s)
	}
	s.removed, s.awaitsUnclaimed, s.awaitedNames = false, false, nil
	delete(r.lingering, s)
}

// dismissLocked takes e out of the status of s.
func (r *Reconciler) dismissLocked(s *source, e *entry) {
	delete(s.entries, e)
	r.watchers.notify(s)
	r.forgetIfDoneLocked(s)
}

// maxLingering bounds the sources that are remembered only for having been removed.
const maxLingering = 10_000

// forgetIfDoneLocked drops a removed source that waits for nothing. While there are
// unclaimed keys it lingers instead: it may be waiting for them, and if it is not,
// a second Remove must not take it for one that is.
func (r *Reconciler) forgetIfDoneLocked(s *source) {
	if !s.removed || len(s.entries)+len(s.awaitedNames) > 0 {
		return
	}
	if r.hasUnclaimedLocked() {
		r.lingering[s] = struct{}{}
		return
	}
	delete(r.sources, s.name)
	delete(r.lingering, s)
}

// forgetLingeringLocked drops the sources that only a second Remove was still remembered for.
func (r *Reconciler) forgetLingeringLocked() {
	for s := range r.lingering {
		if !s.awaitsUnclaimed && time.Since(s.removedAt) > rememberDeletions {
			delete(r.sources, s.name)
			delete(r.lingering, s)
		}
	}
}
