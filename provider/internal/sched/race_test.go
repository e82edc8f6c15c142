package sched

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARaceEnds(t *testing.T) {
	for name, c := range map[string]struct {
		movesEvery, tries int
	}{
		"against others who keep winning": {1, 20},
		"with a few tries that are alike": {4, 20},
		"sooner over the very same sets":  {100, 5},
	} {
		var r Race
		var err error
		tries := 0
		for ; err == nil; tries++ {
			err = r.Lost(errSays, tries%c.movesEvery == 0, Limits{BusyAttempts: 20})
		}
		require.ErrorIs(t, err, errSays, name)
		assert.Equal(t, c.tries, tries, name)
	}
}

func TestARaceWaitsOnlyAfterAConflict(t *testing.T) {
	var r Race
	for _, want := range []time.Duration{0, time.Second, 2 * time.Second, 3 * time.Second} {
		assert.Equal(t, want, r.Wait(Backoff{Min: 2 * time.Second, Max: 6 * time.Second}, 0))
		require.NoError(t, r.Lost(errSays, true, Limits{BusyAttempts: 20}))
	}
}
