package reconcile_test

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
)

// leftBehind returns a zone in which an earlier process has published n hosts.
func leftBehind(t *testing.T, n int) *watched {
	z := inMemory(t, nil)
	r := start(t, me, nil, z.client)
	r.setHosts(0, n, 1)
	r.Ready()
	r.requireSynced(host(0))
	r.stop()
	z.takeWrites()
	return z
}

func TestARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := leftBehind(t, 4)
		z.Put(a("foreign", 1))
		r := start(t, me, nil, z.client)
		r.setHosts(1, 3, 1)
		r.Keep(host(3), a(host(3), 1).Key().Name)
		elapse(time.Hour)
		assert.Empty(t, z.takeWrites(), "nothing is written before Ready")
		assert.Equal(t, reconcile.Pending, r.Status(host(1)).State)

		r.Ready()
		r.requireSynced(host(1))
		synctest.Wait()
		writes := z.takeWrites()
		require.Len(t, writes, 1)
		assert.Equal(t, []changeset.Key{a(host(0), 1).Key()}, writes[0].keys)

		r.Remove(host(3))
		elapse(time.Second)
		assert.Equal(t, []string{"foreign A 10.0.0.1", "h1 A 10.0.0.1", "h2 A 10.0.0.1"}, z.records())
	})
}

func TestKeepAfterARestart(t *testing.T) {
	name := func(n int) changeset.Name { return a(host(n), 1).Key().Name }
	for title, c := range map[string]struct {
		keep, end     func(running)
		during, after int
	}{
		"names add up, and Remove is exempt from the guard": {
			keep: func(r running) { r.Keep("s", name(0), name(1)); r.Keep("s", name(2)) }, during: 3,
			end: func(r running) { r.Remove("s") },
		},
		"without names": {
			keep: func(r running) { r.Keep("s"); r.Set("other", a(host(0), 1)); r.Remove("other") }, during: 2,
			end: func(r running) { r.Set("s", a(host(1), 1)) }, after: 1,
		},
		"a zero set": {
			keep: func(r running) { r.Set("s", changeset.RRSet{}); r.setHosts(0, 1, 1) }, during: 3,
			end: func(r running) { r.Remove("s") }, after: 1,
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			z := leftBehind(t, 3)
			r := start(t, me, nil, z.client)
			c.keep(r)
			r.Ready()
			elapse(time.Hour)
			assert.Len(t, z.records(), c.during, title)
			c.end(r)
			elapse(time.Second)
			assert.Len(t, z.records(), c.after, title)
			assert.Empty(t, r.Guarded(), title)
		})
	}
}

func TestRemovingEverySource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := leftBehind(t, 50)
		r := start(t, me, nil, z.client)
		r.setHosts(0, 50, 1)
		r.Ready()
		r.requireSynced(host(0)) // so that the removals fall into one pass
		for n := range 50 {
			r.Remove(host(n))
		}
		assert.Equal(t, reconcile.Pending, r.Status(host(0)).State)
		assert.Equal(t, reconcile.Status{State: reconcile.Synced}, r.wait(host(0)))
		assert.Empty(t, z.Sets())
	})
}

func TestTheGuardHoldsWhatNoRemoveAskedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		z := leftBehind(t, 3)
		r := start(t, me, &reconcile.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))}, z.client)
		r.Ready()
		elapse(time.Minute)
		assert.Equal(t, 3, r.Stats()[0].Guarded)
		require.ErrorContains(t, r.Stats()[0].GuardErr, "3 of 3")
		assert.Contains(t, log.String(), "holding deletions")

		// New records do not tip the balance, and one that is wanted again is freed.
		r.setHosts(2, 40, 1)
		z.Put(a(host(0), 9))
		elapse(time.Hour)
		assert.Len(t, z.records(), 40)
		assert.Equal(t, []changeset.Key{a(host(0), 1).Key(), a(host(1), 1).Key()}, r.Guarded())

		r.ConfirmDeletions(r.Guarded())
		elapse(time.Second)
		assert.Len(t, z.records(), 38)
		assert.Zero(t, r.Stats()[0].Guarded)
		require.NoError(t, r.Stats()[0].GuardErr)
	})
}

