package main

// Every file of a folder is read and checked before anything is written.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/account"
)

// A zoneInput is what a folder says of one zone, and the command that it would be by itself.
type zoneInput struct {
	command
	input
	// offline is its plan against an empty zone.
	offline changeset.Summary
}

// readFolder asks isZone about the files that may be no zone's, once all the others have passed.
func (c command) readFolder(ctx context.Context, isZone func(zoneFile) (bool, error)) ([]zoneInput, error) {
	files, notes, err := filesIn(c.operands[0])
	for _, note := range notes {
		c.ui.note(note)
	}
	var inputs []zoneInput
	read := func(file zoneFile) {
		in, bad := c.readZone(ctx, file)
		inputs, err = append(inputs, in), errors.Join(err, bad)
	}
	for _, file := range files {
		if !file.mayBeNoZone() && !file.hasTwoFiles() && ctx.Err() == nil {
			read(file)
		}
	}
	for _, file := range files {
		if file.mayBeNoZone() && err == nil {
			var isOne bool
			if isOne, err = isZone(file); isOne {
				read(file)
			}
		}
	}
	if err == nil && inputs == nil {
		err = fmt.Errorf("%s has no zone's file: each is named ZONE.zone, ZONE.json or ZONE.yaml", c.operands[0])
	}
	return inputs, cmp.Or(ctx.Err(), err)
}

func (c command) readZone(ctx context.Context, file zoneFile) (z zoneInput, err error) {
	if file.hasTwoFiles() {
		return z, file.errTwoFiles()
	}
	o := *c.options
	o.zone, o.operands = file.zone, file.paths
	if err = o.completeForZone(); err != nil {
		return z, err
	}
	z.command = c
	z.options = &o
	if z.input, err = z.readQuietly(ctx); err != nil {
		return z, err
	}
	if z.batch != nil {
		return z, fmt.Errorf("%s is a change batch, and not a whole zone: apply it with --zone", file.paths[0])
	}
	plan, err := z.planOffline(z.input)
	z.offline = plan.Summary()
	for _, r := range heldResults(plan) {
		err = errors.Join(err, errors.New(file.paths[0]+": "+r.String()))
	}
	return z, err
}

func (c command) checkFolder(ctx context.Context) error {
	inputs, err := c.readFolder(ctx, func(file zoneFile) (bool, error) {
		isOne := filepath.Ext(file.paths[0]) == ".zone"
		if !isOne {
			c.ui.note(fmt.Sprintf("skipped %s, as only the provider can tell whether a zone has that name", file.paths[0]))
		}
		return isOne, nil
	})
	var total changeset.Summary
	for _, z := range inputs {
		total = sum(total, z.offline)
	}
	if err == nil {
		c.noteSkipped(inputs)
		err = c.checkStrict()
	}
	if c.json {
		return errors.Join(err, printJSON(c.ui, checkJSON{Zones: len(inputs), Summary: total, Faults: faultsIn(err), Warnings: c.ui.warnings}))
	}
	if err == nil {
		c.ui.printTotal(fmt.Sprintf("Check: %s, in %s; %s.", total, count(len(inputs), "zone"), count(len(c.ui.warnings), "warning")))
	}
	return err
}

// noteSkipped takes one line for each reason, however many zones have it.
func (c command) noteSkipped(inputs []zoneInput) {
	var skipped keysByReason
	for _, z := range inputs {
		skipped.addAll(z.skipped)
	}
	for _, line := range skipped.lines() {
		c.ui.note("skipped " + line)
	}
}

func (e estate) planFolder(ctx context.Context) ([]account.Outcome, error) {
	inputs, err := e.readFolder(ctx, func(file zoneFile) (bool, error) {
		_, err := e.account.Open(ctx, file.zone)
		if errors.Is(err, provider.ErrNoZone) {
			e.ui.note(fmt.Sprintf("skipped %s, as no zone has that name", file.paths[0]))
			return false, nil
		}
		return err == nil, err
	})
	if err = cmp.Or(err, e.checkStrict()); err != nil {
		return nil, err
	}
	e.noteSkipped(inputs)
	desired := make([]account.Desired, len(inputs))
	for i, z := range inputs {
		desired[i] = account.Desired{Zone: z.zone, Policy: z.policy()}
		desired[i].Sets = z.desired(&desired[i].Policy)
	}
	outcomes, err := e.whileReading(func(o *account.RunOptions) ([]account.Outcome, error) { return e.account.Plan(ctx, desired, o) })
	var notes planNotes
	for i, zone := range outcomes {
		notes.add(inputs[i].options, inputs[i].input, zone.Plan)
		err = errors.Join(err, inputs[i].checkRegistryNotIgnored(zone.Plan))
		if errors.Is(zone.Err, changeset.ErrGuarded) { // the file seems to be cut
			err = errors.Join(err, fmt.Errorf("%s: %w", zone.Zone, zone.Err))
		}
	}
	if err = cmp.Or(ctx.Err(), err); err == nil {
		notes.print(e.ui, "the zones have %s that their files lack")
	}
	return outcomes, err
}
