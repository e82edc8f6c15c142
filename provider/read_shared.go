package provider

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A purpose says what a lookup is for, which decides how it is read.
type purpose int

const (
	// toReadBack takes the fewest requests.
	toReadBack purpose = iota
	// toGet would rather query than transfer the zone, which needs rights of its own.
	toGet
	// toPlan is toGet, and also makes sure that markers and their sets agree.
	toPlan
)

// A lookup is one caller's wish to read some keys.
type lookup struct {
	ctx             context.Context
	keys            []changeset.Key
	purpose         purpose
	needsConfirming bool
	// edits, if not nil, are what it is read for, under policy. They may need more than its keys.
	edits  *changeset.Builder
	policy changeset.Policy
	// wantsZone says that its keys will do only if the zone may not be listed.
	wantsZone bool
	// These are set once the lookup's round has started. The reader's mutex covers sharers.
	sharers []context.Context
	round   int64
	done    chan struct{}

	// These belong to the round until done is closed.
	found setsByName
	// pointing has the sets that bear on the keys from afar, which only a listing shows.
	pointing []changeset.RRSet
	err      error
	// wasContradicted says that the backend found its own answers wrong, and that the
	// zone could not be listed instead.
	wasContradicted bool
	standing        standing
}

// A reader serves lookups in rounds. A round is all those that came while the last
// was being read, so each is answered by reads that started after it asked.
type reader struct {
	client *Client
	// rounds counts those that have started.
	rounds atomic.Int64

	mu      sync.Mutex
	waiting []*lookup
	working bool
}

// lookup returns at least the sets at the names of keys, of the keys' types.
func (c *Client) lookup(ctx context.Context, keys []changeset.Key, p purpose) ([]changeset.RRSet, error) {
	sets, _, err := c.awaitConfirmed(lookup{ctx: ctx, keys: keys, purpose: p}, func([]changeset.RRSet) bool { return true })
	return sets, err
}

// lookupFor returns the lookup of what edits must be planned on.
func (c *Client) lookupFor(ctx context.Context, edits *changeset.Builder, p changeset.Policy) lookup {
	return lookup{ctx: ctx, keys: edits.Needs(c.Zone(), p), purpose: toPlan, edits: edits, policy: p}
}

// readZoneOr returns the whole zone or, to a caller who may not list it, the sets at keys. A
// copy that is behind at those keys is not taken.
func (c *Client) readZoneOr(ctx context.Context, keys []changeset.Key) ([]changeset.RRSet, error) {
	sets, _, err := c.awaitConfirmed(lookup{ctx: ctx, keys: keys, purpose: toPlan, wantsZone: true}, func([]changeset.RRSet) bool { return false })
	return sets, err
}

func (c *Client) await(l *lookup) ([]changeset.RRSet, error) {
	if c.backend == nil {
		return nil, errZeroClient
	}
	if len(l.keys) == 0 {
		return nil, nil
	}
	ctx, leave := context.WithCancel(l.ctx)
	defer leave() // its round then goes on only for the others
	l.ctx, l.done = ctx, make(chan struct{})
	c.reader.add(l)
	select {
	case <-l.done:
	case <-ctx.Done():
		if !c.reader.isLast(l) {
			return nil, fmt.Errorf("reading %s: %w", l.keys[0].Name, ctx.Err())
		}
		<-l.done
	}
	switch {
	case l.err == nil:
		return append(l.found.around(l.keys), l.pointing...), nil
	case ctx.Err() != nil: // a shared read is cancelled, even if it was a deadline that its last caller met
		return nil, interrupted(ctx.Err(), l.err)
	}
	return nil, l.err
}

// around returns the sets at the names of keys.
func (found setsByName) around(keys []changeset.Key) []changeset.RRSet {
	var sets []changeset.RRSet
	taken := map[changeset.Name]bool{}
	for _, key := range keys {
		if !taken[key.Name] {
			taken[key.Name] = true
			sets = append(sets, found[key.Name]...)
		}
	}
	return sets
}

func (r *reader) add(l *lookup) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiting = append(r.waiting, l)
	if !r.working {
		r.working = true
		go r.work()
	}
}

// isLast is for a lookup whose context has ended. It reports whether that ends its round, whose
// true result then comes promptly.
func (r *reader) isLast(l *lookup) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiting = slices.DeleteFunc(r.waiting, func(other *lookup) bool { return other == l })
	return l.sharers != nil && allHaveEnded(l.sharers)
}

// work is the reader's goroutine.
func (r *reader) work() {
	// If several callers have come before this goroutine could start, more are coming.
	r.mu.Lock()
	r.client.gathering.expect(len(r.waiting))
	r.mu.Unlock()
	for first := r.firstWaiting(); first != nil; first = r.firstWaiting() {
		r.client.gathering.await(first.ctx)
		if round := r.startRound(); len(round) > 0 {
			r.serve(round)
		}
	}
}

// roundWait is how long lookups gather behind a round that is slow.
const roundWait = time.Second

// serve returns when the next round may start. That is at the end of this one, or sooner
// if it is slow. Only a listing waits for a listing to end, as they would compete.
func (r *reader) serve(round []*lookup) {
	c, done := r.client, make(chan struct{})
	isListing := !c.namesWillDo(round)
	go func() {
		defer close(done)
		r.readAndConfirm(round)
	}()
	select {
	case <-done:
	case <-time.After(roundWait):
		if isListing && r.waitingNeedListing() {
			<-done
		}
	}
}

// readAndConfirm has the lookups confirmed together, once all have been read. One that is
// slow is not waited for beyond roundWait.
func (r *reader) readAndConfirm(round []*lookup) {
	c := r.client
	ctx, cancel := whileAnyLasts(round[0].sharers)
	defer cancel()
	release := func(l *lookup) {
		c.gathering.expect(len(round))
		close(l.done)
	}
	if !slices.ContainsFunc(round, func(l *lookup) bool { return l.needsConfirming }) {
		c.readRound(ctx, round, release)
		return
	}
	read := make(chan *lookup, len(round))
	go func() {
		defer close(read)
		c.readRound(ctx, round, func(l *lookup) {
			if l.needsConfirming {
				read <- l
			} else {
				release(l)
			}
		})
	}()
	for first := range read {
		lookups := receiveFor(roundWait, read, first)
		c.confirmLookups(ctx, lookups)
		for _, l := range lookups {
			release(l)
		}
	}
}

// receiveFor adds to lookups until the time is over or there are no more.
func receiveFor(limit time.Duration, more <-chan *lookup, lookups ...*lookup) []*lookup {
	timeout := time.After(limit)
	for {
		select {
		case l, ok := <-more:
			if !ok {
				return lookups
			}
			lookups = append(lookups, l)
		case <-timeout:
			return lookups
		}
	}
}

func (r *reader) waitingNeedListing() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return !r.client.namesWillDo(r.waiting)
}

func (r *reader) startRound() []*lookup {
	r.mu.Lock()
	defer r.mu.Unlock()
	round := r.waiting
	r.waiting = nil
	sharers, number := mapSlice(round, func(l *lookup) context.Context { return l.ctx }), r.rounds.Add(1)
	for _, l := range round {
		l.sharers, l.round = sharers, number
	}
	return round
}

// firstWaiting returns nil if there is no work, and the goroutine must then end.
func (r *reader) firstWaiting() *lookup {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.working = len(r.waiting) > 0
	if !r.working {
		return nil
	}
	return r.waiting[0]
}
