package provider

import (
	"fmt"
	"time"
)

// health is the state of the zone, apart from that of any record. Throttling, no
// connection and a lost reply are the zone's faults. They pause every caller's
// writes, so that an outage costs as few requests with many callers as with one.
type health struct {
	// failures counts the requests in a row that ended so.
	failures int
	resumeAt time.Time
	// answers counts the requests that did not.
	answers int
}

// failed starts a pause, whose length delay gives for the nth failure in a row.
func (h *health) failed(delay func(n int) time.Duration) {
	h.failures++
	h.resumeAt = time.Now().Add(delay(h.failures))
}

func (h *health) answered() {
	h.failures = 0
	h.answers++
}

// attempts counts one caller's failures since a request of its last got through.
type attempts struct{ faults, throttles int }

// count adds err, and returns an error if there have been too many tries.
func (a *attempts) count(err error, o *Options) (tooMany error) {
	n, limit := &a.faults, o.MaxAttempts
	if isKind(err, ErrThrottled) {
		n, limit = &a.throttles, o.MaxBusyAttempts
	}
	*n++
	if *n >= limit {
		return fmt.Errorf("gave up after attempt %d: %w", *n, err)
	}
	return nil
}
