package changeset_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
)

func TestDeleteGuard(t *testing.T) {
	hosts := many(200, "h%d"+a1)
	for name, c := range map[string]struct {
		have, want []changeset.RRSet
		prune      changeset.Prune
		summary    changeset.Summary
		says       string
	}{
		"everything":                        {have: hosts[:3], summary: changeset.Summary{Held: 3}, says: "3 of 3"},
		"most":                              {have: hosts, want: many(2, "new%d"+a1), summary: changeset.Summary{Create: 2, Held: 200}},
		"at the share":                      {have: hosts, want: hosts[60:], summary: changeset.Summary{Delete: 60}},
		"past the share":                    {have: hosts, want: hosts[61:], summary: changeset.Summary{Held: 61}, says: "61 of 200 sets, more than 10 and more than 30%"},
		"at the count":                      {have: hosts[:12], want: hosts[:2], summary: changeset.Summary{Delete: 10}},
		"past the count":                    {have: hosts[:12], want: hosts[:1], summary: changeset.Summary{Held: 11}},
		"forced":                            {have: hosts, prune: changeset.Prune{Force: true}, summary: changeset.Summary{Delete: 200}},
		"a wider share":                     {have: hosts, want: hosts[:1], prune: changeset.Prune{AllowedShare: 1}, summary: changeset.Summary{Delete: 199}},
		"none at all":                       {have: hosts, want: hosts[1:], prune: changeset.Prune{AllowedShare: -1, AllowedCount: -1}, summary: changeset.Summary{Held: 1}},
		"swaps go through":                  {have: hosts, want: many(150, "h%d"+cname), summary: changeset.Summary{Create: 150, Delete: 200}},
		"but not beside a mass deletion":    {have: hosts, want: many(100, "h%d"+cname), summary: changeset.Summary{Held: 300}},
		"nor do updates":                    {have: hosts[:100], want: append(many(5, "h%d"+a2), set("new"+a1)), summary: changeset.Summary{Create: 1, Held: 100}},
		"another zone's file":               {have: hosts[:12], want: many(3, "h%d"+a2), summary: changeset.Summary{Held: 12}, says: "9 of 12 sets, more than 30%, and overwrite 3"},
		"a new TTL overwrites nothing":      {have: hosts[:12], want: many(3, "h%d 300"+a1), summary: changeset.Summary{Update: 3, Delete: 9}},
		"a tiny zone":                       {have: hosts[:3], want: many(1, "h%d"+a2), summary: changeset.Summary{Update: 1, Delete: 2}},
		"a zone's only set":                 {have: hosts[:1], want: many(1, "h%d"+a2), summary: changeset.Summary{Update: 1}},
		"renumbering":                       {have: hosts, want: many(200, "h%d"+a2), summary: changeset.Summary{Update: 200}},
		"renumbering, with a few deletions": {have: hosts, want: many(140, "h%d"+a2), summary: changeset.Summary{Update: 140, Delete: 60}},
		"the server's sets are not in scope": {
			have: slices.Concat(hosts[:3], sets("@"+ns, "@ SOA a.net b.net 1 2 3 4 5"), owned(t, "other", "theirs"+a1)), summary: changeset.Summary{Held: 3},
		},
	} {
		t.Run(name, func(t *testing.T) {
			cs := diff(t, c.have, c.want, changeset.Policy{Prune: &c.prune})
			assert.Equal(t, c.summary, cs.Summary())
			for _, h := range cs.Held() {
				require.ErrorIs(t, h.Err, changeset.ErrGuarded)
				require.ErrorContains(t, h.Err, c.says)
			}
		})
	}
}

func TestWhatIsExemptFromTheDeleteGuard(t *testing.T) {
	const weighted, latency = a1 + "|+weight=1", a1 + "|+region=x"
	concat := slices.Concat[[]changeset.RRSet]
	for name, c := range map[string]struct {
		have, want []changeset.RRSet
		// deleted and held add up to the sets that are not desired.
		deleted, held int
	}{
		"an address for a TXT":        {have: many(100, "h%d"+a1), want: many(100, "h%d TXT x"), held: 100},
		"a TXT for an address":        {have: many(100, "h%d TXT x"), want: many(100, "h%d"+a1), held: 100},
		"a TXT for a CNAME":           {have: many(100, "h%d TXT x"), want: many(100, "h%d"+cname), deleted: 100},
		"a CNAME for an address":      {have: many(100, "h%d"+cname), want: many(100, "h%d"+a1), deleted: 100},
		"another address family":      {have: many(100, "h%d"+a1), want: many(100, "h%d"+aaaa), deleted: 100},
		"but not the TXT beside it":   {have: concat(many(50, "h%d"+a1), many(50, "h%d TXT x")), want: many(50, "h%d"+aaaa), held: 100},
		"a family that was there":     {have: concat(many(50, "h%d"+a1), many(50, "h%d"+aaaa)), want: many(50, "h%d"+aaaa), held: 50},
		"addresses for an alias":      {have: many(100, "h#%d"+weighted), want: sets("h#new A ->x.net.|+weight=1"), deleted: 100},
		"simple for routed":           {have: many(100, "h%d"+a1), want: many(100, "h%d#a"+weighted), deleted: 100},
		"routed for simple":           {have: many(100, "h#%d"+weighted), want: sets("h" + a1), deleted: 100},
		"another policy":              {have: many(100, "h#%d"+weighted), want: sets("h#new" + latency), deleted: 100},
		"identifiers that are reused": {have: many(13, "h#%d"+weighted), want: many(2, "h#%d"+latency), deleted: 11},
		"siblings for a new one":      {have: many(100, "h#%d"+weighted), want: sets("h#new" + weighted), held: 100},
	} {
		for _, check := range []func([]changeset.RRSet) error{nil, strictRules.CheckSiblings} {
			cs := diff(t, c.have, c.want, changeset.Policy{Prune: &changeset.Prune{}, Rules: changeset.Rules{CheckSiblings: check}})
			assert.Equal(t, c.deleted, cs.Summary().Delete, name)
			assert.Equal(t, c.held, cs.Summary().Held, name)
			after := modelOf(c.have).apply(t, cs.Changes())
			for _, s := range c.want {
				assert.True(t, s.Equal(after[s.Key()]), "%s: %s goes ahead", name, s.Key())
			}
		}
	}
}

