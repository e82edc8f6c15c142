package clouddns

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/account"
)

// Visibility tells public zones from private ones. The zero Visibility accepts either.
type Visibility string

// The visibilities.
const (
	Public  Visibility = "public"
	Private Visibility = "private"
)

// Options adjusts [Open], [ListZones] and [NewAccount]. Nil, and each zero field, means the default. A limit's
// default is the project's quota, if that may be read.
type Options struct {
	// ZoneID picks the managed zone by its resource name, such as "example-com".
	ZoneID string
	// Visibility accepts only the public zones, or only the private ones.
	Visibility Visibility
	// Endpoint is the base URL, which ends in /dns/v1/. The default is Google's.
	Endpoint string
	// Limiter paces the requests that find the zone. Pass the one that the project's
	// clients share. The default is a new one.
	Limiter *provider.Limiter
	// MaxAdditions and MaxDeletions bound the sets of one change, by default to 1,000 each. MaxBytes
	// bounds the values of both together, by default to 100,000.
	MaxAdditions, MaxDeletions, MaxBytes int
	// MaxValues bounds the values in a set, and MaxSets the sets in a zone. If they are not
	// known, Cloud DNS is left to judge.
	MaxValues, MaxSets int
	// MaxValueChars bounds the length of a value. The default is 1,000.
	MaxValueChars int
	// Timeout bounds one request. The default is a minute.
	Timeout time.Duration
}

func (o Options) withDefaults() Options {
	o.Endpoint = cmp.Or(o.Endpoint, "https://dns.googleapis.com/dns/v1/")
	o.Limiter = cmp.Or(o.Limiter, NewLimiter())
	o.MaxValueChars = cmp.Or(o.MaxValueChars, 1000)
	o.Timeout = cmp.Or(o.Timeout, time.Minute)
	return o
}

func (o Options) limits() changeset.Cost {
	return changeset.Cost{Additions: cmp.Or(o.MaxAdditions, 1000), Deletions: cmp.Or(o.MaxDeletions, 1000), Chars: cmp.Or(o.MaxBytes, 100_000)}
}

// Rules returns what Cloud DNS adds to the rules of DNS, for planning with no client and no
// request. Of o it uses the limits.
func Rules(o *Options) changeset.Rules {
	return (&Backend{api: api{options: cmp.Or(o, &Options{}).withDefaults()}}).Info().Rules
}

func newAPI(client *http.Client, project string, options *Options) (api, error) {
	o := cmp.Or(options, &Options{}).withDefaults()
	switch {
	case client == nil || project == "":
		return api{}, errors.New("an HTTP client and a project are needed")
	case !strings.HasSuffix(o.Endpoint, "/dns/v1/"):
		return api{}, errors.New("the endpoint must end in /dns/v1/")
	case o.Visibility != "" && o.Visibility != Public && o.Visibility != Private:
		return api{}, fmt.Errorf("visibility %q is neither %s nor %s", o.Visibility, Public, Private)
	case min(o.MaxAdditions, o.MaxDeletions, o.MaxBytes, o.MaxValues, o.MaxSets, o.MaxValueChars) < 0 || o.Timeout < 0:
		return api{}, errors.New("limits and the timeout cannot be negative")
	}
	own := *client
	// A transport that signs in would hand its token to wherever a redirect leads.
	own.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return api{&own, project, o}, nil
}

