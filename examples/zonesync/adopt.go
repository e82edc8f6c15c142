package main

import (
	"context"
	"fmt"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/txtregistry"
	"github.com/dnsbatch/dnsbatch/provider"
)

// warnOfRegistry names the keys that --adopt takes although external-dns seems to manage
// them. It lists the zone again, but only for a plan that adopts something.
func (c command) warnOfRegistry(ctx context.Context, client *provider.Client, plan changeset.Changeset) error {
	adopted := adoptedKeys(plan)
	if len(adopted) == 0 {
		return nil
	}
	stop := c.reads.start()
	live, err := client.List(ctx)
	stop()
	if err != nil {
		return err
	}
	owners := txtregistry.Guess(live)
	var claimed keysByReason
	for _, key := range adopted {
		if owner, isClaimed := owners[key.Name]; isClaimed && owner != c.externalDNSOwner {
			claimed.add(key, fmt.Sprintf("the external-dns owner %q seems to manage that, and would go on changing or deleting it; "+
				"--adopt-external-dns takes it out of the registry too", owner))
		}
	}
	for _, line := range claimed.lines() {
		c.ui.warning("adopting " + line)
	}
	return nil
}

// adoptedKeys returns the keys that exist, and get their first marker.
func adoptedKeys(plan changeset.Changeset) (keys []changeset.Key) {
	changes, isCreated := plan.Changes(), map[changeset.Key]bool{}
	for _, c := range changes {
		isCreated[c.Key()] = c.Old().IsZero()
	}
	for _, c := range changes {
		if marker, ok := c.New().Marker(); ok && c.Old().IsZero() && !isCreated[marker.Key] {
			keys = append(keys, marker.Key)
		}
	}
	return keys
}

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
