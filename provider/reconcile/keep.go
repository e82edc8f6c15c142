package reconcile

import (
	"iter"
	"maps"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// Keep is for a source that cannot say, for now, what it wants: a Service that has
// no address yet, or an object with a malformed annotation. Its records are left
// as they are until its next Set or Remove, except those that it has already given up.
//
// If the source has called Set in this process, its last sets simply stay wanted,
// and names are not needed.
//
// After a restart the reconciler does not know which records were the source's, so
// tell it where they are. Records at names that no other source wants or has given
// up are left alone, and under [Options.Merge] so are such values within a set. If other
// sources account for all that is at a name, this one may have wanted the same, so those
// sets outlive them. The names of several calls add up. A Remove then deletes those
// records, exempt from the delete guard.
//
// If the source has never been able to tell its names, pass none. Every record that no source
// wants or has given up is then left alone, in all zones, so nothing left over from
// before the restart is cleaned up meanwhile. [ZoneStats.Kept] counts such records.
func (r *Reconciler) Keep(source string, names ...changeset.Name) {
	r.mu.Lock()
	defer r.unlock()
	s := r.sourceLocked(source)
	s.isCurrent = false
	r.reviveLocked(s)
	if len(names) == 0 {
		r.keepAllUnlessSetLocked(s)
	}
	for _, name := range names {
		if s.kept.has(name) {
			continue
		}
		if s.kept == nil {
			s.kept = nameSet{}
		}
		s.kept.add(name)
		for z := range r.zonesAround(name) {
			z.keeps.names[name]++
			z.beginKeepLocked(slices.Values(z.byName[name]))
		}
	}
}

// beginKeepLocked has what is under way for entries planned again, if a Keep may protect some of it.
func (z *zone) beginKeepLocked(entries iter.Seq[*entry]) {
	for e := range entries {
		if e.state != Synced && (z.isUnclaimedLocked(e.key) || !e.inherited.unclaimed.IsZero()) {
			z.markDirtyLocked(e.key.Name)
			z.takeBackDeletionLocked(e.key)
		}
	}
}

// keeps is what Keep protects in one zone. Reconciler.mu covers it.
type keeps struct {
	// names counts the Keeps of each name, and spared the keys that they protect there.
	names, spared map[changeset.Name]int
	// removed has the sources that kept a name and were then removed, until a pass has
	// found the keys there.
	removed map[changeset.Name][]*source
}

// addKeepsLocked is for a zone that is added after s has kept names.
func (z *zone) addKeepsLocked(s *source) {
	for name := range s.kept {
		if name.Within(z.name()) {
			z.keeps.names[name]++
		}
	}
}

func (r *Reconciler) keepAllUnlessSetLocked(s *source) {
	if s.wasSet || len(s.kept) > 0 || s.keepsAll {
		return
	}
	s.keepsAll = true
	if r.keepingAll++; r.keepingAll == 1 {
		for _, z := range r.zones {
			z.beginKeepLocked(maps.Values(z.entries))
		}
	}
}

func (r *Reconciler) endKeepLocked(s *source) {
	for name := range s.kept {
		for z := range r.zonesAround(name) {
			z.endKeepOfNameLocked(s, name)
		}
	}
	s.kept = nil
	if !s.keepsAll {
		return
	}
	s.keepsAll = false
	r.keepingAll--
	if r.keepingAll > 0 {
		return
	}
	for _, z := range r.zones {
		for name := range z.keeps.spared {
			z.markDirtyLocked(name)
			z.unclaimed.surveyed = false
		}
		z.tellOfUnclaimedLocked()
	}
}

func (z *zone) endKeepOfNameLocked(s *source, name changeset.Name) {
	z.keeps.names[name]--
	if z.keeps.names[name] > 0 {
		return
	}
	delete(z.keeps.names, name)
	z.markDirtyLocked(name)
	if !s.removed {
		return
	}
	if s.awaitedNames == nil {
		s.awaitedNames = map[zoneName]struct{}{}
	}
	s.awaitedNames[zoneName{z, name}] = struct{}{}
	z.keeps.removed[name] = append(z.keeps.removed[name], s)
}

// requestKeptLocked has the sources that kept name and were removed ask, and wait,
// for the deletion of the keys there that are ours and not wanted.
func (z *zone) requestKeptLocked(name changeset.Name, owned []changeset.Key) {
	if z.keeps.names[name] > 0 {
		owned = nil // another source has kept it since
	}
	for _, s := range z.keeps.removed[name] {
		if _, waits := s.awaitedNames[zoneName{z, name}]; !waits {
			continue // it has come back
		}
		for _, key := range owned {
			if e := z.entries[key]; e == nil || !e.isWanted() {
				z.entryLocked(key).request(s)
			} else if !e.inherited.unclaimed.IsZero() { // which may be its own values
				e.startMerge()
				e.letLeave(s)
			}
		}
		delete(s.awaitedNames, zoneName{z, name})
		z.r.watchers.notify(s)
		z.r.forgetIfDoneLocked(s)
	}
	delete(z.keeps.removed, name)
}

// spareLocked returns those of the owned keys at name that a Keep or NoDelete protects.
func (z *zone) spareLocked(name changeset.Name, owned []changeset.Key, exists func(changeset.Key) bool) (spared []changeset.Key) {
	byName, noDelete := z.keeps.names[name] > 0, z.r.options.NoDelete
	if byName || noDelete || z.r.keepingAll > 0 {
		isForcedOut := z.forcedOutLocked(name)
		for _, key := range owned {
			// What could not have stood beside a wanted set was not another source's.
			isKept := z.isUnclaimedLocked(key) && (byName || z.r.keepingAll > 0 && !isForcedOut(key))
			if isKept || noDelete && !z.isWantedLocked(key) && !isForcedOut(key) && exists(key) {
				spared = append(spared, key)
			}
		}
	}
	z.countSparedLocked(name, len(spared)+z.keepValuesLocked(name, owned, spared))
	return spared
}

func (z *zone) countSparedLocked(name changeset.Name, spared int) {
	z.stats.Kept += spared - z.keeps.spared[name]
	if spared > 0 {
		z.keeps.spared[name] = spared
	} else {
		delete(z.keeps.spared, name)
	}
}

func (z *zone) isWantedLocked(key changeset.Key) bool {
	e := z.entries[key]
	return e != nil && e.isWanted()
}

// forcedOutLocked returns a test for the keys at name that a wanted set of another type
// cannot stand beside.
func (z *zone) forcedOutLocked(name changeset.Name) func(changeset.Key) bool {
	var wantsCNAME, wantsOther bool
	for _, e := range z.byName[name] {
		wantsCNAME = wantsCNAME || e.isWanted() && e.key.Type == changeset.CNAME
		wantsOther = wantsOther || e.isWanted() && e.key.Type != changeset.CNAME
	}
	return func(key changeset.Key) bool {
		return wantsCNAME && key.Type != changeset.CNAME || wantsOther && key.Type == changeset.CNAME
	}
}

// isUnclaimedLocked reports whether no source wants key or has given it up.
func (z *zone) isUnclaimedLocked(key changeset.Key) bool {
	if e := z.entries[key]; e != nil {
		return !e.isWanted() && e.deletion.reason == unexplained
	}
	return z.deletions.past[key].deletion.reason == unexplained
}
