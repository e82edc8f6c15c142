package changeset_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// randomZone returns a valid zone on few names, so that two of them collide.
func randomZone(rng *rand.Rand) []changeset.RRSet {
	var lines, withAddress []string
	for _, i := range rng.Perm(10) {
		name := fmt.Sprintf("n%d %d", i, 60+rng.IntN(2))
		host := fmt.Sprint("n", i)
		switch kind := rng.IntN(7); {
		case kind == 0:
			continue
		case kind == 1:
			lines = append(lines, fmt.Sprintf("%s CNAME t%d.example.net", name, rng.IntN(2)))
			continue
		case kind == 2 && withAddress != nil:
			lines = append(lines, host+" A ->"+withAddress[rng.IntN(len(withAddress))])
		case kind == 3:
			for _, id := range rng.Perm(3)[rng.IntN(3):] {
				lines = append(lines, fmt.Sprintf("%s#%d%s|+w=%d", host, id, addresses(1+rng.IntN(2)), rng.IntN(2)))
			}
		case kind == 4:
			lines = append(lines, name+aaaa)
			continue
		default:
			lines = append(lines, name+addresses(1+rng.IntN(4)))
		}
		withAddress = append(withAddress, host)
		if rng.IntN(3) == 0 {
			lines = append(lines, name+" MX 1 "+absolute(withAddress[rng.IntN(len(withAddress))]))
		}
		if rng.IntN(3) == 0 {
			lines = append(lines, fmt.Sprint(name, " TXT t", rng.IntN(2)))
		}
	}
	return sets(lines...)
}

func (m model) has(name changeset.Name, types ...changeset.Type) bool {
	for key := range m {
		if key.Name == name && (types == nil || slices.Contains(types, key.Type)) {
			return true
		}
	}
	return false
}

// requireValid checks what must hold between any two requests.
func requireValid(t *testing.T, m, before, after model) {
	t.Helper()
	for key, s := range m {
		for other := range m {
			if other != key && other.Name == key.Name {
				require.NotEqual(t, changeset.CNAME, key.Type, "%s is beside a CNAME", other)
				require.False(t, key.Type == other.Type && key.SetID == "", "%s is beside a simple set", other)
			}
		}
		for _, target := range s.Observation().DependsOn {
			require.True(t, m.has(target.Name, target.Type), "%s dangles", key)
		}
		for _, host := range s.Hosts() {
			require.True(t, m.has(host, changeset.A, changeset.AAAA), "%s has no address", s)
		}
	}
	for key := range before {
		require.True(t, key.IsMarker() || m.has(key.Name) || !after.has(key.Name), "%s is empty in between", key.Name)
	}
}

// tightestLimits returns the least limits that every group fits.
func tightestLimits(cs changeset.Changeset) changeset.Sizer {
	sizer := changeset.Sizer{Limits: changeset.Cost{Changes: 1, Records: 1}}
	for _, g := range cs.Groups() {
		cost, _, _ := sizer.Measure(changeset.Batch{g})
		sizer.Limits = changeset.Cost{Changes: max(sizer.Limits.Changes, cost.Changes), Records: max(sizer.Limits.Records, cost.Records)}
	}
	return sizer
}

// walkTo takes live to a valid desired state, in as many requests as it can.
func walkTo(t *testing.T, rng *rand.Rand, live model, desired []changeset.RRSet, policy changeset.Policy) {
	t.Helper()
	current := live.sets()
	cs := diff(t, current, desired, policy)
	require.Empty(t, cs.Held())
	requireSurvivesSaving(t, cs)
	sizer := tightestLimits(cs)
	batches, held := changeset.Split(cs, sizer, nil)
	require.Empty(t, held)

	shuffle(rng, current)
	shuffle(rng, desired)
	shuffled := diff(t, current, desired, policy)
	require.Equal(t, mustJSON(t, cs), mustJSON(t, shuffled))
	again, _ := changeset.Split(shuffled, sizer, nil)
	require.Equal(t, batches, again)

	before, changed := maps.Clone(live), map[changeset.Key]bool{}
	for _, batch := range batches {
		_, _, err := sizer.Measure(batch)
		require.NoError(t, err)
		for _, c := range batch.Changes() {
			require.False(t, c.Old().Equal(c.New()) || changed[c.Key()], "the change to %s is needless", c.Key())
			changed[c.Key()] = true
		}
		requireValid(t, live.apply(t, batch.Changes()), before, modelOf(desired))
	}
}

