package reconcile

import (
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

type nameSet map[changeset.Name]struct{}

func (s nameSet) has(name changeset.Name) bool {
	_, ok := s[name]
	return ok
}

func (s nameSet) add(names ...changeset.Name) {
	for _, name := range names {
		s[name] = struct{}{}
	}
}

// A zone is what the sources want of one zone, and how far that has got. The first
// six fields never change. Reconciler.mu covers the rest.
type zone struct {
	r      *Reconciler
	client *provider.Client
	policy changeset.Policy
	// wake is for the worker, reload has it read the whole zone, and landed wait for propagation.
	wake, reload, landed chan struct{}

	// stop ends the worker, if there is one.
	stop      func()
	isRemoved bool

	entries map[changeset.Key]*entry
	byName  map[changeset.Name][]*entry
	// dirty has the names that sources have changed, between these times.
	dirty                 nameSet
	firstDirty, lastDirty time.Time
	resyncWanted          bool
	// deleting has the keys whose deletion is on offer, each with its pass.
	deleting map[changeset.Key]*pass

	propagation propagation
	keeps       keeps
	deletions   deletions
	unclaimed   unclaimed
	// copies has the names that have moved to a child zone and are still kept here.
	copies nameSet
	// stats lacks what Stats counts when it is called. Failed counts the entries in that state.
	stats  ZoneStats
	failed int
}

func newZone(r *Reconciler, client *provider.Client, p changeset.Policy) *zone {
	return &zone{
		r: r, client: client, policy: p, wake: make(chan struct{}, 1), reload: make(chan struct{}, 1), landed: make(chan struct{}, 1),
		stop:        func() {},
		propagation: propagation{waiting: map[*entry]struct{}{}},
		entries:     map[changeset.Key]*entry{},
		byName:      map[changeset.Name][]*entry{},
		dirty:       nameSet{},
		deleting:    map[changeset.Key]*pass{},
		keeps:       keeps{names: map[changeset.Name]int{}, spared: map[changeset.Name]int{}, removed: map[changeset.Name][]*source{}},
		deletions:   deletions{past: map[changeset.Key]pastDeletion{}, toJudgeAgain: map[*replacement]struct{}{}},
		copies:      nameSet{},
		stats:       ZoneStats{Zone: client.Zone(), Client: client},
	}
}

func (z *zone) name() changeset.Name { return z.client.Zone() }

func (z *zone) markDirtyLocked(name changeset.Name) {
	z.lastDirty = time.Now()
	if len(z.dirty) == 0 {
		z.firstDirty = z.lastDirty
		signal(z.wake)
	}
	z.dirty.add(name)
}

// takeBackDeletionLocked is for a key that may be wanted again, or kept. Other writes
// stay on offer until the next pass replaces them, or a name that keeps changing would never be written.
func (z *zone) takeBackDeletionLocked(key changeset.Key) {
	mayBeKept := (z.keeps.names[key.Name] > 0 || z.r.keepingAll > 0) && z.isUnclaimedLocked(key)
	if p := z.deleting[key]; p != nil && (z.isWantedLocked(key) || mayBeKept) {
		p.withdraw([]changeset.Key{key})
	}
}

// entryLocked returns the entry of key, and makes it if there is none.
func (z *zone) entryLocked(key changeset.Key) *entry {
	e := z.entries[key]
	if e == nil {
		e = &entry{zone: z, key: key, position: len(z.byName[key.Name]), state: Pending, unsyncedSince: time.Now()}
		e.deletion = z.deletions.past[key].deletion
		delete(z.deletions.past, key)
		z.entries[key] = e
		z.byName[key.Name] = append(z.byName[key.Name], e)
		e.count(1)
	}
	return e
}

func (z *zone) forgetLocked(e *entry) {
	e.count(-1)
	delete(z.entries, e.key)
	delete(z.propagation.waiting, e)
	entries := z.byName[e.key.Name]
	last := entries[len(entries)-1]
	last.position = e.position
	entries[e.position] = last
	if len(entries) == 1 {
		delete(z.byName, e.key.Name)
	} else {
		z.byName[e.key.Name] = entries[:len(entries)-1]
	}
}
