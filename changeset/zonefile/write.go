package zonefile

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/miekg/dns"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/internal/dnsname"
	"github.com/dnsbatch/dnsbatch/changeset/internal/rdata"
)

// Write prints sets as a zone file that [Read] reads back unchanged: the SOA
// first, then by name and type, with an absolute name and a TTL on every line.
// A name server loads the file if sets has the zone's SOA and NS. Its first and last
// lines are comments, by which Read can tell if it was cut short.
//
// A zone file cannot hold a set that has a set identifier or attributes, that
// did not parse when it was observed, or that is outside zone. Write then
// writes nothing, and its error names up to 20 such sets.
func Write(w io.Writer, zone changeset.Name, sets []changeset.RRSet) error {
	if zone.IsZero() {
		return errNoZone
	}
	sets = slices.Clone(sets)
	slices.SortStableFunc(sets, func(a, b changeset.RRSet) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), a.Key().Compare(b.Key()))
	})
	if err := checkSets(zone, sets); err != nil {
		return err
	}
	out := bufio.NewWriter(w) // keeps the first error for Flush
	fmt.Fprintf(out, "%s\n$ORIGIN %s\n", exportStart, zone)
	for _, set := range sets {
		owner, ttls := set.Key().Name.String(), ttlsOf(set)
		if startsForeignComment([]byte(owner)) {
			owner = `\` + owner
		}
		for i, value := range valuesOf(set) {
			fmt.Fprintf(out, "%s\t%d\tIN\t%s\t%s\n", owner, ttls[i], set.Key().Type, value)
		}
	}
	fmt.Fprintln(out, exportEnd)
	return out.Flush()
}

// valuesOf gives a target that looks like a mistake in the form of RFC 3597, which has only one
// meaning. The zone has it, so it must read back.
func valuesOf(set changeset.RRSet) []string {
	values, t := set.Values(), uint16(set.Key().Type)
	if !hasTarget(t) {
		return values
	}
	for i, wire := range slices.Collect(set.RData()) {
		isSuspect := false
		_, _ = rdata.ParseWith(nil, t, values[i], ".", func(word string, _ uint16) (string, error) { // it was printed from wire
			isSuspect = isSuspect || isAddressOrURL(word)
			return word, nil
		})
		if isSuspect {
			values[i] = fmt.Sprintf(`\# %d %x ; %s`, len(wire), wire, values[i])
		}
	}
	return values
}

// ttlsOf returns the TTL of each value. The signatures at a name are one set, with the
// lowest of their TTLs, but each states its own: that of the set which it covers.
func ttlsOf(set changeset.RRSet) []uint32 {
	const originalTTLOffset = 4
	var shared, own []uint32
	for wire := range set.RData() {
		shared = append(shared, set.TTL())
		if uint16(set.Key().Type) == dns.TypeRRSIG {
			own = append(own, min(binary.BigEndian.Uint32([]byte(wire[originalTTLOffset:])), maxTTL))
		}
	}
	if own != nil && slices.Min(own) == set.TTL() {
		return own
	}
	return shared
}

func rank(set changeset.RRSet) int {
	if set.Key().Type == changeset.SOA {
		return 0
	}
	return 1
}

// checkSets needs sorted sets.
func checkSets(zone changeset.Name, sets []changeset.RRSet) error {
	var faults []error
	for i, set := range sets {
		err := checkSet(zone, set)
		if err == nil && i > 0 && sets[i-1].Key() == set.Key() {
			err = errors.New("it is given twice")
		}
		if err == nil {
			continue
		}
		if len(faults) == maxErrors {
			return errors.Join(append(faults, errTooMany)...)
		}
		faults = append(faults, fmt.Errorf("a zone file cannot hold %s: %w", set.Key(), err))
	}
	return errors.Join(faults...)
}

func checkSet(zone changeset.Name, set changeset.RRSet) error {
	k := set.Key()
	parsed := 0
	for range set.RData() {
		parsed++
	}
	_, nameErr := dnsname.Parse(k.Name.String(), ".")
	switch {
	case nameErr != nil:
		return nameErr
	case !k.Name.Within(zone):
		return fmt.Errorf("it is outside the zone %s", zone)
	case k.SetID != "":
		return errors.New("it has a set identifier")
	case len(set.Attrs()) > 0:
		return errors.New("it has provider attributes")
	case set.Observation().ReadOnly != "" && parsed < len(set.Values()):
		return errors.New("it has a value that does not parse")
	case parsed == 0:
		return errors.New("it has no values")
	case set.TTL() > maxTTL:
		return fmt.Errorf("its TTL is over %d", maxTTL)
	}
	if t := uint16(k.Type); t == dns.TypeKEY || t == dns.TypeDNSKEY {
		_, err := changeset.FromSpec(set.Spec()) // which refuses a secret
		return err
	}
	return checkStorable(uint16(k.Type))
}
