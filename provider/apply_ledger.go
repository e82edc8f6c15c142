package provider

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A ledger has the tasks of one run, and what has become of them.
type ledger struct {
	tasks   []task // by group ID
	batches [][]*task
	held    []changeset.Held
	// doneKeys and totalKeys leave out the held ones.
	doneKeys, totalKeys int
	// untold has the tasks that have got their results since takeUntold.
	untold []*task
	// byKey is made when a key is first withdrawn.
	byKey map[changeset.Key]*task
}

func newLedger(batches []changeset.Batch, held []changeset.Held) *ledger {
	groups := 0
	for _, batch := range batches {
		groups += len(batch)
	}
	l := &ledger{tasks: make([]task, groups), held: held}
	for _, batch := range batches {
		tasks := make([]*task, len(batch))
		for i := range batch {
			g := &batch[i]
			l.tasks[g.ID] = task{Group: g, keys: g.Keys()}
			tasks[i] = &l.tasks[g.ID]
			l.totalKeys += len(tasks[i].keys)
		}
		l.batches = append(l.batches, tasks)
	}
	return l
}

// finish gives a task its result, unless it has one. While an earlier write may
// still land, nothing short of Applied is certain.
func (l *ledger) finish(t *task, status Status, err error) {
	if t.done() {
		return
	}
	if t.doubt != nil && status != Applied {
		status, err = Unknown, doubtful(t.doubt, err)
	}
	t.status, t.err = status, err
	l.doneKeys += len(t.keys)
	l.untold = append(l.untold, t)
}

func (l *ledger) finishAll(tasks []*task, status Status, err error) {
	for _, t := range tasks {
		l.finish(t, status, err)
	}
}

// doubtful keeps the kind of the later error out of reach of errors.Is, since a
// kind promises that nothing was applied.
func doubtful(doubt, later error) error {
	if later == nil || errors.Is(later, doubt) {
		return fmt.Errorf("the write may have landed: %w", doubt)
	}
	if classified(later) != nil {
		later = errors.New(later.Error())
	}
	return fmt.Errorf("the write may have landed: %w; since then: %w", doubt, later)
}

// strandedError names the key at the root of a chain of skipped ones.
type strandedError struct{ root Result }

func (e *strandedError) Error() string { return "it needs " + e.root.String() }
func (e *strandedError) Unwrap() error { return e.root.Err }

// skipIfStranded skips a task that waits for one that did not land.
func (l *ledger) skipIfStranded(t *task) {
	for _, id := range t.After {
		needed := &l.tasks[id]
		if !needed.done() || needed.status == Applied {
			continue
		}
		stranded, ok := errors.AsType[*strandedError](needed.err)
		if !ok {
			stranded = &strandedError{Result{needed.keys[0], needed.status, needed.err}}
		}
		l.finish(t, Skipped, stranded)
	}
}

// ready returns the tasks that are not done and wait for no other.
func (l *ledger) ready() []*task {
	var ready []*task
	for i := range l.tasks {
		t := &l.tasks[i]
		waits := slices.ContainsFunc(t.After, func(id int) bool { return l.tasks[id].status != Applied })
		if !t.done() && !waits {
			ready = append(ready, t)
		}
	}
	return ready
}

// taskOf returns nil if the plan does not change key.
func (l *ledger) taskOf(key changeset.Key) *task {
	if l.byKey == nil {
		l.byKey = make(map[changeset.Key]*task, l.totalKeys)
		for i := range l.tasks {
			for _, k := range l.tasks[i].keys {
				l.byKey[k] = &l.tasks[i]
			}
		}
	}
	return l.byKey[key]
}

// isAnyOf reports whether one of keys belongs to one of tasks.
func (l *ledger) isAnyOf(keys []changeset.Key, tasks []*task) bool {
	return slices.ContainsFunc(keys, func(key changeset.Key) bool { return slices.Contains(tasks, l.taskOf(key)) })
}

func (l *ledger) withdraw(keys []changeset.Key) {
	for _, key := range keys {
		if t := l.taskOf(key); t != nil && t.doubt != nil {
			l.finish(t, Unknown, nil)
		} else if t != nil {
			l.finish(t, Skipped, ErrWithdrawn)
		}
	}
}

func (l *ledger) takeUntold() []*task {
	tasks := l.untold
	l.untold = nil
	return tasks
}

// close skips the tasks that are left, which were not sent because of stopped.
func (l *ledger) close(stopped error) {
	unsent := fmt.Errorf("not sent: %w", cmp.Or(stopped, errors.New("the run ended early")))
	for i := range l.tasks {
		l.finish(&l.tasks[i], Skipped, unsent)
	}
}

// results returns those of a closed ledger, in key order.
func (l *ledger) results() []Result {
	results := make([]Result, 0, l.totalKeys+len(l.held))
	for i := range l.tasks {
		results = l.tasks[i].appendResults(results)
	}
	results = append(results, heldResults(l.held)...)
	slices.SortFunc(results, func(a, b Result) int { return a.Key.Compare(b.Key) })
	return results
}

func heldResults(held []changeset.Held) []Result {
	var results []Result
	for _, h := range held {
		results = append(results, Result{h.Key, Held, h.Err})
	}
	return results
}
