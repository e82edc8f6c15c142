package providertest_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
)

var zone = changeset.MustParseName("example.com")

func a(label string, values ...string) changeset.RRSet {
	return changeset.Must(changeset.New(label+".example.com", changeset.A, 60, values...))
}

// change returns the request that turns the sets in from into those in to.
func change(t testing.TB, from []changeset.RRSet, to ...changeset.RRSet) provider.SubmitRequest {
	t.Helper()
	plan, err := changeset.Diff(changeset.MustParseName("com"), from, to, changeset.Policy{Prune: &changeset.Prune{Force: true}})
	require.NoError(t, err)
	require.Empty(t, plan.Held())
	return provider.SubmitRequest{Batch: plan.Groups()}
}

func TestMemoryPutAndDelete(t *testing.T) {
	routed := func(id string) changeset.RRSet {
		spec := a("b", "192.0.2.1").Spec()
		spec.SetID, spec.Attrs = id, map[string]string{"weight": "1"}
		return changeset.Must(changeset.FromSpec(spec))
	}
	memory := providertest.NewMemory(zone, nil)
	assert.Empty(t, memory.Sets())

	memory.Put(a("c", "192.0.2.1"), routed("y"), routed("x"), a("a", "192.0.2.1"), changeset.RRSet{}, a("a", "192.0.2.2"))
	first := memory.Sets()
	memory.Delete(routed("x").Key(), a("c", "192.0.2.1").Key(), a("absent", "192.0.2.1").Key())

	assert.Equal(t, []changeset.RRSet{a("a", "192.0.2.2"), routed("x"), routed("y"), a("c", "192.0.2.1")}, first)
	assert.Equal(t, []changeset.RRSet{a("a", "192.0.2.2"), routed("y")}, memory.Sets())
}

func TestMemoryRefuses(t *testing.T) {
	live, stale, fresh := a("live", "192.0.2.1"), a("live", "192.0.2.2"), a("fresh", "192.0.2.1")
	outside := changeset.Must(changeset.New("other.com", changeset.A, 60, "192.0.2.1"))
	cname := changeset.Must(changeset.New("live.example.com", changeset.CNAME, 60, "example.net"))
	otherTTL := changeset.Must(changeset.New("live.example.com", changeset.A, 61, "192.0.2.1"))
	guarded := change(t, nil, fresh)
	guarded.Batch[0].Guards = []changeset.RRSet{stale}
	tests := map[string]struct {
		request provider.SubmitRequest
		kind    error
		keys    []changeset.Key
	}{
		"a key that exists":   {change(t, nil, fresh, stale), provider.ErrConflict, []changeset.Key{live.Key()}},
		"two stale keys":      {change(t, []changeset.RRSet{fresh, stale}), provider.ErrConflict, []changeset.Key{fresh.Key(), live.Key()}},
		"another TTL":         {change(t, []changeset.RRSet{otherTTL}), provider.ErrConflict, []changeset.Key{live.Key()}},
		"a stale guard":       {guarded, provider.ErrConflict, []changeset.Key{live.Key()}},
		"a CNAME beside data": {change(t, nil, fresh, cname), provider.ErrConflict, []changeset.Key{cname.Key()}},
		"another zone":        {change(t, nil, fresh, outside), provider.ErrRejected, []changeset.Key{outside.Key()}},
		"a key twice": {
			provider.SubmitRequest{Batch: slices.Repeat(change(t, nil, fresh).Batch, 2)}, provider.ErrRejected, []changeset.Key{fresh.Key()},
		},
		"one past the limit": {change(t, nil, fresh, a("b", "192.0.2.1"), a("c", "192.0.2.1")), changeset.ErrTooLarge, nil},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			memory := providertest.NewMemory(zone, &providertest.MemoryOptions{Limits: changeset.Cost{Changes: 2}})
			memory.Put(live)

			_, err := memory.Submit(t.Context(), test.request)

			var refusal *provider.Error
			require.ErrorAs(t, err, &refusal)
			assert.Equal(t, test.kind, refusal.Kind)
			assert.ElementsMatch(t, test.keys, slices.Collect(maps.Keys(refusal.Keys)))
			assert.Equal(t, []changeset.RRSet{live}, memory.Sets())
		})
	}
}

func TestMemoryPagesSurviveWrites(t *testing.T) {
	sets := []changeset.RRSet{a("a", "192.0.2.1"), a("b", "192.0.2.1"), a("c", "192.0.2.1"), a("d", "192.0.2.1"), a("e", "192.0.2.1")}
	memory := providertest.NewMemory(zone, &providertest.MemoryOptions{PageSize: 2})
	memory.Put(sets...)
	first, err := memory.List(t.Context(), provider.ListRequest{})
	require.NoError(t, err)
	assert.Equal(t, sets[:2], first.Sets)

	memory.Delete(sets[0].Key(), sets[2].Key())
	second, err := memory.List(t.Context(), provider.ListRequest{Cursor: first.Next})
	require.NoError(t, err)
	assert.Equal(t, provider.Page{Sets: sets[3:]}, second)

	_, err = memory.List(t.Context(), provider.ListRequest{Cursor: "nonsense"})
	assert.ErrorIs(t, err, provider.ErrRejected)
}

func BenchmarkMemoryWriteAndReadName(b *testing.B) {
	for _, size := range []int{100, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			memory := providertest.NewMemory(zone, nil)
			for i := range size {
				memory.Put(a(fmt.Sprint("n", i), "192.0.2.1"))
			}
			set := a("key", "192.0.2.1")
			requests := []provider.SubmitRequest{change(b, nil, set), change(b, []changeset.RRSet{set})}
			for b.Loop() {
				for _, request := range requests {
					_, err := memory.Submit(b.Context(), request)
					require.NoError(b, err)
					_, err = memory.List(b.Context(), provider.ListRequest{Name: set.Key().Name})
					require.NoError(b, err)
				}
			}
		})
	}
}
