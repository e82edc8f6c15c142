package route53_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/route53"
)

func startMoto(t *testing.T) *sdk.Client {
	path, err := exec.LookPath("moto_server")
	if err != nil {
		require.Empty(t, os.Getenv("DNSBATCH_REQUIRE_TOOLS"), "moto_server is missing")
		t.Skip("moto_server is not on PATH: install moto, for example from conda-forge")
	}
	// moto is slow to start, and meanwhile any connection could take a port that
	// the kernel handed out. These are below its range.
	listener, err := net.Listen("tcp", "127.0.0.1:19000")
	for port := 19001; err != nil && port < 19100; port++ {
		listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	}
	require.NoError(t, err)
	address := listener.Addr().String()
	require.NoError(t, listener.Close())
	host, port, err := net.SplitHostPort(address)
	require.NoError(t, err)

	ctx, stop := context.WithCancel(t.Context())
	moto := exec.CommandContext(ctx, path, "-H", host, "-p", port)
	require.NoError(t, moto.Start())
	t.Cleanup(func() {
		stop()
		_ = moto.Wait() // it reports that it was killed
	})
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	}, 2*time.Minute, 50*time.Millisecond)
	return sdk.New(sdk.Options{
		Region: "us-east-1", BaseEndpoint: new("http://" + address),
		Credentials: credentials.NewStaticCredentialsProvider("dummy", "dummy", ""),
	})
}

// TestMoto checks the wire format against code that we did not write. moto is
// no reference for semantics, so the test stays with what it gets right.
func TestMoto(t *testing.T) {
	if testing.Short() {
		t.Skip("it is long")
	}
	api := startMoto(t)
	_, err := api.CreateHostedZone(t.Context(), &sdk.CreateHostedZoneInput{Name: new("example.com."), CallerReference: new("test")})
	require.NoError(t, err)
	backend, err := route53.Open(t.Context(), api, "example.com", nil)
	require.NoError(t, err)
	client, err := provider.NewClient(backend, &provider.Limiter{}, nil)
	require.NoError(t, err)
	h := &hosted{Client: client, t: t}

	converge := func(desired []changeset.RRSet, p changeset.Policy, requests int) {
		t.Helper()
		report, err := h.Apply(t.Context(), h.plan(desired, p), &provider.ApplyOptions{Propagation: time.Minute})
		require.NoError(t, err)
		assert.Equal(t, requests, report.Requests)
		assert.Empty(t, h.plan(desired, p).String())
	}
	samples := func(address string) []changeset.RRSet {
		return []changeset.RRSet{
			record("*.www", changeset.A, address, "192.0.2.200"), text("t", `é "quoted" `+address),
			record("mail", changeset.MX, "10 mx.example.net"), aliasTo("alias", "h1"),
			routed(record("w", changeset.A, address), "blue", route53.Weighted(5)),
		}
	}
	converge(append(each(1100, a), samples("192.0.2.1")...), force, 2)
	converge(append(each(1100, a), samples("192.0.2.2")...), force, 1)
	converge(append(each(1100, a), samples("192.0.2.3")...), changeset.Policy{Overwrite: true}, 1)
	converge(samples("192.0.2.3")[:3], force, 2)
}
