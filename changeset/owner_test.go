package changeset_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
)

func markerFor(line, content string) changeset.RRSet {
	return text(changeset.Policy{}.MarkerKey(zone, set(line).Key()).Name.String(), content)
}

func TestOwnership(t *testing.T) {
	notOwned := changeset.ErrNotOwned
	me := changeset.Policy{Owner: "me", Prune: &changeset.Prune{Force: true}}
	adopt, elsewhere := me, me
	adopt.Adopt, adopt.ApexNS, elsewhere.MarkerParent = true, true, changeset.MustParseName("meta.example.com")
	mine, theirs := owned(t, "me", "h"+a1), owned(t, "them", "h"+a1)
	theirsElsewhere := modelOf(nil).apply(t, diff(t, nil, sets("h"+a1), changeset.Policy{Owner: "them", MarkerParent: elsewhere.MarkerParent}).Changes()).sets()

	runDiffCases(t, map[string]diffCase{
		"beside a foreign set":     {have: sets(`@ TXT "v=spf1 -all"`), want: sets("@" + a1), policy: me, groups: []string{"+@ A, +marker"}},
		"an update is guarded":     {have: mine, want: sets("h" + a2), policy: me, groups: []string{"~h A, guard"}},
		"a deletion":               {have: mine, policy: me, groups: []string{"-h A, -marker"}},
		"a lost record returns":    {have: markersOf(mine), want: sets("h" + a1), policy: me, groups: []string{"+h A, ~marker"}},
		"or its marker goes":       {have: markersOf(mine), policy: me, groups: []string{"-marker"}, says: "released"},
		"but only when pruning":    {have: markersOf(mine), policy: changeset.Policy{Owner: "me"}},
		"an identifier is renamed": {have: owned(t, "me", "h#a"+a1), want: sets("h#b" + a1), policy: me, groups: []string{"-h#a A, -marker, +h#b A, +marker"}},
		"siblings of two owners":   {have: owned(t, "them", "h#a"+a1), want: sets("h#b" + a1), policy: me, groups: []string{"+h#b A, +marker"}},
		"a sibling in the way": {
			have: slices.Concat(owned(t, "them", "h#a"+a1), owned(t, "me", "h#b"+a1)), want: sets("h" + a1), policy: me,
			held: map[string]error{"h A": changeset.ErrConflict, "h#b A": changeset.ErrConflict}, says: `its owner is "them"`,
		},
		"unmarked":               {have: sets("h" + a1), want: sets("h" + a1), policy: me, held: map[string]error{"h A": changeset.ErrUnmarked}, says: "adopt"},
		"adopted as it is":       {have: sets("h" + a1), want: sets("h" + a1), policy: adopt, groups: []string{"+marker, guard"}, says: "adopted"},
		"adopted and changed":    {have: sets("h" + a1), want: sets("h" + a2), policy: adopt, groups: []string{"~h A, +marker"}},
		"another owner's":        {have: theirs, want: sets("h" + a1), policy: adopt, held: map[string]error{"h A": notOwned}, says: `"them"`},
		"their lost record":      {have: markersOf(theirs), want: sets("h" + a1), policy: adopt, held: map[string]error{"h A": notOwned}},
		"theirs is never pruned": {have: slices.Concat(theirs, sets("plain"+a1)), policy: me},
		"under another parent":   {have: theirsElsewhere, want: sets("h" + a2), policy: adopt, held: map[string]error{"h A": notOwned}},
		"claimed by two":         {have: slices.Concat(theirsElsewhere, markersOf(mine)), want: sets("h" + a2), policy: me, held: map[string]error{"h A": notOwned}},
		"mine under another":     {have: mine, policy: elsewhere, groups: []string{"-h A, -marker"}},
		"the apex NS is let go":  {have: owned(t, "me", "@"+ns), policy: adopt, groups: []string{"-marker"}},
		"no owner, forced prune": {have: slices.Concat(theirs, sets("plain"+a1)), policy: forcePrune, groups: []string{"-plain A"}},
		"no owner, as it is":     {have: theirs, want: theirs, policy: forcePrune},
		"no owner, changed":      {have: theirs, want: sets("h" + a2), held: map[string]error{"h A": notOwned}},
	})
}

func TestUnreadableMarkersProtectTheirKeys(t *testing.T) {
	for content, says := range map[string]string{
		"v=dnsbatch2 owner=me name=h.example.com. type=A":                   "damaged",
		"v=dnsbatch2 owner=me name=h.example.com. type=A ttl=60 values=abc": "damaged",
		"v=dnsbatch3 owner=me name=h.example.com. type=A":                   "of a newer version",
		"v=dnsbatch1 owner=me name=other.example.com. type=A":               "damaged",
		"v=dnsbatch1 owner=me name=h.example.com. type=A extra=1":           "damaged",
		"v=dnsbatch1 owner= name=h.example.com. type=A":                     "damaged",
		"junk": "damaged",
	} {
		have := append(sets("h"+a1), markerFor("h"+a1, content))
		for _, p := range []changeset.Policy{forcePrune, {Owner: "me", Adopt: true, Prune: forcePrune.Prune}} {
			assert.Empty(t, diff(t, have, nil, p).String(), content)
			assert.Empty(t, diff(t, have[1:], nil, p).String(), content)
			cs := diff(t, have, sets("h"+a2), p)
			requireHeld(t, map[string]error{"h A": changeset.ErrNotOwned}, cs.Held())
			assert.Contains(t, cs.String(), says)
		}
	}
}

