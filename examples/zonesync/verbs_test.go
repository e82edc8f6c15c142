package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

func TestApplyConverges(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		s.run("plan", sampleZone).is(t, 0, "18 to create")
		s.run("plan --detailed-exitcode", sampleZone).is(t, 2, "18 to create")
		s.run("apply", sampleZone).is(t, 0, "18 applied", "skipped example.com. SOA", "--apex-ns")
		assert.Equal(t, "Plan: no changes.\n", s.run("plan --prune --detailed-exitcode", sampleZone).is(t, 0).out)
		s.run("apply --json", sampleZone).is(t, 0, `"results": []`)
		s.run("apply --apex-ns", sampleZone).is(t, 0, "~ example.com. NS", "1 applied")
	})
}

func TestPolicyFlags(t *testing.T) {
	type step struct {
		file, line string
		code       int
		want       string
	}
	const a, otherA, b = "a A 192.0.2.1\n", "a A 192.0.2.2\n", "b A 192.0.2.1\n"
	for name, steps := range map[string][]step{
		"nothing is deleted unasked": {{a, "apply", 0, ""}, {b, "apply", 0, "0 to delete"}},
		"prune":                      {{a + b, "apply", 0, ""}, {b, "apply --prune", 0, "1 to delete"}},
		"empty file": {
			{hosts(3), "apply", 0, ""},
			{"", "plan --prune --detailed-exitcode", 1, "the file has no records"},
			{"", "apply --prune", 1, "--force"},
			{"", "apply --prune --force", 0, "3 applied"},
		},
		"the guard lets writes through": {{hosts(200), "apply", 0, ""}, {a + b, "apply --prune", 1, "2 applied, 200 held"}},
		"swap": {
			{a, "apply", 0, ""},
			{"a CNAME example.net.\n", "apply", 1, "hint: --prune"},
			{"a CNAME example.net.\n", "apply --prune", 0, "2 applied"},
		},
		"adopt": {
			{a, "apply", 0, ""},
			{a, "apply --owner me", 1, "hint: --adopt"},
			{a, "apply --owner me --adopt", 0, "adopted"},
		},
		"adopt what is in the way": {
			{a, "apply", 0, ""},
			{"a CNAME example.net.\n", "apply --owner me --adopt --prune", 1, "hint: --adopt-replaced"},
			{"a CNAME example.net.\n", "apply --owner me --adopt-replaced --prune", 0, "2 applied"},
		},
		"another's sets": {
			{a, "apply --owner them", 0, ""},
			{otherA, "apply --owner me --adopt", 1, `its owner is "them"`},
			{a, "apply", 0, "no changes"},
			{"", "apply --prune --force", 0, "no changes"},
		},
		"handover": {
			{a + b, "apply --owner blue", 0, ""},
			{a, "apply --owner green", 1, "hint: --adopt-from"},
			{a, "apply --owner green --adopt-from blue --prune", 0, `adopted from "blue"`},
			{b, "apply --owner blue --prune", 0, "no changes"},
		},
		"from external-dns": {
			{a + b + `txt-a-a TXT "heritage=external-dns,external-dns/owner=blue"` + "\n" + `txt-a-b TXT "heritage=external-dns,external-dns/owner=red"`, "apply", 0, ""},
			{a, "apply --owner me --adopt", 1, "hint: apply with --adopt-external-dns"},
			{a + b, "apply --owner me --adopt-external-dns blue --txt-prefix txt-", 1, `gives it to the owner "red"`},
			{a, "apply --owner me", 0, "no changes"},
			{b, "plan --prune --force", 0, "not pruned: txt-a-b.example.com. TXT: external-dns"},
		},
		"scope": {
			{"x.apps A 192.0.2.1\ny.apps A 192.0.2.1\nmyapps A 192.0.2.1\n", "apply", 0, ""},
			{"x.apps A 192.0.2.1\n" + hosts(9), "plan --scope APPS.example.com", 0, "and 6 more: outside --scope"},
			{"x.apps A 192.0.2.1\n" + b, "apply --scope apps.example.com --prune", 0, "0 to create, 0 to update, 1 to delete"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEach(t, func(t *testing.T, s site) {
				for _, step := range steps {
					s.pipe(step.file, step.line+" -").is(t, step.code, step.want)
				}
			})
		})
	}
}

func TestOverwriteFitsAShrinkingSet(t *testing.T) {
	s, _ := startRoute53(t, nil)
	text := strings.Repeat("x", 240)
	small := `$GENERATE 1-20 big TXT new$` + text + "\n"
	s.pipe(`$GENERATE 1-120 big TXT old$`+text+"\n", "apply -").is(t, 0)
	s.pipe(small, "apply -").is(t, 1, "big.example.com. TXT held: too large", "--overwrite")
	s.pipe(small, "apply --overwrite -").is(t, 0, "1 applied")
}

