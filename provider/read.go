package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// maxQueries is the most single reads that are preferred to a zone transfer.
// A transfer is one request, but needs rights of its own and may be huge.
const maxQueries = 200

// List returns every set in the zone, markers and the server's own sets
// included, or an error and none.
func (c *Client) List(ctx context.Context) ([]changeset.RRSet, error) {
	all, err := c.list(ctx, ListRequest{})
	return all.Sets, err
}

// Get returns the set at key, or the zero RRSet if there is none.
func (c *Client) Get(ctx context.Context, key changeset.Key) (changeset.RRSet, error) {
	switch {
	case key.Name.IsZero() || key.Type == 0:
		return changeset.RRSet{}, errors.New("a key needs a name and a type")
	case !key.Name.Within(c.Zone()):
		return changeset.RRSet{}, fmt.Errorf("%s: %w: it is outside the zone %s", key, changeset.ErrOutOfScope, c.Zone())
	}
	sets, err := c.lookup(ctx, []changeset.Key{key}, preferNames)
	return byKey(sets)[key], err
}

// list joins all the pages of a listing into one.
func (c *Client) list(ctx context.Context, request ListRequest) (Page, error) {
	if c.backend == nil {
		return Page{}, errZeroClient
	}
	var all Page
	cursors := map[string]bool{}
	for {
		var page Page
		err := c.retryRead(ctx, ReadRequest, func(ctx context.Context) (err error) {
			page, err = c.backend.List(ctx, request)
			return err
		})
		all.Sets, all.Removed = append(all.Sets, page.Sets...), append(all.Removed, page.Removed...)
		switch {
		case err != nil:
		case cursors[page.Next]:
			err = errors.New("the server repeats its pages")
		case max(len(all.Sets)+len(all.Removed), len(cursors)) > c.options.MaxSets:
			err = fmt.Errorf("more than the limit of %d sets", c.options.MaxSets)
		case page.Delta && request.Since == "":
			err = errors.New("the backend sent changes instead of sets")
		}
		if err != nil {
			what := "zone " + c.Zone().String()
			if !request.Name.IsZero() {
				what = request.Name.String()
			}
			return Page{}, fmt.Errorf("reading %s: %w", what, err)
		}
		if page.Next != "" {
			request.Cursor, cursors[page.Next] = page.Next, true
			continue
		}
		if request.Name.IsZero() && request.Since == "" {
			c.listRequests.Store(int64(len(cursors) + 1))
		}
		all.Token, all.Delta = page.Token, page.Delta
		return all, nil
	}
}

// A readChoice says how to choose between reading names and the whole zone.
type readChoice bool

const (
	fewestRequests readChoice = false
	preferNames    readChoice = true
)

// nameRequests returns the reads that cover keys, where a key without a type
// stands for its whole name. It reports false if single reads cannot.
func (c *Client) nameRequests(keys []changeset.Key) (requests []ListRequest, possible bool) {
	seen := map[ListRequest]bool{}
	for _, key := range keys {
		request := ListRequest{Name: key.Name}
		if c.info.ByType {
			if request.Type = key.Type; key.Type == 0 {
				return nil, false
			}
		}
		if !seen[request] {
			requests, seen[request] = append(requests, request), true
		}
	}
	return requests, true
}

func (c *Client) namesAreCheaper(requests int, choice readChoice) bool {
	if c.info.ByType && choice == preferNames {
		return requests <= maxQueries
	}
	return int64(requests) <= c.listRequests.Load()
}

// lookup returns at least the sets at keys. Where one way of reading them is
// not open, it takes the other.
func (c *Client) lookup(ctx context.Context, keys []changeset.Key, choice readChoice) ([]changeset.RRSet, error) {
	requests, possible := c.nameRequests(keys)
	var whyZone error
	switch {
	case !possible:
		name := keys[slices.IndexFunc(keys, func(k changeset.Key) bool { return k.Type == 0 })].Name
		whyZone = fmt.Errorf("knowing every type at %s needs a zone transfer", name)
	case c.namesAreCheaper(len(requests), choice):
		sets, err := c.readNames(ctx, requests)
		if !c.zoneMayDo(err) {
			return sets, err
		}
		whyZone = err
	}
	sets, err := c.List(ctx)
	switch {
	case err != nil && whyZone != nil:
		return nil, fmt.Errorf("%s: %w", whyZone.Error(), err)
	case c.info.ByType && isKind(err, ErrDenied):
		return c.readNames(ctx, requests)
	}
	return sets, err
}

// zoneMayDo reports whether a listing is worth trying after single reads failed.
// Queries and transfers have rights of their own.
func (c *Client) zoneMayDo(err error) bool {
	return isKind(err, ErrNeedsZone) || c.info.ByType && err != nil && !mayPass(err)
}

func (c *Client) readNames(ctx context.Context, requests []ListRequest) ([]changeset.RRSet, error) {
	// Two reads of a name may both bring its CNAME or NS. The later one counts.
	found := map[changeset.Key]int{}
	var sets []changeset.RRSet
	for _, request := range requests {
		page, err := c.list(ctx, request)
		if err != nil {
			return nil, err
		}
		for _, set := range page.Sets {
			if i, ok := found[set.Key()]; ok {
				sets[i] = set
			} else if set.Key().Name == request.Name {
				found[set.Key()], sets = len(sets), append(sets, set)
			}
		}
	}
	return sets, nil
}

func byKey(sets []changeset.RRSet) map[changeset.Key]changeset.RRSet {
	index := make(map[changeset.Key]changeset.RRSet, len(sets))
	for _, set := range sets {
		index[set.Key()] = set
	}
	return index
}
