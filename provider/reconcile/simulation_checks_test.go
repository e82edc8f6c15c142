package reconcile_test

import (
	"errors"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
)

func (m *model) checkForeign(live liveSets) {
	for key, set := range m.foreignSets() {
		require.Equal(m.t, set.String(), live[key].String(), "a foreign record was touched")
	}
}

// longestWrite is more than the client takes to give up on a write. A deletion that it
// has accepted may be sent for that long after a source wants the key again.
const longestWrite = 10 * time.Minute

// checkWrite fails if a batch deletes a wanted key.
func (m *model) checkWrite(batch changeset.Batch) {
	m.mu.Lock()
	defer m.mu.Unlock()
	after := liveSets{}
	for _, c := range batch.Changes() {
		after[c.Key()] = c.New()
	}
	for _, c := range batch.Changes() {
		if marker, ok := c.Old().Marker(); ok && after[c.Key()].IsZero() {
			_, hasSet := after[marker.Key]
			m.disowned[marker.Key] = m.disowned[marker.Key] || !hasSet
		}
	}
	for key, set := range after {
		if since, isWanted := m.wantedSince[key]; isWanted && set.IsZero() {
			assert.Less(m.t, time.Since(since), longestWrite, "%s is wanted, and is being deleted", key)
			assert.False(m.t, m.isCalledSyncedLocked(key), "%s is synced, and is being deleted", key)
		}
	}
}

func (m *model) isCalledSyncedLocked(key changeset.Key) bool {
	for source := range m.sources {
		if slices.Contains(m.r.Status(source).Keys, reconcile.KeyStatus{Key: key, State: reconcile.Synced}) {
			return true
		}
	}
	return false
}

// checkSynced fails if a status says more than is true, and a read could have shown that.
func (m *model) checkSynced(r running, live liveSets) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.restoreIsUnseenLocked() {
		clear(m.gaveUp) // a key that has come back unseen is taken for deleted
		return
	}
	lastRead := r.Stats()[0].LastRead
	for source := range m.sources {
		m.checkSourceLocked(source, r.Status(source), live, lastRead)
	}
	for source := range m.gaveUp {
		m.checkSourceLocked(source, r.Status(source), live, lastRead)
	}
}

func (m *model) checkSourceLocked(source string, status reconcile.Status, live liveSets, lastRead time.Time) {
	states := map[changeset.Key]reconcile.State{}
	for _, k := range status.Keys {
		states[k.Key] = k.State
	}
	for _, set := range m.sources[source] {
		key := set.Key()
		require.Contains(m.t, states, key)
		if states[key] == reconcile.Synced && lastRead.After(m.disturbed[key]) {
			require.Equal(m.t, set.String(), live[key].String(), "%s has %s synced", source, key)
		}
	}
	for key := range m.gaveUp[source] {
		if _, isAwaited := states[key]; isAwaited || status.State != reconcile.Synced {
			continue
		}
		// Once a deletion is done, the key is no longer the source's concern.
		delete(m.gaveUp[source], key)
		if m.disturbed[key].Before(lastRead.Add(-day)) && isOurs(live, key) {
			require.Failf(m.t, "a deletion is called done", "%s is synced, and %s is still there", source, key)
		}
	}
}

func isOurs(live liveSets, key changeset.Key) bool {
	return !live[key].IsZero() && !live[me.MarkerKey(zone, key)].IsZero()
}

// isClearLocked reports whether nothing can stand in the way of the wanted sets at name.
func (m *model) isClearLocked(name changeset.Name, winners, live liveSets) bool {
	delegation := record("sub", changeset.NS, "ns.example.net").Key()
	if name.Within(delegation.Name) && (!winners[delegation].IsZero() || !live[delegation].IsZero()) {
		return false
	}
	wanted := 0
	for _, t := range []changeset.Type{changeset.A, changeset.TXT, changeset.CNAME} {
		key := changeset.Key{Name: name, Type: t}
		hasNoOwner := m.disowned[key] && !live[key].IsZero() && !isOurs(live, key)
		if hasNoOwner || !m.foreign[key].IsZero() || isDoomed(winners[key]) {
			return false
		}
		if !winners[key].IsZero() {
			wanted++
		}
	}
	return wanted < 2 || winners[changeset.Key{Name: name, Type: changeset.CNAME}].IsZero()
}

// checkSettled is for when nothing has happened for hours. No key is then pending, and
// one fails only for a reason.
func (m *model) checkSettled(r running, live liveSets, hasNoRoom func(error) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	require.Zero(m.t, r.Stats()[0].Pending)
	if m.restoreIsUnseenLocked() {
		require.Less(m.t, time.Since(m.restoredAt), 32*time.Hour, "no whole listing has followed the restore")
		return
	}
	winners := m.winnersLocked()
	for source, sets := range m.sources {
		for _, k := range r.Status(source).Keys {
			wins := slices.ContainsFunc(sets, winners[k.Key].Equal)
			mayWait := errors.Is(k.Err, reconcile.ErrReverted) || errors.Is(k.Err, changeset.ErrGuarded) || hasNoRoom(k.Err)
			if wins && !mayWait && m.isClearLocked(k.Key.Name, winners, live) {
				require.Equal(m.t, reconcile.Synced, k.State, "%s of %s: %v", k.Key, source, k.Err)
				require.Equal(m.t, winners[k.Key].String(), live[k.Key].String())
			}
		}
	}
}

// checkNothingIsLeft is for when every deletion has been confirmed.
func (m *model) checkNothingIsLeft(live liveSets) {
	m.mu.Lock()
	defer m.mu.Unlock()
	winners := m.winnersLocked()
	for _, set := range live {
		if marker, ok := set.Marker(); ok && m.isClearLocked(marker.Key.Name, winners, live) {
			require.Equal(m.t, winners[marker.Key].String(), live[marker.Key].String())
			require.False(m.t, winners[marker.Key].IsZero(), "the marker of %s is left", marker.Key)
		}
	}
}
