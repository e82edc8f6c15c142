package provider_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/clouddns"
	"github.com/dnsbatch/dnsbatch/provider/clouddns/clouddnstest"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
	"github.com/dnsbatch/dnsbatch/rfc2136"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

func sharing(owner string) changeset.Policy {
	return changeset.Policy{Owner: owner, Share: true, Prune: &changeset.Prune{}}
}

// A commons is one zone, for which each owner makes a client of its own.
type commons struct {
	t          *testing.T
	backend    provider.Backend
	newLimiter func() *provider.Limiter
	requests   atomic.Int64
}

func onSimulator(t *testing.T) *commons {
	server := route53test.New(nil)
	server.CreateZone(zone.String(), nil)
	backend, err := route53.Open(t.Context(), server.Client(), zone.String(), nil)
	require.NoError(t, err)
	return &commons{t: t, backend: backend, newLimiter: route53.NewLimiter}
}

func onCloudDNS(t *testing.T) *commons {
	server := clouddnstest.New(nil)
	server.CreateZone(zone.String(), nil)
	backend, err := clouddns.Open(t.Context(), server.Client(), clouddnstest.Project, zone.String(), nil)
	require.NoError(t, err)
	return &commons{t: t, backend: backend, newLimiter: clouddns.NewLimiter}
}

func onServer(t *testing.T, kind rfc2136test.Kind) *commons {
	server, err := rfc2136test.Start(t.Context(), kind, nil)
	if errors.Is(err, rfc2136test.ErrNotInstalled) && os.Getenv("DNSBATCH_REQUIRE_TOOLS") == "" {
		t.Skip(err)
	}
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	key, err := rfc2136.ParseKey(server.Key())
	require.NoError(t, err)
	backend, err := rfc2136.New(server.Addr(), server.Zone(), &rfc2136.Options{Key: key, Dial: server.Dial})
	require.NoError(t, err)
	return &commons{t: t, backend: backend, newLimiter: rfc2136.NewLimiter}
}

func inMemory(t *testing.T) *commons {
	return &commons{t: t, backend: providertest.NewMemory(zone, nil), newLimiter: func() *provider.Limiter { return &provider.Limiter{} }}
}

func (c *commons) client() *provider.Client {
	client, err := provider.NewClient(c.backend, c.newLimiter(), &provider.Options{OnRequest: func(provider.RequestEvent) { c.requests.Add(1) }})
	require.NoError(c.t, err)
	return client
}

func (c *commons) sync(owner string, desired ...changeset.RRSet) error {
	client := c.client()
	plan, err := client.Plan(c.t.Context(), desired, sharing(owner))
	if err == nil {
		_, err = client.Apply(c.t.Context(), plan, nil)
	}
	return err
}

// served leaves out the markers and the apex.
func (c *commons) served() (sets []changeset.RRSet) {
	all, err := c.client().List(c.t.Context())
	require.NoError(c.t, err)
	for _, set := range all {
		if !set.Key().IsMarker() && set.Key().Name != zone {
			sets = append(sets, set)
		}
	}
	return sets
}

// sharesOf gives each of that many names two addresses for each of the owners from first to last.
func sharesOf(first, last, names int) (sets []changeset.RRSet) {
	var addresses []string
	for owner := first; owner <= last; owner++ {
		addresses = append(addresses, fmt.Sprintf("10.0.%d.1", owner), fmt.Sprintf("10.0.%d.2", owner))
	}
	for n := range names {
		sets = append(sets, changeset.Must(changeset.New(fmt.Sprintf("svc-%d.example.com", n), changeset.A, 60, addresses...)))
	}
	return sets
}

// playW11 returns the requests of ten owners who share 200 names, and of one who then leaves.
func (c *commons) playW11(atOnce bool) int {
	if limiter := c.newLimiter(); !atOnce { // or else each would start with a full bucket, and be throttled
		c.newLimiter = func() *provider.Limiter { return limiter }
	}
	var owners sync.WaitGroup
	for n := range 10 {
		owners.Go(func() { assert.NoError(c.t, c.sync(fmt.Sprint("cluster-", n), sharesOf(n, n, 200)...)) })
		if !atOnce {
			owners.Wait()
		}
	}
	owners.Wait()
	_, err := c.client().Purge(c.t.Context(), "cluster-9", nil)
	require.NoError(c.t, err)
	requests := int(c.requests.Load())
	require.Equal(c.t, inOrder(sharesOf(0, 8, 200)), inOrder(c.served()))
	return requests
}

