package changeset

import "slices"

// ByZone sorts sets into the zones that hold them, by the longest match. Every
// zone has an entry in the result. A set that is in no zone is held.
//
// Where both a zone and its parent are given, the NS and DS at the child's apex
// go to the parent, as they are the delegation. The addresses that such an NS
// names go to the parent as glue, and to the child as well.
func ByZone(zones []Name, sets []RRSet) (map[Name][]RRSet, []Held) {
	sorted := make(map[Name][]RRSet, len(zones))
	for _, zone := range zones {
		sorted[zone] = nil
	}
	closest := func(name Name) Name {
		for ; !name.IsZero(); name = name.Parent() {
			if _, ok := sorted[name]; ok {
				break
			}
		}
		return name
	}
	home := func(set RRSet) Name {
		zone := closest(set.name)
		if zone == set.name && (set.typ == NS || set.typ == DS) {
			if parent := closest(zone.Parent()); !parent.IsZero() {
				return parent
			}
		}
		return zone
	}

	glueFor := map[Name][]Name{}
	for _, set := range sets {
		if set.typ != NS {
			continue
		}
		for _, host := range set.Hosts() {
			if zone := home(set); host.Within(zone) && !slices.Contains(glueFor[host], zone) {
				glueFor[host] = append(glueFor[host], zone)
			}
		}
	}
	var held []Held
	for _, set := range sets {
		zone := home(set)
		if zone.IsZero() {
			held = append(held, Held{set.Key(), holdf(ErrOutOfScope, "it is in none of the zones")})
			continue
		}
		sorted[zone] = append(sorted[zone], set)
		for _, parent := range glueFor[set.name] {
			if set.typ.isAddress() && parent != zone {
				sorted[parent] = append(sorted[parent], set)
			}
		}
	}
	slices.SortFunc(held, compareHeld)
	return sorted, held
}
