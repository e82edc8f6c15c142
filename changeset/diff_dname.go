package changeset

// Nothing below a DNAME is served (RFC 6672, 2.4), and that goes for markers too. BIND stores
// such data and reports success, and Knot refuses it without saying why.

import "slices"

// holdBelowDNAME holds the writes that a DNAME would hide.
func (pl *planner) holdBelowDNAME() {
	if len(pl.dnames) == 0 || pl.isUndo { // an undo puts back what was hidden before, too
		return
	}
	redirected := map[Name]bool{}
	for _, key := range pl.dnames {
		s := pl.slots.get(key)
		if s.step != nil && s.step.creates() && pl.hasMarkersBelow(key.Name) {
			s.step.hold(holdf(ErrConflict, "the owners' markers would be below the DNAME, which hides them"))
		}
		redirected[key.Name] = s.hasResult()
	}
	for st := range pl.allSteps() {
		st.holdIfRedirected(redirected)
	}
}

func (st *step) holdIfRedirected(redirected map[Name]bool) {
	above := func(name Name) Name {
		for name = name.Parent(); !name.IsZero() && !redirected[name]; {
			name = name.Parent()
		}
		return name
	}
	if dname := above(st.key.Name); st.new != nil && !dname.IsZero() {
		st.hold(holdf(ErrOutOfScope, "it is below the DNAME at %s, which hides it", dname))
	}
	for _, c := range st.markerChanges {
		if dname := above(c.Key().Name); c.old.IsZero() && !dname.IsZero() {
			st.hold(holdf(ErrOutOfScope, "its marker would be below the DNAME at %s, which hides it", dname))
		}
	}
}

func (pl *planner) hasMarkersBelow(name Name) bool {
	return pl.policy.Owner != "" && pl.policy.MarkerDomain(pl.zone).Within(name) ||
		slices.ContainsFunc(pl.markers.all, func(m mark) bool { return m.set.name.Within(name) })
}

// orderAfterDNAMEs writes the data below a DNAME that goes only once it has gone, and creates one
// only once the data below it has.
func (pl *planner) orderAfterDNAMEs() {
	steps := map[Name]*step{}
	for _, key := range pl.dnames {
		if st := pl.slots.get(key).step; st != nil && st.writes() {
			steps[key.Name] = st
		}
	}
	if len(steps) == 0 {
		return
	}
	for st := range pl.allSteps() {
		for name := st.key.Name.Parent(); name.Within(pl.zone); name = name.Parent() {
			switch dname := steps[name]; {
			case dname == nil:
			case dname.deletes() && st.new != nil:
				st.waitFor(dname)
			case dname.creates() && st.deletes():
				sameGroup([]*step{dname, st}) // so that the name is answered for throughout
			}
		}
	}
}
