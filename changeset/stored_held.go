package changeset

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// The JSON of a Held is part of a saved plan: see docs/reference/saved-plans.md before
// changing anything.

type heldJSON struct {
	Key
	Reason string `json:"reason"`
	// Also has the reasons that the error matches and that Reason does not imply.
	Also    []string `json:"also,omitempty"`
	Owner   string   `json:"owner,omitempty"`
	Message string   `json:"message"`
}

type namedReason struct {
	name string
	kind error
}

// reasons gives each kind of hold its name in a saved plan. The first that matches
// is the Reason, which programs rely on. So a new, narrower kind goes after the one
// that it implies, and shows in Also.
var reasons = []namedReason{
	{"unmarked", ErrUnmarked},
	{"needs-prune", ErrNeedsPrune},
	{"conflict", ErrConflict},
	{"needs-adopt-replaced", ErrNeedsAdoptReplaced},
	{"invalid", ErrInvalid},
	{"out-of-scope", ErrOutOfScope},
	{"not-owned", ErrNotOwned},
	{"protected", ErrProtected},
	{"guarded", ErrGuarded},
	{"unsupported", ErrUnsupported},
	{"too-large", ErrTooLarge},
}

// MarshalJSON writes the key and its reason as a saved plan does.
func (h Held) MarshalJSON() ([]byte, error) { return json.Marshal(h.stored()) }

func (h Held) stored() heldJSON {
	out := heldJSON{Key: h.Key, Message: fmt.Sprint(h.Err)}
	var named error
	for _, r := range reasons {
		if !errors.Is(h.Err, r.kind) || errors.Is(named, r.kind) {
			continue
		}
		named = errors.Join(named, r.kind)
		if out.Reason == "" {
			out.Reason = r.name
		} else {
			out.Also = append(out.Also, r.name)
		}
	}
	if owned, ok := errors.AsType[*OwnerError](h.Err); ok {
		out.Owner = owned.Owner
	}
	return out
}

// UnmarshalJSON implements [json.Unmarshaler]. The error has the text that was
// written, and matches the same reasons of this package.
func (h *Held) UnmarshalJSON(data []byte) error {
	var in heldJSON
	if err := decodeStrictly(data, &in); err != nil {
		return err
	}
	var kinds []error
	if in.Owner != "" {
		kinds = append(kinds, &OwnerError{in.Owner})
	}
	for _, name := range append([]string{in.Reason}, in.Also...) {
		if i := slices.IndexFunc(reasons, func(r namedReason) bool { return r.name == name }); i >= 0 {
			kinds = append(kinds, reasons[i].kind)
		} else if name != "" { // a Held that a caller made need not have a reason of ours
			return fmt.Errorf("held key %s: unknown reason %q", in.Key, name)
		}
	}
	*h = Held{in.Key, narrower{printable(in.Message), errors.Join(kinds...)}}
	return nil
}
