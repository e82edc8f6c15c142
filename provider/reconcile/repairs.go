package reconcile

import (
	"fmt"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
)

const (
	// maxRepairs is how many drift checks in a row repair a key before it counts as
	// being changed back.
	maxRepairs = 3
	// maxRevertedDoublings caps the wait of such a key at 16 drift periods.
	maxRevertedDoublings = 4
)

// repairs has the keys that were repaired and have not been seen intact since. It keeps
// the reconciler from fighting another writer at every drift check.
type repairs map[changeset.Key]*repair

type repair struct {
	count int
	// set is what the last repair wrote, at that time.
	set changeset.RRSet
	at  time.Time
	// due, if not zero, is when the key may be repaired again.
	due time.Time
}

func (r repairs) note(key changeset.Key, set changeset.RRSet) {
	count := 1
	if last := r[key]; last != nil {
		count += last.count
	}
	r[key] = &repair{count: count, set: set, at: time.Now()}
}

// withhold returns an [ErrReverted] if key has been changed back and must wait.
func (r repairs) withhold(key changeset.Key, live func(changeset.Key) changeset.RRSet, driftPeriod time.Duration) error {
	last := r[key]
	if last == nil || last.count < maxRepairs || live(key).Equal(last.set) {
		return nil
	}
	if last.due.IsZero() {
		last.due = time.Now().Add(driftPeriod << min(last.count-maxRepairs+1, maxRevertedDoublings))
	}
	if !last.due.After(time.Now()) {
		return nil
	}
	return fmt.Errorf("%w: it has been repaired %d times in a row", ErrReverted, last.count)
}

// check follows a read that started at that time. It returns the names whose wait is
// over, or whose keys have been put right.
func (r repairs) check(start time.Time, live func(changeset.Key) changeset.RRSet) (names []changeset.Name) {
	for key, last := range r {
		isIntact := last.at.Before(start) && live(key).Equal(last.set)
		if isIntact {
			delete(r, key)
		}
		if !last.due.IsZero() && (isIntact || !last.due.After(time.Now())) {
			names = append(names, key.Name)
		}
	}
	return names
}

// forgive forgets all repairs, and returns the names of the keys that were waiting.
func (r repairs) forgive() (names []changeset.Name) {
	for key, last := range r {
		if !last.due.IsZero() {
			names = append(names, key.Name)
		}
	}
	clear(r)
	return names
}
