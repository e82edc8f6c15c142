package changeset

import "slices"

// A neighbourhood is all that a diff must see to decide on one key. It is the
// key's markers, its family, and what each rule of diff_conflicts.go asks for.
// [Builder.Needs] and [ZoneIndex] both read it from here.
type neighbourhood struct {
	zone Name
	key  Key
	// put is the set that may be written, or nil. Deletes says that the key may go.
	put     *RRSet
	deletes bool

	// checked has the families that a backend checks too when it writes, so a stale
	// one ends in a conflict. Unchecked has those that only the planner looks at. A
	// key without a type stands for every set at its name.
	checked, unchecked []Key
	// These ask for sets anywhere in the zone, which no read of a name can find: the
	// NS sets that name the key's name as a host, and the aliases to its family.
	pointingNS, pointingAliases bool
}

func neighbourhoodOf(zone Name, key Key, put *RRSet, deletes bool) *neighbourhood {
	n := &neighbourhood{zone: zone, key: key, put: put, deletes: deletes, checked: []Key{key.family()}}
	for _, rule := range conflictRules {
		if rule.needs != nil {
			rule.needs(n)
		}
	}
	return n
}

// Needs returns what must be read before [Builder.Diff]: the edited keys, the
// sets that decide whether the edits are safe, and last the markers, so that a
// record that an owner writes meanwhile is not seen without its marker. A
// key without a type stands for every set at its name. The reader must also
// supply routed siblings, and any CNAME or NS at these names.
//
// No key leads to the aliases or the other delegations that point to an edited
// name, nor to markers under a parent other than the apex and p's. Diff honours
// those only if it is given more, as by [ZoneIndex.Around].
func (b *Builder) Needs(zone Name, p Policy) []Key {
	hasRemoval := map[Name]bool{}
	for key, e := range b.edits {
		hasRemoval[key.Name] = hasRemoval[key.Name] || e.deletes
	}
	var keys, markers []Key
	for key, e := range b.edits {
		if key.Name.Within(zone) {
			n := neighbourhoodOf(zone, key, e.put, e.deletes)
			keys = append(append(keys, n.checked...), n.unchecked...)
			markers = append(markers, p.likelyMarkers(zone, key)...)
		}
	}
	keys = slices.DeleteFunc(keys, func(key Key) bool {
		// Reading a whole name can take a zone transfer. The backend's check will do
		// instead, except in a swap, for which some delete all that is at the name.
		return key.Type == 0 && !hasRemoval[key.Name] || !key.Name.Within(zone)
	})
	slices.SortFunc(keys, Key.Compare)
	slices.SortFunc(markers, Key.Compare)
	return slices.Compact(append(keys, markers...))
}
