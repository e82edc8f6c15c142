// Package clouddns is the backend for Google Cloud DNS, on the caller's own HTTP client.
//
// Give it to provider.NewClient. A change of the zone from "www 60 A 192.0.2.1" to
// "www 60 A 192.0.2.2" then goes as one request, which fails if www has changed meanwhile:
//
//	deletions: www  60  A  192.0.2.1
//	additions: www  60  A  192.0.2.2
//
// [Open] finds a managed zone, and [NewAccount] that of any name. Package googleauth has a
// client that signs in.
//
// It has been tested against a simulator only, never against Google.
package clouddns

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"

	"golang.org/x/time/rate"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// NewLimiter returns a limiter for one project: 10 requests a second with a burst of 50, of which
// 2 a second may be writes, with a burst of 20. Google publishes no figures, so these are ours.
func NewLimiter() *provider.Limiter {
	return &provider.Limiter{Requests: rate.NewLimiter(10, 50), Writes: rate.NewLimiter(2, 20)}
}

// A Backend is one managed zone. Make one with [Open] or [NewAccount].
type Backend struct {
	api
	zone changeset.Name
	// id is the zone's resource name.
	id         string
	visibility Visibility
}

// Info implements [provider.Backend].
func (b *Backend) Info() provider.Info {
	info := provider.Info{
		Zone: b.zone,
		Rules: changeset.Rules{
			ZoneID:    "clouddns:" + b.project + "/" + b.id,
			Normalize: b.normalize,
			Sizer:     changeset.Sizer{Limits: b.options.limits(), Cost: cost},
		},
		Propagates: true,
		Latest:     b.latest,
	}
	if b.options.MaxSets > 0 {
		info.Quota = &provider.Quota{Limit: b.options.MaxSets}
	}
	return info
}

func (b *Backend) path(rest string) string { return "/managedZones/" + url.PathEscape(b.id) + rest }

// A position is where a listing goes on.
type position struct {
	// Token is that of the zone before the first page, and Page is the API's own cursor.
	Token, Page string
}

func (p position) cursor() string {
	text, _ := json.Marshal(p) // strings always marshal
	return string(text)
}

// List implements [provider.Backend]. A delta is only ever empty: one request tells that
// nothing has changed, and after any change the whole zone is listed.
func (b *Backend) List(ctx context.Context, request provider.ListRequest) (provider.Page, error) {
	var at position
	if request.Cursor != "" {
		if err := json.Unmarshal([]byte(request.Cursor), &at); err != nil {
			return provider.Page{}, failf(provider.ErrRejected, "bad cursor: %w", err)
		}
	} else if request.Name.IsZero() && (request.NeedsToken || request.Since != "") {
		return b.startListing(ctx, request.Since)
	}
	query := url.Values{"pageToken": {at.Page}}
	if !request.Name.IsZero() && !request.Below { // the API's filter for that has not been seen in use
		query.Set("name", request.Name.String())
	}
	var reply struct {
		listReply
		Sets []json.RawMessage `json:"rrsets"`
	}
	if err := b.get(ctx, b.path("/rrsets"), query, &reply); err != nil {
		return provider.Page{}, err
	}
	// Taking a proxy's {} for the end of a zone would lose sets.
	if reply.Sets == nil && reply.Kind != "dns#resourceRecordSetsListResponse" && reply.Next == "" && !query.Has("name") {
		return provider.Page{}, errForeignReply
	}
	page := provider.Page{Token: at.Token}
	for _, listed := range reply.Sets {
		set, err := observe(listed)
		if err != nil {
			return provider.Page{}, fmt.Errorf("%w: %w", errForeignReply, err)
		}
		page.Sets = append(page.Sets, set)
	}
	if reply.Next != "" {
		page.Token, page.Next = "", position{at.Token, reply.Next}.cursor()
	}
	return page, nil
}

type listReply struct {
	Kind string `json:"kind"`
	Next string `json:"nextPageToken"`
}

type changeReply struct {
	ID        string `json:"id"`
	Status    string `json:"status"`
	StartTime string `json:"startTime"`
}

func (c changeReply) isDone() bool { return c.Status == "done" }

// unknownToken never stands for a state.
const unknownToken = "unknown"

// lastChange returns the zero change if the zone has no history.
func (b *Backend) lastChange(ctx context.Context) (changeReply, error) {
	var reply struct {
		listReply
		Changes []changeReply `json:"changes"`
	}
	err := b.get(ctx, b.path("/changes"), url.Values{"sortBy": {"changeSequence"}, "sortOrder": {"descending"}, "maxResults": {"1"}}, &reply)
	if err == nil && reply.Changes == nil && reply.Kind != "dns#changesListResponse" {
		err = errForeignReply
	}
	return append(reply.Changes, changeReply{})[0], err
}

// startListing asks for the zone's last change. That comes before the first page, so that a
// change between two pages shows next time.
func (b *Backend) startListing(ctx context.Context, since string) (provider.Page, error) {
	last, err := b.lastChange(ctx)
	if err != nil && !errors.Is(err, provider.ErrDenied) && !errors.Is(err, errForeignReply) {
		return provider.Page{}, err
	}
	// A listing may not show a change that is pending. The time tells the changes of a zone
	// from those of an earlier one with its name.
	token := unknownToken
	if last.isDone() && last.ID != "" {
		token = last.ID + " " + last.StartTime
	}
	if token == since && token != unknownToken {
		return provider.Page{Delta: true, Token: token}, nil
	}
	return provider.Page{Next: position{Token: token}.cursor()}, nil
}

// Submit implements [provider.Backend]. Every change is conditional, as the API has no other kind.
func (b *Backend) Submit(ctx context.Context, request provider.SubmitRequest) (provider.Receipt, error) {
	sent := changeOf(request.Batch)
	var reply changeReply
	if err := b.call(ctx, http.MethodPost, b.path("/changes"), &sent, &reply); err != nil {
		return provider.Receipt{}, err
	}
	if reply.ID == "" || reply.Status == "" {
		return provider.Receipt{}, errForeignReply
	}
	return provider.Receipt{Poll: func(ctx context.Context) (bool, error) { return b.poll(ctx, reply) }}, nil
}

func (b *Backend) poll(ctx context.Context, c changeReply) (done bool, err error) {
	if !c.isDone() {
		err = b.get(ctx, b.path("/changes/"+url.PathEscape(c.ID)), nil, &c)
	}
	if errors.Is(err, errNoSuchChange) { // it may be too new to be found
		return false, nil
	}
	return err == nil && c.isDone(), err
}

// latest waits for the change that is the zone's last when it is first polled.
func (b *Backend) latest() provider.Receipt {
	var awaited atomic.Pointer[changeReply]
	return provider.Receipt{Poll: func(ctx context.Context) (bool, error) {
		if c := awaited.Load(); c != nil {
			return b.poll(ctx, *c)
		}
		last, err := b.lastChange(ctx)
		if err != nil || last.ID == "" {
			return err == nil, err
		}
		awaited.Store(&last)
		return last.isDone(), nil
	}}
}
