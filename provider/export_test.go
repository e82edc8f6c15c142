package provider

import (
	"context"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// SetRandom makes the client's jitter repeatable.
func (c *Client) SetRandom(random func() float64) { c.random = random }

// Reread reads keys again, as after a conflict.
func (s *Snapshot) Reread(ctx context.Context, keys ...changeset.Key) error {
	return s.reread(ctx, keys...)
}
