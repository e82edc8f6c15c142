package reconcile_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/txtregistry"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

// fill leaves the zone as an earlier process of the owner would have.
func (w *watched) fill(t *testing.T, sets ...changeset.RRSet) {
	r := start(t, me, nil, w.client)
	r.Set("all", sets...)
	r.Ready()
	r.requireSynced("all")
	r.stop()
	w.takeWrites()
}

func TestADryRunWritesNothingAndLogsEachChangeOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z, log := inMemory(t, nil), &logbook{}
		z.fill(t, a("same", 1), a("changed", 1), a("unwanted", 1), a("removed", 1))
		z.Put(a("foreign", 1))
		r := start(t, me, &reconcile.Options{DryRun: true, Logger: log.logger()}, z.client)
		r.Set("same", a("same", 1))
		r.Set("removed", a("removed", 1))
		r.Set("changed", a("changed", 2))
		r.Set("new", a("new", 1), record("foreign", changeset.TXT, "x"))
		// A held key has its name planned again and again.
		r.Set("held", a("foreign", 2))
		r.Ready()
		r.requireSynced("same", "removed")
		r.Remove("removed")
		elapse(24 * time.Hour)
		r.Resync()
		elapse(time.Hour)

		for _, source := range []string{"changed", "new", "removed"} {
			require.ErrorIs(t, r.wait(source).Err(), reconcile.ErrDryRun, source)
		}
		require.ErrorIs(t, r.wait("held").Err(), changeset.ErrUnmarked)
		assert.Empty(t, z.takeWrites())
		assert.Equal(t, 1, r.Stats()[0].Synced)
		for _, change := range []string{"~ changed.", "+ new.", "+ foreign.", "- unwanted.", "- removed."} {
			assert.Equal(t, 1, strings.Count(log.String(), change), change)
		}
		assert.Equal(t, 5, strings.Count(log.String(), "dry run"))

		r.Set("changed", a("changed", 3))
		z.Put(a("same", 9))
		elapse(2 * period)
		assert.Equal(t, 7, strings.Count(log.String(), "dry run"))
		require.ErrorIs(t, r.Status("same").Err(), reconcile.ErrDryRun)
		r.Set("changed", a("changed", 1))
		r.requireSynced("changed")
	})
}

func TestNoDeleteOnlyMakesRoomForAnotherType(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z, v6 := inMemory(t, nil), record("family", changeset.AAAA, "2001:db8::1")
		z.fill(t, a("unclaimed", 1), a("lost", 1))
		z.Delete(a("lost", 1).Key())
		r := start(t, me, &reconcile.Options{NoDelete: true}, z.client)
		r.Set("removed", a("removed", 1))
		r.Set("changing", a("dropped", 1), a("swapped", 1), a("family", 1))
		r.Ready()
		r.requireSynced("removed", "changing")

		r.Remove("removed")
		r.Remove("never seen")
		r.Set("changing", record("swapped", changeset.CNAME, "lb.example.net"), v6)
		r.requireSynced("removed", "never seen", "changing")
		elapse(24 * time.Hour)
		assert.ElementsMatch(t, []string{
			"unclaimed A 10.0.0.1", "removed A 10.0.0.1", "dropped A 10.0.0.1", "family A 10.0.0.1", "family AAAA 2001:db8::1",
			"swapped CNAME lb.example.net.",
		}, z.records())
		assert.Len(t, z.Sets(), 2*6, "each has its marker, and the lost set's has gone")
		assert.Equal(t, 4, r.Stats()[0].Kept)
		assert.Empty(t, r.Guarded())

		r.Set("later", record("removed", changeset.CNAME, "lb.example.net"), a("dropped", 2))
		r.requireSynced("later")
		assert.Equal(t, 2, r.Stats()[0].Kept)
	})
}

