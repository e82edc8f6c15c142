// Package rfc2136 is the backend for servers that take DNS UPDATE messages
// (RFC 2136), such as BIND, Knot and PowerDNS. It speaks TCP, signs with TSIG,
// and reads by AXFR, IXFR or single queries.
//
// These servers answer NOERROR to some updates that they ignore. The backend
// writes each change in a form that all three carry out, with prerequisites
// that turn what they would ignore into a conflict.
package rfc2136

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// NewLimiter returns a limiter of 1,000 requests a second. That stops a
// runaway loop, and is more than a server works through in a bulk load.
func NewLimiter() *provider.Limiter {
	return &provider.Limiter{Requests: rate.NewLimiter(1000, 1000)}
}

// Options adjusts [New]. Nil, and each zero field, means the default.
type Options struct {
	// Key signs every request. With the zero Key nothing is signed or verified.
	Key Key
	// Fallbacks are further servers, tried in order when one cannot be reached.
	// A server that fails goes last for a minute.
	Fallbacks []string
	// Dial opens a connection, with the network "tcp". Use it for TLS or a proxy.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Timeout bounds connecting, and the wait for each message of a read. The
	// default is 30 seconds.
	Timeout time.Duration
	// UpdateTimeout bounds the wait for the answer to a write. The default is 3
	// minutes, as PowerDNS can need 0.2 seconds for each deletion in a large zone.
	UpdateTimeout time.Duration
	// MaxMessageSize bounds an UPDATE in bytes. The default, and the most that
	// TCP allows, is 65,535.
	MaxMessageSize int
	// MaxDeletions bounds the sets that one UPDATE deletes or replaces, unless a
	// single group has more. The default is 500.
	MaxDeletions int
	// MaxTransferRecords and MaxTransferSize, in bytes, bound a transfer from an
	// endless server. The defaults are 10 million and 1 GiB.
	MaxTransferRecords, MaxTransferSize int
}

const maxMessageSize = 65535 // RFC 1035, 4.2.2

func (o Options) withDefaults() Options {
	if o.Dial == nil {
		o.Dial = new(net.Dialer).DialContext
	}
	o.Timeout = cmp.Or(o.Timeout, 30*time.Second)
	o.UpdateTimeout = cmp.Or(o.UpdateTimeout, 3*time.Minute)
	o.MaxMessageSize = cmp.Or(o.MaxMessageSize, maxMessageSize)
	o.MaxDeletions = cmp.Or(o.MaxDeletions, 500)
	o.MaxTransferRecords = cmp.Or(o.MaxTransferRecords, 10_000_000)
	o.MaxTransferSize = cmp.Or(o.MaxTransferSize, 1<<30)
	return o
}

// A Backend is one zone on a primary server. Make one with [New].
type Backend struct {
	zone    changeset.Name
	servers *serverList
	options Options
}

// New returns a backend for zone on server, which is a host with or without a
// port. The default port is 53. New makes no request.
func New(server, zone string, o *Options) (*Backend, error) {
	opt := cmp.Or(o, &Options{}).withDefaults()
	name, err := changeset.ParseName(zone)
	switch {
	case err != nil:
		return nil, fmt.Errorf("zone: %w", err)
	case min(opt.Timeout, opt.UpdateTimeout) < 0 || min(opt.MaxDeletions, opt.MaxTransferRecords, opt.MaxTransferSize) < 0:
		return nil, errors.New("limits and timeouts cannot be negative")
	case opt.MaxMessageSize < 512 || opt.MaxMessageSize > maxMessageSize:
		return nil, fmt.Errorf("the message size must be between 512 and %d", maxMessageSize)
	}
	servers, err := newServerList(append([]string{server}, opt.Fallbacks...))
	if err != nil {
		return nil, err
	}
	return &Backend{name, servers, opt}, nil
}

// Info implements [provider.Backend].
func (b *Backend) Info() provider.Info {
	if b.servers == nil {
		return provider.Info{} // which a client refuses
	}
	return provider.Info{
		Zone: b.zone,
		Rules: changeset.Rules{
			// The servers tell an internal view of a zone from the external one.
			ZoneID:    "rfc2136:" + strings.Join(slices.Sorted(slices.Values(b.servers.addresses)), ","),
			Normalize: b.normalize,
			Sizer:     changeset.Sizer{NewMeter: func() changeset.Meter { return b.newUpdate().add }},
		},
		ByType: true,
	}
}

// List implements [provider.Backend]. Reading one name takes a page for each
// request: a query, and then what confirms its answer.
func (b *Backend) List(ctx context.Context, request provider.ListRequest) (provider.Page, error) {
	if request.Name.IsZero() {
		return b.transfer(ctx, request)
	}
	return b.readName(ctx, request)
}

// Submit implements [provider.Backend].
func (b *Backend) Submit(ctx context.Context, request provider.SubmitRequest) (provider.Receipt, error) {
	u := b.newUpdate()
	for _, g := range request.Batch {
		if _, err := u.add(g); err != nil {
			return provider.Receipt{}, &provider.Error{Kind: changeset.ErrTooLarge, Err: err}
		}
	}
	if _, err := b.ask(ctx, opUpdate, u.build()); err != nil {
		return provider.Receipt{}, err
	}
	return provider.Receipt{Unconfirmed: u.unconfirmed}, nil
}
