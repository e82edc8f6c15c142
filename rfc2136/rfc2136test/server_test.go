package rfc2136test_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

const ds = "DS 1 13 2 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

func ofType(lines []string, rtype string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(l string) bool { return strings.Fields(l)[3] != rtype })
}

func TestLifeCycle(t *testing.T) {
	for _, kind := range allKinds {
		for _, signed := range []bool{false, true} {
			if signed && !slices.Contains(realKinds, kind) {
				continue
			}
			t.Run(fmt.Sprintf("%s/signed=%t", kind, signed), func(t *testing.T) {
				tmp := shortTempDir(t)
				c := start(t, kind, &rfc2136test.Options{Signed: signed, Records: hosts(300) + `old 604800 TXT "long-lived"`})
				lines, _ := c.state()
				assert.Len(t, ofType(lines, "A"), 300)
				if signed {
					assert.NotEmpty(t, ofType(lines, "DNSKEY"))
					assert.Len(t, ofType(lines, "NSEC"), 302)
					assert.Greater(t, len(ofType(lines, "RRSIG")), 604)
				}

				assert.Equal(t, "NOERROR", c.rcode("add @ NS ns2.invalid.; add @ 604800 TXT apex; add sub NS ns.invalid.; add sub "+ds))
				require.NoError(t, c.Add(t.Context(), "a 60 TXT one\na 60 TXT two"))
				require.NoError(t, c.Delete(t.Context(), "a TXT one"))
				lines, _ = c.state()
				assert.Subset(t, lines, normal(t, "@ NS ns.invalid.; @ NS ns2.invalid.; sub NS ns.invalid.; sub "+ds))
				assert.Equal(t, normal(t, "@ 604800 TXT apex; a 60 TXT two; old 604800 TXT long-lived"), ofType(lines, "TXT"))

				require.NoError(t, c.Close())
				_, err := c.Dial(t.Context(), "tcp", c.Addr())
				require.Error(t, err)
				assertEmptyDir(t, tmp)
			})
		}
	}
}

// shortTempDir redirects temporary files. The path of t.TempDir can be too long
// for the servers' control sockets.
func shortTempDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "t")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	t.Setenv("TMPDIR", dir)
	return dir
}

