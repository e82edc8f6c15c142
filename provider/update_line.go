package provider

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A lineKey is what Updates must have in common to go as one write: the key, and
// all of the policy that decides the write's marker and conditions.
type lineKey struct {
	key           changeset.Key
	owner         string
	markerParent  changeset.Name
	adopt, apexNS bool
	// adoptFrom has spaces between the owners, which cannot have any.
	adoptFrom string
}

func (k lineKey) policy() changeset.Policy {
	return changeset.Policy{Owner: k.owner, MarkerParent: k.markerParent, Adopt: k.adopt, ApexNS: k.apexNS, AdoptFrom: strings.Fields(k.adoptFrom)}
}

// updateLines has a line of waiting Updates for each key that is being updated.
// Each line has a goroutine, which folds all that wait, and ends when none does.
type updateLines struct {
	client *Client

	mu sync.Mutex
	// waiting has an entry, perhaps empty, while the line's goroutine lives.
	waiting map[lineKey][]*update
}

func (l *updateLines) add(u *update) {
	k := lineKey{u.key, u.policy.Owner, u.policy.MarkerParent, u.policy.Adopt, u.policy.ApexNS, strings.Join(u.policy.AdoptFrom, " ")}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting == nil {
		l.waiting = map[lineKey][]*update{}
	}
	if _, isServed := l.waiting[k]; !isServed {
		go l.serve(k)
	}
	u.wavesBefore = l.client.reader.waves.Load()
	l.waiting[k] = append(l.waiting[k], u)
}

func (l *updateLines) serve(k lineKey) {
	defer l.client.queue.enter()() // a pause of the zone lasts from one fold to the next
	l.client.crowd.beginPreparing()
	defer l.client.crowd.endPreparing()
	for more := true; more; more = l.goOn(k) {
		l.deliver(k, l.take(k, math.MaxInt64))
	}
}

// take returns the waiting updates that were called before a wave of reads started.
func (l *updateLines) take(k lineKey, wave int64) []*update {
	l.mu.Lock()
	defer l.mu.Unlock()
	waiting, n := l.waiting[k], 0
	for n < len(waiting) && waiting[n].wavesBefore < wave {
		n++
	}
	l.waiting[k] = waiting[n:]
	return waiting[:n:n]
}

func (l *updateLines) goOn(k lineKey) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.waiting[k]) == 0 {
		delete(l.waiting, k)
		return false
	}
	return true
}

// deliver gives each of updates its result. If their write is refused, it searches
// for the ones at fault.
func (l *updateLines) deliver(k lineKey, updates []*update) {
	s := &search[*update]{isDone: (*update).isDone, random: l.client.jitter}
	s.load(updates)
	var conflicts conflictCount
	for len(s.next()) > 0 {
		var read *keyRead
		l.inFold(k, s.next(), &conflicts, func(f *fold) { read = f.readKey() })
		if read == nil {
			continue
		}
		// The read had to wait its turn, and is good for all who came meanwhile.
		if !s.isSearching() && conflicts.last == nil {
			s.load(append(s.notDone(), l.take(k, read.wave)...))
		}
		l.write(k, s, read, &conflicts)
	}
}

// write makes the search's next try. If a member leaves before it is sent, the others
// are folded again on the same read.
func (l *updateLines) write(k lineKey, s *search[*update], read *keyRead, conflicts *conflictCount) {
	var wrote bool
	var refusal error
	for again := true; again; {
		again = false
		l.inFold(k, s.next(), conflicts, func(f *fold) {
			wrote, refusal = f.run(read.sets)
			again = f.wasRecalled
		})
	}
	if wrote {
		s.landed()
	} else if refusal != nil {
		s.refused(refusal)
	}
}

// inFold does a step for members, unless they have all just left.
func (l *updateLines) inFold(k lineKey, members []*update, conflicts *conflictCount, step func(*fold)) {
	if f := l.startFold(k, members, conflicts); f != nil {
		step(f)
		l.endFold(f)
	}
}

func (l *updateLines) startFold(k lineKey, members []*update, conflicts *conflictCount) *fold {
	l.mu.Lock()
	defer l.mu.Unlock()
	f := &fold{client: l.client, line: k, ticket: &ticket{}, conflicts: conflicts}
	f.members = slices.DeleteFunc(slices.Clone(members), (*update).isDone)
	if len(f.members) == 0 {
		return nil
	}
	f.party = newParty(f.members[0].ctx, len(f.members))
	for _, u := range f.members {
		u.fold = f
	}
	return f
}

// endFold lets go of the members that are to be folded again.
func (l *updateLines) endFold(f *fold) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f.party.cancel()
	for _, u := range f.members {
		u.fold, u.inWrite = nil, false
		if ended := u.ctx.Err(); ended != nil {
			l.finishLocked(u, updateResult{err: interrupted(ended, f.conflicts.last)})
		}
	}
}

// commit makes u's change a part of its fold's write, unless its caller has left.
func (l *updateLines) commit(u *update) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	u.inWrite = !u.isDone() && u.ctx.Err() == nil
	return u.inWrite
}

// leave is for a caller whose context has ended. Its change is never sent if that
// can still be helped. Otherwise it waits for the write until its grace is over.
func (l *updateLines) leave(u *update, graceIsOver bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f := u.fold
	switch {
	case u.isDone() || f != nil && len(f.members) == 1:
		return // a fold of one runs under its member's own context
	case !u.inWrite || l.client.queue.recall(f.ticket):
		l.finishLocked(u, updateResult{err: fmt.Errorf("%s not sent: %w", u.key, u.ctx.Err())})
	case graceIsOver && f.party.members == 1:
		f.party.cancel() // and wait for the true result, which now comes promptly
	case graceIsOver:
		unknown := Result{u.key, Unknown, doubtful(u.ctx.Err(), nil)}
		l.finishLocked(u, updateResult{err: Report{Results: []Result{unknown}}.err()})
	}
}

// drop is for a caller that has gone without its result.
func (l *updateLines) drop(u *update) { l.finish([]*update{u}, updateResult{}) }

func (l *updateLines) finish(updates []*update, result updateResult) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.client.crowd.expect(len(updates), time.Now())
	for _, u := range updates {
		l.finishLocked(u, result)
	}
}

func (l *updateLines) finishLocked(u *update, result updateResult) {
	if u.isDone() {
		return
	}
	if ended := u.ctx.Err(); ended != nil && errors.Is(result.err, context.Canceled) {
		result.err = interrupted(ended, result.err) // a fold is cancelled, whatever ended its members
	}
	u.result = result
	close(u.done)
	if u.fold != nil {
		u.fold.party.leave()
	}
}
