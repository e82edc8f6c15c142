package zonefile_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
)

// mistakes are valid to BIND. Each is read as meant, or else refused, and says so.
var mistakes = []struct{ text, meant, says string }{
	{"www 300 A 192.0.2.1 ; cf_tags=cf-proxied:true", "", "a:1: Cloudflare proxies"},
	{"www 300 A 192.0.2.1 ; CF_TAGS=CF-PROXIED:TRUE", "", "a:1: Cloudflare proxies"},
	{";; Exported: 2026-01-01\nwww 1 A 192.0.2.1", "www.@ A 300 192.0.2.1", `a:2: TTL 1 means "automatic"`},
	{"www 1 A 192.0.2.1 ; cf_tags=cf-proxied:false", "www.@ A 300 192.0.2.1", "a:1: TTL 1 means"},
	{"a 1 TXT x\nwww 300 A 192.0.2.1 ; cf_tags=cf-proxied:false", "", "a:1: a later line comes from Cloudflare"},
	{`\052.example.com. 300 A 192.0.2.1`, "*.@ A 300 192.0.2.1", `is read as "*"`},
	{`\052 300 A 192.0.2.1`, "*.@ A 300 192.0.2.1", `is read as "*"`},
	{`a\100b 300 TXT x`, "", `write \100 as \064`},
	{`a 300 CNAME a\040b`, "", `write \040 as \032`},
	{"@ 300 MX 10 mail.example.com", "@ MX 300 10 mail.@", `a:1: "mail.example.com" has no final dot`},
	{"www.Example.com 300 A 192.0.2.1", "www.@ A 300 192.0.2.1", "BIND would read www.example.com.example.com."},
	{"example.com 300 TXT x", `@ TXT 300 "x"`, "has no final dot"},
	{"$ORIGIN a.example.com\n@ 300 TXT x", `a.@ TXT 300 "x"`, `a:1: "a.example.com" has no final dot`},
	{"a 300 TXT x\n; a 300 IN ANAME b.example.net.", "", "a:2: this comment is how an export shows a live record"},
	{"\nwww 300 CNAME lb.example.net", "", `a:2: "lb.example.net" has no final dot, so it would be read as lb.example.net.example.com.`},
	{"a 300 SRV 1 2 3 b.io", "", "add the dot, or write that name in full"},
	{"$GENERATE 1-2 a$ 300 PTR b$.io", "", `a:1: "b1.io" has no final dot`},
	{"www 300 CNAME 192.0.2.1", "", "looks like an address"},
	{"www 300 CNAME 192.0.2.300", "", "looks like an address"},
	{"www 300 CNAME lb.example.net,", "", "has no final dot"},
	{"a 300 AFSDB 1 db.example.net", "", "has no final dot"},
	{"* 300 TXT x\nwww 300 CNAME lb.example.net", "", "has no final dot"},
	{"_dmarc 300 TXT v=DMARC1 ; p=reject", "", "unquoted ';'"},
	{"www 300 MX 1 192.0.2.1.", "", "looks like an address"},
	{"www 300 CNAME 2001:db8::1", "", "looks like an address"},
	{"www 300 CNAME https://x.net/", "", "or a URL"},
	{"www 300 CNAME x.net/path", "", "or a URL"},
	{"a 300 MX 1 mail.@.", "", "only at the end"},
	{"@ 300 TXT v=spf1 mx -all", "", "a:1: each word outside quotes"},
	{`a 300 SPF "x" # mail`, "", `only ";" starts a comment`},
	{"$GENERATE 1-2 a$ 300 TXT \"x y\"", "", "each word outside quotes"},
	{"_dmarc 300 TXT v=DMARC1;p=reject", "", "unquoted ';'"},
	{"@ 300 TXT “v=spf1 -all”", `@ TXT 300 "v=spf1 -all"`, "a:1: curly quotes are read as straight ones"},
	{"_dmarc 300 TXT “v=DMARC1; p=reject”", `_dmarc.@ TXT 300 "v=DMARC1; p=reject"`, "curly quotes"},
	{`a 300 TXT “x” ; "y"`, "", `only " quotes a value`},
	{"a 300 TXT 'token'", "", `only " quotes a value`},
	{"a 300 TXT \"gr\xfcn\"", "", "not valid UTF-8"},
	{"$ORIGIN _ipp._tcp\n@ 300 PTR Café", "", `write the instance as Caf\195\169`},
}

