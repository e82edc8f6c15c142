package reconcile

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/readcount"
)

// A passKind says where a pass's names come from. See worker.
type passKind int

const (
	freshPass passKind = iota
	backlogPass
	singlePass
	// A retryPass is one refused name. A releasePass is many, after one has landed.
	retryPass
	releasePass
)

func (k passKind) retries() bool { return k == retryPass || k == releasePass }

// A pass plans and writes some names of a zone.
type pass struct {
	kind  passKind
	names nameSet
	// readErr is why keys that are out of date could not be read first.
	readErr error
	// reads counts the requests that it has spent on reading, and not charged to the pace.
	reads atomic.Int64

	// These are taken under the lock, as of version. An entry of a later version has
	// been changed since, and the pass leaves its state alone.
	version uint64
	desired []changeset.RRSet
	// drafts has the keys whose desired sets are merged from several sources.
	drafts map[changeset.Key]*draft
	// purposes says, for the log, whether writing a wanted key is a change or a repair.
	purposes map[changeset.Key]string
	// spared has the keys that a Keep protects, and leftOut those that wait for a retry.
	spared, leftOut map[changeset.Key]bool
	// failing has the keys that fail whatever is written, with the reason.
	failing map[changeset.Key]error

	// changes has the keys to write, and order their names, in the plan's order.
	changes map[changeset.Key]plannedChange
	order   []changeset.Name
	keysAt  map[changeset.Name][]changeset.Key
	// progress has the names that do not have all their results yet.
	progress map[changeset.Name]*nameProgress
	tally    tally
}

// A plannedChange is what a pass writes at a key.
type plannedChange struct {
	set     changeset.RRSet
	creates bool
}

// A nameState is what a worker remembers of a name at which something has failed. It is
// kept by name so that the halves of a swap are never retried apart.
type nameState struct {
	// failing keys stay out of fresh passes, unless a source has changed them after version.
	failing map[changeset.Key]bool
	version uint64
	// hasRefusedClaims keeps the name in the schedule for the sake of sources that have been
	// left out of a merged set.
	hasRefusedClaims bool
	// partners are the other names whose keys share a group with these.
	partners []changeset.Name
	// stale has the keys to read before they are planned again.
	stale      map[changeset.Key]bool
	staleSince time.Time
	conflicts  int
	// wasLostAlone says that a pass of only this name has got no answer. AnswersThen is
	// what outage.answers was the first time.
	wasLostAlone bool
	answersThen  int
}

func (w *worker) stateOf(name changeset.Name) *nameState {
	if w.states[name] == nil {
		w.states[name] = &nameState{}
	}
	return w.states[name]
}

func (s *nameState) fail(key changeset.Key, version uint64) {
	if s.failing == nil {
		s.failing = map[changeset.Key]bool{}
	}
	s.failing[key] = true
	s.version = version
}

func (s *nameState) markStale(key changeset.Key) {
	if s.stale == nil {
		s.stale = map[changeset.Key]bool{}
	}
	s.stale[key] = true
	s.staleSince = time.Now()
}

// begin starts a pass, and reports whether there were any names for it.
func (w *worker) begin(ctx context.Context, kind passKind, names []changeset.Name) bool {
	if len(names) == 0 {
		return false
	}
	p := &pass{kind: kind, names: nameSet{}}
	if kind == freshPass {
		w.withdrawBusy(names)
	}
	for i := 0; i < len(names); i++ {
		if !p.names.has(names[i]) && w.admit(p, names[i]) && w.states[names[i]] != nil {
			names = append(names, w.states[names[i]].partners...)
		}
	}
	stale := w.staleKeys(p)
	// While the zone is paused, a fresh pass only sorts out what needs a write.
	if len(stale) == 0 || kind == freshPass && w.outage.isOn() {
		w.planAndWrite(ctx, p)
	} else {
		w.rereadFirst(ctx, p, stale)
	}
	return true
}

// admit adds name to p, unless it is in another pass.
func (w *worker) admit(p *pass, name changeset.Name) bool {
	if !w.busy.has(name) {
		p.names.add(name)
		return true
	}
	// The other pass puts the name back in the schedule, if it is still failing.
	w.deferred.add(name)
	return false
}

// withdrawBusy takes back the writes that were planned before something changed at names.
// Only a change may do that. A retry or a partner would be due again as soon as the name
// was planned again, and take that write back too.
func (w *worker) withdrawBusy(names []changeset.Name) {
	w.zone.r.mu.Lock()
	defer w.zone.r.unlock()
	for _, name := range names {
		if w.busy.has(name) {
			w.zone.withdrawLocked(name)
		}
	}
}

// staleKeys returns what to read before p is planned.
func (w *worker) staleKeys(p *pass) (keys []changeset.Key) {
	for name := range p.names {
		s := w.states[name]
		if s == nil {
			continue
		}
		for key := range s.stale {
			keys = append(keys, w.cache.index.Recheck(key)...)
		}
	}
	// Markers go last, so that a record that an owner writes meanwhile is not seen without one.
	isSet := func(key changeset.Key) bool { return !key.IsMarker() }
	markers := slices.DeleteFunc(slices.Clone(keys), isSet)
	return append(slices.DeleteFunc(keys, changeset.Key.IsMarker), markers...)
}

func (w *worker) rereadFirst(ctx context.Context, p *pass, stale []changeset.Key) {
	w.passes[p.kind]++
	maps.Copy(w.busy, p.names)
	w.unsyncDrifted(p.names)
	w.running.Go(func() {
		err := w.cache.snapshot.Reread(readcount.Into(ctx, &p.reads), stale...)
		w.inbox.post(func() {
			w.passes[p.kind]--
			p.readErr = err
			w.chargeReads(p)
			for name := range p.names {
				delete(w.busy, name)
				// The plan that follows sees all that has changed at the name.
				delete(w.deferred, name)
				delete(w.cache.drifted, name)
				if s := w.states[name]; s != nil && err == nil {
					s.stale = nil
				}
			}
			if ctx.Err() == nil {
				w.planAndWrite(ctx, p)
			}
		})
	})
}

// chargeReads is for a name that has failed before. If its writes go unanswered, it
// costs more reads than writes.
func (w *worker) chargeReads(p *pass) {
	reads := int(p.reads.Swap(0))
	if p.kind == retryPass {
		w.retries.pace.charge(reads, time.Now())
	}
	if p.kind == singlePass {
		w.suspicion.pace.charge(reads, time.Now())
	}
}
