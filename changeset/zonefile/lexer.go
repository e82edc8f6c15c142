package zonefile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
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
	cut      bool // a comment began right after unquoted text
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
	dig       *digCheck
}

func newLexer(r io.Reader, maxLength int, dig *digCheck) *lexer {
	l := &lexer{lines: bufio.NewScanner(UTF8(r)), maxLength: maxLength, dig: dig}
	l.lines.Buffer(make([]byte, 64<<10), min(maxLength, math.MaxInt-2)+len("\r\n"))
	l.lines.Split(new(lineSplitter).split)
	return l
}

// next returns the next entry, or false at the end. An entry with an error
// ends the file only if there is no telling where the next one starts.
func (l *lexer) next() (e entry, ok bool) {
	l.buf, l.depth = l.buf[:0], 0
	for !l.done {
		// After a read error the scanner still yields the broken last line.
		more := l.lines.Scan() && l.lines.Err() == nil
		if l.line++; l.depth == 0 {
			e, l.buf = entry{line: l.line}, l.buf[:0]
		}
		// Files joined with cat have a mark at the start of each part.
		line := bytes.TrimPrefix(l.lines.Bytes(), []byte(byteOrderMark))
		switch {
		case len(l.buf)+len(line) > l.maxLength || errors.Is(l.lines.Err(), bufio.ErrTooLong):
			e.err, l.done = fmt.Errorf("%w: line length is over %d bytes", ErrLimit, l.maxLength), true
		case !more:
			if e.err, l.done = l.lines.Err(), true; e.err == nil && l.depth > 0 {
				e.err = errOpenParen
			}
		case bytes.IndexByte(line, 0) >= 0:
			e.err, l.done = errBinary, true
		default:
			e.err = l.scan(&e, line)
		}
		if e.err != nil {
			return e, true
		}
		if l.depth > 0 {
			continue
		}
		if text := bytes.TrimLeft(l.buf, " "); len(text) > 0 {
			e.text = string(text)
			return e, true
		}
	}
	return e, false
}

// scan adds one line to the entry. Outside quotes, it turns tabs and
// parentheses into spaces.
func (l *lexer) scan(e *entry, line []byte) error {
	if err := l.dig.line(line); err != nil {
		return err
	}
	if e.line == l.line {
		e.indented = len(line) > 0 && (line[0] == ' ' || line[0] == '\t')
	}
	start := len(l.buf)
	l.buf = append(l.buf, line...)
	quoted := false
	for i := start; i < len(l.buf); i++ {
		switch c := l.buf[i]; {
		case !special[c]:
		case c == '\\':
			if i++; i == len(l.buf) {
				return errors.New("backslash at the end of the line: use parentheses to continue a record")
			}
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '\t':
			l.buf[i] = ' '
		case c == '(':
			l.buf[i] = ' '
			l.depth++
		case c == ')':
			l.buf[i] = ' '
			if l.depth--; l.depth < 0 {
				return errors.New("')' without '('")
			}
		case c == ';':
			e.cut = e.cut || (i > start && l.buf[i-1] != ' ' && l.buf[i-1] != '"')
			l.buf = l.buf[:i]
		}
	}
	if quoted {
		e.line = l.line
		return errors.New("missing closing quote")
	}
	if l.depth > 0 {
		l.buf = append(l.buf, ' ')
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

// A meter enforces the limit on file size, over what is read and generated.
type meter struct {
	r           io.Reader
	used, limit int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	if err := m.charge(int64(n)); err != nil {
		return 0, err
	}
	return n, err
}

func (m *meter) charge(n int64) error {
	if n > m.limit-m.used {
		return fmt.Errorf("%w: file size is over %d bytes", ErrLimit, m.limit)
	}
	m.used += n
	return nil
}

// precheck refuses a file on disk without reading up to the limit first.
func (m *meter) precheck() error {
	if f, ok := m.r.(fs.File); ok {
		if info, err := f.Stat(); err == nil && info.Size() > m.limit {
			return m.charge(info.Size())
		}
	}
	return nil
}
