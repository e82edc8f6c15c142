package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

func TestInclude(t *testing.T) {
	const secret = "c2VjcmV0c2VjcmV0c2VjcmV0"
	outside := tempFile(t, "private", "private TXT x\n")
	main := tempFile(t, "main.zone", "")
	dir := filepath.Dir(main)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "hosts"), []byte("pc A 192.0.2.2\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "update.key"), []byte("key k {\nalgorithm hmac-md5;\nsecret \""+secret+"\";\n};\n"), 0o600))
	require.NoError(t, os.Symlink(outside, filepath.Join(dir, "link")))
	s, _ := startRoute53(t, nil)
	including := func(name string) outcome {
		require.NoError(t, os.WriteFile(main, []byte("$TTL 60\n$ORIGIN lab.example.com.\n$INCLUDE "+name+"\n"), 0o600))
		return s.run("plan", main)
	}
	including("hosts").is(t, 0, "+ pc.lab.example.com. A TTL 60")
	including(outside).is(t, 1, "not in or below the folder")
	including("link").is(t, 1, `main.zone:3: $INCLUDE "link"`)
	assert.NotContains(t, including("update.key").is(t, 1, "it is a TSIG key").err, secret)
	s.pipe("$INCLUDE "+sampleZone+"\n", "plan -").is(t, 1, "no folder to read from")
}

func TestAPruneKeepsWhatAnExportLeftOut(t *testing.T) {
	s, _ := startRoute53(t, nil)
	s.run("apply", sampleZone, sampleJSON).is(t, 0)
	export := s.run("export").is(t, 1).out
	s.pipe(export, "plan --prune --strict --detailed-exitcode -").is(t, 0, "the export left it out, so it stays as it is")

	// A file that states the set after all counts.
	changed := tempFile(t, "changed.json", strings.ReplaceAll(readFile(t, sampleJSON), `"Weight": `, `"Weight": 1`))
	s.pipe(export, "plan --prune --detailed-exitcode -", changed).is(t, 2, "0 to delete")
}

func TestChangeBatch(t *testing.T) {
	change := func(action, name, recordType, value string) string {
		return fmt.Sprintf(`{"Action": %q, "ResourceRecordSet": {"Name": "%sexample.com", "Type": %q, "TTL": 60, "ResourceRecords": [{"Value": %q}]}}`,
			action, name, recordType, value)
	}
	batch := tempFile(t, "batch.json", `{"Comment": "x", "Changes": [`+strings.Join([]string{
		change("DELETE", "h1.", "A", "192.0.2.1"), change("CREATE", "h1.", "A", "192.0.2.2"), change("DELETE", "h2.", "A", "192.0.2.1"),
		change("UPSERT", "new.", "A", "192.0.2.1"),
	}, ",")+"]}")
	offline(t).run("check --provider route53 --owner me", batch).is(t, 0, "1 to create, 1 to update, 1 to delete")
	offline(t).pipe(`{"Changes": [`+change("UPSERT", "sub.", "DS", "1 13 2 "+strings.Repeat("00", 32))+"]}", "check -").is(t, 0)
	onEach(t, func(t *testing.T, s site) {
		s.pipe(hosts(3), "apply -").is(t, 0)
		s.run("apply --prune", batch).is(t, 1, "cannot be used with --prune")
		s.run("apply", batch, sampleZone).is(t, 1, "cannot be mixed")
		s.run("apply", batch).is(t, 0, "1 to create, 1 to update, 1 to delete")
		s.pipe(readFile(t, batch), "apply -").is(t, 0, "no changes")
	})
}

func TestFilesOfDifferentZones(t *testing.T) {
	listing := tempFile(t, "other.json", `[{"Name": "example.com.", "Type": "SOA", "TTL": 1, "ResourceRecords": [{"Value": "a. b. 1 2 3 4 5"}]}]`)
	offline(t).pipe("@ SOA c. b. 1 2 3 4 5\n", "check -", listing).is(t, 1, "may be of different zones")
	offline(t).pipe("@ SOA a. b. 2 2 3 4 5\n", "check -", listing).is(t, 0)

	// The second file's sets must not take the place of the first file's SOA.
	listing = tempFile(t, "longer.json", `[{"Name": "example.com.", "Type": "SOA", "TTL": 1, "ResourceRecords": [{"Value": "a. b. 1 2 3 4 5"}]},
		{"Name": "www.example.com.", "Type": "A", "TTL": 1, "ResourceRecords": [{"Value": "192.0.2.1"}]}]`)
	offline(t).pipe("@ SOA c. b. 1 2 3 4 5\nmail 60 A 192.0.2.2\n", "check -", listing).is(t, 1, "may be of different zones")
}

func TestAZoneNameFromRoute53(t *testing.T) {
	_, server := startRoute53(t, nil)
	server.CreateZone(`0\05725.2.0.192.in-addr.arpa`, nil)
	s := site{t, []string{"--provider", "route53", "--zone", `0\05725.2.0.192.in-addr.arpa.`}}
	s.pipe("1 PTR a.example.com.\n", "apply -").is(t, 0, "+ 1.0/25.2.0.192.in-addr.arpa. PTR")
}

func TestSignaturesKeepTheirTTLs(t *testing.T) {
	s, _ := startDNS(t, rfc2136test.Knot, &rfc2136test.Options{Signed: true, Records: "a 7000 A 192.0.2.1\n"})
	got := s.run("export").is(t, 0, "the DS in the parent zone")
	assert.Contains(t, got.out, "a.example.com.\t7000\tIN\tRRSIG\tA ")
	assert.NotContains(t, got.out, "a.example.com.\t7000\tIN\tRRSIG\tNSEC ")
}

func TestASecretAsFileIsNotShown(t *testing.T) {
	const secret = "c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0c2Vj/mV0c2Vj+g=="
	s, _ := startRoute53(t, nil)
	for _, got := range []outcome{
		s.run("plan", secret), s.run("apply", "--plan", secret), s.run("undo", secret), s.run("add", secret), s.run(secret),
		s.run("plan", tempFile(t, "bare", secret+"\n")), s.run("plan", tempFile(t, "named", "k1:"+secret)),
		s.run("plan", tempFile(t, "env", "export ZONESYNC_TSIG_KEY=hmac-sha256:k:"+secret)),
		s.run("plan", tempFile(t, "K.private", "Private-key-format: v1.3\nKey: "+secret+"\n")),
	} {
		assert.NotContains(t, strings.ToLower(got.is(t, 1).String()), strings.ToLower(secret[:16]))
	}
	s.run("plan zonefile").is(t, 1, "open zonefile")
}