// requireOnly checks that m is want and that many markers of ours for its keys.
func (m model) requireOnly(t *testing.T, want model, markers int) {
	t.Helper()
	for key, s := range m {
		if marker, ok := s.Marker(); ok && marker.Owner == "me" {
			require.Contains(t, want, marker.Key)
		} else {
			require.True(t, s.Equal(want[key]), "%s is not desired", s)
		}
	}
	require.Len(t, m, len(want)+markers)
}

func TestPlansAgainstANaiveZone(t *testing.T) {
	for seed := range uint64(400) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			policy, foreign := forcePrune, owned(t, "them", "theirs"+a1)
			markersPerSet := 0
			if seed%2 == 0 {
				policy.Owner, markersPerSet = "me", 1
			}
			live := modelOf(foreign)
			for range 4 {
				desired := randomZone(rng)
				walkTo(t, rng, live, desired, policy)
				live.requireOnly(t, modelOf(slices.Concat(desired, foreign)), markersPerSet*len(desired))
			}
		})
	}
}

// faults lists what is wrong with a zone. A scene's zone may have some from the
// start, as sets are lost from it, but no plan may add one.
func (m model) faults() []string {
	var faults []string
	note := func(isFault bool, key changeset.Key, what string) {
		if isFault {
			faults = append(faults, short(key)+" "+what)
		}
	}
	for key, s := range m {
		for other, o := range m {
			if other == key || other.Name != key.Name {
				continue
			}
			note(key.Type == changeset.CNAME && other.Type != key.Type, other, "is beside a CNAME")
			mismatched := key.SetID == "" || strictRules.CheckSiblings([]changeset.RRSet{s, o}) != nil
			note(other.Type == key.Type && mismatched, other, "does not match its siblings")
		}
		note(m.leadsBackTo(key), key, "is on a loop")
		note(key.Type == changeset.DS && !m.has(key.Name, changeset.NS), key, "has no NS")
	}
	return faults
}

// leadsBackTo follows aliases, which in a scene are never routed.
func (m model) leadsBackTo(start changeset.Key) bool {
	at := start
	for range m {
		targets := m[at].Observation().DependsOn
		if len(targets) == 0 {
			return false
		}
		at = targets[0]
		if at == start {
			return true
		}
	}
	return false
}

// requireNothingLost checks that what a set points to has not been taken from it.
func requireNothingLost(t *testing.T, m, before model) {
	t.Helper()
	for key, s := range m {
		for _, target := range s.Observation().DependsOn {
			require.True(t, m.has(target.Name, target.Type) || !before.has(target.Name, target.Type), "%s lost its target", key)
		}
		for _, host := range s.Hosts() {
			lost := !m.has(host, changeset.A, changeset.AAAA) && before.has(host, changeset.A, changeset.AAAA)
			require.False(t, key.Type == changeset.NS && lost, "%s lost its name server", key)
		}
	}
}

// requireAccountedFor checks that each key is changed, held or in no need of either.
func requireAccountedFor(t *testing.T, s scene, cs changeset.Changeset) {
	t.Helper()
	before := modelOf(s.current)
	after := modelOf(s.current).apply(t, cs.Changes())
	held := map[changeset.Key]bool{}
	for _, h := range cs.Held() {
		require.False(t, held[h.Key], "%s is held twice", h.Key)
		held[h.Key] = true
		require.True(t, after[h.Key].Equal(before[h.Key]), "%s is held and changed", h.Key)
		require.True(t, slices.ContainsFunc(everyReason, func(reason error) bool { return errors.Is(h.Err, reason) }), h.Err)
	}
	for _, want := range s.desired {
		if name := want.Key().Name; want.Key().Type == changeset.A || want.Key().Type == changeset.AAAA {
			lost := before.has(name, changeset.A, changeset.AAAA) && !after.has(name, changeset.A, changeset.AAAA, changeset.CNAME)
			require.False(t, lost, "%s is held, and what it would replace is gone", want)
		}
		require.True(t, held[want.Key()] || after[want.Key()].Equal(want), "%s is neither there nor held", want)
	}
	requireOnlyOursChanged(t, s, after, held)
}

