package route53

// Most sets of a large plan are addresses, and spelling them only to measure them
// would take most of its time.

import (
	"net/netip"

	"github.com/dnsbatch/dnsbatch/changeset"
)

const longestAddress = len("ffff:ffff:ffff:ffff:ffff:ffff:255.255.255.255")

func isAddress(set changeset.RRSet) bool {
	t := set.Key().Type
	return t == changeset.A || t == changeset.AAAA
}

// addressesSize returns the number of a set's addresses, and of the characters in their text.
func addressesSize(set changeset.RRSet) (values, chars int) {
	var text [longestAddress]byte
	for wire := range set.RData() {
		address, _ := netip.AddrFromSlice([]byte(wire))
		values++
		chars += len(address.AppendTo(text[:0]))
	}
	return values, chars
}

// isPlainAddresses reports a set that is sure to pass every check.
func (b *Backend) isPlainAddresses(set changeset.RRSet) bool {
	if !isAddress(set) || set.Key().SetID != "" || set.Attrs() != nil || set.Observation().ReadOnly != "" {
		return false
	}
	values := 0
	for range set.RData() {
		values++
	}
	return values <= b.options.MaxValues && longestAddress <= b.options.MaxValueChars
}
