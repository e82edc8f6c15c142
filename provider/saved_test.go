package provider_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
)

func reloaded(t *testing.T, plan changeset.Changeset) (saved changeset.Changeset) {
	t.Helper()
	data, err := json.Marshal(plan)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &saved))
	return saved
}

func aliasTo(name string, target changeset.RRSet) changeset.RRSet {
	spec := changeset.Spec{Name: name + ".example.com", Type: changeset.A, Attrs: map[string]string{"alias": target.Key().Name.String()}}
	return changeset.Observed(spec, changeset.Observation{DependsOn: []changeset.Key{target.Key()}})
}

func delegation(name, host string) changeset.RRSet {
	return changeset.Must(changeset.New(name+".example.com", changeset.NS, 60, host))
}

func TestASavedPlanIsJudgedAgain(t *testing.T) {
	old, stays, created := a("old", "192.0.2.1"), a("stays", "192.0.2.1"), a("new.sub", "192.0.2.1")
	for name, c := range map[string]struct {
		since func(*rig)
		fails changeset.RRSet
		says  string
	}{
		"nothing has changed": {since: func(*rig) {}},
		"an owner has adopted it": {fails: old, says: "another owner", since: func(r *rig) {
			_, err := r.sync([]changeset.RRSet{old}, changeset.Policy{Owner: "team", Adopt: true, MarkerParent: changeset.MustParseName("meta.example.com")})
			require.NoError(t, err)
		}},
		"an alias points to it":  {fails: old, says: "is an alias to it", since: func(r *rig) { r.memory.Put(aliasTo("www", old)) }},
		"it is a name server":    {fails: old, says: "name server", since: func(r *rig) { r.memory.Put(delegation("lab", "old.example.com")) }},
		"its name was delegated": {fails: created, says: "delegated at", since: func(r *rig) { r.memory.Put(delegation("sub", "ns.example.net")) }},
	} {
		for _, overwrite := range []bool{false, true} {
			r := newRig(t, nil, nil, nil)
			r.memory.Put(old, stays)
			plan := reloaded(t, r.plan([]changeset.RRSet{stays, created}, changeset.Policy{Prune: &changeset.Prune{}, Overwrite: overwrite}))
			c.since(r)
			report, err := r.Apply(t.Context(), plan, nil)
			if c.fails.IsZero() {
				require.NoError(t, err, name)
				continue
			}
			require.ErrorIs(t, err, provider.ErrConflict, name)
			require.ErrorContains(t, err, c.fails.Key().String()+" failed", name)
			require.ErrorContains(t, err, c.says, name)
			assert.Equal(t, "1 applied, 1 failed", statuses(report), name)
		}
	}
}

func TestEveryKindOfSavedPlanAppliesAndIsThenInPlace(t *testing.T) {
	r := newRig(t, nil, nil, nil)
	r.memory.Put(hosts(2, "192.0.2.1")...)
	apply := func(plan changeset.Changeset, err error) {
		require.NoError(t, err)
		require.Positive(t, plan.Len())
		first, err := r.Apply(t.Context(), reloaded(t, plan), nil)
		require.NoError(t, err, plan.String())
		second, err := r.Apply(t.Context(), reloaded(t, plan), nil)
		require.NoError(t, err, plan.String())
		assert.Zero(t, inPlace(first), plan.String())
		assert.Equal(t, len(first.Results), inPlace(second), plan.String())
	}
	blue, green := changeset.Policy{Owner: "blue", Adopt: true}, changeset.Policy{Owner: "green", AdoptFrom: []string{"blue"}, Prune: &changeset.Prune{Force: true}}
	apply(r.Plan(t.Context(), hosts(3, "192.0.2.1"), blue))
	apply(r.Plan(t.Context(), hosts(3, "192.0.2.2"), blue))
	apply(r.Plan(t.Context(), hosts(2, "192.0.2.2"), green))
	r.memory.Delete(hosts(1, "192.0.2.2")[0].Key())
	apply(r.Plan(t.Context(), hosts(1, "192.0.2.2"), green))
	apply(r.PlanRelease(t.Context(), "green"))
	apply(r.PlanPurge(t.Context(), "blue"))
	apply(r.Plan(t.Context(), sharesOf(0, 0, 2), sharing("blue")))
	apply(r.Plan(t.Context(), sharesOf(1, 1, 2), sharing("green")))
	apply(r.PlanPurge(t.Context(), "green"))
	apply(r.PlanPurge(t.Context(), "blue"))
	assert.Equal(t, inOrder(hosts(1, "192.0.2.2")), inOrder(r.memory.Sets()))
}

func inPlace(report provider.Report) (n int) {
	for _, result := range report.Results {
		if result.WasInPlace {
			n++
		}
	}
	return n
}

