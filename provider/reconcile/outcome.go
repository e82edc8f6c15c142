package reconcile

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

const (
	// quickConflicts is how many conflicts in a row at a name are planned again
	// at once, before it backs off like any other failure.
	quickConflicts = 2
	// maxRevertedDoublings caps the wait of a reverted key at 16 drift periods.
	maxRevertedDoublings = 4
)

// A verdict is what a pass found at one name.
type verdict struct {
	failing    map[changeset.Key]struct{}
	held       bool
	conflicted bool
	// revertedWait is the wait that a reverted key asks for.
	revertedWait time.Duration
}

// conclusion gathers the outcome of a pass.
type conclusion struct {
	verdicts map[changeset.Name]*verdict
	errs     map[changeset.Key]error
	// unsettled keys keep their state, as they are planned again at once.
	unsettled map[changeset.Key]struct{}
	// outage is an error that is no key's own, and unreached the names it hit.
	outage    error
	unreached nameSet
	// unexplained says that a write keeps failing without an answer.
	unexplained bool
}

func (c *conclusion) at(name changeset.Name) *verdict {
	if c.verdicts[name] == nil {
		c.verdicts[name] = &verdict{failing: map[changeset.Key]struct{}{}}
	}
	return c.verdicts[name]
}

func (p *pass) conclude(ctx context.Context, report provider.Report) {
	c := &conclusion{
		verdicts: map[changeset.Name]*verdict{}, errs: map[changeset.Key]error{},
		unsettled: map[changeset.Key]struct{}{}, unreached: nameSet{},
	}
	p.updateDrain(report)
	for _, result := range report.Results {
		p.file(ctx, c, result)
	}
	for key, err := range p.withheld {
		c.errs[key] = err
		v := c.at(key.Name)
		v.failing[key] = struct{}{}
		v.revertedWait = p.options.DriftPeriod << min(p.repairs[key].count-maxRepairs+1, maxRevertedDoublings)
	}
	p.logFailures(c)
	p.publish(c)
	p.schedule(c)
	if c.outage != nil {
		p.pause(c.outage)
		p.postpone(c.unreached, p.retrying)
	} else if report.Requests > 0 {
		p.zoneFailures = 0
	}
}

func (p *pass) file(ctx context.Context, c *conclusion, result provider.Result) {
	key, err := result.Key, result.Err
	switch {
	case result.Status == provider.Applied && p.isRepair(key):
		p.repairs[key] = repair{p.repairs[key].count + 1, p.view.get(key)}
	case result.Status == provider.Applied:
		delete(p.repairs, key)
	case errors.Is(err, errAfterCreations) && p.created > 0:
		c.unsettled[key], p.again[key.Name] = struct{}{}, struct{}{}
	case errors.Is(err, changeset.ErrGuarded) && !p.isDesired(key):
		c.errs[key] = err
	case result.Status == provider.Held:
		c.errs[key], c.at(key.Name).held = err, true
	case ctx.Err() != nil:
		c.unsettled[key] = struct{}{}
	case result.Status == provider.Unknown || errors.Is(err, provider.ErrConflict):
		p.stale = append(p.stale, p.view.index.Recheck(key)...)
		if t := p.troubles[key.Name]; t == nil || t.conflicts < quickConflicts {
			c.unsettled[key], c.at(key.Name).conflicted = struct{}{}, true
		} else {
			c.errs[key], c.at(key.Name).failing[key] = err, struct{}{}
			c.unexplained = c.unexplained || result.Status == provider.Unknown
		}
	case errors.Is(err, provider.ErrUnavailable) || errors.Is(err, provider.ErrThrottled) || errors.Is(err, provider.ErrUnusable):
		c.errs[key], c.outage, c.unreached[key.Name] = err, err, struct{}{}
	default:
		c.errs[key], c.at(key.Name).failing[key] = err, struct{}{}
	}
}

// pause stops all writing to the zone for a while.
func (w *worker) pause(err error) {
	w.zoneFailures++
	w.resume = time.Now().Add(w.backoff(w.zoneFailures, rand.Float64()))
	w.log.Warn("pausing writes to the zone", "error", err, "retry", w.resume)
}

// logFailures leaves out what has been logged already, for the key or the zone.
func (p *pass) logFailures(c *conclusion) {
	for key, err := range c.errs {
		_, unreached := c.unreached[key.Name]
		if was := p.keys[key].err; !unreached && !errors.Is(err, changeset.ErrGuarded) && (was == nil || was.Error() != err.Error()) {
			p.log.Warn("a key failed", "key", key.String(), "error", err)
		}
	}
}

// publish updates the state of each key that no source has changed meanwhile.
func (p *pass) publish(c *conclusion) {
	p.r.mu.Lock()
	defer p.r.mu.Unlock()
	for key, err := range c.errs {
		if e := p.entryFor(key); e.version <= p.version {
			e.setState(Failed, err)
		}
	}
	for name := range p.names {
		for _, e := range slices.Clone(p.entries[name]) {
			_, unsettled := c.unsettled[e.key]
			if e.version <= p.version && c.errs[e.key] == nil && !unsettled && !p.waits(e.key) {
				e.setState(Synced, nil)
			}
		}
	}
	if len(c.unsettled) == 0 {
		p.noteSync()
	}
}

// schedule says when each troubled name is planned again. Names that failed
// together get the same jitter, and so share their next batch. If there was no
// answer that the client could bisect on, they go on in two halves.
func (p *pass) schedule(c *conclusion) {
	now, random, other := time.Now(), rand.Float64(), rand.Float64()
	for name := range p.names {
		if c.unexplained {
			random, other = other, random
		}
		t, v := p.troubles[name], c.verdicts[name]
		waiting := t != nil && len(t.failing) > 0 && !p.retrying
		if v == nil {
			if _, unreached := c.unreached[name]; !waiting && !unreached {
				delete(p.troubles, name)
			}
			continue
		}
		if t == nil {
			t = &trouble{}
			p.troubles[name] = t
		}
		if waiting {
			for key := range t.failing {
				v.failing[key] = struct{}{}
			}
		}
		t.failing, t.version = v.failing, p.version
		if v.conflicted {
			t.conflicts++
			p.again[name] = struct{}{}
		}
		switch {
		case waiting:
		case v.held || len(v.failing) > 0:
			t.failures++
			p.retryAt(t, now.Add(max(p.backoff(t.failures, random), v.revertedWait)))
		default:
			t.due = time.Time{}
		}
	}
}
