package reconcile_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
	"github.com/dnsbatch/dnsbatch/route53"
)

// randomSet returns one of few sets, which conflict with each other in every way.
// Route 53 can store them all.
func randomSet(rng *rand.Rand) changeset.RRSet {
	names := []string{"a", "b", "c", "d", "e", "ns.d", "x.d"}
	name, other := names[rng.IntN(len(names))], names[rng.IntN(len(names))]+".example.com"
	routed := func(routing route53.Routing) changeset.RRSet {
		return changeset.Must(route53.Routed(a(name, rng.IntN(2)), strconv.Itoa(rng.IntN(3)), routing))
	}
	alias := changeset.Must(route53.Alias(name+".example.com", changeset.A, route53.AliasTarget{Name: other}))
	choices := []changeset.RRSet{
		a(name, 0), a(name, 1), alias, alias, routed(route53.Weighted(1)), routed(route53.MultiValue()),
		record(name, changeset.AAAA, "2001:db8::1"), record(name, changeset.CNAME, "lb.example.net"), record(name, changeset.TXT, "x"),
		record("d", changeset.NS, other), record("e", changeset.NS, other),
		record("d", changeset.DS, "1 13 2 "+strings.Repeat("ab", 32)),
	}
	return choices[rng.IntN(len(choices))]
}

// lenient stores whatever it is sent, under Route 53's rules for planning, so that
// the planner alone decides.
type lenient struct {
	*providertest.Memory
	rules changeset.Rules
}

func (l lenient) Info() provider.Info { return provider.Info{Zone: zone, Rules: l.rules} }

// A comparison runs a reconciler beside Client.Diff of the whole zone.
type comparison struct {
	t      *testing.T
	rng    *rand.Rand
	memory *providertest.Memory
	client *provider.Client
	policy changeset.Policy
	wanted map[changeset.Key]changeset.RRSet
}

func (c *comparison) desired() []changeset.RRSet { return slices.Collect(maps.Values(c.wanted)) }

// fill has several owners write to the zone, and wants what "me" wrote.
func (c *comparison) fill() {
	for range 16 {
		writer := []changeset.Policy{me, me, me, {}, {Owner: "them", MarkerParent: a("meta", 0).Key().Name}}[c.rng.IntN(5)]
		set := randomSet(c.rng)
		plan, err := c.client.Plan(c.t.Context(), []changeset.RRSet{set}, writer)
		require.NoError(c.t, err)
		if _, err = c.client.Apply(c.t.Context(), plan, nil); err == nil && writer.Owner == me.Owner {
			c.wanted[set.Key()] = set
		}
	}
}

// edit changes what is wanted, and returns the names at which it did.
func (c *comparison) edit() map[changeset.Name]bool {
	before := maps.Clone(c.wanted)
	for _, key := range slices.SortedFunc(maps.Keys(before), changeset.Key.Compare) {
		if c.rng.IntN(4) == 0 {
			delete(c.wanted, key)
		}
	}
	for range c.rng.IntN(4) {
		set := randomSet(c.rng)
		c.wanted[set.Key()] = set
	}
	edited := map[changeset.Name]bool{}
	for _, set := range slices.Concat(c.desired(), slices.Collect(maps.Values(before))) {
		if key := set.Key(); !before[key].Equal(c.wanted[key]) {
			edited[key.Name] = true
		}
	}
	return edited
}

// compare makes one edit. It reports false once the delete guard has had a say,
// since the reconciler remembers that and Diff does not.
func (c *comparison) compare(r running) (mayGoOn bool) {
	edited := c.edit()
	policy := c.policy
	// A key that was held before waits for its retry, unless its name is edited.
	waiting, wasWanted := map[changeset.Key]bool{}, map[changeset.Key]bool{}
	for _, k := range r.Status("s").Keys {
		wasWanted[k.Key] = true
		waiting[k.Key] = k.State == reconcile.Failed && !edited[k.Key.Name]
	}
	policy.Keep = func(key changeset.Key) bool { return waiting[key] }
	policy.DeleteGuard = c.holdOnlyDeletions
	current := c.memory.Sets()
	plan, err := c.client.Diff(current, c.desired(), policy)
	require.NoError(c.t, err)

	r.Set("s", c.desired()...)
	elapse(time.Second)
	context := fmt.Sprintf("current: %v\ndesired: %v\nplan:\n%s", current, c.desired(), plan)
	if c.guardObjects(current, policy) && c.hasNewKeys(plan, wasWanted) {
		return false // the reconciler judges again once the new keys have their results
	}
	require.Equal(c.t, contentsAfter(current, plan), contentsAfter(c.memory.Sets(), changeset.Changeset{}), context)

	failed := map[changeset.Key]error{}
	for _, k := range r.Status("s").Keys {
		if k.State != reconcile.Synced && !waiting[k.Key] {
			failed[k.Key] = k.Err
		}
	}
	for _, h := range plan.Held() {
		// An unmarked set that was to be replaced is in no source's status.
		_, isWanted := c.wanted[h.Key]
		if errors.Is(h.Err, changeset.ErrGuarded) {
			require.ErrorIs(c.t, failed[h.Key], changeset.ErrGuarded, "%s\n%s", h.Key, context)
		} else if isWanted || wasWanted[h.Key] {
			require.EqualError(c.t, failed[h.Key], h.Err.Error(), "%s\n%s", h.Key, context)
		}
		delete(failed, h.Key)
	}
	require.Empty(c.t, failed, context)
	return c.policy.Prune.Force || plan.Summary().Delete == 0 && len(plan.Held()) == 0
}

