package reconcile

import (
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// When a zone is added below another, the names in it belong to the child, but the
// parent may still have their records. Those go on answering until the parent delegates
// the child. So the parent keeps a copy of such a name, with the same claims as the
// child. The copy goes only once the name has landed in the child and is delegated.

// wantedBelowLocked returns the keys at name that are wanted in the zones below z. Those
// of a zone in between are copies themselves.
func (z *zone) wantedBelowLocked(name changeset.Name) (below []*entry) {
	for child := range z.r.zonesAround(name) {
		if child == z {
			break
		}
		for _, e := range child.byName[name] {
			if e.isWanted() {
				below = append(below, e)
			}
		}
	}
	return below
}

// hasMovedBelow reports whether the name of key is wanted in a zone below z. A delegation may then hide it.
func (z *zone) hasMovedBelow(key changeset.Key) bool {
	z.r.mu.Lock()
	defer z.r.unlock()
	return len(z.wantedBelowLocked(key.Name)) > 0
}

// takesCopyOfLocked is false for the child's own sets at a name that z is to delegate.
func (z *zone) takesCopyOfLocked(key changeset.Key) bool {
	return key.Type == changeset.NS || key.Type == changeset.DS || !z.isWantedLocked(changeset.Key{Name: key.Name, Type: changeset.NS})
}

// keepCopiesForLocked makes copies of the keys that are wanted within a new child. Those
// that stay here, such as its delegation, become originals again when they are routed.
func (z *zone) keepCopiesForLocked(child *zone) {
	for key, e := range z.entries {
		if e.isWanted() && key.Name.Within(child.name()) {
			e.isCopy = true
			z.copies.add(key.Name)
		}
	}
}

// followMoveLocked starts or ends the copy of name. Owned has our keys there, and
// delegates reports whether the parent delegates a child.
func (z *zone) followMoveLocked(name changeset.Name, owned []changeset.Key, delegates func(child changeset.Name) bool) {
	if !z.copies.has(name) {
		if len(z.wantedBelowLocked(name)) == 0 || !slices.ContainsFunc(owned, z.isLeftBehindLocked) {
			return
		}
		z.startCopiesLocked(name)
	}
	needsCopy := func(below *entry) bool { return below.state != Synced || !delegates(below.zone.name()) }
	if !slices.ContainsFunc(z.wantedBelowLocked(name), needsCopy) {
		z.endCopyLocked(name)
	}
}

// isLeftBehindLocked reports whether a key of ours is neither wanted here nor asked to go.
func (z *zone) isLeftBehindLocked(key changeset.Key) bool {
	if e := z.entries[key]; e != nil {
		return !e.isWanted() && e.deletion.reason != requested
	}
	return z.deletions.past[key].deletion.reason != requested
}

// startCopiesLocked also starts one in each zone between z and the child, as z may come to
// delegate that zone while the child is still not delegated.
func (z *zone) startCopiesLocked(name changeset.Name) {
	for _, original := range z.wantedBelowLocked(name) {
		for parent := range original.zone.parents() {
			if !original.isCopy && parent.name().Within(z.name()) {
				parent.copyLocked(original)
			}
		}
	}
}

func (z *zone) copyLocked(original *entry) {
	if z.isWantedLocked(original.key) || !z.takesCopyOfLocked(original.key) {
		return // it is a copy already, or glue, which both zones have
	}
	z.copies.add(original.key.Name)
	e := z.entryLocked(original.key)
	e.isCopy = true
	for _, c := range original.claims {
		e.claim(c.source, c.sets)
	}
}

func (z *zone) endCopyLocked(name changeset.Name) {
	delete(z.copies, name)
	for _, e := range z.byName[name] {
		for e.isCopy && e.isWanted() {
			e.withdraw(e.claims[0].source, requested)
		}
		e.isCopy = false
	}
	z.noteLandedInChildLocked(name)
}

// addCopiesLocked adds, to what a source wants, its copies in parent zones.
func addCopiesLocked(wanted map[*entry][]changeset.RRSet) {
	copies := map[*entry][]changeset.RRSet{}
	for original, sets := range wanted {
		for z := range original.zone.parents() {
			switch name := original.key.Name; {
			case z.copies.has(name) && z.takesCopyOfLocked(original.key):
				copies[z.entryLocked(original.key)] = sets
			case len(z.byName[name])+z.keeps.spared[name] > 0:
				z.reconsiderLocked(original.key)
			}
		}
	}
	for e, sets := range copies {
		if wanted[e] == nil {
			e.isCopy = e.isCopy || !e.isWanted()
			wanted[e] = sets
		}
	}
}

// noteLandedInChildLocked has the zones that keep a copy of name look at it again.
func (z *zone) noteLandedInChildLocked(name changeset.Name) {
	for parent := range z.parents() {
		if parent.copies.has(name) {
			parent.markDirtyLocked(name)
		}
	}
}

// reconsiderLocked is for a key that is wanted in a child zone. What nobody claims at its
// name here may have moved, so a deletion that has failed or is held is open again.
func (z *zone) reconsiderLocked(key changeset.Key) {
	z.markDirtyLocked(key.Name)
	if e := z.entries[key]; e != nil && e.state == Failed && z.isLeftBehindLocked(key) {
		e.changed()
	}
}
