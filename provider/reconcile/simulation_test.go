package reconcile_test

// The simulation runs a reconciler through a month of events. This file makes them,
// simulation_network_test.go has the provider and its faults, simulation_model_test.go
// keeps a naive account, and simulation_checks_test.go says what must hold.

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
)

var (
	months     = flag.Uint64("months", 4, "the number of seeds for which to simulate a month")
	firstMonth = flag.Uint64("first-month", 0, "the first of those seeds")
)

const day = 24 * time.Hour

func TestAMonthOfFaults(t *testing.T) {
	if testing.Short() {
		t.Skip("it is long")
	}
	for seed := *firstMonth; seed < *firstMonth+*months; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { newMonth(t, seed).run() })
		})
	}
}

type month struct {
	t       *testing.T
	rng     *rand.Rand
	options reconcile.Options
	network *network
	model   *model
	r       running
	client  *provider.Client
	// callers has the goroutines of those who share the client with the reconciler.
	callers sync.WaitGroup
	// backup, if not nil, takes the server back to an earlier state.
	backup func()
}

func newMonth(t *testing.T, seed uint64) *month {
	m := &month{t: t, rng: rand.New(rand.NewPCG(seed, 0)), model: newModel(t)}
	m.options = reconcile.Options{DriftPeriod: 30 * time.Minute, Grace: []time.Duration{-1, time.Minute}[(seed+seed/4)%2]}
	m.options.Logger = slog.New(slog.NewTextHandler(m.model, nil))
	m.network = newNetwork(t, seed, m.model)
	return m
}

func (m *month) run() {
	began := time.Now()
	m.start()
	for time.Since(began) < 27*day && !m.t.Failed() {
		m.happen()
		// Gaps of every scale, from the middle of a request to most of a night.
		elapse(time.Duration(float64(10*time.Millisecond) * math.Pow(3e6, m.rng.Float64())))
		m.check()
	}

	m.model.note("all is mended")
	m.callers.Wait()
	m.network.setWeather(weather{}, 0)
	m.network.site.quota.Store(0)
	for source, sets := range m.model.wanted() {
		m.set(source, slices.DeleteFunc(sets, isDoomed)...)
	}
	for range 4 {
		elapse(12 * time.Hour)
		m.r.ConfirmDeletions(m.r.Guarded())
	}
	elapse(time.Hour)
	m.check()
	m.model.checkNothingIsLeft(m.network.live())

	writes := m.network.writesSoFar()
	for range 24 {
		for source, sets := range m.model.wanted() {
			m.r.Set(source, sets...)
		}
		elapse(time.Hour)
	}
	require.Equal(m.t, writes, m.network.writesSoFar(), "a quiet day has no write")
	m.network.checkBudget()
}

func (m *month) check() {
	live := m.network.live()
	m.network.checkBudget()
	m.model.checkForeign(live)
	m.model.checkSynced(m.r, live)
	if m.network.hasBeenCalm(3*time.Hour) && m.model.hasBeenQuiet(3*time.Hour) {
		m.model.checkSettled(m.r, live, m.network.site.hasNoRoom)
	}
}

func (m *month) start() {
	policy := changeset.Policy{Owner: me.Owner, Scope: m.model.countPlanning}
	m.client = clientOf(m.t, m.network.faulty, &provider.Limiter{})
	m.r = start(m.t, policy, &m.options, m.client)
	m.model.restarted(m.r)
	for source, sets := range m.model.wanted() {
		m.r.Set(source, sets...)
	}
	m.r.Ready()
}

func (m *month) set(source string, sets ...changeset.RRSet) {
	m.model.set(source, sets)
	m.r.Set(source, sets...)
}

func (m *month) remove(source string) {
	m.model.remove(source)
	m.r.Remove(source)
}

func (m *month) happen() {
	source := fmt.Sprint("s", m.rng.IntN(12))
	switch n := m.rng.IntN(106); {
	case n >= 103:
		m.startHastyCallers()
	case n >= 100:
		m.changeHealthyKey()
	case n < 55:
		m.set(source, m.randomSets(m.rng.IntN(4))...)
	case n < 65:
		m.remove(source)
	case n < 67:
		m.changeBulk()
	case n < 75:
		m.network.setWeather(weathers[m.rng.IntN(len(weathers))], time.Duration(float64(time.Second)*math.Pow(2e4, m.rng.Float64())))
	case n < 90:
		m.meddle()
	case n < 93:
		m.r.stop()
		if m.rng.IntN(2) == 0 {
			m.model.remove(source) // its object went while no process was running
		}
		m.start()
	case n < 96:
		m.backUpOrRestore()
	case n < 99:
		m.model.operatorActs("confirms the guarded deletions", len(m.r.Guarded()))
		m.r.ConfirmDeletions(m.r.Guarded())
	default:
		m.model.operatorActs("asks for a resync", 0)
		m.r.Resync()
	}
}

