package rdata

import (
	"cmp"
	"encoding/base32"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strings"
	"time"

	"github.com/miekg/dns"

	"github.com/dnsbatch/dnsbatch/changeset/internal/dnsname"
)

const timeLayout = "20060102150405"

var (
	base32Hex    = base32.HexEncoding.WithPadding(base32.NoPadding)
	strictBase64 = base64.StdEncoding.Strict()

	errHex     = errors.New("want pairs of hex digits")
	errBase64  = errors.New("want base64")
	errIPv4    = errors.New("want an IPv4 address")
	errIPv6    = errors.New("want an IPv6 address")
	errTag     = errors.New("want 1 to 255 letters and digits")
	errType    = errors.New("unknown type")
	errGateway = errors.New("its type must be from 0 to 3")
	errPeriod  = errors.New("want at most 4294967295 seconds, as a number or with units such as 1h30m")
)

// field parses one field. It dispatches with switches, since a table of
// functions would move the caller's buffer to the heap.
func (s *scanner) field(dst []byte, f field) (_ []byte, err error) {
	f.kind = f.kind.resolve(dst[s.start:])
	if (f.kind == maybeString || f.kind == maybeBase64) && !s.more() {
		return dst, nil
	}
	switch f.kind {
	case oneString, maybeString, manyStrings, longString:
		return s.stringField(dst, f)
	case hexData, base64Data, maybeBase64:
		return s.binaryField(dst, f)
	case domains:
		for err == nil && s.more() {
			dst, err = s.field(dst, field{domain, f.name})
		}
		return dst, err
	case typeBitmap, oldBitmap:
		return s.bitmap(dst, f.kind)
	case relayType:
		return s.relayType(dst)
	case hostIdentity:
		return s.hostIdentity(dst)
	case location:
		return s.location(dst)
	case prefixes:
		return s.prefixes(dst)
	case svcParams:
		return s.svcParams(dst)
	}
	word, err := s.word(f.name)
	if err != nil {
		return nil, err
	}
	if f.kind == domain {
		dst, err = s.appendName(dst, word)
	} else {
		dst, err = f.kind.appendWord(dst, word)
	}
	return dst, bad(f.name, word, err)
}

func (s *scanner) appendName(dst []byte, word string) (_ []byte, err error) {
	var name string
	if s.readName != nil {
		name, err = s.readName(word, s.typ)
	} else {
		name, err = dnsname.Parse(word, s.origin)
	}
	return dnsname.AppendWire(dst, name), err
}

// appendWord parses the other kinds that are one unquoted token.
func (k kind) appendWord(dst []byte, word string) ([]byte, error) {
	switch k {
	case ipv4, ipv6:
		return appendAddress(dst, k, word)
	case eui48, eui64:
		return appendGroups(dst, word, "-", k.width(), 1)
	case locator64:
		return appendGroups(dst, word, ":", 4, 2)
	case tag:
		if !isTag([]byte(word)) {
			return nil, errTag
		}
		return appendStrings(dst, word), nil
	case salt, hashedName:
		raw, err := k.decodeShort(word)
		return appendStrings(dst, raw), err
	case noGateway:
		if word != "." {
			return nil, errors.New(`want "." when its type is 0`)
		}
		return dst, nil
	case badGateway:
		return nil, errGateway
	}
	n, err := k.parseNumber(word)
	return appendNumber(dst, n, k.width()), err
}

func appendNumber(dst []byte, n uint64, width int) []byte {
	for i := width - 1; i >= 0; i-- {
		dst = append(dst, byte(n>>(8*i)))
	}
	return dst
}

// parseNumber reads the kinds that are an integer on the wire.
func (k kind) parseNumber(word string) (uint64, error) {
	switch k {
	case period:
		n, err := ParsePeriod(word)
		return uint64(n), err
	case recordType, algorithm, digestType, certType:
		if n, ok := k.mnemonic(word); ok {
			return uint64(n), nil
		}
		if k == recordType && word[0] > '9' {
			return 0, errType
		}
	case timestamp:
		if len(word) == len(timeLayout) {
			t, err := time.Parse(timeLayout, word)
			if err != nil {
				return 0, errors.New("want a time as YYYYMMDDHHmmSS")
			}
			return uint64(uint32(t.Unix())), nil // wraps, as RFC 4034 asks
		}
	}
	return parseNumber(word, 1<<(8*k.width())-1)
}

