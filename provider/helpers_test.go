package provider_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
)

var zone = changeset.MustParseName("example.com")

func a(name, address string) changeset.RRSet {
	return changeset.Must(changeset.New(name+".example.com", changeset.A, 60, address))
}

func hosts(n int, address string) []changeset.RRSet {
	sets := make([]changeset.RRSet, n)
	for i := range sets {
		sets[i] = a(fmt.Sprintf("h%04d", i), address)
	}
	return sets
}

func fault(kind error) providertest.Fault {
	return providertest.Fault{Err: &provider.Error{Kind: kind, Err: errors.New("the server says no")}}
}

// A rig is a client on a memory backend, with hooks that inject faults.
type rig struct {
	*provider.Client
	t      *testing.T
	memory *providertest.Memory
	faulty *providertest.Faulty

	mu            sync.Mutex
	reads, writes int
	// The hooks get the number of the request, from 1.
	onWrite func(n int, batch changeset.Batch) providertest.Fault
	onRead  func(n int, request provider.ListRequest) providertest.Fault
}

func newRig(t *testing.T, memory *providertest.MemoryOptions, limiter *provider.Limiter, o *provider.Options) *rig {
	t.Helper()
	r := &rig{t: t, memory: providertest.NewMemory(zone, memory)}
	r.faulty = providertest.NewFaulty(r.memory, func(_ context.Context, request providertest.Request) providertest.Fault {
		r.mu.Lock()
		defer r.mu.Unlock()
		if request.List != nil {
			if r.reads++; r.onRead != nil {
				return r.onRead(r.reads, *request.List)
			}
		} else if r.writes++; r.onWrite != nil {
			return r.onWrite(r.writes, request.Submit.Batch)
		}
		return providertest.Fault{}
	})
	t.Cleanup(r.faulty.Drop)
	if limiter == nil {
		limiter = &provider.Limiter{}
	}
	var err error
	r.Client, err = provider.NewClient(r.faulty, limiter, o)
	require.NoError(t, err)
	var mu sync.Mutex
	rng := rand.New(rand.NewPCG(1, 0))
	r.SetRandom(func() float64 {
		mu.Lock()
		defer mu.Unlock()
		return rng.Float64()
	})
	return r
}

func batchesOf(changes int) *providertest.MemoryOptions {
	return &providertest.MemoryOptions{Limits: changeset.Cost{Changes: changes}}
}

func (r *rig) plan(desired []changeset.RRSet, p changeset.Policy) changeset.Changeset {
	r.t.Helper()
	plan, err := r.Plan(r.t.Context(), desired, p)
	require.NoError(r.t, err)
	return plan
}

func (r *rig) sync(desired []changeset.RRSet, p changeset.Policy) (provider.Report, error) {
	r.t.Helper()
	return r.Apply(r.t.Context(), r.plan(desired, p), nil)
}

// refuse fails, without naming them, the batches that hold any of bad.
func (r *rig) refuse(kind error, bad ...changeset.RRSet) {
	isBad := map[changeset.Key]bool{}
	for _, set := range bad {
		isBad[set.Key()] = true
	}
	r.onWrite = func(_ int, batch changeset.Batch) providertest.Fault {
		if slices.ContainsFunc(batch.Changes(), func(c changeset.Change) bool { return isBad[c.Key()] }) {
			return fault(kind)
		}
		return providertest.Fault{}
	}
}

// script gives the first writes these faults.
func (r *rig) script(faults ...providertest.Fault) {
	r.onWrite = func(n int, _ changeset.Batch) providertest.Fault {
		if n <= len(faults) {
			return faults[n-1]
		}
		return providertest.Fault{}
	}
}

// statuses returns the report's summary without the requests.
func statuses(report provider.Report) string {
	summary, _, _ := strings.Cut(report.String(), ", in ")
	return summary
}

func inOrder(sets []changeset.RRSet) []string {
	lines := make([]string, len(sets))
	for i, set := range sets {
		lines[i] = set.String()
	}
	slices.Sort(lines)
	return lines
}
