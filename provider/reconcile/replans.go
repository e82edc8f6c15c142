package reconcile

import (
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

// add has a new name planned again soon, unless something else is under way for it.
func (r *replans) add(name changeset.Name, canWait bool) {
	if !r.names.has(name) && (len(r.names) == 0 || !canWait) {
		if soon := time.Now().Add(r.backoff.Delay(1, rand.Float64())); len(r.names) == 0 || soon.Before(r.due) {
			r.due = soon
		}
		r.rounds = 1
	}
	r.names.add(name)
}

// isDue reports whether it is time for the next round, and starts it if so.
func (r *replans) isDue(alarm *sched.Alarm) bool {
	if len(r.names) == 0 || !alarm.IsDue(r.due) {
		return false
	}
	r.rounds++
	r.due = alarm.Now.Add(r.backoff.Delay(r.rounds, rand.Float64()))
	alarm.IsDue(r.due)
	return true
}
