package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/account"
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

// printZone is printChanges under the zone's name.
func (c *console) printZone(plan changeset.Changeset) {
	if c.section != 0 {
		c.println("")
	}
	c.section = items
	c.paintln(bold, fmt.Sprintf("Zone %s: %s", plan.Zone(), plan.Summary()))
	c.printChanges(plan)
}

func (c *console) printUnplanned(failures []account.Failure) {
	for _, failure := range failures {
		c.printItem(magenta, fmt.Sprintf("! %s could not be planned: %s", failure.Zone, failure.Error))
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
			cause := fmt.Sprint(r.Err)
			if skipped[cause]++; skipped[cause] > maxSkipped {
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

func (c *console) printReport(report provider.Report, listed []provider.Result) {
	c.printResults(listed)
	if len(report.Results) > 0 {
		c.printTotal("Result: " + report.String() + ".")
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
	var undone []provider.Result
	for _, r := range results {
		if r.Status != provider.Applied {
			undone = append(undone, r)
		}
	}
	return undone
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
