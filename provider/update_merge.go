package provider

// The Updates of one key are merged: they take turns on one read, and go as one write.

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/sched"
)

// A merger gives their results to some Updates of one key.
type merger struct {
	client *Client
	key    mergeKey
	race   sched.Race
	// lostOver has the set and the marker that the last conflict's write was planned on.
	lostOver []changeset.RRSet
}

// deliver searches for the Updates at fault if their write is refused.
func (m *merger) deliver(updates []*update) {
	var search sched.Search
	for isFirst := true; ; isFirst = false {
		if open := m.client.updates.dropEnded(updates, m.race.Conflict); len(open) < len(updates) {
			updates = open
			search.Forget()
		}
		if len(updates) == 0 {
			return
		}
		n := search.TrySize(len(updates))
		found, ok := m.read(updates[:n])
		if !ok {
			continue
		}
		if isFirst { // the read had to wait its turn, and is good for all who came meanwhile
			updates = append(updates, m.client.updates.take(m.key, found.round)...)
			n = len(updates)
		}
		switch m.write(updates[:n], found.sets()) {
		case sched.Applied:
			search.Landed(n)
			updates = updates[n:]
		case sched.Rejected:
			if search.Refused(n); n == 1 {
				updates = updates[1:]
			}
		default:
		}
	}
}

// read returns the sets around the key. It reports false if the updates have their results instead.
func (m *merger) read(updates []*update) (found view, ok bool) {
	c, contexts := m.client, mapSlice(updates, func(u *update) context.Context { return u.ctx })
	ctx, cancel := whileAnyLasts(contexts)
	defer cancel()
	c.updates.note(updates, contexts, nil)
	err := c.waitAfterConflict(ctx, &m.race)
	if err == nil {
		removal := new(changeset.Builder).RemoveKey(m.key.key) // it needs all that an upsert does
		found, err = c.lookUpConfirmed(ctx, c.lookupFor(removal, m.key.policy()), nil)
	} else {
		err = interrupted(err, m.race.Conflict)
	}
	if err != nil {
		c.updates.finish(updates, updateResult{err: err})
	}
	c.updates.note(updates, nil, nil)
	return found, err == nil
}

// A merge is the changes of several Updates, made in turn.
type merge struct {
	state liveSets
	// writers have changed the state. The onlookers have not, but they saw such a change, so what
	// they made of it stands only if the write lands.
	writers   []*update
	onlookers map[*update]error
}

func (m *merger) takeTurns(updates []*update, read []changeset.RRSet) merge {
	result := merge{state: byKey(read), onlookers: map[*update]error{}}
	for _, u := range m.client.updates.dropEnded(updates, m.race.Conflict) {
		u.turn <- maps.Clone(result.state)
		var made changed
		select {
		case made = <-u.changed:
		case <-u.done:
			continue
		}
		switch {
		case len(made.changes) > 0:
			result.writers = append(result.writers, u)
			for _, c := range made.changes {
				result.state.put(c.Key(), c.New())
			}
		case len(result.writers) > 0:
			result.onlookers[u] = made.err
		default:
			m.client.updates.finish([]*update{u}, updateResult{err: made.err})
		}
	}
	return result
}

// write returns Applied or Rejected if a search can learn from the outcome. An update that is left
// without a result is tried again.
//
// If a writer leaves before the write is sent, the others are merged again on the same read. That
// waits for the write's turn, so that many who leave one by one do not each cost a merge.
func (m *merger) write(updates []*update, read []changeset.RRSet) sched.Outcome {
	c, replaced := m.client, make(chan struct{})
	defer func() { close(replaced) }()
	for {
		merged := m.takeTurns(updates, read)
		if len(merged.writers) == 0 {
			return sched.Skipped
		}
		plan, err := c.diffKey(m.key.key, read, merged.state.shareOf(m.key.policy(), m.key.key), c.withRules(m.key.policy()))
		if err != nil {
			c.updates.finish(merged.writers, updateResult{err: err})
			return sched.Skipped
		}
		before := replaced
		replaced = make(chan struct{})
		sent, report := m.send(plan, merged.writers, before, replaced)
		outcome := sched.Withdrawn
		if !errors.Is(report.err(), errOutdated) {
			outcome = m.conclude(merged, len(updates), byKey(read), sent, report)
		}
		if c.updates.note(merged.writers, nil, nil); outcome != sched.Withdrawn {
			return outcome
		}
	}
}

// send closes offered once the writer has the plan.
func (m *merger) send(plan changeset.Changeset, writers []*update, offered, replaced chan struct{}) (*call, Report) {
	c, contexts := m.client, mapSlice(writers, func(u *update) context.Context { return u.ctx })
	ctx, cancel := whileAnyLasts(contexts)
	defer cancel()
	inFlight, cancelInFlight := whileAnyLasts(mapSlice(writers, func(u *update) context.Context { return u.inFlight }))
	defer cancelInFlight()
	sent := c.newCall(ctx, inFlight, plan, sched.Terms{})
	sent.writers, sent.replaced = contexts, replaced
	if slices.ContainsFunc(writers, func(u *update) bool { return u.progress != nil }) {
		sent.options.Progress = func(p Progress) {
			for _, u := range writers {
				u.forward(p)
			}
		}
	}
	c.updates.note(writers, contexts, sent)
	defer c.gathering.prepare(1)
	return sent, sent.run(plan, func() {
		close(offered)
		c.gathering.prepare(-1)
	})
}

func (m *merger) conclude(merged merge, updates int, over liveSets, sent *call, report Report) sched.Outcome {
	c, err := m.client, report.err()
	switch {
	case err == nil:
		m.race = sched.Race{}
		c.updates.finish(merged.writers, updateResult{writes: sent.writes})
		for u, own := range merged.onlookers {
			c.updates.finish([]*update{u}, updateResult{own, sent.writes})
		}
		return sched.Applied
	case report.Count(Failed) > 0 && errors.Is(err, ErrConflict):
		before := m.lostOver
		m.lostOver = []changeset.RRSet{over[m.key.key], over.markerOf(m.key.key)}
		if tooMany := m.race.Lost(err, !slices.EqualFunc(before, m.lostOver, changeset.RRSet.Equal), c.options.limits()); tooMany != nil {
			m.race = sched.Race{}
			c.updates.finish(merged.writers, updateResult{err: tooMany})
		}
		return sched.Stale
	}
	// Each change has passed the planner alone, so a hold is for their sum.
	result := report.Results[0]
	mayBeOnes := result.Status == Held || result.Status == Failed && classify(result.Err).Class.MayBeAValuesFault()
	if !mayBeOnes || len(merged.writers) == 1 {
		c.updates.finish(merged.writers, updateResult{err: err})
	}
	if mayBeOnes && (len(merged.writers) > 1 || updates == 1) {
		return sched.Rejected
	}
	return sched.Skipped
}
