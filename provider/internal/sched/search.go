package sched

import (
	"cmp"
	"math"
	"time"
)

// A Search finds the bad items in a list, when a refusal says only that there is at least one.
// It takes few requests, by generalised binary splitting:
//
//   - Of items that are known to contain a bad one, it sends the first half. If that lands,
//     the other half has the bad one and need not be sent whole.
//   - After the first bad item it sends all the rest, as most often there is only one.
//   - From the second on, it sends as many at a time as have an even chance of landing.
//
// It always sends the first of the items that are left, so an item never goes before one that
// it depends on. An item is bad only if it was refused alone. The zero Search starts with all.
type Search struct {
	// suspects is how many of the first items contain a bad one, or zero. LastRefused is the
	// length of the last try that was refused.
	suspects, lastRefused int
	// alone counts the items that were refused alone since a try last landed.
	alone int
	// share may outlive the search, so that a plan's next batch starts from what is known.
	share *badShare
}

// TrySize returns how many of the items that are left to send next.
func (s *Search) TrySize(left int) int {
	switch {
	case s.suspects > 0:
		return min(max(s.suspects/2, 1), left)
	case s.share == nil || s.share.bad < 2:
		return left
	}
	return min(s.share.evenChance(), left)
}

// Landed says that the first n items were accepted, and have left the list. If every suspect has
// now landed, it was their number that the server refused, and Landed returns that number.
func (s *Search) Landed(n int) (tooMany int) {
	if s.alone = 0; s.share != nil {
		s.share.streak += n
	}
	if s.suspects == 0 {
		return 0
	}
	if s.suspects -= n; s.suspects > 0 {
		return 0
	}
	return s.lastRefused
}

// Refused says that the first n items were refused. If n is 1, that item has left the list.
func (s *Search) Refused(n int) {
	s.suspects, s.lastRefused, s.share = n, n, cmp.Or(s.share, &badShare{})
	if n == 1 {
		s.suspects, s.alone = 0, s.alone+1
		s.share.found()
	}
}

// RefusesAll reports whether the server seems to mind something that all the items have in common.
func (s *Search) RefusesAll() bool { return s.alone >= keysToConvince }

// Forget says that items have left the list for another reason.
func (s *Search) Forget() { s.suspects = 0 }

// badShare estimates how far apart the bad items are.
type badShare struct {
	bad int
	// gap is the mean number of good items before a bad one, with more weight on the recent
	// ones. Streak counts the good items since the last bad one.
	gap    float64
	streak int
}

// gapMemory is about how many bad items the mean is taken over.
const gapMemory = 32

func (b *badShare) found() {
	b.bad++
	b.gap += (float64(b.streak) - b.gap) / float64(min(b.bad, gapMemory))
	b.streak = 0
}

// evenChance returns the number of items that are all good half of the time, which is the try
// that tells the most. A streak far beyond the mean means that the bad ones were a cluster, and
// the tries then grow with it.
func (b *badShare) evenChance() int {
	return max(1, int(math.Ln2*(b.gap+0.5)), b.streak/3)
}

// A sizeCap keeps the groups in a request below the backend's own limits, for a server that
// turns out to take fewer. The zero sizeCap is none.
type sizeCap struct {
	limit int
	// quick, if not zero, is the time within which one full request must land to double the limit.
	quick time.Duration
	// landings counts the full requests that have landed under this limit.
	landings int
}

// landingsToGrow is how many full requests must land before a size that was refused is tried again.
const landingsToGrow = 8

func (c *sizeCap) cap(n int) int { return min(n, cmp.Or(c.limit, n)) }

// halve follows the refusal of n groups.
func (c *sizeCap) halve(n int) { *c = sizeCap{limit: max(n/2, 1)} }

// halveAfterTimeout follows a write of n groups that timed out. The same again would take a slow
// server as long.
func (c *sizeCap) halveAfterTimeout(n int, took time.Duration) {
	*c = sizeCap{limit: max(n/2, 1), quick: max(took/4, time.Second)}
}

// halveForOne follows a write of n groups, of which one may be at fault and not their number.
func (c *sizeCap) halveForOne(n int) { *c = sizeCap{limit: max(n/2, 1), quick: math.MaxInt64} }

// landed doubles the limit once it seems not to have been the size after all.
func (c *sizeCap) landed(n int, took time.Duration) {
	if n != c.limit {
		return
	}
	if c.landings++; took < c.quick || c.quick == 0 && c.landings == landingsToGrow {
		c.limit *= 2
		c.landings = 0
	}
}
