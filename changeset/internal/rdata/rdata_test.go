package rdata_test

import (
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset/internal/rdata"
)

const origin = "example.com."

// split cuts "TYPE value".
func split(t require.TestingT, record string) (uint16, string) {
	name, text, _ := strings.Cut(record, " ")
	typ, ok := rdata.ParseType(name)
	require.True(t, ok, name)
	return typ, text
}

var spellings = []struct{ record, want string }{
	{"A  192.0.2.1\t", "192.0.2.1"},
	{`A \# 4 C0 000201`, "192.0.2.1"},
	{"AAAA 2001:DB8:0:0:0:0:0:1", "2001:db8::1"},
	{"AAAA ::ffff:c000:201", "::ffff:192.0.2.1"},
	{"CNAME LB.Example.NET.", "lb.example.net."},
	{`CNAME \# 3 014100`, "a."},
	{"MX 010 Bücher", "10 xn--bcher-kva.example.com."},
	{"SOA @ Admin ( 1 1h 1H30m 2w 1d )", "example.com. admin.example.com. 1 3600 5400 1209600 86400"},
	{`TXT "a""B" c\ d ""`, `"a" "B" "c d" ""`},
	{`TXT "v=DMARC1\; é\"\\"`, `"v=DMARC1; \195\169\"\\"`},
	{`TXT "\#" 0`, `"#" "0"`},
	{"TXT " + strings.Repeat("a", 254) + `\"b`, `"` + strings.Repeat("a", 254) + `\"" "b"`},
	{"TXT " + strings.Repeat("a", 255), `"` + strings.Repeat("a", 255) + `"`},
	{`CAA 0 issue "ca.example.net; account=42"`, `0 issue "ca.example.net; account=42"`},
	{`CAA 0 Issue ""`, `0 Issue ""`},
	{`CAA 0 issue a\\b`, `0 issue "a\\b"`},
	{"URI 1 2 " + strings.Repeat("a", 300), `1 2 "` + strings.Repeat("a", 300) + `"`},
	{"TLSA 3 1 0 AB cd", "3 1 0 abcd"},
	{`ISDN "1 2"`, `"1 2"`},
	{"DNSKEY 257 3 ed25519 AA AA", "257 3 15 AAAA"},
	{"NSEC A. mx TYPE1234 a a TYPE128", "a. A MX TYPE128 TYPE1234"},
	{"LOC 1 2 1.001 s 3 W -0.5", "1 2 1.001 S 3 0 0.000 W -0.50m 1.00m 10000.00m 10.00m"},
	{"AMTRELAY 1 1 3 Relay.", "1 1 3 relay."},
	{"L64 1 1:2:3:A", "1 0001:0002:0003:000a"},
	{"HTTPS 1 Svc port=8443 alpn=h2,h3", `1 svc.example.com. alpn="h2,h3" port="8443"`},
	{`HTTPS \# 9 0001 00 0003 0002 01bb`, `1 . port="443"`},
	{`SVCB 1 . alpn="a\\,b,c" key7=/q{?dns} ohttp`, `1 . alpn="a\\,b,c" dohpath="/q{?dns}" key8`},
	{`TYPE65534 \# 2 ABcd`, `\# 2 abcd`},
	{`NULL \# 0`, `\# 0`},
	{`APL \# 0`, `\# 0`},
	{"UID 7", `\# 4 00000007`},
	{`LOC \# 2 0100`, `\# 2 0100`},
	{`DS \# 5 0001 08 02 aa`, `\# 5 00010802aa`},
}

func TestSpellings(t *testing.T) {
	for _, tt := range spellings {
		typ, text := split(t, tt.record)
		wire, err := rdata.Parse([]byte("Kept"), typ, text, origin)
		require.NoError(t, err, tt.record)
		assert.Equal(t, "Kept", string(wire[:4]))
		assert.Equal(t, tt.want, rdata.Format(typ, string(wire[4:])))
	}
}

