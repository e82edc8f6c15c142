package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// Building an input takes longer than a diff, so each input serves several.
const diffsPerRound = 2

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
	small, large, rounds := s.of(100_000), s.of(1_000_000), s.rounds(3)
	t := table{
		title: fmt.Sprintf("W8: from %s to %s sets", count(small), count(large)),
		note: fmt.Sprintf("`Diff` is the median of %d runs, in %d rounds that alternate the sizes. "+
			"The other steps are slow, and run once at each size. Every run follows a garbage collection.", diffsPerRound*rounds, rounds),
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
		{name: "with an owner and markers", stride: onePercent, owner: "bench"},
		{name: "every set changed", stride: everySet},
	}
	var targets []target
	for _, v := range variants {
		all, failure := interleave(ctx, rounds, v.trial(small, rules), v.trial(large, rules))
		if failure != nil {
			return findings{}, failure
		}
		time, memory := addRow(all, v.name, stepDiff, v.name+"/"+stepDiff)
		addRow(all, v.name, stepPack, v.name+"/"+stepPack)
		what := fmt.Sprintf("W8, `Diff` from %s to %s sets, %s: ", count(small), count(large), v.name)
		targets = append(targets, atMost(what+"time", time, 13, "×"), atMost(what+"memory allocated", memory, 11, "×"))
	}

	all, err := interleave(ctx, 1, calculateTrial(small), calculateTrial(large))
	if err != nil {
		return findings{}, err
	}
	addRow(all, variants[0].name, stepCalculate, stepCalculate)
	return findings{tables: []table{t}, targets: targets}, nil
}

func (v variant) trial(n int, rules changeset.Rules) trial {
	packed := false
	return func() ([]step, error) {
		p, err := newPlanning(largeZone(n, v.stride))
		if err == nil && v.owner != "" {
			p, err = p.ownedBy(v.owner)
		}
		steps := slices.Repeat([]step{{stepName(v.name+"/"+stepDiff, n), p.diff}}, diffsPerRound)
		if !packed {
			packed = true
			steps = append(steps, step{stepName(v.name+"/"+stepPack, n), func() error { return p.pack(rules) }})
		}
		return steps, err
	}
}
