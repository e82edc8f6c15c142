package rfc2136

// A secondary has a write once its serial has reached one that the zone had after
// that write. The reply to an UPDATE carries no serial, so the first poll reads one.

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A propagation follows one write to the secondaries.
type propagation struct {
	backend *Backend
	// witnesses are a few of the write's changes, by which a server can show that it has it.
	witnesses []changeset.Change

	// polling is held for a whole poll. Serial is the one to reach, once secondaries is not nil.
	polling     sync.Mutex
	serial      uint32
	secondaries []secondary

	mu sync.Mutex
	// behind has the reason for each server that is waited for.
	behind map[string]string
}

func (b *Backend) hasSecondaries() bool { return len(b.secondaries) > 0 || b.options.FindSecondaries }

func (b *Backend) newPropagation(batch changeset.Batch) *propagation {
	return &propagation{backend: b, witnesses: chooseWitnesses(batch)}
}

// poll is [provider.Receipt.Poll].
func (p *propagation) poll(ctx context.Context) (done bool, err error) {
	p.polling.Lock()
	defer p.polling.Unlock()
	if p.secondaries == nil {
		if started, err := p.start(ctx); !started {
			return false, err
		}
	}
	var asking sync.WaitGroup
	for _, s := range p.secondaries {
		asking.Go(func() { p.check(ctx, s) })
	}
	asking.Wait()
	return len(p.lagging()) == 0, ctx.Err()
}

// start reports false if the server does not serve the write itself yet.
func (p *propagation) start(ctx context.Context) (started bool, err error) {
	b := p.backend
	serial, includesWrite, err := b.serialAfter(ctx, p.witnesses)
	if err != nil {
		return false, err
	}
	if !includesWrite {
		p.setBehind(map[string]string{b.servers.inOrder(opQuery)[0]: "has accepted the write, but its answers do not show it"})
		return false, nil
	}
	secondaries, err := b.allSecondaries(ctx)
	if err != nil {
		return false, err
	}
	behind := map[string]string{}
	for _, s := range secondaries {
		behind[s.name] = "has not answered"
	}
	p.serial, p.secondaries = serial, secondaries
	p.setBehind(behind)
	return true, nil
}

// check asks s, unless it is known to have the write.
func (p *propagation) check(ctx context.Context, s secondary) {
	p.mu.Lock()
	_, isBehind := p.behind[s.name]
	p.mu.Unlock()
	if !isBehind {
		return
	}
	serial, err := p.backend.serialAt(ctx, s)
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case err == nil && int32(serial-p.serial) >= 0: // serials wrap around (RFC 1982)
		delete(p.behind, s.name)
	case err == nil:
		p.behind[s.name] = fmt.Sprintf("has serial %d, needs %d", serial, p.serial)
	case ctx.Err() == nil:
		p.behind[s.name] = err.Error()
	}
}

func (p *propagation) setBehind(behind map[string]string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.behind = behind
}

// lagging is [provider.Receipt.Lagging].
func (p *propagation) lagging() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	var servers []string
	for _, name := range slices.Sorted(maps.Keys(p.behind)) {
		servers = append(servers, fmt.Sprintf("%s (%s)", name, p.behind[name]))
	}
	return servers
}
