package rdata_test

import (
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dnsbatch/dnsbatch/changeset/internal/rdata"
)

// samples has every type that miekg/dns has a text form for.
var samples = []string{
	"A 192.0.2.1", "AAAA 2001:db8::1", "AFSDB 1 db", "AMTRELAY 5 0 1 192.0.2.1",
	"APL 1:192.0.2.0/24 !2:2001:db8::/32", `AVC "a|b"`, `CAA 128 issue "ca; a=1"`,
	"CDNSKEY 0 3 0 AA==", "CDS 0 0 0 00", "CERT PGP 7 RSASHA256 AQID", "CNAME a", "CSYNC 7 3 A NS AAAA",
	"DHCID AQID", "DLV 7 8 9 abcd", "DNAME a", "DNSKEY 257 3 13 AQID", "DS 7 8 9 abcd", "EID abcd",
	"EUI48 00-00-5e-00-53-01", "EUI64 00-00-5e-ef-10-00-00-01", "GID 7", "GPOS -1.5 2.5 3", `HINFO "a b" c`,
	"HIP 2 abcd AQID a b", "HTTPS 0 a", "IPSECKEY 1 2 2 2001:db8::1 AQID", "IPSECKEY 1 0 2 . AQID", "ISDN 123 4",
	"KEY 256 3 8 AQID", "KX 1 a", "L32 1 192.0.2.1", "L64 1 2001:0db8:0001:0002",
	"LOC 52 22 23.5 N 4 53 32 W -2m 30m 150m 0.05m", "LP 1 a", "MB a", "MD a", "MF a", "MG a", "MINFO a b", "MR a",
	"MX 0 .", `NAPTR 1 2 "u" "E2U+sip" "!^(.*)$!sip:\\1@a!" .`, "NID 1 0001:0002:0003:0004", "NIMLOC abcd",
	"NINFO a b", "NS @", "NSAP-PTR a", "NSEC a A RRSIG CAA TYPE65000",
	"NSEC3 1 0 5 abcd 0123456789abcdefghijklmnopqrstuv A", "NSEC3PARAM 1 0 0 -", "NXT a", "OPENPGPKEY AQ ID",
	"PTR a", "PX 1 a b", "RESINFO qnamemin", "RKEY 0 1 8 AQID", "RP a b",
	"RRSIG A 13 2 60 20400101000000 1700000000 7 @ AQID", "RT 1 a", "SIG A 13 2 60 2 1 7 @ AQID",
	"SMIMEA 3 1 0 abcd", "SOA a b 1 2h 3 4 5", "SPF a", "SRV 1 2 3 a", "SSHFP 4 9 abcd",
	`SVCB 1 a mandatory=port,alpn alpn="h2,a\\,b" no-default-alpn port=1 ipv4hint=192.0.2.1,192.0.2.2 ech=AQID ipv6hint=::1 dohpath=/{?dns} ohttp key99="\000 "`,
	"TA 7 8 9 abcd", "TALINK a b", "TLSA 3 1 0 abcd", `TXT "a b" c`, "UID 7", "UINFO a", `URI 1 2 "https://a/"`,
	"X25 12345", "ZONEMD 1 1 240 abcdabcdabcdabcdabcdabcd",
}

// agree checks that both parsers read record alike, and returns the RDATA.
func agree(t require.TestingT, record string) (uint16, []byte) {
	zp := dns.NewZoneParser(strings.NewReader(". 0 IN "+record+"\n"), origin, "")
	rr, ok := zp.Next()
	require.True(t, ok, "%s: %v", record, zp.Err())
	buf := make([]byte, dns.MaxMsgSize)
	end, err := dns.PackRR(rr, buf, 0, nil, false)
	require.NoError(t, err, record)

	typ, text := split(t, record)
	const header = 11
	want, err := rdata.Canonical(nil, typ, buf[header:end])
	require.NoError(t, err, record)
	got, err := rdata.Parse(nil, typ, text, origin)
	require.NoError(t, err, record)
	require.Equal(t, want, got, record)
	return typ, got
}

func TestEveryTypeAgreesWithMiekg(t *testing.T) {
	missing := maps.Clone(dns.TypeToRR)
	for _, record := range samples {
		typ, wire := agree(t, record)
		delete(missing, typ)
		if !slices.Contains([]uint16{dns.TypeUID, dns.TypeGID, dns.TypeUINFO}, typ) {
			assert.NotContains(t, rdata.Format(typ, string(wire)), `\#`, record)
		}
	}
	textless := []uint16{dns.TypeANY, dns.TypeNULL, dns.TypeNXNAME, dns.TypeOPT, dns.TypeTKEY, dns.TypeTSIG}
	assert.ElementsMatch(t, textless, slices.Collect(maps.Keys(missing)))
}

func TestCommonTypesAgreeWithMiekg(t *testing.T) {
	const (
		label = `([a-zA-Z0-9_*-]|\\[01][0-9][0-9]|\\[a-zA-Z.;]){1,12}`
		name  = label + `(\.` + label + `){0,3}\.?`
		text  = `("([ !#-\[\]-~é]|\\[01][0-9][0-9]|\\["\\;]){0,300}"|[a-z=]{1,9})`
	)
	address := func(prefix string, size int) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.Byte(), size, size), func(b []byte) string {
			addr, _ := netip.AddrFromSlice(b)
			return prefix + addr.String()
		})
	}
	records := rapid.OneOf(
		address("A ", 4),
		address("AAAA ", 16),
		rapid.StringMatching(`(CNAME|NS|PTR|MX [0-9]{1,4}|SRV( [0-9]{1,4}){3}) `+name),
		rapid.StringMatching(`(TXT|SPF)( `+text+`){1,3}`),
	)
	rapid.Check(t, func(t *rapid.T) {
		typ, wire := agree(t, records.Draw(t, "record"))
		_, again := agree(t, rdata.TypeString(typ)+" "+rdata.Format(typ, string(wire)))
		require.Equal(t, wire, again)
	})
}
