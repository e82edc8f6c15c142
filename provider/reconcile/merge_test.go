package reconcile_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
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

var merging = &reconcile.Options{Merge: true}

func pod(n int) string { return fmt.Sprintf("pod%03d", n) }

func withTTL(set changeset.RRSet, ttl uint32) changeset.RRSet {
	spec := set.Spec()
	spec.TTL = ttl
	return changeset.Must(changeset.FromSpec(spec))
}

func (w *watched) get(key changeset.Key) changeset.RRSet {
	for _, set := range w.Sets() {
		if set.Key() == key {
			return set
		}
	}
	return changeset.RRSet{}
}

func hasBadValue(set changeset.RRSet) bool {
	return slices.ContainsFunc(set.Values(), func(value string) bool { return strings.HasPrefix(value, "10.66.") })
}

// rejectBadValues refuses, without naming them, the writes with an address in 10.66/16.
func rejectBadValues(r providertest.Request) error {
	if r.Submit != nil && slices.ContainsFunc(r.Submit.Batch.Changes(), func(c changeset.Change) bool { return hasBadValue(c.New()) }) {
		return &provider.Error{Kind: provider.ErrRejected}
	}
	return nil
}

func TestMergedSourcesGetTheUnionAndKeepTheirOwnStatus(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, nil)
		r := start(t, me, merging, z.client)
		r.Set("a", a("web", 1))
		r.Set("b", withTTL(a("web", 2), 30))
		r.Ready()
		r.requireSynced("a", "b")
		assert.Equal(t, "web.example.com. A 30 10.0.0.1, 10.0.0.2", z.get(a("web", 0).Key()).String())

		z.failWrites(io.ErrUnexpectedEOF)
		r.Set("c", a("web", 3))
		r.Remove("b")
		assert.Equal(t, reconcile.Synced, r.Status("a").State)
		assert.Equal(t, reconcile.Failed, r.wait("b").State, "its value is still there")
		assert.Equal(t, reconcile.Failed, r.wait("c").State)
		assert.Equal(t, reconcile.Synced, r.Status("a").State)

		z.refuse(nil)
		elapse(time.Minute)
		r.requireSynced("a", "b", "c")
		assert.Empty(t, r.Status("b").Keys)
		assert.Equal(t, "web.example.com. A 60 10.0.0.1, 10.0.0.3", z.get(a("web", 0).Key()).String())

		r.Remove("a")
		r.Remove("c")
		r.requireSynced("a", "c")
		assert.Empty(t, z.Sets())
	})
}

func TestWhatCannotMergeIsAConflict(t *testing.T) {
	alias := func(target string) changeset.RRSet {
		return changeset.Must(route53.Alias("web.example.com", changeset.A, route53.AliasTarget{Name: target, ZoneID: "ZELB"}))
	}
	weighted := func(n, weight int) changeset.RRSet {
		return changeset.Must(route53.Routed(a("web", n), "eu", route53.Weighted(weight)))
	}
	for title, sets := range map[string][2]changeset.RRSet{
		"CNAMEs":               {record("web", changeset.CNAME, "a.example.net"), record("web", changeset.CNAME, "b.example.net")},
		"aliases":              {alias("a.example.net"), alias("b.example.net")},
		"an alias and a value": {alias("a.example.net"), a("web", 1)},
		"weights":              {weighted(1, 10), weighted(2, 20)},
	} {
		synctest.Test(t, func(t *testing.T) {
			z := onRoute53(t, "example.com")
			r := start(t, me, merging, z.client)
			r.Set("b", sets[1])
			r.Set("a", sets[0])
			r.Set("same as a", sets[0])
			r.Ready()
			r.requireSynced("a", "same as a")
			require.ErrorIs(t, r.wait("b").Err(), changeset.ErrConflict, title)
			assert.Equal(t, 1, r.Stats()[0].Conflicts, title)

			r.Remove("a")
			r.requireSynced("a", "b")
			require.ErrorIs(t, r.wait("same as a").Err(), changeset.ErrConflict, title)
		})
	}
}

func TestASourceThatOverfillsAMergedSetFailsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := onRoute53(t, "example.com")
		r := start(t, me, merging, z.client)
		var many []string
		for n := range 399 {
			many = append(many, fmt.Sprintf("10.1.%d.%d", n/256, n%256))
		}
		r.Set("a large one", record("web", changeset.A, many...))
		for n := range 400 {
			r.Set(pod(n), a("web", n))
		}
		r.Ready()
		require.ErrorIs(t, r.wait("a large one").Err(), changeset.ErrTooLarge)
		r.requireSynced(pod(0), pod(399))

		r.Set("a late one", a("web", 400))
		require.ErrorIs(t, r.wait("a late one").Err(), changeset.ErrTooLarge, "what is in the zone has priority")
		elapse(time.Hour)
		writes, _ := z.requests()
		assert.Equal(t, 1, writes)
		assert.Equal(t, 2, r.Stats()[0].Failed)

		r.Remove(pod(7))
		r.requireSynced(pod(7), "a late one")
	})
}

func TestASourceWhoseValuesAreRefusedFailsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z, key := inMemory(t, nil), a("web", 0).Key()
		z.refuse(rejectBadValues)
		r := start(t, me, merging, z.client)
		for n := range 200 {
			r.Set(pod(n), a("web", n))
		}
		r.Set(pod(77), record("web", changeset.A, "10.66.0.1"))
		r.Ready()
		for n := range 200 {
			assert.Equal(t, n == 77, r.wait(pod(n)).State == reconcile.Failed, n)
		}
		require.ErrorIs(t, r.Status(pod(77)).Err(), provider.ErrRejected)
		assert.Len(t, z.get(key).Values(), 199)
		assert.LessOrEqual(t, len(z.takeWrites()), 30)

		r.Set(pod(5), record("web", changeset.A, "10.66.0.2"))
		require.ErrorIs(t, r.wait(pod(5)).Err(), provider.ErrRejected)
		r.Set(pod(200), a("web", 200))
		r.requireSynced(pod(200))
		assert.Contains(t, z.get(key).Values(), "10.0.0.5", "a change that is refused leaves the old value")
		z.takeWrites()
		elapse(time.Hour)
		assert.LessOrEqual(t, len(z.takeWrites()), 30)

		z.refuse(nil)
		elapse(6 * time.Minute)
		r.requireSynced(pod(5), pod(77))
		assert.Len(t, z.get(key).Values(), 201)
		assert.Zero(t, r.Stats()[0].Failed)
	})
}

func TestMergedValuesThatAreAllRefusedDoNotEmptyTheName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, nil)
		z.refuse(rejectBadValues)
		r := start(t, me, merging, z.client)
		r.Set("a", record("web", changeset.CNAME, "lb.example.net"))
		r.Ready()
		r.requireSynced("a")
		r.Set("a", record("web", changeset.A, "10.66.0.1"))
		r.Set("b", record("web", changeset.A, "10.66.0.2"))
		elapse(time.Hour)
		assert.Equal(t, []string{"web CNAME lb.example.net."}, z.records())
		assert.LessOrEqual(t, len(z.takeWrites()), 50)

		r.Set("c", a("web", 1))
		r.requireSynced("c")
		assert.Equal(t, []string{"web A 10.0.0.1"}, z.records())
	})
}

func TestMergedSourcesAreSyncedUnderSteadyChurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory := providertest.NewMemory(zone, nil)
		slow := providertest.NewFaulty(memory, func(context.Context, providertest.Request) providertest.Fault {
			<-time.After(time.Second)
			return providertest.Fault{}
		})
		r := start(t, me, merging, clientOf(t, slow, &provider.Limiter{}))
		r.Ready()
		for n := range 300 {
			r.Set(pod(n), a("web", n))
			r.Remove(pod(n - 100))
			elapse(200 * time.Millisecond)
		}
		assert.Equal(t, reconcile.Synced, r.Status(pod(250)).State)
		assert.Empty(t, r.Status(pod(150)).Keys)
	})
}

// A mergeModel has the set that each source wants.
type mergeModel map[string]changeset.RRSet

func (m mergeModel) changeASource(rng *rand.Rand, r running) {
	source := pod(rng.IntN(10))
	if rng.IntN(4) == 0 {
		delete(m, source)
		r.Remove(source)
		return
	}
	address := fmt.Sprintf("10.%d.0.%d", []int{0, 0, 0, 0, 66}[rng.IntN(5)], rng.IntN(8))
	m[source] = withTTL(record(host(rng.IntN(2)), changeset.A, address), 30<<rng.IntN(3))
	r.Set(source, m[source])
}

// checkTruth fails if a source is called synced while the zone lacks its values.
func (m mergeModel) checkTruth(t *testing.T, r running, z *watched) {
	for source, set := range m {
		if r.Status(source).State == reconcile.Synced {
			live := z.get(set.Key())
			require.Subset(t, live.Values(), set.Values(), source)
			require.LessOrEqual(t, live.TTL(), set.TTL(), source)
		}
	}
}

