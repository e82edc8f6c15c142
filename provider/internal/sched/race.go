package sched

import (
	"fmt"
	"time"
)

// maxRepeats bounds the conflicts in a row over the very same sets, which are no other writer's doing.
const maxRepeats = 5

// A Race is for a caller that reads and plans again after a conflict, as others write the same keys.
// The zero Race has met no conflict.
type Race struct {
	// Conflict is the error of the last.
	Conflict        error
	losses, repeats int
}

// Lost counts a conflict, and returns an error if there have been too many in a row. HasMoved says
// that the write was planned on other sets than the one before it.
func (r *Race) Lost(conflict error, hasMoved bool, l Limits) (tooMany error) {
	if hasMoved {
		r.repeats = 0
	}
	r.Conflict, r.losses, r.repeats = conflict, r.losses+1, r.repeats+1
	if r.losses < l.BusyAttempts && r.repeats < maxRepeats {
		return nil
	}
	return fmt.Errorf("gave up after attempt %d: %w", r.losses, conflict)
}

// Wait returns the time to let pass before the next read.
func (r *Race) Wait(b Backoff, random float64) time.Duration {
	if r.losses == 0 {
		return 0
	}
	return b.Delay(r.losses, random)
}
