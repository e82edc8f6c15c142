package changeset

import (
	"fmt"
	"slices"
)

// fileCurrent also sets the markers aside for fileMarkers.
func (d *differ) fileCurrent(current []RRSet, desired int) error {
	if i := slices.IndexFunc(current, RRSet.IsZero); i >= 0 {
		return fmt.Errorf("current set %d of %d is the zero RRSet", i+1, len(current))
	}
	texts := 0
	for i := range current {
		if current[i].typ == TXT {
			texts++
		}
	}
	// Of a zone's TXT sets, either few or most are markers.
	likely := max(len(current)-texts, desired)
	d.index = newIndex(likely+likely/16, len(current)+desired)
	for set, hash := range d.warmed(current) {
		key := set.Key()
		if key.IsMarker() {
			d.marks = append(slices.Grow(d.marks, texts-len(d.marks)), mark{set: set, next: none})
			continue
		}
		switch s := d.slotFor(key, hash); {
		case s.live == nil || set.rare().observed.ReadOnly != "":
			s.live, s.deletable = set, d.isDeletable(set)
		case !s.live.equal(set) && s.live.rare().observed.ReadOnly == "":
			return fmt.Errorf("current sets hold %s twice, with different contents", key)
		}
	}
	return nil
}

func (d *differ) isDeletable(set *RRSet) bool {
	p, key := &d.policy, set.Key()
	return p.Prune != nil && key.Name.Within(d.zone) && p.unmanaged(d.zone, set) == "" && !d.isApexNS(key) && p.inScope(key)
}

var errDesiredTwice = holdf(ErrInvalid, "it is desired twice, with different contents")

func (d *differ) fileDesired(desired []RRSet) error {
	if i := slices.IndexFunc(desired, RRSet.IsZero); i >= 0 {
		return fmt.Errorf("desired set %d of %d is the zero RRSet", i+1, len(desired))
	}
	for set, hash := range d.warmed(desired) {
		switch s := d.slotFor(set.Key(), hash); {
		case s.want == nil:
			s.want, s.same = set, s.live != nil && s.live.equal(set)
		case !s.want.equal(set):
			s.edit = &edit{err: errDesiredTwice}
		}
	}
	return nil
}
