package rfc2136

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/miekg/dns"
)

// A reply is a message from the server. Its RDATA stays in wire form, so that
// a record that miekg/dns cannot parse, or would alter, comes through as it is.
type reply struct {
	raw               []byte
	rcode             int
	authoritative     bool
	answer, authority []record

	tsig           *dns.TSIG
	tsigAt         int
	mac, otherData []byte
}

type record struct {
	Name  string // in lower case
	Type  uint16
	TTL   uint32
	RData []byte // uncompressed
}

var errShortReply = errors.New("it is cut short")

func parseReply(raw, request []byte) (*reply, error) {
	const isResponse, isAuthoritative, isTruncated, opcodeBits, rcodeBits = 0x80, 0x04, 0x02, 0x78, 0x0F
	switch {
	case len(raw) < headerSize || raw[2]&isTruncated != 0:
		return nil, errShortReply
	case [2]byte(raw) != [2]byte(request) || raw[2]&isResponse == 0 || raw[2]&opcodeBits != request[2]&opcodeBits:
		return nil, errors.New("it does not answer our request")
	}
	r := &reply{raw: raw, rcode: int(raw[3] & rcodeBits), authoritative: raw[2]&isAuthoritative != 0}
	count := func(section int) int { return int(binary.BigEndian.Uint16(raw[4+2*section:])) }
	offset := headerSize
	for range count(0) {
		_, end, err := dns.UnpackDomainName(raw, offset)
		if err != nil {
			return nil, err
		}
		offset = end + questionSize
	}
	var additional []record
	for section, records := range []*[]record{&r.answer, &r.authority, &additional} {
		for range count(section + 1) {
			rec, end, err := parseRecord(raw, offset)
			if err != nil {
				return nil, err
			}
			*records, r.tsigAt, offset = append(*records, rec), offset, end
		}
	}
	if n := len(additional); n > 0 && additional[n-1].Type == dns.TypeTSIG {
		return r, r.parseTSIG()
	}
	return r, nil
}

func (r *reply) parseTSIG() error {
	rr, _, err := dns.UnpackRR(r.raw, r.tsigAt)
	if err != nil {
		return fmt.Errorf("its TSIG: %w", err)
	}
	if r.tsig, _ = rr.(*dns.TSIG); r.tsig != nil {
		// miekg/dns has just put both into hexadecimal.
		r.mac, _ = hex.DecodeString(r.tsig.MAC)
		r.otherData, _ = hex.DecodeString(r.tsig.OtherData)
	}
	return nil
}

func parseRecord(raw []byte, offset int) (rec record, end int, err error) {
	name, offset, err := dns.UnpackDomainName(raw, offset)
	if err != nil {
		return record{}, 0, err
	}
	start := offset + recordSize
	if start > len(raw) {
		return record{}, 0, errShortReply
	}
	if end = start + int(binary.BigEndian.Uint16(raw[start-2:])); end > len(raw) {
		return record{}, 0, errShortReply
	}
	rec = record{Name: lowerASCII(name), Type: binary.BigEndian.Uint16(raw[offset:]), TTL: binary.BigEndian.Uint32(raw[offset+4:])}
	rec.RData = decompress(raw[:end], start, rec.Type)
	return rec, end, nil
}

// decompress returns the RDATA that starts at start and ends raw. If its names
// do not parse, it returns it as it came, and the set is then read-only.
func decompress(raw []byte, start int, t uint16) []byte {
	skip, names := nameFields(t, raw[start:])
	if names == 0 || start+skip > len(raw) {
		return raw[start:]
	}
	offset := start + skip
	rdata := append([]byte(nil), raw[start:offset]...)
	var wire [maxNameSize + 1]byte
	for range names {
		name, end, err := dns.UnpackDomainName(raw, offset)
		if err != nil {
			return raw[start:]
		}
		n, err := dns.PackDomainName(name, wire[:], 0, nil, false)
		if err != nil {
			return raw[start:]
		}
		rdata, offset = append(rdata, wire[:n]...), end
	}
	return append(rdata, raw[offset:]...)
}

// nameFields locates the names that a server may compress (RFC 3597, 4).
func nameFields(t uint16, rdata []byte) (skip, names int) {
	switch t {
	case dns.TypeNS, dns.TypeCNAME, dns.TypePTR, dns.TypeDNAME, dns.TypeMD, dns.TypeMF, dns.TypeMB, dns.TypeMG, dns.TypeMR, dns.TypeNXT:
		return 0, 1
	case dns.TypeSOA, dns.TypeMINFO, dns.TypeRP:
		return 0, 2
	case dns.TypeMX, dns.TypeAFSDB, dns.TypeRT, dns.TypeKX:
		return 2, 1
	case dns.TypePX:
		return 2, 2
	case dns.TypeSRV:
		return 6, 1
	case dns.TypeSIG:
		return 18, 1
	case dns.TypeNAPTR:
		skip = 4
		for strings := 3; strings > 0 && skip < len(rdata); strings-- {
			skip += 1 + int(rdata[skip])
		}
		return skip, 1
	}
	return 0, 0
}
