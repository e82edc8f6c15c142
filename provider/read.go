package provider

// A read goes through these layers, and each uses only those below it:
//
//	lookUpConfirmed   has the primary confirm what a secondary has answered   read_confirm.go
//	lookUp            reads again what may have fallen between two requests   read_markers.go
//	fetch             reads the names or the whole zone, whichever is open    read_lookup.go
//	round             shares requests among the callers who came together     read_round.go
//	list              retries a request, and joins its pages                  this file

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// List returns every set in the zone, markers and the server's own sets
// included, or an error and none.
func (c *Client) List(ctx context.Context) ([]changeset.RRSet, error) {
	all, err := c.list(ctx, ListRequest{}, nil)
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
	found, err := c.fetch(ctx, lookup{keys: []changeset.Key{key}})
	return found.live[key], err
}

// joinedPages is a whole answer.
type joinedPages struct {
	Page
	// isPieced says that its sets come from several requests, and so are no snapshot.
	isPieced bool
}

// list joins all the pages of a listing into one. It calls onStart, unless that is nil, before each
// try of the first page. The listing shows all that had landed by the last such call.
func (c *Client) list(ctx context.Context, request ListRequest, onStart func()) (joinedPages, error) {
	if c.backend == nil {
		return joinedPages{}, errZeroClient
	}
	var all joinedPages
	size := 0
	cursors := map[string]bool{}
	for {
		var page Page
		err := c.retryRead(ctx, ReadRequest, func(ctx context.Context) (err error) {
			if len(cursors) == 0 && onStart != nil {
				onStart()
			}
			page, err = c.backend.List(ctx, request)
			return err
		})
		all.isPieced = len(all.Sets) > 0 // the first request may be only for the token
		all.Sets = append(all.Sets, page.Sets...)
		all.Removed = append(all.Removed, page.Removed...)
		all.Unconfirmable = append(all.Unconfirmable, page.Unconfirmable...)
		if size += sizeOf(page.Sets); err == nil {
			err = c.checkPage(request, page, len(all.Sets)+len(all.Removed), size, cursors)
		}
		if err != nil {
			return joinedPages{}, fmt.Errorf("reading %s: %w", cmp.Or(request.Name.String(), "zone "+c.Zone().String()), err)
		}
		if page.Next != "" {
			request.Cursor = page.Next
			cursors[page.Next] = true
			continue
		}
		if request.Name.IsZero() && request.Since == "" {
			c.listRequests.Store(int64(len(cursors) + 1))
			c.room.noteListing(len(all.Sets))
		}
		all.Token, all.Delta = page.Token, page.Delta
		return all, nil
	}
}

func sizeOf(sets []changeset.RRSet) (size int) {
	for _, set := range sets {
		for wire := range set.RData() {
			size += len(wire)
		}
	}
	return size
}

// checkPage is given the number of sets so far, the size of their values, and the cursors of the earlier pages.
func (c *Client) checkPage(request ListRequest, page Page, sets, size int, cursors map[string]bool) error {
	maxMiB := max(c.options.MaxSets, defaultMaxSets) / (defaultMaxSets / 256)
	switch {
	case cursors[page.Next]:
		return errors.New("the server repeats its pages")
	case max(sets, len(cursors)) > c.options.MaxSets:
		return fmt.Errorf("more than the limit of %d sets", c.options.MaxSets)
	case size>>20 >= maxMiB:
		return fmt.Errorf("more than the limit of %d MiB of values", maxMiB)
	case page.Delta && request.Since == "":
		return errors.New("the backend sent changes instead of sets")
	}
	return nil
}

// liveSets has what a read found. An absent key gives the zero RRSet.
type liveSets map[changeset.Key]changeset.RRSet

func byKey(sets []changeset.RRSet) liveSets {
	live := make(liveSets, len(sets))
	live.add(sets)
	return live
}

func (live liveSets) add(sets []changeset.RRSet) {
	for _, set := range sets {
		live[set.Key()] = set
	}
}

// put stores set at key, or removes key if set is zero.
func (live liveSets) put(key changeset.Key, set changeset.RRSet) {
	if set.IsZero() {
		delete(live, key)
	} else {
		live[key] = set
	}
}

// markerOf returns the zero RRSet if key has none. It is for the few sets around one key.
func (live liveSets) markerOf(key changeset.Key) changeset.RRSet {
	for _, set := range live {
		if marker, _ := set.Marker(); marker.Key == key {
			return set
		}
	}
	return changeset.RRSet{}
}

func (live liveSets) shareOf(p changeset.Policy, key changeset.Key) changeset.RRSet {
	if p.Owner == "" {
		return live[key] // which saves the search for a marker
	}
	return live[key].ShareOf(p, live.markerOf(key))
}
