package changeset_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
)

func edits() *changeset.Builder { return &changeset.Builder{} }

func TestBuilder(t *testing.T) {
	one, two, three := set("h"+a1), set("h"+a2), set("h A 192.0.2.3")
	have, me := sets("h"+a1, "other"+a1), changeset.Policy{Owner: "me"}
	adopt := changeset.Policy{Owner: "me", Adopt: true}
	for name, c := range map[string]struct {
		have   []changeset.RRSet
		edits  *changeset.Builder
		policy changeset.Policy
		groups []string
		held   error
	}{
		"add":                    {edits: edits().Add(one), groups: []string{"+h A"}},
		"add again":              {have: have, edits: edits().Add(one).Add(one)},
		"add over another":       {have: have, edits: edits().Add(two), held: changeset.ErrConflict},
		"upsert":                 {have: have, edits: edits().Upsert(two), policy: forcePrune, groups: []string{"~h A"}},
		"remove":                 {have: have, edits: edits().Remove(one), groups: []string{"-h A"}},
		"remove again":           {edits: edits().Remove(one)},
		"remove another":         {have: have, edits: edits().Remove(two), held: changeset.ErrConflict},
		"remove a key":           {have: have, edits: edits().RemoveKey(two.Key()), groups: []string{"-h A"}},
		"remove and add":         {have: have, edits: edits().Remove(one).Add(two), groups: []string{"~h A"}},
		"add and remove":         {have: have, edits: edits().Add(two).Remove(one), groups: []string{"~h A"}},
		"replace again":          {have: have, edits: edits().Remove(two).Add(one)},
		"replace another":        {have: have, edits: edits().Remove(three).Add(two), held: changeset.ErrConflict},
		"replace nothing":        {edits: edits().Remove(one).Add(two), held: changeset.ErrConflict},
		"contradiction":          {edits: edits().Upsert(one).Upsert(two), held: changeset.ErrInvalid},
		"swap":                   {have: have, edits: edits().Add(set("h" + cname)).Remove(one), groups: []string{"-h A, +h CNAME"}},
		"half a swap":            {have: have, edits: edits().Add(set("h" + cname)), held: changeset.ErrConflict},
		"outside":                {edits: edits().Remove(set("x.net." + a1)), held: changeset.ErrOutOfScope},
		"the apex NS":            {have: sets("@" + ns), edits: edits().Remove(set("@" + ns)), policy: changeset.Policy{ApexNS: true}, held: changeset.ErrProtected},
		"remove with marker":     {have: owned(t, "me", "h"+a1), edits: edits().Remove(one), policy: me, groups: []string{"-h A, -marker"}},
		"remove a lost one":      {have: markersOf(owned(t, "me", "h"+a1)), edits: edits().Remove(one), policy: me, groups: []string{"-marker"}},
		"remove unmarked":        {have: have, edits: edits().Remove(one), policy: me, held: changeset.ErrNotOwned},
		"remove by adopting":     {have: have, edits: edits().Remove(one), policy: adopt, groups: []string{"-h A"}},
		"swap by adopting":       {have: have, edits: edits().Remove(one).Add(set("h" + cname)), policy: adopt, groups: []string{"-h A, +h CNAME, +marker"}},
		"remove another owner's": {have: owned(t, "them", "h"+a1), edits: edits().Remove(one), policy: adopt, held: changeset.ErrNotOwned},
		"blind onto a marker":    {have: markersOf(owned(t, "them", "h"+a1)), edits: edits().UpsertBlind(two), held: changeset.ErrNotOwned},
	} {
		t.Run(name, func(t *testing.T) {
			cs, err := c.edits.Diff(zone, c.have, c.policy)
			require.NoError(t, err)
			assert.Equal(t, c.groups, outline(cs.Groups()))
			if c.held == nil {
				assert.Empty(t, cs.Held())
			} else if assert.Len(t, cs.Held(), 1) {
				assert.ErrorIs(t, cs.Held()[0].Err, c.held)
			}
		})
	}
}

func TestBlindUpsert(t *testing.T) {
	b := edits().UpsertBlind(set("h" + a1))
	cs, err := b.Diff(zone, nil, changeset.Policy{})
	require.NoError(t, err)
	assert.False(t, cs.Changes()[0].Conditional())

	_, err = b.Diff(zone, nil, changeset.Policy{Owner: "me"})
	require.ErrorContains(t, err, "cannot be used with an owner")
	_, err = edits().Add(changeset.RRSet{}).Diff(zone, nil, changeset.Policy{})
	require.ErrorContains(t, err, "zero RRSet")
}

