package main

import (
	"context"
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

	mu sync.Mutex
	// writing has the names that jobs are at work on.
	writing map[changeset.Name]*job
	// encrypted has such registry texts of the last job, by what they say.
	encrypted map[string][]string
}

func newZone(name changeset.Name, o *options, log *quietLog) *zone {
	return &zone{
		name: name, options: o, log: log,
		firstTry: make(chan struct{}), read: make(chan struct{}),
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
	logRead := func(_ time.Time, err error) {
		if err != nil && ctx.Err() == nil {
			z.log.Warn("reading a zone failed", "zone", z.name.String(), "error", err)
		}
	}
	err := z.open(ctx, connect)
	close(z.firstTry)
	for ; err != nil; err = z.open(ctx, connect) {
		logRead(time.Time{}, err)
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(z.options.driftPeriod, 30*time.Second)):
		}
	}
	z.snapshot.Follow(ctx, z.options.driftPeriod, nil, logRead)
}

func (z *zone) open(ctx context.Context, connect connector) error {
	client, err := connect(ctx, z.name)
	if err != nil {
		return err
	}
	z.client, z.snapshot = client, client.NewSnapshot(nil)
	// external-dns asks for a refused record again on every pass, which is every minute by default.
	z.snapshot.MinBackoff, z.snapshot.MaxBackoff = 5*time.Minute, time.Hour
	if err = z.snapshot.Refresh(ctx); err == nil {
		close(z.read)
	}
	return err
}

// sets never has a record without the registry TXT that came with it.
func (z *zone) sets() (sets []changeset.RRSet) {
	z.snapshot.View(func() { sets = slices.Collect(z.snapshot.All()) })
	slices.SortFunc(sets, func(a, b changeset.RRSet) int { return a.Key().Compare(b.Key()) })
	return sets
}
