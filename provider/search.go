package provider

// A refusal that names no record says only that at least one is bad. A search
// finds them in few requests, by generalised binary splitting:
//
//   - Of items that are known to contain a bad one, it sends the first half. If
//     that lands, the other half has the bad one and need not be sent whole.
//   - After the first bad item it sends all the rest, as most often there is only one.
//   - From the second on, it sends as many at a time as have an even chance of landing.
//
// It always sends the first of the items that are left, so an item never goes
// before one that it depends on. It calls an item bad only if that was refused alone.

import (
	"math"
	"slices"
)

// A search says what to send next, and learns from the answer. Its items are the
// groups of one caller, or the callers that shared a request.
type search[T any] struct {
	// isDone reports an item that needs no more sending, for whatever reason.
	isDone func(T) bool
	// probeCandidates returns the items, of this batch or any other, that could be
	// sent alone now. If it is nil, the search never suspects the whole zone.
	probeCandidates func() []T
	random          func() float64

	pending []T
	// suspects is how many of the first pending items contain a bad one, or zero.
	suspects int
	// sent is the length of the last try, and lastRefused that of the last refusal
	// in this batch, or zero.
	sent, lastRefused int

	size      batchSize
	share     badShare
	suspicion suspicion
	// probes are the single items still to be sent to test a suspicion.
	probes []T
}

// load starts on a batch. What was learnt from earlier ones is kept.
func (s *search[T]) load(batch []T) {
	s.pending = batch
	s.suspects, s.lastRefused = 0, 0
}

// loadRefused starts on several items that have just been refused together.
func (s *search[T]) loadRefused(batch []T, refusal error) {
	s.load(batch)
	s.sent = len(batch)
	s.refused(refusal)
}

// isSearching reports whether the next try follows a refusal.
func (s *search[T]) isSearching() bool { return s.lastRefused > 0 || s.isProbing() }

func (s *search[T]) isProbing() bool { return len(s.probes) > 0 }

// next returns the items to send, or none when the batch is done. Until landed or
// refused is called it returns the same again, less the items that are done.
func (s *search[T]) next() []T {
	for s.isProbing() && s.isDone(s.probes[0]) {
		s.probes = s.probes[1:]
	}
	if s.isProbing() {
		return s.probes[:1]
	}
	for {
		s.sent = s.size.cap(s.trySize())
		if !s.dropDone(max(s.sent, s.suspects)) {
			return s.pending[:s.sent]
		}
		s.suspects = 0 // the bad one may be among those that went
	}
}

// notDone returns the items of this batch that are left.
func (s *search[T]) notDone() []T { return slices.DeleteFunc(slices.Clone(s.pending), s.isDone) }

func (s *search[T]) trySize() int {
	switch {
	case s.suspects > 0:
		return max(s.suspects/2, 1)
	case s.lastRefused == 0 || s.share.bad < 2:
		return len(s.pending)
	}
	return min(s.share.evenChance(), len(s.pending))
}

// dropDone makes the first n pending items ones that are not done, as far as there
// are any, and reports whether it dropped some. It leaves the others unvisited.
func (s *search[T]) dropDone(n int) bool {
	kept, seen := 0, 0
	for ; kept < n && seen < len(s.pending); seen++ {
		if !s.isDone(s.pending[seen]) {
			s.pending[kept] = s.pending[seen]
			kept++
		}
	}
	dropped := seen - kept
	copy(s.pending[dropped:], s.pending[:kept])
	s.pending = s.pending[dropped:]
	return dropped > 0
}

// landed says that the last try was accepted.
func (s *search[T]) landed() {
	s.suspicion.landed(s.isSearching())
	if s.isProbing() {
		s.probes = nil
		return
	}
	s.pending = s.pending[s.sent:]
	if s.lastRefused > 0 {
		s.share.good(s.sent)
	}
	if s.suspects == 0 {
		return
	}
	s.suspects -= s.sent
	if s.suspects == 0 && len(s.pending) > 0 {
		// Every suspect has landed, so it was their number that the server refused.
		s.size.halve(s.lastRefused)
	}
}

// refused says that the last try was refused, for a reason that names no item. If
// that was a single item, the caller must now treat it as done. It reports whether
// the zone seems to refuse everything.
func (s *search[T]) refused(refusal error) (zoneRefusesAll bool) {
	if s.isProbing() {
		return s.probeRefused(refusal)
	}
	s.lastRefused = s.sent
	switch {
	case s.sent == 1:
		s.pending = s.pending[1:]
		s.suspects = 0
		s.share.found()
	case isKind(refusal, ErrTooLarge):
		s.size.halve(s.sent)
		s.suspects = 0
	default:
		s.suspects = s.sent
	}
	if probes := s.suspicion.refused(refusal, s.sent == 1); probes > 0 && s.probeCandidates != nil {
		s.startProbes(probes)
	}
	return false
}

// startProbes picks n items at random, one from each stretch of the candidates, so
// that a good one among mostly bad ones is not passed over on every run. With no
// more candidates than that, probing could save nothing.
func (s *search[T]) startProbes(n int) {
	candidates := s.probeCandidates()
	if len(candidates) <= n {
		return
	}
	for i := range n {
		stretch := candidates[i*len(candidates)/n : (i+1)*len(candidates)/n]
		s.probes = append(s.probes, stretch[int(s.random()*float64(len(stretch)))])
	}
}

func (s *search[T]) probeRefused(refusal error) (zoneRefusesAll bool) {
	s.probes = s.probes[1:]
	if !s.suspicion.isLike(refusal) {
		s.probes = nil
		return false
	}
	return len(s.probes) == 0
}

// badShare estimates how far apart the bad items are.
type badShare struct {
	bad int
	// gap is the mean number of good items before a bad one, with more weight on
	// the recent ones. Streak counts the good items since the last bad one.
	gap    float64
	streak int
}

// gapMemory is about how many bad items the mean is taken over.
const gapMemory = 32

func (b *badShare) good(n int) { b.streak += n }

func (b *badShare) found() {
	b.bad++
	b.gap += (float64(b.streak) - b.gap) / float64(min(b.bad, gapMemory))
	b.streak = 0
}

// evenChance returns the number of items that are all good half of the time, which
// is the try that tells the most. A streak far beyond the mean means that the bad
// ones were a cluster, and the tries then grow with it.
func (b *badShare) evenChance() int {
	return max(1, int(math.Ln2*(b.gap+0.5)), b.streak/3)
}
