package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

type fileTexts map[string]string

func folderOf(t *testing.T, files ...fileTexts) string {
	t.Helper()
	dir, all := t.TempDir(), fileTexts{}
	for _, some := range files {
		maps.Copy(all, some)
	}
	for name, text := range all {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

func yamlHost(name string) string { return name + ":\n  ttl: 60\n  type: A\n  value: 192.0.2.1\n" }

var threeZones = fileTexts{
	"example.com.zone":    hosts(2),
	"example.net.json":    `[{"Name": "www.example.net.", "Type": "A", "TTL": 60, "ResourceRecords": [{"Value": "192.0.2.1"}]}]`,
	"example.org.yaml":    yamlHost("a"),
	"example.org./b.yaml": yamlHost("b"),
	"README.md":           "not a zone", ".example.com.zone.swp": "", "._example.com.zone": "\x00",
}

// startAccount has those three zones, each with its top-level domain in its ID.
func startAccount(t *testing.T) (site, *route53test.Server) {
	t.Helper()
	s, server := startRoute53(t, &route53test.Options{Unthrottled: true, PropagationDelay: -1})
	server.CreateZone("example.net", &route53test.ZoneOptions{ID: "ZNET"})
	server.CreateZone("example.org", &route53test.ZoneOptions{ID: "ZORG"})
	return site{t, s.flags[2:]}, server
}

func TestAFolderFromPlanToUndo(t *testing.T) {
	aws, server := startAccount(t)
	server.CreateZone("lan", nil)
	dns, _ := startDNS(t, rfc2136test.BIND, &rfc2136test.Options{OtherZones: map[string]string{"example.net": "", "example.org": "", "lan": ""}})
	google, project := startCloudDNS(t)
	for _, zone := range []string{"example.net", "example.org", "lan"} {
		project.CreateZone(zone, nil)
	}
	dir := folderOf(t, threeZones, fileTexts{"lan.yaml": yamlHost("printer"), "config.yaml": "providers: {}", "example.info.yml": ""})
	site{t: t}.run("check", dir).is(t, 0, "5 to create", "in 3 zones", "only the provider can tell")
	for wait, s := range map[string]site{"--wait": aws, "--wait --wait-timeout 1m": {t, google.flags[2:]}, "--wait --secondary " + dns.flags[5]: {t, dns.flags[2:]}} {
		plan, journal := filepath.Join(t.TempDir(), "plan"), filepath.Join(t.TempDir(), "journal")
		s.run("plan --prune --detailed-exitcode", "--out", plan, dir).is(t, 2, "6 to create", "in 4 of 4 zones", "config.yaml, as no zone has that name", "ends in .zone")
		s.run("show", plan).is(t, 0, "Zone example.org.: 2 to create", "in 4 zones")
		s.run("apply --zone example.com", "--plan", plan).is(t, 1, "leave out --zone")
		s.run("apply "+wait, "--plan", plan, "--out", journal).is(t, 0, "6 applied")
		assert.Equal(t, "Plan: no changes, in 4 zones.\n", s.run("plan --prune --detailed-exitcode", dir).is(t, 0).out)
		s.run("show --undo", journal).is(t, 0, "6 to delete")
		s.run("undo", journal).is(t, 0, "6 applied")
		s.run("plan", dir).is(t, 0, "6 to create")
	}
}

func TestOneMistakeInAFolderWritesNothing(t *testing.T) {
	s, server := startAccount(t)
	server.CreateZone("twin.example", nil)
	server.CreateZone("twin.example", &route53test.ZoneOptions{Private: true})
	for want, more := range map[string]fileTexts{
		"example.com.zone:1:":            {"example.com.zone": "www A 1"},
		"b.yaml:1:":                      {"example.org./b.yaml": yamlHost("no")},
		"no such zone":                   {"www.example.com.zone": hosts(1)},
		"choose by ID or visibility":     {"twin.example.zone": hosts(1)},
		"both for the zone example.com":  {"Example.com.yaml": yamlHost("a")},
		"both for the zone example.org":  {"example.org.zone": hosts(1)},
		"not named after a zone":         {"a..b.zone": hosts(1)},
		"not a whole zone":               {"example.net.json": `{"Changes": [{"Action": "DELETE", "ResourceRecordSet": ` + strings.Trim(threeZones["example.net.json"], "[]") + `}]}`},
		"not one that Route 53 stores":   {"example.com.zone": "a 60 DNAME example.net."},
		"no records":                     {"example.com.zone": ""},
		"another part of the zone":       {"example.org.d/c.yaml": yamlHost("c")},
		"example.org./c.yml seems":       {"example.org./c.yml": yamlHost("c")},
		"example.org/c.yaml seems":       {"example.org/c.yaml": yamlHost("c")},
		"example.org-split/c.yaml seems": {"example.org-split/c.yaml": yamlHost("c")},
		"bücher.example.yml seems":       {"bücher.example.yml": yamlHost("a"), "bücher.example./b.yaml": yamlHost("b")},
		"for none, write {}":             {"example.org./b.yaml": ""},
		"config file":                    {"example.org.yaml": "providers: {}\nzones: {}"},
	} {
		assert.Empty(t, s.run("apply --prune", folderOf(t, threeZones, more)).is(t, 1, want).out, want)
	}
	dangling := folderOf(t, fileTexts{"example.org.yaml": yamlHost("a")})
	require.NoError(t, os.Symlink("absent", filepath.Join(dangling, "example.org.")))
	s.run("apply --prune", dangling).is(t, 1, "example.org.")
	s.run("apply", t.TempDir()).is(t, 1, "has no zone's file")
	assert.Zero(t, server.Counts().Requests[route53test.ChangeResourceRecordSets])
}

func TestAFailingZoneStopsNoOther(t *testing.T) {
	s, server := startAccount(t)
	dir := folderOf(t, threeZones)
	server.Intercept(func(_ context.Context, r route53test.Request) *route53test.Fault {
		if r.ZoneID == "ZNET" {
			return &route53test.Fault{Code: "AccessDenied"}
		}
		return nil
	})
	saved := filepath.Join(t.TempDir(), "plan")
	s.run("plan --markdown", "--out", saved, dir).is(t, 1, "! example.net. could not be planned", "1 zone could not be planned")
	s.run("show", saved).is(t, 0, "! example.net. could not be planned")
	s.run("apply", "--plan", saved, "--out", saved).is(t, 1, "4 applied", "example.net.: it is not in the saved plan")
	s.run("undo", saved).is(t, 0, "4 applied")
	var plan struct{ Zones, Failures []struct{ Zone string } }
	require.NoError(t, json.Unmarshal([]byte(s.run("plan --json", dir).is(t, 1).out), &plan))
	assert.Equal(t, "{[{example.com.} {example.org.}] [{example.net.}]}", fmt.Sprint(plan))

	var report struct {
		Summary struct{ Applied int }
		Zones   []struct{ Zone, Error string }
	}
	require.NoError(t, json.Unmarshal([]byte(s.run("apply --json", dir).is(t, 1, "error: example.net.: ").out), &report))
	assert.Equal(t, 4, report.Summary.Applied)
	assert.Contains(t, report.Zones[1].Error, "AccessDenied")
}

func TestAPruneNeedsAllPartsOfASplitZone(t *testing.T) {
	s, _ := startAccount(t)
	dir := folderOf(t, threeZones, fileTexts{"example.org./c.yaml": "c: !include ../record.yaml", "record.yaml": "{type: A, value: 192.0.2.1}"})
	for _, part := range []string{"example.org.yaml", "example.org./b.yaml"} {
		s.run("plan --zone example.org", filepath.Join(dir, part)).is(t, 0, "1 to create")
		s.run("plan --zone example.org --prune --force", filepath.Join(dir, part)).is(t, 1, "a prune needs all")
	}
	s.run("plan --zone example.org --prune --default-ttl 77", filepath.Join(dir, "example.org.")+"/").is(t, 0, "3 to create", "c.example.org. A TTL 77")
	t.Chdir(filepath.Join(dir, "example.org."))
	s.run("plan --zone example.org --prune b.yaml").is(t, 1, "a prune needs all")
	s.run("plan --zone example.org --prune .").is(t, 0, "3 to create")
}

func TestAnIgnoredRecordSurvivesAForcedPrune(t *testing.T) {
	s, _ := startAccount(t)
	const set = `{"Name": "%s.example.org.", "Type": "A", "TTL": 60, "ResourceRecords": [{"Value": "192.0.2.1"}]%s}`
	live := "[" + fmt.Sprintf(set, "a", `, "SetIdentifier": "one", "Weight": 1`) + "," + fmt.Sprintf(set, "_octodns-default-pool.a", "") + "," + fmt.Sprintf(set, "b", "") + "]"
	s.run("apply", folderOf(t, fileTexts{"example.org.json": live})).is(t, 0)
	dir := folderOf(t, fileTexts{"example.org.yaml": yamlHost("a") + "  dynamic: {}\n  octodns: {ignored: true}"})
	s.run("apply --prune --force", dir).is(t, 0, "1 to delete", "- b.example.org.", "marks it as ignored")
	s.run("plan --prune", dir).is(t, 0, "no changes")
}

func TestAnExportedEstateHasNoChanges(t *testing.T) {
	s, server := startAccount(t)
	server.CreateZone(`0\05726.2.0.192.in-addr.arpa`, nil)
	s.run("apply --owner me", folderOf(t, threeZones)).is(t, 0)
	s.run("zones").is(t, 0, "example.net.                public   ZNET\n")
	s.run("zones --json").is(t, 0, `"id": "ZORG"`)
	for _, line := range []string{"export", "export --json"} {
		dir := filepath.Join(t.TempDir(), "new")
		s.run(line, "--out", dir).is(t, 0, "wrote 4 zones")
		got := s.run("plan --prune --owner me --detailed-exitcode", dir).is(t, 0)
		assert.Equal(t, "Plan: no changes, in 4 zones.\n", got.out)
		assert.LessOrEqual(t, strings.Count(got.err, "\n"), 3, got.err)
		s.run(line, "--out", dir).is(t, 1, "replaces no file")
	}
	dns, _ := startDNS(t, rfc2136test.Embedded, nil)
	dns.run("export", "--out", t.TempDir()).is(t, 0, "wrote 1 zone")
	site{t, dns.flags[2:]}.run("zones").is(t, 1, "does not list its zones")
}

func TestMarkdown(t *testing.T) {
	s, _ := startAccount(t)
	s.run("apply", folderOf(t, threeZones)).is(t, 0)
	dir := folderOf(t, threeZones, fileTexts{"example.com.zone": "h1 60 A 192.0.2.2\nt 60 TXT \"a|b ``` <img> @team #1\\010```\"\n"})
	golden(t, "markdown", s.run("plan --prune --markdown", dir).String())

	large := fmt.Sprintf("a 60 TXT %s\nb 60 TXT %s\nz 60 A 192.0.2.1\n", strings.Repeat("`", 120), strings.Repeat("x", 3945))
	s.run("plan --markdown", folderOf(t, fileTexts{"example.com.zone": large})).is(t, 0, "[the line is cut]\n+ z.example.com.")

	long := s.run("plan --markdown", folderOf(t, fileTexts{"example.com.zone": hosts(5000)})).is(t, 0).out
	assert.InDelta(t, maxComment-300, len(long), 300)
	assert.Regexp(t, "\n```\n\n\\*\\*The plan is cut to fit a comment, and lacks its last \\d+ lines", long)
}
