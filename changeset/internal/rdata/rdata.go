// Package rdata converts record values between zone-file text and canonical
// RDATA: uncompressed wire form with every embedded name in lower case.
//
// Each type is a list of fields, which drives parsing, validation and
// printing. To teach the package a new type, add it in types.go.
//
// The parsers of miekg/dns are not used, because they read \256 as \000, cut an
// unquoted TXT at a semicolon, drop extra fields, invent the missing ones of an
// SOA and change the backslashes in a CAA. The tests compare the two wherever
// miekg/dns is right.
package rdata

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/miekg/dns"

	"github.com/dnsbatch/dnsbatch/changeset/internal/dnsname"
)

// genericMark starts a value in the form of RFC 3597.
const genericMark = `\#`

var (
	errEmpty   = errors.New("empty value")
	errTooLong = errors.New("value longer than 65,535 bytes")
)

// Parse appends the canonical RDATA of one value of type t, written in
// zone-file syntax on one line or in the form of RFC 3597. Names are relative
// to origin, which must be canonical. On error it returns dst unchanged.
func Parse(dst []byte, t uint16, text, origin string) ([]byte, error) {
	return ParseWith(dst, t, text, origin, nil)
}

// A NameReader returns the canonical text of a name as it is written in a value of type t.
type NameReader func(word string, t uint16) (string, error)

// ParseWith is [Parse] with the names read by readName, unless that is nil.
func ParseWith(dst []byte, t uint16, text, origin string, readName NameReader) ([]byte, error) {
	// Most values are bare addresses, which need no scanner.
	if t == dns.TypeA || t == dns.TypeAAAA {
		family := ipv4
		if t == dns.TypeAAAA {
			family = ipv6
		}
		if out, err := appendAddress(dst, family, text); err == nil {
			return out, nil
		}
	}
	s := scanner{rest: text, typ: t, origin: origin, readName: readName, start: len(dst)}
	out, err := s.value(dst, t)
	switch {
	case s.err != nil: // to the fields, a syntax error looks like the end
		return dst, s.err
	case err != nil:
		return dst, err
	case len(out)-len(dst) > math.MaxUint16:
		return dst, errTooLong
	}
	return out, nil
}

func (s *scanner) value(dst []byte, t uint16) (_ []byte, err error) {
	if !s.more() {
		return nil, errEmpty
	}
	if rest, ok := strings.CutPrefix(s.rest, genericMark); ok && (rest == "" || delimiter[rest[0]]) {
		s.rest = rest
		return s.generic(dst, t)
	}
	fields := layout(t)
	if fields == nil {
		return nil, fmt.Errorf(`a value of type %s must be in the form of RFC 3597: \# LENGTH HEX`, TypeString(t))
	}
	for _, f := range fields {
		if dst, err = s.field(dst, f); err != nil {
			return nil, err
		}
	}
	if s.more() {
		extra, _ := s.token()
		return nil, fmt.Errorf("unexpected %.64q after the last field", extra)
	}
	return dst, checkMeaning(t, dst[s.start:])
}

func (s *scanner) generic(dst []byte, t uint16) ([]byte, error) {
	size, err := s.number("length", math.MaxUint16)
	if err != nil {
		return nil, err
	}
	wire, err := hex.DecodeString(s.joined())
	if err != nil {
		return nil, fmt.Errorf("bad data: %w", errHex)
	}
	if uint64(len(wire)) != size {
		return nil, fmt.Errorf("the length is given as %d, but the data has %d bytes", size, len(wire))
	}
	return Canonical(dst, t, wire)
}

// Canonical validates the structure of uncompressed RDATA and appends it with
// its names in lower case. RDATA of an unknown type is copied. On error it
// returns dst unchanged.
func Canonical(dst []byte, t uint16, wire []byte) ([]byte, error) {
	if len(wire) > math.MaxUint16 {
		return dst, errTooLong
	}
	out := append(dst, wire...) //nolint:gocritic // dst is what an error returns
	fields := layout(t)
	if fields == nil {
		return out, nil
	}
	if len(wire) == 0 && fields[0].kind != prefixes {
		return dst, errEmpty
	}
	wire = out[len(dst):]
	off := 0
	for _, f := range fields {
		k := f.kind.resolve(wire)
		n, err := k.size(wire[off:])
		if err != nil {
			return dst, fmt.Errorf("bad %s: %w", f.name, err)
		}
		if k == domain || k == domains {
			dnsname.LowerWire(wire[off : off+n])
		}
		off += n
	}
	if off != len(wire) {
		return dst, fmt.Errorf("%d bytes after the last field", len(wire)-off)
	}
	return out, nil
}

// Format returns zone-file text, in printable ASCII, that Parse reads back as
// wire. Where there is no such text, or wire is invalid, it gives the form of
// RFC 3597.
func Format(t uint16, wire string) string {
	// Most values are addresses, whose text needs no proof.
	if t == dns.TypeA && len(wire) == net.IPv4len || t == dns.TypeAAAA && len(wire) == net.IPv6len {
		address, _ := netip.AddrFromSlice([]byte(wire))
		return address.String()
	}
	if text, ok := formatFields(t, []byte(wire)); ok {
		// Reading it back proves the text faithful, whatever the oddity.
		back, err := Parse(make([]byte, 0, 256), t, text, ".")
		if err == nil && string(back) == wire {
			return text
		}
	}
	if wire == "" {
		return genericMark + " 0"
	}
	return genericMark + " " + strconv.Itoa(len(wire)) + " " + hex.EncodeToString([]byte(wire))
}
