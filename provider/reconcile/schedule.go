package reconcile

import (
	"cmp"
	"container/heap"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A zone that refuses everything cannot be told from one good record among many bad
// ones. So refused names are tried singly, in turn, at one pace however many they are.

// A pace spaces out the requests that are refused.
type pace struct {
	interval time.Duration
	// paidUntil is when the refused requests so far will have been waited for.
	paidUntil time.Time
}

const (
	// refusalInterval makes 900 requests an hour.
	refusalInterval = 4 * time.Second
	// refusalBurst requests need no wait, so that a few failing keys go by their backoff.
	refusalBurst = 8
	// maxDebt bounds what a long search leaves to be waited for.
	maxDebt = time.Hour
)

func newPace(o *Options) pace { return pace{interval: min(refusalInterval, o.MaxBackoff)} }

func (p *pace) charge(requests int, now time.Time) {
	debt := max(p.paidUntil.Sub(now), 0) + time.Duration(requests)*p.interval
	p.paidUntil = now.Add(min(debt, maxDebt))
}

// next returns when another request may go.
func (p *pace) next() time.Time { return p.paidUntil.Add(-refusalBurst * p.interval) }

// A retrySchedule says which refused name is tried next, and when.
//
// Names that have never been tried alone go first, the latest of them first, as someone
// may be waiting for it. The others each wait out a backoff of their own, and then go in
// the order in which those ended. Every refused request is charged to the pace, new
// work's too.
type retrySchedule struct {
	pace    pace
	backoff func(failures int) time.Duration

	// byName also has the names that are being tried, which waiting lacks.
	byName   map[changeset.Name]*retry
	waiting  retryHeap
	added    int
	lastTook time.Time
}

type retry struct {
	name changeset.Name
	// failures counts the times that it was refused alone. Due is zero until then.
	failures int
	due      time.Time
	order    int
	position int // in the heap, or notWaiting
}

const notWaiting = -1

// slowestRetries is how many intervals apart retries go while other refusals use up
// the pace, so that a key which keeps changing cannot starve the rest.
const slowestRetries = 5

// add has name tried again. Alone says that it was itself refused, and did not just
// wait behind others that were.
func (s *retrySchedule) add(name changeset.Name, alone bool, now time.Time) {
	r := s.byName[name]
	if r == nil {
		if s.byName == nil {
			s.byName = map[changeset.Name]*retry{}
		}
		s.added++
		r = &retry{name: name, order: s.added, position: notWaiting}
		s.byName[name] = r
	}
	if alone {
		r.failures++
		r.due = now.Add(s.backoff(r.failures))
	}
	if r.position == notWaiting {
		heap.Push(&s.waiting, r)
	} else {
		heap.Fix(&s.waiting, r.position)
	}
}

// putBack undoes the taking of name, if it was taken and has not had its try.
func (s *retrySchedule) putBack(name changeset.Name) {
	if r := s.byName[name]; r != nil && r.position == notWaiting {
		heap.Push(&s.waiting, r)
	}
}

// keep has name tried after a backoff, unless it is waiting already.
func (s *retrySchedule) keep(name changeset.Name, now time.Time) {
	if r := s.byName[name]; r == nil || r.position == notWaiting {
		s.add(name, true, now)
	}
}

func (s *retrySchedule) remove(name changeset.Name) {
	if r := s.byName[name]; r != nil && r.position != notWaiting {
		heap.Remove(&s.waiting, r.position)
	}
	delete(s.byName, name)
}

func (s *retrySchedule) wasRefusedAlone(name changeset.Name) bool {
	r := s.byName[name]
	return r != nil && r.failures > 0
}

// take returns the name to try now, if any. It must then be added again or removed.
func (s *retrySchedule) take(next *alarm) []changeset.Name {
	if len(s.waiting) == 0 || !next.isDue(s.waiting[0].due) {
		return nil
	}
	if !next.isDue(s.pace.next()) && !next.isDue(s.lastTook.Add(slowestRetries*s.pace.interval)) {
		return nil
	}
	s.lastTook = next.now
	return []changeset.Name{heap.Pop(&s.waiting).(*retry).name}
}

// takeAll is for when a retry has landed. It returns the names that have never been
// tried alone or, if the zone seems to have changed its mind, all of them.
func (s *retrySchedule) takeAll(refusedAloneToo bool) []changeset.Name {
	var names []changeset.Name
	for len(s.waiting) > 0 && (refusedAloneToo || s.waiting[0].failures == 0) {
		names = append(names, heap.Pop(&s.waiting).(*retry).name)
	}
	return names
}

// retryHeap implements heap.Interface, with the next to be tried on top.
type retryHeap []*retry

func (h retryHeap) Len() int { return len(h) }

func (h retryHeap) Less(i, j int) bool {
	return cmp.Or(h[i].due.Compare(h[j].due), cmp.Compare(h[j].order, h[i].order)) < 0
}

func (h retryHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].position, h[j].position = i, j
}

func (h *retryHeap) Push(added any) {
	r := added.(*retry)
	r.position = len(*h)
	*h = append(*h, r)
}

func (h *retryHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	last.position = notWaiting
	return last
}
