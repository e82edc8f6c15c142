package rfc2136_test

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/rfc2136"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

// on has the server mishandle every request of one kind.
func (s *served) on(op rfc2136test.Op, f rfc2136test.Fault) {
	s.server.Intercept(func(_ context.Context, r rfc2136test.Request) rfc2136test.Fault {
		if r.Op == op {
			return f
		}
		return rfc2136test.Fault{}
	})
}

var unprovenRefusals = []rfc2136test.Fault{
	{Rcode: dns.RcodeServerFailure},
	{Rcode: dns.RcodeServerFailure, Unsigned: true},
	{Rcode: dns.RcodeRefused, Unsigned: true},
	{Rcode: dns.RcodeRefused, BadSignature: true},
	{Rcode: dns.RcodeNotAuth, Unsigned: true},
	{Rcode: dns.RcodeFormatError, Unsigned: true},
	{Rcode: dns.RcodeNotImplemented, Unsigned: true},
	{Rcode: dns.RcodeNotZone, BadSignature: true},
}

func TestAnUnprovenRefusalIsSettledByThePrimary(t *testing.T) {
	const have = "h A 192.0.2.1"
	for _, fault := range unprovenRefusals {
		for _, want := range []string{have + "\nnew A 192.0.2.1", "h A 192.0.2.2", "h 5 A 192.0.2.1", ""} {
			for _, p := range []changeset.Policy{force, overwrite} {
				for _, fault.AfterApply = range []bool{true, false} {
					synctest.Test(t, func(t *testing.T) {
						s := serve(t, rfc2136test.InProcess, &rfc2136test.Options{Records: have})
						s.on(rfc2136test.Update, fault)
						report, _ := s.apply(s.plan(want, p))
						about := fmt.Sprintf("%+v, %q, overwrite %t: %s", fault, want, p.Overwrite, report.Results[0])
						assert.Equal(t, map[bool]provider.Status{true: provider.Applied, false: provider.Failed}[fault.AfterApply], report.Results[0].Status, about)
						assert.LessOrEqual(t, report.Requests, 3, about)
					})
				}
			}
		}
	}
}

func TestASERVFAILThatNobodySettlesIsUnknown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, rfc2136test.InProcess, nil)
		plan := s.plan("h A 192.0.2.1", force)
		s.always(rfc2136test.Fault{Rcode: dns.RcodeServerFailure, AfterApply: true})
		report, err := s.apply(plan)
		assert.Equal(t, provider.Unknown, report.Results[0].Status)
		require.NotErrorIs(t, err, provider.ErrRejected)
	})
}

func TestAWriteThatLandsAfterItsDoubtWasSettledIsNotMadeTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, rfc2136test.InProcess, nil)
		var writes atomic.Int32
		s.server.Intercept(func(ctx context.Context, r rfc2136test.Request) (f rfc2136test.Fault) {
			if r.Op != rfc2136test.Update {
				return f
			}
			if writes.Add(1) == 1 {
				return rfc2136test.Fault{Rcode: dns.RcodeServerFailure}
			}
			assert.NoError(t, s.server.Add(ctx, "counter 60 TXT 1")) // the first, which a forwarder had given up on
			return f
		})
		require.NoError(t, s.increment())
		s.requireZone("counter 60 TXT 1")
	})
}

func TestAKeyThatIsRefusedLeavesNoDoubt(t *testing.T) {
	for _, rcode := range []int{dns.RcodeBadKey, dns.RcodeBadSig} {
		synctest.Test(t, func(t *testing.T) {
			s := serve(t, rfc2136test.InProcess, nil)
			s.on(rfc2136test.Update, rfc2136test.Fault{Rcode: rcode})
			report, _ := s.apply(s.plan("h A 192.0.2.1", force))
			assert.Equal(t, "0 applied, 1 failed, in 1 request", report.String())
			assert.Zero(t, s.server.Counts().Probes)
		})
	}
}

// twoServers returns a client of two servers that have one key and each their own zone.
func twoServers(t *testing.T, o *rfc2136test.Options) (both, first, second *served) {
	first, second = serve(t, rfc2136test.InProcess, o), serve(t, rfc2136test.InProcess, o)
	dial := routes(map[string]*rfc2136test.Server{first.server.Addr(): first.server, "second.invalid:53": second.server})
	return first.with("example.com", "", rfc2136.Options{Fallbacks: []string{"second.invalid"}, Dial: dial}), first, second
}

func TestTheNextServerIsTriedOnceTheDoubtIsSettled(t *testing.T) {
	const record = "h A 192.0.2.1"
	for _, fault := range []rfc2136test.Fault{
		{Rcode: dns.RcodeServerFailure}, {Rcode: dns.RcodeNotImplemented}, {Rcode: dns.RcodeServerFailure, AfterApply: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			both, first, second := twoServers(t, &rfc2136test.Options{AllowUnsigned: true})
			first.on(rfc2136test.Update, fault)
			require.NoError(t, both.applyAndWait(record, 0))
			if fault.AfterApply {
				first, second = second, first
			}
			first.requireZone("")
			second.requireZone(record)
		})
	}
}

