package main

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

const (
	zoneName = "example.com."
	ttl      = 60
)

// A record is a record set as plain strings, which each side turns into its own
// types. Values are in zone-file syntax.
type record struct {
	name   string
	rtype  string
	values []string
}

// A workload is a zone and what it should become.
type workload struct {
	id, title  string
	have, want []record
	// refused is a name in want that the server never takes, and refusal its words.
	refused, refusal string
}

// reachable returns the most of w.want that any side can get into the zone.
func (w workload) reachable() []record {
	return slices.DeleteFunc(slices.Clone(w.want), func(r record) bool { return r.name == w.refused })
}

func requestWorkloads(s sizes) []workload {
	return []workload{
		nodeAdded(s.of(200)),
		longTexts(s.of(500)),
		steadyState(s.of(10_000)),
		bulkCreate(s.of(10_000)),
		oneBadRecord(s.of(1000), true),
		oneBadRecord(s.of(1000), false),
		typeSwap(s.of(600)),
		mixedSizes(s.of(2000), 1),
	}
}

func nodeAdded(n int) workload {
	w := workload{id: "W1", title: "node added"}
	for i := range n {
		name := fmt.Sprintf("svc-%d.%s", i, zoneName)
		w.have = append(w.have, record{name, "A", addresses(0, 50)})
		w.want = append(w.want, record{name, "A", addresses(0, 51)})
	}
	return w
}

func longTexts(n int) workload {
	w := workload{id: "W2", title: "RDATA-heavy"}
	random := seeded(2)
	for i := range n {
		w.have = append(w.have, record{host(i), "TXT", []string{text(random, 400)}})
		w.want = append(w.want, record{host(i), "TXT", []string{text(random, 400)}})
	}
	return w
}

func steadyState(n int) workload {
	w := workload{id: "W3", title: "steady state"}
	for i := range n {
		have := record{host(i), "A", addresses(3*i, 3)}
		respell := func(value string) string { return value }
		switch i % 3 {
		case 1:
			have.rtype, have.values = "AAAA", []string{fmt.Sprintf("2001:db8::%x:1", i), fmt.Sprintf("2001:db8::%x:2", i)}
			respell = func(value string) string { return netip.MustParseAddr(value).StringExpanded() }
		case 2:
			have.rtype, have.values = "CNAME", []string{fmt.Sprintf("lb%d.example.net.", i)}
			respell = shout
		}
		want := record{name: shout(have.name), rtype: have.rtype}
		for _, value := range slices.Backward(have.values) {
			want.values = append(want.values, respell(value))
		}
		w.have, w.want = append(w.have, have), append(w.want, want)
	}
	return w
}

func shout(name string) string { return strings.ToUpper(strings.TrimSuffix(name, ".")) }

func bulkCreate(n int) workload { return workload{id: "W4", title: "bulk create", want: hosts(n)} }

func oneBadRecord(n int, named bool) workload {
	w := workload{id: "W5", title: "one bad record", want: hosts(n), refused: host(n / 2)}
	w.refusal = fmt.Sprintf("[RRSet with DNS name %s is not permitted in zone %s]", w.refused, zoneName)
	if !named {
		w.id, w.title, w.refusal = "W5b", "the error names no record", "[The batch is not permitted]"
	}
	return w
}

func typeSwap(n int) workload {
	w := workload{id: "W6", title: "type swap", have: hosts(n)}
	for i := range n {
		w.want = append(w.want, record{host(i), "CNAME", []string{"lb.example.net."}})
	}
	return w
}

func mixedSizes(n int, seed uint64) workload {
	w := workload{id: "W7", title: "mixed sizes"}
	random := seeded(seed)
	between := func(low, high int) int { return low + random.IntN(high-low+1) }
	for i := range n {
		r := record{name: host(i), rtype: "A"}
		switch kind := random.IntN(10); {
		case kind < 7:
			r.values = addresses(random.IntN(1<<23), between(1, 3))
		case kind < 8:
			r.values = addresses(random.IntN(1<<23), between(20, 400))
		default:
			r.rtype, r.values = "TXT", []string{text(random, between(100, 3000))}
		}
		w.want = append(w.want, r)
	}
	return w
}

// largeZone is W8, with one address replaced in every stride-th set. Its sides
// share no string and come in different orders, as a listing and a cluster's
// objects do, so that no planner gains from equal pointers or positions.
func largeZone(n, stride int) (w workload, changed int) {
	w = workload{id: "W8", title: "planner", have: tripleHosts(n), want: make([]record, n)}
	for at, i := range seeded(8).Perm(n) {
		w.want[at] = record{host(i), "A", addresses(4*i, 3)}
		if i%stride == 0 {
			w.want[at].values[2] = address(4*i + 3)
			changed++
		}
	}
	return w, changed
}

func tripleHosts(n int) []record {
	records := make([]record, n)
	for i := range records {
		records[i] = record{host(i), "A", addresses(4*i, 3)}
	}
	return records
}

func hosts(n int) []record {
	records := make([]record, n)
	for i := range records {
		records[i] = record{host(i), "A", addresses(i, 1)}
	}
	return records
}

func host(i int) string { return "h" + strconv.Itoa(i) + "." + zoneName }

func address(i int) string {
	return netip.AddrFrom4([4]byte{10, byte(i >> 16), byte(i >> 8), byte(i)}).String()
}

func addresses(first, n int) []string {
	values := make([]string, n)
	for i := range values {
		values[i] = address(first + i)
	}
	return values
}

// text returns a TXT value of n letters, cut into strings of 255.
func text(random *rand.Rand, n int) string {
	value := []byte{'"'}
	for i := range n {
		if i > 0 && i%255 == 0 {
			value = append(value, `" "`...)
		}
		value = append(value, byte('a'+random.IntN(26)))
	}
	return string(append(value, '"'))
}

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }
