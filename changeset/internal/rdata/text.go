package rdata

import (
	"errors"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset/internal/dnsname"
)

// maxString is the most that one length byte can count.
const maxString = 255

var errLongString = errors.New("longer than 255 bytes")

// AppendText appends raw as TXT RDATA, cut into strings of 255 bytes. Empty
// text is one empty string.
func AppendText(dst []byte, raw string) []byte {
	return appendStrings(dst, raw)
}

func appendStrings[T string | []byte](dst []byte, raw T) []byte {
	for {
		n := min(len(raw), maxString)
		dst = append(append(dst, byte(n)), raw[:n]...)
		raw = raw[n:]
		if len(raw) == 0 {
			return dst
		}
	}
}

// JoinText concatenates the strings of valid TXT RDATA.
func JoinText(wire string) string {
	if wire != "" && int(wire[0]) == len(wire)-1 {
		return wire[1:]
	}
	var all strings.Builder
	all.Grow(len(wire))
	for wire != "" {
		end := min(1+int(wire[0]), len(wire))
		all.WriteString(wire[1:end])
		wire = wire[end:]
	}
	return all.String()
}

// stringField parses the kinds that hold text.
func (s *scanner) stringField(dst []byte, f field) ([]byte, error) {
	for {
		token, err := s.text(f.name)
		if err != nil {
			return nil, err
		}
		raw, err := appendUnescaped(make([]byte, 0, 512), token)
		switch {
		case err != nil:
			return nil, bad(f.name, token, err)
		case f.kind == longString:
			return append(dst, raw...), nil
		case f.kind != manyStrings && len(raw) > maxString:
			return nil, bad(f.name, token, errLongString)
		}
		dst = appendStrings(dst, raw)
		if f.kind != manyStrings || !s.more() {
			return dst, nil
		}
	}
}

// appendQuoted appends raw in quotes, as printable ASCII.
func appendQuoted(dst, raw []byte) []byte {
	dst = append(dst, '"')
	for _, c := range raw {
		switch {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c < ' ' || c > '~':
			dst = dnsname.AppendEscape(dst, c)
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}

func isTag(b []byte) bool {
	for _, c := range b {
		if (c < '0' || c > '9') && (c|0x20 < 'a' || c|0x20 > 'z') {
			return false
		}
	}
	return len(b) > 0 && len(b) <= maxString
}

// IsUnquotedText reports whether a TXT value is a word without quotes together
// with anything else. Zone-file syntax reads that as separate strings, and drops
// the spaces and quotes between them.
func IsUnquotedText(value string) bool {
	s := scanner{rest: value}
	for first := true; s.more(); first = false {
		token, quoted := s.token()
		if !quoted {
			isGeneric := first && token == genericMark
			// An escaped space may end the word, so both sides are trimmed.
			return !isGeneric && strings.TrimSpace(token) != strings.TrimSpace(value)
		}
	}
	return false
}
