package rfc2136

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// normalize only refuses: servers store a set as it is.
func (b *Backend) normalize(set changeset.RRSet) (changeset.RRSet, error) {
	if attrs := set.Attrs(); attrs != nil {
		return set, fmt.Errorf("a DNS server cannot store the attribute %q", slices.Min(slices.Collect(maps.Keys(attrs))))
	}
	key := set.Key()
	if key.SetID != "" {
		return set, errors.New("a DNS server cannot store a set identifier")
	}
	if err := checkKept(set); err != nil {
		return set, err
	}
	// Knot and PowerDNS accept a set that fits no message, and then cannot
	// transfer the zone.
	if size := b.transferSize(set); size > maxMessageSize {
		return set, fmt.Errorf("%w: a transfer would need %d bytes for it, and the limit for one message is %d",
			changeset.ErrTooLarge, size, maxMessageSize)
	}
	return set.WithObservation(changeset.Observation{}), nil
}

// transferSize returns that of a message which has only set.
func (b *Backend) transferSize(set changeset.RRSet) int {
	size := headerSize + len(b.zone.String()) + 1 + questionSize + len(set.Key().Name.String()) + b.options.signatureSize()
	for wire := range set.RData() {
		size += pointerSize + recordSize + len(wire)
	}
	return size
}

// checkKept refuses what some server accepts and then does not keep, where no
// prerequisite can tell.
func checkKept(set changeset.RRSet) error {
	switch key := set.Key(); key.Type {
	case changeset.NS, changeset.DNAME:
		if strings.HasPrefix(key.Name.String(), "*.") {
			return fmt.Errorf("BIND silently ignores a wildcard %s", key.Type)
		}
	case changeset.Type(dns.TypeMD), changeset.Type(dns.TypeMF):
		return fmt.Errorf("BIND silently ignores the obsolete type %s", key.Type)
	case changeset.CAA:
		for wire := range set.RData() {
			if len(wire) >= 2 && len(wire) == 2+int(wire[1]) {
				return errors.New(`PowerDNS silently alters an empty CAA value; for issue and issuewild, ";" means the same`)
			}
		}
	}
	return nil
}
