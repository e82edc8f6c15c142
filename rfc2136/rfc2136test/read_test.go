package rfc2136test_test

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

func TestQuery(t *testing.T) {
	const (
		soa     = "@ 60 SOA a.test. b.test. 1 1 1 1 60"
		records = `
@        SOA   a.test. b.test. 1 1 1 1 60
a        A     192.0.2.1
alias    CNAME a
away     CNAME a.test.
dangling CNAME none
x.empty  A     192.0.2.2
*.wild   A     192.0.2.3
b.wild   TXT   x
*.wilder CNAME a
moved    DNAME empty
sub      NS    ns.sub
ns.sub   A     192.0.2.4
sub      ` + ds
	)
	tests := []struct {
		question, rcode         string
		answer, authority, glue string
	}{
		{question: "A A", answer: "a A 192.0.2.1"},
		{question: "a ANY", answer: "a A 192.0.2.1"},
		{question: "a TXT", authority: soa},
		{question: "none A", rcode: "NXDOMAIN", authority: soa},
		{question: "empty A", authority: soa},
		{question: "alias A", answer: "alias CNAME a; a A 192.0.2.1"},
		{question: "alias CNAME", answer: "alias CNAME a"},
		{question: "alias TXT", answer: "alias CNAME a", authority: soa},
		{question: "away A", answer: "away CNAME a.test."},
		{question: "dangling A", rcode: "NXDOMAIN", answer: "dangling CNAME none", authority: soa},
		{question: "c.d.wild A", answer: "c.d.wild A 192.0.2.3"},
		{question: "c.wild TXT", authority: soa},
		{question: "b.wild A", authority: soa},
		{question: "c.b.wild A", rcode: "NXDOMAIN", authority: soa},
		{question: "c.wilder A", answer: "c.wilder CNAME a; a A 192.0.2.1"},
		{question: "x.moved A", answer: "moved DNAME empty; x.moved CNAME x.empty; x.empty A 192.0.2.2"},
		{question: "sub NS", authority: "sub NS ns.sub", glue: "ns.sub A 192.0.2.4"},
		{question: "ns.sub A", authority: "sub NS ns.sub", glue: "ns.sub A 192.0.2.4"},
		{question: "sub DS", answer: "sub " + ds},
		{question: "a.test. A", rcode: "REFUSED"},
	}
	likeBIND(t, func(t *testing.T, kind rfc2136test.Kind) {
		c := start(t, kind, &rfc2136test.Options{Records: records})
		for _, tt := range tests {
			t.Run(tt.question, func(t *testing.T) {
				name, qtype, _ := strings.Cut(tt.question, " ")
				if !dns.IsFqdn(name) {
					name += "." + zone
				}
				reply, err := c.in(t).exchange(new(dns.Msg).SetQuestion(name, dns.StringToType[qtype]))
				require.NoError(t, err)
				assert.Equal(t, cmp.Or(tt.rcode, "NOERROR"), dns.RcodeToString[reply.Rcode])
				assert.Equal(t, tt.glue == "" && tt.rcode != "REFUSED", reply.Authoritative)
				assert.Equal(t, normal(t, tt.answer), normalRRs(t, reply.Answer))
				assert.Equal(t, normal(t, tt.authority), normalRRs(t, reply.Ns))
				assert.Equal(t, normal(t, tt.glue), normalRRs(t, reply.Extra))
			})
		}
	})
}

func TestAliasLoopEnds(t *testing.T) {
	c := start(t, rfc2136test.InProcess, &rfc2136test.Options{Records: "a CNAME b\nb CNAME a"})
	reply, err := c.exchange(new(dns.Msg).SetQuestion("a."+zone, dns.TypeA))
	require.NoError(t, err)
	assert.Len(t, reply.Answer, 2)
}

func TestAXFRSpansSignedMessages(t *testing.T) {
	likeBIND(t, func(t *testing.T, kind rfc2136test.Kind) {
		c := start(t, kind, nil)
		require.NoError(t, c.Add(t.Context(), hosts(3000)))
		rrs, messages, err := c.transfer(new(dns.Msg).SetAxfr(zone))
		require.NoError(t, err)
		assert.Len(t, rrs, 3003)
		assert.Greater(t, messages, 2)
	})
}

func TestIXFR(t *testing.T) {
	tests := []struct {
		name   string
		serial uint32
		want   string // an SOA is shown as its serial, the rest as their type
	}{
		{"up to date", 12, "12"},
		{"ahead", 99, "12"},
		{"one behind", 11, "12 11 TXT 12 12"},
		{"two behind", 10, "12 10 11 TXT 11 TXT 12 12"},
		{"unknown", 5, "12 NS 12"},
	}
	likeBIND(t, func(t *testing.T, kind rfc2136test.Kind) {
		c := start(t, kind, &rfc2136test.Options{Records: "@ SOA a.test. b.test. 10 1 1 1 1"})
		require.NoError(t, c.Add(t.Context(), "a TXT x"))
		require.NoError(t, c.Delete(t.Context(), "a TXT x"))
		for _, tt := range tests {
			t.Run(tt.name, func(t *testing.T) {
				rrs, _, err := c.in(t).transfer(new(dns.Msg).SetIxfr(zone, tt.serial, ".", "."))
				require.NoError(t, err)
				var got []string
				for _, rr := range rrs {
					fields := strings.Fields(rr.String())
					if fields[3] == "SOA" {
						got = append(got, fields[6])
					} else {
						got = append(got, fields[3])
					}
				}
				assert.Equal(t, tt.want, strings.Join(got, " "))
			})
		}
	})
}

func TestTSIGAlgorithms(t *testing.T) {
	likeBIND(t, func(t *testing.T, kind rfc2136test.Kind) {
		for _, algorithm := range []string{dns.HmacSHA1, dns.HmacSHA224, dns.HmacSHA256, dns.HmacSHA384, dns.HmacSHA512} {
			c := start(t, kind, &rfc2136test.Options{Algorithm: algorithm})
			assert.Equal(t, algorithm, c.algorithm)
			assert.Equal(t, "NOERROR", c.rcode("add a TXT x"), algorithm)
		}
	})
}

func TestTSIGErrors(t *testing.T) {
	tests := []struct {
		name               string
		spoil              func(*client)
		code, mac, payload uint16
	}{
		{name: "secret", spoil: func(c *client) { c.secret = "d3Jvbmc=" }, code: dns.RcodeBadSig},
		{name: "key name", spoil: func(c *client) { c.keyName = "other." }, code: dns.RcodeBadKey},
		{name: "algorithm", spoil: func(c *client) { c.algorithm = dns.HmacSHA1 }, code: dns.RcodeBadKey},
		{name: "clock", spoil: func(c *client) { c.skew = time.Hour }, code: dns.RcodeBadTime, mac: 32, payload: 6},
	}
	likeBIND(t, func(t *testing.T, kind rfc2136test.Kind) {
		good := start(t, kind, nil)
		for _, tt := range tests {
			t.Run(tt.name, func(t *testing.T) {
				c := good.in(t)
				tt.spoil(&c)
				reply, err := c.exchange(updateMessage(t, zone, "add a TXT x"))
				require.ErrorIs(t, err, dns.ErrAuth)
				tsig := reply.IsTsig()
				assert.Equal(t, []uint16{tt.code, tt.mac, tt.payload}, []uint16{tsig.Error, tsig.MACSize, tsig.OtherLen})
				_, serial := c.state()
				assert.Equal(t, 1, serial)
			})
		}
	})
}
