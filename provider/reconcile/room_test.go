package reconcile_test

import (
	"context"
	"fmt"
	"slices"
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
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

// withQuota returns a zone with that quota, of which its backend has been told stated.
func withQuota(t *testing.T, quota, stated int) (hostedZone, provider.Backend) {
	server := route53test.New(&route53test.Options{Unthrottled: true})
	id := server.CreateZone(zone.String(), &route53test.ZoneOptions{MaxSets: quota})
	backend, err := route53.Open(t.Context(), server.Client(), zone.String(), &route53.Options{MaxSets: stated})
	require.NoError(t, err)
	return hostedZone{server, id, clientOf(t, backend, &provider.Limiter{})}, backend
}

func named(prefix string, from, to int) (sets []changeset.RRSet) {
	for n := from; n < to; n++ {
		sets = append(sets, a(fmt.Sprint(prefix, n), 1))
	}
	return sets
}

// refusingBad rejects the bad names, but only in a request that has room for them.
func refusingBad(t *testing.T, backend provider.Backend, onRequest func()) *provider.Client {
	return clientOf(t, providertest.NewFaulty(backend, func(_ context.Context, r providertest.Request) (f providertest.Fault) {
		onRequest()
		if r.Submit != nil && slices.ContainsFunc(keysOf(r), isBad) && len(r.Submit.Batch.Changes()) > 2*len(r.Submit.Batch) {
			f.Err = &provider.Error{Kind: provider.ErrRejected}
		}
		return f
	}), &provider.Limiter{})
}

func TestAGuardedDeletionMakesRoomOnlyForItsReplacement(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, backend := withQuota(t, 82, 0)
		r := start(t, me, nil, refusingBad(t, backend, func() {}))
		r.Set("s", named("old", 0, 40)...)
		r.Ready()
		r.requireSynced("s")
		r.Set("s", slices.Concat(named("bad", 0, 20), named("old", 20, 40))...)
		elapse(time.Minute)
		r.Set("other", named("another", 0, 40)...)
		elapse(time.Minute)
		r.Set("s", slices.Concat(named("bad", 0, 20), named("old", 20, 39), []changeset.RRSet{a("old39", 2)})...)
		elapse(time.Hour)
		assert.Len(t, r.Guarded(), 20)
	})
}

func TestARenameGoesThroughInAFullZone(t *testing.T) {
	for title, bad := range map[string]int{"all": 0, "but for those that are refused": 15} {
		synctest.Test(t, func(t *testing.T) {
			z, backend := withQuota(t, 82, 0)
			fewest := 82
			r := start(t, me, nil, refusingBad(t, backend, func() {
				if sets := len(z.Sets(z.id)); sets > 2 {
					fewest = min(fewest, sets)
				}
			}))
			r.Set("s", named("old", 0, 40)...)
			r.Ready()
			r.requireSynced("s")

			r.Set("s", slices.Concat(named("bad", 0, bad), named("new", bad, 20), named("old", 20, 40))...)
			elapse(time.Minute)
			assert.Equal(t, 40-bad, r.Stats()[0].Synced, title)
			assert.Equal(t, bad == 0, r.Status("s").State == reconcile.Synced, title)
			elapse(time.Hour)
			assert.Equal(t, 82, min(fewest, len(z.Sets(z.id))), "%s: no name goes without its replacement", title)
		})
	}
}

func TestAnAdoptionThatCannotFitLeavesTheRoomToNewSets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z, _ := withQuota(t, 92, 92)
		plan, err := z.client.Plan(t.Context(), named("h", 0, 60), changeset.Policy{})
		require.NoError(t, err)
		_, err = z.client.Apply(t.Context(), plan, nil)
		require.NoError(t, err)

		r := start(t, changeset.Policy{Owner: "me", Adopt: true}, nil, z.client)
		r.Set("adopted", named("h", 0, 60)...)
		r.Set("new", a("new", 1))
		r.Ready()
		elapse(time.Hour)
		require.ErrorContains(t, r.Status("adopted").Err(), "its quota is 92")
		r.requireSynced("new")
		assert.Len(t, z.Sets(z.id), 64)
	})
}
