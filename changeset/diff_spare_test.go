package changeset_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/txtregistry"
)

const heritage = ` TXT "heritage=external-dns,external-dns/owner=prod"`

func withGaps(g changeset.Gaps, lines ...string) []changeset.RRSet {
	desired := sets(lines...)
	g.Attach(desired)
	return desired
}

func spared(cs changeset.Changeset) (keys []string) {
	for _, s := range cs.Spared() {
		keys = append(keys, short(s.Key))
	}
	return keys
}

func TestAPruneSparesWhatOtherToolsMade(t *testing.T) {
	have := sets("www"+a1, "old"+a1, "app"+a1, "app MX 1 mx.example.net", "a-app"+heritage,
		"_3639 CNAME _98d2.x.acm-validations.aws.", "_acme-challenge TXT tok", "_acme-challenge.www CNAME acme.example.net")
	for _, p := range []changeset.Policy{prune, forcePrune} {
		cs := diff(t, have, sets("www"+a1), p)
		assert.Equal(t, []string{"_3639 CNAME", "_acme-challenge TXT", "a-app TXT", "app A"}, spared(cs))
		assert.Equal(t, []string{"-app MX", "-old A", "-_acme-challenge.www CNAME"}, outline(cs.Groups()))
		assert.Empty(t, cs.Held())
	}
	assert.Equal(t, 3, diff(t, have, sets("www"+a1), changeset.Policy{}).Undesired())

	cs := diff(t, have, sets("www"+a1, "app"+cname), forcePrune)
	requireHeld(t, map[string]error{"app CNAME": changeset.ErrExternalDNS, "app MX": changeset.ErrConflict}, cs.Held())

	cs, err := new(changeset.Builder).RemoveKey(have[2].Key()).RemoveKey(have[6].Key()).Diff(zone, have, changeset.Policy{})
	require.NoError(t, err)
	assert.Equal(t, changeset.Summary{Delete: 2}, cs.Summary(), "a removal is explicit")

	me := changeset.Policy{Owner: "me", Prune: forcePrune.Prune}
	assert.Equal(t, changeset.Summary{Delete: 1}, diff(t, owned(t, "me", "_acme-challenge TXT tok"), nil, me).Summary(), "a marker says whose it is")
}

func TestSparedSetsDoNotWeakenTheGuard(t *testing.T) {
	have := slices.Concat(many(20, "h%d"+a1), many(100, "_acme-challenge.h%d TXT tok"))
	assert.Equal(t, changeset.Summary{Held: 19}, diff(t, have, have[:1], prune).Summary())
}

func TestWhichSetARegistryRecordIsFor(t *testing.T) {
	data := sets("@"+a1, "web"+a1, "my-web"+a1)
	encrypted := " TXT " + strings.Repeat("Zm9v", 25)
	for record, want := range map[string][]string{
		"my-web" + heritage: {"my-web A"}, "a-my-web" + heritage: {"my-web A"}, "p-a-web" + heritage: {"web A"}, "p.a-web" + heritage: {"web A"},
		"p-a.web" + heritage: {"web A"}, "a-owner.web" + heritage: {"web A"}, "txt.web" + heritage: {"web A"}, "a-web-s" + heritage: {"web A"},
		"a-web.s" + heritage: {"web A"}, "web-a" + heritage: {"web A"}, "p-a" + heritage: {"@ A"}, "a-web" + encrypted: {"web A"},
		"a-gone" + heritage: nil, "a-gone.sub" + heritage: nil, "txt.gone" + heritage: nil, "a-web TXT other": nil, "key-web" + encrypted: nil,
	} {
		cs := diff(t, append(sets(record), data...), data, changeset.Policy{Owner: "me", Adopt: true})
		var held []string
		for _, h := range cs.Held() {
			require.ErrorIs(t, h.Err, changeset.ErrExternalDNS)
			require.ErrorIs(t, h.Err, changeset.ErrNotOwned)
			held = append(held, short(h.Key))
		}
		assert.Equal(t, want, held, record)
		assert.Equal(t, len(data)-len(want), cs.Summary().Ownership, record)
	}
}

func TestARegistryRecordWhoseSetNoDashSetsOff(t *testing.T) {
	data := sets("keep"+a1, "web"+a1, "*.e"+a1, "x.e"+a1)
	for record, want := range map[string][]string{
		"txtweb": {"web A"}, "webtxt": {"web A"}, "a-webtxt": {"web A"}, "cname-any.e": {"*.e A"}, "any.e": {"*.e A"}, "a-x.e": {"x.e A"},
	} {
		cs := diff(t, append(sets(record+heritage), data...), data[:1], forcePrune)
		assert.ElementsMatch(t, append(want, record+" TXT"), spared(cs), record)
	}
}

