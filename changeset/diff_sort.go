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
		index  int
	}
	entries := make([]entry, len(pl.steps))
	for i := range pl.steps {
		entries[i] = entry{sortPrefix(pl.steps[i].key.Name, pl.zone), i}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		}
		return pl.steps[a.index].key.Compare(pl.steps[b.index].key)
	})
	positions := make([]int32, len(entries))
	for position, e := range entries {
		positions[e.index] = int32(position)
	}
	moveTo(positions, pl.steps)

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

// moveTo puts each step at its position. Each swap settles one. The positions are kept apart
// from the steps so that finding the next swap need not wait for a large step to be read.
func moveTo(positions []int32, steps []step) {
	for i := range steps {
		for to := positions[i]; int(to) != i; to = positions[i] {
			steps[i], steps[to] = steps[to], steps[i]
			positions[i], positions[to] = positions[to], positions[i]
		}
		steps[i].position = int32(i)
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
