package rfc2136_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/rfc2136"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

func (s *served) always(f rfc2136test.Fault) {
	s.server.Intercept(func(context.Context, rfc2136test.Request) rfc2136test.Fault { return f })
}

func (s *served) requireCurrent(snapshot *provider.Snapshot) {
	s.t.Helper()
	require.NoError(s.t, snapshot.Refresh(s.t.Context()))
	listed, err := s.List(s.t.Context())
	require.NoError(s.t, err)
	describe := func(sets []changeset.RRSet) (lines []string) {
		for _, set := range sets {
			// A signer's sets mix TTLs, and change by themselves.
			if set.Key().IsMarker() || force.CheckManaged(zone, set) == nil {
				lines = append(lines, set.String())
			}
		}
		slices.Sort(lines)
		return lines
	}
	require.Equal(s.t, describe(listed), describe(slices.Collect(snapshot.All())))
}

func TestABrokenTransferYieldsNothing(t *testing.T) {
	s := serve(t, rfc2136test.Embedded, &rfc2136test.Options{Records: lines(5000, "h%d A 192.0.2.1")})
	for _, c := range []struct {
		fault rfc2136test.Fault
		says  string
	}{
		{rfc2136test.Fault{LoseReply: true, After: 2500}, "no complete answer"},
		{rfc2136test.Fault{LoseReply: true, After: 9999}, "no complete answer"},
		{rfc2136test.Fault{Rcode: 5}, "no right to transfer"},
		{rfc2136test.Fault{Rcode: 2}, "SERVFAIL"},
		{rfc2136test.Fault{Ignore: true}, "holds no records"},
		{rfc2136test.Fault{Unsigned: true}, "not signed"},
		{rfc2136test.Fault{Unsigned: true, After: 2500}, "not signed"},
		{rfc2136test.Fault{BadSignature: true}, "signature is wrong"},
		{rfc2136test.Fault{BadSignature: true, After: 2500}, "signature is wrong"},
	} {
		s.always(c.fault)
		sets, err := s.List(t.Context())
		require.ErrorContains(t, err, c.says, "%+v", c.fault)
		assert.Nil(t, sets)
	}
	s.always(rfc2136test.Fault{})
	for says, o := range map[string]rfc2136.Options{"limit of 100 records": {MaxTransferRecords: 100}, "limit of 9000 bytes": {MaxTransferSize: 9000}} {
		_, err := s.with("example.com", s.server.Key(), o).List(t.Context())
		require.ErrorContains(t, err, says)
	}
}

type countingConn struct {
	net.Conn
	read *atomic.Int64
}

func (c countingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.read.Add(int64(n))
	return n, err
}

func TestOnlyTheDifferenceIsTransferred(t *testing.T) {
	s := serve(t, rfc2136test.BIND, &rfc2136test.Options{Records: lines(10_000, "h%d A 192.0.2.1")})
	var read atomic.Int64
	counted := s.with("example.com", s.server.Key(), rfc2136.Options{Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := s.server.Dial(ctx, network, address)
		return countingConn{conn, &read}, err
	}})
	snapshot := counted.NewSnapshot(nil)
	s.requireCurrent(snapshot)
	assert.Greater(t, read.Swap(0), int64(200_000))

	require.NoError(t, s.server.Add(t.Context(), "h7 A 192.0.2.2"))
	for range 2 { // with the change, and with none
		s.requireCurrent(snapshot)
		assert.Less(t, read.Swap(0), int64(500))
	}
}

