package rfc2136test

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/miekg/dns"
)

const headerSize = 12

// request is a parsed message. In an UPDATE, the answer section holds the
// prerequisites and the authority section the updates.
type request struct {
	msg               dns.Msg
	op                Op
	size              int
	name              string // of the question, canonical
	answer, authority []record
}

func parseRequest(wire []byte) (*request, error) {
	req := &request{size: len(wire)}
	m := &req.msg
	if err := m.Unpack(wire); err != nil {
		return nil, err
	}
	// miekg forgives counts that promise more than the message holds.
	for i, n := range []int{len(m.Question), len(m.Answer), len(m.Ns), len(m.Extra)} {
		if int(binary.BigEndian.Uint16(wire[4+2*i:])) != n {
			return nil, errors.New("wrong section count")
		}
	}
	if len(m.Question) != 1 {
		return nil, errors.New("not one question")
	}
	if i := slices.IndexFunc(m.Extra, isTSIG); i >= 0 && i != len(m.Extra)-1 {
		return nil, errors.New("TSIG is not last")
	}

	name, off, err := dns.UnpackDomainName(wire, headerSize)
	if err != nil {
		return nil, err
	}
	off += 4 // type and class
	records := make([]record, len(m.Answer)+len(m.Ns))
	for i := range records {
		if records[i], off, err = unpackRecord(wire, off); err != nil {
			return nil, err
		}
	}
	req.name = dns.CanonicalName(name)
	req.answer, req.authority = records[:len(m.Answer)], records[len(m.Answer):]
	req.op = classify(m)
	return req, nil
}

func isTSIG(rr dns.RR) bool { return rr.Header().Rrtype == dns.TypeTSIG }

func classify(m *dns.Msg) Op {
	switch {
	case m.Opcode == dns.OpcodeUpdate && len(m.Ns) > 0:
		return Update
	case m.Opcode == dns.OpcodeUpdate:
		return Probe
	case m.Question[0].Qtype == dns.TypeAXFR:
		return AXFR
	case m.Question[0].Qtype == dns.TypeIXFR:
		return IXFR
	}
	return Query
}

func (req *request) isUpdate() bool   { return req.op == Update || req.op == Probe }
func (req *request) isTransfer() bool { return req.op == AXFR || req.op == IXFR }

func (req *request) describe() Request {
	return Request{Op: req.op, Size: req.size, Names: req.names()}
}

func (req *request) names() []string {
	if !req.isUpdate() {
		return []string{req.name}
	}
	var names []string
	for _, r := range slices.Concat(req.answer, req.authority) {
		names = append(names, r.name)
	}
	return sortedSet(names)
}

// formatError is the reply to a message of which only the header can be read.
func formatError(wire []byte) []byte {
	const qr, opcodeMask = 0x80, 0x78
	reply := make([]byte, headerSize)
	copy(reply, wire[:2])
	reply[2], reply[3] = qr|wire[2]&opcodeMask, dns.RcodeFormatError
	return reply
}
