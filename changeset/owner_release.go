package changeset

import "errors"

// Release returns the plan that deletes the markers of p.Owner among the current sets,
// and leaves the sets that they mark. Those then belong to nobody. Of the rest of p it
// uses Scope, Keep and Rules.
func Release(zone Name, current []RRSet, p Policy) (Changeset, error) {
	if p.Owner == "" {
		return Changeset{}, errors.New("releasing needs an owner")
	}
	pl, err := newPlanner(zone, current, 0, p)
	if err == nil {
		err = pl.indexMarkers()
	}
	if err != nil {
		return Changeset{}, err
	}
	for i := range pl.slots.all {
		pl.release(pl.slots.all[i].key(), pl.slots.all[i].live, pl.slots.all[i].marks)
	}
	for key, marks := range pl.markers.leftOver {
		pl.release(key, nil, marks)
	}
	pl.sortSteps()
	return pl.group(), nil
}

// release leaves the markers that others have for the same key.
func (pl *planner) release(key Key, live *RRSet, marks *mark) {
	if !marks.anyOurs() || !pl.policy.inScope(key) || pl.policy.keeps(key) {
		return
	}
	st := step{key: key}
	if others := marks.shares().without(pl.policy.Owner); others != nil {
		st.hold(holdf(ErrProtected, "it is shared with %s, who would delete values that have no owner: withdraw the share instead", others))
	}
	for m := marks; m != nil; m = m.next {
		if m.ours {
			st.markerChanges = append(st.markerChanges, Change{old: *m.set})
		}
	}
	// An undo marks the set again only if the plan says which set it was.
	if live != nil && pl.policy.whyUnmanaged(pl.zone, live) == "" &&
		pl.policy.Rules.sizeChecker()(Group{Changes: st.markerChanges, Guards: []RRSet{*live}}) == nil {
		st.preconditions = []*RRSet{live}
	}
	pl.steps = append(pl.steps, st)
}
