package route53_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

func withQuota(t *testing.T, quota int, onRequest func(*hosted)) *hosted {
	t.Helper()
	h := &hosted{t: t, server: route53test.New(&route53test.Options{Unthrottled: true})}
	h.id = h.server.CreateZone("example.com", &route53test.ZoneOptions{MaxSets: quota})
	backend, err := route53.Open(t.Context(), h.server.Client(), "example.com", nil)
	require.NoError(t, err)
	h.Client, err = provider.NewClient(backend, &provider.Limiter{}, &provider.Options{OnRequest: func(provider.RequestEvent) { onRequest(h) }})
	require.NoError(t, err)
	return h
}

func numbered(prefix string, n int) (sets []changeset.RRSet) {
	for i := range n {
		sets = append(sets, a(fmt.Sprint(prefix, i)))
	}
	return sets
}

// rename has an owner's prune give new names to some of its sets. It returns the write
// requests, and the fewest sets that the zone had meanwhile.
func rename(t *testing.T, quota, owned, renamed int, to string) (requests, fewest int) {
	t.Helper()
	h := withQuota(t, quota, func(h *hosted) { fewest = min(fewest, len(h.stored())) })
	me := changeset.Policy{Owner: "me", Prune: &changeset.Prune{Force: true}}
	h.converge(numbered("old", owned), me)
	fewest = len(h.stored())
	desired := append(numbered(to, renamed), numbered("old", owned)[renamed:]...)
	report, err := h.Apply(t.Context(), h.plan(desired, me), nil)
	require.NoError(t, err)
	require.Zero(t, h.plan(desired, me).Len())
	return report.Requests, fewest
}

func TestARenameInAFullZoneLosesNoName(t *testing.T) {
	for _, c := range []struct{ quota, owned, renamed int }{{504, 251, 251}, {10_000, 4900, 1000}} {
		withRoom, _ := rename(t, 100_000, c.owned, c.renamed, "new")
		requests, fewest := rename(t, c.quota, c.owned, c.renamed, "new")
		t.Logf("%+v: %d requests, and %d with room", c, requests, withRoom)
		assert.Equal(t, 2*c.owned, fewest, c)
		assert.LessOrEqual(t, requests, withRoom+2, c)
	}
}

func TestAFullZoneGivesTheRoomOfItsDeletionsToItsCreations(t *testing.T) {
	h := withQuota(t, 1202, func(*hosted) {})
	h.converge(numbered("old", 1200), force)
	report, err := h.Apply(t.Context(), h.plan(append(numbered("new", 1500), numbered("old", 100)...), force), nil)
	require.ErrorIs(t, err, provider.ErrZoneFull)
	assert.Len(t, h.stored(), 1200)
	assert.Equal(t, 400, report.Count(provider.Failed))
	for _, result := range report.Results {
		assert.True(t, result.Status == provider.Applied || strings.HasPrefix(result.Key.String(), "new"), result)
	}
}

func TestAPlanThatCannotFitIsRefusedBeforeItIsSent(t *testing.T) {
	for title, c := range map[string]struct {
		quota, stated, sets int
		isDenied            bool
		says                string
		applied, quotaReads int
	}{
		"the default quota": {quota: 10_000, sets: 6000, says: "adds 6000 sets, markers included, to the 6004 that the zone has, and its quota is 10000", applied: 1, quotaReads: 1},
		"a stated quota":    {quota: 92, stated: 92, sets: 60, says: "adds 60 sets, markers included, to the 64 that the zone has, and its quota is 92", applied: 1},
		"a raised quota":    {quota: 20_000, sets: 6000, applied: 6001, quotaReads: 1},
		"an unknown quota":  {quota: 20_000, sets: 6000, isDenied: true, applied: 6001, quotaReads: 1},
		"far from it":       {quota: 10_000, sets: 60, applied: 61},
	} {
		t.Run(title, func(t *testing.T) {
			h := withQuota(t, c.quota, func(*hosted) {})
			me := changeset.Policy{Owner: "me", Adopt: true}
			h.converge([]changeset.RRSet{a("mine")}, me)
			h.converge(numbered("h", c.sets), changeset.Policy{})
			backend, err := route53.Open(t.Context(), h.server.Client(), "example.com", &route53.Options{MaxSets: c.stated})
			require.NoError(t, err)
			h.Client, err = provider.NewClient(backend, &provider.Limiter{}, nil)
			require.NoError(t, err)
			h.server.Intercept(func(_ context.Context, r route53test.Request) *route53test.Fault {
				if c.isDenied && r.Action == route53test.GetHostedZoneLimit {
					return &route53test.Fault{Code: "AccessDenied"}
				}
				return nil
			})

			report, err := h.Apply(t.Context(), h.plan(append(numbered("h", c.sets), withTTL(a("mine"), 5)), me), nil)
			assert.Equal(t, c.applied, report.Count(provider.Applied), "an update never waits for room")
			assert.Equal(t, c.quotaReads, h.server.Counts().Requests[route53test.GetHostedZoneLimit])
			if c.says != "" {
				require.ErrorIs(t, err, provider.ErrZoneFull)
				require.ErrorContains(t, err, c.says)
				assert.Equal(t, 1, report.Requests)
			}
		})
	}
}

func TestTheQuotaIsAskedForAfterAFullZone(t *testing.T) {
	h := withQuota(t, 12, func(*hosted) {})
	_, err := h.Apply(t.Context(), h.plan(numbered("h", 40), force), nil)
	require.ErrorIs(t, err, provider.ErrZoneFull)
	report, err := h.Apply(t.Context(), h.plan(numbered("h", 40), force), nil)
	require.ErrorContains(t, err, "its quota is 12")
	assert.Zero(t, report.Requests)
}
