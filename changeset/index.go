package changeset

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// none is the index of no slot or step.
const none = -1

// A slot is one key: what it holds and what the caller wants there.
type slot struct {
	live, want *RRSet
	edit       *edit // set by a Builder, or for a contradiction
	next       int32 // the next slot at the same name
	step       int32
}

func (s *slot) key() Key { return cmp.Or(s.live, s.want).Key() }

// index finds slots by key and by name.
type index struct {
	slots []slot
	first map[Name]int32
	// routed spares a walk along the siblings of a key with a set identifier.
	routed map[Key]int32
	// nameServers lists the slots of type NS.
	nameServers []int32
}

// slotFor finds or adds the slot of set's key. The caller must fill a new one.
func (x *index) slotFor(set *RRSet) *slot {
	key := set.Key()
	head, known := x.first[key.Name]
	switch {
	case !known:
		head = none
	case key.SetID != "":
		if i, ok := x.routed[key]; ok {
			return &x.slots[i]
		}
	default:
		for s := range x.chain(head) {
			if s.key() == key {
				return s
			}
		}
	}
	i := int32(len(x.slots))
	x.slots = append(x.slots, slot{next: head, step: none})
	x.first[key.Name] = i
	if key.SetID != "" {
		x.routed[key] = i
	}
	if key.Type == NS {
		x.nameServers = append(x.nameServers, i)
	}
	return &x.slots[i]
}

func (x *index) chain(head int32) iter.Seq[*slot] {
	return func(yield func(*slot) bool) {
		for i := head; i != none && yield(&x.slots[i]); {
			i = x.slots[i].next
		}
	}
}

// at returns the slots at name of the given types, or of all, in key order.
func (x *index) at(name Name, types ...Type) []*slot {
	head, ok := x.first[name]
	if !ok {
		return nil
	}
	var slots []*slot
	for s := range x.chain(head) {
		if len(types) == 0 || slices.Contains(types, s.key().Type) {
			slots = append(slots, s)
		}
	}
	slices.SortFunc(slots, func(a, b *slot) int { return a.key().Compare(b.key()) })
	return slots
}

func (d *differ) fileCurrent(current []RRSet, desired int) error {
	markers := 0
	for i := range current {
		if current[i].Key().IsMarker() {
			markers++
		}
	}
	size := max(len(current)-markers, desired)
	d.slots = make([]slot, 0, size+size/16)
	d.first = make(map[Name]int32, size)
	d.routed = map[Key]int32{}
	d.markers.grow(markers)
	for i := range current {
		set := &current[i]
		switch {
		case set.IsZero():
			return fmt.Errorf("current set %d of %d is the zero RRSet", i+1, len(current))
		case set.Key().IsMarker():
			d.markers.add(set)
			continue
		}
		s := d.slotFor(set)
		switch {
		case s.live == nil || set.rare().observed.ReadOnly != "":
			s.live = set
		case !s.live.equal(set) && s.live.rare().observed.ReadOnly == "":
			return fmt.Errorf("current sets hold %s twice, with different contents", set.Key())
		}
	}
	return nil
}

var errDesiredTwice = holdf(ErrInvalid, "it is desired twice, with different contents")

func (d *differ) fileDesired(desired []RRSet) {
	for i := range desired {
		set := &desired[i]
		switch s := d.slotFor(set); {
		case s.want == nil:
			s.want = set
		case !s.want.equal(set):
			s.edit = &edit{err: errDesiredTwice}
		}
	}
}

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
			if s.slot == none || s.key.Name == previous {
				continue
			}
			previous = s.key.Name
			alone := d.slots[s.slot].next == none && d.first[previous] == s.slot
			if !alone && !yield(d.at(previous)) {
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
