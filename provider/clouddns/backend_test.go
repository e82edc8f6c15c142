package clouddns_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/account"
	"github.com/dnsbatch/dnsbatch/provider/clouddns"
	"github.com/dnsbatch/dnsbatch/provider/clouddns/clouddnstest"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
)

const project = clouddnstest.Project

var force = changeset.Policy{Prune: &changeset.Prune{Force: true}}

func record(name string, t changeset.Type, values ...string) changeset.RRSet {
	return changeset.Must(changeset.New(name+".example.com", t, 60, values...))
}

func a(name string) changeset.RRSet { return record(name, changeset.A, "192.0.2.1") }

func listed(name, recordType string, values ...string) clouddnstest.Set {
	return clouddnstest.Set{Name: name + ".example.com.", Type: recordType, TTL: 60, Values: values}
}

func each(n int, makeSet func(name string) changeset.RRSet) (sets []changeset.RRSet) {
	for i := range n {
		sets = append(sets, makeSet(fmt.Sprint("h", i)))
	}
	return sets
}

// A managed zone on the simulator, with a client that has no limiter.
type managed struct {
	*provider.Client
	t       *testing.T
	server  *clouddnstest.Server
	backend *clouddns.Backend
	id      string
}

func newManaged(t *testing.T, o *clouddnstest.Options) *managed {
	t.Helper()
	m := &managed{t: t, server: clouddnstest.New(o)}
	m.id = m.server.CreateZone("example.com", nil)
	options := &clouddns.Options{}
	if o != nil {
		options.MaxValueChars = o.MaxValueChars
	}
	var err error
	m.backend, err = clouddns.Open(t.Context(), m.server.Client(), project, "example.com", options)
	require.NoError(t, err)
	m.Client, err = provider.NewClient(m.backend, &provider.Limiter{}, &provider.Options{MinBackoff: time.Millisecond})
	require.NoError(t, err)
	return m
}

func (m *managed) plan(desired []changeset.RRSet, p changeset.Policy) changeset.Changeset {
	m.t.Helper()
	plan, err := m.Plan(m.t.Context(), desired, p)
	require.NoError(m.t, err)
	return plan
}

// converge requires that desired lands and then stays, and returns the writes that it took.
func (m *managed) converge(desired []changeset.RRSet, p changeset.Policy) int {
	m.t.Helper()
	report, err := m.Apply(m.t.Context(), m.plan(desired, p), nil)
	require.NoError(m.t, err)
	require.Empty(m.t, m.plan(desired, p).String(), "the second plan")
	return report.Requests
}

func (m *managed) failWith(action clouddnstest.Action, fault clouddnstest.Fault) {
	m.server.Intercept(func(_ context.Context, r clouddnstest.Request) *clouddnstest.Fault {
		if r.Action == action {
			return &fault
		}
		return nil
	})
}

func google(status int, reason, message string) clouddnstest.Fault {
	return clouddnstest.Fault{Status: status, Problems: []clouddnstest.Problem{{Reason: reason, Message: message}}}
}

func TestConformance(t *testing.T) {
	for _, byIndex := range []bool{false, true} {
		m := newManaged(t, &clouddnstest.Options{PathsByIndex: byIndex, PendingFor: -1})
		providertest.Run(t, func(*testing.T) provider.Backend { return m.backend }, &providertest.Options{AlwaysConditional: true})
		require.Empty(t, m.server.Sets(m.id), "the suite cleans up")
	}
}

func TestWhatCannotBeWrittenSurvives(t *testing.T) {
	m := newManaged(t, &clouddnstest.Options{PageSize: 2})
	geo, future := listed("geo", "A"), listed("future", "A", "192.0.2.1")
	geo.Other, future.Other = map[string]any{"routingPolicy": map[string]any{"geo": map[string]any{}}}, map[string]any{"colour": "blue"}
	odd := []clouddnstest.Set{{Name: "example.com.", Type: "ALIAS", TTL: 60, Values: []string{"lb.example.net."}}, future, geo, listed("junk", "A", "none")}
	require.NoError(t, m.server.Put(m.id, append(slices.Clone(odd), listed("old", "A", "192.0.2.1"))...))

	all, err := m.List(t.Context())
	require.NoError(t, err)
	assert.Len(t, all, 7)
	m.converge(nil, force)
	assert.Equal(t, odd, m.server.Sets(m.id))
	for set, why := range map[*changeset.RRSet]string{
		new(a("geo")): "routing policy", new(record("future", changeset.A, "192.0.2.2")): "does not know: colour",
		new(record("d", changeset.DNAME, "example.net.")):                                   "DNAME is not one that Cloud DNS stores",
		new(record("*", changeset.NS, "ns.example.net.")):                                   "wildcard",
		new(changeset.Must(changeset.Text("t.example.com", 60, strings.Repeat("x", 1000)))): "the limit is 1000",
	} {
		plan := m.plan([]changeset.RRSet{*set}, changeset.Policy{})
		require.Len(t, plan.Held(), 1, why)
		require.ErrorContains(t, plan.Held()[0].Err, why)
	}
}

