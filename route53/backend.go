// Package route53 is the backend for Amazon Route 53, on the caller's own
// aws-sdk-go-v2 client.
//
// Give it to provider.NewClient. A change of the zone from "www 60 A 192.0.2.1" to
// "www 60 A 192.0.2.2" then goes as one request, which fails if www has changed meanwhile:
//
//	DELETE  www  60  A  192.0.2.1
//	CREATE  www  60  A  192.0.2.2
//
// [Open] finds a hosted zone, [ListZones] many, and [NewAccount] that of any name.
// [NewLimiter] paces all the
// zones of one account. [Alias], [Routed] and [WithHealthCheck] make the sets that only
// Route 53 has.
//
// It has been tested against simulators only, never against AWS.
package route53

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"golang.org/x/time/rate"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// NewLimiter returns a limiter with the quotas of one AWS account: 10 requests
// a second, and 100 changes a second with a burst of 1,500. Of the burst of 50 requests it
// uses 40, since requests do not arrive as evenly as they leave.
// Share it among all the account's zones. To leave room for other tools, or
// after a quota increase, replace its buckets.
func NewLimiter() *provider.Limiter {
	return &provider.Limiter{Requests: rate.NewLimiter(10, 40), Changes: rate.NewLimiter(100, 1500)}
}

const zoneIDPrefix = "route53:"

// A Backend is one hosted zone. Make one with [Open] or [ListZones].
type Backend struct {
	client     *sdk.Client
	zone       changeset.Name
	id         string
	visibility Visibility
	sets       int // when the zone was opened
	options    Options
}

// ZoneID returns the hosted zone's ID, without the "/hostedzone/" prefix.
func (b *Backend) ZoneID() string { return b.id }

// Visibility returns Public or Private, or "" if GetHostedZone was denied.
func (b *Backend) Visibility() Visibility { return b.visibility }

// Info implements [provider.Backend].
func (b *Backend) Info() provider.Info {
	const setsPerPage = 300
	return provider.Info{
		Zone: b.zone,
		Rules: changeset.Rules{
			ZoneID:        zoneIDPrefix + b.id,
			Normalize:     b.normalize,
			Complete:      keepAliasZone,
			CheckSiblings: checkSiblings,
			Sizer:         changeset.Sizer{Limits: b.options.Limits, Cost: cost},
		},
		ListRequests: (b.sets + setsPerPage - 1) / setsPerPage,
		Propagates:   true,
		Quota:        b.quota(),
	}
}

// defaultMaxSets is from "Quotas" in the Route 53 Developer Guide. It can be raised for each zone.
const defaultMaxSets = 10_000

func (b *Backend) quota() *provider.Quota {
	if b.options.MaxSets > 0 {
		return &provider.Quota{Sets: b.sets, Limit: b.options.MaxSets}
	}
	return &provider.Quota{Sets: b.sets, Limit: defaultMaxSets, Read: func(ctx context.Context) (sets, limit int, err error) {
		in := &sdk.GetHostedZoneLimitInput{HostedZoneId: &b.id, Type: types.HostedZoneLimitTypeMaxRrsetsByZone}
		out, err := call(ctx, b, b.client.GetHostedZoneLimit, in, nil)
		if err != nil {
			return 0, 0, err
		}
		return int(out.Count), int(aws.ToInt64(out.Limit.Value)), nil
	}}
}

// position is where a listing goes on. All three parts are needed, as a page
// may end between the routed sets of one name and type.
type position struct {
	Name  *string
	Type  types.RRType
	SetID *string
}

// List implements [provider.Backend]. Route 53 has no deltas.
func (b *Backend) List(ctx context.Context, request provider.ListRequest) (provider.Page, error) {
	in := &sdk.ListResourceRecordSetsInput{HostedZoneId: &b.id}
	wanted := func(changeset.Name) bool { return true }
	if !request.Name.IsZero() {
		// The start is a position, not a filter, so ask for little beyond it.
		in.StartRecordName, in.MaxItems = new(spellName(request.Name)), new(int32(100))
		wanted = func(name changeset.Name) bool {
			return name == request.Name || request.Below && name.Within(request.Name)
		}
	}
	if request.Cursor != "" {
		var start position
		if err := json.Unmarshal([]byte(request.Cursor), &start); err != nil {
			return provider.Page{}, &provider.Error{Kind: provider.ErrRejected, Err: fmt.Errorf("bad cursor: %w", err)}
		}
		in.StartRecordName, in.StartRecordType, in.StartRecordIdentifier = start.Name, start.Type, start.SetID
	}
	out, err := call(ctx, b, b.client.ListResourceRecordSets, in, nil)
	if err != nil {
		return provider.Page{}, err
	}
	var page provider.Page
	for i := range out.ResourceRecordSets {
		if set := b.observe(&out.ResourceRecordSets[i]); wanted(set.Key().Name) {
			page.Sets = append(page.Sets, set)
		}
	}
	if !out.IsTruncated {
		return page, nil
	}
	if out.NextRecordName == nil {
		return provider.Page{}, errors.New("a truncated page does not say where the next one starts")
	}
	if next, _ := parseName(*out.NextRecordName); wanted(next) {
		cursor, err := json.Marshal(position{out.NextRecordName, out.NextRecordType, out.NextRecordIdentifier})
		if err != nil {
			return provider.Page{}, err
		}
		page.Next = string(cursor)
	}
	return page, nil
}

// Submit implements [provider.Backend].
func (b *Backend) Submit(ctx context.Context, request provider.SubmitRequest) (provider.Receipt, error) {
	changes, err := encodeBatch(request.Batch)
	if err != nil {
		return provider.Receipt{}, err
	}
	in := &sdk.ChangeResourceRecordSetsInput{HostedZoneId: &b.id, ChangeBatch: &types.ChangeBatch{Changes: changes}}
	out, err := call(ctx, b, b.client.ChangeResourceRecordSets, in, request.Batch)
	if err != nil {
		return provider.Receipt{}, err
	}
	return provider.Receipt{Poll: func(ctx context.Context) (bool, error) {
		status, err := call(ctx, b, b.client.GetChange, &sdk.GetChangeInput{Id: out.ChangeInfo.Id}, nil)
		return err == nil && status.ChangeInfo.Status == types.ChangeStatusInsync, err
	}}, nil
}
