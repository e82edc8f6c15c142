package libdnsprovider_test

// libdns' own suite, and certmagic, run against real servers in examples/interop.

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/libdns/libdns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/account"
	"github.com/dnsbatch/dnsbatch/provider/clouddns"
	"github.com/dnsbatch/dnsbatch/provider/clouddns/clouddnstest"
	"github.com/dnsbatch/dnsbatch/provider/libdnsprovider"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

const zone = "example.com."

type site struct {
	*libdnsprovider.Provider
	t      *testing.T
	server *route53test.Server
	client *provider.Client
}

func newSite(t *testing.T, o *libdnsprovider.Options) site {
	server, limiter := route53test.New(&route53test.Options{PropagationDelay: 30 * time.Second}), route53.NewLimiter()
	server.CreateZone(zone, nil)
	backend, err := route53.Open(t.Context(), server.Client(), zone, &route53.Options{Limiter: limiter})
	require.NoError(t, err)
	client, err := provider.NewClient(backend, limiter, nil)
	require.NoError(t, err)
	open := func(context.Context, changeset.Name) (*provider.Client, error) { return client, nil }
	return site{libdnsprovider.New(open, o), t, server, client}
}

// records reads lines of "NAME TTL TYPE DATA", where "-" is an empty type.
func records(lines ...string) (all []libdns.Record) {
	for _, line := range lines {
		fields := append(strings.SplitN(line, " ", 4), "")
		ttl, _ := time.ParseDuration(fields[1] + "s")
		all = append(all, libdns.RR{Name: fields[0], TTL: ttl, Type: strings.Trim(fields[2], "-"), Data: fields[3]})
	}
	return all
}

func lines(all []libdns.Record) (texts []string) {
	for _, record := range all {
		if rr := record.RR(); rr.Name != "@" || rr.Type != "SOA" && rr.Type != "NS" {
			texts = append(texts, fmt.Sprintf("%s %d %s %s", rr.Name, rr.TTL/time.Second, rr.Type, rr.Data))
		}
	}
	return texts
}

func (s site) get() []libdns.Record {
	all, err := s.GetRecords(s.t.Context(), zone)
	require.NoError(s.t, err)
	return all
}

func (s site) put(p changeset.Policy, sets ...changeset.RRSet) {
	plan, err := s.client.Plan(s.t.Context(), sets, p)
	require.NoError(s.t, err)
	_, err = s.client.Apply(s.t.Context(), plan, nil)
	require.NoError(s.t, err)
}

type method func(*libdnsprovider.Provider, context.Context, string, []libdns.Record) ([]libdns.Record, error)

var (
	add    method = (*libdnsprovider.Provider).AppendRecords
	set    method = (*libdnsprovider.Provider).SetRecords
	remove method = (*libdnsprovider.Provider).DeleteRecords
)

