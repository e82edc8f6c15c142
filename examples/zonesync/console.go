package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fatih/color"

	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
)

type colour = color.Attribute

const (
	plain   = color.Reset
	bold    = color.Bold
	red     = color.FgRed
	green   = color.FgGreen
	yellow  = color.FgYellow
	magenta = color.FgMagenta
	cyan    = color.FgCyan
)

// A console puts results on standard output and everything else on standard
// error. It lets no control character of a record, file or server through.
type console struct {
	in                   io.Reader
	out                  *bufio.Writer // keeps the first error for flush
	err                  io.Writer
	isTerminal           bool // standard error is
	outColour, errColour bool
	section              section // of the last line
	// warnings has all that were shown, for --json and --strict.
	warnings []problemJSON
}

func newConsole(s streams) *console {
	coloured := func(isTerminal bool) bool { return isTerminal && os.Getenv("NO_COLOR") == "" }
	return &console{
		in: s.in, out: bufio.NewWriter(standardOutput{s.out}), err: s.err, isTerminal: s.errTerminal,
		outColour: coloured(s.outTerminal), errColour: coloured(s.errTerminal),
	}
}

// standardOutput names itself in its errors.
type standardOutput struct{ io.Writer }

func (s standardOutput) Write(data []byte) (int, error) {
	n, err := s.Writer.Write(data)
	if err != nil {
		err = fmt.Errorf("standard output: %w", err)
	}
	return n, err
}

func (c *console) flush() error { return c.out.Flush() }

// onStandardError is for results that must be seen although standard output is gone.
func (c *console) onStandardError(show func(*console)) {
	fallback := &console{out: bufio.NewWriter(c.err), outColour: c.errColour}
	show(fallback)
	_ = fallback.flush() // there is nowhere left to say so
}

func (c *console) println(line string) { c.paintln(plain, line) }

func (c *console) paintln(col colour, line string) {
	// Any error stays for the flush.
	_, _ = c.out.WriteString(paint(c.outColour, col, printable(line)))
	_ = c.out.WriteByte('\n')
}

// log writes a line to standard error, after the results that came before it.
func (c *console) log(col colour, label, text string) {
	_ = c.flush() // the error stays for the last flush
	fmt.Fprintln(c.err, paint(c.errColour, col, printable(label)), printable(text))
}

func (c *console) note(text string) { c.log(cyan, "note:", text) }
func (c *console) hint(text string) { c.log(cyan, "hint:", text) }

func (c *console) warning(text string) {
	c.warnings = append(c.warnings, problemJSON{Message: text})
	c.log(yellow, "warning:", text)
}

func (c *console) warn(warnings []zonefile.Problem) {
	for _, w := range warnings {
		c.warnings = append(c.warnings, newProblemJSON(w))
		c.log(yellow, "warning:", w.String())
	}
}

// fail prints each of the errors that err joins on a line of its own.
func (c *console) fail(err error) {
	for _, err := range joined(err) {
		faults, ok := errors.AsType[*zonefile.Error](err)
		if !ok {
			c.log(red, "error:", err.Error())
			continue
		}
		// Editors jump to lines that start with "file:line:".
		for _, p := range faults.Problems {
			c.log(red, fmt.Sprintf("%s:%d:", p.File, p.Line), p.Err.Error())
		}
		if faults.More {
			c.log(red, "error:", "too many errors")
		}
	}
	if hint := hintForInput(err); hint != "" {
		c.hint(hint)
	}
	if errors.As(err, new(usageError)) {
		fmt.Fprintln(c.err, `Run "zonesync --help" for usage.`)
	}
}

// joined undoes errors.Join. Other errors with several causes stay whole, as
// their text says more than that of the causes.
func joined(err error) []error {
	several, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return []error{err}
	}
	var parts []error
	var texts []string
	for _, part := range several.Unwrap() {
		if part != nil {
			parts, texts = append(parts, joined(part)...), append(texts, part.Error())
		}
	}
	if strings.Join(texts, "\n") != err.Error() {
		return []error{err}
	}
	return parts
}

func paint(enabled bool, col colour, text string) string {
	if !enabled || col == plain {
		return text
	}
	brush := color.New(col)
	brush.EnableColor() // it would go by standard output alone
	return brush.Sprint(text)
}

func unprintable(r rune) bool { return r == utf8.RuneError || !unicode.IsPrint(r) }

// printable spells as \DDD, like a zone file, each byte that could steer a
// terminal or start a line.
func printable(text string) string {
	if !strings.ContainsFunc(text, unprintable) {
		return text
	}
	var out []byte
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		for _, b := range []byte(text[:size]) {
			if unprintable(r) {
				out = fmt.Appendf(out, `\%03d`, b)
			} else {
				out = append(out, b)
			}
		}
		text = text[size:]
	}
	return string(out)
}
