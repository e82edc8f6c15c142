package changeset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// A Builder collects edits to single keys, for callers that do not describe a
// whole zone. Pass it to provider.Client.PlanEdits, or call [Builder.Diff].
//
// The order of edits does not matter. A removal and an addition of one key
// fold into one upsert, and edits that contradict each other are held. An edit
// whose result is already there is no change, so edits can be repeated. A zero
// RRSet, such as a read returns for an absent key, makes the whole plan an error.
//
// The zero Builder is empty and ready to use. It is not safe for concurrent use.
type Builder struct {
	edits map[Key]*edit
	// together has the keys of each call of Together.
	together [][]Key
	// isAtomic says that Atomic was called.
	isAtomic bool
	count    int
	err      error
}

// An edit is everything that a Builder was told about one key.
type edit struct {
	put     *RRSet
	expect  *RRSet // what Remove said is there
	adds    bool   // the key should be free
	deletes bool   // there is a removal and no put
	removed bool
	blind   bool
	err     error
}

// Add creates set. It is held as a conflict if the key has something else.
func (b *Builder) Add(set RRSet) *Builder {
	b.put(set).adds = true
	return b
}

// Upsert makes set's key have set, whatever it had when it was read.
func (b *Builder) Upsert(set RRSet) *Builder {
	b.put(set)
	return b
}

// UpsertBlind is [Builder.Upsert] without a condition: it replaces whatever the
// key has by then, another writer's work too. An owner cannot use it.
func (b *Builder) UpsertBlind(set RRSet) *Builder {
	b.put(set).blind = true
	return b
}

// Remove deletes set. It is held as a conflict if the key has something else.
// Removals are explicit, so they need no [Prune] and are exempt from the delete
// guard.
func (b *Builder) Remove(set RRSet) *Builder {
	e := b.remove(set.Key())
	e.assign(&e.expect, set)
	return b
}

// RemoveKey deletes whatever key had when it was read.
func (b *Builder) RemoveKey(key Key) *Builder {
	b.remove(key)
	return b
}

// Together makes the edits of keys land in one request or not at all. If one of them
// is held, refused or under [Policy.Keep], or they fit no request, none is made, even with
// [SplitOptions.BreakGroups]. A set that is already as edited becomes a precondition of
// the others. Calls that share a key join up. Each key must be edited, before or after this call.
func (b *Builder) Together(keys ...Key) *Builder {
	b.together = append(b.together, slices.Clone(keys))
	return b
}

// Atomic is [Builder.Together] for all the edits, unless they are too many for one request.
// They are then split as usual, provided that none is held.
func (b *Builder) Atomic() *Builder {
	b.isAtomic = true
	return b
}

// Len returns the number of keys that are edited.
func (b *Builder) Len() int { return len(b.edits) }

func (b *Builder) put(set RRSet) *edit {
	e := b.at(set.Key())
	e.assign(&e.put, set)
	e.deletes = false
	return e
}

func (b *Builder) remove(key Key) *edit {
	e := b.at(key)
	e.removed = true
	e.deletes = e.put == nil
	return e
}

func (b *Builder) at(key Key) *edit {
	b.count++
	if key.Name.IsZero() || key.Type == 0 {
		b.err = cmp.Or(b.err, fmt.Errorf("edit %d was given the zero RRSet, or a Key without a name or type", b.count))
		return &edit{}
	}
	if !key.Type.isData() {
		b.err = cmp.Or(b.err, fmt.Errorf("%s: a zone holds no set of that type; name each type that is meant", key))
	}
	if b.edits[key] == nil {
		if b.edits == nil {
			b.edits = map[Key]*edit{}
		}
		b.edits[key] = &edit{}
	}
	return b.edits[key]
}

// assign sets one of e's own fields, and notes a contradiction.
func (e *edit) assign(field **RRSet, set RRSet) {
	if *field == nil {
		*field = &set
		return
	}
	if !(*field).equal(&set) {
		e.err = holdf(ErrInvalid, "it is edited twice, with different contents")
	}
	*field = eitherOf(*field, &set)
}

// check compares what the edit expects with the live set, which may be nil.
func (e *edit) check(live *RRSet) error {
	switch {
	case e.err != nil:
		return e.err
	case e.expect != nil && live == nil && !e.deletes:
		return holdf(ErrConflict, "the set to replace is gone")
	case e.expect != nil && live != nil && !live.withOneTTL().equal(e.expect.withOneTTL()):
		return holdf(ErrConflict, "the zone has another set than the one to remove: %s", live)
	case e.adds && !e.removed && live != nil && !live.withOneTTL().equal(e.put):
		return holdf(ErrConflict, "it already exists, with other contents")
	}
	return nil
}

func (e *edit) isBlind() bool { return e.blind && !e.removed && !e.adds }

// placeholder returns a set that is only a key.
func placeholder(key Key) RRSet {
	return (&Spec{Type: key.Type, SetID: key.SetID}).withoutValues(key.Name)
}

// Diff turns the edits into a changeset under p, whose Prune it ignores.
// Current has the zone's sets, or at least those that [Builder.Needs] lists.
func (b *Builder) Diff(zone Name, current []RRSet, p Policy) (Changeset, error) {
	if b.err != nil {
		return Changeset{}, b.err
	}
	if p.AdoptRegistry != nil {
		return Changeset{}, errRegistryWithEdits
	}
	p.Prune = nil
	if !b.isAtomic {
		return b.diff(zone, current, p, b.together)
	}
	whole, err := b.diff(zone, current, p, append(slices.Clip(b.together), slices.Collect(maps.Keys(b.edits))))
	if err != nil || len(whole.held) == 0 {
		return whole, err
	}
	if split, splitErr := b.diff(zone, current, p, b.together); splitErr == nil && len(split.held) == 0 {
		return split, nil
	}
	return whole, nil
}

func (b *Builder) diff(zone Name, current []RRSet, p Policy, together [][]Key) (Changeset, error) {
	pl, err := newPlanner(zone, current, len(b.edits), p)
	if err != nil {
		return Changeset{}, err
	}
	pl.fromBuilder = true
	for key, e := range b.edits {
		if e.blind && p.Owner != "" {
			return Changeset{}, fmt.Errorf("%s: a blind upsert cannot be used with an owner", key)
		}
		s := pl.slots.add(key)
		pl.putWanted(s, cmp.Or(e.put, new(placeholder(key))))
		s.edit = e.normalized(p.Rules, s.live)
	}
	for _, key := range slices.Concat(together...) {
		if b.edits[key] == nil {
			return Changeset{}, fmt.Errorf("%s is to land together with others, but is not edited", key)
		}
	}
	pl.together = together
	return pl.plan()
}

// normalized returns a copy of e that expects the set as the backend would list
// it. A set that the backend cannot store is expected as it is.
func (e *edit) normalized(rules Rules, live *RRSet) *edit {
	copied := *e
	if e.expect != nil {
		copied.expect, _ = (&Policy{Rules: rules}).normalize(e.expect, live)
	}
	return &copied
}
