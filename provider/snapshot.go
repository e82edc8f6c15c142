package provider

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A Snapshot is a copy of a zone in memory, for programs that plan often. It
// follows its own writes without reading, and refreshes by transferring only
// the changes where the backend can. Package reconcile is built on it.
//
// Make one with [Client.NewSnapshot]. It is empty until the first
// [Snapshot.Refresh], and a read that fails leaves it as it was. It is not safe
// for concurrent use.
type Snapshot struct {
	client *Client
	sets   map[changeset.Name][]changeset.RRSet
	token  string
	// asOfToken holds what the keys that were written or re-read since the token
	// held at the token, which is the state that the next delta starts from.
	asOfToken map[changeset.Key]changeset.RRSet
	onChange  func(before, after changeset.RRSet)
}

var errZeroSnapshot = errors.New("make a Snapshot with Client.NewSnapshot")

// NewSnapshot returns an empty snapshot of the client's zone. OnChange, if not
// nil, is called for each set that enters, changes in or leaves the snapshot,
// with the zero RRSet for no set.
func (c *Client) NewSnapshot(onChange func(before, after changeset.RRSet)) *Snapshot {
	return &Snapshot{
		client:    c,
		sets:      map[changeset.Name][]changeset.RRSet{},
		asOfToken: map[changeset.Key]changeset.RRSet{},
		onChange:  onChange,
	}
}

// At returns the sets at name.
func (s *Snapshot) At(name changeset.Name) []changeset.RRSet { return slices.Clone(s.sets[name]) }

// All yields every set, in no particular order.
func (s *Snapshot) All() iter.Seq[changeset.RRSet] {
	return func(yield func(changeset.RRSet) bool) {
		for _, sets := range s.sets {
			for _, set := range sets {
				if !yield(set) {
					return
				}
			}
		}
	}
}

// Refresh brings the snapshot up to date with the server.
func (s *Snapshot) Refresh(ctx context.Context) error {
	if s.client == nil {
		return errZeroSnapshot
	}
	listing, err := s.client.list(ctx, ListRequest{Since: s.token})
	if err == nil && listing.Delta && !s.applyDelta(listing) {
		listing, err = s.client.list(ctx, ListRequest{})
	}
	if err != nil {
		return err
	}
	if !listing.Delta {
		s.replace(slices.Collect(s.All()), listing.Sets)
	}
	s.token = listing.Token
	clear(s.asOfToken)
	return nil
}

// Reread brings keys up to date, as after a conflict. A key without a type
// stands for every set at its name. Reread refreshes the whole snapshot where
// that is cheaper, or the only way.
func (s *Snapshot) Reread(ctx context.Context, keys ...changeset.Key) error {
	c := s.client
	if c == nil {
		return errZeroSnapshot
	}
	requests, possible := c.nameRequests(keys)
	if !possible || !c.namesAreCheaper(len(requests), true) {
		return s.Refresh(ctx)
	}
	found, err := c.readNames(ctx, requests)
	if c.zoneMayDo(err) {
		return s.Refresh(ctx)
	} else if err != nil {
		return err
	}
	var covered []changeset.RRSet
	for _, request := range requests {
		for _, set := range s.sets[request.Name] {
			if t := set.Key().Type; !c.info.ByType || t == request.Type || t == changeset.CNAME {
				covered = append(covered, set)
			}
		}
	}
	s.replace(covered, found)
	return nil
}

// Apply is [Client.Apply], and records in the snapshot what landed. Keys that
// end in a conflict or Unknown are out of date until they are read again.
func (s *Snapshot) Apply(ctx context.Context, plan changeset.Changeset, o *ApplyOptions) (Report, error) {
	if s.client == nil {
		return Report{}, errZeroSnapshot
	}
	r := s.client.newRun(plan, o)
	r.read = func(ctx context.Context, keys []changeset.Key) (liveSets, error) {
		if err := s.Reread(ctx, keys...); err != nil {
			return nil, err
		}
		live := liveSets{}
		for _, key := range keys {
			live[key] = s.get(key)
		}
		return live, nil
	}
	report, err := r.apply(ctx)
	for _, t := range r.ledger.tasks {
		for _, c := range t.Changes {
			// An equal set was read back, and has the server's spelling.
			if t.status == Applied && !s.get(c.Key()).Equal(c.New()) {
				s.put(c.Key(), c.New())
			}
		}
	}
	return report, err
}

func (s *Snapshot) find(key changeset.Key) int {
	return slices.IndexFunc(s.sets[key.Name], func(set changeset.RRSet) bool { return set.Key() == key })
}

func (s *Snapshot) get(key changeset.Key) changeset.RRSet {
	if i := s.find(key); i >= 0 {
		return s.sets[key.Name][i]
	}
	return changeset.RRSet{}
}

// put stores set at key, or removes key if set is zero.
func (s *Snapshot) put(key changeset.Key, set changeset.RRSet) {
	old, sets := s.get(key), s.sets[key.Name]
	switch i := s.find(key); {
	case i < 0 && set.IsZero():
	case i < 0:
		s.sets[key.Name] = append(sets, set)
	case !set.IsZero():
		sets[i] = set
	case len(sets) == 1:
		delete(s.sets, key.Name)
	default:
		s.sets[key.Name] = slices.Delete(sets, i, i+1)
	}
	if old.Equal(set) {
		return
	}
	if _, kept := s.asOfToken[key]; !kept && s.token != "" {
		s.asOfToken[key] = old
	}
	if s.onChange != nil {
		s.onChange(old, set)
	}
}

// replace puts what a read found in place of the sets that it covered.
func (s *Snapshot) replace(covered, found []changeset.RRSet) {
	kept := byKey(found)
	for _, set := range covered {
		if kept[set.Key()].IsZero() {
			s.put(set.Key(), changeset.RRSet{})
		}
	}
	for _, set := range found {
		s.put(set.Key(), set)
	}
}

// applyDelta reports false, and changes nothing, if the delta cannot be merged.
func (s *Snapshot) applyDelta(delta Page) bool {
	next := maps.Clone(s.asOfToken)
	removed, added := byKey(delta.Removed), byKey(delta.Sets)
	touched := maps.Clone(removed)
	maps.Copy(touched, added)
	for key := range touched {
		base, ok := next[key]
		if !ok {
			base = s.get(key)
		}
		if next[key], ok = merge(base, removed[key], added[key]); !ok {
			return false
		}
	}
	for key, set := range next {
		s.put(key, set)
	}
	return true
}

// merge takes values from base and adds others. It cannot for a read-only set,
// whose values may not have parsed.
func merge(base, removed, added changeset.RRSet) (merged changeset.RRSet, ok bool) {
	for _, set := range []changeset.RRSet{base, removed, added} {
		if set.Observation().ReadOnly != "" {
			return changeset.RRSet{}, false
		}
	}
	gone := slices.Collect(removed.RData())
	var kept [][]byte
	for wire := range base.RData() {
		if _, isGone := slices.BinarySearch(gone, wire); !isGone {
			kept = append(kept, []byte(wire))
		}
	}
	if len(kept) == 0 {
		return added, true
	}
	key := base.Key()
	spec := changeset.Spec{Name: key.Name.String(), Type: key.Type, SetID: key.SetID, TTL: base.TTL(), RData: kept, Attrs: base.Attrs()}
	for wire := range added.RData() {
		spec.TTL, spec.RData = added.TTL(), append(spec.RData, []byte(wire))
	}
	return changeset.Observed(spec, changeset.Observation{}), true
}
