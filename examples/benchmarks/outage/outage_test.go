// Package outage_test measures the reconciler through an hour of outage, for the
// section of that name. It logs a row of the table for each kind of fault.
package outage_test

import (
	"context"
	"flag"
	"fmt"
	"sync/atomic"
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

var sources = flag.Int("sources", 20, "the number of sources")

func TestAnHourOfOutage(t *testing.T) {
	for _, outage := range []struct {
		name       string
		fault      route53test.Fault
		onlyWrites bool
	}{
		{name: "Every request gets a 500"},
		{name: "Every connection breaks", fault: route53test.Fault{Disconnect: true}},
		{name: "Every request is throttled", fault: route53test.Fault{Code: "Throttling"}},
		{name: "Writes are denied", fault: route53test.Fault{Code: "AccessDenied"}, onlyWrites: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			z := startZone(t)
			z.change("192.0.2.1", 0)
			z.awaitSynced()

			z.server.Intercept(func(_ context.Context, r route53test.Request) *route53test.Fault {
				if outage.onlyWrites && r.Changes == nil {
					return nil
				}
				return &outage.fault
			})
			z.takeCounts()
			z.change("192.0.2.2", time.Hour)
			failedWrites, failedReads := z.takeCounts()

			z.server.Intercept(nil)
			ended := time.Now()
			z.awaitSynced()
			writes, reads := z.takeCounts()
			t.Logf("row: %s | %d | %d | %d | %s", outage.name, failedWrites+failedReads, writes, reads, time.Since(ended).Round(time.Second))
			assert.Equal(t, *sources, z.setsWith("192.0.2.2"))
		})
	}
}

type zone struct {
	t             *testing.T
	server        *route53test.Server
	id            string
	reconciler    *reconcile.Reconciler
	writes, reads atomic.Int64
}

func startZone(t *testing.T) *zone {
	z := &zone{t: t, server: route53test.New(nil)}
	z.id = z.server.CreateZone("example.com", nil)
	limiter := route53.NewLimiter()
	backend, err := route53.Open(t.Context(), z.server.Client(), "example.com", &route53.Options{Limiter: limiter})
	require.NoError(t, err)
	client, err := provider.NewClient(backend, limiter, &provider.Options{OnRequest: func(event provider.RequestEvent) {
		if event.Kind == provider.WriteRequest {
			z.writes.Add(1)
		} else {
			z.reads.Add(1)
		}
	}})
	require.NoError(t, err)
	z.reconciler, err = reconcile.New([]*provider.Client{client}, changeset.Policy{Owner: "bench"}, nil)
	require.NoError(t, err)
	z.reconciler.Ready()
	stopped := make(chan error)
	go func() { stopped <- z.reconciler.Start(t.Context()) }()
	t.Cleanup(func() { assert.NoError(t, <-stopped) })
	return z
}

func (z *zone) takeCounts() (writes, reads int64) { return z.writes.Swap(0), z.reads.Swap(0) }

func host(i int) string { return fmt.Sprintf("h%d.example.com", i) }

// change gives every source the address, one after the other.
func (z *zone) change(address string, over time.Duration) {
	for i := range *sources {
		z.reconciler.Set(host(i), changeset.Must(changeset.New(host(i), changeset.A, 60, address)))
		time.Sleep(over / time.Duration(*sources))
	}
}

// awaitSynced polls, as Wait returns at once for a source that has failed.
func (z *zone) awaitSynced() {
	deadline := time.Now().Add(time.Hour)
	for i := 0; i < *sources; {
		require.True(z.t, time.Now().Before(deadline), "%s is not synced", host(i))
		status, err := z.reconciler.Wait(z.t.Context(), host(i))
		require.NoError(z.t, err)
		if status.Err() == nil {
			i++
		} else {
			time.Sleep(time.Second)
		}
	}
}

func (z *zone) setsWith(address string) (n int) {
	for _, set := range z.server.Sets(z.id) {
		if *set.ResourceRecords[0].Value == address {
			n++
		}
	}
	return n
}
