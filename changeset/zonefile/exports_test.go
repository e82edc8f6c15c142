package zonefile_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
)

const cloudflareSOA = "example.com\t3600\tIN\tSOA\tada.ns.cloudflare.com. dns.cloudflare.com. 1 2 3 4 5\n"

// exports are read, with these warnings and no others.
var exports = []struct {
	name, text, want string
	warnings         []string
}{
	{
		"Cloudflare", cloudflareSOA + "b.example.com. 1 A 192.0.2.1 ; cf_tags=cf-proxied:false\nc.example.com. 1 CNAME b",
		"@ SOA 3600 ada.ns.cloudflare.com. dns.cloudflare.com. 1 2 3 4 5 | b.@ A 300 192.0.2.1 | c.@ CNAME 300 b.@",
		[]string{`a:2: TTL 1 means "automatic"`},
	},
	{"a delegation to Cloudflare", "sub 5 NS ada.ns.cloudflare.com.\na 1 TXT x", `sub.@ NS 5 ada.ns.cloudflare.com. | a.@ TXT 1 "x"`, nil},
	{"TTL 1 elsewhere", "a 1 TXT x", `a.@ TXT 1 "x"`, nil},
	{"after an SOA with no dot", "Example.COM SOA . . 1 2 3 4 5\n TXT x", `@ SOA 5 . . 1 2 3 4 5 | @ TXT 5 "x"`, nil},
	{"ageing stamps", "a [AGE:3600001]\t9\tA 192.0.2.5\n  [Aging:1] 9 A 192.0.2.6", "a.@ A 9 192.0.2.5, 192.0.2.6", nil},
	{
		"Windows' types", "@ 0 WINS L2 C900 (\n192.0.2.1 )\n WINSR LOCAL L2 C900 (lab. )\n TXT x", `@ TXT 3600 "x"`,
		[]string{"a:1: example.com. TYPE65281: only Windows has the type WINS", "a:3: example.com. TYPE65282"},
	},
	{
		"name.@", "$ORIGIN b.@\n_s._tls.@ MX 10 mail.@", "_s._tls.b.@ MX 3600 10 mail.b.@",
		[]string{`a:1: "b.@" is read as b.example.com.`, `a:2: "_s._tls.@"`, `a:2: "mail.@" is read as mail.b.example.com., as Azure`},
	},
	{"name.@ generated", "$GENERATE 1-2 h$.@ TXT x", `h1.@ TXT 3600 "x" | h2.@ TXT 3600 "x"`, []string{"BIND would"}},
	{"an escaped @", `a.\@ TXT x.@` + "\n" + `b\.@ TXT x`, `a.\064.@ TXT 3600 "x.@" | b\046\064.@ TXT 3600 "x"`, nil},
	{"an escaped #", `\#a TXT x`, `#a.@ TXT 3600 "x"`, nil},
	{"classless delegation", "a CNAME 1.0/25.2.0.192.in-addr.arpa.", "a.@ CNAME 3600 1.0/25.2.0.192.in-addr.arpa.", nil},
	{"a block list", "2.0.0.127 A 127.0.0.2", "2.0.0.127.@ A 3600 127.0.0.2", nil},
	{"decimal escapes", `a\032\0402\041\046\064\194\176 TXT x`, `a\032\0402\041\046\064\194\176.@ TXT 3600 "x"`, nil},
	{"DNS-SD in an international zone", "a._ipp._tcp.café TXT x", `a._ipp._tcp.xn--caf-dma.@ TXT 3600 "x"`, nil},
	{"mnemonics", "a DS 1 ecdsa256 sha-256 " + strings.Repeat("00", 32), "a.@ DS 3600 1 13 2 " + strings.Repeat("00", 32), nil},
	{
		"sets left out", "; left out example.com. A: alias\n; left out w.example.com. A \"a: \\\"\": routed\n; left out the old server: gone\n" +
			"; left out b.example.com. TXT: since added\nb TXT x",
		`b.@ TXT 3600 "x"`, []string{"a:1: example.com. A: the export left it out", `a:2: w.example.com. A "a: \""`},
	},
}

func TestExports(t *testing.T) {
	for _, tt := range exports {
		t.Run(tt.name, func(t *testing.T) {
			sets, warnings, err := read(nil, tt.text)
			require.NoError(t, err)
			assert.Equal(t, tt.want, brief(sets))
			require.Len(t, warnings, len(tt.warnings))
			for i, want := range tt.warnings {
				assert.Contains(t, warnings[i].String(), want)
			}
		})
	}
}

