package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// applyGuard holds a mass deletion, as external-dns asks for one whenever a source comes
// up empty.
func (j *job) applyGuard() {
	deletions := slices.DeleteFunc(slices.Clone(j.units), func(u *unit) bool { return u.action != remove || !j.isOpen(u) })
	if len(deletions) == 0 || j.zone.options.force {
		return
	}
	isExempt := j.exemptKeys()
	deletions = slices.DeleteFunc(deletions, func(u *unit) bool {
		return !slices.ContainsFunc(u.records, func(e edit) bool { return !isExempt[e.key] })
	})
	if len(deletions) == 0 {
		return
	}
	// Unlike a prune's, these are named one by one, so a few may be all that the owner has.
	owned := max(j.zone.countOwned(deletions[0].records[0].Labels["owner"]), len(deletions))
	if (changeset.Prune{}).Check(len(deletions), owned+1) == nil {
		return
	}
	err := fmt.Errorf("%w: this would delete %d of %d records, more than 10 and more than 30%%; if that is meant, restart with --force",
		changeset.ErrGuarded, len(deletions), owned)
	for _, u := range deletions {
		j.fail(u, err)
	}
}

// exemptKeys asks the planner which deletions make way for a new record. It plans the job as
// a prune of the keys that are edited, only to hear what that prune's guard would count.
func (j *job) exemptKeys() map[changeset.Key]bool {
	isEdited := map[changeset.Key]bool{}
	var desired []changeset.RRSet
	for u, writes := range j.writes {
		for _, w := range writes[:len(u.records)] {
			isEdited[w.key] = true
			if !w.set.IsZero() {
				desired = append(desired, w.set)
			}
		}
	}
	// A prune would spare the records that external-dns' own TXTs claim, and not count them.
	records := slices.DeleteFunc(slices.Clone(j.zone.sets()), func(set changeset.RRSet) bool {
		return set.Key().Type == changeset.TXT && !isEdited[set.Key()]
	})
	var isExempt map[changeset.Key]bool
	// After an error nothing is exempt, and the write's own plan reports it.
	plan, _ := changeset.Diff(j.zone.name, records, desired, changeset.Policy{
		Rules: j.zone.client.Rules(), Scope: func(key changeset.Key) bool { return isEdited[key] }, Prune: &changeset.Prune{},
		DeleteGuard: func(pruning changeset.Pruning) []changeset.Held {
			isExempt = maps.Clone(isEdited)
			for _, key := range pruning.Deleted {
				delete(isExempt, key)
			}
			return nil
		},
	})
	for _, spared := range plan.Spared() {
		delete(isExempt, spared.Key)
	}
	return isExempt
}

// countOwned counts the owner's registry TXTs. If it finds none, as when they are encrypted
// or there is no registry, it counts all the other sets.
func (z *zone) countOwned(owner string) int {
	owned, others := 0, 0
	for _, set := range z.sets() {
		switch texts := set.Texts(); {
		case slices.ContainsFunc(texts, func(text string) bool { return isRegistryText(text) && registryOwner(text) == owner }):
			owned++
		case texts == nil && (changeset.Policy{}).CheckManaged(z.name, set) == nil:
			others++
		}
	}
	// In two forms, a record has two TXTs.
	if owned == 0 || owned > others {
		return others
	}
	return owned
}
