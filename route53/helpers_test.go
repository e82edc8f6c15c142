package route53_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

func TestMain(m *testing.M) {
	if err := os.Setenv("AWS_EC2_METADATA_DISABLED", "true"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var (
	zone  = changeset.MustParseName("example.com")
	force = changeset.Policy{Prune: &changeset.Prune{Force: true}}
	must  = changeset.Must
)

func record(name string, t changeset.Type, values ...string) changeset.RRSet {
	return must(changeset.New(name+".example.com", t, 60, values...))
}

func a(name string) changeset.RRSet { return record(name, changeset.A, "192.0.2.1") }

func text(name, raw string) changeset.RRSet {
	return must(changeset.Text(name+".example.com", 60, raw))
}

func aliasTo(name, target string) changeset.RRSet {
	return must(route53.Alias(name+".example.com", changeset.A, route53.AliasTarget{Name: target + ".example.com"}))
}

func routed(set changeset.RRSet, id string, routing route53.Routing) changeset.RRSet {
	return must(route53.Routed(set, id, routing))
}

func withTTL(set changeset.RRSet, ttl uint32) changeset.RRSet {
	spec := set.Spec()
	spec.TTL = ttl
	return must(changeset.FromSpec(spec))
}

func each(n int, makeSet func(name string) changeset.RRSet) []changeset.RRSet {
	sets := make([]changeset.RRSet, n)
	for i := range sets {
		sets[i] = makeSet(fmt.Sprint("h", i))
	}
	return sets
}

func addresses(format string, n int) []string {
	values := make([]string, n)
	for i := range values {
		values[i] = fmt.Sprintf(format, i/200, i%200)
	}
	return values
}

func listed(name string, t types.RRType, values ...string) types.ResourceRecordSet {
	set := types.ResourceRecordSet{Name: new(name + ".example.com."), Type: t, TTL: new(int64(60))}
	for _, value := range values {
		set.ResourceRecords = append(set.ResourceRecords, types.ResourceRecord{Value: &value})
	}
	return set
}

// A hosted zone on the simulator, with a client.
type hosted struct {
	*provider.Client
	t      *testing.T
	server *route53test.Server
	id     string
}

// newHosted has no rate limits on either side.
func newHosted(t *testing.T) *hosted {
	t.Helper()
	return hostOn(t, route53test.New(&route53test.Options{Unthrottled: true}), "example.com", &provider.Limiter{})
}

func hostOn(t *testing.T, server *route53test.Server, name string, limiter *provider.Limiter) *hosted {
	t.Helper()
	h := &hosted{t: t, server: server, id: server.CreateZone(name, &route53test.ZoneOptions{MaxSets: 100_000, AliasTargetCheck: true})}
	backend, err := route53.Open(t.Context(), server.Client(), name, &route53.Options{Limiter: limiter})
	require.NoError(t, err)
	h.Client, err = provider.NewClient(backend, limiter, nil)
	require.NoError(t, err)
	return h
}

func (h *hosted) put(sets ...types.ResourceRecordSet) {
	h.t.Helper()
	require.NoError(h.t, h.server.Put(h.id, sets...))
}

// stored leaves out the SOA and the apex NS.
func (h *hosted) stored() []types.ResourceRecordSet { return h.server.Sets(h.id)[2:] }

func (h *hosted) plan(desired []changeset.RRSet, p changeset.Policy) changeset.Changeset {
	h.t.Helper()
	plan, err := h.Plan(h.t.Context(), desired, p)
	require.NoError(h.t, err)
	return plan
}

// converge requires that desired lands without a rejection and then stays, and
// returns the write requests that it took.
func (h *hosted) converge(desired []changeset.RRSet, p changeset.Policy) int {
	h.t.Helper()
	before, plan := h.server.Counts(), h.plan(desired, p)
	report, err := h.Apply(h.t.Context(), plan, nil)
	require.NoError(h.t, err, "%s", plan)
	after := h.server.Counts()
	require.Equal(h.t, before.Rejected, after.Rejected, "rejected requests")
	require.Equal(h.t, after.Accepted-before.Accepted, report.Requests)
	require.Empty(h.t, h.plan(desired, p).String(), "the second plan")
	return report.Requests
}

func namesIn(sets []types.ResourceRecordSet) map[string]bool {
	names := map[string]bool{}
	for _, set := range sets {
		if !strings.Contains(*set.Name, "._dnsbatch.") {
			names[*set.Name] = true
		}
	}
	return names
}