// refusedExports have one fault each.
var refusedExports = []struct{ text, want string }{
	{"ResourceRecordSets:\n- Name: a.\n  TTL: 60", "a:1: this is not a zone file; if it is the AWS CLI's YAML, table or text, run that with --output json"},
	{"\n- IsTruncated: false\n  x: y", "a:2: this is not a zone file"},
	{"RESOURCERECORDSETS\ta.\t60\tA\nRESOURCERECORDS\t192.0.2.1", "--output json"},
	{"a.example.com.\t60\tA\nRESOURCERECORDS\t192.0.2.1", "--output json"},
	{"False\t300\nRESOURCERECORDSETS\ta.\t60\tA", "--output json"},
	{"---------\n|  ListResourceRecordSets |\n+-------+", "--output json"},
	{"Private-key-format: v1.3\nAlgorithm: 163\nKey: c2VjcmV0", "a:1: this is a private key"},
	{`f A 192.0.2.1 ; AWS routing="FAILOVER" identifier="p"`, "a:1: cli53 keeps routing in this comment"},
	{"app 86400 AWS ALIAS A www $self false", "the class AWS is cli53's own"},
	{"@ 300 IN ALIAS lb.example.net.", "private to PowerDNS"},
	{`geo IN LUA A "pickrandom({'192.0.2.1'})"`, "a script that only PowerDNS runs"},
	{"a URL https://example.net/", "a web redirect"},
	{"a TXT x\n#old A 192.0.2.2", `a:2: only ";" starts a comment`},
	{"a TXT x\n  # it's \"old (", `a:2: only ";" starts a comment`},
	{"//old A 192.0.2.2", `a:1: only ";" starts a comment`},
	{"a A 192.0.2.2 # old", `after the last field; only ";" starts a comment`},
	{`caf\303\251 TXT x`, `write \303 as \195`},
	{`Café\ 2._ipp._tcp TXT x`, `write the instance as Caf\195\169\0322`},
	{"example.net SOA . . 1 2 3 4 5", "SOA at example.net.example.com."},
}

func TestRefusedExports(t *testing.T) {
	for _, tt := range refusedExports {
		_, _, err := read(nil, tt.text)
		var list *zonefile.Error
		require.ErrorAs(t, err, &list, tt.text)
		assert.Len(t, list.Problems, 1, tt.text)
		assert.Contains(t, err.Error(), tt.want)
	}
}

func TestEverySkippedSetIsListed(t *testing.T) {
	text := strings.Repeat("a NS b.example.com\n", 200)
	for i := range 300 {
		text += fmt.Sprintf("; left out h%d.example.com. A: alias\n", i)
	}
	_, warnings, err := read(nil, text)
	require.NoError(t, err)
	keys := map[changeset.Key]bool{}
	for _, warning := range warnings {
		if skip, ok := errors.AsType[*zonefile.SkipError](warning.Err); ok {
			keys[skip.Key] = true
		}
	}
	assert.Len(t, keys, 300)
}

func TestWriteKeepsNamesThatLookLikeComments(t *testing.T) {
	sets, _, err := read(nil, "\\#a TXT x\n\\//b TXT x")
	require.NoError(t, err)
	back, warnings, err := read(nil, write(t, sets))
	require.NoError(t, err)
	assert.Empty(t, warnings)
	assert.Equal(t, brief(sets), brief(back))
}

func TestWriteGivesEachSignatureItsOwnTTL(t *testing.T) {
	const text = "@ 5 SOA . . 1 2 3 4 5\n@ 5 NS ns.example.net.\n" +
		"a 90 RRSIG A 13 3 90 0 0 1 example.com. AAAA\na 5 RRSIG NSEC 13 3 5 0 0 1 example.com. AAAA\n"
	sets, _, err := read(nil, text)
	require.NoError(t, err)
	assert.Equal(t, bindRecords(t, text), bindRecords(t, write(t, sets)))
}

func TestCheckTogether(t *testing.T) {
	for _, tt := range []struct{ first, second, want string }{
		{"a TXT x\nb CNAME a", "a TXT x\na MX 1 b\nb NSEC a CNAME", ""},
		{"@ SOA ns h 1 2 3 4 5", "@ SOA ns h 2 2 3 4 5", ""},
		{"@ SOA ns h 1 2 3 4 5", "@ SOA other h 1 2 3 4 5", "two: its SOA names another server or mailbox than that in one"},
		{"a TXT x", "a TXT y", "two: a.example.com. TXT is also in one, with other contents"},
		{"a TXT x", "a CNAME y", "two: a.example.com. has both TXT and CNAME records"},
		{"$GENERATE 1-30 a$ TXT x", "$GENERATE 1-30 a$ TXT y", "too many errors"},
	} {
		first, _, err := read(nil, tt.first)
		require.NoError(t, err)
		second, _, err := read(nil, tt.second)
		require.NoError(t, err)
		err = zonefile.CheckTogether(zonefile.Source{Name: "one", Sets: first}, zonefile.Source{Name: "two", Sets: second})
		if tt.want == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, tt.want)
		}
	}
	_, _, err := read(nil, "@ SOA ns h 1 2 3 4 5", "@ SOA other h 1 2 3 4 5")
	require.ErrorContains(t, err, "may be of different zones")
}
