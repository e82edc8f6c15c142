package changeset_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/dnsbatch/dnsbatch/changeset"
)

const unstorableTTL = 13

// strictRules are those of a backend that has some of every kind.
var strictRules = changeset.Rules{
	Normalize: func(s changeset.RRSet) (changeset.RRSet, error) {
		if s.TTL() == unstorableTTL {
			return s, fmt.Errorf("%w: an unlucky TTL", changeset.ErrTooLarge)
		}
		return s, nil
	},
	CheckSiblings: func(siblings []changeset.RRSet) error {
		for _, s := range siblings {
			if s.TTL() != siblings[0].TTL() || !slices.Equal(attrNames(s), attrNames(siblings[0])) {
				return errors.New("siblings must share a TTL and a policy")
			}
		}
		return nil
	},
	Sizer: changeset.Sizer{Limits: changeset.Cost{Records: 20}},
}

func attrNames(s changeset.RRSet) []string { return slices.Sorted(maps.Keys(s.Attrs())) }

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

var crowdedNames = []string{"a", "b", "c", "d", "ns.d", "x.d"}

// randomSet returns one of few sets, which conflict with each other in every way.
func randomSet(rng *rand.Rand) changeset.RRSet {
	name, other := pick(rng, crowdedNames...), pick(rng, crowdedNames...)
	routed := fmt.Sprint(name, "#", rng.IntN(3), pick(rng, " 60", " 60", " 61"))
	return set(pick(rng,
		name+a1, name+a2, name+aaaa, name+cname, name+" TXT x", name+" A ->"+other, name+" MX 1 "+absolute(other),
		routed+a1+"|+weight=1", routed+a2+"|+weight=2", routed+a1+"|+region=x",
		"d NS "+absolute(other), "d"+ds, fmt.Sprint(name, " ", unstorableTTL, pick(rng, a1, aaaa)), name+addresses(21),
	))
}

// A scene is the input of one diff.
type scene struct {
	current, desired []changeset.RRSet
	policy           changeset.Policy
}

// randomScene has a valid zone with sets of several owners, and a desired state
// that is anything at all.
func randomScene(t *testing.T, rng *rand.Rand) scene {
	t.Helper()
	live := model{}
	for range 14 {
		writer := changeset.Policy{Owner: pick(rng, "me", "me", "me", "me", "them", ""), Rules: strictRules}
		live.apply(t, diff(t, live.sets(), []changeset.RRSet{randomSet(rng)}, writer).Changes())
	}
	var s scene
	for _, existing := range live.sets() {
		if rng.IntN(20) > 0 { // or else it was lost
			s.current = append(s.current, existing)
		}
		if !existing.Key().IsMarker() && rng.IntN(2) == 0 {
			s.desired = append(s.desired, existing)
		}
	}
	for range rng.IntN(8) {
		s.desired = append(s.desired, randomSet(rng))
	}
	if i := slices.IndexFunc(s.current, func(c changeset.RRSet) bool { return c.Key().SetID == "" }); i >= 0 && rng.IntN(4) == 0 {
		odd := s.current[i].Spec()
		odd.TTL = math.MaxUint32
		s.current[i] = changeset.Observed(odd, s.current[i].Observation())
	}
	s.policy = changeset.Policy{
		Owner: pick(rng, "me", "me", ""), Overwrite: rng.IntN(4) == 0, Rules: strictRules,
		Prune: pick(rng, nil, forcePrune.Prune, forcePrune.Prune, &changeset.Prune{AllowedCount: 2}),
	}
	s.policy.Adopt = s.policy.Owner != "" && rng.IntN(2) == 0
	s.policy.AdoptReplaced = s.policy.Owner != "" && rng.IntN(2) == 0
	return s
}
