package changeset

import (
	"slices"
)

// An Action is what a change does to its key.
type Action string

// The actions.
const (
	Upsert Action = "upsert"
	Delete Action = "delete"
)

// A Change replaces one key's old set by a new one. Either may be absent.
type Change struct {
	old, new      RRSet
	unconditional bool
}

// Action returns Delete if there is no new set, and Upsert otherwise.
func (c Change) Action() Action {
	if c.new.IsZero() {
		return Delete
	}
	return Upsert
}

// Key returns the key that c changes.
func (c Change) Key() Key {
	if c.new.IsZero() {
		return c.old.Key()
	}
	return c.new.Key()
}

// Old returns the set as it was read. It is zero if the key was absent, or if
// the change is a blind upsert.
func (c Change) Old() RRSet { return c.old }

// New returns the set to write. It is zero for a deletion.
func (c Change) New() RRSet { return c.new }

// Conditional reports whether the change must fail unless the key still has
// [Change.Old], or is still absent.
func (c Change) Conditional() bool { return !c.unconditional }

// subject returns the key on whose behalf c is made: for a marker, the key
// that it marks.
func (c Change) subject() Key {
	key := c.Key()
	if !key.IsMarker() {
		return key
	}
	set := &c.new
	if set.IsZero() {
		set = &c.old
	}
	if m, err := parseMarker(set); err == nil {
		return m.Key
	}
	return key
}

// A Group is changes that must land together, in one request.
type Group struct {
	// ID is the group's position in its changeset or, after [Split], among the
	// groups that were packed.
	ID int
	// Changes are in the order to apply them: deletions first, dependents
	// before what they depend on, and then upserts, the other way round.
	Changes []Change
	// Guards are the group's preconditions: sets that it does not change and that
	// must still be as they were read, such as the marker of a key that is updated.
	Guards []RRSet
	// After lists the IDs of the groups that must land before this one, or
	// earlier in the same request. All are lower than ID.
	After []int

	// unbreakable says that the group comes from [Builder.Together], or has a registry record.
	unbreakable bool
}

// Keys returns the group's keys in order. A marker counts as the key it marks.
func (g Group) Keys() []Key {
	keys := make([]Key, len(g.Changes))
	for i, c := range g.Changes {
		keys[i] = c.subject()
	}
	slices.SortFunc(keys, Key.Compare)
	return slices.Compact(keys)
}

// A Changeset is an immutable plan for one zone: the changes, in groups, and
// the keys that were held. The zero Changeset is empty.
//
// Its JSON form is the saved plan, which every later release can read.
type Changeset struct {
	zone       Name
	zoneID     string
	credential string
	groups     []Group
	held       []Held
	// isSaved says that it was read from JSON, so the zone may have changed much since.
	isSaved bool
	// A saved plan does not keep these.
	undesired int
	spared    []Held
	apex      []RRSet
}

// Zone returns the name of the zone that cs was planned for.
func (cs Changeset) Zone() Name { return cs.zone }

// ZoneID returns the [Rules.ZoneID] that cs was planned under.
func (cs Changeset) ZoneID() string { return cs.zoneID }

// Credential returns the [Rules.Credential] that cs was planned under.
func (cs Changeset) Credential() string { return cs.credential }

// Len returns the number of changes, those to markers included.
func (cs Changeset) Len() int {
	n := 0
	for _, g := range cs.groups {
		n += len(g.Changes)
	}
	return n
}

// Changes returns every change in the order to apply them, those to markers
// included. There is at most one for a key.
func (cs Changeset) Changes() []Change { return Batch(cs.groups).Changes() }

// Groups returns a copy of the groups, each after those that it depends on.
func (cs Changeset) Groups() []Group {
	groups := slices.Clone(cs.groups)
	for i := range groups {
		g := &groups[i]
		// One array for the changes of all groups would be slower for a million of them.
		g.Changes = slices.Clone(g.Changes)
		g.Guards, g.After = slices.Clone(g.Guards), slices.Clone(g.After)
	}
	return groups
}

// Held returns the keys that were left out, in order.
func (cs Changeset) Held() []Held { return slices.Clone(cs.held) }

// Undesired returns the number of live sets that are not desired, and that stay only because
// the policy has no [Prune]. It is zero for edits, and a saved plan does not keep it.
func (cs Changeset) Undesired() int { return cs.undesired }

// Spared returns, in order, the live sets that a prune leaves although they are not desired,
// each with the reason: it is another tool's, or the file has no way to state it. That is no
// failure. A [Builder] can remove them. A saved plan does not keep them.
func (cs Changeset) Spared() []Held { return slices.Clone(cs.spared) }

// Apex returns the zone's SOA and apex NS as [Diff] was given them, for tools that skip
// those in their input and show how they differ. A saved plan does not keep them.
func (cs Changeset) Apex() []RRSet { return slices.Clone(cs.apex) }

// A Batch is the groups of one request, in the order to apply them.
type Batch []Group

// Changes returns the changes of all the groups, in order.
func (b Batch) Changes() []Change {
	changes := make([]Change, 0, Changeset{groups: b}.Len())
	for _, g := range b {
		changes = append(changes, g.Changes...)
	}
	return changes
}
