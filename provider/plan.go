package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/sched"
)

// Plan reads the zone and returns the changes that give it the desired sets,
// as far as p allows. It writes nothing. Held keys are part of the plan, not
// an error.
//
// A server that is behind its primary could make a change seem needless. Plan waits up to 30
// seconds for it to catch up, and then fails.
func (c *Client) Plan(ctx context.Context, desired []changeset.RRSet, p changeset.Policy) (changeset.Changeset, error) {
	if err := c.checkPolicy(p); err != nil {
		return changeset.Changeset{}, err
	}
	for attempt, start := 1, time.Now(); ; attempt++ {
		listing, err := c.list(ctx, ListRequest{}, nil)
		if err != nil {
			return changeset.Changeset{}, err
		}
		plan, err := c.planOn(ctx, listing, desired, p)
		if err != nil || !c.info.Confirms {
			return plan, err
		}
		isBehind, err := c.isBehind(ctx, listing.Page, desired, plan)
		if isBehind {
			err = c.letCatchUp(ctx, attempt, start)
		}
		if err != nil {
			return changeset.Changeset{}, fmt.Errorf("reading zone %s: %w", c.Zone(), err)
		}
		if !isBehind {
			return plan, nil
		}
	}
}

// isBehind reports whether the primary lacks what plan takes on trust. If it has the listing's SOA,
// that does for all. If not, that proves nothing: a server that signs inline, or rewrites serials,
// never serves the SOA that it stores.
func (c *Client) isBehind(ctx context.Context, listing Page, desired []changeset.RRSet, plan changeset.Changeset) (bool, error) {
	trusted, soa := c.takenOnTrust(listing, desired, plan), changeset.Key{Name: c.Zone(), Type: changeset.SOA}
	if i := slices.IndexFunc(listing.Sets, func(set changeset.RRSet) bool { return set.Key() == soa }); i >= 0 && trusted != nil {
		if differs, err := c.lacksAny(ctx, []fact{{soa, listing.Sets[i]}}); !differs {
			return false, err
		}
	}
	return c.lacksAny(ctx, trusted)
}

// takenOnTrust returns the desired keys' sets and markers that plan leaves as they were listed. The
// conditions of its writes check the others.
func (c *Client) takenOnTrust(listing Page, desired []changeset.RRSet, plan changeset.Changeset) (unchanged []fact) {
	// A zone that is being loaded has few of the desired sets, so only keys with a set or a marker are kept track of.
	isTrusted := make(map[changeset.Key]bool, len(listing.Sets))
	for _, set := range listing.Sets {
		marker, _ := set.Marker()
		isTrusted[cmp.Or(marker.Key, set.Key())] = false
	}
	for _, set := range desired {
		if _, isListed := isTrusted[set.Key()]; isListed {
			isTrusted[set.Key()] = true
		}
	}
	for _, change := range plan.Changes() {
		delete(isTrusted, change.Key())
	}
	for _, key := range listing.Unconfirmable {
		delete(isTrusted, key)
	}
	for _, set := range listing.Sets {
		marker, isMarker := set.Marker()
		if isMarker && isTrusted[marker.Key] || isTrusted[set.Key()] && (changeset.Policy{ApexNS: true}).CheckManaged(c.Zone(), set) == nil {
			unchanged = append(unchanged, fact{set.Key(), set})
		}
	}
	return unchanged
}

func (c *Client) planOn(ctx context.Context, listing joinedPages, desired []changeset.RRSet, p changeset.Policy) (changeset.Changeset, error) {
	current := listing.Sets
	plan, err := c.Diff(current, desired, p)
	if err != nil || !listing.isPieced {
		return plan, err
	}
	missed, err := c.missedBetweenPages(ctx, current, plan, p)
	switch {
	case err != nil:
		return changeset.Changeset{}, err
	case len(missed) == 0:
		return plan, nil
	}
	return c.Diff(append(current, missed...), desired, p)
}

// Diff is [Client.Plan] against sets that the caller has already read, as from
// a [Snapshot]. It makes no request.
func (c *Client) Diff(current, desired []changeset.RRSet, p changeset.Policy) (changeset.Changeset, error) {
	if err := c.checkPolicy(p); err != nil {
		return changeset.Changeset{}, err
	}
	return changeset.Diff(c.Zone(), current, desired, c.withRules(p))
}

