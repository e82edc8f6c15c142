package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
)

// findings are what a section has measured.
type findings struct {
	tables  []table
	targets []target
	panels  []panel
}

type table struct {
	title  string
	note   string // how the figures were taken
	header []string
	rows   [][]string
}

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

func (t table) print(out io.Writer) {
	fmt.Fprintf(out, "\n## %s\n\n", t.title)
	if t.note != "" {
		fmt.Fprintf(out, "%s\n\n", t.note)
	}
	fmt.Fprintf(out, "| %s |\n|%s\n", strings.Join(t.header, " | "), strings.Repeat("---|", len(t.header)))
	for _, row := range t.rows {
		fmt.Fprintf(out, "| %s |\n", strings.Join(row, " | "))
	}
}

// A target is a figure beside the one that the project aims for.
type target struct {
	what     string
	measured string
	goal     string
	met      bool
}

func timesAtLeast(what string, measured, goal float64) target {
	return target{what, times(measured), "at least " + times(goal), measured >= goal}
}

func atMost(what string, measured, goal float64, unit string) target {
	return target{what, figure(measured) + unit, fmt.Sprintf("at most %g%s", goal, unit), measured <= goal}
}

func targetTable(targets []target) table {
	t := table{title: "Targets", header: []string{"What", "Measured", "Target", "Met"}}
	for _, each := range targets {
		verdict := "**no**"
		if each.met {
			verdict = "yes"
		}
		t.add(each.what, each.measured, each.goal, verdict)
	}
	return t
}

// figure writes about three significant digits, and never an exponent.
func figure(v float64) string {
	switch {
	case v >= 100 || v == float64(int64(v)):
		return count(int64(v + 0.5))
	case v >= 10:
		return strconv.FormatFloat(v, 'f', 1, 64)
	default:
		return strconv.FormatFloat(v, 'f', 2, 64)
	}
}

// count writes a number that is not negative, with commas.
func count[T int | int64 | uint64](n T) string {
	digits := strconv.FormatUint(uint64(n), 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func duration(d time.Duration) string {
	switch {
	case d >= time.Second:
		return figure(d.Seconds()) + " s"
	case d >= time.Millisecond:
		return figure(ratio(d, time.Millisecond)) + " ms"
	default:
		return figure(ratio(d, time.Microsecond)) + " µs"
	}
}

func megabytes(n uint64) string { return figure(float64(n)/1e6) + " MB" }

func times(v float64) string { return figure(v) + "×" }
