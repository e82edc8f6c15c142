package changeset

import (
	"errors"
	"fmt"
	"slices"
)

// AddValues returns s with the values of other too. It keeps its own TTL and attributes.
// If s is the zero RRSet, the result is other.
func (s RRSet) AddValues(other RRSet) (RRSet, error) {
	added, err := s.valuesToEdit(other)
	if err != nil || s.IsZero() {
		return other, err
	}
	if len(s.Values()) == 0 {
		return s, fmt.Errorf("%s: %w: it is an alias, which has no values of its own", s.Key(), ErrConflict)
	}
	had := slices.Collect(s.RData())
	lacking := missing(added, had)
	if len(lacking) == 0 {
		return s, nil
	}
	return s.withValues(append(had, lacking...))
}

// RemoveValues returns s without the values of other, or the zero RRSet if none is left.
func (s RRSet) RemoveValues(other RRSet) (RRSet, error) {
	removed, err := s.valuesToEdit(other)
	if err != nil {
		return s, err
	}
	had := slices.Collect(s.RData())
	kept := missing(had, removed)
	switch len(kept) {
	case len(had):
		return s, nil
	case 0:
		return RRSet{}, nil
	}
	return s.withValues(kept)
}

func (s RRSet) valuesToEdit(other RRSet) ([]string, error) {
	values := slices.Collect(other.RData())
	switch {
	case other.IsZero():
		return nil, errors.New("the zero RRSet has no values to add or remove")
	case len(values) == 0 || other.extras().unparsed != nil:
		return nil, fmt.Errorf("%s: it has no values to add or remove, or one that does not parse", other.Key())
	case !s.IsZero() && s.Key() != other.Key():
		return nil, fmt.Errorf("%s cannot take the values of %s", s.Key(), other.Key())
	case s.extras().unparsed != nil:
		return nil, fmt.Errorf("%s: %w", s.Key(), holdf(ErrProtected, "it is read-only, as a value does not parse"))
	}
	return values, nil
}

// withValues takes them in wire form, so that none is altered on the way.
func (s RRSet) withValues(values []string) (RRSet, error) {
	spec := Spec{Name: s.name.text, Type: s.typ, SetID: s.Key().SetID, TTL: s.ttl, Attrs: s.Attrs()}
	for _, wire := range values {
		spec.RData = append(spec.RData, []byte(wire))
	}
	return FromSpec(spec)
}
