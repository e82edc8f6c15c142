package main

// Without --zone, a verb works on many zones: those of a folder, of a saved run, or of the account.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/account"
)

// An estate is a command on many zones.
type estate struct {
	command
	account *account.Account
}

func (c command) runOnEstate(ctx context.Context) error {
	zones, err := c.target.Account(ctx, nil)
	if err != nil {
		return err
	}
	e := estate{c, zones}
	makePlans := e.planFolder
	switch {
	case c.verb == verbZones:
		return e.listZones(ctx)
	case c.verb == verbExport:
		return e.exportAll(ctx)
	case c.verb == verbUndo:
		makePlans = e.planUndo
	case c.savedPlan != "":
		makePlans = e.resume
	}
	outcomes, err := makePlans(ctx)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	e.file.unplanned = account.RunOf(outcomes).Unplanned
	if c.verb == verbPlan {
		return e.preview(outcomes)
	}
	return e.execute(ctx, outcomes)
}

func (e estate) whileReading(read func(*account.RunOptions) ([]account.Outcome, error)) ([]account.Outcome, error) {
	m := e.ui.startMeter("finding the zones", nil)
	defer m.stop()
	return read(&account.RunOptions{Progress: m.followZones("read", 0)})
}

func (e estate) resume(ctx context.Context) ([]account.Outcome, error) {
	file, err := e.loadAny(ctx, e.savedPlan)
	if err != nil {
		return nil, err
	}
	return e.whileReading(func(*account.RunOptions) ([]account.Outcome, error) { return e.account.Check(ctx, file.Run) })
}

func (e estate) planUndo(ctx context.Context) ([]account.Outcome, error) {
	file, err := e.loadAny(ctx, e.operands[0])
	if err == nil {
		err = e.prepareUndo(file.Zones)
	}
	if err != nil {
		return nil, err
	}
	return e.whileReading(func(o *account.RunOptions) ([]account.Outcome, error) {
		if _, foreign := e.account.Check(ctx, file.Run); foreign != nil {
			return nil, foreign
		}
		return e.account.PlanUndo(ctx, file.Run, o)
	})
}

func sum(a, b changeset.Summary) changeset.Summary {
	return changeset.Summary{
		Create: a.Create + b.Create, Update: a.Update + b.Update, Delete: a.Delete + b.Delete,
		Ownership: a.Ownership + b.Ownership, Held: a.Held + b.Held,
	}
}

// describePlans has the zones that are not quiet, and the totals.
func (e estate) describePlans(outcomes []account.Outcome) (all runPlanJSON, held []provider.Result) {
	all = runPlanJSON{Zones: []planJSON{}, Warnings: e.ui.warnings}
	for _, zone := range outcomes {
		switch {
		case zone.Err != nil:
			all.Failures = append(all.Failures, account.Failure{Zone: zone.Zone, Error: zone.Err.Error()})
		case zone.Plan.Summary() == (changeset.Summary{}):
			all.Unchanged++
		default:
			one := newPlanJSON(zone.Plan, zone.Client.Estimate(zone.Plan), nil)
			all.Zones, held = append(all.Zones, one), append(held, heldResults(zone.Plan)...)
			all.Summary, all.Requests, all.LeastSeconds = sum(all.Summary, one.Summary), all.Requests+one.Requests, all.LeastSeconds+one.LeastSeconds
		}
	}
	return all, held
}

func (p runPlanJSON) total() string {
	zones := count(len(p.Zones)+len(p.Failures)+p.Unchanged, "zone")
	text := fmt.Sprintf("Plan: %s, in %s", p.Summary, zones)
	if len(p.Zones) > 0 {
		least := roughly(time.Duration(p.LeastSeconds * float64(time.Second)))
		text = fmt.Sprintf("Plan: %s, in %d of %s; %s, at least %s", p.Summary, len(p.Zones), zones, count(p.Requests, "request"), least)
	}
	if len(p.Failures) > 0 {
		text += fmt.Sprintf("; %s could not be planned", count(len(p.Failures), "zone"))
	}
	return text + "."
}

func (e estate) preview(outcomes []account.Outcome) error {
	if err := e.file.savePlan(account.RunOf(outcomes).Zones); err != nil {
		return err
	}
	all, held := e.describePlans(outcomes)
	var printErr error
	if e.json {
		printErr = printJSON(e.ui, all)
	} else {
		e.printPlan(all.total(), func(ui *console) {
			ui.printUnplanned(all.Failures)
			for _, zone := range all.Zones {
				ui.printZone(zone.Plan)
				ui.printResults(heldResults(zone.Plan))
			}
		})
	}
	if err := errors.Join(printErr, e.explain(held), zoneErrors(outcomes)); err != nil {
		return err
	}
	if e.detailedExitCode && len(all.Zones) > 0 {
		return errChanges
	}
	return nil
}

func (e estate) execute(ctx context.Context, planned []account.Outcome) error {
	run := account.RunOf(planned).Zones
	if all, _ := e.describePlans(planned); !e.json {
		for _, zone := range all.Zones {
			e.ui.printZone(zone.Plan)
		}
		e.ui.printTotal(all.total())
	}
	err := cmp.Or(e.ui.flush(), e.file.encodeStart(run))
	if err == nil {
		err = e.file.saveStart(run)
	}
	if err != nil {
		return errors.Join(err, errNothingChanged)
	}
	m, options := e.ui.startMeter("applying", ctx.Done()), e.applyOptions()
	outcomes := account.Apply(ctx, planned, &account.RunOptions{Apply: options, Progress: m.followZones("applied", options.Propagation)})
	m.stop()
	saveErr := e.file.saveResults(account.RunOf(outcomes).Zones)
	return errors.Join(e.concludeAll(ctx, outcomes), saveErr)
}

func (e estate) concludeAll(ctx context.Context, outcomes []account.Outcome) error {
	var whole provider.Report
	var reports []reportJSON
	outcomes = slices.Clone(outcomes)
	for i, zone := range outcomes {
		whole.Results, whole.Requests = append(whole.Results, zone.Report.Results...), whole.Requests+zone.Report.Requests
		outcomes[i].Err = beyondKeys(zone.Report, zone.Err)
		if len(zone.Report.Results) > 0 || outcomes[i].Err != nil {
			reports = append(reports, newReportJSON(zone.Zone, zone.Report, outcomes[i].Err, nil))
		}
	}
	failures := zoneErrors(outcomes)
	if failures != nil && ctx.Err() != nil {
		failures = errors.New("interrupted, once all the keys were applied") // and so not one that changed nothing
	}
	return e.printOutcome(ctx, whole, failures, func(runErr error) error {
		total := newReportJSON(changeset.Name{}, whole, runErr, nil)
		return printJSON(e.ui, runReportJSON{total.Summary, total.Requests, append([]reportJSON{}, reports...), total.Error, e.ui.warnings})
	})
}

// zoneErrors names only the first few, as one cause may fail hundreds.
func zoneErrors(outcomes []account.Outcome) error {
	const named = 10
	var errs []error
	for _, zone := range outcomes {
		if zone.Err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", zone.Zone, zone.Err))
		}
	}
	if len(errs) > named {
		errs = append(errs[:named], fmt.Errorf("and %s failed", count(len(errs)-named, "more zone")))
	}
	return errors.Join(errs...)
}
