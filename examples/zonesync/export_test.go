package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

const replan = "plan --prune --apex-ns --detailed-exitcode -"

func TestExportPlansClean(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		s.run("apply", sampleZone).is(t, 0)
		s.pipe(hosts(5), "apply --owner me -").is(t, 0)
		for _, line := range []string{"export", "export --json"} {
			export := s.run(line).is(t, 0, "ownership does not go with the records")
			s.pipe(export.out, replan).is(t, 0, "and 2 more: it is an ownership marker")
		}
	})
}

func TestExportOfAliasesAndRouting(t *testing.T) {
	s, _ := startRoute53(t, nil)
	s.run("apply", sampleJSON).is(t, 0)
	got := s.run("export").is(t, 1)
	for _, key := range []string{`api.example.com. A "blue"`, `api.example.com. A "green"`, "*.shop.example.com. A"} {
		assert.Contains(t, got.err, "left out "+key)
		assert.Contains(t, got.out, "; left out "+key)
	}
	assert.Contains(t, got.err, "--json")
	s.pipe(got.out, "plan --detailed-exitcode -").is(t, 0)
	s.pipe(s.run("export --json").is(t, 0).out, replan).is(t, 0)
}

func TestExportOfReadOnlySets(t *testing.T) {
	values := func(value string) []types.ResourceRecord { return []types.ResourceRecord{{Value: &value}} }
	ttl := new(int64(60))
	for name, set := range map[string]types.ResourceRecordSet{
		"traffic policy": {Type: "A", TrafficPolicyInstanceId: new("policy")},
		"unparsed value": {Type: "A", TTL: ttl, ResourceRecords: values("not an address")},
		"unknown policy": {Type: "A", TTL: ttl, ResourceRecords: values("192.0.2.1"), SetIdentifier: new("x")},
		"unknown type":   {Type: "FUTURE", TTL: ttl, ResourceRecords: values("x")},
	} {
		t.Run(name, func(t *testing.T) {
			s, server := startRoute53(t, nil)
			set.Name = new("odd.example.com.")
			require.NoError(t, server.Put(zoneID, set))
			s.pipe(s.run("export").is(t, 0, "note: left out odd.example.com.").out, replan).is(t, 0)
			s.pipe(s.run("export --json").is(t, 0, "odd.example.com.").out, replan).is(t, 0)
		})
	}
}

func TestExportOfTypesThatRoute53Lacks(t *testing.T) {
	s, _ := startDNS(t, rfc2136test.Embedded, &rfc2136test.Options{Records: "a HINFO cpu os\n"})
	s.pipe(s.run("export --json").is(t, 0, "Route 53 does not store it").out, replan).is(t, 0)

	s.pipe(`b TYPE65280 \# 2 abcd`, "apply -").is(t, 0)
	s.pipe(s.run("export").is(t, 0).out, replan).is(t, 0)
	got := s.run("export --json")
	assert.Contains(t, got.err, "b.example.com. TYPE65280")
	s.pipe(got.out, "plan --detailed-exitcode -").is(t, 0)
}

func TestExportOfASignedZone(t *testing.T) {
	s, _ := startDNS(t, rfc2136test.Knot, &rfc2136test.Options{Signed: true})
	s.run("apply", sampleZone).is(t, 0)
	for _, line := range []string{"export", "export --json"} {
		got := s.pipe(s.run(line).is(t, 0).out, replan).is(t, 0, "signer")
		assert.Less(t, strings.Count(got.err, "\n"), 5, "the notes are summarised")
	}
}

func TestMigration(t *testing.T) {
	bind, from := startDNS(t, rfc2136test.BIND, &rfc2136test.Options{Records: readFile(t, sampleZone)})
	knot, to := startDNS(t, rfc2136test.Knot, nil)
	aws, _ := startRoute53(t, nil)

	aws.pipe(bind.run("export").is(t, 0).out, "apply -").is(t, 0, "18 applied")
	export := aws.run("export").is(t, 0).out
	knot.pipe(export, "apply -").is(t, 0, "18 applied")
	_, reloaded := startDNS(t, rfc2136test.BIND, &rfc2136test.Options{Records: export})

	records := func(server *rfc2136test.Server) []string {
		lines, err := server.Records(t.Context())
		require.NoError(t, err)
		return slices.DeleteFunc(lines, func(line string) bool {
			f := strings.Fields(line)
			return f[0] == "example.com." && (f[3] == "SOA" || f[3] == "NS")
		})
	}
	assert.Equal(t, records(from), records(to))
	assert.Equal(t, records(from), records(reloaded))
}
