package reconcile

import (
	"container/heap"
	"fmt"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A claim is what one source wants at a key.
type claim struct {
	source *source
	// sets has several only if the source contradicts itself, which Diff reports.
	sets []changeset.RRSet
	// position is in claims.ranked.
	position int
	// share matters only while its entry is merged.
	share share
}

// contents is equal for claims that want the same.
func (c *claim) contents() string { return fmt.Sprint(c.sets) }

// claims are those of one key. Thousands of sources may share a key, so no change of
// one visits the others.
type claims struct {
	ranked claimHeap
	// These are made for the second claim. Wanting counts the claims by their contents.
	bySource map[*source]*claim
	wanting  map[string]int
}

func (c *claims) len() int { return len(c.ranked) }

// winner returns the claim of the source whose name sorts first, or nil.
func (c *claims) winner() *claim {
	if len(c.ranked) == 0 {
		return nil
	}
	return c.ranked[0]
}

func (c *claims) of(s *source) *claim {
	if winner := c.winner(); winner != nil && winner.source == s {
		return winner
	}
	return c.bySource[s]
}

// losers counts the claims that want something else than the winner.
func (c *claims) losers() int {
	if len(c.ranked) < 2 {
		return 0
	}
	return len(c.ranked) - c.wanting[c.winner().contents()]
}

// put adds the claim of s, or replaces it.
func (c *claims) put(s *source, sets []changeset.RRSet) {
	added := &claim{source: s, sets: sets}
	if old := c.of(s); old != nil {
		added.share.fallback = old.share.fallback
	}
	c.remove(s)
	if len(c.ranked) == 1 && c.bySource == nil {
		c.bySource, c.wanting = map[*source]*claim{}, map[string]int{}
		c.index(c.winner())
	}
	heap.Push(&c.ranked, added)
	if c.bySource != nil {
		c.index(added)
	}
}

func (c *claims) index(added *claim) {
	c.bySource[added.source] = added
	c.wanting[added.contents()]++
}

func (c *claims) remove(s *source) {
	old := c.of(s)
	if old == nil {
		return
	}
	heap.Remove(&c.ranked, old.position)
	if c.bySource == nil {
		return
	}
	delete(c.bySource, s)
	contents := old.contents()
	c.wanting[contents]--
	if c.wanting[contents] == 0 {
		delete(c.wanting, contents)
	}
}

// claimHeap implements heap.Interface, with the winner on top.
type claimHeap []*claim

func (h claimHeap) Len() int           { return len(h) }
func (h claimHeap) Less(i, j int) bool { return h[i].source.name < h[j].source.name }

func (h claimHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].position, h[j].position = i, j
}

func (h *claimHeap) Push(added any) {
	c := added.(*claim)
	c.position = len(*h)
	*h = append(*h, c)
}

func (h *claimHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