func TestBuilderNeeds(t *testing.T) {
	for name, c := range map[string]struct {
		edits *changeset.Builder
		want  []string
	}{
		"upsert":     {edits().Upsert(set("a.b TXT x")), []string{"b NS", "a.b TXT"}},
		"blind":      {edits().UpsertBlind(set("h" + a1)), []string{"h A"}},
		"an address": {edits().Remove(set("h" + a1)), []string{"@ NS", "h A", "h AAAA"}},
		"DS":         {edits().Add(set("sub" + ds)), []string{"sub NS", "sub DS"}},
		"to CNAME":   {edits().Add(set("h" + cname)).Remove(set("h TXT x")), []string{"h " + changeset.Type(0).String(), "h CNAME", "h TXT"}},
	} {
		var got []string
		markers := 0
		for _, key := range c.edits.Needs(zone, changeset.Policy{}) {
			if key.IsMarker() {
				markers++
			} else {
				assert.Zero(t, markers, "markers come last")
				got = append(got, short(key))
			}
		}
		assert.Equal(t, c.want, got, name)
		assert.Positive(t, markers, name)
	}
}

func TestTogether(t *testing.T) {
	x, y, z, other := set("x"+a1), set("y"+a1), set("z"+a1), set("other"+a1)
	all := func() *changeset.Builder {
		return edits().Together(x.Key(), y.Key()).Add(x).Add(y).Add(other).Remove(z).Together(z.Key(), y.Key())
	}
	small := changeset.Rules{Sizer: changeset.Sizer{Limits: changeset.Cost{Changes: 2}}, BreakGroups: true}
	conflict, tooLarge := changeset.ErrConflict, changeset.ErrTooLarge
	for name, c := range map[string]diffCase{
		"calls that share a key join": {have: sets("z" + a1), groups: []string{"+other A", "-z A, +x A, +y A"}},
		"what is there must stay":     {have: sets("z"+a1, "x"+a1), groups: []string{"+other A", "-z A, +y A, guard"}},
		"and still joins the others":  {have: sets("z"+a1, "y"+a1), groups: []string{"+other A", "-z A, +x A, guard"}},
		"one is held": {
			have: sets("z" + a2), groups: []string{"+other A"}, held: map[string]error{"x A": conflict, "y A": conflict, "z A": conflict},
		},
		"one is kept": {
			have: sets("z" + a1), policy: changeset.Policy{Keep: func(key changeset.Key) bool { return key == x.Key() }},
			groups: []string{"+other A"}, held: map[string]error{"y A": changeset.ErrProtected, "z A": changeset.ErrProtected},
		},
		"they fit no request": {
			have: sets("z" + a1), policy: changeset.Policy{Rules: small},
			groups: []string{"+other A"}, held: map[string]error{"x A": tooLarge, "y A": tooLarge, "z A": tooLarge},
		},
	} {
		cs, err := all().Diff(zone, c.have, c.policy)
		require.NoError(t, err)
		assert.Equal(t, c.groups, outline(cs.Groups()), name)
		requireHeld(t, c.held, cs.Held())
	}

	cs, err := all().Diff(zone, sets("z"+a1), changeset.Policy{})
	require.NoError(t, err)
	var saved changeset.Changeset
	require.NoError(t, json.Unmarshal([]byte(mustJSON(t, cs)), &saved))
	_, held := changeset.Split(saved, small.Sizer, &changeset.SplitOptions{BreakGroups: true})
	assert.Len(t, held, 3, "a saved plan does not break them either")

	_, err = edits().Add(x).Together(x.Key(), y.Key()).Diff(zone, nil, changeset.Policy{})
	require.ErrorContains(t, err, "y.example.com. A is to land together with others, but is not edited")
}

func TestASetWithMixedTTLsIsWrittenAgain(t *testing.T) {
	want := set("h" + a1)
	have := []changeset.RRSet{withMixedTTLs(want)}
	for action, edits := range map[string]*changeset.Builder{
		"and higher -> ": new(changeset.Builder).Add(want),
		"~ h.":           new(changeset.Builder).Upsert(want),
		"- h.":           new(changeset.Builder).Remove(want),
	} {
		cs, err := edits.Diff(zone, have, changeset.Policy{})
		require.NoError(t, err)
		assert.Contains(t, cs.String(), action)
		assert.Empty(t, cs.Held())
	}

	copied := diff(t, nil, have, changeset.Policy{}).Changes()[0].New()
	assert.True(t, want.Equal(copied), "a copy in another zone has one TTL")
}
