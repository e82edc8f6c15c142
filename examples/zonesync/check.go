package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
	"github.com/dnsbatch/dnsbatch/examples/internal/target"
)

func (c command) check(ctx context.Context) error {
	var plan changeset.Changeset
	in, err := c.readFiles(ctx)
	if err == nil {
		if c.skipsAllForScope(in) {
			c.ui.warning(fmt.Sprintf("nothing in FILE is in --scope %s", c.scope))
		}
		plan, err = c.planOffline(in)
	}
	held, strictErr := heldResults(plan), c.checkStrict()
	if c.json {
		document := checkJSON{Zone: c.zone, Summary: plan.Summary(), Faults: faultsIn(err), Warnings: c.ui.warnings}
		for _, r := range held {
			document.Faults = append(document.Faults, problemJSON{Message: r.String()})
		}
		document.Faults = append(document.Faults, faultsIn(strictErr)...)
		err = errors.Join(err, printJSON(c.ui, document))
	} else if err == nil {
		c.ui.printResults(held)
		c.ui.printTotal(fmt.Sprintf("Check: %s; %s.", plan.Summary(), count(len(c.ui.warnings), "warning")))
	}
	return cmp.Or(err, c.explain(held), strictErr)
}

// planOffline plans against an empty zone or, for a change batch, one that has what it deletes.
func (c command) planOffline(in input) (plan changeset.Changeset, err error) {
	p := c.policy()
	if p.Rules, err = target.OfflineRules(c.where, c.zone); err != nil {
		return plan, err
	}
	if in.batch == nil {
		desired := in.desired(&p)
		return changeset.Diff(c.zone, nil, desired, p)
	}
	p.Adopt = p.Owner != "" // the markers of those sets are not known
	return in.batch.Edits().Diff(c.zone, assumedBy(in, p.Rules), p)
}

// assumedBy returns the sets that a change batch takes the zone to have: those that it
// deletes, and a delegation for each DS that it writes alone.
func assumedBy(in input, rules changeset.Rules) (current []changeset.RRSet) {
	isEdited := map[changeset.Key]bool{}
	for _, set := range slices.Concat(in.sets, in.batch.Delete) {
		isEdited[set.Key()] = true
	}
	for _, set := range in.sets {
		if name := set.Key().Name; set.Key().Type == changeset.DS && !isEdited[changeset.Key{Name: name, Type: changeset.NS}] {
			current = append(current, changeset.Must(changeset.New(name.String(), changeset.NS, 0, "ns.invalid.")))
		}
	}
	for _, set := range in.batch.Delete {
		if rules.Normalize != nil {
			if listed, unsupported := rules.Normalize(set); unsupported == nil {
				set = listed
			}
		}
		current = append(current, set)
	}
	return current
}

// faultsIn lists the errors that err joins.
func faultsIn(err error) []problemJSON {
	faults := []problemJSON{}
	if err == nil {
		return faults
	}
	for _, part := range joined(err) {
		list, ok := errors.AsType[*zonefile.Error](part)
		if !ok {
			faults = append(faults, problemJSON{Message: part.Error()})
			continue
		}
		for _, p := range list.Problems {
			faults = append(faults, newProblemJSON(p))
		}
	}
	return faults
}
