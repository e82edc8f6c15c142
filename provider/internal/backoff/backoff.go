// Package backoff times the waits between attempts.
package backoff

import (
	"context"
	"time"
)

// Delay returns the wait after the nth failure in a row, counted from 1. It
// doubles from least up to most, and its upper half is jittered by random,
// which is in [0, 1).
func Delay(least, most time.Duration, n int, random float64) time.Duration {
	d := min(least, most)
	for ; n > 1 && d < most; n-- {
		d += min(d, most-d)
	}
	return d/2 + time.Duration(random*float64(d/2))
}

// Sleep waits for d, or until ctx ends, and returns ctx's error.
func Sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
