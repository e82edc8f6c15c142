package changeset

import (
	"cmp"
	"strconv"
)

// A Key identifies a record set in its zone.
type Key struct {
	// Name and Type are those of the set's records.
	Name Name `json:"name"`
	Type Type `json:"type"`
	// SetID tells apart the routed sets of one name and type. It is empty for
	// an ordinary set.
	SetID string `json:"setId,omitempty"`
}

// String returns the name, the type and, in quotes, any set identifier.
func (k Key) String() string {
	s := k.Name.text + " " + k.Type.String()
	if k.SetID != "" {
		s += " " + strconv.Quote(k.SetID)
	}
	return s
}

// Compare orders keys by name, then type, then set identifier.
func (k Key) Compare(other Key) int {
	if c := k.Name.Compare(other.Name); c != 0 {
		return c
	}
	return cmp.Or(cmp.Compare(k.Type, other.Type), cmp.Compare(k.SetID, other.SetID))
}

// family stands for all the sets of k's name and type.
func (k Key) family() Key { return Key{Name: k.Name, Type: k.Type} }

func (k Key) isApexNS(zone Name) bool { return k.Type == NS && k.Name == zone }
