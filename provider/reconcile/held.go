package reconcile

import (
	"maps"
	"slices"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// heldNames are those at which the planner held a key. What would lift the hold may be
// at any name, so they are all planned again now and then, which takes no request.
type heldNames struct {
	names  nameSet
	due    time.Time
	rounds int
}

func (h *heldNames) add(name changeset.Name, o *Options) {
	if h.names.has(name) {
		return
	}
	if soon := time.Now().Add(o.backoff(1)); len(h.names) == 0 || soon.Before(h.due) {
		h.due = soon
	}
	h.names.add(name)
	h.rounds = 1
}

func (h *heldNames) take(next *alarm, o *Options) []changeset.Name {
	if len(h.names) == 0 || !next.isDue(h.due) {
		return nil
	}
	h.rounds++
	h.due = next.now.Add(o.backoff(h.rounds))
	return slices.Collect(maps.Keys(h.names))
}
