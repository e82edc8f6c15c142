package main

import (
	"fmt"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// applyGuard holds a mass deletion, as external-dns asks for one whenever a source comes
// up empty. Records that make way for another at their name are exempt.
func (j *job) applyGuard() {
	created := map[changeset.Name][]edit{}
	for _, u := range j.units {
		if u.action == create {
			created[u.name()] = append(created[u.name()], u.records...)
		}
	}
	deletions := slices.DeleteFunc(slices.Clone(j.units), func(u *unit) bool {
		return u.action != remove || !j.isOpen(u) || slices.ContainsFunc(created[u.name()], u.records[0].makesWayFor)
	})
	if len(deletions) == 0 || j.zone.options.force {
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

// makesWayFor reports a swap to or from a CNAME, between addresses, or between routed sets.
func (e edit) makesWayFor(next edit) bool {
	isAddress := func(e edit) bool { return e.key.Type == changeset.A || e.key.Type == changeset.AAAA }
	return e.key.Type == next.key.Type || e.key.Type == changeset.CNAME || next.key.Type == changeset.CNAME || isAddress(e) && isAddress(next)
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
