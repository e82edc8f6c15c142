package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A method is how a lookup would like to be read. A zone transfer is one request, but it needs
// rights of its own and may be huge.
type method int

const (
	// byQueries prefers up to maxQueries single reads to a transfer. Where a listing is no
	// transfer, it is byFewestRequests.
	byQueries method = iota
	byFewestRequests
	// byQueriesOnly is for a caller to whom a listing would be of no use.
	byQueriesOnly
	// byDomain is byQueriesOnly for markers in a zone that has hardly any, with one read of all below their domain.
	byDomain
	// byListing makes do with the keys only if the zone may not be listed.
	byListing
)

const maxQueries = 200

func (m method) neverLists() bool { return m == byQueriesOnly || m == byDomain }

// A lookup is one caller's wish to read some keys. A key without a type stands for its whole name.
type lookup struct {
	keys   []changeset.Key
	method method
	// edits, if not nil, are what it is read for, under policy. They may need more than its keys.
	edits  *changeset.Builder
	policy changeset.Policy
}

// lookupFor returns the lookup of what edits must be planned on.
func (c *Client) lookupFor(edits *changeset.Builder, p changeset.Policy) lookup {
	return lookup{keys: edits.Needs(c.Zone(), p), edits: edits, policy: p}
}

// A view is what a lookup has found.
type view struct {
	// live has at least the sets at the names of the keys, of the keys' types.
	live liveSets
	// listing is nil after single reads. Further has what it adds for the lookup: all of it, or
	// what bears on the edits from afar, such as aliases to them and markers under another parent.
	listing *listing
	further []changeset.RRSet
	// round is the number of the one that it was read in.
	round int64
	// isContradicted says that the primary has other sets. With an error, it says that the backend
	// found its own answers wrong, and that the zone could not be listed instead.
	isContradicted bool
}

func (v view) sets() []changeset.RRSet {
	return slices.AppendSeq(slices.Clip(v.further), maps.Values(v.live))
}

// fetch reads the names or the whole zone, whichever is cheaper for all who share the round. Where
// one way is not open it takes the other, as queries and transfers have rights of their own, and a
// caller must not fail for having come with many others.
func (c *Client) fetch(ctx context.Context, l lookup) (v view, err error) {
	if c.backend == nil {
		return v, errZeroClient
	}
	if len(l.keys) == 0 {
		return v, nil
	}
	who := &caller{lookup: l}
	r, leave, err := c.reader.join(ctx, who)
	if err != nil {
		return v, fmt.Errorf("reading %s: %w", l.keys[0].Name, err)
	}
	defer leave()
	readNames := func() (view, error) {
		live, failed := r.readNames(who)
		return view{live: live, round: r.number}, failed
	}
	if l.method.neverLists() {
		return readNames()
	}
	if r.isByName {
		if v, err = readNames(); !c.zoneMayDo(err) && (err != nil || !c.needsZone(l, v)) {
			return v, err
		}
	}
	all, listErr := r.readZone(who)
	switch {
	case listErr == nil:
		return all.viewFor(l, r.number), nil
	case r.isByName:
	case !c.info.ByType || ctx.Err() != nil || l.method == byListing && !isRefusedForGood(listErr):
		return v, listErr
	default:
		v, err = readNames()
	}
	return c.withoutZone(l, v, err, listErr)
}

// withoutZone is given what the single reads for l have come to, and why the zone was not listed.
func (c *Client) withoutZone(l lookup, v view, err, listErr error) (view, error) {
	switch {
	case c.zoneMayDo(err):
		v.isContradicted = isKind(err, ErrNeedsZone) && errors.Is(err, ErrConflict)
		return v, fmt.Errorf("%s: %w", err.Error(), listErr)
	case err == nil && !isRefusedForGood(listErr) && c.needsZone(l, v):
		return v, listErr
	}
	return v, err
}

// needsZone reports whether the names that were read for l show that they are not enough.
func (c *Client) needsZone(l lookup, v view) bool {
	return l.edits != nil && l.edits.NeedsZone(c.Zone(), v.sets(), l.policy)
}

// zoneMayDo reports whether a listing is worth trying after single reads failed.
func (c *Client) zoneMayDo(err error) bool {
	return isKind(err, ErrNeedsZone) || c.info.ByType && err != nil && !classify(err).MayPass()
}

// requestsFor returns the single reads that serve l, with those of markers last.
func (c *Client) requestsFor(l lookup) (sets, markers []ListRequest, err error) {
	seen := map[ListRequest]bool{}
	for _, key := range l.keys {
		request := ListRequest{Name: key.Name}
		switch {
		case c.info.ByType && key.Type == 0:
			return nil, nil, &Error{Kind: ErrNeedsZone, Err: fmt.Errorf("knowing every type at %s needs a zone transfer", key.Name)}
		case c.info.ByType:
			request.Type = key.Type
		case l.method == byDomain:
			request = ListRequest{Name: key.Name.Parent(), Below: true}
		}
		switch {
		case seen[request]:
		case key.IsMarker():
			markers = append(markers, request)
		default:
			sets = append(sets, request)
		}
		seen[request] = true
	}
	return sets, markers, nil
}

// namesWillDo reports whether single reads can serve lookups, and are the cheaper way.
func (c *Client) namesWillDo(lookups ...lookup) bool {
	distinct, most := map[ListRequest]bool{}, int(c.listRequests.Load())
	for _, l := range lookups {
		sets, markers, err := c.requestsFor(l)
		if err != nil || l.method == byListing {
			return false
		}
		for _, request := range append(sets, markers...) {
			distinct[request] = true
		}
		if c.info.ByType && l.method != byFewestRequests && len(l.keys) > 0 {
			most = maxQueries
		}
	}
	return len(distinct) <= most
}
