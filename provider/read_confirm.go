package provider

// A DNS secondary takes writes by forwarding them, and answers reads from its own copy,
// which may be behind. An edit that is planned on that copy can seem to need no write, or
// take another's write for its own. So where the backend can, the primary confirms what
// was read, and a lookup that it contradicts is made again until the copy has caught up.

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// maxCatchUp is how long a lookup waits for a copy. BIND takes 5 seconds when it is busy.
const maxCatchUp = 30 * time.Second

var errBehind = errors.New("the server is behind its primary, or the sets change faster than they can be read")

// A standing is what the primary has made of a lookup's answer.
type standing int

const (
	// trusted means that it was confirmed, or that there is no way to.
	trusted standing = iota
	// behind means that it was contradicted, and that the copy is not the latest.
	behind
	// caughtUp means that it was contradicted, but that the copy is the latest by now. The next
	// answer needs no confirming, and may never get it: PowerDNS cannot match some sets.
	caughtUp
)

func (s *State) add(key changeset.Key, set changeset.RRSet) {
	if set.IsZero() {
		s.Absent = append(s.Absent, key)
	} else {
		s.Sets = append(s.Sets, set)
	}
}

// hasState asks the server that takes the writes.
func (c *Client) hasState(ctx context.Context, s State) (bool, error) {
	var some changeset.Key
	switch {
	case len(s.Sets) > 0:
		some = s.Sets[0].Key()
	case len(s.Absent) > 0:
		some = s.Absent[0]
	default:
		return true, nil
	}
	_, err := c.list(ctx, ListRequest{Name: some.Name, Type: some.Type, Expect: &s})
	if isKind(err, ErrConflict) {
		return false, nil
	}
	return err == nil, err
}

// awaitConfirmed is await, repeated while the answer is from a copy that is behind.
//
// A key that others keep changing is never confirmed, even on the primary. So an answer
// that has changed since the last is taken as it is, if willDo says so.
func (c *Client) awaitConfirmed(asked lookup, willDo func([]changeset.RRSet) bool) (sets []changeset.RRSet, round int64, err error) {
	ctx, start := asked.ctx, time.Now()
	var previous liveSets
	for attempt := 1; ; attempt++ {
		l := new(asked)
		l.needsConfirming = c.info.Confirms && l.purpose != toGet
		sets, err = c.await(l)
		switch {
		case ctx.Err() != nil && err != nil:
			return nil, 0, err // the round may still be at work on l
		case l.standing == trusted:
			return sets, l.round, err
		case l.standing == caughtUp:
			// It is good only for callers who asked before the copy was found to be the latest.
			sets, err = c.await(&asked)
			return sets, l.round, err
		case err == nil && previous != nil && !maps.EqualFunc(previous, byKey(sets), changeset.RRSet.Equal) && willDo(sets):
			return sets, l.round, nil
		}
		previous = byKey(sets)
		if gaveUp := c.letCatchUp(ctx, attempt, start); gaveUp != nil {
			return nil, 0, errors.Join(fmt.Errorf("reading %s: %w", asked.keys[0].Name, gaveUp), err)
		}
	}
}

// letCatchUp waits before the next read of a copy that is behind, unless it has had its time.
func (c *Client) letCatchUp(ctx context.Context, attempt int, start time.Time) error {
	if attempt >= c.options.MaxBusyAttempts || time.Since(start) > maxCatchUp {
		return errBehind
	}
	if ended := sleep(ctx, c.delay(attempt, nil)); ended != nil {
		return interrupted(ended, errBehind)
	}
	return nil
}

// isBehindAt reports whether the primary lacks one of sets, which are from a listing with that
// SOA. If it has the SOA, that does for them all. If not, that proves nothing: a server that
// signs inline, or rewrites serials, never serves the SOA that it stores.
func (c *Client) isBehindAt(ctx context.Context, soa changeset.RRSet, sets []changeset.RRSet) (bool, error) {
	if len(sets) == 0 || soa.IsZero() {
		return c.lacksAny(ctx, sets)
	}
	differs, err := c.lacksAny(ctx, []changeset.RRSet{soa})
	if !differs {
		return false, err
	}
	return c.lacksAny(ctx, sets)
}

// lacksAny takes a set that the primary cannot be asked about for one that it has.
func (c *Client) lacksAny(ctx context.Context, sets []changeset.RRSet) (bool, error) {
	confirmed, err := c.hasState(ctx, State{Sets: sets})
	switch {
	case isRefusedForGood(err) || isKind(err, ErrRejected) && len(sets) == 1:
		return false, nil
	case !isKind(err, ErrRejected):
		return err == nil && !confirmed, err
	}
	half := len(sets) / 2
	if lacks, firstErr := c.lacksAny(ctx, sets[:half]); lacks || firstErr != nil {
		return lacks, firstErr
	}
	return c.lacksAny(ctx, sets[half:])
}

// isRefusedForGood reports a kind of request that this caller may not make, or this server does not take.
func isRefusedForGood(err error) bool {
	return (isKind(err, ErrDenied) || isKind(err, ErrUnusable)) && !classify(err).MayPass()
}

// confirmLookups gives their standing to lookups that have been read.
func (c *Client) confirmLookups(ctx context.Context, lookups []*lookup) {
	var answered, suspect []*lookup
	for _, l := range lookups {
		if l.err == nil {
			answered = append(answered, l)
		} else if l.wasContradicted {
			suspect = append(suspect, l)
		}
	}
	suspect = append(suspect, c.contradicted(ctx, answered)...)
	if len(suspect) == 0 {
		return
	}
	isLatest, err := c.copyIsLatest(ctx)
	for _, l := range suspect {
		switch {
		case isLatest:
			l.standing = caughtUp
		case err == nil || l.err == nil:
			l.standing = behind
		}
	}
}

// contradicted asks about all the lookups at once, and then about halves.
func (c *Client) contradicted(ctx context.Context, lookups []*lookup) []*lookup {
	confirmed, err := c.hasState(ctx, c.stateFoundBy(lookups))
	switch {
	case confirmed || isRefusedForGood(err):
		return nil // a caller who may not write may still plan
	case err != nil && !isKind(err, ErrRejected):
		for _, l := range lookups {
			l.err = err
		}
		return nil
	case len(lookups) > 1:
		half := len(lookups) / 2
		return slices.Concat(c.contradicted(ctx, lookups[:half]), c.contradicted(ctx, lookups[half:]))
	case err != nil:
		return nil // the server takes no question about such a key, and so no write either
	}
	return lookups
}

// stateFoundBy has what the lookups found at their keys.
func (c *Client) stateFoundBy(lookups []*lookup) State {
	var s State
	seen := map[changeset.Key]bool{}
	for _, l := range lookups {
		live := byKey(l.found.around(l.keys))
		for _, key := range l.keys {
			if key.Type != 0 && key.Name.Within(c.Zone()) && !seen[key] {
				seen[key] = true
				s.add(key, live[key])
			}
		}
	}
	return s
}

// copyIsLatest reports whether the primary has the SOA that reads are answered with.
func (c *Client) copyIsLatest(ctx context.Context) (bool, error) {
	key := changeset.Key{Name: c.Zone(), Type: changeset.SOA}
	sets, err := c.readAgain(ctx, []changeset.Key{key})
	if err != nil {
		return false, err
	}
	var s State
	s.add(key, byKey(sets)[key])
	return c.hasState(ctx, s)
}