func TestTheGuardAndSet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, nil)
		r := start(t, me, nil, z.client)
		r.Ready()
		var addresses, cnames []changeset.RRSet
		for n := range 50 {
			addresses, cnames = append(addresses, a(host(n), 1)), append(cnames, record(host(n), changeset.CNAME, "lb.example.net"))
		}
		for _, sets := range [][]changeset.RRSet{{a("old", 1)}, {a("renamed", 1)}, addresses, cnames} {
			r.Set("s", sets...)
			r.requireSynced("s")
			require.Len(t, z.records(), len(sets))
		}
		r.Set("s")
		require.ErrorIs(t, r.wait("s").Err(), changeset.ErrGuarded)
		assert.Len(t, z.records(), 50)
		r.Remove("s")
		r.requireSynced("s")
		assert.Empty(t, z.Sets())
	})
}

func TestTheGuardSeesAMassDeletionTrickleIn(t *testing.T) {
	for renaming, left := range map[bool]int{false: 35, true: 50} {
		synctest.Test(t, func(t *testing.T) {
			z := leftBehind(t, 50)
			r := start(t, me, nil, z.client)
			r.setHosts(0, 50, 1)
			r.Ready()
			for n := range 50 {
				elapse(time.Second)
				if r.Set(host(n)); renaming {
					r.Set(host(n), a(host(100+n), 1))
				}
			}
			elapse(time.Hour)
			assert.Len(t, z.records(), left)
		})
	}
}

func TestCreationsThatFailDoNotLiftTheGuard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, nil)
		r := start(t, me, nil, z.client)
		r.Set("s", a("old", 1))
		r.Ready()
		r.requireSynced("s")

		z.reject(a("new", 1).Key())
		r.Set("s", a("new", 1))
		require.ErrorIs(t, r.wait("s").Err(), changeset.ErrGuarded)
		assert.Equal(t, []string{"old A 10.0.0.1"}, z.records())
	})
}

func TestKeepGoesKeyByKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z, mx := inMemory(t, nil), record("www", changeset.MX, "1 mx.example.net")
		before := start(t, me, nil, z.client)
		before.Set("all", a("www", 1), mx)
		before.Ready()
		before.requireSynced("all")
		before.stop()

		r := start(t, me, nil, z.client)
		r.Keep("mail", mx.Key().Name)
		r.Set("web", a("www", 1))
		r.Ready()
		r.Remove("web")
		r.requireSynced("web")
		assert.Equal(t, []string{"www MX 1 mx.example.net."}, z.records())
		assert.Equal(t, 1, r.Stats()[0].Kept)

		z.reject(mx.Key())
		r.Remove("mail")
		require.ErrorIs(t, r.wait("mail").Err(), provider.ErrRejected, "a finalizer must not be let go")
		z.refuse(nil)
		elapse(time.Minute)
		assert.Equal(t, reconcile.Status{State: reconcile.Synced}, r.Status("mail"))
		assert.Empty(t, z.Sets())
		assert.Zero(t, r.Stats()[0].Kept)
	})
}

func TestTwoSourcesWantOneKey(t *testing.T) {
	for _, order := range [][]string{{"a", "b", "c"}, {"c", "b", "a"}} {
		synctest.Test(t, func(t *testing.T) {
			z := inMemory(t, nil)
			r := start(t, me, nil, z.client)
			r.Ready()
			for _, source := range order {
				r.Set(source, a("h", map[string]int{"a": 1, "b": 2, "c": 1}[source]))
				elapse(time.Second)
			}
			r.requireSynced("a", "c")
			require.ErrorIs(t, r.wait("b").Err(), changeset.ErrConflict)
			require.ErrorContains(t, r.wait("b").Err(), `the source "a" wants other contents`)
			assert.Equal(t, []string{"h A 10.0.0.1"}, z.records())
			data, err := json.Marshal(r.Status("b"))
			require.NoError(t, err)
			assert.Contains(t, string(data), `{"state":"failed","keys":[{"name":"h.example.com.","type":"A","state":"failed","error":"conflict: `)

			r.Remove("a")
			r.requireSynced("a", "b")
			assert.Equal(t, reconcile.Failed, r.wait("c").State)
			assert.Equal(t, []string{"h A 10.0.0.2"}, z.records())
		})
	}
}

func TestBadSetsLoseNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := leftBehind(t, 2)
		r := start(t, me, nil, z.client)
		r.setHosts(0, 2, 1)
		r.Ready()
		for kind, sets := range map[string][]changeset.RRSet{
			"zero RRSet":        {{}},
			"desired twice":     {a(host(0), 1), a(host(0), 2)},
			"none of the zones": {a(host(0), 1), changeset.Must(changeset.New("example.net", changeset.A, 1, "192.0.2.1"))},
		} {
			r.Set(host(0), sets...)
			require.ErrorContains(t, r.wait(host(0)).Err(), kind)
			r.Set(host(0), a(host(0), 1))
			r.requireSynced(host(0))
		}
		assert.Empty(t, z.takeWrites())
	})
}

