package reconcile

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

func (w *worker) planAndWrite(ctx context.Context, p *pass) {
	current := w.prepare(p)
	if p.kind.retries() && w.addHeldNeighbours(p, current) {
		current = w.prepare(p)
	}
	if ctx.Err() != nil {
		return // a zone that has been removed has forgotten what is wanted of it
	}
	plan, err := w.plan(p, current)
	w.noteChanges(p, plan)
	w.publishPlan(p, plan.Held(), err)
	switch {
	case len(p.changes) == 0:
		w.endWithoutWrite(p)
	case w.options.DryRun:
		w.pretend(p, plan)
	case w.outage.isOn() && p.kind != backlogPass && p.kind != retryPass:
		w.addToBacklog(p)
	case w.suspicion.isOn() && p.kind == freshPass:
		w.addToNewWork(p)
	default:
		w.write(ctx, p, plan)
	}
}

// prepare fills in what the pass is to plan, and returns the live sets that bear on it.
func (w *worker) prepare(p *pass) (current []changeset.RRSet) {
	w.gather(p)
	for key, d := range p.drafts {
		p.desired = append(p.desired, d.compose(w.cache.get(key), p.kind, w.checkSize)...)
	}
	// A source states its sets in full, and one source's file says nothing about the sets of others.
	changeset.Gaps{}.Attach(p.desired)
	return w.cache.index.Around(slices.Collect(maps.Keys(p.names)), p.desired)
}

// checkSize asks the planner whether set is too large to be written.
func (w *worker) checkSize(set changeset.RRSet) error {
	desired := []changeset.RRSet{set}
	policy := w.zone.policy
	policy.Prune = nil
	// Any other obstacle is the same for every choice of values, and the pass reports it.
	plan, _ := w.zone.client.Diff(w.cache.index.Around(nil, desired), desired, policy)
	for _, h := range plan.Held() {
		if errors.Is(h.Err, changeset.ErrTooLarge) || errors.Is(h.Err, changeset.ErrUnsupported) {
			return h.Err
		}
	}
	return nil
}

// gather takes what the sources want at the pass's names.
func (w *worker) gather(p *pass) {
	z := w.zone
	z.r.mu.Lock()
	defer z.r.unlock()
	if z.isRemoved {
		return
	}
	p.desired, p.purposes, p.drafts = nil, map[changeset.Key]string{}, map[changeset.Key]*draft{}
	p.spared, p.leftOut, p.failing = map[changeset.Key]bool{}, map[changeset.Key]bool{}, map[changeset.Key]error{}
	for name := range p.names {
		live := map[changeset.Key]changeset.RRSet{}
		for _, set := range w.cache.snapshot.At(name) {
			live[set.Key()] = set
		}
		for _, e := range z.byName[name] {
			e.reviewInheritance(live[e.key])
		}
		w.gatherDeletionsLocked(p, name)
		w.gatherEntriesLocked(p, name)
		delete(z.dirty, name)
	}
	p.version = z.r.version
}

// gatherDeletionsLocked sorts the keys at name that nobody wants into those that are to go,
// which need an entry too, and those that are spared.
func (w *worker) gatherDeletionsLocked(p *pass, name changeset.Name) {
	z, owned := w.zone, w.cache.index.Owned(name)
	z.requestKeptLocked(name, owned)
	z.followMoveLocked(name, owned, func(child changeset.Name) bool { return w.cache.delegates(z.name(), child) })
	for _, key := range z.spareLocked(name, owned, w.cache.has) {
		p.spared[key] = true
	}
	for _, key := range owned {
		if !p.spared[key] {
			z.entryLocked(key)
		}
	}
	if !w.options.NoDelete || !z.policy.AdoptReplaced {
		return
	}
	// The planner would also delete what has no marker, for a change of routing.
	isForcedOut := z.forcedOutLocked(name)
	for _, set := range w.cache.snapshot.At(name) {
		if key := set.Key(); !z.isWantedLocked(key) && !isForcedOut(key) {
			p.spared[key] = true
		}
	}
}

func (w *worker) gatherEntriesLocked(p *pass, name changeset.Name) {
	failing := w.stillFailingLocked(p, name)
	for _, e := range w.zone.byName[name] {
		switch {
		case e.isMerged():
			p.drafts[e.key] = e.newDraft()
		case !e.inherited.kept.IsZero():
			p.desired = append(p.desired, e.inherited.kept)
		default:
			p.desired = append(p.desired, e.wanted()...)
		}
		if e.wasSynced {
			p.purposes[e.key] = "repair"
		} else if e.isWanted() {
			p.purposes[e.key] = "change"
		}
		// Deletions wait with a failing key, as it may be their replacement.
		if failing[e.key] || len(failing) > 0 && !e.isWanted() {
			p.leftOut[e.key] = true
		}
		if !e.wasSynced {
			delete(w.repairs, e.key)
		} else if err := w.repairs.withhold(e.key, w.cache.get, w.options.DriftPeriod); err != nil {
			p.failing[e.key] = err
		}
	}
}