func TestADeletionRepeatsWhatWasListed(t *testing.T) {
	m := newManaged(t, nil)
	require.NoError(t, m.server.Put(m.id, listed("a", "A", "192.0.2.9", "192.0.2.1"), listed("b", "AAAA", "2001:DB8:0::1"), listed("c", "TXT", "bare")))
	data, err := json.Marshal(m.plan([]changeset.RRSet{a("a")}, force))
	require.NoError(t, err)
	var saved changeset.Changeset
	require.NoError(t, json.Unmarshal(data, &saved))
	report, err := m.Apply(t.Context(), saved, nil)
	require.NoError(t, err)
	assert.Equal(t, 1, report.Requests)
	assert.Equal(t, []clouddnstest.Set{listed("a", "A", "192.0.2.1")}, m.server.Sets(m.id))
}

func TestAReorderedSetIsStillUpdated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newManaged(t, nil)
		r, err := reconcile.New([]*provider.Client{m.Client}, changeset.Policy{Owner: "me"}, nil)
		require.NoError(t, err)
		go func() { assert.NoError(t, r.Start(t.Context())) }()
		r.Ready()
		for _, last := range []string{"192.0.2.2", "192.0.2.3"} {
			r.Set("web", record("web", changeset.A, "192.0.2.1", last))
			status, unsynced := r.Wait(t.Context(), "web")
			require.NoError(t, unsynced)
			require.NoError(t, status.Err())
			require.NoError(t, m.server.Put(m.id, listed("web", "A", last, "192.0.2.1")))
		}

		m.converge([]changeset.RRSet{record("b", changeset.A, "192.0.2.1", "192.0.2.2")}, changeset.Policy{})
		m.server.Intercept(func(_ context.Context, request clouddnstest.Request) *clouddnstest.Fault {
			if request.Action == clouddnstest.CreateChange {
				m.server.Intercept(nil)
				assert.NoError(t, m.server.Put(m.id, listed("b", "A", "192.0.2.2", "192.0.2.1")))
			}
			return nil
		})
		require.NoError(t, m.AddValues(t.Context(), record("b", changeset.A, "192.0.2.3"), changeset.Policy{}, nil))
	})
}

func TestAQuietZoneIsCheckedInOneRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newManaged(t, nil)
		snapshot := m.NewSnapshot(nil)
		listings := func() int {
			before := m.server.Counts()[clouddnstest.ListSets]
			require.NoError(t, snapshot.Refresh(t.Context()))
			return m.server.Counts()[clouddnstest.ListSets] - before
		}
		assert.Equal(t, []int{1, 0, 0}, []int{listings(), listings(), listings()})
		require.NoError(t, m.server.Put(m.id, listed("a", "A", "192.0.2.1")))
		assert.Equal(t, []int{1, 1}, []int{listings(), listings()}, "while the change is pending")
		<-time.After(time.Minute)
		assert.Equal(t, []int{1, 0}, []int{listings(), listings()})

		m.server.DeleteZone(m.id)
		require.ErrorIs(t, snapshot.Refresh(t.Context()), provider.ErrNoZone)
		m.server.CreateZone("example.com", &clouddnstest.ZoneOptions{ID: m.id})
		require.NoError(t, m.server.Put(m.id))
		<-time.After(time.Minute)
		assert.Equal(t, 1, listings(), "the new zone's last change has the same ID")
		m.failWith(clouddnstest.ListChanges, google(403, "forbidden", "Forbidden"))
		assert.Equal(t, []int{1, 1}, []int{listings(), listings()})
	})
}

func TestWaitUntilDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, start := newManaged(t, nil), time.Now()
		m.failWith(clouddnstest.GetChange, google(404, "notFound", "The 'parameters.changeId' resource named '7' does not exist."))
		time.AfterFunc(3*time.Second, func() { m.server.Intercept(nil) })
		require.NoError(t, m.AddValues(t.Context(), a("a"), changeset.Policy{}, &provider.ApplyOptions{Propagation: time.Minute}))
		assert.InDelta(t, 6, time.Since(start).Seconds(), 1)

		// A rerun has nothing to write, and waits for whoever did.
		require.NoError(t, m.server.Put(m.id, listed("b", "A", "192.0.2.1")))
		require.ErrorIs(t, m.AddValues(t.Context(), a("b"), changeset.Policy{}, &provider.ApplyOptions{Propagation: time.Second}), provider.ErrNotPropagated)
		require.NoError(t, m.AddValues(t.Context(), a("b"), changeset.Policy{}, &provider.ApplyOptions{Propagation: time.Minute}))
	})
}

func TestTheProjectsQuota(t *testing.T) {
	m := newManaged(t, &clouddnstest.Options{MaxAdditions: 3000, MaxSets: 2600})
	assert.Equal(t, 1, m.converge(each(2500, a), force))
	report, err := m.Apply(t.Context(), m.plan(each(2700, a), force), nil)
	require.ErrorIs(t, err, provider.ErrZoneFull)
	assert.Zero(t, report.Requests)

	m.failWith(clouddnstest.GetProject, google(403, "forbidden", "Forbidden"))
	backend, err := clouddns.Open(t.Context(), m.server.Client(), project, "", &clouddns.Options{ZoneID: m.id})
	require.NoError(t, err)
	assert.Equal(t, changeset.Cost{Additions: 1000, Deletions: 1000, Chars: 100_000}, backend.Info().Rules.Sizer.Limits)
	assert.Nil(t, backend.Info().Quota)
}

func TestZonesAreFoundByName(t *testing.T) {
	server := clouddnstest.New(&clouddnstest.Options{PageSize: 1})
	for _, config := range []string{"peeringConfig", "forwardingConfig", "serviceDirectoryConfig", "reverseLookupConfig"} {
		server.CreateZone("example.com", &clouddnstest.ZoneOptions{ID: config, Config: config})
	}
	server.CreateZone("example.com", &clouddnstest.ZoneOptions{ID: "outer"})
	server.CreateZone("example.com", &clouddnstest.ZoneOptions{ID: "inner", Private: true})
	ctx, httpClient := t.Context(), server.Client()
	for _, tt := range []struct {
		zone    string
		options clouddns.Options
		want    string
	}{
		{zone: "example.com", want: "outer (public), inner (private)"},
		{zone: "example.org", want: "no such zone"},
		{"Example.com.", clouddns.Options{Visibility: clouddns.Private}, "clouddns:test-project/inner"},
		{"example.com", clouddns.Options{ZoneID: "outer"}, "clouddns:test-project/outer"},
		{"example.org", clouddns.Options{ZoneID: "outer"}, "it is example.com., not example.org."},
		{"", clouddns.Options{ZoneID: "peeringConfig"}, "takes no records"},
		{"", clouddns.Options{ZoneID: "gone"}, "no such zone"},
	} {
		if backend, err := clouddns.Open(ctx, httpClient, project, tt.zone, &tt.options); err != nil {
			require.ErrorContains(t, err, tt.want)
		} else {
			assert.Equal(t, tt.want, backend.Info().Rules.ZoneID)
		}
	}
	zones, err := clouddns.NewAccount(httpClient, project, nil, nil)
	require.NoError(t, err)
	_, err = zones.Find(ctx, changeset.MustParseName("www.example.com"))
	require.ErrorIs(t, err, account.ErrTwins)
}

func TestNoRedirectIsFollowedAndNoConnectionSendsNothing(t *testing.T) {
	var requests int
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests++; strings.HasSuffix(r.URL.Path, "/changes") {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
			return
		}
		fmt.Fprint(w, `{"name": "z", "dnsName": "example.com."}`)
	}))
	defer server.Close()
	backend, err := clouddns.Open(t.Context(), server.Client(), project, "", &clouddns.Options{ZoneID: "z", Endpoint: server.URL + "/dns/v1/"})
	require.NoError(t, err)
	_, err = backend.Submit(t.Context(), creating(t, "a"))
	require.ErrorContains(t, err, "HTTP 307")
	server.Close()
	assert.Equal(t, 3, requests)
	_, err = backend.Submit(t.Context(), creating(t, "a"))
	require.ErrorIs(t, err, provider.ErrUnavailable)
}
