package route53test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// flaw is what is wrong with a name or value, in Route 53's form, or "".
type flaw string

const (
	emptyLabel   flaw = "DomainLabelEmpty (Domain label is empty)"
	longLabel    flaw = "DomainLabelTooLong (Domain label is too long)"
	longName     flaw = "DomainNameTooLong (Domain name is too long)"
	badCharacter flaw = "UnsupportedCharacter (Value contains unsupported characters)"
)

func (f flaw) in(text string) string {
	return fmt.Sprintf("FATAL problem: %s encountered with '%s'", f, text)
}

// domain is a name as Route 53 lists it: lower case, with octal escapes and a
// final dot. Every dot in it ends a label.
type domain string

func parseName(text string) (domain, flaw) {
	if text == "." {
		return ".", ""
	}
	out := make([]byte, 0, len(text)+1)
	wire := 1
	for rest := text; ; rest = rest[1:] {
		size := 0
		for ; rest != "" && rest[0] != '.'; size++ {
			b, width := nextByte(rest)
			if width == 0 || rest[width-1] == ' ' {
				return "", badCharacter
			}
			out = appendNameByte(out, b)
			rest = rest[width:]
		}
		wire += size + 1
		switch {
		case size == 0:
			return "", emptyLabel
		case size > 63:
			return "", longLabel
		case wire > 255:
			return "", longName
		}
		out = append(out, '.')
		if len(rest) <= 1 {
			return domain(out), ""
		}
	}
}

func appendNameByte(dst []byte, b byte) []byte {
	switch {
	case 'A' <= b && b <= 'Z':
		return append(dst, b-'A'+'a')
	case 'a' <= b && b <= 'z', isDigit(b), b == '-', b == '_':
		return append(dst, b)
	}
	return fmt.Appendf(dst, `\%03o`, b)
}

// nextByte decodes the character or escape that begins text, which is not
// empty. The width is 0 for a bad escape or a byte that needed one.
func nextByte(text string) (b byte, width int) {
	switch {
	case text[0] != '\\':
		b, width = text[0], 1
	case len(text) >= 2 && !isDigit(text[1]):
		b, width = text[1], 2
	case len(text) >= 4:
		if n, err := strconv.ParseUint(text[1:4], 8, 8); err == nil {
			return byte(n), 4
		}
	}
	if b < ' ' || b > '~' {
		return 0, 0
	}
	return b, width
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func (d domain) within(apex domain) bool {
	return d == apex || apex == "." || strings.HasSuffix(string(d), "."+string(apex))
}

func (d domain) isWildcard() bool { return strings.HasPrefix(string(d), `\052.`) }

// rank is what listings sort by: the labels reversed, each ended by a dot, so
// that "a-b" precedes "a". Escapes are decoded, except the two whose bytes
// would give different names one rank. The empty domain ranks first.
func (d domain) rank() string {
	if d == "" {
		return ""
	}
	out := make([]byte, 0, len(d))
	for _, label := range slices.Backward(strings.Split(string(d[:len(d)-1]), ".")) {
		for label != "" {
			b, width := nextByte(label)
			if b == '.' || b == '\\' {
				out = append(out, label[:width]...)
			} else {
				out = append(out, b)
			}
			label = label[width:]
		}
		out = append(out, '.')
	}
	return string(out)
}
