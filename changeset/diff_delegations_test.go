package changeset_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
)

func TestADelegationHidesNothingThatIsServed(t *testing.T) {
	const shop = "shop NS ns.shop.example.com"
	everything := func(changeset.Key) bool { return true }
	for name, c := range map[string]struct {
		have, want []string
		policy     changeset.Policy
		plan       []string
		hides      string
	}{
		"a name below":               {have: []string{"www.shop" + a1, "shop TXT x"}, want: []string{shop}, hides: "shop.example.com. TXT, www.shop.example.com. A"},
		"one that is desired":        {have: []string{"www.shop" + a1}, want: []string{shop, "www.shop" + a2}, plan: []string{"~www.shop A"}, hides: "www.shop"},
		"by a DNAME":                 {have: []string{"www.shop" + a1, "shop TXT x"}, want: []string{"shop DNAME example.net"}, hides: "www.shop.example.com. A;"},
		"a DNAME with nothing below": {have: []string{"shop TXT x"}, want: []string{"shop DNAME example.net"}, plan: []string{"+shop DNAME"}},
		"glue":                       {have: []string{"ns.shop" + a1}, want: []string{shop}, plan: []string{"+shop NS"}},
		"a name beside it":           {have: []string{"myshop" + a1}, want: []string{shop}, plan: []string{"+shop NS"}},
		"one hidden already":         {have: []string{"shop" + ns, "www.shop" + a1}, want: []string{shop}, plan: []string{"~shop NS"}},
		"on request":                 {have: []string{"www.shop" + a1}, want: []string{shop}, policy: changeset.Policy{MayHide: everything}, plan: []string{"+shop NS"}},
		"one that is pruned":         {have: []string{"www.shop" + a1}, want: []string{shop}, policy: forcePrune, plan: []string{"+shop NS", "-www.shop A"}},
		"one that a prune spares": {
			have: []string{"www.shop" + a1, "_acme-challenge.shop TXT x"}, want: []string{shop}, policy: forcePrune, hides: "_acme-challenge.shop",
		},
	} {
		cs := diff(t, sets(c.have...), sets(c.want...), c.policy)
		assert.Equal(t, c.plan, outline(cs.Groups()), name)
		if c.hides == "" {
			assert.Empty(t, cs.Held(), name)
			continue
		}
		require.ErrorIs(t, cs.Held()[0].Err, changeset.ErrConflict, name)
		require.ErrorContains(t, cs.Held()[0].Err, "would hide "+c.hides, name)
	}
}
