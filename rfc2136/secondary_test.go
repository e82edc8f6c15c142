package rfc2136_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
	"sync"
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

// A replica is a forwarding secondary, with a client that talks to it alone.
type replica struct {
	*served
	secondary *rfc2136test.Secondary
}

func (s *served) replicate() replica {
	s.t.Helper()
	secondary, err := s.server.StartSecondary(s.t.Context(), &rfc2136test.SecondaryOptions{Forward: true})
	require.NoError(s.t, err)
	s.t.Cleanup(func() { assert.NoError(s.t, secondary.Close()) })
	return replica{(&served{t: s.t, server: secondary.Server}).with("example.com", s.server.Key(), rfc2136.Options{}), secondary}
}

// onVirtualTimeAndBIND runs test on the embedded server under synctest, and on BIND.
func onVirtualTimeAndBIND(t *testing.T, test func(*testing.T, *served)) {
	t.Run("InProcess", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { test(t, serve(t, rfc2136test.InProcess, nil)) })
	})
	t.Run("BIND", func(t *testing.T) {
		t.Parallel()
		test(t, serve(t, rfc2136test.BIND, nil))
	})
}

// routes dials each address's own server, and no other address.
func routes(servers map[string]*rfc2136test.Server) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if servers[address] == nil {
			return nil, fmt.Errorf("no route to %s", address)
		}
		return servers[address].Dial(ctx, network, address)
	}
}

// waitingFor returns a client of s that waits for the secondaries, under those addresses.
func (s *served) waitingFor(secondaries map[string]*rfc2136test.Server) *served {
	o := rfc2136.Options{}
	for address := range secondaries {
		o.Secondaries = append(o.Secondaries, address)
	}
	secondaries[s.server.Addr()] = s.server
	o.Dial = routes(secondaries)
	return s.with("example.com", s.server.Key(), o)
}

func (s *served) applyAndWait(text string, limit time.Duration) error {
	s.t.Helper()
	plan, err := s.Diff(nil, parse(s.t, text), changeset.Policy{})
	require.NoError(s.t, err)
	report, err := s.Apply(s.t.Context(), plan, &provider.ApplyOptions{Propagation: limit})
	require.Equal(s.t, len(report.Results), report.Count(provider.Applied), err)
	return err
}

func TestPropagationWaitsForEverySecondary(t *testing.T) {
	onVirtualTimeAndBIND(t, func(t *testing.T, primary *served) {
		prompt, late := primary.replicate(), primary.replicate()
		s := primary.waitingFor(map[string]*rfc2136test.Server{"prompt.invalid:53": prompt.server, "late.invalid:53": late.server})

		require.NoError(t, s.applyAndWait("a A 192.0.2.1", time.Minute))
		prompt.requireZone("a A 192.0.2.1")
		late.requireZone("a A 192.0.2.1")

		late.secondary.Hold()
		err := s.applyAndWait("b A 192.0.2.1", 2*time.Second)
		require.ErrorIs(t, err, provider.ErrNotPropagated)
		require.ErrorContains(t, err, "late.invalid:53 (has serial 2, needs 3)")
		late.requireZone("a A 192.0.2.1")

		late.secondary.Release()
		require.NoError(t, s.AddValues(t.Context(), parse(t, "b A 192.0.2.1")[0], changeset.Policy{}, &provider.ApplyOptions{Propagation: time.Minute}))
		late.requireZone("a A 192.0.2.1\nb A 192.0.2.1")
	})
}

