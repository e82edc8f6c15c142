// Package readcount tells a caller how many read requests its calls have cost, with
// their pages and retries. The reconciler paces its failing keys by that.
package readcount

import (
	"context"
	"sync/atomic"
)

type contextKey struct{}

// Into returns a context whose reads are added to count.
func Into(ctx context.Context, count *atomic.Int64) context.Context {
	return context.WithValue(ctx, contextKey{}, count)
}

// Note counts one request that is made under ctx.
func Note(ctx context.Context) {
	if count, ok := ctx.Value(contextKey{}).(*atomic.Int64); ok {
		count.Add(1)
	}
}