func requireOnlyOursChanged(t *testing.T, s scene, after model, held map[changeset.Key]bool) {
	t.Helper()
	owners := map[changeset.Key]string{}
	for _, existing := range s.current {
		if m, ok := existing.Marker(); ok {
			owners[m.Key] = m.Owner
		}
	}
	desired := modelOf(s.desired)
	for key, was := range modelOf(s.current) {
		owner, wanted := owners[key], !desired[key].IsZero()
		adoptable := owner == "" && (wanted && s.policy.Adopt || !wanted && s.policy.AdoptReplaced)
		switch {
		case key.IsMarker():
			continue
		case owner != s.policy.Owner && !adoptable, !wanted && s.policy.Prune == nil:
			require.True(t, after[key].Equal(was), "%s was not ours to change", key)
		case owner == s.policy.Owner && !wanted:
			require.True(t, held[key] || after[key].IsZero(), "%s is neither pruned nor held", key)
		}
	}
}

// requireValidWhateverFails applies the groups, of which some are refused.
func requireValidWhateverFails(t *testing.T, rng *rand.Rand, s scene, cs changeset.Changeset) {
	t.Helper()
	before, live, desired := modelOf(s.current), modelOf(s.current), modelOf(s.desired)
	delegation := set("d" + ns).Key()
	failed := map[int]bool{}
	for _, g := range cs.Groups() {
		if rng.IntN(5) == 0 || slices.ContainsFunc(g.After, func(id int) bool { return failed[id] }) {
			failed[g.ID] = true
			continue
		}
		live.apply(t, g.Changes)
		require.Subset(t, before.faults(), live.faults())
		requireNothingLost(t, live, before)
		for _, key := range g.Keys() {
			_, hidden := live[delegation]
			hidden = hidden && !before[delegation].IsZero() && key.Name.Within(delegation.Name) && key.Type == changeset.TXT
			require.False(t, hidden && before[key].IsZero() && !live[key].IsZero(), "%s is below a delegation", key)
			emptied := before.has(key.Name) && !live.has(key.Name)
			require.False(t, emptied && desired.has(key.Name), "%s is empty", key.Name)
		}
	}
}

var scenes = flag.Uint64("scenes", 600, "the number of random inputs to plan")

func TestPlansWithHeldKeys(t *testing.T) {
	reasonsSeen := map[error]bool{}
	for seed := range *scenes {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			s := randomScene(t, rng)
			cs := diff(t, s.current, s.desired, s.policy)
			t.Logf("current: %v\ndesired: %v\nplan:\n%s", s.current, s.desired, cs)

			requireAccountedFor(t, s, cs)
			requireValidWhateverFails(t, rng, s, cs)
			requireSurvivesSaving(t, cs)
			_, held := changeset.Split(cs, strictRules.Sizer, &changeset.SplitOptions{Generation: math.MaxUint32})
			require.Empty(t, held)

			shuffle(rng, s.current)
			shuffle(rng, s.desired)
			require.JSONEq(t, mustJSON(t, cs), mustJSON(t, diff(t, s.current, s.desired, s.policy)))

			for _, reason := range everyReason {
				if slices.ContainsFunc(cs.Held(), func(h changeset.Held) bool { return errors.Is(h.Err, reason) }) {
					reasonsSeen[reason] = true
				}
			}
		})
	}
	assert.Len(t, reasonsSeen, len(everyReason), "the scenes reach every reason for a hold")
}

func shuffle(rng *rand.Rand, sets []changeset.RRSet) {
	rng.Shuffle(len(sets), func(i, j int) { sets[i], sets[j] = sets[j], sets[i] })
}