func TestContracts(t *testing.T) {
	const a1, a2, text = "www 300 A 192.0.2.1", "www 300 A 192.0.2.2", "www 300 TXT hello"
	before := []string{a1, a2, text}
	type list = []string
	for title, c := range map[string]struct {
		call                   method
		given, returned, after list
		err                    string
	}{
		"append keeps the TTL": {add, list{"WWW 5 A 192.0.2.3"}, list{"www 300 A 192.0.2.3"}, list{a1, a2, "www 300 A 192.0.2.3", text}, ""},
		"append what is there": {add, list{"www 0 TXT hello"}, list{text}, before, ""},
		"TTLs":                 {add, list{"x 0 TXT ", "y 0.5 TXT y", "z 9.9 TXT 1", "z 20 TXT 2"}, list{"x 60 TXT ", "y 0 TXT y", "z 9 TXT 1", "z 9 TXT 2"}, append(before[:3:3], "x 60 TXT ", "y 0 TXT y", "z 9 TXT 1", "z 9 TXT 2"), ""},
		"append in part":       {add, list{"www 60 CNAME example.net", "@ 60 TXT x"}, list{"@ 60 TXT x"}, append(list{"@ 60 TXT x"}, before...), "CNAME cannot share"},
		"a bad record":         {add, list{"ok 60 TXT x", "bad 60 A nonsense"}, nil, before, `record 2 ("bad" A)`},
		"@ as a target":        {add, list{"x 60 CNAME @"}, nil, before, "give the zone's full name"},
		"outside the zone":     {add, list{"example.org. 60 TXT x"}, nil, before, "outside the zone"},
		"set one":              {set, list{"www 60 A 192.0.2.3"}, list{"www 60 A 192.0.2.3"}, list{"www 60 A 192.0.2.3", text}, ""},
		"set several":          {set, list{a1, "www 60 TXT bye"}, list{a1, "www 60 TXT bye"}, list{a1, "www 60 TXT bye"}, ""},
		"set is atomic":        {set, list{"new 60 TXT x", "www 60 CNAME example.net"}, nil, before, "CNAME cannot share"},
		"delete exactly":       {remove, list{a1, "www 60 A 192.0.2.2", "www 300 TXT HELLO", "absent 0 A"}, list{a1}, list{a2, text}, ""},
		"delete any TTL":       {remove, list{"www 0 A 192.0.2.2"}, list{a2}, list{a1, text}, ""},
		"delete any data":      {remove, list{"www 300 A"}, list{a1, a2}, list{text}, ""},
		"delete any type":      {remove, list{"www 0 - 192.0.2.1", "www 0 - hello"}, list{a1, text}, list{a2}, ""},
		"delete a name":        {remove, list{"www 0 -", "@ 0 -"}, before, nil, ""},
		"delete needs a name":  {remove, list{" 0 A"}, nil, before, "no name"},
		"delete bad data":      {remove, list{"www 0 A nonsense"}, nil, before, "nonsense"},
	} {
		t.Run(title, func(t *testing.T) {
			s := newSite(t, nil)
			_, err := s.AppendRecords(t.Context(), zone, records(before...))
			require.NoError(t, err)
			returned, err := c.call(s.Provider, t.Context(), zone, records(c.given...))
			if c.err == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, c.err)
			}
			assert.Equal(t, c.returned, lines(returned))
			assert.Equal(t, c.after, lines(s.get()))
		})
	}
}

func TestRecordsComeBackAsTheyWereGiven(t *testing.T) {
	const ttl = time.Minute
	s := newSite(t, nil)
	given := []libdns.Record{
		libdns.Address{Name: "*.v6", TTL: ttl, IP: netip.MustParseAddr("2001:db8::1")},
		libdns.TXT{Name: "text", TTL: ttl, Text: `"quotes" \000 ; é ` + "\x7f\n" + strings.Repeat("long ", 200)},
		libdns.CAA{Name: "@", TTL: ttl, Flags: 128, Tag: "issue", Value: `ca.example; note="é\"`},
		libdns.SRV{Name: "@", Service: "sip", Transport: "tcp", TTL: ttl, Port: 5060, Target: "sip.example.net."},
		libdns.ServiceBinding{Name: "web", Scheme: "https", TTL: ttl, Priority: 1, Target: ".", Params: libdns.SvcParams{"alpn": {"h2", "h3"}, "port": {"8443"}}},
		libdns.RR{Name: "no.underscores", TTL: ttl, Type: "SRV", Data: "1 2 3 sip.example.net."},
		libdns.RR{Name: "host", TTL: ttl, Type: "PTR", Data: "host.example.net."},
	}
	added, err := s.AppendRecords(t.Context(), zone, given)
	require.NoError(t, err)
	assert.Equal(t, given, added)
	assert.Subset(t, s.get(), given)
	deleted, err := s.DeleteRecords(t.Context(), zone, added)
	require.NoError(t, err)
	assert.ElementsMatch(t, given, deleted)
	assert.Empty(t, lines(s.get()))
}

func TestATextIsTheSameWhereverItIsCut(t *testing.T) {
	s := newSite(t, nil)
	s.put(changeset.Policy{}, changeset.Must(changeset.New("dkim."+zone, changeset.TXT, 60, `"v=DKIM1; " "p=key"`)))
	_, err := s.AppendRecords(t.Context(), zone, records("dkim 60 TXT v=DKIM1; p=key"))
	require.NoError(t, err)
	assert.Len(t, lines(s.get()), 1)
	_, err = s.DeleteRecords(t.Context(), zone, records("dkim 60 TXT v=DKIM1; p=key"))
	require.NoError(t, err)
	assert.Empty(t, lines(s.get()))
}

