// Package account goes from a name to the client of its zone, and works on many zones at once.
//
// An account is all the zones that one set of credentials reaches: an AWS account, or a DNS
// server with a key. Each backend package has a NewAccount. With the zones example.com and
// eu.example.com, [Account.Find] gives
//
//	www.example.com     the client of example.com
//	www.eu.example.com  the client of eu.example.com
//	www.example.org     provider.ErrNoZone
package account

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/internal/memo"
)

// A Zone is one of an account's.
type Zone struct {
	// Backend reads and writes it.
	Backend provider.Backend
	// ID and Visibility are the provider's words for it, if it has any. They tell twins apart,
	// which are zones of one name.
	ID, Visibility string
}

// Name returns the zone's name.
func (z Zone) Name() changeset.Name { return z.Backend.Info().Zone }

// A Directory is how a backend's package finds zones. It needs List or Locate. Its functions
// pass their requests through [provider.Limiter.Do], and cache nothing.
type Directory struct {
	// List returns all the zones, or none.
	List func(context.Context) ([]Zone, error)
	// ChosenID, if not empty, is the ID of a listed zone that takes the place of its twins.
	ChosenID string
	// Locate is for a provider that cannot list them. It returns the zone that a name is in,
	// or [provider.ErrNoZone].
	Locate func(context.Context, changeset.Name) (Zone, error)
	// CNAME returns the target of the name's own CNAME, or the zero Name. It is for names
	// outside the account. Without it the CNAME is read from the name's zone.
	CNAME func(context.Context, changeset.Name) (changeset.Name, error)
}

var (
	// ErrTwins means that several zones could be the one for a name, and nothing says which is meant.
	ErrTwins = errors.New("twins")
	// ErrCannotList is what [Account.List] returns for a DNS server.
	ErrCannotList = errors.New("the provider does not list its zones")
)

const (
	// maxAge is how long a new child zone can go unnoticed.
	maxAge = 5 * time.Minute
	// A name with no zone is looked up again sooner, as its zone may just have been made.
	maxAgeOfMiss = 10 * time.Second
)

// An Account has one client for each zone, all on one limiter. It is safe for concurrent use:
// callers share a lookup that is under way, and its answer for five minutes.
type Account struct {
	directory Directory
	limiter   *provider.Limiter
	options   *provider.Options

	listing memo.Memo[struct{}, map[changeset.Name][]Zone]
	located memo.Memo[changeset.Name, Zone]

	mu      sync.Mutex
	clients map[identity]*provider.Client
}

// An identity tells a zone from its twins, and from one that was deleted and made again.
type identity struct {
	name changeset.Name
	id   string
}

// New is for a backend's author. Each client gets limiter and o. New makes no request.
func New(d Directory, limiter *provider.Limiter, o *provider.Options) (*Account, error) {
	if (d.List == nil) == (d.Locate == nil) || limiter == nil {
		return nil, errors.New("an account needs a limiter, and a directory with either List or Locate")
	}
	a := &Account{directory: d, limiter: limiter, options: o, clients: map[identity]*provider.Client{}}
	a.listing.MaxAge, a.located.MaxAge = maxAge, maxAge
	return a, nil
}

// Limiter returns the limiter that the account's clients share.
func (a *Account) Limiter() *provider.Limiter { return a.limiter }

// Find returns the client of the closest zone at or above name. It fails with
// [provider.ErrNoZone] or [ErrTwins].
func (a *Account) Find(ctx context.Context, name changeset.Name) (*provider.Client, error) {
	return a.find(ctx, name, false)
}

// Open is [Account.Find] for a name that must be the zone's own.
func (a *Account) Open(ctx context.Context, zone changeset.Name) (*provider.Client, error) {
	return a.find(ctx, zone, true)
}

func (a *Account) find(ctx context.Context, name changeset.Name, isApex bool) (client *provider.Client, err error) {
	if name.IsZero() {
		return nil, errors.New("no name to find the zone of")
	}
	for _, age := range []time.Duration{maxAge, maxAgeOfMiss} {
		var zone Zone
		if zone, err = a.lookUp(ctx, name, isApex, age); err == nil {
			client, err = a.Client(zone)
		}
		isGone := err == nil && errors.Is(client.Health().Err, provider.ErrNoZone)
		mayBeNew := errors.Is(err, provider.ErrNoZone) && (isApex || a.directory.List != nil)
		if !isGone && !mayBeNew {
			break
		}
	}
	if err != nil {
		return nil, fmt.Errorf("finding the zone of %s: %w", name, err)
	}
	return client, nil
}

