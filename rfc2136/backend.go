// Package rfc2136 is the backend for servers that take DNS UPDATE messages
// (RFC 2136), such as BIND, Knot and PowerDNS. It speaks TCP, signs with TSIG,
// and reads by AXFR, IXFR or single queries.
//
// Make one with [New], and give it to provider.NewClient. A change of the zone from
// "www 60 A 192.0.2.1" to "www 60 A 192.0.2.2" then goes as one message, which fails if www
// has changed meanwhile. In the words of nsupdate it is
//
//	prereq yxrrset  www     A  192.0.2.1
//	update delete   www     A
//	update add      www  60 A  192.0.2.2
//
// [NewAccount] finds the zone of any name.
//
// These servers answer NOERROR to some updates that they ignore. The backend
// writes each change in a form that all three carry out, with prerequisites
// that turn what they would ignore into a conflict.
package rfc2136

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/time/rate"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// NewLimiter returns a limiter of 1,000 requests a second. That stops a
// runaway loop, and is more than a server works through in a bulk load.
func NewLimiter() *provider.Limiter {
	return &provider.Limiter{Requests: rate.NewLimiter(1000, 1000)}
}

// A Backend is one zone on a primary server, or on a secondary that forwards updates.
// Make one with [New].
type Backend struct {
	zone        changeset.Name
	servers     *serverList
	secondaries []string
	options     Options
	// lookUp returns what to dial for a secondary's host.
	lookUp func(ctx context.Context, host string) ([]string, error)
}

// New returns a backend for zone on server, which is a host with or without a
// port. The default port is 53. New makes no request.
func New(server, zone string, o *Options) (*Backend, error) {
	b := &Backend{options: cmp.Or(o, &Options{}).withDefaults(), lookUp: askResolver}
	if o != nil && o.Dial != nil {
		b.lookUp = leaveToDial
	}
	var err error
	if b.zone, err = changeset.ParseName(zone); err != nil {
		return nil, fmt.Errorf("zone: %w", err)
	}
	if err = b.options.validate(); err != nil {
		return nil, err
	}
	port := plainPort
	if b.options.TLS != nil {
		port = tlsPort
	}
	servers, err := withPorts(append([]string{server}, b.options.Fallbacks...), port)
	if err != nil {
		return nil, err
	}
	b.servers = newServerList(servers)
	if b.secondaries, err = withPorts(b.options.Secondaries, plainPort); err != nil {
		return nil, err
	}
	return b, nil
}

// Info implements [provider.Backend].
func (b *Backend) Info() provider.Info {
	if b.servers == nil {
		return provider.Info{} // which a client refuses
	}
	return provider.Info{
		Zone: b.zone,
		Rules: changeset.Rules{
			ZoneID:     b.zoneID(),
			Credential: b.options.credential(),
			Normalize:  b.normalize,
			Sizer:      changeset.Sizer{NewMeter: b.newMeter},
		},
		ByType:     true,
		Propagates: true,
		Latest:     func() provider.Receipt { return b.receipt(nil) },
		Confirms:   true,
	}
}

// zoneID is in saved plans, so it is a stored format.
func (b *Backend) zoneID() string {
	id := "rfc2136:" + strings.Join(slices.Sorted(slices.Values(b.servers.addresses)), ",")
	if b.options.View != "" {
		id += " view " + b.options.View
	}
	return id
}

// List implements [provider.Backend]. Reading one name takes a page for each
// request: a query, and then what confirms its answer.
func (b *Backend) List(ctx context.Context, request provider.ListRequest) (provider.Page, error) {
	switch {
	case request.Expect != nil:
		return b.expect(ctx, request)
	case request.Name.IsZero():
		return b.transfer(ctx, request)
	}
	return b.readName(ctx, request)
}

// Submit implements [provider.Backend].
func (b *Backend) Submit(ctx context.Context, request provider.SubmitRequest) (provider.Receipt, error) {
	u := b.newUpdate()
	u.reserve(len(request.Batch))
	for _, g := range request.Batch {
		if _, err := u.add(g); err != nil {
			return provider.Receipt{}, &provider.Error{Kind: changeset.ErrTooLarge, Err: err}
		}
	}
	_, err := b.ask(ctx, opUpdate, u.build())
	// The client may find that the write has landed in spite of err, or an earlier copy of it.
	receipt := b.receipt(chooseWitnesses(request.Batch))
	receipt.Unconfirmed = u.unconfirmed
	return receipt, err
}
