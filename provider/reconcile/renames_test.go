package reconcile_test

import (
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/route53"
)

// withHosts returns a reconciler whose n sources have had their records for an hour.
func withHosts(t *testing.T, p changeset.Policy, n int) (running, *watched) {
	z := inMemory(t, nil)
	r := start(t, p, nil, z.client)
	r.setHosts(0, n, 1)
	r.Ready()
	elapse(time.Hour)
	return r, z
}

func TestANewKeyAtTheSameNameMakesUpForADeletion(t *testing.T) {
	for _, sources := range []int{1, 50} {
		synctest.Test(t, func(t *testing.T) {
			z := onRoute53(t, "example.com")
			r := start(t, me, nil, z.client)
			r.Ready()
			for _, id := range []string{"blue", "green"} {
				for n := range sources {
					r.Set(host(n), changeset.Must(route53.Routed(a(host(n), 1), id, route53.Weighted(1))))
				}
				elapse(time.Minute)
			}
			assert.Empty(t, r.Guarded())
			assert.Len(t, z.Sets(z.id), 2+2*sources)
		})
	}
}

func TestASwapMakesUpForNoOtherDeletion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, z := withHosts(t, me, 0)
		var before, after []changeset.RRSet
		for n := range 50 {
			before = append(before, a(host(n), 1), a(host(100+n), 1))
			after = append(after, record(host(n), changeset.CNAME, "lb.example.net"))
		}
		for _, sets := range [][]changeset.RRSet{before, after} {
			r.Set("s", sets...)
			elapse(time.Hour)
		}
		assert.Len(t, z.records(), 100)
		assert.Len(t, r.Guarded(), 50)
	})
}

func TestAKeyThatIsNeverWrittenMakesUpForNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, z := withHosts(t, changeset.Policy{Owner: "me", Keep: isBad}, 100)
		for n := range 100 {
			r.Set(host(n), a(badHost(n), 1))
		}
		elapse(time.Hour)
		assert.Len(t, z.records(), 100)
		assert.Len(t, r.Guarded(), 100)
	})
}

func TestASecondRenameTakesOverFromTheFirst(t *testing.T) {
	for title, between := range map[string]func(*watched){
		"at once":         func(*watched) {},
		"in an outage":    func(z *watched) { z.failWrites(io.ErrUnexpectedEOF); elapse(15 * time.Second) },
		"to mend a fault": func(z *watched) { z.rejectBad(); elapse(time.Hour) },
	} {
		synctest.Test(t, func(t *testing.T) {
			r, z := withHosts(t, me, 50)
			for n := range 50 {
				r.Set(host(n), a(badHost(n), 1))
			}
			between(z)
			for n := range 50 {
				r.Set(host(n), a(host(200+n), 1))
			}
			elapse(15 * time.Second)
			z.refuse(nil)
			elapse(time.Hour)
			assert.Len(t, z.records(), 50, title)
			assert.Equal(t, 50, r.Stats()[0].Synced, title)
		})
	}
}

func TestRetriesOfARefusedRenameDoNotPlanItsDeletionsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked atomic.Int64
		r, z := withHosts(t, changeset.Policy{Owner: "me", Scope: func(changeset.Key) bool { return asked.Add(1) > 0 }}, 0)
		z.rejectBad()
		for _, name := range []func(int) string{host, badHost} {
			var sets []changeset.RRSet
			for n := range 500 {
				sets = append(sets, a(name(n), 1))
			}
			r.Set("s", sets...)
			elapse(time.Hour)
		}
		asked.Store(0)
		z.takeWrites()
		elapse(time.Hour)
		assert.NotEmpty(t, z.takeWrites())
		assert.Zero(t, asked.Load())
		assert.Len(t, r.Guarded(), 500)
	})
}

func TestKeysThatComeAndGoHideNoMassDeletion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, z := withHosts(t, me, 100)
		for n := range 100 {
			r.Set(host(n))
			elapse(time.Second)
			r.Set("job", a("job", 1))
			elapse(time.Second)
			r.Remove("job")
			elapse(time.Second)
		}
		assert.Len(t, z.records(), 70)
	})
}

func TestKeysThatAreBeingChangedStillCountAsSurvivors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		com, net := inMemory(t, nil), namedInMemory(t, changeset.MustParseName("example.net"), nil)
		r := start(t, me, nil, com.client, net.client)
		r.Set("s", a("www", 1), changeset.Must(changeset.New("www.example.net", changeset.A, 60, "192.0.2.1")))
		r.Ready()
		r.requireSynced("s")
		com.failWrites(io.ErrUnexpectedEOF)
		r.Set("s", a("www", 2))
		elapse(time.Minute)
		require.Empty(t, net.Sets())
	})
}
