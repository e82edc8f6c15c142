package reconcile_test

import (
	"context"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
	"github.com/dnsbatch/dnsbatch/route53"
)

// slowToReply stores a write at once, and answers it five seconds later.
type slowToReply struct {
	*providertest.Memory
	writes atomic.Int64
}

func (s *slowToReply) Submit(ctx context.Context, request provider.SubmitRequest) (provider.Receipt, error) {
	s.writes.Add(1)
	receipt, err := s.Memory.Submit(ctx, request)
	select {
	case <-time.After(5 * time.Second):
		return receipt, err
	case <-ctx.Done():
		return provider.Receipt{}, ctx.Err()
	}
}

func TestShutdownDuringAWrite(t *testing.T) {
	for grace, logged := range map[time.Duration]string{
		0:           `"wrote changes" zone=example.com. applied=1`,
		-1:          `"the outcome of a write is unknown: it may have landed" zone=example.com. unknown=1`,
		time.Second: `"the outcome of a write is unknown: it may have landed" zone=example.com. unknown=1`,
		time.Minute: `"wrote changes" zone=example.com. applied=1`,
	} {
		synctest.Test(t, func(t *testing.T) {
			var log logbook
			oneKeyAWrite := &providertest.MemoryOptions{Limits: changeset.Cost{Changes: 2}}
			backend := &slowToReply{Memory: providertest.NewMemory(zone, oneKeyAWrite)}
			r := start(t, me, &reconcile.Options{Grace: grace, Logger: log.logger()}, clientOf(t, backend, &provider.Limiter{}))
			r.setHosts(0, 3, 1)
			r.Ready()
			elapse(2 * time.Second)
			r.stop()
			assert.Contains(t, log.String(), logged)
			assert.Equal(t, int64(1), backend.writes.Load(), "no write starts once the context has ended")
			assert.Equal(t, grace == 0 || grace == time.Minute, r.Status(host(0)).State == reconcile.Synced)
		})
	}
}

func TestSourcesThatFailWithoutAWriteAreCountedAndLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log logbook
		r := start(t, me, &reconcile.Options{Logger: log.logger()}, inMemory(t, nil).client)
		r.Set("first", a("www", 1))
		r.Set("second", a("www", 2))
		r.Set("stray", changeset.Must(changeset.New("www.example.org", changeset.A, 60, "192.0.2.1")))
		r.Ready()
		r.requireSynced("first")
		counts := func() [3]int { s := r.Stats()[0]; return [3]int{s.Failed, s.Conflicts, s.NoZone} }
		assert.Equal(t, [3]int{2, 1, 1}, counts())
		assert.Contains(t, log.String(), `"a source loses a key to another" source=second key="www.example.com. A" winner=first`)
		assert.Contains(t, log.String(), `"a source wants sets that no zone takes" source=stray`)

		r.Remove("first")
		r.Remove("stray")
		r.requireSynced("second")
		assert.Zero(t, counts())
	})
}

func TestTheDebugLogSaysWhyEachKeyIsWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log logbook
		z := inMemory(t, nil)
		r := start(t, me, &reconcile.Options{Logger: log.logger()}, z.client)
		r.setHosts(0, 2, 1)
		r.Ready()
		r.requireSynced(host(0))
		z.Put(a(host(0), 9))
		r.Remove(host(1))
		elapse(2 * period)
		assert.Contains(t, log.String(), `key="h0.example.com. A" write=change status=applied`)
		assert.Contains(t, log.String(), `key="h0.example.com. A" write=repair status=applied`)
		assert.Contains(t, log.String(), `key="h1.example.com. A" write=deletion status=applied`)
	})
}

func TestResyncEndsEveryWait(t *testing.T) {
	for title, fault := range map[string]error{
		"denied":   &provider.Error{Kind: provider.ErrDenied},
		"bad key":  &provider.Error{Kind: provider.ErrUnusable},
		"no reply": io.ErrUnexpectedEOF,
	} {
		synctest.Test(t, func(t *testing.T) {
			z := leftBehind(t, 1)
			r := start(t, me, &reconcile.Options{MinBackoff: 2 * time.Hour, DriftPeriod: 24 * time.Hour}, z.client)
			z.failWrites(fault)
			r.setHosts(0, 50, 1)
			r.Ready()
			elapse(30 * time.Minute)
			require.Equal(t, 49, r.Stats()[0].Failed, title)

			z.refuse(nil)
			z.Put(a(host(0), 9))
			z.takeWrites()
			r.Resync()
			synctest.Wait()
			assert.Equal(t, 50, r.Stats()[0].Synced, title)
			assert.Contains(t, z.records(), "h0 A 10.0.0.1", title)
			assert.LessOrEqual(t, len(z.takeWrites()), 3, title)
		})
	}
}

func TestTwoOwnersChangeTheTTLOfWeightedSiblings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := onRoute53(t, "example.com")
		sibling := func(id string, ttl uint32, address string) changeset.RRSet {
			return changeset.Must(route53.Routed(changeset.Must(changeset.New("api.example.com", changeset.A, ttl, address)), id, route53.Weighted(1)))
		}
		blue, green := start(t, changeset.Policy{Owner: "blue"}, nil, z.client), start(t, changeset.Policy{Owner: "green"}, nil, z.client)
		blue.Set("api", sibling("blue", 60, "192.0.2.1"))
		green.Set("api", sibling("green", 60, "192.0.2.2"))
		blue.Ready()
		green.Ready()
		elapse(2 * period)

		blue.Set("api", sibling("blue", 30, "192.0.2.3"))
		green.Set("api", sibling("green", 30, "192.0.2.2"))
		elapse(2 * period)
		require.ErrorContains(t, blue.Status("api").Err(), "let all but one owner remove their sets")
		live, err := z.client.Get(t.Context(), sibling("blue", 60, "192.0.2.3").Key())
		require.NoError(t, err)
		assert.Equal(t, sibling("blue", 60, "192.0.2.3").String(), live.String(), "the address does not wait for the TTL")

		green.Remove("api")
		elapse(2 * period)
		blue.requireSynced("api")
		green.Set("api", sibling("green", 30, "192.0.2.2"))
		elapse(2 * period)
		green.requireSynced("api")
	})
}
