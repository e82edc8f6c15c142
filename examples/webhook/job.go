package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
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
	// writes has the units that are still to be written.
	writes map[*unit][]write
	// failed counts the units that were not, and may be read once done is closed.
	failed int
	done   chan struct{}
}

// start returns the jobs that the units are in. Those at a name which an earlier job is
// writing stay out of the new one, as they are most often the very same.
func (z *zone) start(ctx context.Context, running *sync.WaitGroup, units []*unit) (jobs []*job) {
	z.mu.Lock()
	defer z.mu.Unlock()
	j := &job{zone: z, writes: map[*unit][]write{}, done: make(chan struct{})}
	for _, u := range units {
		if earlier := z.writing[u.name()]; earlier == nil {
			j.units = append(j.units, u)
		} else if !slices.Contains(jobs, earlier) {
			jobs = append(jobs, earlier)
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
	return append(jobs, j)
}

func (j *job) run(ctx context.Context) {
	for _, u := range j.units {
		writes, err := u.resolve()
		if err == nil {
			j.writes[u] = writes
		} else if !errors.Is(err, errAlreadyThere) {
			j.fail(u, err)
		}
	}
	j.applyGuard()
	fresh, retries := j.sortOutRefused()

	// No request spans two zones. A TXT without its record does no harm, so it is the first
	// to come and the last to go.
	j.writeElsewhere(ctx, create, update)
	j.withholdDeletions()
	j.write(ctx, j.zone, fresh, false)
	for _, units := range retries {
		j.write(ctx, j.zone, units, true)
	}
	j.writeElsewhere(ctx, remove)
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
func (j *job) writeElsewhere(ctx context.Context, actions ...action) {
	for _, u := range j.units {
		i := slices.IndexFunc(j.writes[u], func(w write) bool { return w.zone != j.zone })
		if i >= 0 && slices.Contains(actions, u.action) {
			j.write(ctx, j.writes[u][i].zone, []*unit{u}, false)
		}
	}
}

// write sends the part of the units that is in z.
func (j *job) write(ctx context.Context, z *zone, units []*unit, isRetry bool) {
	edits, unitsAt := j.editsIn(z, units)
	if len(unitsAt) == 0 {
		return
	}
	plan, err := edits.Diff(z.name, z.sets(), changeset.Policy{Rules: z.client.Rules(), KeepAttrs: hasNoProperty})
	if err != nil {
		for key := range unitsAt {
			j.takeResult(provider.Result{Key: key, Status: provider.Held, Err: err}, unitsAt[key])
		}
		return
	}
	var stale []changeset.Key
	for _, result := range z.apply(ctx, plan, isRetry) {
		j.takeResult(result, unitsAt[result.Key])
		if result.Status == provider.Unknown || result.Status == provider.Failed && errors.Is(result.Err, provider.ErrConflict) {
			stale = append(stale, result.Key, changeset.Key{Name: result.Key.Name, Type: changeset.CNAME})
		}
	}
	z.reread(ctx, stale)
}

func (j *job) editsIn(z *zone, units []*unit) (*changeset.Builder, map[changeset.Key][]*unit) {
	edits, unitsAt := new(changeset.Builder), map[changeset.Key][]*unit{}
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
			unitsAt[w.key] = append(unitsAt[w.key], u)
		}
		if len(keys) > 1 {
			edits.Together(keys...)
		}
	}
	return edits, unitsAt
}

func (j *job) takeResult(result provider.Result, units []*unit) {
	for _, u := range units {
		if !j.isOpen(u) {
			continue // another of its keys has told
		}
		j.zone.refusals.note(u, result)
		if result.Status != provider.Applied {
			j.fail(u, result.Err)
		}
	}
}

// apply returns a result for each key that is held or, unless this is a dry run, changed.
func (z *zone) apply(ctx context.Context, plan changeset.Changeset, isRetry bool) (results []provider.Result) {
	if !z.options.dryRun {
		report, _ := z.snapshot.Apply(ctx, plan, &provider.ApplyOptions{Grace: grace, Retry: isRetry}) // the error only sums up the results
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
