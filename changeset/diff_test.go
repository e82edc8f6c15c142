package changeset_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
)

type diffCase struct {
	have, want []changeset.RRSet
	policy     changeset.Policy
	groups     []string
	held       map[string]error
	says       string
}

func runDiffCases(t *testing.T, cases map[string]diffCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			cs := diff(t, c.have, c.want, c.policy)
			assert.Equal(t, c.groups, outline(cs.Groups()))
			requireHeld(t, c.held, cs.Held())
			assert.Contains(t, cs.String(), c.says)

			after := modelOf(c.have).apply(t, cs.Changes()).sets()
			if len(c.held) == 0 {
				assert.Empty(t, diff(t, after, c.want, c.policy).String(), "the second plan")
			}
		})
	}
}

const (
	a1, a2 = " A 192.0.2.1", " A 192.0.2.2"
	aaaa   = " AAAA 2001:db8::1"
	cname  = " CNAME lb.example.net"
	ns     = " NS ns.example.net"
)

var ds = " DS 1 13 2 " + strings.Repeat("ab", 32)

func TestGroups(t *testing.T) {
	runDiffCases(t, map[string]diffCase{
		"the zero policy deletes nothing": {
			have: sets("old"+a1, "up"+a1, "same"+a1), want: sets("up"+a2, "same"+a1, "new"+a1),
			groups: []string{"+new A", "~up A"},
		},
		"types at one name stay apart": {
			have: sets("h"+a1, "h"+aaaa), want: sets("h"+a2, "h AAAA 2001:db8::2", "h TXT x"), policy: prune,
			groups: []string{"~h A", "+h TXT", "~h AAAA"},
		},
		"from CNAME": {
			have: sets("www" + cname), want: sets("www"+aaaa, "www"+a1), policy: prune,
			groups: []string{"-www CNAME, +www A, +www AAAA"},
		},
		"to CNAME": {
			have: sets("www"+aaaa, "www"+a1), want: sets("www" + cname), policy: prune,
			groups: []string{"-www A, -www AAAA, +www CNAME"},
		},
		"a name is never empty": {
			have: sets("h"+a1, "h MX 1 ."), want: sets("h TXT x", "h"+aaaa), policy: forcePrune,
			groups: []string{"-h A, +h AAAA", "-h MX", "+h TXT"},
		},
		"a survivor frees the rest": {
			have: sets("h"+a1, "h TXT x"), want: sets("h TXT x", "h"+aaaa), policy: forcePrune,
			groups: []string{"-h A", "+h AAAA"},
		},
		"NS with DS": {
			want: sets("sub"+ds, "sub"+ns), groups: []string{"+sub NS, +sub DS"},
		},
		"simple to routed": {
			have: sets("api" + a1), want: sets("api#blue"+a1+"|+w=9", "api#green"+a2+"|+w=1"), policy: prune,
			groups: []string{"-api A, +api#blue A, +api#green A"},
		},
		"siblings' TTL": {
			have: sets("api#a"+a1, "api#b"+a1), want: sets("api#a 5"+a1, "api#b 5"+a1),
			groups: []string{"~api#a A, ~api#b A"},
		},
		"siblings' values": {
			have: sets("api#a"+a1, "api#b"+a1), want: sets("api#a"+a2, "api#b"+a2),
			groups: []string{"~api#a A", "~api#b A"},
		},
		"an alias chain is created from its end": {
			want: sets("a A ->b", "b A ->c", "c"+a1), groups: []string{"+c A", "+b A", "+a A"},
		},
		"and deleted from its start": {
			have: sets("c A ->b", "b A ->a", "a"+a1), policy: forcePrune, groups: []string{"-c A", "-b A", "-a A"},
		},
		"a chain reverses through a link that stays": {
			have: sets("a"+a1, "m A ->z", "z A ->a"), want: sets("a A ->m", "m A ->z", "z"+a1),
			groups: []string{"~z A", "~a A"},
		},
		"a chain changes type": {
			have: sets("a A ->b", "b"+a1), want: sets("a CNAME ->b", "b"+cname), policy: prune,
			groups: []string{"-a A, -b A, +b CNAME, +a CNAME"},
		},
		"hosts that name each other": {
			want:   sets("a"+a1, "a MX 1 b.example.com", "b"+a2, "b MX 1 a.example.com"),
			groups: []string{"+a A", "+b A", "+a MX", "+b MX"},
		},
		"a host goes after its MX": {
			have: sets("a"+a1, "z MX 1 a.example.com"), policy: forcePrune, groups: []string{"-z MX", "-a A"},
		},
		"glue comes first": {
			want: sets("sub NS ns.sub.example.com", "ns.sub"+a1), groups: []string{"+ns.sub A", "+sub NS"},
		},
		"a name server changes address family": {
			have: sets("@ NS ns.example.com", "ns"+a1, "ns TXT x"), want: sets("ns"+aaaa, "ns TXT x"), policy: prune,
			groups: []string{"-ns A, +ns AAAA"},
		},
		"the apex NS on request": {
			have: sets("@" + ns), want: sets("@ NS other.example.net"), policy: changeset.Policy{ApexNS: true},
			groups: []string{"~@ NS"},
		},
		"KeepAttrs": {
			have:   sets("a#1"+a1+"|+w=7|+check=x", "b#1"+a1+"|+w=7", "c#1"+a1+"|+w=7"),
			want:   sets("a#1"+a1, "b#1"+a1, "c#1"+a1+"|+w=8"),
			policy: changeset.Policy{KeepAttrs: func(name string) bool { return name == "w" }},
			groups: []string{"~a#1 A", "~c#1 A"}, says: "~ a.example.com. A \"1\"\n    - check=x\n~",
		},
	})
}

