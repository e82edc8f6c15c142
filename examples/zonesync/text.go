package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// printChanges lists a plan but for its held keys, which go with the results.
func (c *console) printChanges(plan changeset.Changeset) {
	colours := map[string]colour{"+": green, "~": yellow, "-": red}
	for line := range strings.Lines(plan.String()) {
		if sign, _, _ := strings.Cut(strings.TrimSpace(line), " "); sign != "!" {
			c.printItem(colours[sign], strings.TrimSuffix(line, "\n"))
		}
	}
}

// printResults gives each key a line. Of the keys skipped for one cause it
// names only the first few, as a run that stops may leave thousands.
func (c *console) printResults(results []provider.Result) {
	const maxSkipped = 10
	guard, skipped, unlisted := guardMessage(results), map[string]int{}, 0
	for _, r := range results {
		switch r.Status {
		case provider.Applied:
			c.printItem(green, "= "+r.String())
			continue
		case provider.Skipped:
			if skipped[r.Err.Error()]++; skipped[r.Err.Error()] > maxSkipped {
				unlisted++
				continue
			}
		}
		c.printItem(magenta, "! "+briefly(r, guard))
	}
	if unlisted > 0 {
		c.printItem(magenta, fmt.Sprintf("! and %d more skipped likewise", unlisted))
	}
}

func (c *console) printItem(col colour, line string) {
	c.enter(items)
	c.paintln(col, line)
}

func (c *console) printTotal(line string) {
	c.enter(totals)
	c.paintln(bold, line)
}

// A section is a kind of line. A blank line parts one kind from another.
type section int

const (
	items section = iota + 1
	totals
)

func (c *console) enter(s section) {
	if c.section != 0 && c.section != s {
		c.println("")
	}
	c.section = s
}

func planTotal(summary changeset.Summary, estimate provider.Estimate) string {
	if summary == (changeset.Summary{}) {
		return fmt.Sprintf("Plan: %s.", summary)
	}
	return fmt.Sprintf("Plan: %s; %s, at least %s.", summary, count(estimate.Requests, "request"), roughly(estimate.LeastTime))
}

func heldResults(plan changeset.Changeset) []provider.Result {
	var results []provider.Result
	for _, h := range plan.Held() {
		results = append(results, provider.Result{Key: h.Key, Status: provider.Held, Err: h.Err})
	}
	return results
}

func notApplied(results []provider.Result) []provider.Result {
	return slices.DeleteFunc(slices.Clone(results), func(r provider.Result) bool { return r.Status == provider.Applied })
}

// guardMessage returns what the delete guard said, if it held anything. Keys
// that are held for another's sake quote it at greater length.
func guardMessage(results []provider.Result) (message string) {
	for _, r := range results {
		if errors.Is(r.Err, changeset.ErrGuarded) && (message == "" || len(r.Err.Error()) < len(message)) {
			message = r.Err.Error()
		}
	}
	return message
}

// briefly describes a result without the guard's numbers, which are given once.
func briefly(r provider.Result, guard string) string {
	if guard == "" {
		return r.String()
	}
	return strings.Replace(r.String(), guard, changeset.ErrGuarded.Error(), 1)
}

// explain says what can be done about the keys that were left undone, and
// returns the error that stands for them.
func (c command) explain(undone []provider.Result) error {
	if len(undone) == 0 {
		return nil
	}
	guard := guardMessage(undone)
	var hints []string
	if guard != "" {
		hints = append(hints, guard+"; if that is meant, plan or apply with --force")
	}
	for _, r := range undone {
		if hint := c.hintFor(r); hint != "" && !slices.Contains(hints, hint) {
			hints = append(hints, hint)
		}
	}
	for _, hint := range hints {
		c.ui.hint(hint)
	}
	// A skipped key is a consequence; another says more.
	example := undone[max(0, slices.IndexFunc(undone, func(r provider.Result) bool { return r.Status != provider.Skipped }))]
	if len(undone) == 1 {
		return errors.New(briefly(example, guard))
	}
	return fmt.Errorf("%s (and %s)", briefly(example, guard), count(len(undone)-1, "more key"))
}

// hintFor translates a cause into flags.
func (c command) hintFor(r provider.Result) string {
	held := r.Status == provider.Held
	switch {
	case r.Status == provider.Unknown:
		return "plan again to see whether the unknown keys landed"
	case !held && errors.Is(r.Err, changeset.ErrConflict):
		return "a conflict means that the zone has changed since the plan was made; plan again"
	case held && errors.Is(r.Err, changeset.ErrNeedsPrune):
		return "--prune allows deleting the sets in the way, and all others that FILE lacks"
	case held && errors.Is(r.Err, changeset.ErrNeedsAdoptReplaced):
		return "--adopt-replaced, with --prune, replaces the unmarked sets that are in the way"
	case held && errors.Is(r.Err, changeset.ErrUnmarked):
		return "--adopt takes over the sets that have no marker"
	case held && errors.As(r.Err, new(*changeset.OwnerError)) && c.owner != "":
		return "--adopt-from ID takes over the sets of another owner"
	case held && errors.Is(r.Err, changeset.ErrTooLarge) && !errors.Is(r.Err, changeset.ErrUnsupported) && !c.overwrite:
		return "an update that is too large may fit with --overwrite, which does not send the old values"
	}
	return ""
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func roughly(d time.Duration) time.Duration {
	if d < time.Second {
		return d.Round(100 * time.Millisecond)
	}
	return d.Round(time.Second)
}
