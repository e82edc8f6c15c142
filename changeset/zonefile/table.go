package zonefile

import "hash/maphash"

type key struct {
	name string
	typ  uint16
}

// A draft is a set whose records are still arriving.
type draft struct {
	key
	at   position // of its first record
	last int      // index of its latest value
	ttl  uint32
	// hasTTL says that a record has stated one.
	hasTTL bool
	mixed  bool // its TTLs differ, and a warning has said so
}

const pageSize = 256

// A table has drafts by key, in order of arrival. With a map and a slice,
// a large zone spends much of its time growing them: a map rehashes every
// name, and a slice copies every draft.
type table struct {
	seed  maphash.Seed
	slots []slot // open addressing; a power of two, at most half full
	pages []*[pageSize]draft
	size  int
}

type slot struct {
	hash   uint32
	number uint32 // of the draft, from 1; 0 if the slot is free
}

func newTable() table {
	return table{seed: maphash.MakeSeed(), slots: make([]slot, 64)}
}

// find returns the draft for k, and adds it if it is not known.
func (t *table) find(k key) (d *draft, known bool) {
	if 2*t.size >= len(t.slots) {
		t.grow()
	}
	hash, mask := uint32(maphash.Comparable(t.seed, k)), uint32(len(t.slots)-1)
	i := hash & mask
	for ; t.slots[i].number != 0; i = (i + 1) & mask {
		if s := t.slots[i]; s.hash == hash && t.at(int(s.number)-1).key == k {
			return t.at(int(s.number) - 1), true
		}
	}
	if t.size%pageSize == 0 {
		t.pages = append(t.pages, new([pageSize]draft))
	}
	d = t.at(t.size)
	d.key = k
	t.size++
	t.slots[i] = slot{hash, uint32(t.size)}
	return d, false
}

func (t *table) grow() {
	old := t.slots
	t.slots = make([]slot, 2*len(old))
	mask := uint32(len(t.slots) - 1)
	for _, s := range old {
		if s.number == 0 {
			continue
		}
		i := s.hash & mask
		for t.slots[i].number != 0 {
			i = (i + 1) & mask
		}
		t.slots[i] = s
	}
}

func (t *table) at(i int) *draft { return &t.pages[i/pageSize][i%pageSize] }

// all yields the drafts in order of arrival.
func (t *table) all(yield func(*draft) bool) {
	for i := range t.size {
		if !yield(t.at(i)) {
			return
		}
	}
}
