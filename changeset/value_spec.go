package changeset

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/dnsbatch/dnsbatch/changeset/internal/rdata"
)

// A Spec describes a record set in full, for [FromSpec].
type Spec struct {
	// Name is absolute, with or without its final dot.
	Name string
	// Type is required.
	Type Type
	// SetID tells apart the routed sets of one name and type.
	SetID string
	// TTL is in seconds. Zero is a TTL like any other.
	TTL uint32
	// Values are in zone-file syntax. Names in them are absolute, with or
	// without a final dot.
	Values []string
	// RData has further values, in uncompressed wire form.
	RData [][]byte
	// Attrs are provider fields, which this package compares and copies without
	// interpreting. Backends have typed helpers that fill them in.
	Attrs map[string]string
}

// New makes a record set from values in zone-file syntax, such as
// "10 mail.example.com" for an MX. A TXT value needs its quotes here; [Text]
// takes raw text.
func New(name string, t Type, ttl uint32, values ...string) (RRSet, error) {
	return FromSpec(Spec{Name: name, Type: t, TTL: ttl, Values: values})
}

// Text makes a TXT set with one value for each raw text. It does all quoting
// and escaping, and cuts long texts into strings of 255 bytes.
func Text(name string, ttl uint32, texts ...string) (RRSet, error) {
	spec := Spec{Name: name, Type: TXT, TTL: ttl}
	for _, text := range texts {
		spec.RData = append(spec.RData, rdata.AppendText(nil, text))
	}
	return FromSpec(spec)
}

// Must returns set, and panics if err is not nil. It is for constants and tests.
func Must(set RRSet, err error) RRSet {
	if err != nil {
		panic(err)
	}
	return set
}

// FromSpec validates spec and makes the set that it describes. A set needs at
// least one value, unless it has attributes, as an alias does.
func FromSpec(spec Spec) (RRSet, error) {
	set, err := spec.parse()
	if err == nil {
		err = spec.check(set)
	}
	if err != nil {
		return RRSet{}, err
	}
	return set, nil
}

// parse reads the name and the values.
func (spec *Spec) parse() (RRSet, error) {
	name, err := ParseName(spec.Name)
	if err != nil {
		return RRSet{}, err
	}
	set := spec.withoutValues(name)
	set.rdata, err = spec.packValues(func(value string, err error) error {
		return fmt.Errorf("%s: value %s: %w", set.Key(), excerpt(value), err)
	})
	return set, err
}

// check refuses a set that parsed, but that we would not write.
func (spec *Spec) check(set RRSet) error {
	if err := cmp.Or(spec.checkQuoted(), set.validate()); err != nil {
		return fmt.Errorf("%s: %w", set.Key(), err)
	}
	return nil
}

// checkQuoted refuses raw text such as `v=spf1 -all`, which zone-file syntax
// would read as two strings with no space between them.
func (spec *Spec) checkQuoted() error {
	if spec.Type != TXT && spec.Type != SPF {
		return nil
	}
	for _, value := range spec.Values {
		if rdata.IsUnquotedText(value) {
			return fmt.Errorf("value %s: it would lose its spaces or quotes; quote it, or use Text", excerpt(value))
		}
	}
	return nil
}

// withoutValues returns the set that spec describes, but for its values.
func (spec *Spec) withoutValues(name Name) RRSet {
	set := RRSet{name: name, typ: spec.Type, ttl: spec.TTL}
	if spec.SetID != "" || len(spec.Attrs) > 0 {
		set.extra = &extra{setID: spec.SetID}
		if len(spec.Attrs) > 0 {
			set.extra.attrs = maps.Clone(spec.Attrs)
		}
	}
	return set
}

