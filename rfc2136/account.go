package rfc2136

// A server does not list its zones, so a name's zone is found by asking for its SOA.

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/miekg/dns"
	"golang.org/x/net/publicsuffix"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/account"
)

// AccountOptions adjusts [NewAccount]. Nil, and each zero field, means the default.
type AccountOptions struct {
	// Options are those of every zone's backend.
	Options
	// Resolver, a host with or without a port, is asked for zones and CNAMEs in place of the
	// server, and for the address of every host that is dialled. Its queries are not signed.
	Resolver string
	// UsePrimary sends a zone's requests to the primary that its SOA names, in place of the
	// server. Whoever can forge that SOA then sees your signed updates.
	UsePrimary bool
	// Limiter paces all the requests. The default is a new one.
	Limiter *provider.Limiter
	// Client adjusts each zone's client.
	Client *provider.Options
}

// maxQueries keeps a crowd of callers from using up a server's TCP connections.
const maxQueries = 8

type directory struct {
	server  string
	options AccountOptions
	// primary and resolver ask those two, and serve no zone. One of them may be nil.
	primary, resolver *Backend
	inFlight          chan struct{}
}

// NewAccount returns the zones of server, as [New] takes it. With both a Resolver and
// UsePrimary, server may be empty. NewAccount makes no request.
func NewAccount(server string, o *AccountOptions) (*account.Account, error) {
	d := &directory{server: server, options: *cmp.Or(o, &AccountOptions{}), inFlight: make(chan struct{}, maxQueries)}
	d.options.Limiter = cmp.Or(d.options.Limiter, NewLimiter())
	finder := account.Directory{Locate: d.locate}
	var err error
	if d.options.Resolver != "" {
		if d.resolver, err = New(d.options.Resolver, ".", &Options{Dial: d.options.Dial, Timeout: d.options.Timeout}); err != nil {
			return nil, fmt.Errorf("resolver: %w", err)
		}
		d.options.Dial, finder.CNAME = d.dialThroughResolver, d.cname
	}
	if server != "" || d.resolver == nil || !d.options.UsePrimary {
		if d.primary, err = New(server, ".", &d.options.Options); err != nil {
			return nil, err
		}
	}
	return account.New(finder, d.options.Limiter, d.options.Client)
}

func (d *directory) locate(ctx context.Context, name changeset.Name) (account.Zone, error) {
	soa, err := d.findSOA(ctx, cmp.Or(d.resolver, d.primary), name)
	if err == nil && d.resolver != nil {
		err = d.checkNoPublicSuffix(ctx, soa.owner())
	}
	if err != nil {
		return account.Zone{}, err
	}
	server, options := d.server, d.options.Options
	if d.options.UsePrimary {
		if server, err = d.primaryIn(ctx, soa, &options); err != nil {
			return account.Zone{}, err
		}
	}
	backend, err := New(server, soa.owner().String(), &options)
	return account.Zone{Backend: backend}, err
}

// findSOA climbs only past an answer that says that the name is no zone's apex. After
// anything else, the zone above could be the wrong one.
func (d *directory) findSOA(ctx context.Context, source *Backend, name changeset.Name) (record, error) {
	for at := name; !at.IsZero(); at = at.Parent() {
		r, err := d.ask(ctx, source, at, changeset.SOA)
		if err != nil {
			return record{}, err
		}
		records := slices.Concat(r.answer, r.authority)
		soa := slices.IndexFunc(records, func(rec record) bool { return rec.Type == dns.TypeSOA && at.Within(rec.owner()) })
		cut := slices.IndexFunc(r.authority, func(rec record) bool { return rec.Type == dns.TypeNS })
		isBelieved := r.authoritative || source == d.resolver
		switch {
		case isBelieved && len(recordsAt(r.answer, at, changeset.CNAME)) > 0: // any SOA is that of its target
		case isBelieved && soa >= 0:
			return records[soa], nil
		case !r.authoritative && cut >= 0 && len(r.answer) == 0:
			return record{}, noZonef("%s is delegated to other servers: give one of those, or a resolver", r.authority[cut].owner())
		case !isBelieved:
			return record{}, noZonef("the server is not authoritative for %s", at)
		}
	}
	return record{}, noZonef("no answer had an SOA")
}