// Open finds the managed zone of that DNS name in project. If several have it, the error lists
// them. With [Options.ZoneID] the name is only checked, and may be empty.
//
// The client must sign its requests. Open leaves it as it is, and follows no redirect.
func Open(ctx context.Context, client *http.Client, project, zone string, o *Options) (*Backend, error) {
	a, err := newAPI(client, project, o)
	if err != nil {
		return nil, err
	}
	var name changeset.Name
	if zone != "" || a.options.ZoneID == "" {
		if name, err = changeset.ParseName(zone); err != nil {
			return nil, fmt.Errorf("zone: %w", err)
		}
	}
	found, err := a.find(ctx, name)
	if err == nil {
		found.api, err = a.withQuota(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("finding the managed zone %s: %w", cmp.Or(a.options.ZoneID, zone), err)
	}
	return found, nil
}

func (a api) find(ctx context.Context, name changeset.Name) (*Backend, error) {
	if a.options.ZoneID == "" {
		zones, err := a.listZones(ctx, name)
		if err != nil {
			return nil, err
		}
		only, err := account.OnlyOne(inAccount(zones))
		found, _ := only.Backend.(*Backend)
		return found, err
	}
	var zone managedZone
	if err := a.paced(ctx, "/managedZones/"+url.PathEscape(a.options.ZoneID), nil, &zone); err != nil {
		return nil, err
	}
	found, unfit := a.backendFor(zone, name)
	if unfit != nil {
		return nil, failf(provider.ErrUnusable, "%w", unfit)
	}
	return found, nil
}

// NewAccount returns the project's zones that have [Options.Visibility], to be found by any name
// in them. [Options.ZoneID] chooses that zone over its twins. Each zone's client gets c.
// NewAccount makes no request.
func NewAccount(client *http.Client, project string, o *Options, c *provider.Options) (*account.Account, error) {
	a, err := newAPI(client, project, o)
	if err != nil {
		return nil, err
	}
	return account.New(account.Directory{ChosenID: a.options.ZoneID, List: func(ctx context.Context) ([]account.Zone, error) {
		backends, unlisted := ListZones(ctx, client, project, &a.options)
		return inAccount(backends), unlisted
	}}, a.options.Limiter, c)
}

func inAccount(backends []*Backend) (zones []account.Zone) {
	for _, b := range backends {
		zones = append(zones, account.Zone{Backend: b, ID: b.id, Visibility: string(b.visibility)})
	}
	return zones
}

// ListZones returns a backend for each of the project's zones that takes records, has
// [Options.Visibility] and is at or below one of domains. Without domains, any name will do.
func ListZones(ctx context.Context, client *http.Client, project string, o *Options, domains ...string) ([]*Backend, error) {
	a, err := newAPI(client, project, o)
	parents := make([]changeset.Name, len(domains))
	for i := 0; i < len(domains) && err == nil; i++ {
		parents[i], err = changeset.ParseName(domains[i])
	}
	if err == nil {
		a, err = a.withQuota(ctx)
	}
	if err != nil {
		return nil, err
	}
	zones, err := a.listZones(ctx, changeset.Name{})
	if err != nil {
		return nil, fmt.Errorf("listing the managed zones: %w", err)
	}
	return slices.DeleteFunc(zones, func(b *Backend) bool { return len(parents) > 0 && !slices.ContainsFunc(parents, b.zone.Within) }), nil
}

// paced is get for the requests that precede a client.
func (a api) paced(ctx context.Context, path string, query url.Values, reply any) error {
	return a.options.Limiter.Do(ctx, func(ctx context.Context) error { return a.get(ctx, path, query, reply) })
}

// withQuota does without the quota if it is refused, as it is to those with rights to one zone only.
func (a api) withQuota(ctx context.Context) (api, error) {
	var project struct {
		Quota struct {
			Additions int `json:"rrsetAdditionsPerChange"`
			Deletions int `json:"rrsetDeletionsPerChange"`
			Bytes     int `json:"totalRrdataSizePerChange"`
			Sets      int `json:"rrsetsPerManagedZone"`
			Values    int `json:"resourceRecordsPerRrset"`
		} `json:"quota"`
	}
	if err := a.paced(ctx, "", nil, &project); err != nil {
		return a, ctx.Err() // any other cause shows in the next request
	}
	o, q := &a.options, project.Quota
	for limit, quota := range map[*int]int{&o.MaxAdditions: q.Additions, &o.MaxDeletions: q.Deletions, &o.MaxBytes: q.Bytes, &o.MaxSets: q.Sets, &o.MaxValues: q.Values} {
		*limit = cmp.Or(*limit, max(quota, 0))
	}
	return a, nil
}

type managedZone struct {
	ID         string     `json:"name"`
	DNSName    string     `json:"dnsName"`
	Visibility Visibility `json:"visibility"`
	// A zone with one of these has no records of its own, or only those that Google makes.
	Peering          *json.RawMessage `json:"peeringConfig"`
	Forwarding       *json.RawMessage `json:"forwardingConfig"`
	ServiceDirectory *json.RawMessage `json:"serviceDirectoryConfig"`
	ReverseLookup    *json.RawMessage `json:"reverseLookupConfig"`
}

// backendFor says why zone is not one that was asked for. Name may be zero.
func (a api) backendFor(zone managedZone, name changeset.Name) (*Backend, error) {
	b := &Backend{api: a, id: zone.ID, visibility: cmp.Or(zone.Visibility, Public)}
	var err error
	switch b.zone, err = changeset.ParseName(zone.DNSName); {
	case err != nil || b.id == "":
		return nil, errForeignReply
	case !name.IsZero() && b.zone != name:
		return nil, fmt.Errorf("it is %s, not %s", b.zone, name)
	case a.options.Visibility != "" && b.visibility != a.options.Visibility:
		return nil, fmt.Errorf("it is not %s", a.options.Visibility)
	case cmp.Or(zone.Peering, zone.Forwarding, zone.ServiceDirectory, zone.ReverseLookup) != nil:
		return nil, errors.New("it is a peering, forwarding, Service Directory or reverse lookup zone, and takes no records")
	}
	return b, nil
}

// listZones returns all the zones for the zero name.
func (a api) listZones(ctx context.Context, name changeset.Name) (zones []*Backend, err error) {
	const maxPages = 10_000
	for page, seen := "", map[string]bool{}; !seen[page] && len(seen) < maxPages; {
		var reply struct {
			listReply
			Zones []managedZone `json:"managedZones"`
		}
		if err = a.paced(ctx, "/managedZones", url.Values{"dnsName": {name.String()}, "pageToken": {page}}, &reply); err != nil {
			return nil, err
		}
		for _, zone := range reply.Zones {
			if b, unfit := a.backendFor(zone, name); unfit == nil {
				zones = append(zones, b)
			} else if errors.Is(unfit, errForeignReply) {
				return nil, unfit
			}
		}
		if seen[page], page = true, reply.Next; page == "" {
			return zones, nil
		}
	}
	return nil, errors.New("the pages of the listing do not end")
}
