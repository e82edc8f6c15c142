package changeset

// A delegation hides from every resolver what the zone has at its name and below. The
// addresses of name servers are not hidden, as they are served as glue. These are the two
// conflict rules that follow from that. A DNAME hides what is below its name, and has the first too.

import (
	"fmt"
	"iter"
	"slices"
)

// holdHidingDelegations holds a new delegation that would hide a set which is served today.
func (pl *planner) holdHidingDelegations() {
	hidden := map[*step][]Key{}
	for st, key := range pl.hiddenByNewDelegations() {
		hidden[st] = append(hidden[st], key)
	}
	for st, key := range pl.hiddenByNewDNAMEs() {
		hidden[st] = append(hidden[st], key)
	}
	for st, keys := range hidden {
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

// hiddenByNewDelegations yields each live key that stays, with each new NS set that would hide it.
func (pl *planner) hiddenByNewDelegations() iter.Seq2[*step, Key] {
	return func(yield func(*step, Key) bool) {
		coming := pl.delegationSteps(func(st *step) bool { return st.creates() && st.held == nil })
		if len(coming) == 0 || pl.isUndo { // an undo puts back what hid them before, too
			return
		}
		servers := pl.nameServerHosts((*slot).result)
		for i := range pl.slots.all {
			s := &pl.slots.all[i]
			for name := range s.key().possibleDelegations(pl.zone) {
				if coming[name] != nil && pl.mustStayVisible(s, servers) && !yield(coming[name][0], s.key()) {
					return
				}
			}
		}
	}
}

// hiddenByNewDNAMEs is hiddenByNewDelegations for DNAMEs, which know no glue.
func (pl *planner) hiddenByNewDNAMEs() iter.Seq2[*step, Key] {
	coming := map[Name]*step{}
	for st := range pl.allSteps() {
		if st.key.Type == DNAME && st.creates() && st.held == nil && !pl.isUndo {
			coming[st.key.Name] = st
		}
	}
	return func(yield func(*step, Key) bool) {
		for i := 0; len(coming) > 0 && i < len(pl.slots.all); i++ {
			s := &pl.slots.all[i]
			for name := s.key().Name.Parent(); name.Within(pl.zone); name = name.Parent() {
				if coming[name] != nil && pl.mustStayVisible(s, nil) && !yield(coming[name], s.key()) {
					return
				}
			}
		}
	}
}

func (pl *planner) mustStayVisible(s *slot, servers map[Name]Name) bool {
	key := s.key()
	_, isNameServer := servers[key.Name]
	if !s.survives() || key.Type.isSignerMade() || isNameServer && key.Type.isAddress() {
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

func (n *neighbourhood) needSetsBelow() {
	n.below = n.key.Type == NS && n.key.Name != n.zone || n.key.Type == DNAME
}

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
