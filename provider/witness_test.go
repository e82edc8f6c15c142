package provider_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/rfc2136"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

// A state is a zone at one moment, without its SOA and NS.
type state map[changeset.Key]changeset.RRSet

func stateOf(sets []changeset.RRSet) state {
	s := state{}
	for _, set := range sets {
		if set.Key().Name != zone {
			s[set.Key()] = set
		}
	}
	return s
}

func (s state) owner(key changeset.Key) string {
	m, _ := s[changeset.Policy{}.MarkerKey(zone, key)].Marker()
	return m.Owner
}

// A simulated server also has a back door that bypasses the backend.
type simulated struct {
	backend     provider.Backend
	state       func() state
	add, remove func(changeset.RRSet)
}

func simulatedRoute53(t *testing.T) simulated {
	server := route53test.New(&route53test.Options{Unthrottled: true, PageSize: 7, MaxRecords: 12})
	id := server.CreateZone(zone.String(), nil)
	backend, err := route53.Open(t.Context(), server.Client(), zone.String(), &route53.Options{Limits: changeset.Cost{Records: 12}})
	require.NoError(t, err)
	return simulated{
		backend: backend,
		state: func() state {
			var sets []changeset.RRSet
			for _, listed := range server.Sets(id) {
				sets = append(sets, changeset.Must(route53.FromSDK(listed)))
			}
			return stateOf(sets)
		},
		add:    func(set changeset.RRSet) { out, _ := route53.ToSDK(set); assert.NoError(t, server.Put(id, out)) },
		remove: func(set changeset.RRSet) { out, _ := route53.ToSDK(set); assert.NoError(t, server.Delete(id, out)) },
	}
}

func simulatedRFC2136(t *testing.T) simulated {
	server, err := rfc2136test.Start(t.Context(), rfc2136test.InProcess, nil)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	key, err := rfc2136.ParseKey(server.Key())
	require.NoError(t, err)
	backend, err := rfc2136.New(server.Addr(), zone.String(), &rfc2136.Options{Key: key, Dial: server.Dial, MaxMessageSize: 900})
	require.NoError(t, err)
	// The back door is used from several goroutines, where require must not be.
	check := func(err error) { assert.NoError(t, err) }
	line := func(set changeset.RRSet) string {
		var text strings.Builder
		check(zonefile.Write(&text, zone, []changeset.RRSet{set}))
		return text.String()
	}
	return simulated{
		backend: backend,
		state: func() state {
			lines, err := server.Records(t.Context())
			check(err)
			sets, _, err := zonefile.Read(zone, []zonefile.File{{Name: "transfer", Reader: strings.NewReader(strings.Join(lines, "\n"))}}, nil)
			check(err)
			return stateOf(sets)
		},
		add:    func(set changeset.RRSet) { assert.NoError(t, server.Add(t.Context(), line(set))) },
		remove: func(set changeset.RRSet) { assert.NoError(t, server.Delete(t.Context(), line(set))) },
	}
}

// A witness looks at the zone after every write, through the back door.
type witness struct {
	t      *testing.T
	server simulated

	mu        sync.Mutex
	history   []state
	outsiders map[changeset.Key]bool
	// planted holds the keys whose set the outside writer created and no owner has
	// written since. Below a left-over marker, such a set is the owner's if the
	// owner reads it first, and stays the outsider's if the marker goes first.
	planted    map[changeset.Key]bool
	lastWriter map[changeset.Key]*round
	rounds     []*round
	tally      map[string]int
}

func newWitness(t *testing.T, seed uint64) *witness {
	start := []func(*testing.T) simulated{simulatedRoute53, simulatedRFC2136}[seed%2]
	return &witness{
		t: t, server: start(t), history: []state{{}},
		outsiders: map[changeset.Key]bool{}, planted: map[changeset.Key]bool{},
		lastWriter: map[changeset.Key]*round{}, tally: map[string]int{},
	}
}

func (w *witness) now() state { return w.history[len(w.history)-1] }

// A round is the backend of one plan and its Apply.
type round struct {
	provider.Backend
	w      *witness
	owner  string
	start  int // in the history
	landed map[changeset.Key]bool
	report *provider.Report
}

