package interop_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/external-dns/endpoint"

	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

// insidePrefix keeps the TXT of the apex inside the zone.
const insidePrefix = "--txt-prefix=%{record_type}-owner."

func TestWebhookThroughTheLifeOfAZone(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, s *site) {
		url, _ := s.startWebhook("--force")
		lifeOfAZone(t, s, newDriver(t, flagsFor(url, insidePrefix)).pass)
	})
}

func lifeOfAZone(t *testing.T, s *site, pass passer) {
	const swaps = 600
	longText := "v=DKIM1; p=" + strings.Repeat("k", 700)
	text := list(record("dkim", "TXT", longText))
	others := func(address string, ttl endpoint.TTL) []*endpoint.Endpoint {
		apex := record("@", "A", address)
		apex.RecordTTL = ttl
		return list(apex, record("*.apps", "A", address, "192.0.2.9"), record("v6", "AAAA", "2001:DB8:0::1"), record("@", "MX", "10 mail.example.net."))
	}
	pass.converge(t, text, others("192.0.2.1", 0), hosts(swaps, "A", "192.0.2.1"))
	pass.converge(t, text, others("192.0.2.2", 30), hosts(swaps, "A", "192.0.2.1"))
	sets := s.sets()
	assert.Len(t, sets, 2*(swaps+5))
	assert.Equal(t, "example.com. A 30 192.0.2.2", sets["example.com. A"])
	assert.Equal(t, "*.apps.example.com. A 300 192.0.2.2, 192.0.2.9", sets["*.apps.example.com. A"])
	assert.Contains(t, strings.ReplaceAll(sets["dkim.example.com. TXT"], `" "`, ""), longText)

	var halfway atomic.Int64
	s.onWrite.Store(new(func() {
		swapped := checkSwaps(t, s.sets(), swaps)
		if 0 < swapped && swapped < swaps {
			halfway.Add(1)
		}
	}))
	pass.converge(t, text, others("192.0.2.2", 30), hosts(swaps, "CNAME", "lb.example.net"))
	s.onWrite.Store(nil)
	assert.Equal(t, swaps, checkSwaps(t, s.sets(), swaps))
	assert.Positive(t, halfway.Load(), "the zone was seen between two requests")

	// This version of external-dns cannot read its registry for a TXT, so that one stays.
	pass.converge(t, text)
	assert.Len(t, s.sets(), 2)
}

// checkSwaps returns how many hosts have a CNAME. Each must have that or an A, with its TXT.
func checkSwaps(t *testing.T, sets map[string]string, hosts int) (swapped int) {
	for i := range hosts {
		has := func(recordType string) bool {
			return sets[fmt.Sprintf("h%d.%s. %s", i, zone, recordType)] != "" &&
				sets[fmt.Sprintf("%s-owner.h%d.%s. TXT", strings.ToLower(recordType), i, zone)] != ""
		}
		assert.NotEqual(t, has("A"), has("CNAME"), "h%d", i)
		if has("CNAME") {
			swapped++
		}
	}
	return swapped
}

func TestWebhookWithOneBadRecordInAThousand(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, s *site) {
		// BIND refuses an MX whose host has no address, and names no record.
		wanted := append(hosts(999, "A", "192.0.2.1"), record("h500x", "MX", "10 nowhere.example.com"))
		if s.aws != nil {
			s.aws.Intercept(refuseMX)
		}
		url, webhook := s.startWebhook("--answer-within=14s")
		d := newDriver(t, flagsFor(url))
		for tries := 0; !strings.Contains(webhook.String(), "h500x.example.com MX"); tries++ {
			require.Equal(t, notDone, d.pass(wanted))
			require.Less(t, tries, 100)
		}
		require.Equal(t, notDone, d.pass(wanted), "which waits for the rest")
		assert.Len(t, s.sets(), 2*999)

		var writes atomic.Int64
		s.onWrite.Store(new(func() { writes.Add(1) }))
		assert.Equal(t, notDone, d.pass(wanted))
		assert.Equal(t, nothingToDo, d.pass(wanted[:999]))
		assert.Zero(t, writes.Load())
	})
}

func refuseMX(_ context.Context, r route53test.Request) *route53test.Fault {
	for _, c := range r.Changes {
		if c.ResourceRecordSet.Type == "MX" {
			return &route53test.Fault{Code: "InvalidChangeBatch", Message: "no"}
		}
	}
	return nil
}

// With their TXTs, 10,000 records take three minutes of Route 53's quota.
func TestWebhookWithTenThousandRecordsUnderTheDefaultLimiter(t *testing.T) {
	t.Parallel()
	s := onRoute53(t, nil)
	url, webhook := s.startWebhook()
	passer(newDriver(t, flagsFor(url)).pass).converge(t, hosts(10_000, "A", "192.0.2.1"))
	assert.Contains(t, webhook.String(), "still being written")
	counts := s.aws.Counts()
	assert.Equal(t, [2]int{20, 0}, [2]int{counts.Accepted, counts.Rejected})
}

func weighted(e *endpoint.Endpoint, id, weight string) *endpoint.Endpoint {
	return e.WithSetIdentifier(id).WithProviderSpecific("webhook/weight", weight)
}

func alias(label string) *endpoint.Endpoint {
	return record(label, "CNAME", "elb.example.net").WithProviderSpecific("alias", "true").WithProviderSpecific("webhook/alias-zone-id", "ZELB")
}

