package rfc2136

// We verify signatures (RFC 8945) ourselves, because miekg/dns cannot verify three
// kinds of good reply: a signed NOTAUTH, a transfer that leaves some of its messages
// unsigned, and a message with a record that it does not parse.

import (
	"crypto/hmac"
	"encoding/binary"
	"errors"
	"hash"

	"github.com/miekg/dns"

	"github.com/dnsbatch/dnsbatch/changeset"
)

const (
	additionalCountAt = 10 // the offset of that count in a header
	maxUnsigned       = 99 // RFC 8945, 5.3.1
)

var (
	errUnsigned     = errors.New("the reply is not signed")
	errBadSignature = errors.New("the reply's signature is wrong")
)

// variables returns the fields that are digested after a message (RFC 8945, 4.3.3).
func (k Key) variables(t *dns.TSIG, other []byte) []byte {
	b := appendName(nil, k.name)
	b = binary.BigEndian.AppendUint16(b, dns.ClassANY)
	b = binary.BigEndian.AppendUint32(b, 0) // the TTL
	b = appendName(b, k.algorithm)
	b = appendTimers(b, t)
	b = binary.BigEndian.AppendUint16(b, t.Error)
	return appendSized(b, other)
}

// appendName appends a name without compression.
func appendName(dst []byte, name changeset.Name) []byte {
	var wire [maxNameSize + 1]byte
	n, _ := dns.PackDomainName(name.String(), wire[:], 0, nil, false) // a key's names are valid
	return append(dst, wire[:n]...)
}

// appendSized appends data behind its length.
func appendSized(dst, data []byte) []byte {
	return append(binary.BigEndian.AppendUint16(dst, uint16(len(data))), data...)
}

func appendTimers(dst []byte, t *dns.TSIG) []byte {
	return binary.BigEndian.AppendUint64(dst, t.TimeSigned<<16|uint64(t.Fudge))
}

// A verifier checks the replies to one request, in order. It does not look at
// their time: they cover the request's MAC, so they cannot be replays. A nil
// verifier, for a request that was not signed, accepts everything.
type verifier struct {
	key      Key
	digest   hash.Hash
	first    bool
	unsigned int
}

func newVerifier(key Key, requestMAC []byte) *verifier {
	v := &verifier{key: key, first: true}
	v.chain(requestMAC)
	return v
}

// chain starts the next digest, which covers the signature before it.
func (v *verifier) chain(mac []byte) {
	v.digest = v.key.newMAC()
	v.digest.Write(appendSized(nil, mac))
}

// verify accepts an unsigned message only in the middle of a transfer.
func (v *verifier) verify(r *reply) error {
	if v == nil {
		return nil
	}
	if r.tsig == nil || len(r.mac) == 0 {
		v.unsigned++
		if v.first || v.unsigned > maxUnsigned {
			return errUnsigned
		}
		v.digest.Write(r.raw)
		return nil
	}
	// The signature covers the message as it was before its TSIG was added.
	header := [headerSize]byte(r.raw)
	binary.BigEndian.PutUint16(header[:], r.tsig.OrigId)
	binary.BigEndian.PutUint16(header[additionalCountAt:], binary.BigEndian.Uint16(header[additionalCountAt:])-1)
	v.digest.Write(header[:])
	v.digest.Write(r.raw[headerSize:r.tsigAt])
	if v.first {
		v.digest.Write(v.key.variables(r.tsig, r.otherData))
	} else {
		v.digest.Write(appendTimers(nil, r.tsig))
	}
	if !hmac.Equal(v.digest.Sum(nil), r.mac) {
		return errBadSignature
	}
	v.first, v.unsigned = false, 0
	v.chain(r.mac)
	return nil
}

// finish checks that a signature covers everything that was read.
func (v *verifier) finish() error {
	if v != nil && v.unsigned > 0 {
		return errUnsigned
	}
	return nil
}
