package reconcile

import (
	"maps"
	"math/rand/v2"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/sched"
)

// replans has the names at which a key has failed. They are all planned again together, less and
// less often, which takes no request. What lifts a hold may be at any name, and so may what makes
// a waiting write wrong. A write that is planned again as it was keeps its place in the scheduler.
type replans struct {
	backoff sched.Backoff
	names   nameSet
	due     time.Time
	rounds  int
}

// add has a new name planned again soon if it has no write on offer, as nothing else will help it.
func (r *replans) add(name changeset.Name, isOffered bool) {
	if !r.names.has(name) && (len(r.names) == 0 || !isOffered) {
		if soon := time.Now().Add(r.backoff.Delay(1, rand.Float64())); len(r.names) == 0 || soon.Before(r.due) {
			r.due = soon
		}
		r.rounds = 1
	}
	r.names.add(name)
}

// take returns the names that are due, and forgets those that no longer fail.
func (r *replans) take(alarm *sched.Alarm, hasFailed func(changeset.Name) bool) nameSet {
	if len(r.names) == 0 || !alarm.IsDue(r.due) {
		return nil
	}
	r.rounds++
	r.due = alarm.Now.Add(r.backoff.Delay(r.rounds, rand.Float64()))
	alarm.IsDue(r.due)
	maps.DeleteFunc(r.names, func(name changeset.Name, _ struct{}) bool { return !hasFailed(name) })
	return r.names
}