func TestASnapshotFollowsTheZone(t *testing.T) {
	if testing.Short() {
		t.Skip("it is long")
	}
	// The padding makes deltas worth the servers' while.
	padding := lines(400, "pad%d A 192.0.2.1")
	onEveryServer(t, true, rfc2136test.Options{Records: padding}, func(t *testing.T, s *served) {
		rng, snapshot := rand.New(rand.NewPCG(1, 0)), s.NewSnapshot(nil)
		s.requireCurrent(snapshot)
		for range 8 {
			before := randomZone(rng) + padding
			_, err := s.apply(s.plan(before, force))
			require.NoError(t, err)
			s.requireCurrent(snapshot)

			// A write of our own, which another writer then undoes or overtakes.
			plan, err := s.Diff(slices.Collect(snapshot.All()), parse(t, randomZone(rng)+padding), force)
			require.NoError(t, err)
			_, err = snapshot.Apply(t.Context(), plan, nil)
			require.NoError(t, err)
			_, err = s.apply(s.plan([]string{before, randomZone(rng) + padding}[rng.IntN(2)], force))
			require.NoError(t, err)
			s.requireCurrent(snapshot)
		}
	})
}

func TestATokenThatIsOfNoUseGetsTheWholeZone(t *testing.T) {
	onEveryServer(t, false, rfc2136test.Options{Records: "@ SOA a. b. 100 1 1 1 1\nh A 192.0.2.1"}, func(t *testing.T, s *served) {
		for _, token := range []string{"7", "5000", "junk"} {
			request := provider.ListRequest{Since: token}
			page, err := s.backend.List(t.Context(), request)
			if require.NoError(t, err); page.Next != "" {
				request.Cursor = page.Next
				page, err = s.backend.List(t.Context(), request)
				require.NoError(t, err)
			}
			assert.False(t, page.Delta, token)
			assert.Len(t, page.Sets, 3, token)
			assert.Equal(t, "100", page.Token)
		}
	})
}

const tricky = `@ TXT "apex"
*.w A 192.0.2.1
real.w A 192.0.2.1
*.wc CNAME h
alias CNAME h
dangling CNAME nowhere
h A 192.0.2.2
sub NS ns.sub
ns.sub A 192.0.2.3
sub DS 1 13 2 abababababababababababababababababababababababababababababababab
`

func TestQueriesAreNotFooled(t *testing.T) {
	onEveryServer(t, true, rfc2136test.Options{Records: tricky, DenyTransfer: true}, func(t *testing.T, s *served) {
		stored := map[changeset.Key]changeset.RRSet{}
		for _, set := range parse(t, defaultNS+tricky) {
			stored[set.Key()] = set
		}
		for _, name := range []string{"", "*.w.", "x.w.", "real.w.", "w.", "x.wc.", "alias.", "dangling.", "h.", "none.", "sub.", "x.sub.", "ns.sub."} {
			for _, typ := range []changeset.Type{changeset.A, changeset.CNAME, changeset.NS, changeset.DS, changeset.TXT} {
				key := changeset.Key{Name: changeset.MustParseName(name + "example.com"), Type: typ}
				got, err := s.Get(t.Context(), key)
				if name == "ns.sub." && typ == changeset.A {
					require.ErrorContains(t, err, "such as glue")
					continue
				}
				require.NoError(t, err, key)
				assert.True(t, stored[key].Equal(got), "%s: %s", key, got)
			}
		}
	})
}

func TestEditsNeedNoTransferRights(t *testing.T) {
	onEveryServer(t, false, rfc2136test.Options{Records: tricky, DenyTransfer: true}, func(t *testing.T, s *served) {
		set := func(text string) changeset.RRSet { return parse(t, text)[0] }
		edit := func(edits *changeset.Builder) (provider.Report, error) {
			plan, err := s.PlanEdits(t.Context(), edits, changeset.Policy{Owner: "me", Adopt: true})
			if err != nil {
				return provider.Report{}, err
			}
			return s.apply(plan)
		}
		report, err := edit(new(changeset.Builder).Add(set("x.w A 192.0.2.1")).Add(set("new CNAME h")).Upsert(set("h A 192.0.2.9")).
			Add(set("alias TXT x")).Add(set("x.sub TXT x")).Add(set("sub TXT x")))
		require.ErrorIs(t, err, changeset.ErrOutOfScope)
		assert.Equal(t, "3 applied, 3 held, in 1 request", report.String())

		_, err = edit(new(changeset.Builder).Remove(set("new CNAME h")).Add(set("new A 192.0.2.1")).Remove(set("x.w A 192.0.2.1")))
		require.NoError(t, err)
		assert.Contains(t, s.records(), "new.example.com. 300 IN A 192.0.2.1")

		_, err = edit(new(changeset.Builder).Add(set("new CNAME h")).Remove(set("new A 192.0.2.1")))
		require.ErrorContains(t, err, "knowing every type at new.example.com. needs a zone transfer")
	})
}

