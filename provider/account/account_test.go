package account_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/account"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

var name = changeset.MustParseName

func accountOn(t *testing.T, server *route53test.Server, o *route53.Options) *account.Account {
	t.Helper()
	zones, err := route53.NewAccount(server.Client(), o, nil)
	require.NoError(t, err)
	return zones
}

func listings(server *route53test.Server) int {
	return server.Counts().Requests[route53test.ListHostedZones]
}

func TestTheClosestZoneIsFound(t *testing.T) {
	server := route53test.New(nil)
	for id, zone := range map[string]string{"Z1": "example.com", "Z2": "eu.example.com", "Z3": "twin.example.com", "Z5": "ample.com"} {
		server.CreateZone(zone, &route53test.ZoneOptions{ID: id})
	}
	server.CreateZone("twin.example.com", &route53test.ZoneOptions{ID: "Z4", Private: true})
	for _, tt := range []struct {
		name    string
		options route53.Options
		want    string
	}{
		{name: "example.com", want: "route53:Z1"},
		{name: "*.a.b.example.com", want: "route53:Z1"},
		{name: "WWW.EU.example.com", want: "route53:Z2"},
		{name: "neu.example.com", want: "route53:Z1"},
		{name: "xample.com", want: "no such zone"},
		{name: "a.twin.example.com", want: "choose by ID or visibility: Z3 (public), Z4 (private)"},
		{"a.twin.example.com", route53.Options{Visibility: route53.Private}, "route53:Z4"},
		{"a.twin.example.com", route53.Options{ZoneID: "/hostedzone/Z3"}, "route53:Z3"},
		{"a.example.com", route53.Options{ZoneID: "Z3"}, "route53:Z1"},
		{"a.example.com", route53.Options{ZoneID: "Z9"}, `no listed zone has the ID "Z9"`},
	} {
		if client, err := accountOn(t, server, &tt.options).Find(t.Context(), name(tt.name)); err != nil {
			require.ErrorContains(t, err, tt.want)
		} else {
			assert.Equal(t, tt.want, client.Rules().ZoneID, tt.name)
		}
	}
	_, err := accountOn(t, server, nil).Open(t.Context(), name("www.example.com"))
	require.ErrorIs(t, err, provider.ErrNoZone)
	_, err = accountOn(t, server, nil).Open(t.Context(), name("twin.example.com"))
	require.ErrorIs(t, err, account.ErrTwins)
}

func TestManyCallersShareOneListing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := route53test.New(nil)
		var ids []string
		for n := range 50 {
			ids = append(ids, server.CreateZone(fmt.Sprintf("z%d.example", n), nil))
		}
		server.Intercept(func(context.Context, route53test.Request) *route53test.Fault {
			<-time.After(100 * time.Millisecond)
			return nil
		})
		zones := accountOn(t, server, nil)
		var callers sync.WaitGroup
		for n := range 300 {
			callers.Go(func() {
				token := changeset.Must(changeset.Text(fmt.Sprintf("_acme-challenge.h%d.z%d.example", n, n%50), 60, "token"))
				if client, err := zones.Find(t.Context(), token.Key().Name); assert.NoError(t, err) {
					assert.NoError(t, client.AddValues(t.Context(), token, changeset.Policy{}, nil))
				}
			})
		}
		callers.Wait()
		assert.Equal(t, 1, listings(server))
		for _, id := range ids {
			assert.Len(t, server.Sets(id), 2+6)
		}
	})
}

func TestTheListingIsRefreshed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := route53test.New(nil)
		zones := accountOn(t, server, nil)
		find := func() *provider.Client {
			client, _ := zones.Find(t.Context(), name("www.eu.example.com"))
			return client
		}
		require.Nil(t, find())
		server.CreateZone("example.com", nil)
		require.Nil(t, find(), "a stream of misses is no stream of listings")
		<-time.After(11 * time.Second)
		parent := find()
		require.Equal(t, "example.com.", parent.Zone().String())

		child := server.CreateZone("eu.example.com", nil)
		require.Same(t, parent, find())
		<-time.After(6 * time.Minute)
		require.Equal(t, "eu.example.com.", find().Zone().String())

		require.NoError(t, server.DeleteZone(child))
		<-time.After(11 * time.Second)
		_, err := find().List(t.Context())
		require.ErrorIs(t, err, provider.ErrNoZone)
		require.Same(t, parent, find())
		assert.Equal(t, 4, listings(server))
	})
}

func TestACallerWhoLeavesFailsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := route53test.New(nil)
		server.CreateZone("example.com", nil)
		server.Intercept(func(ctx context.Context, _ route53test.Request) *route53test.Fault {
			select {
			case <-time.After(5 * time.Second):
			case <-ctx.Done():
			}
			return nil
		})
		zones := accountOn(t, server, nil)
		hasty := func() {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err := zones.Find(ctx, name("example.com"))
			assert.ErrorIs(t, err, context.DeadlineExceeded)
		}
		hasty()
		go hasty()
		synctest.Wait()
		_, err := zones.Find(t.Context(), name("example.com"))
		require.NoError(t, err)
	})
}

func TestCNAMEsAreFollowedWithinTheAccount(t *testing.T) {
	server := route53test.New(nil)
	server.CreateZone("example.com", nil)
	server.CreateZone("eu.example.com", nil)
	zones := accountOn(t, server, nil)
	for from, to := range map[string]string{"a": "b", "b": "c", "*": "a", "loop": "loop.eu", "loop.eu": "loop"} {
		set := changeset.Must(changeset.New(from+".example.com", changeset.CNAME, 60, to+".example.com"))
		client, err := zones.Find(t.Context(), set.Key().Name)
		require.NoError(t, err)
		require.NoError(t, client.AddValues(t.Context(), set, changeset.Policy{}, nil))
	}
	for from, to := range map[string]string{"a": "c", "c": "c", "wild": "wild"} {
		end, failed := zones.FollowCNAMEs(t.Context(), name(from+".example.com"))
		require.NoError(t, failed)
		assert.Equal(t, name(to+".example.com"), end)
	}
	_, err := zones.FollowCNAMEs(t.Context(), name("loop.example.com"))
	require.ErrorContains(t, err, "loop")
}
