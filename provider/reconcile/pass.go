package reconcile

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/sched"
)

// A pass plans some names of a zone, and offers the plan.
type pass struct {
	names nameSet
	// cacheVersion is that of the zone as it is planned on.
	cacheVersion uint64

	// These are taken under the lock, as of version. An entry of a later version has
	// been changed since, and the pass leaves its state alone.
	version uint64
	desired []changeset.RRSet
	// drafts has the keys whose desired sets are merged from several sources.
	drafts map[changeset.Key]*draft
	// spared has the keys that a Keep protects, and exposed those that a late write may yet change.
	spared, exposed map[changeset.Key]bool
	// failing has the keys that fail whatever is written, with the reason.
	failing map[changeset.Key]error

	terms sched.Terms
	// changes has the keys to write, and withdraw takes some of them back.
	changes  map[changeset.Key]change
	withdraw func([]changeset.Key)
}

// A change is what a plan does to our part of a set. It is zero if only the marker of an exclusive set changes.
type change struct{ before, after changeset.RRSet }

// An offeredName is a name whose writes do not all have their final results.
type offeredName struct {
	pass *pass
	keys []changeset.Key
	open int
	// isDue says that it is to be planned again once they have.
	isDue bool
	// outage is why the zone does not answer, if they have been told so.
	outage error
}

// pass is all that the reconciler does about a name, for whatever reason it is due.
func (w *worker) pass(ctx context.Context) {
	defer w.outbox.KeepTurn()()
	p := &pass{names: w.freeDueNames(), changes: map[changeset.Key]change{}}
	p.cacheVersion = w.cache.version
	w.gather(p)
	if ctx.Err() != nil || len(p.names) == 0 {
		return // a zone that has been removed has forgotten what is wanted of it
	}
	plan, err := w.plan(p)
	p.noteChanges(plan, w.zone.policy.Owner)
	w.publishPlan(p, plan.Held(), err)
	if w.options.DryRun {
		w.pretend(p, plan)
	} else if len(p.changes) > 0 {
		w.offer(ctx, p, plan)
	}
}

// freeDueNames takes back what is on offer at the names that are due, and returns those that can
// be planned. The others have a write in flight or in doubt, and are due again after it.
func (w *worker) freeDueNames() nameSet {
	names := nameSet{}
	for len(w.due) > 0 { // the other names in a group that is taken back fall due too
		keys := map[*pass][]changeset.Key{}
		for name := range w.due {
			names.add(name)
			if o := w.offered[name]; o != nil {
				o.isDue, keys[o.pass] = true, append(keys[o.pass], o.keys...)
			}
		}
		w.due = nameSet{}
		for p := range keys {
			p.withdraw(keys[p])
		}
		w.takeInbox()
	}
	w.zone.r.mu.Lock()
	defer w.zone.r.unlock()
	for name := range names {
		if o := w.offered[name]; o != nil {
			delete(names, name)
			w.publishBlockedLocked(name, o.outage)
		}
	}
	return names
}

func (w *worker) plan(p *pass) (changeset.Changeset, error) {
	z, given := w.zone, w.zone.policy
	for key, d := range p.drafts {
		p.desired = append(p.desired, d.compose(w.cache.get(key), w.checkSize)...)
		p.terms.Retries[key] = d.retriesRefused
	}
	// A source states its sets in full, and one source's file says nothing about the sets of others.
	changeset.Gaps{}.Attach(p.desired)
	current := w.cache.index.Around(slices.Collect(maps.Keys(p.names)), p.desired)

	reverted := maps.Clone(p.failing)
	policy := given
	policy.Prune = cmp.Or(given.Prune, &changeset.Prune{})
	policy.Scope = func(key changeset.Key) bool { return p.names.has(key.Name) && (given.Scope == nil || given.Scope(key)) }
	policy.Keep = func(key changeset.Key) bool {
		return p.spared[key] || reverted[key] != nil || given.Keep != nil && given.Keep(key)
	}
	policy.MayHide = func(key changeset.Key) bool {
		return z.hasMovedBelow(key) || given.MayHide != nil && given.MayHide(key)
	}
	policy.Renew = func(key changeset.Key) bool { return p.exposed[key] }
	if !policy.Prune.Force {
		policy.DeleteGuard = func(pruning changeset.Pruning) []changeset.Held {
			z.r.mu.Lock()
			defer z.r.unlock()
			return z.guardLocked(pruning, w.cache.index.InScope(), p.terms.OnlyWith)
		}
	}
	plan, err := z.client.Diff(current, p.desired, policy)
	if err == nil && p.keepSharedTTLs(plan.Held(), current) {
		return z.client.Diff(current, p.desired, policy)
	}
	return plan, err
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

func (p *pass) noteChanges(plan changeset.Changeset, owner string) {
	for _, g := range plan.Groups() {
		for _, key := range slices.DeleteFunc(g.Keys(), p.isBookkeeping) {
			p.changes[key] = change{}
		}
		for _, c := range g.Changes {
			if !c.Key().IsMarker() && !p.isBookkeeping(c.Key()) {
				p.changes[c.Key()] = change{c.Old(), c.New()}
			}
		}
	}
	own := func(shares []changeset.Share) changeset.RRSet {
		if i := slices.IndexFunc(shares, func(s changeset.Share) bool { return s.Owner == owner }); i >= 0 {
			return shares[i].Set
		}
		return changeset.RRSet{}
	}
	for _, c := range plan.Shares() {
		p.changes[c.Key] = change{own(c.Before), own(c.After)}
	}
}

// isBookkeeping reports a key that only travels with one of ours, as a registry's record does.
func (p *pass) isBookkeeping(key changeset.Key) bool { return !p.names.has(key.Name) }

func (w *worker) offer(ctx context.Context, p *pass, plan changeset.Changeset) {
	for key := range p.changes {
		o := cmp.Or(w.offered[key.Name], &offeredName{pass: p})
		o.keys, o.open, w.offered[key.Name] = append(o.keys, key), o.open+1, o
	}
	p.desired = nil // the offer may stand for long
	p.withdraw = w.outbox.Offer(plan, p.terms, func(results []sched.Result) {
		w.inbox.post(func() { w.takeResults(ctx, p, results) })
	})
	z := w.zone
	z.r.mu.Lock()
	defer z.r.unlock()
	for key, c := range p.changes {
		if !c.before.IsZero() && c.after.IsZero() {
			z.deleting[key] = p
			if z.dirty.has(key.Name) { // it has changed while the plan was being made
				z.takeBackDeletionLocked(key)
			}
		}
	}
}
