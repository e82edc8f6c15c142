package rfc2136

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// These keep an address that does not answer from using up a caller's wait.
const secondaryConnectTimeout, secondaryTimeout = 2 * time.Second, 5 * time.Second

// A secondary is a server to wait for.
type secondary struct {
	host, port string
	// ips is nil unless the zone has them.
	ips []string
}

func (s secondary) String() string { return net.JoinHostPort(s.host, s.port) }

// allSecondaries returns at least one.
func (b *Backend) allSecondaries(ctx context.Context) ([]secondary, error) {
	var all []secondary
	for _, address := range b.secondaries {
		host, port, _ := net.SplitHostPort(address) // New has checked it
		all = append(all, secondary{host: host, port: port})
	}
	if len(all) > 0 && !b.options.FindSecondaries {
		return all, nil
	}
	r, err := b.ask(ctx, opQuery, newQuery(b.zone, changeset.NS))
	if err != nil {
		return nil, err
	}
	sets := setsOf(recordsAt(r.answer, b.zone, changeset.NS))
	if len(sets) == 0 || len(sets[0].Hosts()) == 0 {
		return nil, failf(provider.ErrUnusable, "the server gives no NS set for %s", b.zone)
	}
	for _, host := range sets[0].Hosts() {
		s := secondary{host: strings.TrimSuffix(host.String(), "."), port: plainPort}
		if s.ips, err = b.ipsInZone(ctx, host); err != nil {
			return nil, err
		}
		all = append(all, s)
	}
	return all, nil
}

// ipsInZone asks the server, as this host's resolver may not know a private zone.
func (b *Backend) ipsInZone(ctx context.Context, host changeset.Name) ([]string, error) {
	if !host.Within(b.zone) {
		return nil, nil
	}
	var ips []string
	for _, t := range []changeset.Type{changeset.A, changeset.AAAA} {
		r, err := b.ask(ctx, opQuery, newQuery(host, t))
		if err != nil {
			return nil, err
		}
		for _, rec := range recordsAt(r.answer, host, t) {
			if ip, ok := netip.AddrFromSlice(rec.RData); ok {
				ips = append(ips, ip.String())
			}
		}
	}
	return ips, nil
}

// askResolver spares the resolver the names that never exist (RFC 6761, 6.4).
func askResolver(ctx context.Context, host string) ([]string, error) {
	if strings.HasSuffix(strings.TrimSuffix(host, "."), ".invalid") {
		return nil, errors.New("no such host")
	}
	return net.DefaultResolver.LookupHost(ctx, host)
}

// leaveToDial is for a caller's own Dial, since a proxy looks names up by itself.
func leaveToDial(_ context.Context, host string) ([]string, error) { return []string{host}, nil }

// An unreachedError says that no connection was made, so nothing was learnt of the server.
type unreachedError struct{ error }

// serialAt signs its query, as the key may choose the view. A secondary that is run by
// someone else does not know the key, and is asked again without.
func (b *Backend) serialAt(ctx context.Context, s secondary, address string) (uint32, error) {
	key, err := b.options.currentKey(ctx)
	if err != nil {
		return 0, err
	}
	serial, err := b.querySerial(ctx, s, address, key)
	if errors.Is(err, provider.ErrUnusable) && !key.isZero() {
		return b.querySerial(ctx, s, address, Key{})
	}
	return serial, err
}

func (b *Backend) querySerial(ctx context.Context, s secondary, address string, key Key) (uint32, error) {
	ctx, cancel := context.WithTimeout(ctx, secondaryTimeout)
	defer cancel()
	var config *tls.Config
	if b.options.TLS != nil && (s.port == tlsPort || slices.Contains(b.servers.addresses, s.String())) {
		config = b.options.TLS.Clone()
		config.ServerName = cmp.Or(config.ServerName, s.host)
	}
	connecting, stop := context.WithTimeout(ctx, secondaryConnectTimeout)
	defer stop()
	conn, err := b.dial(connecting, address, config)
	if err != nil {
		return 0, unreachedError{err}
	}
	var r *reply
	if err = (&exchange{b, opQuery, key, conn, address}).run(ctx, newQuery(b.zone, changeset.SOA), keepIn(&r)); err != nil {
		return 0, err
	}
	_, serial, err := b.soaIn(r)
	return serial, err
}
