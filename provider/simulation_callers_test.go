package provider_test

import (
	"cmp"
	"context"
	"errors"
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
	"github.com/dnsbatch/dnsbatch/provider/providertest"
)

// TestSimulationOfManyCallers has callers on one client, with and without an owner,
// beside another owner's client, under every fault at once. Some of them cancel.
// Each value is written by one call only, so the zone's history shows what each did.
func TestSimulationOfManyCallers(t *testing.T) {
	seen := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+seedsToRun(); seed++ {
		passed := t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				for event, n := range simulateCallers(t, seed) {
					seen[event] += n
				}
			})
		})
		require.True(t, passed, "seed %d", seed)
	}
	t.Log(seen)
	if seedsToRun() >= 100 {
		for _, event := range []string{"done", "not done", "unknown", "cancelled", "shared writes", "merged writes"} {
			assert.Positive(t, seen[event], "the simulation never saw: %s", event)
		}
	}
}

// A recorder is a backend that keeps the zone's history.
type recorder struct {
	provider.Backend
	t      *testing.T
	server simulated

	mu      sync.Mutex
	rng     *rand.Rand
	history []state
	// ownerOf has the owner of the call that a value comes from.
	ownerOf map[string]string
	// The calls that returned nil, and those that said that nothing was written.
	added, neverAdded map[string]changeset.Key
	spoilt            map[changeset.Key]bool
	tally             map[string]int
}

func (r *recorder) List(ctx context.Context, request provider.ListRequest) (provider.Page, error) {
	if err := ctx.Err(); err != nil {
		return provider.Page{}, err
	}
	return r.Backend.List(ctx, request)
}

// Submit carries out even the write of a client that has gone, as a server would.
func (r *recorder) Submit(ctx context.Context, request provider.SubmitRequest) (provider.Receipt, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	receipt, err := provider.Receipt{}, error(&provider.Error{Kind: provider.ErrRejected})
	if !slices.ContainsFunc(request.Batch.Changes(), func(c changeset.Change) bool { return strings.Contains(c.New().String(), "bad") }) {
		receipt, err = r.Backend.Submit(context.WithoutCancel(ctx), request)
	}
	before := r.history[len(r.history)-1]
	r.history = append(r.history, r.server.state())
	r.tally["writes"]++
	if err == nil {
		r.checkWrite(request.Batch, before, r.history[len(r.history)-1])
	}
	return receipt, cmp.Or(ctx.Err(), err)
}

func (r *recorder) checkWrite(batch changeset.Batch, before, after state) {
	if len(batch) > 1 {
		r.tally["shared writes"]++
	}
	for _, g := range batch {
		writer, key := writerOf(g), g.Keys()[0]
		// A writer with no owner cannot check that no marker has come since its read.
		// That matters only if it read an owner's set just before the owner deleted it,
		// the marker just after, and the very same set has come back since.
		if writer == "" && before.owner(key) != "" && r.cameBack(before[key]) && !r.spoilt[key] {
			r.tally["lost to a set that came back"]++
			r.spoilt[key] = true
		}
		if r.spoilt[key] {
			continue
		}
		assert.True(r.t, before.owner(key) == writer || before.owner(key) == "" && before[key].IsZero(), "%q touched the foreign %s", writer, key)
		assert.Equal(r.t, writer != "" && !after[key].IsZero(), after.owner(key) != "", "%s and its marker disagree", key)
		for _, value := range after[key].Texts() {
			assert.Equal(r.t, writer, r.ownerOf[value], "%s is another owner's value", value)
		}
		if len(after[key].Texts()) > len(before[key].Texts())+1 {
			r.tally["merged writes"]++
		}
	}
}

// writerOf returns the owner whose marker g changes or checks.
func writerOf(g changeset.Group) (owner string) {
	last := g.Changes[len(g.Changes)-1]
	for _, set := range append([]changeset.RRSet{last.Old(), last.New()}, g.Guards...) {
		marker, _ := set.Marker()
		owner = cmp.Or(owner, marker.Owner)
	}
	return owner
}

// cameBack reports whether the zone has had set, and then nothing at its key.
func (r *recorder) cameBack(set changeset.RRSet) bool {
	first := slices.IndexFunc(r.history, func(s state) bool { return s[set.Key()].Equal(set) })
	return slices.ContainsFunc(r.history[first:len(r.history)-1], func(s state) bool { return s[set.Key()].IsZero() })
}

func (r *recorder) intN(n int) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.rng.IntN(n)
}

func (r *recorder) newClient() (*provider.Client, *providertest.Faulty) {
	faulty := providertest.NewFaulty(r, func(ctx context.Context, _ providertest.Request) providertest.Fault {
		r.mu.Lock()
		own := rand.New(rand.NewPCG(r.rng.Uint64(), 0))
		r.mu.Unlock()
		pause(ctx, own, 300*time.Millisecond)
		return randomFault(own)
	})
	client, err := provider.NewClient(faulty, &provider.Limiter{}, &provider.Options{MaxAttempts: 3})
	require.NoError(r.t, err)
	return client, faulty
}

