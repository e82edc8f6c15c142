package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A write is a request whose changes the zone's servers may not all serve yet.
type write struct {
	at   time.Time
	keys []changeset.Key
	// These are the receipt's. Poll is nil if it was lost with the reply.
	poll    func(context.Context) (bool, error)
	lagging func() []string

	served  bool
	waiters map[*waiter]struct{}
}

type waiter struct {
	// lastLook is shortly before the waiter gives up, or zero once that has passed.
	lastLook time.Time
	result   chan error
}

const (
	// These suit providers that take up to a minute.
	leastPollInterval, mostPollInterval = 2 * time.Second, 5 * time.Second
	// A write is remembered this long, for calls that repeat it and so write nothing.
	// One whose reply was lost can never be confirmed, and is forgotten sooner.
	rememberWrite, rememberLostWrite = time.Hour, 5 * time.Minute
)

var errNothingToPoll = errors.New("the reply to the last write was lost, so there is nothing to poll")

// A writeLog remembers a client's recent writes, and polls for those that callers
// wait on. It polls from one goroutine, and as a rule only for the oldest of them,
// since a later write is not served sooner. Its mutex covers its writes' fields too.
type writeLog struct {
	client *Client

	mu sync.Mutex
	// sending is the batch in flight, if any, and replied is closed once it is recorded.
	sending changeset.Batch
	replied chan struct{}
	recent  []*write // oldest first
	byKey   map[changeset.Key]*write
	// latest stands for the whole zone, and is shared by all who come before its first poll.
	latest *write
	// awaited has the writes that have waiters, oldest first.
	awaited []*write
	// stopPolling is not nil while the goroutine lives.
	stopPolling context.CancelFunc
	arrived     chan struct{}
}

// begin notes the client's one write in flight, which a read may show before its reply
// has come. Call end after any record.
func (l *writeLog) begin(batch changeset.Batch) (end func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sending, l.replied = batch, make(chan struct{})
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.sending = nil
		close(l.replied)
	}
}

// record notes a write that landed or may have. It returns nil if the write is
// served at once.
func (l *writeLog) record(batch changeset.Batch, receipt Receipt, replyLost bool) *write {
	if receipt.Poll == nil && (!replyLost || !l.client.info.Propagates) {
		return nil
	}
	latest := l.client.info.Latest
	if receipt.Poll == nil && latest != nil {
		receipt = latest() // it is polled only once a read has shown the write
	}
	w := &write{at: time.Now(), poll: receipt.Poll, lagging: receipt.Lagging}
	if latest != nil {
		return w // no later call needs it
	}
	for _, g := range batch {
		w.keys = append(w.keys, g.Keys()...)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.recent) > 0 && (l.recent[0].served || time.Since(l.recent[0].at) > rememberWrite) {
		l.forgetOldestLocked()
	}
	if l.byKey == nil {
		l.byKey = map[changeset.Key]*write{}
	}
	for _, key := range w.keys {
		l.byKey[key] = w
	}
	l.recent = append(l.recent, w)
	return w
}

func (l *writeLog) forgetOldestLocked() {
	for _, key := range l.recent[0].keys {
		if l.byKey[key] == l.recent[0] {
			delete(l.byKey, key)
		}
	}
	l.recent[0] = nil
	l.recent = l.recent[1:]
}

// awaitZone is await for a call that has written nothing, and may be the rerun of one that
// did. A backend without [Info.Latest] can tell only of the client's own last write.
func (l *writeLog) awaitZone(ctx context.Context, limit time.Duration) error {
	if limit <= 0 {
		return nil
	}
	return l.await(ctx, l.lastOfZone(), limit)
}

func (l *writeLog) lastOfZone() []*write {
	l.mu.Lock()
	defer l.mu.Unlock()
	if latest := l.client.info.Latest; latest != nil {
		if l.latest == nil {
			receipt := latest()
			l.latest = &write{at: time.Now(), poll: receipt.Poll, lagging: receipt.Lagging}
		}
		return []*write{l.latest}
	}
	if len(l.recent) == 0 {
		return nil
	}
	return ifRemembered(l.recent[len(l.recent)-1])
}

