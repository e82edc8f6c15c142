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

// A write is a request whose changes the zone's servers may not all serve yet. The mutex of the
// writeLog covers all but its first three fields.
type write struct {
	at   time.Time
	keys []changeset.Key
	// receipt has no Poll if it was lost with the reply.
	receipt Receipt

	isServed bool
	// waiters has, for each, when it would like a last look before it gives up. That is zero once it has had one.
	waiters map[chan error]time.Time
}

// A write is remembered this long, for calls that repeat it and so write nothing.
// One whose reply was lost can never be confirmed, and is forgotten sooner.
const rememberWrite, rememberLostWrite = time.Hour, 5 * time.Minute

// A writeLog remembers a client's recent writes, and polls for those that callers wait on.
type writeLog struct {
	client *Client

	mu sync.Mutex
	// sending is the batch in flight, if any, which a read may show before replied is closed.
	sending changeset.Batch
	replied chan struct{}
	recent  []*write // oldest first
	// latest stands for the whole zone, and is shared by all who come before its first poll.
	latest *write
	// awaited has the writes that have waiters, oldest first.
	awaited []*write
	// stopPolling is not nil while the goroutine that polls lives, and arrived tells it of a new waiter.
	stopPolling context.CancelFunc
	arrived     chan struct{}
}

func (l *writeLog) begin(batch changeset.Batch) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sending, l.replied = batch, make(chan struct{})
}

// end returns nil for a write that was refused, or is served at once.
func (l *writeLog) end(receipt Receipt, hasLanded, isLost bool) *write {
	l.mu.Lock()
	defer l.mu.Unlock()
	batch, info := l.sending, &l.client.info
	l.sending = nil
	close(l.replied)
	if isAwaitable := hasLanded && receipt.Poll != nil || isLost && (receipt.Poll != nil || info.Propagates); !isAwaitable {
		return nil
	}
	w := &write{at: time.Now(), receipt: receipt}
	if info.Latest != nil { // no later call needs it then
		if receipt.Poll == nil {
			w.receipt = info.Latest() // it is polled only once a read has shown the write
		}
		return w
	}
	for _, g := range batch {
		w.keys = append(w.keys, g.Keys()...)
	}
	for len(l.recent) > 0 && (l.recent[0].isServed || time.Since(l.recent[0].at) > rememberWrite) {
		l.recent[0], l.recent = nil, l.recent[1:]
	}
	l.recent = append(l.recent, w)
	return w
}

// awaitEarlier is await for a call that has written nothing, and may be the rerun of one that did. A
// backend without [Info.Latest] can tell only of the client's own last write: of key, unless that is zero.
func (l *writeLog) awaitEarlier(ctx context.Context, key changeset.Key, limit time.Duration) error {
	if limit <= 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	last, replied := l.last(key)
	if replied != nil {
		select {
		case <-replied:
			last, _ = l.last(key)
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ErrNotPropagated, ctx.Err())
		}
	}
	return l.await(ctx, last, limit)
}

// last also returns what to wait for first, if a write of key is in flight.
func (l *writeLog) last(key changeset.Key) (found []*write, replied <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if latest := l.client.info.Latest; latest != nil {
		if l.latest == nil {
			l.latest = &write{at: time.Now(), receipt: latest()}
		}
		return []*write{l.latest}, nil
	}
	if slices.ContainsFunc(l.sending, func(g changeset.Group) bool { return slices.Contains(g.Keys(), key) }) {
		replied = l.replied
	}
	for _, w := range slices.Backward(l.recent) {
		if key != (changeset.Key{}) && !slices.Contains(w.keys, key) {
			continue
		}
		if age := time.Since(w.at); age <= rememberLostWrite || age <= rememberWrite && w.receipt.Poll != nil {
			found = []*write{w}
		}
		break
	}
	return found, replied
}

// await waits up to limit for writes to be served, and not at all if limit is zero.
func (l *writeLog) await(ctx context.Context, writes []*write, limit time.Duration) error {
	if limit <= 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for _, w := range writes {
		err := l.awaitOne(ctx, w)
		if err != nil && w.receipt.Lagging != nil {
			if servers := w.receipt.Lagging(); len(servers) > 0 {
				err = fmt.Errorf("%w, while waiting for %s", err, strings.Join(servers, ", "))
			}
		}
		if err != nil {
			return fmt.Errorf("%w: %w", ErrNotPropagated, err)
		}
	}
	return nil
}

var errNothingToPoll = errors.New("the reply to the last write was lost, so there is nothing to poll")

// awaitOne takes the client's next write for one whose reply was lost, as that is served no sooner.
func (l *writeLog) awaitOne(ctx context.Context, w *write) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if w.receipt.Poll == nil {
		later := l.recent[slices.Index(l.recent, w)+1:]
		i := slices.IndexFunc(later, func(next *write) bool { return next.receipt.Poll != nil })
		if i < 0 {
			return errNothingToPoll
		}
		w = later[i]
	}
	if w.isServed {
		return nil
	}
	result := l.joinLocked(ctx, w)
	l.mu.Unlock()
	var err error
	select {
	case err = <-result:
	case <-ctx.Done():
		err = ctx.Err()
	}
	l.mu.Lock()
	delete(w.waiters, result)
	if l.dropIfUnwantedLocked(w); w.isServed {
		return nil
	}
	return err
}
