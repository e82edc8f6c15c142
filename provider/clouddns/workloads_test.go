package clouddns_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/clouddns/clouddnstest"
)

func addresses(name string, n int) changeset.RRSet {
	values := make([]string, n)
	for i := range values {
		values[i] = fmt.Sprintf("10.0.%d.%d", i/200, i%200)
	}
	return record(name, changeset.A, values...)
}

func text(name, letter string, n int) changeset.RRSet {
	return changeset.Must(changeset.Text(name+".example.com", 60, strings.Repeat(letter, n)))
}

func mixedSizes() []changeset.RRSet {
	random := rand.New(rand.NewPCG(7, 0))
	return each(2000, func(name string) changeset.RRSet {
		switch kind := random.IntN(10); {
		case kind < 7:
			return addresses(name, 1+random.IntN(3))
		case kind < 8:
			return addresses(name, 20+random.IntN(381))
		}
		return text(name, "x", 100+random.IntN(2901))
	})
}

// floorOf is the fewest requests that the three limits allow for all that the server has taken.
func floorOf(writes []clouddnstest.Request) int {
	var additions, deletions, bytes int
	for _, w := range writes {
		additions, deletions = additions+len(w.Additions), deletions+len(w.Deletions)
		for _, set := range slices.Concat(w.Additions, w.Deletions) {
			bytes += len(strings.Join(set.Values, ""))
		}
	}
	return max((additions+999)/1000, (deletions+999)/1000, (bytes+99_999)/100_000)
}

// The benchmarks publish the rows that this logs.
func TestWriteRequests(t *testing.T) {
	if testing.Short() {
		t.Skip("it is long")
	}
	type makeSet = func(name string) changeset.RRSet
	nodes := func(n int) makeSet { return func(name string) changeset.RRSet { return addresses(name, n) } }
	texts := func(letter string) makeSet {
		return func(name string) changeset.RRSet { return text(name, letter, 400) }
	}
	spelled := func(values ...string) makeSet {
		return func(name string) changeset.RRSet { return record(name, changeset.AAAA, values...) }
	}
	cname := func(name string) changeset.RRSet { return record(name, changeset.CNAME, "lb.example.net") }
	for _, w := range []struct {
		title      string
		have, want []changeset.RRSet
		bad        string
	}{
		{title: "W1 node added", have: each(200, nodes(50)), want: each(200, nodes(51))},
		{title: "W2 RDATA-heavy", have: each(500, texts("a")), want: each(500, texts("b"))},
		{title: "W3 steady state", have: each(10_000, spelled("2001:db8::1", "2001:db8::2")), want: each(10_000, spelled("2001:DB8:0:0:0:0:0:2", "2001:0db8::0001"))},
		{title: "W4 bulk create", want: each(10_000, a)},
		{title: "W5 one bad record", want: each(1000, a), bad: "h500.example.com."},
		{title: "W6 type swap", have: each(600, a), want: each(600, cname)},
		{title: "W7 mixed sizes", want: mixedSizes()},
	} {
		row := w.title
		for _, owner := range []string{"", "cluster-a"} {
			m := newManaged(t, &clouddnstest.Options{MaxSets: 100_000, MaxValues: 400, MaxValueChars: 4000})
			p := changeset.Policy{Owner: owner, Prune: &changeset.Prune{Force: true}}
			m.converge(w.have, p)
			floor, requests := m.measure(w.want, p, w.bad)
			assert.LessOrEqual(t, requests, floor+1, "%s with the owner %q", w.title, owner)
			if w.bad != "" {
				assert.Equal(t, map[string]int{"": 2, "cluster-a": 3}[owner], requests)
			}
			row += fmt.Sprintf(" | %d | %d", floor, requests)
		}
		t.Log("row: " + row)
	}
}

// measure has the server refuse the name bad, which adds one request to the floor.
func (m *managed) measure(want []changeset.RRSet, p changeset.Policy, bad string) (floor, requests int) {
	var taken []clouddnstest.Request
	m.server.Intercept(func(_ context.Context, r clouddnstest.Request) *clouddnstest.Fault {
		if slices.ContainsFunc(r.Additions, func(set clouddnstest.Set) bool { return set.Name == bad }) {
			return new(google(400, "invalid", "Invalid value for 'entity.change.additions["+bad+"][A].rrdata[0]': '192.0.2.1'"))
		}
		taken = append(taken, r)
		return nil
	})
	report, err := m.Apply(m.t.Context(), m.plan(want, p), nil)
	refused := min(len(bad), 1)
	require.Equal(m.t, refused, report.Count(provider.Failed), err)
	require.Len(m.t, m.plan(want, p).Groups(), refused)
	return floorOf(taken) + refused, report.Requests
}
