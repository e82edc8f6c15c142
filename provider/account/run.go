package account

// The JSON of a Run is a stored format: see docs/reference/saved-plans.md before changing anything.

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

const runVersion = 1

// A Run is the plans of several zones, to be saved together, with their results once they
// have been applied. Every later release can read its JSON.
type Run []provider.Journal

// RunOf returns the plans and any results among outcomes. It leaves out the zones in which
// nothing changes and nothing is held.
func RunOf(outcomes []Outcome) Run {
	run := Run{}
	for _, zone := range outcomes {
		if zone.Plan.Summary() != (changeset.Summary{}) {
			run = append(run, provider.Journal{Plan: zone.Plan, Results: zone.Report.Results})
		}
	}
	return run
}

func (r Run) zones() []changeset.Name {
	zones := make([]changeset.Name, len(r))
	for i, journal := range r {
		zones[i] = journal.Plan.Zone()
	}
	return zones
}

type runJSON struct {
	Version int                `json:"runVersion"`
	Zones   []provider.Journal `json:"zones"`
}

// MarshalJSON implements [json.Marshaler].
func (r Run) MarshalJSON() ([]byte, error) {
	return json.Marshal(runJSON{runVersion, append([]provider.Journal{}, r...)})
}

// UnmarshalJSON implements [json.Unmarshaler]. It reads the plan or the journal of one zone too.
func (r *Run) UnmarshalJSON(data []byte) error {
	var head struct{ RunVersion int }
	if err := json.Unmarshal(data, &head); err != nil {
		return err
	}
	switch {
	case head.RunVersion < 1:
		*r = make(Run, 1)
		return (*r)[0].UnmarshalJSON(data)
	case head.RunVersion > runVersion:
		return fmt.Errorf("the run has version %d, and this release reads up to version %d", head.RunVersion, runVersion)
	}
	var in runJSON
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&in); err != nil {
		return err
	}
	if in.Zones == nil {
		return errors.New("the run has no list of zones")
	}
	*r = in.Zones
	return nil
}
