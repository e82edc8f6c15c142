package route53test

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// zone is a hosted zone. Server.mu guards the fields that change.
type zone struct {
	apex domain
	opts ZoneOptions

	// writing spans a write and its observer. It is taken before Server.mu.
	writing   sync.Mutex
	busyUntil time.Time

	names   map[domain][]*record // each sorted by type and identifier
	order   index
	size    int
	aliases map[group]int // how many of the zone's aliases point at each target
}

func nameServers() []string {
	return []string{"ns-2048.awsdns-64.com", "ns-2049.awsdns-65.net", "ns-2050.awsdns-66.org", "ns-2051.awsdns-67.co.uk"}
}

func newZone(apex domain, opts ZoneOptions) *zone {
	z := &zone{apex: apex, opts: opts, names: map[domain][]*record{}, aliases: map[group]int{}}
	atApex := func(t types.RRType, ttl int64, values ...string) *record {
		set := types.ResourceRecordSet{Name: new(string(apex)), Type: t, TTL: &ttl}
		for _, v := range values {
			set.ResourceRecords = append(set.ResourceRecords, types.ResourceRecord{Value: &v})
		}
		return &record{key{group: group{apex, t}}, set}
	}
	servers := nameServers()
	for i := range servers {
		servers[i] += "."
	}
	d := z.draft()
	d.put(atApex(types.RRTypeNs, 172800, servers...))
	d.put(atApex(types.RRTypeSoa, 900, servers[0]+" awsdns-hostmaster.amazon.com. 1 7200 900 1209600 86400"))
	d.commit()
	return z
}

// from yields the zone's sets in listing order, starting at or after start.
func (z *zone) from(start key) iter.Seq[*record] {
	return func(yield func(*record) bool) {
		for name := range z.order.from(start.name) {
			for _, r := range z.names[name] {
				if name == start.name && r.compareTo(start) < 0 {
					continue
				}
				if !yield(r) {
					return
				}
			}
		}
	}
}

// draft is a zone with edits laid over it. It copies only the names that it
// touches, and leaves the zone alone until commit.
type draft struct {
	zone    *zone
	touched map[domain][]*record
	grown   int
	aliases map[group]int // the change to zone.aliases
}

func (z *zone) draft() *draft {
	return &draft{zone: z, touched: map[domain][]*record{}, aliases: map[group]int{}}
}

func (d *draft) at(name domain) []*record {
	if sets, ok := d.touched[name]; ok {
		return sets
	}
	return d.zone.names[name]
}

func (d *draft) members(g group) []*record {
	sets := d.at(g.name)
	first, _ := slices.BinarySearchFunc(sets, key{group: g}, (*record).compareTo)
	end := first
	for end < len(sets) && sets[end].typ == g.typ {
		end++
	}
	return sets[first:end]
}

func find(sets []*record, k key) *record {
	if i, ok := slices.BinarySearchFunc(sets, k, (*record).compareTo); ok {
		return sets[i]
	}
	return nil
}

func (d *draft) put(r *record) {
	d.remove(r.key)
	sets := d.own(r.name)
	i, _ := slices.BinarySearchFunc(sets, r.key, (*record).compareTo)
	d.touched[r.name] = slices.Insert(sets, i, r)
	d.tally(r, +1)
}

func (d *draft) remove(k key) {
	if i, ok := slices.BinarySearchFunc(d.at(k.name), k, (*record).compareTo); ok {
		sets := d.own(k.name)
		d.tally(sets[i], -1)
		d.touched[k.name] = slices.Delete(sets, i, i+1)
	}
}

// own returns a name's sets in a slice that the draft may modify.
func (d *draft) own(name domain) []*record {
	if sets, ok := d.touched[name]; ok {
		return sets
	}
	return slices.Clone(d.zone.names[name])
}

func (d *draft) tally(r *record, n int) {
	d.grown += n
	if target, ok := r.aliasIn(d.zone.opts.ID); ok {
		d.aliases[target] += n
	}
}

func (d *draft) commit() {
	z := d.zone
	for name, sets := range d.touched {
		_, existed := z.names[name]
		if len(sets) > 0 {
			z.names[name] = sets
			if !existed {
				z.order.insert(name)
			}
		} else if existed {
			delete(z.names, name)
			z.order.remove(name)
		}
	}
	for target, n := range d.aliases {
		z.aliases[target] += n
		if z.aliases[target] == 0 {
			delete(z.aliases, target)
		}
	}
	z.size += d.grown
}

// index keeps names in listing order. It is a sorted list cut into short runs,
// none empty, so that an edit shifts one run and not the whole zone.
type index struct{ runs [][]entry }

type entry struct {
	rank string
	name domain
}

const maxRun = 256

// seek returns where rank is or belongs. The index must not be empty.
func (x *index) seek(rank string) (run, i int) {
	run = sort.Search(len(x.runs)-1, func(n int) bool { return x.runs[n+1][0].rank > rank })
	i, _ = slices.BinarySearchFunc(x.runs[run], rank, func(e entry, rank string) int { return cmp.Compare(e.rank, rank) })
	return run, i
}

func (x *index) insert(name domain) {
	e := entry{name.rank(), name}
	if len(x.runs) == 0 {
		x.runs = [][]entry{{e}}
		return
	}
	run, i := x.seek(e.rank)
	x.runs[run] = slices.Insert(x.runs[run], i, e)
	if full := x.runs[run]; len(full) > maxRun {
		x.runs[run] = full[:maxRun/2]
		x.runs = slices.Insert(x.runs, run+1, slices.Clone(full[maxRun/2:]))
	}
}

// remove drops a name that is present.
func (x *index) remove(name domain) {
	run, i := x.seek(name.rank())
	x.runs[run] = slices.Delete(x.runs[run], i, i+1)
	if len(x.runs[run]) == 0 {
		x.runs = slices.Delete(x.runs, run, run+1)
	}
}

func (x *index) from(start domain) iter.Seq[domain] {
	return func(yield func(domain) bool) {
		if len(x.runs) == 0 {
			return
		}
		for run, i := x.seek(start.rank()); run < len(x.runs); run, i = run+1, 0 {
			for _, e := range x.runs[run][i:] {
				if !yield(e.name) {
					return
				}
			}
		}
	}
}
