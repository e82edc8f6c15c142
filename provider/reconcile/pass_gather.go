package reconcile

import "github.com/dnsbatch/dnsbatch/changeset"

// gather takes what the sources want at the pass's names.
func (w *worker) gather(p *pass) {
	z := w.zone
	z.r.mu.Lock()
	defer z.r.unlock()
	if z.isRemoved {
		return
	}
	p.drafts, p.failing = map[changeset.Key]*draft{}, map[changeset.Key]error{}
	p.spared, p.exposed = map[changeset.Key]bool{}, map[changeset.Key]bool{}
	p.terms.Retries, p.terms.OnlyWith = map[changeset.Key]bool{}, map[changeset.Key]changeset.Key{}
	for name := range p.names {
		for _, e := range z.byName[name] {
			e.reviewInheritance(w.cache.get(e.key))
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
	for _, e := range w.zone.byName[name] {
		switch {
		case e.isMerged():
			p.drafts[e.key] = e.newDraft()
		case !e.inherited.kept.IsZero():
			p.desired = append(p.desired, e.inherited.kept)
		default:
			p.desired = append(p.desired, e.wanted()...)
		}
		if e.isExposed {
			p.exposed[e.key] = true
		}
		if !e.wasSynced {
			delete(w.repairs, e.key)
		} else if err := w.repairs.withhold(e.key, w.cache.get, w.options.DriftPeriod); err != nil {
			p.failing[e.key] = err
		}
	}
}
