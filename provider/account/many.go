package account

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

const (
	// maxWorking is enough to keep a limiter busy, and bounds the listings that are in memory.
	maxWorking = 16
	// maxWaiting stays below the TCP connections that a DNS server allows by default.
	maxWaiting = 64
)

// An Outcome is what became of one zone in a call on many.
type Outcome struct {
	// Zone is its name. Client is nil if it could not be opened.
	Zone   changeset.Name
	Client *provider.Client
	// Plan is the one that was made or applied, and Report is that of Apply.
	Plan   changeset.Changeset
	Report provider.Report
	// Err is the error of the client's call.
	Err error
}

// RunOptions adjusts the calls on many zones. Nil, and each zero field, means the default.
type RunOptions struct {
	// Apply is for every zone. Its Propagation is one wait for all of them, after the last write.
	// Its functions may be called for several zones at once.
	Apply provider.ApplyOptions
	// Progress is called as zones finish, one call at a time.
	Progress func(done, total int)
}

// Each opens the zones, and calls do for several at once, with the zone's position. It returns an
// outcome for each, in that order. A failure in one zone stops no other.
//
// The error is for a mistake that stops the run before do is called at all: a zone that is
// named twice, does not exist or has twins, or an account that cannot be listed.
func (a *Account) Each(ctx context.Context, zones []changeset.Name, o *RunOptions, do func(i int, zone *Outcome) error) ([]Outcome, error) {
	outcomes, err := a.openAll(ctx, zones)
	if err != nil {
		return nil, err
	}
	work(outcomes, o, do)
	return outcomes, nil
}

func work(outcomes []Outcome, o *RunOptions, do func(i int, zone *Outcome) error) {
	var mu sync.Mutex
	done := 0
	sideBySide(len(outcomes), maxWorking, func(i int) {
		if zone := &outcomes[i]; zone.Err == nil {
			zone.Err = do(i, zone)
		}
		mu.Lock()
		defer mu.Unlock()
		if done++; o != nil && o.Progress != nil {
			o.Progress(done, len(outcomes))
		}
	})
}

func (a *Account) openAll(ctx context.Context, zones []changeset.Name) ([]Outcome, error) {
	isNamed := map[changeset.Name]bool{}
	for _, zone := range zones {
		if isNamed[zone] {
			return nil, fmt.Errorf("the zone %s is given twice", zone)
		}
		isNamed[zone] = true
	}
	if a.directory.List != nil && len(zones) > 0 {
		if _, err := a.byName(ctx, maxAge); err != nil {
			return nil, err
		}
	}
	outcomes, mistakes := make([]Outcome, len(zones)), make([]error, len(zones))
	sideBySide(len(zones), len(zones), func(i int) {
		client, err := a.Open(ctx, zones[i])
		outcomes[i] = Outcome{Zone: zones[i], Client: client, Err: err}
		if errors.Is(err, provider.ErrNoZone) || errors.Is(err, ErrTwins) {
			mistakes[i] = err
		}
	})
	return outcomes, errors.Join(mistakes...)
}

// sideBySide calls do for 0 to n-1, with at most that many at once.
func sideBySide(n, atOnce int, do func(i int)) {
	var running sync.WaitGroup
	places := make(chan struct{}, atOnce)
	for i := range n {
		places <- struct{}{}
		running.Go(func() {
			defer func() { <-places }()
			do(i)
		})
	}
	running.Wait()
}

// Desired is what one zone is to have, as [provider.Client.Plan] takes it.
type Desired struct {
	// Zone is the zone's own name.
	Zone changeset.Name
	// Sets and Policy are for that zone alone. Each zone has its own delete guard.
	Sets   []changeset.RRSet
	Policy changeset.Policy
}

// Plan plans [Account.Each] of the zones. It does not look at the account's other zones.
func (a *Account) Plan(ctx context.Context, desired []Desired, o *RunOptions) ([]Outcome, error) {
	zones := make([]changeset.Name, len(desired))
	for i, d := range desired {
		zones[i] = d.Zone
	}
	return a.Each(ctx, zones, o, func(i int, zone *Outcome) (err error) {
		zone.Plan, err = zone.Client.Plan(ctx, desired[i].Sets, desired[i].Policy)
		return err
	})
}

// PlanUndo plans the way back for [Account.Each] of a run's zones.
func (a *Account) PlanUndo(ctx context.Context, run Run, o *RunOptions) ([]Outcome, error) {
	return a.Each(ctx, run.names(), o, func(i int, zone *Outcome) (err error) {
		zone.Plan, err = zone.Client.PlanUndo(ctx, run.Zones[i])
		return err
	})
}

// Check opens [Account.Each] of a run's zones, and fails too if a plan was made for another zone
// of that name. The outcomes have the plans, and an error for each zone that has none. It reads no zone.
func (a *Account) Check(ctx context.Context, run Run) ([]Outcome, error) {
	outcomes, err := a.openAll(ctx, run.names())
	for i := range outcomes {
		outcomes[i].Plan = run.Zones[i].Plan
		if client := outcomes[i].Client; client != nil {
			err = errors.Join(err, client.Check(run.Zones[i].Plan))
		}
	}
	if err != nil {
		return nil, err
	}
	for _, failure := range run.Unplanned {
		outcomes = append(outcomes, Outcome{Zone: failure.Zone, Err: errors.New("it is not in the saved plan, after: " + failure.Error)})
	}
	return outcomes, nil
}

// Apply applies the plans among outcomes side by side, and returns the outcomes with their reports.
// A zone that has an error already keeps it, and its keys are skipped.
func Apply(ctx context.Context, planned []Outcome, o *RunOptions) []Outcome {
	options := *cmp.Or(o, &RunOptions{})
	writing, outcomes := options.Apply, slices.Clone(planned)
	writing.Propagation = 0
	work(outcomes, o, func(_ int, zone *Outcome) (err error) {
		zone.Report, err = zone.Client.Apply(ctx, zone.Plan, &writing)
		return err
	})
	for i, zone := range planned {
		if zone.Err != nil {
			outcomes[i].Report.Results = skipAll(zone.Plan, zone.Err)
		}
	}
	if limit := options.Apply.Propagation; limit > 0 {
		awaitAll(ctx, outcomes, limit)
	}
	return outcomes
}

func awaitAll(ctx context.Context, outcomes []Outcome, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	sideBySide(len(outcomes), maxWaiting, func(i int) {
		zone := &outcomes[i]
		if zone.Err != nil && zone.Report.Count(provider.Applied) == 0 {
			return
		}
		_, err := zone.Client.Apply(ctx, changeset.Changeset{}, &provider.ApplyOptions{Propagation: limit})
		if err != nil && !errors.Is(err, provider.ErrNotPropagated) {
			err = fmt.Errorf("%w: %w", provider.ErrNotPropagated, err)
		}
		zone.Err = errors.Join(zone.Err, err)
	})
}

func skipAll(plan changeset.Changeset, why error) []provider.Result {
	results := provider.Journal{Plan: plan}.AssumeApplied().Results
	for i := range results {
		results[i].Status, results[i].Err = provider.Skipped, why
	}
	return results
}
