package route53

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// A phase is a part of a request. Route 53 evaluates a batch in order: old sets
// must be gone before what conflicts with them comes, and an alias's target
// must be there before the alias.
type phase int

const (
	clearing phase = iota // the old halves of updates
	deleting
	writing
	checking // preconditions
	phases
)

// An action is one of Route 53's changes.
type action struct {
	phase phase
	verb  types.ChangeAction
	set   changeset.RRSet
}

// repeatsListing reports whether the set must be spelled as Route 53 listed it.
func (a action) repeatsListing() bool { return a.phase != writing }

func (a action) text() spelling {
	if a.repeatsListing() {
		return spellAsListed(a.set)
	}
	return spell(a.set)
}

// size returns the number of the values as they are sent, and of their characters.
func (a action) size() (values, chars int) {
	if o := a.set.Observation(); isAddress(a.set) && o.Origin == "" && o.ReadOnly == "" {
		return addressesSize(a.set)
	}
	texts := a.text().Values
	for _, text := range texts {
		chars += utf8.RuneCountInString(text)
	}
	return len(texts), chars
}

// eachAction is the one translation of a group, which both cost and encodeBatch use.
func eachAction(g changeset.Group, visit func(action)) {
	for _, c := range g.Changes {
		before, after := c.Old(), c.New()
		switch {
		case after.IsZero():
			visit(action{deleting, types.ChangeActionDelete, before})
		case !c.Conditional() && canUpsert(before, after):
			visit(action{writing, types.ChangeActionUpsert, after})
		case before.IsZero():
			visit(action{writing, types.ChangeActionCreate, after})
		default:
			visit(action{clearing, types.ChangeActionDelete, before})
			visit(action{writing, types.ChangeActionCreate, after})
		}
	}
	// The only way to check a set is to delete it and put it back.
	for _, set := range g.Guards {
		visit(action{checking, types.ChangeActionDelete, set})
		visit(action{checking, types.ChangeActionCreate, set})
	}
}

// canUpsert reports whether UPSERT is known to make this transition. Changes
// of routing, of a weighted set's TTL and to or from an alias need DELETE and
// CREATE, and so stay conditional.
func canUpsert(before, after changeset.RRSet) bool {
	if before.IsZero() {
		return true
	}
	was, is := before.Attrs(), after.Attrs()
	oldPolicy, oldSettings := routingOf(was)
	newPolicy, newSettings := routingOf(is)
	return oldPolicy == newPolicy && oldSettings == newSettings &&
		(was[attrAliasName] == "") == (is[attrAliasName] == "") &&
		(newPolicy != weighted || before.TTL() == after.TTL())
}

// cost counts as "Quotas" in the Developer Guide does: values as they are sent,
// an alias as one, and everything twice for an UPSERT.
func cost(g changeset.Group) changeset.Cost {
	var total changeset.Cost
	eachAction(g, func(a action) {
		times := 1
		if a.verb == types.ChangeActionUpsert {
			times = 2
		}
		values, chars := a.size()
		total.Changes += times
		total.Records += times * max(values, 1)
		total.Chars += times * chars
	})
	return total
}

func encodeBatch(batch changeset.Batch) ([]types.Change, error) {
	var byPhase [phases][]types.Change
	var unencodable error
	for _, g := range batch {
		eachAction(g, func(a action) {
			set, err := build(a.set, a.text())
			if err != nil {
				unencodable = &provider.Error{
					Kind: provider.ErrRejected, Err: fmt.Errorf("%s: %w", a.set.Key(), err),
					Keys: map[changeset.Key]error{a.set.Key(): nil},
				}
			}
			byPhase[a.phase] = append(byPhase[a.phase], types.Change{Action: a.verb, ResourceRecordSet: set})
		})
	}
	// Updates come targets first, and aliases are to be deleted first.
	slices.Reverse(byPhase[clearing])
	return slices.Concat(byPhase[:]...), unencodable
}
