package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
	"github.com/dnsbatch/dnsbatch/examples/internal/target"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/account"
)

const maxPlanSize, maxPlanChanges = 256 << 20, 1_000_000

// A savedFile is the plans of a run, with their results if it has them.
type savedFile struct {
	account.Run
	// isOfFolder tells a run that happens to have one zone from the plan of --zone.
	isOfFolder bool
}

func (c command) loadAny(ctx context.Context, path string) (savedFile, error) {
	file, err := interruptible(ctx, func() (savedFile, error) { return c.readSaved(path, c.ui.in) })
	switch {
	case err != nil || c.zone.IsZero():
	case file.isOfFolder:
		err = fmt.Errorf("%s is for the zones of a folder: leave out --zone", path)
	case file.Zones[0].Plan.Zone() != c.zone:
		err = fmt.Errorf("%s: the plan is for the zone %q, not %q", path, file.Zones[0].Plan.Zone(), c.zone)
	}
	return file, err
}

// load is for a run with --zone.
func (c command) load(ctx context.Context, path string) (provider.Journal, error) {
	file, err := c.loadAny(ctx, path)
	if err != nil {
		return provider.Journal{}, err
	}
	return file.Zones[0], nil
}

func (o *options) readSaved(path string, stdin io.Reader) (file savedFile, err error) {
	r, name, err := open(path, stdin)
	if err != nil {
		return file, err
	}
	defer r.Close() //nolint:errcheck // it is only read
	data, err := target.ReadAtMost(zonefile.UTF8(r), name, cmp.Or(o.where.Limit(), maxPlanSize))
	if err != nil {
		return file, err
	}
	var head struct{ RunVersion int }
	if err = json.Unmarshal(data, &head); err == nil {
		file.isOfFolder, err = head.RunVersion > 0, file.UnmarshalJSON(data)
	}
	if err != nil {
		return savedFile{}, fmt.Errorf("%s: %w (--plan takes what plan --out writes, and so do undo and show)", name, err)
	}
	return file, nil
}
