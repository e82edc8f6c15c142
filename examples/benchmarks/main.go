// Command benchmarks measures dnsbatch beside external-dns, libdns and nsupdate,
// and prints the figures as Markdown. It talks only to servers that it starts
// on loopback. Run it from its own folder.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"
	"time"
)

// A section is a part of the run that can be selected and profiled by itself.
type section struct {
	name    string
	measure func(context.Context, sizes) (findings, error)
}

func allSections() []section {
	return []section{
		{"requests", measureRequests},
		{"owners", measureOwners},
		{"outage", measureOutage},
		{"callers", measureCallers},
		{"clouddns", measureCloudDNS},
		{"shares", measureShares},
		{"estate", measureEstate},
		{"planner", measurePlanner},
		{"scaling", measureScaling},
		{"reconciler", measureReconciler},
		{"packing", measurePacking},
		{"bind", measureBIND},
		{"modules", measureModules},
	}
}

type options struct {
	sections   []section
	sizes      sizes
	chartFile  string
	profileDir string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "benchmarks:", err)
		os.Exit(1)
	}
}

// run goes on after a section fails, so that one fault does not cost the other
// figures. A missed target is a result, not an error.
func run(ctx context.Context, args []string, out, progress io.Writer) error {
	o, err := parseFlags(args, progress)
	if err != nil {
		return err
	}
	printEnvironment(out, o.sizes)

	var all findings
	var failures []error
	for _, s := range o.sections {
		start := time.Now()
		found, err := s.run(ctx, o)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		fmt.Fprintf(progress, "%s took %s\n", s.name, duration(time.Since(start)))
		if err != nil {
			fmt.Fprintf(out, "\n**The %s section failed and has no figures.**\n", s.name)
			failures = append(failures, fmt.Errorf("%s: %w", s.name, err))
			continue
		}
		for _, t := range found.tables {
			t.print(out)
		}
		all.targets = append(all.targets, found.targets...)
		all.panels = append(all.panels, found.panels...)
	}
	if len(all.targets) > 0 {
		targetTable(all.targets).print(out)
	}
	if o.chartFile != "" {
		failures = append(failures, writeChart(o.chartFile, all.panels))
	}
	return errors.Join(failures...)
}

func (s section) run(ctx context.Context, o options) (_ findings, err error) {
	if o.profileDir == "" {
		return s.measure(ctx, o.sizes)
	}
	if err = os.MkdirAll(o.profileDir, 0o755); err != nil {
		return findings{}, err
	}
	file, err := os.Create(filepath.Join(o.profileDir, s.name+".pprof"))
	if err != nil {
		return findings{}, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if err := pprof.StartCPUProfile(file); err != nil {
		return findings{}, err
	}
	defer pprof.StopCPUProfile()
	return s.measure(ctx, o.sizes)
}

func parseFlags(args []string, usage io.Writer) (options, error) {
	sections := allSections()
	var names []string
	for _, s := range sections {
		names = append(names, s.name)
	}

	var o options
	flags := flag.NewFlagSet("benchmarks", flag.ContinueOnError)
	flags.SetOutput(usage)
	selected := flags.String("sections", strings.Join(names, ","), "the `list` of sections to run")
	shrink := flags.Int("shrink", 1, "divide every size by `n`, up to 100, for a quick look")
	rounds := flags.Int("rounds", 0, "time `n` rounds in place of each section's own number")
	flags.StringVar(&o.chartFile, "chart", "", "draw the requests and planner sections in this SVG `file`")
	flags.StringVar(&o.profileDir, "cpuprofile", "", "write a CPU profile of each section to this `folder`")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if *shrink < 1 || *shrink > 100 || *rounds < 0 {
		return o, errors.New("-shrink must be from 1 to 100, and -rounds must not be negative")
	}
	o.sizes = sizes{shrink: *shrink, fixedRounds: *rounds}
	for name := range strings.SplitSeq(*selected, ",") {
		i := slices.Index(names, name)
		if i < 0 {
			return o, fmt.Errorf("no section %q: choose from %s", name, strings.Join(names, ", "))
		}
		o.sections = append(o.sections, sections[i])
	}
	return o, nil
}
