package provider

// The owners of a shared set race as a matter of course. The loser's plan is still right for its
// own share, so it is joined to what the winner has written, and sent again.

import (
	"errors"
	"maps"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider/internal/sched"
)

func mayHaveLostARace(status Status, err error) bool {
	return status != Held && errors.Is(err, ErrConflict) || errors.Is(err, sched.ErrOvertaken)
}

// keyResults has the latest result of each key of a plan that is sent more than once.
type keyResults struct {
	results map[changeset.Key]Result
	// lost has the keys that are to be sent again.
	applied, lost map[changeset.Key]bool
}

// note keeps an unknown outcome, unless the key has been applied since.
func (s *keyResults) note(result Result, isFinal bool) {
	if s.results[result.Key].Status != Unknown || result.Status == Applied {
		s.results[result.Key] = result
	}
	s.applied[result.Key] = result.Status == Applied
	if isFinal || !mayHaveLostARace(result.Status, result.Err) {
		delete(s.lost, result.Key)
	} else {
		s.lost[result.Key] = true
	}
}

// narrowTo ends the race for the keys that next holds, and for those that have nothing left to do.
func (s *keyResults) narrowTo(next changeset.Changeset) {
	for _, h := range next.Held() {
		s.note(Result{Key: h.Key, Status: Failed, Err: h.Err}, true)
	}
	isLeft := map[changeset.Key]bool{}
	for _, g := range next.Groups() {
		for _, key := range g.Keys() {
			isLeft[key], s.applied[key] = true, false
		}
	}
	for key := range s.lost {
		if !isLeft[key] {
			s.note(Result{Key: key, Status: Applied, WasInPlace: s.results[key].Status != Unknown}, true)
		}
	}
}

// settleRaces follows the call's own run, and adds to its writes those of the later ones.
func (c *call) settleRaces(plan changeset.Changeset, report Report) Report {
	s := keyResults{map[changeset.Key]Result{}, map[changeset.Key]bool{}, map[changeset.Key]bool{}}
	requests, total := report.Requests, len(report.Results)-report.Count(Held)
	var race sched.Race
	for hasMoved := true; ; requests += report.Requests {
		for _, result := range report.Results {
			s.note(result, false)
		}
		if report.Count(Applied) > 0 {
			race = sched.Race{}
		}
		if len(s.lost) == 0 || race.Lost(ErrConflict, hasMoved, c.client.options.limits()) != nil {
			break
		}
		err := c.client.waitAfterConflict(c.ctx, &race)
		if err == nil {
			plan, hasMoved, err = c.rebase(plan, s)
		}
		if err != nil {
			for key := range s.lost {
				s.note(Result{Key: key, Status: s.results[key].Status, Err: interrupted(err, s.results[key].Err)}, true)
			}
			break
		}
		s.narrowTo(plan)
		report = c.runAgain(plan, hasMoved, total-len(s.lost), requests)
	}
	return newReport(slices.Collect(maps.Values(s.results)), nil, requests)
}

// rebase reads the zone, and reports whether it has moved on at the keys that were lost.
func (c *call) rebase(plan changeset.Changeset, s keyResults) (next changeset.Changeset, hasMoved bool, err error) {
	expected := liveSets{}
	for _, g := range plan.Groups() {
		if s.lost[g.Keys()[0]] {
			expected.add(g.Guards)
			for _, change := range g.Changes {
				expected[change.Key()] = change.Old()
			}
		}
	}
	current, err := c.client.lookUp(c.ctx, lookup{keys: slices.SortedFunc(maps.Keys(expected), changeset.Key.Compare), method: byListing})
	if err != nil {
		return next, false, err
	}
	for key, set := range expected {
		hasMoved = hasMoved || !areListedAlike(current.live[key], set)
	}
	next, err = plan.Rebase(current.sets(), c.client.Rules(), s.applied, s.lost)
	return next, hasMoved, err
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