func (w *witness) newRound(owner string) *round {
	w.mu.Lock()
	defer w.mu.Unlock()
	r := &round{Backend: w.server.backend, w: w, owner: owner, start: len(w.history) - 1, landed: map[changeset.Key]bool{}}
	w.rounds = append(w.rounds, r)
	return r
}

func (r *round) List(ctx context.Context, request provider.ListRequest) (provider.Page, error) {
	if err := ctx.Err(); err != nil {
		return provider.Page{}, err
	}
	return r.Backend.List(ctx, request)
}

// Submit carries out even the write of a client that has gone, as a server would.
func (r *round) Submit(ctx context.Context, request provider.SubmitRequest) (provider.Receipt, error) {
	w := r.w
	w.mu.Lock()
	defer w.mu.Unlock()
	receipt, err := r.Backend.Submit(context.WithoutCancel(ctx), request)
	before, after := w.now(), w.server.state()
	w.history = append(w.history, after)
	w.tally["writes"]++
	if err != nil {
		assert.Equal(w.t, before, after, "a refused write changed the zone: %v", err)
	} else {
		r.checkWrite(request.Batch, before, after)
	}
	if ctx.Err() != nil {
		return provider.Receipt{}, ctx.Err()
	}
	return receipt, err
}

func (r *round) checkWrite(batch changeset.Batch, before, after state) {
	w, changes := r.w, batch.Changes()
	for _, g := range batch {
		for _, key := range g.Keys() {
			assert.NotSame(w.t, r, w.lastWriter[key], "%s was applied twice", key)
			r.landed[key], w.lastWriter[key] = true, r
			if r.report != nil {
				w.tally["landed after its report"]++
			}
		}
	}
	r.checkForeignSets(before, after)
	r.checkMarkers(changes, before, after)
}

func (r *round) checkForeignSets(before, after state) {
	for key, old := range before {
		subject := key
		if m, ok := old.Marker(); ok {
			subject = m.Key
		}
		assert.True(r.w.t, old.Equal(after[key]) || before.owner(subject) == r.owner, "%s touched the foreign %s", r.owner, old)
	}
}

func (r *round) checkMarkers(changes []changeset.Change, before, after state) {
	w := r.w
	for _, c := range changes {
		delete(w.planted, c.Key())
	}
	for key := range after {
		switch {
		case key.IsMarker():
		case w.planted[key] && before.owner(key) == r.owner && after.owner(key) == "":
			w.outsiders[key] = true
			w.tally["left to the outsider"]++
		case before[key].IsZero():
			assert.Equal(w.t, r.owner, after.owner(key), "%s came without its marker", key)
		default:
			assert.Equal(w.t, w.outsiders[key], after.owner(key) == "", "%s lacks its marker, or was taken over", key)
		}
	}
}

// checkReport checks that the report is complete, and that the zone has held
// what it calls applied.
func (w *witness) checkReport(r *round, plan changeset.Changeset, report provider.Report, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	r.report = &report
	statusOf, keys := map[changeset.Key]provider.Status{}, len(plan.Held())
	for _, result := range report.Results {
		statusOf[result.Key] = result.Status
		w.tally[string(result.Status)]++
	}
	for _, g := range plan.Groups() {
		keys += len(g.Keys())
		if statusOf[g.Keys()[0]] != provider.Applied {
			continue
		}
		for _, c := range g.Changes {
			assert.True(w.t, slices.ContainsFunc(w.history[r.start:], func(s state) bool {
				// A marker lands with another generation than the plan shows.
				if m, ok := c.New().Marker(); ok {
					return s.owner(m.Key) == m.Owner
				}
				return s[c.Key()].Equal(c.New())
			}),
				"%s is reported applied, and the zone never held it", c.Key())
		}
	}
	assert.Len(w.t, statusOf, keys)
	assert.Equal(w.t, report.Count(provider.Applied) == keys, err == nil)
}

// requireHonestFailures runs once every late write has arrived.
func (w *witness) requireHonestFailures() {
	for _, r := range w.rounds {
		if r.report == nil {
			continue
		}
		for _, result := range r.report.Results {
			if result.Status != provider.Applied && result.Status != provider.Unknown {
				require.False(w.t, r.landed[result.Key], "it landed, yet the report says: %s", result)
			}
		}
	}
}