func TestWhatASecondaryMustAnswer(t *testing.T) {
	const lastSerial = "@ SOA a. b. 4294967295 1 1 1 1"
	for name, c := range map[string]struct {
		other *rfc2136test.Options // nil is a server that cannot be reached
		fault rfc2136test.Fault
		lags  string
	}{
		"a later serial, and no key":  {other: &rfc2136test.Options{Records: "@ SOA a. b. 7 1 1 1 1", KeyName: "theirs"}},
		"a serial from before a wrap": {other: &rfc2136test.Options{Records: lastSerial}, lags: "has serial 4294967295, needs 1"},
		"another zone":                {other: &rfc2136test.Options{Zone: "example.net"}, lags: "REFUSED"},
		"an empty answer":             {other: &rfc2136test.Options{}, fault: rfc2136test.Fault{Ignore: true}, lags: "not authoritative"},
		"no connection":               {lags: "no route"},
	} {
		synctest.Test(t, func(t *testing.T) {
			primary := serve(t, rfc2136test.InProcess, &rfc2136test.Options{Records: lastSerial})
			secondaries := map[string]*rfc2136test.Server{"prompt.invalid:53": primary.replicate().server, "other.invalid:53": nil}
			if c.other != nil {
				other := serve(t, rfc2136test.InProcess, c.other)
				other.always(c.fault)
				secondaries["other.invalid:53"] = other.server
			}
			err := primary.waitingFor(secondaries).applyAndWait("a A 192.0.2.1", time.Minute)
			if c.lags == "" {
				require.NoError(t, err, name)
				return
			}
			require.ErrorIs(t, err, provider.ErrNotPropagated, name)
			assert.Regexp(t, `other.invalid:53 \(.*`+c.lags, err.Error(), name)
			assert.NotContains(t, err.Error(), "prompt", name)
		})
	}
}

func TestSecondariesAreFoundFromTheApexNS(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		primary := serve(t, rfc2136test.InProcess, &rfc2136test.Options{
			Records: "@ NS ns.outside.invalid.\n@ NS inside\ninside AAAA 2001:db8::1\ninside A 192.0.2.53",
		})
		outside, inside := primary.replicate(), primary.replicate()
		s := primary.with("example.com", primary.server.Key(), rfc2136.Options{Secondaries: []string{primary.server.Addr()}, FindSecondaries: true, Dial: routes(map[string]*rfc2136test.Server{
			primary.server.Addr(): primary.server, "ns.outside.invalid:53": outside.server, "192.0.2.53:53": inside.server,
		})})
		require.NoError(t, s.applyAndWait("a A 192.0.2.1", time.Minute))
		for n, held := range []replica{outside, inside} {
			held.secondary.Hold()
			require.ErrorContains(t, s.applyAndWait(fmt.Sprintf("h%d A 192.0.2.1", n), time.Minute), []string{"ns.outside.invalid:53 (", "inside.example.com:53 (192.0.2.53:53 "}[n]+"has serial")
			held.secondary.Release()
		}
	})
}

func TestAForwardersOldSerialIsNotWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		primary := serve(t, rfc2136test.InProcess, nil)
		forwarder, other := primary.replicate(), primary.replicate()
		s := forwarder.waitingFor(map[string]*rfc2136test.Server{"other.invalid:53": other.server})
		forwarder.secondary.Hold()
		other.secondary.Hold()
		require.ErrorIs(t, s.applyAndWait("a A 192.0.2.1", time.Minute), provider.ErrNotPropagated)

		// The zone is so busy that the forwarder never has its latest serial.
		other.secondary.Release()
		forwarder.secondary.Release()
		var changes atomic.Int32
		primary.server.Intercept(func(ctx context.Context, _ rfc2136test.Request) rfc2136test.Fault {
			assert.NoError(t, primary.server.Add(ctx, fmt.Sprintf("busy%d A 192.0.2.1", changes.Add(1))))
			return rfc2136test.Fault{}
		})
		forwarder.secondary.LoseReplies(func(r rfc2136test.Request) bool { return r.Op == rfc2136test.Update })
		require.NoError(t, s.applyAndWait("b A 192.0.2.1", time.Minute))
	})
}

var counter = changeset.Key{Name: changeset.MustParseName("counter.example.com"), Type: changeset.TXT}

func countOf(set changeset.RRSet) int {
	if set.IsZero() {
		return 0
	}
	n, _ := strconv.Atoi(set.Texts()[0])
	return n
}

