package provider_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"math/rand/v2"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
	"github.com/dnsbatch/dnsbatch/rfc2136"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

var undoSeeds = flag.Int("undo-seeds", 40, "seeds for TestApplyAndUndo, on each backend")

// randomZone has plain sets, CNAMEs, hosts that an MX or a delegation names and, for Route 53,
// routed sets and aliases.
func randomZone(rng *rand.Rand, onRoute53 bool) (sets []changeset.RRSet) {
	add := func(set changeset.RRSet, err error) { sets = append(sets, changeset.Must(set, err)) }
	address := func() string { return fmt.Sprint("192.0.2.", rng.IntN(3)) }
	kinds := map[bool]int{false: 7, true: 10}[onRoute53]
	for i := range 12 {
		name, ttl := fmt.Sprintf("h%d.%s", i, zone), uint32(60*(1+rng.IntN(2)))
		plain := changeset.Must(changeset.New(name, changeset.A, ttl, address(), address()))
		switch kind := rng.IntN(kinds); kind {
		case 1, 2:
			add(plain, nil)
			add(changeset.Text(name, ttl, address()+` "é"`))
		case 3:
			add(changeset.New(name, changeset.AAAA, ttl, "2001:db8::1"))
		case 4:
			add(changeset.New(name, changeset.CNAME, ttl, address()+".example.net."))
		case 5:
			add(changeset.New("mx."+name, changeset.A, ttl, address()))
			add(changeset.New(name, changeset.MX, ttl, "10 mx."+name))
		case 6:
			add(changeset.New("ns."+name, changeset.A, ttl, address()))
			add(changeset.New(name, changeset.NS, ttl, "ns."+name))
		case 7, 8:
			for id := range 1 + rng.IntN(3) {
				add(route53.Routed(plain, fmt.Sprint("id", id+kind), route53.Weighted(rng.IntN(2))))
			}
		case 9:
			add(changeset.New("to."+name, changeset.A, ttl, address()))
			add(route53.Alias(name, changeset.A, route53.AliasTarget{Name: "to." + name}))
		}
	}
	return sets
}

func TestApplyAndUndo(t *testing.T) {
	if testing.Short() {
		t.Skip("it is long")
	}
	t.Run("route53", func(t *testing.T) {
		server := route53test.New(&route53test.Options{Unthrottled: true})
		server.CreateZone(zone.String(), &route53test.ZoneOptions{AliasTargetCheck: true})
		backend, err := route53.Open(t.Context(), server.Client(), zone.String(), &route53.Options{Limits: changeset.Cost{Changes: 24}})
		require.NoError(t, err)
		applyAndUndo(t, backend, true)
	})
	t.Run("BIND", func(t *testing.T) {
		server, err := rfc2136test.Start(t.Context(), rfc2136test.BIND, nil)
		if errors.Is(err, rfc2136test.ErrNotInstalled) && os.Getenv("DNSBATCH_REQUIRE_TOOLS") == "" {
			t.Skip(err)
		}
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, server.Close()) })
		key, err := rfc2136.ParseKey(server.Key())
		require.NoError(t, err)
		backend, err := rfc2136.New(server.Addr(), zone.String(), &rfc2136.Options{Key: key})
		require.NoError(t, err)
		applyAndUndo(t, backend, false)
	})
}

// applyAndUndo has each seed start from the zone that the last one left.
func applyAndUndo(t *testing.T, backend provider.Backend, onRoute53 bool) {
	client, err := provider.NewClient(backend, &provider.Limiter{}, nil)
	require.NoError(t, err)
	var undone, partial int
	for seed := range *undoSeeds {
		rng := rand.New(rand.NewPCG(uint64(seed), 0))
		setUp, err := client.Plan(t.Context(), randomZone(rng, onRoute53), randomPolicy(rng))
		require.NoError(t, err)
		_, _ = client.Apply(t.Context(), setUp, nil) // whatever lands is the starting point
		before := withoutGenerations(t, client)

		journal := applyWithRefusals(t, rng, backend, randomZone(rng, onRoute53))
		undo, err := client.PlanUndo(t.Context(), journal)
		require.NoError(t, err, "seed %d", seed)
		report, err := client.Apply(t.Context(), undo, nil)
		require.NoError(t, err, "seed %d:\n%s\nundo:\n%s", seed, journal.Plan, undo)
		require.Equal(t, before, withoutGenerations(t, client), "seed %d", seed)

		again, err := client.PlanUndo(t.Context(), journal)
		require.NoError(t, err)
		require.Zero(t, again.Summary(), "seed %d: a second undo", seed)
		undone += len(report.Results)
		partial += min(provider.Report{Results: journal.Results}.Count(provider.Failed), len(report.Results), 1)
	}
	assert.Greater(t, undone, 3**undoSeeds)
	assert.Positive(t, partial)
}

