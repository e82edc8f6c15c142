package changeset

// This pass looks at each key alone. What a key's neighbours mean for it is left
// to the later passes.

// decide makes a step for each key that needs a change, or is refused one.
func (pl *planner) decide() {
	// Finding the candidates first lets the steps be allocated once.
	var candidates []int32
	for i := range pl.slots.all {
		s := &pl.slots.all[i]
		if s.prunable && pl.policy.owns(s) {
			pl.inScope++
		}
		if pl.mayNeedStep(s) {
			candidates = append(candidates, int32(i))
		}
	}
	pl.steps = make([]step, 0, len(candidates))
	setsOf := func(i *int32) (live, want *RRSet) { return pl.slots.all[*i].live, pl.slots.all[*i].want }
	for i := range readingAhead(candidates, setsOf) {
		s := &pl.slots.all[*i]
		if pl.policy.keeps(s.key()) {
			continue
		}
		if st, needed := pl.stepFor(s); needed {
			pl.steps = append(pl.steps, st)
		}
	}
	if pl.policy.Prune != nil {
		pl.pruneLeftOverMarkers()
	}
}

// mayNeedStep rules out the keys that plainly need nothing. It looks only at the
// slot, which is much cheaper than looking at its sets.
func (pl *planner) mayNeedStep(s *slot) bool {
	if s.want == nil {
		return pl.policy.Prune != nil && pl.policy.owns(s)
	}
	unclaimed := pl.policy.Owner != "" && !pl.policy.owns(s)
	return !s.same || s.edit != nil || unclaimed || pl.policy.Share || s.marks.anyShared() || pl.policy.Renew != nil && pl.policy.Renew(s.key())
}

func (pl *planner) stepFor(s *slot) (st step, needed bool) {
	st = step{key: s.key(), slot: s, old: s.live, unconditional: pl.policy.Overwrite}
	switch {
	case s.want == nil:
		needed = pl.decidePrune(&st)
	case s.isRemoved():
		needed = pl.decideRemoval(&st)
	default:
		needed = pl.decideUpsert(&st)
	}
	return st, needed
}

// decidePrune is for a live key that is ours and is not desired.
func (pl *planner) decidePrune(st *step) (needed bool) {
	s := st.slot
	if !s.prunable {
		// The set can never be deleted, as when it has become read-only. An owner
		// that no longer wants it deletes its marker and leaves the set.
		mayTouch := pl.policy.inScope(st.key) && (pl.policy.ApexNS || !st.key.isApexNS(pl.zone))
		if s.marks == nil || !mayTouch {
			return false
		}
		st.old = nil
	}
	st.pruned = true
	st.markerChanges = s.marks.deletions()
	pl.leaveToOthers(st, s.marks)
	return true
}

// decideRemoval is for a key that a Builder removes. Removing what is not there
// is no change, but a key that could never be removed is still reported.
func (pl *planner) decideRemoval(st *step) (needed bool) {
	s := st.slot
	hasOurMarker := s.marks != nil && pl.policy.owns(s)
	isValid := s.edit.err == nil && st.key.Name.Within(pl.zone) && !st.key.IsMarker()
	// As with another's whole set, what is only to be adopted cannot be removed.
	adopted := s.marks.shares().only(pl.policy.AdoptFrom).without(pl.policy.Owner)
	if adopted != nil {
		st.hold(errSharedBy(adopted))
	}
	isAbsent := s.live == nil || pl.policy.Share && s.marks.shares() != nil && s.marks.next == nil && adopted == nil
	if isAbsent && !hasOurMarker && isValid {
		return false
	}
	if pl.policy.owns(s) || !s.marks.anyShared() {
		st.hold(s.edit.check(pl.ownPart(s)))
	}
	st.hold(pl.checkAllowed(s))
	if st.key.isApexNS(pl.zone) {
		st.hold(holdf(ErrProtected, "the apex NS cannot be deleted"))
	}
	st.hold(pl.checkOwnedOrAdopted(s))
	if !pl.policy.owns(s) {
		st.unconditional = false // adopting must not overwrite anyone's change
	}
	st.markerChanges = s.marks.deletions()
	pl.leaveToOthers(st, s.marks)
	return true
}