func (a *Account) lookUp(ctx context.Context, name changeset.Name, isApex bool, age time.Duration) (Zone, error) {
	if a.directory.Locate != nil {
		zone, err := a.located.Get(ctx, name, age, func(ctx context.Context) (Zone, error) { return a.directory.Locate(ctx, name) })
		if err == nil && isApex && zone.Name() != name {
			err = noZonef("it is a name in %s", zone.Name())
		}
		return zone, err
	}
	zones, err := a.byName(ctx, age)
	if err != nil {
		return Zone{}, err
	}
	for at := name; !at.IsZero() && (at == name || !isApex); at = at.Parent() {
		if zones[at] != nil {
			return OnlyOne(zones[at])
		}
	}
	if isApex {
		return Zone{}, noZonef("the account has none of that name")
	}
	return Zone{}, noZonef("the account has none at or above it")
}

func noZonef(format string, args ...any) error {
	return &provider.Error{Kind: provider.ErrUnusable, Err: fmt.Errorf("%w: %s", provider.ErrNoZone, fmt.Sprintf(format, args...))}
}

// OnlyOne is for a backend's author. Given the zones that have one name, it returns the only
// one, or [provider.ErrNoZone], or [ErrTwins] with a list of them.
func OnlyOne(zones []Zone) (Zone, error) {
	switch len(zones) {
	case 0:
		return Zone{}, noZonef("the account has none of that name")
	case 1:
		return zones[0], nil
	}
	var described []string
	for _, zone := range zones {
		described = append(described, fmt.Sprintf("%s (%s)", zone.ID, zone.Visibility))
	}
	return Zone{}, &provider.Error{
		Kind: provider.ErrUnusable,
		Err:  fmt.Errorf("%w: %d zones have that name, %s; choose by ID or visibility: %s", ErrTwins, len(zones), zones[0].Name(), strings.Join(described, ", ")),
	}
}

func (a *Account) byName(ctx context.Context, age time.Duration) (map[changeset.Name][]Zone, error) {
	return a.listing.Get(ctx, struct{}{}, age, func(ctx context.Context) (map[changeset.Name][]Zone, error) {
		zones, err := a.directory.List(ctx)
		byName := map[changeset.Name][]Zone{}
		for _, zone := range zones {
			byName[zone.Name()] = append(byName[zone.Name()], zone)
		}
		if id := a.directory.ChosenID; id != "" && err == nil {
			i := slices.IndexFunc(zones, func(zone Zone) bool { return zone.ID == id })
			if i < 0 {
				return nil, &provider.Error{Kind: provider.ErrUnusable, Err: fmt.Errorf("no listed zone has the ID %q", id)}
			}
			byName[zones[i].Name()] = zones[i : i+1]
		}
		return byName, err
	})
}

// List returns the zones in the order of their names, twins included.
func (a *Account) List(ctx context.Context) ([]Zone, error) {
	if a.directory.List == nil {
		return nil, ErrCannotList
	}
	byName, err := a.byName(ctx, maxAge)
	if err != nil {
		return nil, err
	}
	var zones []Zone
	for _, twins := range byName {
		zones = append(zones, twins...)
	}
	slices.SortStableFunc(zones, func(a, b Zone) int { return a.Name().Compare(b.Name()) })
	return zones, nil
}

// Client returns the client of a zone that [Account.List] gave, and always the same one.
func (a *Account) Client(zone Zone) (*provider.Client, error) {
	info := zone.Backend.Info()
	id := identity{info.Zone, info.Rules.ZoneID}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.clients[id] == nil {
		client, err := provider.NewClient(zone.Backend, a.limiter, a.options)
		if err != nil {
			return nil, err
		}
		a.clients[id] = client
	}
	return a.clients[id], nil
}

// FollowCNAMEs returns the name at the end of the CNAMEs that start at name, or name itself. ACME
// users set such a CNAME to have tokens written in another zone. A wildcard's CNAME is not
// followed, as nobody has meant it for that.
func (a *Account) FollowCNAMEs(ctx context.Context, name changeset.Name) (changeset.Name, error) {
	const maxSteps = 16
	at := name
	for range maxSteps {
		target, err := a.cname(ctx, at)
		if err != nil {
			return changeset.Name{}, fmt.Errorf("looking for a CNAME at %s: %w", at, err)
		}
		if target.IsZero() {
			return at, nil
		}
		at = target
	}
	return changeset.Name{}, fmt.Errorf("the CNAMEs from %s form a loop, or go on for %d steps", name, maxSteps)
}

func (a *Account) cname(ctx context.Context, name changeset.Name) (changeset.Name, error) {
	if a.directory.CNAME != nil {
		return a.directory.CNAME(ctx, name)
	}
	client, err := a.Find(ctx, name)
	if err != nil {
		return changeset.Name{}, err
	}
	set, err := client.Get(ctx, changeset.Key{Name: name, Type: changeset.CNAME})
	if err != nil || len(set.Values()) == 0 {
		return changeset.Name{}, err
	}
	return changeset.ParseName(set.Values()[0])
}
