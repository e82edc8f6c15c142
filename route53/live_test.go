//go:build live

package route53_test

import (
	"os"
	"testing"

	"github.com/aws/aws-sdk-go-v2/config"
	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
	"github.com/dnsbatch/dnsbatch/route53"
)

// TestLive runs the conformance suite on a real public hosted zone, with the
// SDK's usual credentials:
//
//	DNSBATCH_LIVE_ROUTE53_ZONE_ID=Z123 go test -tags live -run '^TestLive$' -timeout 30m -v ./route53
//
// It writes up to 1,000 sets at a time, below names that start with
// "dnsbatch-test-", and deletes them again. It uses all of the account's rate
// limits for a few minutes.
func TestLive(t *testing.T) {
	const variable = "DNSBATCH_LIVE_ROUTE53_ZONE_ID"
	id := os.Getenv(variable)
	if id == "" {
		t.Skipf("set %s to the ID of a hosted zone that this test may write to", variable)
	}
	// Route 53 is global, but the SDK wants a region all the same.
	cfg, err := config.LoadDefaultConfig(t.Context(), config.WithDefaultRegion("us-east-1"))
	require.NoError(t, err)
	limiter := route53.NewLimiter()
	backend, err := route53.Open(t.Context(), sdk.NewFromConfig(cfg), "", &route53.Options{ZoneID: id, Limiter: limiter})
	require.NoError(t, err)

	providertest.Run(t, func(*testing.T) provider.Backend { return backend },
		&providertest.Options{Limiter: limiter, Samples: conformanceSamples})
}