func TestMergingAgainstANaiveUnion(t *testing.T) {
	if testing.Short() {
		t.Skip("it is long")
	}
	faults := []error{nil, nil, nil, io.ErrUnexpectedEOF, &provider.Error{Kind: provider.ErrDenied}}
	for seed := range uint64(150) {
		synctest.Test(t, func(t *testing.T) {
			rng, z, model := rand.New(rand.NewPCG(seed, 0)), inMemory(t, nil), mergeModel{}
			r := start(t, me, merging, z.client)
			r.Ready()
			for range 80 {
				fault := faults[rng.IntN(len(faults))]
				z.refuse(func(r providertest.Request) error { return cmp.Or(fault, rejectBadValues(r)) })
				model.changeASource(rng, r)
				elapse(time.Duration(rng.IntN(3)*rng.IntN(10_000)) * time.Millisecond)
				model.checkTruth(t, r, z)
			}

			z.refuse(rejectBadValues)
			elapse(2 * time.Hour)
			for source, set := range model {
				if !hasBadValue(set) {
					require.Contains(t, r.Status(source).Keys, reconcile.KeyStatus{Key: set.Key(), State: reconcile.Synced}, "seed %d", seed)
				}
			}
			z.refuse(nil)
			elapse(time.Hour)
			r.ConfirmDeletions(r.Guarded())
			elapse(time.Minute)
			model.checkEnd(t, r, z)
		})
	}
}

func (m mergeModel) checkEnd(t *testing.T, r running, z *watched) {
	unions := map[changeset.Key]changeset.RRSet{}
	for _, set := range m {
		spec := set.Spec()
		if other, ok := unions[set.Key()]; ok {
			spec.TTL, spec.Values = min(spec.TTL, other.TTL()), append(spec.Values, other.Values()...)
		}
		unions[set.Key()] = changeset.Must(changeset.FromSpec(spec))
	}
	live := slices.DeleteFunc(z.Sets(), func(set changeset.RRSet) bool { return set.Key().IsMarker() })
	require.ElementsMatch(t, texts(slices.Collect(maps.Values(unions))), texts(live))
	for n := range 10 {
		r.requireSynced(pod(n))
	}
	stats := r.Stats()[0]
	require.Equal(t, [3]int{len(unions), 0, 0}, [3]int{stats.Synced, stats.Pending, stats.Failed})
}

func TestAValueStaysWhenASourceJoinsAKeyThatIsFailing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, nil)
		z.refuse(rejectBadValues)
		r := start(t, me, merging, z.client)
		r.Set("a", a("web", 1))
		r.Ready()
		r.requireSynced("a")
		r.Set("a", record("web", changeset.A, "10.0.0.1", "10.66.0.1"))
		elapse(time.Minute)
		r.Set("b", a("web", 2))
		r.requireSynced("b")
		assert.Equal(t, []string{"web A 10.0.0.1,10.0.0.2"}, z.records())
	})
}

func TestASourceWhoseTTLIsRefusedFailsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, nil)
		z.refuse(func(r providertest.Request) error {
			if r.Submit != nil && slices.ContainsFunc(r.Submit.Batch.Changes(), func(c changeset.Change) bool { return c.New().TTL() == 1 }) {
				return &provider.Error{Kind: provider.ErrRejected}
			}
			return nil
		})
		z.fill(t, record("web", changeset.A, "10.0.0.1", "10.0.0.2", "10.0.0.3"))
		r := start(t, me, merging, z.client)
		r.Set("a", a("web", 1))
		r.Set("b", withTTL(a("web", 2), 1))
		r.Set("c", a("web", 4))
		r.Ready()
		r.requireSynced("a", "c")
		require.ErrorIs(t, r.wait("b").Err(), provider.ErrRejected)
		assert.Equal(t, []string{"web A 10.0.0.1,10.0.0.2,10.0.0.4"}, z.records())
	})
}

func TestARemovedSourceWaitsForTheOneThatFollowsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, nil)
		r := start(t, me, merging, z.client)
		r.Set("a", a("web", 1))
		r.Ready()
		r.requireSynced("a")
		z.failWrites(io.ErrUnexpectedEOF)
		r.Remove("a")
		r.Set("b", a("web", 2))
		assert.Equal(t, reconcile.Failed, r.wait("a").State, "its value is still there")
		z.refuse(nil)
		elapse(time.Minute)
		r.requireSynced("a", "b")
	})
}

func TestAMergedKeyThatIsAlwaysRefusedCostsFewWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, nil)
		z.failWrites(&provider.Error{Kind: provider.ErrDenied})
		r := start(t, me, merging, z.client)
		for n := range 1000 {
			r.Set(pod(n), a("web", n))
		}
		r.Ready()
		require.ErrorIs(t, r.wait(pod(500)).Err(), provider.ErrDenied)
		elapse(time.Hour)
		assert.LessOrEqual(t, len(z.takeWrites()), 60)
		z.refuse(nil)
		elapse(6 * time.Minute)
		assert.Len(t, z.get(a("web", 0).Key()).Values(), 1000)
	})
}

func TestAWatchOfAMergedKeyHearsOnlyOfTheSourcesThatChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, me, merging, inMemory(t, nil).client)
		r.Ready()
		var heard atomic.Int64
		go func() {
			for range r.Watch(t.Context()) {
				heard.Add(1)
			}
		}()
		for n := range 200 {
			r.Set(pod(n), a("web", n))
			elapse(time.Second)
		}
		assert.LessOrEqual(t, heard.Load(), int64(4*200))
	})
}
