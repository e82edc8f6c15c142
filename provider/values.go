package provider

import (
	"context"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// AddValues adds the values of set to those at its key, for a set that several
// writers share: ACME tokens, the TXT at an apex, round-robin addresses. A set
// that exists keeps its other values, its TTL and its attributes. One that does
// not is created as given.
//
// Adding a value that is there changes nothing, so the call can be repeated. It
// is a [Client.Update], and concurrent calls go as one write.
func (c *Client) AddValues(ctx context.Context, set changeset.RRSet, p changeset.Policy, o *ApplyOptions) error {
	return c.editValues(ctx, changeset.RRSet.AddValues, set, p, o)
}

// RemoveValues is the opposite of [Client.AddValues]. It deletes the set with its
// last value. Removing a value that is not there changes nothing. The TTL of set
// does not matter.
func (c *Client) RemoveValues(ctx context.Context, set changeset.RRSet, p changeset.Policy, o *ApplyOptions) error {
	return c.editValues(ctx, changeset.RRSet.RemoveValues, set, p, o)
}

type valueEdit func(live, given changeset.RRSet) (changeset.RRSet, error)

func (c *Client) editValues(ctx context.Context, edit valueEdit, set changeset.RRSet, p changeset.Policy, o *ApplyOptions) error {
	// A set that no edit can use is refused before any request.
	if _, err := edit(changeset.RRSet{}, set); err != nil {
		return err
	}
	return c.Update(ctx, set.Key(), p, func(live changeset.RRSet) (changeset.RRSet, error) { return edit(live, set) }, o)
}