func TestWhatLibdnsCannotSeeIsLeftAlone(t *testing.T) {
	s := newSite(t, nil)
	address := func(name string) changeset.RRSet {
		return changeset.Must(changeset.New(name+"."+zone, changeset.A, 60, "192.0.2.1"))
	}
	s.put(changeset.Policy{Owner: "cluster"}, address("owned"))
	s.put(changeset.Policy{},
		changeset.Must(route53.Alias("alias."+zone, changeset.A, route53.AliasTarget{Name: "owned." + zone})),
		changeset.Must(route53.Routed(address("routed"), "eu", route53.Weighted(1))))
	assert.Equal(t, []string{"owned 60 A 192.0.2.1"}, lines(s.get()))

	writes := s.server.Counts().Accepted
	for _, name := range []string{"owned", "alias", "routed"} {
		for _, call := range []method{add, set} {
			_, err := call(s.Provider, t.Context(), zone, records(name+" 60 A 192.0.2.2"))
			require.ErrorContains(t, err, name)
		}
	}
	deleted, err := s.DeleteRecords(t.Context(), zone, records("owned 0 -", "alias 0 A", "routed 0 -"))
	require.ErrorIs(t, err, changeset.ErrNotOwned)
	assert.Empty(t, deleted)
	assert.Equal(t, writes, s.server.Counts().Accepted)
}

func TestConcurrentCallsShareRequestsAndLoseNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, nil)
		each := func(call method, given func(i int) []libdns.Record) {
			var callers sync.WaitGroup
			for i := range 200 {
				callers.Go(func() {
					returned, err := call(s.Provider, t.Context(), zone, given(i))
					if assert.NoError(t, err) {
						assert.Len(t, returned, len(given(i)))
					}
				})
			}
			callers.Wait()
		}
		token := func(i int) []libdns.Record { return records(fmt.Sprintf("_acme-challenge.h%d 0 TXT token%d", i%20, i)) }
		each(add, token)
		assert.Len(t, lines(s.get()), 200)
		each(remove, token)
		assert.Empty(t, lines(s.get()))
		assert.LessOrEqual(t, s.server.Counts().Accepted, 40)

		each(set, func(i int) []libdns.Record {
			return records(fmt.Sprintf("h%d 60 TXT %d", i%50, i), fmt.Sprintf("h%d 60 A 192.0.2.%d", i%50, i))
		})
		all := lines(s.get())
		require.Len(t, all, 100)
		for pair := range slices.Chunk(all, 2) {
			assert.Equal(t, pair[0][strings.LastIndex(pair[0], ".")+1:], strings.Fields(pair[1])[3], "both are from one call")
		}
	})
}

func TestASetTooLargeForOneRequestIsSplit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, nil)
		var given []string
		for i := range 1500 {
			given = append(given, fmt.Sprintf("h%d 60 A 192.0.2.1", i))
		}
		returned, err := s.SetRecords(t.Context(), zone, records(given...))
		require.NoError(t, err)
		assert.Equal(t, given, lines(returned))
		assert.Equal(t, 2, s.server.Counts().Accepted)
	})
}

func TestWaitingForPropagation(t *testing.T) {
	for wait, want := range map[time.Duration]error{time.Minute: nil, 10 * time.Second: provider.ErrNotPropagated} {
		synctest.Test(t, func(t *testing.T) {
			s := newSite(t, &libdnsprovider.Options{Propagation: wait})
			for _, call := range []method{set, set, remove} { // the second has nothing to write
				returned, err := call(s.Provider, t.Context(), zone, records("a 60 TXT x", "b 60 TXT y"))
				require.ErrorIs(t, err, want)
				assert.Len(t, returned, 2)
			}
			assert.Positive(t, s.server.Counts().Requests[route53test.GetChange])
		})
	}
}

func TestAnAppendThatIsNotServedInTimeIsTakenBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, &libdnsprovider.Options{Propagation: 40 * time.Second})
		returned, err := s.AppendRecords(t.Context(), zone, records("a 60 TXT old"))
		require.NoError(t, err)
		assert.Len(t, returned, 1)

		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		returned, err = s.AppendRecords(ctx, zone, records("a 60 TXT old", "a 60 TXT new", "b 60 TXT new"))
		require.ErrorIs(t, err, provider.ErrNotPropagated)
		assert.Empty(t, returned)
		assert.Equal(t, []string{"a 60 TXT old"}, lines(s.get()))
	})
}

