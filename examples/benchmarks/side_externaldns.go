package main

import (
	"context"
	"io"

	"github.com/sirupsen/logrus"
	"sigs.k8s.io/external-dns/endpoint"
	"sigs.k8s.io/external-dns/pkg/apis/externaldns"
	"sigs.k8s.io/external-dns/plan"
	"sigs.k8s.io/external-dns/provider/aws"
	"sigs.k8s.io/external-dns/registry/txt"
)

// syncExternalDNSAs uses no TXT registry if the owner is empty.
func syncExternalDNSAs(owner string) syncer {
	return func(ctx context.Context, _ string, want []record) error { return syncExternalDNS(ctx, want, owner) }
}

// syncExternalDNS is one pass of external-dns' controller.
func syncExternalDNS(ctx context.Context, want []record, owner string) error {
	logrus.SetOutput(io.Discard)
	logrus.SetLevel(logrus.FatalLevel)

	// Parsing flags is what gives the batch limits their documented defaults.
	cfg := externaldns.NewConfig()
	err := cfg.ParseFlags([]string{
		"--provider=aws", "--source=empty", "--aws-batch-change-interval=0s", "--aws-zones-cache-duration=1h",
	})
	if err != nil {
		return err
	}
	route53, err := aws.New(ctx, cfg, endpoint.NewDomainFilter([]string{zoneName}))
	if err != nil {
		return err
	}
	var provider recordStore = route53
	if cfg.TXTOwnerID = owner; owner != "" {
		if provider, err = txt.New(cfg, route53); err != nil {
			return err
		}
	}
	current, err := provider.Records(ctx)
	if err != nil {
		return err
	}
	desired, err := provider.AdjustEndpoints(endpoints(want))
	if err != nil {
		return err
	}
	changes := calculate(current, desired, owner)
	if !changes.HasChanges() {
		return nil
	}
	return provider.ApplyChanges(ctx, changes)
}

// A recordStore is what a provider and a registry have in common.
type recordStore interface {
	Records(context.Context) ([]*endpoint.Endpoint, error)
	AdjustEndpoints([]*endpoint.Endpoint) ([]*endpoint.Endpoint, error)
	ApplyChanges(context.Context, *plan.Changes) error
}

func endpoints(records []record) []*endpoint.Endpoint {
	all := make([]*endpoint.Endpoint, len(records))
	for i, r := range records {
		all[i] = endpoint.NewEndpointWithTTL(r.name, r.rtype, ttl, r.values...)
	}
	return all
}

// calculate sets no domain filter, which spares external-dns a check of every
// name that its controller, and this library, do make.
func calculate(current, desired []*endpoint.Endpoint, owner string) *plan.Changes {
	p := plan.Plan{
		Current:        current,
		Desired:        desired,
		OwnerID:        owner,
		Policies:       []plan.Policy{&plan.SyncPolicy{}},
		ManagedRecords: []string{endpoint.RecordTypeA, endpoint.RecordTypeAAAA, endpoint.RecordTypeCNAME, endpoint.RecordTypeTXT},
	}
	return p.Calculate().Changes
}

func calculateAndCheck(current, desired []*endpoint.Endpoint, changed int) error {
	changes := calculate(current, desired, "")
	return checkChanges(len(changes.Create)+len(changes.UpdateNew)+len(changes.Delete), changed)
}
