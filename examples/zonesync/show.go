package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/dnsbatch/dnsbatch/provider"
)

func (c command) show(ctx context.Context) error {
	file, err := c.loadAny(ctx, c.operands[0])
	c.noteKeysInPlace(file.Zones)
	if err == nil && c.showsUndo {
		err = c.previewUndo(file.Zones)
	}
	if err != nil {
		return err
	}
	all := runShownJSON{Zones: []shownJSON{}, Failures: file.Unplanned}
	var report provider.Report
	for _, journal := range file.Zones {
		plan := journal.Plan
		all.Zones = append(all.Zones, shownJSON{plan.Zone(), plan.Summary(), plan, plan.Shares(), journal.Results})
		all.Summary, report.Results = sum(all.Summary, plan.Summary()), append(report.Results, journal.Results...)
	}
	switch {
	case c.json && file.isOfFolder:
		return printJSON(c.ui, all)
	case c.json:
		return printJSON(c.ui, all.Zones[0])
	}
	c.printSaved(file, all, report)
	return nil
}

func (c command) printSaved(file savedFile, all runShownJSON, report provider.Report) {
	total := fmt.Sprintf("Plan: %s, in %s.", all.Summary, count(len(file.Zones), "zone"))
	printChanges := (*console).printZone
	if !file.isOfFolder && !c.markdown {
		total, printChanges = fmt.Sprintf("Plan: %s, in %s", all.Summary, file.Zones[0].Plan.Zone()), (*console).printChanges
	}
	printResults := func(ui *console) {
		if len(report.Results) > 0 {
			ui.printResults(notApplied(report.Results))
			ui.printTotal(fmt.Sprintf("Result: %d of %s applied.", report.Count(provider.Applied), count(len(report.Results), "key")))
		}
	}
	c.printPlan(total, func(ui *console) {
		ui.printUnplanned(file.Unplanned)
		for _, journal := range file.Zones {
			if printChanges(ui, journal.Plan); len(journal.Results) == 0 {
				ui.printResults(heldResults(journal.Plan))
			}
		}
		if c.markdown {
			printResults(ui)
		}
	})
	if !c.markdown {
		printResults(c.ui)
	}
}

// previewUndo puts each plan's undo in its place.
func (c command) previewUndo(run journals) error {
	if slices.ContainsFunc(run, lacksResults) {
		c.ui.note("the plan has no results, so this takes every key for applied, as undo --force does")
	}
	for i, journal := range run {
		if lacksResults(journal) {
			journal = journal.AssumeApplied()
		}
		plan, err := journal.PreviewUndo()
		if err != nil {
			return err
		}
		run[i] = provider.Journal{Plan: plan}
	}
	return nil
}
