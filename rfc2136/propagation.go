package rfc2136

// A secondary has a write once its serial has reached one that the zone had after
// that write. The reply to an UPDATE carries no serial, so the first poll reads one.

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// A propagation follows one write to the secondaries. Its polls come one at a time.
type propagation struct {
	backend *Backend
	// witness is a change of the write, by which a server can show that it has it.
	witness changeset.Change
	// serial is the one to reach, once secondaries is not nil.
	serial      uint32
	secondaries []secondary

	mu sync.Mutex
	// behind has the reason for each server that is waited for.
	behind map[string]string
}

func (b *Backend) hasSecondaries() bool { return len(b.secondaries) > 0 || b.options.FindSecondaries }

func (b *Backend) newPropagation(batch changeset.Batch) *propagation {
	p := &propagation{backend: b}
	// A group ends with its upserts, and a copy that is far behind could show a deletion too.
	for _, g := range batch {
		if last := len(g.Changes) - 1; last >= 0 && p.witness.New().IsZero() {
			p.witness = g.Changes[last]
		}
	}
	return p
}

// poll is [provider.Receipt.Poll].
func (p *propagation) poll(ctx context.Context) (done bool, err error) {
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
	serial, includesWrite, err := p.readSerial(ctx)
	if err != nil {
		return false, err
	}
	if !includesWrite {
		p.setBehind(map[string]string{b.servers.inOrder()[0]: "has accepted the write, but does not serve it yet"})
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

// readSerial does not take for granted that the server has the write which it accepted. It
// may be a secondary that forwarded it, or still be signing it. A serial includes the write
// if it is the primary's or, as a busy zone moves on too fast for that, if it is read after the witness.
func (p *propagation) readSerial(ctx context.Context) (serial uint32, includesWrite bool, err error) {
	b, key := p.backend, p.witness.Key()
	shown, err := b.ask(ctx, opQuery, newQuery(key.Name, key.Type))
	if err != nil && !errors.Is(err, errReadFailed) { // as PowerDNS does for names with unusual bytes
		return 0, false, err
	}
	r, err := b.ask(ctx, opQuery, newQuery(b.zone, changeset.SOA))
	if err != nil {
		return 0, false, err
	}
	soa, serial, err := b.soaIn(r)
	if err != nil || shown != nil && p.showsWitness(shown) {
		return serial, err == nil, err
	}
	probe := b.newUpdate()
	probe.requireValue(b.zone, changeset.SOA, string(soa.RData))
	includesWrite, err = b.probe(ctx, probe)
	return serial, includesWrite, err
}

func (p *propagation) showsWitness(r *reply) bool {
	key := p.witness.Key()
	sets := setsOf(recordsAt(r.answer, key.Name, key.Type))
	if len(sets) == 0 {
		return r.authoritative && p.witness.New().IsZero()
	}
	return r.authoritative && sets[0].Equal(p.witness.New())
}

func (b *Backend) soaIn(r *reply) (soa record, serial uint32, err error) {
	for _, rec := range r.answer {
		if serial, isSOA := rec.serialOf(b.zone); isSOA && r.authoritative {
			return rec, serial, nil
		}
	}
	return record{}, 0, failf(provider.ErrUnusable, "the server is not authoritative for %s", b.zone)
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
