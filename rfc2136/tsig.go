package rfc2136

// TSIG (RFC 8945) on raw messages. miekg/dns signs only messages that it packs
// itself, and verifies only those whose every record it can parse and that are
// all signed. Packing needs the exact size as a message grows, one odd record
// must not fail a transfer, and a transfer may leave messages unsigned.

import (
	"crypto/hmac"
	"encoding/binary"
	"errors"
	"hash"
	"time"

	"github.com/miekg/dns"
)

const (
	fudgeSeconds = 300 // RFC 8945, 10
	maxUnsigned  = 99  // RFC 8945, 5.3.1
)

var (
	errUnsigned     = errors.New("the reply is not signed")
	errBadSignature = errors.New("the reply's signature is wrong")
)

// signatureSize returns what signing adds to a message.
func (k Key) signatureSize() int {
	if k.isZero() {
		return 0
	}
	const fixedFields = 16
	return len(k.name.String()) + 1 + recordSize + len(k.algorithm.String()) + 1 + fixedFields + k.macSize
}

// sign appends a TSIG record to a message, and returns what verifies the replies.
func (k Key) sign(message []byte) ([]byte, *verifier) {
	if k.isZero() {
		return message, nil
	}
	t := &dns.TSIG{TimeSigned: uint64(time.Now().Unix()), Fudge: fudgeSeconds}
	digest := k.newMAC()
	digest.Write(message)
	digest.Write(k.variables(t, nil))
	mac := digest.Sum(nil)

	rdata := appendSized(appendTimers(appendName(nil, k.algorithm), t), mac)
	rdata = append(rdata, message[0], message[1], 0, 0, 0, 0) // original ID, no error, no other data
	message = appendRecord(appendName(message, k.name), dns.TypeTSIG, dns.ClassANY, 0, string(rdata))
	binary.BigEndian.PutUint16(message[additionalCountAt:], 1)

	v := &verifier{key: k, first: true}
	v.chain(mac)
	return message, v
}

// variables returns the fields that are digested after a message (RFC 8945, 4.3.3).
func (k Key) variables(t *dns.TSIG, other []byte) []byte {
	b := binary.BigEndian.AppendUint16(appendName(nil, k.name), dns.ClassANY)
	b = appendName(append(b, 0, 0, 0, 0), k.algorithm)
	return appendSized(binary.BigEndian.AppendUint16(appendTimers(b, t), t.Error), other)
}

func appendTimers(dst []byte, t *dns.TSIG) []byte {
	return binary.BigEndian.AppendUint64(dst, t.TimeSigned<<16|uint64(t.Fudge))
}

// A verifier checks the replies to one request, in order. It does not look at
// their time: they cover the request's MAC, so they cannot be replays.
type verifier struct {
	key      Key
	digest   hash.Hash
	first    bool
	unsigned int
}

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
		if v.unsigned++; v.first || v.unsigned > maxUnsigned {
			return errUnsigned
		}
		v.digest.Write(r.raw)
		return nil
	}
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
