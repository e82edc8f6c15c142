package changeset

// A prune takes the absence of a set from the input for a wish to delete it. This file says
// when that absence proves nothing: the set shows that another tool made it, or the input is
// a file that leaves it unsaid.

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

var (
	errACMEToken   = errors.New("it is an ACME client's token")
	errACMRecord   = errors.New("AWS Certificate Manager needs it to renew a certificate")
	errCannotState = errors.New("a zone file cannot state an alias, routing or a health check")
)

// spare drops the deletions of such sets, and reports whether there were any. The steps must
// then be sorted again.
func (pl *planner) spare() bool {
	if pl.policy.Prune == nil {
		return false
	}
	isForcedOut := map[*slot]bool{}
	for _, slots := range pl.sharedNames {
		for _, s := range pl.forcedOut(slots, isDeleted, anyStep) {
			isForcedOut[s] = true
		}
	}
	pl.steps = slices.DeleteFunc(pl.steps, func(st step) bool {
		if !st.pruned || !st.givesUp() {
			return false
		}
		why := pl.whySpared(st.slot)
		if isForcedOut[st.slot] {
			why = pl.whyAnotherTools(st.slot) // the file does say what the name is to be
		}
		if why != nil {
			pl.spared = append(pl.spared, Held{st.key, why})
			st.slot.step = nil
		}
		return why != nil
	})
	// Sets that no prune deletes must not make a mass deletion look smaller.
	pl.inScope -= len(pl.spared)
	return len(pl.spared) > 0
}

// whySpared is for a live set that is not desired. It returns nil if a prune may delete it.
func (pl *planner) whySpared(s *slot) error {
	return cmp.Or(pl.whyAnotherTools(s), pl.whyUnstated(s.live))
}

// whyAnotherTools leaves out the sets that have a marker, which says for certain whose they are.
func (pl *planner) whyAnotherTools(s *slot) error {
	if s.live == nil || s.marks != nil {
		return nil
	}
	switch set := s.live; {
	case set.typ == TXT && set.name.isACMEChallenge():
		return errACMEToken
	case set.typ == CNAME && strings.HasSuffix(set.rdata, "\x0facm-validations\x03aws\x00"):
		return errACMRecord
	}
	return pl.whyExternalDNS(s)
}

func (pl *planner) whyUnstated(live *RRSet) error {
	canStateAttrs := len(pl.gaps) == 0
	var reasons []string
	for g := range pl.gaps {
		canStateAttrs = canStateAttrs || g == nil || !g.Attrs || g.Aliases && live.isAlias() && live.extras().setID == ""
		if g != nil && g.Keys[live.Key()] != "" {
			reasons = append(reasons, g.Keys[live.Key()])
		}
	}
	if reasons != nil {
		return errors.New(slices.Min(reasons))
	}
	if e := live.extras(); !canStateAttrs && (e.setID != "" || e.attrs != nil) {
		return errCannotState
	}
	return nil
}

// checkWhole asks each file whether the prune's deletions show that it was cut.
func (pl *planner) checkWhole() error {
	if prune := pl.policy.Prune; prune == nil || prune.Force {
		return nil
	}
	var faults []error
	for g := range pl.gaps {
		if g == nil || g.CheckWhole == nil {
			continue
		}
		if err := g.CheckWhole(pl.prunedKeys()); err != nil {
			faults = append(faults, err)
		}
	}
	if faults == nil {
		return nil
	}
	return holdf(ErrGuarded, "%w", slices.MinFunc(faults, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) }))
}

func (pl *planner) prunedKeys() (keys []Key) {
	for st := range pl.allSteps() {
		if st.pruned && st.givesUp() {
			keys = append(keys, st.key)
		}
	}
	return keys
}
