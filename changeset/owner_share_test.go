package changeset_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
)

func sharing(owner string) changeset.Policy {
	return changeset.Policy{Owner: owner, Share: true, Prune: forcePrune.Prune}
}

// sync applies the plan, which must hold nothing, and leave nothing to do.
func (m model) sync(t *testing.T, p changeset.Policy, lines ...string) changeset.Changeset {
	t.Helper()
	cs := diff(t, m.sets(), sets(lines...), p)
	require.Empty(t, cs.Held())
	m.apply(t, cs.Changes())
	require.Empty(t, diff(t, m.sets(), sets(lines...), p).String())
	return cs
}

func (m model) requireServes(t *testing.T, lines ...string) {
	t.Helper()
	data := slices.DeleteFunc(m.sets(), func(s changeset.RRSet) bool { return s.Key().IsMarker() })
	require.Equal(t, fmt.Sprint(sets(lines...)), fmt.Sprint(data))
	require.Len(t, m, 2*len(lines), "each has one marker")
}

func blueAndGreen(t *testing.T) model {
	live := model{}
	live.sync(t, sharing("blue"), "www 300 A 192.0.2.1|192.0.2.9")
	live.sync(t, sharing("green"), "www 60 A 192.0.2.2|192.0.2.9")
	return live
}

func TestASharedSetServesTheUnion(t *testing.T) {
	live := blueAndGreen(t)
	live.requireServes(t, "www 60 A 192.0.2.1|192.0.2.2|192.0.2.9")
	assert.Equal(t, `~ www.example.com. A TTL 60 -> 300
    - 192.0.2.2 (green)
      192.0.2.1 (blue)
    ~ 192.0.2.9 (blue, green -> blue)
`, live.sync(t, sharing("green")).String())
	live.requireServes(t, "www 300 A 192.0.2.1|192.0.2.9")
	live.sync(t, changeset.Policy{Owner: "blue", Prune: forcePrune.Prune})
	live.requireServes(t)
}

func TestDriftInASharedSetIsRepaired(t *testing.T) {
	live, www := blueAndGreen(t), set("www 5 A 192.0.2.2|203.0.113.1")
	live[www.Key()] = www
	live.sync(t, sharing("blue"), "www 300 A 192.0.2.1|192.0.2.9")
	live.requireServes(t, "www 60 A 192.0.2.1|192.0.2.2|192.0.2.9")

	delete(live, www.Key())
	live.sync(t, sharing("blue"))
	live.sync(t, sharing("green"), "www 60 A 192.0.2.2|192.0.2.9")
	live.requireServes(t, "www 60 A 192.0.2.2|192.0.2.9")
}

func TestSharingNeedsEveryOwnersConsent(t *testing.T) {
	exclusive := func(owner string) changeset.Policy {
		return changeset.Policy{Owner: owner, Adopt: true, Prune: forcePrune.Prune}
	}
	requireHeldBy := func(live model, p changeset.Policy, line, owner string) {
		t.Helper()
		cs := diff(t, live.sets(), sets(line), p)
		require.Empty(t, cs.Changes())
		require.ErrorContains(t, cs.Held()[0].Err, owner)
	}
	live := model{}
	live.sync(t, exclusive("blue"), "www"+a1)
	requireHeldBy(live, sharing("green"), "www A 192.0.2.2", `"blue"`)

	assert.Equal(t, []string{"~marker, guard"}, outline(live.sync(t, sharing("blue"), "www"+a1).Groups()))
	requireHeldBy(live, exclusive("green"), "www"+a1, `shared by "blue"`)
	requireHeldBy(live, forcePrune, "www A 192.0.2.2", `shared by "blue"`)
	live.sync(t, sharing("green"), "www A 192.0.2.2")
	requireHeldBy(live, exclusive("blue"), "www"+a1, `shared by "green"`)
	requireHeldBy(live, sharing("blue"), "www"+cname, `shared by "green"`)
	release, err := changeset.Release(zone, live.sets(), exclusive("blue"))
	require.NoError(t, err)
	requireHeld(t, map[string]error{"www A": changeset.ErrProtected}, release.Held())

	live.sync(t, sharing("green"), "alias"+cname)
	assert.Equal(t, []string{"~marker, guard"}, outline(live.sync(t, exclusive("blue"), "www"+a1).Groups()))
	for _, marker := range markersOf(live.sets()) {
		assert.Contains(t, marker.String(), "v=dnsbatch1 ", "a CNAME is never shared")
	}
}

func TestAShareIsHandedOver(t *testing.T) {
	live, teal := blueAndGreen(t), sharing("teal")
	teal.AdoptFrom = []string{"green"}
	live.sync(t, teal, "www 300 A 192.0.2.3")
	live.requireServes(t, "www 300 A 192.0.2.1|192.0.2.3|192.0.2.9")
}

