package main

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// offline has no provider behind it.
func offline(t *testing.T) site { return site{t, []string{"--zone", "example.com"}} }

const (
	noDot       = "@ 300 MX 10 mail.example.com\n"
	copiedAlias = `[{"Name": "app.example.com.", "Type": "A", "AliasTarget": {"HostedZoneId": "ZOLD", "DNSName": "www.example.com."}},
		{"Name": "www.example.com.", "Type": "A", "TTL": 60, "ResourceRecords": [{"Value": "192.0.2.1"}]}]`
)

func TestCheck(t *testing.T) {
	s := offline(t)
	s.run("check", sampleZone, sampleJSON).is(t, 0, "to create")
	s.pipe("a A 1.2.3\n", "check -").is(t, 1, "<stdin>:1: A record")
	s.pipe("sub NS ns.example.net.\na.sub TXT x\n", "check -").is(t, 1, "delegated at sub.example.com.")
	s.pipe(noDot, "check -").is(t, 0, "no final dot", "1 warning")
	s.pipe(noDot, "check --strict -").is(t, 1, "--strict takes for a fault")

	const hostInfo = "a HINFO x y\n"
	s.pipe(hostInfo, "check -").is(t, 0)
	s.pipe(hostInfo, "check --provider rfc2136 -").is(t, 0)
	s.pipe(hostInfo, "check --provider route53 -").is(t, 1, "not one that Route 53 stores")
	s.pipe("$GENERATE 1-401 a TXT $\n", "check --provider route53 -").is(t, 1, "limit for one set is 400")
	s.pipe(copiedAlias, "check --provider rfc2136 --server 127.0.0.1:1 --tsig-key missing.key -").is(t, 1, "cannot store")
	s.pipe(copiedAlias, "check --strict --provider route53 --zone-id ZNEW -").is(t, 0)
	s.pipe(hostInfo, "check --zone-id Z -").is(t, 1, "--provider is required")

	var document checkJSON
	require.NoError(t, json.Unmarshal([]byte(s.pipe(noDot+"a A\n", "check --json -").is(t, 1).out), &document))
	assert.Equal(t, []problemJSON{{"<stdin>", 2, "A record: empty value"}}, document.Faults)
	require.Len(t, document.Warnings, 1)
	assert.Equal(t, 1, document.Warnings[0].Line)
}

func TestStrict(t *testing.T) {
	s, server := startRoute53(t, nil)
	path := filepath.Join(t.TempDir(), "plan")
	s.pipe(noDot, "plan --strict -", "--out", path).is(t, 1, "no final dot")
	s.pipe(noDot, "apply --strict -").is(t, 1)
	assert.Empty(t, server.Counts().Requests)
	assert.NoFileExists(t, path)
	assert.Len(t, server.Sets(zoneID), 2)

	s.pipe("@ SOA . . 1 2 3 4 5\n@ WINS L2 C900 (192.0.2.1)\n", "apply --strict -").is(t, 0, "note: skipped example.com. TYPE65281")
	for _, verb := range []string{"plan", "apply"} {
		assert.Contains(t, s.pipe(noDot, verb+" --json -").is(t, 0).out, `"warnings": [`)
	}
}

func TestIgnore(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		s.pipe("$GENERATE 1-40 _acme-challenge.h$ TXT x\n_1a2b CNAME acm.example.net.\nold A 192.0.2.1\nwww A 192.0.2.1\n", "apply -").is(t, 0)
		const file, flags = "www A 192.0.2.1\n_1a2b CNAME other.example.net.\n", " --ignore _acme-challenge.* --ignore _*:CNAME -"
		s.pipe("www A 192.0.2.1\n", "plan -").is(t, 0, "the zone has 2 sets that FILE lacks")
		s.pipe(file, "plan"+flags).is(t, 0, "the zone has 1 set that", "skipped _1a2b.example.com. CNAME: matched by --ignore")
		s.pipe("new A 192.0.2.1\n", "plan --prune"+flags).is(t, 1, "2 of 2 sets, everything in scope")
		s.pipe(file, "apply --prune"+flags).is(t, 0, "0 to create, 0 to update, 1 to delete")
		s.pipe(file, "plan --ignore www.example.com -").is(t, 1, "--ignore: pattern")
	})
}

func TestIgnoreCoversARegistry(t *testing.T) {
	s, _ := startRoute53(t, nil)
	s.pipe("e A 192.0.2.1\na-e TXT \"heritage=external-dns,external-dns/owner=k8s\"\n", "apply -").is(t, 0)
	s.pipe("e A 192.0.2.1\n", "apply --owner me --adopt-external-dns k8s --ignore *:TXT -").is(t, 1, "a-e.example.com. TXT out of the registry")
	s.run("export").is(t, 0, "heritage")
}
