package changeset

// The conditions of a write cover the sets that it changes. They cover no marker or alias that
// has come since the plan was made, and on RFC 2136 no TTL. A plan that is applied at once can
// rely on its reading for those. A saved one may be days old, so it is judged again.

import (
	"maps"
	"slices"
	"strings"
)

// Needs returns what must be read for [Changeset.Outdated] where the zone cannot be listed.
// It is empty for a plan that was not read from JSON, which needs no second look.
func (cs Changeset) Needs() []Key {
	if !cs.isSaved {
		return nil
	}
	keys := needsOf(cs.zone, cs.effects(), func(e *effect) RRSet { return e.after })
	for _, g := range cs.groups {
		for _, set := range g.Guards {
			keys = append(keys, set.Key())
		}
	}
	return slices.DeleteFunc(keys, func(key Key) bool { return key.Type == 0 })
}

// Outdated returns the keys whose changes no longer suit the current sets, each with an
// [ErrConflict]. InPlace has the keys of the groups that would leave the zone as it is, as after
// a run that was cut short. provider.Client.Apply sends the rest.
func (cs Changeset) Outdated(current []RRSet, rules Rules) (outdated []Held, inPlace map[Key]bool, err error) {
	byGroup := cs.effectsByGroup()
	effects := slices.Concat(byGroup...)
	pl, err := plannerFor(cs.zone, current, rules, effects, func(e *effect) RRSet { return e.after })
	if err != nil {
		return nil, nil, err
	}
	inPlace = map[Key]bool{}
	for _, group := range byGroup {
		pl.noteIfInPlace(group, inPlace)
	}
	// A plan that has a record of external-dns' registry means to take what that manages.
	isBlindToExternalDNS := !cs.mentions((*RRSet).isExternalDNSRecord)
	for _, e := range slices.DeleteFunc(effects, func(e *effect) bool { return inPlace[e.key] }) {
		s := pl.slots.get(e.key)
		st := step{key: e.key, slot: s, held: e.checkAsPlanned(s)}
		if isBlindToExternalDNS && s.live != nil && s.marks == nil && (e.after.IsZero() || len(e.markersBefore) > 0) {
			st.hold(pl.whyExternalDNS(s))
		}
		if !e.before.Equal(e.after) {
			st.old, st.new = s.live, pointerTo(e.after)
		}
		pl.steps = append(pl.steps, st)
	}
	pl.sortSteps()
	pl.holdConflicts()
	for st := range pl.allSteps() {
		if st.held != nil {
			outdated = append(outdated, Held{st.key, holdf(ErrConflict, "since the plan was made: %s", withoutKind(st.held))})
		}
	}
	return outdated, inPlace, nil
}

// noteIfInPlace adds a group's keys if the zone has the sets and owners that it is to leave. One that only
// rewrites what it found looks the same before and after, so it is never in place.
func (pl *planner) noteIfInPlace(group []*effect, inPlace map[Key]bool) {
	hasChanged := false
	for _, e := range group {
		s := pl.slots.get(e.key)
		if e.checkUntouched(s) != nil {
			return
		}
		hasChanged = hasChanged || !e.before.Equal(e.after) || !s.marks.nameSameOwners(e.markersBefore)
	}
	if hasChanged {
		for _, e := range group {
			inPlace[e.key] = true
		}
	}
}

// mentions reports whether match selects a live set that the plan changes or checks.
func (cs Changeset) mentions(match func(*RRSet) bool) bool {
	return slices.ContainsFunc(cs.groups, func(g Group) bool {
		return slices.ContainsFunc(g.Guards, func(set RRSet) bool { return match(&set) }) ||
			slices.ContainsFunc(g.Changes, func(c Change) bool { return match(&c.old) })
	})
}

// checkAsPlanned says why the slot is not as the plan expects it.
func (e *effect) checkAsPlanned(s *slot) error {
	live := valueOf(s.live)
	// A plan that only deletes a marker may not say what the set was.
	if knowsSet := !e.before.IsZero() || !e.after.IsZero(); knowsSet && !e.isUnconditional && !live.equal(&e.before) {
		return holdf(ErrConflict, "it has changed, and the zone now has %s", live)
	}
	expected := maps.Clone(e.markersAfter)
	maps.Copy(expected, e.markersBefore)
	// A plan that releases a key leaves the markers of other owners.
	if isRelease := e.onlyDeletesMarkers(); !isRelease && !s.marks.nameNoOtherOwners(expected) {
		return holdf(ErrConflict, "it has got another owner")
	}
	return nil
}

func (e *effect) onlyDeletesMarkers() bool {
	for key := range e.markersBefore {
		if !e.markersAfter[key].IsZero() {
			return false
		}
	}
	return e.before.Equal(e.after)
}

func withoutKind(err error) string { return strings.TrimPrefix(err.Error(), ErrConflict.Error()+": ") }
