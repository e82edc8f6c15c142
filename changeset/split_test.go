package changeset_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
)

var route53Limits = changeset.Sizer{Limits: changeset.Cost{Records: 1000, Chars: 32000}}

func addresses(n int) string {
	values := make([]string, n)
	for i := range values {
		values[i] = fmt.Sprintf("10.0.%d.%d", i/256, i%256)
	}
	return " A " + strings.Join(values, "|")
}

func TestSplitAtTheLimits(t *testing.T) {
	thousand := " TXT " + strings.Repeat("x", 248) // 250 with its quotes
	for name, c := range map[string]struct {
		want    []changeset.RRSet
		sizer   changeset.Sizer
		batches int
	}{
		"nothing":             {nil, route53Limits, 0},
		"no limits":           {many(5000, "h%d"+a1), changeset.Sizer{}, 1},
		"at the records":      {many(500, "h%d"+addresses(2)), route53Limits, 1},
		"past the records":    {append(many(500, "h%d"+addresses(2)), set("x"+a1)), route53Limits, 2},
		"at the characters":   {many(128, "h%d"+thousand), route53Limits, 1},
		"past the characters": {append(many(128, "h%d"+thousand), set("x"+a1)), route53Limits, 2},
		"past the changes":    {many(11, "h%d"+a1), changeset.Sizer{Limits: changeset.Cost{Changes: 10}}, 2},
		"two limits, mixed":   {slices.Concat(many(1800, "a%d"+a1), many(180, "t%d"+thousand)), route53Limits, 2},
	} {
		batches, held := changeset.Split(diff(t, nil, c.want, changeset.Policy{}), c.sizer, nil)
		assert.Len(t, batches, c.batches, name)
		assert.Empty(t, held, name)
	}
}

func TestOversizedGroupsAreHeld(t *testing.T) {
	want := append(many(9, "h%d"+a1), set("big"+addresses(1001)), set("alias A ->big"))
	tooLarge := map[string]error{"big A": changeset.ErrTooLarge, "alias A": changeset.ErrTooLarge}

	batches, held := changeset.Split(diff(t, nil, want, changeset.Policy{}), route53Limits, &changeset.SplitOptions{BreakGroups: true})
	require.Len(t, batches, 1)
	assert.Len(t, batches[0], 9)
	requireHeld(t, tooLarge, held)
	require.ErrorContains(t, held[1].Err, "it takes 1001 records, and the limit for one request is 1000")

	cs := diff(t, nil, want, changeset.Policy{Rules: changeset.Rules{Sizer: route53Limits}})
	requireHeld(t, tooLarge, cs.Held())
	assert.Equal(t, 9, cs.Len())
}

func TestBreakGroups(t *testing.T) {
	cs := diff(t, owned(t, "me", "h#a"+addresses(600), "h#b"+addresses(600)), sets("h"+a1, "z A ->h"), changeset.Policy{Owner: "me", Prune: &changeset.Prune{}})
	batches, held := changeset.Split(cs, route53Limits, nil)
	assert.Empty(t, batches)
	assert.Len(t, held, 4)

	batches, held = changeset.Split(cs, route53Limits, &changeset.SplitOptions{BreakGroups: true})
	require.Empty(t, held)
	require.Len(t, batches, 2)
	groups := slices.Concat(batches...)
	assert.Equal(t, []string{"-h#a A, -marker", "-h#b A, -marker", "+h A, +marker", "+z A, +marker"}, outline(groups))
	for id, g := range groups[1:] {
		assert.Equal(t, []int{id}, g.After)
	}
}

// meterOfTen takes 8 values in a request, after a header that costs 2.
func meterOfTen() changeset.Sizer {
	return changeset.Sizer{NewMeter: func() changeset.Meter {
		size := 2
		return func(g changeset.Group) (float64, error) {
			if size += len(g.Changes[0].New().Values()); size > 10 {
				return 1, fmt.Errorf("%w: %d of 10", changeset.ErrTooLarge, size)
			}
			return float64(size) / 10, nil
		}
	}}
}

