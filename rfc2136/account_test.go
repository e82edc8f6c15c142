package rfc2136_test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/account"
	"github.com/dnsbatch/dnsbatch/rfc2136"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

// accountOf dials only server, unless o has a Dial.
func accountOf(t *testing.T, server *rfc2136test.Server, address string, o rfc2136.AccountOptions) *account.Account {
	t.Helper()
	var err error
	o.Key, err = rfc2136.ParseKey(server.Key())
	require.NoError(t, err)
	if o.Dial == nil {
		o.Dial = server.Dial
	}
	zones, err := rfc2136.NewAccount(address, &o)
	require.NoError(t, err)
	return zones
}

// zoneOf returns the zone's name, or the error's text.
func zoneOf(t *testing.T, zones *account.Account, name string) string {
	t.Helper()
	client, err := zones.Find(t.Context(), changeset.MustParseName(name))
	if err != nil {
		require.ErrorIs(t, err, provider.ErrNoZone)
		return err.Error()
	}
	return "=" + client.Zone().String()
}

func TestZonesAreFoundOnBIND(t *testing.T) {
	server := serve(t, rfc2136test.BIND, &rfc2136test.Options{
		Records: `
www A 192.0.2.1
toapex CNAME @
_acme-challenge.own NS ns.invalid.
_acme-challenge.moved CNAME token.example.net.
*.wild CNAME stranger.example.net.
away NS ns.invalid.
old DNAME example.net.`,
		OtherZones: map[string]string{"_acme-challenge.own.example.com": "", "example.net": "", "lan": ""},
	}).server
	// BIND does not recurse here, so as a resolver it knows only its own zones.
	for _, resolver := range []string{"", server.Addr()} {
		zones := accountOf(t, server, server.Addr(), rfc2136.AccountOptions{Resolver: resolver})
		for name, want := range map[string]string{
			"example.com": "=example.com.", "www.example.com": "=example.com.", "no.such.example.com": "=example.com.",
			"toapex.example.com": "=example.com.", "x.old.example.com": "=example.com.", "printer.lan": "=lan.",
			"_acme-challenge.own.example.com":   "=_acme-challenge.own.example.com.",
			"_acme-challenge.moved.example.com": "=example.com.",
			"_acme-challenge.wild.example.com":  "=example.com.",
			"www.away.example.com":              "away.example.com. is delegated",
			"away.example.com":                  "away.example.com. is delegated",
			"www.example.org":                   "REFUSED",
		} {
			assert.Contains(t, zoneOf(t, zones, name), want, "%s through %q", name, resolver)
		}
		for name, want := range map[string]string{
			"_acme-challenge.moved.example.com": "token.example.net",
			"_acme-challenge.wild.example.com":  "_acme-challenge.wild.example.com",
			"_acme-challenge.own.example.com":   "_acme-challenge.own.example.com",
		} {
			end, err := zones.FollowCNAMEs(t.Context(), changeset.MustParseName(name))
			require.NoError(t, err)
			require.Equal(t, want+".", end.String())
			client, err := zones.Find(t.Context(), end)
			require.NoError(t, err)
			if !strings.Contains(name, "wild") || resolver != "" { // the token would hide the wildcard from the second round
				require.NoError(t, client.AddValues(t.Context(), changeset.Must(changeset.Text(want, 60, "token")), changeset.Policy{}, nil))
			}
		}
		_, err := zones.Open(t.Context(), changeset.MustParseName("www.example.com"))
		require.ErrorIs(t, err, provider.ErrNoZone)
	}
}

