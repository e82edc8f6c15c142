package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/examples/internal/target"
	"github.com/dnsbatch/dnsbatch/provider"
)

// maxEditRounds is generous, as a round is repeated only when another writer has succeeded.
const maxEditRounds = 50

// An editor is one run of add or remove.
type editor struct {
	command
	client *provider.Client
	// open has the edits that may yet land, and live what their keys had when they were last read.
	open []valueEdit
	live map[changeset.Key]changeset.RRSet

	results  map[changeset.Key]provider.Result
	requests int
	// saveErr is why some round's results are not in the journal.
	saveErr error
}

// edit is add and remove. It plans, where [provider.Client.AddValues] would only write,
// so that it can show the changes and send them in order.
func (c command) edit(ctx context.Context) error {
	records := recordReader{command: c, unsure: map[changeset.Name]record{}}
	edits, err := records.readAll()
	if err = cmp.Or(err, c.checkStrict()); err != nil {
		return err
	}
	client, err := c.connect(ctx)
	if err != nil {
		return err
	}
	if err = records.checkTargets(ctx, client, edits); err != nil {
		return err
	}
	e := &editor{command: c, client: client, open: edits, results: map[changeset.Key]provider.Result{}}
	if _, err = e.read(ctx); err != nil {
		return err
	}
	if err = e.checkNotRouted(ctx); err != nil {
		return err
	}
	plan, err := e.plan(ctx)
	if err != nil {
		return err
	}
	if err = e.write(ctx, plan); errors.Is(err, errNothingChanged) {
		return err
	}
	for round := 1; round < maxEditRounds && errors.Is(err, changeset.ErrConflict) && !errors.Is(err, provider.ErrNotPropagated); round++ {
		var isReplanned bool
		if plan, isReplanned = e.replan(ctx); !isReplanned {
			break
		}
		err = e.write(ctx, plan)
	}
	results := slices.SortedFunc(maps.Values(e.results), func(a, b provider.Result) int { return a.Key.Compare(b.Key) })
	return errors.Join(c.conclude(ctx, provider.Report{Results: results, Requests: e.requests}, err), e.saveErr)
}

// read reports whether any of the open keys has changed since the last read.
func (e *editor) read(ctx context.Context) (hasChanged bool, err error) {
	defer e.reads.start()()
	live := map[changeset.Key]changeset.RRSet{}
	for _, edit := range e.open {
		if live[edit.key], err = e.client.Get(ctx, edit.key); err != nil {
			return false, err
		}
		if e.share {
			marker, err := e.client.Get(ctx, e.policy().MarkerKey(e.zone, edit.key))
			if err != nil {
				return false, err
			}
			live[edit.key] = live[edit.key].ShareOf(e.policy(), marker)
		}
		hasChanged = hasChanged || !live[edit.key].Equal(e.live[edit.key])
	}
	e.live = live
	return hasChanged, nil
}

// checkNotRouted keeps remove from saying that all is done where the values are in routed
// sets. It lists the zone, but only on Route 53 and for a key that has no plain set.
func (e *editor) checkNotRouted(ctx context.Context) error {
	isAbsent := func(edit valueEdit) bool { return e.live[edit.key].IsZero() }
	if e.verb != verbRemove || e.where.Provider != target.Route53 || !slices.ContainsFunc(e.open, isAbsent) {
		return nil
	}
	defer e.reads.start()()
	sets, err := e.client.List(ctx)
	for _, set := range sets {
		key := set.Key()
		if _, isEdited := e.live[changeset.Key{Name: key.Name, Type: key.Type}]; isEdited && key.SetID != "" {
			return fmt.Errorf("%s is a routed set, which a RECORD cannot name; apply a change batch", key)
		}
	}
	return err
}

// replan reports false if the conflicts stand, as nobody came between, or if it cannot tell.
func (e *editor) replan(ctx context.Context) (plan changeset.Changeset, isReplanned bool) {
	hasChanged, err := e.read(ctx)
	if err == nil && hasChanged {
		e.ui.note("another writer came between, so the rest is planned again")
		plan, err = e.plan(ctx)
	}
	if err != nil {
		e.ui.warning("the conflicts were not tried again: " + err.Error())
	}
	return plan, hasChanged && err == nil
}

func (e *editor) plan(ctx context.Context) (changeset.Changeset, error) {
	var edits changeset.Builder
	for _, edit := range e.open {
		if err := e.addTo(&edits, edit, e.live[edit.key]); err != nil {
			return changeset.Changeset{}, err
		}
	}
	defer e.reads.start()()
	return e.client.PlanEdits(ctx, &edits, e.policy())
}

// addTo makes every edit but the removal of a whole set depend on the key still having live.
func (e *editor) addTo(edits *changeset.Builder, edit valueEdit, live changeset.RRSet) (err error) {
	var next changeset.RRSet
	if e.verb == verbAdd {
		next, err = live.AddValues(edit.values)
	} else if !edit.values.IsZero() {
		next, err = live.RemoveValues(edit.values)
	}
	switch {
	case err != nil:
		return err
	case e.verb == verbRemove && next.Equal(live):
		e.ui.note(fmt.Sprintf("%s has nothing of that to remove", edit.key))
	case e.verb == verbAdd && live.IsZero() && !next.HasTTL():
		e.ui.note(fmt.Sprintf("%s: no TTL is given, so a new set gets %d", edit.key, next.TTL()))
	case e.verb == verbAdd && edit.values.HasTTL() && next.TTL() != edit.values.TTL():
		e.ui.note(fmt.Sprintf("%s keeps its TTL of %d", edit.key, next.TTL()))
	}
	switch {
	case edit.values.IsZero():
		edits.RemoveKey(edit.key)
	case live.IsZero() && e.verb == verbAdd:
		edits.Add(next)
	case live.IsZero():
		edits.Remove(edit.values)
	case next.IsZero():
		edits.Remove(live)
	default:
		edits.Remove(live).Upsert(next)
	}
	return nil
}

func (e *editor) write(ctx context.Context, plan changeset.Changeset) error {
	report, err := e.submit(ctx, e.client, plan)
	if !errors.Is(err, errNothingChanged) {
		e.saveErr = errors.Join(e.saveErr, e.file.saveResults(journals{{Plan: plan, Results: report.Results}}))
	}
	e.requests += report.Requests
	for _, edit := range e.open {
		delete(e.results, edit.key)
	}
	for _, result := range report.Results {
		e.results[result.Key] = result
	}
	e.open = slices.DeleteFunc(e.open, func(edit valueEdit) bool {
		status := e.results[edit.key].Status
		return status == "" || status == provider.Applied || status == provider.Unknown
	})
	return err
}
