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
)

const maxPlanSize = 256 << 20

// load reads a saved plan, with its results if it has them.
func (c command) load(ctx context.Context, path string) (provider.Journal, error) {
	journal, err := interruptible(ctx, func() (provider.Journal, error) { return c.readJournal(path, c.ui.in) })
	if err == nil && !c.zone.IsZero() && journal.Plan.Zone() != c.zone {
		err = fmt.Errorf("%s: the plan is for the zone %q, not %q", path, journal.Plan.Zone(), c.zone)
	}
	return journal, err
}

func (o *options) readJournal(path string, stdin io.Reader) (provider.Journal, error) {
	var journal provider.Journal
	r, name, err := open(path, stdin)
	if err != nil {
		return journal, err
	}
	defer r.Close() //nolint:errcheck // it is only read
	data, err := target.ReadAtMost(zonefile.UTF8(r), name, cmp.Or(o.where.Limit(), maxPlanSize))
	if err != nil {
		return journal, err
	}
	if err := json.Unmarshal(data, &journal); err != nil {
		return journal, fmt.Errorf("%s: %w (--plan takes what plan --out writes, and so do undo and show)", name, err)
	}
	return journal, nil
}
