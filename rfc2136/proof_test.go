package rfc2136_test

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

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

// landLate answers the first write with SERVFAIL, and adds records just before the second.
func (s *served) landLate(records string) {
	var writes atomic.Int32
	s.server.Intercept(func(ctx context.Context, r rfc2136test.Request) (f rfc2136test.Fault) {
		if r.Op != rfc2136test.Update {
			return f
		}
		switch writes.Add(1) {
		case 1:
			f.Rcode = dns.RcodeServerFailure
		case 2:
			assert.NoError(s.t, s.server.Add(ctx, records))
		}
		return f
	})
}

// servfailFor answers SERVFAIL to each write at a name.
func (s *served) servfailFor(label string) {
	s.server.Intercept(func(_ context.Context, r rfc2136test.Request) (f rfc2136test.Fault) {
		if r.Op == rfc2136test.Update && slices.Contains(r.Names, label+".example.com.") {
			f.Rcode = dns.RcodeServerFailure
		}
		return f
	})
}

func TestAWriteThatLandsAfterItsDoubtWasSettledIsNotMadeTwice(t *testing.T) {
	// The second count has another writer's increment on top.
	for _, count := range []int{1, 2} {
		synctest.Test(t, func(t *testing.T) {
			s := serve(t, rfc2136test.InProcess, nil)
			s.landLate(fmt.Sprint("counter 60 TXT ", count))
			err := s.increment()
			assert.True(t, count == 1 && err == nil || count == 2 && isUnknown(err), err)
			assert.Equal(t, count, s.count())
		})
	}
}

func TestADoubtConcernsOnlyTheKeysOfItsWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, rfc2136test.InProcess, nil)
		s.servfailFor("bad")
		s = s.with("example.com", s.server.Key(), rfc2136.Options{MaxMessageSize: 512})
		plan := s.plan("bad A 192.0.2.1\n"+lines(50, "h%d A 192.0.2.1")+"z 60 A 192.0.2.1", force)
		require.NoError(t, s.server.Add(t.Context(), "z 900 A 192.0.2.1"))
		report, _ := s.apply(plan)
		assert.Equal(t, 2, report.Count(provider.Failed))
		require.ErrorIs(t, report.Results[51].Err, provider.ErrConflict)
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
	for _, fault := range []rfc2136test.Fault{
		{Rcode: dns.RcodeRefused}, {Rcode: dns.RcodeRefused, Unsigned: true}, {Rcode: dns.RcodeNotAuth}, {Rcode: dns.RcodeNotImplemented},
	} {
		for bad := range 10 {
			synctest.Test(t, func(t *testing.T) {
				first := serve(t, rfc2136test.InProcess, nil)
				second, err := first.server.StartSecondary(t.Context(), nil)
				require.NoError(t, err)
				t.Cleanup(func() { assert.NoError(t, second.Close()) })
				(&served{t: t, server: second.Server}).on(rfc2136test.Update, fault)
				first.servfailFor(fmt.Sprint("h", bad))
				s := first.with("example.com", first.server.Key(), rfc2136.Options{
					Fallbacks: []string{"second.invalid"},
					Dial:      routes(map[string]*rfc2136test.Server{first.server.Addr(): first.server, "second.invalid:53": second.Server}),
				})
				report, err := s.apply(s.plan(lines(10, "h%d A 192.0.2.1"), force))
				require.ErrorContains(t, err, "SERVFAIL", "%+v", fault)
				assert.Equal(t, 9, report.Count(provider.Applied), "%+v", fault)

				second.ResetCounts()
				assert.Equal(t, 9, s.plan("", force).Len())
				assert.Zero(t, second.Counts(), "reads stay with the primary")
			})
		}
	}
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
		second.requireCurrent(snapshot) // which finds that it keeps a journal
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

func TestAKeyThatKeepsChangingCanStillBePlanned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, rfc2136test.InProcess, nil)
		var changes atomic.Int32
		s.server.Intercept(func(ctx context.Context, r rfc2136test.Request) (f rfc2136test.Fault) {
			if r.Op == rfc2136test.Probe {
				assert.NoError(t, s.server.Add(ctx, fmt.Sprint("hot TXT ", changes.Add(1))))
			}
			return f
		})
		start := time.Now()
		plan, err := s.PlanEdits(t.Context(), new(changeset.Builder).Upsert(parse(t, "hot TXT ours")[0]), overwrite)
		require.NoError(t, err)
		assert.Equal(t, 1, plan.Len())
		assert.Less(t, time.Since(start), time.Second)
	})
}

// withOwnSerial has the primary match no SOA, as it does when it signs inline.
func (s *served) withOwnSerial() {
	s.server.Intercept(func(_ context.Context, r rfc2136test.Request) (f rfc2136test.Fault) {
		if r.Op == rfc2136test.Probe && slices.Equal(r.Names, []string{"example.com."}) {
			f.Rcode = dns.RcodeNXRrset
		}
		return f
	})
}

func TestGlueIsNotTakenForAnOldCopy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, rfc2136test.InProcess, &rfc2136test.Options{Records: tricky, DenyTransfer: true})
		s.withOwnSerial()
		_, err := s.PlanEdits(t.Context(), new(changeset.Builder).Upsert(parse(t, "ns.sub A 192.0.2.9")[0]), changeset.Policy{})
		require.ErrorContains(t, err, "such as glue")
		assert.NotContains(t, err.Error(), "behind")
	})
}
