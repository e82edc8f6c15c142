package rfc2136test

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/miekg/dns"
)

// Normalize turns zone-file text, with names relative to zone, into the lines
// that [Server.Records] would return for those records.
func Normalize(zone, text string) ([]string, error) {
	records, err := parseRecords(dns.Fqdn(zone), text)
	if err != nil {
		return nil, fmt.Errorf("rfc2136test: %w", err)
	}
	return lines(records), nil
}

func parseRecords(zone, text string) ([]record, error) {
	// The parser takes a record without RDATA if the input ends right after it.
	parser := dns.NewZoneParser(strings.NewReader(text+"\n\n"), zone, "")
	parser.SetDefaultTTL(defaultTTL)
	var records []record
	for rr, ok := parser.Next(); ok; rr, ok = parser.Next() {
		r, err := fromParsed(rr)
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", rr.Header().Name, dns.Type(rr.Header().Rrtype), err)
		}
		records = append(records, r)
	}
	return records, parser.Err()
}

// fromParsed goes through the wire form, which has one spelling for each escape.
func fromParsed(rr dns.RR) (record, error) {
	if rr.Header().Name == "" {
		return record{}, errors.New("no owner name")
	}
	wire, err := packRR(rr)
	if err != nil {
		return record{}, err
	}
	r, _, err := unpackRecord(wire, 0)
	if err == nil && !r.storable() {
		err = errors.New("not a data record of class IN")
	}
	return r, err
}

func lines(records []record) []string {
	out := make([]string, len(records))
	for i, r := range records {
		h := dns.RR_Header{Name: r.name, Rrtype: r.rtype, Class: r.class, Ttl: r.ttl, Rdlength: uint16(len(r.data))}
		rr, _, err := dns.UnpackRRWithHeader(h, []byte(r.data), 0)
		if err != nil {
			rr = r.opaque()
		}
		out[i] = line(rr)
	}
	return sortedSet(out)
}

func sortedSet(lines []string) []string {
	slices.Sort(lines)
	return slices.Compact(lines)
}

// line formats a record that came off the wire. It modifies rr.
func line(rr dns.RR) string {
	lowerNames(rr)
	h := rr.Header()
	return strings.TrimSuffix(fmt.Sprintf("%s %d IN %s %s", dns.CanonicalName(h.Name), h.Ttl, dns.Type(h.Rrtype), dataText(rr)), " ")
}

func dataText(rr dns.RR) string {
	switch rr := rr.(type) {
	case *dns.NULL: // has no syntax of its own
		return fmt.Sprintf(`\# %d %x`, len(rr.Data), rr.Data)
	case *dns.CAA: // unpacked raw, yet printed as if escaped
		rr.Value = strings.ReplaceAll(rr.Value, `\`, `\\`)
	case *dns.URI:
		rr.Target = strings.ReplaceAll(rr.Target, `\`, `\\`)
	}
	fields := strings.SplitN(rr.String(), "\t", 5)
	return fields[len(fields)-1]
}
