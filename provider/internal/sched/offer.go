package sched

import (
	"iter"
	"slices"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// Terms say how a caller wants its failures treated. Under the zero Terms every group gets a
// try now, and the caller hears of the outcome.
type Terms struct {
	// Backoff, if not zero, is for a caller that asks for the same changes again and again. A
	// group that was refused, under this offer or an earlier one, then waits out that backoff.
	Backoff Backoff
	// Stands keeps a failed group on offer until it lands or is withdrawn. It needs a Backoff,
	// which then also times the tries of a zone that is down.
	Stands bool
	// Races is for a caller that reads and plans again after a conflict, as others write the same
	// keys. Its first conflict ends the offer, where a search would only find more of them.
	Races bool
	// Retries has keys whose groups must wait out a backoff although they have changed.
	Retries map[changeset.Key]bool
	// OnlyWith has keys that may be deleted only in one request with the creation of another key.
	OnlyWith map[changeset.Key]changeset.Key
}

func (t Terms) repeats() bool { return t.Backoff != Backoff{} }

// An Offer is one caller's plan.
type Offer struct {
	Terms
	// Hold keeps the offer out of new requests, while its caller has something to do first.
	Hold bool
	// Requests counts those that it has been in.
	Requests int
	// LastFault is the zone's fault that it is waiting out, if any, and Stopped why it was
	// ended early.
	LastFault, Stopped error

	groups []group
	byKey  map[changeset.Key]*group // made when it is first needed
	// unstarted has the batches to come. The next starts when no group of the started ones is
	// active. Open counts the groups that are not done, and parked and inDoubt those of them.
	unstarted                     []*batch
	active, open, parked, inDoubt int
	arrived                       time.Time

	attempts Attempts
	// answersAtFault is what health.answers was at LastFault. GaveUp ends the offer, unless the
	// read that is under way shows its last write to have landed.
	answersAtFault int
	gaveUp         error
	// waitedOut counts the refusals that were taken to be passing, and full those of a full zone.
	waitedOut, full int
	// These say that the offer has had its one read for conflicts, and its exchanges.
	hasReadForStale, hasExchanged bool
	share                         badShare
	suspicion                     suspicion
	// metRefusingZone says that the zone was refusing when the offer came.
	metRefusingZone bool
}

type state int

const (
	untried state = iota
	suspect
	inFlight
	inDoubt
	parked
	done
)

// A group is a changeset.Group on its way.
type group struct {
	*changeset.Group
	offer             *Offer
	keys              []changeset.Key
	cost              changeset.Cost
	needs, dependents []*group

	state state
	// place is the batch that it is sent with. It is nil for a group that is parked or ending.
	place *batch
	// ending is its result, if that has to wait for the end of its request or for a read.
	ending  *Result
	isLive  bool     // it is done, and has landed
	doubt   *doubt   // nil until a read is needed to know what became of it
	history *history // nil until it has failed
	// carrier is the last request that may have applied it, and position is in Zone.parked.
	carrier, position int
}

// A batch is groups that fit one request, in the order to apply them.
type batch struct {
	// groups may have some that have gone elsewhere. Size and changes count what has not.
	groups        []*group
	size, changes int
	// offer is nil if the groups are of several.
	offer     *Offer
	isStarted bool
	// search is not nil if the groups were refused together, and conflicts counts the
	// refusals in a row that were conflicts.
	search    *Search
	conflicts int
}

// NewOffer takes over the batches of [changeset.Split]. It does the work that needs no [Zone].
func NewOffer(batches []changeset.Batch, sizer changeset.Sizer, t Terms) *Offer {
	o := &Offer{Terms: t}
	for _, groups := range batches {
		o.open += len(groups)
	}
	o.groups = make([]group, o.open)
	sizer.NewMeter = nil // it is as dear as encoding
	for _, groups := range batches {
		b := &batch{offer: o, size: len(groups), groups: make([]*group, len(groups))}
		for i := range groups {
			g := &o.groups[groups[i].ID]
			g.Group, g.offer, g.keys, g.place = &groups[i], o, groups[i].Keys(), b
			g.cost, _, _ = sizer.Measure(groups[i : i+1])
			for _, id := range g.After {
				g.needs = append(g.needs, &o.groups[id])
				o.groups[id].dependents = append(o.groups[id].dependents, g)
			}
			b.groups[i] = g
			b.changes += g.cost.Changes
		}
		o.unstarted = append(o.unstarted, b)
	}
	return o
}

// IsDone reports whether every group has its final result.
func (o *Offer) IsDone() bool { return o.open == 0 }

// Keys returns the number of keys that are still to get their results.
func (o *Offer) Keys() (keys int) {
	for _, g := range o.where(always) {
		keys += len(g.keys)
	}
	return keys
}

// IsExposed reports whether a write of it is in flight, or may have landed.
func (o *Offer) IsExposed() bool {
	return o.where(func(g *group) bool { return g.state == inFlight || g.doubt != nil && g.doubt.cause != nil }) != nil
}

// Unsent returns the number of batches that are to come, and of the changes in them.
func (o *Offer) Unsent() (batches, changes int) {
	for _, b := range o.unstarted {
		if b.size > 0 {
			batches++
			changes += b.changes
		}
	}
	return batches, changes
}

// Open yields the groups that are not done.
func (o *Offer) Open() iter.Seq[*changeset.Group] {
	return func(yield func(*changeset.Group) bool) {
		for i := range o.groups {
			if g := &o.groups[i]; g.state != done && !yield(g.Group) {
				return
			}
		}
	}
}

// where returns the groups that are not done and match, each after those that it needs.
func (o *Offer) where(match func(*group) bool) (groups []*group) {
	for i := range o.groups {
		if g := &o.groups[i]; g.state != done && match(g) {
			groups = append(groups, g)
		}
	}
	return groups
}

func always(*group) bool { return true }

// groupOf returns nil if the offer does not change key.
func (o *Offer) groupOf(key changeset.Key) *group {
	if o.byKey == nil {
		o.byKey = make(map[changeset.Key]*group, len(o.groups))
		for _, g := range o.where(always) {
			for _, k := range g.keys {
				o.byKey[k] = g
			}
		}
	}
	return o.byKey[key]
}

func (g *group) isDone() bool { return g.state == done }

func (g *group) isWaiting() bool { return g.state == untried || g.state == suspect }

// canGoAlone is for a group that is taken out of its order.
func (g *group) canGoAlone() bool { return g.isWaiting() && g.needsNothing() }

func (g *group) needsNothing() bool {
	return !slices.ContainsFunc(g.needs, func(needed *group) bool { return !needed.isLive })
}

func (g *group) hasAnyKey(keys map[changeset.Key]bool) bool {
	return len(keys) > 0 && slices.ContainsFunc(g.keys, func(key changeset.Key) bool { return keys[key] })
}

// first returns up to n groups from the front of b, as far as they can go now. It drops those
// that have gone elsewhere, and leaves the rest unvisited.
func (b *batch) first(n int) []*group {
	isElsewhere := func(needed *group) bool { return !needed.isLive && needed.place != b }
	kept, seen := 0, 0
	for ; kept < n && seen < len(b.groups); seen++ {
		g := b.groups[seen]
		if g.place != b {
			continue
		}
		if !g.isWaiting() || slices.ContainsFunc(g.needs, isElsewhere) {
			break
		}
		b.groups[kept] = g
		kept++
	}
	copy(b.groups[seen-kept:], b.groups[:kept])
	b.groups = b.groups[seen-kept:]
	return b.groups[:kept]
}

func (b *batch) isEmpty() bool { return b.size == 0 }

func hasGroups(batches []*batch) bool {
	return slices.ContainsFunc(batches, func(b *batch) bool { return !b.isEmpty() })
}
