package rfc2136test

import (
	"encoding/hex"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/miekg/dns"
)

const defaultTTL = 300

// record is a resource record in wire form. The server hands back the bytes
// that it was given, which a trip through miekg's structs does not always do.
type record struct {
	name         string // canonical
	rtype, class uint16
	ttl          uint32
	data         string // RDATA, uncompressed
	id           string // data with its names in lower case, for comparing
}

// unpackRecord reads the record at msg[off:] and returns the offset after it.
func unpackRecord(msg []byte, off int) (record, int, error) {
	if off >= len(msg) {
		return record{}, 0, errors.New("missing record")
	}
	rr, end, err := dns.UnpackRR(msg, off)
	if err != nil {
		return record{}, 0, err
	}
	h := rr.Header()
	r := record{name: dns.CanonicalName(h.Name), rtype: h.Rrtype, class: h.Class, ttl: h.Ttl}
	r.data = string(msg[end-int(h.Rdlength) : end])
	r.id = r.data
	names := nameFields(rr)
	if r.data == "" || len(names) == 0 {
		return r, end, nil
	}
	// The names may point elsewhere in msg, so this RDATA has to be rebuilt.
	if slices.ContainsFunc(names, func(v reflect.Value) bool { return v.String() == "" }) {
		return record{}, 0, errors.New("truncated RDATA")
	}
	if r.data, err = packData(rr); err != nil {
		return record{}, 0, err
	}
	lowerNames(rr)
	r.id, err = packData(rr)
	return r, end, err
}

func packRR(rr dns.RR) ([]byte, error) {
	buf := make([]byte, dns.Len(rr)+1) // a final empty string needs the spare byte
	n, err := dns.PackRR(rr, buf, 0, nil, false)
	if err != nil {
		return nil, err
	}
	return buf[:n], nil
}

func packData(rr dns.RR) (string, error) {
	wire, err := packRR(rr)
	if err != nil {
		return "", err
	}
	return string(wire[len(wire)-int(rr.Header().Rdlength):]), nil
}

// nameFields finds the domain names in rr's RDATA by miekg's struct tags, which
// saves keeping a list of types.
func nameFields(rr dns.RR) []reflect.Value {
	var names []reflect.Value
	v := reflect.ValueOf(rr).Elem()
	for v.Type().Field(0).Anonymous { // HTTPS embeds SVCB, and so on
		v = v.Field(0)
	}
	for i := range v.NumField() {
		f, tag := v.Field(i), v.Type().Field(i).Tag.Get("dns")
		switch {
		case tag == "domain-name" && f.Kind() == reflect.Slice:
			for j := range f.Len() {
				names = append(names, f.Index(j))
			}
		case tag == "domain-name", tag == "cdomain-name":
			names = append(names, f)
		case (tag == "ipsechost" || tag == "amtrelayhost") && f.String() != "":
			names = append(names, f)
		}
	}
	return names
}

func lowerNames(rr dns.RR) {
	for _, name := range nameFields(rr) {
		name.SetString(strings.ToLower(name.String()))
	}
}

// isMeta reports whether a type belongs to messages and never to zones.
func isMeta(rtype uint16) bool {
	return rtype == dns.TypeNone || rtype == dns.TypeOPT || (rtype >= 128 && rtype <= 255)
}

// storable reports whether a zone can hold r.
func (r record) storable() bool {
	_, known := dns.TypeToRR[r.rtype]
	mayBeEmpty := !known || r.rtype == dns.TypeNULL || r.rtype == dns.TypeAPL
	return r.class == dns.ClassINET && !isMeta(r.rtype) && (r.data != "" || mayBeEmpty)
}

// size returns r's length on the wire, at most.
func (r record) size() int { return len(r.name) + 1 + 10 + len(r.data) }

// opaque returns r in a form that miekg packs without interpreting it.
func (r record) opaque() dns.RR {
	return &dns.RFC3597{
		Hdr:   dns.RR_Header{Name: r.name, Rrtype: r.rtype, Class: r.class, Ttl: r.ttl},
		Rdata: hex.EncodeToString([]byte(r.data)),
	}
}

func opaque(records []record) []dns.RR {
	rrs := make([]dns.RR, len(records))
	for i, r := range records {
		rrs[i] = r.opaque()
	}
	return rrs
}

// target returns the name that an NS, CNAME or DNAME points to.
func (r record) target() string {
	name, _, _ := dns.UnpackDomainName([]byte(r.id), 0) // checked by unpackRecord
	return name
}

// fitting returns how many leading records fit in limit bytes, and at least one.
func fitting(records []record, limit int) int {
	for i, r := range records {
		limit -= r.size()
		if limit < 0 {
			return max(i, 1)
		}
	}
	return len(records)
}
