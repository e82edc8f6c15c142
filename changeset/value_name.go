package changeset

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset/internal/dnsname"
)

// A Name is a domain name in canonical form: absolute, lower case and ASCII.
// Names that mean the same are ==. The zero Name is no name, not the root.
type Name struct {
	// Special bytes are written \DDD, so every dot separates two labels.
	text string
}

// ParseName reads a name in zone-file syntax. The final dot is optional, and
// international labels become Punycode.
func ParseName(s string) (Name, error) {
	text, err := parseAbsolute(s)
	if err != nil {
		return Name{}, fmt.Errorf("name %q: %w", s, err)
	}
	return Name{text}, nil
}

var errOrigin = errors.New(`"@" stands for the zone only in a zone file: give the zone's full name, or write \@ for that character`)

func parseAbsolute(s string) (string, error) {
	if s == "@" || strings.HasPrefix(s, "@.") {
		return "", errOrigin
	}
	return dnsname.Parse(s, ".")
}

// MustParseName is [ParseName] for constants. It panics on error.
func MustParseName(s string) Name {
	n, err := ParseName(s)
	if err != nil {
		panic(err)
	}
	return n
}

// String returns the name with its final dot. Bytes that are unprintable or
// special in a zone file appear as decimal \DDD escapes.
func (n Name) String() string { return n.text }

// IsZero reports whether n is the zero Name.
func (n Name) IsZero() bool { return n.text == "" }

// Within reports whether n is zone or lies below it, by whole labels.
func (n Name) Within(zone Name) bool {
	if n.IsZero() || zone.IsZero() {
		return false
	}
	rest, ok := strings.CutSuffix(n.text, zone.text)
	return ok && (rest == "" || zone.text == "." || rest[len(rest)-1] == '.')
}

// Parent returns n without its first label. The root's parent is the zero Name.
func (n Name) Parent() Name {
	_, rest, _ := strings.Cut(n.text, ".")
	if rest == "" && len(n.text) > 1 {
		return Name{"."}
	}
	return Name{rest}
}

// Compare orders names label by label from the right, so that a name comes
// directly before those below it.
func (n Name) Compare(other Name) int {
	a, b := n.text, other.text
	if a == b {
		return 0
	}
	if len(a) <= 1 || len(b) <= 1 {
		return cmp.Compare(len(a), len(b))
	}
	for a != "" && b != "" {
		a, b = a[:len(a)-1], b[:len(b)-1]
		i, j := strings.LastIndexByte(a, '.')+1, strings.LastIndexByte(b, '.')+1
		if c := strings.Compare(a[i:], b[j:]); c != 0 {
			return c
		}
		a, b = a[:i], b[:j]
	}
	return cmp.Compare(len(a), len(b))
}

// MarshalText implements [encoding.TextMarshaler].
func (n Name) MarshalText() ([]byte, error) { return []byte(n.text), nil }

// UnmarshalText implements [encoding.TextUnmarshaler]. Empty text is the zero Name.
func (n *Name) UnmarshalText(text []byte) (err error) {
	s := string(text)
	// The name of a set that was observed malformed marshals too.
	isOpaque := strings.HasPrefix(s, malformedPrefix) && strings.HasSuffix(s, ".") && printable(s) == s
	if s == "" || isOpaque {
		*n = Name{s}
		return nil
	}
	*n, err = ParseName(s)
	return err
}

// child puts canonical labels in front of n. The result may be too long.
func (n Name) child(labels string) Name {
	if n.text == "." {
		return Name{labels + "."}
	}
	return Name{labels + "." + n.text}
}
