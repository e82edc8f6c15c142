package provider

import (
	"context"
	"errors"
	"sync"
	"time"
)

// Health is what a client has last seen of its zone.
type Health struct {
	// Err is not nil while the provider throttles the client, does not answer it or turns its
	// credentials away. FailingSince is when the first such request in a row ended.
	Err          error
	FailingSince time.Time
	// Sets is the size of the zone, by the last listing and the client's writes since. MaxSets is its
	// quota: the provider's default until the client has had cause to ask. Zero is none, or not known.
	Sets, MaxSets int
}

// Health makes no request.
func (c *Client) Health() Health {
	c.room.mu.Lock()
	defer c.room.mu.Unlock()
	c.trouble.mu.Lock()
	defer c.trouble.mu.Unlock()
	return Health{Err: c.trouble.last, FailingSince: c.trouble.since, Sets: c.room.sets, MaxSets: c.room.limit}
}

// trouble is a run of requests that have failed for no fault of their contents.
type trouble struct {
	mu    sync.Mutex
	last  error
	since time.Time
}

func (t *trouble) note(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case errors.Is(err, context.Canceled): // which says nothing of the provider
	case !classify(err).MayPass() && !isKind(err, ErrUnusable):
		t.last, t.since = nil, time.Time{}
	case t.last == nil:
		t.last, t.since = err, time.Now()
	default:
		t.last = err
	}
}
