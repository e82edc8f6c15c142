package changeset

import (
	"slices"
	"strings"
)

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
	// below asks, if the key has no set yet, for all that is below its name.
	below bool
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
// Once those are read, ask [Builder.NeedsZone].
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

// NeedsZone reports whether [Builder.Diff] must see more than found, which has the sets that
// [Builder.Needs] lists. No key leads to the aliases and delegations that rely on a set, to
// its markers under another parent, or to what a new delegation would hide. Give Diff the
// whole zone then, or [ZoneIndex.AroundEdits].
//
// It is false for edits at _acme-challenge names, which come in bursts and cannot wait.
func (b *Builder) NeedsZone(zone Name, found []RRSet, p Policy) bool {
	live := make(map[Key]*RRSet, len(found))
	for i := range found {
		live[found[i].Key()] = &found[i]
	}
	for key, e := range b.edits {
		if !key.Name.isACMEChallenge() && e.needsZone(zone, key, live, p) {
			return true
		}
	}
	return false
}

func (e *edit) needsZone(zone Name, key Key, live map[Key]*RRSet, p Policy) bool {
	switch set := live[key]; {
	case set == nil:
		return neighbourhoodOf(zone, key, e.put, e.deletes).below
	case e.deletes:
		return true
	case p.Owner == "" && set.equal(e.put):
		return false
	}
	return !slices.ContainsFunc(p.likelyMarkers(zone, key), func(marker Key) bool { return live[marker] != nil })
}

func (n Name) isACMEChallenge() bool { return strings.HasPrefix(n.text, "_acme-challenge.") }
