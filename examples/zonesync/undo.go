package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

func lacksResults(journal provider.Journal) bool {
	return len(journal.Results) == 0 && journal.Plan.Len() > 0
}

func hasKeysInPlace(journal provider.Journal) bool {
	return slices.ContainsFunc(journal.Results, func(r provider.Result) bool { return r.WasInPlace })
}

func (c command) noteKeysInPlace(run journals) {
	if slices.ContainsFunc(run, hasKeysInPlace) {
		c.ui.note("an undo holds the keys that were in place before this run; --force takes them back too, whoever wrote them")
	}
}

// prepareUndo takes for applied, under --force, the keys that the run is not known to have written.
func (c command) prepareUndo(run journals) error {
	path, changes, isOverwritten := c.operands[0], 0, false
	for i, journal := range run {
		if lacksResults(journal) && !c.force {
			return fmt.Errorf("%s has no results, as it is from plan or from an apply that was killed; "+
				"--force takes back every key that is as the plan wanted it", path)
		} else if c.force {
			run[i] = journal.AssumeApplied()
		}
		changes += journal.Plan.Len()
		isOverwritten = isOverwritten || slices.ContainsFunc(journal.Plan.Changes(), func(change changeset.Change) bool { return !change.Conditional() })
	}
	if old := followLinks(path) + oldSuffix; exists(old) && !slices.ContainsFunc(run, mayHaveLanded) {
		return fmt.Errorf("the last run that wrote %s changed nothing; to take back the one before it, undo %s", path, old)
	} else if exists(old) {
		c.ui.note(fmt.Sprintf("this takes back only the last run that wrote %s; for the one before it, even if that was killed, undo %s", path, old))
	}
	c.noteKeysInPlace(run)
	if changes == 0 {
		c.ui.note(path + " has no changes to take back")
	}
	if isOverwritten {
		c.ui.warning("the plan was made with --overwrite, so the sets go back to what it read, and not to what anyone wrote before it was applied")
	}
	return nil
}

func (c command) undo(ctx context.Context) error {
	path := c.operands[0]
	file, err := c.loadAny(ctx, path)
	if err == nil {
		err = c.prepareUndo(file.Zones)
	}
	if err != nil {
		return err
	}
	journal := file.Zones[0]
	client, err := c.connectFor(ctx, path, journal.Plan)
	if err != nil {
		return err
	}
	stop := c.reads.start()
	plan, err := client.PlanUndo(ctx, journal)
	stop()
	if err != nil {
		return err
	}
	return c.execute(ctx, client, plan)
}
