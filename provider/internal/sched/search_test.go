package sched

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// find searches n items, which have just been refused together, and returns all the requests.
func find(n int, bad ...int) (requests int) {
	isBad := make([]bool, n)
	for _, i := range bad {
		isBad[i] = true
	}
	var s Search
	for left := isBad; len(left) > 0; requests++ {
		size := s.TrySize(len(left))
		if !slices.Contains(left[:size], true) {
			s.Landed(size)
			left = left[size:]
		} else if s.Refused(size); size == 1 {
			left = left[1:]
		}
	}
	return requests
}

func TestOneBadItemAnywhere(t *testing.T) {
	for bad := range 1000 {
		require.LessOrEqual(t, find(1000, bad), 13, "at %d", bad)
	}
}

func TestSharesOfBadItems(t *testing.T) {
	for bad, most := range map[int]int{20: 210, 200: 1150, 1000: 2200} {
		worst, sum := 0, 0
		const seeds = 100
		for seed := range uint64(seeds) {
			requests := find(2000, rand.New(rand.NewPCG(seed, 0)).Perm(2000)[:bad]...)
			worst, sum = max(worst, requests), sum+requests
		}
		t.Logf("%d bad of 2000: %d requests on average, %d at worst", bad, sum/seeds, worst)
		assert.LessOrEqual(t, worst, most)
	}
}

func TestAClusterOfBadItemsIsLeftBehind(t *testing.T) {
	var cluster []int
	for i := range 100 {
		cluster = append(cluster, 100+i)
	}
	assert.Less(t, find(2000, cluster...), 250, "the 1,800 behind it go in large tries")
}

func TestEverythingBadEndsTheSearch(t *testing.T) {
	for _, n := range []int{30, 1000, 3000} {
		w := newWorld(t, 0, n)
		w.refuse("", answer(Refused))
		o := w.offer(Terms{}, hosts("h", n))
		w.run(0)
		require.ErrorContains(t, o.Stopped, "seems to refuse all")
		assert.Len(t, w.writes, 21, n)
	}
}

func TestSizeCap(t *testing.T) {
	landings := func(c *sizeCap, times int, took time.Duration) {
		for range times {
			c.landed(c.cap(1000), took)
		}
	}
	for name, c := range map[string]struct {
		events func(*sizeCap)
		want   int
	}{
		"no cap at first":          {func(*sizeCap) {}, 1000},
		"a refusal halves it":      {func(c *sizeCap) { c.halve(125); landings(c, 7, 0) }, 62},
		"for a while":              {func(c *sizeCap) { c.halve(125); landings(c, 8, 0) }, 124},
		"never to nothing":         {func(c *sizeCap) { c.halve(1) }, 1},
		"small batches prove none": {func(c *sizeCap) { c.halveAfterTimeout(100, time.Minute); c.landed(49, 0) }, 50},
		"a slow server keeps it":   {func(c *sizeCap) { c.halveAfterTimeout(100, time.Minute); landings(c, 20, 20*time.Second) }, 50},
		"a quick one lifts it":     {func(c *sizeCap) { c.halveAfterTimeout(100, time.Minute); landings(c, 2, time.Second) }, 200},
	} {
		var size sizeCap
		c.events(&size)
		assert.Equal(t, c.want, size.cap(1000), name)
	}
}

func TestASearchSuspectsTheServerUntilATryLands(t *testing.T) {
	var s Search
	for range 8 {
		s.Refused(2)
		require.False(t, s.RefusesAll())
		s.Refused(1)
	}
	require.True(t, s.RefusesAll())
	s.Landed(1)
	assert.False(t, s.RefusesAll())
}
