package octodns

// YAML 1.1 gives an unquoted scalar its type by its look (https://yaml.org/type/). A scalar is
// taken here only if that leaves it meaning what it seems to.

import (
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	looksNull   = regexp.MustCompile(`^(|~|null|Null|NULL)$`)
	looksTrue   = regexp.MustCompile(`^(yes|Yes|YES|true|True|TRUE|on|On|ON)$`)
	looksFalse  = regexp.MustCompile(`^(no|No|NO|false|False|FALSE|off|Off|OFF)$`)
	looksDate   = regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)
	looksNumber = regexp.MustCompile(`^[-+]?(` + strings.Join([]string{
		`0b[01_]+`, `0[0-7_]*`, `0x[\da-fA-F_]+`, `[1-9][\d_]*(:[0-5]?\d)*`,
		`(\d[\d_]*\.[\d_]*|\.\d[\d_]*)([eE][-+]\d+)?`, `\d[\d_]*(:[0-5]?\d)+\.[\d_]*`, `\.(inf|Inf|INF|nan|NaN|NAN)`,
	}, "|") + `)$`)
	// printsBack matches the numbers that Python prints as they were written.
	printsBack = regexp.MustCompile(`^(0|-?[1-9]\d*|(0|[1-9]\d{0,6})\.(0|0{0,3}[1-9](\d{0,3}[1-9])?))$`)
	isDecimal  = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
	isOctal    = regexp.MustCompile(`^0+[1-7][0-7]+$`)
)

func (n node) isPlain() bool { return n.Kind == yaml.ScalarNode && n.Style == 0 }
func (n node) isNull() bool  { return n.looks(looksNull) }

func (n node) looks(like *regexp.Regexp) bool { return n.isPlain() && like.MatchString(n.Value) }

func (n node) isText() bool {
	return n.Kind == yaml.ScalarNode && !n.isNull() && !n.looks(looksTrue) && !n.looks(looksFalse) && !n.looks(looksNumber) && !n.looks(looksDate)
}

// identity is equal for the keys that Python takes for one, such as 1, 1.0 and true.
func (n node) identity() string {
	number, err := strconv.ParseFloat(n.Value, 64)
	switch {
	case err == nil && n.looks(printsBack) && len(n.Value) < 16:
		return strconv.FormatFloat(number, 'f', -1, 64)
	case n.looks(looksTrue):
		return "1"
	case n.looks(looksFalse):
		return "0"
	}
	return "'" + n.Value
}

func (n node) asName() (string, error) {
	if lower := strings.ToLower(n.Value); n.isText() || n.looks(printsBack) || n.looks(looksDate) || lower == "true" || lower == "false" {
		return n.Value, nil
	}
	return "", n.errorf("YAML 1.1 takes this for a number, a truth value or null, so octoDNS has another name for it: write '%s'", n.Value)
}

func (n node) asText() (string, error) {
	switch {
	case n.Kind != yaml.ScalarNode:
		return "", n.errorf("text was expected, and not a list or a map")
	case n.Value == "" && n.isNull():
		return "", n.errorf("the value is missing")
	case !n.isText():
		return "", n.errorf("YAML 1.1 takes this for a number, a date, a truth value or null: put it in quotes")
	}
	return n.Value, nil
}

func (n node) asDecimal() (string, error) {
	text := n.Value
	if n.looks(looksNumber) {
		text = strings.ReplaceAll(text, "_", "")
	}
	switch {
	case n.Kind != yaml.ScalarNode || !isDecimal.MatchString(text):
		return "", n.errorf("a number in plain digits was expected")
	case n.isPlain() && isOctal.MatchString(text):
		return "", n.errorf("YAML 1.1 takes %s for octal: drop the zeros in front", text)
	}
	return text, nil
}

func (n node) asInteger() (uint32, error) {
	text, err := n.asDecimal()
	if err != nil {
		return 0, err
	}
	number, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, n.errorf("a whole number from 0 to 2147483647 was expected")
	}
	return uint32(number), nil
}

// asTruth takes no quoted word, as to Python even 'false' is true.
func (n node) asTruth() (bool, error) {
	if !n.looks(looksTrue) && !n.looks(looksFalse) {
		return false, n.errorf("true or false was expected, without quotes")
	}
	return n.looks(looksTrue), nil
}
