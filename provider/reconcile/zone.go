package reconcile

// Everything in this file is guarded by Reconciler.mu.

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// A zone is what the sources want of one zone, and how far that has got.
type zone struct {
	r      *Reconciler
	client *provider.Client
	policy changeset.Policy
	wake   chan struct{}

	entries map[changeset.Name][]*entry
	// kept counts the Keeps of each name, and spared the keys that Keeps protect there.
	kept, spared map[changeset.Name]int
	// dirty holds the names that sources have changed, between these times.
	dirty                 nameSet
	firstDirty, lastDirty time.Time
	stats                 ZoneStats
}

type nameSet map[changeset.Name]struct{}

func newZone(r *Reconciler, client *provider.Client, p changeset.Policy) *zone {
	return &zone{
		r: r, client: client, policy: p, wake: make(chan struct{}, 1),
		entries: map[changeset.Name][]*entry{}, kept: map[changeset.Name]int{},
		dirty: nameSet{}, spared: map[changeset.Name]int{},
		stats: ZoneStats{Zone: client.Zone()},
	}
}

func (z *zone) markDirty(name changeset.Name) {
	if z.lastDirty = time.Now(); len(z.dirty) == 0 {
		z.firstDirty = z.lastDirty
		signal(z.wake)
	}
	z.dirty[name] = struct{}{}
}

// An entry is a key that is wanted, or whose deletion is outstanding.
type entry struct {
	zone *zone
	key  changeset.Key
	// claims are in order of source, so the first wins.
	claims []claim
	// leavers are the sources that wait for the deletion.
	leavers   []string
	departure departure

	version uint64 // of the last change by a source
	state   State
	err     error
}

type claim struct {
	source string
	// sets has several only if the source contradicts itself, which Diff reports.
	sets []changeset.RRSet
}

// A departure is why a key of ours is no longer wanted.
type departure int

const (
	unexplained departure = iota // as after a restart
	droppedBySet
	requested
)

func (z *zone) entryFor(key changeset.Key) *entry {
	for _, e := range z.entries[key.Name] {
		if e.key == key {
			return e
		}
	}
	e := &entry{zone: z, key: key}
	z.entries[key.Name] = append(z.entries[key.Name], e)
	return e
}

// wanted returns the winning claim's sets, or nil.
func (e *entry) wanted() []changeset.RRSet {
	if len(e.claims) == 0 {
		return nil
	}
	return e.claims[0].sets
}

func sameSets(a, b []changeset.RRSet) bool { return slices.EqualFunc(a, b, changeset.RRSet.Equal) }

func (e *entry) findClaim(source string) (int, bool) {
	return slices.BinarySearchFunc(e.claims, source, func(c claim, source string) int { return strings.Compare(c.source, source) })
}

func (e *entry) claim(source string, sets []changeset.RRSet) {
	before := e.wanted()
	switch i, found := e.findClaim(source); {
	case !found:
		e.claims = slices.Insert(e.claims, i, claim{source, sets})
	case sameSets(e.claims[i].sets, sets):
		return
	default:
		e.claims[i].sets = sets
	}
	e.dismissLeavers(source)
	e.zone.r.notify(source)
	if !sameSets(before, e.wanted()) {
		e.changed()
	}
}

func (e *entry) withdraw(source string, why departure) {
	i, found := e.findClaim(source)
	if !found {
		if why > e.departure { // a Remove consents to what an earlier Set dropped
			e.departure = why
			e.changed()
		}
		return
	}
	before := e.wanted()
	e.claims, e.leavers, e.departure = slices.Delete(e.claims, i, i+1), append(e.leavers, source), why
	if len(e.claims) > 0 {
		e.dismissLeavers(e.claims[0].source)
		e.notify() // the others may have a new rival
	}
	if !sameSets(before, e.wanted()) {
		e.changed()
	}
}

// dismissLeavers ends their wait, except for one who has come back.
func (e *entry) dismissLeavers(staying string) {
	r := e.zone.r
	for _, name := range e.leavers {
		if name != staying {
			r.dismiss(e, name)
		}
	}
	e.leavers = nil
}

func (r *Reconciler) dismiss(e *entry, source string) {
	delete(r.sources[source].entries, e)
	r.notify(source)
	r.forgetIfDone(source)
}

func (e *entry) changed() {
	e.zone.r.version++
	e.version = e.zone.r.version
	e.zone.markDirty(e.key.Name)
	e.setState(Pending, nil)
	e.notify()
}

func (e *entry) notify() {
	for _, c := range e.claims {
		e.zone.r.notify(c.source)
	}
	for _, source := range e.leavers {
		e.zone.r.notify(source)
	}
}

// setState forgets an entry that is synced and wanted by nobody.
func (e *entry) setState(state State, err error) {
	z := e.zone
	if state != e.state || err != nil && (e.err == nil || err.Error() != e.err.Error()) {
		e.notify()
	}
	e.count(-1)
	e.state, e.err = state, err
	if state != Synced || len(e.claims) > 0 {
		e.count(1)
		return
	}
	for _, source := range e.leavers {
		z.r.dismiss(e, source)
	}
	name := e.key.Name
	if z.entries[name] = slices.DeleteFunc(z.entries[name], func(other *entry) bool { return other == e }); len(z.entries[name]) == 0 {
		delete(z.entries, name)
	}
}

func (e *entry) count(n int) {
	stats := &e.zone.stats
	switch {
	case errors.Is(e.err, changeset.ErrGuarded):
		if stats.Guarded += n; n > 0 {
			stats.GuardErr = e.err
		} else if stats.Guarded == 0 {
			stats.GuardErr = nil
		}
	case e.state == Pending:
		stats.Pending += n
	case e.state == Synced:
		stats.Synced += n
	case e.state == Failed:
		stats.Failed += n
	}
}
