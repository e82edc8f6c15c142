// Package libdnsprovider puts a [provider.Client] behind the interfaces of libdns, which
// certmagic, Caddy and others use to answer ACME challenges.
//
// Concurrent calls share requests, and none loses another's value. Two calls of
// AppendRecords, each with a TXT for _acme-challenge, take the zone from
//
//	_acme-challenge  300  TXT  "theirs"
//
// in one write to
//
//	_acme-challenge  300  TXT  "theirs"
//	_acme-challenge  300  TXT  "first token"
//	_acme-challenge  300  TXT  "second token"
//
// Names in a record's data are absolute, with or without their final dot.
//
// # What is atomic
//
// The records of one name and type always change in one request. SetRecords as a whole
// does too, in each zone, unless it is too large for one. Otherwise each name and type lands or fails
// by itself, and a call that fails returns, with its error, the records that did land.
// After a timeout or a lost connection a write may have landed unseen. So an error never
// promises that nothing has changed, and libdns.AtomicErr, which every error satisfies,
// means nothing here.
//
// A call gives up once the provider has throttled or failed every request for 10 seconds.
//
// # What is not shown
//
// GetRecords leaves out ownership markers, the records of a DNSSEC signer, and what libdns
// has no form for: aliases and routed sets. No call changes those, or the SOA, or a set
// that has an owner's marker. One that would fails.
package libdnsprovider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/libdns/libdns"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/account"
	"github.com/dnsbatch/dnsbatch/provider/internal/memo"
)

// Options adjusts a [Provider]. Nil, and each zero field, means the default.
type Options struct {
	// DefaultTTL is for records that are given a TTL of 0. The default is a minute. For a
	// true 0, give a record less than a second.
	DefaultTTL time.Duration
	// Propagation is how long a call that edits waits for every server of the zone, as
	// [provider.ApplyOptions.Propagation] has it. If that is not enough, it fails with
	// [provider.ErrNotPropagated]. AppendRecords then takes its records back, as certmagic would
	// never clean them up. The other calls return theirs. The default is not to wait.
	Propagation time.Duration
}

// A Provider gets, appends, sets and deletes records. Make one with [New] or [ForAccount]. It is
// safe for concurrent use.
type Provider struct {
	// One of account and open is set.
	account *account.Account
	open    func(context.Context, changeset.Name) (*provider.Client, error)
	options Options
	opened  memo.Memo[changeset.Name, *provider.Client]
}

var (
	_ libdns.RecordGetter   = (*Provider)(nil)
	_ libdns.RecordAppender = (*Provider)(nil)
	_ libdns.RecordSetter   = (*Provider)(nil)
	_ libdns.RecordDeleter  = (*Provider)(nil)
)

// forever is how long a client is kept.
const forever = math.MaxInt64

// New returns a provider for any zone that open gives a client for. It calls open once
// for each zone, when that is first used, and again only after an error, or if every
// caller had left before it returned.
func New(open func(context.Context, changeset.Name) (*provider.Client, error), o *Options) *Provider {
	options := *cmp.Or(o, &Options{})
	options.DefaultTTL = cmp.Or(options.DefaultTTL, time.Minute)
	return &Provider{open: open, options: options, opened: memo.Memo[changeset.Name, *provider.Client]{MaxAge: forever}}
}

// ForAccount returns a provider that sends each record to the zone of its name. The zone that a
// call is given only completes the names, so it may be a parent or a child of the real one. A name
// in a private child of a public zone could be meant for either, and fails with [account.ErrTwins]
// if the call is given the parent. So does one in a public child of a private zone.
func ForAccount(zones *account.Account, o *Options) *Provider {
	p := New(nil, o)
	p.account = zones
	return p
}

func parseZone(text string) (changeset.Name, error) {
	zone, err := changeset.ParseName(text)
	if err != nil {
		return zone, fmt.Errorf("zone: %w", err)
	}
	return zone, nil
}

// clientFor returns the client for a key, in a call that was given the zone origin.
func (p *Provider) clientFor(ctx context.Context, origin changeset.Name, key changeset.Key) (*provider.Client, error) {
	if p.account == nil {
		return p.clientOf(ctx, origin)
	}
	if (key.Type == changeset.NS || key.Type == changeset.DS) && key.Name != origin {
		key.Name = key.Name.Parent() // a delegation is the parent's
	}
	ctx, cancel := context.WithTimeout(ctx, maxOpening)
	defer cancel()
	client, err := p.account.Find(ctx, key.Name)
	if err == nil && !origin.Within(client.Zone()) {
		err = p.checkVisibility(ctx, origin, client)
	}
	if err != nil {
		return nil, err
	}
	return client, nil
}

