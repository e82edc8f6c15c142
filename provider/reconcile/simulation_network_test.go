package reconcile_test

import (
	"context"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/clouddns"
	"github.com/dnsbatch/dnsbatch/provider/clouddns/clouddnstest"
	"github.com/dnsbatch/dnsbatch/provider/internal/sched"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

// A write with the first address is refused, and one with the second gets no reply.
const rejectedAddress, poisonedAddress = "10.66.0.1", "10.99.0.1"

func isDoomed(set changeset.RRSet) bool {
	return slices.Contains(set.Values(), rejectedAddress) || slices.Contains(set.Values(), poisonedAddress)
}

// A site is a healthy server.
type site struct {
	provider.Backend
	save func() (restore func())
	// sets returns them all, by the quickest way. Quota, if not zero, limits their number.
	sets  func() []changeset.RRSet
	quota atomic.Int64
	// startsWithToken says that the first page of a listing only asks whether anything has changed.
	startsWithToken bool
}

func (s *site) isWholeListing(r provider.ListRequest) bool {
	if s.startsWithToken && r.NeedsToken {
		return r.Cursor != ""
	}
	r.NeedsToken = false
	return r == provider.ListRequest{}
}

func (s *site) Submit(ctx context.Context, request provider.SubmitRequest) (provider.Receipt, error) {
	if growth := sched.Growth(request.Batch.Changes()); growth > 0 && s.lacksRoomFor(growth) {
		return provider.Receipt{}, &provider.Error{Kind: provider.ErrZoneFull}
	}
	return s.Backend.Submit(ctx, request)
}

func (s *site) lacksRoomFor(sets int) bool {
	quota := int(s.quota.Load())
	return quota > 0 && len(s.sets())+sets > quota
}

// hasNoRoom reports whether err is a full zone's, and true of the largest group that a source can cause.
func (s *site) hasNoRoom(err error) bool {
	return errors.Is(err, provider.ErrZoneFull) && s.lacksRoomFor(4)
}

func siteFor(t *testing.T, seed uint64) *site {
	return []func(*testing.T) *site{memorySite, route53Site, rfc2136Site, cloudDNSSite}[seed%4](t)
}

func memorySite(*testing.T) *site {
	memory := providertest.NewMemory(zone, &providertest.MemoryOptions{Limits: changeset.Cost{Changes: 50}})
	return &site{Backend: memory, sets: memory.Sets, save: func() func() {
		saved := memory.Sets()
		return func() {
			for _, set := range memory.Sets() {
				memory.Delete(set.Key())
			}
			memory.Put(saved...)
		}
	}}
}

func route53Site(t *testing.T) *site {
	server := route53test.New(&route53test.Options{Unthrottled: true})
	id := server.CreateZone(zone.String(), nil)
	backend, err := route53.Open(t.Context(), server.Client(), zone.String(), &route53.Options{Limiter: &provider.Limiter{}})
	require.NoError(t, err)
	const apexSets = 2
	sets := func() (all []changeset.RRSet) {
		for _, listed := range server.Sets(id) {
			all = append(all, changeset.Must(route53.FromSDK(listed)))
		}
		return all
	}
	return &site{Backend: backend, sets: sets, save: func() func() {
		saved := server.Sets(id)[apexSets:]
		return func() {
			require.NoError(t, server.Delete(id, server.Sets(id)[apexSets:]...))
			require.NoError(t, server.Put(id, saved...))
		}
	}}
}

func cloudDNSSite(t *testing.T) *site {
	server := clouddnstest.New(nil)
	id := server.CreateZone(zone.String(), nil)
	backend, err := clouddns.Open(t.Context(), server.Client(), clouddnstest.Project, zone.String(), nil)
	require.NoError(t, err)
	apex, err := clientOf(t, backend, &provider.Limiter{}).List(t.Context())
	require.NoError(t, err)
	sets := func() []changeset.RRSet {
		all := slices.Clone(apex)
		for _, set := range server.Sets(id) {
			recordType, _ := changeset.ParseType(set.Type)
			all = append(all, changeset.Must(changeset.New(set.Name, recordType, uint32(set.TTL), set.Values...)))
		}
		return all
	}
	return &site{Backend: backend, sets: sets, startsWithToken: true, save: func() func() {
		saved := server.Sets(id)
		return func() {
			require.NoError(t, server.Delete(id, server.Sets(id)...))
			require.NoError(t, server.Put(id, saved...))
		}
	}}
}

func rfc2136Site(t *testing.T) *site {
	z := newRestorable(t, rfc2136test.InProcess)
	client := clientOf(t, z, &provider.Limiter{})
	sets := func() []changeset.RRSet {
		all, err := client.List(t.Context())
		require.NoError(t, err)
		return all
	}
	return &site{Backend: z, sets: sets, save: func() func() {
		file := strings.Join(z.records(), "\n")
		return func() { z.restore(file) }
	}}
}

// A weather is an outage of one kind. The zero weather is fine.
type weather struct {
	name          string
	reads, writes []providertest.Fault // one is drawn for each request
}

func failure(kind error) []providertest.Fault {
	return []providertest.Fault{{Err: &provider.Error{Kind: kind}}}
}

var (
	unproven = &provider.Error{UnprovenKind: provider.ErrRejected, Transient: true}
	noReply  = []providertest.Fault{{Err: io.ErrUnexpectedEOF}}
	patchy   = []providertest.Fault{{}, {}, {LoseReply: true}, {Delay: 5 * time.Second}, {Delay: 10 * time.Minute}, {Err: io.ErrUnexpectedEOF}}

	weathers = []weather{
		{"no connection", failure(provider.ErrUnavailable), failure(provider.ErrUnavailable)},
		{"dropped connections", noReply, noReply},
		{"server errors on writes", nil, noReply},
		{"server errors on reads", noReply, nil},
		{"throttling", failure(provider.ErrThrottled), failure(provider.ErrThrottled)},
		{"a bad key", failure(provider.ErrUnusable), failure(provider.ErrUnusable)},
		{"writes denied", nil, failure(provider.ErrDenied)},
		{"passing refusals", nil, []providertest.Fault{{}, {Err: &provider.Error{Kind: provider.ErrRejected, Transient: true}}}},
		{"a forwarder that loses replies", nil, []providertest.Fault{{}, {Err: unproven}, {Err: unproven, LoseReply: true}}},
		{"lost replies", nil, []providertest.Fault{{LoseReply: true}}},
		{"lost and late writes", nil, patchy},
		{"a patchy network", patchy, patchy},
	}
)

// A network stands between the reconciler and its site, and tells the model what passes.
type network struct {
	t         *testing.T
	site      *site
	direct    *provider.Client
	faulty    *providertest.Faulty
	model     *model
	allWrites atomic.Int64

	mu          sync.Mutex
	rng         *rand.Rand
	weather     weather
	weatherEnds time.Time
	// reads and writes are counted by the hour.
	reads, writes map[time.Time]int
}

func newNetwork(t *testing.T, seed uint64, m *model) *network {
	n := &network{t: t, model: m, rng: rand.New(rand.NewPCG(seed, 1)), reads: map[time.Time]int{}, writes: map[time.Time]int{}}
	n.site = siteFor(t, seed)
	if seed%8 == 4 { // which is in memory
		n.site.quota.Store(60)
	}
	n.direct = clientOf(t, n.site, &provider.Limiter{})
	n.faulty = providertest.NewFaulty(n.site, n.decide)
	t.Cleanup(n.faulty.Drop)
	return n
}

func (n *network) setWeather(w weather, length time.Duration) {
	n.model.note("%q for %s", w.name, length)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.weather, n.weatherEnds = w, time.Now().Add(length)
}

func (n *network) hasBeenCalm(d time.Duration) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return time.Since(n.weatherEnds) > d
}