func TestAResolverAndThePrimaryThatItNames(t *testing.T) {
	const soa = "@ SOA primary hostmaster 1 3600 600 86400 300\nprimary A 192.0.2.53"
	primary := serve(t, rfc2136test.BIND, &rfc2136test.Options{Records: soa}).server
	resolver := serve(t, rfc2136test.BIND, &rfc2136test.Options{Records: soa, OtherZones: map[string]string{
		"com": "example NS ns.invalid.", "co.uk": "", "example.net": "@ SOA . hostmaster 1 3600 600 86400 300",
	}}).server
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		server := map[string]*rfc2136test.Server{"192.0.2.53:53": primary, "192.0.2.1:53": primary, "192.0.2.2:53": resolver}[address]
		if server == nil {
			return nil, fmt.Errorf("no route to %s", address)
		}
		return server.Dial(ctx, network, address)
	}
	for i, tt := range []struct {
		server, resolver string
		usePrimary       bool
		zoneID           string
	}{
		{"", "192.0.2.2", true, "primary.example.com:53"},
		{"192.0.2.1", "", true, "192.0.2.53:53"},
		{"192.0.2.1", "192.0.2.2", false, "192.0.2.1:53"},
	} {
		zones := accountOf(t, primary, tt.server, rfc2136.AccountOptions{Options: rfc2136.Options{Dial: dial}, Resolver: tt.resolver, UsePrimary: tt.usePrimary})
		token := changeset.Must(changeset.Text("a.example.com", 60, fmt.Sprint(i)))
		client, err := zones.Find(t.Context(), token.Key().Name)
		require.NoError(t, err)
		assert.Equal(t, "rfc2136:"+tt.zoneID, client.Rules().ZoneID)
		require.NoError(t, client.AddValues(t.Context(), token, changeset.Policy{}, nil))
		if tt.resolver != "" {
			assert.Contains(t, zoneOf(t, zones, "www.lapsed.com"), "com., which is a public suffix")
			assert.Contains(t, zoneOf(t, zones, "www.lapsed.co.uk"), "co.uk., which is a public suffix")
		}
		if tt.server == "" {
			_, err = zones.Find(t.Context(), changeset.MustParseName("example.net"))
			require.ErrorContains(t, err, "names no primary")
		}
	}
}

func TestNoClimbingPastATimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := serve(t, rfc2136test.InProcess, nil).server
		var dials atomic.Int64
		zones := accountOf(t, server, server.Addr(), rfc2136.AccountOptions{Options: rfc2136.Options{
			Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
				if dials.Add(1) > 5 {
					return server.Dial(ctx, network, address)
				}
				silent, _ := net.Pipe()
				return silent, nil
			},
		}})
		_, err := zones.Find(t.Context(), changeset.MustParseName("a.b.example.com"))
		require.ErrorContains(t, err, "timeout")
		require.NotErrorIs(t, err, provider.ErrNoZone)
		assert.Equal(t, "=example.com.", zoneOf(t, zones, "a.b.example.com"), "a failure is not kept")
	})
}

func TestNoSuchZoneIsToldFromAWrongKey(t *testing.T) {
	onEveryServer(t, false, rfc2136test.Options{}, func(t *testing.T, s *served) {
		zones := accountOf(t, s.server, s.server.Addr(), rfc2136.AccountOptions{})
		assert.Equal(t, "=example.com.", zoneOf(t, zones, "www.example.com"))
		assert.Contains(t, zoneOf(t, zones, "example.org"), "no such zone")

		// Knot and PowerDNS refuse the transfer of a zone that they lack as they do a key without rights.
		_, err := s.with("example.org", s.server.Key(), rfc2136.Options{}).List(t.Context())
		if !strings.Contains(t.Name(), "Knot") && !strings.Contains(t.Name(), "PowerDNS") {
			require.ErrorIs(t, err, provider.ErrNoZone)
		}
		require.ErrorContains(t, err, "has no zone example.org.")

		other := serve(t, rfc2136test.Embedded, nil).server
		_, err = accountOf(t, other, s.server.Addr(), rfc2136.AccountOptions{Options: rfc2136.Options{Dial: s.server.Dial}}).Find(t.Context(), zone)
		require.ErrorIs(t, err, provider.ErrUnusable)
		require.NotErrorIs(t, err, provider.ErrNoZone)
	})
}
