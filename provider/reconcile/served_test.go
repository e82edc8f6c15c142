package reconcile_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

// The simulator takes 30 s to serve a write.
func TestStatusesSayWhenAKeyIsServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := onRoute53(t, "example.com")
		r := start(t, me, &reconcile.Options{Propagation: true}, z.client)
		r.setHosts(0, 200, 1)
		r.Ready()
		elapse(20 * time.Second)
		r.Set("late", a("late", 1))
		r.Set(host(1), a(host(1), 2))
		elapse(time.Second)
		for _, source := range []string{host(0), host(1), "late"} {
			require.Equal(t, reconcile.Synced, r.Status(source).State, "no pass waits")
			require.False(t, r.Status(source).Served)
		}
		elapse(20 * time.Second)
		assert.True(t, r.Status(host(0)).Served)
		assert.False(t, r.Status(host(1)).Served, "it was written again")
		assert.False(t, r.Status("late").Keys[0].Served)

		status, err := r.WaitServed(t.Context(), "late")
		require.NoError(t, err)
		assert.True(t, status.Served && status.Keys[0].Served)
		polls := z.Counts().Requests[route53test.GetChange]
		assert.Less(t, polls, 30)

		elapse(time.Hour)
		assert.True(t, r.Status(host(1)).Served)
		assert.Equal(t, polls, z.Counts().Requests[route53test.GetChange], "a quiet zone is not polled")
	})
}

func TestNothingIsServedUnasked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := onRoute53(t, "example.com")
		r := start(t, me, nil, z.client)
		r.setHosts(0, 1, 1)
		r.Ready()
		elapse(time.Hour)
		status, err := r.WaitServed(t.Context(), host(0))
		require.ErrorContains(t, err, "Options.Propagation")
		assert.False(t, status.Served)
		assert.Zero(t, z.Counts().Requests[route53test.GetChange])
	})
}

func TestASteadySourceIsServedWhileAnotherChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := onRoute53(t, "example.com")
		kept := changeset.Policy{Owner: "me", Keep: func(key changeset.Key) bool { return key == a("kept", 0).Key() }}
		r := start(t, kept, &reconcile.Options{Propagation: true, Merge: true}, z.client)
		r.Set("steady", a("www", 0))
		r.Set("kept", a("kept", 0))
		r.Ready()
		for n := 1; n < 20; n++ {
			r.Set("busy", a("www", n))
			elapse(20 * time.Second)
			if n != 2 && n != 3 {
				assert.Equal(t, n > 1, r.Status("steady").Served, n)
			}
			assert.False(t, r.Status("busy").Served)
		}
		assert.False(t, r.Status("kept").Served, "the zone lacks it")
	})
}
