package changeset

// A delegation hides from every resolver what the zone has at its name and below. The
// addresses of name servers are not hidden, as they are served as glue. These are the two
// conflict rules that follow from that. A DNAME has the first too, and diff_dname.go.

import (
	"fmt"
	"iter"
	"slices"
)

// holdHidingDelegations holds a new delegation that would hide a set which is served today.
func (pl *planner) holdHidingDelegations() {
	if pl.isUndo {
		return // an undo puts back what hid them before, too
	}
	for st, keys := range pl.hiddenKeys() {
		const named = 5
		slices.SortFunc(keys, Key.Compare)
		list := keys[0].String()
		for _, key := range keys[1:min(len(keys), named)] {
			list += ", " + key.String()
		}
		if len(keys) > named {
			list += fmt.Sprintf(" and %d more", len(keys)-named)
		}
		st.hold(holdf(ErrConflict, "it would hide %s; remove what it hides first, or prune that in the same plan", list))
	}
}

// hiddenKeys returns, for each new NS or DNAME set, the live keys that stay and that it would hide.
func (pl *planner) hiddenKeys() map[*step][]Key {
	coming := pl.newHidingSteps()
	if len(coming) == 0 {
		return nil
	}
	hidden, servers := map[*step][]Key{}, pl.nameServerHosts((*slot).result)
	for i := range pl.slots.all {
		s := &pl.slots.all[i]
		for name := s.key().Name; name.Within(pl.zone); name = name.Parent() {
			for _, st := range coming[name] {
				if st.key.hides(s.key(), servers) && pl.mustStayVisible(s) {
					hidden[st] = append(hidden[st], s.key())
				}
			}
		}
	}
	return hidden
}

// newHidingSteps returns, by name, the creations of NS and DNAME sets that are not held.
func (pl *planner) newHidingSteps() map[Name][]*step {
	steps := map[Name][]*step{}
	for st := range pl.allSteps() {
		if st.key.hidesOthers(pl.zone) && st.creates() && st.held == nil {
			steps[st.key.Name] = append(steps[st.key.Name], st)
		}
	}
	return steps
}

func (k Key) hidesOthers(zone Name) bool { return k.Type == NS && k.Name != zone || k.Type == DNAME }

// hides is for a key that hides others, and another at or below its name.
func (k Key) hides(other Key, servers map[Name]Name) bool {
	if k.Type == DNAME {
		return other.Name != k.Name // it knows no glue
	}
	_, isNameServer := servers[other.Name]
	isPartOfIt := other.Name == k.Name && (other.Type == NS || other.Type == DS)
	return !isPartOfIt && (!isNameServer || !other.Type.isAddress())
}

func (pl *planner) mustStayVisible(s *slot) bool {
	key := s.key()
	if !s.survives() || key.isSignerMade(pl.zone) {
		return false
	}
	for name := range key.possibleDelegations(pl.zone) {
		if slices.ContainsFunc(pl.slots.at(name, NS), func(ns *slot) bool { return ns.live != nil }) {
			return false // it is hidden already
		}
	}
	return pl.policy.MayHide == nil || !pl.policy.MayHide(key)
}

// delegationSteps returns, by name, the steps of NS sets below the apex that match.
func (pl *planner) delegationSteps(match func(*step) bool) map[Name][]*step {
	steps := map[Name][]*step{}
	for _, key := range pl.nameServers {
		if st := pl.slots.get(key).step; key.Name != pl.zone && st != nil && match(st) {
			steps[key.Name] = append(steps[key.Name], st)
		}
	}
	return steps
}

func (n *neighbourhood) needSetsBelow() { n.below = n.key.hidesOthers(n.zone) }

// holdBelowDelegation holds the writes of data that a delegation would hide.
func (pl *planner) holdBelowDelegation() {
	delegated := pl.delegatedNames()
	if len(delegated) == 0 || pl.isUndo { // an undo puts back what was hidden before, too
		return
	}
	servers := pl.nameServerHosts((*slot).result)
	for st := range pl.allSteps() {
		_, isNameServer := servers[st.key.Name]
		if !st.writes() || st.deletes() || isNameServer && st.key.Type.isAddress() {
			continue
		}
		for name := range st.key.possibleDelegations(pl.zone) {
			if delegated[name] {
				st.hold(holdf(ErrOutOfScope, "it belongs to the zone delegated at %s", name))
			}
		}
	}
}

func (pl *planner) delegatedNames() map[Name]bool {
	delegated := map[Name]bool{}
	for _, key := range pl.nameServers {
		if key.Name != pl.zone && pl.slots.get(key).hasResult() {
			delegated[key.Name] = true
		}
	}
	return delegated
}

// Every read of a name brings the NS at the name itself.
func (n *neighbourhood) needDelegations() {
	for name := range n.key.possibleDelegations(n.zone) {
		if name != n.key.Name {
			n.unchecked = append(n.unchecked, Key{Name: name, Type: NS})
		}
	}
	if n.key.Type.isAddress() && n.put != nil {
		n.pointingNS = true // it may be glue
	}
}

// possibleDelegations yields the names at which an NS set would hide k, from the
// closest. An NS or DS is part of the delegation at its own name.
func (k Key) possibleDelegations(zone Name) iter.Seq[Name] {
	return func(yield func(Name) bool) {
		name := k.Name
		if k.Type == NS || k.Type == DS {
			name = name.Parent()
		}
		for name != zone && name.Within(zone) && yield(name) {
			name = name.Parent()
		}
	}
}
