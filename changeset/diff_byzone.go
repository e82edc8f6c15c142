package changeset

import (
	"cmp"
	"slices"
)

// ByZone sorts sets into the zones that they belong to, by the longest match.
// Every zone has an entry in the result. A set that is in no zone is held.
//
// Where both a zone and its parent are given, the NS and DS at the child's apex
// go to the parent, as they are the delegation. The addresses that such an NS
// names go to the parent as glue, and to the child as well.
func ByZone(zones []Name, sets []RRSet) (map[Name][]RRSet, []Held) {
	sorted := make(zoneSets, len(zones))
	for _, zone := range zones {
		sorted[zone] = nil
	}
	needGlue := sorted.zonesByNameServer(sets)
	var held []Held
	for _, set := range sets {
		zone := sorted.zoneOf(set)
		if zone.IsZero() {
			held = append(held, Held{set.Key(), holdf(ErrOutOfScope, "it is in none of the zones")})
			continue
		}
		sorted[zone] = append(sorted[zone], set)
		for _, parent := range needGlue[set.name] {
			if set.typ.isAddress() && parent != zone {
				sorted[parent] = append(sorted[parent], set)
			}
		}
	}
	slices.SortFunc(held, compareHeld)
	return sorted, held
}

// zoneSets has the sets of each zone, by the zone's name.
type zoneSets map[Name][]RRSet

// closest returns the longest zone that name is within, or the zero Name.
func (z zoneSets) closest(name Name) Name {
	for ; !name.IsZero(); name = name.Parent() {
		if _, ok := z[name]; ok {
			break
		}
	}
	return name
}

func (z zoneSets) zoneOf(set RRSet) Name {
	zone := z.closest(set.name)
	if zone == set.name && (set.typ == NS || set.typ == DS) {
		return cmp.Or(z.closest(zone.Parent()), zone)
	}
	return zone
}

// zonesByNameServer returns, for each host, the zones that contain it and have
// an NS set that names it.
func (z zoneSets) zonesByNameServer(sets []RRSet) map[Name][]Name {
	zones := map[Name][]Name{}
	for _, set := range sets {
		if set.typ != NS {
			continue
		}
		zone := z.zoneOf(set)
		for _, host := range set.Hosts() {
			if host.Within(zone) && !slices.Contains(zones[host], zone) {
				zones[host] = append(zones[host], zone)
			}
		}
	}
	return zones
}
