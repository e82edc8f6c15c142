package provider

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheZonesPauseGrowsUntilItAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var h health
		var pauses []time.Duration
		fail := func() {
			h.failed(func(n int) time.Duration { return time.Duration(n) * time.Second })
			pauses = append(pauses, time.Until(h.resumeAt))
		}
		fail()
		fail()
		h.answered()
		fail()
		assert.Equal(t, []time.Duration{time.Second, 2 * time.Second, time.Second}, pauses)
	})
}

func TestThrottlesAndFaultsAreCountedApart(t *testing.T) {
	var a attempts
	o := &Options{MaxAttempts: 2, MaxBusyAttempts: 3}
	throttled, down := &Error{Kind: ErrThrottled}, &Error{Kind: ErrUnavailable}
	require.NoError(t, a.count(throttled, o))
	require.NoError(t, a.count(down, o))
	require.NoError(t, a.count(throttled, o))
	require.ErrorIs(t, a.count(down, o), ErrUnavailable)
	require.ErrorContains(t, a.count(throttled, o), "gave up after attempt 3")
}
