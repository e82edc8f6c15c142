package rdata

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset/internal/dnsname"
)

var (
	errNewline   = errors.New(`line break in a value: write it as \010 if it is data`)
	errSemicolon = errors.New("unquoted ';' would start a comment: put the text in double quotes")
	errParens    = errors.New("unbalanced parentheses")
	errQuote     = errors.New("missing closing quote")
)

// delimiter marks the bytes that end an unquoted token.
var delimiter = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, '"': true, '(': true, ')': true, ';': true}

// A scanner cuts the text of one value into tokens. After a syntax error it
// has no more of them, and err says why.
type scanner struct {
	rest     string
	typ      uint16
	origin   string
	readName NameReader
	start    int // where this value begins in the output
	depth    int // open parentheses
	err      error
}

func (s *scanner) fail(err error) {
	if s.err == nil {
		s.err = err
	}
	s.rest = ""
}

// more moves to the next token and reports whether there is one.
func (s *scanner) more() bool {
	for ; s.rest != ""; s.rest = s.rest[1:] {
		switch s.rest[0] {
		case ' ', '\t':
			continue
		case '(':
			s.depth++
		case ')':
			s.depth--
			if s.depth < 0 {
				s.fail(errParens)
				return false
			}
		case ';':
			s.fail(errSemicolon)
			return false
		case '\r', '\n':
			s.fail(errNewline)
			return false
		default:
			return true
		}
	}
	if s.depth != 0 {
		s.fail(errParens)
	}
	return false
}

// token takes the token that more found, without its quotes but with its
// escapes.
func (s *scanner) token() (text string, quoted bool) {
	text, quoted = strings.CutPrefix(s.rest, `"`)
	escaped := false
	for i := range len(text) {
		switch c := text[i]; {
		case !delimiter[c]:
			escaped = c == '\\' && !escaped
		case c == '\r' || c == '\n':
			s.fail(errNewline)
			return "", quoted
		case escaped:
			escaped = false
		case !quoted:
			s.rest = text[i:]
			return text[:i], false
		case c == '"':
			s.rest = text[i+1:]
			return text[:i], true
		}
	}
	if quoted {
		s.fail(errQuote)
	}
	s.rest = ""
	return text, quoted
}

// text takes a required token, quoted or not.
func (s *scanner) text(what string) (string, error) {
	if !s.more() {
		return "", errors.New("missing " + what)
	}
	text, _ := s.token()
	return text, nil
}

// word takes a required token that must not be quoted. It is never empty.
func (s *scanner) word(what string) (string, error) {
	if s.more() {
		text, quoted := s.token()
		if quoted {
			return "", bad(what, text, errors.New("it must not be in quotes"))
		}
		if text != "" {
			return text, nil
		}
	}
	return "", errors.New("missing " + what)
}

// number takes a required decimal number.
func (s *scanner) number(what string, limit uint64) (uint64, error) {
	word, err := s.word(what)
	if err != nil {
		return 0, err
	}
	n, err := parseNumber(word, limit)
	return n, bad(what, word, err)
}

// joined takes all remaining tokens as one, since hex and base64 may be cut
// anywhere.
func (s *scanner) joined() string {
	var all strings.Builder
	for s.more() {
		word, err := s.word("data")
		if err != nil {
			s.fail(err)
		}
		all.WriteString(word)
	}
	return all.String()
}

// bad names the field and the token that caused an error, if there is one.
func bad(what, token string, cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("bad %s %.64q: %w", what, token, cause)
}

func parseNumber(word string, limit uint64) (uint64, error) {
	n, err := strconv.ParseUint(word, 10, 64)
	if err != nil || n > limit {
		return 0, fmt.Errorf("want a number from 0 to %d", limit)
	}
	return n, nil
}

// appendUnescaped appends the bytes that a token stands for.
func appendUnescaped(dst []byte, token string) ([]byte, error) {
	for {
		i := strings.IndexByte(token, '\\')
		if i < 0 {
			return append(dst, token...), nil
		}
		c, n, err := dnsname.Unescape(token[i:])
		if err != nil {
			return nil, err
		}
		dst = append(append(dst, token[:i]...), c)
		token = token[i+n:]
	}
}
