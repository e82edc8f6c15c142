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

// lookUpConfirmed is lookUp, repeated while the answer is from a copy that is behind.
//
// A key that others keep changing is never confirmed, even on the primary. So an answer
// that has changed since the last is taken as it is, if willDo is not nil and says so.
func (c *Client) lookUpConfirmed(ctx context.Context, l lookup, willDo func(view) bool) (view, error) {
	var previous liveSets
	for attempt, start := 1, time.Now(); ; attempt++ {
		v, err := c.lookUp(ctx, l)
		if err == nil && c.info.Confirms {
			v.isContradicted, err = c.contradicts(ctx, c.factsAt(l.keys, v.live))
		}
		if !c.info.Confirms || !v.isContradicted {
			return v, err
		}
		switch isLatest, unanswered := c.copyIsLatest(ctx); {
		case isLatest:
			// The next answer needs no confirming, and may never get it: PowerDNS cannot match some
			// sets. It is good only for callers who asked before the copy was found to be the latest.
			latest, failed := c.lookUp(ctx, l)
			latest.round = v.round
			return latest, failed
		case err != nil && unanswered != nil:
			return v, err
		case err == nil && previous != nil && !maps.EqualFunc(previous, v.live, changeset.RRSet.Equal) && willDo != nil && willDo(v):
			return v, nil
		}
		previous = v.live
		if gaveUp := c.letCatchUp(ctx, attempt, start); gaveUp != nil {
			return v, errors.Join(fmt.Errorf("reading %s: %w", l.keys[0].Name, gaveUp), err)
		}
	}
}

// contradicts takes on trust what the primary will not be asked about. A caller who may not write may
// still plan, and a server that takes no question about a key takes no write either.
func (c *Client) contradicts(ctx context.Context, facts []fact) (bool, error) {
	holds, err := c.confirm(ctx, facts)
	if isRefusedForGood(err) || isKind(err, ErrRejected) {
		return false, nil
	}
	return err == nil && !holds, err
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

// copyIsLatest reports whether the primary has the SOA that reads are answered with.
func (c *Client) copyIsLatest(ctx context.Context) (bool, error) {
	key := changeset.Key{Name: c.Zone(), Type: changeset.SOA}
	soa, err := c.Get(ctx, key)
	if err != nil {
		return false, err
	}
	return c.confirm(ctx, []fact{{key, soa}})
}

// isProof reports whether v is the whole zone as the server that takes the writes has it. Nothing less
// shows its TTLs: a child zone may answer a query for the parent, and the primary confirms only values.
func (c *Client) isProof(ctx context.Context, v view) bool {
	if v.listing == nil || !c.info.Confirms {
		return v.listing != nil
	}
	soa := []changeset.Key{{Name: c.Zone(), Type: changeset.SOA}}
	holds, err := c.confirm(ctx, c.factsAt(soa, atNames(v.listing.byName, soa)))
	return holds && err == nil
}

// A fact is what a key has, with the zero RRSet for no set.
type fact struct {
	key changeset.Key
	set changeset.RRSet
}

func (c *Client) factsAt(keys []changeset.Key, live liveSets) (facts []fact) {
	for _, key := range keys {
		if key.Type != 0 && key.Name.Within(c.Zone()) {
			facts = append(facts, fact{key, live[key]})
		}
	}
	return facts
}

// A question is the facts that one caller wants confirmed, and then the answer.
type question struct {
	facts []fact
	holds bool
	err   error
}

// confirm asks the primary, together with the others in a round.
func (c *Client) confirm(ctx context.Context, facts []fact) (bool, error) {
	if len(facts) == 0 {
		return true, nil
	}
	q := &question{facts: facts}
	who := &caller{question: q}
	r, leave, err := c.reader.join(ctx, who)
	if err != nil {
		return false, err
	}
	defer leave()
	_, err = r.once(who, requestID{after: "the questions"}, func(ctx context.Context) (*listing, error) {
		all := mapSlice(r.callers, func(each *caller) *question { return each.question })
		c.answer(ctx, slices.DeleteFunc(all, func(other *question) bool { return other == nil }))
		return nil, nil
	})
	if err != nil {
		return false, err
	}
	if q.err != nil && ctx.Err() != nil {
		return false, interrupted(ctx.Err(), q.err)
	}
	return q.holds, q.err
}

// answer asks all the questions at once, and then halves of them.
func (c *Client) answer(ctx context.Context, questions []*question) {
	holds, err := false, error(nil)
	if facts, agree := joinFacts(questions); agree {
		holds, err = c.hasState(ctx, facts)
	}
	if half := len(questions) / 2; half > 0 && !holds && (err == nil || isKind(err, ErrRejected)) {
		c.answer(ctx, questions[:half])
		c.answer(ctx, questions[half:])
		return
	}
	for _, q := range questions {
		q.holds, q.err = holds, err
	}
}

func joinFacts(questions []*question) (facts []fact, agree bool) {
	known := liveSets{}
	for _, q := range questions {
		for _, f := range q.facts {
			if other, isKnown := known[f.key]; !isKnown {
				known[f.key], facts = f.set, append(facts, f)
			} else if !other.Equal(f.set) {
				return nil, false
			}
		}
	}
	return facts, true
}

// lacksAny asks about halves of what the primary will not be asked about whole, and takes on trust
// a fact that it takes no question about.
func (c *Client) lacksAny(ctx context.Context, facts []fact) (bool, error) {
	holds, err := c.hasState(ctx, facts)
	switch {
	case isRefusedForGood(err) || isKind(err, ErrRejected) && len(facts) == 1:
		return false, nil
	case !isKind(err, ErrRejected):
		return err == nil && !holds, err
	}
	half := len(facts) / 2
	if lacks, firstErr := c.lacksAny(ctx, facts[:half]); lacks || firstErr != nil {
		return lacks, firstErr
	}
	return c.lacksAny(ctx, facts[half:])
}

// hasState makes one request of the server that takes the writes.
func (c *Client) hasState(ctx context.Context, facts []fact) (bool, error) {
	if len(facts) == 0 {
		return true, nil
	}
	var s State
	for _, f := range facts {
		if f.set.IsZero() {
			s.Absent = append(s.Absent, f.key)
		} else {
			s.Sets = append(s.Sets, f.set)
		}
	}
	_, err := c.list(ctx, ListRequest{Name: facts[0].key.Name, Type: facts[0].key.Type, Expect: &s}, nil)
	if isKind(err, ErrConflict) {
		return false, nil
	}
	return err == nil, err
}

// isRefusedForGood reports a kind of request that this caller may not make, or this server does not take.
func isRefusedForGood(err error) bool {
	return (isKind(err, ErrDenied) || isKind(err, ErrUnusable)) && !classify(err).MayPass()
}
