package reconcile_test

import (
	"context"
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
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

// A swap deletes the whole name, and no prerequisite covers a private type.
func TestASwapThatHasWaitedSparesASetThatCameMeanwhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, backend := startServer(t, rfc2136test.InProcess, nil)
		var isRefusing atomic.Bool
		faulty := providertest.NewFaulty(backend, func(_ context.Context, request providertest.Request) (f providertest.Fault) {
			if request.Submit != nil && isRefusing.Load() {
				f.Err = &provider.Error{Kind: provider.ErrDenied}
			}
			return f
		})
		r := start(t, me, &reconcile.Options{DriftPeriod: 24 * time.Hour}, clientOf(t, faulty, &provider.Limiter{}))
		r.Set("web", a("web", 1))
		r.Ready()
		r.requireSynced("web")
		isRefusing.Store(true)
		r.Set("web", record("web", changeset.CNAME, "lb.example.net"))
		require.ErrorIs(t, r.wait("web").Err(), provider.ErrDenied)
		elapse(time.Hour)

		require.NoError(t, server.Add(t.Context(), `web 60 TYPE65280 \# 1 00`))
		before, err := server.Records(t.Context())
		require.NoError(t, err)
		isRefusing.Store(false)
		elapse(time.Hour)
		after, err := server.Records(t.Context())
		require.NoError(t, err)
		assert.Equal(t, before, after)
		require.ErrorIs(t, r.Status("web").Err(), changeset.ErrConflict)
	})
}
