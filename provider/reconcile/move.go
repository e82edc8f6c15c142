package reconcile

import (
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// When a zone is added below another, the names in it belong to the child, but the
// parent may still have their records. Those go on answering until the parent delegates
// the child. So the parent keeps a copy of such a name, with the same claims as the
// child. The copy goes only once the name has landed in the child and is delegated.

// originalsLocked returns the keys at name that are wanted in the zones below z.
func (z *zone) originalsLocked(name changeset.Name) (originals []*entry) {
	for child := range z.r.zonesAround(name) {
		if child == z {
			break
		}
		for _, e := range child.byName[name] {
			if e.isWanted() && !e.isCopy {
				originals = append(originals, e)
			}
		}
	}
	return originals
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
	originals := z.originalsLocked(name)
	if !z.copies.has(name) {
		if len(originals) == 0 || !slices.ContainsFunc(owned, z.isLeftBehindLocked) {
			return
		}
		z.startCopyLocked(name, originals)
	}
	needsCopy := func(original *entry) bool { return original.state != Synced || !delegates(original.zone.name()) }
	if !slices.ContainsFunc(originals, needsCopy) {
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

func (z *zone) startCopyLocked(name changeset.Name, originals []*entry) {
	z.copies.add(name)
	for _, original := range originals {
		if e := z.entryLocked(original.key); !e.isWanted() { // or else it is glue, which both zones have
			e.isCopy = true
			for _, c := range original.claims.ranked {
				e.claim(c.source, c.sets)
			}
		}
	}
}

func (z *zone) endCopyLocked(name changeset.Name) {
	delete(z.copies, name)
	for _, e := range z.byName[name] {
		for e.isCopy && e.isWanted() {
			e.withdraw(e.claims.winner().source, requested)
		}
		e.isCopy = false
	}
}

// addCopiesLocked adds, to what a source wants, its copies in parent zones.
func addCopiesLocked(wanted map[*entry][]changeset.RRSet) {
	copies := map[*entry][]changeset.RRSet{}
	for original, sets := range wanted {
		for z := range original.zone.parents() {
			switch name := original.key.Name; {
			case z.copies.has(name):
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
