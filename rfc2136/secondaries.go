package rfc2136

import (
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

// secondaryTimeout keeps an address that does not answer from using up a caller's wait.
const secondaryTimeout = 5 * time.Second

// A secondary is a server to wait for. The first of its addresses that answers speaks
// for it, as this host may lack a route to some, such as those of IPv6.
type secondary struct {
	name      string
	addresses []string
}

// allSecondaries returns at least one.
func (b *Backend) allSecondaries(ctx context.Context) ([]secondary, error) {
	var all []secondary
	for _, address := range b.secondaries {
		all = append(all, secondary{address, []string{address}})
	}
	if !b.options.FindSecondaries {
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
		s := secondary{name: net.JoinHostPort(strings.TrimSuffix(host.String(), "."), plainPort)}
		if s.addresses, err = b.addressesInZone(ctx, host); err != nil {
			return nil, err
		}
		if len(s.addresses) == 0 {
			s.addresses = []string{s.name}
		}
		all = append(all, s)
	}
	return all, nil
}

// addressesInZone asks the server, as this host's resolver may not know a private zone.
func (b *Backend) addressesInZone(ctx context.Context, host changeset.Name) ([]string, error) {
	if !host.Within(b.zone) {
		return nil, nil
	}
	var addresses []string
	for _, t := range []changeset.Type{changeset.A, changeset.AAAA} {
		r, err := b.ask(ctx, opQuery, newQuery(host, t))
		if err != nil {
			return nil, err
		}
		for _, rec := range recordsAt(r.answer, host, t) {
			if ip, ok := netip.AddrFromSlice(rec.RData); ok {
				addresses = append(addresses, net.JoinHostPort(ip.String(), plainPort))
			}
		}
	}
	return addresses, nil
}

// serialAt signs its query, as the key may choose the view. A secondary that is run by
// someone else does not know the key, and is asked again without.
func (b *Backend) serialAt(ctx context.Context, s secondary) (serial uint32, err error) {
	key, err := b.options.currentKey(ctx)
	if err != nil {
		return 0, err
	}
	for _, address := range s.addresses {
		serial, err = b.querySerial(ctx, address, key)
		if errors.Is(err, provider.ErrUnusable) && !key.isZero() {
			serial, err = b.querySerial(ctx, address, Key{})
		}
		if err == nil {
			break
		}
	}
	return serial, err
}

func (b *Backend) querySerial(ctx context.Context, address string, key Key) (uint32, error) {
	ctx, cancel := context.WithTimeout(ctx, secondaryTimeout)
	defer cancel()
	var config *tls.Config
	if strings.HasSuffix(address, ":"+tlsPort) || slices.Contains(b.servers.addresses, address) {
		config = b.options.TLS
	}
	conn, err := b.dial(ctx, address, config)
	if err != nil {
		return 0, err
	}
	var r *reply
	if err = (&exchange{b, opQuery, key, conn, address}).run(ctx, newQuery(b.zone, changeset.SOA), keepIn(&r)); err != nil {
		return 0, err
	}
	_, serial, err := b.soaIn(r)
	return serial, err
}