func (c *Client) checkPolicy(p changeset.Policy) error {
	switch {
	case c.backend == nil:
		return errZeroClient
	case !reflect.ValueOf(p.Rules).IsZero():
		return errors.New("leave Policy.Rules zero: a client uses its backend's")
	}
	return p.Validate(c.Zone())
}

// Rules returns the rules under which the client plans, for planning with
// package changeset directly.
func (c *Client) Rules() changeset.Rules {
	rules := c.info.Rules
	rules.BreakGroups = c.options.BreakGroups
	return rules
}

func (c *Client) withRules(p changeset.Policy) changeset.Policy {
	p.Rules = c.Rules()
	return p
}

// PlanEdits is [Client.Plan] for single edits. It reads the names that they concern, and
// lists the zone if that is cheaper or [changeset.Builder.NeedsZone]. A caller who may not list
// the zone does without. Concurrent calls share their reads, each of which starts after the
// call did.
func (c *Client) PlanEdits(ctx context.Context, edits *changeset.Builder, p changeset.Policy) (changeset.Changeset, error) {
	edits = cmp.Or(edits, &changeset.Builder{})
	if err := c.checkPolicy(p); err != nil {
		return changeset.Changeset{}, err
	}
	// The conditions of a write catch a stale read. Nothing does for an edit that seems done.
	leavesNoneOut := func(v view) bool {
		plan, err := edits.Diff(c.Zone(), v.sets(), c.withRules(p))
		s := plan.Summary()
		return err != nil || s.Create+s.Update+s.Delete+s.Held >= edits.Len()
	}
	current, err := c.lookUpConfirmed(ctx, c.lookupFor(edits, p), leavesNoneOut)
	if err != nil {
		return changeset.Changeset{}, err
	}
	return edits.Diff(c.Zone(), current.sets(), c.withRules(p))
}

// PlanPurge plans the deletion of all that owner has in the zone, markers
// included, and of nothing else. No delete guard applies.
func (c *Client) PlanPurge(ctx context.Context, owner string) (changeset.Changeset, error) {
	if owner == "" {
		return changeset.Changeset{}, errors.New("purging needs an owner")
	}
	return c.Plan(ctx, nil, changeset.Policy{Owner: owner, ApexNS: true, Prune: &changeset.Prune{Force: true}})
}

// Purge is [Client.PlanPurge] followed by [Client.Apply].
func (c *Client) Purge(ctx context.Context, owner string, o *ApplyOptions) (Report, error) {
	plan, err := c.PlanPurge(ctx, owner)
	if err != nil {
		return Report{}, err
	}
	return c.Apply(ctx, plan, o)
}

// PlanRelease plans the deletion of all the markers of owner, and of nothing else. Its
// sets stay, and then belong to nobody.
func (c *Client) PlanRelease(ctx context.Context, owner string) (changeset.Changeset, error) {
	if owner == "" {
		return changeset.Changeset{}, errors.New("releasing needs an owner")
	}
	p := changeset.Policy{Owner: owner}
	if err := c.checkPolicy(p); err != nil {
		return changeset.Changeset{}, err
	}
	current, err := c.List(ctx)
	if err != nil {
		return changeset.Changeset{}, err
	}
	return changeset.Release(c.Zone(), current, c.withRules(p))
}

// Release is [Client.PlanRelease] followed by [Client.Apply].
func (c *Client) Release(ctx context.Context, owner string, o *ApplyOptions) (Report, error) {
	plan, err := c.PlanRelease(ctx, owner)
	if err != nil {
		return Report{}, err
	}
	return c.Apply(ctx, plan, o)
}

// An Estimate is what applying a plan takes if nothing goes wrong.
type Estimate struct {
	// Requests is the number of write requests.
	Requests int
	// LeastTime is the shortest time that the rate limits allow.
	LeastTime time.Duration
}

// Estimate packs plan as [Client.Apply] would. It makes no request.
func (c *Client) Estimate(plan changeset.Changeset) Estimate {
	batches, _ := c.split(plan)
	requests, changes := sched.NewOffer(batches, c.info.Rules.Sizer, sched.Terms{}).Unsent()
	return Estimate{requests, c.limiter.leastTime(requests, changes)}
}

func (c *Client) split(plan changeset.Changeset) ([]changeset.Batch, []changeset.Held) {
	return changeset.Split(plan, c.info.Rules.Sizer, &changeset.SplitOptions{BreakGroups: c.options.BreakGroups, Generation: sched.NewGeneration(c.jitter())})
}
