package reconcile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A draft is one pass's choice among the claims on a merged key. It is taken under the
// lock, and composed without it.
type draft struct {
	entry *entry
	merge *merge
	// isSynced is that of the entry.
	isSynced bool
	// parts is in the order of the sources' names.
	parts []*part
	// unclaimed and kept are those of the entry's inheritance.
	unclaimed, kept changeset.RRSet

	// These refuse what could not be written: one set, or the union with some parts on trial.
	checkAlone func(changeset.RRSet) error
	checkTrial func([]*part) error

	// sets is what to plan, and included the parts that it stands for.
	sets     []changeset.RRSet
	included []*part
	// onTrial has those of them that bring new values, and waiting the ones that are
	// left for a later write.
	onTrial, waiting []*part
	// retriesRefused says that the part on trial has been refused before, and isOnlyTheTrial
	// that there would be no set without what is on trial.
	retriesRefused, isOnlyTheTrial bool
	// isSettled says that the key needs no write but for that of a refused part.
	isSettled bool
}

// A part is a claim, with its progress as it was when the draft was taken.
type part struct {
	claim *claim
	set   changeset.RRSet
	progress
}

func (e *entry) newDraft() *draft {
	d := &draft{entry: e, merge: e.merge, isSynced: e.state == Synced, unclaimed: e.inherited.unclaimed, kept: e.inherited.kept}
	for _, c := range e.claims {
		p := &part{c, c.sets[0], c.progress}
		p.misfit = nil
		d.parts = append(d.parts, p)
	}
	return d
}

var errContradictsItself = fmt.Errorf("%w: it is desired twice, with different contents", changeset.ErrInvalid)

// compose returns the sets to plan. It is never none, since the key would then be deleted.
// CheckSize refuses a set that could not be written.
func (d *draft) compose(live changeset.RRSet, checkSize func(changeset.RRSet) error) []changeset.RRSet {
	fitting := d.leaveOutConflicts()
	if len(fitting) == 0 {
		d.sets = d.parts[0].claim.sets // the planner holds them
		return d.sets
	}
	contents := contentsOf(live)
	var untried, refused []*part
	for _, p := range fitting {
		switch {
		case contents.bearsOut(p.set):
			d.included = append(d.included, p)
		case p.refusal == nil:
			untried = append(untried, p)
		default:
			refused = append(refused, p)
		}
	}
	base := func(trial []*part) []changeset.RRSet { return d.ingredients(fitting, trial, contents) }
	d.checkAlone = checkSize
	d.checkTrial = func(trial []*part) error { return checkSize(withValuesOf(union(fitting[0].set, base(trial)), d.kept)) }
	d.isOnlyTheTrial = len(base(nil)) == 0

	d.onTrial = d.chooseTrial(untried)
	// A refused part waits for its backoff, so it goes on trial only when nothing else would wait with it.
	if len(d.onTrial) == 0 && len(refused) > 0 {
		d.isSettled = !d.isOnlyTheTrial && d.isSynced && live.Equal(d.merge.settledLive) && d.join(fitting, contents).Equal(d.merge.settled) &&
			!slices.ContainsFunc(d.included, func(p *part) bool { return !p.isSynced })
		if d.isSettled || d.isOnlyTheTrial {
			d.onTrial = d.chooseTrial([]*part{slices.MinFunc(refused, func(a, b *part) int { return cmp.Compare(a.turn, b.turn) })})
		}
	}
	d.retriesRefused = len(d.onTrial) == 1 && d.onTrial[0].refusal != nil
	d.sets = []changeset.RRSet{d.join(fitting, contents)}
	d.included = append(d.included, d.onTrial...)
	return d.sets
}

// isOnlyARetry is safe to call on nil.
func (d *draft) isOnlyARetry() bool { return d != nil && d.isSettled }

// join returns the set that has the parts which are in the zone or on trial.
func (d *draft) join(fitting []*part, live contents) changeset.RRSet {
	ingredients := d.ingredients(fitting, d.onTrial, live)
	if len(ingredients) == 0 {
		// Nothing fits. The planner holds this one, and with it the sets that it would replace.
		ingredients = []changeset.RRSet{fitting[slices.IndexFunc(fitting, func(p *part) bool { return p.misfit != nil })].set}
	}
	set := withValuesOf(union(fitting[0].set, ingredients), d.kept)
	if !d.unclaimed.IsZero() && d.leavesOutNewcomer(fitting, live) {
		if larger := withValuesOf(set, d.unclaimed); d.checkAlone(larger) == nil {
			return larger
		}
	}
	return set
}

// leavesOutNewcomer reports whether new values are left out of a source that has not landed
// in this process. What it had before the restart is then among the unclaimed ones.
func (d *draft) leavesOutNewcomer(fitting []*part, live contents) bool {
	return slices.ContainsFunc(fitting, func(p *part) bool {
		return p.fallback.IsZero() && !live.hasValuesOf(p.set) && !slices.Contains(d.onTrial, p)
	})
}

// withValuesOf adds to set the values of other, which may be zero, if set can take more.
func withValuesOf(set, other changeset.RRSet) changeset.RRSet {
	if other.IsZero() || !takesMoreValues(set) {
		return set
	}
	return union(set, []changeset.RRSet{set, other})
}

