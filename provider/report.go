package provider

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A Status is what became of one key.
type Status string

// The statuses. After Held, Failed and Skipped the key was not changed.
const (
	// Applied means that the server has taken the change, or has been read to have it.
	Applied Status = "applied"
	// Held means that the plan left the key out.
	Held Status = "held"
	// Failed means that the provider refused the change, or could not be reached.
	Failed Status = "failed"
	// Skipped means that the change was not tried on its own: one that it needs
	// did not land, or the whole run stopped.
	Skipped Status = "skipped"
	// Unknown means that the change may have landed, or may yet. Plan again.
	Unknown Status = "unknown"
)

var statuses = []Status{Applied, Held, Failed, Skipped, Unknown}

// A Result is the outcome for one key, its marker included.
type Result struct {
	// Key is a changed or held key, never a marker's.
	Key changeset.Key
	// Status is what became of it.
	Status Status
	// Err is the cause. It is nil only if the key was applied.
	Err error
	// WasInPlace is for an applied key that the call did not write, as a saved plan or a share found it
	// as it was wanted. An earlier run may have written it, or anyone else.
	WasInPlace bool
}

// String returns the key, its status and any cause.
func (r Result) String() string {
	if r.Err == nil {
		return fmt.Sprintf("%s %s", r.Key, r.Status)
	}
	return fmt.Sprintf("%s %s: %v", r.Key, r.Status, r.Err)
}

type resultJSON struct {
	changeset.Key
	Status     Status `json:"status"`
	Error      string `json:"error,omitempty"`
	WasInPlace bool   `json:"wasInPlace,omitempty"`
}

// UnmarshalJSON implements [json.Unmarshaler]. Only the error's text comes back.
func (r *Result) UnmarshalJSON(data []byte) error {
	var in resultJSON
	if err := json.Unmarshal(data, &in); err != nil {
		return err
	}
	*r = in.result()
	return nil
}

func (in resultJSON) result() Result {
	r := Result{Key: in.Key, Status: in.Status, WasInPlace: in.WasInPlace}
	if in.Error != "" {
		r.Err = errors.New(in.Error)
	}
	return r
}

// MarshalJSON writes the key's fields, "status", any "error" as text, and "wasInPlace" if it is true.
func (r Result) MarshalJSON() ([]byte, error) { return json.Marshal(r.stored()) }

func (r Result) stored() resultJSON {
	out := resultJSON{Key: r.Key, Status: r.Status, WasInPlace: r.WasInPlace}
	if r.Err != nil {
		out.Error = r.Err.Error()
	}
	return out
}

// A Report tells what [Client.Apply] did.
type Report struct {
	// Results has an entry for every changed or held key, in key order.
	Results []Result `json:"results"`
	// Requests is the number of write requests that carried any of the changes.
	// Other callers may have been in them too.
	Requests int `json:"requests"`
}

func newReport(results []Result, held []changeset.Held, requests int) Report {
	for _, h := range held {
		results = append(results, Result{Key: h.Key, Status: Held, Err: h.Err})
	}
	if results == nil {
		results = []Result{} // so that its JSON is a list
	}
	slices.SortFunc(results, func(a, b Result) int { return a.Key.Compare(b.Key) })
	return Report{results, requests}
}

// Count returns the number of keys with a status.
func (r Report) Count(status Status) int {
	n := 0
	for i := range r.Results {
		if r.Results[i].Status == status {
			n++
		}
	}
	return n
}

func countInPlace(results []Result) (n int) {
	for i := range results {
		if results[i].WasInPlace {
			n++
		}
	}
	return n
}

// String returns a summary such as "9 applied, 1 failed, in 2 requests".
func (r Report) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d applied", r.Count(Applied))
	if n := countInPlace(r.Results); n > 0 {
		fmt.Fprintf(&text, " (%d already in place)", n)
	}
	for _, status := range statuses {
		if n := r.Count(status); n > 0 && status != Applied {
			fmt.Fprintf(&text, ", %d %s", n, status)
		}
	}
	if r.Requests == 1 {
		return text.String() + ", in 1 request"
	}
	return fmt.Sprintf("%s, in %d requests", &text, r.Requests)
}

// incompleteError stands for all the keys that were not applied.
type incompleteError struct {
	undone []Result
	total  int
}

func (r Report) err() error {
	var undone []Result
	for _, result := range r.Results {
		if result.Status != Applied {
			undone = append(undone, result)
		}
	}
	if undone == nil {
		return nil
	}
	return &incompleteError{undone, len(r.Results)}
}

func (e *incompleteError) Error() string {
	if e.total == 1 {
		return e.undone[0].String()
	}
	// A skipped key is a consequence; another says more.
	example := max(0, slices.IndexFunc(e.undone, func(r Result) bool { return r.Status != Skipped }))
	return fmt.Sprintf("%d of %d keys not applied, such as %s", len(e.undone), e.total, e.undone[example])
}

func (e *incompleteError) Unwrap() []error {
	errs := make([]error, len(e.undone))
	for i, result := range e.undone {
		errs[i] = result.Err
	}
	return errs
}
