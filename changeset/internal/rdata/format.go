package rdata

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/miekg/dns"

	"github.com/dnsbatch/dnsbatch/changeset/internal/dnsname"
)

// formatFields prints wire field by field. The text of odd RDATA may be wrong,
// which Format finds out by reading it back.
func formatFields(t uint16, wire []byte) (string, bool) {
	fields := layout(t)
	// No RFC gives these three a text form, and BIND reads none.
	if fields == nil || t == dns.TypeUINFO || t == dns.TypeUID || t == dns.TypeGID {
		return "", false
	}
	out, rest := make([]byte, 0, 256), wire
	for _, f := range fields {
		k := f.kind.resolve(wire)
		n, err := k.size(rest)
		if err != nil {
			return "", false
		}
		if n > 0 || k == longString || k == noGateway {
			out = k.appendField(out, rest[:n])
		}
		rest = rest[n:]
	}
	if len(out) == 0 {
		return "", false
	}
	return string(out[1:]), true
}

// appendField prints a field that size accepted, with a space before each
// token.
func (k kind) appendField(dst, b []byte) []byte {
	switch k {
	case manyStrings, domains, typeBitmap, prefixes, svcParams:
		for _, item := range k.items(b) {
			dst = k.appendItem(dst, item)
		}
		return dst
	case oldBitmap:
		return appendTypes(dst, 0, b)
	}
	dst = append(dst, ' ')
	switch k {
	case ipv4, ipv6:
		addr, _ := netip.AddrFromSlice(b)
		return addr.AppendTo(dst)
	case domain:
		name, _, _ := dnsname.FromWire(string(b))
		return append(dst, name...)
	case oneString, maybeString:
		return appendQuoted(dst, b[1:])
	case longString:
		return appendQuoted(dst, b)
	case tag:
		return append(dst, b[1:]...)
	case hexData:
		return hex.AppendEncode(dst, b)
	case base64Data, maybeBase64:
		return base64.StdEncoding.AppendEncode(dst, b)
	case salt:
		if len(b) == 1 {
			return append(dst, '-')
		}
		return hex.AppendEncode(dst, b[1:])
	case hashedName:
		return base32Hex.AppendEncode(dst, b[1:])
	case eui48, eui64:
		return appendHexGroups(dst, b, '-', 1)
	case locator64:
		return appendHexGroups(dst, b, ':', 2)
	case relayType:
		return append(dst, fmt.Sprintf("%d %d", b[0]>>7, b[0]&0x7f)...)
	case noGateway, badGateway:
		return append(dst, '.')
	case hostIdentity:
		key := 4 + int(b[0])
		dst = append(strconv.AppendUint(dst, uint64(b[1]), 10), ' ')
		dst = append(hex.AppendEncode(dst, b[4:key]), ' ')
		return base64.StdEncoding.AppendEncode(dst, b[key:])
	case location:
		return append(dst, formatLocation(b)...)
	case timestamp:
		return time.Unix(int64(bigEndian(b)), 0).UTC().AppendFormat(dst, timeLayout)
	case recordType:
		return appendType(dst, uint16(bigEndian(b)))
	}
	return strconv.AppendUint(dst, bigEndian(b), 10)
}

func (k kind) appendItem(dst, item []byte) []byte {
	switch k {
	case manyStrings:
		return appendQuoted(append(dst, ' '), item[1:])
	case domains:
		name, _, _ := dnsname.FromWire(string(item))
		return append(append(dst, ' '), name...)
	case typeBitmap:
		return appendTypes(dst, int(item[0])<<8, item[2:])
	case prefixes:
		return appendPrefix(append(dst, ' '), item)
	}
	return appendSvcParam(append(dst, ' '), uint16(bigEndian(item[:2])), item[4:])
}

func appendHexGroups(dst, b []byte, separator byte, width int) []byte {
	for group := range slices.Chunk(b, width) {
		dst = append(hex.AppendEncode(dst, group), separator)
	}
	return dst[:len(dst)-1]
}

func bigEndian(b []byte) (n uint64) {
	for _, c := range b {
		n = n<<8 | uint64(c)
	}
	return n
}
