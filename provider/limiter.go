package provider

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A Limiter paces requests. Share one among all the clients that draw on one
// account: they are served in order of arrival, and only one write is in
// flight for each zone.
//
// Each backend package has a NewLimiter with its provider's figures. A nil
// bucket is no limit, so the zero Limiter does not pace at all. Set the fields
// before first use. The buckets may be shared with other code; a Limiter takes
// tokens from them and never changes their settings. For 30 seconds after the provider
// throttles, it keeps to half of each rate, with no bursts.
type Limiter struct {
	// Requests is charged one token for every request.
	Requests *rate.Limiter
	// Writes is charged one token for every write request.
	Writes *rate.Limiter
	// Changes is charged [changeset.Cost.Changes] for every write request.
	Changes *rate.Limiter

	mu    sync.Mutex
	turns map[turnKey]*turn
	// Until slowUntil, requests and writes must wait for these times.
	slowUntil, nextRequest, nextWrite time.Time
}

// turnKey names a zone's queue of writes. The zero turnKey is the queue for
// the write buckets.
type turnKey struct {
	zone changeset.Name
	id   string
}

type turn struct {
	held  chan struct{}
	users int
}

// Do is for a backend's author: it paces and retries a read that precedes any
// client, such as finding the zone. Request must classify its errors as
// [Backend.List] does, since any that is not an [*Error] is tried 5 times.
func (l *Limiter) Do(ctx context.Context, request func(context.Context) error) error {
	return (&Client{limiter: l, options: Options{}.withDefaults()}).retryRead(ctx, ReadRequest, request)
}

// takeTurn waits until the callers ahead have released key's turn.
func (l *Limiter) takeTurn(ctx context.Context, key turnKey) (release func(), err error) {
	l.mu.Lock()
	t := l.turns[key]
	if t == nil {
		if l.turns == nil {
			l.turns = map[turnKey]*turn{}
		}
		t = &turn{held: make(chan struct{}, 1)}
		l.turns[key] = t
	}
	t.users++
	l.mu.Unlock()

	leave := func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		t.users--
		if t.users == 0 {
			delete(l.turns, key)
		}
	}
	select {
	case t.held <- struct{}{}:
		return func() { <-t.held; leave() }, nil
	case <-ctx.Done():
		leave()
		return nil, ctx.Err()
	}
}

func (l *Limiter) waitRequest(ctx context.Context) error {
	if err := sleep(ctx, l.slowed(&l.nextRequest, refill(l.Requests, 1))); err != nil {
		return err
	}
	return take(ctx, l.Requests, 1)
}

// A pendingWrite is a write whose contents change while it waits.
type pendingWrite struct {
	// size returns its changes, if it has any, and changed says when to ask again.
	size    func() (changes int, exists bool)
	changed <-chan struct{}
	// announce is told how long the wait is expected to be.
	announce func(time.Duration)
	// owed returns how many more changes must be paid for, or else starts the write.
	owed func(paid int) int
}

// waitWrite waits until w may go. It keeps its place in the queue whatever becomes of its contents.
//
// It takes from all buckets at the moment the write may go. Tokens taken any
// earlier would refill here while the provider's bucket was still full, and a
// later write would be throttled. Reads pass a write that is waiting.
func (l *Limiter) waitWrite(ctx context.Context, w pendingWrite) error {
	if l.Requests == nil && l.Writes == nil && l.Changes == nil { // there is nothing to queue for
		return l.payFor(ctx, w)
	}
	release, err := l.takeTurn(ctx, turnKey{})
	if err != nil {
		return err
	}
	defer release()
	changes, exists := w.size()
	if !exists {
		return nil
	}
	earliest := time.Now().Add(max(shortfall(l.Writes, 1), l.slowed(&l.nextWrite, max(refill(l.Writes, 1), refill(l.Changes, float64(changes))))))
	waitFor := func(changes int) time.Duration { return max(time.Until(earliest), shortfall(l.Changes, changes)) }
	due := time.Now().Add(waitFor(changes))
	if time.Until(due) > 0 {
		w.announce(time.Until(due))
	}
	for time.Until(due) > 0 {
		if err := sleepOrWake(ctx, time.Until(due), w.changed); err != nil {
			return err
		}
		if changes, exists = w.size(); exists && waitFor(changes) < time.Until(due) {
			due = time.Now().Add(waitFor(changes)) // some of the wait was for a caller who has left
		}
	}
	if !exists {
		return nil
	}
	return l.payFor(ctx, w)
}

// payFor takes w's tokens, and so starts it.
func (l *Limiter) payFor(ctx context.Context, w pendingWrite) error {
	if err := l.waitRequest(ctx); err != nil {
		return err
	}
	if err := take(ctx, l.Writes, 1); err != nil {
		return err
	}
	paid := 0
	for more := w.owed(paid); more > 0; more = w.owed(paid) {
		if err := take(ctx, l.Changes, more); err != nil {
			return err
		}
		paid += more
	}
	return nil
}

func (l *Limiter) slowDown() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.slowUntil = time.Now().Add(30 * time.Second)
}

// slowed books twice the usual time for a request, while the pace is slow, and
// returns the wait until its booking starts.
func (l *Limiter) slowed(next *time.Time, usual time.Duration) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if !now.Before(l.slowUntil) {
		return 0
	}
	wait := min(max(next.Sub(now), 0), l.slowUntil.Sub(now))
	*next = now.Add(wait + 2*usual)
	return wait
}

// leastTime returns how long full buckets need to let the writes through.
func (l *Limiter) leastTime(writes, changes int) time.Duration {
	beyondBurst := func(bucket *rate.Limiter, n int) time.Duration {
		if bucket == nil {
			return 0
		}
		return refill(bucket, float64(n-bucket.Burst()))
	}
	return max(beyondBurst(l.Requests, writes), beyondBurst(l.Writes, writes), beyondBurst(l.Changes, changes))
}

// steadyTime is leastTime for empty buckets.
func (l *Limiter) steadyTime(writes, changes int) time.Duration {
	return max(refill(l.Requests, float64(writes)), refill(l.Writes, float64(writes)), refill(l.Changes, float64(changes)))
}

// refill returns the time in which bucket gains that many tokens.
func refill(bucket *rate.Limiter, tokens float64) time.Duration {
	if bucket == nil || tokens <= 0 || bucket.Limit() <= 0 || bucket.Limit() == rate.Inf {
		return 0
	}
	const century = 100 * 365 * 24 * time.Hour
	return time.Duration(min(math.Ceil(tokens/float64(bucket.Limit())*float64(time.Second)), float64(century)))
}

func shortfall(bucket *rate.Limiter, n int) time.Duration {
	if bucket == nil {
		return 0
	}
	return refill(bucket, float64(min(n, bucket.Burst()))-bucket.Tokens())
}

var errEmptyBucket = errors.New("a rate limit with a burst or a rate of zero lets nothing through")

// take is rate.Limiter.WaitN, except that n may exceed the burst and that a
// deadline gives the context's own error.
func take(ctx context.Context, bucket *rate.Limiter, n int) error {
	for bucket != nil && bucket.Limit() != rate.Inf && n > 0 {
		part := max(min(n, bucket.Burst()), 1)
		reservation := bucket.ReserveN(time.Now(), part)
		if !reservation.OK() || bucket.Limit() <= 0 && reservation.Delay() > 0 {
			reservation.Cancel()
			return errEmptyBucket
		}
		if err := sleep(ctx, reservation.Delay()); err != nil {
			reservation.Cancel()
			return err
		}
		n -= part
	}
	return ctx.Err()
}
