package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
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
	sets, err := c.lookup(ctx, []changeset.Key{key}, toGet)
	return byKey(sets)[key], err
}

// readBack returns at least the sets at keys, in the fewest requests. A key without a type stands
// for its name. It reads through s, unless that is nil.
func (c *Client) readBack(ctx context.Context, s *Snapshot, keys []changeset.Key) (liveSets, error) {
	if s == nil {
		sets, err := c.lookup(ctx, keys, toReadBack)
		return byKey(sets), err
	}
	if err := s.reread(ctx, keys...); err != nil {
		return nil, err
	}
	live := liveSets{}
	s.View(func() {
		for _, key := range keys {
			live.put(key, s.Get(key))
			if key.Type == 0 {
				maps.Copy(live, byKey(s.At(key.Name)))
			}
		}
	})
	return live, nil
}

// list joins all the pages of a listing into one.
func (c *Client) list(ctx context.Context, request ListRequest) (Page, error) {
	return c.listFrom(ctx, request, func() {})
}

// listFrom calls onStart before each try of the first page. The listing shows all
// that had landed by the last such call.
func (c *Client) listFrom(ctx context.Context, request ListRequest, onStart func()) (Page, error) {
	if c.backend == nil {
		return Page{}, errZeroClient
	}
	var all Page
	size := 0
	cursors := map[string]bool{}
	for {
		var page Page
		err := c.retryRead(ctx, ReadRequest, func(ctx context.Context) (err error) {
			if len(cursors) == 0 {
				onStart()
			}
			page, err = c.backend.List(ctx, request)
			return err
		})
		all.Sets = append(all.Sets, page.Sets...)
		all.Removed = append(all.Removed, page.Removed...)
		all.Unconfirmable = append(all.Unconfirmable, page.Unconfirmable...)
		if size += sizeOf(page.Sets); err == nil {
			err = c.checkPage(request, page, len(all.Sets)+len(all.Removed), size, cursors)
		}
		if err != nil {
			return Page{}, fmt.Errorf("reading %s: %w", cmp.Or(request.Name.String(), "zone "+c.Zone().String()), err)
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

// nameRequests returns the reads that cover keys, where a key without a type
// stands for its whole name. It reports false if single reads cannot.
func (c *Client) nameRequests(keys []changeset.Key) (requests []ListRequest, possible bool) {
	seen := map[ListRequest]bool{}
	for _, key := range keys {
		request := ListRequest{Name: key.Name}
		if c.info.ByType {
			if key.Type == 0 {
				return nil, false
			}
			request.Type = key.Type
		}
		if !seen[request] {
			requests = append(requests, request)
			seen[request] = true
		}
	}
	return requests, true
}

// namesAreCheaper chooses between that many single reads and a listing.
func (c *Client) namesAreCheaper(requests int, avoidTransfer bool) bool {
	if c.info.ByType && avoidTransfer {
		return requests <= maxQueries
	}
	return int64(requests) <= c.listRequests.Load()
}

// zoneMayDo reports whether a listing is worth trying after single reads failed.
// Queries and transfers have rights of their own.
func (c *Client) zoneMayDo(err error) bool {
	return isKind(err, ErrNeedsZone) || c.info.ByType && err != nil && !classify(err).MayPass()
}

// setsByName is what one or more reads have found.
type setsByName map[changeset.Name][]changeset.RRSet

// mergeAt adds those of sets that are at name. Two reads of a name may both bring its
// CNAME or NS, and the later one counts.
func (found setsByName) mergeAt(name changeset.Name, sets []changeset.RRSet) {
	found.merge(slices.DeleteFunc(slices.Clone(sets), func(set changeset.RRSet) bool { return set.Key().Name != name }))
}

// merge adds sets, in place of any at their keys.
func (found setsByName) merge(sets []changeset.RRSet) {
	fresh := byKey(sets)
	cleared := map[changeset.Name]bool{}
	for _, set := range sets {
		name := set.Key().Name
		if !cleared[name] {
			cleared[name] = true
			found[name] = slices.DeleteFunc(found[name], func(old changeset.RRSet) bool { return !fresh[old.Key()].IsZero() })
		}
		found[name] = append(found[name], set)
	}
}

func (found setsByName) has(key changeset.Key) bool {
	return slices.ContainsFunc(found[key.Name], func(set changeset.RRSet) bool { return set.Key() == key })
}

func byKey(sets []changeset.RRSet) liveSets {
	index := make(liveSets, len(sets))
	for _, set := range sets {
		index[set.Key()] = set
	}
	return index
}

// liveSets has what a read found. An absent key gives the zero RRSet.
type liveSets map[changeset.Key]changeset.RRSet

// at returns the sets that are at keys.
func (live liveSets) at(keys []changeset.Key) []changeset.RRSet {
	var sets []changeset.RRSet
	for _, key := range keys {
		if set := live[key]; !set.IsZero() {
			sets = append(sets, set)
		}
	}
	return sets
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

// put stores set at key, or removes key if set is zero.
func (live liveSets) put(key changeset.Key, set changeset.RRSet) {
	if set.IsZero() {
		delete(live, key)
	} else {
		live[key] = set
	}
}
