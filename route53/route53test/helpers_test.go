package route53test_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

func TestMain(m *testing.M) {
	if err := os.Setenv("AWS_EC2_METADATA_DISABLED", "true"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

const zoneID = "ZTEST"

type (
	rrset   = types.ResourceRecordSet
	sets    = []types.ResourceRecordSet
	changes = []types.Change
)

// fixture is a server with the zone example.com and a client that never retries.
type fixture struct {
	*route53test.Server
	client *route53.Client
}

func noRetries(o *route53.Options) { o.Retryer = aws.NopRetryer{} }

func setUp(t *testing.T, opts *route53test.Options, zone route53test.ZoneOptions, seed ...rrset) fixture {
	t.Helper()
	srv := route53test.New(opts)
	zone.ID = zoneID
	require.Equal(t, zoneID, srv.CreateZone("example.com", &zone))
	require.NoError(t, srv.Put(zoneID, seed...))
	return fixture{srv, srv.Client(noRetries)}
}

func unthrottled(t *testing.T, seed ...rrset) fixture {
	t.Helper()
	return setUp(t, &route53test.Options{Unthrottled: true}, route53test.ZoneOptions{}, seed...)
}

func batchOf(cs changes) *route53.ChangeResourceRecordSetsInput {
	return &route53.ChangeResourceRecordSetsInput{HostedZoneId: new(zoneID), ChangeBatch: &types.ChangeBatch{Changes: cs}}
}

func (f fixture) send(ctx context.Context, cs ...types.Change) error {
	_, err := f.client.ChangeResourceRecordSets(ctx, batchOf(cs))
	return err
}

func (f fixture) getZone(ctx context.Context) error {
	_, err := f.client.GetHostedZone(ctx, &route53.GetHostedZoneInput{Id: new(zoneID)})
	return err
}

// data is the zone without its first two sets, the apex NS and SOA.
func (f fixture) data() sets { return f.Sets(zoneID)[2:] }

// fqdn puts a relative name in the zone; "" is the apex.
func fqdn(name string) string {
	if strings.HasSuffix(name, ".") {
		return name
	}
	return strings.TrimPrefix(name+".example.com.", ".")
}

func plain(name string, typ types.RRType, values ...string) rrset {
	set := rrset{Name: new(fqdn(name)), Type: typ, TTL: new(int64(60))}
	for _, v := range values {
		set.ResourceRecords = append(set.ResourceRecords, types.ResourceRecord{Value: &v})
	}
	return set
}

// addrs is an A set of n addresses.
func addrs(name string, n int) rrset {
	return plain(name, "A", repeat(n, func(i int) string { return fmt.Sprintf("10.0.%d.%d", i/256, i%256) })...)
}

func a(name string) rrset { return addrs(name, 1) }

func cname(name, target string) rrset { return plain(name, "CNAME", fqdn(target)) }

func aliasTo(name, zone, target string) rrset {
	return rrset{Name: new(fqdn(name)), Type: "A", AliasTarget: &types.AliasTarget{HostedZoneId: &zone, DNSName: new(fqdn(target))}}
}

func alias(name, target string) rrset { return aliasTo(name, zoneID, target) }

func with(set rrset, edit func(*rrset)) rrset {
	edit(&set)
	return set
}

func ttl(set rrset, seconds int64) rrset { return with(set, func(s *rrset) { s.TTL = &seconds }) }

func routed(set rrset, id string, edit func(*rrset)) rrset {
	set.SetIdentifier = &id
	return with(set, edit)
}

func weight(set rrset, id string, w int64) rrset {
	return routed(set, id, func(s *rrset) { s.Weight = &w })
}

func region(set rrset, id string, r types.ResourceRecordSetRegion) rrset {
	return routed(set, id, func(s *rrset) { s.Region = r })
}

func multi(set rrset, id string) rrset {
	return routed(set, id, func(s *rrset) { s.MultiValueAnswer = new(true) })
}

func create(set rrset) types.Change { return types.Change{Action: "CREATE", ResourceRecordSet: &set} }
func upsert(set rrset) types.Change { return types.Change{Action: "UPSERT", ResourceRecordSet: &set} }
func remove(set rrset) types.Change { return types.Change{Action: "DELETE", ResourceRecordSet: &set} }

func repeat[T any](n int, item func(int) T) []T {
	out := make([]T, n)
	for i := range out {
		out[i] = item(i)
	}
	return out
}

func hosts(prefix string, n int) sets {
	return repeat(n, func(i int) rrset { return a(fmt.Sprint(prefix, i)) })
}

func each(action func(rrset) types.Change, all sets) changes {
	return repeat(len(all), func(i int) types.Change { return action(all[i]) })
}

// code is the API error code of err, or "" for nil.
func code(t *testing.T, err error) string {
	t.Helper()
	if err == nil {
		return ""
	}
	var api smithy.APIError
	require.ErrorAs(t, err, &api)
	return api.ErrorCode()
}

// batchCase is a batch and a part of its error, which is "" if it is accepted.
type batchCase struct {
	name string
	zone route53test.ZoneOptions
	have sets
	send changes
	want string
}

func runBatches(t *testing.T, wantCode string, cases []batchCase) {
	t.Helper()
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			f := setUp(t, nil, tc.zone, tc.have...)
			f.CreateZone("example.org", &route53test.ZoneOptions{ID: "ZOTHER"})
			require.NoError(t, f.Put("ZOTHER", a("www.example.org.")))
			before := f.Sets(zoneID)
			err := f.send(t.Context(), tc.send...)
			if tc.want == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorContains(t, err, tc.want)
			assert.Equal(t, wantCode, code(t, err))
			assert.Equal(t, before, f.Sets(zoneID), "a rejected batch changes nothing")
		})
	}
}
