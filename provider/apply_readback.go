package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/backoff"
)

func (r *run) readTasks(ctx context.Context, tasks []*task) (liveSets, error) {
	var keys []changeset.Key
	for _, t := range tasks {
		for _, c := range t.Changes {
			keys = append(keys, c.Key())
		}
	}
	return r.read(ctx, keys)
}

// show reports whether the sets are those on one side of each of g's changes.
func (live liveSets) show(g *changeset.Group, side func(changeset.Change) changeset.RRSet) bool {
	return !slices.ContainsFunc(g.Changes, func(c changeset.Change) bool { return !live[c.Key()].Equal(side(c)) })
}

var errOvertaken = errors.New("the zone now has neither the old sets nor the new")

func inDoubt(tasks []*task) []*task {
	return slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return t.doubt == nil || t.done() })
}

// readBack reads the keys of the tasks in doubt. Those that show their new sets are
// applied. Those that show their old ones stay as they are, as that proves nothing.
func (r *run) readBack(ctx context.Context, tasks []*task) (anyLanded bool, err error) {
	tasks = inDoubt(tasks)
	if len(tasks) == 0 {
		return false, nil
	}
	live, err := r.readTasks(ctx, tasks)
	if err != nil {
		return false, err
	}
	for _, t := range tasks {
		landed := slices.IndexFunc(t.copies, func(g *changeset.Group) bool { return live.show(g, changeset.Change.New) })
		switch {
		case landed >= 0:
			t.Group = t.copies[landed]
			r.ledger.finish(t, Applied, nil)
			if t.doubtfulWrite != nil && !slices.Contains(r.writes, t.doubtfulWrite) {
				r.writes = append(r.writes, t.doubtfulWrite)
			}
			anyLanded = true
		case t.conditional() && !live.show(t.Group, changeset.Change.Old):
			r.ledger.finish(t, Unknown, errOvertaken)
		}
	}
	if anyLanded {
		r.client.queue.noteLanded(r.ticket)
	}
	return anyLanded, nil
}

// confirm reads back changes that the server may have ignored. It looks a few
// times, as a signing server can be late to serve what it has accepted.
func (r *run) confirm(ctx context.Context, tasks []*task) {
	const looks = 4
	for look := 1; len(tasks) > 0; look++ {
		live, err := r.readTasks(ctx, tasks)
		if err != nil {
			r.ledger.finishAll(tasks, Unknown, fmt.Errorf("the server accepted the change, but it could not be read back: %s", err.Error()))
			return
		}
		for _, t := range tasks {
			if live.show(t.Group, changeset.Change.New) {
				r.ledger.finish(t, Applied, nil)
			}
		}
		tasks = slices.DeleteFunc(tasks, (*task).done)
		if look == looks {
			err = errors.New("the server accepted the change, but does not hold the new set")
		} else if len(tasks) > 0 {
			err = backoff.Sleep(ctx, r.client.delay(look, nil))
		}
		if err != nil {
			r.ledger.finishAll(tasks, Unknown, err)
			return
		}
	}
}

// failStale finds with one read the conflicts that would take many requests to
// search for. If the read fails, the search still finds them.
func (r *run) failStale(ctx context.Context, tasks []*task) {
	live, err := r.readTasks(ctx, tasks)
	if err != nil {
		return
	}
	stale := &Error{Kind: ErrConflict, Err: errors.New("it has changed since it was read")}
	for _, t := range tasks {
		if t.doubt == nil && slices.ContainsFunc(t.Changes, func(c changeset.Change) bool {
			return c.Conditional() && !live[c.Key()].Equal(c.Old())
		}) {
			r.ledger.finish(t, Failed, stale)
		}
	}
}
