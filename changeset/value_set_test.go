package changeset_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
)

func text(name string, texts ...string) changeset.RRSet {
	return changeset.Must(changeset.Text(absolute(name), 60, texts...))
}

func TestEqualByMeaning(t *testing.T) {
	quoted := func(s string) string { return `"` + s + `"` }
	a := strings.Repeat("a", 254)
	for name, c := range map[string]struct {
		have, want changeset.RRSet
		differs    bool
	}{
		"CNAME case and dot": {have: set("app CNAME lb.example.net."), want: set("App CNAME LB.Example.NET")},
		"MX":                 {have: set("@ MX 10 mx.example.net."), want: set("@ MX 10 MX.example.net")},
		"NS":                 {have: set("sub NS ns.example.net."), want: set("sub NS NS.example.net")},
		"SRV":                {have: set("_s._tcp SRV 1 2 3 s.example.net."), want: set("_S._TCP SRV 1 2 3 S.example.net")},
		"PTR":                {have: set("p PTR h.example.net."), want: set("p PTR H.example.net")},
		"TXT case counts":    {have: set(`t TXT "a"`), want: set(`t TXT "A"`), differs: true},
		"IPv6":               {have: set("h AAAA 2001:db8:0:0:0:0:0:1"), want: set("h AAAA 2001:DB8::1")},
		"one address twice":  {have: set("h AAAA 2001:db8::1"), want: set("h AAAA 2001:DB8::1|2001:db8:0::1")},
		"order of values":    {have: set("h A 192.0.2.1|192.0.2.2"), want: set("h A 192.0.2.2|192.0.2.1")},
		"decimal escape":     {have: set(`\042 A 192.0.2.1`), want: set("* A 192.0.2.1")},
		"escaped semicolon":  {have: set(`t TXT "v=DMARC1\; p=none"`), want: text("t", "v=DMARC1; p=none")},
		"quote, backslash":   {have: set(`t TXT "a\"b\\c"`), want: text("t", `a"b\c`)},
		"UTF-8":              {have: set(`t TXT "\195\169"`), want: text("t", "é")},
		"cut at 255":         {have: set("t TXT " + quoted(a+"a") + " " + quoted(a[:145])), want: text("t", a+a[:146])},
		"cut after a quote":  {have: set("t TXT " + quoted(a+`\"`) + ` "b"`), want: text("t", a+`"b`)},
		"cut inside a rune":  {have: set("t TXT " + quoted(a+`\195`) + ` "\169"`), want: text("t", a+"é")},
		"boundaries count":   {have: set(`t TXT "ab" "cd"`), want: set(`t TXT "abcd"`), differs: true},
		"CAA":                {have: set(`@ CAA 0 issue "ca.example.net\; account=42"`), want: set(`@ CAA 0 issue "ca.example.net; account=42"`)},
		"HTTPS":              {have: set(`h HTTPS 1 . alpn="h2,h3" port="8443"`), want: set("h HTTPS 1 . port=8443 alpn=h2,h3")},
		"HTTPS, RFC 3597":    {have: set(`h HTTPS \# 9 0001 00 0003 0002 20fb`), want: set("h HTTPS 1 . port=8443")},
		"TLSA hex":           {have: set("h TLSA 3 1 0 ABCD"), want: set("h TLSA 3 1 0 abcd")},
		"SSHFP hex":          {have: set("h SSHFP 1 1 " + strings.Repeat("AB", 20)), want: set("h SSHFP 1 1 " + strings.Repeat("ab", 20))},
		"unknown type":       {have: set(`h TYPE65280 \# 2 ABCD`), want: set(`h TYPE65280 \# 2 ab cd`)},
		"IDN":                {have: set("www.xn--bcher-kva A 192.0.2.1"), want: set("www.Bücher A 192.0.2.1")},
		"IDN, underscore":    {have: set("*._x.xn--bcher-kva TXT x"), want: set("*._x.bücher TXT x")},
		"TTL counts":         {have: set("h 0 A 192.0.2.1"), want: set("h 1 A 192.0.2.1"), differs: true},
		"attributes count":   {have: set("h#a A 192.0.2.1|+w=0"), want: set("h#a A 192.0.2.1|+w=1"), differs: true},
		"origin does not":    {have: set("h A 192.0.2.1").WithObservation(changeset.Observation{Origin: "x"}), want: set("h A 192.0.2.1")},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, !c.differs, c.have.Equal(c.want))
			cs := diff(t, []changeset.RRSet{c.have}, []changeset.RRSet{c.want}, prune)
			assert.Equal(t, c.differs, cs.Len() > 0, "%s", cs)
			assert.Empty(t, cs.Held())
			assert.True(t, c.want.Equal(changeset.Must(changeset.FromSpec(c.want.Spec()))), "Spec round-trips")
		})
	}
}

