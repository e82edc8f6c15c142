package reconcile_test

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

// A restorable is an RFC 2136 zone whose server can be replaced by one that has loaded
// an older file.
type restorable struct {
	t    *testing.T
	kind rfc2136test.Kind

	mu      sync.Mutex
	server  *rfc2136test.Server
	backend provider.Backend
	// reading is held by each read, so that a test can keep the drift checks out.
	reading sync.RWMutex
}

func newRestorable(t *testing.T, kind rfc2136test.Kind) *restorable {
	z := &restorable{t: t, kind: kind}
	z.restore("")
	return z
}

func (z *restorable) restore(file string) {
	server, backend := startServer(z.t, z.kind, &rfc2136test.Options{Records: file})
	z.mu.Lock()
	defer z.mu.Unlock()
	z.server, z.backend = server, backend
}

func (z *restorable) current() provider.Backend {
	z.mu.Lock()
	defer z.mu.Unlock()
	return z.backend
}

func (z *restorable) Info() provider.Info { return z.current().Info() }

func (z *restorable) List(ctx context.Context, request provider.ListRequest) (provider.Page, error) {
	z.reading.RLock()
	defer z.reading.RUnlock()
	return z.current().List(ctx, request)
}

func (z *restorable) Submit(ctx context.Context, request provider.SubmitRequest) (provider.Receipt, error) {
	return z.current().Submit(ctx, request)
}

func (z *restorable) records() []string {
	records, err := z.server.Records(z.t.Context())
	require.NoError(z.t, err)
	return records
}

// A readCounter is a log that tells of each good read.
type readCounter struct{ reads chan struct{} }

func (c readCounter) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "read the zone") {
		select {
		case c.reads <- struct{}{}:
		default:
		}
	}
	return len(line), nil
}

func (c readCounter) await(n int) {
	for range n {
		<-c.reads
	}
}

func TestARestoredServerIsRepairedAtTheNextDriftCheck(t *testing.T) {
	for _, kind := range []rfc2136test.Kind{rfc2136test.Embedded, rfc2136test.BIND, rfc2136test.Knot} {
		t.Run(kind.String(), func(t *testing.T) {
			z, reads := newRestorable(t, kind), readCounter{make(chan struct{})}
			logger := slog.New(slog.NewTextHandler(reads, &slog.HandlerOptions{Level: slog.LevelDebug}))
			r := start(t, me, &reconcile.Options{Debounce: time.Millisecond, DriftPeriod: 20 * time.Millisecond, Logger: logger}, clientOf(t, z, &provider.Limiter{}))
			r.setHosts(0, 100, 1)
			r.Ready()
			r.requireSynced(host(0))
			reads.await(2)
			written := z.records()

			// The old file and one more change give the serial that the reconciler last saw.
			z.reading.Lock()
			z.restore("")
			r.Set("one more", a("more", 1))
			r.requireSynced("one more")
			lost := z.records()
			z.reading.Unlock()
			isSOA := func(line string) bool { return strings.Contains(line, " SOA ") }
			require.Equal(t, written[slices.IndexFunc(written, isSOA)], lost[slices.IndexFunc(lost, isSOA)])
			require.Len(t, lost, 2+2)

			reads.await(3) // the first may have started before the write
			for n := range 100 {
				r.requireSynced(host(n))
			}
			assert.Len(t, z.records(), 2+2*101)
		})
	}
}

func TestAFullReadFindsWhatNoDeltaShows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := newRestorable(t, rfc2136test.InProcess)
		r := start(t, me, nil, clientOf(t, z, &provider.Limiter{}))
		r.setHosts(0, 3, 1)
		r.Ready()
		elapse(2 * period)
		lacksOne := slices.DeleteFunc(z.records(), func(line string) bool { return strings.HasPrefix(line, "h1.") })
		z.restore(strings.Join(lacksOne, "\n"))

		elapse(23 * time.Hour)
		require.Equal(t, lacksOne, z.records(), "the serial has not moved")
		require.Zero(t, z.server.Counts().AXFRs)
		elapse(8 * time.Hour)
		assert.Contains(t, z.records(), "h1.example.com. 60 IN A 10.0.0.1")
		assert.Equal(t, 1, z.server.Counts().AXFRs)
	})
}

func TestAnEndlessTransferHoldsUpNoWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory := providertest.NewMemory(zone, nil)
		var isEndless atomic.Bool
		r := start(t, me, nil, clientOf(t, providertest.NewFaulty(memory, func(ctx context.Context, r providertest.Request) providertest.Fault {
			// A backend cannot tell a transfer that trickles from one that is large.
			if r.List != nil && r.List.Name.IsZero() && isEndless.Load() {
				<-ctx.Done()
			}
			return providertest.Fault{}
		}), &provider.Limiter{}))
		r.Ready()
		elapse(time.Minute)

		isEndless.Store(true)
		for n := range 30 {
			r.Set("s", a("s", n))
			elapse(time.Minute)
			require.Equal(t, reconcile.Synced, r.Status("s").State)
		}
		require.ErrorContains(t, r.Stats()[0].ReadErr, "did not end within")

		isEndless.Store(false)
		elapse(time.Hour)
		assert.NoError(t, r.Stats()[0].ReadErr)
	})
}

func TestReadsThatFailDoNotPauseWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := inMemory(t, nil)
		r := start(t, me, nil, z.client)
		r.Ready()
		elapse(time.Minute)
		z.refuse(func(r providertest.Request) error {
			if r.List != nil {
				return io.ErrUnexpectedEOF
			}
			return nil
		})
		for n := range 60 {
			r.Set("s", a("s", n))
			elapse(time.Second)
			require.Equal(t, reconcile.Synced, r.Status("s").State)
			elapse(time.Minute)
		}
		assert.ErrorIs(t, r.Stats()[0].ReadErr, io.ErrUnexpectedEOF)
	})
}

func TestLastReadVouchesForNothingLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := providertest.NewFaulty(providertest.NewMemory(zone, nil), func(context.Context, providertest.Request) providertest.Fault {
			<-time.After(time.Second)
			return providertest.Fault{}
		})
		began, r := time.Now(), start(t, me, nil, clientOf(t, slow, &provider.Limiter{}))
		elapse(time.Minute)
		assert.Equal(t, began, r.Stats()[0].LastRead)
	})
}
