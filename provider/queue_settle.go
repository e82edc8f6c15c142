package provider

// Some refusals prove nothing. A DNS secondary that forwards a write answers SERVFAIL
// when it has lost the primary's reply, and anyone can send a refusal that is not signed.
// The queue turns each into a success, a true refusal or a lost reply, by asking the
// server that takes the writes whether it has the old state or the new.

import (
	"cmp"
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
		r.noteMayLandLate()
		return c.settleUnproven(ctx, batch.Changes(), e)
	case isKind(err, ErrConflict):
		// It may have met an earlier copy of itself, which came after we had seen the old state.
		isOld, askErr := c.hasState(ctx, stateOf(witnessesAmong(r.sentBefore()), changeset.Change.Old))
		if !isOld {
			return unsettled(err, cmp.Or(askErr, errors.New("an earlier copy of it may have landed")))
		}
	}
	return err
}

func (r *request) noteMayLandLate() {
	for _, o := range r.offers {
		if o.ticket.mayLandLate == nil {
			o.ticket.mayLandLate = map[changeset.Key]bool{}
		}
		for _, c := range o.batch.Changes() {
			o.ticket.mayLandLate[c.Key()] = true
		}
	}
}

// sentBefore returns the changes that have had an unproven refusal.
func (r *request) sentBefore() []changeset.Change {
	var changes []changeset.Change
	for _, o := range r.offers {
		for _, c := range o.batch.Changes() {
			if o.ticket.mayLandLate[c.Key()] {
				changes = append(changes, c)
			}
		}
	}
	return changes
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
	case isKind(err, refusal.Kind) && !mayPass(&refusal):
		// The question was turned away just as the write was, as under a wrong key.
		return &refusal
	}
	return unsettled(unproven, err)
}

// unsettled keeps both kinds out of reach of errors.Is, as neither is a promise.
func unsettled(reply, why error) error {
	return fmt.Errorf("%s; and whether the write landed is not known: %s", reply.Error(), why.Error())
}

// hasLanded learns what became of a batch that the server is done with.
func (c *Client) hasLanded(ctx context.Context, changes []changeset.Change) (bool, error) {
	witnesses := witnessesAmong(changes)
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
	return c.hasNewTTLs(ctx, changes)
}

// hasNewTTLs is for a batch whose values may have been there before. Only a read shows
// the TTLs, and only that of a copy which is the latest.
func (c *Client) hasNewTTLs(ctx context.Context, changes []changeset.Change) (bool, error) {
	if isLatest, err := c.copyIsLatest(ctx); !isLatest {
		return false, cmp.Or(err, errBehind)
	}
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
