package txtregistry

import (
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// ownersIn returns the owner in each of the set's values that belongs to the registry.
func ownersIn(set changeset.RRSet) []string {
	var owners []string
	for _, text := range set.Texts() {
		if owner, isRecord := parseText(text); isRecord {
			owners = append(owners, owner)
		}
	}
	return owners
}

// parseText reads labels such as "heritage=external-dns,external-dns/owner=blue". Nothing
// in them is escaped. Some providers store the quotes that external-dns puts around them.
func parseText(text string) (owner string, isRecord bool) {
	for label := range strings.SplitSeq(strings.Trim(text, `"`), ",") {
		switch name, value, _ := strings.Cut(label, "="); name {
		case "heritage":
			isRecord = value == "external-dns"
		case "external-dns/owner":
			owner = value
		}
	}
	return owner, isRecord
}