var mistakes = []struct{ record, cause string }{
	{"A ", "empty value"},
	{"A ( )", "empty value"},
	{`A \# 0`, "empty value"},
	{"A 192.0.2.256", `bad address "192.0.2.256": want an IPv4 address`},
	{"A 192.0.2.01", "IPv4"},
	{"A ::ffff:192.0.2.1", "IPv4"},
	{`A "192.0.2.1"`, "quotes"},
	{"A 192.0.2.1 192.0.2.2", `unexpected "192.0.2.2"`},
	{"A 192.0.2.1\n$INCLUDE other", "line break"},
	{`A \# 3 c00002`, "truncated"},
	{`A \# 5 c000020100`, "after the last field"},
	{`A \# 4 c00002`, "length is given as 4"},
	{`A \# 4 c00002zz`, "hex"},
	{`A \#`, "missing length"},
	{"AAAA 192.0.2.1", "IPv6"},
	{"AAAA fe80::1%eth0", "IPv6"},
	{"MX 10", "missing target"},
	{"MX mail", `bad preference "mail"`},
	{"MX 65536 mail", "0 to 65535"},
	{"NS a..b", "empty label"},
	{`NS \# 2 c00c`, "compressed"},
	{"SOA a b 1 2 3 4", "missing minimum TTL"},
	{"SOA a b 1 2 3 4 1h30", "units"},
	{"SOA a b 1 2 3 4 9999w", "at most"},
	{"TXT v=DKIM1; k=rsa", "unquoted ';'"},
	{`TXT "a`, "closing quote"},
	{`TXT "a\"`, "closing quote"},
	{"TXT \"a\nb\"", "line break"},
	{`TXT "\256"`, "bad escape"},
	{`TXT a\`, "bad escape"},
	{"TXT ( a", "parentheses"},
	{"TXT a )", "parentheses"},
	{"TXT " + strings.Repeat("a", 65280), "65,535"},
	{`HINFO "a b"`, "missing operating system"},
	{"HINFO a b c", "unexpected"},
	{"HINFO a " + strings.Repeat("b", 256), "255"},
	{"CAA 0 is-sue a", "letters and digits"},
	{"TLSA 3 1 1", "missing data"},
	{"TLSA 3 1 1 abc", "hex"},
	{"DS 1 13 2 abcd", "32 bytes, not 2"},
	{"NSEC3 1 0 0 - 00", "20 bytes, not 1"},
	{`NAPTR 1 2 u s "!a!b" .`, "bad regexp"},
	{"DNSKEY 257 3 13 AAA", "base64"},
	{"NSEC a. BOGUS", "unknown type"},
	{"NSEC3 1 0 0 - 000", "base32"},
	{"NXT a. TYPE128", "1 to 127"},
	{"RRSIG A 13 2 60 20301301000000 1 1 a. AAAA", "YYYYMMDD"},
	{"LOC 90 1 N 0 E 0", "latitude"},
	{"LOC 1 N 1 E NaN", "altitude"},
	{"LOC 1 N 1 E 0 1 1 1 1", "unexpected"},
	{"EUI48 00-00-5e-00-53", "6 groups"},
	{"IPSECKEY 1 4 2 . AAAA", "0 to 3"},
	{"IPSECKEY 1 0 2 a. AAAA", `want "."`},
	{"APL 1:2001:db8::/32", "1:IPv4"},
	{"HTTPS 1 . port=1 key3=ab", "twice"},
	{"HTTPS 1 . bogus=1", "unknown key"},
	{"HTTPS 1 . alpn=h2,", "protocol names"},
	{"HTTPS 1 . ipv4hint=192.0.2.1,", "IPv4"},
	{"HTTPS 1 . mandatory=port", "mandatory but missing"},
	{"HTTPS 1 . no-default-alpn", "needs alpn"},
	{`HTTPS 1 . alpn="h2"port=1`, "want a space"},
	{`HTTPS \# 11 0001 00 0009 0000 0008 0000`, "out of order"},
	{"TYPE999 abc", "RFC 3597"},
}

func TestMistakes(t *testing.T) {
	for _, tt := range mistakes {
		typ, text := split(t, tt.record)
		got, err := rdata.Parse([]byte("kept"), typ, text, origin)
		require.ErrorContains(t, err, tt.cause, "%.80s", tt.record)
		assert.Equal(t, "kept", string(got))
	}
}

func TestCanonicalLowersOnlyNames(t *testing.T) {
	for _, tt := range []struct {
		typ        uint16
		wire, want string
	}{
		{dns.TypeMX, "AB\x01C\x00", "AB\x01c\x00"},
		{dns.TypeTXT, "\x01A", "\x01A"},
		{dns.TypeNAPTR, "ABCD\x01E\x00\x01\\\x01F\x00", "ABCD\x01E\x00\x01\\\x01f\x00"},
		{dns.TypeHTTPS, "AB\x01C\x00DE\x00\x01F", "AB\x01c\x00DE\x00\x01F"},
		{dns.TypeIPSECKEY, "A\x03B\x01C\x00D", "A\x03B\x01c\x00D"},
		{dns.TypeIPSECKEY, "A\x01B\x01CD\x00", "A\x01B\x01CD\x00"},
		{999, "\x01A\x00", "\x01A\x00"},
	} {
		wire := []byte(tt.wire)
		got, err := rdata.Canonical(nil, tt.typ, wire)
		require.NoError(t, err)
		assert.Equal(t, tt.want, string(got))
		assert.Equal(t, tt.wire, string(wire), "the input is left alone")
	}
}

func TestText(t *testing.T) {
	for size, want := range map[int]int{0: 1, 1: 2, 255: 256, 256: 258, 510: 512} {
		raw := strings.Repeat(`\`, size)
		wire := rdata.AppendText(nil, raw)
		assert.Len(t, wire, want)
		assert.Equal(t, raw, rdata.JoinText(string(wire)))
	}
}

func TestTypes(t *testing.T) {
	for i := range 1 << 16 {
		got, ok := rdata.ParseType(strings.ToLower(rdata.TypeString(uint16(i))))
		require.True(t, ok, i)
		require.Equal(t, i, int(got))
	}
	for _, s := range []string{"", "None", "TYPE", "TYPE+1", "TYPE65536", "1", "Nſ"} {
		_, ok := rdata.ParseType(s)
		assert.False(t, ok, s)
	}
}

func TestCommonTypesDoNotAllocate(t *testing.T) {
	for _, record := range []string{"A 192.0.2.1", "AAAA 2001:db8::1", `TXT "a\"" b`, "CNAME a.example.", "MX 10 a.example."} {
		typ, text := split(t, record)
		assert.Zero(t, testing.AllocsPerRun(10, func() {
			var parsed, copied [64]byte
			wire, _ := rdata.Parse(parsed[:0], typ, text, origin)
			_, _ = rdata.Canonical(copied[:0], typ, wire)
		}), record)
	}
}

func BenchmarkParse(b *testing.B) {
	for _, record := range []string{"A 192.0.2.1", "AAAA 2001:db8::1", `TXT "v=spf1 mx -all"`, "MX 10 mail.example.com."} {
		typ, text := split(b, record)
		b.Run(rdata.TypeString(typ), func(b *testing.B) {
			buf := make([]byte, 0, 64)
			for b.Loop() {
				_, _ = rdata.Parse(buf, typ, text, origin)
			}
		})
	}
}

// checkFormat holds for any canonical RDATA.
func checkFormat(t *testing.T, typ uint16, wire []byte) {
	text := rdata.Format(typ, string(wire))
	require.False(t, strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }), text)
	back, err := rdata.Parse(nil, typ, text, "other.")
	require.NoError(t, err, text)
	require.Equal(t, string(wire), string(back), text)
}

func FuzzParse(f *testing.F) {
	for _, record := range samples {
		typ, text := split(f, record)
		f.Add(typ, text)
	}
	for _, tt := range spellings {
		typ, text := split(f, tt.record)
		f.Add(typ, text)
	}
	f.Fuzz(func(t *testing.T, typ uint16, text string) {
		wire, err := rdata.Parse(nil, typ, text, origin)
		if err != nil {
			return
		}
		same, err := rdata.Canonical(nil, typ, wire)
		require.NoError(t, err)
		require.Equal(t, string(wire), string(same))
		checkFormat(t, typ, wire)
	})
}

func FuzzCanonical(f *testing.F) {
	for _, record := range samples {
		typ, text := split(f, record)
		wire, err := rdata.Parse(nil, typ, text, origin)
		require.NoError(f, err)
		f.Add(typ, wire)
	}
	f.Fuzz(func(t *testing.T, typ uint16, wire []byte) {
		got, err := rdata.Canonical(nil, typ, wire)
		if err != nil {
			require.Contains(t, rdata.Format(typ, string(wire)), `\# `)
			return
		}
		require.Len(t, got, len(wire))
		checkFormat(t, typ, got)
	})
}