func (s *served) increment() error {
	return s.Update(s.t.Context(), counter, changeset.Policy{}, func(live changeset.RRSet) (changeset.RRSet, error) {
		return changeset.Text(counter.Name.String(), 60, strconv.Itoa(countOf(live)+1))
	}, nil)
}

func (s *served) count() int {
	set, err := s.Get(s.t.Context(), counter)
	require.NoError(s.t, err)
	return countOf(set)
}

func TestAWriteWhoseReplyAForwarderLosesIsApplied(t *testing.T) {
	onVirtualTimeAndBIND(t, func(t *testing.T, primary *served) {
		r := primary.replicate()
		r.secondary.Hold()
		r.secondary.LoseReplies(func(r rfc2136test.Request) bool { return r.Op == rfc2136test.Update })
		report, err := r.apply(r.plan(lines(3, "h%d A 192.0.2.1"), force))
		require.NoError(t, err)
		assert.Equal(t, "3 applied, in 1 request", report.String())

		require.NoError(t, r.increment())
		assert.Equal(t, 1, primary.count())
	})
}

func TestIncrementsThroughALossyForwarder(t *testing.T) {
	onVirtualTimeAndBIND(t, func(t *testing.T, primary *served) {
		r, rng := primary.replicate(), rand.New(rand.NewPCG(1, 0))
		var mu sync.Mutex
		loses := func(rfc2136test.Request) bool {
			mu.Lock()
			defer mu.Unlock()
			return rng.IntN(3) == 0
		}
		r.secondary.LoseReplies(loses)
		outcomes := map[string]int{}
		for range 200 {
			// A secondary that is behind offers an old count, whose successor the primary has.
			if isVirtual := strings.HasSuffix(t.Name(), "InProcess"); isVirtual && loses(rfc2136test.Request{}) {
				r.secondary.Hold()
				time.AfterFunc(time.Second, r.secondary.Release)
			}
			before, err := primary.count(), r.increment()
			switch added := primary.count() - before; {
			case err == nil:
				outcomes["succeeded"]++
				require.Equal(t, 1, added)
			case isUnknown(err):
				outcomes["unknown"]++
				require.LessOrEqual(t, added, 1, err)
			default:
				outcomes["failed"]++
				require.Zero(t, added, err)
			}
		}
		t.Log(outcomes)
		assert.Greater(t, outcomes["succeeded"], 160)
	})
}

func isUnknown(err error) bool { return strings.Contains(fmt.Sprint(err), counter.String()+" unknown") }

func TestAnEditIsNotPlannedOnAnOldCopy(t *testing.T) {
	token := parse(t, "_acme-challenge TXT token")[0]
	for name, remove := range map[string]func(replica) error{
		"RemoveValues": func(r replica) error { return r.RemoveValues(r.t.Context(), token, changeset.Policy{}, nil) },
		"PlanEdits": func(r replica) error {
			plan, err := r.PlanEdits(r.t.Context(), new(changeset.Builder).Remove(token), changeset.Policy{})
			if err == nil {
				_, err = r.apply(plan)
			}
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			onVirtualTimeAndBIND(t, func(t *testing.T, primary *served) {
				r := primary.replicate()
				r.secondary.Hold()
				require.NoError(t, r.AddValues(t.Context(), token, changeset.Policy{}, nil))
				var probes atomic.Int32
				r.secondary.LoseReplies(func(rfc2136test.Request) bool {
					if probes.Add(1) == 5 {
						r.secondary.Release()
					}
					return false
				})
				require.NoError(t, remove(r))
				primary.requireZone("")
			})
		})
	}
}

