package main

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// A zone is a copy in memory that follows its own writes, so a pass costs no request.
type zone struct {
	name    changeset.Name
	options *options
	log     *quietLog

	// firstTry is closed once the zone has been read or that has failed, and read only in
	// the first case. Client and snapshot do not change after that.
	firstTry, read chan struct{}
	client         *provider.Client
	snapshot       *provider.Snapshot
	// readSoon has room for one request to read before the time.
	readSoon chan struct{}

	refusals refusals

	mu sync.Mutex
	// writing has the names that jobs are at work on.
	writing map[changeset.Name]*job
}

func newZone(name changeset.Name, o *options, log *quietLog) *zone {
	return &zone{
		name: name, options: o, log: log,
		firstTry: make(chan struct{}), read: make(chan struct{}), readSoon: make(chan struct{}, 1),
		writing: map[changeset.Name]*job{},
	}
}

func (z *zone) isRead() bool {
	select {
	case <-z.read:
		return true
	default:
		return false
	}
}

// follow reads the zone, and again for drift, until ctx ends.
func (z *zone) follow(ctx context.Context, connect connector) {
	const firstBackoff, fullReadPeriod = 5 * time.Second, 24 * time.Hour
	endFirstTry := sync.OnceFunc(func() { close(z.firstTry) })
	var lastFull time.Time
	for backoff := firstBackoff; ; {
		// No delta shows what a server has lost without moving its serial.
		inFull := time.Since(lastFull) > fullReadPeriod
		err := z.refresh(ctx, connect, inFull)
		endFirstTry()
		wait, early := time.Duration(float64(z.options.driftPeriod)*(0.75+rand.Float64()/2)), z.readSoon
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			wait, early = min(backoff, wait), nil
			backoff = 2 * wait
			z.log.Warn("reading a zone failed", "zone", z.name.String(), "error", err, "retryAfter", wait)
		case inFull:
			backoff, lastFull = firstBackoff, time.Now()
		default:
			backoff = firstBackoff
		}
		select {
		case <-ctx.Done():
			return
		case <-early:
		case <-time.After(wait):
		}
	}
}

func (z *zone) refresh(ctx context.Context, connect connector, inFull bool) error {
	if z.client == nil {
		client, err := connect(ctx, z.name)
		if err != nil {
			return err
		}
		z.client, z.snapshot = client, client.NewSnapshot(nil)
	}
	read := z.snapshot.Refresh
	if inFull {
		read = z.snapshot.Reload
	}
	err := read(ctx)
	if err == nil && !z.isRead() {
		close(z.read)
	}
	return err
}

// reread is for keys that have met a conflict, or whose write may have landed.
func (z *zone) reread(ctx context.Context, keys []changeset.Key) {
	if len(keys) == 0 || z.snapshot.Reread(ctx, keys...) == nil {
		return
	}
	select {
	case z.readSoon <- struct{}{}:
	default:
	}
}

// sets never has a record without the registry TXT that came with it.
func (z *zone) sets() (sets []changeset.RRSet) {
	z.snapshot.View(func() { sets = slices.Collect(z.snapshot.All()) })
	slices.SortFunc(sets, func(a, b changeset.RRSet) int { return a.Key().Compare(b.Key()) })
	return sets
}

// get returns the zero RRSet if there is no set at key.
func (z *zone) get(key changeset.Key) changeset.RRSet {
	for _, set := range z.snapshot.At(key.Name) {
		if set.Key() == key {
			return set
		}
	}
	return changeset.RRSet{}
}
