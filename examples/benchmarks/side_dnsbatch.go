package main

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/config"
	sdk "github.com/aws/aws-sdk-go-v2/service/route53"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

// syncDNSBatchAs uses no markers if the owner is empty.
func syncDNSBatchAs(owner string) syncer {
	return func(ctx context.Context, zoneID string, want []record) error {
		client, err := openClient(ctx, zoneID)
		if err != nil {
			return err
		}
		policy := pruning()
		policy.Owner = owner
		return converge(ctx, client, want, policy)
	}
}

func converge(ctx context.Context, client *provider.Client, want []record, p changeset.Policy) error {
	desired, err := rrsets(want)
	if err != nil {
		return err
	}
	plan, err := client.Plan(ctx, desired, p)
	if err != nil {
		return err
	}
	_, err = client.Apply(ctx, plan, nil)
	return err
}

func openClient(ctx context.Context, zoneID string) (*provider.Client, error) {
	cfg, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return nil, err
	}
	unlimited := &provider.Limiter{}
	backend, err := route53.Open(ctx, sdk.NewFromConfig(cfg), zoneName, &route53.Options{ZoneID: zoneID, Limiter: unlimited})
	if err != nil {
		return nil, err
	}
	return provider.NewClient(backend, unlimited, nil)
}

func ourEditor(ctx context.Context, zoneID string) (tokenEditor, error) {
	client, err := openClient(ctx, zoneID)
	return tokenEditor{
		add: func(ctx context.Context, name, token string) error {
			return client.AddValues(ctx, changeset.Must(changeset.Text(name, ttl, token)), changeset.Policy{}, nil)
		},
		remove: func(ctx context.Context, name, token string) error {
			return client.RemoveValues(ctx, changeset.Must(changeset.Text(name, ttl, token)), changeset.Policy{}, nil)
		},
	}, err
}

func pruning() changeset.Policy { return changeset.Policy{Prune: &changeset.Prune{}} }

func rrsets(records []record) ([]changeset.RRSet, error) {
	sets := make([]changeset.RRSet, len(records))
	for i, r := range records {
		t, err := changeset.ParseType(r.rtype)
		if err != nil {
			return nil, err
		}
		if sets[i], err = changeset.New(r.name, t, ttl, r.values...); err != nil {
			return nil, err
		}
	}
	return sets, nil
}

// route53Rules returns the checks and the cost model of the real backend.
func route53Rules(ctx context.Context) (changeset.Rules, error) {
	server := route53test.New(nil)
	server.CreateZone(zoneName, nil)
	backend, err := route53.Open(ctx, server.Client(), zoneName, nil)
	if err != nil {
		return changeset.Rules{}, err
	}
	return backend.Info().Rules, nil
}

// A planning is the planner's input, with the number of changes it must find.
type planning struct {
	current, desired []changeset.RRSet
	policy           changeset.Policy
	changes          int
}

func newPlanning(w workload, changes int) (p planning, err error) {
	p = planning{policy: pruning(), changes: changes}
	if p.current, err = rrsets(w.have); err != nil {
		return p, err
	}
	p.desired, err = rrsets(w.want)
	return p, err
}

// ownedBy returns p as it would be had owner created the current sets.
func (p planning) ownedBy(owner string) (planning, error) {
	p.policy.Owner = owner
	creation, err := changeset.Diff(changeset.MustParseName(zoneName), nil, p.current, p.policy)
	if err != nil {
		return p, err
	}
	setsAndMarkers := 2 * len(p.current)
	p.current = make([]changeset.RRSet, 0, setsAndMarkers)
	for _, change := range creation.Changes() {
		p.current = append(p.current, change.New())
	}
	return p, checkChanges(len(p.current), setsAndMarkers)
}

func (p planning) plan() (changeset.Changeset, error) {
	plan, err := changeset.Diff(changeset.MustParseName(zoneName), p.current, p.desired, p.policy)
	if err != nil {
		return plan, err
	}
	return plan, checkChanges(plan.Len(), p.changes)
}

// diff is the planner alone, without a backend's rules.
func (p planning) diff() error {
	_, err := p.plan()
	return err
}

// pack is all that a client computes before its first write.
func (p planning) pack(rules changeset.Rules) error {
	p.policy.Rules = rules
	plan, err := p.plan()
	if err != nil {
		return err
	}
	if _, held := changeset.Split(plan, rules.Sizer, nil); len(held) > 0 {
		return fmt.Errorf("%s fits no request: %w", held[0].Key, held[0].Err)
	}
	return nil
}
