package main

import (
	"context"
	"io"

	"github.com/sirupsen/logrus"
	"sigs.k8s.io/external-dns/endpoint"
	"sigs.k8s.io/external-dns/pkg/apis/externaldns"
	"sigs.k8s.io/external-dns/plan"
	"sigs.k8s.io/external-dns/provider/aws"
)

// syncExternalDNS is one pass of external-dns' controller without its TXT
// registry, as the workloads have no owner.
func syncExternalDNS(ctx context.Context, _ string, want []record) error {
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
	provider, err := aws.New(ctx, cfg, endpoint.NewDomainFilter([]string{zoneName}))
	if err != nil {
		return err
	}
	current, err := provider.Records(ctx)
	if err != nil {
		return err
	}
	desired, err := provider.AdjustEndpoints(endpoints(want))
	if err != nil {
		return err
	}
	changes := calculate(current, desired)
	if !changes.HasChanges() {
		return nil
	}
	return provider.ApplyChanges(ctx, changes)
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
func calculate(current, desired []*endpoint.Endpoint) *plan.Changes {
	p := plan.Plan{
		Current:        current,
		Desired:        desired,
		Policies:       []plan.Policy{&plan.SyncPolicy{}},
		ManagedRecords: []string{endpoint.RecordTypeA, endpoint.RecordTypeAAAA, endpoint.RecordTypeCNAME, endpoint.RecordTypeTXT},
	}
	return p.Calculate().Changes
}

func calculateAndCheck(current, desired []*endpoint.Endpoint, changed int) error {
	changes := calculate(current, desired)
	return checkChanges(len(changes.Create)+len(changes.UpdateNew)+len(changes.Delete), changed)
}
