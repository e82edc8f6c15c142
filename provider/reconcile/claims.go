package reconcile

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A claim is what one source wants at a key.
type claim struct {
	source *source
	// sets has several only if the source contradicts itself, which Diff reports.
	sets []changeset.RRSet
	// progress matters only while its entry is merged.
	progress progress
}

// claims are those of one key, in the order of their sources' names. Thousands of sources may
// share a key, so no change of one visits the others.
type claims []*claim

func (c claims) find(s *source) (i int, found bool) {
	return slices.BinarySearchFunc(c, s.name, func(other *claim, name string) int { return strings.Compare(other.source.name, name) })
}

// of returns nil if s has none.
func (c claims) of(s *source) *claim {
	if i, found := c.find(s); found {
		return c[i]
	}
	return nil
}

// with adds the claim of s, or replaces it.
func (c claims) with(s *source, sets []changeset.RRSet) claims {
	added := &claim{source: s, sets: sets}
	i, found := c.find(s)
	if !found {
		return slices.Insert(c, i, added)
	}
	added.progress.fallback, c[i] = c[i].progress.fallback, added
	return c
}

// claim is for a source that wants sets at the key.
func (e *entry) claim(s *source, sets []changeset.RRSet) {
	if old := e.claims.of(s); old != nil && sameSets(old.sets, sets) {
		return
	}
	if e.zone.r.options.Merge {
		e.inherited.noteClaim(sets)
		for other := range e.sources {
			if other != s {
				e.startMerge()
				break
			}
		}
	}
	var formerWinner *claim
	if e.isWanted() {
		formerWinner = e.claims[0]
	}
	e.update(func() { e.claims, e.deletion = e.claims.with(s, sets), deletion{} })
	delete(e.leaving, s)
	s.entries[e] = struct{}{}
	e.zone.r.watchers.notify(s)
	if e.isMerged() {
		e.changed()
		return
	}
	e.dismissLeaving(e.zone.r.version)
	switch {
	case !sameSets(sets, e.wanted()):
		e.warnOfLoser(s)
	case formerWinner == nil || !sameSets(formerWinner.sets, sets):
		e.changed()
		if formerWinner != nil && formerWinner.source != s {
			e.warnOfLoser(formerWinner.source)
		}
	}
}

func (e *entry) warnOfLoser(s *source) {
	e.zone.r.warnLocked("a source loses a key to another", slog.String("source", s.name),
		slog.String("key", e.key.String()), slog.String("winner", e.claims[0].source.name))
}

// withdraw takes away the claim of s. If the zone may have values of its own, s waits until they have gone.
func (e *entry) withdraw(s *source, why reason) {
	i, found := e.claims.find(s)
	if !found {
		// A Remove consents to what a Set dropped.
		if why == requested && !e.isWanted() && e.deletion.reason != requested {
			e.request(s)
		}
		return
	}
	before := e.wanted()
	e.update(func() {
		if e.claims = slices.Delete(e.claims, i, i+1); !e.isWanted() {
			e.merge, e.deletion = nil, deletion{reason: why}
		}
	})
	if e.isWanted() && !e.isMerged() {
		e.zone.r.dismissLocked(s, e)
		if !sameSets(before, e.wanted()) {
			e.changed()
		}
		return
	}
	if !e.isWanted() {
		e.leaveReplacement(false)
	}
	e.letLeave(s)
}

// request exempts the deletion of e from the delete guard, and has s wait for it.
func (e *entry) request(s *source) {
	e.update(func() { e.deletion = deletion{reason: requested} })
	e.letLeave(s)
}

// letLeave has the key planned anew, and s wait for that plan to land.
func (e *entry) letLeave(s *source) {
	if e.leaving == nil {
		e.leaving = map[*source]uint64{}
	}
	e.changed()
	s.entries[e], e.leaving[s] = struct{}{}, e.version
	e.zone.r.watchers.notify(s)
}

// dismissLeaving ends the wait of the sources that had left by that version.
func (e *entry) dismissLeaving(version uint64) {
	for s, leftAt := range e.leaving {
		if leftAt <= version {
			delete(e.leaving, s)
			e.zone.r.dismissLocked(s, e)
		}
	}
}

// sources yields those that have e in their status.
func (e *entry) sources(yield func(*source) bool) {
	for _, c := range e.claims {
		if !yield(c.source) {
			return
		}
	}
	maps.Keys(e.leaving)(yield)
}

// ownFault returns why c fails whatever becomes of the key, or nil.
func (e *entry) ownFault(c *claim) error {
	if e.isMerged() {
		return cmp.Or(c.progress.misfit, c.progress.refusal)
	}
	if winner := e.claims[0]; c != winner && !sameSets(c.sets, winner.sets) {
		return errLostTo(winner.source)
	}
	return nil
}

func errLostTo(winner *source) error {
	return fmt.Errorf("%w: the source %q wants other contents, and its name sorts first", changeset.ErrConflict, winner.name)
}
