package rfc2136_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

const beforeSwap, afterSwap, caa = "h A 192.0.2.1\n", "h CNAME c.example.net.\n", `h CAA 0 issue "ca.example"`

// The backend is called by itself, so that only the message's own conditions can tell.
func TestASwapToCNAMEFailsIfAnotherSetHasCome(t *testing.T) {
	onEveryServer(t, true, rfc2136test.Options{}, func(t *testing.T, s *served) {
		for _, p := range []changeset.Policy{force, overwrite} {
			for _, theirs := range []string{
				"h AAAA 2001:db8::1", `h TXT "x"`, "h MX 1 mail.example.net.", caa, "h SRV 1 1 1 s.example.net.",
				"h HTTPS 1 svc.example.net.", "h NS ns.example.net.", `h SPF "x"`, `h URI 1 1 "https://example.net"`,
			} {
				s.converge(beforeSwap, force)
				plan := s.plan(afterSwap, p)
				require.NoError(t, s.server.Add(t.Context(), theirs))
				_, err := s.backend.Submit(t.Context(), provider.SubmitRequest{Batch: plan.Groups()})
				require.ErrorIs(t, err, provider.ErrConflict, theirs)
				s.requireZone(beforeSwap + theirs)
				require.NoError(t, s.server.Delete(t.Context(), theirs))
			}
			assert.Equal(t, 1, s.converge(afterSwap, p))
		}
	})
}

// PowerDNS stores no type that it does not know.
func TestASwapToCNAMESparesPrivateAndUnassignedTypes(t *testing.T) {
	for _, kind := range []rfc2136test.Kind{rfc2136test.BIND, rfc2136test.Knot} {
		for _, signed := range []bool{false, true} {
			s := serve(t, kind, &rfc2136test.Options{Signed: signed})
			for _, theirs := range []string{`h TYPE65280 \# 1 00`, `h TYPE1234 \# 1 00`} {
				s.converge(beforeSwap+"other A 192.0.2.1", force)
				plan := s.plan(afterSwap+"other CNAME c.example.net.", force)
				require.NoError(t, s.server.Add(t.Context(), theirs))
				_, err := s.apply(plan)
				require.ErrorIs(t, err, provider.ErrConflict, theirs)
				s.requireZone(beforeSwap + theirs + "\nother CNAME c.example.net.")
			}
		}
	}
}

func TestAKeyThatMayNotTransferAppliesASwap(t *testing.T) {
	s := serve(t, rfc2136test.Embedded, &rfc2136test.Options{Records: beforeSwap, DenyTransfer: true})
	plan, err := s.Diff(parse(t, beforeSwap), parse(t, afterSwap), force)
	require.NoError(t, err)
	_, err = s.apply(plan)
	require.NoError(t, err)
	s.requireZone(afterSwap)
}

func TestASwapIsNotSentWhileItsNameCannotBeRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, rfc2136test.InProcess, &rfc2136test.Options{Records: beforeSwap})
		plan := s.plan(afterSwap, force)
		s.server.Intercept(func(_ context.Context, r rfc2136test.Request) rfc2136test.Fault {
			return rfc2136test.Fault{LoseReply: r.Op == rfc2136test.AXFR}
		})
		_, err := s.apply(plan)
		require.ErrorContains(t, err, "not sent")
		assert.Zero(t, s.server.Counts().Updates)
	})
}

// reconciling runs a reconciler for the length of the test.
func (s *served) reconciling(o *reconcile.Options) *reconcile.Reconciler {
	r, err := reconcile.New([]*provider.Client{s.Client}, changeset.Policy{Owner: "me"}, o)
	require.NoError(s.t, err)
	ended := make(chan error)
	go func(ctx context.Context) { ended <- r.Start(ctx) }(s.t.Context())
	s.t.Cleanup(func() { assert.NoError(s.t, <-ended) })
	r.Ready()
	return r
}

func (s *served) want(r *reconcile.Reconciler, text string) error {
	r.Set("source", parse(s.t, text)...)
	status, err := r.Wait(s.t.Context(), "source")
	require.NoError(s.t, err)
	return status.Err()
}

func TestAReconcilersSwapSparesASetThatItsCopyLacks(t *testing.T) {
	for _, theirs := range []string{caa, `h TYPE65280 \# 1 00`} {
		synctest.Test(t, func(t *testing.T) {
			s := serve(t, rfc2136test.InProcess, nil)
			r := s.reconciling(nil)
			require.NoError(t, s.want(r, beforeSwap))
			require.NoError(t, s.server.Add(t.Context(), theirs))
			require.ErrorIs(t, s.want(r, afterSwap), changeset.ErrConflict)
			s.requireZone(beforeSwap + theirs)
		})
	}
}

func TestManySwapsTakeFewMessages(t *testing.T) {
	if testing.Short() {
		t.Skip("it is long")
	}
	onEveryServer(t, false, rfc2136test.Options{Records: lines(600, "h%d A 192.0.2.1")}, func(t *testing.T, s *served) {
		s.server.Observe(func(records []string) { assert.Len(t, records, 602, "no name is ever empty") })
		assert.Equal(t, 11, s.converge(lines(600, "h%d CNAME lb.example.net."), changeset.Policy{Prune: &changeset.Prune{}}))
	})
}
