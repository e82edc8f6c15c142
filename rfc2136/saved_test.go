package rfc2136_test

// A saved plan may skip a write that is in place only on proof that it is.

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/rfc2136"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

func TestASavedPlanIsInPlaceTheSecondTime(t *testing.T) {
	onEveryServer(t, false, rfc2136test.Options{Records: "a A 192.0.2.1\nb A 192.0.2.1\nc A 192.0.2.1"}, func(t *testing.T, s *served) {
		plan := reloaded(t, s.plan("a A 192.0.2.2\nb CNAME a\nd TXT new", force))
		_, err := s.apply(plan)
		require.NoError(t, err)
		report, err := s.apply(plan)
		require.NoError(t, err)
		assert.Equal(t, "5 applied (5 already in place), in 0 requests", report.String())
	})
}

func TestAChildZonesAnswerDoesNotPutADelegationInPlace(t *testing.T) {
	const old, wanted = "sub 300 NS ns.example.net.", "sub 3600 NS ns.example.net."
	s := serve(t, rfc2136test.BIND, &rfc2136test.Options{
		Records: old, DenyTransfer: true, OtherZones: map[string]string{"sub.example.com": "@ 3600 NS ns.example.net.\n"},
	})
	plan, err := s.Diff(parse(t, old), parse(t, wanted), changeset.Policy{})
	require.NoError(t, err)
	_, err = s.apply(reloaded(t, plan))
	require.NoError(t, err)
	s.requireZone(wanted)
}

func TestAnOldCopyDoesNotPutATTLInPlace(t *testing.T) {
	const old, wanted = "www 300 A 192.0.2.1", "www 60 A 192.0.2.1"
	onVirtualTimeAndBIND(t, func(t *testing.T, primary *served) {
		primary.converge(wanted, changeset.Policy{})
		r := primary.replicate()
		plan, err := r.Diff(parse(t, old), parse(t, wanted), changeset.Policy{})
		require.NoError(t, err)
		r.secondary.Hold()
		primary.converge(old, changeset.Policy{})
		_, err = r.apply(reloaded(t, plan))
		require.NoError(t, err)
		primary.requireZone(wanted)
	})
}

func TestACopyThatCannotAskItsPrimaryHasNothingInPlace(t *testing.T) {
	const old, wanted = "www A 192.0.2.1", "www A 192.0.2.2"
	primary := serve(t, rfc2136test.BIND, &rfc2136test.Options{Records: wanted})
	secondary, err := primary.server.StartSecondary(t.Context(), nil)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, secondary.Close()) })
	s := (&served{t: t, server: secondary.Server}).with("example.com", primary.server.Key(), rfc2136.Options{})
	plan, err := s.Diff(parse(t, old), parse(t, wanted), changeset.Policy{})
	require.NoError(t, err)
	secondary.Hold()
	primary.converge(old, changeset.Policy{})

	report, err := s.apply(reloaded(t, plan))
	require.Error(t, err)
	assert.Equal(t, 1, report.Count(provider.Failed), report)
}
