package changeset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// A storedList is a list in a saved plan whose items are checked as they are read. Otherwise
// a file of empty objects would take a hundred times its size before it was refused.
type storedList[T storedItem] []T

type storedItem interface {
	// describe names the kind of item, and the part that each must have.
	describe() (kind, part string, hasPart bool)
}

func (g groupJSON) describe() (string, string, bool) { return "group", "changes", len(g.Changes) > 0 }
func (s liveSet) describe() (string, string, bool)   { return "precondition", "set", !s.IsZero() }
func (h Held) describe() (string, string, bool)      { return "held key", "name", !h.Key.Name.IsZero() }
func (k Key) describe() (string, string, bool)       { return "dependency", "name", !k.Name.IsZero() }

func (c changeJSON) describe() (string, string, bool) {
	return "change", "set", !c.Old.IsZero() || !c.New.IsZero()
}

func (l *storedList[T]) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if start, err := decoder.Token(); err != nil || start == nil {
		return err
	} else if start != json.Delim('[') {
		return errors.New("a list was expected")
	}
	for decoder.More() {
		var item T
		err := decoder.Decode(&item)
		kind, part, hasPart := item.describe()
		if err == nil && !hasPart {
			err = errors.New("no " + part)
		}
		if err != nil {
			return fmt.Errorf("%s %d: %w", kind, len(*l), err)
		}
		*l = append(*l, item)
	}
	return nil
}
