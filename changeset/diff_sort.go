package changeset

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
	"strings"
)

// sortSteps puts the steps in key order and points their slots at them.
func (d *differ) sortSteps() {
	// Sorting small entries that carry the start of the name avoids moving the
	// steps about and fetching every name many times.
	type entry struct {
		prefix uint64
		step   int32
	}
	entries := make([]entry, len(d.steps))
	for i := range d.steps {
		entries[i] = entry{d.sortPrefix(d.steps[i].key.Name), int32(i)}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		}
		return d.steps[a.step].key.Compare(d.steps[b.step].key)
	})
	sorted := make([]step, len(entries))
	for i, e := range entries {
		sorted[i] = d.steps[e.step]
		if slot := sorted[i].slot; slot != none {
			d.slots[slot].step = int32(i)
		}
	}
	d.steps = sorted
}

// sortPrefix returns the first bytes of name's labels below the zone, from the
// right. Names outside the zone come last.
func (d *differ) sortPrefix(name Name) uint64 {
	if !name.Within(d.zone) {
		return 1<<64 - 1
	}
	var prefix [8]byte
	rest := strings.TrimSuffix(strings.TrimSuffix(name.text, d.zone.text), ".")
	for n := 0; rest != "" && n < len(prefix); n++ {
		dot := strings.LastIndexByte(rest, '.')
		n += copy(prefix[n:], rest[dot+1:])
		rest = rest[:max(dot, 0)]
	}
	return binary.BigEndian.Uint64(prefix[:])
}

// crowdedNames yields the slots of each name that has a step and several keys.
func (d *differ) crowdedNames() iter.Seq[[]*slot] {
	return func(yield func([]*slot) bool) {
		var previous Name
		for i := range d.steps {
			s := &d.steps[i]
			if !s.crowded || s.key.Name == previous {
				continue
			}
			previous = s.key.Name
			if !yield(d.at(previous)) {
				return
			}
		}
	}
}

// families yields the runs of one type in slots, which are in key order.
func families(slots []*slot) iter.Seq[[]*slot] {
	return func(yield func([]*slot) bool) {
		for len(slots) > 0 {
			n := 1
			for n < len(slots) && slots[n].key().Type == slots[0].key().Type {
				n++
			}
			if !yield(slots[:n]) {
				return
			}
			slots = slots[n:]
		}
	}
}
