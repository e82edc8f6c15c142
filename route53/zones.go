package route53

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/account"
)

// NewAccount returns the account's hosted zones that have [Options.Visibility], to be found by any
// name in them. [Options.ZoneID] chooses that zone over its twins. Each zone's client gets c.
// NewAccount makes no request.
func NewAccount(client *sdk.Client, o *Options, c *provider.Options) (*account.Account, error) {
	lister, err := newBackend(client, o)
	if err != nil {
		return nil, err
	}
	options, chosenID := lister.options, bareID(lister.options.ZoneID)
	options.ZoneID = ""
	return account.New(account.Directory{ChosenID: chosenID, List: func(ctx context.Context) (zones []account.Zone, err error) {
		backends, err := ListZones(ctx, client, &options)
		for _, b := range backends {
			zones = append(zones, b.inAccount())
		}
		return zones, err
	}}, options.Limiter, c)
}

func (b *Backend) inAccount() account.Zone {
	return account.Zone{Backend: b, ID: b.id, Visibility: string(b.visibility)}
}

// ListZones returns a backend for each hosted zone of the account that has
// [Options.Visibility] and is at or below one of domains. Without domains, any name will
// do. It takes one request for every 100 zones of the account, and returns all or none.
//
// The zones are in the order of their names. Several may have the same one, such as a
// public and a private zone. Those take a reconciler each, on one limiter.
func ListZones(ctx context.Context, client *sdk.Client, o *Options, domains ...string) ([]*Backend, error) {
	lister, err := newBackend(client, o)
	if err != nil {
		return nil, err
	}
	if lister.options.ZoneID != "" {
		return nil, errors.New("leave Options.ZoneID empty, or use Open for that one zone")
	}
	parents := make([]changeset.Name, len(domains))
	for i, domain := range domains {
		if parents[i], err = ParseZone(domain); err != nil {
			return nil, fmt.Errorf("domain: %w", err)
		}
	}
	zones, err := lister.listAll(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the hosted zones: %w", err)
	}
	var backends []*Backend
	for _, zone := range zones {
		b, badName := lister.forZone(zone)
		if !lister.isVisible(zone) || len(parents) > 0 && !slices.ContainsFunc(parents, b.zone.Within) {
			continue
		}
		if badName != nil {
			return nil, fmt.Errorf("the hosted zone %s: %w", b.id, badName)
		}
		backends = append(backends, b)
	}
	slices.SortFunc(backends, func(a, b *Backend) int { return cmp.Or(a.zone.Compare(b.zone), cmp.Compare(a.id, b.id)) })
	return slices.CompactFunc(backends, func(a, b *Backend) bool { return a.id == b.id }), nil
}

func (b *Backend) listAll(ctx context.Context) ([]types.HostedZone, error) {
	var zones []types.HostedZone
	in := &sdk.ListHostedZonesInput{}
	seen := map[string]bool{"": true}
	for {
		out, err := paced(ctx, b, b.client.ListHostedZones, in)
		if err != nil {
			return nil, err
		}
		zones = append(zones, out.HostedZones...)
		if !out.IsTruncated {
			return zones, nil
		}
		next := aws.ToString(out.NextMarker)
		if seen[next] {
			return nil, errors.New("a truncated page does not lead to a new one")
		}
		seen[next] = true
		in = &sdk.ListHostedZonesInput{Marker: &next}
	}
}