func TestHolds(t *testing.T) {
	conflict, protected, outside := changeset.ErrConflict, changeset.ErrProtected, changeset.ErrOutOfScope
	readOnly := set("ro" + a1).WithObservation(changeset.Observation{ReadOnly: "a traffic policy"})
	noTXT := forcePrune
	noTXT.Rules.Normalize = func(s changeset.RRSet) (changeset.RRSet, error) {
		if s.Key().Type == changeset.TXT {
			return s, errors.New("no TXT here")
		}
		return s, nil
	}
	underSub := forcePrune
	underSub.Scope = func(k changeset.Key) bool { return k.Name.Within(changeset.MustParseName("sub.example.com")) }
	keepH := forcePrune
	keepH.Keep = func(k changeset.Key) bool { return strings.HasPrefix(k.Name.String(), "h.") }
	servers := sets("@ SOA a.net b.net 1 2 3 4 5", "@"+ns, `@ TYPE65534 \# 1 00`, "www NSEC z.example.com A", "@ ZONEMD 1 1 1 "+strings.Repeat("ab", 48))

	runDiffCases(t, map[string]diffCase{
		"outside the zone": {
			want: sets("ok"+a1, "myexample.com."+a1), groups: []string{"+ok A"}, held: map[string]error{"myexample.com. A": outside},
		},
		"a swap without pruning": {
			have: sets("www" + cname), want: sets("www"+a1, "ok"+a1), groups: []string{"+ok A"},
			held: map[string]error{"www A": changeset.ErrNeedsPrune}, says: "deleting it is not allowed",
		},
		"a CNAME desired beside data protects what is there": {
			have: sets("www" + a1), want: sets("www"+cname, "www TXT x"), policy: forcePrune,
			held: map[string]error{"www CNAME": conflict, "www TXT": conflict, "www A": conflict}, says: "desired too",
		},
		"a CNAME at the apex":          {want: sets("@" + cname), held: map[string]error{"@ CNAME": conflict}},
		"a CNAME beside signer's sets": {have: servers, want: sets("www" + cname), groups: []string{"+www CNAME"}},
		"desired twice": {
			have: sets("h" + a1), want: sets("h"+a1, "h"+a2, "ok"+a1, "ok"+a1), policy: forcePrune,
			groups: []string{"+ok A"}, held: map[string]error{"h A": changeset.ErrInvalid},
		},
		"an alias loop": {
			want: sets("a A ->b", "b A ->a", "c A ->a", "ok"+a1), groups: []string{"+ok A"},
			held: map[string]error{"a A": changeset.ErrInvalid, "b A": changeset.ErrInvalid, "c A": changeset.ErrInvalid},
		},
		"an alias to what is held": {
			want: sets("a TXT ->b", "b TXT x"), policy: changeset.Policy{Scope: func(k changeset.Key) bool { return short(k) == "a TXT" }},
			held: map[string]error{"a TXT": outside, "b TXT": outside}, says: "it needs the change to b.example.com. TXT",
		},
		"what the backend cannot store protects what it replaces": {
			have: sets("h"+a1, "h"+aaaa), want: sets("h TXT x"), policy: noTXT,
			held: map[string]error{"h TXT": changeset.ErrUnsupported, "h A": changeset.ErrUnsupported, "h AAAA": changeset.ErrUnsupported},
		},
		"a held address protects the other family's": {
			have: sets("h" + a1), want: sets("h"+aaaa, "h AAAA 2001:db8::2", "h TXT x"), policy: forcePrune,
			groups: []string{"+h TXT"}, held: map[string]error{"h AAAA": changeset.ErrInvalid, "h A": changeset.ErrInvalid},
		},
		"below a delegation that the guard keeps": {
			have: sets("sub" + ns), want: sets("x.sub" + a1), policy: prune,
			held: map[string]error{"sub NS": changeset.ErrGuarded, "x.sub A": outside},
		},
		"but does not block its neighbour": {
			want: sets("h TXT x", "h"+a1), policy: noTXT, groups: []string{"+h A"}, held: map[string]error{"h TXT": changeset.ErrUnsupported},
		},
		"the server's sets survive a forced prune": {have: append(servers, readOnly), policy: forcePrune},
		"and can be desired as they are":           {have: append(servers, readOnly), want: append(servers, readOnly), policy: changeset.Policy{Owner: "me"}},
		"but not changed": {
			have: append(servers, readOnly), want: sets("@ SOA a.net b.net 2 2 3 4 5", "@ NS x.net", "ro"+a2, "x._dnsbatch TXT x"),
			held: map[string]error{"@ SOA": protected, "@ NS": protected, "ro A": protected, "x._dnsbatch TXT": protected},
		},
		"below a delegation": {
			have: sets("sub"+ns, "old.sub"+a1), want: sets("x.sub"+a1, "sub TXT x", "deep.sub"+ns, "old.sub"+a1, "sub"+ds),
			groups: []string{"+sub DS"}, held: map[string]error{"x.sub A": outside, "sub TXT": outside, "deep.sub NS": outside},
		},
		"below a delegation that goes": {
			have: sets("sub" + ns), want: sets("x.sub" + a1), policy: forcePrune, groups: []string{"-sub NS", "+x.sub A"},
		},
		"DS without NS":        {want: sets("sub" + ds), held: map[string]error{"sub DS": conflict}},
		"NS from under a DS":   {have: sets("sub"+ns, "sub"+ds), want: sets("sub" + ds), policy: forcePrune, held: map[string]error{"sub NS": conflict}},
		"simple beside routed": {have: sets("api#a" + a1), want: sets("api" + a1), held: map[string]error{"api A": conflict}},
		"a name server's last address": {
			have: sets("@ NS ns.example.com", "ns"+a1, "ns TXT x"), policy: forcePrune,
			groups: []string{"-ns TXT"}, held: map[string]error{"ns A": protected},
		},
		"the target of an alias that stays": {
			have: sets("a A ->t", "t"+a1, "t TXT x"), want: sets("a A ->t"), policy: forcePrune,
			groups: []string{"-t TXT"}, held: map[string]error{"t A": protected}, says: "a.example.com. A is an alias",
		},
		"the target of a new alias": {
			have: sets("t" + a1), want: sets("a A ->t"), policy: forcePrune, groups: []string{"+a A"}, held: map[string]error{"t A": protected},
		},
		"a chain of targets": {
			have: sets("a A ->b", "b A ->t", "t"+a1), want: sets("a A ->b"), policy: forcePrune,
			held: map[string]error{"b A": protected, "t A": protected},
		},
		"a target that would become a CNAME": {
			have: sets("a A ->t", "t"+a1), want: sets("a A ->t", "t"+cname), policy: forcePrune,
			held: map[string]error{"t A": protected, "t CNAME": protected},
		},
		"an alias that a held deletion would close into a loop": {
			have: sets("b"+a1, "d A ->b", "c A ->d"), want: sets("b A ->c", "c A ->d"), policy: forcePrune,
			held: map[string]error{"d A": protected, "b A": changeset.ErrInvalid},
		},
		"a held AAAA does not block a change of routing": {
			have: sets("h" + a1), want: sets("h#1"+a1, "h"+aaaa, "h AAAA 2001:db8::2"), policy: forcePrune,
			groups: []string{"-h A, +h#1 A"}, held: map[string]error{"h AAAA": changeset.ErrInvalid},
		},
		"but not one of several siblings": {
			have: sets("a A ->t", "t#1"+a1, "t#2"+a1), want: sets("a A ->t", "t#1"+a1), policy: forcePrune, groups: []string{"-t#2 A"},
		},
		"scope": {
			have: sets("out"+a1, "same"+a1, "in.sub"+a1), want: sets("new"+a1, "same"+a1), policy: underSub,
			groups: []string{"-in.sub A"}, held: map[string]error{"new A": outside},
		},
		"keep": {have: sets("h"+a1, "h TXT x", "g"+a1), want: sets("h" + a2), policy: keepH, groups: []string{"-g A"}},
	})
}

