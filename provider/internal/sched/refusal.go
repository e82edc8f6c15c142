package sched

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

const (
	// A refusal that may pass is waited out this many times, before it counts.
	maxWaitsOut = 2
	// After this many conflicts in a row that name no key, reading is cheaper than searching,
	// if there are more than fewGroups left.
	conflictsToRead = 3
	fewGroups       = 8
)

// refused follows a request that the provider has looked at and turned down. It tries the
// cheap explanations first, and then searches.
func (z *Zone) refused(r *Request, reply Reply) {
	z.chargePaces(1)
	metOwnCopy := z.readIfOwnCopy(r, reply)
	if reply.Unproven {
		for _, g := range r.groups {
			g.noteCopy()
			g.carrier = r.Number
		}
	}
	if metOwnCopy || z.yield(r, reply) || z.rejectNamed(r, reply) || z.waitOut(r, reply) || z.makeRoom(r, reply) {
		return
	}
	z.narrowDown(r, reply)
	if len(r.groups) == 1 {
		z.reject(r.groups[0], reply)
	}
	z.suspectZone(r, reply)
}

// readIfOwnCopy is for a conflict that may be with an earlier copy of the request, landing late.
func (z *Zone) readIfOwnCopy(r *Request, reply Reply) (isRead bool) {
	for _, g := range r.groups {
		if reply.Class == Conflict && g.doubt != nil && g.doubt.mayMeetCopy {
			g.doubt.mayMeetCopy, g.doubt.isUnread, isRead = false, true, true
			z.read(g, z.now)
		}
	}
	return isRead
}

// yield keeps to [Terms.Races]. A request that callers share is searched first.
func (z *Zone) yield(r *Request, reply Reply) bool {
	if reply.Class != Conflict || len(r.Offers) > 1 || !r.Offers[0].Races {
		return false
	}
	z.Stop(r.Offers[0], reply.Err)
	return true
}

// rejectNamed leaves the other groups in their places, as they may well land without these.
func (z *Zone) rejectNamed(r *Request, reply Reply) (anyIsNamed bool) {
	for _, g := range r.groups {
		if key, isNamed := g.namedBy(reply); isNamed {
			part := reply.Blame[key]
			part.Err = g.because(key, part.Err)
			z.reject(g, part)
			anyIsNamed = true
		}
	}
	return anyIsNamed
}

// namedBy returns a key of g, or of its preconditions, that a refusal names.
func (g *group) namedBy(reply Reply) (changeset.Key, bool) {
	for _, c := range g.Changes {
		if _, isNamed := reply.Blame[c.Key()]; isNamed {
			return c.Key(), true
		}
	}
	for _, precondition := range g.Guards {
		if _, isNamed := reply.Blame[precondition.Key()]; isNamed {
			return precondition.Key(), true
		}
	}
	return changeset.Key{}, false
}

// because returns the error of all g's keys, when key is the one at fault.
func (g *group) because(key changeset.Key, cause error) error {
	if len(g.keys) > 1 {
		return fmt.Errorf("in one group with %s: %w", key, cause)
	}
	return cause
}

// waitOut pauses after a refusal that may pass, and reports whether the same request is to be sent
// again. One caller's groups are searched instead, which sends each of them again anyway.
func (z *Zone) waitOut(r *Request, reply Reply) bool {
	if !reply.Transient || r.turn == retrysTurn || z.goesSingly(r.Offers[0]) || r.Offers[0].waitedOut >= maxWaitsOut {
		return false
	}
	for _, o := range r.Offers {
		o.LastFault = reply.Err
		o.waitedOut++
	}
	z.health.failedAt, z.health.pause = z.now, z.config.Wait(r.Offers[0].waitedOut, reply, z.config.Random())
	if len(r.groups) == 1 {
		r.Offers[0].suspicion.refusals++
	}
	return len(r.Offers) > 1 || len(r.groups) == 1
}

// reject is for the group at fault.
func (z *Zone) reject(g *group, reply Reply) {
	if g.isDone() {
		return
	}
	z.countRefusedKey(g, reply)
	z.noteFailure(g, reply)
	result := Result{Outcome: Rejected, Class: reply.Class, Err: reply.Err}
	switch {
	case reply.Class == Conflict:
		// The same again would conflict again. A caller that repeats plans from a copy of the
		// zone, which the read puts right.
		d := g.inDoubt()
		d.metConflict, d.isUnread, result.Outcome = g.offer.repeats(), g.offer.repeats() || d.copies != nil, Stale
		g.ending = cmp.Or(g.ending, &result)
	case g.offer.Stands && g.needsNothing():
		z.park(g, result)
	default:
		g.ending = &result
	}
	if g.ending != nil {
		z.finish(g, *g.ending)
	}
}

// narrowDown learns from a refusal that names no key.
func (z *Zone) narrowDown(r *Request, reply Reply) {
	n, b := len(r.groups), r.search
	switch {
	case r.isProbe || r.turn == retrysTurn:
		return
	case reply.Class == TooLarge && n > 1:
		z.size.halve(n)
		return
	case reply.Class == TooLarge:
		z.size.halveForOne(1) // it was this group, and not their number
	}
	if b == nil && n == 1 {
		return
	}
	if b == nil {
		b = z.startSearch(r)
	}
	if b.search.Refused(n); n == 1 {
		b.groups = b.groups[1:]
	}
	if reply.Class == Conflict {
		z.countConflict(b, r)
	}
}

// startSearch makes suspects of a request's groups. The callers with the fewest go first, so
// that none waits for the search through a larger plan.
func (z *Zone) startSearch(r *Request) *batch {
	b := &batch{isStarted: true, search: &Search{}}
	if len(r.Offers) == 1 {
		b.offer, b.search.share = r.Offers[0], &r.Offers[0].share
	}
	sizes := map[*Offer]int{}
	for _, g := range r.groups {
		sizes[g.offer]++
	}
	bySize := func(a, b *group) int { return cmp.Compare(sizes[a.offer], sizes[b.offer]) }
	for _, g := range slices.SortedStableFunc(slices.Values(r.groups), bySize) {
		z.move(g, b)
		z.rest(g)
	}
	if len(z.searches) == 0 {
		z.lastTurn = nobodysTurn // work that has come meanwhile goes first
	}
	z.searches = append(z.searches, b)
	return b
}

// countConflict finds with one read the conflicts that would take many requests to search for.
// If the read fails, the search still finds them.
func (z *Zone) countConflict(b *batch, r *Request) {
	if b.conflicts++; b.conflicts < conflictsToRead || b.offer == nil || b.offer.hasReadForStale {
		return
	}
	b.offer.hasReadForStale = true
	groups := b.offer.where(func(g *group) bool { return g.canGoAlone() && (len(r.groups) > 1 || g != r.groups[0]) })
	if len(groups) > fewGroups {
		for _, g := range groups {
			z.read(g, z.now)
		}
	}
}
