package route53

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/account"
)

// Visibility tells public hosted zones from private ones. The zero Visibility
// accepts either.
type Visibility string

// The visibilities.
const (
	Public  Visibility = "public"
	Private Visibility = "private"
)

// Options adjusts [Open], [ListZones] and [NewAccount]. Nil, and each zero field, means the default.
// The default limits are those of "Quotas" in the Route 53 Developer Guide.
type Options struct {
	// ZoneID picks the hosted zone by its ID instead of by its name.
	ZoneID string
	// Visibility accepts only the public zones, or only the private ones.
	Visibility Visibility
	// Limiter paces the requests that find the zone. Pass the one that the
	// account's clients share. The default is a new one.
	Limiter *provider.Limiter
	// Limits bounds one request. The defaults are 1,000 changes, 1,000 records
	// and 32,000 characters. An UPSERT counts twice in each.
	Limits changeset.Cost
	// MaxValues bounds the values in a set. The default is 400.
	MaxValues int
	// MaxValueChars bounds the length of a value. The default is 4,000.
	MaxValueChars int
	// MaxSets states the zone's quota of sets. By default the client asks Route 53 for it, when a plan
	// would end near 10,000 sets or past that.
	MaxSets int
	// Timeout bounds one request. The default is a minute.
	Timeout time.Duration
}

func (o Options) withDefaults() Options {
	o.Limiter = cmp.Or(o.Limiter, NewLimiter())
	o.Limits.Changes = cmp.Or(o.Limits.Changes, 1000)
	o.Limits.Records = cmp.Or(o.Limits.Records, 1000)
	o.Limits.Chars = cmp.Or(o.Limits.Chars, 32000)
	o.MaxValues = cmp.Or(o.MaxValues, 400)
	o.MaxValueChars = cmp.Or(o.MaxValueChars, 4000)
	o.Timeout = cmp.Or(o.Timeout, time.Minute)
	return o
}

// Open finds the hosted zone of that name. If several have it, the error lists
// their IDs. With [Options.ZoneID] the name is only checked, and may be empty. Given both,
// and no Visibility, Open can do without the right to GetHostedZone.
//
// The backend turns the client's retries off for its own calls, and leaves the
// client itself as it is.
func Open(ctx context.Context, client *sdk.Client, zone string, o *Options) (*Backend, error) {
	b, err := newBackend(client, o)
	if err != nil {
		return nil, err
	}
	opt := b.options
	if zone != "" || opt.ZoneID == "" {
		if b.zone, err = ParseZone(zone); err != nil {
			return nil, fmt.Errorf("zone: %w", err)
		}
	}
	find := b.findByName
	if opt.ZoneID != "" {
		find = b.findByID
	}
	if b, err = find(ctx); err != nil {
		return nil, fmt.Errorf("finding the hosted zone %s: %w", cmp.Or(opt.ZoneID, zone), err)
	}
	return b, nil
}

// newBackend returns one that can make requests, and has no zone yet.
func newBackend(client *sdk.Client, o *Options) (*Backend, error) {
	opt := cmp.Or(o, &Options{}).withDefaults()
	switch {
	case client == nil:
		return nil, errors.New("no Route 53 client")
	case opt.Visibility != "" && opt.Visibility != Public && opt.Visibility != Private:
		return nil, fmt.Errorf("visibility %q is neither %s nor %s", opt.Visibility, Public, Private)
	case min(opt.Limits.Changes, opt.Limits.Records, opt.Limits.Chars, opt.MaxValues, opt.MaxValueChars, opt.MaxSets) < 0 || opt.Timeout < 0:
		return nil, errors.New("limits and the timeout cannot be negative")
	}
	return &Backend{client: client, options: opt}, nil
}

func (b *Backend) forZone(zone types.HostedZone) (*Backend, error) {
	name, err := parseName(aws.ToString(zone.Name))
	return &Backend{
		client: b.client, options: b.options, zone: name, id: bareID(aws.ToString(zone.Id)),
		visibility: visibility(zone), sets: int(aws.ToInt64(zone.ResourceRecordSetCount)),
	}, err
}

