package reconcile

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// AddZone has the reconciler keep the client's zone too. No other zone is read for that.
// The sets that belong in it go there, and any that had no zone stop failing.
//
// A set that moves from a parent zone is kept current in both, until it has landed in the
// child and the parent delegates the child. It is then deleted from the parent, exempt
// from the delete guard.
//
// The zones' names must differ. A public and a private zone of one name take a
// reconciler each, whose clients share one limiter.
func (r *Reconciler) AddZone(client *provider.Client) error {
	if r.policy.Owner == "" {
		return errZeroReconciler
	}
	if client == nil {
		return errors.New("a client is nil")
	}
	policy := r.policy
	if !policy.MarkerParent.Within(client.Zone()) {
		policy.MarkerParent = changeset.Name{}
	}
	if _, err := client.Diff(nil, nil, policy); err != nil {
		return err
	}

	r.mu.Lock()
	defer r.unlock()
	if r.zoneByName[client.Zone()] != nil {
		return fmt.Errorf("two zones are named %s: give each its own reconciler, and let their clients share one limiter", client.Zone())
	}
	z := newZone(r, client, policy)
	for parent := range r.zonesAround(z.name()) {
		parent.keepCopiesForLocked(z)
	}
	r.zones = append(r.zones, z)
	r.zoneByName[z.name()] = z
	for _, s := range r.sources {
		z.addKeepsLocked(s)
	}
	r.routeAgainLocked(z.name())
	for parent := range z.parents() {
		for name := range parent.copies {
			if name.Within(z.name()) {
				z.startCopiesLocked(name)
			}
		}
	}
	r.tellLingeringLocked()
	r.startWorkerLocked(z)
	return nil
}

// RemoveZone has the reconciler leave a zone as it is. No write to it starts any more,
// though one in flight may land, and no source waits for it.
//
// Sets that are still wanted go to the closest zone above it. If there is none, or that
// still delegates the name, they fail with [changeset.ErrOutOfScope].
func (r *Reconciler) RemoveZone(name changeset.Name) error {
	r.mu.Lock()
	defer r.unlock()
	z := r.zoneByName[name]
	if z == nil {
		return fmt.Errorf("the reconciler has no zone %q", name)
	}
	r.zones = slices.DeleteFunc(r.zones, func(other *zone) bool { return other == z })
	delete(r.zoneByName, name)
	z.abandonLocked()
	r.routeAgainLocked(name)
	r.tellLingeringLocked()
	return nil
}

func (r *Reconciler) startWorkerLocked(z *zone) {
	if r.running == nil {
		return
	}
	ctx, stop := context.WithCancel(r.running)
	z.stop = stop
	r.workers.Go(func() {
		defer stop()
		runWorker(ctx, z)
	})
}

// abandonLocked cuts every tie between the zone and the sources, as its worker may take
// a moment to end.
func (z *zone) abandonLocked() {
	z.isRemoved = true
	z.stop()
	for _, e := range z.entries {
		e.leaveReplacement(false)
		for s := range e.sources {
			z.r.dismissLocked(s, e)
		}
	}
	for name := range z.keeps.removed {
		z.requestKeptLocked(name, nil)
	}
	clear(z.entries)
	clear(z.byName)
	clear(z.copies)
}

// routeAgainLocked is for when the zone of that name has come or gone.
func (r *Reconciler) routeAgainLocked(name changeset.Name) {
	isWithin := func(set changeset.RRSet) bool { return set.Key().Name.Within(name) }
	for _, s := range r.sources {
		if slices.ContainsFunc(s.sets, isWithin) {
			s.wantLocked(r.routeLocked(s))
		}
	}
}

// routeLocked gives each set of s to the entry that is to have it.
func (r *Reconciler) routeLocked(s *source) map[*entry][]changeset.RRSet {
	around := nameSet{}
	for _, set := range s.sets {
		for z := range r.zonesAround(set.Key().Name) {
			around.add(z.name())
		}
	}
	byZone, noZone := changeset.ByZone(slices.Collect(maps.Keys(around)), s.sets)
	r.setNoZoneLocked(s, noZone)
	wanted := map[*entry][]changeset.RRSet{}
	for name, sets := range byZone {
		for _, set := range sets {
			e := r.zoneByName[name].entryLocked(set.Key())
			e.isCopy = false
			if !slices.ContainsFunc(wanted[e], set.Equal) {
				wanted[e] = append(wanted[e], set)
			}
		}
	}
	addCopiesLocked(wanted)
	return wanted
}

// zonesAround yields the zones that name is within, from the closest.
func (r *Reconciler) zonesAround(name changeset.Name) iter.Seq[*zone] {
	return func(yield func(*zone) bool) {
		for at := name; !at.IsZero(); at = at.Parent() {
			if z := r.zoneByName[at]; z != nil && !yield(z) {
				return
			}
		}
	}
}

// parents yields the zones above z.
func (z *zone) parents() iter.Seq[*zone] { return z.r.zonesAround(z.name().Parent()) }