func randomPolicy(rng *rand.Rand) changeset.Policy {
	p := changeset.Policy{Prune: &changeset.Prune{Force: true}, Overwrite: rng.IntN(4) == 0}
	if p.Owner = []string{"", "blue", "green"}[rng.IntN(3)]; p.Owner != "" {
		p.Adopt, p.AdoptReplaced, p.AdoptFrom = true, true, []string{"blue", "green"}
	}
	return p
}

// applyWithRefusals refuses a few keys in half the runs. The journal has been through JSON.
func applyWithRefusals(t *testing.T, rng *rand.Rand, backend provider.Backend, desired []changeset.RRSet) (saved provider.Journal) {
	isRefused := map[changeset.Key]bool{}
	refusing := providertest.NewFaulty(backend, func(_ context.Context, r providertest.Request) providertest.Fault {
		if r.Submit != nil && slices.ContainsFunc(r.Submit.Batch.Changes(), func(c changeset.Change) bool { return isRefused[c.Key()] }) {
			return fault(provider.ErrRejected)
		}
		return providertest.Fault{}
	})
	client, err := provider.NewClient(refusing, &provider.Limiter{}, nil)
	require.NoError(t, err)
	plan, err := client.Plan(t.Context(), desired, randomPolicy(rng))
	require.NoError(t, err)
	if rng.IntN(2) == 0 {
		for _, change := range plan.Changes() {
			isRefused[change.Key()] = rng.IntN(8) == 0
		}
	}
	report, _ := client.Apply(t.Context(), plan, nil)
	data, err := json.Marshal(provider.Journal{Plan: plan, Results: report.Results})
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &saved))
	return saved
}

var generation = regexp.MustCompile(` gen=\d+`)

// withoutGenerations lists the zone, less the SOA, whose serial moves.
func withoutGenerations(t *testing.T, client *provider.Client) string {
	sets, err := client.List(t.Context())
	require.NoError(t, err)
	sets = slices.DeleteFunc(sets, func(set changeset.RRSet) bool { return set.Key().Type == changeset.SOA })
	return generation.ReplaceAllString(strings.Join(inOrder(sets), "\n"), "")
}

func TestUndoNeedsResults(t *testing.T) {
	r := newRig(t, nil, nil, nil)
	journal := provider.Journal{Plan: r.plan(hosts(2, "192.0.2.1"), changeset.Policy{})}
	_, err := r.sync(hosts(1, "192.0.2.1"), changeset.Policy{})
	require.NoError(t, err)
	_, err = r.PlanUndo(t.Context(), journal)
	require.ErrorContains(t, err, "there is no result for")

	undo, err := r.PlanUndo(t.Context(), journal.AssumeApplied())
	require.NoError(t, err)
	assert.Equal(t, changeset.Summary{Delete: 1}, undo.Summary())
}

func TestStoredJournals(t *testing.T) {
	for version, undone := range map[int]changeset.Summary{1: {Delete: 1, Held: 1}, 2: {Delete: 1, Held: 2}} {
		data, err := os.ReadFile(fmt.Sprintf("testdata/v%d/journal.json", version))
		require.NoError(t, err)
		var journal provider.Journal
		require.NoError(t, json.Unmarshal(data, &journal))
		written, err := json.Marshal(journal)
		require.NoError(t, err)
		assert.JSONEq(t, string(data), string(written))
		undo, err := journal.PreviewUndo()
		require.NoError(t, err)
		assert.Equal(t, undone, undo.Summary())

		for old, spoiled := range map[string]string{
			fmt.Sprint(`"journalVersion": `, version): `"journalVersion": 3`, `"applied"`: `"done"`, `"error"`: `"cause"`, `"results": [`: `"results": [{},`,
		} {
			require.Error(t, json.Unmarshal([]byte(strings.Replace(string(data), old, spoiled, 1)), &journal), spoiled)
		}
	}
}

func FuzzJournal(f *testing.F) {
	data, err := os.ReadFile("testdata/v1/journal.json")
	require.NoError(f, err)
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		var journal provider.Journal
		if json.Unmarshal(data, &journal) != nil {
			return
		}
		if undo, err := journal.AssumeApplied().PreviewUndo(); err == nil {
			assert.Equal(t, journal.Plan.Zone(), undo.Zone())
		}
	})
}
