package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

func TestAMistakenLineIsNotPublished(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		for _, line := range []string{
			"www 300 A 192.0.2.1 ; cf_tags=cf-proxied:true", "www 300 CNAME lb.example.net", "www 300 CNAME 192.0.2.1",
			"www 300 TXT v=spf1 mx -all", "_dmarc 300 TXT v=DMARC1;p=reject",
		} {
			s.refuses(func() outcome { return s.pipe(hosts(1)+line, "apply -") }, "<stdin>:2: ", "--literal")
			s.refuses(func() outcome { return s.run("add", line) }, "RECORD 1:1: ", "--literal")
			s.pipe(line, "plan --literal --strict -").is(t, 0, "1 to create")
		}
		s.pipe("www.example.com 300 MX 10 mail.example.com\n\\052 300 TXT “v=spf1 -all”\n", "apply -").
			is(t, 0, "+ www.example.com. MX TTL 300 10 mail.example.com.\n", `+ *.example.com. TXT TTL 300 "v=spf1 -all"`)
		s.run("add --literal", "a.example.com 300 TXT x").is(t, 0, "+ a.example.com.example.com. TXT")
	})
}

func TestARelativeTargetWithDotsThatIsMeant(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		s.run("add", "sub 60 NS ns.sub", "ns.sub 60 A 192.0.2.1").is(t, 0, "2 applied")
		s.run("remove", "sub NS ns.sub").is(t, 0, "1 applied")
		s.run("add", "www 60 CNAME ns.sub").is(t, 0, "1 applied")
		s.run("remove", "www CNAME lb.example.net").is(t, 1, "no final dot")
		s.pipe("mail 60 MX 1 app.eu\n", "apply -", tempFile(t, "app.json", jsonSet("app.eu", "A", "192.0.2.1"))).is(t, 0, "2 applied")
	})
}

func TestARecordWithoutATTLKeepsTheLiveOne(t *testing.T) {
	onEach(t, func(t *testing.T, s site) {
		s.pipe(hosts(2), "apply -").is(t, 0)
		got := s.pipe("h1 A 192.0.2.1\nh2 A 192.0.2.2\nnew A 192.0.2.3\n", "apply --strict -").
			is(t, 0, "1 to create, 1 to update", "note: new.example.com. A: no TTL is given, so a new set gets 3600")
		assert.NotContains(t, got.out, "60 ->")
		s.run("add", "other A 192.0.2.3").is(t, 0, "a new set gets 3600")
	})
}

func TestADifferenceAtTheApexIsShown(t *testing.T) {
	const soa, ns = "@ 300 SOA ns.invalid. hostmaster.invalid. 77 3600 600 86400 300\n", "@ 300 NS ns.invalid.\n"
	s, _ := startDNS(t, rfc2136test.Embedded, &rfc2136test.Options{Records: strings.Replace(soa, "77", "1", 1) + ns})
	assert.NotContains(t, s.pipe(soa+ns, "plan -").is(t, 0).err, "differs")
	s.pipe(strings.Replace(soa, "86400", "99999", 1)+ns, "plan --strict -").is(t, 0, "example.com. SOA differs", "86400", "99999")
	s.pipe(soa+"@ 300 NS other.invalid.\n", "plan -").is(t, 0, "example.com. NS differs", "has TTL 300 ns.invalid.; FILE has TTL 300 other.invalid.")
}

func TestCommandLinesThatMeanTwoThings(t *testing.T) {
	s, _ := startRoute53(t, nil)
	s.pipe(hosts(1), "apply --zone example.com --rate 50 --rate 90 -").is(t, 0)
	s.refuses(func() outcome { return s.pipe(hosts(2), "apply --zone example.org -") }, "--zone can be given only once")
	s.refuses(func() outcome { return s.run("remove", "h1 ANY") }, "name each type")
}

func TestAnAliasFromAnotherHostedZonePointsIntoThisOne(t *testing.T) {
	s, _ := startRoute53(t, nil)
	s.pipe(copiedAlias, "apply --strict -").is(t, 0, "2 applied")
	export := s.run("export --json").is(t, 0, zoneID).out
	assert.NotContains(t, export, "ZOLD")
	s.pipe(export, "plan --prune -").is(t, 0, "no changes")

	alias := `[{"Name": "w.example.com.", "Type": "A", "AliasTarget": {"HostedZoneId": "ZOLD", "DNSName": "t.example.com."}}]`
	s.pipe(alias, "apply -", tempFile(t, "zone", "t 60 A 192.0.2.1\n")).is(t, 0, "2 applied")
	assert.NotContains(t, s.run("export --json").is(t, 0).out, "ZOLD")
}

func TestAnAddressAsTargetOfAnEditNamesTheCause(t *testing.T) {
	s, _ := startRoute53(t, nil)
	s.refuses(func() outcome { return s.run("add", "d CNAME 192.0.2.1.") }, "looks like an address")
}

func TestAChangeBatchLandsWholeOrNotAtAll(t *testing.T) {
	change := func(action, name string) string {
		return fmt.Sprintf(`{"Action": %q, "ResourceRecordSet": {"Name": "%s.example.com", "Type": "A", "TTL": 60, "ResourceRecords": [{"Value": "192.0.2.1"}]}}`, action, name)
	}
	batch := func(changes ...string) string { return `{"Changes": [` + strings.Join(changes, ",") + "]}" }
	s, server := startRoute53(t, nil)
	s.pipe("old 60 A 192.0.2.1\nnew 60 A 192.0.2.9\n", "apply -").is(t, 0)
	s.refuses(func() outcome { return s.pipe(batch(change("DELETE", "old"), change("CREATE", "new")), "apply -") }, "already exists")

	const apexNS = `{"Action": "UPSERT", "ResourceRecordSet": {"Name": "example.com", "Type": "NS", "TTL": 60, "ResourceRecords": [{"Value": "ns.invalid."}]}}`
	s.refuses(func() outcome { return s.pipe(batch(change("DELETE", "old"), apexNS), "apply -") }, "--apex-ns")

	rejectName(server, "bad.example.com.", "no")
	s.refuses(func() outcome { return s.pipe(batch(change("DELETE", "old"), change("CREATE", "bad")), "apply -") }, "rejected")
	assert.NotContains(t, s.pipe(batch(change("DELETE", "old"), change("CREATE", "good")), "apply -").is(t, 0, "2 applied, in 1 request").err, "split")

	var many []string
	for i := range 1001 {
		many = append(many, change("CREATE", fmt.Sprint("h", i)))
	}
	s.pipe(batch(many...), "apply -").is(t, 0, "so it is split", "1001 applied, in 2 requests")
}

func TestATSIGKeyInARecordIsNeitherPublishedNorShown(t *testing.T) {
	const secret = "c2VjcmV0c2VjcmV0c2VjcmV0"
	s, _ := startDNS(t, rfc2136test.Embedded, &rfc2136test.Options{Records: "leaked 60 KEY 512 3 163 " + secret + "\nwww 60 A 192.0.2.1"})
	for _, got := range []outcome{
		s.pipe("k.example.com. IN KEY 512 3 163 "+secret, "apply -").is(t, 1, "TSIG secret"),
		s.pipe("export TSIG_SECRET="+secret, "apply -").is(t, 1), s.run("export").is(t, 1), s.run("export --json").is(t, 1),
		s.pipe("www 60 A 192.0.2.1", "apply --prune -").is(t, 0, "- leaked.example.com. KEY"),
	} {
		assert.NotContains(t, got.String(), secret)
	}
}