func TestBadSetsAreRefused(t *testing.T) {
	const h = "h.example.com"
	for want, spec := range map[string]changeset.Spec{
		`name "a..b"`:                            {Name: "a..b", Type: changeset.A, Values: []string{"192.0.2.1"}},
		`name "@": "@" stands for the zone`:      {Name: "@", Type: changeset.A, Values: []string{"192.0.2.1"}},
		`name "@.example.com": "@" stands`:       {Name: "@.example.com", Type: changeset.A, Values: []string{"192.0.2.1"}},
		`value "10 @": `:                         {Name: "example.com", Type: changeset.MX, Values: []string{"10 @"}},
		`give the zone's full name`:              {Name: "@", Type: changeset.A, Values: []string{"192.0.2.1"}},
		`h.example.com. A: value "192.0.2.256"`:  {Name: h, Type: changeset.A, Values: []string{"192.0.2.1", "192.0.2.256"}},
		`h.example.com. A: value "\\# 3 010203"`: {Name: h, Type: changeset.A, RData: [][]byte{{1, 2, 3}}},
		"h.example.com. A: no values":            {Name: h, Type: changeset.A},
		"it would lose its spaces":               {Name: h, Type: changeset.TXT, Values: []string{"v=spf1 -all"}},
		"a CNAME set takes one":                  {Name: h, Type: changeset.CNAME, Values: []string{"a.net", "b.net"}},
		"above the maximum":                      {Name: h, Type: changeset.A, TTL: 1 << 31, Values: []string{"192.0.2.1"}},
		"not a type that a zone can hold":        {Name: h, Type: 255, Attrs: map[string]string{"a": "b"}},
		"the set identifier is not UTF-8":        {Name: h, Type: changeset.A, SetID: "\xff", Values: []string{"192.0.2.1"}},
		"unnamed or not UTF-8":                   {Name: h, Type: changeset.A, Attrs: map[string]string{"": "b"}},
		"holds at most 65535":                    {Name: h, Type: 65280, RData: [][]byte{make([]byte, 65536)}},
	} {
		got, err := changeset.FromSpec(spec)
		require.ErrorContains(t, err, want)
		assert.True(t, got.IsZero())
	}
}

func TestSetsAreImmutable(t *testing.T) {
	attrs := map[string]string{"w": "1"}
	deps := []changeset.Key{{Name: zone, Type: changeset.A}}
	s := changeset.Observed(changeset.Spec{Name: "h.example.com", Type: changeset.A, Attrs: attrs}, changeset.Observation{DependsOn: deps})
	attrs["w"], s.Attrs()["w"], s.Spec().Attrs["w"] = "2", "3", "4"
	deps[0].Type, s.Observation().DependsOn[0].Type = changeset.MX, changeset.NS

	assert.Equal(t, map[string]string{"w": "1"}, s.Attrs())
	assert.Equal(t, changeset.A, s.Observation().DependsOn[0].Type)
}