func (n *network) decide(ctx context.Context, r providertest.Request) providertest.Fault {
	if r.Submit != nil {
		n.allWrites.Add(1)
		n.model.checkWrite(r.Submit.Batch)
	}
	const latency = 50 * time.Millisecond
	<-time.After(latency)
	fault := n.draw(r)
	if r.Submit == nil {
		n.model.note("read of %q: %v", r.List.Name, fault.Err)
		if fault == (providertest.Fault{}) && n.site.isWholeListing(*r.List) && ctx.Value(hastyCaller{}) == nil {
			n.model.listed()
		}
		return fault
	}
	for _, c := range r.Submit.Batch.Changes() {
		switch {
		case slices.Contains(c.New().Values(), poisonedAddress):
			return noReply[0]
		case slices.Contains(c.New().Values(), rejectedAddress) && fault.Err == nil:
			fault = failure(provider.ErrRejected)[0]
		}
	}
	n.model.note("write of %v: %+v", keysOf(r)[:min(len(keysOf(r)), 8)], fault)
	if fault.Delay > 0 {
		n.model.mayLandLate(keysOf(r), fault.Delay)
	}
	return fault
}

func (n *network) draw(r providertest.Request) providertest.Fault {
	n.mu.Lock()
	defer n.mu.Unlock()
	faults, counts := n.weather.reads, n.reads
	if r.Submit != nil {
		faults, counts = n.weather.writes, n.writes
	}
	counts[thisHour()]++
	if len(faults) == 0 || time.Now().After(n.weatherEnds) {
		return providertest.Fault{}
	}
	return faults[n.rng.IntN(len(faults))]
}

func isPast(hour time.Time, _ int) bool { return hour.Before(thisHour()) }

func thisHour() time.Time { return time.Now().Truncate(time.Hour) }

func (n *network) writesSoFar() int64 { return n.allWrites.Load() }

// checkBudget allows each hour a fixed number of requests, and a few for each key that
// has changed in it or in the hour before.
func (n *network) checkBudget() {
	n.mu.Lock()
	defer n.mu.Unlock()
	defer maps.DeleteFunc(n.reads, isPast)
	defer maps.DeleteFunc(n.writes, isPast)
	for _, counts := range []map[time.Time]int{n.reads, n.writes} {
		for hour, requests := range counts {
			changes := n.model.changesIn(hour) + n.model.changesIn(hour.Add(-time.Hour))
			if requests > 1200+3*changes {
				require.Failf(n.t, "too many requests", "in the hour from %s: %d reads and %d writes for %d changes", hour, n.reads[hour], n.writes[hour], changes)
			}
		}
	}
}

type liveSets = map[changeset.Key]changeset.RRSet

func (n *network) live() liveSets {
	live := liveSets{}
	for _, set := range n.site.sets() {
		live[set.Key()] = set
	}
	return live
}

// write changes a key behind the reconciler's back, heeding no marker. It reports false
// if the server does not allow that.
func (n *network) write(key changeset.Key, old, set changeset.RRSet) bool {
	edits := new(changeset.Builder).RemoveKey(key)
	if !set.IsZero() {
		edits.Upsert(set)
	}
	current := slices.DeleteFunc([]changeset.RRSet{old}, changeset.RRSet.IsZero)
	plan, err := edits.Diff(zone, current, changeset.Policy{Rules: n.direct.Rules()})
	require.NoError(n.t, err)
	_, err = n.direct.Apply(n.t.Context(), plan, nil)
	return err == nil
}
