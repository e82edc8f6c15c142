package rfc2136

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net"
	"slices"
	"sync"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// answerInThree plays a server that signs only the first and last of three
// messages, as RFC 8945 allows. With tamper, the second is altered on its way.
func answerInThree(t *testing.T, conn net.Conn, middle dns.RR, tamper bool) {
	const secret = "AAAA"
	check := func(err error) { assert.NoError(t, err) }
	raw, err := readMessage(conn)
	check(err)
	var request dns.Msg
	check(request.Unpack(raw))
	soa, err := dns.NewRR("example.com. SOA a. b. 1 1 1 1 1")
	check(err)
	holding := func(rr dns.RR) *dns.Msg {
		m := new(dns.Msg).SetReply(&request)
		m.Answer = []dns.RR{rr}
		return m
	}
	first, firstMAC, err := dns.TsigGenerate(holding(soa).SetTsig("k.", dns.HmacSHA256, 300, 1), secret, request.IsTsig().MAC, false)
	check(err)
	second, err := holding(middle).Pack()
	check(err)
	unsignedThird, err := holding(soa).Pack()
	check(err)

	prior, err := hex.DecodeString(firstMAC)
	check(err)
	digest := hmac.New(sha256.New, []byte{0, 0, 0})
	digest.Write(slices.Concat([]byte{0, 32}, prior, second, unsignedThird, []byte{0, 0, 0, 0, 0, 1, 1, 44}))
	signed := holding(soa).SetTsig("k.", dns.HmacSHA256, 300, 1)
	signed.IsTsig().MAC, signed.IsTsig().MACSize = hex.EncodeToString(digest.Sum(nil)), 32
	third, err := signed.Pack()
	check(err)
	if tamper {
		second[len(second)-1]++
	}
	_, err = conn.Write(appendSized(appendSized(appendSized(nil, first), second), third))
	check(err)
}

func TestAnOddRecordInAnUnsignedMessage(t *testing.T) {
	key, err := NewKey("k", "hmac-sha256", "AAAA")
	require.NoError(t, err)
	// Its target is cut short.
	odd := &dns.RFC3597{Hdr: dns.RR_Header{Name: "odd.example.com.", Rrtype: dns.TypeHTTPS, Class: dns.ClassINET}, Rdata: "000105"}
	for _, tamper := range []bool{false, true} {
		var server sync.WaitGroup
		b, err := New("127.0.0.1", "example.com", &Options{Key: key, Dial: func(context.Context, string, string) (net.Conn, error) {
			ours, theirs := net.Pipe()
			server.Go(func() { answerInThree(t, theirs, odd, tamper) })
			return ours, nil
		}})
		require.NoError(t, err)
		page, err := b.List(t.Context(), provider.ListRequest{})
		server.Wait()
		if tamper {
			require.ErrorIs(t, err, errBadSignature)
			continue
		}
		require.NoError(t, err)
		require.Len(t, page.Sets, 2)
		assert.Contains(t, page.Sets[1].Observation().ReadOnly, "does not parse")
	}
}

func FuzzReply(f *testing.F) {
	m := &dns.Msg{MsgHdr: dns.MsgHdr{Response: true}, Compress: true}
	for _, line := range []string{
		"example.com. SOA ns.example.com. a.example.com. 2 1 1 1 1", "example.com. MX 1 Mail.example.com.",
		`n.example.com. NAPTR 1 1 "u" "s" "" example.com.`, "example.com. SOA ns.example.com. a.example.com. 2 1 1 1 1",
	} {
		rr, err := dns.NewRR(line)
		require.NoError(f, err)
		m.Answer = append(m.Answer, rr)
	}
	seed, err := m.SetTsig("k.", dns.HmacSHA256, 300, 1).Pack()
	require.NoError(f, err)
	f.Add(seed)
	key, err := NewKey("k", "hmac-sha256", "AAAA")
	require.NoError(f, err)
	b, err := New("127.0.0.1", "example.com", &Options{Key: key})
	require.NoError(f, err)

	f.Fuzz(func(t *testing.T, raw []byte) {
		request := &dns.Msg{}
		_, verifier, err := key.sign(request)
		require.NoError(t, err)
		r, err := parseReply(raw, request)
		if err != nil {
			return
		}
		require.Error(t, (&exchange{backend: b, op: opTransfer, key: key}).classifyReply(r, verifier.verify(r)), "a forged reply passed")
		if done, _ := (&stream{backend: b}).receive(r); done {
			assert.Equal(t, changeset.SOA, setsOf(r.answer)[0].Key().Type)
		}
	})
}
