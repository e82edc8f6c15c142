package rfc2136_test

import (
	"context"
	"errors"
	"maps"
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

// reaching returns a new client with default options, which can dial s and those addresses.
func (s *served) reaching(others map[string]*rfc2136test.Server) *served {
	servers := map[string]*rfc2136test.Server{s.server.Addr(): s.server}
	maps.Copy(servers, others)
	return s.with("example.com", s.server.Key(), rfc2136.Options{Dial: routes(servers)})
}

func TestByDefaultEveryAddressOfTheApexNSIsWaitedFor(t *testing.T) {
	onVirtualTimeAndBIND(t, func(t *testing.T, primary *served) {
		require.NoError(t, primary.server.Add(t.Context(), "ns A 192.0.2.1\nns A 192.0.2.2\nns AAAA 2001:db8::1\n@ NS ns"))
		late := primary.replicate()
		s := primary.reaching(map[string]*rfc2136test.Server{"ns.invalid:53": primary.server, "192.0.2.1:53": primary.server, "192.0.2.2:53": late.server})
		require.NoError(t, s.applyAndWait("a A 192.0.2.1", time.Minute), "an address without a route holds nothing up")
		assert.Contains(t, late.records(), "a.example.com. 300 IN A 192.0.2.1")

		late.secondary.Hold()
		err := s.applyAndWait("b A 192.0.2.1", 2*time.Second)
		require.ErrorIs(t, err, provider.ErrNotPropagated)
		require.ErrorContains(t, err, "ns.example.com:53 (192.0.2.2:53 has serial 3, needs 4)")
	})
}

func TestARerunWithNothingToWriteWaits(t *testing.T) {
	const token = "_acme-challenge TXT token"
	for name, run := range map[string]func(*served, *provider.ApplyOptions) error{
		"Apply": func(s *served, o *provider.ApplyOptions) error {
			_, err := s.Apply(s.t.Context(), s.plan(token, changeset.Policy{}), o)
			return err
		},
		"AddValues": func(s *served, o *provider.ApplyOptions) error {
			return s.AddValues(s.t.Context(), parse(s.t, token)[0], changeset.Policy{}, o)
		},
	} {
		t.Run(name, func(t *testing.T) {
			onVirtualTimeAndBIND(t, func(t *testing.T, primary *served) {
				late := primary.replicate()
				newClient := func() *served { return primary.reaching(map[string]*rfc2136test.Server{"ns.invalid:53": late.server}) }
				late.secondary.Hold()
				for range 2 {
					err := run(newClient(), &provider.ApplyOptions{Propagation: 2 * time.Second})
					require.ErrorIs(t, err, provider.ErrNotPropagated)
					require.ErrorContains(t, err, "ns.invalid:53 (has serial 1, needs 2)")
				}
				require.NoError(t, run(newClient(), nil), "no wait was asked for")

				late.secondary.Release()
				require.NoError(t, run(newClient(), &provider.ApplyOptions{Propagation: time.Minute}))
				late.requireZone(token)
			})
		})
	}
}

func TestAValueThatAnotherClientWroteIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		primary := serve(t, rfc2136test.InProcess, nil)
		late := primary.replicate()
		s := primary.reaching(map[string]*rfc2136test.Server{"ns.invalid:53": late.server})
		add := func(text string) error {
			return s.AddValues(t.Context(), parse(t, text)[0], changeset.Policy{}, &provider.ApplyOptions{Propagation: time.Minute})
		}
		require.NoError(t, add("h TXT ours"))
		require.NoError(t, add("h TXT ours"))
		late.secondary.Hold()
		require.NoError(t, primary.server.Add(t.Context(), "h TXT theirs"))
		require.ErrorIs(t, add("h TXT theirs"), provider.ErrNotPropagated)

		late.secondary.Release()
		late.server.ResetCounts()
		// A poll that took no time could end before the next caller has come.
		late.server.Intercept(func(context.Context, rfc2136test.Request) rfc2136test.Fault {
			time.Sleep(time.Second)
			return rfc2136test.Fault{}
		})
		concurrently(100, func(int) { assert.NoError(t, add("h TXT theirs")) })
		assert.LessOrEqual(t, late.server.Counts().Queries, 10, "callers share their polls")
	})
}

func TestANameServerThatCannotBeReached(t *testing.T) {
	const soa = "@ SOA ns1 admin 1 1 1 1 1\nns1 A 192.0.2.1\n"
	for name, records := range map[string]string{
		"is the primary, and the only one": soa + "@ NS ns1",
		"is the only secondary":            soa + "@ NS ns.invalid.",
		"is one of two":                    soa + "@ NS ns1\n@ NS other.invalid.",
	} {
		synctest.Test(t, func(t *testing.T) {
			primary := serve(t, rfc2136test.InProcess, &rfc2136test.Options{Records: records})
			s := primary.reaching(map[string]*rfc2136test.Server{"other.invalid:53": primary.server})
			require.ErrorIs(t, s.applyAndWait("a A 192.0.2.1", time.Minute), provider.ErrNotPropagated, name)
		})
	}
}

func TestAnAddressThatWasBehindIsNotExcusedByGoingDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		primary := serve(t, rfc2136test.InProcess, nil)
		late := primary.replicate()
		late.secondary.Hold()
		time.AfterFunc(5*time.Second, func() { assert.NoError(t, late.server.Close()) })
		s := primary.reaching(map[string]*rfc2136test.Server{"ns.invalid:53": late.server})
		require.ErrorIs(t, s.applyAndWait("a A 192.0.2.1", time.Minute), provider.ErrNotPropagated)
	})
}

func TestEveryAddressThatTheResolverGivesIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		primary := serve(t, rfc2136test.InProcess, &rfc2136test.Options{Records: "@ NS ns.example.net."})
		late := primary.replicate()
		s := primary.reaching(map[string]*rfc2136test.Server{"192.0.2.1:53": primary.server, "[2001:db8::2]:53": late.server})
		s.backend.SetLookup(func(context.Context, string) ([]string, error) { return []string{"192.0.2.1", "2001:db8::2"}, nil })
		require.NoError(t, s.applyAndWait("a A 192.0.2.1", time.Minute))
		late.secondary.Hold()
		require.ErrorContains(t, s.applyAndWait("b A 192.0.2.1", time.Minute), "ns.example.net:53 ([2001:db8::2]:53 has serial")

		s.backend.SetLookup(func(context.Context, string) ([]string, error) { return nil, errors.New("no such host") })
		require.ErrorContains(t, s.applyAndWait("c A 192.0.2.1", time.Minute), "ns.example.net:53 (no such host)")
	})
}

func TestAServerCanBeItsOwnOnlySecondary(t *testing.T) {
	server := serve(t, rfc2136test.BIND, nil).server // whose only NS is a name that never exists
	key, err := rfc2136.ParseKey(server.Key())
	require.NoError(t, err)
	backend, err := rfc2136.New(server.Addr(), server.Zone(), &rfc2136.Options{Key: key, Secondaries: []string{server.Addr()}})
	require.NoError(t, err)
	client, err := provider.NewClient(backend, rfc2136.NewLimiter(), nil)
	require.NoError(t, err)
	for range 2 { // with a write, and without
		require.NoError(t, client.AddValues(t.Context(), parse(t, "h TXT x")[0], changeset.Policy{}, &provider.ApplyOptions{Propagation: time.Minute}))
	}
}
