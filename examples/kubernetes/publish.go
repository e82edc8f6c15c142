package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// publishWaiting gives a Service no name before the ledger has it, or a restart could
// hand a live name to another. If that fails, the Services with no new name go on.
func (c *controller) publishWaiting(ctx context.Context) error {
	err := c.updateLedger(ctx)
	for source := range c.waiting {
		w := c.holders.bySource[source]
		names, taken := c.namesFor(w)
		switch {
		case w == nil:
			c.dns.Remove(source)
		case slices.ContainsFunc(names, func(name changeset.Name) bool { return !c.holders.holds(source, name) }):
			c.events.warn(w.service, reasonFailed, err)
			continue
		default:
			c.events.warn(w.service, reasonNameTaken, taken)
			c.publish(w, names)
		}
		// It stays until the ledger is also rid of the names that it gave up.
		if err == nil {
			delete(c.waiting, source)
		}
	}
	return err
}

// updateLedger makes no request unless a name changes hands.
func (c *controller) updateLedger(ctx context.Context) error {
	changed := heldNames{}
	for source := range c.waiting {
		if names, _ := c.namesFor(c.holders.bySource[source]); !slices.Equal(names, c.holders.held[source]) {
			changed[source] = names
		}
	}
	if len(changed) == 0 {
		return nil
	}
	held := heldNames{}
	maps.Copy(held, c.holders.held)
	maps.Copy(held, changed)
	maps.DeleteFunc(held, func(_ string, names []changeset.Name) bool { return len(names) == 0 })
	err := c.ledger.write(ctx, held)
	if err == nil {
		c.holders.held = held
	}
	return err
}

// namesFor returns, in order, the names that w gets, and why not the others. W may be nil.
func (c *controller) namesFor(w *wish) (names []changeset.Name, taken error) {
	if w == nil {
		return nil, nil
	}
	for _, name := range w.names {
		if holder := c.holders.of(name); c.rules.mayShare(w, holder) {
			names = append(names, name)
		} else {
			taken = errors.Join(taken, fmt.Errorf("%s belongs to the Service %s", name, sourceOf(holder.service)))
		}
	}
	slices.SortFunc(names, changeset.Name.Compare)
	return names, taken
}

// publish calls exactly one of Set, Keep and Remove.
func (c *controller) publish(w *wish, names []changeset.Name) {
	sets := slices.DeleteFunc(slices.Clone(w.sets), func(set changeset.RRSet) bool { return !slices.Contains(names, set.Key().Name) })
	switch source := sourceOf(w.service); {
	case len(sets) > 0:
		c.dns.Set(source, sets...)
	case !w.isKnown && w.isUnreadable:
		c.dns.Keep(source) // some names are missing, and Keep without names protects them all
	case !w.isKnown && len(names) > 0:
		c.dns.Keep(source, names...)
	default:
		c.dns.Remove(source) // the delete guard could hold an empty Set
	}
}
