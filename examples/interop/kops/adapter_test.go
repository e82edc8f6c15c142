package kops_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/kops/dns-controller/pkg/dns"
	"k8s.io/kops/dnsprovider/pkg/dnsprovider"

	"github.com/dnsbatch/dnsbatch/examples/interop/kops"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

// startController runs kops' dns-controller with 200 services on that many nodes.
func startController(t *testing.T, server *route53test.Server, nodes int) (scope dns.Scope, stop func()) {
	t.Helper()
	zones, err := route53.NewAccount(server.Client(), nil, nil)
	require.NoError(t, err)
	rules, err := dns.ParseZoneRules([]string{"*"})
	require.NoError(t, err)
	controller, err := dns.NewDNSController([]dnsprovider.Interface{kops.New(t.Context(), zones)}, rules, 5)
	require.NoError(t, err)
	scope, err = controller.CreateScope("cluster")
	require.NoError(t, err)
	for n := range 200 {
		scope.Replace(fmt.Sprint("service", n), []dns.Record{{RecordType: dns.RecordTypeAlias, FQDN: fmt.Sprintf("svc-%d.example.com", n), Value: "nodes"}})
	}
	for n := range nodes {
		addNode(scope, n)
	}
	scope.MarkReady()
	go controller.Run()
	return scope, func() {
		assert.NoError(t, controller.Stop())
		<-time.After(time.Hour) // it notices only after a sleep
	}
}

func addNode(scope dns.Scope, n int) {
	scope.Replace(fmt.Sprint("node", n), []dns.Record{{RecordType: dns.RecordTypeA, FQDN: "nodes", Value: fmt.Sprint("10.0.0.", n), AliasTarget: true}})
}

func TestANewNodeUnder200Services(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := route53test.New(nil)
		id := server.CreateZone("example.com", nil)
		var counted int
		newWrites := func() int {
			<-time.After(10 * time.Minute)
			before := counted
			counted = server.Counts().Requests[route53test.ChangeResourceRecordSets]
			return counted - before
		}
		scope, stop := startController(t, server, 50)
		require.Positive(t, newWrites())

		addNode(scope, 50)
		assert.Equal(t, 23, newWrites(), "the floor: 9 updates of 50 + 51 values fit a request")
		sets := server.Sets(id)[2:]
		require.Len(t, sets, 200)
		for _, set := range sets {
			assert.Len(t, set.ResourceRecords, 51)
		}
		assert.Zero(t, newWrites())

		// After a restart the controller upserts everything.
		stop()
		scope, stop = startController(t, server, 51)
		defer stop()
		assert.Zero(t, newWrites())

		scope.Replace("service0", nil)
		scope.Replace("bad", []dns.Record{{RecordType: dns.RecordTypeA, FQDN: "bad.example.com", Value: "no address"}})
		assert.Equal(t, 1, newWrites(), "a bad record blocks no other, and causes no rewriting")
		assert.Len(t, server.Sets(id), 2+199)
		assert.Zero(t, server.Counts().Rejected)
	})
}
