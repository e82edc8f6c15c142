package changeset

import (
	"errors"
	"slices"
)

// decide makes a step for each key that needs a change or is refused one.
func (d *differ) decide() {
	for i := range d.slots {
		s := &d.slots[i]
		st := step{key: s.key(), slot: int32(i), old: s.live, unconditional: d.policy.Overwrite}
		markers := d.markers.find(st.key)
		if markers != nil {
			markers.claimed = true
		}
		if d.policy.Prune != nil && d.isDeletable(s.live) && d.policy.inScope(st.key) && d.checkOwned(st.key, s.live, markers) == nil {
			d.inScope++
			st.pruned = s.want == nil
		}
		var needed bool
		switch {
		case d.policy.keeps(st.key):
		case s.want == nil:
			needed = d.decidePrune(&st, markers)
		case s.edit != nil && s.edit.deletes:
			needed = d.decideDelete(&st, s, markers)
		default:
			needed = d.decideUpsert(&st, s, markers)
		}
		if !needed {
			continue
		}
		if len(d.steps) == cap(d.steps) {
			// Doubling copies less than append's own growth does.
			d.steps = slices.Grow(d.steps, min(len(d.steps)+1, len(d.slots)-i))
		}
		d.steps = append(d.steps, st)
	}
	if d.policy.Prune != nil && d.policy.Owner != "" {
		d.pruneOrphans()
	}
}

func (d *differ) isApexNS(key Key) bool { return key.Type == NS && key.Name == d.zone }

func (d *differ) isDeletable(set *RRSet) bool {
	return set != nil && set.name.Within(d.zone) && d.policy.unmanaged(d.zone, set) == "" && !d.isApexNS(set.Key())
}

func (d *differ) decidePrune(st *step, markers *markerEntry) bool {
	if !st.pruned {
		// An owner lets go of a set that can never be deleted.
		release := d.policy.Prune != nil && markers != nil && (d.policy.ApexNS || !d.isApexNS(st.key)) &&
			d.policy.inScope(st.key) && markers.foreign(st.key, d.policy.Owner) == nil
		if !release {
			return false
		}
		st.old, st.pruned = nil, true
	}
	st.markers = markers.deletions()
	return true
}

func (d *differ) decideDelete(st *step, s *slot, markers *markerEntry) bool {
	owned := d.checkOwned(st.key, s.live, markers)
	if s.live == nil && s.edit.err == nil && st.key.Name.Within(d.zone) && !st.key.IsMarker() &&
		(markers == nil || owned != nil) {
		return false
	}
	st.hold(s.edit.check(s.live))
	st.hold(d.checkReach(st.key, s))
	if d.isApexNS(st.key) {
		st.hold(holdf(ErrProtected, "the apex NS cannot be deleted"))
	}
	st.hold(owned)
	st.markers = markers.deletions()
	return true
}

func (d *differ) decideUpsert(st *step, s *slot, markers *markerEntry) bool {
	st.new = s.want
	if s.edit != nil && s.edit.err != nil {
		st.hold(s.edit.err)
		return true
	}
	if st.key.IsMarker() && slices.ContainsFunc(d.markersNamed(st.key.Name), s.want.equal) {
		return false
	}
	unchanged := s.live != nil && s.live.equal(s.want)
	var unsupported error
	if !unchanged {
		st.new, unsupported = d.normalize(s)
		unchanged = unsupported == nil && s.live != nil && s.live.equal(st.new)
	}
	if unchanged && d.policy.Owner == "" {
		return false
	}
	unreachable := d.checkReach(st.key, s)
	owned := d.checkOwned(st.key, s.live, markers)
	if unchanged && (unreachable != nil || owned == nil) {
		return false
	}
	st.hold(unreachable)
	st.hold(unsupported)
	if !d.policy.Adopt || !errors.Is(owned, ErrUnmarked) {
		st.hold(owned)
	}
	if s.edit != nil && !unchanged {
		st.hold(s.edit.check(s.live))
		st.unconditional = st.unconditional || s.edit.isBlind()
	}
	if st.err == nil {
		d.mark(st, markers)
	}
	if unchanged {
		st.old, st.new, st.guard = nil, nil, s.live
	}
	return true
}

func (d *differ) markersNamed(name Name) []*RRSet {
	hash, _ := markerHash(name)
	i, ok := d.markers.byHash[hash]
	if !ok {
		return nil
	}
	return slices.Collect(d.markers.entries[i].all())
}

// checkReach says why no plan under the policy can touch the slot.
func (d *differ) checkReach(key Key, s *slot) error {
	if !key.Name.Within(d.zone) {
		return holdf(ErrOutOfScope, "it is outside the zone %s", d.zone)
	}
	for _, set := range []*RRSet{s.live, s.want} {
		if set == nil {
			continue
		}
		if why := d.policy.unmanaged(d.zone, set); why != "" {
			return holdf(ErrProtected, "%s", why)
		}
	}
	if !d.policy.inScope(key) {
		return holdf(ErrOutOfScope, "it is outside the policy's scope")
	}
	return nil
}

// normalize returns the desired set as the backend would list it. On error it
// returns the set as it was.
func (d *differ) normalize(s *slot) (*RRSet, error) {
	inherits := d.policy.KeepAttrs != nil && s.live != nil && s.live.extra != nil
	normalize := d.policy.Rules.Normalize
	if !inherits && normalize == nil {
		return s.want, nil
	}
	set := *s.want
	if inherits {
		set = set.inherit(*s.live, d.policy.KeepAttrs)
	}
	if normalize != nil {
		var err error
		if set, err = normalize(set); err != nil {
			return s.want, holdf(ErrUnsupported, "%w", err)
		}
		if set.Key() != s.want.Key() {
			return s.want, holdf(ErrUnsupported, "the backend would store it as %s", set.Key())
		}
	}
	if set.extra == s.want.extra && set.equal(s.want) {
		return s.want, nil
	}
	return new(set), nil
}
