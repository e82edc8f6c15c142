package reconcile

import (
	"cmp"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// An outage is a fault of the zone and not of any key: server errors, no connection,
// endless throttling or bad credentials. Writes pause, and the names that need one wait
// in a backlog. After each pause one of them is tried. Once the zone answers, they go
// in full batches.
//
// A single record can look the same, by breaking every request that it is in. So a
// backlog that fails again after the zone has answered goes on in halves. A part that is
// answered doubles them again, as a patchy network would otherwise leave one name in each.
type outage struct {
	// err is not nil while writes are paused.
	err      error
	failures int
	resumeAt time.Time

	// The backlog is untried and then tried. Those lists may have names that have left it.
	backlog        nameSet
	untried, tried []changeset.Name
	// partSize, if not zero, is the most names of the backlog to go in one pass.
	partSize int
	// answers counts the keys that have landed or been refused, and isRelapse says that
	// one has since this backlog last failed.
	answers   int
	isRelapse bool
}

func (o *outage) isOn() bool { return o.err != nil }

// begin follows the failure of a pass of that many names. It reports false if the
// zone was paused already, as when several passes fail together.
func (o *outage) begin(err error, names int, backoff func(int) time.Duration) bool {
	if o.isRelapse && names > 1 {
		o.partSize = (names + 1) / 2
	}
	o.isRelapse = false
	o.err = err
	if o.resumeAt.After(time.Now()) {
		return false
	}
	o.failures++
	o.resumeAt = time.Now().Add(backoff(o.failures))
	return true
}

func (o *outage) end() {
	o.err, o.failures, o.resumeAt = nil, 0, time.Time{}
}

// noteAnswer is for a refusal too.
func (o *outage) noteAnswer() {
	o.end()
	o.answers++
	o.isRelapse = len(o.backlog) > 0 || o.isRelapse
}

// notePartAnswered follows a pass of the backlog that wrote that many names, and met no fault.
func (o *outage) notePartAnswered(names int) {
	if o.partSize > 0 {
		o.partSize = max(o.partSize, 2*names)
	}
}

func (o *outage) add(name changeset.Name, wasTried bool) {
	if o.backlog.has(name) {
		return
	}
	if o.backlog == nil {
		o.backlog = nameSet{}
	}
	o.backlog.add(name)
	if wasTried {
		o.tried = append(o.tried, name)
	} else {
		o.untried = append(o.untried, name)
	}
}

func (o *outage) remove(name changeset.Name) { delete(o.backlog, name) }

// take returns the names to write now. It is not called during a pause, or while the
// last are under way.
func (o *outage) take() []changeset.Name {
	most := cmp.Or(o.partSize, len(o.backlog))
	if o.isOn() {
		most = 1
	}
	var names []changeset.Name
	for _, list := range []*[]changeset.Name{&o.untried, &o.tried} {
		for ; len(*list) > 0 && len(names) < most; *list = (*list)[1:] {
			if name := (*list)[0]; o.backlog.has(name) {
				o.remove(name)
				names = append(names, name)
			}
		}
	}
	if len(names) == 0 {
		// There is nothing to try the zone with, so the next write will. If that fails, the
		// pause goes on growing.
		*o = outage{failures: o.failures, answers: o.answers}
	}
	return names
}