func TestACallersOwnGuardHoldsNoUpdate(t *testing.T) {
	policy := changeset.Policy{Prune: &changeset.Prune{}, DeleteGuard: func(p changeset.Pruning) (held []changeset.Held) {
		for _, key := range p.Deleted {
			held = append(held, changeset.Held{Key: key})
		}
		return held
	}}
	have, want := many(100, "h#%d"+a1+"|+weight=1"), sets("h#0"+a1+"|+weight=2")
	assert.Equal(t, changeset.Summary{Update: 1, Held: 99}, diff(t, have, want, policy).Summary())
	assert.Equal(t, changeset.Summary{Held: 100}, diff(t, have, want, prune).Summary())
}

func TestAnExemptAddressWaitsForItsReplacement(t *testing.T) {
	cs := diff(t, sets("h"+a1, "h TXT x"), sets("h"+aaaa, "h TXT x"), prune)
	assert.Equal(t, []string{"+h AAAA", "-h A"}, outline(cs.Groups()))
	assert.Equal(t, []int{0}, cs.Groups()[1].After)
}

func TestACallersOwnDeleteGuard(t *testing.T) {
	errRefused := errors.New("the operator said no")
	var asked []changeset.Pruning
	policy := changeset.Policy{Owner: "me", Prune: forcePrune.Prune, DeleteGuard: func(p changeset.Pruning) []changeset.Held {
		asked = append(asked, p)
		return []changeset.Held{{Key: p.Deleted[1], Err: errRefused}, {Key: p.Created[0], Err: errRefused}}
	}}
	have := slices.Concat(owned(t, "me", "ns"+a1, "sub NS ns.example.com", "swap"+a1, "stays"+a1), markersOf(owned(t, "me", "lost"+a1)))
	cs := diff(t, have, sets("new"+a1, "swap"+cname, "stays"+a1), policy)

	key := func(line string) changeset.Key { return set(line).Key() }
	assert.Equal(t, []changeset.Pruning{{
		Deleted: []changeset.Key{key("ns" + a1), key("sub" + ns)}, Created: []changeset.Key{key("new" + a1)}, InScope: 4,
	}}, asked)
	requireHeld(t, map[string]error{"sub NS": changeset.ErrGuarded, "ns A": changeset.ErrProtected}, cs.Held())
	require.ErrorIs(t, cs.Held()[1].Err, errRefused)
	assert.Equal(t, changeset.Summary{Create: 2, Delete: 1, Ownership: 1, Held: 2}, cs.Summary())
}

func TestANewTTLIsNoChangeOfRouting(t *testing.T) {
	have := many(100, "h#%d"+a1+"|+weight=1")
	rules := changeset.Rules{CheckSiblings: strictRules.CheckSiblings}
	cs := diff(t, have, sets("h#0 61"+a1+"|+weight=1"), changeset.Policy{Prune: &changeset.Prune{}, Rules: rules})
	assert.Equal(t, changeset.Summary{Held: 100}, cs.Summary())
	cs = diff(t, have, sets("h#0 61"+a1+"|+weight=1"), changeset.Policy{Prune: forcePrune.Prune, Rules: rules})
	assert.Len(t, cs.Groups(), 1, "but it lands with the deletions that it needs")

	for _, replace := range []bool{false, true} {
		me := changeset.Policy{Owner: "me", AdoptReplaced: replace, Prune: &changeset.Prune{}, Rules: rules}
		cs = diff(t, have, sets("h#mine 61"+a1+"|+weight=1"), me)
		assert.Equal(t, changeset.Summary{Held: 1}, cs.Summary())
		require.NotErrorIs(t, cs.Held()[0].Err, changeset.ErrNeedsAdoptReplaced)

		me.Rules = changeset.Rules{}
		assert.Equal(t, changeset.Summary{Create: 1}, diff(t, have, sets("h#mine"+a1+"|+weight=1|+check=x"), me).Summary())
	}
}
