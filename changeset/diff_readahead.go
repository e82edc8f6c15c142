package changeset

import (
	"iter"
	"runtime"
	"slices"
)

// readingAhead yields each of items in order, like a plain loop. It is for a loop that does
// much with each item's sets, which lie all over memory. Reading those of a whole block first
// lets the processor wait for many cache misses at once, and takes a sixth off the time to
// plan and pack a million changes. Either result of setsOf may be nil.
func readingAhead[T any](items []T, setsOf func(*T) (*RRSet, *RRSet)) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		sets := make([]*RRSet, 0, 2*min(len(items), blockSize))
		for block := range slices.Chunk(items, blockSize) {
			sets = sets[:0]
			for i := range block {
				first, second := setsOf(&block[i])
				sets = append(sets, first, second)
			}
			bringIntoCache(slices.DeleteFunc(sets, func(set *RRSet) bool { return set == nil }))
			for i := range block {
				if !yield(&block[i]) {
					return
				}
			}
		}
	}
}

// bringIntoCache has a loop for each pointer that it follows, so that no read waits for another.
func bringIntoCache(sets []*RRSet) {
	var sum byte
	for _, set := range sets {
		sum += byte(len(set.name.text)) + byte(set.typ)
	}
	for _, set := range sets {
		sum += ends(set.name.text) + ends(set.rdata)
	}
	keepRead(sum)
}

// keepRead stops the compiler from dropping the reads that went into sum.
func keepRead(sum byte) { runtime.KeepAlive(sum) }

// ends reads both ends of s, which may lie in two cache lines.
func ends(s string) byte {
	if s == "" {
		return 0
	}
	return s[0] + s[len(s)-1]
}
