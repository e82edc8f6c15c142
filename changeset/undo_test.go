package changeset_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
)

func undoOfAll(plan changeset.Changeset) changeset.Undo {
	undo := changeset.Undo{Plan: plan}
	for _, group := range plan.Groups() {
		undo.Applied = append(undo.Applied, group.Keys()...)
	}
	return undo
}

func TestUndo(t *testing.T) {
	me := changeset.Policy{Owner: "me", Adopt: true, AdoptFrom: []string{"old"}, Prune: &changeset.Prune{Force: true}}
	for name, c := range map[string]struct {
		before, desired []changeset.RRSet
		policy          changeset.Policy
		// since, if not nil, is the zone at the time of the undo.
		since  []changeset.RRSet
		groups []string
		held   []string
	}{
		"each action":  {before: sets("a"+a1, "b"+a1), desired: sets("a"+a2, "c"+a1), policy: forcePrune, groups: []string{"~a A", "+b A", "-c A"}},
		"a swap":       {before: sets("a" + a1), desired: sets("a CNAME b.net."), policy: forcePrune, groups: []string{"-a CNAME, +a A"}},
		"hidden data":  {before: sets("sub NS ns.net.", "a.sub"+a1), desired: sets("sub NS ns.net."), policy: forcePrune, groups: []string{"+a.sub A"}},
		"an owner's":   {before: owned(t, "me", "a"+a1, "b"+a1), desired: sets("a"+a2, "c"+a1), policy: me, groups: []string{"~a A, guard", "+b A, +marker", "-c A, -marker"}},
		"adoption":     {before: sets("a"+a1, "b"+a1), desired: sets("a"+a1, "b"+a2), policy: me, groups: []string{"-marker, guard", "~b A, -marker"}},
		"a handover":   {before: owned(t, "old", "a"+a1), desired: sets("a" + a1), policy: me, groups: []string{"~marker, guard"}},
		"already back": {before: sets("a" + a1), desired: sets("a" + a2), since: sets("a" + a1)},
		"changed since": {
			before: sets("a"+a1, "b"+a1), desired: sets("a"+a2, "c"+a1, "d"+a1), policy: forcePrune,
			since: sets("b"+a2, "c 9"+a1, "d"+a1), groups: []string{"-d A"}, held: []string{"a A", "b A", "c A"},
		},
		"half a swap changed": {
			before: sets("a" + a1), desired: sets("a CNAME b.net."), policy: forcePrune, since: sets("a CNAME c.net."), held: []string{"a A", "a CNAME"},
		},
		"adopted since":                        {desired: sets("a" + a1), since: owned(t, "other", "a"+a1), held: []string{"a A"}},
		"handed over since":                    {before: owned(t, "me", "a"+a1), desired: sets("a" + a2), policy: me, since: owned(t, "other", "a"+a2), held: []string{"a A"}},
		"released since":                       {before: owned(t, "me", "a"+a1), desired: sets("a" + a2), policy: me, since: sets("a" + a2), held: []string{"a A"}},
		"adopted, then changed":                {before: sets("a" + a1), desired: sets("a" + a1), policy: me, since: owned(t, "me", "a"+a2), held: []string{"a A"}},
		"a lone marker's key is another's now": {before: markersOf(owned(t, "me", "a"+a1)), policy: me, since: sets("a" + a2), held: []string{"a A"}},
	} {
		t.Run(name, func(t *testing.T) {
			plan := diff(t, c.before, c.desired, c.policy)
			require.Empty(t, plan.Held())
			current := c.since
			if current == nil {
				current = modelOf(c.before).apply(t, plan.Changes()).sets()
			}
			back, err := undoOfAll(plan).Diff(current, changeset.Rules{})
			require.NoError(t, err)
			assert.Equal(t, c.groups, outline(back.Groups()))
			held := map[string]error{}
			for _, key := range c.held {
				held[key] = changeset.ErrConflict
			}
			requireHeld(t, held, back.Held())
			if c.since == nil {
				assert.Equal(t, fmt.Sprint(modelOf(c.before).sets()), fmt.Sprint(modelOf(current).apply(t, back.Changes()).sets()))
				preview, err := undoOfAll(plan).Preview()
				require.NoError(t, err)
				assert.Equal(t, back.String(), preview.String())
			}
		})
	}
}

func TestUndoTakesBackOnlyWhatLanded(t *testing.T) {
	desired := sets("applied"+a1, "unknown"+a1, "failed"+a1)
	undo := changeset.Undo{Plan: diff(t, nil, desired, changeset.Policy{}), Applied: []changeset.Key{desired[0].Key()}, Unknown: []changeset.Key{desired[1].Key()}}
	back, err := undo.Diff(desired, changeset.Rules{})
	require.NoError(t, err)
	assert.Equal(t, []string{"-applied A"}, outline(back.Groups()))
	requireHeld(t, map[string]error{"unknown A": changeset.ErrConflict}, back.Held())
}

func TestUndoKeepsTogetherWhatLandedTogether(t *testing.T) {
	x, y := set("x"+a1), set("y"+a1)
	plan, err := edits().Add(x).Add(y).Together(x.Key(), y.Key()).Diff(zone, nil, changeset.Policy{})
	require.NoError(t, err)
	back, err := undoOfAll(plan).Diff(sets("x"+a1, "y"+a2), changeset.Rules{})
	require.NoError(t, err)
	assert.Zero(t, back.Len())
	assert.Len(t, back.Held(), 2)
}