func TestASecondaryThatStaysBehindIsAnError(t *testing.T) {
	for _, denyTransfer := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			primary := serve(t, rfc2136test.InProcess, &rfc2136test.Options{Records: "h A 192.0.2.1\nfine A 192.0.2.1", DenyTransfer: denyTransfer})
			r := primary.replicate()
			r.secondary.Hold()
			require.NoError(t, primary.server.Add(t.Context(), "h A 192.0.2.2"))
			sets := parse(t, "fine A 192.0.2.2\nh A 192.0.2.2")
			errs := make([]error, len(sets))
			concurrently(len(sets), func(n int) { errs[n] = r.RemoveValues(t.Context(), sets[n], changeset.Policy{}, nil) })
			require.NoError(t, errs[0])
			require.ErrorContains(t, errs[1], "behind its primary")
		})
	}
}

func TestAForwarderThatHearsNothingIsPassedOver(t *testing.T) {
	onVirtualTimeAndBIND(t, func(t *testing.T, primary *served) {
		first := primary.replicate()
		first.secondary.LoseReplies(func(rfc2136test.Request) bool { return true })
		s := first.with("example.com", primary.server.Key(), rfc2136.Options{
			Fallbacks: []string{"second.invalid"},
			Dial:      routes(map[string]*rfc2136test.Server{first.server.Addr(): first.server, "second.invalid:53": primary.server}),
		})
		require.NoError(t, s.applyAndWait("h A 192.0.2.1", 0))
		require.NoError(t, s.increment())
		assert.Equal(t, 1, primary.count())
	})
}

func TestAnOldCopyThatShowsPartOfAWriteIsNotTakenToHaveIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		primary := serve(t, rfc2136test.InProcess, &rfc2136test.Options{Records: "a A 192.0.2.1\n*.w A 192.0.2.9"})
		forwarder, other := primary.replicate(), primary.replicate()
		s := forwarder.waitingFor(map[string]*rfc2136test.Server{"other.invalid:53": other.server})
		forwarder.secondary.Hold()
		other.secondary.Hold()
		plan, err := s.Diff(nil, parse(t, "a A 192.0.2.1\nb A 192.0.2.2"), overwrite)
		require.NoError(t, err)
		_, err = s.Apply(t.Context(), plan, &provider.ApplyOptions{Propagation: time.Minute})
		require.ErrorIs(t, err, provider.ErrNotPropagated)
		require.ErrorIs(t, s.applyAndWait("x.w A 192.0.2.1", time.Minute), provider.ErrNotPropagated)
	})
}

func TestPropagationFromAPrimaryWithASerialOfItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		primary := serve(t, rfc2136test.InProcess, nil)
		primary.withOwnSerial()
		s := primary.waitingFor(map[string]*rfc2136test.Server{"other.invalid:53": primary.replicate().server})
		for _, p := range []changeset.Policy{force, overwrite} {
			for _, text := range []string{"h A 192.0.2.1", "h 5 A 192.0.2.1", "h CNAME c.example.net.", "", "sub NS ns.example.net.", ""} {
				_, err := s.Apply(t.Context(), s.plan(text, p), &provider.ApplyOptions{Propagation: time.Minute})
				require.NoError(t, err, text)
			}
		}
	})
}

func TestAWriteThatLandedLateIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		primary := serve(t, rfc2136test.InProcess, nil)
		late := primary.replicate()
		late.secondary.Hold()
		primary.landLate("a A 192.0.2.1")
		s := primary.waitingFor(map[string]*rfc2136test.Server{"late.invalid:53": late.server})
		require.ErrorContains(t, s.applyAndWait("a A 192.0.2.1", time.Minute), "late.invalid:53 (has serial")
	})
}

func TestANewTTLThatAnOldCopyHidesIsNotCalledFailed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := serve(t, rfc2136test.InProcess, &rfc2136test.Options{Records: "h A 192.0.2.1"}).replicate()
		r.secondary.Hold()
		r.secondary.LoseReplies(func(r rfc2136test.Request) bool { return r.Op == rfc2136test.Update })
		report, _ := r.apply(r.plan("h 60 A 192.0.2.1", force))
		assert.Equal(t, provider.Unknown, report.Results[0].Status)
	})
}