// decideUpsert is for a key that is desired. The order of the holds is the order
// in which a user should hear of the reasons, as only the first is reported.
func (pl *planner) decideUpsert(st *step) (needed bool) {
	s := st.slot
	st.new = s.want
	if s.edit != nil && s.edit.err != nil {
		st.hold(s.edit.err)
		return true
	}
	// An export of the zone lists its markers, and applying it back is no error.
	if st.key.IsMarker() && pl.markers.contains(s.want) {
		return false
	}
	if pl.concernsShares(s) {
		return pl.decideShare(st)
	}
	if s.same {
		return pl.decideClaim(st)
	}
	normal, unsupported := pl.policy.normalize(s.want, s.live)
	if s.live != nil && s.live.equal(normal) {
		return pl.decideClaim(st)
	}
	st.new = normal
	st.hold(pl.checkAllowed(s))
	st.hold(unsupported)
	if err := normal.validate(); err != nil {
		// It was observed somewhere, as FromSpec would have refused it.
		st.hold(holdf(ErrInvalid, "%w", err))
	}
	st.hold(pl.checkOwnedOrAdopted(s))
	if s.edit != nil {
		st.hold(s.edit.check(s.live))
		st.unconditional = st.unconditional || s.edit.isBlind()
	}
	if st.held == nil {
		pl.requireMarker(st)
	}
	return true
}

// decideClaim is for a set that is already as desired. All that can be left to do
// is for an owner to mark it. A set that no plan may touch needs no marker, so
// that desiring the zone's SOA as it is does not fail.
func (pl *planner) decideClaim(st *step) (needed bool) {
	s := st.slot
	if pl.policy.Owner == "" || pl.policy.owns(s) && !pl.policy.renews(st.key) || pl.checkAllowed(s) != nil {
		return false
	}
	st.hold(pl.checkOwnedOrAdopted(s))
	if st.held == nil {
		pl.requireMarker(st)
	}
	st.old, st.new = nil, nil
	st.preconditions = []*RRSet{s.live}
	return true
}

// checkAllowed says why the policy does not allow touching the slot, whoever owns it.
func (pl *planner) checkAllowed(s *slot) error {
	key := s.key()
	if !key.Name.Within(pl.zone) {
		return holdf(ErrOutOfScope, "it is outside the zone %s", pl.zone)
	}
	for _, set := range []*RRSet{s.live, s.want} {
		if set == nil {
			continue
		}
		if why := pl.policy.whyUnmanaged(pl.zone, set); why != "" {
			return holdf(ErrProtected, "%s", why)
		}
	}
	if !pl.policy.inScope(key) {
		return holdf(ErrOutOfScope, "it is outside the policy's scope")
	}
	return nil
}

// normalize returns a desired set as the backend would list it, with what
// it inherits from live, which may be nil. On error it returns
// want as it is.
func (p *Policy) normalize(want, live *RRSet) (*RRSet, error) {
	set := want.withOneTTL().fillGaps(live)
	if p.KeepAttrs != nil && live != nil && live.extra != nil {
		set = set.inherit(*live, p.KeepAttrs)
	}
	if p.Rules.Complete != nil && live != nil && live.extra != nil {
		set = p.Rules.Complete(set, *live)
	}
	if p.Rules.Normalize != nil {
		var err error
		set, err = p.Rules.Normalize(set)
		if err != nil {
			return want, holdf(ErrUnsupported, "%w", err)
		}
		if set.Key() != want.Key() {
			return want, holdf(ErrUnsupported, "the backend would store it as %s", set.Key())
		}
	}
	// Most sets come back as they were, and need no copy on the heap.
	if set.extra == want.extra && set.equal(want) {
		return want, nil
	}
	return new(set), nil
}