func TestWhatLiesAroundANameIsHonoured(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := leftBehind(t, 2)
		theirs, err := changeset.Diff(zone, nil, []changeset.RRSet{a("theirs", 1)}, changeset.Policy{Owner: "them", MarkerParent: a("meta", 0).Key().Name})
		require.NoError(t, err)
		_, err = z.client.Apply(t.Context(), theirs, nil)
		require.NoError(t, err)
		delegation := record("sub", changeset.NS, "h0.example.com")
		z.Put(delegation)
		r := start(t, changeset.Policy{Owner: "me", Adopt: true}, nil, z.client)
		r.setHosts(0, 2, 1)
		r.Ready()

		r.Remove(host(0))
		r.Set("below", a("x.y.sub", 1))
		r.Set("theirs", a("theirs", 1))
		require.ErrorIs(t, r.wait(host(0)).Err(), changeset.ErrProtected)
		require.ErrorIs(t, r.wait("below").Err(), changeset.ErrOutOfScope)
		require.ErrorIs(t, r.wait("theirs").Err(), changeset.ErrNotOwned)

		z.Delete(delegation.Key())
		elapse(2 * period)
		r.requireSynced(host(0), "below")
	})
}

func TestASourceSpansBackends(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, parent := onRFC2136(t)
		child := onRoute53(t, "app.example.com")
		r := start(t, me, nil, parent, child.client)
		r.Set("s", a("myapp", 1), a("x.app", 2))
		r.Ready()
		r.requireSynced("s")

		records, err := server.Records(t.Context())
		require.NoError(t, err)
		assert.Len(t, records, 4)
		assert.Contains(t, records, "myapp.example.com. 60 IN A 10.0.0.1")
		assert.Equal(t, "x.app.example.com.", *child.Sets(child.id)[3].Name)
	})
}

func TestAZoneThatCannotBeReadIsNotEmpty(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := leftBehind(t, 2)
		z.refuse(func(providertest.Request) error { return &provider.Error{Kind: provider.ErrDenied} })
		r := start(t, me, nil, z.client)
		r.setHosts(0, 2, 1)
		r.Ready()
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		status, err := r.Wait(ctx, host(0))
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.ErrorIs(t, status.Err(), provider.ErrDenied)

		z.refuse(nil)
		r.requireSynced(host(0))
		assert.Empty(t, z.takeWrites())
	})
}

func TestWatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, me, nil, inMemory(t, nil).client)
		r.Set("s", a("h", 1))
		ctx, cancel := context.WithCancel(t.Context())
		var seen []string
		var watching sync.WaitGroup
		watching.Go(func() {
			for source, status := range r.Watch(ctx) {
				seen = append(seen, source+" "+string(status.State))
			}
		})
		for _, step := range []func(){
			func() {}, r.Ready, func() { r.Set("s", a("h", 1)) }, func() { r.Set("s", a("h", 2)) }, func() { r.Remove("s") },
		} {
			step()
			elapse(time.Minute)
		}
		cancel()
		watching.Wait()
		assert.Equal(t, []string{"s synced", "s pending", "s synced", "s pending", "s synced"}, seen[len(seen)-5:])
		assert.Equal(t, "s pending", seen[0])
	})
}

func TestNewRefusesBadSettings(t *testing.T) {
	one := []*provider.Client{inMemory(t, nil).client}
	for says, c := range map[string]struct {
		clients []*provider.Client
		policy  changeset.Policy
		options reconcile.Options
	}{
		"printable":           {policy: changeset.Policy{Owner: "me", AdoptFrom: []string{"a b"}}},
		"needs an owner":      {clients: one},
		"a client is nil":     {clients: []*provider.Client{nil}, policy: me},
		"two zones are named": {clients: append(one, one...), policy: me},
		"without spaces":      {clients: one, policy: changeset.Policy{Owner: "a b"}},
		"none of the zones":   {clients: one, policy: changeset.Policy{Owner: "me", MarkerParent: changeset.MustParseName("net")}},
		"DeleteGuard":         {clients: one, policy: changeset.Policy{Owner: "me", DeleteGuard: func(changeset.Pruning) []changeset.Held { return nil }}},
		"negative":            {clients: one, policy: me, options: reconcile.Options{Debounce: -1}},
	} {
		_, err := reconcile.New(c.clients, c.policy, &c.options)
		require.ErrorContains(t, err, says)
	}
	require.ErrorContains(t, new(reconcile.Reconciler).Start(t.Context()), "New")
}
