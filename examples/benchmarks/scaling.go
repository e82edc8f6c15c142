package main

import (
	"context"
	"fmt"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A variant is a form of W8.
type variant struct {
	name   string
	stride int
	owner  string
}

// measureScaling compares W8 at two sizes, one ten times the other.
func measureScaling(ctx context.Context, s sizes) (findings, error) {
	rules, err := route53Rules(ctx)
	if err != nil {
		return findings{}, err
	}
	small, large, rounds := s.of(100_000), s.of(1_000_000), s.rounds(5)
	t := table{
		title: fmt.Sprintf("W8: from %s to %s sets", count(small), count(large)),
		note: fmt.Sprintf("Medians of %d rounds that alternate the sizes, each run after a garbage collection. "+
			"external-dns is slow, and runs once at each size.", rounds),
		header: []string{"Variant", "Step", "Time", "Growth", "Allocated", "Growth"},
	}
	addRow := func(all samples, variantName, label, name string) (time, memory float64) {
		from, to := all.median(stepName(name, small)), all.median(stepName(name, large))
		time, memory = ratio(to.took, from.took), ratio(to.bytes, from.bytes)
		t.add(variantName, label, duration(from.took)+" to "+duration(to.took), times(time),
			megabytes(from.bytes)+" to "+megabytes(to.bytes), times(memory))
		return time, memory
	}

	variants := []variant{
		{name: "1% differ", stride: onePercent},
		{name: "with an owner and markers", stride: onePercent, owner: owner},
		{name: "every set changed", stride: everySet},
	}
	var targets []target
	for _, v := range variants {
		all, failure := interleave(ctx, rounds, v.trial(small, rules), v.trial(large, rules))
		if failure != nil {
			return findings{}, failure
		}
		addRow(all, v.name, stepDiff, v.name+"/"+stepDiff)
		time, memory := addRow(all, v.name, stepPack, v.name+"/"+stepPack)
		what := fmt.Sprintf("W8, `Diff` and `Split` from %s to %s sets, %s: ", count(small), count(large), v.name)
		targets = append(targets, atMost(what+"time", time, 13, "×"), atMost(what+"memory allocated", memory, 11, "×"))
		if v.stride == everySet {
			targets = append(targets, v.packingTargets(all, small)...)
		}
	}

	all, err := interleave(ctx, 1, calculateTrial(small), calculateTrial(large))
	if err != nil {
		return findings{}, err
	}
	addRow(all, variants[0].name, stepCalculate, stepCalculate)
	return findings{tables: []table{t}, targets: targets}, nil
}

// packingTargets are for what a backend's rules add to a diff.
func (v variant) packingTargets(all samples, n int) []target {
	diff, pack := all.median(stepName(v.name+"/"+stepDiff, n)), all.median(stepName(v.name+"/"+stepPack, n))
	what := fmt.Sprintf("W8, %s sets, %s, planning and packing under Route 53's rules: ", count(n), v.name)
	return []target{
		atMost(what+"time over the bare `Diff`", ratio(pack.took, diff.took), 3, "×"),
		atMost(what+"memory allocated for each set", ratio(pack.bytes, uint64(n)), 900, " bytes"),
	}
}

func (v variant) trial(n int, rules changeset.Rules) trial {
	return func() ([]step, error) {
		p, err := newPlanning(largeZone(n, v.stride))
		if err == nil && v.owner != "" {
			p, err = p.ownedBy(v.owner)
		}
		return []step{
			{stepName(v.name+"/"+stepDiff, n), p.diff},
			{stepName(v.name+"/"+stepPack, n), func() error { return p.pack(rules) }},
		}, err
	}
}