// checkVisibility is for a child of the zone that a call was given. No CA would see a token in a
// private one, and everyone would see an internal record in a public one.
func (p *Provider) checkVisibility(ctx context.Context, origin changeset.Name, child *provider.Client) error {
	zones, err := p.account.List(ctx)
	if errors.Is(err, account.ErrCannotList) {
		return nil // a DNS server has one view for a key
	}
	visibilities := map[changeset.Name][]string{}
	for _, zone := range zones {
		visibilities[zone.Name()] = append(visibilities[zone.Name()], zone.Visibility)
	}
	parent := origin
	for !parent.IsZero() && visibilities[parent] == nil {
		parent = parent.Parent()
	}
	own := visibilities[child.Zone()]
	if i := slices.IndexFunc(visibilities[parent], func(v string) bool { return !slices.Contains(own, v) }); i >= 0 && own != nil {
		return fmt.Errorf("%w: the name could be meant for the %s zone %s or the %s zone %s; give the account a visibility, or give the zone %[5]s",
			account.ErrTwins, visibilities[parent][i], parent, own[0], child.Zone())
	}
	return err
}

func (p *Provider) clientOf(ctx context.Context, name changeset.Name) (*provider.Client, error) {
	if p.open == nil {
		return nil, errors.New("make a Provider with New, and a function that opens zones")
	}
	return p.opened.Get(ctx, name, forever, func(ctx context.Context) (*provider.Client, error) {
		ctx, cancel := context.WithTimeout(ctx, maxOpening)
		defer cancel()
		switch client, err := p.open(ctx, name); {
		case err != nil:
			return nil, fmt.Errorf("opening the zone %s: %w", name, err)
		case client == nil || client.Zone() != name:
			return nil, fmt.Errorf("opening the zone %s gave no client for it", name)
		default:
			return client, nil
		}
	})
}

// GetRecords returns the records of the zone, in the order of their names.
func (p *Provider) GetRecords(ctx context.Context, zone string) ([]libdns.Record, error) {
	origin, err := parseZone(zone)
	if err != nil {
		return nil, err
	}
	client, err := p.clientFor(ctx, origin, changeset.Key{Name: origin})
	if err != nil {
		return nil, err
	}
	sets, err := listShown(ctx, client, origin)
	cuts := map[changeset.Name]bool{}
	for _, set := range sets {
		if key := set.Key(); key.Type == changeset.NS && key.Name != client.Zone() {
			cuts[key.Name] = true
		}
	}
	var records []libdns.Record
	for _, set := range sets {
		// Glue is left out if a call for it would change the child zone's own records.
		if key := set.Key(); p.account != nil && isAtOrBelow(cuts, key.Name) {
			if other, _ := p.clientFor(ctx, origin, key); other != client {
				continue
			}
		}
		records = append(records, recordsOf(origin, set)...)
	}
	return records, err
}

func isAtOrBelow(names map[changeset.Name]bool, name changeset.Name) bool {
	return !name.IsZero() && (names[name] || isAtOrBelow(names, name.Parent()))
}

// listShown returns the sets at and below origin.
func listShown(ctx context.Context, client *provider.Client, origin changeset.Name) ([]changeset.RRSet, error) {
	ctx, stop := patiently(ctx, client)
	defer stop()
	sets, err := client.List(ctx)
	sets = slices.DeleteFunc(sets, func(set changeset.RRSet) bool {
		key := set.Key()
		// A set that is read-only is shown, so only its key is judged.
		bare := changeset.Observed(changeset.Spec{Name: key.Name.String(), Type: key.Type}, changeset.Observation{})
		return !key.Name.Within(origin) || key.SetID != "" || key.Type == 0 || key.Type != changeset.SOA && policy().CheckManaged(client.Zone(), bare) != nil
	})
	slices.SortFunc(sets, func(a, b changeset.RRSet) int { return a.Key().Compare(b.Key()) })
	return sets, err
}

// policy keeps the attributes, which libdns can neither show nor give.
func policy() changeset.Policy {
	return changeset.Policy{ApexNS: true, KeepAttrs: func(string) bool { return true }}
}

func (p *Provider) applyOptions() *provider.ApplyOptions {
	return &provider.ApplyOptions{Propagation: p.options.Propagation}
}
