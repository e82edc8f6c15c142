package reconcile

import (
	"context"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// propagation numbers the times that a key was written, or found right. All up to served have propagated.
type propagation struct {
	landed, served uint64
	// waiting has the keys with a later number.
	waiting map[*entry]struct{}
}

// awaitPropagation returns the entry's new number, or zero if none is kept.
func (e *entry) awaitPropagation() uint64 {
	if z := e.zone; z.r.options.Propagation {
		z.propagation.landed++
		e.landing = z.propagation.landed
		z.propagation.waiting[e] = struct{}{}
		signal(z.landed)
	}
	return e.landing
}

// isServedFor goes by the source's own values where a key is merged, as others may change it all the time.
func (e *entry) isServedFor(s *source) bool {
	landing := e.landing
	if c := e.claims.of(s); c != nil && e.isMerged() {
		landing = c.progress.landing
	}
	return e.hasLanded && landing > 0 && landing <= e.zone.propagation.served
}

// followPropagation waits for the zone as a whole, and so once for all the keys that landed before.
func (z *zone) followPropagation(ctx context.Context) {
	const longestWait = time.Hour
	for {
		select {
		case <-ctx.Done():
			return
		case <-z.landed:
		}
		z.r.mu.Lock()
		landed := z.propagation.landed
		z.r.unlock()
		_, err := z.client.Apply(ctx, changeset.Changeset{}, &provider.ApplyOptions{Propagation: longestWait})
		if err == nil {
			z.noteServed(landed)
			continue
		}
		if ctx.Err() == nil {
			z.r.options.Logger.Warn("waiting for propagation failed", "zone", z.name().String(), "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(time.Minute, z.r.options.MaxBackoff)):
			signal(z.landed)
		}
	}
}

func (z *zone) noteServed(landed uint64) {
	z.r.mu.Lock()
	defer z.r.unlock()
	z.propagation.served = landed
	for e := range z.propagation.waiting {
		z.r.watchers.notifyAllOf(e)
		if e.landing <= landed {
			delete(z.propagation.waiting, e)
		}
	}
}

// WaitServed is [Reconciler.Wait], and goes on until a source that is synced is [Status.Served] too.
// It needs [Options.Propagation]. A key that the policy keeps from being created is never served.
func (r *Reconciler) WaitServed(ctx context.Context, source string) (Status, error) {
	if !r.options.Propagation {
		return r.Status(source), errNoPropagation
	}
	for range r.changes(ctx, &source) {
		if status := r.Status(source); status.Served || status.State == Failed {
			return status, nil
		}
	}
	return r.Status(source), ctx.Err()
}
