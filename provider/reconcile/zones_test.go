package reconcile_test

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

func below(label string) changeset.Name { return changeset.MustParseName(label + ".example.com") }

func delegation(label string) changeset.RRSet { return record(label, changeset.NS, "ns.example.net") }

func TestZonesMayComeAfterTheSources(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, nil)
		z.fill(t, a("web", 1), a("kept", 1), a("gone", 1))
		r := start(t, me, nil)
		r.Set("web", a("web", 2))
		r.Keep("kept", below("kept"))
		r.Remove("gone")
		r.Set("gone since", a("gone", 1))
		r.Remove("gone since")
		assert.Equal(t, reconcile.Pending, r.Status("gone since").State)
		require.ErrorIs(t, r.Status("web").Err(), changeset.ErrOutOfScope)
		assert.Equal(t, []reconcile.ZoneStats{{Failed: 1, NoZone: 1}}, r.Stats())
		assert.Equal(t, reconcile.Pending, r.Status("gone").State, "its records may be in a zone to come")

		require.NoError(t, r.AddZone(z.client))
		r.Ready()
		r.requireSynced("web", "gone")
		assert.Equal(t, []string{"kept A 10.0.0.1", "web A 10.0.0.2"}, z.records())
		require.ErrorContains(t, r.AddZone(z.client), "share one limiter")
		require.ErrorContains(t, r.RemoveZone(below("sub")), "sub.example.com")
		require.ErrorContains(t, new(reconcile.Reconciler).AddZone(z.client), "New")
	})
}

func TestARemovedZoneIsLeftAndHoldsUpNoSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z, other := inMemory(t, nil), namedInMemory(t, changeset.MustParseName("example.net"), nil)
		z.fill(t, a("kept", 1))
		r := start(t, me, nil, z.client, other.client)
		elsewhere := changeset.Must(changeset.New("web.example.net", changeset.A, 60, "10.0.0.1"))
		r.Keep("kept", below("kept"))
		r.setHosts(0, 3, 1)
		r.Ready()
		r.requireSynced(host(0))
		before := z.records()

		z.failWrites(io.ErrUnexpectedEOF)
		r.Remove(host(0))
		r.Set(host(1), elsewhere)
		elapse(time.Second)
		r.Remove("kept")
		require.NoError(t, r.RemoveZone(zone))
		z.refuse(nil)
		z.takeWrites()
		z.takeReads()
		r.requireSynced(host(0), host(1), "kept")
		require.ErrorIs(t, r.wait(host(2)).Err(), changeset.ErrOutOfScope)
		r.Remove(host(2))
		r.requireSynced(host(2))
		elapse(time.Hour)
		assert.Equal(t, before, z.records())
		assert.Zero(t, len(z.takeWrites())+z.takeReads())
		assert.Len(t, r.Stats(), 1)

		r.setHosts(0, 3, 2)
		require.NoError(t, r.AddZone(z.client))
		r.requireSynced(host(0))
		assert.Equal(t, []string{"h0 A 10.0.0.2", "h1 A 10.0.0.2", "h2 A 10.0.0.2"}, z.records())
	})
}

func TestAChildThatIsAddedTakesItsNamesOnceItIsDelegated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		parent, child := inMemory(t, nil), namedInMemory(t, below("sub"), nil)
		r := start(t, me, nil, parent.client)
		setAll := func(address int) {
			for n := range 50 {
				r.Set(host(n), a(host(n)+".sub", address))
			}
		}
		setAll(1)
		r.Ready()
		r.requireSynced(host(0))

		child.failWrites(&provider.Error{Kind: provider.ErrDenied})
		parent.takeReads()
		require.NoError(t, r.AddZone(child.client))
		elapse(time.Minute)
		assert.Zero(t, parent.takeReads())
		setAll(2)
		elapse(time.Hour)
		assert.Contains(t, parent.records(), "h7.sub A 10.0.0.2")
		child.refuse(nil)
		elapse(time.Hour)
		assert.Equal(t, parent.records(), child.records(), "an undelegated zone answers nobody")

		parent.Put(delegation("sub"))
		elapse(2 * period)
		assert.Equal(t, []string{"sub NS ns.example.net."}, parent.records())
		assert.Len(t, child.records(), 50)
		assert.Empty(t, r.Guarded())
		assert.Len(t, r.Status(host(7)).Keys, 1)
	})
}

func TestRemovingAChildThatWasNeverDelegatedLeavesItsNamesInTheParent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		parent, child := inMemory(t, nil), namedInMemory(t, below("sub"), nil)
		r := start(t, me, nil, parent.client)
		r.Set("old", a("old.sub", 1))
		r.Ready()
		r.requireSynced("old")
		require.NoError(t, r.AddZone(child.client))
		r.Set("new", a("new.sub", 1))
		r.requireSynced("old", "new")

		require.NoError(t, r.RemoveZone(below("sub")))
		r.Set("old", a("old.sub", 2))
		elapse(time.Hour)
		r.requireSynced("old", "new")
		assert.Equal(t, []string{"new.sub A 10.0.0.1", "old.sub A 10.0.0.2"}, parent.records())
		assert.Equal(t, []string{"new.sub A 10.0.0.1", "old.sub A 10.0.0.1"}, child.records())
	})
}

