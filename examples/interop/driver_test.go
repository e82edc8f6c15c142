package interop_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"
	"sigs.k8s.io/external-dns/pkg/apis/externaldns"
	"sigs.k8s.io/external-dns/plan"
	"sigs.k8s.io/external-dns/provider"
	"sigs.k8s.io/external-dns/provider/webhook"
	"sigs.k8s.io/external-dns/registry"
	"sigs.k8s.io/external-dns/registry/txt"
)

// A passer makes one pass of external-dns. It fails the test on an error that would have
// ended the program, and reports any other as not done.
type passer func(wanted []*endpoint.Endpoint) outcome

type outcome int

const (
	nothingToDo outcome = iota
	changed
	notDone
)

// flagsFor gives external-dns' flags for the webhook at url.
func flagsFor(url string, more ...string) []string {
	return append([]string{
		"--provider=webhook", "--webhook-provider-url=" + url, "--source=connector", "--policy=sync",
		"--managed-record-types=A", "--managed-record-types=AAAA", "--managed-record-types=CNAME", "--managed-record-types=MX",
		"--managed-record-types=TXT",
	}, more...)
}

// A driver is external-dns' own registry, planner and webhook client. It lacks the
// controller around them, which would bring in every provider and source.
type driver struct {
	t        *testing.T
	config   *externaldns.Config
	registry registry.Registry
}

func newDriver(t *testing.T, flags []string) driver {
	config := externaldns.NewConfig()
	require.NoError(t, config.ParseFlags(flags))
	client, err := webhook.New(t.Context(), config, nil)
	require.NoError(t, err)
	txtRegistry, err := txt.New(config, client)
	require.NoError(t, err)
	return driver{t, config, txtRegistry}
}

func (d driver) plan(wanted []*endpoint.Endpoint) (*plan.Changes, error) {
	current, err := d.registry.Records(d.t.Context())
	if err != nil {
		return nil, err
	}
	desired, err := d.registry.AdjustEndpoints(wanted)
	p := plan.Plan{
		Current: current, Desired: desired, Policies: []plan.Policy{plan.Policies[d.config.Policy]}, OwnerID: d.registry.OwnerID(),
		DomainFilter: endpoint.MatchAllDomainFilters{d.registry.GetDomainFilter()}, ManagedRecords: d.config.ManagedDNSRecordTypes,
	}
	return p.Calculate().Changes, err
}

func (d driver) pass(wanted []*endpoint.Endpoint) outcome {
	changes, err := d.plan(wanted)
	if err == nil && !changes.HasChanges() {
		return nothingToDo
	}
	if err == nil {
		err = d.registry.ApplyChanges(d.t.Context(), changes)
	}
	if errors.Is(err, provider.SoftError) {
		return notDone
	}
	require.NoError(d.t, err, "external-dns would exit")
	return changed
}

// converge makes passes while the webhook is still writing. The one after that must be empty.
func (pass passer) converge(t *testing.T, wanted ...[]*endpoint.Endpoint) {
	t.Helper()
	all := slices.Concat(wanted...)
	result := pass(all)
	require.NotEqual(t, nothingToDo, result)
	for tries := 1; result == notDone; tries++ {
		require.Less(t, tries, 100)
		result = pass(all)
	}
	require.Equal(t, nothingToDo, pass(all), "the second pass")
}

func record(label, recordType string, targets ...string) *endpoint.Endpoint {
	return endpoint.NewEndpoint(strings.TrimPrefix(label+"."+zone, "@."), recordType, targets...)
}

func list(endpoints ...*endpoint.Endpoint) []*endpoint.Endpoint { return endpoints }

func hosts(n int, recordType, target string) (endpoints []*endpoint.Endpoint) {
	for i := range n {
		endpoints = append(endpoints, record(fmt.Sprint("h", i), recordType, target))
	}
	return endpoints
}
