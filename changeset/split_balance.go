package changeset

import (
	"cmp"
	"container/heap"
	"math"
	"slices"
)

// maxTries bounds the bins that one group is offered to, which keeps packing
// near linear.
const maxTries = 64

// A bin is a batch that is being filled.
type bin struct {
	groups Batch
	used   Cost
	load   float64
}

func (b *bin) add(g Group, cost, limits Cost) {
	b.groups = append(b.groups, g)
	b.used = b.used.Plus(cost)
	// By the largest share alone, a bin that is short of records would be given
	// characters until it could take no records either.
	b.load = 0
	used := b.used.parts()
	for i, limit := range limits.parts() {
		b.load += ratio(used[i], limit)
	}
}

// balance returns a packing into fewer than toBeat batches, or nil.
//
// Filling batches one by one wastes room when one batch runs out of records
// and the next of characters. Starting with as many bins as the totals need,
// and giving each group, largest first, to the emptiest bin that it fits,
// mixes the two kinds.
func balance(groups []Group, costs []Cost, limits Cost, toBeat int) []Batch {
	var total Cost
	for _, cost := range costs {
		total = total.Plus(cost)
	}
	fewest := max(1, int(math.Ceil(total.share(limits))))
	if toBeat <= fewest || len(groups) > (toBeat-1)*mostInABatch(costs, limits) {
		return nil
	}
	bins, free := packOrdered(groups, costs, limits)
	for len(bins) < fewest {
		bins = append(bins, &bin{})
	}
	slices.SortStableFunc(free, func(a, b int) int {
		return cmp.Compare(costs[b].share(limits), costs[a].share(limits))
	})

	emptiest := binHeap(slices.Clone(bins))
	heap.Init(&emptiest)
	for _, id := range free {
		if extra := emptiest.place(groups[id], costs[id], limits); extra != nil {
			bins = append(bins, extra)
		}
		if len(bins) >= toBeat {
			return nil
		}
	}
	if batches := batchesOf(bins); len(batches) < toBeat {
		return batches
	}
	return nil
}

// mostInABatch returns how many groups would fit if each were as cheap as any, in every way.
// That ends the search at once when they are alike, as they often are.
func mostInABatch(costs []Cost, limits Cost) int {
	most, least := len(costs), costs[0].parts()
	for _, cost := range costs {
		for i, part := range cost.parts() {
			least[i] = min(least[i], part)
		}
	}
	for i, limit := range limits.parts() {
		if least[i] > 0 && limit > 0 {
			most = min(most, limit/least[i])
		}
	}
	return most
}

func batchesOf(bins []*bin) []Batch {
	var batches []Batch
	for _, b := range bins {
		if len(b.groups) > 0 {
			slices.SortFunc(b.groups, func(x, y Group) int { return cmp.Compare(x.ID, y.ID) })
			batches = append(batches, b.groups)
		}
	}
	return batches
}

// packOrdered fills bins in order with the groups that wait for another or are
// waited for, and returns the IDs of the rest, which may go anywhere.
func packOrdered(groups []Group, costs []Cost, limits Cost) (bins []*bin, free []int) {
	ordered := make([]bool, len(groups))
	for _, g := range groups {
		for _, id := range g.After {
			ordered[id], ordered[g.ID] = true, true
		}
	}
	for id, g := range groups {
		if !ordered[id] {
			free = append(free, id)
			continue
		}
		if len(bins) == 0 || !bins[len(bins)-1].used.Plus(costs[id]).Fits(limits) {
			bins = append(bins, &bin{})
		}
		bins[len(bins)-1].add(g, costs[id], limits)
	}
	return bins, free
}

// binHeap implements heap.Interface, with the emptiest bin on top.
type binHeap []*bin

// place adds g to the emptiest bin that has room. If it finds none, it returns the
// new bin that it made for g.
func (h *binHeap) place(g Group, cost, limits Cost) (extra *bin) {
	topHasRoom := func() bool { return h.Len() > 0 && (*h)[0].used.Plus(cost).Fits(limits) }
	var setAside []*bin
	for h.Len() > 0 && len(setAside) < maxTries && !topHasRoom() {
		setAside = append(setAside, heap.Pop(h).(*bin))
	}
	if topHasRoom() {
		(*h)[0].add(g, cost, limits)
		heap.Fix(h, 0)
	} else {
		extra = &bin{}
		extra.add(g, cost, limits)
		setAside = append(setAside, extra)
	}
	for _, b := range setAside {
		heap.Push(h, b)
	}
	return extra
}

func (h binHeap) Len() int           { return len(h) }
func (h binHeap) Less(i, j int) bool { return h[i].load < h[j].load }
func (h binHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *binHeap) Push(b any)        { *h = append(*h, b.(*bin)) }

func (h *binHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
