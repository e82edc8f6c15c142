package provider

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type item struct{ bad, done bool }

var errRefused = &Error{Kind: ErrRejected}

// find runs a search on items, and returns its requests and how often it looked at one.
func find(t *testing.T, items []*item, seed uint64) (requests, looks int, stopped bool) {
	t.Helper()
	s := &search[*item]{random: rand.New(rand.NewPCG(seed, 1)).Float64}
	s.isDone = func(i *item) bool { looks++; return i.done }
	s.probeCandidates = s.notDone
	s.load(slices.Clone(items))
	for try := s.next(); len(try) > 0; try = s.next() {
		requests++
		isRefused := slices.ContainsFunc(try, func(i *item) bool { return i.bad })
		for _, i := range try {
			require.False(t, i.done, "an item is sent after its result")
			i.done = !isRefused || len(try) == 1
		}
		if !isRefused {
			s.landed()
		} else if s.refused(errRefused) {
			return requests, looks, true
		}
	}
	require.False(t, slices.ContainsFunc(items, func(i *item) bool { return !i.done }))
	return requests, looks, false
}

func someBad(n int, bad ...int) []*item {
	items := make([]*item, n)
	for i := range items {
		items[i] = &item{}
	}
	for _, i := range bad {
		items[i].bad = true
	}
	return items
}

func scattered(n, bad int, seed uint64) []*item {
	return someBad(n, rand.New(rand.NewPCG(seed, 0)).Perm(n)[:bad]...)
}

func TestOneBadItemAnywhere(t *testing.T) {
	for bad := range 1000 {
		requests, _, _ := find(t, someBad(1000, bad), 0)
		require.LessOrEqual(t, requests, 13, "at %d", bad)
	}
}

func TestSharesOfBadItems(t *testing.T) {
	for bad, most := range map[int]int{20: 210, 200: 1150, 1000: 2200} {
		worst, sum := 0, 0
		const seeds = 100
		for seed := range uint64(seeds) {
			requests, _, stopped := find(t, scattered(2000, bad, seed), seed)
			require.False(t, stopped, "seed %d", seed)
			worst, sum = max(worst, requests), sum+requests
		}
		t.Logf("%d bad of 2000: %d requests on average, %d at worst", bad, sum/seeds, worst)
		assert.LessOrEqual(t, worst, most)
	}
}

func TestAClusterOfBadItemsIsLeftBehind(t *testing.T) {
	items := someBad(2000)
	for _, i := range items[100:200] {
		i.bad = true
	}
	requests, _, stopped := find(t, items, 0)
	assert.False(t, stopped)
	assert.Less(t, requests, 250, "the 1,800 behind it go in large tries")
}

func TestSearchingTakesLinearWork(t *testing.T) {
	_, small, _ := find(t, scattered(4000, 400, 1), 1)
	_, large, _ := find(t, scattered(40_000, 4000, 1), 1)
	assert.Less(t, large, 12*small)
}

func TestEverythingBadEndsTheSearch(t *testing.T) {
	for _, n := range []int{30, 1000, 3000} {
		requests, _, stopped := find(t, scattered(n, n, 0), 0)
		assert.True(t, stopped, n)
		assert.Equal(t, 21, requests, n)
	}
}

func TestBatchSize(t *testing.T) {
	landings := func(b *batchSize, times int, took time.Duration) {
		for range times {
			b.landed(b.cap(1000), took)
		}
	}
	for name, c := range map[string]struct {
		events func(*batchSize)
		want   int
	}{
		"no cap at first":          {func(*batchSize) {}, 1000},
		"a refusal halves it":      {func(b *batchSize) { b.halve(125); landings(b, 7, 0) }, 62},
		"for a while":              {func(b *batchSize) { b.halve(125); landings(b, 8, 0) }, 124},
		"never to nothing":         {func(b *batchSize) { b.halve(1) }, 1},
		"small batches prove none": {func(b *batchSize) { b.halveAfterTimeout(100, time.Minute); b.landed(49, 0) }, 50},
		"a slow server keeps it":   {func(b *batchSize) { b.halveAfterTimeout(100, time.Minute); landings(b, 20, 20*time.Second) }, 50},
		"a quick one lifts it":     {func(b *batchSize) { b.halveAfterTimeout(100, time.Minute); landings(b, 2, time.Second) }, 200},
	} {
		var b batchSize
		c.events(&b)
		assert.Equal(t, c.want, b.cap(1000), name)
	}
}
