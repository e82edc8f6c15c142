package txtregistry

import (
	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/internal/externaldns"
)

// ownersIn returns the owner in each of the set's values that belongs to the registry.
func ownersIn(set changeset.RRSet) []string {
	var owners []string
	for _, text := range set.Texts() {
		if owner, isRecord := externaldns.ParseText(text); isRecord {
			owners = append(owners, owner)
		}
	}
	return owners
}
