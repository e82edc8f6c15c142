// Zonesync makes DNS zones match files, on Route 53, Cloud DNS or a server that takes
// RFC 2136 updates. It is a thin layer over dnsbatch's public API, and a model
// for tools that wrap the library. Run "zonesync --help", or see docs/reference/zonesync.md.
package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/mattn/go-colorable"
	"golang.org/x/term"

	"github.com/dnsbatch/dnsbatch/examples/internal/target"
	"github.com/dnsbatch/dnsbatch/provider"
)

// The exit codes. Scripts rely on them.
const (
	exitOK      = 0
	exitFailure = 1
	exitChanges = 2
)

// errChanges is how "plan --detailed-exitcode" says that the plan is not empty.
var errChanges = errors.New("there are changes")

func main() {
	stopping := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		stopping = append(stopping, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), stopping...)
	context.AfterFunc(ctx, func() {
		signal.Ignore(syscall.SIGHUP) // a terminal that closes may send two
		stop()                        // a second Ctrl-C kills
	})
	// A reader that goes away must not end an apply half-way.
	signal.Ignore(syscall.SIGPIPE)
	os.Exit(run(ctx, os.Args[1:], streams{os.Stdin, forColour(os.Stdout), forColour(os.Stderr), isTerminal(os.Stdout), isTerminal(os.Stderr)}))
}

// streams are the standard streams, and whether terminals are behind them.
type streams struct {
	in                       io.Reader
	out, err                 io.Writer
	outTerminal, errTerminal bool
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" }

// forColour has an old Windows console show colours, and not their escapes.
func forColour(f *os.File) io.Writer { return colorable.NewColorable(f) }

// run carries out one command line and returns its exit code.
func run(ctx context.Context, args []string, s streams) int {
	ui := newConsole(s)
	err := dispatch(ctx, args, ui)
	code := exitOK
	switch {
	case errors.Is(err, errChanges):
		code, err = exitChanges, nil
	case ctx.Err() != nil && errors.Is(err, ctx.Err()):
		err = errors.New("interrupted; nothing was changed")
	}
	if flushErr := ui.flush(); flushErr != nil && !errors.Is(err, flushErr) {
		err = errors.Join(err, flushErr)
	}
	if err != nil {
		ui.fail(err)
		return exitFailure
	}
	return code
}

func dispatch(ctx context.Context, args []string, ui *console) error {
	o, err := parseArgs(args, ui.out)
	if err != nil {
		return usageError{err}
	}
	if o == nil {
		return nil
	}
	o.where.FitInMemory()
	if !o.where.NoLimits && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300) // a run is short, and there is a limit on its memory
	}
	c := command{options: o, ui: ui, reads: &readMeter{ui: ui, what: o.zone.String()}}
	switch {
	case o.verb == verbCheck && o.zone.IsZero():
		return c.checkFolder(ctx)
	case o.verb == verbCheck:
		return c.check(ctx)
	case o.verb == verbShow:
		return c.show(ctx)
	}
	// The key comes before any FILE: were its text pasted unquoted, the words
	// would pass for file names, and errors would echo them.
	c.target, err = target.New(o.where)
	if err != nil {
		return err
	}
	if c.file, err = o.newPlanFile(ui); err != nil {
		return err
	}
	if o.zone.IsZero() || o.verb == verbExport && o.out != "" {
		return c.runOnEstate(ctx)
	}
	return c.runOnZone(ctx)
}

func (c command) runOnZone(ctx context.Context) error {
	switch c.verb {
	case verbPlan:
		return c.plan(ctx)
	case verbApply:
		return c.apply(ctx)
	case verbAdd, verbRemove:
		return c.edit(ctx)
	case verbUndo:
		return c.undo(ctx)
	case verbExport:
		return c.export(ctx)
	case verbRelease:
		return c.actOnOwner(ctx, (*provider.Client).PlanRelease, "deletes the markers")
	default:
		return c.actOnOwner(ctx, (*provider.Client).PlanPurge, "deletes")
	}
}