func TestTheGuardCountsWithdrawnShares(t *testing.T) {
	var lines []string
	for i := range 20 {
		lines = append(lines, fmt.Sprint("h", i, a1))
	}
	for _, others := range [][]string{lines, strings.Split(strings.ReplaceAll(strings.Join(lines, "\n"), ".2.1", ".2.2"), "\n")} {
		live, guarded := model{}, sharing("blue")
		live.sync(t, guarded, lines...)
		live.sync(t, sharing("green"), others...)
		guarded.Prune = &changeset.Prune{}
		cs := diff(t, live.sets(), sets(lines[:5]...), guarded)
		assert.Empty(t, cs.Changes())
		require.Len(t, cs.Held(), 15)
		require.ErrorIs(t, cs.Held()[0].Err, changeset.ErrGuarded)
		live.sync(t, guarded, lines[:18]...)
	}
}

func keysOfPlan(cs changeset.Changeset) (keys []changeset.Key) {
	for _, g := range cs.Groups() {
		keys = append(keys, g.Keys()...)
	}
	return keys
}

// A plan that is rebased, or undone, must end where planning afresh does.
func TestAShareIsReplayedOnWhatOthersHaveDone(t *testing.T) {
	for seed := range uint64(300) {
		rng, live := rand.New(rand.NewPCG(seed, 0)), model{}
		draw := func() (lines []string) {
			if rng.IntN(3) > 0 {
				lines = append(lines, fmt.Sprintf("www %d A 192.0.2.%d|192.0.2.%d", 1+rng.IntN(3), rng.IntN(4), rng.IntN(4)))
			}
			return lines
		}
		meddle := func() {
			for range rng.IntN(3) {
				live.sync(t, sharing(fmt.Sprint("other", rng.IntN(2))), draw()...)
			}
		}
		had, wants := draw(), draw()
		live.sync(t, sharing("me"), had...)
		meddle()
		plan := diff(t, live.sets(), sets(wants...), sharing("me"))
		meddle()

		rebased, err := plan.Rebase(live.sets(), changeset.Rules{}, nil, map[changeset.Key]bool{set("www" + a1).Key(): true})
		require.NoError(t, err)
		require.Empty(t, rebased.Held(), seed)
		afresh := maps.Clone(live)
		afresh.sync(t, sharing("me"), wants...)
		require.Equal(t, fmt.Sprint(afresh.sets()), fmt.Sprint(live.apply(t, rebased.Changes()).sets()), seed)

		meddle()
		back, err := changeset.Undo{Plan: plan, Applied: keysOfPlan(plan)}.Diff(live.sets(), changeset.Rules{})
		require.NoError(t, err)
		require.Empty(t, back.Held(), seed)
		afresh = maps.Clone(live)
		afresh.sync(t, sharing("me"), had...)
		live.apply(t, back.Changes())
		require.Zero(t, live.sync(t, sharing("me"), had...).Len(), seed)
		require.True(t, afresh[set("www"+a1).Key()].Equal(live[set("www"+a1).Key()]), seed)
	}
}

func TestAnUndoLeavesAShareThatHasChangedSince(t *testing.T) {
	live := blueAndGreen(t)
	plan := live.sync(t, sharing("blue"), "www A 192.0.2.3")
	live.sync(t, sharing("blue"), "www A 192.0.2.4")
	back, err := changeset.Undo{Plan: plan, Applied: keysOfPlan(plan)}.Diff(live.sets(), changeset.Rules{})
	require.NoError(t, err)
	requireHeld(t, map[string]error{"www A": changeset.ErrConflict}, back.Held())
}

func sharedFixture(t *testing.T) (model, changeset.Changeset) {
	live := blueAndGreen(t)
	return live, live.sync(t, sharing("teal"), "www 30 A 192.0.2.3", "api#eu TXT x|+w=1")
}

func TestMarkersOfVersion2(t *testing.T) {
	stored, _, err := zonefile.ReadFile(zone, "testdata/v2/markers.zone", nil)
	require.NoError(t, err)
	live, _ := sharedFixture(t)
	require.Equal(t, fmt.Sprint(modelOf(stored).sets()), fmt.Sprint(markersOf(live.sets())), "they are what is written")

	www := set("www" + a1).Key()
	assert.Equal(t, fmt.Sprint([]changeset.Share{
		{Owner: "blue", Set: set("www 300 A 192.0.2.1|192.0.2.9")},
		{Owner: "green", Set: set("www 60 A 192.0.2.2|192.0.2.9")},
		{Owner: "teal", Set: set("www 30 A 192.0.2.3")},
	}), fmt.Sprint(live[www].Shares(modelOf(stored)[changeset.Policy{}.MarkerKey(zone, www)])))
}

func TestPlanOfVersion3(t *testing.T) {
	stored := readFile(t, "testdata/v3/plan.json")
	var cs changeset.Changeset
	require.NoError(t, json.Unmarshal([]byte(stored), &cs))
	_, made := sharedFixture(t)
	assert.Equal(t, made.String(), cs.String())
	assert.Equal(t, stored, mustJSON(t, made))
}