// holdOnlyDeletions is the guard of a reconciler, whose updates come from sources of their own and go on.
func (c *comparison) holdOnlyDeletions(p changeset.Pruning) (held []changeset.Held) {
	if err := c.policy.Prune.Check(len(p.Deleted), p.InScope); err != nil {
		for _, key := range p.Deleted {
			held = append(held, changeset.Held{Key: key, Err: err})
		}
	}
	return held
}

func (c *comparison) hasNewKeys(plan changeset.Changeset, wasWanted map[changeset.Key]bool) bool {
	return slices.ContainsFunc(c.desired(), func(set changeset.RRSet) bool { return !wasWanted[set.Key()] }) ||
		slices.ContainsFunc(plan.Changes(), func(change changeset.Change) bool { return change.Old().IsZero() })
}

// guardObjects also sees the deletions that a plan goes on to hold for other reasons.
func (c *comparison) guardObjects(current []changeset.RRSet, policy changeset.Policy) (objects bool) {
	policy.DeleteGuard = func(p changeset.Pruning) []changeset.Held {
		objects = objects || policy.Prune.Check(len(p.Deleted), p.InScope) != nil
		return nil
	}
	_, err := c.client.Diff(current, c.desired(), policy)
	require.NoError(c.t, err)
	return objects
}

// contentsAfter describes a zone once plan has landed, less the markers' generations.
func contentsAfter(current []changeset.RRSet, plan changeset.Changeset) map[changeset.Key]string {
	contents := map[changeset.Key]string{}
	put := func(key changeset.Key, set changeset.RRSet) {
		if marker, ok := set.Marker(); ok {
			contents[key] = marker.Owner
		} else if set.IsZero() {
			delete(contents, key)
		} else {
			contents[key] = set.String()
		}
	}
	for _, set := range current {
		put(set.Key(), set)
	}
	for _, change := range plan.Changes() {
		put(change.Key(), change.New())
	}
	return contents
}

var comparisons = flag.Uint64("comparisons", 500, "the number of random zones on which to compare passes with Client.Diff")

func TestAPassDecidesAsADiffOfTheWholeZone(t *testing.T) {
	if testing.Short() {
		t.Skip("it is long")
	}
	rules := onRoute53(t, "example.com").client.Rules()
	for seed := range *comparisons {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := comparison{
					t: t, rng: rand.New(rand.NewPCG(seed, 0)), memory: providertest.NewMemory(zone, nil),
					policy: changeset.Policy{Owner: me.Owner, Adopt: seed%2 == 0, AdoptReplaced: seed%4 == 0},
					wanted: map[changeset.Key]changeset.RRSet{},
				}
				c.policy.Prune = &changeset.Prune{AllowedCount: 1, Force: seed%3 > 0}
				c.client = clientOf(t, lenient{c.memory, rules}, &provider.Limiter{})
				c.fill()
				r := start(t, c.policy, &reconcile.Options{MinBackoff: time.Hour}, c.client)
				r.Set("s", c.desired()...)
				r.Ready()
				elapse(time.Second)
				for range 6 {
					if !c.compare(r) {
						break
					}
				}
			})
		})
	}
}

func TestWeightedSetsBecomeFailoverSetsAsInAPlan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := onRoute53(t, "example.com")
		r := start(t, me, nil, z.client)
		r.Ready()
		sibling := func(n int, routing route53.Routing) changeset.RRSet {
			return changeset.Must(route53.Routed(a("api", n), strconv.Itoa(n), routing))
		}
		var weighted []changeset.RRSet
		for n := range 13 {
			weighted = append(weighted, sibling(n, route53.Weighted(1)))
		}
		r.Set("s", weighted...)
		r.requireSynced("s")
		r.Set("s", sibling(0, route53.Failover("PRIMARY")), sibling(1, route53.Failover("SECONDARY")))
		r.requireSynced("s")
		assert.Len(t, z.Sets(z.id), 2+2*2, "the SOA, the NS, and two sets with their markers")
	})
}
