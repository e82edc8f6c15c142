package reconcile

// Under Options.Merge, the claims on a key are joined into one set. Thousands of sources
// may share a key, so a change of one only marks the key. The pass then makes a draft of
// the set (merge_draft.go), and tells each claim what became of it (merge_results.go).

import (
	"log/slog"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/sched"
)

// A merge is what an entry has beyond its claims. Reconciler.mu covers planned, and the rest is the worker's.
type merge struct {
	planned []changeset.RRSet
	// settled is the set that was last found to need no write, and settledLive what the zone had then.
	settled, settledLive changeset.RRSet
	// search finds the claims whose new values get the set refused. Refusals counts those that it has found.
	search   sched.Search
	refusals int
}

// progress is how far one claim on a merged key has got.
type progress struct {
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

func (e *entry) isMerged() bool { return e.merge != nil }

// startMerge does nothing to a key that is merged already.
func (e *entry) startMerge() {
	if e.isMerged() {
		return
	}
	e.merge = &merge{planned: e.wanted()}
	if e.isWanted() {
		e.claims[0].progress.isSynced, e.claims[0].progress.landing = e.state == Synced, e.landing
	}
}

func (e *entry) hasRefusedClaims() bool {
	return e.isMerged() && slices.ContainsFunc(e.claims, func(c *claim) bool { return c.progress.refusal != nil })
}

// advance changes the progress of c, unless c has been replaced or withdrawn.
func (e *entry) advance(c *claim, change func(*progress)) {
	if e.claims.of(c.source) != c {
		return
	}
	wasSynced, before := c.progress.isSynced, e.ownFault(c)
	change(&c.progress)
	fault := e.ownFault(c)
	if sameError(fault, before) && (fault != nil || c.progress.isSynced == wasSynced) {
		return
	}
	e.zone.r.watchers.notify(c.source)
	if fault != nil {
		e.zone.r.warnLocked("a source is left out of a merged set", slog.String("source", c.source.name),
			slog.String("key", e.key.String()), slog.Any("error", fault))
	}
}

// unsyncClaims is for the claims that the live set does not bear out.
func (e *entry) unsyncClaims(live changeset.RRSet) {
	if !e.isMerged() || slices.ContainsFunc(e.merge.planned, live.Equal) && e.state == Synced {
		return
	}
	contents := contentsOf(live)
	for _, c := range e.claims {
		if c.progress.isSynced && !contents.bearsOut(c.sets[0]) {
			e.advance(c, func(s *progress) { s.isSynced = false })
		}
	}
}