func (b *Backend) findByID(ctx context.Context) (*Backend, error) {
	out, err := paced(ctx, b, b.client.GetHostedZone, &sdk.GetHostedZoneInput{Id: &b.options.ZoneID})
	switch {
	case errors.Is(err, provider.ErrDenied) && !b.zone.IsZero() && b.options.Visibility == "":
		return b.checkApex(ctx)
	case err != nil:
		return nil, err
	case !b.zone.IsZero() && !b.isOurName(out.HostedZone.Name):
		return nil, unusablef("it is %s, not %s", aws.ToString(out.HostedZone.Name), b.zone)
	case !b.isVisible(*out.HostedZone):
		return nil, unusablef("it is not %s", b.options.Visibility)
	}
	return b.forZone(*out.HostedZone)
}

// checkApex learns a zone's name from its listing, which starts at the apex.
func (b *Backend) checkApex(ctx context.Context) (*Backend, error) {
	b.id = bareID(b.options.ZoneID)
	out, err := paced(ctx, b, b.client.ListResourceRecordSets, &sdk.ListResourceRecordSetsInput{HostedZoneId: &b.id, MaxItems: new(int32(1))})
	switch {
	case err != nil:
		return nil, err
	case len(out.ResourceRecordSets) == 0:
		return nil, unusablef("its listing is empty")
	case !b.isOurName(out.ResourceRecordSets[0].Name):
		return nil, unusablef("it is %s, not %s", aws.ToString(out.ResourceRecordSets[0].Name), b.zone)
	}
	return b, nil
}

func (b *Backend) findByName(ctx context.Context) (*Backend, error) {
	var matches []account.Zone
	in := &sdk.ListHostedZonesByNameInput{DNSName: new(spellName(b.zone))}
	// It ends when there is no new page to ask for, even if a server repeats its pages.
	seen := map[string]bool{}
	for !seen[aws.ToString(in.HostedZoneId)] {
		seen[aws.ToString(in.HostedZoneId)] = true
		out, err := paced(ctx, b, b.client.ListHostedZonesByName, in)
		if err != nil {
			return nil, err
		}
		// The name is a position, so other zones follow ours.
		for _, zone := range out.HostedZones {
			if found, badName := b.forZone(zone); badName == nil && found.zone == b.zone && b.isVisible(zone) {
				matches = append(matches, found.inAccount())
			}
		}
		if out.IsTruncated && b.isOurName(out.NextDNSName) {
			in = &sdk.ListHostedZonesByNameInput{DNSName: out.NextDNSName, HostedZoneId: out.NextHostedZoneId}
		}
	}
	if len(matches) == 0 {
		return nil, unusablef("%w: the account has no %s zone of that name", provider.ErrNoZone, cmp.Or(b.options.Visibility, "public or private"))
	}
	only, err := account.OnlyOne(matches)
	backend, _ := only.Backend.(*Backend)
	return backend, err
}

// paced is call for the requests that precede a client.
func paced[In, Out any](ctx context.Context, b *Backend, op operation[In, Out], in *In) (out *Out, err error) {
	err = b.options.Limiter.Do(ctx, func(ctx context.Context) (err error) {
		out, err = call(ctx, b, op, in, nil)
		return err
	})
	return out, err
}

func (b *Backend) isOurName(listed *string) bool {
	name, err := parseName(aws.ToString(listed))
	return err == nil && name == b.zone
}

func (b *Backend) isVisible(zone types.HostedZone) bool {
	return b.options.Visibility == "" || b.options.Visibility == visibility(zone)
}

func visibility(zone types.HostedZone) Visibility {
	if zone.Config != nil && zone.Config.PrivateZone {
		return Private
	}
	return Public
}

func bareID(id string) string { return strings.TrimPrefix(id, "/hostedzone/") }

func unusablef(format string, args ...any) error {
	return &provider.Error{Kind: provider.ErrUnusable, Err: fmt.Errorf(format, args...)}
}