func (s *RRSet) validate() error {
	values := 0
	for range s.RData() {
		values++
	}
	switch {
	case !s.typ.isData():
		return errors.New("not a type that a zone can hold")
	case s.ttl > math.MaxInt32: // RFC 2181, 8
		return fmt.Errorf("TTL %d is above the maximum of %d", s.ttl, math.MaxInt32)
	case values > 1 && (s.typ == CNAME || s.typ == DNAME || s.typ == SOA):
		return fmt.Errorf("%d values, but a %s set takes one", values, s.typ)
	case values == 0 && len(s.extras().attrs) == 0:
		return errors.New("no values")
	case s.hasSecret():
		return errors.New("its algorithm is an HMAC, so it is a TSIG secret, which must not be published")
	}
	return s.checkUTF8()
}

// hasSecret reports a key record with one of the numbers that BIND gives the HMAC algorithms.
// dnssec-keygen used to write TSIG keys so, in files that look like zone files.
func (s *RRSet) hasSecret() bool {
	const key, dnskey, algorithmAt = 25, 48, 3
	if s.typ != key && s.typ != dnskey {
		return false
	}
	for wire := range s.RData() {
		if len(wire) > algorithmAt && slices.Contains([]byte{157, 161, 162, 163, 164, 165}, wire[algorithmAt]) {
			return true
		}
	}
	return false
}

// checkUTF8 refuses the text that JSON cannot carry.
func (s *RRSet) checkUTF8() error {
	if s.extra == nil {
		return nil
	}
	if !utf8.ValidString(s.extra.setID) {
		return errors.New("the set identifier is not UTF-8")
	}
	for name, value := range s.extra.attrs {
		if name == "" || !utf8.ValidString(name) || !utf8.ValidString(value) {
			return fmt.Errorf("attribute %q=%q is unnamed or not UTF-8", name, value)
		}
	}
	return nil
}

// packValues returns the values in the form of RRSet.rdata. It stops at a bad
// value if onBad returns an error, and otherwise leaves the value out.
func (spec *Spec) packValues(onBad func(value string, err error) error) (string, error) {
	var stack [256]byte // enough for most sets, which are then allocated only once
	packed := stack[:0]
	var previous []byte
	sorted := true
	for i := range len(spec.Values) + len(spec.RData) {
		start := len(packed)
		grown, bad := spec.appendValue(append(packed, 0, 0), i)
		if bad != nil {
			if err := onBad(spec.valueText(i), bad); err != nil {
				return "", err
			}
			continue
		}
		packed = grown
		value := packed[start+lengthSize:]
		binary.BigEndian.PutUint16(packed[start:], uint16(len(value)))
		if start > 0 && bytes.Compare(previous, value) >= 0 {
			sorted = false
		}
		previous = value
	}
	if sorted {
		return string(packed), nil
	}
	return sortValues(string(packed)), nil
}

// appendValue counts through Values and then RData.
func (spec *Spec) appendValue(dst []byte, i int) ([]byte, error) {
	if i < len(spec.Values) {
		return rdata.ParseWith(dst, uint16(spec.Type), spec.Values[i], ".", func(word string, _ uint16) (string, error) { return parseAbsolute(word) })
	}
	wire := spec.RData[i-len(spec.Values)]
	if len(wire) > math.MaxUint16 {
		return nil, fmt.Errorf("%d bytes, but a value holds at most %d", len(wire), math.MaxUint16)
	}
	return rdata.Canonical(dst, uint16(spec.Type), wire)
}

func (spec *Spec) valueText(i int) string {
	if i < len(spec.Values) {
		return spec.Values[i]
	}
	wire := spec.RData[i-len(spec.Values)]
	return fmt.Sprintf(`\# %d %x`, len(wire), wire)
}

func sortValues(packed string) string {
	values := make([]string, 0, 16)
	for wire := range (RRSet{rdata: packed}).RData() {
		values = append(values, wire)
	}
	slices.Sort(values)
	var stack [256]byte
	out := stack[:0]
	for _, wire := range slices.Compact(values) {
		out = append(binary.BigEndian.AppendUint16(out, uint16(len(wire))), wire...)
	}
	return string(out)
}

// excerpt quotes enough of a value to recognise it.
func excerpt(value string) string {
	const most = 80
	if len(value) > most {
		return fmt.Sprintf("%q...", value[:most])
	}
	return fmt.Sprintf("%q", value)
}
