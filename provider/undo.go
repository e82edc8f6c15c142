package provider

import (
	"context"
	"fmt"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// PlanUndo plans taking back the keys that were applied, sets and owners alike. A key that
// has changed since, whose outcome was unknown, or that was in place already, is held. See [changeset.Undo].
func (c *Client) PlanUndo(ctx context.Context, j Journal) (changeset.Changeset, error) {
	if err := c.Check(j.Plan); err != nil {
		return changeset.Changeset{}, err
	}
	undo, err := j.undo()
	if err != nil {
		return changeset.Changeset{}, err
	}
	current, err := c.lookUpConfirmed(ctx, lookup{keys: undo.Needs(), method: byListing}, nil)
	if err != nil {
		return changeset.Changeset{}, err
	}
	return undo.Diff(current.sets(), c.Rules())
}

// PreviewUndo is [Client.PlanUndo] for a zone that nobody has changed since. It needs no
// provider, and is only for showing.
func (j Journal) PreviewUndo() (changeset.Changeset, error) {
	undo, err := j.undo()
	if err != nil {
		return changeset.Changeset{}, err
	}
	return undo.Preview()
}

// AssumeApplied returns j with a result of Applied for each change that has none, as after
// a crash, and with no key marked as having been in place. An undo then takes back every key
// that is as the plan wanted it, whoever wrote it.
func (j Journal) AssumeApplied() Journal {
	j.Results = slices.Clone(j.Results)
	for i := range j.Results {
		j.Results[i].WasInPlace = false
	}
	for _, key := range j.keysWithoutResults() {
		j.Results = append(j.Results, Result{Key: key, Status: Applied})
	}
	return j
}

func (j Journal) keysWithoutResults() (keys []changeset.Key) {
	hasResult := make(map[changeset.Key]bool, len(j.Results))
	for _, result := range j.Results {
		hasResult[result.Key] = true
	}
	for _, group := range j.Plan.Groups() {
		keys = append(keys, slices.DeleteFunc(group.Keys(), func(key changeset.Key) bool { return hasResult[key] })...)
	}
	return keys
}

func (j Journal) undo() (changeset.Undo, error) {
	undo := changeset.Undo{Plan: j.Plan}
	if keys := j.keysWithoutResults(); len(keys) > 0 {
		return undo, fmt.Errorf("there is no result for %s, so it is not known what to undo", keys[0])
	}
	for _, result := range j.Results {
		switch {
		case result.Status == Unknown || result.WasInPlace:
			undo.Unknown = append(undo.Unknown, result.Key)
		case result.Status == Applied:
			undo.Applied = append(undo.Applied, result.Key)
		}
	}
	return undo, nil
}
