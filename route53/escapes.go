package route53

// Route 53 writes a byte as \ooo in octal, where a zone file writes \DDD in
// decimal: \052 is "*" to one and "4" to the other.

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// numericEscape reads the escape, if there is one, at the start of text.
func numericEscape(text string, base int) (c byte, ok bool) {
	if len(text) < 4 || text[0] != '\\' {
		return 0, false
	}
	n, err := strconv.ParseUint(text[1:4], base, 8)
	return byte(n), err == nil
}

// genericPrefix starts a value in the form of RFC 3597.
const genericPrefix = `\# `

func hasEscapes(text string) bool {
	return strings.Contains(text, `\`) && !strings.HasPrefix(text, genericPrefix)
}

// toZoneSyntax turns Route 53's text into a zone file's.
func toZoneSyntax(text string) string {
	if !hasEscapes(text) {
		return text
	}
	var out []byte
	for i := 0; i < len(text); i++ {
		c, isOctal := numericEscape(text[i:], 8)
		switch {
		case isOctal:
			out = fmt.Appendf(out, `\%03d`, c)
			i += 3
		case text[i] == '\\' && i+1 < len(text):
			// Spelled out, so that an escaped digit cannot start a decimal escape.
			i++
			out = fmt.Appendf(out, `\%03d`, text[i])
		default:
			out = append(out, text[i])
		}
	}
	return string(out)
}

// spellValue turns a value in zone-file syntax into Route 53's, which knows
// \" and \\ inside quotes and otherwise only octal escapes.
func spellValue(text string) string {
	if !hasEscapes(text) {
		return text
	}
	var out []byte
	quoted := false
	for i := 0; i < len(text); i++ {
		c, isDecimal := numericEscape(text[i:], 10)
		switch {
		case isDecimal:
			i += 3
		case text[i] == '\\' && i+1 < len(text):
			i++
			c = text[i]
		default:
			if text[i] == '"' {
				quoted = !quoted
			}
			out = append(out, text[i])
			continue
		}
		if quoted && (c == '"' || c == '\\') {
			out = append(out, '\\', c)
		} else {
			out = fmt.Appendf(out, `\%03o`, c)
		}
	}
	return string(out)
}

// spellName writes a name as Route 53 lists it.
func spellName(name changeset.Name) string {
	text := name.String()
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		switch c, escaped := numericEscape(text[i:], 10); {
		case escaped:
			out = fmt.Appendf(out, `\%03o`, c)
			i += 3
		case isPlainInName(text[i]):
			out = append(out, text[i])
		default:
			out = fmt.Appendf(out, `\%03o`, text[i])
		}
	}
	return string(out)
}

func isPlainInName(c byte) bool {
	return c >= 'a' && c <= 'z' || c >= '0' && c <= '9' || c == '-' || c == '_' || c == '.'
}

// nameToZoneSyntax also escapes the punctuation that Route 53 takes literally.
func nameToZoneSyntax(name string) string {
	name = toZoneSyntax(name)
	if !strings.ContainsAny(name, `"();@`) {
		return name
	}
	return strings.NewReplacer(`"`, `\034`, `(`, `\040`, `)`, `\041`, `;`, `\059`, `@`, `\064`).Replace(name)
}

func parseName(name string) (changeset.Name, error) {
	return changeset.ParseName(nameToZoneSyntax(name))
}

// valueToZoneSyntax does the same for the names in a value.
func valueToZoneSyntax(t types.RRType, value string) string {
	switch t {
	case types.RRTypeCname, types.RRTypeNs, types.RRTypePtr, types.RRTypeMx, types.RRTypeSrv, types.RRTypeSoa:
		return nameToZoneSyntax(value) // their other fields are numbers
	case types.RRTypeNaptr, types.RRTypeSvcb, types.RRTypeHttps:
		return quotedOrPunctuation.ReplaceAllStringFunc(toZoneSyntax(value), func(match string) string {
			if match[0] == '"' {
				return match
			}
			return nameToZoneSyntax(match)
		})
	}
	return toZoneSyntax(value)
}

var quotedOrPunctuation = regexp.MustCompile(`"[^"]*"|[();@]`)

// ParseZone reads the name of a hosted zone, in zone-file syntax or pasted from Route 53,
// whose escapes are octal: both `0/25` and `0\05725` are the same label. It takes the
// escapes for octal if one of them, as a decimal, would be invalid, a letter or a digit.
func ParseZone(text string) (changeset.Name, error) {
	for i := range len(text) {
		_, isOctal := numericEscape(text[i:], 8)
		c, isDecimal := numericEscape(text[i:], 10)
		if isOctal && (!isDecimal || c < utf8.RuneSelf && (unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c)))) {
			return parseName(text)
		}
	}
	return changeset.ParseName(text)
}
