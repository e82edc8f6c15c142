package libdnsprovider

// libdns asks a provider to keep its retries to seconds, as its callers have their own. A client
// goes on for minutes while it is throttled.

import (
	"context"
	"time"

	"github.com/dnsbatch/dnsbatch/provider"
)

const (
	patience = 10 * time.Second
	// maxOpening is longer, as there is no client yet to tell a failure from a wait for the limiter.
	maxOpening = 30 * time.Second
)

// patiently returns a context that ends once all of the client's requests have failed for that
// long. A call that only waits, for the limiter or for propagation, goes on.
func patiently(ctx context.Context, client *provider.Client) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		for wait := patience; wait > 0; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(wait):
			}
			wait = patience
			if health := client.Health(); health.Err != nil {
				wait -= time.Since(health.FailingSince)
			}
		}
	}()
	return ctx, cancel
}
