package reconcile_test

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
)

// A model is a naive account of what the sources want and what others have done.
type model struct {
	t *testing.T

	mu      sync.Mutex
	r       running
	sources map[string][]changeset.RRSet
	// gaveUp has the keys that each source has wanted in this process, and no longer does.
	gaveUp      map[string]map[changeset.Key]bool
	wantedSince map[changeset.Key]time.Time
	foreign     liveSets
	// disowned has the keys whose marker was deleted by itself. No write can require a set to
	// be absent, so one that an outsider has just put there stays, and has no owner.
	disowned map[changeset.Key]bool
	// disturbed says until when a key was changed by an outsider, or by a late write.
	disturbed map[changeset.Key]time.Time
	// Only a whole listing is sure to show a restore.
	restoredAt, listedAt time.Time
	// changes counts the changed keys by the hour.
	changes    map[time.Time]int
	lastChange time.Time

	plannedAt time.Time
	planned   int
	events    []string
}

func newModel(t *testing.T) *model {
	m := &model{
		t: t, sources: map[string][]changeset.RRSet{}, wantedSince: map[changeset.Key]time.Time{},
		foreign: liveSets{}, disowned: map[changeset.Key]bool{}, disturbed: map[changeset.Key]time.Time{}, changes: map[time.Time]int{},
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(m.lastEvents())
		}
	})
	return m
}

var eventsShown = flag.Int("events", 100, "how many of its last events a simulation that fails prints")

func (m *model) lastEvents() string {
	return strings.Join(m.events[max(len(m.events)-*eventsShown, 0):], "\n")
}

func (m *model) note(format string, args ...any) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.noteLocked(format, args...)
}

func (m *model) noteLocked(format string, args ...any) {
	if !m.t.Failed() {
		m.events = append(m.events, time.Now().Format("Jan 2 15:04:05.000 ")+fmt.Sprintf(format, args...))
	}
}

// Write takes the reconciler's log.
func (m *model) Write(line []byte) (int, error) {
	m.note("%s", bytes.TrimSpace(line))
	return len(line), nil
}

func (m *model) changedLocked(keys int) {
	m.changes[thisHour()] += keys
	m.lastChange = time.Now()
}

func (m *model) changesIn(hour time.Time) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.changes[hour]
}

func (m *model) hasBeenQuiet(d time.Duration) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return time.Since(m.lastChange) >= d
}

func (m *model) wanted() map[string][]changeset.RRSet {
	m.mu.Lock()
	defer m.mu.Unlock()
	sources := map[string][]changeset.RRSet{}
	for source, sets := range m.sources {
		sources[source] = slices.Clone(sets)
	}
	return sources
}

// winnersLocked gives each key to the source whose name sorts first.
func (m *model) winnersLocked() liveSets {
	winners := liveSets{}
	for _, source := range slices.Backward(slices.Sorted(maps.Keys(m.sources))) {
		for _, set := range m.sources[source] {
			winners[set.Key()] = set
		}
	}
	return winners
}

func (m *model) set(source string, sets []changeset.RRSet) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.noteLocked("%s wants %d sets: %v", source, len(sets), sets[:min(len(sets), 4)])
	m.changedLocked(len(m.sources[source]) + len(sets))
	if m.gaveUp[source] == nil {
		m.gaveUp[source] = map[changeset.Key]bool{}
	}
	before := m.sources[source]
	m.sources[source] = sets
	winners := m.winnersLocked()
	for _, set := range before {
		if winners[set.Key()].IsZero() {
			m.gaveUp[source][set.Key()] = true
			delete(m.wantedSince, set.Key())
		}
	}
	for _, set := range sets {
		m.wantedSince[set.Key()] = cmp.Or(m.wantedSince[set.Key()], time.Now())
		for _, keys := range m.gaveUp {
			delete(keys, set.Key())
		}
	}
}

func (m *model) remove(source string) {
	m.set(source, nil)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.noteLocked("and is removed")
	delete(m.sources, source)
}

func (m *model) restarted(r running) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.noteLocked("a process starts")
	m.r, m.gaveUp = r, map[string]map[changeset.Key]bool{}
	m.changedLocked(len(m.wantedSince))
}

func (m *model) operatorActs(what string, keys int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.noteLocked("the operator %s", what)
	m.changedLocked(keys)
}

func (m *model) meddled(key changeset.Key, set changeset.RRSet, isOurs bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.noteLocked("an outsider makes %s (ours: %t) %s", key, isOurs, set)
	m.disturbLocked(key, time.Now())
	delete(m.foreign, key)
	if !isOurs && !set.IsZero() {
		m.foreign[key] = set
	}
}

func (m *model) disturbLocked(key changeset.Key, until time.Time) {
	if until.After(m.disturbed[key]) {
		m.disturbed[key] = until
	}
	m.changedLocked(1)
}

func (m *model) mayLandLate(keys []changeset.Key, delay time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, key := range keys {
		m.disturbLocked(key, time.Now().Add(delay))
	}
}

func (m *model) foreignSets() liveSets {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.foreign)
}

func (m *model) restored(foreign liveSets) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.noteLocked("the server is restored")
	m.foreign, m.restoredAt = foreign, time.Now()
	m.changedLocked(len(m.wantedSince))
	clear(m.gaveUp)
}

func (m *model) restoreIsUnseenLocked() bool {
	return !m.restoredAt.IsZero() && !m.listedAt.After(m.restoredAt)
}

func (m *model) listed() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.restoreIsUnseenLocked() {
		clear(m.gaveUp) // as checkSynced would have, had it run since the restore
	}
	m.listedAt = time.Now()
}

// countPlanning is the policy's Scope, which the planner asks about every key. A loop
// without a wait would stop the virtual clock, so it has to end the test itself.
func (m *model) countPlanning(changeset.Key) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if now := time.Now(); !now.Equal(m.plannedAt) {
		m.plannedAt, m.planned = now, 0
	}
	m.planned++
	if m.planned > 20_000 {
		panic(m.t.Name() + ": passes repeat without input or a wait, after\n" + m.lastEvents())
	}
	return true
}
