package provider

// Some refusals prove nothing. A DNS secondary that forwards a write answers SERVFAIL
// when it has lost the primary's reply, and anyone can send a refusal that is not signed.
// The queue turns each into a success, a true refusal or a lost reply, by asking the
// server that takes the writes whether it has the old state or the new.

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// settle returns what the reply to a request amounts to, which is most often err itself.
func (q *queue) settle(r *request, batch changeset.Batch, err error) error {
	c, ctx := q.client, r.party.ctx
	e, ok := errors.AsType[*Error](err)
	switch {
	case !ok || !c.info.Confirms:
		return err
	case e.Kind == nil && e.UnprovenKind != nil:
		for _, o := range r.offers {
			o.ticket.mayLandLate = true
		}
		return c.settleUnproven(ctx, batch.Changes(), e)
	case isKind(err, ErrConflict) && !slices.ContainsFunc(r.offers, func(o *offer) bool { return !o.ticket.mayLandLate }):
		// It may have met its own earlier copy, which came after we had seen the old state.
		landed, askErr := c.hasState(ctx, stateOf(batch.Changes(), changeset.Change.New))
		if askErr != nil {
			return unsettled(err, askErr)
		}
		if landed {
			return nil
		}
	}
	return err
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
	case isKind(err, refusal.Kind) && !refusal.Transient:
		// The question was turned away just as the write was, as under a wrong key.
		return &refusal
	}
	return unsettled(unproven, err)
}

// unsettled keeps both kinds out of reach of errors.Is, as neither is a promise.
func unsettled(reply, why error) error {
	return fmt.Errorf("%s; and the zone's state does not tell whether it landed: %s", reply.Error(), why.Error())
}

// hasLanded learns what became of a batch that the server is done with.
func (c *Client) hasLanded(ctx context.Context, changes []changeset.Change) (bool, error) {
	// A batch lands whole, so it has not if any of these still has its old values.
	witnesses := slices.DeleteFunc(slices.Clone(changes), func(change changeset.Change) bool {
		return !change.Conditional() || slices.Equal(change.Old().Values(), change.New().Values())
	})
	if len(witnesses) > 0 {
		if isOld, err := c.hasState(ctx, stateOf(witnesses, changeset.Change.Old)); isOld || err != nil {
			return false, err
		}
	}
	isNew, err := c.hasState(ctx, stateOf(changes, changeset.Change.New))
	switch {
	case err != nil:
		return false, err
	case len(witnesses) > 0 && !isNew:
		return false, errOvertaken
	case len(witnesses) > 0 || !isNew:
		return isNew, nil
	}
	// The values may have been there before, so only a read of the TTLs can tell.
	var keys []changeset.Key
	for _, change := range changes {
		keys = append(keys, change.Key())
	}
	sets, err := c.lookup(ctx, keys, toReadBack)
	live := byKey(sets)
	return !slices.ContainsFunc(changes, func(change changeset.Change) bool { return !live[change.Key()].Equal(change.New()) }), err
}

func stateOf(changes []changeset.Change, side func(changeset.Change) changeset.RRSet) State {
	var s State
	for _, c := range changes {
		s.add(c.Key(), side(c))
	}
	return s
}
