package main

// A plan shows what changes. These notes say what does not, although the files and the zones differ.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// planNotes gather those of any number of zones.
type planNotes struct {
	spared, newTTLs keysByReason
	undesired       int
	// apex has the SOA and NS sets that differ, each as stated and as it is live.
	apex [][2]changeset.RRSet
}

func (n *planNotes) add(o *options, in input, plan changeset.Changeset) {
	for _, s := range plan.Spared() {
		if !in.unstated[s.Key] { // which has had its note
			n.spared.add(s.Key, s.Err.Error())
		}
	}
	n.undesired += plan.Undesired()
	for _, live := range plan.Apex() {
		i := slices.IndexFunc(in.skippedSets, func(set changeset.RRSet) bool { return set.Key() == live.Key() })
		if i >= 0 && o.whyOutOfScope(live.Key()) == "" && differs(in.skippedSets[i], live) {
			n.apex = append(n.apex, [2]changeset.RRSet{in.skippedSets[i], live})
		}
	}
	n.addNewTTLs(in.sets, plan)
}

// print is given the format for the count of undesired sets.
func (n *planNotes) print(ui *console, undesired string) {
	for _, line := range n.spared.lines() {
		ui.note("not pruned: " + line)
	}
	if n.undesired > 0 {
		ui.note(fmt.Sprintf(undesired, count(n.undesired, "set")) + "; only --prune deletes")
	}
	const named = 2
	for _, pair := range n.apex[:min(len(n.apex), named)] {
		ui.note(fmt.Sprintf("%s differs, and is not written: the zone has %s; FILE has %s", pair[1].Key(), describe(pair[1]), describe(pair[0])))
	}
	if len(n.apex) > named {
		ui.note(fmt.Sprintf("so do the SOA or the apex NS in %s", count(len(n.apex)-named, "more case")))
	}
	for _, line := range n.newTTLs.lines() {
		ui.note(line)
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

// addNewTTLs names the new sets whose TTL nobody has chosen.
func (n *planNotes) addNewTTLs(sets []changeset.RRSet, plan changeset.Changeset) {
	lacksTTL := map[changeset.Key]bool{}
	for _, set := range sets {
		if !set.HasTTL() {
			lacksTTL[set.Key()] = true
		}
	}
	if len(lacksTTL) == 0 {
		return
	}
	for _, change := range plan.Changes() {
		if lacksTTL[change.Key()] && len(change.Old().Values()) == 0 {
			n.newTTLs.add(change.Key(), fmt.Sprintf("no TTL is given, so a new set gets %d", change.New().TTL()))
		}
	}
}
