package changeset

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// holdConflicts holds the steps that would leave the zone in a state that a
// server rejects or, worse, silently alters.
func (d *differ) holdConflicts() {
	for slots := range d.crowdedNames() {
		d.holdBesideCNAME(slots)
		for family := range families(slots) {
			d.holdMismatchedSiblings(family)
		}
	}
	for i := range d.steps {
		d.holdMisplaced(&d.steps[i])
	}
	d.holdDelegated()
	d.holdNameServerAddresses()
}

// holdBesideCNAME keeps a CNAME alone at its name (RFC 1034, 3.6.2).
func (d *differ) holdBesideCNAME(slots []*slot) {
	var cname, other *slot
	for _, s := range slots {
		set := d.result(s)
		switch {
		case set == nil || set.typ.isSignerMade():
		case set.typ == CNAME:
			cname = s
		case other == nil || other.live == nil:
			other = s
		}
	}
	if cname == nil || other == nil {
		return
	}
	besideCNAME := holdf(ErrConflict, "a CNAME cannot share its name, and %w", d.whyPresent(cname))
	besideOther := holdf(ErrConflict, "a CNAME cannot share its name, and %w", d.whyPresent(other))
	for _, s := range slots {
		switch st := d.stepOf(s); {
		case st == nil || !st.creates():
		case st.key.Type == CNAME:
			st.hold(besideOther)
		default:
			st.hold(besideCNAME)
		}
	}
}

// whyPresent explains why the slot's key is in the resulting zone.
func (d *differ) whyPresent(s *slot) error {
	key := s.key()
	if s.live != nil {
		if why := d.policy.unmanaged(d.zone, s.live); why != "" {
			return fmt.Errorf("%s stays: %s", key, why)
		}
		// Only the text: the error is that set's own, and adopting would not help.
		switch err := d.checkOwned(s); {
		case errors.Is(err, ErrUnmarked):
			return fmt.Errorf("%s stays, as it is not ours", key)
		case err != nil:
			return fmt.Errorf("%s stays: %s", key, err.Error())
		}
	}
	switch {
	case s.want != nil && (s.edit == nil || !s.edit.deletes):
		return fmt.Errorf("%s is desired too", key)
	case d.policy.Prune == nil && !d.edits && d.policy.inScope(key):
		return fmt.Errorf("%s stays, as %w", key, ErrNeedsPrune)
	}
	return fmt.Errorf("%s stays, as deleting it is not allowed", key)
}

// reshapes reports whether an update changes more than its set's values, and
// so may concern the set's siblings.
func (s *step) reshapes() bool {
	return s.old != nil && s.new != nil &&
		(s.old.ttl != s.new.ttl || !maps.Equal(s.old.rare().attrs, s.new.rare().attrs))
}

var errSimpleBesideRouted = errors.New("a set without an identifier cannot stand beside routed sets")

func (d *differ) holdMismatchedSiblings(family []*slot) {
	if len(family) < 2 {
		return
	}
	var sets []RRSet
	var movers []*step
	var bystander *slot
	for _, s := range family {
		set := d.result(s)
		if set == nil {
			continue
		}
		sets = append(sets, *set)
		if st := d.stepOf(s); st != nil && st.writes() && (st.creates() || st.reshapes()) {
			movers = append(movers, st)
		} else if bystander == nil || bystander.want != nil {
			bystander = s
		}
	}
	var err error
	switch {
	case len(sets) < 2 || len(movers) == 0:
	case sets[0].Key().SetID == "":
		err = errSimpleBesideRouted
	case d.policy.Rules.CheckSiblings != nil:
		err = d.policy.Rules.CheckSiblings(sets)
	}
	switch {
	case err == nil:
		return
	case bystander != nil:
		err = holdf(ErrConflict, "%w, and %w", err, d.whyPresent(bystander))
	default:
		err = holdf(ErrConflict, "%w", err)
	}
	for _, st := range movers {
		st.hold(err)
	}
}

// holdMisplaced applies the rules for the apex and for DS. BIND drops a DS
// that has no NS beside it and reports success.
func (d *differ) holdMisplaced(s *step) {
	if !s.writes() {
		return
	}
	name, typ := s.key.Name, s.key.Type
	switch {
	case s.new != nil && name == d.zone && (typ == CNAME || typ == DS):
		s.hold(holdf(ErrConflict, "a %s cannot be at the zone's apex", typ))
	case s.new != nil && typ == DS && !d.anyResult(d.at(name, NS)):
		s.hold(holdf(ErrConflict, "a DS needs an NS set at its name"))
	case s.new == nil && typ == NS:
		for _, ds := range d.at(name, DS) {
			if ds.live != nil && d.result(ds) != nil {
				s.hold(holdf(ErrConflict, "a DS needs an NS set at its name, and %w", d.whyPresent(ds)))
			}
		}
	}
}

func (d *differ) anyResult(slots []*slot) bool {
	return slices.ContainsFunc(slots, func(s *slot) bool { return d.result(s) != nil })
}

// delegations returns the zone cuts of the resulting zone, and for each name
// server inside the zone the first name that it serves.
func (d *differ) delegations() (cuts map[Name]bool, servers map[Name]Name) {
	cuts, servers = map[Name]bool{}, map[Name]Name{}
	for _, i := range d.nameServers {
		set := d.result(&d.slots[i])
		if set == nil {
			continue
		}
		if set.name != d.zone && set.name.Within(d.zone) {
			cuts[set.name] = true
		}
		for _, host := range set.Hosts() {
			if first, ok := servers[host]; host.Within(d.zone) && (!ok || set.name.Compare(first) < 0) {
				servers[host] = set.name
			}
		}
	}
	return cuts, servers
}

// holdDelegated holds data that a delegation would hide from every resolver.
func (d *differ) holdDelegated() {
	cuts, servers := d.delegations()
	for i := 0; len(cuts) > 0 && i < len(d.steps); i++ {
		s := &d.steps[i]
		if _, glue := servers[s.key.Name]; !s.writes() || s.new == nil || glue && s.key.Type.isAddress() {
			continue
		}
		name := s.key.Name
		if s.key.Type == NS || s.key.Type == DS {
			name = name.Parent()
		}
		for ; name.Within(d.zone); name = name.Parent() {
			if cuts[name] {
				s.hold(holdf(ErrOutOfScope, "it belongs to the zone delegated at %s", name))
			}
		}
	}
}

// holdNameServerAddresses keeps every name server inside the zone reachable.
func (d *differ) holdNameServerAddresses() {
	_, servers := d.delegations()
	for host, served := range servers {
		addresses := d.at(host, A, AAAA)
		if d.anyResult(addresses) {
			d.pairReplacement(addresses)
			continue
		}
		for _, s := range addresses {
			if st := d.stepOf(s); st != nil && st.deletes() {
				st.hold(holdf(ErrProtected, "it is the last address of a name server for %s", served))
			}
		}
	}
}
