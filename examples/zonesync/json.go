package main

// Scripts read these forms, so they may only gain fields.

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
	"unicode/utf16"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/account"
)

type planJSON struct {
	Zone         changeset.Name          `json:"zone"`
	Summary      changeset.Summary       `json:"summary"`
	Requests     int                     `json:"requests"`
	LeastSeconds float64                 `json:"leastSeconds"`
	Plan         changeset.Changeset     `json:"plan"`
	Shares       []changeset.ShareChange `json:"shares,omitempty"`
	Warnings     []problemJSON           `json:"warnings,omitempty"`
}

// A problemJSON is a warning or a fault. Only one about a line of a file has File and Line.
type problemJSON struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
}

func newProblemJSON(p zonefile.Problem) problemJSON {
	return problemJSON{p.File, p.Line, p.Err.Error()}
}

// A checkJSON has the zone, or the number of zones in a folder.
type checkJSON struct {
	Zone     changeset.Name    `json:"zone,omitzero"`
	Zones    int               `json:"zones,omitempty"`
	Summary  changeset.Summary `json:"summary"`
	Faults   []problemJSON     `json:"faults"`
	Warnings []problemJSON     `json:"warnings,omitempty"`
}

type shownJSON struct {
	Zone    changeset.Name          `json:"zone"`
	Summary changeset.Summary       `json:"summary"`
	Plan    changeset.Changeset     `json:"plan"`
	Shares  []changeset.ShareChange `json:"shares,omitempty"`
	Results []provider.Result       `json:"results,omitempty"`
}

func newPlanJSON(plan changeset.Changeset, e provider.Estimate, warnings []problemJSON) planJSON {
	return planJSON{plan.Zone(), plan.Summary(), e.Requests, e.LeastTime.Round(time.Millisecond).Seconds(), plan, plan.Shares(), warnings}
}

type countsJSON struct {
	Applied int `json:"applied"`
	Held    int `json:"held"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
	Unknown int `json:"unknown"`
}

type reportJSON struct {
	Zone     changeset.Name    `json:"zone"`
	Summary  countsJSON        `json:"summary"`
	Requests int               `json:"requests"`
	Results  []provider.Result `json:"results"`
	// Error is what went wrong with the run as a whole.
	Error    string        `json:"error,omitempty"`
	Warnings []problemJSON `json:"warnings,omitempty"`
}

func newReportJSON(zone changeset.Name, r provider.Report, runErr error, warnings []problemJSON) reportJSON {
	out := reportJSON{Zone: zone, Requests: r.Requests, Results: append([]provider.Result{}, r.Results...), Warnings: warnings}
	s := &out.Summary
	s.Applied, s.Held, s.Failed = r.Count(provider.Applied), r.Count(provider.Held), r.Count(provider.Failed)
	s.Skipped, s.Unknown = r.Count(provider.Skipped), r.Count(provider.Unknown)
	if runErr != nil {
		out.Error = runErr.Error()
	}
	return out
}

// The forms for many zones have the totals, and the form above for each zone that is not quiet.
type (
	runPlanJSON struct {
		Summary      changeset.Summary `json:"summary"`
		Requests     int               `json:"requests"`
		LeastSeconds float64           `json:"leastSeconds"`
		Zones        []planJSON        `json:"zones"`
		Unchanged    int               `json:"unchanged"`
		Failures     []account.Failure `json:"failures,omitempty"`
		Warnings     []problemJSON     `json:"warnings,omitempty"`
	}
	runReportJSON struct {
		Summary  countsJSON    `json:"summary"`
		Requests int           `json:"requests"`
		Zones    []reportJSON  `json:"zones"`
		Error    string        `json:"error,omitempty"`
		Warnings []problemJSON `json:"warnings,omitempty"`
	}
	runShownJSON struct {
		Summary  changeset.Summary `json:"summary"`
		Zones    []shownJSON       `json:"zones"`
		Failures []account.Failure `json:"failures,omitempty"`
	}
	zonesJSON struct {
		Zones []zoneJSON `json:"zones"`
	}
	zoneJSON struct {
		Zone       changeset.Name `json:"zone"`
		Visibility string         `json:"visibility"`
		ID         string         `json:"id"`
	}
)

func printJSON[T planJSON | reportJSON | checkJSON | shownJSON | runPlanJSON | runReportJSON | runShownJSON | zonesJSON](c *console, document T) error {
	data, err := json.MarshalIndent(document, "", "  ")
	if err == nil {
		fmt.Fprintf(c.out, "%s\n", escapeJSON(data))
	}
	return err
}

// escapeJSON escapes the control characters that JSON allows raw in a string:
// DEL, the C1 set and Unicode's own.
func escapeJSON(data []byte) []byte {
	if !slices.ContainsFunc(data, func(b byte) bool { return b >= '\x7f' }) {
		return data
	}
	out := make([]byte, 0, len(data))
	for _, r := range string(data) {
		if r < '\x7f' {
			out = append(out, byte(r))
			continue
		}
		if !unprintable(r) {
			out = append(out, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}
