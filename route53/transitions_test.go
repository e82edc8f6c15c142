package route53_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

func TestEachTransitionIsOneRequest(t *testing.T) {
	pair := func(ttl uint32, blue, green route53.Routing) []changeset.RRSet {
		return []changeset.RRSet{routed(withTTL(a("api"), ttl), "blue", blue), routed(withTTL(a("api"), ttl), "green", green)}
	}
	primary, secondary := route53.Failover("PRIMARY"), route53.Failover("SECONDARY")
	for _, p := range []changeset.Policy{{}, {Overwrite: true}, {Owner: "me"}} {
		p.Prune = &changeset.Prune{}
		h := newHosted(t)
		for step, want := range [][]changeset.RRSet{
			{a("api")},
			pair(60, route53.Weighted(90), route53.Weighted(10)),
			pair(30, route53.Weighted(90), route53.Weighted(10)),
			pair(30, route53.Latency("us-east-1"), route53.Latency("eu-west-1")),
			pair(30, primary, secondary),
			pair(30, secondary, primary),
			{aliasTo("api", "target")},
			{a("api")},
			{aliasTo("api", "target")},
			{record("api", changeset.CNAME, "lb.example.net")},
		} {
			assert.Equal(t, 1, h.converge(append(want, a("target")), p), "step %d", step)
		}
	}
}

func TestAnotherOwnersSiblingIsAConflict(t *testing.T) {
	h := newHosted(t)
	me := changeset.Policy{Owner: "me", Prune: force.Prune}
	h.converge([]changeset.RRSet{routed(a("api"), "theirs", route53.Weighted(1))}, changeset.Policy{Owner: "them", Prune: force.Prune})
	h.converge([]changeset.RRSet{routed(a("api"), "mine", route53.Weighted(1))}, me)

	for says, want := range map[string]changeset.RRSet{
		"must share a TTL":        routed(withTTL(a("api"), 5), "mine", route53.Weighted(1)),
		"cannot share a name and": routed(a("api"), "mine", route53.Latency("us-east-1")),
		"beside routed sets":      a("api"),
	} {
		plan := h.plan([]changeset.RRSet{want}, me)
		assert.Zero(t, plan.Len())
		require.ErrorIs(t, plan.Held()[0].Err, changeset.ErrConflict)
		require.ErrorContains(t, plan.Held()[0].Err, says)
		require.ErrorContains(t, plan.Held()[0].Err, `its owner is "them"`)
	}
	h.converge(nil, me)
	assert.Len(t, h.stored(), 2)
}

func TestTheGuardHoldsANewWeightAndNoRoutingSwap(t *testing.T) {
	h := newHosted(t)
	h.converge([]changeset.RRSet{routed(a("api"), "blue", route53.Weighted(1)), routed(a("api"), "green", route53.Weighted(1))}, force)
	strict := changeset.Policy{Prune: &changeset.Prune{AllowedShare: -1, AllowedCount: -1}}

	heavier := routed(a("api"), "blue", route53.Weighted(2))
	assert.Equal(t, changeset.Summary{Held: 2}, h.plan([]changeset.RRSet{heavier}, strict).Summary())
	assert.Equal(t, 1, h.converge([]changeset.RRSet{routed(a("api"), "blue", route53.Latency("us-east-1"))}, strict), "a routing swap is exempt from the guard")
}

func TestAZonesFirstMarkerArrivesBetweenPages(t *testing.T) {
	h := newHosted(t)
	h.converge(each(400, a), force)
	late, pages := h.plan([]changeset.RRSet{a("www")}, changeset.Policy{Owner: "them"}), 0
	h.server.Intercept(func(ctx context.Context, r route53test.Request) *route53test.Fault {
		if r.Action != route53test.ListResourceRecordSets {
			return nil
		}
		if pages++; pages == 2 {
			_, err := h.Apply(ctx, late, nil)
			require.NoError(t, err)
		}
		return nil
	})
	assert.Empty(t, h.plan(each(400, a), force).String())
	assert.Equal(t, 3, pages)
}

func TestAnAliasChainAcrossBatches(t *testing.T) {
	chain := []changeset.RRSet{a("h2500")}
	for i := range 2500 {
		chain = append(chain, aliasTo(fmt.Sprint("h", i), fmt.Sprint("h", i+1)))
	}
	h := newHosted(t)
	assert.Equal(t, 3, h.converge(chain, force))
	assert.Equal(t, 3, h.converge(nil, force))

	plan := h.plan([]changeset.RRSet{aliasTo("a", "b"), aliasTo("b", "a")}, force)
	require.Len(t, plan.Held(), 2)
	require.ErrorContains(t, plan.Held()[0].Err, "loop")
}