// The benchmarks publish the rows that this logs.
func TestTenOwnersShareTheSameNames(t *testing.T) {
	if testing.Short() {
		t.Skip("it is long")
	}
	compare := func(t *testing.T, name string, start func() *commons) {
		inTurn, atOnce := start().playW11(false), start().playW11(true)
		t.Logf("row: %s | %d | %d | %.1f", name, inTurn, atOnce, float64(atOnce)/float64(inTurn))
		assert.LessOrEqual(t, atOnce, 3*inTurn)
	}
	synctest.Test(t, func(t *testing.T) { compare(t, "Route 53", func() *commons { return onSimulator(t) }) })
	synctest.Test(t, func(t *testing.T) { compare(t, "Cloud DNS", func() *commons { return onCloudDNS(t) }) })
	for _, kind := range []rfc2136test.Kind{rfc2136test.BIND, rfc2136test.Knot, rfc2136test.PowerDNS} {
		t.Run(kind.String(), func(t *testing.T) {
			t.Parallel()
			compare(t, kind.String(), func() *commons { return onServer(t, kind) })
		})
	}
}

func TestASetThatIsFullStaysUsable(t *testing.T) {
	for _, tt := range []struct {
		fit   int
		start func(*testing.T) *commons
	}{{100, onSimulator}, {50, onCloudDNS}, {176, func(t *testing.T) *commons { return onServer(t, rfc2136test.InProcess) }}} {
		synctest.Test(t, func(t *testing.T) {
			c, fit := tt.start(t), tt.fit
			owners, err := 0, error(nil)
			for ; err == nil; owners++ {
				err = c.sync(fmt.Sprintf("%036d", owners), sharesOf(owners, owners, 1)...)
			}
			require.ErrorIs(t, err, changeset.ErrTooLarge)
			require.ErrorContains(t, err, "the shared set would pass a limit")
			require.Equal(t, fit, owners-1)
			require.Equal(t, inOrder(sharesOf(0, fit-1, 1)), inOrder(c.served()))
			require.NoError(t, c.sync(fmt.Sprintf("%036d", 0), sharesOf(1, 1, 1)...))
			require.Equal(t, inOrder(sharesOf(1, fit-1, 1)), inOrder(c.served()))
		})
	}
}

func TestValueEditsChangeOnlyTheOwnersShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := inMemory(t)
		var owners sync.WaitGroup
		for n := range 8 {
			client := c.client()
			for _, address := range []string{"192.0.2.100", fmt.Sprint("192.0.2.", n)} {
				owners.Go(func() {
					assert.NoError(t, client.AddValues(t.Context(), a("www", address), sharing(fmt.Sprint("o", n)), nil))
				})
			}
		}
		owners.Wait()
		all := c.served()[0]
		require.Len(t, all.Values(), 9)
		for n := range 8 {
			require.Len(t, c.served()[0].Values(), 9-n)
			require.NoError(t, c.client().RemoveValues(t.Context(), all, sharing("stranger"), nil))
			require.NoError(t, c.client().RemoveValues(t.Context(), all, sharing(fmt.Sprint("o", n)), nil))
		}
		left, err := c.client().List(t.Context())
		require.NoError(t, err)
		assert.Empty(t, left)
	})
}

func TestASavedPlanIsJoinedToLaterShares(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := onSimulator(t)
		client, alias := c.client(), changeset.Must(route53.Alias("alias.example.com", changeset.A, route53.AliasTarget{Name: "svc-0.example.com"}))
		plan, err := client.Plan(t.Context(), append(sharesOf(0, 0, 2), alias), sharing("blue"))
		require.NoError(t, err)
		data, err := json.Marshal(plan)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(data, &plan))
		require.NoError(t, c.sync("green", sharesOf(1, 1, 2)...))

		var done []int
		report, err := client.Apply(t.Context(), plan, &provider.ApplyOptions{Progress: func(p provider.Progress) { done = append(done, p.Done) }})
		require.NoError(t, err)
		assert.IsNonDecreasing(t, done)
		assert.Equal(t, inOrder(sharesOf(0, 1, 2)), inOrder(c.served()[1:]))

		back, err := client.PlanUndo(t.Context(), provider.Journal{Plan: plan, Results: report.Results})
		require.NoError(t, err)
		_, err = client.Apply(t.Context(), back, nil)
		require.NoError(t, err)
		assert.Equal(t, inOrder(sharesOf(1, 1, 2)), inOrder(c.served()))
	})
}