func TestDiffRefusesBadInput(t *testing.T) {
	long := changeset.MustParseName(strings.Repeat("abcdefghi.", 22) + "example.com")
	for want, c := range map[string]diffCase{
		"desired set 2 of 2 is the zero": {want: append(sets("h"+a1), changeset.RRSet{})},
		"current set 1 of 1 is the zero": {have: []changeset.RRSet{{}}},
		"h.example.com. A twice":         {have: sets("h"+a1, "h"+a2)},
		"adopting needs an owner":        {policy: changeset.Policy{Adopt: true}},
		"without spaces":                 {policy: changeset.Policy{Owner: "a b"}},
		"outside the zone":               {policy: changeset.Policy{MarkerParent: changeset.MustParseName("example.net")}},
		"no room for markers":            {policy: changeset.Policy{Owner: "me", MarkerParent: long}},
		"at most 1":                      {policy: changeset.Policy{Prune: &changeset.Prune{AllowedShare: 30}}},
	} {
		_, err := changeset.Diff(zone, c.have, c.want, c.policy)
		require.ErrorContains(t, err, want)
	}
	_, err := changeset.Diff(changeset.Name{}, nil, nil, changeset.Policy{})
	require.ErrorContains(t, err, "no zone name")
}

func TestChangesetIsImmutable(t *testing.T) {
	cs := diff(t, owned(t, "me", "c"+a1), sets("a A ->c", "c"+a2, "x.net."+a1), changeset.Policy{Owner: "me"})
	before := mustJSON(t, cs)
	for _, g := range cs.Groups() {
		clear(g.Changes)
		clear(g.Guards)
		for i := range g.After {
			g.After[i] = 99
		}
	}
	clear(cs.Changes())
	clear(cs.Held())
	changeset.Split(cs, changeset.Sizer{Limits: changeset.Cost{Changes: 1}}, nil)
	assert.JSONEq(t, before, mustJSON(t, cs))
}

