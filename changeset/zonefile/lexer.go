package zonefile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
)

const byteOrderMark = "\ufeff"

var (
	errBinary    = errors.New("NUL byte: this is not text, or it is UTF-16 without a byte order mark")
	errOpenParen = errors.New("'(' is never closed")
)

// special marks the bytes that the lexer acts on.
var special = [256]bool{'\\': true, '"': true, '\t': true, '(': true, ')': true, ';': true}

// An entry is one record or directive, on one line and without its comments
// and parentheses.
type entry struct {
	line     int
	text     string
	indented bool // so it has no owner
	cut      bool // a comment seems to be part of unquoted text
	err      error
}

// A lexer cuts a file into entries.
type lexer struct {
	lines     *bufio.Scanner
	line      int
	maxLength int
	depth     int    // open parentheses
	buf       []byte // the entry so far
	done      bool
	started   bool // a line of the zone has been seen
	// onLine may replace each line before it is scanned.
	onLine func(number int, line []byte) []byte
	// onComment is given each comment, from its semicolon on.
	onComment func(line int, comment []byte) error
}

func newLexer(r io.Reader, maxLength int, onLine func(int, []byte) []byte, onComment func(int, []byte) error) *lexer {
	l := &lexer{lines: bufio.NewScanner(UTF8(r)), maxLength: maxLength, onLine: onLine, onComment: onComment}
	l.lines.Buffer(make([]byte, 64<<10), min(maxLength, math.MaxInt-2)+len("\r\n"))
	l.lines.Split(new(lineSplitter).split)
	return l
}

// next returns the next entry, or false at the end. An entry with an error
// ends the file only if there is no telling where the next one starts.
func (l *lexer) next() (e entry, ok bool) {
	l.depth = 0
	for !l.done {
		l.line++
		if l.depth == 0 {
			e = entry{line: l.line}
			l.buf = l.buf[:0]
		}
		e.err = l.readLine(&e)
		if e.err != nil {
			return e, true
		}
		if text := bytes.TrimLeft(l.buf, " "); l.depth == 0 && len(text) > 0 {
			e.text = string(text)
			return e, true
		}
	}
	return e, false
}

// readLine adds the next line to the entry, or sets l.done.
func (l *lexer) readLine(e *entry) error {
	// After a read error the scanner still yields the broken last line.
	more := l.lines.Scan() && l.lines.Err() == nil
	// Files joined with cat have a mark at the start of each part.
	line := bytes.TrimPrefix(l.lines.Bytes(), []byte(byteOrderMark))
	tooLong := len(l.buf)+len(line) > l.maxLength || errors.Is(l.lines.Err(), bufio.ErrTooLong)
	if more && !tooLong && bytes.IndexByte(line, 0) < 0 {
		return l.scan(e, l.onLine(l.line, line))
	}
	l.done = true
	switch {
	case tooLong:
		return fmt.Errorf("%w: line length is over %d bytes", ErrLimit, l.maxLength)
	case more:
		return errBinary
	case l.lines.Err() == nil && l.depth > 0:
		return errOpenParen
	}
	return l.lines.Err()
}

// scan adds one line to the entry.
func (l *lexer) scan(e *entry, line []byte) error {
	if e.line == l.line {
		e.indented = len(line) > 0 && (line[0] == ' ' || line[0] == '\t')
		if err := l.checkStart(bytes.TrimLeft(line, " \t")); err != nil {
			return err
		}
	}
	start := len(l.buf)
	l.buf = append(l.buf, line...)
	if err := l.strip(e, start); err != nil {
		return err
	}
	if comment := line[len(l.buf)-start:]; len(comment) > 0 {
		if err := l.onComment(l.line, comment); err != nil {
			return err
		}
	}
	if l.depth > 0 {
		l.buf = append(l.buf, ' ')
	}
	return nil
}

// checkStart refuses a line that is in some other language.
func (l *lexer) checkStart(line []byte) error {
	switch {
	case len(line) == 0 || line[0] == ';':
		return nil
	case startsForeignComment(line):
		return errForeignComment
	case l.started:
		return nil
	}
	l.started = true
	err := checkFormat(line)
	l.done = err != nil
	return err
}

// strip works on the line that begins at start in the buffer. Outside quotes, it
// turns tabs and parentheses into spaces, and cuts off a comment.
func (l *lexer) strip(e *entry, start int) error {
	quoted := false
	for i := start; i < len(l.buf); i++ {
		switch c := l.buf[i]; {
		case !special[c]:
			continue
		case c == '\\' && i+1 == len(l.buf):
			return errors.New("backslash at the end of the line: use parentheses to continue a record")
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
			continue
		case c == '\t':
			l.buf[i] = ' '
		case c == '(':
			l.buf[i] = ' '
			l.depth++
		case c == ')' && l.depth == 0:
			return errors.New("')' without '('")
		case c == ')':
			l.buf[i] = ' '
			l.depth--
		case c == ';':
			e.cut = e.cut || i > start && l.buf[i-1] != ' ' && l.buf[i-1] != '"' || splitsTagList(l.buf[start:i], l.buf[i+1:])
			l.buf = l.buf[:i]
		}
	}
	if quoted {
		e.line = l.line
		return errors.New("missing closing quote")
	}
	return nil
}

// A lineSplitter ends a line at LF, CRLF or a lone CR.
type lineSplitter struct {
	seen int // bytes known to hold no line ending; rescanning would be quadratic
}

func (s *lineSplitter) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	i := s.seen
	for i < len(data) && data[i] != '\n' && data[i] != '\r' {
		i++
	}
	s.seen = 0
	switch rest := data[i:]; {
	case bytes.HasPrefix(rest, []byte("\r\n")):
		return i + 2, data[:i], nil
	case len(rest) > 1 || string(rest) == "\n" || (atEOF && len(data) > 0):
		return min(i+1, len(data)), data[:i], nil
	}
	s.seen = i
	return 0, nil, nil
}

// cutWord returns the first word of an entry's text, and what follows it.
func cutWord(text string) (word, rest string) {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case ' ':
			return text[:i], strings.TrimLeft(text[i:], " ")
		}
	}
	return text, ""
}
