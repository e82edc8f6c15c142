package main

import (
	"context"
	"fmt"
	"slices"
)

func allSides() []side {
	return []side{{ours, syncDNSBatchAs("")}, {externalDNS, syncExternalDNSAs("")}, {libDNS, syncLibDNS}}
}

// measureRequests counts what each side sends for W1 to W7.
func measureRequests(ctx context.Context, s sizes) (findings, error) {
	writes := table{
		title: "Route 53: write requests",
		note: "One pass of each side through the AWS SDK, counted by an unthrottled route53test. " +
			"The floor is the fewest that the limits allow. Each side ends with the wanted zone, " +
			"less the bad record of W5, unless its cell says otherwise. " +
			"libdns has no planner, so it is handed every wanted set; it writes them in random order and stops at an error.",
		header: []string{"Workload", "Floor"},
	}
	reads := table{title: "Route 53: read requests", note: "In the same passes, finding the zone included.", header: []string{"Workload"}}
	for _, each := range allSides() {
		writes.header, reads.header = append(writes.header, each.name), append(reads.header, each.name)
	}

	var panels []panel
	for _, w := range requestWorkloads(s) {
		label := w.id + " " + w.title
		writeRow, readRow := []string{label, count(w.floor())}, []string{label}
		p := panel{title: "Route 53 writes: " + w.title}
		for _, each := range allSides() {
			o, err := play(ctx, each, w)
			if err != nil {
				return findings{}, err
			}
			cell := o.describe(w)
			writeRow, readRow = append(writeRow, cell), append(readRow, count(o.reads))
			p.bars = append(p.bars, bar{each.name, float64(o.writes), cell})
		}
		writes.add(writeRow...)
		reads.add(readRow...)
		if slices.Contains([]string{"W1", "W5", "W7"}, w.id) {
			panels = append(panels, p)
		}
	}
	return findings{tables: []table{writes, reads}, panels: panels}, nil
}

// describe gives the number of writes, and says if they did not do the job.
func (o outcome) describe(w workload) string {
	switch {
	case o.wrong > 0:
		return fmt.Sprintf("%s (%s not done)", count(o.writes), count(o.wrong))
	case o.err != nil && w.refused == "":
		return count(o.writes) + " (with an error)"
	default:
		return count(o.writes)
	}
}