func TestTheOrderOfRepeatedSetsDoesNotShow(t *testing.T) {
	observed := func(line string, o changeset.Observation) changeset.RRSet { return set(line).WithObservation(o) }
	for name, c := range map[string]diffCase{
		"a routed key is desired with two TTLs": {have: sets("h#a" + a1), want: sets("h#a"+a2, "h#a 5"+a2, "h#b"+a1)},
		"an alias is desired twice":             {have: sets("h"+a1, "g"+a1), want: sets("h A ->g", "h A ->x", "g"+a2)},
		"equal sets are desired with different targets": {
			want: append(sets("t"+a1, "h"+a1), observed("h"+a1, set("h A ->t").Observation())),
		},
		"a set is listed in two spellings": {
			have: []changeset.RRSet{observed("h"+a1, changeset.Observation{Origin: "1"}), observed("h"+a1, changeset.Observation{Origin: "2"})},
			want: sets("h" + a2),
		},
		"a set is read-only for two reasons": {
			have: []changeset.RRSet{observed("h"+a1, changeset.Observation{ReadOnly: "1"}), observed("h"+a2, changeset.Observation{ReadOnly: "2"})},
			want: sets("h" + a2),
		},
	} {
		t.Run(name, func(t *testing.T) {
			plans := func() (whole, edited string) {
				b := edits()
				for _, s := range c.want {
					b.Upsert(s)
				}
				cs, err := b.Diff(zone, c.have, c.policy)
				require.NoError(t, err)
				return mustJSON(t, diff(t, c.have, c.want, c.policy)), mustJSON(t, cs)
			}
			whole, edited := plans()
			slices.Reverse(c.have)
			slices.Reverse(c.want)
			wholeReversed, editedReversed := plans()
			assert.JSONEq(t, whole, wholeReversed)
			assert.JSONEq(t, edited, editedReversed)
		})
	}
}