func TestAFallbackThatTakesNoUpdatesFailsNoGoodRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		both, first, second := twoServers(t, &rfc2136test.Options{AllowUnsigned: true})
		second.on(rfc2136test.Update, rfc2136test.Fault{Rcode: dns.RcodeRefused})
		first.server.Intercept(func(_ context.Context, r rfc2136test.Request) (f rfc2136test.Fault) {
			if r.Op == rfc2136test.Update && slices.Contains(r.Names, "bad.example.com.") {
				f.Rcode = dns.RcodeServerFailure
			}
			return f
		})
		_, err := both.apply(both.plan("bad A 192.0.2.1\n"+lines(9, "h%d A 192.0.2.1"), force))
		require.ErrorContains(t, err, "1 of 10 keys not applied, such as bad.")
		first.requireZone(lines(9, "h%d A 192.0.2.1"))
	})
}

func TestATypeThatTheServerLacksFailsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, rfc2136test.InProcess, nil)
		s.server.Intercept(func(_ context.Context, r rfc2136test.Request) (f rfc2136test.Fault) {
			if slices.Contains(r.Names, "caa.example.com.") {
				f.Rcode = dns.RcodeNotImplemented
			}
			return f
		})
		_, err := s.apply(s.plan("caa CAA 0 issue \";\"\n"+lines(9, "h%d A 192.0.2.1"), force))
		require.ErrorIs(t, err, provider.ErrRejected)
		s.requireZone(lines(9, "h%d A 192.0.2.1"))
	})
}

func TestATransferWithoutRecordsIsDenied(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, rfc2136test.InProcess, nil)
		s.on(rfc2136test.AXFR, rfc2136test.Fault{Ignore: true})
		_, err := s.List(t.Context())
		require.ErrorIs(t, err, provider.ErrDenied)
		assert.Equal(t, 1, s.server.Counts().AXFRs)

		edits := new(changeset.Builder)
		for _, set := range parse(t, lines(300, "h%d A 192.0.2.1")) {
			edits.Add(set)
		}
		plan, err := s.PlanEdits(t.Context(), edits, changeset.Policy{})
		require.NoError(t, err)
		assert.Equal(t, 300, plan.Len())
	})
}

func TestATokenHoldsForTheServerThatGaveIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		both, first, second := twoServers(t, &rfc2136test.Options{AllowUnsigned: true})
		require.NoError(t, first.server.Add(t.Context(), "first A 192.0.2.1"))
		require.NoError(t, second.server.Add(t.Context(), "second A 192.0.2.1"))
		snapshot := both.NewSnapshot(nil)
		first.requireCurrent(snapshot)

		first.always(rfc2136test.Fault{Drop: true})
		second.requireCurrent(snapshot)
		second.server.ResetCounts()
		require.NoError(t, snapshot.Refresh(t.Context()))
		assert.Equal(t, rfc2136test.Counts{IXFRs: 1, Transferred: 1}, second.server.Counts(), "its own token is good")

		first.always(rfc2136test.Fault{})
		second.always(rfc2136test.Fault{Drop: true})
		first.requireCurrent(snapshot)
	})
}

func TestMixedTTLsOnPowerDNS(t *testing.T) {
	for _, want := range []string{"h 60 A 192.0.2.1\nh 60 A 192.0.2.2", "h 900 A 192.0.2.1\nh 900 A 192.0.2.2", lines(3, "h 60 A 192.0.2.%d")} {
		s := serve(t, rfc2136test.PowerDNS, &rfc2136test.Options{Records: "h 60 A 192.0.2.1\nh 900 A 192.0.2.2"})
		assert.Equal(t, 1, s.converge(want, force))
	}
}

// aliasText lets the test server pass an ALIAS line on to PowerDNS, which parses it.
type aliasText struct{ dns.PrivateRdata }

func (aliasText) Parse([]string) error     { return nil }
func (aliasText) Len() int                 { return 1 }
func (aliasText) Pack([]byte) (int, error) { return 1, nil }

func (aliasText) Unpack([]byte) (int, error) { return 1, nil }

func TestAnAliasOnPowerDNSIsChangedAndPruned(t *testing.T) {
	const aliasType = 65401
	dns.PrivateHandle("ALIAS", aliasType, func() dns.PrivateRdata { return aliasText{} })
	s := serve(t, rfc2136test.PowerDNS, &rfc2136test.Options{Records: "a ALIAS example.net.\nb ALIAS example.net."})
	dns.PrivateHandleRemove(aliasType)
	assert.Equal(t, 1, s.converge(`b TYPE65401 \# 5 036f726700`, force))
}

func TestASetThatPowerDNSCannotMatchIsNotTakenForAnOldCopy(t *testing.T) {
	s := serve(t, rfc2136test.PowerDNS, &rfc2136test.Options{Records: "h AAAA 2001:0DB8:0:0::1"})
	require.NoError(t, s.AddValues(t.Context(), parse(t, "h AAAA 2001:db8::1")[0], changeset.Policy{}, nil))
}
