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
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/internal/rdata"
)

const typeTemplate = "%{record_type}"

// A form is the type that a record's name states, in lower case, or untyped.
type form string

const untyped form = ""

// typedForms has one for every type, as external-dns spells them all alike.
func typedForms(set changeset.RRSet) []form {
	own := form(strings.ToLower(set.Key().Type.String()))
	if own == "a" && isAlias(set) {
		return []form{own, "cname"} // up to v0.21 an alias was noted as a CNAME
	}
	return []form{own}
}

// olderForms returns those that a set relies on only if it has no record of its own type. They
// are no longer written, so no type will be added here.
func olderForms(set changeset.RRSet) []form {
	switch set.Key().Type {
	case changeset.A, changeset.CNAME, changeset.MX, changeset.NAPTR, changeset.NS, changeset.PTR, changeset.SRV, changeset.TXT:
		return []form{untyped}
	case changeset.AAAA:
		if isAlias(set) {
			return []form{"cname", untyped} // up to v0.15 a dual-stack alias had only the records of its A
		}
	}
	return nil
}

func isAlias(set changeset.RRSet) bool { return len(set.Values()) == 0 }

var mnemonics = rdata.Mnemonics()

// formsIn returns those that a record's name may have.
func formsIn(record changeset.Name) []form {
	forms, text := []form{untyped}, strings.ToUpper(record.String())
	for _, mnemonic := range mnemonics {
		if strings.Contains(text, mnemonic) {
			forms = append(forms, form(strings.ToLower(mnemonic)))
		}
	}
	return forms
}

// A naming has the options in lower case, as external-dns uses them.
type naming Options

func newNaming(o Options) (naming, error) {
	n := naming{strings.ToLower(o.Prefix), strings.ToLower(o.Suffix), strings.ToLower(o.WildcardReplacement)}
	switch {
	case n.Prefix != "" && n.Suffix != "":
		return naming{}, errors.New("external-dns takes a TXT prefix or a suffix, not both")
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
	for _, f := range formsIn(record) {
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
	belowWildcard := strings.TrimPrefix(record.String(), before+cmp.Or(n.WildcardReplacement, "*")+after+".")
	return []string{label + "." + rest, "*." + belowWildcard}
}
