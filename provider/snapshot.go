package provider

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/sched"
)

// A Snapshot is a copy of a zone in memory, for programs that plan often. It
// follows its own writes without reading, and refreshes by transferring only
// the changes where the backend can. Package reconcile is built on it.
//
// Make one with [Client.NewSnapshot], and set its fields before first use. It is empty
// until the first [Snapshot.Refresh], and a read that fails leaves it as it was. It is
// safe for concurrent use: a slow read holds up no write, and never undoes one.
type Snapshot struct {
	// ReadTimeout bounds each read as a whole, with its pages and retries. After a read
	// that met it, the next gets twice as long, up to 16 times, so that a zone which is
	// merely large is read in the end. The default is 10 minutes, and a negative one is none.
	ReadTimeout time.Duration
	// FullReadPeriod is the time, and up to 25% more, after which Refresh reads the whole
	// zone even where the server can send the changes. The default is a day.
	FullReadPeriod time.Duration
	// The wait before a refused change is sent again doubles from MinBackoff, 5 seconds by
	// default, up to MaxBackoff, 5 minutes by default. Jitter takes up to half of it away.
	MinBackoff, MaxBackoff time.Duration

	client   *Client
	onChange func(before, after changeset.RRSet)
	// refreshing has room for one, as each delta starts from the token before it. It
	// covers fullReadDue.
	refreshing  chan struct{}
	fullReadDue time.Time
	// avoidDeltasFor is the time that the last refresh has wasted, if it failed, less the
	// time spent on single reads since. Whether or not the next would fail too, waiting so
	// long before trying it costs at most twice what the better way would have.
	avoidDeltasFor atomic.Int64
	// timeouts counts the reads that have met ReadTimeout since one was within it.
	timeouts atomic.Int64

	// updating is held while the result of a read or a write is taken in. It covers
	// history. Methods that need it held end in Locked.
	updating sync.Mutex
	history  history

	// mu covers sets, and is not held while onChange runs.
	mu sync.RWMutex
	// sets has the sets of each name, in key order.
	sets map[changeset.Name][]changeset.RRSet
}

// history says how recent each part of a snapshot is, by a clock that ticks when a
// read starts and when a write lands.
type history struct {
	now int64
	// refreshed is when the last good refresh started, and token what it ended with.
	refreshed int64
	token     string
	// since has the keys that were written or read again after that.
	since map[changeset.Key]keyHistory
}

type keyHistory struct {
	at int64
	// asOfToken is what the key had at the token, which the next delta starts from.
	asOfToken changeset.RRSet
	written   bool
}

var errZeroSnapshot = errors.New("make a Snapshot with Client.NewSnapshot")

// NewSnapshot returns an empty snapshot of the client's zone. OnChange, if not
// nil, is called for each set that enters, changes in or leaves the snapshot,
// with the zero RRSet for no set. A change may be only in the server's spelling. It
// runs one call at a time, perhaps while the client's
// writes wait, and may use no more of the client than [Snapshot.At] and [Snapshot.All].
func (c *Client) NewSnapshot(onChange func(before, after changeset.RRSet)) *Snapshot {
	return &Snapshot{
		client:     c,
		onChange:   onChange,
		refreshing: make(chan struct{}, 1),
		history:    history{since: map[changeset.Key]keyHistory{}},
		sets:       map[changeset.Name][]changeset.RRSet{},
	}
}

// At returns the sets at name.
func (s *Snapshot) At(name changeset.Name) []changeset.RRSet {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Clone(s.sets[name])
}

// All yields every set, in no particular order.
func (s *Snapshot) All() iter.Seq[changeset.RRSet] {
	return func(yield func(changeset.RRSet) bool) {
		s.mu.RLock()
		all := slices.Concat(slices.Collect(maps.Values(s.sets))...)
		s.mu.RUnlock()
		slices.Values(all)(yield)
	}
}

// View calls look at a moment when no read or write is half taken in, and takes in
// none until look returns. Neither the sets nor the calls of onChange so far then
// show, say, a record without the marker that came with it.
func (s *Snapshot) View(look func()) {
	s.updating.Lock()
	defer s.updating.Unlock()
	look()
}

// Apply is [Client.Apply] for a caller who asks for the same changes again and again. The
// snapshot takes in what lands, and reads again the keys that meet a conflict or are in doubt.
//
// A change that was refused is not sent again until its backoff is over, and is skipped with the
// same error meanwhile. It is then tried by itself. Once one such change lands, the others go in
// batches again.
func (s *Snapshot) Apply(ctx context.Context, plan changeset.Changeset, o *ApplyOptions) (Report, error) {
	if s.client == nil {
		return Report{}, errZeroSnapshot
	}
	return s.client.apply(ctx, plan, o, s)
}

func (s *Snapshot) backoff() sched.Backoff {
	least := cmp.Or(s.MinBackoff, 5*time.Second)
	return sched.Backoff{Min: least, Max: cmp.Or(s.MaxBackoff, max(5*time.Minute, least))}
}

func (s *Snapshot) recordLanded(results []sched.Result) {
	s.updating.Lock()
	defer s.updating.Unlock()
	s.history.now++
	for _, r := range results {
		for _, c := range r.Changes {
			// An equal set was read back, and has the server's spelling.
			if !s.Get(c.Key()).Equal(c.New()) {
				s.learnLocked(c.Key(), c.New(), s.history.now, true)
			}
		}
	}
}

// learnLocked takes in what key had at a time, unless something newer is known.
func (s *Snapshot) learnLocked(key changeset.Key, set changeset.RRSet, at int64, written bool) {
	h, known := s.history.since[key]
	if at < max(h.at, s.history.refreshed) {
		return
	}
	if !known {
		h.asOfToken = s.Get(key)
	}
	h.at, h.written = at, h.written || written
	s.history.since[key] = h
	s.putLocked(key, set)
}

func findKey(sets []changeset.RRSet, key changeset.Key) (i int, found bool) {
	return slices.BinarySearchFunc(sets, key, func(set changeset.RRSet, key changeset.Key) int { return set.Key().Compare(key) })
}

// Get returns the set at key, or the zero RRSet.
func (s *Snapshot) Get(key changeset.Key) changeset.RRSet {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if i, found := findKey(s.sets[key.Name], key); found {
		return s.sets[key.Name][i]
	}
	return changeset.RRSet{}
}

// putLocked stores set at key, or removes key if set is zero.
func (s *Snapshot) putLocked(key changeset.Key, set changeset.RRSet) {
	old := s.Get(key)
	s.mu.Lock()
	sets := s.sets[key.Name]
	switch i, found := findKey(sets, key); {
	case found && !set.IsZero():
		sets[i] = set
	case found && len(sets) == 1:
		delete(s.sets, key.Name)
	case found:
		s.sets[key.Name] = slices.Delete(sets, i, i+1)
	case !set.IsZero():
		s.sets[key.Name] = slices.Insert(sets, i, set)
	}
	s.mu.Unlock()
	if s.onChange != nil && !areListedAlike(old, set) {
		s.onChange(old, set)
	}
}

// areListedAlike is stricter than Equal, as a provider may take a deletion only in its own spelling and order.
func areListedAlike(a, b changeset.RRSet) bool {
	return a.Equal(b) && a.Observation().Origin == b.Observation().Origin
}
