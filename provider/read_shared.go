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
	// These are set once the lookup's wave has started.
	party *party
	wave  int64
	done  chan struct{}
	// hasLeft says that it is no longer in the party. The reader's mutex covers it.
	hasLeft bool

	// These belong to the wave until done is closed.
	found setsByName
	// pointing has the sets that bear on the keys from afar, which only a listing shows.
	pointing []changeset.RRSet
	err      error
	// wasContradicted says that the backend found its own answers wrong, and that the
	// zone could not be listed instead.
	wasContradicted bool
	standing        standing
}

// A reader serves lookups in waves. A wave is all those that came while the last
// was being read, so each is answered by reads that started after it asked.
type reader struct {
	client *Client
	// waves counts those that have started.
	waves atomic.Int64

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
	ctx, keys := l.ctx, l.keys
	if c.backend == nil {
		return nil, errZeroClient
	}
	if len(keys) == 0 {
		return nil, nil
	}
	l.done = make(chan struct{})
	c.reader.add(l)
	select {
	case <-l.done:
	case <-ctx.Done():
		if !c.reader.leave(l) {
			return nil, fmt.Errorf("reading %s: %w", keys[0].Name, ctx.Err())
		}
		<-l.done
	}
	if l.err != nil {
		// A shared read is cancelled, even if it was a deadline that its last caller met.
		if ended := ctx.Err(); ended != nil {
			return nil, interrupted(ended, l.err)
		}
		return nil, l.err
	}
	return append(l.found.around(keys), l.pointing...), nil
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

// leave reports whether l has its answer, or will promptly as it was the last in a wave.
func (r *reader) leave(l *lookup) (isAnswered bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if l.hasLeft {
		return true
	}
	if l.party != nil {
		l.hasLeft = true
		return l.party.leave()
	}
	r.waiting = slices.DeleteFunc(r.waiting, func(other *lookup) bool { return other == l })
	return false
}

// work is the reader's goroutine.
func (r *reader) work() {
	// If several callers have come before this goroutine could start, more are coming.
	r.mu.Lock()
	r.client.crowd.expect(len(r.waiting), time.Now())
	r.mu.Unlock()
	for first := r.firstWaiting(); first != nil; first = r.firstWaiting() {
		r.client.crowd.gather(first.ctx)
		if wave := r.startWave(); len(wave) > 0 {
			r.serve(wave)
		}
	}
}

// waveWait is how long lookups gather behind a wave that is slow.
const waveWait = time.Second

// serve returns when the next wave may start. That is at the end of this one, or sooner
// if it is slow. Only a listing waits for a listing to end, as they would compete.
func (r *reader) serve(wave []*lookup) {
	c, done := r.client, make(chan struct{})
	isListing := !c.namesWillDo(wave)
	go func() {
		defer close(done)
		r.readAndConfirm(wave)
	}()
	select {
	case <-done:
	case <-time.After(waveWait):
		if isListing && r.waitingNeedListing() {
			<-done
		}
	}
}

// readAndConfirm has the lookups confirmed together, once all have been read. One that is
// slow is not waited for beyond waveWait.
func (r *reader) readAndConfirm(wave []*lookup) {
	c, ctx := r.client, wave[0].party.ctx
	release := func(l *lookup) {
		c.crowd.expect(len(wave), time.Now())
		r.leave(l)
		close(l.done)
	}
	if !slices.ContainsFunc(wave, func(l *lookup) bool { return l.needsConfirming }) {
		c.readWave(ctx, wave, release)
		return
	}
	read := make(chan *lookup, len(wave))
	go func() {
		defer close(read)
		c.readWave(ctx, wave, func(l *lookup) {
			if l.needsConfirming {
				read <- l
			} else {
				release(l)
			}
		})
	}()
	for first := range read {
		lookups := receiveFor(waveWait, read, first)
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

func (r *reader) startWave() []*lookup {
	r.mu.Lock()
	defer r.mu.Unlock()
	wave := r.waiting
	r.waiting = nil
	if len(wave) > 0 {
		p := newParty(wave[0].ctx, len(wave))
		number := r.waves.Add(1)
		for _, l := range wave {
			l.party, l.wave = p, number
		}
	}
	return wave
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
