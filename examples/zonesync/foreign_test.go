package main

// Files as other tools and their users write them.

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

const inputs = "testdata/inputs/"

func TestAForeignFileIsReadOrGetsOneMessage(t *testing.T) {
	offline := site{t, []string{"--zone", "example.com"}}
	offline.run("check --strict", inputs+"azure-portal.zone").is(t, 0, "2 to create")
	for _, file := range []string{"boto3.json", "gcloud.yaml", "gcloud.json"} {
		offline.run("check --strict", inputs+file).is(t, 0, "1 to create")
	}
	for file, says := range map[string]string{
		"dnsimple-alias.zone":   "zone:4: this comment is how an export shows a live record, which would be lost; ALIAS",
		"dnscontrol-alias.zone": "zone:3: this comment is how an export shows a live record, which would be lost; R53_ALIAS",
		"at-name.json":          `"@" stands for the apex only in a zone file`,
		"azure-alias.zone":      "Azure's own, and no DNS type: give the A and AAAA records",
		"infoblox.csv":          "this is CSV, and no zone file",
		"one-set-a-line.json":   "put the sets in one array",
	} {
		got := offline.run("check --strict", inputs+file).is(t, 1, says)
		assert.Equal(t, 1, strings.Count(got.err, file), got.err)
	}
}

func TestTheApexKeepsItsAlias(t *testing.T) {
	s, _ := startRoute53(t, nil)
	s.run("apply", inputs+"live-alias.json").is(t, 0)
	s.run("apply --prune", inputs+"dnsimple-alias.zone").is(t, 1)
	s.run("apply --prune --literal", inputs+"dnsimple-alias.zone").is(t, 0, "not pruned: example.com. A")
	s.run("apply", inputs+"apex-cname.json").is(t, 1, "a CNAME cannot be at the zone's apex")
}

func TestNothingIsWrittenBelowADNAME(t *testing.T) {
	for _, kind := range []rfc2136test.Kind{rfc2136test.BIND, rfc2136test.Knot} {
		s, _ := startDNS(t, kind, nil)
		const below = "it is below the DNAME at old.example.com."
		s.run("apply", inputs+"below-dname.zone").is(t, 1, "1 applied, 1 held", below)
		s.run("add", `_acme-challenge.old 60 TXT "token"`).is(t, 1, below)
		s.run("apply --prune --force", tempFile(t, "a.zone", "a.old 60 A 192.0.2.1\n")).is(t, 0, "2 applied")
		s.run("apply --prune --force", tempFile(t, "d.zone", "old 60 DNAME example.net.\n")).is(t, 0, "2 applied")
		s.run("remove", "old DNAME").is(t, 0)

		s.run("apply --owner me", inputs+"apex-dname.zone").is(t, 1, "1 applied, 1 held", "markers would be below the DNAME")
		s.run("purge --owner me --yes").is(t, 0)
		s.run("add", "@ 60 DNAME example.net.").is(t, 0)
		s.run("apply --owner me", inputs+"apex-dname.zone").is(t, 1, "its marker would be below the DNAME")
	}
}

func TestACDSBelowTheApexIsWritten(t *testing.T) {
	s, _ := startDNS(t, rfc2136test.BIND, nil)
	s.run("apply --strict", inputs+"cds-below-apex.zone").is(t, 0, "1 applied")
	s.run("plan --prune", inputs+"cds-below-apex.zone").is(t, 0, "no changes")
}

func TestAKeyAsNsupdateTakesIt(t *testing.T) {
	valid, server := startDNS(t, rfc2136test.Embedded, nil)
	secret := regexp.MustCompile(`secret "(.*)"`).FindStringSubmatch(server.Key())[1]
	s, key := site{t, valid.flags[:len(valid.flags)-2]}, tempFile(t, "key.txt", "key hmac-sha256:test-key "+secret+"\n")
	s.run("export", "--tsig-key", key).is(t, 0, "SOA")
	assert.NotContains(t, valid.run("plan", key).is(t, 1, "is a TSIG key").String(), secret)
}

func TestAFilePastItsLimitIsRefused(t *testing.T) {
	huge := tempFile(t, "huge.json", "[")
	require.NoError(t, os.Truncate(huge, 2<<30))
	s := site{t, []string{"--zone", "example.com"}}
	s.run("check", huge).is(t, 1, "larger than 134217728 bytes", "--no-limits")
	s.run("show", huge).is(t, 1, "limit of 268435456 bytes", "--no-limits")
	s.run("check", tempFile(t, "many.zone", hosts(1_000_001))).is(t, 1, "record count is over 1000000")
	s.run("check", tempFile(t, "wide.json", `[{"ResourceRecords": [`+strings.Repeat("{},", 2<<20)+"{}]}]")).is(t, 1, "a set takes more than")
	s.run("check --no-limits", sampleZone, inputs+"boto3.json").is(t, 1, "www.example.com.") // they disagree, so both were read
}

func TestGcloudsListingOfWhatCannotBeWritten(t *testing.T) {
	s, _ := startCloudDNS(t)
	s.pipe("geo 60 A 192.0.2.1\nold 60 A 192.0.2.1\n", "apply -").is(t, 0)
	const more = "---\nname: geo.example.com.\nttl: 60\ntype: A\nroutingPolicy: {geo: {items: []}}\n"
	s.pipe(readFile(t, inputs+"gcloud.yaml")+more, "apply --prune --force -").is(t, 0, "1 to create, 0 to update, 1 to delete", "geo.example.com. A: it has a routing policy")
	s.run("plan", tempFile(t, "a.zone", "a 60 DNAME example.net.")).is(t, 1, "DNAME is not one that Cloud DNS stores")
}
