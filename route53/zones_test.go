package route53_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

func TestListZones(t *testing.T) {
	server := route53test.New(nil)
	for i := range 250 {
		server.CreateZone(fmt.Sprintf("z%d.example.org", i), nil)
	}
	server.CreateZone("notexample.com", nil)
	server.CreateZone("sub.example.com", nil)
	server.CreateZone("example.com", nil)
	privateID := server.CreateZone("example.com", &route53test.ZoneOptions{Private: true})
	list := func(visibility route53.Visibility, domains ...string) (found []string) {
		backends, err := route53.ListZones(t.Context(), server.Client(), &route53.Options{Visibility: visibility}, domains...)
		require.NoError(t, err)
		for _, b := range backends {
			found = append(found, fmt.Sprint(b.Info().Zone, " ", b.Visibility()))
		}
		return found
	}

	assert.Len(t, list(""), 254)
	assert.Equal(t, map[route53test.Action]int{route53test.ListHostedZones: 3}, server.Counts().Requests)
	assert.Equal(t, []string{"example.com. public", "sub.example.com. public"}, list(route53.Public, "Example.com"))
	assert.Equal(t, []string{"sub.example.com. public", "z7.example.org. public"}, list("", "z7.example.org.", "sub.example.com"))
	assert.Empty(t, list(route53.Private, "example.org"))

	private, err := route53.ListZones(t.Context(), server.Client(), &route53.Options{Visibility: route53.Private})
	require.NoError(t, err)
	require.Len(t, private, 1)
	client, err := provider.NewClient(private[0], route53.NewLimiter(), nil)
	require.NoError(t, err)
	plan, err := client.Plan(t.Context(), []changeset.RRSet{a("www")}, changeset.Policy{})
	require.NoError(t, err)
	_, err = client.Apply(t.Context(), plan, nil)
	require.NoError(t, err)
	assert.Len(t, server.Sets(privateID), 3)
}

func TestListZonesGivesAllOrNone(t *testing.T) {
	server, requests := route53test.New(nil), 0
	for i := range 150 {
		server.CreateZone(fmt.Sprintf("z%d.example.org", i), nil)
	}
	server.Intercept(func(context.Context, route53test.Request) *route53test.Fault {
		requests++
		if requests == 1 {
			return nil
		}
		return &route53test.Fault{Code: "AccessDenied"}
	})
	backends, err := route53.ListZones(t.Context(), server.Client(), nil)
	require.ErrorContains(t, err, "AccessDenied")
	assert.Empty(t, backends)

	_, err = route53.ListZones(t.Context(), server.Client(), nil, "a..b")
	require.ErrorContains(t, err, `"a..b"`)
	_, err = route53.ListZones(t.Context(), server.Client(), &route53.Options{ZoneID: "Z1"})
	require.ErrorContains(t, err, "ZoneID")
}
