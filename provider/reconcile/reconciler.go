// Package reconcile is the loop that a DNS controller runs. Tell a [Reconciler]
// what each source, such as a Kubernetes object, wants. It keeps the zones so,
// writing only what has changed and reading only to find drift.
package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// Options adjusts a [Reconciler]. Nil, and each zero field, means the default.
type Options struct {
	// Debounce is how long the sources must be quiet before a write, so that a
	// burst fills its batches. The default is half a second.
	Debounce time.Duration
	// MaxDelay bounds that wait under constant churn. The default is 5 seconds.
	MaxDelay time.Duration
	// DriftPeriod is the time between reads of a zone, give or take 25%. The
	// default is 10 minutes.
	DriftPeriod time.Duration
	// The wait before a failed key or read is tried again doubles from
	// MinBackoff, 5 seconds by default, up to MaxBackoff, 5 minutes by default.
	// Jitter takes up to half of it away.
	MinBackoff, MaxBackoff time.Duration
	// Logger gets writes, failures and held deletions. The default logs nothing.
	Logger *slog.Logger
}

// A Reconciler keeps zones as its sources want them. Make one with [New]. Its
// methods are safe for concurrent use, and only Start does any I/O.
type Reconciler struct {
	options Options
	zones   []*zone
	names   []changeset.Name

	mu      sync.Mutex
	sources map[string]*source
	// version counts the changes that sources have made.
	version uint64
	// keepingAll counts the sources whose Keep covers every name.
	keepingAll     int
	ready, started bool
	watchers       multimap[subject, *watcher]
}

// New returns a reconciler for the zones of clients, whose names must differ.
//
// The policy needs an Owner, as markers are how the reconciler knows its
// records after a restart. It always prunes: p.Prune only sets the delete
// guard. A MarkerParent applies to the zones that contain it.
func New(clients []*provider.Client, p changeset.Policy, o *Options) (*Reconciler, error) {
	opt := *cmp.Or(o, &Options{})
	switch {
	case len(clients) == 0:
		return nil, errors.New("no zones")
	case p.Owner == "":
		return nil, errors.New("the policy needs an owner")
	case p.DeleteGuard != nil:
		return nil, errors.New("leave Policy.DeleteGuard nil: set the limits with Policy.Prune, and use ConfirmDeletions")
	case min(opt.Debounce, opt.MaxDelay, opt.DriftPeriod, opt.MinBackoff, opt.MaxBackoff) < 0:
		return nil, errors.New("reconciler options cannot be negative")
	}
	opt.Debounce = cmp.Or(opt.Debounce, 500*time.Millisecond)
	opt.MaxDelay = cmp.Or(opt.MaxDelay, max(5*time.Second, opt.Debounce))
	opt.DriftPeriod = cmp.Or(opt.DriftPeriod, 10*time.Minute)
	opt.MinBackoff = cmp.Or(opt.MinBackoff, 5*time.Second)
	opt.MaxBackoff = cmp.Or(opt.MaxBackoff, max(5*time.Minute, opt.MinBackoff))
	opt.Logger = cmp.Or(opt.Logger, slog.New(slog.DiscardHandler))

	r := &Reconciler{options: opt}
	parentUsed := p.MarkerParent.IsZero()
	for _, client := range clients {
		if client == nil {
			return nil, errors.New("a client is nil")
		}
		policy := p
		if p.MarkerParent.Within(client.Zone()) {
			parentUsed = true
		} else {
			policy.MarkerParent = changeset.Name{}
		}
		if _, err := client.Diff(nil, nil, policy); err != nil {
			return nil, err
		}
		if r.zoneNamed(client.Zone()) != nil {
			return nil, fmt.Errorf("two zones are named %s: give each its own reconciler", client.Zone())
		}
		r.zones, r.names = append(r.zones, newZone(r, client, policy)), append(r.names, client.Zone())
	}
	if !parentUsed {
		return nil, fmt.Errorf("marker parent %s is in none of the zones", p.MarkerParent)
	}
	return r, nil
}

func (r *Reconciler) zoneNamed(name changeset.Name) *zone {
	for _, z := range r.zones {
		if z.client.Zone() == name {
			return z
		}
	}
	return nil
}

// Ready says that every source has been loaded. Nothing is written before
// then, because the records of a source that is missing would be deleted.
func (r *Reconciler) Ready() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ready = true
	for _, z := range r.zones {
		signal(z.wake)
	}
}

// Start runs the reconciler until ctx ends, and then returns nil. Failures do
// not end it: they are retried, and show in [Reconciler.Status] and
// [Reconciler.Stats]. Start can be called once.
func (r *Reconciler) Start(ctx context.Context) error {
	r.mu.Lock()
	started := r.started
	r.started = true
	r.mu.Unlock()
	switch {
	case len(r.zones) == 0:
		return errors.New("make a Reconciler with New")
	case started:
		return errors.New("the reconciler has already been started")
	}
	var workers sync.WaitGroup
	for _, z := range r.zones {
		workers.Go(func() { newWorker(z).run(ctx) })
	}
	workers.Wait()
	return nil
}

// signal wakes whoever waits on a channel with room for one, without blocking.
func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
