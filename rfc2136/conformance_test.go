package rfc2136_test

import (
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
	"github.com/dnsbatch/dnsbatch/rfc2136"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

func TestConformance(t *testing.T) {
	if testing.Short() {
		t.Skip("it is long")
	}
	// Signers and PowerDNS take many seconds over a message of the full 64 KiB.
	const full, small = 0, 4096
	tests := []struct {
		name   string
		kind   rfc2136test.Kind
		signed bool
		size   int
	}{
		{"Embedded", rfc2136test.Embedded, false, full},
		{"BIND", rfc2136test.BIND, false, full},
		{"SignedBIND", rfc2136test.BIND, true, small},
		{"Knot", rfc2136test.Knot, false, full},
		{"SignedKnot", rfc2136test.Knot, true, small},
		{"PowerDNS", rfc2136test.PowerDNS, false, small},
		{"SignedPowerDNS", rfc2136test.PowerDNS, true, small},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			server := conformanceServer(t, test.kind, test.signed)
			key, err := rfc2136.ParseKey(server.Key())
			require.NoError(t, err)

			providertest.Run(t, func(t *testing.T) provider.Backend {
				backend, err := rfc2136.New(server.Addr(), server.Zone(), &rfc2136.Options{Key: key, MaxMessageSize: test.size})
				require.NoError(t, err)
				return backend
			}, &providertest.Options{Limiter: rfc2136.NewLimiter()})
		})
	}
}

// conformanceServer serves a zone that is in use, with a wildcard that covers
// the suite's names.
func conformanceServer(t *testing.T, kind rfc2136test.Kind, signed bool) *rfc2136test.Server {
	t.Helper()
	server, err := rfc2136test.Start(t.Context(), kind, &rfc2136test.Options{Signed: signed, Records: "www A 192.0.2.1\n* A 192.0.2.2\n"})
	if errors.Is(err, rfc2136test.ErrNotInstalled) && os.Getenv("DNSBATCH_REQUIRE_TOOLS") == "" {
		t.Skip(err)
	}
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	return server
}
