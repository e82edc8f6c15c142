package rfc2136

import (
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"time"

	"github.com/miekg/dns"
)

const fudgeSeconds = 300 // RFC 8945, 10

const (
	tsigFixedFields = 16
	// maxSignatureSize is for the longest name, and HMAC-SHA512.
	maxSignatureSize = maxNameSize + recordSize + len(dns.HmacSHA512) + 1 + tsigFixedFields + sha512.Size
)

// signatureSize returns what signing adds to a message.
func (k Key) signatureSize() int {
	if k.isZero() {
		return 0
	}
	return len(k.name.String()) + 1 + recordSize + len(k.algorithm.String()) + 1 + tsigFixedFields + k.macSize
}

// sign packs a request, signed unless k is zero, and returns what verifies the replies.
func (k Key) sign(request *dns.Msg) ([]byte, *verifier, error) {
	if k.isZero() {
		packed, err := request.Pack()
		return packed, nil, err
	}
	request.SetTsig(k.name.String(), k.algorithm.String(), fudgeSeconds, time.Now().Unix())
	packed, hexMAC, err := dns.TsigGenerateWithProvider(request, signer{k}, "", false)
	if err != nil {
		return nil, nil, err
	}
	mac, err := hex.DecodeString(hexMAC)
	return packed, newVerifier(k, mac), err
}

// A signer lets miekg/dns sign without being given the secret.
type signer struct{ key Key }

// Generate implements [dns.TsigProvider].
func (s signer) Generate(signed []byte, _ *dns.TSIG) ([]byte, error) {
	digest := s.key.newMAC()
	digest.Write(signed)
	return digest.Sum(nil), nil
}

// Verify implements [dns.TsigProvider]. Replies go to a verifier instead.
func (signer) Verify([]byte, *dns.TSIG) error { return errors.ErrUnsupported }