// stillFailingLocked returns the keys at name that must wait for their retry. A source
// that changes a failing key, or gives up any there, deserves a try at once.
func (w *worker) stillFailingLocked(p *pass, name changeset.Name) map[changeset.Key]bool {
	s := w.states[name]
	if s == nil {
		return nil
	}
	deservesTry := func(e *entry) bool { return e.version > s.version && (s.failing[e.key] || !e.isWanted()) }
	if p.kind.retries() || slices.ContainsFunc(w.zone.byName[name], deservesTry) {
		s.failing = nil
	}
	return s.failing
}

// addHeldNeighbours adds to a retry the held names that it bears on. An alias and its
// target can each be unable to change without the other.
func (w *worker) addHeldNeighbours(p *pass, around []changeset.RRSet) (added bool) {
	for _, set := range around {
		if name := set.Key().Name; w.held.names.has(name) && !p.names.has(name) && !w.busy.has(name) {
			p.names.add(name)
			added = true
		}
	}
	return added
}

func (w *worker) plan(p *pass, current []changeset.RRSet) (changeset.Changeset, error) {
	z, given := w.zone, w.zone.policy
	reverted := maps.Clone(p.failing)
	policy := given
	policy.Prune = cmp.Or(given.Prune, &changeset.Prune{})
	policy.Scope = func(key changeset.Key) bool { return p.names.has(key.Name) && (given.Scope == nil || given.Scope(key)) }
	policy.Keep = func(key changeset.Key) bool {
		return p.spared[key] || p.leftOut[key] || reverted[key] != nil || given.Keep != nil && given.Keep(key)
	}
	policy.MayHide = func(key changeset.Key) bool {
		return z.hasMovedBelow(key) || given.MayHide != nil && given.MayHide(key)
	}
	if !policy.Prune.Force {
		policy.DeleteGuard = func(pruning changeset.Pruning) []changeset.Held {
			z.r.mu.Lock()
			defer z.r.unlock()
			return z.guardLocked(pruning, w.cache.index.InScope())
		}
	}
	plan, err := z.client.Diff(current, p.desired, policy)
	if err == nil && p.keepSharedTTLs(plan.Held(), current) {
		return z.client.Diff(current, p.desired, policy)
	}
	return plan, err
}

// keepSharedTTLs is for routed sets whose new TTL conflicts with their siblings'. It has
// the rest of their change written with the old TTL, and reports whether there are any.
// They stay failed, but a new address does not wait behind a TTL.
func (p *pass) keepSharedTTLs(held []changeset.Held, current []changeset.RRSet) (replaced bool) {
	conflicts := map[changeset.Key]error{}
	for _, h := range held {
		if h.Key.SetID != "" && errors.Is(h.Err, changeset.ErrConflict) {
			conflicts[h.Key] = h.Err
		}
	}
	if len(conflicts) == 0 {
		return false
	}
	ttls := map[changeset.Key]uint32{}
	for _, live := range current {
		if len(live.Values()) > 0 {
			ttls[live.Key()] = live.TTL()
		}
	}
	for i, set := range p.desired {
		ttl, exists := ttls[set.Key()]
		if conflicts[set.Key()] == nil || !exists || ttl == set.TTL() {
			continue
		}
		spec := set.Spec()
		spec.TTL = ttl
		if same, err := changeset.FromSpec(spec); err == nil {
			p.desired[i] = same
			p.failing[set.Key()] = conflicts[set.Key()]
			replaced = true
		}
	}
	return replaced
}

func (w *worker) noteChanges(p *pass, plan changeset.Changeset) {
	p.changes, p.keysAt = map[changeset.Key]plannedChange{}, map[changeset.Name][]changeset.Key{}
	for _, g := range plan.Groups() {
		var names []changeset.Name
		for _, key := range slices.DeleteFunc(g.Keys(), p.isBookkeeping) {
			if len(p.keysAt[key.Name]) == 0 {
				p.order = append(p.order, key.Name)
			}
			p.keysAt[key.Name] = append(p.keysAt[key.Name], key)
			p.changes[key] = plannedChange{} // unless more than its marker changes
			names = append(names, key.Name)
		}
		for _, c := range g.Changes {
			if !c.Key().IsMarker() && !p.isBookkeeping(c.Key()) {
				p.changes[c.Key()] = plannedChange{set: c.New(), creates: c.Old().IsZero()}
			}
		}
		w.notePartners(slices.Compact(names))
	}
}

// isBookkeeping reports a key that only travels with one of ours, as a registry's record does.
func (p *pass) isBookkeeping(key changeset.Key) bool { return !p.names.has(key.Name) }

// notePartners has the names of one group planned together from now on.
func (w *worker) notePartners(names []changeset.Name) {
	if len(names) < 2 {
		return
	}
	for _, name := range names {
		w.stateOf(name).partners = names
	}
}