func TestACutoverLeavesNoRecordAbsent(t *testing.T) {
	if testing.Short() {
		t.Skip("it is long")
	}
	synctest.Test(t, func(t *testing.T) {
		z := onRoute53(t, "example.com")
		blue := start(t, changeset.Policy{Owner: "blue"}, nil, z.client)
		blue.setHosts(0, 1200, 1)
		blue.Ready()
		elapse(time.Minute)
		addresses := func() (values []string) {
			for _, set := range z.Sets(z.id) {
				if set.Type == "A" {
					values = append(values, *set.ResourceRecords[0].Value)
				}
			}
			return values
		}
		// Every state of the zone is seen by the request after it.
		z.Intercept(func(context.Context, route53test.Request) *route53test.Fault {
			assert.Len(t, addresses(), 1200)
			return nil
		})

		limiter := route53.NewLimiter()
		backend, err := route53.Open(t.Context(), z.Client(), "example.com", nil)
		require.NoError(t, err)
		green := start(t, changeset.Policy{Owner: "green", AdoptFrom: []string{"blue"}}, nil, clientOf(t, backend, limiter))
		green.setHosts(0, 500, 1)
		green.setHosts(500, 1000, 2)
		green.Ready()
		elapse(2 * time.Minute)
		assert.Equal(t, 1000, green.Stats()[0].Synced)

		// Blue has not read the zone since, so it plans on markers that are no longer there.
		blue.setHosts(0, 50, 3)
		for n := 50; n < 100; n++ {
			blue.Remove(host(n))
		}
		elapse(2 * period)
		for _, n := range []int{0, 499, 999} {
			require.ErrorContains(t, blue.wait(host(n)).Err(), `its owner is "green"`)
		}
		blue.requireSynced(host(50), host(1000), host(1199))
		for n := range 1000 {
			blue.Remove(host(n))
		}
		writes, _ := z.requests()
		elapse(time.Hour)
		writesLater, _ := z.requests()
		assert.Equal(t, writes, writesLater)
		assert.Equal(t, [2]int{200, 0}, [2]int{blue.Stats()[0].Synced, blue.Stats()[0].Failed})
		assert.Equal(t, [2]int{1000, 0}, [2]int{green.Stats()[0].Synced, green.Stats()[0].Failed})
		assert.Len(t, slices.DeleteFunc(addresses(), func(value string) bool { return value != "10.0.0.1" }), 700)

		blue.stop()
		report, err := z.client.Release(t.Context(), "blue", nil)
		require.NoError(t, err)
		assert.Len(t, report.Results, 200)
		assert.Len(t, z.Sets(z.id), 2+1200+1000)
	})
}

func TestTakingOverFromExternalDNS(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		registryRecord := func(name, owner string) changeset.RRSet {
			return record(name, changeset.TXT, `"heritage=external-dns,external-dns/owner=`+owner+`"`)
		}
		z, mx := inMemory(t, nil), record("old", changeset.MX, "10 mail.example.net")
		z.Put(a("web", 1), registryRecord("a-web", "blue"), a("api", 1), registryRecord("a-api", "red"), a("late", 1), registryRecord("a-late", "blue"))
		z.Put(a("old", 1), mx, registryRecord("old", "blue"))
		registry, err := txtregistry.New("blue", nil)
		require.NoError(t, err)
		r := start(t, changeset.Policy{Owner: "me", AdoptRegistry: registry}, &reconcile.Options{NoDelete: true}, z.client)
		r.Set("web", a("web", 2), a("old", 1))
		r.Set("api", a("api", 2))
		r.Ready()
		r.requireSynced("web")
		require.ErrorContains(t, r.wait("api").Err(), `"red"`)
		assert.Len(t, z.takeWrites(), 1)
		assert.True(t, z.get(registryRecord("a-web", "").Key()).IsZero())
		assert.False(t, z.get(registryRecord("old", "").Key()).IsZero(), "the MX relies on it")

		// The record changes hands after the reconciler has read it.
		z.Put(registryRecord("a-late", "red"))
		r.Set("late", a("late", 2))
		require.ErrorContains(t, r.wait("late").Err(), `"red"`)
		r.Set("mail", mx)
		r.requireSynced("mail")
		assert.True(t, z.get(registryRecord("old", "").Key()).IsZero())
		assert.Equal(t, []string{"10.0.0.1"}, z.get(a("late", 0).Key()).Values())
		assert.Equal(t, [2]int{3, 2}, [2]int{r.Stats()[0].Synced, r.Stats()[0].Failed})
	})
}

func TestNoDeleteLeavesUnmarkedSetsOfTheSameType(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, nil)
		z.Put(changeset.Must(route53.Routed(a("api", 1), "eu", route53.Weighted(1))), a("web", 1))
		r := start(t, changeset.Policy{Owner: "me", AdoptReplaced: true}, &reconcile.Options{NoDelete: true}, z.client)
		r.Set("api", a("api", 2))
		r.Set("web", record("web", changeset.CNAME, "lb.example.net"))
		r.Ready()
		r.requireSynced("web")
		require.ErrorIs(t, r.wait("api").Err(), changeset.ErrConflict)
	})
}

func TestOneSourcesFileDoesNotSpareWhatAnotherHasRemoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, nil)
		fromFile := []changeset.RRSet{a("new", 1)}
		changeset.Gaps{Keys: map[changeset.Key]string{a("old", 1).Key(): "left out"}}.Attach(fromFile)
		r := start(t, me, nil, z.client)
		r.Set("old", a("old", 1))
		r.Ready()
		r.requireSynced("old")
		r.Set("file", fromFile...)
		r.Remove("old")
		r.requireSynced("file", "old")
		assert.Equal(t, []string{"new A 10.0.0.1"}, z.records())
	})
}
