package changeset

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// MatchKeys returns a function that reports whether a key of zone matches any of the
// patterns. To have plans ignore those keys, leave them out of [Policy.Scope], and out of
// the desired sets too, or they are held.
//
// A pattern is matched against the whole name relative to the zone, which is "@" for the
// apex. A "*" matches any characters, dots too, and `\*` is the label of a wildcard. A
// colon and a type may follow: "_acme-challenge*" matches every set at "_acme-challenge"
// and "_acme-challenge.www", and "*:TXT" matches every TXT. A final ".*" may match nothing,
// as the zone's name follows it: "_acme-challenge.*" matches the apex's challenge too.
func MatchKeys(zone Name, patterns ...string) (func(Key) bool, error) {
	parsed := make([]pattern, len(patterns))
	for i, text := range patterns {
		var err error
		if parsed[i], err = parsePattern(zone, text); err != nil {
			return nil, fmt.Errorf("pattern %q: %w", text, err)
		}
	}
	return func(key Key) bool {
		name, isInZone := relativeName(key.Name, zone)
		return isInZone && slices.ContainsFunc(parsed, func(p pattern) bool {
			return (p.typ == 0 || p.typ == key.Type) && p.name.MatchString(name)
		})
	}, nil
}

type pattern struct {
	name *regexp.Regexp
	typ  Type // zero for any
}

func relativeName(name, zone Name) (relative string, isInZone bool) {
	if name == zone {
		return "@", true
	}
	return strings.TrimSuffix(strings.TrimSuffix(name.text, zone.text), "."), name.Within(zone)
}

// parsePattern refuses what would silently match nothing, as a prune would then delete
// the sets that were meant.
func parsePattern(zone Name, text string) (p pattern, err error) {
	text, typeText, hasType := strings.Cut(text, ":")
	if hasType && typeText != "*" {
		if p.typ, err = ParseType(typeText); err != nil {
			return p, err
		}
	}
	if i := strings.IndexAny(text, "?[]{}^$|+,"); i >= 0 {
		return p, fmt.Errorf(`it has %q, but "*" is the only wildcard, and each pattern stands alone`, text[i])
	}
	expression := "@"
	if text != "@" {
		if expression, err = nameExpression(zone, text); err != nil {
			return p, err
		}
	}
	p.name, err = regexp.Compile("^" + expression + "$")
	return p, err
}

func nameExpression(zone Name, text string) (string, error) {
	name, err := ParseName(text)
	if err != nil {
		return "", err
	}
	if name.Within(zone) && zone.text != "." || strings.HasSuffix(text, ".") || strings.Contains(text, "@") {
		return "", fmt.Errorf(`it must be relative to %s, with no final dot, or else be "@" for the apex`, zone)
	}
	var labels []string
	for label := range strings.SplitSeq(strings.TrimSuffix(name.text, "."), ".") {
		if strings.HasPrefix(label, "xn--") && strings.Contains(label, "*") && !strings.Contains(strings.ToLower(text), label) {
			return "", errors.New(`an international label cannot have a "*" in it`)
		}
		labels = append(labels, strings.ReplaceAll(regexp.QuoteMeta(label), `\*`, ".*"))
	}
	if strings.HasPrefix(text, `\`) && labels[0] == ".*" {
		labels[0] = `\*`
	}
	if last := len(labels) - 1; last > 0 && labels[last] == ".*" {
		return strings.Join(labels[:last], `\.`) + `(\..*)?`, nil
	}
	return strings.Join(labels, `\.`), nil
}
