package rfc2136

import (
	"encoding/hex"
	"errors"
	"time"

	"github.com/miekg/dns"
)

const fudgeSeconds = 300 // RFC 8945, 10

// signatureSize returns what signing adds to a message.
func (k Key) signatureSize() int {
	if k.isZero() {
		return 0
	}
	const fixedFields = 16
	return len(k.name.String()) + 1 + recordSize + len(k.algorithm.String()) + 1 + fixedFields + k.macSize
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
