package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

// refuses checks that a run fails, says each of the texts, and leaves the zone as it is.
func (s site) refuses(run func() outcome, texts ...string) {
	s.t.Helper()
	before := s.run("export --json").out
	run().is(s.t, 1, texts...)
	assert.Equal(s.t, before, s.run("export --json").out)
}

func TestAnExportThatIsNotWholeIsRefused(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		s.pipe("$GENERATE 1-500 h$ 60 A 192.0.2.123\n", "apply -").is(t, 0)
		export := s.run("export").is(t, 0).out
		lines := strings.SplitAfter(export, "\n")
		short := strings.Join(lines[:len(lines)-122], "")
		s.refuses(func() outcome { return s.pipe(short, "apply --prune -") }, "cut short")
		s.refuses(func() outcome { return s.pipe(strings.TrimSuffix(short, "3\n"), "apply -") }, "cut short")

		withoutComments := strings.Join(lines[1:len(lines)-2], "")
		s.pipe(withoutComments, "apply --prune -").is(t, 0, "no changes")
		edited := strings.Replace(export, lines[20], "", 1) + "new 60 TXT x\n"
		s.pipe(edited, "apply --prune -").is(t, 0, "1 to create, 0 to update, 1 to delete")
	})
}

func TestAPruneRefusesAnEmptyFileAmongOthers(t *testing.T) {
	s, _ := startRoute53(t, nil)
	s.pipe(hosts(500), "apply -").is(t, 0)
	most := tempFile(t, "most.zone", hosts(380))
	for name, text := range map[string]string{"empty.zone": "", "comments.zone": "; failed\n", "empty.json": "[]"} {
		empty := tempFile(t, name, text)
		s.refuses(func() outcome { return s.run("apply --prune", most, empty) }, name+":1: the file has no records", "--force")
		s.run("apply", most, empty).is(t, 0, "no changes")
		s.run("plan --prune --force", most, empty).is(t, 0, "120 to delete")
	}
}

func TestAPruneRefusesABareListThatLooksLikeOnePage(t *testing.T) {
	s, _ := startRoute53(t, nil)
	s.pipe("$GENERATE 100-519 h$ 60 A 192.0.2.1\n", "apply -").is(t, 0)
	var listing struct{ ResourceRecordSets []json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(s.run("export --json").is(t, 0).out), &listing))
	require.Len(t, listing.ResourceRecordSets, 422)
	bare := func(from, to int) string {
		data, err := json.Marshal(listing.ResourceRecordSets[from:to])
		require.NoError(t, err)
		return string(data)
	}
	s.refuses(func() outcome { return s.pipe(bare(0, 300), "apply --prune -") }, "exactly 300 sets", "save the whole listing")
	s.refuses(func() outcome { return s.pipe(bare(0, 100), "apply --prune -") }, "exactly 100 sets")
	s.pipe(bare(0, 300), "apply -").is(t, 0, "no changes")
	s.pipe(bare(0, 301), "plan --prune -").is(t, 0, "121 to delete")
	s.pipe(bare(3, 303), "plan --prune -").is(t, 0, "120 to delete")
	s.pipe(bare(0, 422), "plan --prune -").is(t, 0, "no changes")
}

func TestAnotherZonesFileChangesNothing(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		s.pipe(hosts(12), "apply -").is(t, 0)
		const other = "@ 60 SOA ns.other. h.other. 1 2 3 4 5\n$GENERATE 1-3 h$ 60 A 198.51.100.1\n"
		s.refuses(func() outcome { return s.pipe(other, "apply --prune -") }, "delete 9 of 12 sets", "overwrite 3", "--force")
		s.pipe("$GENERATE 1-12 h$ 60 A 198.51.100.1\n", "apply --prune -").is(t, 0, "12 applied")
	})
}

func TestAPruneLeavesWhatIsNotTheFilesToJudge(t *testing.T) {
	s, server := startRoute53(t, &route53test.Options{Unthrottled: true})
	const onlyInJSON = `[{"Name": "cdn.example.com.", "Type": "A", "AliasTarget": {"HostedZoneId": "Z2FDTNDATAQYW2", "DNSName": "d1.cloudfront.net."}},
		{"Name": "api.example.com.", "Type": "A", "SetIdentifier": "blue", "Weight": 1, "TTL": 60, "ResourceRecords": [{"Value": "192.0.2.1"}]}]`
	s.pipe(hosts(21)+"app A 192.0.2.7\na-app TXT \"heritage=external-dns,external-dns/owner=prod\"\n"+
		"_3639 CNAME _98d2.acm-validations.aws.\n_acme-challenge TXT tok\n", "apply -", tempFile(t, "more.json", onlyInJSON)).is(t, 0)

	s.pipe(hosts(20), "apply --prune --strict -").is(t, 0, "0 to update, 1 to delete",
		"not pruned: app.example.com. A: external-dns", "a-app.example.com. TXT", "_3639.example.com. CNAME", "_acme-challenge.example.com. TXT",
		`api.example.com. A "blue", cdn.example.com. A: a zone file cannot state`)
	assert.Len(t, server.Sets(zoneID), 2+20+6)
	s.pipe("@ SOA . . 1 2 3 4 5\n", "plan --prune --force -").is(t, 0, "20 to delete")

	var listing []string
	for i := range 20 {
		listing = append(listing, fmt.Sprintf(`{"Name": "h%d.example.com.", "Type": "A", "TTL": 60, "ResourceRecords": [{"Value": "192.0.2.1"}]}`, i+1))
	}
	s.pipe("["+strings.Join(listing, ",")+"]", "apply --prune -").is(t, 0, "- cdn.example.com. A", `- api.example.com. A "blue"`, "2 applied")
	s.run("remove", "_acme-challenge TXT").is(t, 0, "1 applied")
}

func TestTheUsualPatternSparesTheApexsChallenge(t *testing.T) {
	s, _ := startRoute53(t, nil)
	s.pipe(hosts(2)+"_acme-challenge CNAME acme.example.net.\n", "apply -").is(t, 0)
	s.pipe(hosts(2), "apply --prune --ignore _acme-challenge.* -").is(t, 0, "no changes")
}

func TestAScopeWithNothingInItIsRefused(t *testing.T) {
	s, _ := startRoute53(t, nil)
	const file = "www.dev 60 A 192.0.2.1\n"
	s.pipe(file, "apply --scope dve.example.com -").is(t, 1, "nothing to manage")
	offline(t).pipe(file, "check --strict --scope dve.example.com -").is(t, 1, "nothing in FILE is in --scope")
	s.pipe(file+"old.test 60 A 192.0.2.1\n", "apply -").is(t, 0)
	s.pipe(file, "apply --scope dev.example.com -").is(t, 0, "no changes")
	s.pipe(file, "apply --scope test.example.com -").is(t, 0, "1 set that FILE lacks")
	s.pipe(file, "apply --scope test.example.com --prune --force -").is(t, 0, "1 applied")
}
