package provider

// Some refusals prove nothing. A DNS secondary that forwards a write answers SERVFAIL
// when it has lost the primary's reply, and anyone can send a refusal that is not signed.
// The client turns each into a success, a true refusal or a lost reply, by asking the
// server that takes the writes whether it has the old state or the new.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/sched"
)

// prove returns what the reply to a write amounts to, which is most often what it says.
func (c *Client) prove(ctx context.Context, batch changeset.Batch, err error) sched.Reply {
	e, ok := errors.AsType[*Error](err)
	if !ok || !c.info.Confirms || e.Kind != nil || e.UnprovenKind == nil {
		return classify(err)
	}
	reply := classify(c.settleUnproven(ctx, batch.Changes(), e))
	reply.Unproven = true
	return reply
}

// witnessesAmong returns the changes whose old values prove that they have not landed.
func witnessesAmong(changes []changeset.Change) []changeset.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c changeset.Change) bool {
		return !c.Conditional() || slices.Equal(c.Old().Values(), c.New().Values())
	})
}

func (c *Client) settleUnproven(ctx context.Context, changes []changeset.Change, unproven *Error) error {
	refusal := *unproven
	refusal.Kind, refusal.UnprovenKind = unproven.UnprovenKind, nil
	landed, err := c.hasLanded(ctx, changes)
	switch {
	case err == nil && landed:
		return nil
	case err == nil:
		return &refusal
	case isKind(err, refusal.Kind) && !classify(&refusal).MayPass():
		// The question was turned away just as the write was, as under a wrong key.
		return &refusal
	}
	// Both kinds stay out of reach of errors.Is, as neither is a promise.
	return fmt.Errorf("%s; and whether the write landed is not known: %s", unproven.Error(), err.Error())
}

// hasLanded learns what became of a batch that the server is done with.
func (c *Client) hasLanded(ctx context.Context, changes []changeset.Change) (bool, error) {
	witnesses := witnessesAmong(changes)
	if len(witnesses) > 0 {
		if isOld, err := c.hasState(ctx, factsOf(witnesses, changeset.Change.Old)); isOld || err != nil {
			return false, err
		}
	}
	isNew, err := c.hasState(ctx, factsOf(changes, changeset.Change.New))
	switch {
	case err != nil:
		return false, err
	case len(witnesses) > 0 && !isNew:
		return false, sched.ErrOvertaken
	case len(witnesses) > 0 || !isNew:
		return isNew, nil
	}
	return c.hasNewTTLs(ctx, changes)
}

// hasNewTTLs is for a batch whose values may have been there before. Only a read shows
// the TTLs, and only that of a copy which is the latest.
func (c *Client) hasNewTTLs(ctx context.Context, changes []changeset.Change) (bool, error) {
	if isLatest, err := c.copyIsLatest(ctx); !isLatest {
		return false, cmp.Or(err, errBehind)
	}
	live, err := c.readBack(ctx, nil, mapSlice(changes, changeset.Change.Key))
	return !slices.ContainsFunc(changes, func(change changeset.Change) bool { return !live[change.Key()].Equal(change.New()) }), err
}

func factsOf(changes []changeset.Change, side func(changeset.Change) changeset.RRSet) []fact {
	return mapSlice(changes, func(c changeset.Change) fact { return fact{c.Key(), side(c)} })
}
