package txtregistry

import (
	"slices"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// Guess returns the names among a zone's sets that external-dns seems to manage, each
// with its owner. It needs no options, and finds the prefixes and suffixes that are set
// off by a dash or a dot. Use it to warn, never to decide.
func Guess(sets []changeset.RRSet) map[changeset.Name]string {
	names := map[string]changeset.Name{}
	for _, set := range sets {
		if len(ownersIn(set)) == 0 {
			names[set.Key().Name.String()] = set.Key().Name
		}
	}
	owners := map[changeset.Name]string{}
	for _, record := range sets {
		inRecord := ownersIn(record)
		if len(inRecord) == 0 {
			continue
		}
		if name := longestWithin(record.Key().Name, names); !name.IsZero() {
			owners[name] = inRecord[0]
		}
	}
	return owners
}

// longestWithin returns the longest of names that affixes could turn into record. A
// suffix that is a label of its own takes the place of the second.
func longestWithin(record changeset.Name, names map[string]changeset.Name) (longest changeset.Name) {
	for at := record; !at.Parent().IsZero(); at = at.Parent() {
		label, _, _ := strings.Cut(at.String(), ".")
		for _, part := range dashedParts(label) {
			for _, parent := range []changeset.Name{at.Parent(), at.Parent().Parent()} {
				if name := names[part+"."+parent.String()]; len(name.String()) >= len(longest.String()) { // prefixes are the more common
					longest = name
				}
			}
		}
	}
	// A record such as a-gone, whose set is gone, says nothing of the name above it.
	if longest == record.Parent() && !mayBeAllPrefix(record) {
		return changeset.Name{}
	}
	return longest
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

// mayBeAllPrefix reports whether the first label may be all prefix, as in txt.www or p-a.www.
func mayBeAllPrefix(record changeset.Name) bool {
	label, _, _ := strings.Cut(record.String(), ".")
	words := strings.Split(label, "-")
	return len(words) == 1 || slices.Contains(allForms, form(words[len(words)-1]))
}
