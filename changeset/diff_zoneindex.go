package changeset

import "slices"

// A ZoneIndex finds the part of a zone that bears on a few names. It is for
// programs that keep a large zone in memory and plan often: a [Diff] of that part
// decides on those names as a Diff of the whole zone would, in time that does not
// grow with the zone. Limit that Diff to the names with [Policy.Scope], and give
// its [Policy.DeleteGuard] the count of [ZoneIndex.InScope].
//
// Make one with [NewZoneIndex]. It is not safe for concurrent use.
type ZoneIndex struct {
	zone   Name
	policy Policy
	// entries is by hash, as that is all that an unreadable marker tells of its key.
	entries map[keyHash]*indexEntry
	// names has the entries of each name, in key order.
	names map[Name][]*indexEntry
	// pointers has the aliases to each family, and under a key without a type the NS
	// sets that name a host.
	pointers map[Key]map[*indexEntry]struct{}
	inScope  int
	// externalDNSRecords counts the live records of its registry.
	externalDNSRecords int
}

// An indexEntry is a key that has a live set, markers, or both.
type indexEntry struct {
	key Key // zero while it is known only by its hash
	slot
}

// NewZoneIndex returns an empty index for plans of zone under p. Of p it uses the
// owner, the scope, how it adopts, and what shapes a desired set: KeepAttrs and Rules.
func NewZoneIndex(zone Name, p Policy) *ZoneIndex {
	return &ZoneIndex{
		zone: zone, policy: p,
		entries:  map[keyHash]*indexEntry{},
		names:    map[Name][]*indexEntry{},
		pointers: map[Key]map[*indexEntry]struct{}{},
	}
}

// Update records that the set before has become after. Either may be the zero
// RRSet, for no set. It returns the key that the change concerns: for a marker
// that is the key that it marks, or the zero Key if that cannot be told.
func (x *ZoneIndex) Update(before, after RRSet) Key {
	if x.entries == nil || before.IsZero() && after.IsZero() {
		return Key{}
	}
	if after.IsZero() {
		return x.store(before.Key(), nil)
	}
	if !before.IsZero() && before.Key() != after.Key() {
		x.store(before.Key(), nil)
	}
	return x.store(after.Key(), &after)
}

func (x *ZoneIndex) store(key Key, set *RRSet) (subject Key) {
	hash, isMarker := hashOfSubject(key)
	e := x.entries[hash]
	if e == nil {
		e = &indexEntry{}
		x.entries[hash] = e
	}
	if x.isInScope(e) {
		x.inScope--
	}
	if isMarker {
		x.storeMarker(e, key, set)
	} else {
		x.identify(e, key)
		x.storeLive(e, set)
	}
	if x.isInScope(e) {
		x.inScope++
	}
	if e.live == nil && e.marks == nil {
		x.forget(e, hash)
	}
	return e.key
}

// hashOfSubject returns the hash of key or, for a marker, of the key that it marks.
func hashOfSubject(key Key) (hash keyHash, isMarker bool) {
	if hash, ok := markerHash(key.Name); ok && key.IsMarker() {
		return hash, true
	}
	return hashKey(key), false
}

func (x *ZoneIndex) isInScope(e *indexEntry) bool {
	return e.live != nil && x.policy.owns(&e.slot) && x.policy.couldPrune(x.zone, e.live)
}

func (x *ZoneIndex) storeMarker(e *indexEntry, key Key, set *RRSet) {
	e.marks = e.marks.without(key)
	if set == nil {
		return
	}
	m := &mark{set: set}
	if marked := m.read(x.zone, x.policy.Owner); !marked.Name.IsZero() {
		x.identify(e, marked)
	}
	_ = m.insert(&e.marks) // it fails only for a key that is in the list
}

func (x *ZoneIndex) storeLive(e *indexEntry, set *RRSet) {
	for _, target := range pointsTo(e.live) {
		delete(x.pointers[target], e)
		if len(x.pointers[target]) == 0 {
			delete(x.pointers, target)
		}
	}
	if e.live.isExternalDNSRecord() {
		x.externalDNSRecords--
	}
	e.live = set
	if set.isExternalDNSRecord() {
		x.externalDNSRecords++
	}
	for _, target := range pointsTo(set) {
		if x.pointers[target] == nil {
			x.pointers[target] = map[*indexEntry]struct{}{}
		}
		x.pointers[target][e] = struct{}{}
	}
}

// pointsTo returns the keys of ZoneIndex.pointers under which set belongs.
func pointsTo(set *RRSet) []Key {
	var targets []Key
	for _, target := range set.dependsOn() {
		targets = append(targets, target.family())
	}
	if set != nil && set.typ == NS {
		for _, host := range set.Hosts() {
			targets = append(targets, Key{Name: host})
		}
	}
	return targets
}

// identify lists an entry under its name, once its key is known.
func (x *ZoneIndex) identify(e *indexEntry, key Key) {
	if e.key != key {
		e.key = key
		x.names[key.Name] = slices.Insert(x.names[key.Name], x.position(key), e)
	}
}

func (x *ZoneIndex) forget(e *indexEntry, hash keyHash) {
	delete(x.entries, hash)
	name, i := e.key.Name, x.position(e.key)
	if name.IsZero() {
		return
	}
	x.names[name] = slices.Delete(x.names[name], i, i+1)
	if len(x.names[name]) == 0 {
		delete(x.names, name)
	}
}

// position returns where key is, or belongs, among the entries of its name.
func (x *ZoneIndex) position(key Key) int {
	i, _ := slices.BinarySearchFunc(x.names[key.Name], key, func(e *indexEntry, key Key) int { return e.key.Compare(key) })
	return i
}

// At returns the set at key and its first marker. Either may be zero.
func (x *ZoneIndex) At(key Key) (set, marker RRSet) {
	entries, i := x.names[key.Name], x.position(key)
	if i == len(entries) || entries[i].key != key {
		return set, marker
	}
	return valueOf(entries[i].live), entries[i].marks.first()
}

// InScope is [Pruning.InScope] for the whole zone.
func (x *ZoneIndex) InScope() int { return x.inScope }

// Owned returns, in order, the keys at name that are in scope and have a marker
// of the owner, whether or not they have a set.
func (x *ZoneIndex) Owned(name Name) []Key {
	var keys []Key
	for _, e := range x.names[name] {
		if e.marks.anyOurs() && x.policy.inScope(e.key) {
			keys = append(keys, e.key)
		}
	}
	return keys
}
