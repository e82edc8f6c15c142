package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// AddValues adds the values of set to those at its key, for a set that several
// parties share: ACME tokens, the TXT at an apex, round-robin addresses. A set
// that exists keeps its other values, its TTL and its attributes. One that does
// not is created as given.
//
// Adding a value that is there changes nothing, so the call can be repeated. It
// is a [Client.Update], and concurrent calls go as one write.
func (c *Client) AddValues(ctx context.Context, set changeset.RRSet, p changeset.Policy, o *ApplyOptions) error {
	added, err := valuesToEdit(set)
	if err != nil {
		return err
	}
	return c.Update(ctx, set.Key(), p, func(live changeset.RRSet) (changeset.RRSet, error) {
		if live.IsZero() {
			return set, nil
		}
		had := slices.Collect(live.RData())
		if len(live.Values()) == 0 {
			return live, fmt.Errorf("%s: %w: it is an alias, which has no values of its own", set.Key(), ErrConflict)
		}
		missing := without(added, had)
		if len(missing) == 0 {
			return live, nil
		}
		return withValues(live, append(had, missing...))
	}, o)
}

// RemoveValues is the opposite of [Client.AddValues]. It deletes the set with its
// last value. Removing a value that is not there changes nothing. The TTL of set
// does not matter.
func (c *Client) RemoveValues(ctx context.Context, set changeset.RRSet, p changeset.Policy, o *ApplyOptions) error {
	removed, err := valuesToEdit(set)
	if err != nil {
		return err
	}
	return c.Update(ctx, set.Key(), p, func(live changeset.RRSet) (changeset.RRSet, error) {
		had := slices.Collect(live.RData())
		kept := without(had, removed)
		switch len(kept) {
		case len(had):
			return live, nil
		case 0:
			return changeset.RRSet{}, nil
		}
		return withValues(live, kept)
	}, o)
}

func valuesToEdit(set changeset.RRSet) ([]string, error) {
	values := slices.Collect(set.RData())
	switch {
	case set.IsZero():
		return nil, errors.New("the zero RRSet has no values to add or remove")
	case len(values) == 0 || len(values) < len(set.Values()):
		return nil, fmt.Errorf("%s: it has no values to add or remove, or one that does not parse", set.Key())
	}
	return values, nil
}

// without returns the values that the sorted list others lacks.
func without(values, others []string) []string {
	return slices.DeleteFunc(slices.Clone(values), func(wire string) bool {
		_, found := slices.BinarySearch(others, wire)
		return found
	})
}

// withValues returns live with other values. They stay in wire form, so that none
// is altered on the way.
func withValues(live changeset.RRSet, values []string) (changeset.RRSet, error) {
	key := live.Key()
	spec := changeset.Spec{Name: key.Name.String(), Type: key.Type, SetID: key.SetID, TTL: live.TTL(), Attrs: live.Attrs()}
	for _, wire := range values {
		spec.RData = append(spec.RData, []byte(wire))
	}
	return changeset.FromSpec(spec)
}
