package reconcile

import (
	"maps"
	"slices"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// replanned names are all planned again together now and then, less and less often.
type replanned struct {
	names  nameSet
	due    time.Time
	rounds int
}

func (h *replanned) add(name changeset.Name, o *Options) {
	if h.names.has(name) {
		return
	}
	if soon := time.Now().Add(o.backoff(1)); len(h.names) == 0 || soon.Before(h.due) {
		h.due = soon
	}
	h.names.add(name)
	h.rounds = 1
}

func (h *replanned) take(next *alarm, o *Options) []changeset.Name {
	if len(h.names) == 0 || !next.isDue(h.due) {
		return nil
	}
	h.rounds++
	h.due = next.now.Add(o.backoff(h.rounds))
	return slices.Collect(maps.Keys(h.names))
}
