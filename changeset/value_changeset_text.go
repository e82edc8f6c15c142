package changeset

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// A Summary counts a changeset's keys by what happens to them.
type Summary struct {
	// Create, Update and Delete count the keys whose sets change.
	Create int `json:"create"`
	Update int `json:"update"`
	Delete int `json:"delete"`
	// Ownership counts the keys of which only the marker changes.
	Ownership int `json:"ownership"`
	// Held counts the keys that are left out.
	Held int `json:"held"`
}

// String returns a phrase such as "2 to create, 1 to update, 0 to delete".
func (s Summary) String() string {
	if s == (Summary{}) {
		return "no changes"
	}
	text := fmt.Sprintf("%d to create, %d to update, %d to delete", s.Create, s.Update, s.Delete)
	if s.Ownership > 0 {
		text += fmt.Sprintf(", %d to adopt or release", s.Ownership)
	}
	if s.Held > 0 {
		text += fmt.Sprintf(", %d held", s.Held)
	}
	return text
}

// parts yields a group for each key, whose first change is its own or, failing that, its marker's.
func (cs Changeset) parts() iter.Seq[Group] {
	return func(yield func(Group) bool) {
		for _, g := range cs.groups {
			parts := []Group{g}
			if len(g.Changes) > 1 {
				parts = partsOf(g)
			}
			for _, part := range parts {
				if !yield(part) {
					return
				}
			}
		}
	}
}

// Summary counts the keys in cs.
func (cs Changeset) Summary() Summary {
	s := Summary{Held: len(cs.held)}
	for part := range cs.parts() {
		switch c := &part.Changes[0]; {
		case c.Key().IsMarker():
			s.Ownership++
		case c.new.IsZero():
			s.Delete++
		case c.old.IsZero():
			s.Create++
		default:
			s.Update++
		}
	}
	return s
}

// String lists the plan by name for people to read, and is empty if the plan
// is. A line that starts with +, ~, - or ! is a key that is created, updated,
// deleted or held. Indented lines below it give the values that come and go,
// or all those of a shared set, with their owners.
// The text has no control characters but newlines, and its layout may change.
func (cs Changeset) String() string {
	changes, shared := make([]*Change, 0, len(cs.groups)), map[*Change]*effect{}
	for part := range cs.parts() {
		if changes = append(changes, &part.Changes[0]); part.hasShares() {
			shared[&part.Changes[0]] = effectOf(part)
		}
	}
	slices.SortFunc(changes, func(a, b *Change) int { return a.subject().Compare(b.subject()) })
	lines := make([]string, 0, len(changes)+len(cs.held)+1)
	for _, c := range changes {
		if e := shared[c]; e != nil {
			lines = append(lines, e.shareChange().String())
		} else {
			lines = append(lines, c.String())
		}
	}
	for _, h := range cs.held {
		lines = append(lines, fmt.Sprintf("! %s held: %s", h.Key, printable(h.Err.Error())))
	}
	return strings.Join(append(lines, ""), "\n")
}

// String describes the change as [Changeset.String] does.
func (c Change) String() string {
	key := c.subject().String()
	switch {
	case c.Key().IsMarker():
		return "~ " + key + " " + c.describeMarker()
	case c.old.IsZero():
		return wholeSet("+", key, c.new)
	case c.new.IsZero():
		return wholeSet("-", key, c.old)
	}
	text := "~ " + key
	if c.old.hasMixedTTLs() {
		text += fmt.Sprintf(" TTL %d and higher -> %d", c.old.ttl, c.new.ttl)
	} else if c.old.ttl != c.new.ttl {
		text += fmt.Sprintf(" TTL %d -> %d", c.old.ttl, c.new.ttl)
	}
	before, after := c.old.contents(), c.new.contents()
	return text + indent("-", missing(before, after)) + indent("+", missing(after, before))
}

func (c Change) describeMarker() string {
	switch {
	case c.old.isSharedMarker() || c.new.isSharedMarker():
		return "shared: its marker is changed"
	case c.new.IsZero():
		return "released: its marker is deleted"
	case c.formerOwner() != "":
		return "adopted from " + strconv.Quote(c.formerOwner()) + ": its marker is changed"
	}
	return "adopted: its marker is written"
}

// formerOwner returns "" unless c gives a marker to another owner.
func (c Change) formerOwner() string {
	if ownerIn(c.old) == ownerIn(c.new) {
		return ""
	}
	return ownerIn(c.old)
}

func wholeSet(sign, key string, set RRSet) string {
	var ttl string
	if set.rdata != "" {
		ttl = " TTL " + strconv.FormatUint(uint64(set.ttl), 10)
	}
	contents := set.contents()
	if len(contents) == 1 {
		return sign + " " + key + ttl + " " + contents[0]
	}
	return sign + " " + key + ttl + indent(sign, contents)
}

func indent(sign string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	lead := "\n    " + sign + " "
	return lead + strings.Join(lines, lead)
}

// missing returns the lines that others lacks.
func missing(lines, others []string) []string {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		_, found := slices.BinarySearch(others, line)
		return found
	})
}
