package changeset

// decide makes a step for each key that needs a change or is refused one.
func (d *differ) decide() {
	open := 0
	for i := range d.slots {
		s := &d.slots[i]
		if s.deletable && d.isOwned(s) {
			d.inScope++
		}
		if d.isOpen(s) {
			open++
		}
	}
	d.steps = make([]step, 0, open)
	for i := range d.slots {
		if !d.isOpen(&d.slots[i]) {
			continue
		}
		s := &d.slots[i]
		st := step{key: s.key(), slot: int32(i), old: s.live, crowded: s.crowded, unconditional: d.policy.Overwrite}
		var needed bool
		switch {
		case d.policy.keeps(st.key):
		case s.want == nil:
			needed = d.decidePrune(&st, s)
		case s.edit != nil && s.edit.deletes:
			needed = d.decideDelete(&st, s)
		default:
			needed = d.decideUpsert(&st, s)
		}
		if needed {
			d.steps = append(d.steps, st)
		}
	}
	if d.policy.Prune != nil {
		d.pruneOrphans()
	}
}

// isOpen passes over the keys that plainly need nothing, without fetching their sets.
func (d *differ) isOpen(s *slot) bool {
	if s.want == nil {
		return d.policy.Prune != nil && d.isOwned(s)
	}
	return !s.same || s.edit != nil || d.policy.Owner != "" && !d.isOwned(s)
}

func (d *differ) isApexNS(key Key) bool { return key.Type == NS && key.Name == d.zone }

// decidePrune is for a key that is owned and not desired.
func (d *differ) decidePrune(st *step, s *slot) bool {
	if !s.deletable {
		// An owner lets go of a set that can never be deleted.
		if s.mark == none || d.isApexNS(st.key) && !d.policy.ApexNS || !d.policy.inScope(st.key) {
			return false
		}
		st.old = nil
	}
	st.pruned, st.markers = true, d.markerDeletions(s.mark)
	return true
}

func (d *differ) decideDelete(st *step, s *slot) bool {
	if s.live == nil && s.edit.err == nil && st.key.Name.Within(d.zone) && !st.key.IsMarker() &&
		(s.mark == none || !d.isOwned(s)) {
		return false
	}
	st.hold(s.edit.check(s.live))
	st.hold(d.checkReach(st.key, s))
	if d.isApexNS(st.key) {
		st.hold(holdf(ErrProtected, "the apex NS cannot be deleted"))
	}
	st.hold(d.checkOwned(s))
	st.markers = d.markerDeletions(s.mark)
	return true
}

func (d *differ) decideUpsert(st *step, s *slot) bool {
	st.new = s.want
	if s.edit != nil && s.edit.err != nil {
		st.hold(s.edit.err)
		return true
	}
	if st.key.IsMarker() && d.isLiveMarker(s.want) {
		return false
	}
	unchanged := s.same
	var unsupported error
	if !unchanged {
		st.new, unsupported = d.normalize(s)
		unchanged = st.new != s.want && s.live != nil && s.live.equal(st.new)
	}
	if unchanged && d.policy.Owner == "" {
		return false
	}
	unreachable, owned := d.checkReach(st.key, s), d.checkOwned(s)
	if unchanged && (unreachable != nil || owned == nil) {
		return false
	}
	st.hold(unreachable)
	st.hold(unsupported)
	if !d.policy.Adopt || s.mark != none {
		st.hold(owned)
	}
	if s.edit != nil && !unchanged {
		st.hold(s.edit.check(s.live))
		st.unconditional = st.unconditional || s.edit.isBlind()
	}
	if st.err == nil {
		d.tieToMarker(st, s)
	}
	if unchanged {
		st.old, st.new, st.guard = nil, nil, s.live
	}
	return true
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
