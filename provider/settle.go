package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/backoff"
)

// liveSets holds what a read found. An absent key gives the zero RRSet.
type liveSets map[changeset.Key]changeset.RRSet

func (r *run) readTasks(ctx context.Context, tasks []*task) (liveSets, error) {
	var keys []changeset.Key
	for _, t := range tasks {
		for _, c := range t.Changes {
			keys = append(keys, c.Key())
		}
	}
	return r.read(ctx, keys)
}

// show reports whether the sets are those on one side of each of t's changes.
func (live liveSets) show(t *task, side func(changeset.Change) changeset.RRSet) bool {
	return !slices.ContainsFunc(t.Changes, func(c changeset.Change) bool { return !live[c.Key()].Equal(side(c)) })
}

var errOvertaken = errors.New("the zone now holds neither the old sets nor the new")

// settleDoubts reads the keys of the tasks in doubt. Those that show their new
// sets are applied. Those that show their old ones stay pending, as that
// proves nothing.
func (r *run) settleDoubts(ctx context.Context, tasks []*task) (landed bool, err error) {
	tasks = slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return t.doubt == nil || t.settled() })
	if len(tasks) == 0 {
		return false, nil
	}
	live, err := r.readTasks(ctx, tasks)
	if err != nil {
		return false, err
	}
	for _, t := range tasks {
		switch {
		case live.show(t, changeset.Change.New):
			r.finish(t, Applied, nil)
			landed = true
		case t.conditional() && !live.show(t, changeset.Change.Old):
			r.finish(t, Unknown, errOvertaken)
		}
	}
	if landed {
		r.tries = attempts{}
		r.lostReceipt = true
	}
	return landed, nil
}

// confirm reads back changes that the server may have ignored. It looks a few
// times, as a signing server can be late to serve what it has accepted.
func (r *run) confirm(ctx context.Context, tasks []*task) {
	const looks = 4
	for look := 1; len(tasks) > 0; look++ {
		live, err := r.readTasks(ctx, tasks)
		for _, t := range tasks {
			if err == nil && live.show(t, changeset.Change.New) {
				r.finish(t, Applied, nil)
			}
		}
		tasks = slices.DeleteFunc(tasks, (*task).settled)
		switch {
		case len(tasks) == 0:
		case err != nil:
			err = fmt.Errorf("the server accepted the change, but it could not be read back: %s", err.Error())
		case look == looks:
			err = errors.New("the server accepted the change, but does not hold the new set")
		default:
			err = backoff.Sleep(ctx, r.client.delay(look, nil))
		}
		if err != nil {
			for _, t := range tasks {
				r.finish(t, Unknown, err)
			}
			return
		}
	}
}

// dropStale finds with one read the conflicts that would take many requests to
// bisect. If the read fails, bisection still finds them.
func (r *run) dropStale(ctx context.Context, tasks []*task) {
	live, err := r.readTasks(ctx, tasks)
	if err != nil {
		return
	}
	stale := &Error{Kind: ErrConflict, Err: errors.New("it has changed since it was read")}
	for _, t := range tasks {
		if t.doubt == nil && slices.ContainsFunc(t.Changes, func(c changeset.Change) bool {
			return c.Conditional() && !live[c.Key()].Equal(c.Old())
		}) {
			r.finish(t, Failed, stale)
		}
	}
}
