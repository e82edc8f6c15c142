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
type Run struct {
	// Zones has a plan for each zone that changes.
	Zones []provider.Journal
	// Unplanned has the zones that were to be in the run, so that it does not pass for whole.
	Unplanned []Failure
}

// A Failure is why a zone has no plan.
type Failure struct {
	Zone  changeset.Name `json:"zone"`
	Error string         `json:"error"`
}

// RunOf returns the plans and any results among outcomes. It leaves out the zones in which
// nothing changes and nothing is held.
func RunOf(outcomes []Outcome) (run Run) {
	for _, zone := range outcomes {
		if zone.Plan.Summary() != (changeset.Summary{}) {
			run.Zones = append(run.Zones, provider.Journal{Plan: zone.Plan, Results: zone.Report.Results})
		} else if zone.Plan.Zone().IsZero() && zone.Err != nil {
			run.Unplanned = append(run.Unplanned, Failure{zone.Zone, zone.Err.Error()})
		}
	}
	return run
}

func (r Run) names() []changeset.Name {
	names := make([]changeset.Name, len(r.Zones))
	for i, journal := range r.Zones {
		names[i] = journal.Plan.Zone()
	}
	return names
}

type runJSON struct {
	Version   int                `json:"runVersion"`
	Zones     []provider.Journal `json:"zones"`
	Unplanned []Failure          `json:"unplanned,omitempty"`
}

// MarshalJSON implements [json.Marshaler].
func (r Run) MarshalJSON() ([]byte, error) {
	return json.Marshal(runJSON{runVersion, append([]provider.Journal{}, r.Zones...), r.Unplanned})
}

// UnmarshalJSON implements [json.Unmarshaler]. It reads the plan or the journal of one zone too.
func (r *Run) UnmarshalJSON(data []byte) error {
	var head struct{ RunVersion int }
	if err := json.Unmarshal(data, &head); err != nil {
		return err
	}
	switch {
	case head.RunVersion < 1:
		*r = Run{Zones: make([]provider.Journal, 1)}
		return r.Zones[0].UnmarshalJSON(data)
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
	*r = Run{in.Zones, in.Unplanned}
	return nil
}
