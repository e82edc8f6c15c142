package changeset_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/txtregistry"
)

// byBlue and byRed follow a name in a line for set.
const (
	byBlue = ` TXT "heritage=external-dns,external-dns/owner=blue,external-dns/resource=service/default/web"`
	byRed  = ` TXT "heritage=external-dns,external-dns/owner=red"`
	aMX    = " MX 10 mail.example.net"
)

func succeedingBlue(t *testing.T, o *txtregistry.Options) changeset.Policy {
	t.Helper()
	registry, err := txtregistry.New("blue", o)
	require.NoError(t, err)
	return changeset.Policy{Owner: "me", AdoptRegistry: registry, Prune: &changeset.Prune{}}
}

func registryCases(t *testing.T) map[string]diffCase {
	me, wildcards := succeedingBlue(t, nil), succeedingBlue(t, &txtregistry.Options{WildcardReplacement: "any"})
	adopt, replace := me, me
	adopt.Adopt, replace.AdoptReplaced = true, true
	notOwned := func(key string) map[string]error { return map[string]error{key: changeset.ErrNotOwned} }
	h := sets("h" + a1)

	return map[string]diffCase{
		"as it is":      {have: sets("h"+a1, "a-h"+byBlue), want: h, policy: me, groups: []string{"-a-h TXT, +marker, guard"}},
		"and changed":   {have: sets("h"+a2, "a-h"+byBlue), want: h, policy: me, groups: []string{"-a-h TXT, ~h A, +marker"}},
		"a lost record": {have: sets("a-h" + byBlue), want: h, policy: me, groups: []string{"-a-h TXT, +h A, +marker"}},
		"not desired":   {have: sets("h"+a1, "a-h"+byBlue), policy: me},
		"both forms":    {have: sets("h"+a1, "h"+byBlue, "a-h"+byBlue), want: h, policy: me, groups: []string{"-a-h TXT, -h TXT, +marker, guard"}},
		"stored quotes": {
			have: append(sets("h"+a1), text("a-h", `"heritage=external-dns,external-dns/owner=blue"`)), want: h, policy: me,
			groups: []string{"-a-h TXT, +marker, guard"},
		},
		"an alias": {
			have: sets("h A +alias=x", "cname-h"+byBlue), want: sets("h A +alias=x"), policy: me, groups: []string{"-cname-h TXT, +marker, guard"},
		},
		"one of routed siblings": {
			have: sets("h#b"+a1, "a-h#b"+byBlue, "h#r"+a1, "a-h#r"+byRed), want: sets("h#b" + a1), policy: me,
			groups: []string{"-a-h#b TXT, +marker, guard"},
		},
		"an old record that another set relies on": {have: sets("h"+a1, "h"+aMX, "h"+byBlue), want: h, policy: me, groups: []string{"+marker, guard, guard"}},
		"and that set is taken too": {
			have: sets("h"+a1, "h"+aMX, "h"+byBlue), want: sets("h"+a1, "h"+aMX), policy: me, groups: []string{"-h TXT, +marker, +marker, guard, guard"},
		},
		"or was taken before": {
			have: append(owned(t, "me", "h"+aMX), sets("h"+a1, "h"+byBlue)...), want: sets("h"+a1, "h"+aMX), policy: me,
			groups: []string{"-h TXT, +marker, guard"},
		},
		"or has a new record": {
			have: sets("h"+a1, "h"+aMX, "h"+byBlue, "mx-h"+byRed), want: h, policy: me, groups: []string{"-h TXT, +marker, guard"},
		},
		"the apex NS relies on none": {have: sets("@"+a1, "@"+ns, "@"+byBlue), want: sets("@" + a1), policy: me, groups: []string{"-@ TXT, +marker, guard"}},
		"the old form is not for AAAA": {
			have: sets("h"+aaaa, "h"+byBlue), want: sets("h" + aaaa), policy: me, held: map[string]error{"h AAAA": changeset.ErrUnmarked},
		},
		"unclaimed":              {have: sets("h"+a1, `a-h TXT "c2VhbGVk"`), want: h, policy: me, held: map[string]error{"h A": changeset.ErrUnmarked}},
		"unclaimed, and adopted": {have: h, want: h, policy: adopt, groups: []string{"+marker, guard"}},
		"another owner's":        {have: sets("h"+a1, "a-h"+byRed), want: h, policy: adopt, held: notOwned("h A"), says: `gives it to the owner "red"`},
		"their lost record":      {have: sets("a-h" + byRed), want: h, policy: me, held: notOwned("h A")},
		"the forms disagree":     {have: sets("h"+a1, "a-h"+byBlue, "h"+byRed), want: h, policy: me, held: notOwned("h A")},
		"among other text":       {have: sets("h"+a1, "h"+byBlue+`|"v=spf1 -all"`), want: h, policy: me, held: notOwned("h A"), says: "ambiguous"},
		"a record is desired":    {have: sets("h"+a1, "h"+byRed), want: sets("h TXT x"), policy: adopt, held: notOwned("h TXT"), says: "registry"},
		"new for one, or old for another": {
			have: sets("h"+a1, "a-h"+a1, "a-h"+byBlue), want: sets("h"+a1, "a-h"+a1), policy: me,
			held: map[string]error{"h A": changeset.ErrNotOwned, "a-h A": changeset.ErrNotOwned}, says: "ambiguous",
		},
		"unless that has its own": {
			have: sets("h"+a1, "a-h"+a1, "a-h"+byRed, "a-a-h"+byBlue), want: sets("a-h" + a1), policy: me, groups: []string{"-a-a-h TXT, +marker, guard"},
		},
		"a new host that looks like a record": {have: sets("h"+a1, "a-h"+byRed), want: sets("a-h" + a1), policy: me, groups: []string{"+a-h A, +marker"}},
		"a wildcard":                          {have: sets("*.w"+a1, "a-any.w"+byBlue), want: sets("*.w" + a1), policy: wildcards, groups: []string{"-a-any.w TXT, +marker, guard"}},
		"or the host that it is spelled as": {
			have: sets("*.w"+a1, "any.w"+a1, "a-any.w"+byBlue), want: sets("*.w" + a1), policy: wildcards, held: notOwned("*.w A"), says: "ambiguous",
		},
		"replaced": {have: sets("h"+a1, "a-h"+byBlue), want: sets("h" + cname), policy: replace, groups: []string{"-a-h TXT, -h A, +h CNAME, +marker"}},
		"another's is not replaced": {
			have: sets("h"+a1, "a-h"+byRed), want: sets("h" + cname), policy: replace, held: map[string]error{"h CNAME": changeset.ErrConflict}, says: `"red"`,
		},
		"a key that is held keeps its record": {
			have: sets("sub"+ns, "h.sub"+a1, "a-h.sub"+byBlue), want: sets("h.sub" + a2), policy: me, held: map[string]error{"h.sub A": changeset.ErrOutOfScope},
		},
	}
}

