// Package outbox has the interface through which package reconcile writes.
package outbox

import (
	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/sched"
)

// An Outbox takes plans that stay on offer until they have landed or are withdrawn.
type Outbox interface {
	// Offer returns at once. OnResults gets the news of the plan's groups, after the snapshot
	// has taken it in. It runs under the client's lock, so it must only pass the news on.
	//
	// The keys that are given to withdraw have their final results by the time it returns, unless
	// they are in flight or in doubt. Of the terms, only those that name keys count.
	Offer(plan changeset.Changeset, terms sched.Terms, onResults func([]sched.Result)) (withdraw func([]changeset.Key))
	// KeepTurn is for the time between withdrawing keys and offering them again. If the zone's turn
	// at the limiter comes before release is called, its write waits a little.
	KeepTurn() (release func())
	// Retry ends every wait of the zone.
	Retry()
	// Close is for when the context has ended. It waits for the write in flight, within the grace.
	Close()
}
