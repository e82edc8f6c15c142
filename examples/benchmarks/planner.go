package main

import (
	"context"
	"fmt"

	"sigs.k8s.io/external-dns/endpoint"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// The strides of largeZone.
const (
	onePercent = 100
	everySet   = 1
)

// The planner's steps.
const (
	stepDiff      = "Diff"
	stepPack      = "Diff and Split with Route 53's rules"
	stepWhole     = "strings to packed batches"
	stepCalculate = "external-dns plan.Calculate"
	stepPeerWhole = "external-dns endpoints and plan.Calculate"
)

func stepName(name string, n int) string { return fmt.Sprintf("%s/%d", name, n) }

// measurePlanner times W8 on both planners. The scaling section has its largest size.
func measurePlanner(ctx context.Context, s sizes) (findings, error) {
	rules, err := route53Rules(ctx)
	if err != nil {
		return findings{}, err
	}
	small, large, rounds := s.of(10_000), s.of(100_000), s.rounds(11)
	t := table{
		title: "W8: the planner",
		note: fmt.Sprintf("Sets of three addresses, of which 1%% differ. Medians of %d interleaved runs, each after a garbage collection. "+
			"From strings, both the current and the desired sets are built, and dnsbatch applies Route 53's rules.", rounds),
		header: []string{"Sets", "Step", "Time", "Allocations", "Allocated"},
	}
	var all samples
	for _, n := range []int{small, large} {
		if all, err = interleave(ctx, rounds, plannerTrials(n, rules)...); err != nil {
			return findings{}, err
		}
		for _, name := range []string{stepDiff, stepPack, stepCalculate, stepWhole, stepPeerWhole} {
			m := all.median(stepName(name, n))
			t.add(count(n), name, duration(m.took), count(m.allocs), megabytes(m.bytes))
		}
	}
	found, err := measureHeld(large)
	if err != nil {
		return findings{}, err
	}

	at := func(name string) sample { return all.median(stepName(name, large)) }
	diff, calc, whole, peerWhole := at(stepDiff), at(stepCalculate), at(stepWhole), at(stepPeerWhole)
	sets := count(large) + " sets"
	found.tables = append([]table{t}, found.tables...)
	found.targets = append([]target{
		timesAtLeast("W8, "+sets+": speed of `Diff` over `plan.Calculate`", ratio(calc.took, diff.took), 15),
		timesAtLeast("W8, "+sets+": allocations of `plan.Calculate` over `Diff`", ratio(calc.allocs, diff.allocs), 100),
		timesAtLeast("W8, "+sets+": speed from strings to packed batches, over endpoints and `plan.Calculate`", ratio(peerWhole.took, whole.took), 4),
	}, found.targets...)
	found.panels = []panel{
		timePanel("Planning "+sets+": from strings", whole, peerWhole),
		{"Planning " + sets + ": allocations, from strings", []bar{
			{ours, float64(whole.allocs), count(whole.allocs)}, {externalDNS, float64(peerWhole.allocs), count(peerWhole.allocs)},
		}},
		timePanel("Planning "+sets+": the diff alone", diff, calc),
	}
	return found, nil
}

func timePanel(title string, our, peer sample) panel {
	return panel{title, []bar{
		{ours, our.took.Seconds(), duration(our.took)}, {externalDNS, peer.took.Seconds(), duration(peer.took)},
	}}
}

func plannerTrials(n int, rules changeset.Rules) []trial {
	fromStrings := func(name string, run func(w workload, changed int) error) trial {
		return func() ([]step, error) {
			w, changed := largeZone(n, onePercent)
			return []step{{stepName(name, n), func() error { return run(w, changed) }}}, nil
		}
	}
	return []trial{
		func() ([]step, error) {
			p, err := newPlanning(largeZone(n, onePercent))
			return []step{
				{stepName(stepDiff, n), p.diff},
				{stepName(stepPack, n), func() error { return p.pack(rules) }},
			}, err
		},
		calculateTrial(n),
		fromStrings(stepWhole, func(w workload, changed int) error {
			p, err := newPlanning(w, changed)
			if err != nil {
				return err
			}
			return p.pack(rules)
		}),
		fromStrings(stepPeerWhole, func(w workload, changed int) error {
			return calculateAndCheck(endpoints(w.have), endpoints(w.want), changed)
		}),
	}
}

func calculateTrial(n int) trial {
	return func() ([]step, error) {
		w, changed := largeZone(n, onePercent)
		current, desired := endpoints(w.have), endpoints(w.want)
		return []step{{stepName(stepCalculate, n), func() error { return calculateAndCheck(current, desired, changed) }}}, nil
	}
}

// measureHeld makes the strings inside the measurement, so that those which a
// side keeps count against it.
func measureHeld(n int) (findings, error) {
	our, err := heldBytes(func() ([]changeset.RRSet, error) { return rrsets(tripleHosts(n)) })
	if err != nil {
		return findings{}, err
	}
	peer, err := heldBytes(func() ([]*endpoint.Endpoint, error) { return endpoints(tripleHosts(n)), nil })
	if err != nil {
		return findings{}, err
	}
	t := table{
		title:  "Memory held",
		note:   fmt.Sprintf("The live heap of a slice of %s three-address A sets, their strings included.", count(n)),
		header: []string{"Side", "Bytes per set"},
	}
	t.add(ours, figure(ratio(our, int64(n))))
	t.add(externalDNS, figure(ratio(peer, int64(n))))
	return findings{
		tables:  []table{t},
		targets: []target{atMost("Memory held per three-address A set", ratio(our, int64(n)), 250, " bytes")},
	}, nil
}
