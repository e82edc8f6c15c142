package provider

import (
	"errors"
	"fmt"
	"maps"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/backoff"
)

// A fold is several Updates that share a read, or whose changes are made to that in
// turn and go as one write. A member that is left without a result is folded again.
type fold struct {
	client    *Client
	line      lineKey
	members   []*update
	party     *party
	ticket    *ticket
	conflicts *conflictCount

	// read is what the read found, and state is that with the changes so far.
	read  []changeset.RRSet
	state liveSets
	// writers have changed the state. The onlookers have not, but they saw such a
	// change, so what they made of it stands only if the write lands.
	writers   []*update
	onlookers []onlooker
	// wasRecalled says that a writer left before the write was sent.
	wasRecalled bool
}

type onlooker struct {
	update *update
	err    error
}

// run reports whether the write landed, or its refusal if a search can learn from that.
func (f *fold) run(read []changeset.RRSet) (wrote bool, refusal error) {
	f.read, f.state = read, byKey(read)
	for _, u := range f.members {
		f.takeTurn(u)
	}
	if len(f.writers) == 0 {
		return false, nil
	}
	plan, err := f.client.diffKey(f.line.key, f.read, f.state[f.line.key], f.client.withRules(f.line.policy()))
	if err != nil {
		f.client.updates.finish(f.writers, updateResult{err: err})
		return false, nil //nolint:nilerr // the writers have the error
	}
	return f.write(plan)
}

// A keyRead is the sets around a line's key, and the wave that read them.
type keyRead struct {
	sets []changeset.RRSet
	wave int64
}

// readKey returns nil if the members have their results instead.
func (f *fold) readKey() *keyRead {
	c, ctx := f.client, f.party.ctx
	if f.conflicts.last != nil && backoff.Sleep(ctx, c.delay(f.conflicts.attempts, nil)) != nil {
		return nil // they have all left
	}
	// A removal needs all that an upsert does.
	removal := new(changeset.Builder).RemoveKey(f.line.key)
	sets, wave, err := c.awaitConfirmed(c.lookupFor(ctx, removal, f.line.policy()), func([]changeset.RRSet) bool { return false })
	if err != nil {
		c.updates.finish(f.members, updateResult{err: err})
		return nil
	}
	return &keyRead{sets, wave}
}

func (f *fold) takeTurn(u *update) {
	if u.isDone() {
		return
	}
	u.turn <- maps.Clone(f.state)
	var result changed
	select {
	case result = <-u.changed:
	case <-u.done:
		return
	}
	changes, err := result.changes, result.err
	switch {
	case len(changes) > 0:
		if f.client.updates.commit(u) {
			f.writers = append(f.writers, u)
			for _, c := range changes {
				f.state.put(c.Key(), c.New())
			}
		}
	case len(f.writers) > 0:
		f.onlookers = append(f.onlookers, onlooker{u, err})
	default:
		f.client.updates.finish([]*update{u}, updateResult{err: err})
	}
}

func (f *fold) write(plan changeset.Changeset) (wrote bool, refusal error) {
	o := &ApplyOptions{Progress: f.forward, Grace: noGrace} // each of several members keeps its own
	if len(f.members) == 1 {
		o.Grace = f.members[0].options.Grace
	} else {
		f.client.queue.writeFor(f.ticket, f.writers)
	}
	r := f.client.newRun(plan, o)
	r.ticket = f.ticket
	f.client.crowd.endPreparing()
	report, err := r.apply(f.party.ctx)
	f.client.crowd.beginPreparing()
	if err == nil {
		f.succeed(r.writes)
		return true, nil
	}
	if errors.Is(r.stopped, errRecalled) {
		f.wasRecalled = true
		return false, nil
	}
	if report.Count(Failed) > 0 && errors.Is(err, ErrConflict) {
		if tooMany := f.conflicts.count(err, byKey(f.read)[f.line.key], &f.client.options); tooMany != nil {
			f.client.updates.finish(f.writers, updateResult{err: tooMany})
		}
		return false, nil
	}
	refusal = refusalOfValues(report.Results[0])
	if refusal == nil || len(f.writers) == 1 {
		f.client.updates.finish(f.writers, updateResult{err: err})
		if len(f.members) > 1 {
			return false, nil
		}
	}
	return false, refusal
}

func (f *fold) succeed(writes []*write) {
	*f.conflicts = conflictCount{}
	f.client.updates.finish(f.writers, updateResult{writes: writes})
	for _, o := range f.onlookers {
		f.client.updates.finish([]*update{o.update}, updateResult{o.err, writes})
	}
}

func (f *fold) forward(p Progress) {
	for _, u := range f.writers {
		select {
		case u.progress <- p:
		default:
		}
	}
}

// refusalOfValues returns a result's error if one member's change may be the cause.
func refusalOfValues(result Result) error {
	if result.Status == Held {
		return &Error{Kind: ErrTooLarge, Err: result.Err} // each change passed alone
	}
	isZones := isKind(result.Err, ErrThrottled) || isKind(result.Err, ErrUnavailable) || isKind(result.Err, ErrUnusable)
	if result.Status != Failed || classified(result.Err) == nil || isZones {
		return nil
	}
	return result.Err
}

// conflictCount follows a line's conflicts in a row.
type conflictCount struct {
	last     error
	attempts int
	// repeats counts those over the very same set, which are no other writer's doing.
	repeats int
	set     changeset.RRSet
}

// count returns an error, and starts afresh, if there have been too many.
func (c *conflictCount) count(conflict error, over changeset.RRSet, o *Options) (tooMany error) {
	const maxRepeats = 5
	if !over.Equal(c.set) {
		c.set, c.repeats = over, 0
	}
	c.last = conflict
	c.attempts++
	c.repeats++
	if c.attempts < o.MaxBusyAttempts && c.repeats < maxRepeats {
		return nil
	}
	tooMany = fmt.Errorf("gave up after attempt %d: %w", c.attempts, conflict)
	*c = conflictCount{}
	return tooMany
}
