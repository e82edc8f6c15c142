package reconcile

import (
	"context"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// A servedness is what is known of a key's propagation since it was last written.
type servedness int

const (
	unasked servedness = iota
	// asked means that the zone's current wait covers the key.
	asked
	served
)

// awaitPropagation is for a key that has just been written, or been found right.
func (e *entry) awaitPropagation() {
	if z := e.zone; z.r.options.Propagation {
		e.servedness = unasked
		z.unserved[e] = struct{}{}
		signal(z.landed)
	}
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
		z.moveUnserved(unasked, asked)
		if _, err := z.client.Apply(ctx, changeset.Changeset{}, &provider.ApplyOptions{Propagation: longestWait}); err == nil {
			z.moveUnserved(asked, served)
			continue
		} else if ctx.Err() == nil {
			z.r.options.Logger.Warn("waiting for propagation failed", "zone", z.name().String(), "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(time.Minute, z.r.options.MaxBackoff)):
			signal(z.landed)
		}
	}
}

func (z *zone) moveUnserved(from, to servedness) {
	z.r.mu.Lock()
	defer z.r.unlock()
	for e := range z.unserved {
		if e.servedness == from {
			e.servedness = to
		}
		if e.servedness == served {
			delete(z.unserved, e)
			z.r.watchers.notifyAllOf(e)
		}
	}
}

// WaitServed is [Reconciler.Wait], and goes on until a source that is synced is [Status.Served] too.
// It needs [Options.Propagation].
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