// mnemonic returns the number that a word stands for.
func (k kind) mnemonic(word string) (n uint16, ok bool) {
	word = upper(word)
	switch {
	case k == recordType:
		return ParseType(word)
	case k == algorithm:
		number, known := dns.StringToAlgorithm[cmp.Or(bindAlgorithms[word], word)]
		return uint16(number), known
	case k == digestType:
		n, ok = digestTypes[strings.Replace(word, "SHA-", "SHA", 1)]
		return n, ok
	case word == "IPKIX": // miekg/dns misspells this one
		return dns.CertIPIX, true
	}
	n, ok = dns.StringToCertType[word]
	return n, ok
}

// ParsePeriod reads a TTL or an SOA timer: seconds, or numbers that each have
// a unit (w, d, h, m or s, in either case).
func ParsePeriod(word string) (uint32, error) {
	var total, n uint64
	digits, units := false, false
	for i := range len(word) {
		c := word[i]
		if '0' <= c && c <= '9' {
			n, digits = n*10+uint64(c-'0'), true
		} else if unit := strings.IndexByte("smhdwSMHDW", c); unit >= 0 && digits {
			total += n * [...]uint64{1, 60, 3600, 86400, 604800}[unit%5]
			n, digits, units = 0, false, true
		} else {
			return 0, errPeriod
		}
		if total+n > math.MaxUint32 {
			return 0, errPeriod
		}
	}
	if digits == units { // nothing at all, or an ambiguous "1h30"
		return 0, errPeriod
	}
	return uint32(total + n), nil
}

func appendAddress(dst []byte, k kind, word string) ([]byte, error) {
	addr, err := netip.ParseAddr(word)
	if k == ipv4 {
		if err != nil || !addr.Is4() {
			return nil, errIPv4
		}
		b := addr.As4()
		return append(dst, b[:]...), nil
	}
	if err != nil || !addr.Is6() || addr.Zone() != "" {
		return nil, errIPv6
	}
	b := addr.As16()
	return append(dst, b[:]...), nil
}

// appendGroups parses count groups of hex digits, each of width bytes.
func appendGroups(dst []byte, word, separator string, count, width int) ([]byte, error) {
	groups := strings.Split(word, separator)
	for _, g := range groups {
		raw, err := hex.DecodeString(strings.Repeat("0", max(0, 2*width-len(g))) + g)
		if err != nil || g == "" || len(raw) != width || len(groups) != count {
			return nil, fmt.Errorf("want %d groups of %d hex digits, joined by %q", count, 2*width, separator)
		}
		dst = append(dst, raw...)
	}
	return dst, nil
}

// decodeShort decodes a salt or a hashed name.
func (k kind) decodeShort(word string) (raw []byte, err error) {
	switch {
	case k == hashedName:
		// The decoder overlooks spare digits and bits.
		raw, err = base32Hex.DecodeString(upper(word))
		if err != nil || base32Hex.EncodeToString(raw) != upper(word) {
			return nil, errors.New("want base32hex")
		}
	case word != "-":
		if raw, err = hex.DecodeString(word); err != nil {
			return nil, errHex
		}
	}
	if len(raw) > maxString {
		return nil, errLongString
	}
	return raw, nil
}

func (s *scanner) binaryField(dst []byte, f field) (_ []byte, err error) {
	text := s.joined()
	switch {
	case text == "":
		return nil, errors.New("missing " + f.name)
	case f.kind == hexData:
		if dst, err = hex.AppendDecode(dst, []byte(text)); err != nil {
			err = errHex
		}
	default:
		if dst, err = strictBase64.AppendDecode(dst, []byte(text)); err != nil {
			err = errBase64
		}
	}
	return dst, bad(f.name, text, err)
}

func (s *scanner) relayType(dst []byte) ([]byte, error) {
	optional, err := s.number("discovery flag", 1)
	if err != nil {
		return nil, err
	}
	t, err := s.number("relay type", 3)
	return append(dst, byte(optional<<7|t)), err
}

func (s *scanner) hostIdentity(dst []byte) ([]byte, error) {
	alg, err := s.number("algorithm", math.MaxUint8)
	if err != nil {
		return nil, err
	}
	word, err := s.word("identity tag")
	if err != nil {
		return nil, err
	}
	hit, err := hex.DecodeString(word)
	if err != nil || len(hit) > maxString {
		return nil, bad("identity tag", word, errors.New("want at most 255 pairs of hex digits"))
	}
	if word, err = s.word("key"); err != nil {
		return nil, err
	}
	key, err := strictBase64.DecodeString(word)
	if err != nil {
		return nil, bad("key", word, errBase64)
	}
	dst = binary.BigEndian.AppendUint16(append(dst, byte(len(hit)), byte(alg)), uint16(len(key)))
	return append(append(dst, hit...), key...), nil
}
