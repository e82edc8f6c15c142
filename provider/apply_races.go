package provider

// The owners of a shared set race as a matter of course. The loser's plan is still right for its
// own share, so it is joined to what the winner has written, and sent again.

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/sched"
)

// maxRepeats bounds the conflicts in a row over the very same sets, which are no other writer's doing.
const maxRepeats = 5

func mayHaveLostARace(status Status, err error) bool {
	return status != Held && errors.Is(err, ErrConflict) || errors.Is(err, sched.ErrOvertaken)
}

// A race has the latest result of each key of a plan that is sent more than once.
type race struct {
	results map[changeset.Key]Result
	// lost has the keys that are to be sent again.
	applied, lost map[changeset.Key]bool
}

// note keeps an unknown outcome, unless the key has been applied since.
func (r *race) note(result Result, isFinal bool) {
	if r.results[result.Key].Status != Unknown || result.Status == Applied {
		r.results[result.Key] = result
	}
	r.applied[result.Key] = result.Status == Applied
	if isFinal || !mayHaveLostARace(result.Status, result.Err) {
		delete(r.lost, result.Key)
	} else {
		r.lost[result.Key] = true
	}
}

func (r *race) giveUp(cause error) {
	for key := range r.lost {
		r.note(Result{key, r.results[key].Status, interrupted(cause, r.results[key].Err)}, true)
	}
}

// narrowTo ends the race for the keys that next holds, and for those that have nothing left to do.
func (r *race) narrowTo(next changeset.Changeset) {
	for _, h := range next.Held() {
		r.note(Result{h.Key, Failed, h.Err}, true)
	}
	isLeft := map[changeset.Key]bool{}
	for _, g := range next.Groups() {
		for _, key := range g.Keys() {
			isLeft[key], r.applied[key] = true, false
		}
	}
	for key := range r.lost {
		if !isLeft[key] {
			r.note(Result{Key: key, Status: Applied}, true)
		}
	}
}

// settleRaces follows the call's own run, and adds to its writes those of the later ones.
func (c *call) settleRaces(plan changeset.Changeset, first Report) Report {
	r := race{map[changeset.Key]Result{}, map[changeset.Key]bool{}, map[changeset.Key]bool{}}
	requests, total := first.Requests, len(first.Results)-first.Count(Held)
	for report, losses, repeats := first, 0, 0; ; {
		for _, result := range report.Results {
			r.note(result, false)
		}
		if losses++; report.Count(Applied) > 0 {
			losses = 1
		}
		if len(r.lost) == 0 || losses >= c.client.options.MaxBusyAttempts || repeats >= maxRepeats {
			break
		}
		next, hasMoved, err := c.client.rebase(c.ctx, plan, losses, r.applied, r.lost)
		if err != nil {
			r.giveUp(err)
			break
		}
		r.narrowTo(next)
		if repeats++; hasMoved {
			repeats = 0
		}
		plan, report = next, c.runAgain(next, hasMoved, total-len(r.lost), requests)
		requests += report.Requests
	}
	return newReport(slices.Collect(maps.Values(r.results)), nil, requests)
}

// runAgain has the scheduler search for the conflict if a read has shown no cause for it. Done and
// requests are those of the earlier runs.
func (c *call) runAgain(plan changeset.Changeset, races bool, done, requests int) Report {
	next := c.client.newCall(c.ctx, c.inFlight, plan, sched.Terms{Races: races})
	next.options, next.snapshot = c.options, c.snapshot
	if c.options.Progress != nil {
		next.options.Progress = func(p Progress) {
			p.Done, p.Total, p.Requests = p.Done+done, p.Total+done, p.Requests+requests
			c.options.Progress(p)
		}
	}
	report := next.run(plan, func() {})
	c.writes, c.stopped = append(c.writes, next.writes...), next.stopped
	return newReport(next.results, next.tooLarge, report.Requests) // what the plan holds has had its result
}

// rebase waits after that many losses, and reads. It reports whether the zone has moved on.
func (c *Client) rebase(ctx context.Context, plan changeset.Changeset, losses int, applied, again map[changeset.Key]bool) (next changeset.Changeset, hasMoved bool, err error) {
	var expected []changeset.RRSet
	var keys []changeset.Key
	for _, g := range plan.Groups() {
		for i := 0; i < len(g.Changes) && again[g.Keys()[0]]; i++ {
			expected, keys = append(expected, g.Changes[i].Old()), append(keys, g.Changes[i].Key())
		}
		for i := 0; i < len(g.Guards) && again[g.Keys()[0]]; i++ {
			expected, keys = append(expected, g.Guards[i]), append(keys, g.Guards[i].Key())
		}
	}
	if err = sleep(ctx, c.delay(losses, nil)); err != nil {
		return next, false, err
	}
	current, err := c.List(ctx)
	if isRefusedForGood(err) {
		current, err = c.lookup(ctx, keys, toPlan)
	} else if err == nil && c.listRequests.Load() > 1 {
		current, err = c.withMissedMarkers(ctx, current, plan)
	}
	if err != nil {
		return next, false, err
	}
	live := byKey(current)
	for i, key := range keys {
		hasMoved = hasMoved || !areListedAlike(live[key], expected[i])
	}
	next, err = plan.Rebase(current, c.Rules(), applied, again)
	return next, hasMoved, err
}

// withMissedMarkers reads again the markers that a listing of several pages has shown a set without.
func (c *Client) withMissedMarkers(ctx context.Context, listed []changeset.RRSet, plan changeset.Changeset) ([]changeset.RRSet, error) {
	live := byKey(listed)
	var absent []changeset.Key
	for _, change := range plan.Changes() {
		if marker, ok := change.New().Marker(); ok && live[change.Key()].IsZero() && !live[marker.Key].IsZero() {
			absent = append(absent, change.Key())
		}
	}
	sets, err := c.lookup(ctx, absent, toReadBack)
	return append(listed, byKey(sets).at(absent)...), err
}
