package reconcile

import (
	"fmt"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A source is what one caller's object wants.
type source struct {
	// entries holds the keys that it claims, and those that it gave up and that
	// are still to be deleted.
	entries map[*entry]struct{}
	// given is the last Set's argument, while that is all there is to say.
	given []changeset.RRSet
	// homeless holds what could not be given to any zone.
	homeless []changeset.Held
	// kept and keepsAll are what Keep protects.
	kept            nameSet
	keepsAll        bool
	wasSet, removed bool
}

var errZeroSet = fmt.Errorf("%w: one of the sets is the zero RRSet, so the earlier ones stay", changeset.ErrInvalid)

// Set replaces what source wants. Each set goes to its zone as by
// [changeset.ByZone]. Setting the same again costs no request.
//
// Sources that want the same contents at a key share it. If they differ, the
// source whose name sorts first wins and the others fail with
// [changeset.ErrConflict], whatever order they came in.
//
// The keys that source no longer wants are deleted, subject to the delete guard.
// A zero RRSet, as from an error that went unchecked, fails the source and
// changes nothing.
func (r *Reconciler) Set(source string, sets ...changeset.RRSet) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.sourceNamed(source)
	if len(sets) > 0 && sameSets(s.given, sets) {
		return
	}
	s.given = slices.Clone(sets)
	if slices.ContainsFunc(sets, changeset.RRSet.IsZero) {
		s.homeless, s.removed = []changeset.Held{{Err: errZeroSet}}, false
		r.keepAllUnlessSet(s)
		r.notify(source)
		return
	}
	byZone, homeless := changeset.ByZone(r.names, sets)
	if len(homeless)+len(s.homeless) > 0 {
		r.notify(source)
	}
	s.homeless, s.wasSet, s.removed = homeless, true, false
	r.release(source)

	wanted := map[*entry][]changeset.RRSet{}
	for _, z := range r.zones {
		for _, set := range byZone[z.client.Zone()] {
			if e := z.entryFor(set.Key()); !slices.ContainsFunc(wanted[e], set.Equal) {
				wanted[e] = append(wanted[e], set)
			}
		}
	}
	for e := range s.entries {
		if wanted[e] == nil {
			e.withdraw(source, droppedBySet)
		}
	}
	for e, sets := range wanted {
		s.entries[e] = struct{}{}
		e.claim(source, sets)
	}
}

// Remove deletes the records of source. The delete guard does not hold them.
func (r *Reconciler) Remove(source string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.sources[source]
	if s == nil {
		return
	}
	s.given, s.homeless, s.removed = nil, nil, true
	r.release(source)
	for e := range s.entries {
		e.withdraw(source, requested)
	}
	r.notify(source)
	r.forgetIfDone(source)
}

func (r *Reconciler) sourceNamed(name string) *source {
	s := r.sources[name]
	if s == nil {
		if r.sources == nil {
			r.sources = map[string]*source{}
		}
		s = &source{entries: map[*entry]struct{}{}}
		r.sources[name] = s
		r.notify(name)
	}
	return s
}

func (r *Reconciler) forgetIfDone(name string) {
	if s := r.sources[name]; s != nil && s.removed && len(s.entries) == 0 {
		delete(r.sources, name)
	}
}