func TestTakingOverFromARegistry(t *testing.T) { runDiffCases(t, registryCases(t)) }

func TestAnIndexFindsWhatARegistryLooksAt(t *testing.T) {
	for title, c := range registryCases(t) {
		index := changeset.NewZoneIndex(zone, c.policy)
		for _, s := range c.have {
			index.Update(changeset.RRSet{}, s)
		}
		var names []changeset.Name
		for _, s := range c.want {
			names = append(names, s.Key().Name)
		}
		p := c.policy
		p.Scope = func(key changeset.Key) bool { return slices.Contains(names, key.Name) }
		assert.Equal(t, diff(t, c.have, c.want, c.policy).String(), diff(t, index.Around(names, c.want), c.want, p).String(), title)
	}
}

func TestEveryNamingOfARegistry(t *testing.T) {
	for record, o := range map[string]txtregistry.Options{
		"p-a-www": {Prefix: "P-"}, "p-www": {Prefix: "p-"}, "p.a-www": {Prefix: "p."}, "p.www": {Prefix: "p."},
		"p-a.www": {Prefix: "p-%{record_type}."}, "p-.www": {Prefix: "p-%{record_type}."}, "awww": {Prefix: "%{record_type}"},
		"a-www-s": {Suffix: "-s"}, "www-s": {Suffix: "-s"}, "a-www.s": {Suffix: ".s"}, "www-a": {Suffix: "-%{record_type}"},
		"www-x.a": {Suffix: "-x.%{record_type}"},
	} {
		p := succeedingBlue(t, &o)
		plan := diff(t, sets("www"+a1, record+byBlue), sets("www"+a1), p)
		assert.Equal(t, []string{"-" + record + " TXT, +marker, guard"}, outline(plan.Groups()), record)

		// The MX is found only by reading the record's name backwards.
		if isOld := !strings.Contains(record, "a"); isOld {
			plan = diff(t, sets("www"+a1, "www"+aMX, record+byBlue), sets("www"+a1), p)
			assert.Equal(t, []string{"+marker, guard, guard"}, outline(plan.Groups()), record)
		}
	}
}

func TestARegistryIsRefusedWhereItCannotWork(t *testing.T) {
	p := succeedingBlue(t, nil)
	_, err := new(changeset.Builder).Upsert(set("h"+a1)).Diff(zone, nil, p)
	require.ErrorContains(t, err, "needs the whole zone")
	p.Owner = ""
	require.ErrorContains(t, p.Validate(zone), "needs an owner")
}
