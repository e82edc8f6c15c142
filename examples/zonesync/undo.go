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

func (c command) undo(ctx context.Context) error {
	path := c.operands[0]
	journal, err := c.load(ctx, path)
	if err != nil {
		return err
	}
	if lacksResults(journal) {
		if !c.force {
			return fmt.Errorf("%s has no results, as it is from plan or from an apply that was killed; "+
				"--force takes back every key that is as the plan wanted it", path)
		}
		journal = journal.AssumeApplied()
	}
	if old := followLinks(path) + oldSuffix; exists(old) && !mayHaveLanded(journal) {
		return fmt.Errorf("the last run that wrote %s changed nothing; to take back the one before it, undo %s", path, old)
	}
	if journal.Plan.Len() == 0 {
		c.ui.note(path + " has no changes to take back")
	}
	if slices.ContainsFunc(journal.Plan.Changes(), func(change changeset.Change) bool { return !change.Conditional() }) {
		c.ui.warning("the plan was made with --overwrite, so the sets go back to what it read, and not to what anyone wrote before it was applied")
	}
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

func (c command) show(ctx context.Context) error {
	journal, err := c.load(ctx, c.operands[0])
	if err != nil {
		return err
	}
	if c.showsUndo {
		if journal, err = c.previewUndo(journal); err != nil {
			return err
		}
	}
	plan := journal.Plan
	if c.json {
		return printJSON(c.ui, shownJSON{plan.Zone(), plan.Summary(), plan, plan.Shares(), journal.Results})
	}
	c.ui.printChanges(plan)
	if len(journal.Results) == 0 {
		c.ui.printResults(heldResults(plan))
	}
	c.ui.printTotal(fmt.Sprintf("Plan: %s, in %s", plan.Summary(), plan.Zone()))
	if report := (provider.Report{Results: journal.Results}); len(journal.Results) > 0 {
		c.ui.printResults(notApplied(report.Results))
		c.ui.printTotal(fmt.Sprintf("Result: %d of %s applied.", report.Count(provider.Applied), count(len(report.Results), "key")))
	}
	return nil
}

func (c command) previewUndo(journal provider.Journal) (provider.Journal, error) {
	if lacksResults(journal) {
		c.ui.note("the plan has no results, so this takes every key for applied, as undo --force does")
		journal = journal.AssumeApplied()
	}
	plan, err := journal.PreviewUndo()
	return provider.Journal{Plan: plan}, err
}
