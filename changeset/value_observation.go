package changeset

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// An Observation is what only a backend knows about a set. Saved plans keep it.
// Equality ignores all of it but MixedTTLs.
type Observation struct {
	// DependsOn lists the names and types that must exist for the set to be
	// valid, such as an alias's target. Set identifiers in it are ignored.
	DependsOn []Key `json:"dependsOn,omitempty"`
	// ReadOnly, if not empty, says why the set must never be changed.
	ReadOnly string `json:"readOnly,omitempty"`
	// Origin is UTF-8 text from which the backend can repeat the server's own
	// spelling of the set.
	Origin string `json:"origin,omitempty"`
	// MixedTTLs says that some values have a higher TTL than the set. No set that is
	// written has that, so a plan updates it even if the rest is as desired.
	MixedTTLs bool `json:"mixedTTLs,omitempty"`
}

func (o Observation) isZero() bool {
	return len(o.DependsOn) == 0 && o.ReadOnly == "" && o.Origin == "" && !o.MixedTTLs
}

// Observed makes a set that a backend read from its server. It cannot fail, so
// one odd record cannot fail a listing: a set whose name or values do not
// parse keeps them as text and is read-only.
func Observed(spec Spec, o Observation) RRSet {
	name, err := ParseName(spec.Name)
	if err != nil {
		name = opaqueName(spec.Name)
		o.ReadOnly = cmp.Or(o.ReadOnly, err.Error())
	}
	return spec.observe(name, o)
}

func (spec *Spec) observe(name Name, o Observation) RRSet {
	set := spec.withoutValues(name)
	if err := set.checkUTF8(); err != nil {
		o.ReadOnly = cmp.Or(o.ReadOnly, err.Error()) // a saved plan would alter it
	}
	var unparsed []string
	set.rdata, _ = spec.packValues(func(value string, err error) error {
		unparsed = append(unparsed, value)
		o.ReadOnly = cmp.Or(o.ReadOnly, fmt.Sprintf("its value %s does not parse: %v", excerpt(value), err))
		return nil
	})
	set = set.WithObservation(o)
	if unparsed != nil {
		slices.Sort(unparsed)
		set.extra.unparsed = unparsed
	}
	return set
}

// malformedPrefix starts no valid name, as those escape their parentheses.
const malformedPrefix = "(malformed)"

// opaqueName keeps a malformed name printable and distinct from valid ones.
func opaqueName(s string) Name {
	var text strings.Builder
	for _, c := range []byte(strings.TrimSuffix(s, ".")) {
		if c <= ' ' || c > '~' || c == '\\' {
			fmt.Fprintf(&text, `\%03d`, c)
		} else {
			text.WriteByte(c)
		}
	}
	return Name{malformedPrefix + text.String() + "."}
}

// Observation returns what the backend attached to s.
func (s RRSet) Observation() Observation {
	o := s.extras().observed
	o.DependsOn = slices.Clone(o.DependsOn)
	return o
}

// WithObservation returns s with o in place of its observation.
func (s RRSet) WithObservation(o Observation) RRSet {
	if s.extra == nil && o.isZero() {
		return s
	}
	e := s.extras()
	if e.unparsed != nil {
		// Writing the set would lose these values.
		o.ReadOnly = cmp.Or(o.ReadOnly, e.observed.ReadOnly)
	}
	o.DependsOn = slices.Clone(o.DependsOn)
	e.observed = o
	s.extra = &e
	return s
}

// dependsOn is safe to call on nil.
func (s *RRSet) dependsOn() []Key {
	if s == nil || s.extra == nil {
		return nil
	}
	return s.extra.observed.DependsOn
}

func (s *RRSet) isReadOnly() bool { return s.extra != nil && s.extra.observed.ReadOnly != "" }

func (s *RRSet) hasMixedTTLs() bool { return s.extra != nil && s.extra.observed.MixedTTLs }

// withOneTTL returns s as it would be once it was written.
func (s *RRSet) withOneTTL() *RRSet {
	if !s.hasMixedTTLs() {
		return s
	}
	o := s.Observation()
	o.MixedTTLs = false
	return new(s.WithObservation(o))
}
