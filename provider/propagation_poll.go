package provider

// Polls are made from one goroutine, and as a rule only for the oldest write that callers wait on,
// since a later one is not served sooner.

import (
	"cmp"
	"context"
	"slices"
	"time"
)

const (
	// These suit providers that take up to a minute.
	leastPollInterval, mostPollInterval = 2 * time.Second, 5 * time.Second
	// maxConfirming bounds how long the waiters of a served write stay while the next
	// writes are polled. Released together, they share their next requests too.
	maxConfirming = time.Second
)

// joinLocked makes the caller, whose ctx has a deadline, a waiter of w.
func (l *writeLog) joinLocked(ctx context.Context, w *write) (result chan error) {
	if len(w.waiters) == 0 {
		w.waiters = map[chan error]time.Time{}
		i, _ := slices.BinarySearchFunc(l.awaited, w.at, func(other *write, at time.Time) int { return other.at.Compare(at) })
		l.awaited = slices.Insert(l.awaited, i, w)
	}
	deadline, _ := ctx.Deadline()
	result = make(chan error, 1)
	w.waiters[result] = deadline.Add(-leastPollInterval / 2)
	if l.stopPolling == nil {
		ctx, l.stopPolling = context.WithCancel(context.WithoutCancel(ctx))
		l.arrived = make(chan struct{}, 1)
		go l.pollWhileAwaited(ctx, l.arrived)
	}
	signal(l.arrived)
	return result
}

func (l *writeLog) dropIfUnwantedLocked(w *write) {
	l.awaited = slices.DeleteFunc(l.awaited, func(other *write) bool { return other == w && len(w.waiters) == 0 })
	if len(l.awaited) == 0 && l.stopPolling != nil {
		l.stopPolling()
		l.stopPolling = nil
	}
}

// pollWhileAwaited is the log's goroutine. Its context ends when no waiter is left.
func (l *writeLog) pollWhileAwaited(ctx context.Context, arrived <-chan struct{}) {
	var regular time.Time
	released := time.Now()
	for ctx.Err() == nil {
		w, due := l.nextPoll(regular)
		if wait := time.Until(due); wait > 0 || w == nil {
			l.releaseServed()
			if w != nil {
				_ = sleepOrWake(ctx, wait, arrived) // the loop looks at ctx
			}
			released = time.Now()
			continue
		}
		// A poll may take long, with its retries.
		overdue := time.AfterFunc(time.Until(released.Add(maxConfirming)), l.releaseServed)
		if l.pollIsPending(ctx, w) {
			regular = time.Now().Add(l.interval(w))
		}
		if !overdue.Stop() {
			released = time.Now()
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

// nextPoll returns the oldest pending write at the regular time or, if that comes
// sooner, one whose waiter is about to give up.
func (l *writeLog) nextPoll(regular time.Time) (next *write, due time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	due = regular
	for _, w := range l.awaited {
		if w.isServed {
			continue
		}
		next = cmp.Or(next, w)
		for _, lastLook := range w.waiters {
			if !lastLook.IsZero() && lastLook.Before(due) {
				next, due = w, lastLook
			}
		}
	}
	return next, due
}

// pollIsPending polls for w. An error ends the wait of its waiters.
func (l *writeLog) pollIsPending(ctx context.Context, w *write) bool {
	l.mu.Lock()
	if l.latest == w {
		l.latest = nil // whoever comes from now on may have read a later state
	}
	l.mu.Unlock()
	var served bool
	err := l.client.retryRead(ctx, PollRequest, func(ctx context.Context) (err error) {
		served, err = w.receipt.Poll(ctx)
		return err
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return false
	case err != nil:
		l.releaseLocked(w, err)
		return false
	}
	w.isServed = served
	// This poll does for all whose last look is near.
	for waiter, lastLook := range w.waiters {
		if time.Until(lastLook) < leastPollInterval/2 {
			w.waiters[waiter] = time.Time{}
		}
	}
	return !served
}

func (l *writeLog) releaseServed() {
	l.mu.Lock()
	defer l.mu.Unlock()
	served := slices.DeleteFunc(slices.Clone(l.awaited), func(w *write) bool { return !w.isServed })
	waiters := 0
	for _, w := range served {
		waiters += len(w.waiters)
	}
	l.client.gathering.expect(waiters)
	for _, w := range served {
		l.releaseLocked(w, nil)
	}
}

func (l *writeLog) releaseLocked(w *write, err error) {
	for waiter := range w.waiters {
		waiter <- err
	}
	w.waiters = nil
	l.dropIfUnwantedLocked(w)
}
