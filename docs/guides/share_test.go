package guides_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
)

func serve(ctx context.Context, client *provider.Client, cluster string, addresses ...string) error {
	www, err := changeset.New("www.example.com", changeset.A, 60, addresses...)
	if err != nil {
		return err
	}
	dns, err := reconcile.New([]*provider.Client{client}, changeset.Policy{Owner: cluster, Share: true}, nil)
	if err != nil {
		return err
	}
	dns.Set("www", www)
	dns.Ready()
	return dns.Start(ctx)
}

func TestOneNameFromSeveralClusters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := zoneWith(t)
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		go func() { assert.NoError(t, serve(ctx, client, "blue", "192.0.2.1")) }()
		require.NoError(t, serve(ctx, client, "green", "192.0.2.2"))
		requireServed := func(addresses ...string) {
			www, err := client.Get(t.Context(), address("www", "192.0.2.1").Key())
			require.NoError(t, err)
			require.Equal(t, addresses, www.Values())
		}
		requireServed("192.0.2.1", "192.0.2.2")
		_, err := client.Purge(t.Context(), "green", nil)
		require.NoError(t, err)
		requireServed("192.0.2.1")
	})
}
