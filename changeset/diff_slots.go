package changeset

import (
	"cmp"
	"hash/maphash"
	"iter"
	"slices"
)

// none is the index of no slot, step or mark.
const none = -1

// A slot is one key: what it holds and what the caller wants there.
type slot struct {
	live, want *RRSet
	edit       *edit // set by a Builder, or for a contradiction
	next       int32 // the next slot at the same name
	step       int32
	mark       int32
	crowded    bool // its name has other slots
	same       bool // live equals want
	deletable  bool // the policy could prune live, ownership aside
}

func (s *slot) key() Key { return cmp.Or(s.live, s.want).Key() }

// index finds slots by key and by name.
//
// In a large zone the time goes to waiting for memory, so the index is an open
// hash table that [index.warm] can fetch for many names at once, which a map
// does not allow.
type index struct {
	slots []slot
	// table has a cell for each name, found by linear probing. It never grows.
	table []cell
	seed  maphash.Seed
	// routed spares a walk along the siblings of a key with a set identifier.
	routed map[Key]int32
	// nameServers lists the slots of type NS.
	nameServers []int32
	// fetched keeps the compiler from dropping the reads of warm.
	fetched byte
}

type cell struct {
	hash uint32 // never zero in a cell that is in use
	head int32
}

func newIndex(likely, most int) index {
	return index{
		slots: make([]slot, 0, likely), table: make([]cell, most+most/4+1),
		seed: maphash.MakeSeed(), routed: map[Key]int32{},
	}
}

func (x *index) hash(name Name) uint32 { return uint32(maphash.String(x.seed, name.text)) | 1 }

func (x *index) home(hash uint32) int { return int(uint64(hash) * uint64(len(x.table)) >> 32) }

// cellFor returns the cell of name, or the free one in which it belongs.
func (x *index) cellFor(name Name, hash uint32) *cell {
	for i := x.home(hash); ; i++ {
		if i == len(x.table) {
			i = 0
		}
		if c := &x.table[i]; c.hash == 0 || c.hash == hash && x.slots[c.head].key().Name == name {
			return c
		}
	}
}

// blockSize is how many names are warmed together.
const blockSize = 128

// warm returns the hashes of up to blockSize names, having fetched what looking
// them up will read. Each loop follows one pointer for all the names, so that
// the processor waits for many cache misses at a time.
func (x *index) warm(names []Name) (hashes [blockSize]uint32) {
	var sum byte
	for _, name := range names {
		sum += ends(name.text)
	}
	for i, name := range names {
		hashes[i] = x.hash(name)
	}
	for _, hash := range hashes[:len(names)] {
		sum += byte(x.table[x.home(hash)].hash)
	}
	heads := make([]int32, 0, blockSize)
	for _, hash := range hashes[:len(names)] {
		for i := x.home(hash); i < len(x.table) && x.table[i].hash != 0; i++ {
			if x.table[i].hash == hash {
				heads = append(heads, x.table[i].head)
				break
			}
		}
	}
	sets := make([]*RRSet, 0, blockSize)
	for _, head := range heads {
		sets = append(sets, cmp.Or(x.slots[head].live, x.slots[head].want))
		sum += byte(x.slots[head].mark)
	}
	for _, set := range sets {
		sum += byte(len(set.name.text)) + byte(set.typ)
	}
	for _, set := range sets {
		sum += ends(set.name.text) + ends(set.rdata)
	}
	x.fetched += sum
	return hashes
}

// ends reads both ends of s, which may lie in two cache lines.
func ends(s string) byte {
	if s == "" {
		return 0
	}
	return s[0] + s[len(s)-1]
}

// warmed yields each set with the hash of its name.
func (x *index) warmed(sets []RRSet) iter.Seq2[*RRSet, uint32] {
	return func(yield func(*RRSet, uint32) bool) {
		var names [blockSize]Name
		for block := range slices.Chunk(sets, blockSize) {
			for i := range block {
				names[i] = block[i].name
				x.fetched += ends(block[i].rdata)
			}
			hashes := x.warm(names[:len(block)])
			for i := range block {
				if !yield(&block[i], hashes[i]) {
					return
				}
			}
		}
	}
}

// find returns the slot of key, which is in c if anywhere, or nil.
func (x *index) find(key Key, c *cell) *slot {
	if key.SetID != "" {
		if i, ok := x.routed[key]; ok {
			return &x.slots[i]
		}
		return nil
	}
	for s := range x.chain(c) {
		if s.key() == key {
			return s
		}
	}
	return nil
}

// slotFor finds or adds the slot of key. The caller must fill a new one.
func (x *index) slotFor(key Key, hash uint32) *slot {
	c := x.cellFor(key.Name, hash)
	if s := x.find(key, c); s != nil {
		return s
	}
	i, s := int32(len(x.slots)), slot{next: none, step: none, mark: none}
	if c.hash != 0 {
		s.next, s.crowded, x.slots[c.head].crowded = c.head, true, true
	}
	x.slots, *c = append(x.slots, s), cell{hash, i}
	if key.SetID != "" {
		x.routed[key] = i
	}
	if key.Type == NS {
		x.nameServers = append(x.nameServers, i)
	}
	return &x.slots[i]
}

func (x *index) chain(c *cell) iter.Seq[*slot] {
	return func(yield func(*slot) bool) {
		for i := c.head; c.hash != 0 && i != none && yield(&x.slots[i]); {
			i = x.slots[i].next
		}
	}
}

// at returns the slots at name of the given types, or of all, in key order.
func (x *index) at(name Name, types ...Type) []*slot {
	var slots []*slot
	for s := range x.chain(x.cellFor(name, x.hash(name))) {
		if len(types) == 0 || slices.Contains(types, s.key().Type) {
			slots = append(slots, s)
		}
	}
	slices.SortFunc(slots, func(a, b *slot) int { return a.key().Compare(b.key()) })
	return slots
}