func TestPurge(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		records := func() string {
			_, rest, _ := strings.Cut(s.run("export").is(t, 0).out, "\tNS\t") // after the SOA's serial
			return rest
		}
		s.pipe(hosts(2), "apply --owner them -").is(t, 0)
		before := records()
		s.run("apply --owner me", sampleZone).is(t, 0)
		s.run("purge --owner me").is(t, 0, "18 to delete", "--yes deletes")
		s.run("purge --owner me --yes").is(t, 0, "18 applied")
		assert.Equal(t, before, records())
		s.run("purge --owner me --yes").is(t, 0, "owns nothing")
	})
}

func TestRelease(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		s.pipe(hosts(2), "apply --owner them -").is(t, 0)
		s.run("apply --owner me", sampleZone).is(t, 0)
		s.run("release --owner me").is(t, 0, "0 to delete, 18 to adopt or release", "--yes deletes the markers")
		s.run("release --owner me --yes").is(t, 0, "18 applied")
		s.run("release --owner me --yes").is(t, 0, "owns nothing")
		s.run("plan --prune", sampleZone).is(t, 0, "no changes")
		s.run("purge --owner them").is(t, 0, "2 to delete")
	})
}

func TestSavedPlan(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		path := tempFile(t, "plan", "")
		s.pipe(hosts(40), "plan --detailed-exitcode -", "--out", path).is(t, 2)
		entries, err := os.ReadDir(filepath.Dir(path))
		require.NoError(t, err)
		assert.Len(t, entries, 1, "no temporary file stays")

		assert.Empty(t, site{t, append([]string{"--zone", "example.org"}, s.flags[2:]...)}.run("apply", "--plan", path).is(t, 1, `for the zone "example.com."`).out)
		s.pipe(`{"version": 99}`, "apply --plan -").is(t, 1, "version 99")

		const theirs = "h7 60 A 192.0.2.99\n"
		s.pipe(theirs, "apply -").is(t, 0)
		s.run("apply", "--plan", path).is(t, 1, "39 applied, 1 failed", "h7.example.com. A failed: ", "conflict: ", "plan again")
		s.pipe(theirs, "plan --detailed-exitcode -").is(t, 0)
	})
}

func TestZonesOfOneName(t *testing.T) {
	s, server := startRoute53(t, nil)
	private := server.CreateZone("example.com", &route53test.ZoneOptions{Private: true})
	path := filepath.Join(t.TempDir(), "plan")
	s.run("plan", sampleZone).is(t, 1, zoneID, private)
	s.run("plan --visibility private", "--out", path, sampleZone).is(t, 0)
	assert.Empty(t, s.run("apply --zone-id "+zoneID, "--plan", path).is(t, 1, "another zone").out)
	s.run("apply --zone-id "+private, "--plan", path).is(t, 0)
}

func TestFallbackServer(t *testing.T) {
	s, _ := startDNS(t, rfc2136test.Embedded, nil)
	_, down := startDNS(t, rfc2136test.Embedded, nil)
	require.NoError(t, down.Close())
	s.run("apply --server "+down.Addr(), sampleZone).is(t, 0, "18 applied")
}

func TestRate(t *testing.T) {
	s, _ := startDNS(t, rfc2136test.Embedded, nil)
	s.pipe(hosts(2500), "plan --rate 0.001 -").is(t, 0, "2 requests, at least 16m40s")
}

func TestWait(t *testing.T) {
	s, server := startRoute53(t, &route53test.Options{PropagationDelay: -1})
	s.pipe(hosts(1), "apply -").is(t, 0)
	assert.Zero(t, server.Counts().Requests[route53test.GetChange])
	s.pipe(hosts(2), "apply --wait -").is(t, 0, "1 applied")
	assert.Equal(t, 1, server.Counts().Requests[route53test.GetChange])
	server.Intercept(func(_ context.Context, r route53test.Request) *route53test.Fault {
		if r.Action == route53test.GetChange {
			return &route53test.Fault{Code: "AccessDenied"}
		}
		return nil
	})
	s.pipe(hosts(3), "apply --wait --json -").is(t, 1, `"applied": 1`, `"error": "the writes were accepted`, "propagation not confirmed")
}

func TestInterruptReportsWhatLanded(t *testing.T) {
	s, server := startRoute53(t, nil)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	server.Observe(func(route53test.Request) { cancel() })
	runWith(ctx, streams{in: strings.NewReader(hosts(1200))}, s.args("apply -")...).
		is(t, 1, "= h1.example.com. A applied", "190 more skipped", "1000 applied, 200 skipped", "interrupted, with 1000 of 1200 keys applied")
	assert.Len(t, server.Sets(zoneID), 1002)
}
