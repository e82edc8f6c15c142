package reconcile

import (
	"fmt"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// suspicion follows whether the zone seems to refuse every write. While it does, a batch
// of new work would cost a search each time. So new work is tried one name at a time, the
// latest first and at a pace of its own, until anything lands.
type suspicion struct {
	// refused has some of the names that were refused since a write last landed.
	refused     nameSet
	lastRefusal error
	pace        pace
	// waiting has the new work, oldest first. A name may be in it more than once.
	waiting []newWork
}

type newWork struct {
	name  changeset.Name
	keys  []changeset.Key
	since time.Time
	// version is that of the pass that planned it.
	version uint64
}

const (
	// namesToSuspect must be refused, with no write landing in between.
	namesToSuspect = 8
	// maxNewWorkWait is how long new work stays pending for want of a turn. It then
	// fails with the zone's refusal, and joins the refused names.
	maxNewWorkWait = 30 * time.Second
)

func (s *suspicion) isOn() bool { return len(s.refused) >= namesToSuspect }

func (s *suspicion) noteRefused(name changeset.Name, refusal error) {
	s.lastRefusal = refusal
	if s.refused == nil {
		s.refused = nameSet{}
	}
	if !s.isOn() {
		s.refused.add(name)
	}
}

// lift ends the suspicion, and returns the new work that was waiting.
func (s *suspicion) lift() []changeset.Name {
	var names []changeset.Name
	for _, work := range s.waiting {
		names = append(names, work.name)
	}
	s.refused, s.waiting = nil, nil
	return names
}

func (s *suspicion) take(next *alarm) []changeset.Name {
	if len(s.waiting) == 0 || !next.isDue(s.pace.next()) {
		return nil
	}
	latest := s.waiting[len(s.waiting)-1]
	s.waiting = s.waiting[:len(s.waiting)-1]
	return []changeset.Name{latest.name}
}

func (s *suspicion) takeOverdue(next *alarm) []newWork {
	n := 0
	for n < len(s.waiting) && next.isDue(s.waiting[n].since.Add(maxNewWorkWait)) {
		n++
	}
	overdue := s.waiting[:n]
	s.waiting = s.waiting[n:]
	return overdue
}

// giveUpOn fails the new work that has had no turn, unless it has been dealt with since.
func (w *worker) giveUpOn(overdue []newWork) {
	if len(overdue) == 0 {
		return
	}
	err := fmt.Errorf("not sent yet, as the zone seems to refuse all changes: %w", w.suspicion.lastRefusal)
	w.zone.r.mu.Lock()
	defer w.zone.r.unlock()
	for _, work := range overdue {
		for _, key := range work.keys {
			e := w.zone.entries[key]
			if e == nil || e.version > work.version || e.state == Synced || w.busy.has(work.name) {
				continue
			}
			if s := w.stateOf(work.name); !s.failing[key] {
				s.fail(key, work.version)
				e.setState(Failed, err)
				w.retries.add(work.name, false, time.Now())
			}
		}
	}
}
