package changeset

import (
	"errors"
	"fmt"
)

// The reasons for holding a key. Every [Held.Err] matches one of them with
// [errors.Is]. A key that is held for another key's sake matches that key's.
var (
	// ErrConflict means that the zone has something that the change did not
	// expect or cannot stand beside.
	ErrConflict = errors.New("conflict")
	// ErrInvalid means that the desired sets contradict each other, or that
	// one of them is not fit to be written.
	ErrInvalid = errors.New("invalid")
	// ErrOutOfScope means that the key is outside the zone or the policy's
	// scope, or belongs to a delegated zone.
	ErrOutOfScope = errors.New("out of scope")
	// ErrNotOwned means that the key lacks this owner's marker, or has another's.
	ErrNotOwned = errors.New("not owned")
	// ErrProtected means that the set is one that must not be changed.
	ErrProtected = errors.New("protected")
	// ErrGuarded means that the delete guard stopped a mass deletion.
	ErrGuarded = errors.New("delete guard")
	// ErrUnsupported means that the backend cannot store the set.
	ErrUnsupported = errors.New("unsupported")
	// ErrTooLarge means that a request would pass one of the provider's limits.
	ErrTooLarge = errors.New("too large")
)

// Narrower reasons, which a change of policy would lift.
var (
	// ErrUnmarked is the [ErrNotOwned] that [Policy.Adopt] would lift.
	ErrUnmarked = holdf(ErrNotOwned, "it exists without a marker; adopt it to take it over")
	// ErrExternalDNS is the [ErrNotOwned] of a set that external-dns seems to manage, which
	// [Policy.AdoptRegistry] would lift.
	ErrExternalDNS error = narrower{"external-dns seems to manage it", ErrNotOwned}
	// ErrNeedsPrune comes with an [ErrConflict] that [Policy.Prune] would lift.
	ErrNeedsPrune error = narrower{"deleting it is not allowed without pruning", ErrConflict}
	// ErrNeedsAdoptReplaced comes with an [ErrConflict] that [Policy.AdoptReplaced],
	// together with pruning, would lift.
	ErrNeedsAdoptReplaced error = narrower{"it has no marker; prune with AdoptReplaced to replace it", ErrConflict}
)

// narrower is an error with a text of its own that matches kind.
type narrower struct {
	message string
	kind    error
}

func (e narrower) Error() string { return e.message }
func (e narrower) Unwrap() error { return e.kind }

// Held is a key whose change was deliberately left out, and why.
type Held struct {
	// Key is the key as it was desired, or as it was to be deleted.
	Key Key
	// Err matches one of this package's reasons.
	Err error
}

func compareHeld(a, b Held) int { return a.Key.Compare(b.Key) }

func holdf(kind error, format string, args ...any) error {
	return fmt.Errorf("%w: %w", kind, fmt.Errorf(format, args...))
}

// heldWith explains a hold by the key at its root, so that the message stays
// short however long the chain of dependencies is.
type heldWith struct{ root Held }

func (e *heldWith) Error() string {
	return fmt.Sprintf("it needs the change to %s, which is held: %v", e.root.Key, e.root.Err)
}

func (e *heldWith) Unwrap() error { return e.root.Err }

// OwnerError is the [ErrNotOwned] of a key that has another owner.
type OwnerError struct {
	// Owner is the ID in the key's marker.
	Owner string
}

// Error names the owner.
func (e *OwnerError) Error() string { return fmt.Sprintf("%v: its owner is %q", ErrNotOwned, e.Owner) }

// Unwrap returns [ErrNotOwned].
func (e *OwnerError) Unwrap() error { return ErrNotOwned }
