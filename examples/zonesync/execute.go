package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// grace is how long a write in flight may take to finish after Ctrl-C, as the progress line says.
const grace = 5 * time.Second

// execute applies a plan, and fails unless every key landed.
func (c command) execute(ctx context.Context, client *provider.Client, plan changeset.Changeset) error {
	report, err := c.submit(ctx, client, plan)
	if errors.Is(err, errNothingChanged) {
		return err
	}
	saveErr := c.file.saveResults(journals{{Plan: plan, Results: report.Results}})
	return errors.Join(c.conclude(ctx, report, err), saveErr)
}

var errNothingChanged = errors.New("nothing was changed")

// submit shows a plan, saves it and applies it. It fails with errNothingChanged if it cannot
// do the first two, as changing a zone with no record of it would be worse than stopping.
func (c command) submit(ctx context.Context, client *provider.Client, plan changeset.Changeset) (provider.Report, error) {
	// Listing a large plan, encoding it and packing it each take about as long.
	var preparing sync.WaitGroup
	var estimate provider.Estimate
	if !c.json {
		preparing.Go(func() { c.ui.printChanges(plan) })
	}
	preparing.Go(func() { estimate = client.Estimate(plan) })
	err := c.file.encodeStart(journals{{Plan: plan}})
	if preparing.Wait(); err == nil {
		err = c.announce(plan, estimate)
	}
	if err != nil {
		return provider.Report{}, errors.Join(err, errNothingChanged)
	}
	m, options := c.ui.startMeter("applying", ctx.Done()), c.applyOptions()
	defer m.stop()
	options.Progress = m.followKeys(estimate.Requests > 1, options.Propagation)
	return client.Apply(ctx, plan, &options)
}

func (o *options) applyOptions() provider.ApplyOptions {
	if o.wait {
		return provider.ApplyOptions{Grace: grace, Propagation: o.waitTimeout}
	}
	return provider.ApplyOptions{Grace: grace}
}

func (c command) announce(plan changeset.Changeset, estimate provider.Estimate) error {
	if !c.json {
		c.ui.printTotal(planTotal(plan.Summary(), estimate))
	}
	if err := c.ui.flush(); err != nil {
		return err
	}
	return c.file.saveStart(journals{{Plan: plan}})
}

// conclude shows a report, and returns what is wrong with it. Err is that of Apply.
func (c command) conclude(ctx context.Context, report provider.Report, err error) error {
	return c.printOutcome(ctx, report, beyondKeys(report, err), func(runErr error) error {
		return printJSON(c.ui, newReportJSON(c.zone, report, runErr, c.ui.warnings))
	})
}

// beyondKeys returns what an Apply's error says that its results do not.
func beyondKeys(report provider.Report, err error) error {
	switch {
	case errors.Is(err, provider.ErrNotPropagated):
		return propagationError(err)
	case report.Count(provider.Applied) == len(report.Results):
		return err
	}
	return nil
}

func (c command) printOutcome(ctx context.Context, report provider.Report, runErr error, asJSON func(runErr error) error) error {
	undone := notApplied(report.Results)
	interrupted := len(undone) > 0 && ctx.Err() != nil
	listed := undone
	if interrupted {
		listed = report.Results
		runErr = fmt.Errorf("interrupted, with %d of %s applied", report.Count(provider.Applied), count(len(report.Results), "key"))
	}
	var printErr error
	if c.json {
		printErr = asJSON(runErr)
	} else {
		c.ui.printReport(report, listed)
	}
	if printErr != nil || c.ui.flush() != nil {
		c.ui.onStandardError(func(ui *console) { ui.printReport(report, listed) })
	}
	if keysErr := c.explain(undone); !interrupted {
		return errors.Join(keysErr, runErr, printErr)
	}
	return errors.Join(runErr, printErr)
}

// propagationError leaves out what Apply's error says of single keys.
func propagationError(err error) error {
	for _, part := range joined(err) {
		if errors.Is(part, provider.ErrNotPropagated) {
			return errors.New("the writes were accepted, but: " + part.Error()) // a cancellation here did change something
		}
	}
	return err
}
