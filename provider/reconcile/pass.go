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
	keys    map[changeset.Key]keyState
	spared  map[changeset.Key]bool

	// withheld holds the keys that the pass itself keeps out of its plan.
	withheld map[changeset.Key]error
	// unasked holds the planned deletions that no Remove asked for, and creations
	// the planned creations that replace nothing.
	unasked, creations []changeset.Key
	// created counts the creations that have landed.
	created int
}

// A keyState is what a pass needs of an entry.
type keyState struct {
	desired   bool
	departure departure
	state     State
	err       error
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
	if len(p.spared) > 0 {
		w.log.Warn("keeping records that no source wants, as one cannot say what it does", "keys", len(p.spared))
	}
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
		keys: map[changeset.Key]keyState{}, spared: map[changeset.Key]bool{}, withheld: map[changeset.Key]error{},
	}
	w.r.mu.Lock()
	defer w.r.mu.Unlock()
	for name := range names {
		w.expandRequest(name)
	}
	p.version = w.r.version
	for name := range names {
		for _, key := range w.spare(name) {
			p.spared[key] = true
		}
		for _, e := range w.entries[name] {
			p.keys[e.key] = keyState{len(e.claims) > 0, e.departure, e.state, e.err}
			p.desired = append(p.desired, e.wanted()...)
		}
	}
	return p
}

func (p *pass) isDesired(key changeset.Key) bool { return p.keys[key].desired }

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
	policy.Prune = cmp.Or(policy.Prune, &changeset.Prune{})
	if !policy.Prune.Force {
		policy.DeleteGuard = p.deleteGuard
	}
	policy.Scope = func(key changeset.Key) bool {
		_, ok := p.names[key.Name]
		return ok && (p.policy.Scope == nil || p.policy.Scope(key))
	}
	policy.Keep = func(key changeset.Key) bool {
		return p.spared[key] || p.withheld[key] != nil || p.waits(key) || p.policy.Keep != nil && p.policy.Keep(key)
	}
	current := p.view.index.Around(slices.Collect(maps.Keys(p.names)), p.desired)
	plan, err := p.client.Diff(current, p.desired, policy)
	if err != nil {
		return plan, err
	}
	p.withholdReverted(plan)
	if len(p.withheld) == 0 {
		return plan, nil
	}
	return p.client.Diff(current, p.desired, policy)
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
			if n := p.repairs[key].count; n >= maxRepairs && p.isRepair(key) {
				p.withheld[key] = fmt.Errorf("%w: it has been repaired %d times in a row", ErrReverted, n)
			}
		}
	}
}