func assertEmptyDir(t *testing.T, dir string) {
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestRights(t *testing.T) {
	for _, kind := range allKinds {
		for _, deny := range []struct{ transfer, update bool }{{true, false}, {false, true}, {true, true}} {
			t.Run(fmt.Sprintf("%s/%+v", kind, deny), func(t *testing.T) {
				c := start(t, kind, &rfc2136test.Options{
					Zone: "Other.Test", KeyName: "My.Key", Algorithm: "HMAC-SHA512",
					DenyTransfer: deny.transfer, DenyUpdate: deny.update,
				})
				assert.Equal(t, "other.test.", c.Zone())
				assert.Equal(t, deny.update, c.rcode("add a A 192.0.2.1") != "NOERROR")
				_, _, err := c.transfer(new(dns.Msg).SetAxfr(c.Zone()))
				assert.Equal(t, deny.transfer, err != nil, "transfer: %v", err)
				reply, err := c.exchange(new(dns.Msg).SetQuestion(c.Zone(), dns.TypeSOA))
				require.NoError(t, err)
				assert.Len(t, reply.Answer, 1)

				require.NoError(t, c.Add(t.Context(), "b A 192.0.2.2"))
				lines, _ := c.state()
				assert.Contains(t, lines, "b.other.test. 300 IN A 192.0.2.2")

				c.keyName = ""
				assert.NotEqual(t, "NOERROR", c.rcode("add c A 192.0.2.3"))
				_, _, err = c.transfer(new(dns.Msg).SetAxfr(c.Zone()))
				assert.Error(t, err)
			})
		}
	}
}

func TestLargeSets(t *testing.T) {
	const set = "$GENERATE 1-101 big A 192.0.2.$"
	require.ErrorContains(t, start(t, rfc2136test.BIND, nil).Add(t.Context(), set), "SERVFAIL")
	require.NoError(t, start(t, rfc2136test.BIND, &rfc2136test.Options{LargeSets: true}).Add(t.Context(), set))
}

func TestOwnSOAAndNSReplaceTheDefaults(t *testing.T) {
	const text = "@ SOA ns admin 7 3600 600 86400 60\n@ NS ns\nns A 192.0.2.1"
	for _, kind := range allKinds {
		t.Run(kind.String(), func(t *testing.T) {
			lines, err := start(t, kind, &rfc2136test.Options{Records: text}).Records(t.Context())
			require.NoError(t, err)
			assert.Equal(t, normal(t, text), lines)
		})
	}
}

func TestStartErrors(t *testing.T) {
	type options = rfc2136test.Options
	const cnameClash = "a A 192.0.2.1\na CNAME b"
	tests := []struct {
		name string
		kind rfc2136test.Kind
		opts options
		want string
	}{
		{name: "kind", kind: 99, want: "Kind(99): unknown kind"},
		{name: "zone", opts: options{Zone: `a"b.test`}, want: "not a domain name"},
		{name: "root zone", opts: options{Zone: "."}, want: "not a domain name"},
		{name: "key name", opts: options{KeyName: "a..b"}, want: "not a domain name"},
		{name: "reserved key name", opts: options{KeyName: "rfc2136test-admin"}, want: "reserved"},
		{name: "algorithm", opts: options{Algorithm: "hmac-md5"}, want: "hmac-md5"},
		{name: "signed", opts: options{Signed: true}, want: "needs a real server"},
		{name: "syntax", opts: options{Records: "\na A nonsense"}, want: "line: 2"},
		{name: "no RDATA", opts: options{Records: "a TXT"}, want: "initial records"},
		{name: "no owner", opts: options{Records: " A 192.0.2.1"}, want: "no owner"},
		{name: "class", opts: options{Records: "a CH TXT x"}, want: "class IN"},
		{name: "include", opts: options{Records: "$INCLUDE other.zone"}, want: "$INCLUDE"},
		{name: "outside", opts: options{Records: "a.test. TXT x"}, want: "outside"},
		{name: "stray SOA", opts: options{Records: "a SOA a a 1 1 1 1 1"}, want: "one SOA"},
		{name: "CNAME clash", opts: options{Records: cnameClash}, want: "conflicts"},
		{name: "BIND's log", kind: rfc2136test.BIND, opts: options{Records: cnameClash}, want: "CNAME and other data"},
		{name: "Knot's log", kind: rfc2136test.Knot, opts: options{Records: cnameClash}, want: "CNAME"},
		{name: "PowerDNS's log", kind: rfc2136test.PowerDNS, opts: options{Records: "a GPOS 1 2 3"}, want: "pdnsutil"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			tmp := shortTempDir(t)
			_, err := rfc2136test.Start(t.Context(), tt.kind, &tt.opts)
			skipIfMissing(t, err)
			require.ErrorContains(t, err, tt.want)
			assertEmptyDir(t, tmp)
		})
	}
}

func TestCancelledContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := rfc2136test.Start(ctx, rfc2136test.Embedded, nil)
	require.ErrorIs(t, err, context.Canceled)
	_, err = start(t, rfc2136test.InProcess, nil).Records(ctx)
	require.ErrorIs(t, err, context.Canceled)
}

func TestPrintingHidesTheSecret(t *testing.T) {
	c := start(t, rfc2136test.InProcess, nil)
	assert.False(t, strings.Contains(fmt.Sprintf("%[1]v %+[1]v %#[1]v %[1]s", c.Server), c.secret)) //nolint:testifylint // NotContains would print it
}

func TestNormalize(t *testing.T) {
	tests := []struct{ text, want string }{
		{"WWW 60 IN CNAME Host", "www.example.com. 60 IN CNAME host.example.com."},
		{`\065 AAAA 2001:0DB8:0:0::1`, "a.example.com. 300 IN AAAA 2001:db8::1"},
		{`a TXT "Two  Spaces" "\065\009"`, `a.example.com. 300 IN TXT "Two  Spaces" "A\009"`},
		{`a HTTPS 1 Svc.Test. alpn=h2`, `a.example.com. 300 IN HTTPS 1 svc.test. alpn="h2"`},
		{`a CAA 0 issue "a\\b"`, `a.example.com. 300 IN CAA 0 issue "a\\b"`},
		{`a TYPE65280 \# 2 ABCD`, `a.example.com. 300 IN TYPE65280 \# 2 abcd`},
		{`a NULL \# 2 ABCD`, `a.example.com. 300 IN NULL \# 2 abcd`},
	}
	for _, tt := range tests {
		assert.Equal(t, []string{tt.want}, normal(t, tt.text))
	}
}
