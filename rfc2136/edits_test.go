package rfc2136_test

import (
	"context"
	"encoding/json"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

var elsewhere = changeset.Policy{Owner: "me", MarkerParent: changeset.MustParseName("meta.example.com")}

func TestAnEditBreaksNothingThatReliesOnIt(t *testing.T) {
	const records = "lab NS ns1\nns1 A 192.0.2.54\nwww.shop A 192.0.2.5\nplain A 192.0.2.1\n"
	onEveryServer(t, true, rfc2136test.Options{Records: records}, func(t *testing.T, s *served) {
		address, shop := parse(t, "ns1 A 192.0.2.54")[0], parse(t, "shop NS ns.example.net.")[0]
		require.ErrorIs(t, s.RemoveValues(t.Context(), address, changeset.Policy{}, nil), changeset.ErrProtected)
		require.ErrorContains(t, s.AddValues(t.Context(), shop, changeset.Policy{}, nil), "would hide www.shop.example.com. A")
		plan, err := s.PlanEdits(t.Context(), new(changeset.Builder).Remove(address).Add(shop), changeset.Policy{})
		require.NoError(t, err)
		assert.Equal(t, changeset.Summary{Held: 2}, plan.Summary())
		s.requireZone(records)

		require.NoError(t, s.RemoveValues(t.Context(), parse(t, "plain A 192.0.2.1")[0], changeset.Policy{}, nil))
		require.NoError(t, s.RemoveValues(t.Context(), parse(t, "lab NS ns1.example.com.")[0], changeset.Policy{}, nil))
		require.NoError(t, s.AddValues(t.Context(), parse(t, "free NS ns.example.net.")[0], changeset.Policy{}, nil))
	})
}

func TestAnEditHonoursMarkersUnderAnyParent(t *testing.T) {
	onEveryServer(t, false, rfc2136test.Options{}, func(t *testing.T, s *served) {
		s.converge("www A 192.0.2.1", elsewhere)
		first, second := parse(t, "www A 192.0.2.1")[0], parse(t, "www A 192.0.2.2")[0]
		require.ErrorContains(t, s.RemoveValues(t.Context(), first, changeset.Policy{}, nil), `its owner is "me"`)
		plan, err := s.PlanEdits(t.Context(), new(changeset.Builder).Upsert(second), changeset.Policy{})
		require.NoError(t, err)
		assert.Equal(t, changeset.Summary{Held: 1}, plan.Summary())
		require.NoError(t, s.AddValues(t.Context(), second, changeset.Policy{Owner: "me"}, nil))
		s.requireZone("www A 192.0.2.1\nwww A 192.0.2.2")
	})
}

func TestAKeyThatMayNotTransferStillEditsAndAppliesSavedPlans(t *testing.T) {
	onEveryServer(t, false, rfc2136test.Options{Records: "a A 192.0.2.1\nb A 192.0.2.1", DenyTransfer: true}, func(t *testing.T, s *served) {
		require.NoError(t, s.RemoveValues(t.Context(), parse(t, "a A 192.0.2.1")[0], changeset.Policy{}, nil))
		require.NoError(t, s.AddValues(t.Context(), parse(t, "sub NS ns.example.net.")[0], changeset.Policy{}, nil))
		plan, err := s.Diff(parse(t, "b A 192.0.2.1"), parse(t, "b CNAME c.example.net."), force)
		require.NoError(t, err)
		_, err = s.apply(reloaded(t, plan))
		require.NoError(t, err)
		s.requireZone("b CNAME c.example.net.\nsub NS ns.example.net.")
	})
}

func TestAChallengeIsEditedWithoutATransfer(t *testing.T) {
	s := serve(t, rfc2136test.Embedded, nil)
	first, second := parse(t, "_acme-challenge.www TXT 1")[0], parse(t, "_acme-challenge.www TXT 2")[0]
	for _, edit := range []func(context.Context, changeset.RRSet, changeset.Policy, *provider.ApplyOptions) error{s.AddValues, s.RemoveValues} {
		require.NoError(t, edit(t.Context(), first, changeset.Policy{}, nil))
		require.NoError(t, edit(t.Context(), second, changeset.Policy{}, nil))
	}
	assert.Zero(t, s.server.Counts().Transferred)
}

func TestAnEditFailsIfTheTransferThatItNeedsBreaks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, rfc2136test.InProcess, &rfc2136test.Options{Records: "a A 192.0.2.1"})
		s.server.Intercept(func(_ context.Context, r rfc2136test.Request) rfc2136test.Fault {
			return rfc2136test.Fault{Drop: r.Op == rfc2136test.AXFR}
		})
		require.Error(t, s.RemoveValues(t.Context(), parse(t, "a A 192.0.2.1")[0], changeset.Policy{}, nil))
		s.server.Intercept(nil)
		s.requireZone("a A 192.0.2.1")
	})
}

func reloaded(t *testing.T, plan changeset.Changeset) (saved changeset.Changeset) {
	t.Helper()
	data, err := json.Marshal(plan)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &saved))
	return saved
}

func TestASavedPlanKeepsATTLThatWasLoweredSince(t *testing.T) {
	onEveryServer(t, false, rfc2136test.Options{Records: "www 300 A 192.0.2.1"}, func(t *testing.T, s *served) {
		plan := reloaded(t, s.plan("www A 192.0.2.2\nnew A 192.0.2.3", changeset.Policy{}))
		s.converge("www 30 A 192.0.2.1", changeset.Policy{})
		_, err := s.apply(plan)
		require.ErrorIs(t, err, provider.ErrConflict)
		s.requireZone("www 30 A 192.0.2.1\nnew A 192.0.2.3")
	})
}
