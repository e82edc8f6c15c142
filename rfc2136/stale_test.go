package rfc2136_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/rfc2136"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

func TestAPlanDoesNotTrustASecondaryThatIsBehind(t *testing.T) {
	const old = "www A 192.0.2.1\nv6 AAAA 2001:db8::1\n"
	for name, since := range map[string]string{
		"changed": "www A 192.0.2.2\nv6 AAAA 2001:db8::1", "deleted": "v6 AAAA 2001:db8::1", "another type": "www A 192.0.2.1\nv6 AAAA 2001:db8::2",
	} {
		t.Run(name, func(t *testing.T) {
			onVirtualTimeAndBIND(t, func(t *testing.T, primary *served) {
				primary.converge(old, changeset.Policy{})
				r := primary.replicate()
				assert.Zero(t, r.plan(old, changeset.Policy{}).Len(), "a copy that is current")
				r.secondary.Hold()
				primary.converge(since, changeset.Policy{Prune: &changeset.Prune{Force: true}})

				impatient, err := provider.NewClient(r.backend, rfc2136.NewLimiter(), &provider.Options{MaxBusyAttempts: 2})
				require.NoError(t, err)
				_, err = impatient.Plan(t.Context(), parse(t, old), changeset.Policy{})
				require.ErrorContains(t, err, "behind its primary")

				r.secondary.Release()
				patient, err := provider.NewClient(r.backend, rfc2136.NewLimiter(), nil)
				require.NoError(t, err)
				plan, err := patient.Plan(t.Context(), parse(t, old), changeset.Policy{})
				require.NoError(t, err)
				assert.Equal(t, 1, plan.Len())
			})
		})
	}
}

func TestAPlanWorksWhereTheSOAConfirmsNothing(t *testing.T) {
	// PowerDNS stores these as they are spelled here, and then matches no prerequisite for most.
	const zone = `www A 192.0.2.1
link CNAME WWW
@ MX 10 WWW
_sip._tcp SRV 1 1 5060 WWW
ptr PTR WWW
sub NS NS.example.net.
v6 AAAA 2001:0db8:0000:0000:0000:0000:0000:0001
svc HTTPS 1 . alpn="h2,h3" port=443
place LOC 52 22 23.000 N 4 53 32.000 E -2.00m 0.00m 10000m 10m
twins TXT "a"
twins TXT "A"
`
	for name, c := range map[string]struct {
		kind rfc2136test.Kind
		rfc2136test.Options
	}{
		"BIND that signs inline":     {rfc2136test.BIND, rfc2136test.Options{OwnSerial: true}},
		"PowerDNS with SOA-EDIT":     {rfc2136test.PowerDNS, rfc2136test.Options{OwnSerial: true}},
		"BIND, a key that reads":     {rfc2136test.BIND, rfc2136test.Options{DenyUpdate: true}},
		"Knot, a key that reads":     {rfc2136test.Knot, rfc2136test.Options{DenyUpdate: true}},
		"PowerDNS, a key that reads": {rfc2136test.PowerDNS, rfc2136test.Options{DenyUpdate: true}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.Records = zone
			s := serve(t, c.kind, &c.Options)
			assert.Equal(t, changeset.Summary{Create: 1}, s.plan(zone+"new A 192.0.2.2", changeset.Policy{}).Summary())
			if !c.OwnSerial {
				return
			}
			soa, err := s.Get(t.Context(), changeset.Key{Name: s.Zone(), Type: changeset.SOA})
			require.NoError(t, err)
			_, err = s.backend.List(t.Context(), provider.ListRequest{Expect: &provider.State{Sets: []changeset.RRSet{soa}}})
			require.ErrorIs(t, err, provider.ErrConflict, "the server matches the SOA that it serves")
		})
	}
}
