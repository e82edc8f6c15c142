package rfc2136

import (
	"encoding/hex"
	"slices"

	"github.com/miekg/dns"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// Sizes and offsets in a message (RFC 1035, 4.1).
const (
	headerSize   = 12
	questionSize = 4  // after the name
	recordSize   = 10 // between the name and the RDATA
	pointerSize  = 2
	maxNameSize  = 255
	// pointerReach is the first offset that a compressed name cannot point to.
	pointerReach = 0x4000
)

// A message is an UPDATE whose size is known while it grows.
//
// Its two sections grow in turn, and each prerequisite moves all the updates. So
// the size counts on compression only against the names of prerequisites. Nearly
// every name has one, and the size is then exact. It is never too low.
type message struct {
	zone                   changeset.Name
	prerequisites, updates []dns.RFC3597
	// lastPrerequisites follow the others, and are sized as the updates are.
	lastPrerequisites []dns.RFC3597
	// isOnlyMeasured spares a message that will not be sent from keeping its entries.
	isOnlyMeasured bool
	// prerequisitesEnd is the offset at which the rest starts.
	prerequisitesEnd, restSize int

	// Names are packed into scratch, only to learn their compressed size.
	scratch     []byte
	compression map[string]int
	// last is the name of the latest entry. Most names have several entries in a row.
	last packedName
}

type packedName struct {
	name changeset.Name
	// size is what it takes from now on, unless it is yet put within reach of a pointer.
	size int
}

// An entry is a record of an UPDATE. Its class says what it means.
type entry struct {
	name  changeset.Name
	typ   changeset.Type
	class uint16
	ttl   uint32
	rdata string
}

// record gives miekg/dns the value in the form of RFC 3597, so that it sends the bytes
// as they are.
func (e entry) record() dns.RFC3597 {
	return dns.RFC3597{
		Hdr:   dns.RR_Header{Name: e.name.String(), Rrtype: uint16(e.typ), Class: e.class, Ttl: e.ttl},
		Rdata: hex.EncodeToString([]byte(e.rdata)),
	}
}

func newMessage(zone changeset.Name) *message {
	m := &message{zone: zone, scratch: make([]byte, pointerReach+maxNameSize+1), compression: map[string]int{}}
	m.prerequisitesEnd = headerSize + m.nameSize(zone, headerSize) + questionSize
	return m
}

// reserve makes room for that many groups. Most have two entries or fewer in each section.
func (m *message) reserve(groups int) {
	m.prerequisites = slices.Grow(m.prerequisites, 2*groups)
	m.updates = slices.Grow(m.updates, 2*groups)
}

func (m *message) size() int { return m.prerequisitesEnd + m.restSize }

func (m *message) require(e entry) {
	if !m.isOnlyMeasured {
		m.prerequisites = append(m.prerequisites, e.record())
	}
	m.prerequisitesEnd += m.nameSize(e.name, m.prerequisitesEnd) + recordSize + len(e.rdata)
}

func (m *message) perform(e entry) { m.addToRest(&m.updates, e) }

func (m *message) addToRest(records *[]dns.RFC3597, e entry) {
	if !m.isOnlyMeasured {
		*records = append(*records, e.record())
	}
	m.restSize += m.nameSize(e.name, pointerReach) + recordSize + len(e.rdata)
}

// nameSize returns the size of name at offset, and lets later names point to it if
// that is within reach.
func (m *message) nameSize(name changeset.Name, offset int) int {
	offset = min(offset, pointerReach)
	if name == m.last.name && (offset == pointerReach || m.last.size == pointerSize) {
		return m.last.size
	}
	end, err := dns.PackDomainName(name.String(), m.scratch, offset, m.compression, true)
	if err != nil {
		return maxNameSize // packing the message reports the error
	}
	size := end - offset
	m.last = packedName{name, size}
	if offset < pointerReach {
		m.last.size = min(size, pointerSize)
	}
	return size
}

// build returns the message with a fresh ID.
func (m *message) build() *dns.Msg {
	msg := new(dns.Msg).SetUpdate(m.zone.String())
	msg.Compress = true
	msg.Answer = append(pointersTo(m.prerequisites), pointersTo(m.lastPrerequisites)...)
	msg.Ns = pointersTo(m.updates)
	return msg
}

func pointersTo(records []dns.RFC3597) []dns.RR {
	pointers := make([]dns.RR, len(records))
	for i := range records {
		pointers[i] = &records[i]
	}
	return pointers
}

// The forms below are those of RFC 2136, 2.4 and 2.5.

func (m *message) requireValue(name changeset.Name, t changeset.Type, rdata string) {
	m.require(entry{name: name, typ: t, class: dns.ClassINET, rdata: rdata})
}

func (m *message) requirePresent(name changeset.Name, t changeset.Type) {
	m.require(entry{name: name, typ: t, class: dns.ClassANY})
}

func (m *message) requireAbsent(name changeset.Name, t changeset.Type) {
	m.require(entry{name: name, typ: t, class: dns.ClassNONE})
}

// requireAbsentLast is for a long list, which would put the names that follow it out of
// a pointer's reach.
func (m *message) requireAbsentLast(name changeset.Name, t changeset.Type) {
	m.addToRest(&m.lastPrerequisites, entry{name: name, typ: t, class: dns.ClassNONE})
}

func (m *message) addValue(name changeset.Name, t changeset.Type, ttl uint32, rdata string) {
	m.perform(entry{name: name, typ: t, class: dns.ClassINET, ttl: ttl, rdata: rdata})
}

func (m *message) deleteValue(name changeset.Name, t changeset.Type, rdata string) {
	m.perform(entry{name: name, typ: t, class: dns.ClassNONE, rdata: rdata})
}

func (m *message) deleteSet(name changeset.Name, t changeset.Type) {
	m.perform(entry{name: name, typ: t, class: dns.ClassANY})
}
