package main

// A plan shows what changes. These notes say what does not, although FILE and the zone differ.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
)

func (c command) noteWhatStays(in input, plan changeset.Changeset) {
	var spared keysByReason
	for _, s := range plan.Spared() {
		if !in.unstated[s.Key] { // which has had its note
			spared.add(s.Key, s.Err.Error())
		}
	}
	for _, line := range spared.lines() {
		c.ui.note("not pruned: " + line)
	}
	if n := plan.Undesired(); n > 0 {
		c.ui.note(fmt.Sprintf("the zone has %s that FILE lacks; only --prune deletes", count(n, "set")))
	}
	for _, live := range plan.Apex() {
		i := slices.IndexFunc(in.skippedSets, func(set changeset.RRSet) bool { return set.Key() == live.Key() })
		if i >= 0 && c.whyOutOfScope(live.Key()) == "" && differs(in.skippedSets[i], live) {
			c.ui.note(fmt.Sprintf("%s differs, and is not written: the zone has %s; FILE has %s", live.Key(), describe(live), describe(in.skippedSets[i])))
		}
	}
}

// differs passes over an SOA's serial, which moves with every change.
func differs(stated, live changeset.RRSet) bool {
	fields := func(set changeset.RRSet) []string {
		const serialAt = 2
		words := strings.Fields(strings.Join(set.Values(), " "))
		if set.Key().Type == changeset.SOA && len(words) > serialAt {
			words[serialAt] = ""
		}
		return words
	}
	return stated.HasTTL() && stated.TTL() != live.TTL() || !slices.Equal(fields(stated), fields(live))
}

func describe(set changeset.RRSet) string {
	return fmt.Sprintf("TTL %d %s", set.TTL(), strings.Join(set.Values(), ", "))
}

// noteNewTTLs names the new sets whose TTL nobody has chosen.
func (c command) noteNewTTLs(sets []changeset.RRSet, plan changeset.Changeset) {
	lacksTTL := map[changeset.Key]bool{}
	for _, set := range sets {
		if !set.HasTTL() {
			lacksTTL[set.Key()] = true
		}
	}
	if len(lacksTTL) == 0 {
		return
	}
	var created keysByReason
	for _, change := range plan.Changes() {
		if lacksTTL[change.Key()] && len(change.Old().Values()) == 0 {
			created.add(change.Key(), fmt.Sprintf("no TTL is given, so a new set gets %d", change.New().TTL()))
		}
	}
	for _, line := range created.lines() {
		c.ui.note(line)
	}
}
