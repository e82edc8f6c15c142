package provider

import (
	"context"
	"time"
)

// pollWhileAwaited is the log's goroutine. Its context ends when no waiter is left.
func (l *writeLog) pollWhileAwaited(ctx context.Context, arrived <-chan struct{}) {
	var regular time.Time
	for ctx.Err() == nil {
		w, due := l.nextPoll(regular)
		if wait := time.Until(due); wait > 0 || w == nil {
			select {
			case <-time.After(wait):
			case <-arrived:
			case <-ctx.Done():
			}
			continue
		}
		var served bool
		err := l.client.retryRead(ctx, PollRequest, func(ctx context.Context) (err error) {
			served, err = w.poll(ctx)
			return err
		})
		if ctx.Err() == nil && !l.conclude(w, served, err) {
			regular = time.Now().Add(l.interval(w))
		}
	}
}

// interval returns the wait after w was found pending. When several callers wait, the
// client is busy and its polls compete with their other requests, so they grow rarer
// with the write's age.
func (l *writeLog) interval(w *write) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.awaited) <= 1 && len(w.waiters) <= 1 {
		return leastPollInterval
	}
	return min(max(time.Since(w.at)/2, leastPollInterval), mostPollInterval)
}

// nextPoll returns the oldest write at the regular time or, if that comes sooner, one
// whose waiter is about to give up.
func (l *writeLog) nextPoll(regular time.Time) (next *write, due time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.awaited) == 0 {
		return nil, regular
	}
	next, due = l.awaited[0], regular
	for _, w := range l.awaited {
		for waiting := range w.waiters {
			if !waiting.lastLook.IsZero() && waiting.lastLook.Before(due) {
				next, due = w, waiting.lastLook
			}
		}
	}
	return next, due
}

// conclude reports whether a poll has ended the wait for w.
func (l *writeLog) conclude(w *write, served bool, err error) (ended bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil && !served {
		// This poll does for all whose last look is near.
		for waiting := range w.waiters {
			if time.Until(waiting.lastLook) < leastPollInterval/2 {
				waiting.lastLook = time.Time{}
			}
		}
		return false
	}
	w.served = err == nil
	l.client.crowd.expect(len(w.waiters), time.Now())
	for waiting := range w.waiters {
		waiting.result <- err
	}
	w.waiters = nil
	l.dropIfUnwantedLocked(w)
	return true
}
