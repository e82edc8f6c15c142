package changeset

import "encoding/json"

// The JSON of an RRSet is part of a saved plan: see docs/reference/saved-plans.md before
// changing anything.

type setJSON struct {
	Key
	TTL    uint32            `json:"ttl"`
	Values []string          `json:"values,omitempty"`
	Attrs  map[string]string `json:"attrs,omitempty"`
	Observation
	// Observed says that a server listed the set and that FromSpec would refuse it.
	Observed bool `json:"observed,omitempty"`
}

func (s RRSet) stored() *setJSON {
	if s.IsZero() {
		return nil
	}
	e := s.extras()
	return &setJSON{Key: s.Key(), TTL: s.ttl, Values: s.Values(), Attrs: e.attrs, Observation: e.observed}
}

func (s RRSet) storedAsDesired() *setJSON {
	out := s.stored()
	if out != nil && !s.isReadOnly() {
		out.Observed = s.validate() != nil
	}
	return out
}

// MarshalJSON implements [json.Marshaler]. The zero RRSet is null.
func (s RRSet) MarshalJSON() ([]byte, error) { return json.Marshal(s.storedAsDesired()) }

// UnmarshalJSON implements [json.Unmarshaler]. It refuses unknown fields. It
// validates the set as [FromSpec] does, unless the JSON says that the set is
// read-only or was observed as it is.
func (s *RRSet) UnmarshalJSON(data []byte) error { return s.unmarshal(data, false) }

func (s *RRSet) unmarshal(data []byte, observed bool) error {
	var in *struct {
		setJSON
		DependsOn storedList[Key] `json:"dependsOn"`
	}
	if err := decodeStrictly(data, &in); err != nil || in == nil {
		return err
	}
	in.Observation.DependsOn = in.DependsOn
	spec := Spec{Name: in.Name.text, Type: in.Type, SetID: in.SetID, TTL: in.TTL, Values: in.Values, Attrs: in.Attrs}
	if in.ReadOnly != "" && !in.Name.IsZero() {
		*s = spec.observe(in.Name, in.Observation)
		return nil
	}
	set, err := spec.parse()
	if err != nil {
		return err
	}
	if !observed && !in.Observed {
		if err := spec.check(set); err != nil {
			return err
		}
	}
	*s = set.WithObservation(in.Observation)
	return nil
}

// A liveSet is an old set or a precondition in a saved plan. It is what a server
// listed, so it may be one that we would never write, such as a CNAME of two values.
type liveSet struct{ RRSet }

func (s *liveSet) UnmarshalJSON(data []byte) error { return s.unmarshal(data, true) }
