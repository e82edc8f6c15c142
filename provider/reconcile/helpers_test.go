package reconcile_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
	"github.com/dnsbatch/dnsbatch/rfc2136"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

const period = 10 * time.Minute

var (
	zone = changeset.MustParseName("example.com")
	me   = changeset.Policy{Owner: "me"}
)

func record(name string, t changeset.Type, values ...string) changeset.RRSet {
	return changeset.Must(changeset.New(name+".example.com", t, 60, values...))
}

func a(name string, n int) changeset.RRSet {
	return record(name, changeset.A, fmt.Sprintf("10.0.%d.%d", n/256%256, n%256))
}

func texts(sets []changeset.RRSet) []string {
	lines := []string{}
	for _, set := range sets {
		lines = append(lines, set.String())
	}
	return lines
}

func host(n int) string { return fmt.Sprint("h", n) }

// elapse moves the virtual clock on, and lets everything that is due happen.
func elapse(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

// running is a started reconciler.
type running struct {
	*reconcile.Reconciler
	t    *testing.T
	stop func()
}

func start(t *testing.T, p changeset.Policy, o *reconcile.Options, clients ...*provider.Client) running {
	t.Helper()
	r, err := reconcile.New(clients, p, o)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var loop sync.WaitGroup
	loop.Go(func() { assert.NoError(t, r.Start(ctx)) })
	stop := func() { cancel(); loop.Wait() }
	t.Cleanup(stop)
	return running{r, t, stop}
}

// setHosts gives each of the hosts from..to-1 a source of its own.
func (r running) setHosts(from, to, address int) {
	for n := from; n < to; n++ {
		r.Set(host(n), a(host(n), address))
	}
}

func (r running) wait(source string) reconcile.Status {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Hour)
	defer cancel()
	status, err := r.Wait(ctx, source)
	require.NoError(r.t, err)
	return status
}

func (r running) requireSynced(sources ...string) {
	r.t.Helper()
	for _, source := range sources {
		status := r.wait(source)
		require.Equal(r.t, reconcile.Synced, status.State, "%s: %v", source, status.Err())
	}
}

func clientOf(t *testing.T, backend provider.Backend, limiter *provider.Limiter) *provider.Client {
	t.Helper()
	client, err := provider.NewClient(backend, limiter, nil)
	require.NoError(t, err)
	return client
}

type hostedZone struct {
	*route53test.Server
	id     string
	client *provider.Client
}

func onRoute53(t *testing.T, name string) hostedZone {
	t.Helper()
	server, limiter := route53test.New(nil), route53.NewLimiter()
	id := server.CreateZone(name, &route53test.ZoneOptions{MaxSets: 100_000})
	backend, err := route53.Open(t.Context(), server.Client(), name, &route53.Options{Limiter: limiter})
	require.NoError(t, err)
	return hostedZone{server, id, clientOf(t, backend, limiter)}
}

// requests returns the writes and listings that the server has seen.
func (z hostedZone) requests() (writes, reads int) {
	counts := z.Counts().Requests
	return counts[route53test.ChangeResourceRecordSets], counts[route53test.ListResourceRecordSets]
}

func onRFC2136(t *testing.T) (*rfc2136test.Server, *provider.Client) {
	t.Helper()
	server, backend := startServer(t, rfc2136test.InProcess, nil)
	return server, clientOf(t, backend, rfc2136.NewLimiter())
}

func startServer(t *testing.T, kind rfc2136test.Kind, o *rfc2136test.Options) (*rfc2136test.Server, provider.Backend) {
	t.Helper()
	server, err := rfc2136test.Start(t.Context(), kind, o)
	if errors.Is(err, rfc2136test.ErrNotInstalled) && os.Getenv("DNSBATCH_REQUIRE_TOOLS") == "" {
		t.Skip(err)
	}
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	key, err := rfc2136.ParseKey(server.Key())
	require.NoError(t, err)
	backend, err := rfc2136.New(server.Addr(), server.Zone(), &rfc2136.Options{Key: key, Dial: server.Dial})
	require.NoError(t, err)
	return server, backend
}

// A watched zone is in memory, and records and can refuse its requests.
type watched struct {
	*providertest.Memory
	backend provider.Backend
	client  *provider.Client

	mu      sync.Mutex
	writes  []write
	reads   []time.Time
	refusal func(providertest.Request) error
}

type write struct {
	at   time.Time
	keys []changeset.Key
}

func inMemory(t *testing.T, limiter *provider.Limiter) *watched {
	return namedInMemory(t, zone, limiter)
}

func namedInMemory(t *testing.T, name changeset.Name, limiter *provider.Limiter) *watched {
	w := &watched{Memory: providertest.NewMemory(name, nil)}
	if limiter == nil {
		limiter = &provider.Limiter{}
	}
	w.backend = providertest.NewFaulty(w.Memory, func(_ context.Context, r providertest.Request) (f providertest.Fault) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if r.Submit == nil {
			w.reads = append(w.reads, time.Now())
		} else {
			w.writes = append(w.writes, write{time.Now(), keysOf(r)})
		}
		if w.refusal != nil {
			f.Err = w.refusal(r)
		}
		return f
	})
	w.client = clientOf(t, w.backend, limiter)
	return w
}

func keysOf(r providertest.Request) (keys []changeset.Key) {
	if r.Submit != nil {
		for _, g := range r.Submit.Batch {
			keys = append(keys, g.Keys()...)
		}
	}
	return keys
}

func (w *watched) refuse(refusal func(providertest.Request) error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.refusal = refusal
}

// reject refuses the writes that hold key.
func (w *watched) reject(key changeset.Key) {
	w.refuse(func(r providertest.Request) error {
		if slices.Contains(keysOf(r), key) {
			return &provider.Error{Kind: provider.ErrRejected}
		}
		return nil
	})
}

// takeWrites returns the writes since the last call.
func (w *watched) takeWrites() []write {
	w.mu.Lock()
	defer w.mu.Unlock()
	writes := w.writes
	w.writes = nil
	return writes
}

// records lists the zone without markers, as "name TYPE value".
func (w *watched) records() []string {
	var lines []string
	for _, set := range w.Sets() {
		if key := set.Key(); !key.IsMarker() {
			lines = append(lines, strings.Replace(key.String(), ".example.com.", "", 1)+" "+strings.Join(set.Values(), ","))
		}
	}
	return lines
}

// failWrites answers every write with err, and lets reads through.
func (w *watched) failWrites(err error) {
	w.refuse(func(r providertest.Request) error {
		if r.Submit != nil {
			return err
		}
		return nil
	})
}

// rejectBad refuses, without naming them, the writes with a name that starts with "bad".
func (w *watched) rejectBad() {
	w.refuse(func(r providertest.Request) error {
		if slices.ContainsFunc(keysOf(r), isBad) {
			return &provider.Error{Kind: provider.ErrRejected}
		}
		return nil
	})
}

func isBad(key changeset.Key) bool { return strings.HasPrefix(key.Name.String(), "bad") }

// A logbook is a logger whose lines can be read while it is in use.
type logbook struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logbook) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *logbook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *logbook) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(l, &slog.HandlerOptions{Level: slog.LevelDebug}))
}
