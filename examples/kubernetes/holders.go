package main

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A wish is what one Service asks for, as far as the rules allow it.
type wish struct {
	service *corev1.Service
	names   []changeset.Name
	// sets are the last that the Service could tell. IsKnown says that it has told any,
	// or that it has none, since the controller started.
	sets    []changeset.RRSet
	isKnown bool
	// isUnreadable says that its annotation is malformed, so it may have other names too.
	isUnreadable bool
}

// fallBackOn is for a Service that cannot tell what it wants. It keeps the sets of its last
// wish, which may be nil, and with them their names.
func (w *wish) fallBackOn(last *wish, isUnreadable bool) {
	if last == nil || last.service.UID != w.service.UID {
		last = &wish{}
	}
	w.sets, w.isKnown, w.isUnreadable = last.sets, last.isKnown, isUnreadable
	for _, set := range w.sets {
		if name := set.Key().Name; !slices.Contains(w.names, name) {
			w.names = append(w.names, name)
		}
	}
}

// holders leaves each name with the Service that has it, whether or not that has an address
// yet. A free name goes to the oldest that asks. The reconciler settles disputes key by key,
// which would let a stranger add an AAAA beside another's A.
type holders struct {
	bySource map[string]*wish
	// byName has the oldest first.
	byName map[changeset.Name][]*wish
	// held is what the ledger has.
	held heldNames
}

func newHolders() *holders {
	return &holders{bySource: map[string]*wish{}, byName: map[changeset.Name][]*wish{}}
}

// Creation times are in whole seconds. The name settles a tie, as it is the same after a restart.
func byAge(a, b *wish) int {
	return cmp.Or(a.service.CreationTimestamp.Compare(b.service.CreationTimestamp.Time), cmp.Compare(sourceOf(a.service), sourceOf(b.service)))
}

func (h *holders) holds(source string, name changeset.Name) bool {
	return slices.Contains(h.held[source], name)
}

func (h *holders) of(name changeset.Name) *wish {
	rivals := h.byName[name]
	if len(rivals) == 0 {
		return nil
	}
	return rivals[max(0, slices.IndexFunc(rivals, func(w *wish) bool { return h.holds(sourceOf(w.service), name) }))]
}

// put replaces the wish of source by w, or by none if that is nil. It returns the other
// wishes for the names that have changed hands.
func (h *holders) put(source string, w *wish) (affected []*wish) {
	old := cmp.Or(h.bySource[source], &wish{})
	names := cmp.Or(w, &wish{}).names
	before := map[changeset.Name]*wish{}
	for _, name := range slices.Concat(old.names, names) {
		before[name] = h.of(name)
	}
	h.withdraw(source, old)
	if w != nil {
		h.bySource[source] = w
	}
	for _, name := range names {
		i, _ := slices.BinarySearchFunc(h.byName[name], w, byAge)
		h.byName[name] = slices.Insert(h.byName[name], i, w)
	}
	for name, former := range before {
		holder := h.of(name)
		if staysWithService := former == old && holder == w && w != nil; holder != former && !staysWithService {
			affected = append(affected, h.byName[name]...)
		}
	}
	return slices.DeleteFunc(affected, func(other *wish) bool { return other == w })
}

func (h *holders) withdraw(source string, old *wish) {
	delete(h.bySource, source)
	for _, name := range old.names {
		h.byName[name] = slices.DeleteFunc(h.byName[name], func(other *wish) bool { return other == old })
		if len(h.byName[name]) == 0 {
			delete(h.byName, name)
		}
	}
}