func TestAThrottledCallGivesUpInSeconds(t *testing.T) {
	get := func(p *libdnsprovider.Provider, ctx context.Context, zone string, _ []libdns.Record) ([]libdns.Record, error) {
		return p.GetRecords(ctx, zone)
	}
	for _, call := range []method{add, set, remove, get} {
		synctest.Test(t, func(t *testing.T) {
			s, start := newSite(t, nil), time.Now()
			s.server.Intercept(func(context.Context, route53test.Request) *route53test.Fault {
				return &route53test.Fault{Code: "Throttling"}
			})
			_, err := call(s.Provider, t.Context(), zone, records("a 60 TXT x", "b 60 TXT y"))
			require.ErrorIs(t, err, provider.ErrThrottled)
			assert.Less(t, time.Since(start), 15*time.Second)
		})
	}
}

func TestAZoneIsOpenedOnceAndAgainAfterAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, opened := newSite(t, nil), 0
		dns := libdnsprovider.New(func(context.Context, changeset.Name) (*provider.Client, error) {
			<-time.After(time.Second)
			opened++
			if opened == 1 {
				return nil, errors.New("not yet")
			}
			return s.client, nil
		}, nil)
		_, err := dns.GetRecords(t.Context(), zone)
		require.ErrorContains(t, err, "not yet")

		var callers sync.WaitGroup
		for _, spelling := range []string{zone, "Example.COM", zone} {
			callers.Go(func() {
				_, getErr := dns.GetRecords(t.Context(), spelling)
				assert.NoError(t, getErr)
			})
		}
		synctest.Wait()
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		_, err = dns.GetRecords(ended, zone)
		require.ErrorIs(t, err, context.Canceled, "a caller does not wait for another's open")
		callers.Wait()
		assert.Equal(t, 2, opened)

		_, err = dns.GetRecords(t.Context(), "example.org")
		require.ErrorContains(t, err, "no client for it")
		_, err = dns.AppendRecords(t.Context(), zone, []libdns.Record{nil})
		require.ErrorContains(t, err, "record 1 is nil")
		_, err = new(libdnsprovider.Provider).GetRecords(t.Context(), zone)
		require.ErrorContains(t, err, "New")
	})
}

func TestConcurrentSetsLeaveWhatOneOfThemAskedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, nil)
		_, err := s.SetRecords(t.Context(), zone, records("a 60 TXT 0", "b 60 TXT 0"))
		require.NoError(t, err)
		s.server.Intercept(func(context.Context, route53test.Request) *route53test.Fault {
			<-time.After(time.Second)
			return nil
		})
		asked := [][]string{{"a 60 TXT 1", "b 60 TXT 0"}, {"a 60 TXT 0", "b 60 TXT 2"}}
		var callers sync.WaitGroup
		for _, given := range asked {
			callers.Go(func() {
				_, setErr := s.SetRecords(t.Context(), zone, records(given...))
				assert.NoError(t, setErr)
			})
		}
		callers.Wait()
		assert.Contains(t, asked, lines(s.get()))
	})
}

func TestCallersShareAnAttemptToOpenTheZone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		attempts, errDown := 0, errors.New("down")
		p := libdnsprovider.New(func(ctx context.Context, _ changeset.Name) (*provider.Client, error) {
			attempts++
			select {
			case <-time.After(3 * time.Second):
				return nil, errDown
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}, nil)
		hasty, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		var callers sync.WaitGroup
		callers.Go(func() { _, _ = p.GetRecords(hasty, zone) })
		synctest.Wait()
		for range 100 {
			callers.Go(func() {
				_, err := p.GetRecords(t.Context(), zone)
				assert.ErrorIs(t, err, errDown)
			})
		}
		callers.Wait()
		assert.Equal(t, 1, attempts, "it outlasts the caller who began it")
	})
}

