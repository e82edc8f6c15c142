package provider_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
)

func TestOneBadRecordIsFound(t *testing.T) {
	desired := hosts(1000, "192.0.2.1")
	for bad := 0; bad < 1000; bad += 37 {
		r := newRig(t, nil, nil, nil)
		r.refuse(provider.ErrRejected, desired[bad])
		report, err := r.sync(desired, changeset.Policy{})

		require.ErrorIs(t, err, provider.ErrRejected)
		require.ErrorContains(t, err, desired[bad].Key().String()+" failed: rejected: the server says no")
		assert.Equal(t, "999 applied, 1 failed", statuses(report))
		assert.Len(t, r.memory.Sets(), 999)
		assert.LessOrEqual(t, r.writes, 13)
		assert.Equal(t, r.writes, report.Requests)
	}
}

func TestScatteredBadRecords(t *testing.T) {
	desired := hosts(1000, "192.0.2.1")
	for seed := range uint64(20) {
		for _, n := range []int{10, 300} {
			var bad []changeset.RRSet
			for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(1000)[:n] {
				bad = append(bad, desired[i])
			}
			r := newRig(t, nil, nil, nil)
			r.refuse(provider.ErrDenied, bad...)
			report, _ := r.sync(desired, changeset.Policy{})
			require.Equal(t, fmt.Sprintf("%d applied, %d failed", 1000-n, n), statuses(report), "seed %d", seed)
		}
	}
}

func TestAWholeBatchOfBadRecordsIsNotTheZone(t *testing.T) {
	desired := hosts(400, "192.0.2.1")
	r := newRig(t, batchesOf(100), nil, nil)
	r.refuse(provider.ErrDenied, desired[:150]...)
	report, _ := r.sync(desired, changeset.Policy{})
	assert.Equal(t, "250 applied, 150 failed", statuses(report))
}

func TestZoneWideErrorsAreRecognised(t *testing.T) {
	transient := fault(provider.ErrRejected)
	transient.Err.(*provider.Error).Transient = true //nolint:errorlint // just made
	for name, f := range map[string]providertest.Fault{
		"denied": fault(provider.ErrDenied), "rejected": fault(provider.ErrRejected), "unusable": fault(provider.ErrUnusable),
		"full": fault(provider.ErrZoneFull), "transient": transient,
	} {
		for _, perBatch := range []int{1, 2, 9, 1000} {
			t.Run(fmt.Sprint(name, " ", perBatch), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					r := newRig(t, batchesOf(perBatch), nil, nil)
					r.onWrite = func(int, changeset.Batch) providertest.Fault { return f }
					report, _ := r.sync(hosts(3000, "192.0.2.1"), changeset.Policy{})

					assert.LessOrEqual(t, r.writes, 21)
					require.Len(t, report.Results, 3000)
					for _, result := range report.Results {
						require.Contains(t, []provider.Status{provider.Failed, provider.Skipped}, result.Status)
						require.ErrorIs(t, result.Err, f.Err)
					}
				})
			})
		}
	}
}

func TestAFullZoneStillTakesUpdatesAndDeletions(t *testing.T) {
	r := newRig(t, batchesOf(10), nil, nil)
	r.memory.Put(a("old", "192.0.2.1"), a("up", "192.0.2.1"))
	created := hosts(100, "192.0.2.1")
	r.refuse(provider.ErrZoneFull, created...)
	report, _ := r.sync(append(created, a("up", "192.0.2.2")), changeset.Policy{Prune: &changeset.Prune{}})

	assert.Equal(t, "2 applied, 100 failed", statuses(report))
	assert.LessOrEqual(t, r.writes, 8)
}

func TestANearlyFullZoneIsFilled(t *testing.T) {
	r := newRig(t, nil, nil, nil)
	r.onWrite = func(_ int, batch changeset.Batch) providertest.Fault {
		if len(r.memory.Sets())+len(batch) > 998 {
			return fault(provider.ErrZoneFull)
		}
		return providertest.Fault{}
	}
	report, _ := r.sync(hosts(999, "192.0.2.1"), changeset.Policy{})
	assert.Greater(t, report.Count(provider.Applied), 900)
	assert.LessOrEqual(t, r.writes, 8)
}

func TestAGoodRecordAmongBadOnesLandsSoonerOrLater(t *testing.T) {
	desired := hosts(21, "192.0.2.1")
	for good := range desired {
		r := newRig(t, nil, nil, nil)
		r.refuse(provider.ErrDenied, slices.Delete(slices.Clone(desired), good, good+1)...)
		for run := 0; run < 30 && len(r.memory.Sets()) == 0; run++ {
			_, err := r.sync(desired, changeset.Policy{})
			require.Error(t, err)
		}
		assert.Equal(t, desired[good:good+1], r.memory.Sets())
	}
}

func TestDependentsOfAFailureAreSkipped(t *testing.T) {
	chain := hosts(40, "192.0.2.1")
	for i := range chain[1:] {
		chain[i+1] = chain[i+1].WithObservation(changeset.Observation{DependsOn: []changeset.Key{chain[i].Key()}})
	}
	for bad := range chain {
		r := newRig(t, batchesOf(16), nil, nil)
		r.refuse(provider.ErrRejected, chain[bad])
		report, _ := r.sync(append(slices.Clone(chain), a("z", "192.0.2.1")), changeset.Policy{})

		require.Equal(t, inOrder(append(slices.Clone(chain[:bad]), a("z", "192.0.2.1"))), inOrder(r.memory.Sets()))
		assert.Equal(t, provider.Failed, report.Results[bad].Status)
		for _, result := range report.Results[bad+1 : 40] {
			assert.Equal(t, provider.Skipped, result.Status)
			require.ErrorContains(t, result.Err, "it needs "+chain[bad].Key().String())
		}
	}
}

func TestNamedKeysAreDroppedWithTheirMarkers(t *testing.T) {
	r := newRig(t, nil, nil, nil)
	plan := r.plan(hosts(40, "192.0.2.1"), changeset.Policy{Owner: "me"})
	theirs := a("h0007", "192.0.2.9")
	r.memory.Put(theirs)
	report, err := r.Apply(t.Context(), plan, nil)

	require.ErrorIs(t, err, provider.ErrConflict)
	assert.Equal(t, "39 applied, 1 failed, in 2 requests", report.String())
	assert.Len(t, r.memory.Sets(), 2*39+1)
	assert.Contains(t, r.memory.Sets(), theirs)
}

func TestManyUnnamedConflictsAreFoundByReading(t *testing.T) {
	r := newRig(t, nil, nil, nil)
	plan := r.plan(hosts(1000, "192.0.2.1"), changeset.Policy{})
	theirs := hosts(990, "192.0.2.9")
	r.memory.Put(theirs...)
	r.refuse(provider.ErrConflict, theirs...)
	report, _ := r.Apply(t.Context(), plan, nil)

	assert.Equal(t, "10 applied, 990 failed, in 4 requests", report.String())
}

func TestHalvingCuresABatchThatIsTooLarge(t *testing.T) {
	for _, kind := range []error{changeset.ErrTooLarge, provider.ErrRejected} {
		r := newRig(t, nil, nil, nil)
		r.onWrite = func(_ int, batch changeset.Batch) providertest.Fault {
			if len(batch) > 100 {
				return fault(kind)
			}
			return providertest.Fault{}
		}
		report, err := r.sync(hosts(1000, "192.0.2.1"), changeset.Policy{})
		require.NoError(t, err)
		assert.Less(t, report.Requests, 45)
	}
}
