package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/backoff"
)

// Update reads the set at key, passes it to change, and writes the result on
// condition that the set is still as it was read. If another writer came
// between, it starts again, so change may run several times. The zero RRSet
// stands for no set, both ways. Update ignores p's Prune and Overwrite.
//
// When a write's outcome stays unknown, Update returns that error and does not
// start again, as that could make the change twice.
func (c *Client) Update(ctx context.Context, key changeset.Key, p changeset.Policy, change func(changeset.RRSet) (changeset.RRSet, error), o *ApplyOptions) error {
	if change == nil {
		return errors.New("no function to make the change")
	}
	p.Overwrite = false
	// Conflicts over a set that stays the same are not another writer's doing.
	const maxRepeats = 5
	var previous changeset.RRSet
	for attempt, repeats := 1, 0; ; attempt++ {
		plan, err := c.planUpdate(ctx, key, p, change)
		if err != nil {
			return err
		}
		report, err := c.Apply(ctx, plan, o)
		if report.Count(Failed) == 0 || !errors.Is(err, ErrConflict) {
			return err
		}
		changes := plan.Changes()
		if i := slices.IndexFunc(changes, func(c changeset.Change) bool { return c.Key() == key }); i >= 0 && !changes[i].Old().Equal(previous) {
			previous, repeats = changes[i].Old(), 0
		}
		if repeats++; attempt >= c.options.MaxBusyAttempts || repeats >= maxRepeats {
			return fmt.Errorf("gave up after attempt %d: %w", attempt, err)
		}
		if ended := backoff.Sleep(ctx, c.delay(attempt, nil)); ended != nil {
			return interrupted(ended, err)
		}
	}
}

func (c *Client) planUpdate(ctx context.Context, key changeset.Key, p changeset.Policy, change func(changeset.RRSet) (changeset.RRSet, error)) (changeset.Changeset, error) {
	// A removal needs all that an upsert does.
	edits := new(changeset.Builder).RemoveKey(key)
	current, err := c.readForEdits(ctx, edits, p)
	if err != nil {
		return changeset.Changeset{}, err
	}
	set, err := change(byKey(current)[key])
	switch {
	case err != nil:
		return changeset.Changeset{}, err
	case set.IsZero():
	case set.Key() != key:
		return changeset.Changeset{}, fmt.Errorf("updating %s: the new set is %s", key, set.Key())
	default:
		edits.Upsert(set)
	}
	return edits.Diff(c.Zone(), current, c.withRules(p))
}
