package provider

import "time"

// A batchSize caps the items in a request below the backend's own limits, for a
// server that turns out to take less. The zero batchSize is no cap.
type batchSize struct {
	limit int
	// timedOut is how long the write took that set the limit, if it timed out.
	timedOut time.Duration
	// landings counts the full requests that have landed under this limit.
	landings int
}

// landingsToGrow is how many full requests must land before a size that was
// refused is tried again.
const landingsToGrow = 8

func (b *batchSize) cap(n int) int {
	if b.limit > 0 {
		return min(n, b.limit)
	}
	return n
}

// halve follows the refusal of n items.
func (b *batchSize) halve(n int) { *b = batchSize{limit: max(n/2, 1)} }

// halveAfterTimeout follows a write of n items that timed out. The same again would
// take a slow server as long.
func (b *batchSize) halveAfterTimeout(n int, took time.Duration) {
	*b = batchSize{limit: max(n/2, 1), timedOut: max(took, time.Nanosecond)}
}

// landed doubles the limit once it seems not to have been the size after all.
func (b *batchSize) landed(n int, took time.Duration) {
	if n != b.limit {
		return
	}
	b.landings++
	isQuick := took < max(b.timedOut/4, time.Second)
	if b.timedOut > 0 && isQuick || b.timedOut == 0 && b.landings == landingsToGrow {
		b.limit *= 2
		b.landings = 0
	}
}
