package rdata

import (
	"bytes"
	"errors"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/miekg/dns"
)

// bitmap parses a list of types, in any order.
func (s *scanner) bitmap(dst []byte, k kind) ([]byte, error) {
	var bits []byte
	for s.more() {
		word, err := s.word("type")
		if err != nil {
			return nil, err
		}
		t, err := recordType.parseNumber(word)
		if err == nil && k == oldBitmap && (t == 0 || t > 127) {
			err = errors.New("NXT holds only types 1 to 127")
		}
		if err != nil {
			return nil, bad("type", word, err)
		}
		bits = append(bits, make([]byte, max(0, int(t/8)+1-len(bits)))...)
		bits[t/8] |= 0x80 >> (t % 8)
	}
	if k == oldBitmap {
		return append(dst, bits...), nil
	}
	for i, window := range slices.Collect(slices.Chunk(bits, 32)) {
		window = bytes.TrimRight(window, "\x00")
		if len(window) > 0 {
			dst = append(append(dst, byte(i), byte(len(window))), window...)
		}
	}
	return dst, nil
}

// appendTypes prints the types of a bitmap whose first bit is type base.
func appendTypes(dst []byte, base int, bits []byte) []byte {
	for i := range 8 * len(bits) {
		if bits[i/8]&(0x80>>(i%8)) != 0 {
			dst = appendType(append(dst, ' '), uint16(base+i))
		}
	}
	return dst
}

func appendType(dst []byte, t uint16) []byte {
	if t == dns.TypeNXNAME { // a mnemonic too new for many servers
		return strconv.AppendUint(append(dst, "TYPE"...), uint64(t), 10)
	}
	return append(dst, TypeString(t)...)
}

// prefixes parses APL items such as !1:192.0.2.0/24.
func (s *scanner) prefixes(dst []byte) ([]byte, error) {
	for s.more() {
		word, err := s.word("prefix")
		if err != nil {
			return nil, err
		}
		item, negated := strings.CutPrefix(word, "!")
		family, cidr, _ := strings.Cut(item, ":")
		p, err := netip.ParsePrefix(cidr)
		if err != nil || (family != "1" && family != "2") || (family == "1") != p.Addr().Is4() {
			return nil, bad("prefix", word, errors.New("want 1:IPv4/bits or 2:IPv6/bits"))
		}
		addr := bytes.TrimRight(p.Addr().AsSlice(), "\x00")
		size := byte(len(addr))
		if negated {
			size |= 0x80
		}
		dst = append(append(dst, 0, family[0]-'0', byte(p.Bits()), size), addr...)
	}
	return dst, nil
}

func appendPrefix(dst, item []byte) []byte {
	if item[3]&0x80 != 0 {
		dst = append(dst, '!')
	}
	var raw [16]byte
	copy(raw[:], item[4:])
	family, addr := bigEndian(item[:2]), netip.AddrFrom16(raw)
	if family == 1 {
		addr = netip.AddrFrom4([4]byte(raw[:4]))
	}
	dst = append(strconv.AppendUint(dst, family, 10), ':')
	return strconv.AppendUint(append(addr.AppendTo(dst), '/'), uint64(item[2]), 10)
}
