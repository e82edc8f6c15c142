package provider

// A plan's creations are packed without regard to the zone's quota of sets. When the zone
// turns out to be full, its deletions are brought forward, each in one request with the
// creations that it makes room for. A rename then never leaves the zone with fewer names.

import (
	"context"
	"slices"
)

// exchanges returns batches that leave the zone no larger, from the tasks that wait for no other.
func (r *run) exchanges() (batches [][]*task) {
	ready := r.ledger.ready()
	deletions := slices.DeleteFunc(slices.Clone(ready), func(t *task) bool { return t.growth() >= 0 })
	room, filled := 0, 0.0
	for _, creation := range slices.DeleteFunc(ready, func(t *task) bool { return t.growth() <= 0 }) {
		// Deletions go first, so that any first part of a batch fits the zone too.
		var exchange []*task
		for ; room < creation.growth() && len(deletions) > 0; deletions = deletions[1:] {
			room -= deletions[0].growth()
			exchange = append(exchange, deletions[0])
		}
		if room -= creation.growth(); room < 0 {
			break
		}
		exchange = append(exchange, creation)
		_, fill, _ := r.client.info.Rules.Sizer.Measure(batchOf(exchange)) // one that is too large is refused and halved
		if filled += fill; filled > 1 || batches == nil {
			batches, filled = append(batches, nil), fill
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], exchange...)
	}
	return batches
}

// deliverExchanges interrupts a batch for the exchanges that its refusal has called for.
func (r *run) deliverExchanges(ctx, inFlight context.Context) {
	if r.refusals.exchanges == nil || r.refusals.isExchanging {
		return
	}
	interrupted := r.search.notDone()
	r.refusals.isExchanging = true
	for _, batch := range r.refusals.exchanges {
		r.deliver(ctx, inFlight, batch)
	}
	r.refusals.exchanges, r.refusals.isExchanging = nil, false
	r.search.load(interrupted)
}

// handleFullZone turns to the room that is left once no deletion can make any.
func (r *run) handleFullZone(refusedGroups int, refusal error) {
	if !r.refusals.isExchanging {
		if r.refusals.exchanges = r.exchanges(); r.refusals.exchanges != nil {
			return
		}
	}
	r.refusals.full++
	if r.refusals.full < maxFullRefusals && refusedGroups > 1 {
		r.search.size.halve(refusedGroups)
		return
	}
	r.refusals.zoneFull = refusal
	r.search.size = batchSize{}
}
