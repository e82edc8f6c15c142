package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// A Reconciler keeps zones as its sources want them. Make one with [New]. Its
// methods are safe for concurrent use, and only Start does any I/O.
type Reconciler struct {
	options Options
	policy  changeset.Policy

	// mu covers the rest, and every source, zone and entry. Release it with unlock.
	mu sync.Mutex
	// zones is in the order in which they were added.
	zones      []*zone
	zoneByName map[changeset.Name]*zone
	// running is Start's context, for as long as workers may be started.
	running context.Context
	workers sync.WaitGroup

	sources map[string]*source
	// version counts the changes that sources have made.
	version uint64
	// keepingAll counts the sources whose Keep covers every name.
	keepingAll int
	// noZone counts the sets that sources want and no zone takes.
	noZone int
	// lingering has the removed sources that are remembered while there are unclaimed keys.
	// HasForgotten says that there were too many, so that any unknown source may be one.
	lingering      map[*source]struct{}
	hasForgotten   bool
	watchers       watchers
	ready, started bool
	// warnings wait for unlock, as a logger may be slow or call the reconciler.
	warnings []warning
}

type warning struct {
	message string
	attrs   []slog.Attr
}

func (r *Reconciler) warnLocked(message string, attrs ...slog.Attr) {
	r.warnings = append(r.warnings, warning{message, attrs})
}

func (r *Reconciler) unlock() {
	warnings := r.warnings
	r.warnings = nil
	r.mu.Unlock()
	for _, w := range warnings {
		if r.options.Logger != nil { // it is nil in a zero Reconciler
			r.options.Logger.LogAttrs(context.Background(), slog.LevelWarn, w.message, w.attrs...)
		}
	}
}

// New returns a reconciler for the zones of clients, which may be none so far.
// Each is added as by [Reconciler.AddZone].
//
// The policy needs an Owner, as markers are how the reconciler knows its
// records after a restart. It always prunes: p.Prune only sets the delete
// guard. A MarkerParent applies to the zones that contain it.
func New(clients []*provider.Client, p changeset.Policy, o *Options) (*Reconciler, error) {
	opt, err := cmp.Or(o, &Options{}).withDefaults()
	switch {
	case err != nil:
		return nil, err
	case p.Owner == "":
		return nil, errors.New("the policy needs an owner")
	case p.DeleteGuard != nil:
		return nil, errors.New("leave Policy.DeleteGuard nil: set the limits with Policy.Prune, and use ConfirmDeletions")
	}
	if err = p.Validate(changeset.MustParseName(".")); err != nil {
		return nil, err
	}

	r := &Reconciler{options: opt, policy: p, zoneByName: map[changeset.Name]*zone{}}
	for _, client := range clients {
		if err = r.AddZone(client); err != nil {
			return nil, err
		}
	}
	hasParent := func(client *provider.Client) bool { return p.MarkerParent.Within(client.Zone()) }
	if len(clients) > 0 && !p.MarkerParent.IsZero() && !slices.ContainsFunc(clients, hasParent) {
		return nil, fmt.Errorf("marker parent %s is in none of the zones", p.MarkerParent)
	}
	return r, nil
}

var errZeroReconciler = errors.New("make a Reconciler with New")

// Ready says that every source has been loaded, and the zones known so far added. Nothing
// is written before then, because the records of a source that is missing would be deleted.
func (r *Reconciler) Ready() {
	r.mu.Lock()
	defer r.unlock()
	r.ready = true
	r.tellLingeringLocked()
	for _, z := range r.zones {
		signal(z.wake)
	}
}

// Resync reads every zone in full and tries at once all that has failed, without
// waiting for either. Call it after mending a key or a permission.
func (r *Reconciler) Resync() {
	r.mu.Lock()
	defer r.unlock()
	for _, z := range r.zones {
		z.resyncWanted = true
		signal(z.reload)
		signal(z.wake)
	}
}

// Start runs the reconciler until ctx ends, and then returns nil. No write starts
// after that, as it may mean that another process has taken over. Failures do
// not end it: they are retried, and show in [Reconciler.Status] and
// [Reconciler.Stats]. Start can be called once.
func (r *Reconciler) Start(ctx context.Context) error {
	if err := r.startWorkers(ctx); err != nil {
		return err
	}
	<-ctx.Done()
	r.mu.Lock()
	r.running = nil
	r.unlock()
	r.workers.Wait()
	return nil
}

func (r *Reconciler) startWorkers(ctx context.Context) error {
	r.mu.Lock()
	defer r.unlock()
	switch {
	case r.zoneByName == nil:
		return errZeroReconciler
	case r.started:
		return errors.New("the reconciler has already been started")
	}
	r.started, r.running = true, ctx
	for _, z := range r.zones {
		r.startWorkerLocked(z)
	}
	return nil
}

// signal wakes whoever waits on a channel with room for one, without blocking.
func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
