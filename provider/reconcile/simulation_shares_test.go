package reconcile_test

// Three reconcilers share a few names for a month, on the sites and in the weathers of the
// other simulation.

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
)

func TestAMonthOfSharing(t *testing.T) {
	if testing.Short() {
		t.Skip("it is long")
	}
	for seed := *firstMonth; seed < *firstMonth+*months; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { newFederation(t, seed).run() })
		})
	}
}

const sharedNames = 4

// A federation is the clusters that share a site.
type federation struct {
	t        *testing.T
	rng      *rand.Rand
	site     *site
	clusters []*cluster
	// writing has room for one, so that each write is seen by itself. It covers writes.
	writing chan struct{}
	writes  int
	// mu covers the clusters' fields.
	mu sync.Mutex
}

// A cluster is one owner, and the backend through which its writes reach the site.
type cluster struct {
	provider.Backend
	f      *federation
	owner  string
	faulty *providertest.Faulty
	r      running

	rng         *rand.Rand
	weather     weather
	weatherEnds time.Time
	startedAt   time.Time
	// wants has a set for each source, and promised those of its values that have been called synced.
	wants    map[string]changeset.RRSet
	promised map[string][]string
}

func newFederation(t *testing.T, seed uint64) *federation {
	f := &federation{t: t, rng: rand.New(rand.NewPCG(seed, 2)), site: siteFor(t, seed), writing: make(chan struct{}, 1)}
	for n := range uint64(3) {
		c := &cluster{
			Backend: f.site, f: f, owner: fmt.Sprint("cluster-", n), rng: rand.New(rand.NewPCG(seed, 3+n)),
			wants: map[string]changeset.RRSet{}, promised: map[string][]string{},
		}
		c.faulty = providertest.NewFaulty(c, c.decide)
		t.Cleanup(c.faulty.Drop)
		f.clusters = append(f.clusters, c)
		c.start()
	}
	return f
}

func (c *cluster) decide(_ context.Context, r providertest.Request) providertest.Fault {
	<-time.After(50 * time.Millisecond)
	c.f.mu.Lock()
	defer c.f.mu.Unlock()
	faults := c.weather.reads
	if r.Submit != nil {
		faults = c.weather.writes
	}
	if len(faults) == 0 || time.Now().After(c.weatherEnds) {
		return providertest.Fault{}
	}
	return faults[c.rng.IntN(len(faults))]
}