func TestAMistakeIsReadAsMeantOrRefused(t *testing.T) {
	for _, tt := range mistakes {
		sets, warnings, err := read(nil, tt.text)
		assert.Equal(t, tt.meant, brief(sets), tt.text)
		if tt.meant == "" {
			require.ErrorIs(t, err, zonefile.ErrAmbiguous, tt.text)
			require.ErrorContains(t, err, tt.says)
		} else {
			require.Len(t, warnings, 1, tt.text)
			assert.Contains(t, warnings[0].String(), tt.says)
		}
	}
}

func TestALiteralReadingIsThatOfBIND(t *testing.T) {
	for _, tt := range mistakes {
		text := "@ 5 SOA . . 1 2 3 4 5\n@ 5 NS ns.example.net.\n" + tt.text + "\n"
		sets, warnings, err := read(&zonefile.Options{Literal: true}, text)
		require.NoError(t, err, tt.text)
		assert.Empty(t, warnings, tt.text)
		// BIND keeps a name's letter case, and we do not.
		want := bindRecords(t, strings.Replace(text, "Café", "café", 1))
		assert.Equal(t, want, ourRecords(sets), tt.text)

		back, warnings, err := read(nil, write(t, sets))
		require.NoError(t, err, "what a zone has can be exported and read: %s", tt.text)
		assert.Empty(t, warnings)
		assert.Equal(t, want, ourRecords(back))
		assert.Equal(t, want, bindRecords(t, write(t, sets)))
	}
}

func TestLiteralLiftsNoOtherRefusal(t *testing.T) {
	for _, text := range []string{"", "; dnsbatch export: it is whole only if its end line follows\na TXT x", "k KEY 512 3 163 c2VjcmV0", "# a TXT x"} {
		_, _, err := read(&zonefile.Options{Literal: true}, text)
		require.Error(t, err, text)
	}
}

func TestWhatOnlyLooksLikeAMistake(t *testing.T) {
	for _, texts := range [][]string{
		{"sub NS ns.sub\nns.sub A 192.0.2.1"}, {"sub NS ns.sub", "ns.sub A 192.0.2.1"}, {`a TXT "“x” and 'y'"`},
		{"lab NS ns.example.net.\nwww CNAME app.lab"}, {"*.eu A 192.0.2.1\nwww CNAME app.eu"}, {`a PTR Lab\ A/B._http._tcp.example.net.`},
		{"a TXT token ; ttl=60 was too short"}, {`a TXT "v=1" ; by=me`},
		{"a A 192.0.2.1 ; the “old” one"}, {"a TXT it's"}, {"a TXT token ; why"}, {"$ORIGIN .\na.example.com CNAME lb.example.net"},
	} {
		_, warnings, err := read(nil, texts...)
		require.NoError(t, err, texts)
		assert.Empty(t, warnings, texts)
	}
	exists := func(name changeset.Name) bool { return name.String() == "ns.sub.example.com." }
	_, _, err := read(&zonefile.Options{Exists: exists}, "sub NS ns.sub")
	require.NoError(t, err)
	_, _, err = read(&zonefile.Options{Exists: exists}, "sub NS ns.net")
	require.ErrorIs(t, err, zonefile.ErrAmbiguous)
}

func TestAnAddressAsOwnerInAReverseZone(t *testing.T) {
	for name, owners := range map[string][2]string{"2.0.192.in-addr.arpa": {"192.0.2.1", "2"}, "8.b.d.0.1.0.0.2.ip6.arpa": {"2001:db8::1", "1.0.0.0"}} {
		file := zonefile.File{Name: "a", Reader: strings.NewReader(owners[0] + " PTR a.example.com.\n" + owners[1] + " PTR b.example.com.")}
		_, _, err := zonefile.Read(changeset.MustParseName(name), []zonefile.File{file}, nil)
		require.ErrorIs(t, err, zonefile.ErrAmbiguous)
		require.ErrorContains(t, err, "a:1: bad owner name")
		require.NotContains(t, err.Error(), "a:2")
	}
}

