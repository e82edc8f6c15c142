package changeset

// What a plan does to one share does not depend on the others. So it can be done again, or
// taken back, on a set whose other shares have changed since.

import (
	"cmp"
	"maps"
	"slices"
)

func (e *effect) reversed() *effect {
	back := *e
	back.before, back.after, back.markersBefore, back.markersAfter = e.after, e.before, e.markersAfter, e.markersBefore
	return &back
}

// sharesIn takes an exclusive owner's set for that owner's share, as far as it could be one.
func sharesIn(set, marker RRSet) shares {
	m, _ := marker.Marker()
	if m.Owner != "" && set.canBeShared() {
		return shares{shareFor(m.Owner, &set)}
	}
	return m.shares
}

// replay returns the step that does to the slot's shares what e did to those that it found.
func (pl *planner) replay(e *effect, s *slot) (st step, needed bool) {
	st = step{key: e.key, slot: s, old: s.live, held: pl.checkAllowed(s)}
	markerBefore, markerAfter := e.markers()
	had, before, after := s.marks.shares(), sharesIn(e.before, markerBefore), sharesIn(e.after, markerAfter)
	isFree := s.marks == nil && s.live == nil
	if !isFree && (had == nil || s.marks.next != nil) || after == nil && !markerAfter.IsZero() {
		st.hold(errOwnerChanged)
	}
	if markerAfter.IsZero() && !e.after.IsZero() { // without its share, the values would go too
		st.hold(holdf(ErrConflict, "it was to stay with no owner, and has changed since"))
	}
	now, err := had.changed(before, after)
	st.hold(err)
	model := cmp.Or(s.live, &e.after)
	if !e.after.IsZero() && !maps.Equal(model.extras().attrs, e.after.extras().attrs) {
		st.hold(holdf(ErrConflict, "it has other attributes by now"))
	}
	st.new = pointerTo(now.serve(model, s.live, &e.after))
	if e.addsValueBeyond(valueOf(st.new)) {
		st.hold(holdf(ErrConflict, "no share has the values that it was to put back"))
	}
	switch {
	case st.held != nil:
	case slices.Equal(now, had) && valueOf(st.new).Equal(valueOf(s.live)):
		return st, false
	case now == nil:
		st.markerChanges = s.marks.deletions()
	default:
		pl.policy.MarkerParent = cmp.Or(markerAfter.Key(), markerBefore.Key()).MarkerParent()
		pl.rewriteMarker(&st, s.marks, Marker{Key: e.key, shares: now})
	}
	return st, true
}

// changed returns all with the shares that differ between before and after as they are after.
func (all shares) changed(before, after shares) (now shares, err error) {
	now = all
	for _, s := range slices.Concat(before, after) {
		switch owner := s.owner; {
		case before.of(owner) == after.of(owner):
		case all.of(owner) == before.of(owner) || all.of(owner) == after.of(owner):
			now = now.without(owner).with(after.of(owner))
		default:
			err = cmp.Or(err, holdf(ErrConflict, "the share of %q has changed since", owner))
		}
	}
	return now, err
}

func (e *effect) addsValueBeyond(set RRSet) bool {
	known := slices.AppendSeq(slices.Collect(e.before.RData()), set.RData())
	return slices.ContainsFunc(slices.Collect(e.after.RData()), func(wire string) bool { return !slices.Contains(known, wire) })
}

// Rebase returns what is left of cs after a conflict, for the current sets. provider.Client.Apply
// settles the races for shared sets with it.
//
// It has the groups of the keys in again, with their shares joined to those that the others have
// now. A group is held if it no longer suits the zone, or needs one that is neither applied nor
// among them. One that has nothing left to do is left out.
func (cs Changeset) Rebase(current []RRSet, rules Rules, applied, again map[Key]bool) (Changeset, error) {
	effects := slices.DeleteFunc(cs.effects(), func(e *effect) bool { return !again[e.key] })
	pl, err := plannerFor(cs.zone, current, rules, effects, func(e *effect) RRSet { return e.after })
	if err != nil {
		return Changeset{}, err
	}
	groups, obstacles := cs.Groups(), map[Key]error{}
	open := Changeset{zone: cs.zone}
	for i := range groups {
		if g := &groups[i]; again[g.Keys()[0]] && g.hasShares() {
			pl.rebase(g, obstacles)
		}
		if g := groups[i]; len(g.Changes) > 0 && again[g.Keys()[0]] {
			open.groups = append(open.groups, g)
		}
	}
	outdated, inPlace, err := open.Outdated(current, rules)
	for key := range inPlace {
		outdated = append(outdated, Held{key, holdf(ErrConflict, "the same change has been made meanwhile")})
	}
	for _, h := range outdated {
		obstacles[h.Key] = cmp.Or(obstacles[h.Key], h.Err)
	}
	return cs.with(groups, obstacles, applied, again), err
}

// rebase replays the parts of g whose shares the zone no longer has as they were planned on.
func (pl *planner) rebase(g *Group, obstacles map[Key]error) {
	for _, part := range partsOf(*g) {
		e := effectOf(part)
		s := pl.slots.get(e.key)
		before, after := e.markers()
		if !e.isShared || s.marks.first().Equal(before) && valueOf(s.live).Equal(e.before) {
			continue
		}
		st, needed := pl.replay(e, s)
		if !after.IsZero() && !after.isSharedMarker() {
			st.held = errOwnerChanged // it was to be one owner's alone
		}
		if st.held != nil {
			obstacles[e.key] = st.held
			continue
		}
		g.Changes = slices.DeleteFunc(g.Changes, func(c Change) bool { return c.subject() == e.key })
		g.Guards = slices.DeleteFunc(g.Guards, func(set RRSet) bool { return set.Key() == e.key })
		if needed && st.changesSet() {
			g.Changes = append(g.Changes, Change{old: valueOf(st.old), new: valueOf(st.new)})
		}
		g.Changes = append(g.Changes, st.markerChanges...)
		for _, set := range st.preconditions {
			g.Guards = append(g.Guards, *set)
		}
	}
}

// with returns a plan of those of groups, which take the places of its own, that can be sent again.
func (cs Changeset) with(groups []Group, obstacles map[Key]error, applied, again map[Key]bool) Changeset {
	out := Changeset{zone: cs.zone, zoneID: cs.zoneID, credential: cs.credential}
	ids, causes := map[int]int{}, map[int]error{}
	for i, g := range groups {
		keys, after := cs.groups[i].Keys(), g.After
		for _, key := range keys {
			causes[i] = cmp.Or(causes[i], obstacles[key])
		}
		g.ID, g.After = len(out.groups), nil
		for _, needed := range after {
			causes[i] = cmp.Or(causes[i], causes[needed])
			if id, isSent := ids[needed]; isSent {
				g.After = append(g.After, id)
			}
		}
		switch {
		case applied[keys[0]]:
			causes[i] = nil
		case !again[keys[0]]:
			causes[i] = holdf(ErrConflict, "it needs %s, which has not landed", keys[0])
		case causes[i] != nil:
			for _, key := range keys {
				out.held = append(out.held, Held{key, causes[i]})
			}
		case len(g.Changes) > 0:
			ids[i], out.groups = g.ID, append(out.groups, g)
		}
	}
	slices.SortFunc(out.held, compareHeld)
	return out
}