func TestReadsFallBackOnATransfer(t *testing.T) {
	s := serve(t, rfc2136test.Embedded, &rfc2136test.Options{Records: tricky, DenyUpdate: true})
	for _, want := range parse(t, "h A 192.0.2.2\nns.sub A 192.0.2.3") {
		got, err := s.Get(t.Context(), want.Key())
		require.NoError(t, err)
		assert.True(t, want.Equal(got))
	}
}

func TestAServerThatAllowsNoQueries(t *testing.T) {
	s := serve(t, rfc2136test.Embedded, &rfc2136test.Options{Records: "h A 192.0.2.1"})
	s.server.Intercept(func(_ context.Context, r rfc2136test.Request) (f rfc2136test.Fault) {
		if r.Op == rfc2136test.Query {
			f.Rcode = 5
		}
		return f
	})
	want, snapshot := parse(t, "h A 192.0.2.1")[0], s.NewSnapshot(nil)
	got, err := s.Get(t.Context(), want.Key())
	require.NoError(t, err)
	assert.Equal(t, want.String(), got.String())
	stale, err := s.Diff(nil, parse(t, "h A 192.0.2.2"), changeset.Policy{})
	require.NoError(t, err)
	_, err = snapshot.Apply(t.Context(), stale, nil)
	require.ErrorIs(t, err, provider.ErrConflict)
	assert.Equal(t, []changeset.RRSet{got}, snapshot.At(want.Key().Name))
}

func TestALostReplyIsReadBackWithoutTransferRights(t *testing.T) {
	s := serve(t, rfc2136test.Embedded, &rfc2136test.Options{DenyTransfer: true})
	s.server.Intercept(func(_ context.Context, r rfc2136test.Request) rfc2136test.Fault {
		return rfc2136test.Fault{LoseReply: r.Op == rfc2136test.Update}
	})
	plan, err := s.Diff(nil, parse(t, lines(3, "h%d A 192.0.2.1")), force)
	require.NoError(t, err)
	report, err := s.apply(plan)
	require.NoError(t, err)
	assert.Equal(t, "3 applied, in 1 request", report.String())
}

func TestEveryCallEndsOnCancel(t *testing.T) {
	for name, call := range map[string]func(context.Context, *served) error{
		"transfer": func(ctx context.Context, s *served) error { _, err := s.List(ctx); return err },
		"query": func(ctx context.Context, s *served) error {
			_, err := s.Get(ctx, changeset.Key{Name: zone, Type: changeset.A})
			return err
		},
		"update": func(ctx context.Context, s *served) error {
			plan, _ := s.Diff(nil, parse(s.t, "h A 192.0.2.1"), force)
			report, err := s.Apply(ctx, plan, &provider.ApplyOptions{Grace: -1})
			return fmt.Errorf("%s: %w", report, err)
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, start := serve(t, rfc2136test.InProcess, nil), time.Now()
			s.server.Intercept(func(ctx context.Context, _ rfc2136test.Request) rfc2136test.Fault {
				<-ctx.Done()
				return rfc2136test.Fault{Drop: true}
			})
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(time.Second, cancel)
			require.ErrorIs(t, call(ctx, s), context.Canceled, name)
			assert.Equal(t, time.Second, time.Since(start), name)
		})
	}
}
