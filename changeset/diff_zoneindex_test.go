package changeset_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
)

func TestAZoneIndexFollowsTheZone(t *testing.T) {
	for seed := range uint64(150) {
		rng := rand.New(rand.NewPCG(seed, 1))
		first := randomScene(t, rng)
		policy := first.policy
		policy.Prune = forcePrune.Prune
		index, live := changeset.NewZoneIndex(zone, policy), model{}
		for _, s := range []scene{first, randomScene(t, rng), {}} {
			next := modelOf(s.current)
			junk := markerFor("a"+a1, "junk")
			if rng.IntN(3) == 0 {
				next[junk.Key()] = junk
			}
			for _, changed := range modelOf(slices.Concat(live.sets(), next.sets())).sets() {
				index.Update(live[changed.Key()], next[changed.Key()])
			}
			live = next

			name := changeset.MustParseName(absolute(pick(rng, crowdedNames...)))
			desired := slices.DeleteFunc(s.desired, func(want changeset.RRSet) bool { return want.Key().Name != name })
			atName := policy
			atName.Scope = func(key changeset.Key) bool { return key.Name == name }
			around := index.Around([]changeset.Name{name}, desired)
			require.JSONEq(t, mustJSON(t, diff(t, live.sets(), desired, atName)), mustJSON(t, diff(t, around, desired, atName)), "seed %d", seed)

			counting := policy
			counting.DeleteGuard = func(p changeset.Pruning) []changeset.Held {
				require.Equal(t, p.InScope, index.InScope(), "seed %d", seed)
				return nil
			}
			diff(t, live.sets(), nil, counting)
		}
	}
}

func TestAZoneIndexKnowsMarkersUnderAnyParent(t *testing.T) {
	me := changeset.Policy{Owner: "me"}
	elsewhere := changeset.Policy{Owner: "me", MarkerParent: changeset.MustParseName("meta.example.com")}
	index, key := changeset.NewZoneIndex(zone, me), set("h"+cname).Key()
	for _, c := range diff(t, nil, sets("h"+cname), elsewhere).Changes() {
		assert.Equal(t, key, index.Update(c.Old(), c.New()))
	}
	assert.Equal(t, []changeset.Key{key}, index.Owned(key.Name))

	assert.Equal(t, elsewhere.MarkerParent, elsewhere.MarkerKey(zone, key).MarkerParent())
	assert.Zero(t, key.MarkerParent())
	assert.Equal(t, "_dnsbatch.meta.example.com.", elsewhere.MarkerDomain(zone).String())
}
