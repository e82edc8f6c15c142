package rfc2136

// We parse replies ourselves, and keep RDATA in wire form. miekg/dns fails a whole
// message on one odd record, such as an HTTPS with a cut target, so that record
// would make a zone unreadable. It also changes the backslashes in a CAA value,
// which then matches no prerequisite.

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/miekg/dns"
)

// A reply is a message from the server.
type reply struct {
	raw               []byte
	rcode             int
	authoritative     bool
	answer, authority []record

	tsig           *dns.TSIG
	tsigAt         int // the offset of the last record
	mac, otherData []byte
}

type record struct {
	Name  string // in lower case
	Type  uint16
	TTL   uint32
	RData []byte // uncompressed
}

var errShortReply = errors.New("it is cut short")

// The bits of a header's flags (RFC 1035, 4.1.1).
const (
	flagResponse      = 1 << 15
	flagAuthoritative = 1 << 10
	flagTruncated     = 1 << 9
	opcodeShift       = 11
	fourBits          = 0xF
)

func parseReply(raw []byte, request *dns.Msg) (*reply, error) {
	var header dns.Header
	if _, err := binary.Decode(raw, binary.BigEndian, &header); err != nil || header.Bits&flagTruncated != 0 {
		return nil, errShortReply
	}
	opcode := int(header.Bits >> opcodeShift & fourBits)
	if header.Id != request.Id || header.Bits&flagResponse == 0 || opcode != request.Opcode {
		return nil, errors.New("it does not answer our request")
	}
	offset := headerSize
	for range header.Qdcount {
		_, end, err := dns.UnpackDomainName(raw, offset)
		if err != nil {
			return nil, err
		}
		offset = end + questionSize
	}

	r := &reply{raw: raw, rcode: int(header.Bits & fourBits), authoritative: header.Bits&flagAuthoritative != 0}
	authorityAt := int(header.Ancount)
	additionalAt := authorityAt + int(header.Nscount)
	var records []record
	for range additionalAt + int(header.Arcount) {
		rec, end, err := parseRecord(raw, offset)
		if err != nil {
			return nil, err
		}
		records = append(records, rec)
		r.tsigAt = offset
		offset = end
	}
	r.answer = records[:authorityAt]
	r.authority = records[authorityAt:additionalAt]
	if header.Arcount > 0 && records[len(records)-1].Type == dns.TypeTSIG {
		return r, r.parseTSIG()
	}
	return r, nil
}

func (r *reply) parseTSIG() error {
	rr, _, err := dns.UnpackRR(r.raw, r.tsigAt)
	if err != nil {
		return fmt.Errorf("its TSIG: %w", err)
	}
	if tsig, ok := rr.(*dns.TSIG); ok {
		r.tsig = tsig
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
	end = start + int(binary.BigEndian.Uint16(raw[start-2:]))
	if end > len(raw) {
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
		rdata = append(rdata, wire[:n]...)
		offset = end
	}
	return append(rdata, raw[offset:]...)
}

// nameFields locates the names that a server may compress: how many bytes come
// before them, and how many they are. RFC 3597, 4, closes this list, so a new type
// never belongs here.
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
