package main

import (
	"context"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/examples/internal/target"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

func dnsSite(t *testing.T, address string, flags ...string) site {
	return site{t, append([]string{"--zone", "example.com", "--provider", "rfc2136", "--server", address}, flags...)}
}

func TestWaitingForASecondary(t *testing.T) {
	s, server := startDNS(t, rfc2136test.Embedded, nil)
	secondary, err := server.StartSecondary(t.Context(), nil)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, secondary.Close()) })
	s.pipe(hosts(1), "apply - --wait", "--secondary", secondary.Addr()).is(t, 0, "1 applied", "waiting up to 10m")

	secondary.Hold()
	s.pipe(hosts(2), "apply - --wait --wait-timeout 2s", "--secondary", secondary.Addr()).is(t, 1, "1 applied", secondary.Addr())
}

func TestWaitingAloneAsksForTheApexNS(t *testing.T) {
	s, server := startDNS(t, rfc2136test.Embedded, nil)
	var queries atomic.Int32
	server.Intercept(func(_ context.Context, r rfc2136test.Request) rfc2136test.Fault {
		// The third is for the NS set, and no answer keeps the test from any other host.
		return rfc2136test.Fault{Ignore: r.Op == rfc2136test.Query && queries.Add(1) >= 3}
	})
	s.pipe(hosts(1), "apply - --wait").is(t, 1, "1 applied", "gives no NS set")
}

func TestWaitTimeoutOnRoute53(t *testing.T) {
	s, _ := startRoute53(t, &route53test.Options{PropagationDelay: time.Hour})
	s.pipe(hosts(1), "apply - --wait --wait-timeout 10ms").is(t, 1, "1 applied", "propagation not confirmed")
}

func TestASavedPlanAndViews(t *testing.T) {
	inside, server := startDNS(t, rfc2136test.BIND, &rfc2136test.Options{OtherView: true})
	outside := dnsSite(t, server.Addr(), "--tsig-key", tempFile(t, "outside.key", server.OtherView().Key()))
	plan := filepath.Join(t.TempDir(), "plan")

	inside.pipe(hosts(1), "plan - --view inside", "--out", plan).is(t, 0)
	outside.run("apply --view outside", "--plan", plan).is(t, 1, "view inside")
	outside.run("apply", "--plan", plan).is(t, 1, "view inside")
	assert.NotContains(t, outside.run("export").is(t, 0).out, "h1")
	assert.Empty(t, inside.run("apply --view inside --no-journal", "--plan", plan).is(t, 0, "1 applied").err)

	inside.pipe(hosts(2), "plan -", "--out", plan).is(t, 0)
	outside.run("apply", "--plan", plan).is(t, 1, "may reach another view", `"test-key."`, `"other-test-key."`, "the same --view")
	assert.NotContains(t, outside.run("export").is(t, 0).out, "h2")
	assert.Empty(t, inside.run("apply --no-journal", "--plan", plan).is(t, 0, "1 applied").err)

	// The label is the user's word that two keys reach one view.
	inside.pipe("h3 60 A 192.0.2.1\n", "plan - --view both", "--out", plan).is(t, 0)
	outside.run("apply --view both", "--plan", plan).is(t, 0, "1 applied")
}

func TestAPlanOfVersion1StillApplies(t *testing.T) {
	s, server := startDNS(t, rfc2136test.Embedded, nil)
	plan := `{"version": 1, "zone": "example.com.", "zoneId": "rfc2136:` + server.Addr() + `", "held": [], "groups": [{"changes": [
		{"action": "upsert", "new": {"name": "h.example.com.", "type": "A", "ttl": 60, "values": ["192.0.2.1"]}, "conditional": true}]}]}`
	assert.Empty(t, s.pipe(plan, "apply --no-journal --plan -").is(t, 0, "1 applied").err)
}

func TestTransports(t *testing.T) {
	_, server := startDNS(t, rfc2136test.BIND, &rfc2136test.Options{TLS: true, AllowUnsigned: true})
	t.Setenv(target.KeyVariable, "hmac-sha256:unknown:AAAA") // which --no-tsig overrides
	dnsSite(t, server.Addr(), "--no-tsig").pipe(hosts(1), "apply -").is(t, 0, "1 applied")

	address, certificate := server.TLS()
	overTLS := dnsSite(t, address, "--tls", "--tsig-key", tempFile(t, "key", server.Key()))
	overTLS.pipe(hosts(2), "apply -", "--tls-ca", tempFile(t, "ca.pem", certificate)).is(t, 0, "1 applied")
	overTLS.run("export").is(t, 1, "certificate")
}
