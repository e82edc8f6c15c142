package main

import "slices"

// adjust returns e as it will be read back, since external-dns updates on every pass what
// differs in any way. It never returns nothing: external-dns would delete the record. One
// that is not valid comes back as it is, and fails when it is to be written.
func (w *webhook) adjust(e endpoint, wanted typesByName) []endpoint {
	key, err := keyOf(e)
	z := w.zoneOf(key)
	if err != nil || z == nil || !z.isRead() {
		return []endpoint{e}
	}
	for _, p := range e.Properties {
		if z.ownName(e, p) == "" {
			w.log.warnOnce("ignoring a property that is for another provider", "record", e.String(), "property", p.Name)
		}
	}
	kept := z.liveAliasTypes(e, key.Name)
	if kept != nil {
		e.Properties = append(slices.Clone(e.Properties), property{propertyAlias, "true"})
	}

	var adjusted []endpoint
	for _, recordType := range z.typesFor(e, kept, wanted) {
		typed := e
		typed.Type = recordType
		adjusted = append(adjusted, z.asReadBack(typed))
	}
	return adjusted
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
	// A word that removes a property must reach the write. Once that has landed, it is left out.
	for _, p := range z.lasting(e, set.Key()) {
		if value, isStated := z.stated(e)[p.Name]; isStated && readBack.property(p.Name) == "" {
			readBack.Properties = append(readBack.Properties, property{p.Name, value})
		}
	}
	return readBack
}
