package provider

import (
	"cmp"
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
	// copies has the group as each of those writes carried it.
	copies []*changeset.Group
	// refusals counts the refused requests that it was in.
	refusals int
}

func (t *task) done() bool { return t.status != "" }

// putInDoubt gives any next copy markers of its own. If the two wrote the same, the late one
// could put back what a stale deletion of those markers then matches, and leave a set unmarked.
func (t *task) putInDoubt(a answer, generation uint32) {
	t.doubt, t.doubtfulWrite = a.err, a.write
	t.copies = append(t.copies, t.Group)
	t.Group = new(t.WithGeneration(generation))
}

func (t *task) appendResults(results []Result) []Result {
	for _, key := range t.keys {
		results = append(results, Result{key, t.status, t.err})
	}
	return results
}

func (t *task) conditional() bool {
	return !slices.ContainsFunc(t.Changes, func(c changeset.Change) bool { return !c.Conditional() })
}

func (t *task) touches(key changeset.Key) bool {
	return slices.ContainsFunc(t.Changes, func(c changeset.Change) bool { return c.Key() == key })
}

func (t *task) growsZone() bool { return t.growth() > 0 }

// growth is the number of sets that t adds to the zone, less those that it deletes.
func (t *task) growth() (growth int) {
	for _, c := range t.Changes {
		if c.Old().IsZero() {
			growth++
		} else if c.Action() == changeset.Delete {
			growth--
		}
	}
	return growth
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
	return t.because(key, cause)
}

// because returns the error of all t's keys, when key is the one at fault.
func (t *task) because(key changeset.Key, cause error) error {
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