func TestADelegationStaysUntilTheZoneThatTakesItIsDelegated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		top, middle, bottom := inMemory(t, nil), namedInMemory(t, below("eu"), nil), namedInMemory(t, below("dev.eu"), nil)
		r := start(t, me, nil, top.client, bottom.client)
		r.Set("dev", delegation("dev.eu"), a("dev.eu", 1))
		r.Ready()
		r.requireSynced("dev")

		require.NoError(t, r.AddZone(middle.client))
		elapse(time.Hour)
		assert.Equal(t, []string{"dev.eu NS ns.example.net."}, top.records())
		assert.Equal(t, top.records(), middle.records())
		r.requireSynced("dev")

		r.Set("eu", delegation("eu"))
		elapse(time.Minute)
		r.requireSynced("dev", "eu")
		assert.Equal(t, []string{"eu NS ns.example.net."}, top.records())
		assert.Equal(t, []string{"dev.eu A 10.0.0.1"}, bottom.records())
	})
}

func TestAZoneBetweenAParentAndItsChildGetsACopy(t *testing.T) {
	for _, order := range []string{"middle first", "middle last", "after a restart"} {
		synctest.Test(t, func(t *testing.T) {
			top, middle, bottom := inMemory(t, nil), namedInMemory(t, below("eu"), nil), namedInMemory(t, below("dev.eu"), nil)
			top.fill(t, a("app.dev.eu", 1))
			r := start(t, me, nil, top.client)
			r.Set("app", a("app.dev.eu", 1))
			added := []*provider.Client{middle.client, bottom.client}
			if order == "middle last" {
				slices.Reverse(added)
			}
			for _, client := range added {
				if order != "after a restart" {
					r.Ready()
					elapse(time.Minute)
				}
				require.NoError(t, r.AddZone(client))
			}
			if order == "after a restart" {
				r.stop()
				r = start(t, me, nil, top.client, middle.client, bottom.client)
				r.Set("app", a("app.dev.eu", 1))
			}
			r.Set("eu", delegation("eu"))
			r.Ready()
			elapse(time.Hour)
			assert.Equal(t, []string{"eu NS ns.example.net."}, top.records(), order)
			assert.Equal(t, []string{"app.dev.eu A 10.0.0.1"}, middle.records(), order)

			r.Set("dev", delegation("dev.eu"))
			elapse(time.Minute)
			assert.Equal(t, []string{"dev.eu NS ns.example.net."}, middle.records(), order)
			r.requireSynced("app")
		})
	}
}

// A fleet is the hosted zones of one account, and the names that have been in any of them.
type fleet struct {
	*route53test.Server
	limiter *provider.Limiter
	ids     map[string]string

	mu       sync.Mutex
	landed   map[string]bool
	listings map[string]int
}

func (f *fleet) create(t *testing.T, name string) *provider.Client {
	f.mu.Lock()
	f.ids[name] = f.CreateZone(name, nil)
	f.mu.Unlock()
	backends, err := route53.ListZones(t.Context(), f.Client(), &route53.Options{Limiter: f.limiter}, name)
	require.NoError(t, err)
	return clientOf(t, backends[0], f.limiter)
}

// check sees each state of the zones, as it runs before every request.
func (f *fleet) check(t *testing.T, request route53test.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if request.Action == route53test.ListResourceRecordSets {
		f.listings[request.ZoneID]++
	}
	present := map[string]bool{}
	for _, id := range f.ids {
		for _, set := range f.Sets(id) {
			present[*set.Name] = present[*set.Name] || set.Type == "A"
		}
	}
	for name, hadLanded := range f.landed {
		assert.False(t, hadLanded && !present[name], "%s is in no zone", name)
	}
	f.landed = present
}

func (f *fleet) takeListings() map[string]int {
	f.mu.Lock()
	defer f.mu.Unlock()
	listings := f.listings
	f.listings = map[string]int{}
	return listings
}

func TestAFleetOfZonesThatComeAndGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fleet{Server: route53test.New(nil), limiter: route53.NewLimiter(), ids: map[string]string{}, listings: map[string]int{}}
		f.Intercept(func(_ context.Context, request route53test.Request) *route53test.Fault {
			f.check(t, request)
			return nil
		})
		// No drift check falls in the test, so every read has another cause.
		r := start(t, me, &reconcile.Options{DriftPeriod: 24 * time.Hour})
		setAll := func(address int) {
			for n := range 500 {
				r.Set(host(n), a(fmt.Sprintf("h%d.sub.z%d", n, n%50), address))
			}
		}
		add := func(label string) {
			f.takeListings()
			require.NoError(t, r.AddZone(f.create(t, label+".example.com")))
			elapse(time.Minute)
			assert.Equal(t, map[string]int{f.ids[label+".example.com"]: 1}, f.takeListings(), label)
		}
		for n := range 40 {
			require.NoError(t, r.AddZone(f.create(t, fmt.Sprintf("z%d.example.com", n))))
		}
		setAll(1)
		r.Ready()
		elapse(time.Minute)
		for n := 40; n < 50; n++ {
			setAll(n)
			add(fmt.Sprint("z", n))
			require.NoError(t, r.RemoveZone(below(fmt.Sprint("z", n-30))))
		}
		add("sub.z0")
		setAll(99)
		r.Set("delegation", delegation("sub.z0"))
		elapse(5 * time.Minute)

		for n := range 500 {
			wasRemoved := n%50 >= 10 && n%50 < 20
			assert.Equal(t, wasRemoved, r.Status(host(n)).State != reconcile.Synced, n)
		}
		assert.Len(t, f.Sets(f.ids["z0.example.com"]), 2+2, "the parent has only the delegation left")
		assert.Len(t, f.Sets(f.ids["sub.z0.example.com"]), 2+2*10)
		assert.Len(t, f.Sets(f.ids["z10.example.com"]), 2+2*10)
		assert.Len(t, r.Stats(), 41)
		assert.Zero(t, f.Counts().Throttled)
	})
}
