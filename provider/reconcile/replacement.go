package reconcile

import (
	"cmp"
	"maps"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A replacement is keys that were dropped, and keys that have been new since, in any
// zones. Each new key that lands makes up for one deletion, so that renaming is no mass
// deletion. Its methods need Reconciler.mu.
type replacement struct {
	// dropped may also have entries that are done, or wanted again.
	dropped map[*entry]struct{}
	zones   map[*zone]struct{}
	// outstanding has the new keys that have yet to land, and untried counts those of
	// them that are pending.
	outstanding map[*entry]struct{}
	untried     int
	anyLanded   bool
	// leftSinceJudged counts the keys that have left outstanding since it was last judged.
	leftSinceJudged int
	// credit is the keys that have landed, less the deletions that they have made up for.
	credit int
	// spent says that the deletions have been approved.
	spent bool
	// needsRoom says that a new key has met a full zone. The deletions cannot wait for those keys
	// then, and go in the same requests.
	needsRoom bool
}

// replace has created take the place of dropped. If some of those wait for a
// replacement already, as when a source renames twice, all join that one.
func replace(dropped, created []*entry) {
	created = slices.DeleteFunc(created, func(e *entry) bool { return e.replaces != nil })
	var r *replacement
	for _, e := range dropped {
		r = cmp.Or(r, e.deletion.replacedBy)
	}
	if r == nil && (len(dropped) == 0 || len(created) == 0) {
		return
	}
	if r == nil {
		r = &replacement{dropped: map[*entry]struct{}{}, zones: map[*zone]struct{}{}, outstanding: map[*entry]struct{}{}}
	}
	maps.DeleteFunc(r.dropped, func(e *entry, _ struct{}) bool { return !r.isAwaitedBy(e) })
	r.adopt(dropped)
	for _, e := range created {
		e.update(func() { e.replaces = r })
		r.outstanding[e] = struct{}{}
	}
}

// adopt takes on those of dropped that have no replacement.
func (r *replacement) adopt(dropped []*entry) {
	for _, e := range dropped {
		if e.deletion.replacedBy == nil {
			e.deletion.replacedBy = r
			r.dropped[e] = struct{}{}
			r.zones[e.zone] = struct{}{}
		}
	}
}

func (r *replacement) isAwaitedBy(e *entry) bool {
	return e.deletion.replacedBy == r && e.deletion.isOpen() && e.zone.entries[e.key] == e
}

// leaveReplacement is for a new key that has landed, or is not going to.
func (e *entry) leaveReplacement(landed bool) {
	r := e.replaces
	if r == nil {
		return
	}
	e.update(func() { e.replaces = nil })
	delete(r.outstanding, e)
	if landed {
		r.credit++
		r.anyLanded = true
	}
	r.leftSinceJudged++
	r.judgeAgain()
}

// judgeAgain is safe to call on nil.
func (r *replacement) judgeAgain() {
	if r == nil || r.isUnderWay() {
		return
	}
	for z := range r.zones {
		z.deletions.toJudgeAgain[r] = struct{}{}
		signal(z.wake)
	}
}

// needRoom is safe to call on nil.
func (r *replacement) needRoom() {
	if r != nil && !r.needsRoom {
		r.needsRoom = true
		r.judgeAgain()
	}
}

// pairForRoomLocked gives each deletion that waits for new keys one of them, if they need its room.
func (z *zone) pairForRoomLocked(pruning changeset.Pruning, onlyWith map[changeset.Key]changeset.Key) {
	takers := map[*replacement][]changeset.Key{}
	for _, key := range pruning.Created {
		if e := z.entries[key]; e != nil && e.replaces != nil && e.replaces.needsRoom {
			takers[e.replaces] = append(takers[e.replaces], key)
		}
	}
	for _, key := range pruning.Deleted {
		if e := z.entries[key]; e != nil && e.deletion.verdict == awaitsReplacement && len(takers[e.deletion.replacedBy]) > 0 {
			r := e.deletion.replacedBy
			onlyWith[key], takers[r] = takers[r][0], takers[r][1:]
		}
	}
}

// isUnderWay reports whether any of the new keys has not been tried yet.
func (r *replacement) isUnderWay() bool { return r.untried > 0 }

// takeToJudgeAgainLocked returns the names whose deletions wait for replacements that
// have all had their results, and those of the replacements that need their room.
//
// Judging takes a pass over all the deletions. So a large rename waits until half of its
// outstanding keys have landed, or until all is asked for.
func (z *zone) takeToJudgeAgainLocked(all bool) []changeset.Name {
	const few = 64
	var names []changeset.Name
	for r := range z.deletions.toJudgeAgain {
		if !all && r.leftSinceJudged > 0 && len(r.outstanding) > max(few, r.leftSinceJudged) {
			continue
		}
		r.leftSinceJudged = 0
		delete(z.deletions.toJudgeAgain, r)
		names = append(names, r.waitingIn(z)...)
		for e := range r.outstanding {
			if e.zone == z && r.needsRoom {
				names = append(names, e.key.Name)
			}
		}
	}
	return names
}

// waitingIn returns the names of the deletions in z that wait for the new keys.
func (r *replacement) waitingIn(z *zone) (names []changeset.Name) {
	for e := range r.dropped {
		if e.zone == z && e.deletion.verdict == awaitsReplacement && r.isAwaitedBy(e) {
			names = append(names, e.key.Name)
		}
	}
	return names
}
