package zonefile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dnsbatch/dnsbatch/changeset"
)

const (
	maxErrors   = 20
	maxWarnings = 100
)

// ErrLimit matches an error that is due to a limit in [Options], or on $INCLUDE.
var ErrLimit = errors.New("limit exceeded")

// ErrAmbiguous matches an error about a line that is valid, but that most likely does not say
// what its author meant. [Options.Literal] takes such lines as they are.
var ErrAmbiguous = errors.New("ambiguous")

// ErrNoRecords is the fault of a file that has no records. See [Options.AllowEmpty].
var ErrNoRecords = errors.New("the file has no records, as when the program that wrote it has failed")

type ambiguousError struct{ error }

func (ambiguousError) Is(target error) bool { return target == ErrAmbiguous }

func ambiguous(format string, args ...any) error { return ambiguousError{fmt.Errorf(format, args...)} }

var (
	errNoZone  = errors.New("zonefile: no zone name")
	errTooMany = errors.New("too many errors")
)

// A Problem is an error or a warning about one line.
type Problem struct {
	File string // the File's Name
	Line int    // from 1; for a record in parentheses, its first line
	Err  error  // the cause
}

// String returns "file:line: cause". It never holds a raw control character.
func (p Problem) String() string {
	return fmt.Sprintf("%s:%d: %v", printable(p.File), p.Line, p.Err)
}

// printable quotes a file name only if it has to.
func printable(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }) {
		return strconv.Quote(name)
	}
	return name
}

// An Error lists the faults of the files, by file and line.
type Error struct {
	Problems []Problem // at most 20
	More     bool      // there were others
}

// Error returns one line for each problem.
func (e *Error) Error() string {
	var lines []string
	for _, p := range e.Problems {
		lines = append(lines, p.String())
	}
	if e.More {
		lines = append(lines, errTooMany.Error())
	}
	return strings.Join(lines, "\n")
}

// Unwrap returns the causes, so that errors.Is finds [ErrLimit] and the errors
// of a reader.
func (e *Error) Unwrap() []error {
	var causes []error
	for _, p := range e.Problems {
		causes = append(causes, p.Err)
	}
	return causes
}

// A SkipError is the cause of a warning about a set that a file mentions and does not
// state: one that an export left out, or of a type that only Windows has. The zone may
// well have it, so a prune against the file's sets spares it.
type SkipError struct {
	// Key is the key of the set.
	Key changeset.Key
	// Reason says why the file does not state it.
	Reason string
}

// Error returns the key and the reason.
func (e *SkipError) Error() string { return e.Key.String() + ": " + e.Reason }

// A position is a line of one of the files being read.
type position struct{ file, line int }

func (p position) compare(other position) int {
	return cmp.Or(cmp.Compare(p.file, other.file), cmp.Compare(p.line, other.line))
}

type note struct {
	at  position
	err error
}

// A report gathers errors and warnings, up to their caps.
type report struct {
	files    []string
	errors   []note
	warnings []note
	skips    []note
	unlisted int  // warnings past the cap
	stopped  bool // reading on is pointless
}

// addFile returns the position of the file's first line.
func (r *report) addFile(name string) position {
	r.files = append(r.files, name)
	return position{len(r.files) - 1, 1}
}

func (r *report) fail(at position, err error) {
	if !r.stopped {
		r.errors = append(r.errors, note{at, err})
		r.stopped = len(r.errors) > maxErrors || errors.Is(err, ErrLimit)
	}
}

func (r *report) warn(at position, err error) {
	if len(r.warnings) < maxWarnings {
		r.warnings = append(r.warnings, note{at, err})
	} else {
		r.unlisted++
	}
}

// where spells a position for a message that refers to a second line.
func (r *report) where(at position) string {
	return printable(r.files[at.file]) + ":" + strconv.Itoa(at.line)
}

func (r *report) result() (warnings []Problem, err error) {
	warnings = r.problems(r.warnings)
	if r.unlisted > 0 {
		last := warnings[len(warnings)-1]
		last.Err = fmt.Errorf("%d more warnings are not listed", r.unlisted)
		warnings = append(warnings, last)
	}
	if n := len(r.errors); n > 0 {
		err = &Error{Problems: r.problems(r.errors[:min(n, maxErrors)]), More: n > maxErrors}
	}
	return append(warnings, r.problems(r.skips)...), err
}

// problems sorts notes, since some checks run only after the last file.
func (r *report) problems(notes []note) (problems []Problem) {
	slices.SortStableFunc(notes, func(a, b note) int { return a.at.compare(b.at) })
	for _, n := range notes {
		problems = append(problems, Problem{File: r.files[n.at.file], Line: n.at.line, Err: n.err})
	}
	return problems
}
