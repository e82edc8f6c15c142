// Package externaldns recognises the TXT records in which external-dns notes the sets that
// it manages, without knowing the options that it was run with.
package externaldns

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset/internal/rdata"
)

// Heritage is in the text of every record that is not encrypted.
const Heritage = "heritage=external-dns"

// ParseText reads labels such as "heritage=external-dns,external-dns/owner=blue". Nothing
// in them is escaped. Some providers store the quotes that external-dns puts around them.
func ParseText(text string) (owner string, isRecord bool) {
	for label := range strings.SplitSeq(strings.Trim(text, `"`), ",") {
		switch name, value, _ := strings.Cut(label, "="); name {
		case "heritage":
			isRecord = value == "external-dns"
		case "external-dns/owner":
			owner = value
		}
	}
	return owner, isRecord
}

var ciphertext = regexp.MustCompile(`^"?[A-Za-z0-9+/]{80,}={0,2}"?$`)

// MayBeEncrypted reports a TXT that has the name and the form of an encrypted record.
func MayBeEncrypted(name, text string) bool {
	return IsForAddresses(name) && ciphertext.MatchString(text)
}

// IsForAddresses reports whether a record's name states the type A, AAAA or CNAME. Up to
// v0.21 an alias was noted as a CNAME, so the three are not told apart.
func IsForAddresses(name string) bool {
	label, _, _ := strings.Cut(name, ".")
	words := strings.Split(label, "-")
	return len(words) > 1 && slices.ContainsFunc(words, func(word string) bool { return word == "a" || word == "aaaa" || word == "cname" })
}

// Subjects returns the names that a record may be for, the likeliest first. It finds the
// prefixes and suffixes that are set off by a dash or a dot. A suffix that is a label of its
// own takes the place of the second.
func Subjects(record string) []string {
	var names []string
	for rest := record; strings.Count(rest, ".") > 1; {
		label, parent, _ := strings.Cut(rest, ".")
		_, grandparent, _ := strings.Cut(parent, ".")
		for _, part := range dashedParts(label) {
			names = append(names, part+"."+grandparent, part+"."+parent)
		}
		rest = parent
	}
	// A record such as a-gone, whose set is gone, says nothing of the names above it.
	_, parent, _ := strings.Cut(record, ".")
	names = slices.DeleteFunc(names, func(name string) bool {
		return strings.HasSuffix(record, "."+name) && (name != parent || !mayBeAllPrefix(record))
	})
	// Of two that are equally long, the later has a prefix, and prefixes are the more common.
	slices.Reverse(names)
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return names
}

// dashedParts returns the runs of a label's words, such as a, a-b and b for a-b.
func dashedParts(label string) []string {
	var parts []string
	words := strings.Split(label, "-")
	for first := range words {
		for last := first; last < len(words); last++ {
			parts = append(parts, strings.Join(words[first:last+1], "-"))
		}
	}
	return parts
}

// mayBeAllPrefix reports whether the first label may be all prefix, as in txt.www, p-a.www or
// a-owner.www. The last is what the prefix "%{record_type}-owner." gives.
func mayBeAllPrefix(record string) bool {
	label, _, _ := strings.Cut(record, ".")
	words := strings.Split(label, "-")
	last := words[len(words)-1]
	_, isType := rdata.ParseType(last)
	return len(words) == 1 || isType || last == "" || last == "owner"
}

// DashlessSubjects is for a record that has none of its [Subjects]. It returns the names beside
// it that a prefix or suffix without a dash could have made it from, the longest first.
func DashlessSubjects(record string) []string {
	label, parent, _ := strings.Cut(record, ".")
	_, untyped, _ := strings.Cut(label, "-")
	var names []string
	for length := len(label) - 1; length > 0; length-- {
		names = append(names, label[:length]+"."+parent, label[len(label)-length:]+"."+parent)
		if length < len(untyped) {
			names = append(names, untyped[:length]+"."+parent)
		}
	}
	return names
}