func TestOverwriteKeepsMarkersConditional(t *testing.T) {
	cs := diff(t, owned(t, "me", "old"+a1, "up"+a1), sets("up"+a2, "new"+a1), changeset.Policy{Owner: "me", Overwrite: true, Prune: forcePrune.Prune})
	assert.Equal(t, []string{"+new A, +marker", "-old A, -marker", "~up A, guard"}, outline(cs.Groups()))
	for _, c := range cs.Changes() {
		assert.Equal(t, c.Key().IsMarker() || short(c.Key()) == "new A", c.Conditional(), c.Key())
	}
}

func TestMarkersSuitEveryName(t *testing.T) {
	label := strings.Repeat("x", 63)
	longest := strings.Join([]string{label, label, label, label[:49]}, ".")
	require.Len(t, absolute(longest), 254)
	lines := []string{"@" + a1, "*.apps" + a1, "wildcard.apps" + a1, "c" + cname, "sub" + ns, label + a1, longest + a1, `a\032\.b#` + strings.Repeat("é=", 60) + a1}

	var marked []changeset.Key
	for _, s := range markersOf(owned(t, strings.Repeat("o", 128), lines...)) {
		assert.Equal(t, "_dnsbatch.example.com.", s.Key().Name.Parent().String())
		m, ok := s.Marker()
		require.True(t, ok, s)
		marked = append(marked, m.Key)
	}
	var keys []changeset.Key
	for _, s := range sets(lines...) {
		keys = append(keys, s.Key())
	}
	assert.ElementsMatch(t, keys, marked)
}

func FuzzMarker(f *testing.F) {
	f.Add("v=dnsbatch1 owner=me name=h.example.com. type=A")
	f.Add("v=dnsbatch1 owner=me name=h.example.com. type=TYPE1 gen=4294967295 id=")
	f.Add("v=dnsbatch99 x")
	f.Fuzz(func(t *testing.T, content string) {
		marker := markerFor("h"+a1, content[:min(len(content), 60000)])
		m, ok := marker.Marker()
		mine := ok && m.Owner == "me"
		cs := diff(t, append(sets("h"+a1), marker), nil, changeset.Policy{Owner: "me", Prune: forcePrune.Prune})
		assert.Equal(t, mine, cs.Len() > 0, "only a sound marker of ours gives the key away")
	})
}

func TestUnmarkedSetsInTheWay(t *testing.T) {
	adopt := changeset.Policy{Owner: "me", Adopt: true, Prune: &changeset.Prune{}}
	replace, noPrune, keep := adopt, adopt, adopt
	replace.AdoptReplaced, replace.Overwrite = true, true
	noPrune.AdoptReplaced, noPrune.Prune = true, nil
	keep.AdoptReplaced, keep.Keep = true, func(key changeset.Key) bool { return key.Type == changeset.A }
	conflict := changeset.ErrConflict

	runDiffCases(t, map[string]diffCase{
		"addresses become a CNAME": {have: sets("h"+a1, "h"+aaaa), want: sets("h" + cname), policy: replace, groups: []string{"-h A, -h AAAA, +h CNAME, +marker"}},
		"a CNAME becomes an alias": {have: sets("h" + cname), want: sets("h A +alias=x"), policy: replace, groups: []string{"-h CNAME, +h A, +marker"}},
		"a plain set is weighted":  {have: sets("h" + a1), want: sets("h#a" + a1 + "|+w=1"), policy: replace, groups: []string{"-h A, +h#a A, +marker"}},
		"what is not in the way stays": {
			have: sets("h"+a1, "g#a"+a1+"|+w=1", "other"+a1), want: sets("h"+aaaa, "g#b"+a1+"|+w=1"), policy: replace,
			groups: []string{"+g#b A, +marker", "+h AAAA, +marker"},
		},
		"without the option": {
			have: sets("h" + a1), want: sets("h" + cname), policy: adopt,
			held: map[string]error{"h CNAME": changeset.ErrNeedsAdoptReplaced}, says: "AdoptReplaced",
		},
		"without pruning": {have: sets("h" + a1), want: sets("h" + cname), policy: noPrune, held: map[string]error{"h CNAME": changeset.ErrNeedsPrune}},
		"a set to keep":   {have: sets("h" + a1), want: sets("h" + cname), policy: keep, held: map[string]error{"h CNAME": conflict}},
		"another type still blocks": {
			have: sets("h"+a1, "h TXT x"), want: sets("h" + cname), policy: replace,
			held: map[string]error{"h CNAME": conflict, "h A": conflict}, says: "h.example.com. TXT stays, as it is not ours",
		},
		"and is the reason given": {
			have: sets("h"+a1, "h TXT x"), want: sets("h" + cname), policy: adopt,
			held: map[string]error{"h CNAME": conflict}, says: "h.example.com. TXT stays, as it is not ours",
		},
		"another owner's": {have: owned(t, "them", "h"+a1), want: sets("h" + cname), policy: replace, held: map[string]error{"h CNAME": conflict}},
	})

	for _, c := range diff(t, sets("h"+a1), sets("h"+cname), replace).Changes() {
		assert.True(t, c.Conditional(), "adopting overwrites nothing: %s", c)
	}
	require.ErrorContains(t, changeset.Policy{AdoptReplaced: true}.Validate(zone), "needs an owner")
}

