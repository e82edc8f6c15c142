package provider

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A mergeKey is what Updates must have in common to go as one write: the key, and
// all of the policy that decides the write's marker and conditions.
type mergeKey struct {
	key                  changeset.Key
	owner                string
	markerParent         changeset.Name
	adopt, apexNS, share bool
	// adoptFrom has spaces between the owners, which cannot have any.
	adoptFrom string
}

func (k mergeKey) policy() changeset.Policy {
	return changeset.Policy{Owner: k.owner, MarkerParent: k.markerParent, Adopt: k.adopt, ApexNS: k.apexNS, Share: k.share, AdoptFrom: strings.Fields(k.adoptFrom)}
}

// updateQueues has the waiting Updates of each key that is being updated. Each such key has a
// goroutine, which merges all that wait, and ends when none does.
type updateQueues struct {
	client *Client

	mu sync.Mutex
	// waiting has an entry, perhaps empty, while the key's goroutine lives.
	waiting map[mergeKey][]*update
}

func (q *updateQueues) add(u *update) {
	k := mergeKey{u.key, u.policy.Owner, u.policy.MarkerParent, u.policy.Adopt, u.policy.ApexNS, u.policy.Share, strings.Join(u.policy.AdoptFrom, " ")}
	q.mu.Lock()
	defer q.mu.Unlock()
	if _, isServed := q.waiting[k]; !isServed {
		go q.serve(k)
	}
	u.roundsBefore = q.client.reader.rounds.Load()
	q.waiting[k] = append(q.waiting[k], u)
}

func (q *updateQueues) serve(k mergeKey) {
	q.client.gathering.prepare(1)
	defer q.client.gathering.prepare(-1)
	for more := true; more; more = q.goOn(k) {
		(&merger{client: q.client, key: k}).deliver(q.take(k, math.MaxInt64))
	}
}

// take returns the waiting updates that were called before a round of reads started.
func (q *updateQueues) take(k mergeKey, round int64) []*update {
	q.mu.Lock()
	defer q.mu.Unlock()
	waiting, n := q.waiting[k], 0
	for n < len(waiting) && waiting[n].roundsBefore < round {
		n++
	}
	q.waiting[k] = waiting[n:]
	return waiting[:n:n]
}

func (q *updateQueues) goOn(k mergeKey) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting[k]) == 0 {
		delete(q.waiting, k)
		return false
	}
	return true
}

// note says that updates share a request with the callers of those contexts, and which write it
// is if it is one. Nil ends that.
func (q *updateQueues) note(updates []*update, sharers []context.Context, write *call) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, u := range updates {
		u.sharers, u.write = sharers, write
	}
}

// dropEnded returns the updates that are still wanted, and gives the others their results.
func (q *updateQueues) dropEnded(updates []*update, lastConflict error) []*update {
	return slices.DeleteFunc(slices.Clone(updates), func(u *update) bool {
		if ended := u.ctx.Err(); ended != nil {
			q.finish([]*update{u}, updateResult{err: fmt.Errorf("%s not sent: %w", u.key, interrupted(ended, lastConflict))})
		}
		return u.isDone()
	})
}

// leave is for a caller whose context has ended. Its change is never sent if that
// can still be helped. Otherwise it waits for the write until its grace is over.
func (q *updateQueues) leave(u *update, graceIsOver bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	isLast := u.sharers != nil && allHaveEnded(u.sharers)
	switch {
	case isLast && (u.write == nil || !graceIsOver || len(u.sharers) == 1):
		return // the request ends with its callers, and its true result says more
	case u.write == nil || !u.write.mayHaveLanded():
		q.finishLocked(u, updateResult{err: fmt.Errorf("%s not sent: %w", u.key, u.ctx.Err())})
	case graceIsOver:
		unknown := Result{Key: u.key, Status: Unknown, Err: doubtful(u.ctx.Err(), nil)}
		q.finishLocked(u, updateResult{err: Report{Results: []Result{unknown}}.err()})
	}
}

// mayHaveLanded is for a writer that has ended. If it reports false, the call will never be sent.
func (c *call) mayHaveLanded() bool {
	c.client.writer.mu.Lock()
	defer c.client.writer.mu.Unlock()
	return c.offer.IsExposed() || slices.ContainsFunc(c.results, func(r Result) bool { return r.Status == Applied || r.Status == Unknown })
}

func (q *updateQueues) finish(updates []*update, result updateResult) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.client.gathering.expect(len(updates))
	for _, u := range updates {
		q.finishLocked(u, result)
	}
}

func (q *updateQueues) finishLocked(u *update, result updateResult) {
	if u.isDone() {
		return
	}
	if ended := u.ctx.Err(); ended != nil && errors.Is(result.err, context.Canceled) {
		result.err = interrupted(ended, result.err) // a shared request is cancelled, whatever ended its callers
	}
	u.result = result
	close(u.done)
}
