package dnsname_test

import (
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dnsbatch/dnsbatch/changeset/internal/dnsname"
)

const origin = "example.com."

var (
	label63 = strings.Repeat("a", 63)
	longest = strings.Repeat(label63+".", 3) + label63[:61] + "."
)

var valid = []struct{ in, want string }{
	{"@", origin},
	{".", "."},
	{"www", "www.example.com."},
	{"WWW.Example.NET.", "www.example.net."},
	{"*._x", "*._x.example.com."},
	{`\065\B.`, "ab."},
	{`\042.`, "*."},
	{`a\.b.`, `a\046b.`},
	{`a\.`, `a\046.example.com.`},
	{`a\\.`, `a\092.`},
	{`a\ \"\(\)\;.`, `a\032\034\040\041\059.`},
	{"$a@b.", `\036a\064b.`},
	{`\@`, `\064.example.com.`},
	{`\195\169.`, `\195\169.`},
	{"_x.*.Bücher.", "_x.*.xn--bcher-kva."},
	{"bu\u0308cher.", "xn--bcher-kva."},
	{"straße.", "xn--strae-oqa."},
	{"XN--BCHER-KVA.", "xn--bcher-kva."},
	{longest, longest},
	{strings.ReplaceAll(longest, "a", `\000`), strings.ReplaceAll(longest, "a", `\000`)},
}

var invalid = []struct{ in, cause string }{
	{"", "empty name"},
	{"..", "empty label"},
	{".a", "empty label"},
	{"a..b", "empty label"},
	{label63 + "a", "label longer"},
	{strings.Repeat("ü", 60), "label longer"},
	{longest[:len(longest)-1] + "a.", "name longer"},
	{longest[:len(longest)-4], "name longer"},
	{`a\`, "bad escape"},
	{`a\25`, "bad escape"},
	{`a\1bc`, "bad escape"},
	{`a\256`, "bad escape"},
	{"a b", "unescaped ' '"},
	{"a\n", `unescaped '\n'`},
	{"a\x7f", "unescaped"},
	{`"a"`, "unescaped"},
	{"a(", "unescaped"},
	{"a;b", "unescaped"},
	{"a\xe9", "invalid UTF-8"},
	{"a\u00a0b", "international"},
	{"a\u3002b", "international"},
	{`ü\065`, "international"},
}

func TestParse(t *testing.T) {
	for _, tt := range valid {
		got, err := dnsname.Parse(tt.in, origin)
		require.NoError(t, err, tt.in)
		assert.Equal(t, tt.want, got)
	}
	for _, tt := range invalid {
		_, err := dnsname.Parse(tt.in, origin)
		require.ErrorContains(t, err, tt.cause, "%q", tt.in)
	}
}

func TestParseAllocations(t *testing.T) {
	for in, want := range map[string]int{"a.example.": 0, `a\032b.`: 0, "a.example": 1, "A.Example": 1} {
		for _, origin := range []string{".", origin} {
			got := testing.AllocsPerRun(10, func() { _, _ = dnsname.Parse(in, origin) })
			assert.LessOrEqual(t, int(got), want, in)
		}
	}
}

func TestFromWireRejects(t *testing.T) {
	for wire, cause := range map[string]string{
		"":                                    "truncated",
		"\x01a":                               "truncated",
		"\x05a\x00":                           "truncated",
		"\x01a\xc0\x0c":                       "compressed",
		strings.Repeat("\x01a", 128) + "\x00": "name longer",
	} {
		_, _, err := dnsname.FromWire(wire)
		require.ErrorContains(t, err, cause)
	}
}

func TestAgreesWithMiekg(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var wire []byte
		for _, label := range rapid.SliceOfN(rapid.SliceOfN(rapid.Byte(), 1, 40), 0, 6).Draw(t, "labels") {
			wire = append(append(wire, byte(len(label))), label...)
		}
		wire = append(wire, 0)
		theirs, _, err := dns.UnpackDomainName(wire, 0)
		require.NoError(t, err)
		parsed, err := dnsname.Parse(theirs, origin)
		require.NoError(t, err)
		name, n, err := dnsname.FromWire(string(wire) + "more")
		require.NoError(t, err)
		assert.Equal(t, parsed, name)
		assert.Len(t, wire, n)
		dnsname.LowerWire(wire)
		assert.Equal(t, wire, dnsname.AppendWire(nil, name))
	})
}

func FuzzParse(f *testing.F) {
	for _, tt := range valid {
		f.Add(tt.in)
	}
	for _, tt := range invalid {
		f.Add(tt.in)
	}
	f.Fuzz(func(t *testing.T, s string) {
		_, _, _ = dnsname.FromWire(s)
		name, err := dnsname.Parse(s, origin)
		if err != nil {
			return
		}
		again, err := dnsname.Parse(name, "other.")
		require.NoError(t, err)
		require.Equal(t, name, again)
		back, _, err := dnsname.FromWire(string(dnsname.AppendWire(nil, name)))
		require.NoError(t, err)
		require.Equal(t, name, back)
	})
}