func TestRecordsGoToTheZoneOfTheirName(t *testing.T) {
	server := route53test.New(&route53test.Options{Unthrottled: true})
	parent, child := server.CreateZone(zone, nil), server.CreateZone("eu."+zone, nil)
	zones, err := route53.NewAccount(server.Client(), &route53.Options{Limiter: &provider.Limiter{}}, nil)
	require.NoError(t, err)
	p := libdnsprovider.ForAccount(zones, nil)
	for given, record := range map[string][]string{
		"com.":                {"a.example 60 TXT x", "a.eu.example 60 TXT x", "eu.example 60 NS ns.example.net."},
		"example.com.":        {"a 60 TXT x", "a.eu 60 TXT x", "eu 60 NS ns.example.net."},
		"www.example.com.":    {"a 60 TXT x", "b 60 TXT x"},
		"www.eu.example.com.": {"a 60 TXT x"},
	} {
		inChild := strings.Count(strings.Join(record, " ")+given, ".eu")
		for _, write := range []func(context.Context, string, []libdns.Record) ([]libdns.Record, error){p.AppendRecords, p.SetRecords} {
			added, failed := write(t.Context(), given, records(record...))
			require.NoError(t, failed, given)
			assert.ElementsMatch(t, record, lines(added))
			assert.Len(t, server.Sets(child), 2+inChild, given)
			assert.Len(t, server.Sets(parent), 2+len(record)-inChild, given)
			if strings.HasPrefix(given, "www") {
				all, unlisted := p.GetRecords(t.Context(), given)
				require.NoError(t, unlisted)
				assert.Equal(t, record, lines(all))
			}
			deleted, failed := p.DeleteRecords(t.Context(), given, added)
			require.NoError(t, failed)
			assert.ElementsMatch(t, record, lines(deleted))
		}
	}
	_, err = p.AppendRecords(t.Context(), "example.org.", records("a 60 TXT x"))
	require.ErrorIs(t, err, provider.ErrNoZone)
}

func TestWhatIsListedInAParentIsNotDeletedInItsChild(t *testing.T) {
	server := clouddnstest.New(nil)
	parent, child := server.CreateZone(zone, nil), server.CreateZone("eu."+zone, nil)
	set := func(name, recordType, value string) clouddnstest.Set {
		return clouddnstest.Set{Name: name + zone, Type: recordType, TTL: 60, Values: []string{value}}
	}
	glue := set("ns.eu.", "A", "192.0.2.1")
	require.NoError(t, server.Put(parent, set("eu.", "NS", "ns.eu."+zone), glue, set("", "ALIAS", "lb.example.net.")))
	require.NoError(t, server.Put(child, set("eu.", "A", "192.0.2.2"), glue))
	zones, err := clouddns.NewAccount(server.Client(), clouddnstest.Project, nil, nil)
	require.NoError(t, err)
	p := libdnsprovider.ForAccount(zones, nil)

	all, err := p.GetRecords(t.Context(), zone)
	require.NoError(t, err)
	assert.Equal(t, []string{"eu 60 NS ns.eu.example.com."}, lines(all))
	_, err = p.DeleteRecords(t.Context(), zone, records("eu 0 -"))
	require.ErrorContains(t, err, "give the type")
	assert.Len(t, server.Sets(child), 2)
}

func TestARecordDoesNotCrossFromOneVisibilityToTheOther(t *testing.T) {
	for _, childIsPrivate := range []bool{true, false} {
		server := route53test.New(&route53test.Options{Unthrottled: true})
		parent := server.CreateZone(zone, &route53test.ZoneOptions{Private: !childIsPrivate})
		child := server.CreateZone("eu."+zone, &route53test.ZoneOptions{Private: childIsPrivate})
		appendTo := func(given, record string, visibility route53.Visibility) error {
			zones, err := route53.NewAccount(server.Client(), &route53.Options{Limiter: &provider.Limiter{}, Visibility: visibility}, nil)
			require.NoError(t, err)
			_, err = libdnsprovider.ForAccount(zones, nil).AppendRecords(t.Context(), given, records(record))
			return err
		}
		var either route53.Visibility
		err := appendTo(zone, "_acme-challenge.eu 60 TXT x", either)
		require.ErrorIs(t, err, account.ErrTwins)
		require.ErrorContains(t, err, "give the account a visibility, or give the zone eu.example.com.")
		assert.Len(t, server.Sets(child), 2)

		require.NoError(t, appendTo("eu."+zone, "_acme-challenge 60 TXT x", either))
		require.NoError(t, appendTo(zone, "_acme-challenge.eu 60 TXT x", map[bool]route53.Visibility{true: route53.Public, false: route53.Private}[childIsPrivate]))
		assert.Len(t, server.Sets(child), 3)
		assert.Len(t, server.Sets(parent), 3)
	}
}