// hastyCaller marks the context of a request that is not the reconciler's.
type hastyCaller struct{}

// startHastyCallers has others write through the reconciler's client, and give up early.
func (m *month) startHastyCallers() {
	m.model.operatorActs("starts callers with deadlines", 3)
	for n := range 3 {
		edit := []func(context.Context, changeset.RRSet, changeset.Policy, *provider.ApplyOptions) error{m.client.AddValues, m.client.RemoveValues}[m.rng.IntN(2)]
		ctx, cancel := context.WithTimeout(context.WithValue(m.t.Context(), hastyCaller{}, true), time.Duration(m.rng.IntN(3000))*time.Millisecond)
		m.callers.Go(func() {
			defer cancel()
			_ = edit(ctx, record("hasty", changeset.TXT, fmt.Sprint(n)), changeset.Policy{}, nil) // any outcome will do
		})
	}
}

// healthyChangeTime is two of the zone's longest pauses, as a record that breaks every request
// cannot be told from an outage until another has landed, and it has every other try.
const healthyChangeTime = 11 * time.Minute

// changeHealthyKey fails unless the change lands in time, whatever else is failing.
func (m *month) changeHealthyKey() {
	if !m.network.hasBeenCalm(15 * time.Minute) {
		return
	}
	m.set("healthy", a("healthy", m.rng.IntN(1000)))
	ctx, cancel := context.WithTimeout(m.t.Context(), healthyChangeTime)
	defer cancel()
	for source, status := range m.r.Watch(ctx) {
		if source == "healthy" && (status.State == reconcile.Synced || m.network.site.hasNoRoom(status.Err())) {
			return
		}
	}
	m.t.Errorf("a healthy change has not landed in %s: %v", healthyChangeTime, m.r.Status("healthy"))
}

// randomSets draws on few names and values, so that sources share and contradict keys.
func (m *month) randomSets(n int) []changeset.RRSet {
	sets := map[changeset.Key]changeset.RRSet{}
	for range n {
		name := m.randomName()
		set := a(name, m.rng.IntN(2))
		switch kind := m.rng.IntN(200); {
		case kind < 30:
			set = record(name, changeset.TXT, "x")
		case kind < 50:
			set = record(name, changeset.CNAME, "lb.example.net")
		case kind < 56:
			set = record("sub", changeset.NS, "ns.example.net")
		case kind < 58:
			set = record(name, changeset.A, rejectedAddress)
		case kind < 59:
			set = record(name, changeset.A, poisonedAddress)
		}
		sets[set.Key()] = set
	}
	return slices.Collect(maps.Values(sets))
}

func (m *month) randomName() string {
	if n := m.rng.IntN(18); n < 16 {
		return host(n)
	}
	return []string{"sub", "app.sub"}[m.rng.IntN(2)]
}

// changeBulk renames a source of many records. Now and then they are hundreds of bad ones.
func (m *month) changeBulk() {
	first, count, address := m.rng.IntN(3)*20, m.rng.IntN(40), "10.0.0.1"
	if m.rng.IntN(6) == 0 {
		count, address = 300, rejectedAddress
	}
	var sets []changeset.RRSet
	for n := range count {
		sets = append(sets, record(fmt.Sprint("bulk", first+n), changeset.A, address))
	}
	m.set("bulk", sets...)
	if address == rejectedAddress {
		elapse(3 * time.Hour)
		m.check()
		m.set("bulk")
	}
}

// meddle plays another writer, who has records of its own and also spoils ours.
func (m *month) meddle() {
	name, live := m.randomName(), m.network.live()
	set := record(name, changeset.A, "203.0.113.1")
	switch kind := m.rng.IntN(20); {
	case kind < 2:
		set = record(name, changeset.CNAME, "theirs.example.org")
	case kind < 3:
		set = record("sub", changeset.NS, "ns.example.org")
	}
	key := set.Key()
	_, isOurs := live[me.MarkerKey(zone, key)]
	if !live[key].IsZero() && (!isOurs || m.rng.IntN(2) == 0) {
		set = changeset.RRSet{}
	}
	if !set.IsZero() && !isOurs && m.rng.IntN(3) > 0 {
		return // or else the other writer would soon have every name
	}
	if m.network.write(key, live[key], set) {
		m.model.meddled(key, set, isOurs)
	}
}

func (m *month) backUpOrRestore() {
	if m.backup != nil {
		m.backup()
		m.backup = nil
		return
	}
	restore, foreign := m.network.site.save(), m.model.foreignSets()
	m.backup = func() {
		restore()
		m.model.restored(foreign)
	}
}
