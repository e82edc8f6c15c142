package changeset

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset/internal/dnsname"
	"github.com/dnsbatch/dnsbatch/changeset/internal/rdata"
)

// An RRSet is an immutable record set in canonical form: its values are
// sorted, distinct and independent of how they were spelled. Compare sets with
// [RRSet.Equal]. The zero RRSet stands for no set.
type RRSet struct {
	_    [0]func() // == would compare the extra pointers
	name Name
	// rdata has each value in wire form behind a two-byte length.
	rdata string
	extra *extra
	ttl   uint32
	typ   Type
}

// lengthSize is the size of the length before each value in RRSet.rdata.
const lengthSize = 2

// extra has what most sets lack, to keep them small.
type extra struct {
	setID    string
	attrs    map[string]string
	unparsed []string // values that a server listed and that did not parse
	observed Observation
	gaps     *Gaps
}

// extras returns a copy of the set's extra fields, which are zero if it has none.
func (s RRSet) extras() extra {
	if s.extra == nil {
		return extra{}
	}
	return *s.extra
}

// IsZero reports whether s is the zero RRSet.
func (s RRSet) IsZero() bool { return s.name.IsZero() }

// Key returns the set's name, type and set identifier.
func (s RRSet) Key() Key {
	if s.extra == nil {
		return Key{Name: s.name, Type: s.typ}
	}
	return Key{s.name, s.typ, s.extra.setID}
}

// TTL returns the set's time to live in seconds.
func (s RRSet) TTL() uint32 { return s.ttl }

// Values returns the values in zone-file syntax.
func (s RRSet) Values() []string {
	var values []string
	for wire := range s.RData() {
		values = append(values, rdata.Format(uint16(s.typ), wire))
	}
	return append(values, s.extras().unparsed...)
}

// Texts is the inverse of [Text]: it returns each value of a TXT or SPF set as
// raw text, its strings joined. For other types it returns nil.
func (s RRSet) Texts() []string {
	if s.typ != TXT && s.typ != SPF {
		return nil
	}
	var texts []string
	for wire := range s.RData() {
		texts = append(texts, rdata.JoinText(wire))
	}
	return texts
}

// RData yields the bytes of each value in uncompressed wire form, with names
// in lower case. It leaves out observed values that did not parse.
func (s RRSet) RData() iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := s.rdata; rest != ""; {
			end := lengthSize + int(rest[0])<<8 + int(rest[1])
			if !yield(rest[lengthSize:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

// Attrs returns a copy of the set's provider attributes, or nil.
func (s RRSet) Attrs() map[string]string { return maps.Clone(s.extras().attrs) }

// Spec returns a description of s to alter and pass to [FromSpec].
func (s RRSet) Spec() Spec {
	return Spec{Name: s.name.text, Type: s.typ, SetID: s.extras().setID, TTL: s.ttl, Values: s.Values(), Attrs: s.Attrs()}
}

// Equal reports whether the sets mean the same. It ignores their [Observation], but
// for MixedTTLs.
func (s RRSet) Equal(other RRSet) bool { return s.equal(&other) }

func (s *RRSet) equal(other *RRSet) bool {
	if s.ttl != other.ttl || s.typ != other.typ || s.rdata != other.rdata || s.name != other.name {
		return false
	}
	if s.extra == other.extra {
		return true
	}
	a, b := s.extras(), other.extras()
	return a.setID == b.setID && maps.Equal(a.attrs, b.attrs) && slices.Equal(a.unparsed, b.unparsed) &&
		a.observed.MixedTTLs == b.observed.MixedTTLs
}

// isAlias reports whether the set answers with another's values.
func (s *RRSet) isAlias() bool { return s.rdata == "" || s.dependsOn() != nil }

// sameShape reports whether the sets have the same TTL and attributes.
func (s *RRSet) sameShape(other *RRSet) bool {
	return s.ttl == other.ttl && maps.Equal(s.extras().attrs, other.extras().attrs)
}

// String describes the set on one line that has no control characters.
func (s RRSet) String() string {
	if s.IsZero() {
		return "no set"
	}
	return fmt.Sprintf("%s %d %s", s.Key(), s.ttl, strings.Join(s.contents(), ", "))
}

// contents lists the values and attributes for display.
func (s RRSet) contents() []string {
	if s.hasSecret() {
		return []string{"(a TSIG secret)"}
	}
	lines := s.Values()
	for i, value := range lines {
		lines[i] = printable(value)
	}
	attrs := s.extras().attrs
	if attrs == nil {
		return lines
	}
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		lines = append(lines, printable(name)+"="+printable(attrs[name]))
	}
	return lines
}

// printable quotes text that could upset a terminal.
func printable(text string) string {
	if strings.ToValidUTF8(text, "") != text || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

// Hosts returns the names that an NS or MX set points to, and nil for other
// types. Servers expect these names to have addresses.
func (s RRSet) Hosts() []Name {
	if s.typ != NS && s.typ != MX {
		return nil
	}
	var hosts []Name
	for wire := range s.RData() {
		if s.typ == MX && len(wire) >= 2 {
			wire = wire[2:]
		}
		if text, _, err := dnsname.FromWire(wire); err == nil {
			hosts = append(hosts, Name{text})
		}
	}
	return hosts
}

// inherit returns s with those attributes of live that it lacks and keep selects.
func (s RRSet) inherit(live RRSet, keep func(string) bool) RRSet {
	e := s.extras()
	e.attrs = maps.Clone(e.attrs)
	for name, value := range live.extras().attrs {
		if _, stated := e.attrs[name]; stated || !keep(name) {
			continue
		}
		if e.attrs == nil {
			e.attrs = map[string]string{}
		}
		e.attrs[name] = value
	}
	s.extra = &e
	return s
}