// attempt runs one call under a random deadline. Truth is what the zone must have shown
// at some time during the call if that returns nil.
func (r *recorder) attempt(do func(context.Context, *provider.ApplyOptions) error, truth func(state) bool) (outcome string) {
	limit := time.Hour
	if r.intN(3) == 0 {
		limit = time.Duration(1+r.intN(4000)) * time.Millisecond
	}
	ctx, cancel := context.WithTimeout(r.t.Context(), limit)
	defer cancel()
	o := &provider.ApplyOptions{Grace: cmp.Or(time.Duration(r.intN(3))*100*time.Millisecond, -1)}
	r.mu.Lock()
	from, start := len(r.history)-1, time.Now()
	r.mu.Unlock()

	err := do(ctx, o)

	r.mu.Lock()
	defer r.mu.Unlock()
	assert.LessOrEqual(r.t, time.Since(start), limit+max(o.Grace, 0), "it outlived its grace")
	if errors.Is(err, context.DeadlineExceeded) {
		r.tally["cancelled"]++
	}
	switch {
	case err == nil:
		assert.True(r.t, slices.ContainsFunc(r.history[from:], truth), "a call succeeded, and the zone never showed it")
		outcome = "done"
	case strings.Contains(err.Error(), "may have landed"):
		outcome = "unknown"
	default:
		outcome = "not done"
	}
	r.tally[outcome]++
	return outcome
}

// call adds a value of its own to a shared set, or makes it a set's only value, and
// often takes it away again.
func (r *recorder) call(client *provider.Client, p changeset.Policy, value string) {
	isShared := r.intN(2) == 0
	name := fmt.Sprintf("%s%d%t.example.com", []string{"n", "0"}[r.intN(2)], r.intN(2), isShared)
	if r.intN(10) == 0 {
		value += "bad"
	}
	set := changeset.Must(changeset.Text(name, 60, value))
	r.mu.Lock()
	r.ownerOf[value] = p.Owner
	r.mu.Unlock()
	has := func(s state) bool { return slices.Contains(s[set.Key()].Texts(), value) }
	edit := func(change valueEdit, edits *changeset.Builder) func(context.Context, *provider.ApplyOptions) error {
		return func(ctx context.Context, o *provider.ApplyOptions) error {
			if isShared {
				return change(ctx, set, p, o)
			}
			plan, err := client.PlanEdits(ctx, edits, p)
			if err == nil {
				_, err = client.Apply(ctx, plan, o)
			}
			return err
		}
	}

	added := r.attempt(edit(client.AddValues, new(changeset.Builder).Upsert(set)), has)
	removed := "not done"
	if added == "done" && r.intN(4) > 0 {
		removed = r.attempt(edit(client.RemoveValues, new(changeset.Builder).Remove(set)), func(s state) bool { return !has(s) })
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if added == "not done" {
		r.neverAdded[value] = set.Key()
	} else if added == "done" && removed == "not done" && isShared {
		r.added[value] = set.Key()
	}
}

type valueEdit func(context.Context, changeset.RRSet, changeset.Policy, *provider.ApplyOptions) error

func simulateCallers(t *testing.T, seed uint64) (tally map[string]int) {
	server := []func(*testing.T) simulated{simulatedRoute53, simulatedRFC2136}[seed%2](t)
	r := &recorder{
		Backend: server.backend, t: t, server: server, rng: rand.New(rand.NewPCG(seed, 0)), history: []state{{}},
		ownerOf: map[string]string{}, added: map[string]changeset.Key{}, neverAdded: map[string]changeset.Key{},
		spoilt: map[changeset.Key]bool{}, tally: map[string]int{},
	}
	for n := range 12 { // so that a listing takes several pages
		server.add(a(fmt.Sprint("filler", n), "192.0.2.1"))
	}
	ours, ourFaults := r.newClient()
	theirs, theirFaults := r.newClient()
	var callers sync.WaitGroup
	for i, owner := range []string{"", "", "", "", "me", "me", "me", "me", "them", "them"} {
		client := ours
		if owner == "them" {
			client = theirs
		}
		callers.Go(func() {
			for turn := range 2 {
				r.call(client, changeset.Policy{Owner: owner}, fmt.Sprintf("v%d-%d", i, turn))
			}
		})
	}
	callers.Wait()
	synctest.Wait()
	ourFaults.Wait()
	theirFaults.Wait()

	for value, key := range r.neverAdded {
		assert.False(t, slices.ContainsFunc(r.history, func(s state) bool { return slices.Contains(s[key].Texts(), value) }),
			"%s landed, and its caller was told that it had not", value)
	}
	for value, key := range r.added {
		assert.Contains(t, r.history[len(r.history)-1][key].Texts(), value, "another caller lost it")
	}
	return r.tally
}
