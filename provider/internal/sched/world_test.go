package sched

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
)

var (
	zoneName = changeset.MustParseName("example.com")
	errSays  = errors.New("the server says so")
	stands   = Terms{Backoff: Backoff{5 * time.Second, 5 * time.Minute}, Stands: true}
	repeats  = Terms{Backoff: stands.Backoff}
)

func a(name string) changeset.RRSet {
	return changeset.Must(changeset.New(name+".example.com", changeset.A, 60, "192.0.2.1"))
}

func hosts(prefix string, n int) (sets []changeset.RRSet) {
	for i := range n {
		sets = append(sets, a(fmt.Sprintf("%s%04d", prefix, i)))
	}
	return sets
}

func answer(class Class) Reply { return Reply{Class: class, Err: errSays} }

// A world is a server, a clock and a zone's scheduler, all on the test's goroutine.
type world struct {
	t    *testing.T
	zone *Zone
	now  time.Time
	live map[changeset.Key]changeset.RRSet
	// quota, if not zero, limits the sets. Latency is what a write takes.
	quota   int
	latency time.Duration
	// fate, if not nil, may answer a write in the server's place. ReadErr fails the reads.
	fate    func(changeset.Batch) (reply Reply, reachesServer bool)
	readErr error

	// last has the latest result of each key, and log each request and result.
	last   map[changeset.Key]Result
	log    []string
	writes []changeset.Batch
	reads  int
}

func newWorld(t *testing.T, seed uint64, batchSize int) *world {
	w := &world{t: t, now: time.Unix(1e9, 0), live: map[changeset.Key]changeset.RRSet{}, last: map[changeset.Key]Result{}}
	w.zone = New(Config{
		Limits: Limits{Backoff{250 * time.Millisecond, 20 * time.Second}, 5, 20},
		Sizer:  changeset.Sizer{Limits: changeset.Cost{Changes: batchSize}}, Random: rand.New(rand.NewPCG(seed, 1)).Float64, ErrStale: errSays,
	})
	w.zone.SetTime(w.now)
	return w
}

// offer plans creating some sets and deleting others.
func (w *world) offer(terms Terms, created []changeset.RRSet, deleted ...changeset.RRSet) *Offer {
	plan, err := changeset.Diff(zoneName, deleted, created, changeset.Policy{Prune: &changeset.Prune{Force: true}})
	require.NoError(w.t, err)
	batches, tooLarge := changeset.Split(plan, w.zone.config.Sizer, nil)
	require.Empty(w.t, append(plan.Held(), tooLarge...))
	o := NewOffer(batches, w.zone.config.Sizer, terms)
	w.zone.Offer(o)
	return o
}

func (w *world) put(sets ...changeset.RRSet) {
	for _, set := range sets {
		w.live[set.Key()] = set
	}
}

// refuse has the writes with a key that starts with prefix get that reply.
func (w *world) refuse(prefix string, reply Reply) {
	w.fate = func(batch changeset.Batch) (Reply, bool) {
		isBad := slices.ContainsFunc(batch.Changes(), func(c changeset.Change) bool { return strings.HasPrefix(c.Key().String(), prefix) })
		if isBad {
			return reply, false
		}
		return Reply{}, true
	}
}

func (w *world) serve(batch changeset.Batch) Reply {
	after := maps.Clone(w.live)
	for _, c := range batch.Changes() {
		if !w.live[c.Key()].Equal(c.Old()) {
			return answer(Conflict)
		}
		for _, target := range c.New().Observation().DependsOn {
			require.Contains(w.t, after, target, "%s is sent before what it needs", c.Key())
		}
		if after[c.Key()] = c.New(); c.New().IsZero() {
			delete(after, c.Key())
		}
	}
	if w.quota > 0 && len(after) > max(w.quota, len(w.live)) {
		return answer(Full)
	}
	w.live = after
	return Reply{}
}

func (w *world) setTime(t time.Time) {
	w.now = t
	w.zone.SetTime(t)
}

func (w *world) advance() Step {
	step := w.zone.Advance()
	for _, r := range step.Results {
		for _, key := range r.Keys {
			before := w.last[key]
			require.False(w.t, before.IsFinal && before.Offer == r.Offer, "%s has a result after its last", key)
			w.last[key] = r
			w.log = append(w.log, fmt.Sprint(w.now.Unix(), key, r.Outcome, r.IsFinal))
		}
	}
	return step
}

func (w *world) read(reads []*Read) {
	w.reads++
	w.zone.ReadEnded(reads, func(key changeset.Key) changeset.RRSet { return w.live[key] }, w.readErr)
}

func (w *world) start() *Request {
	r := w.zone.Next()
	require.NotNil(w.t, r, "the zone has said that it may write")
	w.zone.Start(r)
	batch, names := r.Batch(), map[changeset.Name]bool{}
	_, _, err := w.zone.config.Sizer.Measure(batch)
	require.NoError(w.t, err)
	for _, c := range batch.Changes() {
		require.False(w.t, names[c.Key().Name], "%s is in one request twice", c.Key())
		names[c.Key().Name] = true
	}
	w.writes, w.log = append(w.writes, batch), append(w.log, fmt.Sprint(w.now.Unix(), batch.Changes()))
	return r
}

func (w *world) write() {
	r := w.start()
	w.setTime(w.now.Add(w.latency))
	reply, reachesServer := Reply{}, true
	if w.fate != nil {
		reply, reachesServer = w.fate(r.Batch())
	}
	if reachesServer {
		if served := w.serve(r.Batch()); reply.Class == Landed && served.Class != Landed {
			reply = served
		}
	}
	reply.Took = w.latency
	w.zone.Ended(r, reply)
}

// run does as the zone says, for that long.
func (w *world) run(length time.Duration) {
	end := w.now.Add(length)
	for steps := 0; !w.now.After(end); steps++ {
		require.Less(w.t, steps, 100_000, "the zone goes round without a wait")
		switch step := w.advance(); {
		case len(step.Reads) > 0:
			w.read(step.Reads)
		case step.MayWrite:
			w.write()
		case step.Wake.IsZero() || step.Wake.After(end):
			require.False(w.t, step.Wake.IsZero() && w.zone.offers > 0, "an offer waits for nothing")
			w.setTime(end)
			return
		default:
			require.True(w.t, step.Wake.After(w.now))
			w.setTime(step.Wake)
		}
	}
}

// count returns the number of keys whose latest result has that outcome.
func (w *world) count(outcome Outcome) (n int) {
	for _, r := range w.last {
		if r.Outcome == outcome {
			n++
		}
	}
	return n
}

// sizes returns the groups in each write since the last call.
func (w *world) sizes() (sizes []int) {
	for _, batch := range w.writes {
		sizes = append(sizes, len(batch))
	}
	w.writes = nil
	return sizes
}
