package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
)

type action int

const (
	create action = iota
	update
	remove
)

// An edit is one endpoint of a request.
type edit struct {
	endpoint
	key    changeset.Key
	badKey error
	zone   *zone
	// seen is what external-dns took the record for, or nil if it is to be created.
	seen *endpoint
}

// A unit is a record and its registry TXT, which land together or not at all. It has
// several records only where it cannot be told which TXT is whose.
type unit struct {
	action   action
	records  []edit
	registry []edit
	// obsolete has the TXTs that an update leaves behind, as when an A becomes an alias. They
	// would claim whatever record comes to have that name.
	obsolete []edit
	// zone is that of the records, or nil. Err, if not nil, is why the unit cannot be written.
	zone *zone
	err  error
	// mayHaveLanded says that err left the outcome unknown.
	mayHaveLanded bool
}

func (u *unit) String() string       { return u.records[0].String() }
func (u *unit) name() changeset.Name { return u.records[0].key.Name }

var errNoZone = errors.New("it is in none of the zones")

func (w *webhook) unitsOf(c changes) []*unit {
	created, updated, removed := w.pair(create, c.Create), w.pair(update, c.UpdateNew), w.pair(remove, c.Delete)
	addOldSides(updated, w.pair(remove, c.UpdateOld))
	keepSharedRegistry(created, removed)
	return slices.Concat(created, updated, removed)
}

func addOldSides(updated, old []*unit) {
	seen, oldRegistry := map[changeset.Key]*endpoint{}, map[changeset.Key][]edit{}
	for _, u := range old {
		oldRegistry[u.records[0].key] = u.registry
		for _, e := range u.records {
			seen[e.key] = e.seen
		}
	}
	for _, u := range updated {
		for i := range u.records {
			u.records[i].seen = seen[u.records[i].key]
		}
		u.obsolete = slices.DeleteFunc(oldRegistry[u.records[0].key], func(txt edit) bool {
			return txt.zone != u.zone || slices.ContainsFunc(u.registry, func(stays edit) bool { return stays.key == txt.key })
		})
	}
}

// A row is the records of one name and set identifier. A registry TXT names only that.
type row struct {
	name  changeset.Name
	setID string
}

func (w *webhook) pair(a action, endpoints []endpoint) (units []*unit) {
	var rows []row
	records, registry := map[row][]edit{}, map[row][]edit{}
	for _, e := range endpoints {
		key, err := keyOf(e)
		next := edit{endpoint: e, key: key, badKey: err, zone: w.zoneOf(key)}
		if a == remove {
			next.seen = &e
		}
		if owned, badName := changeset.ParseName(e.ownedRecord()); badName == nil {
			registry[row{owned, e.SetID}] = append(registry[row{owned, e.SetID}], next)
			continue
		}
		r := row{key.Name, e.SetID}
		if records[r] == nil {
			rows = append(rows, r)
		}
		records[r] = append(records[r], next)
	}
	for _, r := range rows {
		units = append(units, w.unitsOfRow(a, records[r], registry[r])...)
		delete(registry, r)
	}
	// A registry TXT that comes without its record is written like any other.
	for _, alone := range registry {
		units = append(units, w.newUnit(a, alone, nil))
	}
	return units
}

// unitsOfRow pairs records and TXTs by their order, if there are as many of each.
func (w *webhook) unitsOfRow(a action, records, registry []edit) (units []*unit) {
	if len(registry) > 0 && len(registry) != len(records) {
		return []*unit{w.newUnit(a, records, registry)}
	}
	for i := range records {
		var own []edit
		if len(registry) > 0 {
			own = registry[i : i+1]
		}
		units = append(units, w.newUnit(a, records[i:i+1], own))
	}
	return units
}

func (w *webhook) newUnit(a action, records, registry []edit) *unit {
	u := &unit{action: a, records: records, zone: records[0].zone}
	for _, e := range slices.Concat(records, registry) {
		u.err = cmp.Or(u.err, e.badKey)
	}
	if u.err != nil || u.zone == nil {
		u.err = cmp.Or(u.err, errNoZone)
		return u
	}
	var homeless error
	for _, txt := range registry {
		switch {
		case txt.zone == nil:
			homeless = fmt.Errorf("its registry TXT %s is in none of the zones: a --txt-prefix that ends in a dot, "+
				"such as %%{record_type}-owner., keeps it inside", txt.Name)
		case txt.zone == u.zone && records[0].key.Type == changeset.NS && txt.key.Name.Within(u.name()):
			homeless = fmt.Errorf("its registry TXT %s is below the delegation: a --txt-prefix without a dot keeps it out", txt.Name)
		case records[0].key.Type == changeset.DNAME && txt.key.Name.Parent().Within(u.name()):
			homeless = fmt.Errorf("its registry TXT %s is below the DNAME: a --txt-prefix without a dot keeps it out", txt.Name)
		default:
			u.registry = append(u.registry, txt)
		}
	}
	// Without a TXT, external-dns would never update or delete the record. One that it does
	// ask to change is already its own, by a TXT of the old form.
	if a == create && u.registry == nil {
		u.err = homeless
	}
	return u
}

// keepSharedRegistry is for an alias A that becomes a CNAME, or the other way. Up to v0.21 both
// have the same TXT, which external-dns deletes with the one and, as it exists, does not create
// with the other. The new record would be left without an owner. Later versions give the alias
// an A's TXT, which must go with it.
func keepSharedRegistry(created, removed []*unit) {
	isNotedAsCNAME := func(e edit) bool { return e.Type == "CNAME" || e.Type == "A" && e.property(propertyAlias) == "true" }
	statesCNAME := func(txt edit) bool {
		return strings.Count(strings.ToLower(txt.Name), "cname") > strings.Count(strings.ToLower(txt.ownedRecord()), "cname")
	}
	lacksTXT := map[row]bool{}
	for _, u := range created {
		if len(u.registry) < len(u.records) && slices.ContainsFunc(u.records, isNotedAsCNAME) {
			lacksTXT[row{u.name(), u.records[0].SetID}] = true
		}
	}
	for _, u := range removed {
		if len(u.records) == 1 && slices.ContainsFunc(u.registry, statesCNAME) && lacksTXT[row{u.name(), u.records[0].SetID}] {
			u.registry = nil
		}
	}
}
