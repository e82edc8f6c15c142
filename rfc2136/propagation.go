package rfc2136

// A secondary has a write once its serial has reached one that the zone had after
// that write. The reply to an UPDATE carries no serial, so the first poll reads one.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// A propagation follows one write, or the zone as it is, to the secondaries.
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
	// lacking has the addresses that were reached and did not show the write.
	lacking map[string]bool
}

func (b *Backend) receipt(witnesses []changeset.Change) provider.Receipt {
	p := &propagation{backend: b, witnesses: witnesses, lacking: map[string]bool{}}
	return provider.Receipt{Poll: p.poll, Lagging: p.lagging}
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
	if p.secondaries, err = b.allSecondaries(ctx); err != nil {
		return false, err
	}
	p.serial = serial
	behind := map[string]string{}
	for _, s := range p.secondaries {
		behind[s.String()] = "has not answered"
	}
	p.setBehind(behind)
	return true, nil
}

// check asks s, unless it is known to have the write.
func (p *propagation) check(ctx context.Context, s secondary) {
	p.mu.Lock()
	_, isBehind := p.behind[s.String()]
	p.mu.Unlock()
	if !isBehind {
		return
	}
	lags := p.askEveryAddress(ctx, s)
	if ctx.Err() != nil {
		return // a connection that was cancelled says nothing of its address
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if why := p.judgeLocked(lags); why != "" {
		p.behind[s.String()] = why
	} else {
		delete(p.behind, s.String())
	}
}

// askEveryAddress returns, for each, why it does not show the write, or nil.
func (p *propagation) askEveryAddress(ctx context.Context, s secondary) map[string]error {
	ips := s.ips
	if ips == nil {
		var err error
		if ips, err = p.backend.lookUp(ctx, s.host); err != nil {
			return map[string]error{s.String(): unreachedError{err}}
		}
	}
	errs := make([]error, len(ips))
	var asking sync.WaitGroup
	for i, ip := range ips {
		asking.Go(func() {
			serial, err := p.backend.serialAt(ctx, s, net.JoinHostPort(ip, s.port))
			if err == nil && int32(serial-p.serial) < 0 { // serials wrap around (RFC 1982)
				err = fmt.Errorf("has serial %d, needs %d", serial, p.serial)
			}
			errs[i] = err
		})
	}
	asking.Wait()
	lags := map[string]error{}
	for i, ip := range ips {
		lags[net.JoinHostPort(ip, s.port)] = errs[i]
	}
	return lags
}

// judgeLocked returns "" if the server with these addresses has the write. This host may lack
// a route to some, such as those of IPv6, so one that was never reached counts only if no other
// has answered.
func (p *propagation) judgeLocked(lags map[string]error) (why string) {
	var lacking, unreached []string
	for _, address := range slices.Sorted(maps.Keys(lags)) {
		err := lags[address]
		if err == nil {
			delete(p.lacking, address)
			continue
		}
		reason := err.Error()
		if len(lags) > 1 {
			reason = address + " " + reason
		}
		if _, isUnreached := errors.AsType[unreachedError](err); isUnreached && !p.lacking[address] {
			unreached = append(unreached, reason)
		} else {
			p.lacking[address] = true
			lacking = append(lacking, reason)
		}
	}
	if len(unreached) < len(lags) {
		unreached = nil
	}
	return cmp.Or(strings.Join(lacking, "; "), strings.Join(unreached, "; "))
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
