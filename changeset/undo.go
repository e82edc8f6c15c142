package changeset

import (
	"cmp"
	"maps"
	"slices"
)

// An Undo is the way back from a plan that was applied, in whole or in part. Most
// callers use it through provider.Client.PlanUndo.
//
// Each key goes back to the set and the owner that it had when the plan was made, but
// only if it is still as the plan left it. Otherwise it is held with [ErrConflict]. A key
// that is already back is no change, so an undo can be repeated. What an unconditional
// change replaced is not known, if another writer came between the plan and its write.
// Of a shared set, only the share that the plan changed goes back.
type Undo struct {
	// Plan is what was applied.
	Plan Changeset
	// Applied has the keys that landed, and Unknown those that may have, which are held.
	// The plan's other keys are left alone.
	Applied, Unknown []Key
}

// Needs is [Builder.Needs] for [Undo.Diff].
func (u Undo) Needs() []Key {
	return needsOf(u.Plan.zone, u.effects(), func(e *effect) RRSet { return e.before })
}

// needsOf is [Builder.Needs] for giving each effect's key the set that wanted returns.
func needsOf(zone Name, effects []*effect, wanted func(*effect) RRSet) []Key {
	var edits Builder
	var markers []Key
	for _, e := range effects {
		if set := wanted(e); set.IsZero() {
			edits.RemoveKey(e.key)
		} else {
			edits.Upsert(set)
		}
		for key := range e.markersAfter {
			markers = append(markers, key)
		}
	}
	slices.SortFunc(markers, Key.Compare)
	return append(edits.Needs(zone, Policy{}), markers...)
}

// Diff returns the plan that takes the keys back from the current sets.
func (u Undo) Diff(current []RRSet, rules Rules) (Changeset, error) {
	return u.plan(current, rules, (*planner).holdConflicts)
}

// Preview is [Undo.Diff] for a zone that is just as the plan left it. It is for showing
// and not for applying, as it cannot know the markers' generations.
func (u Undo) Preview() (Changeset, error) {
	var left []RRSet
	for _, e := range u.effects() {
		left = append(slices.AppendSeq(left, maps.Values(e.markersAfter)), e.after)
	}
	// The conflict rules would need the rest of the zone.
	return u.plan(slices.DeleteFunc(left, RRSet.IsZero), Rules{ZoneID: u.Plan.zoneID}, func(*planner) {})
}

func (u Undo) plan(current []RRSet, rules Rules, holdConflicts func(*planner)) (Changeset, error) {
	effects := u.effects()
	if len(effects) == 0 {
		return Changeset{zone: u.Plan.zone, zoneID: rules.ZoneID, credential: rules.Credential}, nil
	}
	pl, err := plannerFor(u.Plan.zone, current, rules, effects, func(e *effect) RRSet { return e.before })
	if err != nil {
		return Changeset{}, err
	}
	pl.isUndo = true
	for _, e := range effects {
		if !e.partner.Name.IsZero() {
			pl.together = append(pl.together, []Key{e.partner, e.key})
		}
		switch s := pl.slots.get(e.key); {
		case e.isShared && !e.isUnknown && e.checkUntouched(s) != nil && !e.isUndone(s):
			if st, needed := pl.replay(e.reversed(), s); needed {
				pl.steps = append(pl.steps, st)
			}
		case e.isUnknown || !e.isUndone(s):
			pl.steps = append(pl.steps, pl.stepBack(e, s))
		}
	}
	pl.sortSteps()
	holdConflicts(pl)
	pl.linkInOrder()
	pl.linkTogether()
	return pl.group(), nil
}

// plannerFor returns a planner, with no steps yet, that is to give each effect's key the set
// that wanted returns.
func plannerFor(zone Name, current []RRSet, rules Rules, effects []*effect, wanted func(*effect) RRSet) (*planner, error) {
	pl, err := newPlanner(zone, current, len(effects), Policy{ApexNS: true, Rules: rules})
	if err != nil {
		return nil, err
	}
	pl.fromBuilder = true
	for _, e := range effects {
		s, set := pl.slots.add(e.key), wanted(e)
		pl.putWanted(s, cmp.Or(pointerTo(set), new(placeholder(e.key))))
		s.edit = &edit{deletes: set.IsZero()}
	}
	return pl, pl.indexMarkers()
}

func (pl *planner) stepBack(e *effect, s *slot) step {
	st := step{key: e.key, slot: s, held: e.checkUntouched(s)}
	if live := valueOf(s.live); !e.before.Equal(e.after) && !e.before.Equal(live) {
		st.old = s.live
		st.hold(pl.checkAllowed(s))
		st.hold(pl.restore(&st, e.before))
	} else if s.live != nil {
		st.preconditions = []*RRSet{s.live}
	}
	for _, key := range slices.SortedFunc(maps.Keys(e.markersBefore), Key.Compare) {
		st.markerChanges = append(st.markerChanges, Change{old: s.marks.at(key), new: e.markersBefore[key].WithObservation(Observation{})})
	}
	for m := s.marks; m != nil; m = m.next {
		if _, isChanged := e.markersBefore[m.set.Key()]; !isChanged {
			st.preconditions = append(st.preconditions, m.set)
		}
	}
	return st
}

// restore makes the step write a set that a server once listed, which may be one that we cannot write.
func (pl *planner) restore(st *step, set RRSet) (unsupported error) {
	if set.IsZero() {
		return nil
	}
	st.new, unsupported = pl.policy.normalize(&set, nil)
	if err := set.validate(); err != nil {
		return holdf(ErrInvalid, "the old set cannot be written: %w", err)
	}
	return unsupported
}
