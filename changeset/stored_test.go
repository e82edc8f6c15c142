package changeset_test

// The files in testdata/v1 and v2 are what that version of each format wrote. Every
// later release must open them, so never edit or regenerate them.

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
)

func mustJSON(t testing.TB, cs changeset.Changeset) string {
	t.Helper()
	data, err := json.MarshalIndent(cs, "", "  ")
	require.NoError(t, err)
	return string(data) + "\n"
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func TestMarkersOfVersion1(t *testing.T) {
	stored, _, err := zonefile.ReadFile(zone, "testdata/v1/markers.zone", nil)
	require.NoError(t, err)
	spaced := set("api" + a1).Spec()
	spaced.SetID = "blue é=1"
	desired := append(sets("@"+a1, "*.apps"+cname, `odd\.name TYPE65280 \# 0`, strings.Repeat("abcdefghi.", 23)+"x TXT x", "restored"+a1),
		changeset.Must(changeset.FromSpec(spaced)))
	policy := changeset.Policy{Owner: "cluster-a", Prune: forcePrune.Prune}

	assert.Empty(t, diff(t, slices.Concat(stored, desired), desired, policy).String(), "they are read as ours")

	live := modelOf(nil).apply(t, diff(t, nil, desired, policy).Changes())
	delete(live, set("restored"+a1).Key())
	live.apply(t, diff(t, live.sets(), desired, policy).Changes())
	assert.Equal(t, fmt.Sprint(modelOf(stored).sets()), fmt.Sprint(markersOf(live.sets())), "and they are what is written")
}

func everyKindOfChange(t *testing.T) changeset.Changeset {
	t.Helper()
	have := slices.Concat(
		owned(t, "me", "old"+a1, "up A 192.0.2.1|192.0.2.3", "swap"+a1), markersOf(owned(t, "me", "lost"+a1)),
		owned(t, "them", "theirs"+a1), sets("adopted"+a1))
	for i, s := range have {
		if short(s.Key()) == "old A" {
			have[i] = s.WithObservation(changeset.Observation{Origin: "as listed"})
		}
	}
	want := append(sets("up 0 A 192.0.2.2|192.0.2.3", "swap"+cname, "theirs"+a1, "adopted"+a1, "alias#blue A ->new|+w=0", "new"+a1, "x.net."+a1),
		text("text", "é\x1b\"", "second"))
	return diff(t, have, want, changeset.Policy{Owner: "me", Adopt: true, Overwrite: true, Prune: forcePrune.Prune, Rules: changeset.Rules{ZoneID: "test:1"}})
}

func TestPlanOfVersion1(t *testing.T) {
	stored, made := readFile(t, "testdata/v1/plan.json"), everyKindOfChange(t)
	var cs changeset.Changeset
	require.NoError(t, json.Unmarshal([]byte(stored), &cs))

	assert.Equal(t, made.Groups(), cs.Groups())
	assert.Equal(t, zone, cs.Zone())
	assert.Equal(t, "test:1", cs.ZoneID())
	requireHeld(t, map[string]error{"theirs A": changeset.ErrNotOwned, "x.net. A": changeset.ErrOutOfScope}, cs.Held())
	owner, _ := errors.AsType[*changeset.OwnerError](cs.Held()[0].Err)
	assert.Equal(t, &changeset.OwnerError{Owner: "them"}, owner)
	assert.JSONEq(t, stored, mustJSON(t, cs))
}

func withMixedTTLs(s changeset.RRSet) changeset.RRSet {
	return s.WithObservation(changeset.Observation{MixedTTLs: true})
}

// plansThatNeedVersion2 has one for each field that version 1 lacks, and "all" with them all.
func plansThatNeedVersion2(t *testing.T) map[string]changeset.Changeset {
	t.Helper()
	have := []changeset.RRSet{withMixedTTLs(set("mixed" + a1)), set("swap" + a1)}
	together := func(b *changeset.Builder) *changeset.Builder {
		return b.Add(set("a"+a1)).Add(set("b"+a1)).Together(set("a"+a1).Key(), set("b"+a1).Key())
	}
	mixed := func(b *changeset.Builder) *changeset.Builder { return b.Upsert(set("mixed" + a1)) }
	plan := func(b *changeset.Builder, credential string) changeset.Changeset {
		cs, err := b.Diff(zone, have, changeset.Policy{Rules: changeset.Rules{ZoneID: "test:1 view inside", Credential: credential}})
		require.NoError(t, err)
		return cs
	}
	return map[string]changeset.Changeset{
		"credential": plan(new(changeset.Builder), "update-key."),
		"together":   plan(together(new(changeset.Builder)), ""),
		"mixedTTLs":  plan(mixed(new(changeset.Builder)), ""),
		"also":       diff(t, have, sets("swap"+cname), changeset.Policy{Owner: "me", Adopt: true, Prune: forcePrune.Prune}),
		"all":        plan(mixed(together(new(changeset.Builder))), "update-key."),
	}
}

func TestPlanOfVersion2(t *testing.T) {
	plans := plansThatNeedVersion2(t)
	for field, file := range map[string]string{"all": "testdata/v2/plan.json", "also": "testdata/v2/held.json"} {
		var cs changeset.Changeset
		require.NoError(t, json.Unmarshal([]byte(readFile(t, file)), &cs))
		assert.Equal(t, plans[field].Groups(), cs.Groups())
		assert.Equal(t, plans[field].Credential(), cs.Credential())
		assert.JSONEq(t, readFile(t, file), mustJSON(t, cs))
	}
	delete(plans, "all")
	for field, cs := range plans {
		assert.Contains(t, mustJSON(t, cs), `"`+field+`"`)
		assert.Contains(t, mustJSON(t, cs), `"version": 2`, field)
	}
}

func TestPlanText(t *testing.T) {
	cs := everyKindOfChange(t)
	assert.Equal(t, readFile(t, "testdata/plan.txt"), cs.String())
	assert.Equal(t, "4 to create, 1 to update, 2 to delete, 2 to adopt or release, 2 held", cs.Summary().String())
	assert.Equal(t, "no changes", changeset.Changeset{}.Summary().String())
}

func TestBadPlansAreRefused(t *testing.T) {
	const h = `{"name":"h.example.com.","type":"A","ttl":1,"values":["192.0.2.1"]}`
	plan := func(groups string) string { return `{"version":1,"zone":"example.com.","groups":[` + groups + `]}` }
	upsert := func(set string) string { return `{"changes":[{"action":"upsert","new":` + set + `}]}` }
	for want, in := range map[string]string{
		"it has no version":        `{}`,
		"reads up to version 3":    `{"version":4,"more":1}`,
		`unknown field "more"`:     `{"version":1,"more":1}`,
		`unknown field "weight"`:   plan(upsert(`{"weight":1}`)),
		"192.0.2.x":                plan(upsert(strings.Replace(h, ".1", ".x", 1))),
		"outside the zone":         plan(upsert(strings.Replace(h, "com", "net", 1))),
		"is changed twice":         plan(upsert(h) + "," + upsert(h)),
		"no changes":               plan(`{}`),
		"does not come before it":  plan(`{"changes":[{"action":"upsert","new":` + h + `}],"after":[0]}`),
		"does not match":           plan(`{"changes":[{"action":"upsert","old":` + h + `}]}`),
		"its old set is":           plan(`{"changes":[{"action":"upsert","new":` + h + `,"old":` + strings.Replace(h, "h.", "g.", 1) + `}]}`),
		"maintains the SOA":        plan(upsert(`{"name":"example.com.","type":"SOA","values":["a b 1 2 3 4 5"]}`)),
		"cannot be deleted":        plan(`{"changes":[{"action":"delete","old":{"name":"example.com.","type":"NS","values":["a"]}}]}`),
		`unknown reason "because"`: `{"version":1,"held":[{"name":"a","type":"A","reason":"because"}]}`,
	} {
		require.ErrorContains(t, json.Unmarshal([]byte(in), new(changeset.Changeset)), want)
	}
}

func FuzzSavedPlan(f *testing.F) {
	f.Add(readFile(f, "testdata/v1/plan.json"))
	f.Add(`{"version":1,"zone":"a","groups":[{"changes":[{"action":"delete","old":{"name":"a","type":"A","values":["1.2.3.4"]}}]}]}`)
	f.Fuzz(func(t *testing.T, in string) {
		var cs, again changeset.Changeset
		if json.Unmarshal([]byte(in), &cs) != nil {
			return
		}
		changeset.Split(cs, changeset.Sizer{Limits: changeset.Cost{Changes: 1}}, &changeset.SplitOptions{BreakGroups: true})
		require.NoError(t, json.Unmarshal([]byte(mustJSON(t, cs)), &again))
		assert.Equal(t, cs.String(), again.String())
		assert.NotContains(t, cs.String(), "\x1b")
	})
}

var everyReason = []error{
	changeset.ErrConflict, changeset.ErrInvalid, changeset.ErrOutOfScope, changeset.ErrNotOwned, changeset.ErrProtected,
	changeset.ErrGuarded, changeset.ErrUnsupported, changeset.ErrTooLarge, changeset.ErrUnmarked, changeset.ErrNeedsPrune,
	changeset.ErrNeedsAdoptReplaced,
}

// requireSurvivesSaving checks that cs reads back as it was written.
func requireSurvivesSaving(t *testing.T, cs changeset.Changeset) {
	t.Helper()
	saved := mustJSON(t, cs)
	var back changeset.Changeset
	require.NoError(t, json.Unmarshal([]byte(saved), &back), saved)
	require.JSONEq(t, saved, mustJSON(t, back))
	require.Len(t, back.Changes(), cs.Len())
	for i, c := range back.Changes() {
		was := cs.Changes()[i]
		require.True(t, c.Old().Equal(was.Old()) && c.New().Equal(was.New()), "%s became %s", was, c)
	}
	for i, h := range back.Held() {
		was := cs.Held()[i]
		require.Equal(t, was.Key.Name, h.Key.Name)
		for _, reason := range everyReason {
			require.Equal(t, errors.Is(was.Err, reason), errors.Is(h.Err, reason), "%v and %v", was.Err, reason)
		}
	}
}

func TestWhatMarshalsUnmarshals(t *testing.T) {
	const name = "h.example.com"
	address := []string{"192.0.2.1"}
	for title, spec := range map[string]changeset.Spec{
		"a CNAME of two values":  {Name: name, Type: changeset.CNAME, Values: []string{"a.example.net", "b.example.net"}},
		"a TTL above the limit":  {Name: name, Type: changeset.A, TTL: math.MaxUint32, Values: address},
		"no values":              {Name: name, Type: changeset.A},
		"a type for messages":    {Name: name, Type: 250, RData: [][]byte{{1}}},
		"bare words":             {Name: name, Type: changeset.TXT, Values: []string{"a b"}},
		"a bad value":            {Name: name, Type: changeset.A, Values: []string{"x"}},
		"a bad name":             {Name: "a..b c.example.com", Type: changeset.A, Values: address},
		"an identifier of bytes": {Name: name, Type: changeset.A, SetID: "\xff", Values: address},
		"an attribute of bytes":  {Name: name, Type: changeset.A, Attrs: map[string]string{"a": "\xff"}},
	} {
		t.Run(title, func(t *testing.T) {
			odd := []changeset.RRSet{changeset.Observed(spec, changeset.Observation{})}
			requireSurvivesSaving(t, diff(t, odd, sets("h"+a2), forcePrune))
			requireSurvivesSaving(t, diff(t, odd, sets("h"+cname), forcePrune))
			requireSurvivesSaving(t, diff(t, odd, odd, changeset.Policy{Owner: "me", Adopt: true}))
			requireSurvivesSaving(t, diff(t, nil, odd, forcePrune))

			data, err := json.Marshal(odd[0])
			require.NoError(t, err)
			var back changeset.RRSet
			require.NoError(t, json.Unmarshal(data, &back))
			assert.Equal(t, odd[0].Key().Name, back.Key().Name)
			assert.True(t, back.Equal(odd[0]) || strings.Contains(title, "of bytes"), "%s became %s", odd[0], back)
		})
	}
}

func TestASetThatCouldNotBeMadeIsNotWritten(t *testing.T) {
	odd := changeset.Observed(changeset.Spec{Name: "h.example.com", Type: changeset.CNAME, Values: []string{"a", "b"}}, changeset.Observation{})
	requireHeld(t, map[string]error{"h CNAME": changeset.ErrInvalid}, diff(t, nil, []changeset.RRSet{odd}, prune).Held())

	const twoValues = `{"name":"h.example.com.","type":"CNAME","values":["a","b"]`
	require.ErrorContains(t, json.Unmarshal([]byte(twoValues+"}"), new(changeset.RRSet)), "takes one")
	plan := `{"version":1,"zone":"example.com.","groups":[{"changes":[{"action":"upsert","new":` + twoValues + `,"observed":true}}]}]}`
	require.ErrorContains(t, json.Unmarshal([]byte(plan), new(changeset.Changeset)), "takes one")
}

func TestAHeldKeyKeepsAllItsReasons(t *testing.T) {
	cs := diff(t, nil, sets("h"+a1), changeset.Policy{Rules: changeset.Rules{Normalize: func(s changeset.RRSet) (changeset.RRSet, error) {
		return s, changeset.ErrTooLarge
	}}})
	require.ErrorIs(t, cs.Held()[0].Err, changeset.ErrUnsupported)
	requireSurvivesSaving(t, cs)

	data, err := json.Marshal(changeset.Held{Key: set("h" + a1).Key(), Err: errors.New("a reason of the caller's")})
	require.NoError(t, err)
	var back changeset.Held
	require.NoError(t, json.Unmarshal(data, &back))
	require.EqualError(t, back.Err, "a reason of the caller's")
}

func TestOddMarkersMakeNoUnreadablePlan(t *testing.T) {
	me := changeset.Policy{Owner: "me", Prune: forcePrune.Prune}
	const content = "v=dnsbatch1 owner=me name=h.example.com. type=A"
	marker := markerFor("h"+a1, content)

	outside := text(strings.Replace(marker.Key().Name.String(), ".com.", ".net.", 1), content)
	requireSurvivesSaving(t, diff(t, append(sets("h"+a1), outside), nil, me))

	_, err := changeset.Diff(zone, []changeset.RRSet{marker, markerFor("h"+a1, content+" gen=1")}, nil, me)
	require.ErrorContains(t, err, "twice, with different contents")
}

func TestAMalformedPlanIsRefusedEarly(t *testing.T) {
	empties := "[" + strings.Repeat("{},", 500_000) + "{}]"
	for _, form := range []string{
		`"groups":%s`, `"held":%s`, `"groups":[{"changes":%s}]`, `"groups":[{"guards":%s}]`, `"groups":[{"changes":[{"new":{"dependsOn":%s}}]}]`,
	} {
		data := fmt.Appendf(nil, `{"version":1,"zone":"example.com.",`+form+"}", empties)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		require.ErrorContains(t, json.Unmarshal(data, new(changeset.Changeset)), " 0: ", form)
		runtime.ReadMemStats(&after)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(20*len(data)), form)
	}
}
