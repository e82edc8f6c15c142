package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/examples/internal/target"
	"github.com/dnsbatch/dnsbatch/provider"
)

// A command is one run of a verb.
type command struct {
	*options
	ui     *console
	target *target.Target
	reads  *readMeter
	file   *planFile
}

func (c command) connect(ctx context.Context) (*provider.Client, error) {
	defer c.reads.start()()
	return c.target.Connect(ctx, c.zone, &provider.Options{OnRequest: c.reads.observe})
}

func (c command) plan(ctx context.Context) error {
	client, plan, err := c.planFiles(ctx)
	if err != nil {
		return err
	}
	if err := c.file.savePlan(journals{{Plan: plan}}); err != nil {
		return err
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
	stop := c.reads.start()
	plan, err := makePlan(client, ctx, c.owner)
	stop()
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

func (c command) planFiles(ctx context.Context) (client *provider.Client, plan changeset.Changeset, err error) {
	in, err := c.readFiles(ctx)
	if err = cmp.Or(err, c.checkStrict()); err != nil {
		return nil, plan, err
	}
	if client, err = c.connect(ctx); err != nil {
		return nil, plan, err
	}
	stop, p := c.reads.start(), c.policy()
	if in.batch != nil {
		plan, err = client.PlanEdits(ctx, in.batch.Edits(), p)
	} else {
		desired := in.desired(&p)
		plan, err = client.Plan(ctx, desired, p)
	}
	stop()
	if err != nil {
		return nil, plan, err
	}
	if c.skipsAllForScope(in) && plan.Summary() == (changeset.Summary{}) && plan.Undesired()+len(plan.Spared()) == 0 {
		return nil, plan, fmt.Errorf("--scope %s has nothing to manage, in FILE or in the zone; check its spelling", c.scope)
	}
	var notes planNotes
	notes.add(c.options, in, plan)
	notes.print(c.ui, "the zone has %s that FILE lacks")
	if in.batch != nil && len(plan.Groups()) > 1 {
		c.ui.note("the change batch is too large for one request, so it is split, and may land in part")
	}
	return client, plan, c.checkRegistryNotIgnored(plan)
}

// checkStrict is called before any request.
func (c command) checkStrict() error {
	if n := len(c.ui.warnings); c.strict && n > 0 {
		return fmt.Errorf("%s, which --strict takes for a fault", count(n, "warning"))
	}
	return nil
}

func (c command) resumePlan(ctx context.Context) (*provider.Client, changeset.Changeset, error) {
	journal, err := c.load(ctx, c.savedPlan)
	if err != nil {
		return nil, journal.Plan, err
	}
	client, err := c.connectFor(ctx, c.savedPlan, journal.Plan)
	return client, journal.Plan, err
}

// connectFor refuses another zone's plan before it is shown as if it were
// about to land. Apply would refuse it too.
func (c command) connectFor(ctx context.Context, path string, plan changeset.Changeset) (*provider.Client, error) {
	client, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	if err := client.Check(plan); err != nil {
		if plan.Credential() != client.Rules().Credential && c.where.View == "" {
			c.ui.hint("to plan with one key and apply with another, give both runs the same --view")
		}
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return client, nil
}

// preview shows a plan, and fails if it holds any key.
func (c command) preview(client *provider.Client, plan changeset.Changeset) error {
	held, estimate := heldResults(plan), client.Estimate(plan)
	if c.json {
		if err := printJSON(c.ui, newPlanJSON(plan, estimate, c.ui.warnings)); err != nil {
			return err
		}
	} else {
		c.printPlan(planTotal(plan.Summary(), estimate), func(ui *console) {
			ui.printChanges(plan)
			ui.printResults(held)
		})
	}
	return c.explain(held)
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