func TestAnExportThatWasCutIsRefused(t *testing.T) {
	sets, _, err := read(nil, "$GENERATE 10-12 h$ 60 A 192.0.2.$")
	require.NoError(t, err)
	export := write(t, sets)
	for length := range len(export) - 1 {
		_, _, err = read(nil, export[:length])
		require.Error(t, err, export[:length])
	}
	lines := strings.SplitAfter(export, "\n")
	for name, text := range map[string]string{
		"with a line added":      export + "new 60 TXT x\n",
		"with a line deleted":    strings.Replace(export, lines[3], "", 1),
		"joined to another":      export + export,
		"in upper case":          strings.ToUpper(export),
		"without both its lines": strings.Join(lines[1:5], ""),
	} {
		_, _, err = read(nil, text)
		require.NoError(t, err, name)
	}
	_, _, err = read(nil, strings.Join(lines[:3], "")+export)
	require.ErrorContains(t, err, "cut short")
}

func TestAnExportWithoutItsStartPrunesNothing(t *testing.T) {
	live, _, err := read(nil, "$GENERATE 10-29 h$ 60 A 192.0.2.$")
	require.NoError(t, err)
	tail, _, err := read(nil, strings.Join(strings.SplitAfter(write(t, live), "\n")[4:], ""))
	require.NoError(t, err)
	prune := changeset.Policy{Prune: &changeset.Prune{}}
	_, err = changeset.Diff(zone, live, tail, prune)
	require.ErrorIs(t, err, changeset.ErrGuarded)
	require.ErrorContains(t, err, "lost its start")
	_, err = changeset.Diff(zone, tail, tail, prune)
	require.NoError(t, err)
}

func TestOurExportIsNotTakenForCloudflares(t *testing.T) {
	sets, _, err := read(&zonefile.Options{Literal: true}, "@ 60 NS a.ns.cloudflare.com.\nf 1 A 192.0.2.1")
	require.NoError(t, err)
	back, _, err := read(nil, write(t, sets))
	require.NoError(t, err)
	assert.Equal(t, brief(sets), brief(back))
}

func TestAnIncludedFileThatIsEmptyIsRefused(t *testing.T) {
	folder := fstest.MapFS{"empty": {Data: []byte("; nothing\n")}, "ttl": {Data: []byte("$TTL 60\n")}}
	for name, want := range map[string]error{"empty": zonefile.ErrNoRecords, "ttl": nil} {
		file := zonefile.File{Name: "main", Reader: strings.NewReader("$INCLUDE " + name + "\na TXT x"), Folder: folder}
		_, _, err := zonefile.Read(zone, []zonefile.File{file}, nil)
		require.ErrorIs(t, err, want)
	}
}

func TestASecretIsNotQuoted(t *testing.T) {
	for _, secret := range []string{
		"c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0c2Vj/mV0c2Vj+g==", "2VjcmV0c2VjcmV0c", "c2VjcmV0", "0123456789abcdef0123456789abcdef",
		"Ab3dE-fG7h_Jk9LmN-pQ2rS_tU4vW-xY6z_Ab1Cd", "3f9a1c7e-5b2d-4e8f-a6c0-9d1b3e5f7a2c",
	} {
		for _, line := range []string{
			"export TSIG_SECRET=%", "name %", "secret %", `secret "%";`, "%", "% x", "$TTL %", "$%", "a A %", "a TXT x\n %", "%%%%%%%%% A 192.0.2.1",
			"k.example.com. IN KEY 512 3 163 %", "k.example.com. IN KEY 512 3 157 %", "k IN DNSKEY 512 3 165 %", "k.other. IN KEY 512 3 163 %",
		} {
			_, _, err := read(nil, strings.ReplaceAll(line, "%", secret))
			require.Error(t, err, line)
			assert.NotContains(t, strings.ToLower(err.Error()), strings.ToLower(secret[:8]), line)
		}
	}
	_, _, err := read(nil, "k KEY 512 3 13 c2VjcmV0")
	require.NoError(t, err, "a public key")
}

func TestOnlyAStatedTTLCounts(t *testing.T) {
	sets, warnings, err := read(nil, "a TXT x\nb TXT x\nc 7200 TXT x\nb TXT y")
	require.NoError(t, err)
	assert.Empty(t, warnings)
	assert.Equal(t, `a.@ TXT 3600 "x" | b.@ TXT 7200 "x", "y" | c.@ TXT 7200 "x"`, brief(sets))
	assert.Equal(t, []bool{false, true, true}, []bool{sets[0].HasTTL(), sets[1].HasTTL(), sets[2].HasTTL()})

	sets, _, err = read(&zonefile.Options{DefaultTTL: 3600}, "a TXT x")
	require.NoError(t, err)
	assert.True(t, sets[0].HasTTL())
}
