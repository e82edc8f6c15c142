package libdnsprovider

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/libdns/libdns"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/internal/sched"
)

// SetRecords makes records the only ones of their names and types, and returns them. Those
// of one name and type all get the lowest of their TTLs. A CNAME beside other records is
// an error.
func (p *Provider) SetRecords(ctx context.Context, zone string, records []libdns.Record) ([]libdns.Record, error) {
	origin, err := parseZone(zone)
	if err != nil {
		return nil, err
	}
	sets, err := p.setsOf(origin, records)
	if err != nil || len(sets) == 0 {
		return nil, err
	}
	if len(sets) == 1 {
		// Concurrent calls for one key then go as one write, and do not conflict.
		set := sets[0]
		return p.makeEdit(ctx, origin, edit{key: set.Key(), change: func(changeset.RRSet) (next, reported changeset.RRSet, err error) { return set, set, nil }})
	}
	var clients []*provider.Client
	byClient := map[*provider.Client][]changeset.RRSet{}
	for _, set := range sets {
		client, noZone := p.clientFor(ctx, origin, set.Key())
		if noZone != nil {
			return nil, noZone
		}
		if byClient[client] == nil {
			clients = append(clients, client)
		}
		byClient[client] = append(byClient[client], set)
	}
	var done []libdns.Record
	for _, client := range clients {
		some, failed := p.setInZone(ctx, client, origin, byClient[client])
		done, err = append(done, some...), errors.Join(err, failed)
	}
	return done, err
}

func (p *Provider) setInZone(ctx context.Context, client *provider.Client, origin changeset.Name, sets []changeset.RRSet) ([]libdns.Record, error) {
	limits := sched.Limits{Backoff: sched.Backoff{Min: 50 * time.Millisecond, Max: time.Second}, BusyAttempts: 8}
	isStale := func(r provider.Result) bool {
		return r.Status == provider.Failed && errors.Is(r.Err, provider.ErrConflict)
	}
	for race := (sched.Race{}); ; {
		report, err := p.upsert(ctx, client, sets)
		if slices.ContainsFunc(report.Results, isStale) && race.Lost(err, true, limits) == nil {
			select {
			case <-time.After(race.Wait(limits.Backoff, rand.Float64())):
				continue
			case <-ctx.Done():
			}
		}
		return landed(origin, sets, report, err), err
	}
}

// upsert writes sets in one request, if they fit.
func (p *Provider) upsert(ctx context.Context, client *provider.Client, sets []changeset.RRSet) (provider.Report, error) {
	ctx, stop := patiently(ctx, client)
	defer stop()
	var together, apart changeset.Builder
	for _, set := range sets {
		together.Upsert(set).Together(sets[0].Key(), set.Key())
		apart.Upsert(set)
	}
	plan, err := client.PlanEdits(ctx, &together, policy())
	isTooLarge := func(h changeset.Held) bool {
		return errors.Is(h.Err, changeset.ErrTooLarge) && !errors.Is(h.Err, changeset.ErrUnsupported)
	}
	if slices.ContainsFunc(plan.Held(), isTooLarge) {
		plan, err = client.PlanEdits(ctx, &apart, policy())
	}
	if err != nil {
		return provider.Report{}, err
	}
	return client.Apply(ctx, plan, p.applyOptions())
}

// landed returns the records of the sets that were written, or needed no write.
func landed(zone changeset.Name, sets []changeset.RRSet, report provider.Report, err error) (records []libdns.Record) {
	if err != nil && report.Count(provider.Applied) == 0 && !errors.Is(err, provider.ErrNotPropagated) {
		return nil
	}
	isUndone := map[changeset.Key]bool{}
	for _, result := range report.Results {
		isUndone[result.Key] = result.Status != provider.Applied
	}
	for _, set := range sets {
		if !isUndone[set.Key()] {
			records = append(records, recordsOf(zone, set)...)
		}
	}
	return records
}
