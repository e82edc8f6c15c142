package main

import (
	"context"
	"fmt"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/route53"
)

// measurePacking asks how full the requests are, and whether awkward
// dependencies make packing slow.
func measurePacking(ctx context.Context, s sizes) (findings, error) {
	found, err := measureFill(ctx, s)
	if err != nil {
		return findings{}, err
	}
	shapes, err := measureShapes(ctx, s)
	found.tables = append(found.tables, shapes)
	return found, err
}

func measureFill(ctx context.Context, s sizes) (findings, error) {
	// libdns is left out: it sends one request for each set.
	sides := []side{{ours, syncDNSBatchAs("")}, {externalDNS, syncExternalDNSAs("")}}
	seeds, bound := s.of(20), 0
	sums := make([]outcome, len(sides))
	for seed := range uint64(seeds) {
		w := mixedSizes(s.of(2000), seed+1)
		bound += w.bound()
		for i, each := range sides {
			o, err := play(ctx, each, w)
			if err != nil {
				return findings{}, err
			}
			sums[i].writes += o.writes
			sums[i].wrong += o.wrong
		}
	}

	t := table{
		title: fmt.Sprintf("W7: packing, summed over %d seeds", seeds),
		note: "Write requests that route53test counted. A seed's bound is the ceiling of " +
			"max(values / 1,000, characters / 32,000).",
		header: []string{"Side", "Requests", "Bound", "Ratio", "Sets not done"},
	}
	// The target is within 1%, which takes a third decimal to judge.
	overBound := func(o outcome) string { return fmt.Sprintf("%.3f×", ratio(o.writes, bound)) }
	for i, each := range sides {
		t.add(each.name, count(sums[i].writes), count(bound), overBound(sums[i]), count(sums[i].wrong))
	}
	goal := atMost(fmt.Sprintf("W7 over %d seeds: requests over the bound", seeds), ratio(sums[0].writes, bound), 1.01, "×")
	goal.measured = overBound(sums[0])
	return findings{tables: []table{t}, targets: []target{goal}}, nil
}

// A shape is a zone to create, given by its i-th set.
type shape struct {
	name string
	set  func(i int) (changeset.RRSet, error)
}

func measureShapes(ctx context.Context, s sizes) (table, error) {
	rules, err := route53Rules(ctx)
	if err != nil {
		return table{}, err
	}
	small, large, rounds := s.of(10_000), s.of(100_000), s.rounds(3)
	t := table{
		title:  "Packing awkward zones",
		note:   fmt.Sprintf("%s, into an empty zone. Medians of %d interleaved runs.", stepPack, rounds),
		header: []string{"Shape", count(small) + " sets", count(large) + " sets", "Growth"},
	}
	for _, each := range []shape{{"one chain of aliases", chainLink}, {"all below one name", subtreeMember}} {
		all, err := interleave(ctx, rounds, each.trial(small, rules), each.trial(large, rules))
		if err != nil {
			return table{}, err
		}
		from, to := all.median(stepName(each.name, small)).took, all.median(stepName(each.name, large)).took
		t.add(each.name, duration(from), duration(to), times(ratio(to, from)))
	}
	return t, nil
}

func (s shape) trial(n int, rules changeset.Rules) trial {
	return func() ([]step, error) {
		p := planning{policy: pruning(), changes: n}
		for _, i := range seeded(7).Perm(n) {
			set, err := s.set(i)
			if err != nil {
				return nil, err
			}
			p.desired = append(p.desired, set)
		}
		return []step{{stepName(s.name, n), func() error { return p.pack(rules) }}}, nil
	}
}

func chainLink(i int) (changeset.RRSet, error) {
	if i == 0 {
		return changeset.New(host(0), changeset.A, ttl, address(0))
	}
	return route53.Alias(host(i), changeset.A, route53.AliasTarget{Name: host(i - 1)})
}

func subtreeMember(i int) (changeset.RRSet, error) {
	name := host(0)
	if i > 0 {
		name = fmt.Sprintf("n%d.%s", i, name)
	}
	return changeset.New(name, changeset.A, ttl, address(i))
}
