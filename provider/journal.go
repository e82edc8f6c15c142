package provider

// The JSON of a Journal is a stored format: see docs/reference/saved-plans.md before
// changing anything.

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// Version 2 adds wasInPlace, and is written only if a result has that.
const journalVersion = 2

// A Journal is a plan and what became of it, which is all that [Client.PlanUndo] needs.
// Every later release can read its JSON. With nil results, that is just the saved plan.
type Journal struct {
	// Plan is what was given to [Client.Apply].
	Plan changeset.Changeset
	// Results are those of its report. While it is being applied, they are empty and not nil.
	Results []Result
}

type journalJSON struct {
	Version int                 `json:"journalVersion"`
	Plan    changeset.Changeset `json:"plan"`
	Results []storedResult      `json:"results"`
}

// A storedResult is read strictly, as an undo acts on it.
type storedResult struct{ Result }

func (r *storedResult) UnmarshalJSON(data []byte) error {
	var in resultJSON
	if err := decodeStrictly(data, &in); err != nil {
		return err
	}
	if in.Name.IsZero() || !slices.Contains(statuses, in.Status) {
		return fmt.Errorf("a result needs a key and a status, and one has %q and %q", in.Key, in.Status)
	}
	r.Result = in.result()
	return nil
}

func decodeStrictly[T journalJSON | resultJSON](data []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// MarshalJSON implements [json.Marshaler].
func (j Journal) MarshalJSON() ([]byte, error) {
	plan, err := j.Plan.MarshalJSON()
	if err != nil || j.Results == nil {
		return plan, err
	}
	// The parts are joined as text, as package json would scan a large plan again.
	results, err := json.Marshal(mapSlice(j.Results, Result.stored))
	version := 1
	if countInPlace(j.Results) > 0 {
		version = 2
	}
	head := fmt.Appendf(nil, `{"journalVersion":%d,"plan":`, version)
	return slices.Concat(head, plan, []byte(`,"results":`), results, []byte("}")), err
}

// UnmarshalJSON implements [json.Unmarshaler]. It reads a saved plan too. Of an error,
// only the text comes back.
func (j *Journal) UnmarshalJSON(data []byte) error {
	var head struct{ JournalVersion int }
	if err := json.Unmarshal(data, &head); err != nil {
		return err
	}
	*j = Journal{}
	switch {
	case head.JournalVersion < 1:
		return j.Plan.UnmarshalJSON(data)
	case head.JournalVersion > journalVersion:
		return fmt.Errorf("the journal has version %d, and this release reads up to version %d", head.JournalVersion, journalVersion)
	}
	var in journalJSON
	if err := decodeStrictly(data, &in); err != nil {
		return err
	}
	j.Plan, j.Results = in.Plan, []Result{}
	for _, stored := range in.Results {
		j.Results = append(j.Results, stored.Result)
	}
	return nil
}