func TestWebhookWithAliasesAndRouting(t *testing.T) {
	s := onRoute53(t, nil)
	url, _ := s.startWebhook()
	pass := passer(newDriver(t, flagsFor(url)).pass)
	pass.converge(t, list(alias("lb"), weighted(record("w", "A", "192.0.2.1"), "blue", "90"), weighted(alias("w"), "green", "10")))
	assert.Contains(t, s.sets()[`w.example.com. A "green"`], "route53.Weight=10")

	for _, lb := range list(record("lb", "CNAME", "elb.example.net").WithProviderSpecific("webhook/alias", "false"), alias("lb")) {
		pass.converge(t, list(lb, weighted(record("w", "A", "192.0.2.2"), "blue", "50")))
		// Up to v0.21 an alias has a CNAME's TXT, and later an A's.
		asCNAME, asA := s.sets()["cname-lb.example.com. TXT"] != "", s.sets()["a-lb.example.com. TXT"] != ""
		assert.NotEqual(t, asCNAME, asA, "it has just one")
		assert.True(t, asCNAME || s.sets()["lb.example.com. CNAME"] == "")
	}
	pass.converge(t)
	assert.Empty(t, s.sets())
}

func TestWebhookWithTheRegistryOfAnOlderExternalDNS(t *testing.T) {
	s := onBIND(t, "www 60 A 192.0.2.1\n"+`www 300 TXT "heritage=external-dns,external-dns/owner=default"`)
	url, _ := s.startWebhook()
	d := newDriver(t, slices.DeleteFunc(flagsFor(url), func(flag string) bool { return strings.HasSuffix(flag, "=TXT") }))
	// The update that it forces names a TXT that does not exist.
	passer(d.pass).converge(t, list(record("www", "A", "192.0.2.1")))
	assert.Contains(t, s.sets(), "a-www.example.com. TXT")
}

func TestWebhookFailsOnlyTheRecordsThatItCannotWriteAsAsked(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		url, webhook := s.startWebhook()
		// This one is for the AWS provider, and means nothing to a DNS server.
		plain := record("www", "MX", "10 mail.example.net").WithProviderSpecific("alias", "true")
		wanted := list(plain, record("@", "A", "192.0.2.1"), record("typo", "A", "192.0.2.1").WithProviderSpecific("webhook/wieght", "1"))
		if s.bind != nil {
			wanted = append(wanted, record("checked", "A", "192.0.2.1").WithProviderSpecific("webhook/health-check-id", "hc1"))
		}
		d := newDriver(t, flagsFor(url))
		assert.Equal(t, notDone, d.pass(wanted))
		assert.ElementsMatch(t, []string{"www.example.com. MX", "mx-www.example.com. TXT"}, slices.Collect(maps.Keys(s.sets())))
		assert.Equal(t, nothingToDo, d.pass(list(plain)))
		assert.EventuallyWithT(t, func(t *assert.CollectT) {
			assert.Contains(t, webhook.String(), "--txt-prefix")
			assert.Contains(t, webhook.String(), "webhook/wieght")
		}, time.Minute, 20*time.Millisecond)
	})
}

// After a move from the AWS provider, external-dns says nothing of aliases or health.
func TestWebhookKeepsWhatExternalDNSDoesNotMention(t *testing.T) {
	s := onRoute53(t, nil)
	url, _ := s.startWebhook()
	pass := passer(newDriver(t, flagsFor(url)).pass)
	blue := func(address string) *endpoint.Endpoint { return weighted(record("w", "A", address), "blue", "90") }
	pass.converge(t, list(
		alias("lb").WithProviderSpecific("webhook/evaluate-target-health", "true"), blue("192.0.2.1").WithProviderSpecific("webhook/health-check-id", "hc1"),
	))
	assert.Equal(t, nothingToDo, pass(list(record("lb", "CNAME", "elb.example.net"), blue("192.0.2.1"))))

	pass.converge(t, list(record("lb", "CNAME", "elb2.example.net"), blue("192.0.2.2")))
	assert.Regexp(t, "elb2.example.net.*EvaluateTargetHealth=true", s.sets()["lb.example.com. AAAA"])
	assert.Contains(t, s.sets()[`w.example.com. A "blue"`], "hc1")

	pass.converge(t, list(
		alias("lb").WithProviderSpecific("webhook/evaluate-target-health", "false"), blue("192.0.2.2").WithProviderSpecific("webhook/health-check-id", ""),
	))
	assert.NotContains(t, fmt.Sprint(s.sets()), "Health")
}

func TestWebhookLeavesNoTXTBehindWhenARecordBecomesAnAlias(t *testing.T) {
	s := onRoute53(t, nil)
	url, _ := s.startWebhook()
	pass := passer(newDriver(t, flagsFor(url)).pass)
	for _, lb := range list(record("lb", "A", "192.0.2.1"), alias("lb"), record("lb", "A", "192.0.2.1")) {
		pass.converge(t, list(lb))
	}
	assert.Len(t, s.sets(), 2)
	pass.converge(t)
	assert.Empty(t, s.sets())
}

func TestWebhookWithAnAliasThatFollowsItsTarget(t *testing.T) {
	s := onRoute53(t, nil)
	url, _ := s.startWebhook()
	pass := passer(newDriver(t, flagsFor(url)).pass)
	both := list(record("www", "CNAME", "t."+zone).WithProviderSpecific("alias", "true"), record("t", "A", "192.0.2.1"), record("t", "AAAA", "2001:db8::1"))
	pass.converge(t, both)
	assert.Len(t, s.sets(), 2*4)
	pass.converge(t, both[:2])
	assert.Len(t, s.sets(), 2*2)
}
