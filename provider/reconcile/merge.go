package reconcile

// Under Options.Merge, the claims on a key are joined into one set. Thousands of sources
// may share a key, so a change of one only marks the key. The pass then makes a draft of
// the set (merge_draft.go), and tells each claim what became of its share (merge_results.go).

import (
	"log/slog"
	"maps"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A merge is what an entry has beyond its claims. Reconciler.mu covers it.
type merge struct {
	planned []changeset.RRSet
	// settled is the set that was last found to need no write, and settledLive what the zone had then.
	settled, settledLive changeset.RRSet
	// leaving has the sources whose values may still be in the set, each with the version
	// at which it withdrew them.
	leaving map[*source]uint64
	// leftOut counts the claims that fail alone, and refused those of them that the provider refused.
	leftOut, refused int
	// trialSize, if not zero, is the most claims with new values to go in one write.
	trialSize int
	// refusals counts the claims that were refused alone, and streak those since a trial landed.
	refusals, streak int
}

// A share is how far one claim on a merged key has got.
type share struct {
	isSynced bool
	// landing is the entry's, from when the claim became synced.
	landing uint64
	// fallback is what its source last had in the zone, which stays while this is left out.
	fallback changeset.RRSet
	// misfit is why the last draft could not take it. Refusal is the provider's, and turn
	// says how recent that is.
	misfit, refusal error
	turn            int
}

// status is given that of the entry.
func (s *share) status(state State, err error) (State, error) {
	switch {
	case s.misfit != nil:
		return Failed, s.misfit
	case s.refusal != nil:
		return Failed, s.refusal
	case s.isSynced:
		return Synced, nil
	case state == Synced:
		return Pending, nil // it has not had its turn
	}
	return state, err
}

func (e *entry) isMerged() bool { return e.merge != nil }

// join is claim for a key that is merged, or is to be from now on.
func (e *entry) join(s *source, sets []changeset.RRSet) {
	e.update(func() {
		if !e.isMerged() {
			e.startMerge()
		}
		if old := e.claims.of(s); old != nil {
			e.merge.count(old, -1)
		}
		e.claims.put(s, sets)
		e.deletion = deletion{}
	})
	delete(e.merge.leaving, s)
	s.entries[e] = struct{}{}
	e.zone.r.watchers.notify(s)
	e.changed()
}

// startMerge has the sources that waited for the key's deletion wait for their values to go.
func (e *entry) startMerge() {
	e.merge = &merge{planned: e.wanted(), leaving: map[*source]uint64{}}
	for _, s := range e.awaitingDeletion {
		e.merge.leaving[s] = e.version
	}
	e.awaitingDeletion = nil
	if first := e.claims.winner(); first != nil {
		first.share.isSynced, first.share.landing = e.state == Synced, e.landing
	}
}

// leave is withdraw for one of several claims. Its source waits until its values have gone.
func (e *entry) leave(s *source) {
	e.update(func() {
		e.merge.count(e.claims.of(s), -1)
		e.claims.remove(s)
	})
	e.merge.leaving[s] = e.zone.r.version + 1
	e.zone.r.watchers.notify(s)
	e.changed()
}

// endMerge has the sources that are leaving wait for the key's deletion instead.
func (e *entry) endMerge() {
	e.awaitingDeletion = append(e.awaitingDeletion, e.leavers()...)
	e.merge = nil
}

// followers returns the sources of a merged key whose status is that of the entry.
func (e *entry) followers() []*source {
	sources := e.leavers()
	for _, c := range e.claims.ranked {
		if state, _ := c.share.status(Pending, nil); state == Pending {
			sources = append(sources, c.source)
		}
	}
	return sources
}

func (e *entry) leavers() []*source {
	if !e.isMerged() {
		return nil
	}
	return slices.Collect(maps.Keys(e.merge.leaving))
}

func (m *merge) count(c *claim, n int) {
	if c.share.misfit != nil || c.share.refusal != nil {
		m.leftOut += n
	}
	if c.share.refusal != nil {
		m.refused += n
	}
}

// updateShare changes the share of c, unless c has been replaced or withdrawn.
func (e *entry) updateShare(c *claim, change func(*share)) {
	if e.claims.of(c.source) != c {
		return
	}
	before, errBefore := c.share.status(Pending, nil)
	e.update(func() {
		e.merge.count(c, -1)
		change(&c.share)
		e.merge.count(c, 1)
	})
	state, err := c.share.status(Pending, nil)
	if state == before && sameError(err, errBefore) {
		return
	}
	e.zone.r.watchers.notify(c.source)
	if err != nil {
		e.zone.r.warnLocked("a source is left out of a merged set", slog.String("source", c.source.name),
			slog.String("key", e.key.String()), slog.Any("error", err))
	}
}

// unsyncClaims is for the claims that the live set does not bear out.
func (e *entry) unsyncClaims(live changeset.RRSet) {
	if !e.isMerged() || slices.ContainsFunc(e.merge.planned, live.Equal) && e.state == Synced {
		return
	}
	contents := contentsOf(live)
	for _, c := range e.claims.ranked {
		if c.share.isSynced && !contents.bearsOut(c.sets[0]) {
			e.updateShare(c, func(s *share) { s.isSynced = false })
		}
	}
}
