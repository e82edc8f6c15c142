package main

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

func TestAddAndRemove(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		s.pipe("@ 60 TXT \"v=spf1 -all\"\nwww A 192.0.2.1\nwww A 192.0.2.2\nwww TXT x\nc CNAME www\n", "apply -").is(t, 0)
		records := []string{`@ 300 TXT "verify=1"`, `@ TXT site:c2VjcmV0c2VjcmV0c2VjcmV0`, "new 30 A 192.0.2.3"}
		s.run("add", records...).is(t, 0, "1 to create, 1 to update", "example.com. TXT keeps its TTL of 60")
		s.run("add", records...).is(t, 0, "no changes")
		s.run("export").is(t, 0, "60\tIN\tTXT\t\"v=spf1 -all\"", "60\tIN\tTXT\t\"verify=1\"", "new.example.com.\t30\t")

		records = []string{"www A 192.0.2.1", "www 60 IN TXT", "new A 192.0.2.3", `@ TXT "verify=1"`}
		s.run("remove", records...).is(t, 0, "2 to update, 2 to delete")
		s.run("remove", records...).is(t, 0, "no changes", "www.example.com. A has nothing of that to remove")
		s.run("export").is(t, 0, "v=spf1 -all", "192.0.2.2")

		s.run("add", "c A 192.0.2.1", "ok A 192.0.2.1").is(t, 1, "a CNAME cannot share its name", "1 applied, 1 held")
		s.run("add", "c CNAME other").is(t, 1, "a CNAME set takes one")
	})
}

func TestBadRecordsWriteNothing(t *testing.T) {
	s, server := startRoute53(t, nil)
	s.run("add www A 192.0.2.1").is(t, 1, "RECORD 1 is not a whole record")
	s.run("add", "a A 192.0.2.1", "www A").is(t, 1, "RECORD 2:1: A record: empty value")
	s.run("add", "a TXT x\nb TXT y").is(t, 1, "must be one record")
	s.run("add --strict", "a TXT v=spf1 -all").is(t, 1, "each word outside quotes")
	s.run("remove", "www A ").is(t, 1, "an empty variable")
	s.run("remove", "www.example.net. A").is(t, 1, "outside the zone")
	s.run("remove", "www AAA").is(t, 1, "unknown record type")
	assert.Empty(t, server.Counts().Requests)
}

func TestEditsHonourOwners(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		s.run("add --owner me", "a A 192.0.2.1").is(t, 0)
		s.run("add", "a A 192.0.2.2").is(t, 1, `its owner is "me"`, "--owner ID edits")
		s.run("remove --owner other", "a A").is(t, 1, `its owner is "me"`)
		s.run("add --owner me", "a A 192.0.2.2").is(t, 0)
		s.run("remove --owner me", "a A 192.0.2.1", "a A 192.0.2.2").is(t, 0)
		assert.NotContains(t, s.run("export").out, "_dnsbatch")
	})
}

func TestEditsNeedNoTransferAndLoseNoValue(t *testing.T) {
	s, server := startDNS(t, rfc2136test.BIND, &rfc2136test.Options{DenyTransfer: true, Records: "old A 192.0.2.1\n"})
	s.run("export").is(t, 1)
	s.run("add", "c CNAME old").is(t, 0)
	s.run("remove", "c CNAME", "old A").is(t, 0)
	outcomes := make([]outcome, 10)
	var writers sync.WaitGroup
	for i := range outcomes {
		writers.Go(func() {
			outcomes[i] = s.run("add --json", fmt.Sprintf("@ TXT token%d", i), fmt.Sprintf("h%d TXT x", i))
		})
	}
	writers.Wait()
	records, err := server.Records(t.Context())
	require.NoError(t, err)
	for i, got := range outcomes {
		got.is(t, 0, `"applied": 2`)
		assert.Contains(t, strings.Join(records, "\n"), fmt.Sprint("token", i))
	}
}

func TestRemoveDoesNotPassOverRoutedSets(t *testing.T) {
	s, _ := startRoute53(t, nil)
	s.pipe(`[{"Name": "r.example.com", "Type": "A", "SetIdentifier": "blue", "Weight": 1, "TTL": 1, "ResourceRecords": [{"Value": "192.0.2.1"}]}]`, "apply -").is(t, 0)
	s.run("remove", "r A 192.0.2.1").is(t, 1, `r.example.com. A "blue" is a routed set`)
}

func TestOwnersShareASet(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		s.pipe("www 60 A 192.0.2.1\n", "apply --owner blue --share -").is(t, 0)
		s.run("add --owner green", "www 60 A 192.0.2.2").is(t, 1, `shared by "blue"`, "--share")
		s.run("add --owner green --share", "www 60 A 192.0.2.2", "www 60 A 192.0.2.1").is(t, 0, "~ 192.0.2.1 (blue -> blue, green)", "+ 192.0.2.2 (green)")
		s.pipe("www 60 A 192.0.2.3\n", "plan --json --owner blue --share -").is(t, 0, `"shares": [`, `"owner": "green"`, `"version": 3`)
		s.run("remove --owner blue --share", "www A 192.0.2.2").is(t, 0, "no changes")
		s.run("purge --owner green --yes").is(t, 0, "- 192.0.2.2 (green)")
		assert.NotContains(t, s.run("export").is(t, 0, "192.0.2.1").out, "green")
	})
}
