package changeset

import "cmp"

// A mark is a live marker. A key has one under each parent that an owner chose.
type mark struct {
	set  *RRSet
	next int32 // the key's next mark, in order of name
	ours bool  // it is sound and names the policy's owner
}

// fileMarkers gives each mark to the slot of its key or, if that key is neither
// live nor desired, to the orphans.
func (d *differ) fileMarkers() {
	d.orphans = map[Key]*int32{}
	unreadable := map[keyHash][]int32{}
	for start := 0; start < len(d.marks); start += blockSize {
		block := d.marks[start:min(start+blockSize, len(d.marks))]
		for _, m := range block {
			d.fetched += ends(m.set.name.text) + ends(m.set.rdata)
		}
		var keys [blockSize]Key
		var names [blockSize]Name
		for i := range block {
			m, ok := block[i].set.Marker()
			keys[i], names[i], block[i].ours = m.Key, m.Key.Name, ok && m.Owner == d.policy.Owner
		}
		hashes := d.warm(names[:len(block)])
		for i, key := range keys[:len(block)] {
			if !key.Name.IsZero() {
				d.attach(d.marksOf(key, hashes[i]), int32(start+i))
			} else if hash, ok := markerHash(block[i].set.name); ok {
				unreadable[hash] = append(unreadable[hash], int32(start+i))
			}
		}
	}
	if len(unreadable) == 0 {
		return
	}
	// A marker whose text cannot be read still protects the key that its name is the hash of.
	protect := func(key Key, first *int32) {
		for _, i := range unreadable[hashKey(key)] {
			d.attach(first, i)
		}
	}
	for i := range d.slots {
		protect(d.slots[i].key(), &d.slots[i].mark)
	}
	for key, first := range d.orphans {
		protect(key, first)
	}
}

// marksOf returns where the list of key's marks starts.
func (d *differ) marksOf(key Key, hash uint32) *int32 {
	if s := d.find(key, d.cellFor(key.Name, hash)); s != nil {
		return &s.mark
	}
	if d.orphans[key] == nil {
		d.orphans[key] = new(int32(none))
	}
	return d.orphans[key]
}

// attach inserts a mark into a list, unless the list has the same set already.
func (d *differ) attach(link *int32, i int32) {
	set := d.marks[i].set
	for *link != none && d.marks[*link].set.Key().Compare(set.Key()) < 0 {
		link = &d.marks[*link].next
	}
	if *link == none || !d.marks[*link].set.equal(set) {
		d.marks[i].next, *link = *link, i
	}
}

// firstForeign returns the first in a list of marks that is not ours, or nil.
func (d *differ) firstForeign(first int32) *RRSet {
	for i := first; i != none; i = d.marks[i].next {
		if !d.marks[i].ours {
			return d.marks[i].set
		}
	}
	return nil
}

// isOwned reports whether ownership lets the policy change the slot.
func (d *differ) isOwned(s *slot) bool {
	if s.mark == none {
		return s.live == nil || d.policy.Owner == ""
	}
	return d.firstForeign(s.mark) == nil
}

// checkOwned is isOwned with the reason.
func (d *differ) checkOwned(s *slot) error {
	switch {
	case d.isOwned(s):
		return nil
	case s.mark == none:
		return ErrUnmarked
	}
	set := d.firstForeign(s.mark)
	if m, ok := set.Marker(); ok {
		return &OwnerError{m.Owner}
	}
	_, err := parseMarker(set)
	return holdf(ErrNotOwned, "its marker %s is %v", set.name, cmp.Or(err, errMarkerDamaged))
}

func (d *differ) markerDeletions(first int32) []Change {
	var changes []Change
	for i := first; i != none; i = d.marks[i].next {
		changes = append(changes, Change{old: *d.marks[i].set})
	}
	return changes
}

// isLiveMarker reports whether the zone has this very marker.
func (d *differ) isLiveMarker(set *RRSet) bool {
	if d.markerSets == nil {
		d.markerSets = make(map[Key]*RRSet, len(d.marks))
		for _, m := range d.marks {
			d.markerSets[m.set.Key()] = m.set
		}
	}
	live := d.markerSets[set.Key()]
	return live != nil && live.equal(set)
}

// tieToMarker adds to an upsert what makes it land only with the owner's marker.
func (d *differ) tieToMarker(st *step, s *slot) {
	switch {
	case d.policy.Owner == "":
	case s.mark == none:
		name := d.policy.MarkerKey(d.zone, st.key).Name
		st.markers = []Change{{new: Marker{Owner: d.policy.Owner, Key: st.key}.set(name)}}
		// Claiming a key must not overwrite what someone has put there since.
		st.unconditional = false
	case s.live == nil:
		old := d.marks[s.mark].set
		m, _ := old.Marker() // it is ours, so it is sound
		m.generation++
		st.markers = []Change{{old: *old, new: m.set(old.name)}}
	default:
		st.guard = d.marks[s.mark].set
	}
}

// pruneOrphans deletes the owner's markers whose keys are neither live nor desired.
func (d *differ) pruneOrphans() {
	for key, first := range d.orphans {
		if d.firstForeign(*first) == nil && d.policy.inScope(key) && !d.policy.keeps(key) {
			d.steps = append(d.steps, step{key: key, slot: none, markers: d.markerDeletions(*first), pruned: true})
		}
	}
}
