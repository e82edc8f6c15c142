package route53

// Route 53 takes the parameters of an SVCB or HTTPS value by name only. A set's own
// text has "key8" for ohttp, since BIND 9.18 does not know that name.

import (
	"regexp"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
)

var (
	// valueField matches one field of a value, which may have spaces inside quotes.
	valueField = regexp.MustCompile(`(?:[^ "]|"(?:[^"\\]|\\.)*")+`)
	ohttpKey   = regexp.MustCompile(`\bkey8\b`)
)

// firstParameter is the field after the priority and the target.
const firstParameter = 2

func hasParameters(t changeset.Type) bool { return t == changeset.SVCB || t == changeset.HTTPS }

func nameParameters(value string) string {
	fields := valueField.FindAllString(value, -1)
	for i := firstParameter; i < len(fields); i++ {
		if fields[i] == "key8" || strings.HasPrefix(fields[i], "mandatory=") {
			fields[i] = ohttpKey.ReplaceAllString(fields[i], "ohttp")
		}
	}
	return strings.Join(fields, " ")
}

// numericParameter returns the first key in value that has no name, or "".
func numericParameter(value string) string {
	fields := valueField.FindAllString(value, -1)
	for i := firstParameter; i < len(fields); i++ {
		if key, _, _ := strings.Cut(fields[i], "="); strings.HasPrefix(key, "key") {
			return key
		}
	}
	return ""
}
