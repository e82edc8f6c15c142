package changeset

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"
)

// sortSteps puts the steps in key order, which is what makes the plan independent
// of the order of the input. From here on the steps do not move, so slots and
// other steps can point to them.
func (pl *planner) sortSteps() {
	// Steps are large and their names are scattered in memory. It is quicker to
	// sort small entries, each with the start of its name.
	type entry struct {
		prefix uint64
		step   *step
	}
	entries := make([]entry, 0, len(pl.steps))
	for st := range pl.allSteps() {
		entries = append(entries, entry{sortPrefix(st.key.Name, pl.zone), st})
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		}
		return a.step.key.Compare(b.step.key)
	})
	for i, e := range entries {
		e.step.position = int32(i)
	}
	// Each swap puts one step in its place.
	for i := range pl.steps {
		for to := pl.steps[i].position; int(to) != i; to = pl.steps[i].position {
			pl.steps[i], pl.steps[to] = pl.steps[to], pl.steps[i]
		}
	}

	pl.sharedNames = nil
	var lastShared Name
	for st := range pl.allSteps() {
		if st.slot == nil {
			continue
		}
		st.slot.step = st
		if st.slot.sharesName && st.key.Name != lastShared {
			lastShared = st.key.Name
			pl.sharedNames = append(pl.sharedNames, pl.slots.at(lastShared))
		}
	}
}

// sortPrefix packs the first eight bytes that [Name.Compare] would look at below
// the zone into a number. For www.eu.example.com in example.com they are "eu", a
// zero and "www". Names outside the zone come last.
func sortPrefix(name, zone Name) uint64 {
	if !name.Within(zone) {
		return math.MaxUint64
	}
	var prefix [8]byte
	rest := strings.TrimSuffix(strings.TrimSuffix(name.text, zone.text), ".")
	for n := 0; rest != "" && n < len(prefix); n++ {
		dot := strings.LastIndexByte(rest, '.')
		n += copy(prefix[n:], rest[dot+1:])
		rest = rest[:max(dot, 0)]
	}
	return binary.BigEndian.Uint64(prefix[:])
}
