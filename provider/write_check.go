package provider

// Some plans must be checked against the zone before they are sent, however recently they were made.

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/sched"
)

// check follows an add that has put the call on hold, and ends the hold unless the caller has a
// callback to make first. It is given any listing that was made for the call.
func (c *call) check(listed *listing) {
	c.failSwapsOverUnseenSets(listed)
	c.failWhatHasNoRoom()
	c.client.writer.tell(func(*sched.Zone) { c.offer.Hold = c.options.Withdraw != nil })
}

// judgeAgain ends the keys of a saved plan that are outdated, or in place. Credentials that may
// only write must rely on the conditions of their writes.
func (c *call) judgeAgain(plan changeset.Changeset, keys []changeset.Key) (listed *listing) {
	current, err := c.client.lookUpConfirmed(c.ctx, lookup{keys: keys, method: byListing}, nil)
	var outdated []changeset.Held
	var inPlace map[changeset.Key]bool
	if err == nil {
		outdated, inPlace, err = plan.Outdated(current.sets(), c.client.Rules())
	}
	if len(inPlace) > 0 && !c.client.isProof(c.ctx, current) {
		inPlace = nil // they are sent, and their conditions decide
	}
	c.client.writer.tell(func(z *sched.Zone) {
		for key := range inPlace { // first, so that none is skipped for a key that it needs
			z.End(c.offer, key, sched.Applied, nil)
		}
		if err != nil && !isKind(err, ErrDenied) {
			z.Stop(c.offer, err)
		}
		for _, h := range outdated {
			z.End(c.offer, h.Key, sched.Rejected, &Error{Kind: ErrConflict, Err: h.Err})
		}
	})
	return current.listing
}

// swaps returns, by name, the groups that put a CNAME in the place of other sets, if the backend
// makes room for it by deleting the whole name.
func (c *call) swaps() map[changeset.Name]*changeset.Group {
	swaps := map[changeset.Name]*changeset.Group{}
	if !c.client.info.ByType {
		return swaps
	}
	c.client.writer.mu.Lock()
	defer c.client.writer.mu.Unlock()
	for g := range c.offer.Open() {
		for _, change := range g.Changes {
			name := change.Key().Name
			if change.Key().Type == changeset.CNAME && change.Action() == changeset.Upsert && slices.ContainsFunc(g.Changes, func(other changeset.Change) bool {
				return other.Key().Name == name && other.Action() == changeset.Delete
			}) {
				swaps[name] = g
			}
		}
	}
	return swaps
}

// failSwapsOverUnseenSets reads the names of the swaps. A write can require the known types to be
// absent there, but one message cannot list all 65,535. If the read is refused, the swaps are left to
// their own conditions, as a key that may write need not have the right to transfer the zone.
func (c *call) failSwapsOverUnseenSets(listed *listing) {
	swaps := c.swaps()
	var wholeNames []changeset.Key
	for name := range swaps {
		wholeNames = append(wholeNames, changeset.Key{Name: name})
	}
	var live liveSets
	var err error
	if listed != nil {
		live = atNames(listed.byName, wholeNames)
	} else if len(swaps) > 0 {
		live, err = c.client.readBack(c.ctx, c.snapshot, wholeNames)
	}
	c.client.writer.tell(func(z *sched.Zone) {
		for name := range swaps {
			if err != nil && !isRefusedForGood(err) {
				z.End(c.offer, changeset.Key{Name: name, Type: changeset.CNAME}, sched.Skipped, fmt.Errorf("not sent: %w", err))
			}
		}
		const rrsig, nsec = 46, 47 // which a signer keeps beside a CNAME too
		for key := range live {
			if g := swaps[key.Name]; err == nil && g != nil && !slices.Contains(g.Keys(), key) && key.Type != rrsig && key.Type != nsec {
				z.End(c.offer, changeset.Key{Name: key.Name, Type: changeset.CNAME}, sched.Rejected,
					&Error{Kind: ErrConflict, Err: fmt.Errorf("the CNAME would displace %s, which the plan does not know of", key)})
			}
		}
	})
}

// growth returns the number of sets that the call would add to the zone.
func (c *call) growth() (growth int) {
	if c.client.info.Quota == nil {
		return 0
	}
	c.client.writer.mu.Lock()
	defer c.client.writer.mu.Unlock()
	for g := range c.offer.Open() {
		growth += sched.Growth(g.Changes)
	}
	return growth
}

// failWhatHasNoRoom refuses a plan's creations together, so that half of them do not fill the zone.
// A controller's sources have nothing to do with each other, so their new sets take what room there
// is. Only the markers of sets that it adopts are refused together.
func (c *call) failWhatHasNoRoom() {
	growth := c.growth()
	if !c.client.room.isInQuestion(growth) {
		return
	}
	sets, limit := c.client.readRoom(c.ctx)
	if limit == 0 || sets+growth <= limit {
		return
	}
	full := &Error{Kind: ErrZoneFull, Err: fmt.Errorf("the plan adds %d sets, markers included, to the %d that the zone has, and its quota is %d", growth, sets, limit)}
	c.client.writer.tell(func(z *sched.Zone) {
		z.NoRoom(c.offer, func(g *changeset.Group) bool {
			return !c.offer.Stands || !slices.ContainsFunc(g.Changes, func(change changeset.Change) bool { return !change.Key().IsMarker() })
		}, full)
	})
}

// room is what a client believes of its zone's quota. It only says when to ask the backend, and
// never refuses a plan itself.
type room struct {
	mu sync.Mutex
	// limit is zero if there is none, or it cannot be read. IsRead says that it is not just the default.
	sets, limit int
	isRead      bool
	// wasFull says that a write has met the quota since it was last read.
	wasFull bool
}

func (r *room) isInQuestion(growth int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	limit := r.limit
	if !r.isRead {
		limit -= limit / 10 // others may have added sets unseen
	}
	return growth > 0 && (r.wasFull || limit > 0 && r.sets+growth > limit)
}

func (r *room) noteListing(sets int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sets = sets
}

func (r *room) noteReply(batch changeset.Batch, reply sched.Reply) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.wasFull = r.wasFull || reply.Class == sched.Full
	for i := 0; reply.Class == sched.Landed && i < len(batch); i++ {
		r.sets += sched.Growth(batch[i].Changes)
	}
}

// readRoom returns a limit of zero if it is not known.
func (c *Client) readRoom(ctx context.Context) (sets, limit int) {
	var err error
	if quota := c.info.Quota; quota.Read == nil {
		var all []changeset.RRSet
		all, err = c.List(ctx)
		sets, limit = len(all), quota.Limit
	} else {
		err = c.retryRead(ctx, ReadRequest, func(ctx context.Context) (err error) {
			sets, limit, err = quota.Read(ctx)
			return err
		})
	}
	c.room.mu.Lock()
	defer c.room.mu.Unlock()
	switch {
	case err == nil:
		c.room.sets, c.room.limit, c.room.isRead, c.room.wasFull = sets, limit, true, false
		return sets, limit
	case !classify(err).MayPass():
		c.room.limit, c.room.wasFull = 0, false
	}
	return 0, 0
}