func takesMoreValues(set changeset.RRSet) bool {
	return countValues(set) > 0 && !slices.Contains([]changeset.Type{changeset.CNAME, changeset.DNAME, changeset.SOA}, set.Key().Type)
}

// leaveOutConflicts returns the parts that can be merged with the first that is valid.
func (d *draft) leaveOutConflicts() (fitting []*part) {
	for _, p := range d.parts {
		switch {
		case len(p.claim.sets) > 1:
			p.misfit = errContradictsItself
		case len(fitting) > 0 && !canMerge(fitting[0].set, p.set):
			p.misfit = errLostTo(fitting[0].claim.source)
		default:
			fitting = append(fitting, p)
		}
	}
	return fitting
}

func canMerge(a, b changeset.RRSet) bool {
	if !takesMoreValues(a) || !takesMoreValues(b) {
		return a.Equal(b)
	}
	return maps.Equal(a.Attrs(), b.Attrs())
}

// chooseTrial returns the candidates for the next write.
func (d *draft) chooseTrial(candidates []*part) []*part {
	if len(candidates) > 0 && d.checkTrial(candidates) != nil {
		candidates = d.leaveOutWhatDoesNotFit(candidates)
	}
	size := d.merge.search.TrySize(len(candidates))
	d.waiting = append(d.waiting, candidates[size:]...)
	return candidates[:size]
}

// leaveOutWhatDoesNotFit takes the small ones first, so that one large claim does not keep out many.
func (d *draft) leaveOutWhatDoesNotFit(candidates []*part) []*part {
	for _, p := range candidates {
		p.misfit = d.checkAlone(p.set)
	}
	candidates = slices.DeleteFunc(candidates, func(p *part) bool { return p.misfit != nil })
	slices.SortStableFunc(candidates, func(a, b *part) int { return cmp.Compare(sizeOf(a.set), sizeOf(b.set)) })
	fit := sort.Search(len(candidates), func(i int) bool { return d.checkTrial(candidates[:i+1]) != nil })
	if fit < len(candidates) {
		tooLarge := d.checkTrial(candidates[:fit+1])
		for _, p := range candidates[fit:] {
			p.misfit = tooLarge
		}
	}
	return candidates[:fit]
}

// ingredients returns the sets of the parts that are in the zone or on trial. Each of the
// others keeps what it had there.
func (d *draft) ingredients(fitting, trial []*part, live contents) (sets []changeset.RRSet) {
	isTaken := make(map[*part]bool, len(d.included)+len(trial))
	for _, p := range slices.Concat(d.included, trial) {
		isTaken[p] = true
		sets = append(sets, p.set)
	}
	for _, p := range d.parts {
		if isTaken[p] {
			continue
		}
		// After a restart there is no fallback, but it may be only the TTL that is new.
		for _, had := range []changeset.RRSet{p.fallback, p.set} {
			if countValues(had) > 0 && canMerge(fitting[0].set, had) && live.hasValuesOf(had) {
				sets = append(sets, withTTLOfAtLeast(had, live.set.TTL()))
				break
			}
		}
	}
	return sets
}

func withTTLOfAtLeast(set changeset.RRSet, ttl uint32) changeset.RRSet {
	if set.TTL() >= ttl {
		return set
	}
	spec := set.Spec()
	spec.TTL = ttl
	return changeset.Observed(spec, changeset.Observation{})
}

// union joins sets that can be merged with model.
func union(model changeset.RRSet, sets []changeset.RRSet) changeset.RRSet {
	if !slices.ContainsFunc(sets, func(set changeset.RRSet) bool { return !set.Equal(model) }) {
		return model
	}
	spec := model.Spec()
	spec.Values, spec.TTL = nil, sets[0].TTL()
	for _, set := range sets {
		spec.TTL = min(spec.TTL, set.TTL())
		for value := range set.RData() {
			spec.RData = append(spec.RData, []byte(value))
		}
	}
	// The planner refuses it if one of the sets was not fit to be written.
	return changeset.Observed(spec, changeset.Observation{})
}

func countValues(set changeset.RRSet) (n int) {
	for range set.RData() {
		n++
	}
	return n
}

func sizeOf(set changeset.RRSet) (bytes int) {
	for value := range set.RData() {
		bytes += len(value)
	}
	return bytes
}

// contents is a live set whose values can be looked up.
type contents struct {
	set    changeset.RRSet
	values map[string]bool
}

func contentsOf(set changeset.RRSet) contents {
	c := contents{set, map[string]bool{}}
	for value := range set.RData() {
		c.values[value] = true
	}
	return c
}

func (c contents) hasValuesOf(set changeset.RRSet) bool {
	for value := range set.RData() {
		if !c.values[value] {
			return false
		}
	}
	return true
}

// bearsOut reports whether the live set has all that set asks for.
func (c contents) bearsOut(set changeset.RRSet) bool {
	attrs := c.set.Attrs()
	for name, value := range set.Attrs() {
		if attrs[name] != value {
			return false
		}
	}
	return !c.set.IsZero() && c.set.TTL() <= set.TTL() && c.hasValuesOf(set)
}