// Submit fails the test if the write takes away a value that another cluster was promised.
func (c *cluster) Submit(ctx context.Context, request provider.SubmitRequest) (provider.Receipt, error) {
	f := c.f
	f.writing <- struct{}{}
	defer func() { <-f.writing }()
	f.writes++
	receipt, err := f.site.Submit(ctx, request)
	if err != nil {
		return receipt, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, change := range request.Batch.Changes() {
		for _, other := range f.clusters {
			for source, values := range other.promised {
				if other != c && other.wants[source].Key() == change.Key() {
					assert.Subset(f.t, change.New().Values(), values, "%s has written %s over %s", c.owner, change, other.owner)
				}
			}
		}
	}
	return receipt, nil
}

func (c *cluster) start() {
	policy := changeset.Policy{Owner: c.owner, Share: true, Prune: &changeset.Prune{Force: true}}
	c.r = start(c.f.t, policy, &reconcile.Options{DriftPeriod: 2 * time.Hour, Grace: -1}, clientOf(c.f.t, c.faulty, &provider.Limiter{}))
	c.startedAt = time.Now()
	for source, set := range c.wants {
		c.r.Set(source, set)
	}
	c.r.Ready()
}

// want is given the zero RRSet for none.
func (c *cluster) want(source string, set changeset.RRSet) {
	c.f.mu.Lock()
	c.promised[source] = slices.DeleteFunc(c.promised[source], func(value string) bool { return !slices.Contains(set.Values(), value) })
	if c.wants[source] = set; set.IsZero() {
		delete(c.wants, source)
	}
	c.f.mu.Unlock()
	if set.IsZero() {
		c.r.Remove(source)
	} else {
		c.r.Set(source, set)
	}
}

// notePromises also checks them. A process cannot know of the late writes of the one before it.
func (c *cluster) notePromises(live liveSets) {
	c.f.mu.Lock()
	defer c.f.mu.Unlock()
	if time.Since(c.startedAt) <= longestWrite {
		clear(c.promised)
		return
	}
	for source, set := range c.wants {
		if c.r.Status(source).State == reconcile.Synced && c.r.Stats()[0].LastRead.After(c.startedAt.Add(longestWrite+time.Minute)) {
			c.promised[source] = set.Values()
		}
		require.Subset(c.f.t, live[set.Key()].Values(), c.promised[source], "%s of %s", set.Key(), c.owner)
	}
}

func (f *federation) happen(c *cluster, source string) {
	switch n := f.rng.IntN(100); {
	case n < 60:
		c.want(source, changeset.Must(changeset.New(source+".example.com", changeset.A, uint32(1+f.rng.IntN(3)),
			fmt.Sprint("10.0.0.", f.rng.IntN(5)), fmt.Sprint("10.0.0.", f.rng.IntN(5)))))
	case n < 78:
		c.want(source, changeset.RRSet{})
	case n < 92:
		f.mu.Lock()
		defer f.mu.Unlock()
		c.weather = weathers[f.rng.IntN(len(weathers))]
		c.weatherEnds = time.Now().Add(time.Duration(float64(time.Second) * math.Pow(2e4, f.rng.Float64())))
	default:
		c.r.stop()
		f.mu.Lock()
		clear(c.promised)
		if n >= 98 { // it leaves, and is evicted
			clear(c.wants)
		}
		f.mu.Unlock()
		if n >= 98 {
			_, err := clientOf(f.t, c, &provider.Limiter{}).Purge(f.t.Context(), c.owner, nil)
			require.NoError(f.t, err)
		}
		c.start()
	}
}

func (f *federation) live() liveSets {
	live := liveSets{}
	for _, set := range f.site.sets() {
		if set.Key().Name != zone {
			live[set.Key()] = set
		}
	}
	return live
}

func (f *federation) run() {
	for began, settled := time.Now(), time.Now(); time.Since(began) < 28*day && !f.t.Failed(); {
		source := host(f.rng.IntN(sharedNames))
		for _, n := range f.rng.Perm(3)[:1+f.rng.IntN(3)] { // several at one moment race
			f.happen(f.clusters[n], source)
		}
		elapse(time.Duration(float64(10*time.Millisecond) * math.Pow(3e6, f.rng.Float64())))
		live := f.live()
		for _, c := range f.clusters {
			c.notePromises(live)
		}
		if time.Since(settled) > 5*day {
			f.checkSettled()
			settled = time.Now()
		}
	}
	f.checkSettled()
	writes := f.writes
	elapse(day)
	require.Equal(f.t, writes, f.writes, "a quiet day has no write")
}

// checkSettled waits out every weather. Each name then has just what the clusters want.
func (f *federation) checkSettled() {
	elapse(12 * time.Hour)
	want := liveSets{}
	for _, c := range f.clusters {
		for source, set := range c.wants {
			require.Equal(f.t, reconcile.Synced, c.r.Status(source).State)
			spec := set.Spec()
			if others := want[set.Key()]; !others.IsZero() {
				spec.TTL, spec.Values = min(spec.TTL, others.TTL()), append(spec.Values, others.Values()...)
			}
			want[set.Key()] = changeset.Must(changeset.FromSpec(spec))
		}
	}
	live := f.live()
	require.Len(f.t, live, 2*len(want), "each set has a marker, and nothing else is left")
	maps.DeleteFunc(live, func(key changeset.Key, _ changeset.RRSet) bool { return key.IsMarker() })
	require.ElementsMatch(f.t, texts(slices.Collect(maps.Values(want))), texts(slices.Collect(maps.Values(live))))
}
