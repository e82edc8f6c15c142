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

// Update reads the set at key, passes it to change, and writes the result on
// condition that the set is still as it was read. If another writer came
// between, it starts again, so change may run several times. The zero RRSet
// stands for no set, both ways. Update ignores p's Prune and Overwrite. Of a shared set,
// change sees and returns the owner's share.
//
// Concurrent Updates of one key take turns on one read, each seeing the result of
// the one before, and go as one write. Change runs on its caller's goroutine. While
// it runs, the other Updates of its key wait, so it must not wait for one of them:
// by updating that key, or another key whose change does.
//
// When a write's outcome stays unknown, Update returns that error and does not
// start again, as that could make the change twice. One case cannot be told apart:
// if a write is lost and another writer makes the very same change, Update takes
// that for its own. Two such increments of a counter both succeed, and add one.
//
// With [ApplyOptions.Propagation], an Update that has nothing to write waits too, so it
// can be repeated after [ErrNotPropagated]. Route 53 tells of a write only by the ID in
// its reply, so there it waits for this client's last write of the key, and for no other's.
func (c *Client) Update(ctx context.Context, key changeset.Key, p changeset.Policy, change func(changeset.RRSet) (changeset.RRSet, error), o *ApplyOptions) error {
	if change == nil {
		return errors.New("no function to make the change")
	}
	if err := c.checkPolicy(p); err != nil {
		return err
	}
	p.Overwrite = false
	u := newUpdate(ctx, key, p, o)
	inFlight, cancel := withGrace(ctx, u.options.Grace)
	defer cancel()
	u.inFlight = inFlight
	result := c.awaitUpdate(u, change)
	if result.err != nil {
		return result.err
	}
	if len(result.writes) == 0 {
		return c.writes.awaitEarlier(ctx, key, u.options.Propagation)
	}
	return c.writes.await(ctx, result.writes, u.options.Propagation)
}

// An update is one call of Update. Its key's goroutine and its caller's talk over
// its channels.
type update struct {
	// It is sent only while ctx lasts, and waited for while inFlight does.
	ctx, inFlight context.Context

	key     changeset.Key
	policy  changeset.Policy
	options ApplyOptions

	// The merger sends the sets around the key on turn, and the caller answers on changed.
	turn     chan liveSets
	changed  chan changed
	progress chan Progress
	// done is closed once result is set.
	done   chan struct{}
	result updateResult

	// The mutex of updateQueues covers these. Sharers has the contexts of all who are in its read
	// or write, while there is one, and write is the call that has its change.
	sharers []context.Context
	write   *call
	// roundsBefore counts the rounds of reads that started before the call.
	roundsBefore int64
}

type changed struct {
	changes []changeset.Change
	err     error
}

type updateResult struct {
	err error
	// writes are what to wait for, for propagation.
	writes []*write
}

func newUpdate(ctx context.Context, key changeset.Key, p changeset.Policy, o *ApplyOptions) *update {
	u := &update{
		ctx: ctx, key: key, policy: p, options: *cmp.Or(o, &ApplyOptions{}),
		turn: make(chan liveSets, 1), changed: make(chan changed, 1), done: make(chan struct{}),
	}
	if u.options.Progress != nil {
		// A callback that falls further behind than this misses some calls.
		const backlog = 16
		u.progress = make(chan Progress, backlog)
	}
	return u
}

func (u *update) forward(p Progress) {
	select {
	case u.progress <- p:
	default:
	}
}

func (u *update) isDone() bool { return isClosed(u.done) }

// awaitUpdate runs the caller's callbacks, on its goroutine, until u has its result.
func (c *Client) awaitUpdate(u *update, change func(changeset.RRSet) (changeset.RRSet, error)) updateResult {
	c.updates.add(u)
	defer c.updates.finish([]*update{u}, updateResult{}) // in case a callback panics
	ended, graceEnded := u.ctx.Done(), u.inFlight.Done()
	for {
		select {
		case live := <-u.turn:
			changes, err := c.changesOf(u, live, change)
			u.changed <- changed{changes, err}
		case p := <-u.progress:
			u.options.Progress(p)
		case <-ended:
			ended = nil
			c.updates.leave(u, false)
		case <-graceEnded:
			graceEnded = nil
			c.updates.leave(u, true)
		case <-u.done:
			for len(u.progress) > 0 {
				u.options.Progress(<-u.progress)
			}
			return u.result
		}
	}
}

// changesOf runs a caller's change, and judges it under the caller's own policy.
func (c *Client) changesOf(u *update, live liveSets, change func(changeset.RRSet) (changeset.RRSet, error)) ([]changeset.Change, error) {
	set, err := change(live.shareOf(u.policy, u.key))
	if err != nil {
		return nil, err
	}
	if !set.IsZero() && set.Key() != u.key {
		return nil, fmt.Errorf("updating %s: the new set is %s", u.key, set.Key())
	}
	p := c.withRules(u.policy)
	p.Rules.Sizer = changeset.Sizer{} // only the sum of the changes is sent
	plan, err := c.diffKey(u.key, slices.Collect(maps.Values(live)), set, p)
	if err != nil {
		return nil, err
	}
	return plan.Changes(), newReport(nil, plan.Held(), 0).err()
}

// diffKey plans the write of set, which may be zero, over current.
func (c *Client) diffKey(key changeset.Key, current []changeset.RRSet, set changeset.RRSet, p changeset.Policy) (changeset.Changeset, error) {
	edits := new(changeset.Builder).RemoveKey(key)
	if !set.IsZero() {
		edits.Upsert(set)
	}
	return edits.Diff(c.Zone(), current, p)
}
