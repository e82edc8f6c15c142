package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// maxRepairs is how many drift checks in a row repair a key before it counts as
// being changed back.
const maxRepairs = 3

// A pass plans and writes some names of a zone, against the snapshot.
type pass struct {
	*worker
	names    nameSet
	retrying bool

	// These are copied under the lock, as of version.
	version uint64
	desired []changeset.RRSet
	keys    map[changeset.Key]entry
	kept    nameSet

	// withheld holds the keys that the pass itself keeps out of its plan.
	withheld map[changeset.Key]error
}

func (w *worker) reconcile(ctx context.Context, names nameSet, retrying bool) {
	if len(names) == 0 || ctx.Err() != nil {
		return
	}
	if time.Now().Before(w.resume) {
		w.postpone(names, retrying)
		return
	}
	if len(w.stale) > 0 {
		if err := w.view.Reread(ctx, w.stale...); err != nil {
			w.abandon(ctx, names, retrying, err)
			return
		}
		w.stale = nil
		maps.DeleteFunc(w.view.drifted, func(name changeset.Name, _ struct{}) bool { _, ok := names[name]; return ok })
	}
	p := w.newPass(names, retrying)
	plan, err := p.plan()
	if err != nil {
		w.abandon(ctx, names, retrying, err)
		return
	}
	w.view.expected = map[changeset.Key]changeset.RRSet{}
	for _, c := range plan.Changes() {
		w.view.expected[c.Key()] = c.New()
	}
	report, _ := w.view.Apply(ctx, plan, nil) // the error only sums up the report
	w.view.expected = nil
	if report.Requests > 0 {
		w.log.Info("wrote changes", "applied", report.Count(provider.Applied), "keys", len(report.Results), "requests", report.Requests)
	}
	p.conclude(ctx, report)
}

// abandon gives a pass up before its plan, and tells the sources that wait on it.
func (w *worker) abandon(ctx context.Context, names nameSet, retrying bool, err error) {
	if ctx.Err() != nil {
		return
	}
	w.pause(err)
	w.postpone(names, retrying)
	w.r.mu.Lock()
	defer w.r.mu.Unlock()
	for name := range names {
		for _, e := range w.entries[name] {
			if e.state == Pending {
				e.setState(Failed, err)
			}
		}
	}
}

// postpone puts names back for when the zone's pause is over.
func (w *worker) postpone(names nameSet, retrying bool) {
	for name := range names {
		if t := w.troubles[name]; retrying && t != nil {
			w.retryAt(t, w.resume)
		} else {
			w.again[name] = struct{}{}
		}
	}
}

func (w *worker) newPass(names nameSet, retrying bool) *pass {
	p := &pass{
		worker: w, names: names, retrying: retrying,
		keys: map[changeset.Key]entry{}, kept: nameSet{}, withheld: map[changeset.Key]error{},
	}
	w.r.mu.Lock()
	defer w.r.mu.Unlock()
	p.version = w.r.version
	for name := range names {
		if w.isKept(name) {
			p.kept[name] = struct{}{}
		}
		for _, e := range w.entries[name] {
			was := *e
			was.claims = slices.Clone(e.claims[:min(len(e.claims), 1)])
			p.keys[e.key], p.desired = was, append(p.desired, e.wanted()...)
		}
	}
	return p
}

func (p *pass) isDesired(key changeset.Key) bool { return len(p.keys[key].claims) > 0 }

// waits reports whether key sits this pass out because of a failure at its
// name. Deletions there wait too, as the failing key may be their replacement.
func (p *pass) waits(key changeset.Key) bool {
	t := p.troubles[key.Name]
	if p.retrying || t == nil || len(t.failing) == 0 {
		return false
	}
	_, failing := t.failing[key]
	return failing || !p.isDesired(key)
}

func (p *pass) plan() (changeset.Changeset, error) {
	policy := p.policy
	// The guard is applied below, with the whole zone's numbers.
	policy.Prune = &changeset.Prune{Force: true}
	policy.Scope = func(key changeset.Key) bool {
		_, ok := p.names[key.Name]
		return ok && p.view.inScope(key)
	}
	policy.Keep = func(key changeset.Key) bool {
		_, kept := p.kept[key.Name]
		return kept && !p.isDesired(key) || p.withheld[key] != nil || p.waits(key) || p.policy.Keep != nil && p.policy.Keep(key)
	}
	current := p.view.around(p.names, p.desired)
	plan, err := p.client.Diff(current, p.desired, policy)
	if err != nil {
		return plan, err
	}
	p.withholdMassDeletion(plan)
	p.withholdReverted(plan)
	if len(p.withheld) == 0 {
		return plan, nil
	}
	return p.client.Diff(current, p.desired, policy)
}

// withholdMassDeletion applies the delete guard to the deletions that no Remove
// asked for. What it has once held stays held, so that a few new records cannot
// tip the balance.
func (p *pass) withholdMassDeletion(plan changeset.Changeset) {
	var unasked []changeset.Key
	inScope, creations, allDropped := p.view.ownedCount, 0, true
	for _, g := range plan.Groups() {
		var deleted []changeset.Key
		created := nameSet{}
		for _, c := range g.Changes {
			switch key := c.Key(); {
			case key.IsMarker():
			case c.Action() == changeset.Delete:
				deleted = append(deleted, key)
			case c.Old().IsZero():
				created[key.Name] = struct{}{}
				creations++
			}
		}
		if len(g.Changes) == 1 && g.Changes[0].Key().IsMarker() && g.Changes[0].Action() == changeset.Delete {
			inScope-- // a marker whose record is gone
		}
		for _, key := range deleted {
			_, swapped := created[key.Name]
			switch e := p.keys[key]; {
			case swapped || e.departure == requested:
			case errors.Is(e.err, changeset.ErrGuarded):
				p.withheld[key] = e.err
			default:
				unasked, allDropped = append(unasked, key), allDropped && e.departure == droppedBySet
			}
		}
	}
	if allDropped {
		// Renaming the only record is no mass deletion.
		inScope += creations
	}
	err := cmp.Or(p.policy.Prune, &changeset.Prune{}).Check(len(unasked), inScope)
	if err == nil {
		return
	}
	p.log.Warn("holding deletions that no Remove asked for", "error", err, "example", unasked[0].String())
	for _, key := range unasked {
		p.withheld[key] = err
	}
}

// isRepair reports whether writing key would only put back what was there.
func (p *pass) isRepair(key changeset.Key) bool {
	e := p.keys[key]
	return p.isDesired(key) && (e.state == Synced || errors.Is(e.err, ErrReverted))
}

func (p *pass) withholdReverted(plan changeset.Changeset) {
	if len(p.repairs) == 0 || p.retrying {
		return
	}
	for _, g := range plan.Groups() {
		for _, key := range g.Keys() {
			if n := p.repairs[key]; n >= maxRepairs && p.isRepair(key) {
				p.withheld[key] = fmt.Errorf("%w: it has been repaired %d times in a row", ErrReverted, n)
			}
		}
	}
}
