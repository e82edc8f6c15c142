package reconcile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A State says how far a key, or a source, has got.
type State string

// The states.
const (
	// Pending means that the last change has not been tried yet.
	Pending State = "pending"
	// Synced means that the zone is as wanted, as far as the reconciler has
	// seen, or that the policy's Keep or [Options.NoDelete] says to leave the key alone.
	Synced State = "synced"
	// Failed means that the last try failed or was held. It will be tried again.
	Failed State = "failed"
)

// ErrReverted is the error of a key that has been repaired several times in a
// row, because the server or another writer keeps changing it back.
var ErrReverted = errors.New("it keeps being changed back")

// ErrDryRun is the error of a key that would be written, but for [Options.DryRun].
var ErrDryRun = errors.New("not written, as this is a dry run")

// A KeyStatus is the state of one of a source's keys.
type KeyStatus struct {
	// Key has no type while it stands for records of a removed source that are not
	// known yet: those at a name that it kept, or the unclaimed ones of a zone.
	Key changeset.Key
	// State is how far the key has got.
	State State
	// Err is why the key failed or, while it is pending, why its zone cannot be read.
	Err error
	// Served says, under [Options.Propagation], that the key is synced and that all the zone's
	// servers have it.
	Served bool
}

// MarshalJSON writes the key's fields, "state", "served" if it is and, as text, any "error".
func (k KeyStatus) MarshalJSON() ([]byte, error) {
	out := struct {
		changeset.Key
		State  State  `json:"state"`
		Served bool   `json:"served,omitempty"`
		Error  string `json:"error,omitempty"`
	}{Key: k.Key, State: k.State, Served: k.Served}
	if k.Err != nil {
		out.Error = k.Err.Error()
	}
	return json.Marshal(out)
}

// A Status is the state of a source.
type Status struct {
	// State is Pending if any key is, else Failed if any key is, else Synced.
	State State `json:"state"`
	// Served says that all of Keys are. A key that has been deleted is no longer among them.
	Served bool `json:"served,omitempty"`
	// Keys has, in order, the keys that the source wants and those that it
	// gave up and that have yet to be deleted.
	Keys []KeyStatus `json:"keys"`
	// Shares says whose the values are at those of the keys that are shared, as of the last read or
	// write. It is in the order of the keys, and then of the owners.
	Shares []changeset.Share `json:"shares,omitempty"`
}

// Err joins the keys' errors, each with its key. It is nil if there are none.
func (s Status) Err() error {
	var errs []error
	for _, k := range s.Keys {
		if k.Err != nil && k.Key.Name.IsZero() {
			errs = append(errs, k.Err)
		} else if k.Err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", k.Key, k.Err))
		}
	}
	return errors.Join(errs...)
}

// Status returns the state of source. One that is unknown, or removed and
// cleaned up, is Synced and has no keys.
func (r *Reconciler) Status(source string) Status {
	status := Status{State: Synced, Served: r.options.Propagation}
	r.mu.Lock()
	if s := r.sources[source]; s != nil || r.hasForgotten {
		s = cmp.Or(s, forgottenSource())
		status.Keys = r.keyStatusesLocked(s)
		for e := range s.entries {
			status.Shares = append(status.Shares, e.shares...)
		}
	}
	r.unlock()
	slices.SortStableFunc(status.Shares, func(a, b changeset.Share) int { return a.Set.Key().Compare(b.Set.Key()) })
	slices.SortFunc(status.Keys, func(a, b KeyStatus) int { return a.Key.Compare(b.Key) })
	for _, k := range status.Keys {
		status.Served = status.Served && k.Served
		if k.State != Synced && status.State != Pending {
			status.State = k.State
		}
	}
	return status
}

func forgottenSource() *source { return &source{awaitsUnclaimed: true} }

func (r *Reconciler) keyStatusesLocked(s *source) []KeyStatus {
	var keys []KeyStatus
	for e := range s.entries {
		keys = append(keys, e.statusFor(s))
	}
	for _, h := range s.noZone {
		keys = append(keys, KeyStatus{Key: h.Key, State: Failed, Err: h.Err})
	}
	if s.gaveZeroSet {
		keys = append(keys, KeyStatus{State: Failed, Err: errZeroSet})
	}
	if s.awaitsUnclaimed && r.awaitsFirstZonesLocked() {
		keys = append(keys, KeyStatus{State: Pending})
	}
	for awaited := range s.awaitedNames {
		keys = append(keys, awaited.zone.pendingLocked(changeset.Key{Name: awaited.name}))
	}
	for _, z := range r.zones {
		if s.awaitsUnclaimed && z.unclaimedStateLocked() != Synced {
			keys = append(keys, z.unclaimedStatusLocked())
		}
	}
	return keys
}

func (e *entry) statusFor(s *source) KeyStatus {
	state, err := e.state, e.err
	if c := e.claims.of(s); c != nil {
		switch fault := e.ownFault(c); {
		case fault != nil:
			state, err = Failed, fault
		case e.isMerged() && c.progress.isSynced:
			state, err = Synced, nil
		case e.isMerged() && state == Synced:
			state = Pending // it has not had its turn
		}
	}
	if state == Pending {
		return e.zone.pendingLocked(e.key)
	}
	return KeyStatus{Key: e.key, State: state, Err: err, Served: state == Synced && e.isServedFor(s)}
}

// pendingLocked says why key waits, if that is because its zone has never been read.
func (z *zone) pendingLocked(key changeset.Key) KeyStatus {
	if z.stats.LastRead.IsZero() {
		return KeyStatus{Key: key, State: Pending, Err: z.stats.ReadErr}
	}
	return KeyStatus{Key: key, State: Pending}
}