func TestOversizedGroupsDoNotEndABatch(t *testing.T) {
	want := slices.Concat(many(5, "h%d"+a1), many(5, "h%dx"+addresses(9)))
	batches, held := changeset.Split(diff(t, nil, want, changeset.Policy{}), meterOfTen(), nil)
	assert.Len(t, batches, 1)
	assert.Len(t, held, 5)

	// What was in the batch before an oversized group still counts after it.
	batches, _ = changeset.Split(diff(t, nil, append(want, many(4, "i%d"+a1)...), changeset.Policy{}), meterOfTen(), nil)
	require.Len(t, batches, 2)
	assert.Len(t, batches[0], 8)
}

func TestSplitHoldsNothingThatThePlanDidNot(t *testing.T) {
	for _, breakGroups := range []bool{false, true} {
		planned := 0
		for limit := 50; limit < 200; limit++ {
			rules := changeset.Rules{Sizer: changeset.Sizer{Limits: changeset.Cost{Chars: limit}}, BreakGroups: breakGroups}
			cs := diff(t, owned(t, "me", "swap"+a1), sets("h"+a1, "swap"+cname), changeset.Policy{Owner: "me", Prune: prune.Prune, Rules: rules})
			_, held := changeset.Split(cs, rules.Sizer, &changeset.SplitOptions{BreakGroups: breakGroups, Generation: math.MaxUint32})
			require.Empty(t, held, "at a limit of %d", limit)
			if limit == 100 {
				planned = cs.Len()
			}
		}
		assert.Equal(t, map[bool]int{false: 2, true: 6}[breakGroups], planned, "the swap fits only if it may be broken")
	}
}

func TestSplitWithAMeter(t *testing.T) {
	sizer := meterOfTen()
	batches, held := changeset.Split(diff(t, nil, append(many(16, "h%d"+a1), set("z"+addresses(9))), changeset.Policy{}), sizer, nil)
	require.Len(t, batches, 2)
	requireHeld(t, map[string]error{"z A": changeset.ErrTooLarge}, held)

	cost, fill, err := sizer.Measure(batches[0][:3])
	require.NoError(t, err)
	assert.Equal(t, 3, cost.Changes)
	assert.InDelta(t, 0.5, fill, 1e-9)
	_, _, err = sizer.Measure(slices.Concat(batches...))
	require.ErrorIs(t, err, changeset.ErrTooLarge)
}

func TestMixedSizesPackNearTheBound(t *testing.T) {
	requests, bound := 0, 0
	for seed := range uint64(5) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var want []changeset.RRSet
		for i := range 2000 {
			data := addresses(1 + rng.IntN(3))
			if n := rng.IntN(10); n == 0 {
				data = addresses(20 + rng.IntN(381))
			} else if n < 3 {
				data = " TXT " + strings.Repeat("x", 100+rng.IntN(2901))
			}
			want = append(want, set(fmt.Sprint("h", i, data)))
		}
		cs := diff(t, nil, want, changeset.Policy{})
		batches, _ := changeset.Split(cs, route53Limits, nil)
		total, _, _ := route53Limits.Measure(cs.Groups())
		requests, bound = requests+len(batches), bound+max((total.Records+999)/1000, (total.Chars+31999)/32000)
	}
	assert.LessOrEqual(t, requests*100, bound*101, "%d requests for a bound of %d", requests, bound)
}

func TestLongAliasChain(t *testing.T) {
	const n = 20_000
	chain := []changeset.RRSet{set(fmt.Sprint("h", n, a1))}
	for i := range n {
		chain = append(chain, set(fmt.Sprintf("h%d A ->h%d", i, i+1)))
	}
	batches, _ := changeset.Split(diff(t, nil, chain, changeset.Policy{}), changeset.Sizer{Limits: changeset.Cost{Changes: 1000}}, nil)
	require.Len(t, batches, 21)
	for i, g := range slices.Concat(batches...) {
		require.Equal(t, fmt.Sprint("h", n-i, " A"), short(g.Changes[0].Key()))
	}
}
