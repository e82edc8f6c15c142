package provider

// Concurrent callers read in rounds. A round has all who came while the last was being read, so
// each is answered by requests that started after it asked. They go on side by side, each on its
// own goroutine, and a request that several need is made once.

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// maxParallelReads stays below what DNS servers take by default. BIND lets 10 connections
// wait to be accepted, and one more loses a second. PowerDNS serves 20 at a time.
const maxParallelReads = 8

// A caller has a lookup or a question for the primary.
type caller struct {
	lookup   lookup
	question *question
	// ctx ends when it leaves.
	ctx context.Context
}

type round struct {
	client *Client
	// callers grows, under the reader's mutex, until started is closed. The next three are set by then.
	callers []*caller
	started chan struct{}
	number  int64
	// isByName says that single reads are the cheaper way for them all.
	isByName bool
	// ctx lasts while any caller does.
	ctx context.Context

	slots    chan struct{}
	mu       sync.Mutex
	requests map[requestID]*sharedRequest
}

// A reader starts the rounds, from a goroutine that lives while anyone waits.
type reader struct {
	client *Client
	// patience is how long callers gather behind a round that is slow.
	patience time.Duration
	// rounds counts those that have started.
	rounds atomic.Int64

	mu        sync.Mutex
	next      *round
	isWorking bool
}

// join waits for the next round to start. The caller must leave once it needs nothing more of that round.
func (rd *reader) join(ctx context.Context, who *caller) (r *round, leave func(), err error) {
	stays, cancel := context.WithCancel(ctx)
	who.ctx = stays
	rd.mu.Lock()
	if rd.next == nil {
		rd.next = &round{client: rd.client, started: make(chan struct{}), slots: make(chan struct{}, maxParallelReads), requests: map[requestID]*sharedRequest{}}
	}
	r = rd.next
	r.callers = append(r.callers, who)
	if !rd.isWorking {
		rd.isWorking = true
		go rd.work()
	}
	rd.mu.Unlock()
	select {
	case <-r.started:
		return r, func() { rd.client.gathering.expect(len(r.callers)); cancel() }, nil
	case <-ctx.Done():
		cancel()
		return nil, nil, ctx.Err()
	}
}

// work starts each round at the end of the last, or sooner if that is slow.
func (rd *reader) work() {
	c := rd.client
	c.gathering.expect(len(rd.waiting(false))) // if several have come before this goroutine could start, more are coming
	for waiting := rd.waiting(true); len(waiting) > 0; waiting = rd.waiting(true) {
		c.gathering.await(waiting[0].ctx)
		_ = sleep(rd.start().ctx, rd.patience) // either way it is the next round's turn
	}
}

// waiting returns the callers of the next round. If there are none and mayRest, work must end.
func (rd *reader) waiting(mayRest bool) []*caller {
	rd.mu.Lock()
	defer rd.mu.Unlock()
	if rd.next == nil {
		rd.isWorking = !mayRest
		return nil
	}
	return rd.next.callers
}

func (rd *reader) start() *round {
	rd.mu.Lock()
	r := rd.next
	rd.next, r.number = nil, rd.rounds.Add(1)
	rd.mu.Unlock()
	r.ctx, _ = whileAnyLasts(r.contexts()) // every caller leaves in the end
	var lookups []lookup
	for _, who := range r.callers {
		if who.ctx.Err() == nil && !who.lookup.method.neverLists() {
			lookups = append(lookups, who.lookup)
		}
	}
	r.isByName = rd.client.namesWillDo(lookups...)
	close(r.started)
	return r
}

func (r *round) contexts() []context.Context {
	return mapSlice(r.callers, func(who *caller) context.Context { return who.ctx })
}

type requestID struct {
	ListRequest
	// after names the reads that must have ended before it starts.
	after string
}

// A sharedRequest is not a sync.OnceValues, as its callers may leave.
type sharedRequest struct {
	done   chan struct{}
	answer *listing
	err    error
}

// once makes a request, unless another caller has, and waits for it.
func (r *round) once(who *caller, id requestID, request func(context.Context) (*listing, error)) (*listing, error) {
	r.mu.Lock()
	shared := r.requests[id]
	if shared == nil {
		shared = &sharedRequest{done: make(chan struct{})}
		r.requests[id] = shared
		go func() {
			defer close(shared.done)
			r.slots <- struct{}{}
			defer func() { <-r.slots }()
			ctx, cancel := r.contextFor(who)
			defer cancel()
			shared.answer, shared.err = request(ctx)
		}()
	}
	r.mu.Unlock()
	select {
	case <-shared.done:
	case <-who.ctx.Done():
		if !allHaveEnded(r.contexts()) {
			return nil, who.ctx.Err()
		}
		<-shared.done // it ends with its last caller, and its own error says more
	}
	if shared.err != nil && who.ctx.Err() != nil { // a shared request is cancelled, even if its last caller met a deadline
		return nil, interrupted(who.ctx.Err(), shared.err)
	}
	return shared.answer, shared.err
}

// contextFor returns that of a request which who is the first to need. It has that caller's values,
// and lasts while any caller does.
func (r *round) contextFor(who *caller) (context.Context, context.CancelFunc) {
	if len(r.callers) == 1 {
		return r.ctx, func() {}
	}
	return whileAnyLasts([]context.Context{who.ctx, r.ctx})
}

func (r *round) list(who *caller, id requestID) (*listing, error) {
	return r.once(who, id, func(ctx context.Context) (*listing, error) {
		page, err := r.client.list(ctx, id.ListRequest, nil)
		return newListing(r.client.Zone(), page), err
	})
}

// readZone makes the round one caller of a second reader, whose rounds never overlap, as listings would compete.
func (r *round) readZone(who *caller) (*listing, error) {
	return r.once(who, requestID{}, func(ctx context.Context) (*listing, error) {
		all := &caller{}
		turn, leave, err := r.client.lister.join(ctx, all)
		if err != nil {
			return nil, err
		}
		defer leave()
		return turn.list(all, requestID{})
	})
}

// readNames takes the markers last, so that a record that an owner writes meanwhile is not
// seen without its marker.
func (r *round) readNames(who *caller) (liveSets, error) {
	sets, markers, err := r.client.requestsFor(who.lookup)
	if err != nil {
		return nil, err
	}
	live, afterSets := liveSets{}, fmt.Sprint(sets)
	for i, request := range slices.Concat(sets, markers) {
		id := requestID{ListRequest: request}
		if i >= len(sets) {
			id.after = afterSets
		}
		answer, failed := r.list(who, id)
		if failed != nil {
			return nil, failed
		}
		if request.Below {
			maps.Copy(live, atNames(answer.byName, who.lookup.keys))
		}
		live.add(answer.byName[request.Name]) // two reads of a name may both bring its CNAME or NS
	}
	return live, nil
}
