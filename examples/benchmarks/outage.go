package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// measureOutage runs the test in the folder "outage", since only a test can have virtual time.
func measureOutage(ctx context.Context, s sizes) (findings, error) {
	sources := s.of(1000)
	t := table{
		title: "The reconciler: an hour of outage",
		note: fmt.Sprintf("%s sources with an owner, each of which changes once, at an even pace, during the hour. On route53test with "+
			"Route 53's quotas and the default options, under virtual time. Jitter makes the figures vary.", count(sources)),
		header: []string{"Fault", "Requests during it", "Writes to recover", "Reads to recover", "Until all are synced"},
	}
	return t.fromTest(ctx, filepath.Join("examples", "benchmarks", "outage"), fmt.Sprint("-sources=", sources))
}

// fromTest takes the rows from the log of a test in that folder of the library.
func (t table) fromTest(ctx context.Context, folder, flag string) (findings, error) {
	library, err := libraryDir(ctx)
	if err != nil {
		return findings{}, err
	}
	log, err := output(ctx, filepath.Join(library, folder), "go", "test", "-count=1", "-v", ".", flag)
	if err != nil {
		return findings{}, err
	}
	for line := range strings.Lines(log) {
		if _, row, isRow := strings.Cut(strings.TrimSpace(line), "row: "); isRow {
			t.add(strings.Split(row, " | ")...)
		}
	}
	if len(t.rows) == 0 {
		return findings{}, errors.New("the test printed no figures")
	}
	return findings{tables: []table{t}}, nil
}
