package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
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

// A breakdown says where the time of a race goes, and what the best ratio could be.
type breakdown struct {
	zonesync, nsupdate stages
	// checking has the times of "zonesync check", which only reads and plans.
	checking []time.Duration
}

func (b *breakdown) measure(ctx context.Context, zonesync, dir string, records []record) error {
	for _, s := range []*stages{&b.zonesync, &b.nsupdate} {
		err := withFreshBIND(ctx, records, func(server *rfc2136test.Server) error { return s.measure(ctx, dir, server) })
		if err != nil {
			return fmt.Errorf("%s: %w", s.loader.name, err)
		}
	}
	file := filepath.Join(dir, "checked.zone")
	if err := os.WriteFile(file, []byte(zoneFile(records)), 0o600); err != nil {
		return err
	}
	start := time.Now()
	_, err := output(ctx, "", zonesync, "check", "--zone", zoneName, "--provider", "rfc2136", file)
	b.checking = append(b.checking, time.Since(start))
	return err
}

func breakdownTables(races []*race) []table {
	parts := table{
		title:  "BIND: where the time goes",
		note:   "Medians of further loads, through a relay that times each write. `nsupdate` is at its best batch size.",
		header: []string{"Program", "Whole", "Before the first write", "Waiting for BIND", "Between and after the writes"},
	}
	bounds := table{
		title: "BIND: the best that overlapping could do",
		note: "Every check comes before the first write, and one write at most is in flight. So the time of `zonesync check` " +
			"and the wait for BIND add up, whatever else is done meanwhile. Each figure is over the whole time of `nsupdate`.",
		header: []string{"Program", "As it is", "If encoding took no time", "If packing and printing took none either"},
	}
	for _, r := range races {
		ours, theirs := &r.breakdown.zonesync, &r.breakdown.nsupdate
		for _, s := range []*stages{ours, theirs} {
			parts.add(s.loader.name, duration(median(s.whole)), duration(median(s.beforeWrites)), duration(median(s.serving)), duration(median(s.rest)))
		}
		overTheirs := func(d time.Duration) string { return times(ratio(d, median(theirs.whole))) }
		serving := median(ours.serving)
		bounds.add(ours.loader.name, overTheirs(median(ours.whole)),
			overTheirs(median(ours.beforeWrites)+serving), overTheirs(median(r.breakdown.checking)+serving))
	}
	return []table{parts, bounds}
}
