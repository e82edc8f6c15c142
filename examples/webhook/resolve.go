package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A write is what an edit comes to, given the zone as we know it. Set is zero for a
// deletion. The client makes it on condition that the zone is still so.
type write struct {
	zone *zone
	key  changeset.Key
	set  changeset.RRSet
}

// errAlreadyThere is no failure. external-dns may have got the records just before an
// earlier pass's write landed. If they are a stranger's, they must not get our TXT.
var errAlreadyThere = errors.New("it is there already")

func (u *unit) resolve() (writes []write, err error) {
	if u.err != nil {
		return nil, u.err
	}
	for _, e := range u.records {
		set, err := e.resolveRecord(u.action)
		if err != nil {
			return nil, err
		}
		writes = append(writes, write{e.zone, e.key, set})
	}
	for _, e := range u.registry {
		set, err := e.resolveRegistry(u.action)
		if err != nil {
			return nil, fmt.Errorf("its registry TXT %s: %w", e.Name, err)
		}
		writes = append(writes, write{e.zone, e.key, set})
	}
	for _, e := range u.obsolete {
		// An error means that it is not ours to delete.
		if set, err := e.resolveRegistry(remove); err == nil {
			writes = append(writes, write{e.zone, e.key, set})
		}
	}
	return writes, nil
}

func (e edit) resolveRecord(a action) (set changeset.RRSet, err error) {
	if e.zone == nil || !e.zone.isRead() {
		return set, errZoneUnread
	}
	if a != remove {
		if set, err = e.zone.setOf(e.endpoint); err != nil {
			return set, err
		}
	}
	switch live := e.zone.snapshot.Get(e.key); {
	case live.IsZero():
		return set, nil
	case a == create && live.Equal(set):
		return set, errAlreadyThere
	case a == create:
		return set, fmt.Errorf("%w: it exists, with other contents", changeset.ErrConflict)
	case e.seen != nil && !live.Equal(set) && !e.zone.hasTargets(live, *e.seen):
		return set, fmt.Errorf("%w: it has changed since external-dns saw it", changeset.ErrConflict)
	}
	return set, nil
}

func (z *zone) hasTargets(live changeset.RRSet, seen endpoint) bool {
	targets := z.asReadBack(seen).Targets
	return slices.Equal(slices.Sorted(slices.Values(targets)), slices.Sorted(slices.Values(z.targetsOf(live))))
}

// resolveRegistry goes by the live TXT and not by the old one in the request, which
// external-dns makes up from its labels: it may differ, or not exist. Other text in the
// set stays.
func (e edit) resolveRegistry(a action) (changeset.RRSet, error) {
	if !e.zone.isRead() {
		return changeset.RRSet{}, errZoneUnread
	}
	set, err := e.zone.setOf(e.endpoint)
	if err != nil {
		return set, err
	}
	live, ours, spec := e.zone.snapshot.Get(e.key), set.Texts()[0], set.Spec()
	if a == remove {
		spec.Values = nil
	}
	values := live.Values()
	for i, text := range live.Texts() {
		// An encrypted record cannot be told from other text.
		isRecord := isRegistryText(text) || !isRegistryText(ours) && len(values) == 1
		if e.zone.isAnothers(text, ours) || a == create && text != ours && !isRegistryText(text) {
			return set, fmt.Errorf("%w: it exists, and is not this owner's", changeset.ErrConflict)
		}
		if !isRecord {
			spec.Values = append(spec.Values, values[i])
		}
	}
	if len(spec.Values) == 0 {
		return changeset.RRSet{}, nil
	}
	return changeset.FromSpec(spec)
}

// isAnothers reports a registry text whose owner is not that of ours.
func (z *zone) isAnothers(text, ours string) bool {
	if !isRegistryText(text) || !isRegistryText(ours) {
		return false
	}
	owner := registryOwner(text)
	return owner != registryOwner(ours) && (owner != z.options.formerOwner || owner == "")
}
