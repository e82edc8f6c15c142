package main

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Route 53's limits on one request.
const (
	maxValues = 1000
	maxChars  = 32_000
)

type setKey struct{ name, rtype string }

// A zone holds sets in one spelling. It uses none of the library's code, which
// must not be the judge of its own results.
type zone map[setKey][]string

func zoneOf(records []record) zone {
	z := zone{}
	for _, r := range records {
		key := setKey{absolute(r.name), r.rtype}
		for _, value := range r.values {
			if addr, err := netip.ParseAddr(value); err == nil {
				value = addr.String()
			} else if r.rtype == "CNAME" {
				value = absolute(value)
			}
			z[key] = append(z[key], value)
		}
		slices.Sort(z[key])
	}
	return z
}

func absolute(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) + "." }

// differing returns the keys at which two zones disagree.
func (z zone) differing(other zone) []setKey {
	var keys []setKey
	for key, values := range z {
		if !slices.Equal(values, other[key]) {
			keys = append(keys, key)
		}
	}
	for key := range other {
		if _, ok := z[key]; !ok {
			keys = append(keys, key)
		}
	}
	return keys
}

// A load is what a change counts against the limits.
type load struct{ values, chars int }

func (l load) plus(other load) load { return load{l.values + other.values, l.chars + other.chars} }

// requests returns the ceiling of max(values / 1,000, characters / 32,000).
func (l load) requests() int { return max(ceilDiv(l.values, maxValues), ceilDiv(l.chars, maxChars)) }

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// loads returns the cost of each name that changes: its old and its new values.
// An UPSERT is no cheaper in these workloads, as it counts the new ones twice.
func (w workload) loads() map[string]load {
	have, want := zoneOf(w.have), zoneOf(w.reachable())
	loads := map[string]load{}
	for _, key := range have.differing(want) {
		for _, value := range slices.Concat(have[key], want[key]) {
			loads[key.name] = loads[key.name].plus(load{1, len(value)})
		}
	}
	return loads
}

// bound returns the requests that w would take if its changes poured like water.
func (w workload) bound() int {
	var total load
	for _, l := range w.loads() {
		total = total.plus(l)
	}
	return total.requests()
}

// floor returns a number of write requests that no side can beat while each
// name changes in one piece. A refusal takes one more to discover.
func (w workload) floor() int {
	loads := w.loads()
	least := load{maxValues, maxChars}
	for _, l := range loads {
		least = load{min(least.values, l.values), min(least.chars, l.chars)}
	}
	perRequest := min(maxValues/least.values, maxChars/least.chars)
	floor := max(w.bound(), ceilDiv(len(loads), perRequest))
	if w.refused != "" {
		floor++
	}
	return floor
}

// checkChanges keeps a planner from being timed on a wrong answer.
func checkChanges(got, want int) error {
	if got != want {
		return fmt.Errorf("planned %d changes, not %d", got, want)
	}
	return nil
}
