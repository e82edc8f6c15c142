package sched

import (
	"fmt"
	"time"
)

// A Backoff is the range of the waits between tries.
type Backoff struct{ Min, Max time.Duration }

// Delay returns the wait after the nth failure in a row, counted from 1. It doubles from Min
// up to Max, and its upper half is jittered by random, which is in [0, 1).
func (b Backoff) Delay(n int, random float64) time.Duration {
	d := min(b.Min, b.Max)
	for ; n > 1 && d < b.Max; n-- {
		d += min(d, b.Max-d)
	}
	return d/2 + time.Duration(random*float64(d/2))
}

// Limits say how a client repeats a request while a caller waits.
type Limits struct {
	Backoff
	// Attempts bounds the faults in a row, and BusyAttempts the tries that are throttled.
	Attempts, BusyAttempts int
}

// maxRetryAfter bounds the wait that a provider can ask for, unless the backoff is longer.
// A wrong header must not stop a controller for a day.
const maxRetryAfter = 2 * time.Minute

// Wait is Delay, or what the provider has asked for if that is longer.
func (l Limits) Wait(n int, reply Reply, random float64) time.Duration {
	return max(l.Delay(n, random), min(reply.RetryAfter, max(maxRetryAfter, l.Max)))
}

// Attempts counts the failures in a row.
type Attempts struct{ faults, throttles int }

// Count adds a failure, and returns an error if there have been too many.
func (a *Attempts) Count(reply Reply, l Limits) (tooMany error) {
	n, limit := &a.faults, l.Attempts
	if reply.Class == Throttled {
		n, limit = &a.throttles, l.BusyAttempts
	}
	*n++
	if *n >= limit {
		return fmt.Errorf("gave up after attempt %d: %w", *n, reply.Err)
	}
	return nil
}

// Total returns the failures of every kind.
func (a *Attempts) Total() int { return a.faults + a.throttles }

// An Alarm finds the first of several times that has not come by Now. At is zero if all have.
type Alarm struct{ Now, At time.Time }

// IsDue reports whether t has come, and sets the alarm for it if not.
func (a *Alarm) IsDue(t time.Time) bool {
	if !t.After(a.Now) {
		return true
	}
	if a.At.IsZero() || t.Before(a.At) {
		a.At = t
	}
	return false
}
