package rfc2136_test

import (
	"context"
	"fmt"
	"math/rand/v2"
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
	"github.com/dnsbatch/dnsbatch/rfc2136"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

var overwrite = changeset.Policy{Prune: force.Prune, ApexNS: true, Overwrite: true}

func TestEachTransitionIsOneMessage(t *testing.T) {
	onEveryServer(t, true, rfc2136test.Options{}, func(t *testing.T, s *served) {
		for _, p := range []changeset.Policy{force, overwrite} {
			for _, text := range []string{
				"h A 192.0.2.1\nh TXT \"x\"",
				"h CNAME a.example.net.",
				"h CNAME b.example.net.",
				"h 5 CNAME b.example.net.",
				"h A 192.0.2.1\nh AAAA 2001:db8::1",
				"h 5 A 192.0.2.1",
				"h 5 A 192.0.2.1\nh 5 A 192.0.2.2",
				"h 0 A 192.0.2.2",
				"h TXT \"case\"",
				"h TXT \"CASE\"",
				"h NS ns.example.net.\nh " + ds,
				"h NS ns2.example.net.\nh " + ds,
				"h CNAME a.example.net.",
				"a MX 1 z\nz A 192.0.2.1\nz MX 1 a\na A 192.0.2.2",
				"@ NS a.example.net.\n@ NS b.example.net.",
				"@ NS a.example.net.\n@ NS c.example.net.",
				"@ 5 NS a.example.net.\n@ 5 NS c.example.net.",
				"@ 7 NS c.example.net.",
				"@ NS ns\nns A 192.0.2.1",
				"@ NS ns\nns AAAA 2001:db8::1",
				defaultNS,
			} {
				assert.Equal(t, 1, s.converge(text, p), text)
			}
		}
	})
}

func randomZone(rng *rand.Rand) string {
	var text strings.Builder
	some := func(name, format string) {
		ttl := 60 + rng.IntN(2)
		for _, n := range rng.Perm(3)[rng.IntN(3):] {
			fmt.Fprintf(&text, "%s %d "+format+"\n", name, ttl, n+1)
		}
	}
	maybe := func(name, format string) {
		if rng.IntN(2) == 0 {
			some(name, format)
		}
	}
	some("@", "NS ns%d.example.net.")
	var hosts []string
	addHost := func(name string) {
		some(name, []string{"A 192.0.2.%d", "AAAA 2001:db8::%d"}[rng.IntN(2)])
		if name != "*.w" {
			hosts = append(hosts, name)
		}
		if hosts != nil {
			maybe(name, "MX %d "+hosts[rng.IntN(len(hosts))])
		}
	}
	for _, n := range rng.Perm(6) {
		name := []string{"a", "b", "c", "*.w", "x.w", `e\032f`}[n]
		kind := rng.IntN(6)
		switch {
		case kind == 0:
			continue
		case kind == 1:
			fmt.Fprintf(&text, "%s %d CNAME c%d.example.net.\n", name, 60+rng.IntN(2), rng.IntN(2))
		case kind == 2 && n < 3:
			some(name, "NS ns%d.example.net.")
			maybe(name, "DS %d 13 2 "+strings.Repeat("ab", 32))
		default:
			some(name, []string{`TXT "é\"%d"`, "SRV 1 1 %d s.example.net.", "HTTPS %d svc.example.net. alpn=h2"}[rng.IntN(3)])
			if n != 5 { // BIND gives host names rules of their own
				addHost(name)
			}
		}
	}
	return text.String()
}

func TestRandomWalk(t *testing.T) {
	if testing.Short() {
		t.Skip("it is long")
	}
	onEveryServer(t, true, rfc2136test.Options{}, func(t *testing.T, s *served) {
		small := s.with("example.com", s.server.Key(), rfc2136.Options{MaxDeletions: 1})
		for seed := range uint64(12) {
			t.Log("seed", seed)
			rng, p := rand.New(rand.NewPCG(seed, 0)), force
			if p.Overwrite = seed%2 == 0; seed%3 == 0 {
				p.Owner, p.Adopt = "me", true
			}
			for range 5 {
				[]*served{s, small}[rng.IntN(2)].converge(randomZone(rng), p)
			}
			s.converge(defaultNS, p)
			_, err := s.Purge(t.Context(), "me", nil)
			require.NoError(t, err)
		}
	})
}

func TestMessageCounts(t *testing.T) {
	if testing.Short() {
		t.Skip("it is long")
	}
	nodes := func(n int) (text string) {
		for i := range n {
			text += lines(200, fmt.Sprintf("svc-%%d A 10.0.0.%d", i))
		}
		return text
	}
	for _, kind := range []rfc2136test.Kind{rfc2136test.Embedded, rfc2136test.BIND} {
		s := serve(t, kind, nil)
		s.converge(nodes(50), force)
		assert.LessOrEqual(t, s.converge(nodes(51), force), 4)
		s.converge("", force)
		assert.Equal(t, 2, s.converge(lines(400, "t%d TXT "+strings.Repeat("x", 200)), force))
		s.converge("", force)
		assert.LessOrEqual(t, s.converge(lines(10_000, "h%d A 192.0.2.1"), force), 12)
	}
}

func TestAMessageIsFilledToTheByte(t *testing.T) {
	s := serve(t, rfc2136test.Embedded, nil)
	var size int
	s.server.Intercept(func(_ context.Context, r rfc2136test.Request) rfc2136test.Fault {
		if r.Op == rfc2136test.Update {
			size = r.Size
		}
		return rfc2136test.Fault{}
	})
	zoneWith := func(pad int) string {
		return lines(1000, "h%d A 192.0.2.1") + fmt.Sprintf("z TYPE65280 \\# %d %s", pad, strings.Repeat("00", pad))
	}
	s.converge(zoneWith(1), force)
	room := 65535 - size
	s.converge("", force)
	assert.Equal(t, 1, s.converge(zoneWith(1+room), force))
	assert.Equal(t, 65535, size)
	s.converge("", force)
	assert.Equal(t, 2, s.converge(zoneWith(2+room), force))
}

func TestWhatNoServerCanStoreIsHeld(t *testing.T) {
	s := serve(t, rfc2136test.Embedded, nil)
	spec := changeset.Spec{Name: "h.example.com", Type: changeset.A, Values: []string{"192.0.2.1"}}
	routed, weighted := spec, spec
	routed.SetID, weighted.Attrs = "blue", map[string]string{"route53.Weight": "1"}
	for says, set := range map[string]changeset.RRSet{
		"a set identifier":       changeset.Must(changeset.FromSpec(routed)),
		`"route53.Weight"`:       changeset.Must(changeset.FromSpec(weighted)),
		"a wildcard NS":          parse(t, "*.w NS ns.example.net.")[0],
		"a wildcard DNAME":       parse(t, "*.w DNAME example.net.")[0],
		"obsolete type MD":       parse(t, "h MD example.net.")[0],
		"an empty CAA value":     parse(t, `h CAA 0 issue ""`)[0],
		"a transfer would need ": parse(t, lines(300, "t TXT %d"+strings.Repeat("x", 240)))[0],
	} {
		plan, err := s.Plan(t.Context(), []changeset.RRSet{set}, force)
		require.NoError(t, err)
		require.Len(t, plan.Held(), 1)
		require.ErrorContains(t, plan.Held()[0].Err, says)
	}
}

func TestAStaleViewDestroysNothing(t *testing.T) {
	const a1, a2, cname, ns = "h A 192.0.2.1\n", "h A 192.0.2.2\n", "h CNAME c.example.net.\n", "h NS ns.example.net.\n"
	onEveryServer(t, true, rfc2136test.Options{}, func(t *testing.T, s *served) {
		for _, c := range []struct {
			have, want, meanwhile string
			evenOverwriting       bool
		}{
			{have: "", want: a1, meanwhile: a2},
			{have: a1, want: a1 + a2, meanwhile: "h A 192.0.2.3\n"},
			{have: a1, want: "", meanwhile: a1 + a2},
			{have: a1, want: cname, meanwhile: a2},
			{have: cname, want: a1, meanwhile: "h CNAME d.example.net.\n"},
			{have: "", want: a1, meanwhile: cname, evenOverwriting: true},
			{have: a1, want: a2, meanwhile: cname, evenOverwriting: true},
			{have: "", want: cname, meanwhile: "h TXT \"x\"\n", evenOverwriting: true},
			{have: cname, want: "h CNAME d.example.net.", meanwhile: a1, evenOverwriting: true},
			{have: ns, want: ns + "h " + ds, meanwhile: "", evenOverwriting: true},
			{have: ns, want: "", meanwhile: ns + "h " + ds, evenOverwriting: true},
			{have: "@ NS a.example.net.", want: "@ NS b.example.net.", meanwhile: defaultNS, evenOverwriting: true},
		} {
			for _, p := range []changeset.Policy{force, overwrite} {
				s.converge(c.have, force)
				plan := s.plan(c.want, p)
				s.converge(c.meanwhile, force)
				if _, err := s.apply(plan); p.Overwrite && !c.evenOverwriting {
					require.NoError(t, err, "%+v", c)
					s.requireZone(c.want)
				} else {
					require.ErrorIs(t, err, provider.ErrConflict, "%+v", c)
					s.requireZone(c.meanwhile)
				}
			}
		}
	})
}

func TestSixWritersRace(t *testing.T) {
	onEveryServer(t, false, rfc2136test.Options{}, func(t *testing.T, s *served) {
		for round := range 6 {
			if round%2 == 0 {
				s.converge("", force)
			}
			var writers sync.WaitGroup
			errs, start := make([]error, 6), make(chan struct{})
			value := func(n int) string { return fmt.Sprintf("h A 192.0.%d.%d", round, n) }
			for n := range errs {
				writer := s.with("example.com", s.server.Key(), rfc2136.Options{})
				plan := writer.plan(value(n), force)
				writers.Go(func() { <-start; _, errs[n] = writer.apply(plan) })
			}
			close(start)
			writers.Wait()
			winner := slices.Index(errs, nil)
			require.GreaterOrEqual(t, winner, 0, errs)
			for _, err := range slices.Delete(errs, winner, winner+1) {
				require.ErrorIs(t, err, provider.ErrConflict)
			}
			s.requireZone(value(winner))
		}
	})
}

func TestOneConflictAmongForty(t *testing.T) {
	s := serve(t, rfc2136test.BIND, &rfc2136test.Options{Records: lines(40, "h%d A 192.0.2.1")})
	plan := s.plan(lines(40, "h%d A 192.0.2.2"), force)
	require.NoError(t, s.server.Add(t.Context(), "h7 A 192.0.2.99"))
	report, err := s.apply(plan)

	require.ErrorContains(t, err, "h7.example.com. A failed: ")
	require.ErrorIs(t, err, provider.ErrConflict)
	assert.Equal(t, 39, report.Count(provider.Applied))
	assert.Contains(t, s.records(), "h7.example.com. 300 IN A 192.0.2.99")
}

func TestWhatBINDRefusesIsSentAndReported(t *testing.T) {
	s := serve(t, rfc2136test.BIND, nil)
	for bad, says := range map[string]string{
		"h500_ A 192.0.2.1":             "underscore in a host name",
		"h500x MX 1 nowhere":            "REFUSED",
		lines(101, "h500x A 10.0.0.%d"): "max-records-per-type",
	} {
		report, err := s.apply(s.plan(lines(999, "h%d A 192.0.2.1")+bad, force))
		require.ErrorContains(t, err, "such as "+bad[:5]+".example.com.")
		require.ErrorContains(t, err, says)
		assert.LessOrEqual(t, report.Requests, 13)
		s.requireZone(lines(999, "h%d A 192.0.2.1"))
		s.converge("", force)
	}
}

func TestValuesStoredInAnotherSpelling(t *testing.T) {
	const stored = "m MX 1 MX.Example.NET.\nm MX 2 b.example.net.\nc CNAME Target.Example.NET.\nd SRV 1 1 1 S.Example.NET.\n"
	onEveryServer(t, false, rfc2136test.Options{Records: stored}, func(t *testing.T, s *served) {
		const added = "s HTTPS 1 SVC.Example.NET."
		require.NoError(t, s.server.Add(t.Context(), added))
		assert.Empty(t, s.plan(strings.ToLower(stored+added), force).String())
		s.converge("m MX 2 b.example.net.\nc A 192.0.2.1\ns HTTPS 2 svc.example.net.", force)
	})
}

func TestAnApexNSInAnotherSpellingIsNeverFalselyApplied(t *testing.T) {
	onEveryServer(t, false, rfc2136test.Options{Records: "@ NS a.example.net.\n@ NS NS.Example.NET."}, func(t *testing.T, s *served) {
		report, _ := s.apply(s.plan("@ NS a.example.net.", force))
		t.Log(report)
		assert.Equal(t, len(s.records()) == 1, report.Results[0].Status == provider.Applied, report.Results[0])
	})
}

// PowerDNS compares a prerequisite with the text that it stores, without case.
func TestWhatPowerDNSCannotMatchIsAConflictUntilOverwritten(t *testing.T) {
	for _, stored := range []string{"h AAAA 2001:0DB8:0:0::1", "h TXT \"a\"\nh TXT \"A\"", "h HTTPS 1 svc.example.net."} {
		s := serve(t, rfc2136test.PowerDNS, &rfc2136test.Options{Records: stored})
		report, err := s.apply(s.plan("", force))
		require.ErrorIs(t, err, provider.ErrConflict, stored)
		assert.Equal(t, 1, report.Requests)
		s.converge("", overwrite)
	}
}

func TestHalvingCuresSERVFAIL(t *testing.T) {
	s := serve(t, rfc2136test.Embedded, nil)
	s.server.Intercept(func(_ context.Context, r rfc2136test.Request) rfc2136test.Fault {
		if r.Op == rfc2136test.Update && r.Size > 10_000 {
			return rfc2136test.Fault{Rcode: 2}
		}
		return rfc2136test.Fault{}
	})
	s.converge(lines(2000, "h%d A 192.0.2.1"), force)
}

func TestASlowServerIsNoLoopOfTimeouts(t *testing.T) {
	for perName, most := range map[time.Duration]int{170 * time.Millisecond: 4, time.Second: 20} {
		synctest.Test(t, func(t *testing.T) {
			s, busy := serve(t, rfc2136test.InProcess, &rfc2136test.Options{Records: lines(2000, "h%d A 192.0.2.1")}), make(chan struct{}, 1)
			s.server.Intercept(func(ctx context.Context, r rfc2136test.Request) rfc2136test.Fault {
				if r.Op != rfc2136test.Update {
					return rfc2136test.Fault{}
				}
				busy <- struct{}{}
				defer func() { <-busy }()
				select {
				case <-time.After(time.Duration(len(r.Names)) * perName):
					return rfc2136test.Fault{}
				case <-ctx.Done():
					return rfc2136test.Fault{Drop: true}
				}
			})
			assert.LessOrEqual(t, s.converge("", force), most)
		})
	}
}
