package changeset

// The JSON of a Changeset is a stored format: see docs/reference/saved-plans.md before
// changing anything.

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

const newestPlanVersion = 3

type changeJSON struct {
	Action      Action  `json:"action"`
	Old         liveSet `json:"old,omitzero"`
	New         RRSet   `json:"new,omitzero"`
	Conditional *bool   `json:"conditional"`
}

type groupJSON struct {
	Changes  storedList[changeJSON] `json:"changes"`
	Guards   storedList[liveSet]    `json:"guards,omitempty"`
	After    []int                  `json:"after,omitempty"`
	Together bool                   `json:"together,omitempty"`
}

// A writtenGroup is a groupJSON that is quick to write, as the text of each json.Marshaler in a
// document is scanned once more.
type writtenGroup struct {
	Changes  []writtenChange `json:"changes"`
	Guards   []*setJSON      `json:"guards,omitempty"`
	After    []int           `json:"after,omitempty"`
	Together bool            `json:"together,omitempty"`
}

type writtenChange struct {
	Action      Action   `json:"action"`
	Old         *setJSON `json:"old,omitempty"`
	New         *setJSON `json:"new,omitempty"`
	Conditional bool     `json:"conditional"`
}

type planJSON[Groups storedList[groupJSON] | []writtenGroup] struct {
	Version    int              `json:"version"`
	Zone       Name             `json:"zone"`
	ZoneID     string           `json:"zoneId,omitempty"`
	Credential string           `json:"credential,omitempty"`
	Groups     Groups           `json:"groups"`
	Held       storedList[Held] `json:"held"`
}

func decodeStrictly[T any](data []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// MarshalJSON implements [json.Marshaler].
func (cs Changeset) MarshalJSON() ([]byte, error) {
	frame, err := json.Marshal(planJSON[[]writtenGroup]{
		Version: cs.lowestVersion(), Zone: cs.zone, ZoneID: cs.zoneID, Credential: cs.credential,
		Groups: []writtenGroup{}, Held: append([]Held{}, cs.held...),
	})
	if err != nil {
		return nil, err
	}
	// The groups go in by the thousand, as a copy of them all would take several times the text's memory.
	const field = `,"groups":[`
	at := bytes.Index(frame, []byte(field)) + len(field)
	parts := [][]byte{frame[:at]}
	for chunk := range slices.Chunk(cs.groups, 1000) {
		written := make([]writtenGroup, len(chunk))
		for i, g := range chunk {
			written[i] = g.stored()
		}
		list, bad := json.Marshal(written)
		if bad != nil {
			return nil, bad
		}
		if list[0] = ','; len(parts) == 1 {
			list = list[1:]
		}
		parts = append(parts, list[:len(list)-1])
	}
	return slices.Concat(append(parts, frame[at:])...), nil
}

func (g Group) stored() writtenGroup {
	group := writtenGroup{After: g.After, Together: g.unbreakable}
	for _, set := range g.Guards {
		group.Guards = append(group.Guards, set.stored())
	}
	for _, c := range g.Changes {
		group.Changes = append(group.Changes, c.stored())
	}
	return group
}

// lowestVersion returns the oldest format that can carry cs, which the most releases read.
func (cs Changeset) lowestVersion() int {
	if slices.ContainsFunc(cs.groups, Group.hasShares) {
		return 3
	}
	hasMixedTTLs := func(set RRSet) bool { return set.hasMixedTTLs() }
	groupNeeds2 := func(g Group) bool {
		return g.unbreakable || slices.ContainsFunc(g.Guards, hasMixedTTLs) ||
			slices.ContainsFunc(g.Changes, func(c Change) bool { return c.old.hasMixedTTLs() })
	}
	heldNeeds2 := func(h Held) bool { return len(h.stored().Also) > 0 }
	if cs.credential != "" || slices.ContainsFunc(cs.groups, groupNeeds2) || slices.ContainsFunc(cs.held, heldNeeds2) {
		return 2
	}
	return 1
}

func (c Change) stored() writtenChange {
	return writtenChange{c.Action(), c.old.stored(), c.new.storedAsDesired(), c.Conditional()}
}

// MarshalJSON writes the change as a saved plan does. Only a whole plan can be
// read back.
func (c Change) MarshalJSON() ([]byte, error) { return json.Marshal(c.stored()) }

// UnmarshalJSON implements [json.Unmarshaler]. It refuses a plan of a newer
// version, an unknown field, and changes that no policy could have produced.
func (cs *Changeset) UnmarshalJSON(data []byte) error {
	var head struct{ Version int }
	if err := json.Unmarshal(data, &head); err != nil {
		return err
	}
	switch {
	case head.Version < 1:
		return errors.New("not a saved plan: it has no version")
	case head.Version > newestPlanVersion:
		return fmt.Errorf("the plan has version %d, and this release reads up to version %d", head.Version, newestPlanVersion)
	}
	var in planJSON[storedList[groupJSON]]
	if err := decodeStrictly(data, &in); err != nil {
		return err
	}
	out := Changeset{zone: in.Zone, zoneID: in.ZoneID, credential: in.Credential, held: in.Held, isSaved: true}
	changed := map[Key]bool{}
	for id, g := range in.Groups {
		group, err := g.group(id, in.Zone, changed)
		if err != nil {
			return fmt.Errorf("group %d: %w", id, err)
		}
		out.groups = append(out.groups, group)
	}
	*cs = out
	return nil
}

// group checks a stored group. Changed collects the keys of all groups.
func (g groupJSON) group(id int, zone Name, changed map[Key]bool) (Group, error) {
	if slices.ContainsFunc(g.After, func(earlier int) bool { return earlier < 0 || earlier >= id }) {
		return Group{}, errors.New("it waits for a group that does not come before it")
	}
	group := Group{ID: id, After: g.After, unbreakable: g.Together}
	for _, precondition := range g.Guards {
		if !precondition.name.Within(zone) {
			return Group{}, errors.New("a precondition is outside the zone")
		}
		group.Guards = append(group.Guards, precondition.RRSet)
	}
	for _, in := range g.Changes {
		c := Change{in.Old.RRSet, in.New, in.Conditional != nil && !*in.Conditional}
		if err := c.validate(zone, in.Action); err != nil {
			return Group{}, fmt.Errorf("%s: %w", c.Key(), err)
		}
		if changed[c.Key()] {
			return Group{}, fmt.Errorf("%s is changed twice", c.Key())
		}
		changed[c.Key()] = true
		group.Changes = append(group.Changes, c)
	}
	return group, nil
}

// validate refuses a change that no policy could have produced.
func (c Change) validate(zone Name, stated Action) error {
	key := c.Key()
	switch {
	case !key.Name.Within(zone):
		return fmt.Errorf("outside the zone %s", zone)
	case stated != c.Action():
		return fmt.Errorf("action %q does not match the old and new sets", stated)
	case !c.old.IsZero() && c.old.Key() != key:
		return fmt.Errorf("its old set is %s", c.old.Key())
	case key.Type == NS && key.Name == zone && c.new.IsZero():
		return errors.New("the apex NS cannot be deleted")
	case key.IsMarker() && c.unconditional:
		return errors.New("a marker is always written conditionally")
	}
	for _, set := range []RRSet{c.old, c.new} {
		if _, marker := set.Marker(); !set.IsZero() && !marker {
			if err := (Policy{ApexNS: true}).CheckManaged(zone, set); err != nil {
				return err
			}
		}
	}
	if c.new.IsZero() {
		return nil
	}
	return c.new.validate()
}
