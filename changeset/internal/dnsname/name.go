// Package dnsname converts domain names between the text that people write,
// one canonical text, and wire form.
//
// Canonical text is absolute, lower-case, printable ASCII. Any other byte, and
// any byte that is special in a zone file, is a decimal \DDD escape. So equal
// names are equal strings, and every '.' separates labels.
//
// miekg/dns does not parse these names, because it reads an escape such as \256 as
// \000 instead of refusing it, and leaves one name with many spellings.
package dnsname

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

const (
	maxLabel = 63
	maxWire  = 255
	maxText  = 4 * maxWire // every byte escaped
)

var (
	errEmpty      = errors.New("empty name")
	errEmptyLabel = errors.New("empty label")
	errLongLabel  = errors.New("label longer than 63 bytes")
	errLongName   = errors.New("name longer than 255 bytes")
	errEscape     = errors.New(`bad escape: want \000 to \255, or a backslash and one character`)
)

// international is the lookup profile without the host name rules, which
// would refuse an underscore.
var international = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.BidiRule())

// literal marks the bytes that stand for themselves in a canonical label.
var literal = func() (set [256]bool) {
	for c := byte('!'); c <= '~'; c++ {
		set[c] = c == lower(c) && strings.IndexByte(`.\"();@$`, c) < 0
	}
	return set
}()

// Parse returns the canonical text of s. A name without a final dot is
// relative to origin, which must be canonical, and "@" is origin itself.
// Labels in raw UTF-8 become punycode. Errors give the cause and leave it to
// the caller to quote s.
func Parse(s, origin string) (string, error) {
	switch {
	case s == "":
		return "", errEmpty
	case s == "@":
		return origin, nil
	case s == ".":
		return s, nil
	case len(s) > maxText:
		return "", errLongName
	}
	if origin == "." {
		origin = ""
	}
	name, err := s, error(nil)
	if !isLiteral(s) {
		name, err = rewrite(s, origin)
	} else if s[len(s)-1] != '.' {
		name = s + "." + origin
	}
	if err == nil && len(name) >= maxWire && len(name)-3*strings.Count(name, `\`) >= maxWire {
		return "", errLongName
	}
	return name, err
}

// isLiteral reports whether s is valid labels that need no rewriting.
func isLiteral(s string) bool {
	size := 0
	for i := range len(s) {
		switch c := s[i]; {
		case literal[c] && size < maxLabel:
			size++
		case c == '.' && size > 0:
			size = 0
		default:
			return false
		}
	}
	return true
}

func rewrite(s, origin string) (string, error) {
	out := make([]byte, 0, maxText)
	for rest := s; rest != ""; {
		end := labelEnd(rest)
		var err error
		if out, err = appendLabel(out, rest[:end]); err != nil {
			return "", err
		}
		out = append(out, '.')
		if end == len(rest) {
			out = append(out, origin...)
			break
		}
		rest = rest[end+1:]
	}
	if string(out) == s {
		return s, nil
	}
	return string(out), nil
}

// labelEnd returns the index of the first unescaped dot, or len(s).
func labelEnd(s string) int {
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '.':
			return i
		case '\\':
			i++
		}
	}
	return len(s)
}

func appendLabel(dst []byte, label string) ([]byte, error) {
	label, err := toASCII(label)
	if err != nil {
		return nil, err
	}
	if label == "" {
		return nil, errEmptyLabel
	}
	for size := 0; label != ""; size++ {
		c, n := label[0], 1
		switch {
		case size == maxLabel:
			return nil, errLongLabel
		case c == '\\':
			if c, n, err = Unescape(label); err != nil {
				return nil, err
			}
		case c <= ' ' || c == 0x7f || c == '"' || c == '(' || c == ')' || c == ';':
			return nil, fmt.Errorf("unescaped %q in a name", c)
		}
		dst = appendByte(dst, c)
		label = label[n:]
	}
	return dst, nil
}

// toASCII turns a label with raw UTF-8 into punycode, and leaves others alone.
func toASCII(label string) (string, error) {
	if !strings.ContainsFunc(label, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return label, nil
	}
	if !utf8.ValidString(label) {
		return "", errors.New("invalid UTF-8 in a name")
	}
	// The mapping can yield dots, spaces and backslashes, which would change
	// the shape of the name. Escapes cannot be mixed with punycode either.
	ascii, err := international.ToASCII(label)
	if err != nil || strings.ContainsFunc(ascii, func(r rune) bool { return r >= utf8.RuneSelf || !literal[r] }) {
		return "", fmt.Errorf("label %.64q is not a valid international label", label)
	}
	return ascii, nil
}

// Unescape decodes the zone-file escape, \DDD or \X, that s starts with, and
// returns the byte and the length of the escape.
func Unescape(s string) (c byte, n int, err error) {
	if len(s) >= 2 && !isDigit(s[1]) {
		return s[1], 2, nil
	}
	if len(s) < 4 || !isDigit(s[2]) || !isDigit(s[3]) || s[1:4] > "255" {
		return 0, 0, errEscape
	}
	return (s[1]-'0')*100 + (s[2]-'0')*10 + (s[3] - '0'), 4, nil
}

// AppendEscape appends c as a \DDD escape.
func AppendEscape(dst []byte, c byte) []byte {
	return append(dst, '\\', '0'+c/100, '0'+c/10%10, '0'+c%10)
}

func appendByte(dst []byte, c byte) []byte {
	c = lower(c)
	if literal[c] {
		return append(dst, c)
	}
	return AppendEscape(dst, c)
}

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
