// Package guides_test has the code of the guides in this folder.
package guides_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

func address(host, ip string) changeset.RRSet {
	return changeset.Must(changeset.New(host+".example.com", changeset.A, 60, ip))
}

func zoneWith(t *testing.T, sets ...changeset.RRSet) (*provider.Client, *providertest.Memory) {
	t.Helper()
	memory := providertest.NewMemory(changeset.MustParseName("example.com"), nil)
	memory.Put(sets...)
	client, err := provider.NewClient(memory, &provider.Limiter{}, nil)
	require.NoError(t, err)
	return client, memory
}

func adopt(ctx context.Context, client *provider.Client, desired []changeset.RRSet) error {
	plan, err := client.Plan(ctx, desired, changeset.Policy{Owner: "cluster-a", Adopt: true})
	if err != nil {
		return err
	}
	if s := plan.Summary(); s.Create+s.Update+s.Held > 0 {
		return fmt.Errorf("the zone is not as expected:\n%s", plan)
	}
	_, err = client.Apply(ctx, plan, nil)
	return err
}

func TestAdopt(t *testing.T) {
	client, memory := zoneWith(t, address("www", "192.0.2.1"), address("theirs", "192.0.2.1"))
	require.ErrorContains(t, adopt(t.Context(), client, []changeset.RRSet{address("www", "192.0.2.2")}), "not as expected")
	require.NoError(t, adopt(t.Context(), client, []changeset.RRSet{address("www", "192.0.2.1")}))
	assert.Len(t, memory.Sets(), 3)
}

func applyAndRecord(ctx context.Context, client *provider.Client, plan changeset.Changeset, path string) error {
	if _, err := os.Stat(path); err == nil && plan.Len() > 0 {
		return fmt.Errorf("%s has the way back from an earlier run", path)
	}
	save := func(results []provider.Result) error {
		if plan.Len() == 0 {
			return nil
		}
		data, err := json.Marshal(provider.Journal{Plan: plan, Results: results})
		if err != nil {
			return err
		}
		return os.WriteFile(path, data, 0o600)
	}
	if err := save(nil); err != nil {
		return err
	}
	report, err := client.Apply(ctx, plan, nil)
	return errors.Join(err, save(report.Results))
}

func undo(ctx context.Context, client *provider.Client, path string) (provider.Report, error) {
	var journal provider.Journal
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &journal)
	}
	if err != nil {
		return provider.Report{}, err
	}
	plan, err := client.PlanUndo(ctx, journal)
	if err != nil {
		return provider.Report{}, err
	}
	return client.Apply(ctx, plan, nil)
}

func TestUndo(t *testing.T) {
	client, memory := zoneWith(t, address("www", "192.0.2.1"))
	before, path := memory.Sets(), filepath.Join(t.TempDir(), "undo.json")
	plan, err := client.Plan(t.Context(), []changeset.RRSet{address("www", "192.0.2.2"), address("new", "192.0.2.2")}, changeset.Policy{})
	require.NoError(t, err)
	require.NoError(t, applyAndRecord(t.Context(), client, plan, path))
	require.NoError(t, applyAndRecord(t.Context(), client, changeset.Changeset{}, path))
	require.ErrorContains(t, applyAndRecord(t.Context(), client, plan, path), "an earlier run")
	_, err = undo(t.Context(), client, path)
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprint(before), fmt.Sprint(memory.Sets()))
}

func TestReleaseTheGuard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, memory := zoneWith(t)
		r, err := reconcile.New([]*provider.Client{client}, changeset.Policy{Owner: "cluster-a"}, nil)
		require.NoError(t, err)
		go func() { assert.NoError(t, r.Start(t.Context())) }()
		r.Ready()
		for _, sets := range [][]changeset.RRSet{{address("www", "192.0.2.1")}, nil} {
			r.Set("web", sets...)
			time.Sleep(time.Minute)
		}
		require.Len(t, memory.Sets(), 2)

		held := r.Guarded()
		// Show them to someone, and pass on only those that they agree to.
		r.ConfirmDeletions(held)

		time.Sleep(time.Minute)
		assert.Empty(t, memory.Sets())
	})
}

func TestAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		aws := route53test.New(nil)
		zoneID := aws.CreateZone("example.com", nil)
		limiter := route53.NewLimiter()
		backend, err := route53.Open(t.Context(), aws.Client(), "example.com", &route53.Options{Limiter: limiter})
		require.NoError(t, err)
		client, err := provider.NewClient(backend, limiter, nil)
		require.NoError(t, err)
		r, err := reconcile.New([]*provider.Client{client}, changeset.Policy{Owner: "test"}, nil)
		require.NoError(t, err)
		go func() { assert.NoError(t, r.Start(t.Context())) }()
		r.Ready()
		time.Sleep(time.Minute)

		aws.Intercept(func(context.Context, route53test.Request) *route53test.Fault {
			return &route53test.Fault{Status: 503}
		})
		r.Set("service/web", changeset.Must(changeset.New("web.example.com", changeset.A, 60, "192.0.2.1")))
		time.Sleep(time.Hour)
		assert.Equal(t, reconcile.Failed, r.Status("service/web").State)

		aws.Intercept(nil)
		time.Sleep(10 * time.Minute)
		assert.Equal(t, reconcile.Synced, r.Status("service/web").State)
		assert.Len(t, aws.Sets(zoneID), 4, "the SOA, the NS, the set and its marker")
	})
}

func planFile(ctx context.Context, client *provider.Client, path string) (changeset.Changeset, error) {
	isIgnored, err := changeset.MatchKeys(client.Zone(), "*.dhcp")
	if err != nil {
		return changeset.Changeset{}, err
	}
	sets, warnings, err := zonefile.ReadFile(client.Zone(), path, nil)
	if err != nil {
		return changeset.Changeset{}, err
	}
	for _, warning := range warnings {
		log.Print(warning)
	}
	policy := changeset.Policy{
		Owner: "zone-file", Prune: &changeset.Prune{},
		Scope: func(key changeset.Key) bool { return !isIgnored(key) },
	}
	sets = slices.DeleteFunc(sets, func(set changeset.RRSet) bool {
		return !policy.Scope(set.Key()) || policy.CheckManaged(client.Zone(), set) != nil
	})
	return client.Plan(ctx, sets, policy)
}

func TestPlanFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "example.com.zone")
	require.NoError(t, os.WriteFile(path, []byte("@ SOA . . 1 2 3 4 5\n@ NS ns.example.net.\npc.dhcp TXT x\nwww A 192.0.2.1\n"), 0o600))
	client, _ := zoneWith(t, address("theirs", "192.0.2.1"))
	plan, err := planFile(t.Context(), client, path)
	require.NoError(t, err)
	assert.Equal(t, changeset.Summary{Create: 1}, plan.Summary())
}