func TestHandover(t *testing.T) {
	notOwned := changeset.ErrNotOwned
	green := changeset.Policy{Owner: "green", AdoptFrom: []string{"blue"}, Overwrite: true, Prune: forcePrune.Prune}
	blues, reds := owned(t, "blue", "h"+a1), owned(t, "red", "h"+a1)
	elsewhere := changeset.Policy{Owner: "red", MarkerParent: changeset.MustParseName("meta.example.com")}
	redsElsewhere := modelOf(nil).apply(t, diff(t, nil, sets("h"+a1), elsewhere).Changes()).sets()

	runDiffCases(t, map[string]diffCase{
		"as it is":         {have: blues, want: sets("h" + a1), policy: green, groups: []string{"~marker, guard"}, says: `adopted from "blue"`},
		"and changed":      {have: blues, want: sets("h" + a2), policy: green, groups: []string{"~h A, ~marker"}},
		"a lost record":    {have: markersOf(blues), want: sets("h" + a1), policy: green, groups: []string{"+h A, ~marker"}},
		"not desired":      {have: blues, policy: green},
		"in the way":       {have: blues, want: sets("h" + cname), policy: green, held: map[string]error{"h CNAME": changeset.ErrConflict}},
		"a third owner's":  {have: reds, want: sets("h" + a1), policy: green, held: map[string]error{"h A": notOwned}},
		"also a third's":   {have: slices.Concat(blues, markersOf(redsElsewhere)), want: sets("h" + a1), policy: green, held: map[string]error{"h A": notOwned}},
		"without a marker": {have: sets("h" + a1), want: sets("h" + a1), policy: green, held: map[string]error{"h A": changeset.ErrUnmarked}},
		"a marker that is damaged": {
			have: append(sets("h"+a1), markerFor("h"+a1, "v=dnsbatch1 owner=blue")), want: sets("h" + a1), policy: green,
			held: map[string]error{"h A": notOwned},
		},
	})

	changes := diff(t, blues, sets("h"+a2), green).Changes()
	for _, c := range changes {
		assert.True(t, c.Conditional(), "adopting overwrites nothing: %s", c)
	}
	after := modelOf(blues).apply(t, changes).sets()
	assert.Empty(t, diff(t, after, nil, changeset.Policy{Owner: "blue", Prune: forcePrune.Prune}).String())
	assert.Contains(t, diff(t, after, sets("h"+a1), changeset.Policy{Owner: "blue"}).String(), `its owner is "green"`)

	removal, err := new(changeset.Builder).RemoveKey(set("h"+a1).Key()).Diff(zone, blues, green)
	require.NoError(t, err)
	requireHeld(t, map[string]error{"h A": notOwned}, removal.Held())
	require.ErrorContains(t, changeset.Policy{AdoptFrom: []string{"blue"}}.Validate(zone), "needs an owner")
	require.ErrorContains(t, changeset.Policy{Owner: "green", AdoptFrom: []string{""}}.Validate(zone), `owner ""`)
}

func TestReleaseDropsOnlyTheOwnersMarkers(t *testing.T) {
	mine, theirs := owned(t, "me", "h"+a1, "@"+ns), owned(t, "them", "g"+a1)
	current := slices.Concat(mine, theirs, markersOf(owned(t, "me", "lost"+a1)))
	plan, err := changeset.Release(zone, current, changeset.Policy{Owner: "me"})
	require.NoError(t, err)
	assert.Equal(t, changeset.Summary{Ownership: 3}, plan.Summary())
	assert.Equal(t, modelOf(slices.Concat(sets("h"+a1, "@"+ns), theirs)), modelOf(current).apply(t, plan.Changes()))

	plan, err = changeset.Release(zone, current, changeset.Policy{Owner: "me", Scope: func(key changeset.Key) bool { return key.Type == changeset.NS }})
	require.NoError(t, err)
	assert.Equal(t, changeset.Summary{Ownership: 1}, plan.Summary())
	_, err = changeset.Release(zone, current, changeset.Policy{})
	require.ErrorContains(t, err, "needs an owner")
}
