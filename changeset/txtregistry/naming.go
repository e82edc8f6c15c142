package txtregistry

// The name of a registry record is that of its set, with text before or after the first
// label. For the A set at www.example.com:
//
//	Flag                            New form             Old form, without the type
//	none                            a-www.example.com    www.example.com
//	--txt-prefix=p.                 p.a-www.example.com  p.www.example.com
//	--txt-suffix=-s                 a-www-s.example.com  www-s.example.com
//	--txt-prefix=p-%{record_type}.  p-a.www.example.com  p-.www.example.com

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
)

const typeTemplate = "%{record_type}"

// A form is the type that a record's name states, in lower case, or untyped.
type form string

const untyped form = ""

var allForms = []form{untyped, "a", "aaaa", "cname", "mx", "naptr", "ns", "ptr", "srv", "txt"}

// typedForms returns none for a type that external-dns does not manage.
func typedForms(set changeset.RRSet) []form {
	own := form(strings.ToLower(set.Key().Type.String()))
	switch isAlias := len(set.Values()) == 0; {
	case isAlias && own == "a":
		return []form{own, "cname"} // up to v0.21 an alias was noted as a CNAME
	case slices.Contains(allForms, own):
		return []form{own}
	}
	return nil
}

// untypedForms leaves out AAAA, which external-dns came to manage after the old form.
func untypedForms(set changeset.RRSet) []form {
	if set.Key().Type == changeset.AAAA || len(typedForms(set)) == 0 {
		return nil
	}
	return []form{untyped}
}

// A naming has the options in lower case, as external-dns uses them.
type naming Options

func newNaming(o Options) (naming, error) {
	n := naming{strings.ToLower(o.Prefix), strings.ToLower(o.Suffix), strings.ToLower(o.WildcardReplacement)}
	switch {
	case n.Prefix != "" && n.Suffix != "":
		return naming{}, errors.New("external-dns takes a TXT prefix or a suffix, not both")
	case strings.Contains(n.WildcardReplacement, "."):
		return naming{}, fmt.Errorf("the wildcard replacement %q is more than one label", o.WildcardReplacement)
	case strings.Contains(strings.ReplaceAll(n.Prefix+n.Suffix, typeTemplate, ""), "%{"):
		return naming{}, fmt.Errorf("%q has a template other than %s", o.Prefix+o.Suffix, typeTemplate)
	}
	if _, err := changeset.ParseName(n.spell(changeset.MustParseName("*.example"), "a")); err != nil {
		return naming{}, fmt.Errorf("the TXT prefix, suffix or wildcard replacement makes no name: %w", err)
	}
	return n, nil
}

// affixes returns the text that goes before and after the first label.
func (n naming) affixes(f form) (before, after string) {
	before = strings.ReplaceAll(n.Prefix, typeTemplate, string(f))
	after = strings.ReplaceAll(n.Suffix, typeTemplate, string(f))
	if f != untyped && !strings.Contains(n.Prefix+n.Suffix, typeTemplate) {
		before += string(f) + "-"
	}
	return before, after
}

func (n naming) spell(name changeset.Name, f form) string {
	label, rest, _ := strings.Cut(name.String(), ".")
	if label == "*" && n.WildcardReplacement != "" {
		label = n.WildcardReplacement
	}
	before, after := n.affixes(f)
	return before + label + after + "." + rest
}

// recordName returns the zero Name if there can be no such record, as when its first
// label would be too long.
func (n naming) recordName(name changeset.Name, f form) changeset.Name {
	record, _ := changeset.ParseName(n.spell(name, f))
	return record
}

// subjects returns every name whose sets could have a record at that name.
func (n naming) subjects(record changeset.Name) []changeset.Name {
	var names []changeset.Name
	for _, f := range allForms {
		for _, text := range n.unspell(record, f) {
			name, err := changeset.ParseName(text)
			if err == nil && n.recordName(name, f) == record && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// unspell takes the affixes off where they would be. Only spelling the results again
// tells whether they were there.
func (n naming) unspell(record changeset.Name, f form) []string {
	before, after := n.affixes(f)
	// The suffix may add labels, after a part that joins the first.
	joined, added, _ := strings.Cut(after+".", ".")
	label, rest, _ := strings.Cut(strings.TrimPrefix(record.String(), before), ".")
	label, rest = strings.TrimSuffix(label, joined), strings.TrimPrefix(rest, added)
	return []string{label + "." + rest, "*." + rest}
}