func randomState(rng *rand.Rand) []changeset.RRSet {
	var sets []changeset.RRSet
	var targets []string
	plainOrAlias := func(name string, ttl uint32) changeset.RRSet {
		if targets != nil && rng.IntN(2) == 0 {
			return aliasTo(name, targets[rng.IntN(len(targets))])
		}
		return withTTL(record(name, changeset.A, fmt.Sprint("192.0.2.", rng.IntN(2))), ttl)
	}
	for _, n := range rng.Perm(6) {
		name, ttl, slots := fmt.Sprint("n", n), uint32(rng.IntN(2)), rng.Perm(2)
		switch kind := rng.IntN(9); kind {
		case 0:
			continue
		case 1:
			sets = append(sets, record(name, changeset.CNAME, fmt.Sprintf("c%d.example.net", ttl)))
			continue
		case 2, 3, 4:
			sets = append(sets, plainOrAlias(name, ttl))
		default:
			for i, id := range rng.Perm(3)[:1+rng.IntN(2)] {
				sets = append(sets, routed(plainOrAlias(name, ttl), fmt.Sprint(id), []route53.Routing{
					route53.Weighted(rng.IntN(2)), route53.Weighted(1),
					route53.Latency([]types.ResourceRecordSetRegion{"us-east-1", "eu-west-1"}[slots[i]]),
					route53.Failover([]types.ResourceRecordSetFailover{"PRIMARY", "SECONDARY"}[slots[i]]),
				}[kind-5]))
			}
		}
		if targets = append(targets, name); rng.IntN(3) == 0 {
			sets = append(sets, text(name, fmt.Sprint(ttl)))
		}
	}
	return sets
}

func TestRandomWalk(t *testing.T) {
	if testing.Short() {
		t.Skip("it is long")
	}
	for seed := range uint64(120) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rng, h := rand.New(rand.NewPCG(seed, 0)), newHosted(t)
			p := changeset.Policy{Prune: force.Prune, Overwrite: seed%2 == 0}
			if seed%3 == 0 {
				p.Owner = "me"
			}
			for range 6 {
				want := randomState(rng)
				h.shrinkBatches(h.plan(want, p), rng.IntN(3)*6)
				before := namesIn(h.stored())
				h.server.Observe(func(route53test.Request) {
					now := namesIn(h.stored())
					for _, set := range want {
						name := set.Key().Name.String()
						assert.True(t, now[name] || !before[name], "%s is empty in between", name)
					}
				})
				h.converge(want, p)
				h.shrinkBatches(changeset.Changeset{}, 1000)
			}
		})
	}
}

// shrinkBatches reopens the zone with room for the plan's largest group and extra.
func (h *hosted) shrinkBatches(plan changeset.Changeset, extra int) {
	open := func(records int) *route53.Backend {
		backend, err := route53.Open(h.t.Context(), h.server.Client(), "example.com", &route53.Options{Limits: changeset.Cost{Records: records}})
		require.NoError(h.t, err)
		return backend
	}
	sizer, sizes := open(0).Info().Rules.Sizer, []int{1}
	for _, g := range plan.Groups() {
		sizes = append(sizes, sizer.Cost(g).Records)
	}
	var err error
	h.Client, err = provider.NewClient(open(slices.Max(sizes)+extra), &provider.Limiter{}, nil)
	require.NoError(h.t, err)
}

func TestAnEditKeepsAnAliasTargetInAZoneOfSeveralPages(t *testing.T) {
	h := newHosted(t)
	h.converge(append(each(700, a), a("target"), aliasTo("www", "target")), force)
	require.ErrorIs(t, h.RemoveValues(t.Context(), a("target"), changeset.Policy{}, nil), changeset.ErrProtected)
	plan, err := h.PlanEdits(t.Context(), new(changeset.Builder).RemoveKey(a("target").Key()), changeset.Policy{})
	require.NoError(t, err)
	assert.Equal(t, changeset.Summary{Held: 1}, plan.Summary())
	require.NoError(t, h.RemoveValues(t.Context(), each(1, a)[0], changeset.Policy{}, nil))
}