func TestAShareThatWasInPlaceBesideLaterOnesIsNotUndone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := onSimulator(t)
		client := c.client()
		plan, err := client.Plan(t.Context(), sharesOf(0, 0, 1), sharing("blue"))
		require.NoError(t, err)
		require.NoError(t, c.sync("blue", sharesOf(0, 0, 1)...))
		require.NoError(t, c.sync("green", sharesOf(1, 1, 1)...))
		report, err := client.Apply(t.Context(), reloaded(t, plan), nil)
		require.NoError(t, err)

		back, err := client.PlanUndo(t.Context(), provider.Journal{Plan: plan, Results: report.Results})
		require.NoError(t, err)
		assert.Equal(t, changeset.Summary{Held: 1}, back.Summary())
	})
}

func TestALostReplyIsSettledAlthoughOthersHaveWrittenSince(t *testing.T) {
	for _, lands := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			c, faults := inMemory(t), 0
			others := &commons{t: t, backend: c.backend, newLimiter: c.newLimiter}
			c.backend = providertest.NewFaulty(c.backend, func(_ context.Context, r providertest.Request) providertest.Fault {
				switch {
				case r.Submit != nil && faults == 0:
					faults++
					return providertest.Fault{LoseReply: lands, Err: errors.New("no reply")}
				case faults == 1:
					faults++
					assert.NoError(t, others.sync("green", sharesOf(1, 1, 1)...))
				}
				return providertest.Fault{}
			})
			require.NoError(t, c.sync("blue", sharesOf(0, 0, 1)...))
			assert.Equal(t, inOrder(sharesOf(0, 1, 1)), inOrder(c.served()))
		})
	}
}

func TestAConflictThatNoReadExplainsFailsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, desired := newRig(t, nil, nil, nil), sharesOf(0, 0, 10)
		r.refuse(provider.ErrConflict, desired[3])
		report, err := r.sync(desired, sharing("blue"))
		require.ErrorIs(t, err, provider.ErrConflict)
		assert.Equal(t, 9, report.Count(provider.Applied))
		assert.Equal(t, 1, report.Count(provider.Failed))
	})
}

func (c *commons) plan(p changeset.Policy, desired ...changeset.RRSet) changeset.Changeset {
	plan, err := c.client().Plan(c.t.Context(), desired, p)
	require.NoError(c.t, err)
	return plan
}

// What gives up a set's last marker and keeps its values is no withdrawal of a share.
func TestALateReleaseOrUndoDeletesNothing(t *testing.T) {
	for _, isUndo := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			c, adopting := onCloudDNS(t), sharing("blue")
			client, ctx := c.client(), t.Context()
			_, err := client.Apply(ctx, c.plan(changeset.Policy{}, sharesOf(0, 0, 1)...), nil)
			require.NoError(t, err)
			adopting.Adopt = true
			adoption := c.plan(adopting, sharesOf(0, 0, 1)...)
			report, err := client.Apply(ctx, adoption, nil)
			require.NoError(t, err)
			plan, err := client.PlanRelease(ctx, "blue")
			require.NoError(t, err)

			require.NoError(t, c.sync("green", sharesOf(1, 1, 1)...))
			if isUndo {
				plan, err = client.PlanUndo(ctx, provider.Journal{Plan: adoption, Results: report.Results})
				require.NoError(t, err)
			}
			_, err = client.Apply(ctx, plan, nil)
			require.ErrorIs(t, err, changeset.ErrConflict)
			assert.Equal(t, inOrder(sharesOf(0, 1, 1)), inOrder(c.served()))
		})
	}
}

func TestValueEditsStartFromAnAdoptedShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, heir := inMemory(t), sharing("new")
		heir.AdoptFrom = []string{"old"}
		require.NoError(t, c.sync("other", sharesOf(0, 0, 2)...))
		require.NoError(t, c.sync("old", sharesOf(1, 1, 2)...))
		require.NoError(t, c.client().AddValues(t.Context(), sharesOf(2, 2, 1)[0], heir, nil))
		require.ErrorIs(t, c.client().RemoveValues(t.Context(), sharesOf(1, 1, 2)[1], heir, nil), changeset.ErrNotOwned)
		assert.Equal(t, inOrder(append(sharesOf(0, 2, 1), sharesOf(0, 1, 2)[1])), inOrder(c.served()))
	})
}

func TestARepairOfAShareThatHasGoneFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := inMemory(t)
		require.NoError(t, c.sync("blue", sharesOf(0, 0, 1)...))
		require.NoError(t, c.sync("green", sharesOf(1, 1, 1)...))
		c.backend.(*providertest.Memory).Put(sharesOf(1, 1, 1)...)
		repair := c.plan(sharing("blue"), sharesOf(0, 0, 1)...)
		_, err := c.client().Purge(t.Context(), "blue", nil)
		require.NoError(t, err)
		_, err = c.client().Apply(t.Context(), repair, nil)
		require.ErrorIs(t, err, changeset.ErrConflict)
	})
}
