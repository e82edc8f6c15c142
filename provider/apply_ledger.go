package provider

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A task is a group on its way.
type task struct {
	*changeset.Group
	keys   []changeset.Key
	status Status // empty until it is done
	err    error
	// doubt is the error of a write that may have carried the group, or may yet.
	doubt         error
	doubtfulWrite *write
	// refusals counts the refused requests that it was in.
	refusals int
}

func (t *task) done() bool { return t.status != "" }

func (t *task) conditional() bool {
	return !slices.ContainsFunc(t.Changes, func(c changeset.Change) bool { return !c.Conditional() })
}

func (t *task) touches(key changeset.Key) bool {
	return slices.ContainsFunc(t.Changes, func(c changeset.Change) bool { return c.Key() == key })
}

func (t *task) growsZone() bool {
	growth := 0
	for _, c := range t.Changes {
		if c.Old().IsZero() {
			growth++
		} else if c.Action() == changeset.Delete {
			growth--
		}
	}
	return growth > 0
}

// namedKey returns a key of g, or of its preconditions, that a refusal names.
func namedKey(g *changeset.Group, refusal error) (changeset.Key, bool) {
	named := classified(refusal).Keys
	for _, c := range g.Changes {
		if _, ok := named[c.Key()]; ok {
			return c.Key(), true
		}
	}
	for _, precondition := range g.Guards {
		if _, ok := named[precondition.Key()]; ok {
			return precondition.Key(), true
		}
	}
	return changeset.Key{}, false
}

// blame returns t's share of a refusal that names one of its keys, or nil.
func (t *task) blame(refusal error) error {
	key, ok := namedKey(t.Group, refusal)
	if !ok {
		return nil
	}
	e := classified(refusal)
	cause := cmp.Or(e.Keys[key], refusal)
	if classified(cause) == nil {
		cause = &Error{Kind: e.Kind, Err: cause}
	}
	if len(t.keys) > 1 {
		return fmt.Errorf("in one group with %s: %w", key, cause)
	}
	return cause
}

func batchOf(tasks []*task) changeset.Batch {
	batch := make(changeset.Batch, len(tasks))
	for i, t := range tasks {
		batch[i] = *t.Group
	}
	return batch
}

// A ledger has the tasks of one run, and what has become of them.
type ledger struct {
	tasks   []task // by group ID
	batches [][]*task
	held    []changeset.Held
	// doneKeys and totalKeys leave out the held ones.
	doneKeys, totalKeys int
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

// results closes the ledger. The tasks that are left were not sent, because of stopped.
func (l *ledger) results(stopped error) []Result {
	results := make([]Result, 0, l.totalKeys+len(l.held))
	unsent := fmt.Errorf("not sent: %w", cmp.Or(stopped, errors.New("the run ended early")))
	for i := range l.tasks {
		t := &l.tasks[i]
		l.finish(t, Skipped, unsent)
		for _, key := range t.keys {
			results = append(results, Result{key, t.status, t.err})
		}
	}
	for _, h := range l.held {
		results = append(results, Result{h.Key, Held, h.Err})
	}
	slices.SortFunc(results, func(a, b Result) int { return a.Key.Compare(b.Key) })
	return results
}
