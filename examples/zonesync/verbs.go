package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
	"github.com/dnsbatch/dnsbatch/examples/internal/target"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/route53"
)

// grace is how long a write in flight may take to finish after Ctrl-C.
const grace = 5 * time.Second

// A command is one run of a verb.
type command struct {
	*options
	ui     *console
	target *target.Target
}

func (c command) connect(ctx context.Context) (*provider.Client, error) {
	return c.target.Connect(ctx, c.zone, nil)
}

func (c command) plan(ctx context.Context) error {
	if c.out != "" {
		if err := checkPlanPath(c.out, append([]string{c.where.KeyFile, c.where.CAFile}, c.files...)); err != nil {
			return fmt.Errorf("--out %s: %w", c.out, err)
		}
	}
	client, plan, err := c.planFiles(ctx)
	if err != nil {
		return err
	}
	if c.out != "" {
		if err := savePlan(c.out, plan); err != nil {
			return fmt.Errorf("--out %s: %w", c.out, err)
		}
	}
	if err := c.preview(client, plan); err != nil {
		return err
	}
	if c.detailedExitCode && plan.Len() > 0 {
		return errChanges
	}
	return nil
}

func (c command) apply(ctx context.Context) error {
	makePlan := c.planFiles
	if c.savedPlan != "" {
		makePlan = c.resumePlan
	}
	client, plan, err := makePlan(ctx)
	if err != nil {
		return err
	}
	return c.execute(ctx, client, plan)
}

// An ownerPlanner plans for all that an owner has.
type ownerPlanner func(client *provider.Client, ctx context.Context, owner string) (changeset.Changeset, error)

// actOnOwner is purge and release. Effect says what --yes does.
func (c command) actOnOwner(ctx context.Context, makePlan ownerPlanner, effect string) error {
	client, err := c.connect(ctx)
	if err != nil {
		return err
	}
	plan, err := makePlan(client, ctx, c.owner)
	if err != nil {
		return err
	}
	if plan.Summary() == (changeset.Summary{}) {
		c.ui.note(fmt.Sprintf("%q owns nothing in %s", c.owner, c.zone))
	}
	if c.yes {
		return c.execute(ctx, client, plan)
	}
	err = c.preview(client, plan)
	if plan.Len() > 0 {
		c.ui.note("this is a preview; --yes " + effect)
	}
	return err
}

func (c command) planFiles(ctx context.Context) (*provider.Client, changeset.Changeset, error) {
	in, err := interruptible(ctx, func() (input, error) { return readInput(c.zone, c.files, c.ui.in, c.policy()) })
	c.ui.warn(in.warnings)
	if err != nil {
		return nil, changeset.Changeset{}, err
	}
	onePage := slices.IndexFunc(in.warnings, func(w zonefile.Problem) bool { return errors.Is(w.Err, route53.ErrOnePage) })
	if onePage >= 0 && c.prune && !c.force {
		return nil, changeset.Changeset{}, fmt.Errorf("%s may lack sets; to prune against it all the same, add --force", in.warnings[onePage].File)
	}
	for _, note := range in.skipped.lines() {
		c.ui.note("skipped " + note)
	}
	client, err := c.connect(ctx)
	if err != nil {
		return nil, changeset.Changeset{}, err
	}
	plan, err := client.Plan(ctx, in.sets, c.policy())
	if err == nil && c.adopt {
		err = c.warnOfRegistry(ctx, client, plan)
	}
	return client, plan, err
}

// resumePlan refuses another zone's plan before it is shown as if it were
// about to land. Apply would refuse it too.
func (c command) resumePlan(ctx context.Context) (*provider.Client, changeset.Changeset, error) {
	plan, err := interruptible(ctx, func() (changeset.Changeset, error) { return loadPlan(c.savedPlan, c.ui.in) })
	if err != nil {
		return nil, plan, err
	}
	if plan.Zone() != c.zone {
		return nil, plan, fmt.Errorf("%s: the plan is for the zone %q, not %q", c.savedPlan, plan.Zone(), c.zone)
	}
	client, err := c.connect(ctx)
	if err != nil {
		return nil, plan, err
	}
	if err := client.Check(plan); err != nil {
		return nil, plan, fmt.Errorf("%s: %w", c.savedPlan, err)
	}
	// People do plan with a key that can only read, so this is no fault by itself.
	if then, now := plan.Credential(), client.Rules().Credential; then != "" && then != now && c.where.View == "" {
		c.ui.warning(fmt.Sprintf("the key differs: the plan was made with %q, and is applied with %q. If the server chooses a view by key, "+
			"it reaches another view; --view, for both plan and apply, would refuse that", then, now))
	}
	return client, plan, nil
}

// preview shows a plan, and fails if it holds any key.
func (c command) preview(client *provider.Client, plan changeset.Changeset) error {
	held, estimate := heldResults(plan), client.Estimate(plan)
	if c.json {
		if err := printJSON(c.ui, newPlanJSON(plan, estimate)); err != nil {
			return err
		}
	} else {
		c.ui.printChanges(plan)
		c.ui.printResults(held)
		c.ui.printTotal(planTotal(plan.Summary(), estimate))
	}
	return c.explain(held)
}

// execute applies a plan, and fails unless every key landed.
func (c command) execute(ctx context.Context, client *provider.Client, plan changeset.Changeset) error {
	// Packing and listing a large plan take about equally long.
	var estimate provider.Estimate
	var packing sync.WaitGroup
	packing.Go(func() { estimate = client.Estimate(plan) })
	if !c.json {
		c.ui.printChanges(plan)
	}
	packing.Wait()
	if !c.json {
		c.ui.printTotal(planTotal(plan.Summary(), estimate))
	}
	// Changing a zone with no record of it would be worse than stopping.
	if err := c.ui.flush(); err != nil {
		return err
	}

	options := provider.ApplyOptions{Grace: grace}
	if c.wait {
		options.Propagation = c.waitTimeout
	}
	meter := startMeter(ctx, c.ui, estimate.Requests, options.Propagation)
	options.Progress = meter.update
	report, err := client.Apply(ctx, plan, &options)
	meter.stop()

	undone := notApplied(report.Results)
	interrupted := len(undone) > 0 && ctx.Err() != nil
	var runErr error
	switch {
	case interrupted:
		runErr = fmt.Errorf("interrupted, with %d of %s applied", report.Count(provider.Applied), count(len(report.Results), "key"))
	case errors.Is(err, provider.ErrNotPropagated):
		runErr = propagationError(err)
	case len(undone) == 0:
		runErr = err
	}
	switch {
	case c.json:
		if err := printJSON(c.ui, newReportJSON(c.zone, report, runErr)); err != nil {
			return err
		}
	case interrupted:
		c.ui.printResults(report.Results)
	default:
		c.ui.printResults(undone)
	}
	if !c.json && len(report.Results) > 0 {
		c.ui.printTotal("Result: " + report.String() + ".")
	}
	if keysErr := c.explain(undone); !interrupted {
		return errors.Join(keysErr, runErr)
	}
	return runErr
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

// interruptible lets Ctrl-C end a read that blocks, as one of a terminal does.
func interruptible[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var value, zero T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return zero, ctx.Err()
	}
}
