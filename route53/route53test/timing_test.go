package route53test_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"

	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

func TestRequestBuckets(t *testing.T) {
	for _, tc := range []struct {
		name        string
		opts        route53test.Options
		burst       int
		refill      time.Duration
		otherAction string
	}{
		{name: "default", burst: 50, refill: 100 * time.Millisecond, otherAction: "Throttling"},
		{name: "shared", opts: route53test.Options{Requests: route53test.Bucket{Burst: 60, PerSecond: 5}}, burst: 60, refill: 200 * time.Millisecond, otherAction: "Throttling"},
		{name: "per action", opts: route53test.Options{RequestsPerAction: route53test.Bucket{Burst: 2, PerSecond: 1}}, burst: 2, refill: time.Second},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := setUp(t, &tc.opts, route53test.ZoneOptions{})
				for range tc.burst {
					require.NoError(t, f.getZone(t.Context()))
				}
				require.ErrorContains(t, f.getZone(t.Context()), "Throttling: Rate exceeded")
				assert.Equal(t, tc.otherAction, code(t, f.send(t.Context(), create(a("a")))))
				time.Sleep(tc.refill - 2*time.Microsecond)
				assert.Equal(t, "Throttling", code(t, f.getZone(t.Context())))
				time.Sleep(2 * time.Microsecond)
				require.NoError(t, f.getZone(t.Context()), "throttled requests took no tokens")
			})
		})
	}
}

func TestChangeBucket(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := setUp(t, &route53test.Options{Requests: route53test.Bucket{Burst: 3}}, route53test.ZoneOptions{})
		require.NoError(t, f.send(t.Context(), each(create, hosts("a", 1000))...))
		assert.Equal(t, "Throttling", code(t, f.send(t.Context(), each(upsert, hosts("b", 251))...)))
		require.NoError(t, f.send(t.Context(), each(upsert, hosts("b", 250))...))
		assert.Equal(t, "Throttling", code(t, f.send(t.Context(), remove(a("a0")))))
		require.NoError(t, f.getZone(t.Context()), "throttled writes took no request tokens")
		time.Sleep(time.Second)
		assert.Equal(t, "Throttling", code(t, f.send(t.Context(), each(remove, hosts("a", 101))...)))
		require.NoError(t, f.send(t.Context(), each(remove, hosts("a", 100))...))
		assert.Equal(t, route53test.Counts{
			Requests: map[route53test.Action]int{route53test.ChangeResourceRecordSets: 6, route53test.GetHostedZone: 1},
			Accepted: 3, Throttled: 3,
		}, f.Counts())
	})
}

func TestExactPacingIsNeverThrottled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Rates that do not divide a second make the limiter round its waits.
		f := setUp(t, &route53test.Options{
			Requests: route53test.Bucket{Burst: 2, PerSecond: 3},
			Changes:  route53test.Bucket{Burst: 10, PerSecond: 7},
		}, route53test.ZoneOptions{})
		requests, throughput := rate.NewLimiter(3, 2), rate.NewLimiter(7, 10)
		for i := range 300 {
			require.NoError(t, requests.Wait(t.Context()))
			require.NoError(t, f.getZone(t.Context()), i)
		}
		time.Sleep(time.Second)
		for i := range 300 {
			require.NoError(t, throughput.WaitN(t.Context(), 10))
			require.NoError(t, f.send(t.Context(), each(create, hosts(fmt.Sprint(i, "-"), 10))...))
		}
	})
}

func TestPriorRequestNotComplete(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := setUp(t, &route53test.Options{ProcessingTime: time.Second}, route53test.ZoneOptions{})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second-time.Nanosecond)
		defer cancel()
		require.ErrorIs(t, f.send(ctx, create(a("a"))), context.DeadlineExceeded)

		var busy *types.PriorRequestNotComplete
		require.ErrorAs(t, f.send(t.Context(), create(a("b"))), &busy)
		require.NoError(t, f.getZone(t.Context()))
		time.Sleep(time.Nanosecond)
		require.NoError(t, f.send(t.Context(), create(a("b"))))
		require.NoError(t, f.send(t.Context(), create(a("c"))))
		assert.Equal(t, sets{a("a"), a("b"), a("c")}, f.data())
	})
}

func TestPropagation(t *testing.T) {
	for _, tc := range []struct {
		delay, after time.Duration
		want         types.ChangeStatus
	}{
		{0, 30*time.Second - 1, "PENDING"},
		{0, 30 * time.Second, "INSYNC"},
		{time.Hour, time.Minute, "PENDING"},
		{-1, 0, "INSYNC"},
	} {
		t.Run(fmt.Sprint(tc.delay, tc.after), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := setUp(t, &route53test.Options{PropagationDelay: tc.delay}, route53test.ZoneOptions{})
				sent, err := f.client.ChangeResourceRecordSets(t.Context(), batchOf(changes{create(a("a"))}))
				require.NoError(t, err)
				assert.Equal(t, types.ChangeStatusPending, sent.ChangeInfo.Status)
				time.Sleep(tc.after)
				got, err := f.client.GetChange(t.Context(), &route53.GetChangeInput{Id: sent.ChangeInfo.Id})
				require.NoError(t, err)
				assert.Equal(t, tc.want, got.ChangeInfo.Status)

				_, err = f.client.GetChange(t.Context(), &route53.GetChangeInput{Id: new("CNONE")})
				assert.Equal(t, "NoSuchChange", code(t, err))
			})
		})
	}
}
