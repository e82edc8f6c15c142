package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

// stages has the parts of one program's loads, as a relay saw them. The relay takes time of
// its own, so these loads are not the ones that the targets are judged by.
type stages struct {
	loader *loader
	// whole is the sum of the other three in each load.
	whole, beforeWrites, serving, rest []time.Duration
}

func (s *stages) measure(ctx context.Context, dir string, server *rfc2136test.Server) error {
	r, err := startRelay(ctx, server.Addr())
	if err != nil {
		return err
	}
	run, err := s.loader.run(ctx, dir, r.addr(), server.Key())
	firstWrite, serving := r.stop()
	if err != nil {
		return err
	}
	if firstWrite.IsZero() {
		return errors.New("the relay saw no write")
	}
	beforeWrites := firstWrite.Sub(run.started)
	s.whole = append(s.whole, run.took)
	s.beforeWrites = append(s.beforeWrites, beforeWrites)
	s.serving = append(s.serving, serving)
	s.rest = append(s.rest, run.took-beforeWrites-serving)
	return nil
}

// measureStages says where the time of each loader goes.
func measureStages(ctx context.Context, dir string, records []record, rounds int, loaders ...*loader) (table, error) {
	t := table{
		title:  "BIND: where the time goes",
		note:   "Medians of further loads, through a relay that times each write.",
		header: []string{"Program", "Whole", "Before the first write", "Waiting for BIND", "Between and after the writes"},
	}
	var all []*stages
	for _, l := range loaders {
		all = append(all, &stages{loader: l})
	}
	for _, s := range slices.Repeat(all, rounds) {
		if err := withFreshBIND(ctx, records, func(server *rfc2136test.Server) error { return s.measure(ctx, dir, server) }); err != nil {
			return t, fmt.Errorf("%s: %w", s.loader.name, err)
		}
	}
	for _, s := range all {
		t.add(s.loader.name, duration(median(s.whole)), duration(median(s.beforeWrites)), duration(median(s.serving)), duration(median(s.rest)))
	}
	return t, nil
}
