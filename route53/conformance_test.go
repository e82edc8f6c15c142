package route53_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

func TestConformance(t *testing.T) {
	server := route53test.New(&route53test.Options{Unthrottled: true})
	id := server.CreateZone("example.com", nil)
	before := server.Sets(id)
	limiter := &provider.Limiter{}

	providertest.Run(t, func(t *testing.T) provider.Backend {
		backend, err := route53.Open(t.Context(), server.Client(), "example.com", &route53.Options{Limiter: limiter})
		require.NoError(t, err)
		return backend
	}, &providertest.Options{Limiter: limiter, Samples: conformanceSamples})

	require.Equal(t, before, server.Sets(id), "the suite cleans up")
}

// conformanceSamples needs nothing else in the account, such as a health check.
func conformanceSamples(parent changeset.Name) []changeset.RRSet {
	under := "." + parent.String()
	address := func(label string) changeset.RRSet {
		return changeset.Must(changeset.New(label+under, changeset.A, 60, "192.0.2.1"))
	}
	return []changeset.RRSet{
		address("target"),
		changeset.Must(route53.Alias("alias"+under, changeset.A, route53.AliasTarget{Name: "target" + under})),
		changeset.Must(route53.Routed(address("weighted"), "blue", route53.Weighted(0))),
		changeset.Must(route53.Routed(address("weighted"), "green", route53.Weighted(255))),
		changeset.Must(route53.Routed(address("latency"), "ireland", route53.Latency("eu-west-1"))),
		changeset.Must(route53.Routed(address("multi"), "one", route53.MultiValue())),
	}
}
