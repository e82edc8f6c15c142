package changeset

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A ShareChange says whose the values of a shared set are, on both sides of a plan. A set that has
// one exclusive owner on one side is all that owner's share there.
type ShareChange struct {
	Key
	// Before and After are in the order of the owners.
	Before []Share `json:"before"`
	After  []Share `json:"after"`

	old, new RRSet
}

// Shares returns an entry for each shared key that cs changes.
func (cs Changeset) Shares() (changes []ShareChange) {
	for _, g := range cs.groups {
		if !g.hasShares() {
			continue
		}
		for _, part := range partsOf(g) {
			if part.hasShares() {
				changes = append(changes, effectOf(part).shareChange())
			}
		}
	}
	return changes
}

func (g Group) hasShares() bool {
	return slices.ContainsFunc(g.Changes, func(c Change) bool { return c.old.isSharedMarker() || c.new.isSharedMarker() })
}

// isSharedMarker looks only at the start of the text, as it is asked of every set in a plan.
func (s *RRSet) isSharedMarker() bool {
	return s.typ == TXT && strings.HasPrefix(s.rdata[min(len(s.rdata), lengthSize+1):], sharedVersion+" ") && s.Key().IsMarker()
}

// markers is for an effect on a shared key, which has only one.
func (e *effect) markers() (before, after RRSet) {
	for key := range e.markersBefore {
		before, after = e.markersBefore[key], e.markersAfter[key]
	}
	return before, after
}

func (e *effect) shareChange() ShareChange {
	side := func(set, marker RRSet) []Share {
		if m, _ := marker.Marker(); m.Owner != "" {
			return []Share{{m.Owner, set}}
		}
		return append([]Share{}, set.Shares(marker)...)
	}
	before, after := e.markers()
	return ShareChange{e.key, side(e.before, before), side(e.after, after), e.before, e.after}
}

// String describes the change as [Changeset.String] does.
func (c ShareChange) String() string {
	text := "~ " + c.Key.String()
	switch {
	case c.old.IsZero() && c.new.IsZero():
		return text + " shared: its marker is changed"
	case c.old.IsZero():
		text = fmt.Sprintf("+ %s TTL %d", c.Key, c.new.ttl)
	case c.new.IsZero():
		text = fmt.Sprintf("- %s TTL %d", c.Key, c.old.ttl)
	case c.old.ttl != c.new.ttl:
		text += fmt.Sprintf(" TTL %d -> %d", c.old.ttl, c.new.ttl)
	}
	before, after := ownersByValue(c.old, c.Before), ownersByValue(c.new, c.After)
	for _, value := range slices.Concat(missing(c.old.contents(), c.new.contents()), c.new.contents()) {
		switch had, has := before[value], after[value]; {
		case has == "":
			text += fmt.Sprintf("\n    - %s (%s)", value, had)
		case had == "":
			text += fmt.Sprintf("\n    + %s (%s)", value, has)
		case had != has:
			text += fmt.Sprintf("\n    ~ %s (%s -> %s)", value, had, has)
		default:
			text += fmt.Sprintf("\n      %s (%s)", value, has)
		}
	}
	return text
}

func ownersByValue(set RRSet, all []Share) map[string]string {
	owners := map[string][]string{}
	for _, s := range all {
		for _, value := range s.Set.contents() {
			owners[value] = append(owners[value], s.Owner)
		}
	}
	texts := map[string]string{}
	for _, value := range set.contents() {
		texts[value] = cmp.Or(strings.Join(owners[value], ", "), "no owner")
	}
	return texts
}