func TestTexts(t *testing.T) {
	long := strings.Repeat(`é"\`, 200)
	assert.ElementsMatch(t, []string{"", "a b", long}, text("t", long, "a b", "").Texts())
	assert.Nil(t, set("h A 192.0.2.1").Texts())
}

func TestObservedKeepsWhatDoesNotParse(t *testing.T) {
	odd := changeset.Observed(changeset.Spec{Name: "h.example.com", Type: changeset.A, Values: []string{"nope\x1b", "192.0.2.1"}}, changeset.Observation{})
	assert.Equal(t, []string{"192.0.2.1", "nope\x1b"}, odd.Values())
	assert.Contains(t, odd.WithObservation(changeset.Observation{}).Observation().ReadOnly, "nope")
	assert.NotContains(t, odd.String(), "\x1b")

	nameless := changeset.Observed(changeset.Spec{Name: "a..\x1b.example.com", Type: changeset.A, Values: []string{"192.0.2.1"}}, changeset.Observation{})
	assert.NotEmpty(t, nameless.Observation().ReadOnly)
	assert.NotContains(t, nameless.String(), "\x1b")
	assert.Zero(t, diff(t, []changeset.RRSet{odd, nameless}, nil, forcePrune).Len())
}

func TestNames(t *testing.T) {
	n := changeset.MustParseName
	assert.True(t, zone.Within(zone))
	assert.True(t, n("a.b.example.com").Within(zone))
	assert.True(t, zone.Within(n(".")))
	assert.False(t, n("myexample.com").Within(zone))
	assert.False(t, n(`a\.example.com`).Within(zone), "an escaped dot joins labels")
	assert.False(t, zone.Within(changeset.Name{}))
	assert.Equal(t, n("."), n("com").Parent())
	assert.True(t, n(".").Parent().IsZero())

	ordered := []changeset.Name{{}, n("."), n("com"), zone, n("a.example.com"), n("z.a.example.com"), n("a-b.example.com"), n("net")}
	shuffled := slices.Clone(ordered)
	slices.Reverse(shuffled)
	slices.SortFunc(shuffled, changeset.Name.Compare)
	assert.Equal(t, ordered, shuffled)
}

func TestByZone(t *testing.T) {
	child := changeset.MustParseName("app.example.com")
	sorted, held := changeset.ByZone([]changeset.Name{zone, child, changeset.MustParseName("empty.example")}, sets(
		"myapp A 192.0.2.1", "app A 192.0.2.2", "x.app A 192.0.2.3", "@ NS ns.example.net", "x.example.net. A 192.0.2.4",
		"app NS ns1.app.example.com", "app DS 1 13 2 "+strings.Repeat("ab", 32), "ns1.app A 192.0.2.5", "ns1.app TXT x"))

	got := map[string][]string{}
	for name, sets := range sorted {
		got[name.String()] = nil
		for _, s := range sets {
			got[name.String()] = append(got[name.String()], short(s.Key()))
		}
	}
	assert.Equal(t, map[string][]string{
		"example.com.":     {"myapp A", "@ NS", "app NS", "app DS", "ns1.app A"},
		"app.example.com.": {"app A", "x.app A", "ns1.app A", "ns1.app TXT"},
		"empty.example.":   nil,
	}, got)
	requireHeld(t, map[string]error{"x.example.net. A": changeset.ErrOutOfScope}, held)
}

func TestTextThatWouldLoseItsSpacesOrQuotesIsRefused(t *testing.T) {
	for value, accepted := range map[string]bool{
		`v=spf1 -all`: false, `v=DMARC1\; p=none`: false, `say "hi" now`: false, `"a" b`: false, `say"hi"`: false,
		"a\\065\tb": false, `( a )`: false, `"a" \# b c`: false,
		`word`: true, ` word `: true, `a\ b`: true, `"a b"`: true, `"a" "b"`: true, `"a""b"`: true, `( "a" "b" )`: true,
		`\# 2 01 61`: true,
	} {
		for _, typ := range []changeset.Type{changeset.TXT, changeset.SPF} {
			_, err := changeset.New("h.example.com", typ, 60, value)
			if accepted {
				require.NoError(t, err, value)
			} else {
				require.ErrorContains(t, err, "quote it, or use Text", value)
			}
		}
	}
}

func TestAMnemonicThatIsNewerThanTheDNSLibrary(t *testing.T) {
	typ, err := changeset.ParseType("dsync")
	require.NoError(t, err)
	assert.EqualValues(t, 66, typ)
}
