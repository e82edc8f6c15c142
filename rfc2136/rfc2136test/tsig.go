package rfc2136test

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/miekg/dns"
)

const (
	fudge = 300 // seconds of clock skew that a signature tolerates
	// forgedSecret signs the replies that are meant not to verify.
	forgedSecret = "Zm9yZ2Vk"
)

// signer holds the TSIG state of one request and its replies (RFC 8945).
type signer struct {
	request *dns.TSIG // nil if the request is unsigned
	key     key       // zero unless the request's MAC is right
	failure int       // BADKEY, BADSIG, BADTIME or zero
	mac     string    // the previous MAC, which the next one covers
	started bool      // after the first reply, MACs cover the timers only
}

// verify checks the key, the MAC and the time, in that order.
func verify(wire []byte, tsig *dns.TSIG, keys ...key) *signer {
	if tsig == nil {
		return &signer{}
	}
	s := &signer{request: tsig, mac: tsig.MAC}
	i := slices.IndexFunc(keys, func(k key) bool {
		return k.name == dns.CanonicalName(tsig.Hdr.Name) && k.algorithm == dns.CanonicalName(tsig.Algorithm)
	})
	if i < 0 {
		s.failure = dns.RcodeBadKey
		return s
	}
	// TsigVerify overwrites its input.
	switch err := dns.TsigVerify(slices.Clone(wire), keys[i].secret, "", false); {
	case err == nil:
		s.key = keys[i]
	case errors.Is(err, dns.ErrTime):
		s.key, s.failure = keys[i], dns.RcodeBadTime
	default:
		s.failure = dns.RcodeBadSig
	}
	return s
}

func isTSIGError(rcode int) bool {
	return rcode == dns.RcodeBadSig || rcode == dns.RcodeBadKey || rcode == dns.RcodeBadTime
}

// pack returns the next reply in wire form.
func (s *signer) pack(m *dns.Msg, fault Fault) ([]byte, error) {
	if s.request == nil || fault.Unsigned {
		return m.Pack()
	}
	now := time.Now().Unix()
	m.SetTsig(s.request.Hdr.Name, s.request.Algorithm, fudge, now)
	tsig := m.IsTsig()
	tsig.Error = uint16(s.failure)
	switch s.failure {
	case dns.RcodeBadKey, dns.RcodeBadSig:
		m.Compress = false
		return m.Pack() // with an empty MAC, as no secret is shared
	case dns.RcodeBadTime:
		// The client's own time lets it verify the reply; ours tells it the skew.
		tsig.TimeSigned = s.request.TimeSigned
		tsig.OtherLen, tsig.OtherData = 6, fmt.Sprintf("%012x", now)
	}
	secret := s.key.secret
	if fault.BadSignature {
		secret = forgedSecret
	}
	wire, mac, err := dns.TsigGenerate(m, secret, s.mac, s.started)
	s.mac, s.started = mac, true
	return wire, err
}
