package route53test

import (
	"encoding/hex"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

const (
	badIPv4    flaw = "ARRDATAIllegalIPv4Address (Value is not a valid IPv4 address)"
	badIPv6    flaw = "AAAARRDATAIllegalIPv6Address (Value is not a valid IPv6 address)"
	longString flaw = "CharacterStringTooLong (Value is too long)"
	notQuoted  flaw = "InvalidCharacterString (Value should be enclosed in quotation marks)"
	badNumber  flaw = "InvalidNumber (Value is not a number in the allowed range)"
	badHex     flaw = "InvalidHexString (Value is not hexadecimal)"
	badFields  flaw = "WrongNumberOfFields (Value does not have the fields that its type requires)"
	numericKey flaw = "UnsupportedKey (Value has a parameter in the form keyNNNN)"
)

// field reads one part of a value from the start of text, which is not empty,
// and returns it in a spelling that depends only on its meaning.
type field func(text string) (meaning, rest string, f flaw)

// layout returns the fields that a type requires, and the one that may then
// repeat, if any.
func layout(t types.RRType) (required []field, more field) {
	u8, u16, u32 := number(8), number(16), number(32)
	switch t {
	case types.RRTypeA:
		return []field{ipv4}, nil
	case types.RRTypeAaaa:
		return []field{ipv6}, nil
	case types.RRTypeCname, types.RRTypeNs, types.RRTypePtr:
		return []field{host}, nil
	case types.RRTypeMx:
		return []field{u16, host}, nil
	case types.RRTypeSrv:
		return []field{u16, u16, u16, host}, nil
	case types.RRTypeTxt, types.RRTypeSpf:
		return []field{shortString}, shortString
	case types.RRTypeCaa:
		return []field{u8, word, quoted}, nil
	case types.RRTypeNaptr:
		return []field{u16, u16, shortString, shortString, shortString, host}, nil
	case types.RRTypeSoa:
		return []field{host, host, u32, u32, u32, u32, u32}, nil
	case types.RRTypeDs:
		return []field{u16, u8, u8, digest}, nil
	case types.RRTypeSshfp:
		return []field{u8, u8, digest}, nil
	case types.RRTypeTlsa:
		return []field{u8, u8, u8, digest}, nil
	case types.RRTypeSvcb, types.RRTypeHttps:
		return []field{u16, host}, serviceParameter
	}
	return nil, word
}

// parseValue checks a value and returns a string that is equal for all its
// spellings.
func parseValue(t types.RRType, value string) (string, flaw) {
	required, more := layout(t)
	var parts []string
	for rest := strings.Trim(value, " "); rest != ""; rest = strings.TrimLeft(rest, " ") {
		read := more
		if len(parts) < len(required) {
			read = required[len(parts)]
		}
		if read == nil {
			return "", badFields
		}
		part, after, f := read(rest)
		if f != "" {
			return "", f
		}
		parts, rest = append(parts, part), after
	}
	if len(parts) < len(required) {
		return "", badFields
	}
	return strings.Join(parts, " "), ""
}

func word(text string) (string, string, flaw) {
	w, rest, _ := strings.Cut(text, " ")
	return w, rest, ""
}

var (
	// parameterText may have spaces inside its quotes.
	parameterText = regexp.MustCompile(`^(?:[^ "]|"(?:[^"\\]|\\.)*"|")+`)
	hasNumericKey = regexp.MustCompile(`^(?:mandatory=.*\b)?key\d+\b`)
)

func serviceParameter(text string) (string, string, flaw) {
	parameter := parameterText.FindString(text)
	if hasNumericKey.MatchString(parameter) {
		return "", "", numericKey
	}
	return parameter, text[len(parameter):], ""
}

func ipv4(text string) (string, string, flaw) {
	if addr, err := netip.ParseAddr(text); err == nil && addr.Is4() {
		return text, "", ""
	}
	return "", "", badIPv4
}

func ipv6(text string) (string, string, flaw) {
	if addr, err := netip.ParseAddr(text); err == nil && addr.Is6() && addr.Zone() == "" {
		return addr.String(), "", ""
	}
	return "", "", badIPv6
}

func host(text string) (string, string, flaw) {
	w, rest, _ := strings.Cut(text, " ")
	name, f := parseName(w)
	return string(name), rest, f
}

func number(bits int) field {
	return func(text string) (string, string, flaw) {
		w, rest, _ := strings.Cut(text, " ")
		if n, err := strconv.ParseUint(w, 10, bits); err == nil {
			return strconv.FormatUint(n, 10), rest, ""
		}
		return "", "", badNumber
	}
}

func digest(text string) (string, string, flaw) {
	if raw, err := hex.DecodeString(strings.ReplaceAll(text, " ", "")); err == nil {
		return hex.EncodeToString(raw), "", ""
	}
	return "", "", badHex
}

func quoted(text string) (string, string, flaw) {
	raw, rest, f := unquote(text)
	return strconv.Quote(raw), rest, f
}

func shortString(text string) (string, string, flaw) {
	raw, rest, f := unquote(text)
	if len(raw) > 255 {
		return "", "", longString
	}
	return strconv.Quote(raw), rest, f
}

func unquote(text string) (raw, rest string, f flaw) {
	rest, ok := strings.CutPrefix(text, `"`)
	if !ok {
		return "", "", notQuoted
	}
	var out []byte
	for rest != "" {
		if rest[0] == '"' {
			return string(out), rest[1:], ""
		}
		b, width := nextByte(rest)
		if width == 0 {
			return "", "", badCharacter
		}
		out, rest = append(out, b), rest[width:]
	}
	return "", "", notQuoted
}