// awaitLastOf is awaitZone for one key, whose last write may be in flight.
func (l *writeLog) awaitLastOf(ctx context.Context, key changeset.Key, limit time.Duration) error {
	if limit <= 0 || l.client.info.Latest != nil {
		return l.awaitZone(ctx, limit)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if replied := l.replyFor(key); replied != nil {
		select {
		case <-replied:
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ErrNotPropagated, ctx.Err())
		}
	}
	return l.await(ctx, l.lastOf(key), limit)
}

// replyFor returns nil if no write of key is in flight.
func (l *writeLog) replyFor(key changeset.Key) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if slices.ContainsFunc(l.sending, func(g changeset.Group) bool { return slices.Contains(g.Keys(), key) }) {
		return l.replied
	}
	return nil
}

// lastOf returns the client's last write of key, if it remembers one.
func (l *writeLog) lastOf(key changeset.Key) []*write {
	l.mu.Lock()
	defer l.mu.Unlock()
	return ifRemembered(l.byKey[key])
}

func ifRemembered(w *write) []*write {
	if w == nil || time.Since(w.at) > rememberWrite || w.poll == nil && time.Since(w.at) > rememberLostWrite {
		return nil
	}
	return []*write{w}
}

// await waits up to limit for writes to be served, and not at all if limit is zero.
func (l *writeLog) await(ctx context.Context, writes []*write, limit time.Duration) error {
	if limit <= 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for _, w := range writes {
		if err := l.awaitOne(ctx, w); err != nil {
			return w.notPropagated(err)
		}
	}
	return nil
}

func (w *write) notPropagated(cause error) error {
	if w.lagging != nil {
		if servers := w.lagging(); len(servers) > 0 {
			return fmt.Errorf("%w: %w, while waiting for %s", ErrNotPropagated, cause, strings.Join(servers, ", "))
		}
	}
	return fmt.Errorf("%w: %w", ErrNotPropagated, cause)
}

func (l *writeLog) awaitOne(ctx context.Context, w *write) error {
	deadline, _ := ctx.Deadline()
	me := &waiter{lastLook: deadline.Add(-leastPollInterval / 2), result: make(chan error, 1)}
	w = l.join(ctx, w, me)
	select {
	case err := <-me.result:
		return err
	case <-ctx.Done():
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(me.result) > 0 {
		return <-me.result
	}
	delete(w.waiters, me)
	l.dropIfUnwantedLocked(w)
	if w.served {
		return nil
	}
	return ctx.Err()
}

// join has me wait for w, and returns the write that is polled for it. For one whose
// reply was lost that is the client's next write, which is served no sooner.
func (l *writeLog) join(ctx context.Context, w *write, me *waiter) *write {
	l.mu.Lock()
	defer l.mu.Unlock()
	if w.poll == nil {
		later := l.recent[slices.Index(l.recent, w)+1:]
		i := slices.IndexFunc(later, func(next *write) bool { return next.poll != nil })
		if i < 0 {
			me.result <- errNothingToPoll
			return w
		}
		w = later[i]
	}
	if w.served {
		me.result <- nil
		return w
	}
	if len(w.waiters) == 0 {
		w.waiters = map[*waiter]struct{}{}
		i, _ := slices.BinarySearchFunc(l.awaited, w.at, func(other *write, at time.Time) int { return other.at.Compare(at) })
		l.awaited = slices.Insert(l.awaited, i, w)
	}
	w.waiters[me] = struct{}{}
	if l.stopPolling == nil {
		ctx, l.stopPolling = context.WithCancel(context.WithoutCancel(ctx))
		l.arrived = make(chan struct{}, 1)
		go l.pollWhileAwaited(ctx, l.arrived)
	}
	signal(l.arrived)
	return w
}

func (l *writeLog) dropIfUnwantedLocked(w *write) {
	if len(w.waiters) > 0 {
		return
	}
	l.awaited = slices.DeleteFunc(l.awaited, func(other *write) bool { return other == w })
	if len(l.awaited) == 0 && l.stopPolling != nil {
		l.stopPolling()
		l.stopPolling = nil
	}
}