// checkNoPublicSuffix is for a resolver's answer. For a domain that does not exist, or that the
// resolver hides, it gives the SOA of a registry.
func (d *directory) checkNoPublicSuffix(ctx context.Context, zone changeset.Name) error {
	domain := strings.TrimSuffix(zone.String(), ".")
	if suffix, _ := publicsuffix.PublicSuffix(domain); suffix != domain {
		return nil
	}
	if d.primary != nil {
		soa, err := d.findSOA(ctx, d.primary, zone)
		if err == nil && soa.owner() == zone || err != nil && !errors.Is(err, provider.ErrNoZone) {
			return err
		}
	}
	return noZonef("the resolver knows of none below %s, which is a public suffix", zone)
}

// primaryIn returns the server that soa names, and adjusts o to it.
func (d *directory) primaryIn(ctx context.Context, soa record, o *Options) (string, error) {
	text, _, err := dns.UnpackDomainName(soa.RData, 0)
	host, badName := changeset.ParseName(text)
	if err != nil || badName != nil || text == "." {
		return "", failf(provider.ErrUnusable, "the SOA of %s names no primary", soa.owner())
	}
	text, o.Fallbacks = strings.TrimSuffix(text, "."), nil
	if d.resolver != nil {
		return text, nil
	}
	var ips []string
	inZone := *d.primary
	inZone.zone = soa.owner()
	err = d.options.Limiter.Do(ctx, func(ctx context.Context) (err error) {
		ips, err = inZone.ipsInZone(ctx, host)
		return err
	})
	if err != nil || len(ips) == 0 {
		return text, err
	}
	if o.TLS != nil {
		o.TLS = o.TLS.Clone()
		o.TLS.ServerName = cmp.Or(o.TLS.ServerName, text)
	}
	o.Fallbacks = ips[1:]
	return ips[0], nil
}

// cname tells a wildcard by the same answer for a name beside this one that cannot exist.
func (d *directory) cname(ctx context.Context, name changeset.Name) (changeset.Name, error) {
	target, err := d.targetAt(ctx, name)
	if err != nil || target.IsZero() {
		return target, err
	}
	const randomLetters = 12
	sibling, err := changeset.ParseName(rand.Text()[:randomLetters] + "." + name.Parent().String())
	if err != nil {
		return changeset.Name{}, err
	}
	if other, failed := d.targetAt(ctx, sibling); failed != nil || other == target {
		return changeset.Name{}, failed
	}
	return target, nil
}

func (d *directory) targetAt(ctx context.Context, name changeset.Name) (changeset.Name, error) {
	r, err := d.ask(ctx, d.resolver, name, changeset.CNAME)
	if err != nil {
		return changeset.Name{}, err
	}
	if sets := setsOf(recordsAt(r.answer, name, changeset.CNAME)); len(sets) > 0 {
		return changeset.ParseName(sets[0].Values()[0])
	}
	return changeset.Name{}, nil
}

func (d *directory) ask(ctx context.Context, source *Backend, name changeset.Name, t changeset.Type) (r *reply, err error) {
	asker := *source
	asker.zone = name // which its errors speak of
	query := newQuery(name, t)
	query.RecursionDesired = source == d.resolver
	once := func(ctx context.Context) (err error) {
		select {
		case d.inFlight <- struct{}{}:
			defer func() { <-d.inFlight }()
		case <-ctx.Done():
			return ctx.Err()
		}
		r, err = asker.ask(ctx, opQuery, query)
		return err
	}
	if err = d.options.Limiter.Do(ctx, once); !errors.Is(err, errUnsignedRefusal) {
		return r, err
	}
	// If the server answers when it is asked with no key, it has the zone and the key is at fault.
	asker.options.Key, asker.options.KeyFunc = Key{}, nil
	if d.options.Limiter.Do(ctx, once) == nil {
		return nil, failf(provider.ErrUnusable, "the server refuses the key: its name, algorithm or secret is wrong, or the clocks differ")
	}
	return nil, noZonef("the server has no zone for %s, or allows us no queries", name)
}

// dialThroughResolver keeps the system's resolver out of it, whose view may be another.
func (d *directory) dialThroughResolver(ctx context.Context, network, address string) (conn net.Conn, err error) {
	dial := d.resolver.options.Dial
	host, port, _ := net.SplitHostPort(address) // New has checked it
	if net.ParseIP(host) != nil {
		return dial(ctx, network, address)
	}
	resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return dial(ctx, "tcp", d.resolver.servers.addresses[0])
	}}
	ips, err := resolver.LookupHost(ctx, dns.Fqdn(host))
	for _, ip := range ips {
		if conn, err = dial(ctx, network, net.JoinHostPort(ip, port)); err == nil {
			break
		}
	}
	return conn, err
}
