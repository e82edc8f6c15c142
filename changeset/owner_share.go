package changeset

// A shared set serves the union of its owners' shares. Every change of one rewrites the marker,
// on condition that both it and the set are as they were read. So whoever plans on a state that
// another has since changed gets a conflict, and no share is ever lost.

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// shares returns nil unless the list starts with the marker of a shared set.
func (m *mark) shares() shares {
	if m == nil || !m.isShared {
		return nil
	}
	marker, _ := m.set.Marker()
	return marker.shares
}

// concernsShares is for a desired key, which is to be shared or has been.
func (pl *planner) concernsShares(s *slot) bool {
	return s.marks.anyShared() && pl.policy.Owner != "" || pl.policy.Share && s.want.canBeShared()
}

func (m *mark) anyShared() bool { return m != nil && (m.isShared || m.next.anyShared()) }

// ownPart returns what a Builder's expectations are checked against.
func (pl *planner) ownPart(s *slot) *RRSet {
	return pointerTo(valueOf(s.live).ShareOf(pl.policy, s.marks.first()))
}

// decideShare is decideUpsert for a key that concernsShares.
func (pl *planner) decideShare(st *step) (needed bool) {
	s, p := st.slot, &pl.policy
	forbidden := pl.checkAllowed(s)
	if forbidden != nil && s.same {
		return false
	}
	own, unsupported := p.normalize(s.want, pl.ownPart(s))
	st.new, st.unconditional = own, false
	st.hold(cmp.Or(forbidden, unsupported))
	if err := own.validate(); err != nil {
		st.hold(holdf(ErrInvalid, "%w", err))
	}
	had, isShare := s.marks.shares(), p.Share && own.canBeShared()
	others := had.without(append([]string{p.Owner}, p.AdoptFrom...)...)
	st.hold(pl.checkMayShare(s, own, others, isShare))
	if s.edit != nil {
		st.hold(s.edit.check(pl.ownPart(s)))
	}
	if st.held != nil {
		return true
	}
	marker := Marker{Owner: p.Owner, Key: st.key}
	if isShare {
		marker = Marker{Key: st.key, shares: others.with(shareFor(p.Owner, own))}
		st.new = new(marker.shares.serve(own, own, s.live))
	}
	if isShare && slices.Equal(marker.shares, had) && valueOf(s.live).Equal(*st.new) && !p.renews(st.key) {
		return false
	}
	st.joins = s.live != nil && others != nil && had.of(p.Owner) == share{}
	pl.rewriteMarker(st, s.marks, marker)
	return true
}

func (pl *planner) checkMayShare(s *slot, own *RRSet, others shares, isShare bool) error {
	switch {
	case !s.marks.anyShared() && (s.marks == nil || s.marks.next == nil):
		return pl.checkOwnedOrAdopted(s)
	case s.marks.next != nil:
		return holdf(ErrNotOwned, "it has markers under several parents, and a shared set takes one")
	case others == nil:
		return nil
	case !isShare:
		return errSharedBy(others)
	case s.live != nil && !maps.Equal(s.live.extras().attrs, own.extras().attrs):
		return holdf(ErrConflict, "it is shared with %s, and has other attributes", others)
	}
	return nil
}

func errSharedBy(others shares) error {
	return narrower{fmt.Sprintf("%v: it is shared by %s", ErrNotOwned, others), &OwnerError{others[0].owner}}
}

// String names the owners.
func (all shares) String() string {
	names := make([]string, len(all))
	for i, s := range all {
		names[i] = fmt.Sprintf("%q", s.owner)
	}
	return strings.Join(names, ", ")
}

// leaveToOthers turns the deletion of a set that others share into the withdrawal of a share.
func (pl *planner) leaveToOthers(st *step, marks *mark) {
	if marks.shares() == nil || st.held != nil {
		return
	}
	st.unconditional = false
	others := marks.shares().without(pl.policy.Owner)
	if others == nil {
		return
	}
	if st.withdraws = st.old != nil; st.withdraws {
		st.new = pointerTo(others.serve(st.old, st.old))
	}
	pl.rewriteMarker(st, marks, Marker{Key: st.key, shares: others})
}

// rewriteMarker completes a step whose sets are known.
func (pl *planner) rewriteMarker(st *step, marks *mark, marker Marker) {
	c := Change{new: RRSet{name: pl.policy.MarkerKey(pl.zone, st.key).Name}}
	if marks != nil {
		old, _ := marks.set.Marker()
		c.old, c.new.name, marker.generation = *marks.set, marks.set.name, old.generation+1
	}
	c.new = marker.set(c.new.name)
	st.markerChanges = []Change{c}
	if st.new != nil && marker.shares != nil {
		st.hold(pl.policy.checkRoomForShares(st, marker))
	}
	if st.old != nil && st.new != nil && st.old.equal(st.new) {
		st.old, st.new, st.preconditions = nil, nil, []*RRSet{st.old}
	}
}

// checkRoomForShares lets a shared set grow only while it could still be rewritten whole. Otherwise
// a share that just fits might leave the others unable to change theirs, or to leave.
func (p *Policy) checkRoomForShares(st *step, marker Marker) error {
	c := st.markerChanges[0]
	marker.generation = math.MaxUint32 - 1 // the size is checked with the next
	longest := marker.set(c.new.name)
	if len(c.new.rdata) <= len(c.old.rdata) && len(st.new.rdata) <= len(valueOf(st.old).rdata) {
		return nil
	}
	_, err := p.normalize(st.new, nil)
	if _, markerErr := p.normalize(&longest, nil); err == nil && markerErr != nil {
		err = fmt.Errorf("its marker: %w", markerErr)
	}
	if err == nil {
		// A new TTL has every backend send all the values of both sides.
		changed := *st.new
		changed.ttl ^= 1
		err = p.Rules.sizeChecker()(Group{Changes: []Change{{old: *st.new, new: changed}, {old: longest, new: longest}}})
	}
	if err != nil {
		return fmt.Errorf("with %d owners the shared set would pass a limit: %w", len(marker.shares), err)
	}
	return nil
}
