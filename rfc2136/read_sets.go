package rfc2136

import (
	"encoding/hex"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// originPrefix starts an origin: a set's values as the server sent them, in
// hexadecimal, with spaces between. Saved plans contain it, so it is a stored format.
const originPrefix = "rdata:"

type setKey struct {
	name string
	typ  uint16
}

// setsOf groups records into sets, in order of first appearance. A set takes
// its lowest TTL (RFC 2181, 5.2). PowerDNS can store several.
func setsOf(records []record) []changeset.RRSet {
	// next links each record to the following one of its set.
	next, last := make([]int, len(records)), make(map[setKey]int, len(records))
	var firsts []int
	for i, rec := range records {
		key := setKey{rec.Name, rec.Type}
		if previous, ok := last[key]; ok {
			next[previous] = i
		} else {
			firsts = append(firsts, i)
		}
		last[key] = i
	}
	sets := make([]changeset.RRSet, len(firsts))
	var values [][]byte
	for n, i := range firsts {
		spec := changeset.Spec{Name: records[i].Name, Type: changeset.Type(records[i].Type), TTL: records[i].TTL}
		values = append(values[:0], records[i].RData)
		var o changeset.Observation
		for i = next[i]; i != 0; i = next[i] {
			// Each signature has the TTL of the set that it signs.
			o.MixedTTLs = o.MixedTTLs || records[i].TTL != spec.TTL && records[i].Type != dns.TypeRRSIG
			spec.TTL = min(spec.TTL, records[i].TTL)
			values = append(values, records[i].RData)
		}
		spec.RData = values
		sets[n] = observe(spec, o)
	}
	return sets
}

// observe keeps the server's letter case where it is not ours. BIND compares
// the names in some types, such as HTTPS, exactly.
func observe(spec changeset.Spec, o changeset.Observation) changeset.RRSet {
	set := changeset.Observed(spec, o)
	// The commonest types contain no names.
	if spec.Type == changeset.A || spec.Type == changeset.AAAA || spec.Type == changeset.TXT {
		return set
	}
	sent := make([]string, len(spec.RData))
	for i, wire := range spec.RData {
		sent[i] = string(wire)
	}
	slices.Sort(sent)
	sent = slices.Compact(sent)
	if slices.Equal(sent, slices.Collect(set.RData())) {
		return set
	}
	for i, wire := range sent {
		sent[i] = hex.EncodeToString([]byte(wire))
	}
	o = set.Observation()
	o.Origin = originPrefix + strings.Join(sent, " ")
	return set.WithObservation(o)
}

// asTransferred returns a set's values as the server sent them.
func asTransferred(set changeset.RRSet) []string {
	origin, ok := strings.CutPrefix(set.Observation().Origin, originPrefix)
	if !ok || strings.TrimSpace(origin) == "" {
		return slices.Collect(set.RData())
	}
	var values []string
	for field := range strings.FieldsSeq(origin) {
		wire, err := hex.DecodeString(field)
		if err != nil {
			return slices.Collect(set.RData())
		}
		values = append(values, string(wire))
	}
	return values
}

// lowerASCII leaves other bytes alone, where strings.ToLower would not.
func lowerASCII(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r >= 'A' && r <= 'Z' }) {
		return s
	}
	b := []byte(s)
	for i, c := range b {
		if c >= 'A' && c <= 'Z' {
			b[i] += 'a' - 'A'
		}
	}
	return string(b)
}
