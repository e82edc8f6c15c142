package provider

import (
	"context"
	"sync"
	"time"
)

// gatherTime is how long the client waits for callers that it has just released
// together. They come back with their next step within microseconds of each other,
// and without this the first of them would take a request for itself.
const gatherTime = time.Millisecond

// A write waits at most maxGatherWait for Updates that are still reading, and only if they
// are at least manyKeys. Single reads are answered one after another, so without this a quick
// server would get a small write for every few answers. It waits as long for a plan that
// replaces one which was taken back.
const (
	manyKeys      = 8
	maxGatherWait = 100 * time.Millisecond
)

// gathering knows when more callers are about to come. A caller who is alone never waits for it.
type gathering struct {
	mu sync.Mutex
	// until is when those who last came, or were released, together have had their time.
	until time.Time
	// preparing counts the keys whose Updates have yet to offer their next write.
	// AllPrepared is closed when that falls to zero.
	preparing   int
	allPrepared chan struct{}
}

// expect says that that many callers go on now.
func (g *gathering) expect(callers int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if callers > 1 {
		g.until = time.Now().Add(gatherTime)
	}
}

// await waits for callers that have just been released. It ends with ctx, which
// should be that of a caller who waits, so that no goroutine outlasts the callers.
func (g *gathering) await(ctx context.Context) {
	g.mu.Lock()
	wait := time.Until(g.until)
	g.mu.Unlock()
	_ = sleep(ctx, wait) // whoever has left is dealt with next
}

// prepare adds keys whose next write is on its way, or takes them away.
func (g *gathering) prepare(keys int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.preparing == 0 {
		g.allPrepared = make(chan struct{})
	}
	if g.preparing += keys; g.preparing == 0 {
		close(g.allPrepared)
	}
}

// awaitWriters is await for a write, which also waits for many that are being prepared.
func (g *gathering) awaitWriters(ctx context.Context) {
	g.mu.Lock()
	preparing, allPrepared := g.preparing, g.allPrepared
	g.mu.Unlock()
	if preparing >= manyKeys {
		_ = sleepOrWake(ctx, maxGatherWait, allPrepared) // as above
	}
	g.await(ctx)
}
