package changeset

// In a large zone a diff spends most of its time waiting for memory: each lookup
// follows a few pointers, and each of those misses the processor's cache. So the
// slots are not in a map but in an open hash table, which takes its keys in
// blocks and reads ahead for a whole block at once. That halves the time of a
// diff of 100,000 sets. No other file depends on how it is done.

import (
	"cmp"
	"hash/maphash"
	"iter"
	"slices"
)

// A slotTable finds slots by key and by name.
type slotTable struct {
	all []slot
	// cells has one cell for each name, found by linear probing. It never grows.
	cells []cell
	seed  maphash.Seed
	// routed finds a key with a set identifier without a walk along its siblings.
	routed map[Key]int32
}

// A cell leads to the slots of one name, which slot.next chains together.
type cell struct {
	hash  uint32 // zero in a free cell
	first int32
}

const (
	endOfChain = -1
	blockSize  = 128
)

// newSlotTable expects about likely keys, and can take at most most.
func newSlotTable(likely, most int) slotTable {
	return slotTable{
		all:    make([]slot, 0, likely+likely/16),
		cells:  make([]cell, most+most/4+1),
		seed:   maphash.MakeSeed(),
		routed: map[Key]int32{},
	}
}

// add returns the slot of key, and makes it if there is none. The caller must
// put a set in a new slot at once. The pointer is good until the next addition.
func (t *slotTable) add(key Key) *slot { return t.addHashed(key, t.hash(key.Name)) }

// addAll is add for many sets. It yields each set with its slot, or with nil if
// skip selects its key.
func (t *slotTable) addAll(sets []RRSet, skip func(Key) bool) iter.Seq2[*RRSet, *slot] {
	return func(yield func(*RRSet, *slot) bool) {
		for block := range slices.Chunk(sets, blockSize) {
			hashes := t.readAheadSets(block)
			for i := range block {
				var s *slot
				if key := block[i].Key(); !skip(key) {
					s = t.addHashed(key, hashes[i])
				}
				if !yield(&block[i], s) {
					return
				}
			}
		}
	}
}

// findAll looks up the key that keyOf reads from each mark. It passes visit the
// mark, the key and its slot, which is nil if the key has none.
func (t *slotTable) findAll(marks []mark, keyOf func(*mark) Key, visit func(*mark, Key, *slot)) {
	var keys [blockSize]Key
	var names [blockSize]Name
	for block := range slices.Chunk(marks, blockSize) {
		for i := range block {
			keepRead(ends(block[i].set.name.text) + ends(block[i].set.rdata))
		}
		for i := range block {
			keys[i] = keyOf(&block[i])
			names[i] = keys[i].Name
		}
		hashes := t.readAhead(names[:len(block)])
		for i, key := range keys[:len(block)] {
			visit(&block[i], key, t.find(key, t.cellFor(key.Name, hashes[i])))
		}
	}
}

// at returns the slots at name, in key order. With types, it returns only those.
func (t *slotTable) at(name Name, types ...Type) []*slot {
	var slots []*slot
	for s := range t.chain(t.cellFor(name, t.hash(name))) {
		if len(types) == 0 || slices.Contains(types, s.key().Type) {
			slots = append(slots, s)
		}
	}
	slices.SortFunc(slots, func(a, b *slot) int { return a.key().Compare(b.key()) })
	return slots
}

// get returns the slot of key, or nil.
func (t *slotTable) get(key Key) *slot { return t.find(key, t.cellFor(key.Name, t.hash(key.Name))) }

// hash is never zero, which stands for a free cell.
func (t *slotTable) hash(name Name) uint32 { return uint32(maphash.String(t.seed, name.text)) | 1 }

// firstProbe scales a hash to the table's size.
func (t *slotTable) firstProbe(hash uint32) int {
	return int(uint64(hash) * uint64(len(t.cells)) >> 32)
}

// cellFor returns the cell of name, or the free one in which it belongs.
func (t *slotTable) cellFor(name Name, hash uint32) *cell {
	for i := t.firstProbe(hash); ; i++ {
		if i == len(t.cells) {
			i = 0
		}
		c := &t.cells[i]
		if c.hash == 0 || c.hash == hash && t.all[c.first].key().Name == name {
			return c
		}
	}
}

func (t *slotTable) chain(c *cell) iter.Seq[*slot] {
	return func(yield func(*slot) bool) {
		if c.hash == 0 {
			return
		}
		for i := c.first; i != endOfChain; i = t.all[i].next {
			if !yield(&t.all[i]) {
				return
			}
		}
	}
}

// find returns the slot of key, or nil. C is the cell of the key's name.
func (t *slotTable) find(key Key, c *cell) *slot {
	if key.SetID != "" {
		if i, ok := t.routed[key]; ok {
			return &t.all[i]
		}
		return nil
	}
	for s := range t.chain(c) {
		if s.key() == key {
			return s
		}
	}
	return nil
}

func (t *slotTable) addHashed(key Key, hash uint32) *slot {
	c := t.cellFor(key.Name, hash)
	if s := t.find(key, c); s != nil {
		return s
	}
	added := slot{next: endOfChain}
	if c.hash != 0 {
		added.next = c.first
		added.sharesName = true
		t.all[c.first].sharesName = true
	}
	i := int32(len(t.all))
	t.all = append(t.all, added)
	*c = cell{hash, i}
	if key.SetID != "" {
		t.routed[key] = i
	}
	return &t.all[i]
}

func (t *slotTable) readAheadSets(block []RRSet) [blockSize]uint32 {
	var names [blockSize]Name
	for i := range block {
		names[i] = block[i].name
		keepRead(ends(block[i].rdata))
	}
	return t.readAhead(names[:len(block)])
}

// readAhead returns the hashes of a block of names, and brings into the cache
// what looking them up will read. Each loop follows one pointer for all the
// names, so the processor waits for many cache misses at the same time.
func (t *slotTable) readAhead(names []Name) (hashes [blockSize]uint32) {
	var sum byte
	for _, name := range names {
		sum += ends(name.text)
	}
	for i, name := range names {
		hashes[i] = t.hash(name)
	}
	for _, hash := range hashes[:len(names)] {
		sum += byte(t.cells[t.firstProbe(hash)].hash)
	}
	likely := make([]*slot, 0, blockSize)
	for _, hash := range hashes[:len(names)] {
		for i := t.firstProbe(hash); i < len(t.cells) && t.cells[i].hash != 0; i++ {
			if t.cells[i].hash == hash {
				likely = append(likely, &t.all[t.cells[i].first])
				break
			}
		}
	}
	sets := make([]*RRSet, 0, blockSize)
	for _, s := range likely {
		sets = append(sets, cmp.Or(s.live, s.want))
		sum += byte(s.next)
	}
	bringIntoCache(sets)
	keepRead(sum)
	return hashes
}
