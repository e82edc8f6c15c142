package rfc2136_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/rfc2136"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

// distant returns a client whose every request takes 5 ms more, and its count of writes.
func (s *served) distant() (*provider.Client, *atomic.Int32) {
	slow := s.with("example.com", s.server.Key(), rfc2136.Options{Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		<-time.After(5 * time.Millisecond)
		return s.server.Dial(ctx, network, address)
	}})
	var writes atomic.Int32
	client, err := provider.NewClient(slow.backend, rfc2136.NewLimiter(), &provider.Options{OnRequest: func(e provider.RequestEvent) {
		if e.Kind == provider.WriteRequest {
			writes.Add(1)
		}
	}})
	require.NoError(s.t, err)
	return client, &writes
}

func concurrently(n int, do func(int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { do(i) })
	}
	wg.Wait()
}

func TestManyCallersShareMessages(t *testing.T) {
	others := lines(2000, "other%d A 192.0.2.1")
	s := serve(t, rfc2136test.BIND, &rfc2136test.Options{Records: others, LargeSets: true})
	for _, names := range []int{300, 150, 1} {
		client, writes := s.distant()
		concurrently(300, func(n int) {
			token := changeset.Must(changeset.Text(fmt.Sprintf("_acme-challenge.h%d.example.com", n%names), 60, fmt.Sprintf("%043d", n)))
			assert.NoError(t, client.AddValues(t.Context(), token, changeset.Policy{}, &provider.ApplyOptions{Propagation: time.Minute}))
			assert.NoError(t, client.RemoveValues(t.Context(), token, changeset.Policy{}, nil))
		})
		t.Logf("%d names: %d writes", names, writes.Load())
		assert.LessOrEqual(t, writes.Load(), int32(20), "%d names", names)
		s.requireZone(others)
	}
}

func TestSixtyCallersRaceForSixKeys(t *testing.T) {
	s := serve(t, rfc2136test.BIND, nil)
	client, _ := s.distant()
	var mu sync.Mutex
	var won []string
	concurrently(60, func(n int) {
		set := changeset.Must(changeset.New(fmt.Sprintf("h%d.example.com", n%6), changeset.A, 300, fmt.Sprint("192.0.2.", n)))
		plan, err := changeset.Diff(zone, nil, []changeset.RRSet{set}, changeset.Policy{})
		if !assert.NoError(t, err) { //nolint:testifylint // this is not the test's goroutine
			return
		}
		if _, err = client.Apply(t.Context(), plan, nil); !errors.Is(err, provider.ErrConflict) {
			assert.NoError(t, err)
			mu.Lock()
			defer mu.Unlock()
			won = append(won, fmt.Sprintf("h%d A 192.0.2.%d", n%6, n))
		}
	})
	require.Len(t, won, 6)
	s.requireZone(strings.Join(won, "\n"))
}
