package rfc2136

import (
	"encoding/binary"
	"slices"
	"strings"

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
	pointerMark  = 0xC000
	pointerReach = 0x4000

	additionalCountAt = 10
)

// A message is a request whose exact size is known at every step.
//
// Its two sections grow in turn, which moves the second. So only names in the
// first are targets for compression. Little is lost, as nearly every name in
// an UPDATE has a prerequisite.
type message struct {
	// head is the header, the question and the first section; tail is the second.
	head, tail           []byte
	headCount, tailCount uint16
	offsets              map[changeset.Name]uint16
	lastName             changeset.Name
	lastForm             []byte
}

func newMessage(opcode int, name changeset.Name, t uint16) *message {
	m := &message{head: make([]byte, headerSize, 512), offsets: map[changeset.Name]uint16{}}
	m.head[2] = byte(opcode << 3)
	m.head[5] = 1 // one question
	m.head = binary.BigEndian.AppendUint16(m.compress(m.head, name, true), t)
	m.head = binary.BigEndian.AppendUint16(m.head, dns.ClassINET)
	return m
}

func (m *message) size() int { return len(m.head) + len(m.tail) }

// bytes returns the message with a fresh ID.
func (m *message) bytes() []byte {
	b := slices.Concat(m.head, m.tail)
	binary.BigEndian.PutUint16(b, dns.Id())
	binary.BigEndian.PutUint16(b[6:], m.headCount)
	binary.BigEndian.PutUint16(b[8:], m.tailCount)
	return b
}

// require adds a record to the first section, an UPDATE's prerequisites.
func (m *message) require(name changeset.Name, t changeset.Type, class uint16, rdata string) {
	m.head = appendRecord(m.compress(m.head, name, true), uint16(t), class, 0, rdata)
	m.headCount++
}

// change adds a record to the second section, an UPDATE's updates.
func (m *message) change(name changeset.Name, t changeset.Type, class uint16, ttl uint32, rdata string) {
	m.tail = appendRecord(m.compress(m.tail, name, false), uint16(t), class, ttl, rdata)
	m.tailCount++
}

func (m *message) compress(dst []byte, name changeset.Name, isTarget bool) []byte {
	// A name's records come in a row, and once it is written the next has
	// nothing new to point to.
	if name != m.lastName {
		written := m.writeName(dst, name, isTarget)
		m.lastName, m.lastForm = name, m.writeName(m.lastForm[:0], name, false)
		return written
	}
	return append(dst, m.lastForm...)
}

func (m *message) writeName(dst []byte, name changeset.Name, isTarget bool) []byte {
	for ; len(name.String()) > len("."); name = name.Parent() {
		if offset, ok := m.offsets[name]; ok {
			return binary.BigEndian.AppendUint16(dst, pointerMark|offset)
		}
		if isTarget && len(dst) < pointerReach {
			m.offsets[name] = uint16(len(dst))
		}
		label, _, _ := strings.Cut(name.String(), ".")
		if strings.Contains(label, `\`) {
			wire := appendName(nil, name)
			label = string(wire[1:][:wire[0]])
		}
		dst = append(append(dst, byte(len(label))), label...)
	}
	return append(dst, 0)
}

// appendName appends a name without compression. One that was observed
// malformed, which no plan writes, becomes the root.
func appendName(dst []byte, name changeset.Name) []byte {
	start := len(dst)
	dst = slices.Grow(dst, maxNameSize+1)
	end, err := dns.PackDomainName(name.String(), dst[:cap(dst)], start, nil, false)
	if err != nil || end == start {
		return append(dst, 0)
	}
	return dst[:end]
}

func appendRecord(dst []byte, t, class uint16, ttl uint32, rdata string) []byte {
	dst = binary.BigEndian.AppendUint16(dst, t)
	dst = binary.BigEndian.AppendUint16(dst, class)
	return appendSized(binary.BigEndian.AppendUint32(dst, ttl), rdata)
}

func appendSized[Bytes string | []byte](dst []byte, data Bytes) []byte {
	return append(binary.BigEndian.AppendUint16(dst, uint16(len(data))), data...)
}
