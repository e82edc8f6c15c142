package main

import (
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// adjust returns e as it will be read back, since external-dns updates on every pass what
// differs in any way. It never returns nothing: external-dns would delete the record. One
// that is not valid comes back as it is, and fails when it is to be written.
func (w *webhook) adjust(e endpoint, wanted typesByName) []endpoint {
	key, err := keyOf(e)
	z := w.zoneOf(key)
	if err != nil || z == nil || !z.isRead() {
		return []endpoint{e}
	}
	var understood []property
	for _, p := range e.Properties {
		if z.understands(e, p) {
			understood = append(understood, p)
		} else {
			w.log.warnOnce("ignoring a property that has no meaning here", "record", e.String(), "property", p.Name, "value", p.Value)
		}
	}
	e.Properties = understood

	var adjusted []endpoint
	for _, recordType := range z.typesFor(e, wanted) {
		typed := e
		typed.Type = recordType
		adjusted = append(adjusted, z.asReadBack(typed))
	}
	return adjusted
}

// typesByName has the types of address that each name is to have.
type typesByName map[changeset.Name][]string

func addressTypesOf(wanted []endpoint) typesByName {
	types := typesByName{}
	for _, e := range wanted {
		if key, err := keyOf(e); err == nil && (key.Type == changeset.A || key.Type == changeset.AAAA) {
			types[key.Name] = append(types[key.Name], key.Type.String())
		}
	}
	return types
}

// typesFor turns a CNAME that is to be an alias into both kinds of address, as external-dns'
// own provider does. Within the zone Route 53 refuses an alias to a type that is not there.
func (z *zone) typesFor(e endpoint, wanted typesByName) []string {
	if e.Type != "CNAME" || !z.isAlias(e) || len(e.Targets) != 1 {
		return []string{e.Type}
	}
	target, err := changeset.ParseName(e.Targets[0])
	if err != nil || !target.Within(z.name) || e.property(propertyAliasZone) != "" {
		return []string{"A", "AAAA"}
	}
	// What is wanted counts first, or the alias would keep a type of its target from going.
	if types := wanted[target]; types != nil {
		return slices.Compact(slices.Sorted(slices.Values(types)))
	}
	var types []string
	for _, live := range z.snapshot.At(target) {
		if t := live.Key().Type; t == changeset.A || t == changeset.AAAA {
			types = append(types, t.String())
		}
	}
	if types == nil {
		return []string{"A"}
	}
	return slices.Compact(types)
}

func (z *zone) asReadBack(e endpoint) endpoint {
	set, err := z.setOf(e)
	if err != nil {
		return e
	}
	readBack := z.endpointOf(set)
	readBack.Labels = e.Labels
	if e.TTL == 0 {
		readBack.TTL = 0
	}
	return readBack
}