func TestASavedPlanLeavesWhatExternalDNSHasTakenSince(t *testing.T) {
	have := sets("www"+a1, "web"+a1, "web MX 1 mx.example.net")
	since := append(sets("web"+heritage), have...)
	registry, err := txtregistry.New("prod", nil)
	require.NoError(t, err)
	for name, c := range map[string]struct {
		plan     changeset.Changeset
		outdated int
	}{
		"a prune":                 {diff(t, have, have[:1], forcePrune), 2},
		"an adoption":             {diff(t, have, have[:2], changeset.Policy{Owner: "me", Adopt: true}), 1},
		"an update":               {diff(t, have, sets("web"+a2), changeset.Policy{}), 0},
		"a takeover":              {diff(t, since, have[1:], changeset.Policy{Owner: "me", AdoptRegistry: registry}), 0},
		"one that leaves the TXT": {diff(t, since, have[1:2], changeset.Policy{Owner: "me", AdoptRegistry: registry}), 0},
	} {
		require.Positive(t, c.plan.Len(), name)
		outdated, _, outdatedErr := c.plan.Outdated(since, changeset.Rules{})
		require.NoError(t, outdatedErr)
		assert.Len(t, outdated, c.outdated, name)
	}
}

func TestWhatExternalDNSManagesIsNotReplaced(t *testing.T) {
	have, desired := sets("web"+a1, "p-a-web"+heritage), sets("web"+cname)
	me := changeset.Policy{Owner: "me", AdoptReplaced: true, Prune: prune.Prune}
	index := changeset.NewZoneIndex(zone, me)
	for _, set := range have {
		index.Update(changeset.RRSet{}, set)
	}
	for _, current := range [][]changeset.RRSet{have, index.Around([]changeset.Name{desired[0].Key().Name}, desired)} {
		cs := diff(t, current, desired, me)
		assert.Equal(t, changeset.Summary{Held: 1}, cs.Summary())
		require.ErrorContains(t, cs.Held()[0].Err, "external-dns seems to manage it")
	}
}

func TestAPruneSparesWhatAFileCannotState(t *testing.T) {
	have := sets("www"+a1, "old"+a1, "cdn A ->x.example.net.", "api#blue"+a1+"|+weight=1", "checked"+a1+"|+check=x", "named"+a1)
	zoneFile := changeset.Gaps{Attrs: true, Keys: map[changeset.Key]string{have[5].Key(): "it was left out"}}
	cs := diff(t, have, withGaps(zoneFile, "www"+a1), forcePrune)
	assert.Equal(t, []string{"api#blue A", "cdn A", "checked A", "named A"}, spared(cs))
	assert.Equal(t, []string{"-old A"}, outline(cs.Groups()))

	cs = diff(t, have, append(withGaps(zoneFile, "www"+a1), set("old"+a1)), forcePrune)
	assert.Equal(t, []string{"named A"}, spared(cs), "a set from elsewhere could have had attributes")

	cs = diff(t, have, withGaps(zoneFile, "www"+a1, "old"+a1, "cdn"+cname, "api"+a1, "checked"+a2, "named"+a1), prune)
	assert.Equal(t, []string{"-api#blue A, +api A", "-cdn A, +cdn CNAME", "~checked A"}, outline(cs.Groups()), "the file says what these names are to be")
	assert.Equal(t, map[string]string{"check": "x"}, cs.Changes()[4].New().Attrs())
}

func TestASetWithoutATTLKeepsTheLiveOne(t *testing.T) {
	have := sets("same 30"+a1, "changed 30"+a1, "alias 0 A ->x.example.net.")
	cs := diff(t, have, withGaps(changeset.Gaps{TTL: true}, "same 3600"+a1, "changed 3600"+a2, "new 3600"+a1, "alias 3600"+a1), changeset.Policy{})
	ttls := map[string]uint32{}
	for _, c := range cs.Changes() {
		ttls[short(c.Key())] = c.New().TTL()
	}
	assert.Equal(t, map[string]uint32{"changed A": 30, "new A": 3600, "alias A": 3600}, ttls)
}

func TestAPruneAgainstAFileThatIsNotWholeIsAnError(t *testing.T) {
	errCut, have := errors.New("cut"), sets("a"+a1, "b"+a1)
	desired := withGaps(changeset.Gaps{CheckWhole: func(deleted []changeset.Key) error {
		assert.Equal(t, []changeset.Key{have[1].Key()}, deleted)
		return errCut
	}}, "a"+a1)
	_, err := changeset.Diff(zone, have, desired, prune)
	require.ErrorIs(t, err, errCut)
	require.ErrorIs(t, err, changeset.ErrGuarded)
	assert.Equal(t, changeset.Summary{Delete: 1}, diff(t, have, desired, forcePrune).Summary())
	assert.Zero(t, diff(t, have, desired, changeset.Policy{}).Summary())
}