func TestASavedPlanThatWasCutShortIsFinishedByRunningItAgain(t *testing.T) {
	target, swapped := a("target", "192.0.2.1"), changeset.Must(changeset.New("swap.example.com", changeset.CNAME, 60, "example.net."))
	before := append(hosts(3, "192.0.2.1"), a("swap", "192.0.2.1"), a("adopted", "192.0.2.1"))
	desired := append(hosts(2, "192.0.2.2"), target, aliasTo("www", target), aliasTo("web", aliasTo("www", target)), swapped, a("adopted", "192.0.2.1"))
	for _, policy := range []changeset.Policy{{}, {Overwrite: true}, {Owner: "team", Adopt: true, AdoptReplaced: true}} {
		policy.Prune = &changeset.Prune{Force: true}
		for writes, isWhole := 0, false; !isWhole; writes++ {
			r := newRig(t, batchesOf(4), nil, nil)
			r.memory.Put(before...)
			plan := reloaded(t, r.plan(desired, policy))
			ctx, kill := context.WithCancel(t.Context())
			first, err := r.Apply(ctx, plan, &provider.ApplyOptions{Progress: func(p provider.Progress) {
				if p.Requests == writes {
					kill()
				}
			}})
			kill()
			isWhole = err == nil

			second, err := r.Apply(t.Context(), plan, nil)
			require.NoError(t, err, "%+v, cut after %d writes", policy, writes)
			assert.Equal(t, first.Count(provider.Applied), inPlace(second))
			assert.Equal(t, isWhole, second.Requests == 0)
			assert.Zero(t, r.plan(desired, policy).Len())
		}
	}
}

func TestWhatIsNotQuiteInPlaceIsAConflict(t *testing.T) {
	wanted, team := a("www", "192.0.2.1"), changeset.Policy{Owner: "team"}
	for name, since := range map[string]struct {
		set    changeset.RRSet
		policy changeset.Policy
	}{
		"another TTL":   {changeset.Must(changeset.New("www.example.com", changeset.A, wanted.TTL()+1, "192.0.2.1")), team},
		"another owner": {wanted, changeset.Policy{Owner: "others"}},
		"no owner":      {wanted, changeset.Policy{}},
	} {
		r := newRig(t, nil, nil, nil)
		plan := reloaded(t, r.plan([]changeset.RRSet{wanted}, team))
		_, err := r.sync([]changeset.RRSet{since.set}, since.policy)
		require.NoError(t, err)
		_, err = r.Apply(t.Context(), plan, nil)
		require.ErrorIs(t, err, provider.ErrConflict, name)
	}
}

func TestAnUndoLeavesWhatWasInPlaceUnlessItIsForced(t *testing.T) {
	r := newRig(t, nil, nil, nil)
	plan, theirs := reloaded(t, r.plan(hosts(3, "192.0.2.1"), changeset.Policy{})), hosts(1, "192.0.2.1")
	r.memory.Put(theirs...)
	report, err := r.Apply(t.Context(), plan, nil)
	require.NoError(t, err)
	assert.Equal(t, "3 applied (1 already in place), in 1 request", report.String())
	data, err := json.Marshal(provider.Journal{Plan: plan, Results: report.Results})
	require.NoError(t, err)
	var journal provider.Journal
	require.NoError(t, json.Unmarshal(data, &journal))

	undo, err := r.PlanUndo(t.Context(), journal)
	require.NoError(t, err)
	assert.Equal(t, changeset.Summary{Delete: 2, Held: 1}, undo.Summary())
	assert.Equal(t, theirs[0].Key(), undo.Held()[0].Key)
	undo, err = r.PlanUndo(t.Context(), journal.AssumeApplied())
	require.NoError(t, err)
	assert.Equal(t, changeset.Summary{Delete: 3}, undo.Summary())
}

func TestASavedPlanWhoseZoneCannotBeRead(t *testing.T) {
	for kind, want := range map[error]string{provider.ErrUnavailable: "0 applied, 1 skipped", provider.ErrDenied: "1 applied"} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, nil, nil, nil)
			plan := r.plan(hosts(1, "192.0.2.1"), changeset.Policy{})
			r.onRead = func(int, provider.ListRequest) providertest.Fault { return fault(kind) }
			report, err := r.Apply(t.Context(), reloaded(t, plan), nil)
			assert.Equal(t, want, statuses(report))
			assert.Equal(t, !errors.Is(kind, provider.ErrDenied), errors.Is(err, kind))
		})
	}
}

func TestAPlanThatWasNotSavedIsNotReadAgain(t *testing.T) {
	r := newRig(t, nil, nil, nil)
	_, err := r.sync(hosts(1, "192.0.2.1"), changeset.Policy{})
	require.NoError(t, err)
	assert.Equal(t, 1, r.reads)
}

func TestASavedSwapToCNAMETransfersTheZoneOnce(t *testing.T) {
	cname := changeset.Must(changeset.New("www.example.com", changeset.CNAME, 60, "lb.example.net"))
	for want, since := range map[string][]changeset.RRSet{
		"2 applied":           nil,
		"0 applied, 2 failed": {changeset.Must(changeset.New("www.example.com", 65280, 60, `\# 1 00`))},
	} {
		r := newRig(t, nil, nil, nil)
		client, err := provider.NewClient(byQuery{r.faulty}, &provider.Limiter{}, nil)
		require.NoError(t, err)
		r.memory.Put(a("www", "192.0.2.1"))
		plan := reloaded(t, r.plan([]changeset.RRSet{cname}, changeset.Policy{Prune: &changeset.Prune{}}))
		r.memory.Put(since...)
		r.reads = 0
		report, _ := client.Apply(t.Context(), plan, nil)
		assert.Equal(t, want, statuses(report))
		assert.Equal(t, 1, r.reads, want)
	}
}
