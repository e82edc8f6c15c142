package provider

import (
	"context"
	"sync"
	"time"

	"github.com/dnsbatch/dnsbatch/provider/internal/backoff"
)

// gatherTime is how long the client waits for callers that it has just released
// together. They come back with their next step within microseconds of each other,
// and without this the first of them would take a request for itself.
const gatherTime = time.Millisecond

// A write waits at most crowdWait for Updates that are still reading, and only if they
// are at least crowdSize keys. Single reads are answered one after another, so without
// this a quick server would get a small write for every few answers.
const (
	crowdSize = 8
	crowdWait = 100 * time.Millisecond
)

// A crowd knows when more callers are about to come. A caller who is alone never
// makes one, and so never waits.
type crowd struct {
	mu sync.Mutex
	// until is when those who last came, or were released, together have had their time.
	until time.Time
	// preparing counts the keys whose Updates have yet to offer their next write.
	// AllPrepared is closed when that falls to zero.
	preparing   int
	allPrepared chan struct{}
}

// expect says that that many callers will go on at a time.
func (c *crowd) expect(callers int, at time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if until := at.Add(gatherTime); callers > 1 && until.After(c.until) {
		c.until = until
	}
}

// gather waits for callers that have just been released. It ends with ctx, which
// should be that of a caller who waits, so that no goroutine outlasts the callers.
func (c *crowd) gather(ctx context.Context) {
	c.mu.Lock()
	wait := time.Until(c.until)
	c.mu.Unlock()
	if wait <= gatherTime { // a longer wait is for callers that are not released yet
		_ = backoff.Sleep(ctx, wait) // whoever has left is dealt with next
	}
}

// beginPreparing says that a key's next write is on its way, until endPreparing.
func (c *crowd) beginPreparing() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.preparing == 0 {
		c.allPrepared = make(chan struct{})
	}
	c.preparing++
}

func (c *crowd) endPreparing() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.preparing--
	if c.preparing == 0 {
		close(c.allPrepared)
	}
}

// gatherWrites is gather for a write, which also waits for a crowd that is preparing.
func (c *crowd) gatherWrites(ctx context.Context) {
	c.mu.Lock()
	preparing, allPrepared := c.preparing, c.allPrepared
	c.mu.Unlock()
	if preparing >= crowdSize {
		select {
		case <-allPrepared:
			c.expect(preparing, time.Now()) // the last of them are just making their offers
		case <-time.After(crowdWait):
		case <-ctx.Done():
		}
	}
	c.gather(ctx)
}
