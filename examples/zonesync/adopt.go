package main

import (
	"fmt"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// checkRegistryNotIgnored is needed as a registry's records go with their keys, whatever the scope.
func (c command) checkRegistryNotIgnored(plan changeset.Changeset) error {
	if c.registry == nil {
		return nil
	}
	for _, change := range plan.Changes() {
		if key := change.Key(); !key.IsMarker() && c.isIgnored(key) {
			return fmt.Errorf("--adopt-external-dns must take %s out of the registry, but --ignore matches it", key)
		}
	}
	return nil
}
