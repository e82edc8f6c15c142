package rfc2136_test

import (
	"context"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/provider/reconcile"
	"github.com/dnsbatch/dnsbatch/rfc2136"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

// servePowerDNS also returns a function that changes an address in the server's database.
func servePowerDNS(t *testing.T, records string) (s *served, edit func(from, to string)) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	s = serve(t, rfc2136test.PowerDNS, &rfc2136test.Options{Records: records})
	databases, err := filepath.Glob(filepath.Join(dir, "*", "pdns.db"))
	require.NoError(t, err)
	require.Len(t, databases, 1)
	return s, func(from, to string) {
		update := "UPDATE records SET content = '" + to + "' WHERE content = '" + from + "'; SELECT changes();"
		changed, err := exec.CommandContext(t.Context(), "sqlite3", "-cmd", ".timeout 60000", databases[0], update).CombinedOutput()
		require.NoError(t, err, "%s", changed)
		require.Equal(t, "1\n", string(changed))
	}
}

func TestDatabaseEditIsRead(t *testing.T) {
	s, edit := servePowerDNS(t, "h A 192.0.2.1")
	snapshot := s.NewSnapshot(nil)
	s.requireCurrent(snapshot)
	edit("192.0.2.1", "192.0.2.2")
	s.requireCurrent(snapshot)

	require.NoError(t, s.server.Add(t.Context(), "other A 192.0.2.9"))
	s.requireCurrent(snapshot)
	edit("192.0.2.2", "192.0.2.3")
	s.requireCurrent(snapshot)
}

func TestDatabaseEditIsRepaired(t *testing.T) {
	s, edit := servePowerDNS(t, "")
	r := s.reconciling(&reconcile.Options{Debounce: time.Millisecond, DriftPeriod: 50 * time.Millisecond})
	require.NoError(t, s.want(r, "h A 192.0.2.1"))
	written := time.Now()
	require.Eventually(t, func() bool { return r.Stats()[0].LastRead.After(written.Add(time.Second)) }, time.Minute, 10*time.Millisecond)

	edit("192.0.2.1", "192.0.2.2")
	require.Eventually(t, func() bool {
		records, err := s.server.Records(t.Context())
		return err == nil && slices.Contains(records, "h.example.com. 300 IN A 192.0.2.1")
	}, time.Minute, 50*time.Millisecond)
}

func TestAQuietZoneIsNotTransferredFromAServerWithDeltas(t *testing.T) {
	for _, kind := range []rfc2136test.Kind{rfc2136test.BIND, rfc2136test.Knot} {
		s := serve(t, kind, &rfc2136test.Options{Records: lines(1000, "h%d A 192.0.2.1")})
		var read atomic.Int64
		counted := s.with("example.com", s.server.Key(), rfc2136.Options{Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := s.server.Dial(ctx, network, address)
			return countingConn{conn, &read}, err
		}})
		readsBefore, readsAfter := counted.NewSnapshot(nil), counted.NewSnapshot(nil)
		s.requireCurrent(readsBefore)
		require.NoError(t, s.server.Add(t.Context(), "h7 A 192.0.2.2"))
		s.requireCurrent(readsAfter)
		for range 3 {
			read.Store(0)
			s.requireCurrent(readsBefore)
			s.requireCurrent(readsAfter)
			assert.Less(t, read.Load(), int64(1500), kind)
		}
	}
}
