package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

// grace is how long a write in flight may take to finish at shutdown.
const grace = 5 * time.Second

// A job writes the units of one request to one zone. It may outlast the request by minutes.
type job struct {
	zone  *zone
	units []*unit
	// writes has the units that are still to be written. Those of a unit's records come first.
	writes map[*unit][]write
	// failed counts the units that were not, and may be read once done is closed.
	failed int
	done   chan struct{}
}

// start leaves out the units at names which earlier jobs are writing, as they are most
// often the very same, and returns those jobs too.
func (z *zone) start(ctx context.Context, running *sync.WaitGroup, units []*unit) (started *job, inTheWay []*job) {
	z.mu.Lock()
	defer z.mu.Unlock()
	j := &job{zone: z, writes: map[*unit][]write{}, done: make(chan struct{})}
	for _, u := range units {
		if earlier := z.writing[u.name()]; earlier == nil {
			j.units = append(j.units, u)
		} else if !slices.Contains(inTheWay, earlier) {
			inTheWay = append(inTheWay, earlier)
		}
	}
	for _, u := range j.units {
		z.writing[u.name()] = j
	}
	running.Go(func() {
		defer close(j.done)
		j.run(ctx)
		z.mu.Lock()
		defer z.mu.Unlock()
		maps.DeleteFunc(z.writing, func(_ changeset.Name, other *job) bool { return other == j })
	})
	return j, inTheWay
}

// allEnd reports false if ctx ends first.
func allEnd(ctx context.Context, jobs []*job) bool {
	for _, j := range jobs {
		select {
		case <-j.done:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

func (j *job) run(ctx context.Context) {
	j.reuseEncryptedTexts()
	for _, u := range j.units {
		writes, err := u.resolve()
		if err == nil {
			j.writes[u] = writes
		} else if !errors.Is(err, errAlreadyThere) {
			j.fail(u, err)
		}
	}
	j.withholdDeletions() // first, so that the guard does not count them
	j.applyGuard()

	// No request spans two zones. A record without its TXT would be nobody's for good, so the
	// TXT is the first to come and the last to go.
	written := j.writeElsewhere(ctx, create, update)
	j.withholdDeletions()
	j.write(ctx, j.zone, j.units)
	j.writeElsewhere(ctx, remove)
	j.takeBack(ctx, written)
}

// reuseEncryptedTexts is for an encrypted registry, whose text is new on every pass. The client
// would take a refused record for a changed one each time, and search for it again.
func (j *job) reuseEncryptedTexts() {
	z := j.zone
	z.mu.Lock()
	defer z.mu.Unlock()
	if len(j.units) == 0 {
		return // an earlier job is still at work on them
	}
	last := z.encrypted
	z.encrypted = map[string][]string{}
	for _, u := range j.units {
		for i, txt := range u.registry {
			if u.action == remove || len(txt.Targets) != 1 || strings.Contains(txt.Targets[0], "heritage=external-dns") {
				continue
			}
			says := fmt.Sprintf("%q %q %q", txt.key, u.records[0].Labels["owner"], u.records[0].Labels["resource"])
			if last[says] != nil {
				u.registry[i].Targets = last[says]
			}
			z.encrypted[says] = u.registry[i].Targets
		}
	}
}

func (j *job) fail(u *unit, err error) {
	delete(j.writes, u)
	u.err = err
	j.failed++
	j.zone.log.failed(u, err)
}

func (j *job) isOpen(u *unit) bool { return j.writes[u] != nil }

// withholdDeletions keeps a name from losing its old records while the new ones cannot be written.
func (j *job) withholdDeletions() {
	cannotCome := map[changeset.Name]*unit{}
	for _, u := range j.units {
		if u.action == create && u.err != nil {
			cannotCome[u.name()] = u
		}
	}
	for _, u := range j.units {
		if replacement := cannotCome[u.name()]; replacement != nil && u.action == remove && j.isOpen(u) {
			j.fail(u, fmt.Errorf("it stays until %s can take its place", replacement))
		}
	}
}

// writeElsewhere is for the TXT of a zone's apex, which most namings put in the zone above.
// It returns the units whose TXT it has written.
func (j *job) writeElsewhere(ctx context.Context, actions ...action) (written []*unit) {
	for _, u := range j.units {
		i := slices.IndexFunc(j.writes[u], func(w write) bool { return w.zone != j.zone })
		if i < 0 || !slices.Contains(actions, u.action) {
			continue
		}
		j.write(ctx, j.writes[u][i].zone, []*unit{u})
		if j.isOpen(u) {
			written = append(written, u)
		}
	}
	return written
}

// takeBack deletes the TXTs that were written for new records which then did not come.
// They would claim a stranger's record of that name.
func (j *job) takeBack(ctx context.Context, written []*unit) {
	for _, u := range written {
		if u.action != create || j.isOpen(u) || u.mayHaveLanded {
			continue
		}
		txt := u.registry[0]
		if rest, err := txt.resolveRegistry(remove); err == nil {
			undo := &unit{action: remove, records: u.registry[:1]}
			j.writes[undo] = []write{{txt.zone, txt.key, rest}}
			j.write(ctx, txt.zone, []*unit{undo})
		}
	}
}

// write sends the part of the units that is in z.
func (j *job) write(ctx context.Context, z *zone, units []*unit) {
	edits := j.editsIn(z, units)
	if edits.Len() == 0 {
		return
	}
	plan, err := edits.Diff(z.name, z.sets(), changeset.Policy{Rules: z.client.Rules(), KeepAttrs: hasNoProperty})
	results := map[changeset.Key]provider.Result{}
	for _, result := range z.apply(ctx, plan) {
		results[result.Key] = result
	}
	for _, u := range units {
		if err != nil && j.isOpen(u) {
			j.fail(u, err)
		}
		j.takeResult(u, z, results)
	}
}

func (j *job) editsIn(z *zone, units []*unit) *changeset.Builder {
	edits := new(changeset.Builder)
	for _, u := range units {
		var keys []changeset.Key
		for _, w := range j.writes[u] {
			if w.zone != z {
				continue
			}
			edits.RemoveKey(w.key)
			if !w.set.IsZero() {
				edits.Upsert(w.set)
			}
			keys = append(keys, w.key)
		}
		if len(keys) > 1 {
			edits.Together(keys...)
		}
	}
	return edits
}

// takeResult goes by the first of the unit's keys that has one, which is its record if
// that was to change.
func (j *job) takeResult(u *unit, z *zone, results map[changeset.Key]provider.Result) {
	i := slices.IndexFunc(j.writes[u], func(w write) bool { return w.zone == z && results[w.key].Status != "" })
	if i < 0 {
		return
	}
	if result := results[j.writes[u][i].key]; result.Status != provider.Applied {
		j.fail(u, result.Err)
		u.mayHaveLanded = result.Status == provider.Unknown
	}
}

// apply returns a result for each key that is held or, unless this is a dry run, changed.
func (z *zone) apply(ctx context.Context, plan changeset.Changeset) (results []provider.Result) {
	if !z.options.dryRun {
		report, _ := z.snapshot.Apply(ctx, plan, &provider.ApplyOptions{Grace: grace}) // the error only sums up the results
		if report.Requests > 0 {
			z.log.Info("wrote changes", "zone", z.name.String(), "result", report.String())
		}
		return report.Results
	}
	for _, c := range plan.Changes() {
		if text := c.String(); z.log.isNew(text) {
			z.log.Info("dry run: would write", "change", text)
		}
	}
	for _, h := range plan.Held() {
		results = append(results, provider.Result{Key: h.Key, Status: provider.Held, Err: h.Err})
	}
	return results
}
