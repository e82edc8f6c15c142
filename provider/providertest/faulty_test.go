package providertest_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
)

func always(fault providertest.Fault) (*providertest.Faulty, *providertest.Memory) {
	memory := providertest.NewMemory(zone, nil)
	return providertest.NewFaulty(memory, func(context.Context, providertest.Request) providertest.Fault { return fault }), memory
}

func TestFaults(t *testing.T) {
	custom := errors.New("custom")
	tests := map[string]struct {
		fault           providertest.Fault
		err             error
		atOnce, inATime int // sets in the zone
	}{
		"none":               {providertest.Fault{}, nil, 1, 1},
		"error":              {providertest.Fault{Err: custom}, custom, 0, 0},
		"lost reply":         {providertest.Fault{LoseReply: true}, io.ErrUnexpectedEOF, 1, 1},
		"lost reply, custom": {providertest.Fault{LoseReply: true, Err: custom}, custom, 1, 1},
		"late":               {providertest.Fault{Delay: time.Minute}, os.ErrDeadlineExceeded, 0, 1},
		"late, custom":       {providertest.Fault{Delay: time.Minute, Err: custom}, custom, 0, 1},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				faulty, memory := always(test.fault)

				_, err := faulty.Submit(t.Context(), change(t, nil, a("a", "192.0.2.1")))
				require.ErrorIs(t, err, test.err)
				synctest.Wait()
				assert.Len(t, memory.Sets(), test.atOnce)
				time.Sleep(time.Minute)
				synctest.Wait()
				assert.Len(t, memory.Sets(), test.inATime)

				page, err := faulty.List(t.Context(), provider.ListRequest{})
				require.ErrorIs(t, err, test.err)
				assert.Equal(t, err == nil, len(page.Sets) > 0, "sets come only without an error")
			})
		})
	}
}

func TestHeldWriteOutlivesItsCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		faulty, memory := always(providertest.Fault{Release: release})
		ctx, cancel := context.WithCancel(t.Context())
		request := change(t, nil, a("a", "192.0.2.1"))

		_, err := faulty.Submit(ctx, request)
		cancel()
		clear(request.Batch[0].Changes)
		time.Sleep(time.Hour)

		var timeout net.Error
		require.ErrorAs(t, err, &timeout)
		assert.True(t, timeout.Timeout())
		assert.Empty(t, memory.Sets())
		close(release)
		faulty.Wait()
		assert.Len(t, memory.Sets(), 1)
	})
}

func TestDropAbandonsHeldWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		faulty, memory := always(providertest.Fault{Delay: time.Minute})
		_, err := faulty.Submit(t.Context(), change(t, nil, a("a", "192.0.2.1")))
		require.Error(t, err)

		faulty.Drop()
		time.Sleep(time.Hour)

		assert.Empty(t, memory.Sets())
	})
}

func TestHookSeesRequests(t *testing.T) {
	var seen []providertest.Request
	faulty := providertest.NewFaulty(providertest.NewMemory(zone, nil), func(_ context.Context, r providertest.Request) providertest.Fault {
		seen = append(seen, r)
		return providertest.Fault{}
	})
	list, submit := provider.ListRequest{Name: zone}, change(t, nil, a("a", "192.0.2.1"))

	_, err := faulty.List(t.Context(), list)
	require.NoError(t, err)
	_, err = faulty.Submit(t.Context(), submit)
	require.NoError(t, err)

	assert.Equal(t, []providertest.Request{{List: &list}, {Submit: &submit}}, seen)
	assert.Equal(t, zone, faulty.Info().Zone)
}

func TestDelayBoundsTheWaitForRelease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		faulty, memory := always(providertest.Fault{Delay: time.Minute, Release: make(chan struct{})})
		_, err := faulty.Submit(t.Context(), change(t, nil, a("a", "192.0.2.1")))
		require.Error(t, err)

		faulty.Wait()

		assert.Len(t, memory.Sets(), 1)
	})
}
