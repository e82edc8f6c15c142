package route53test_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

// text is a TXT set whose one value has exactly n characters, n being a
// multiple of 100 or one more.
func text(name string, n int) rrset {
	chunk := `"` + strings.Repeat("x", 98) + `"`
	return plain(name, "TXT", `"`+strings.Repeat("x", n%100)+strings.Repeat(chunk, n/100)[1:])
}

func texts(n int) sets { return repeat(n, func(i int) rrset { return text(fmt.Sprint("t", i), 4000) }) }

func TestSizeLimits(t *testing.T) {
	const records, chars = "[Number of records limit of 1000 exceeded.]", "[RDATA character limit of 32000 exceeded.]"
	aliases := repeat(1001, func(i int) rrset { return aliasTo(fmt.Sprint("h", i), "ZELB", "lb.example.net.") })
	weights := repeat(101, func(i int) rrset { return weight(a("w"), fmt.Sprint(i), 1) })
	near := repeat(31, func(i int) rrset {
		return routed(a("g"), fmt.Sprint(i), func(s *rrset) {
			s.GeoProximityLocation = &types.GeoProximityLocation{Coordinates: &types.Coordinates{Latitude: new(fmt.Sprint(i)), Longitude: new("0")}}
		})
	})
	small := route53test.ZoneOptions{MaxSets: 3}
	runBatches(t, "InvalidChangeBatch", []batchCase{
		{name: "1000 creates", send: each(create, hosts("h", 1000))},
		{name: "1001 creates", send: each(create, hosts("h", 1001)), want: records},
		{name: "more than the change bucket holds", send: each(create, hosts("h", 1501)), want: records},
		{name: "500 upserts", send: each(upsert, hosts("h", 500))},
		{name: "501 upserts", send: each(upsert, hosts("h", 501)), want: records},
		{name: "1000 values", have: sets{addrs("a", 400)}, send: changes{remove(addrs("a", 400)), upsert(addrs("b", 300))}},
		{name: "1001 values", have: sets{addrs("a", 399)}, send: changes{remove(addrs("a", 399)), upsert(addrs("b", 301))}, want: records},
		{name: "1000 aliases", send: each(create, aliases[:1000])},
		{name: "1001 aliases", send: each(create, aliases), want: records},
		{name: "32000 characters", send: each(create, texts(8))},
		{name: "32001 characters", send: each(create, append(texts(7), text("a", 2000), text("b", 2001))), want: chars},
		{name: "16000 upserted", send: each(upsert, texts(4))},
		{name: "16001 upserted", send: each(upsert, append(texts(3), text("a", 2000), text("b", 2001))), want: chars},
		{name: "400 in a set", send: changes{create(addrs("a", 400))}},
		{name: "401 in a set", send: changes{create(addrs("a", 401))}, want: "Cannot have more than 400 records in a RRSet."},
		{name: "100 weighted", send: each(create, weights[:100])},
		{name: "101 weighted", send: each(create, weights), want: "Exceeded limit on number of weighted RRSets for w.example.com., type A in this zone."},
		{name: "30 geoproximity", send: each(create, near[:30])},
		{name: "31 geoproximity", send: each(create, near), want: "number of geoproximity RRSets"},
		{name: "10000 in a zone", have: hosts("h", 9997), send: changes{create(a("a"))}},
		{name: "10001 in a zone", have: hosts("h", 9998), send: changes{create(a("a"))}, want: "Exceeded limit MAX_RRSETS_BY_ZONE for zone: ZTEST"},
		{name: "swap in a full zone", zone: small, have: sets{a("a")}, send: changes{create(a("b")), remove(a("a"))}},
		{name: "shrink an overfull zone", zone: small, have: hosts("h", 5), send: changes{remove(a("h0"))}},
	})
}

func TestSchema(t *testing.T) {
	const xml = "Invalid XML ; cvc-complex-type"
	one := func(set rrset) changes { return changes{create(set)} }
	runBatches(t, "InvalidInput", []batchCase{
		{name: "empty batch", send: changes{}, want: xml},
		{name: "unknown action", send: changes{{Action: "PATCH", ResourceRecordSet: new(a("a"))}}, want: xml},
		{name: "unknown type", send: one(plain("a", "LOC", "x")), want: xml},
		{name: "unknown region", send: one(region(a("a"), "1", "moon-1")), want: xml},
		{name: "value of 4000", send: one(text("a", 4000))},
		{name: "value of 4001", send: one(text("a", 4001)), want: xml},
		{name: "largest TTL", send: one(ttl(a("a"), 1<<31-1))},
		{name: "TTL too large", send: one(ttl(a("a"), 1<<31)), want: xml},
		{name: "negative TTL", send: one(ttl(a("a"), -1)), want: xml},
		{name: "weight 255", send: one(weight(a("a"), "1", 255))},
		{name: "weight 256", send: one(weight(a("a"), "1", 256)), want: xml},
		{name: "identifier of 128", send: one(multi(a("a"), strings.Repeat("é", 128)))},
		{name: "identifier of 129", send: one(multi(a("a"), strings.Repeat("é", 129))), want: xml},
		{name: "empty identifier", send: one(multi(a("a"), "")), want: xml},
		{name: "empty values", send: one(with(alias("a", "b"), func(s *rrset) { s.ResourceRecords = []types.ResourceRecord{} })), want: xml},
		{name: "no TTL", send: one(with(a("a"), func(s *rrset) { s.TTL = nil })), want: "but found none in Change with [Action=CREATE, Name=a.example.com., Type=A, SetIdentifier=null]"},
		{name: "alias with TTL", send: one(ttl(alias("a", "b"), 60)), want: "found more than one"},
		{name: "prefixed alias zone", send: one(aliasTo("a", "/hostedzone/"+zoneID, "b")), want: "not a hosted zone ID"},
		{name: "identifier alone", send: one(routed(a("a"), "1", func(*rrset) {})), want: "found none"},
		{name: "policy alone", send: one(with(a("a"), func(s *rrset) { s.Region = "us-east-1" })), want: "Missing field 'SetIdentifier'"},
		{name: "two policies", send: one(multi(weight(a("a"), "1", 1), "1")), want: "found more than one"},
		{name: "no location", send: one(routed(a("a"), "1", func(s *rrset) { s.GeoLocation = &types.GeoLocation{} })), want: "GeoLocation takes"},
	})
}

func TestOrderAndMatching(t *testing.T) {
	const repeated, stale = "invalid set of changes for a resource record set 'A a.example.com.'", "do not match the current values"
	apex := unthrottled(t).Sets(zoneID)
	ns, soa := apex[0], apex[1]
	odd, future := plain("a", "NEW", "?"), routed(a("a"), "1", func(*rrset) {})
	runBatches(t, "InvalidChangeBatch", []batchCase{
		{name: "every problem at once", have: sets{a("a")}, send: changes{create(a("fine")), create(a("a")), remove(multi(a("b"), "x"))},
			want: "[Tried to create resource record set [name='a.example.com.', type='A'] but it already exists, " +
				"Tried to delete resource record set [name='b.example.com.', type='A', set-identifier='x'] but it was not found]"},
		{name: "stale TTL", have: sets{a("a")}, send: changes{remove(ttl(a("a"), 61))}, want: stale},
		{name: "stale values", have: sets{addrs("a", 2)}, send: changes{remove(a("a"))}, want: stale},
		{name: "stale weight", have: sets{weight(a("a"), "1", 1)}, send: changes{remove(weight(a("a"), "1", 2))}, want: stale},
		{name: "respelled value", have: sets{plain("a", "AAAA", "::0:1")}, send: changes{remove(plain("a", "AAAA", "::1"))}, want: stale},
		{name: "reordered values", have: sets{plain("a", "AAAA", "::1", "::2")}, send: changes{remove(plain("a", "AAAA", "::2", "::1"))}},
		{name: "multivalue flag left out", have: sets{multi(a("a"), "1")}, send: changes{remove(future)}},
		{name: "unknown policy", have: sets{future}, send: changes{remove(future)}, want: stale},
		{name: "unknown type", have: sets{odd}, send: changes{remove(odd)}},
		{name: "unparsable value", have: sets{plain("a", "A", "?")}, send: changes{remove(plain("a", "A", "?"))}},
		{name: "delete and create the same", have: sets{a("a")}, send: changes{remove(a("a")), create(a("a"))}},
		{name: "delete twice", have: sets{a("a")}, send: changes{remove(a("a")), remove(a("A"))}, want: repeated},
		{name: "upsert twice", send: changes{upsert(a("a")), upsert(a("a"))}, want: repeated},
		{name: "create and delete", send: changes{create(a("a")), remove(a("a"))}, want: repeated},
		{name: "delete and upsert", have: sets{a("a")}, send: changes{remove(a("a")), upsert(a("a"))}, want: repeated},
		{name: "outside", send: changes{create(a("notexample.com."))}, want: "RRSet with DNS name notexample.com. is not permitted in zone example.com."},
		{name: "A to CNAME", have: sets{a("a")}, send: changes{remove(a("a")), create(cname("a", "b"))}},
		{name: "CNAME too early", have: sets{a("a")}, send: changes{create(cname("a", "b")), remove(a("a"))}, want: "conflicts with other records with the same DNS name in zone example.com."},
		{name: "data onto CNAME", have: sets{cname("a", "b")}, send: changes{upsert(a("a"))}, want: "a conflicting RRSet of type CNAME"},
		{name: "apex CNAME", send: changes{create(cname("", "b"))}, want: "not permitted at apex in zone example.com."},
		{name: "two CNAME values", send: changes{create(plain("a", "CNAME", "b.", "c."))}, want: "more than one resource record"},
		{name: "wildcard NS", send: changes{create(plain("*", "NS", "b."))}, want: "as a wildcard"},
		{name: "edit apex", send: changes{remove(ns), create(ttl(ns, 5)), upsert(ttl(soa, 5))}},
		{name: "delete apex NS", send: changes{remove(ns)}, want: "at least one NS record"},
		{name: "delete SOA", send: changes{remove(soa)}, want: "exactly one SOA record"},
		{name: "second SOA", send: changes{create(with(soa, func(s *rrset) { s.Name = new(fqdn("a")) }))}, want: "exactly one SOA record"},
	})
}

func TestRouting(t *testing.T) {
	w1, w2 := weight(a("a"), "1", 1), weight(a("a"), "2", 1)
	role := func(id string, r types.ResourceRecordSetFailover) rrset {
		return routed(a("a"), id, func(s *rrset) { s.Failover = r })
	}
	country := func(id, c string) rrset {
		return routed(a("a"), id, func(s *rrset) { s.GeoLocation = &types.GeoLocation{CountryCode: &c} })
	}
	east := region(a("a"), "1", "us-east-1")
	runBatches(t, "InvalidChangeBatch", []batchCase{
		{name: "weighted onto simple", have: sets{a("a")}, send: changes{upsert(w1)}, want: "SetIdentifier 1 cannot be created as a non-weighted set exists"},
		{name: "latency onto weighted", have: sets{w2}, send: changes{create(east)}, want: "Region Name=us-east-1 cannot be created because a non-latency RRSet"},
		{name: "simple onto routed", have: sets{w1}, send: changes{create(a("a"))}, want: "as other RRSets exist"},
		{name: "policy by upsert", have: sets{w1}, send: changes{upsert(east)}, want: "non-latency"},
		{name: "policy by replacing all", have: sets{w1, w2}, send: changes{remove(w1), remove(w2), create(east)}},
		{name: "TTL of one", have: sets{w1, w2}, send: changes{upsert(ttl(w1, 5))}, want: "must contain the same TTL"},
		{name: "TTL one by one", have: sets{w1, w2}, send: changes{remove(w1), create(ttl(w1, 5)), remove(w2), create(ttl(w2, 5))}, want: "must contain the same TTL"},
		{name: "TTL of all", have: sets{w1, w2}, send: changes{upsert(ttl(w1, 5)), upsert(ttl(w2, 5))}},
		{name: "weighted alias has no TTL", have: sets{w1, a("b")}, send: changes{create(weight(alias("a", "b"), "2", 1))}},
		{name: "routed CNAMEs", send: changes{create(multi(a("b"), "1")), create(weight(cname("a", "b"), "1", 1)), create(weight(cname("a", "c"), "2", 1))}},
		{name: "two regions", have: sets{east}, send: changes{create(region(a("a"), "2", "us-west-2"))}},
		{name: "one region twice", have: sets{east}, send: changes{create(region(a("a"), "2", "us-east-1"))}, want: "a latency set with the same"},
		{name: "two roles", send: changes{create(role("1", "PRIMARY")), create(role("2", "SECONDARY"))}},
		{name: "one role twice", send: changes{create(role("1", "PRIMARY")), create(role("2", "PRIMARY"))}, want: "a failover set with the same"},
		{name: "one country twice", send: changes{create(country("1", "*")), create(country("2", "*"))}, want: "a geolocation set with the same"},
		{name: "routed NS", send: changes{create(weight(plain("a", "NS", "b."), "1", 1))}, want: "does not support this type"},
		{name: "multivalue CNAME", send: changes{create(multi(cname("a", "b"), "1"))}, want: "does not support this type"},
		{name: "multivalue alias", have: sets{a("b")}, send: changes{create(multi(alias("a", "b"), "1"))}, want: "cannot be an alias"},
	})
}

func TestAliases(t *testing.T) {
	const absent, loop = "targets t.example.com., type A in zone ZTEST, but that target was not found", "creates a CNAME or alias loop"
	guarded := route53test.ZoneOptions{AliasTargetCheck: true}
	target, pointer := a("t"), alias("a", "t")
	both := sets{target, pointer}
	runBatches(t, "InvalidChangeBatch", []batchCase{
		{name: "chain in order", send: changes{create(target), create(pointer), create(alias("b", "A"))}},
		{name: "target later", send: changes{create(pointer), create(target)}, want: absent},
		{name: "target upserted later", have: sets{target}, send: changes{create(pointer), upsert(target)}, want: absent},
		{name: "target upserted earlier", have: sets{target}, send: changes{upsert(target), create(pointer)}},
		{name: "target of another type", have: sets{cname("t", "x")}, send: changes{create(pointer)}, want: absent},
		{name: "wildcard target", have: sets{a("*")}, send: changes{create(alias("a", `\052`))}},
		{name: "target outside its zone", send: changes{create(alias("a", "t.example.net."))}, want: "does not lie within the target zone"},
		{name: "target in another zone", send: changes{create(aliasTo("a", "ZOTHER", "www.example.org."))}, want: "target was not found"},
		{name: "NS alias", send: changes{create(with(alias("a", ""), func(s *rrset) { s.Type = "NS" }))}, want: "as an alias"},
		{name: "alias to itself", send: changes{create(alias("a", "a"))}, want: loop},
		{name: "alias loop", have: both, send: changes{upsert(alias("t", "a"))}, want: "t.example.com. is not permitted as it " + loop},
		{name: "CNAME loop", have: sets{cname("a", "b")}, send: changes{create(cname("b", "a"))}, want: loop},
		{name: "into an old loop", have: sets{cname("a", "b"), cname("b", "a")}, send: changes{create(cname("c", "a"))}},
		{name: "reverse an alias", have: both, send: changes{upsert(a("a")), upsert(alias("t", "a"))}},
		{name: "delete target", have: both, send: changes{remove(target)}},
		{name: "delete guarded target", zone: guarded, have: both, send: changes{remove(target)}, want: "ALIAS_TARGET_CHECK"},
		{name: "replace guarded target", zone: guarded, have: both, send: changes{remove(target), create(ttl(target, 5))}},
		{name: "delete guarded target and alias", zone: guarded, have: both, send: changes{remove(target), remove(pointer)}},
	})
}

func TestValues(t *testing.T) {
	quote := func(s string, n int) string { return `"` + strings.Repeat(s, n) + `"` }
	var cases []batchCase
	for _, v := range []struct {
		typ         types.RRType
		value, want string
	}{
		{"A", "192.0.2.256", "Invalid Resource Record: FATAL problem: ARRDATAIllegalIPv4Address (Value is not a valid IPv4 address) encountered with '192.0.2.256'"},
		{"A", "", "WrongNumberOfFields"},
		{"AAAA", "192.0.2.1", "IllegalIPv6Address"},
		{"TXT", quote("x", 255) + quote(`\351`, 255) + ` "" "a \"b\" \\"`, ""},
		{"TXT", quote("x", 256), "CharacterStringTooLong"},
		{"TXT", "bare", "InvalidCharacterString"},
		{"TXT", `"open\"`, "InvalidCharacterString"},
		{"TXT", `"\195"`, "UnsupportedCharacter"},
		{"TXT", `"é"`, "UnsupportedCharacter"},
		{"MX", "0 .", ""},
		{"MX", "65536 mail.", "InvalidNumber"},
		{"SRV", "1 2 3 host", ""},
		{"SRV", "1 2 3 host extra", "WrongNumberOfFields"},
		{"CAA", `0 issue "ca.example; a=b"`, ""},
		{"NAPTR", `100 50 "U" "E2U+sip" "!^(\\+1)$!sip:\\1@example.com!" .`, ""},
		{"TLSA", "3 1 1 AB cd", ""},
		{"SSHFP", "1 1 xyz", "InvalidHexString"},
		{"HTTPS", `1 . alpn="h2,h3" port=443`, ""},
	} {
		cases = append(cases, batchCase{name: string(v.typ), send: changes{create(plain("a", v.typ, v.value))}, want: v.want})
	}
	label := func(n int) string { return strings.Repeat("x", n) }
	long := strings.Repeat(label(63)+".", 3)
	for _, n := range [][2]string{
		{label(63), ""}, {label(64), "DomainLabelTooLong"},
		{long + label(49), ""}, {long + label(50), "DomainNameTooLong"},
		{"a..b", "DomainLabelEmpty"}, {"a b", "Unsupported"}, {"é", "Unsupported"}, {`a\.b`, "Unsupported"}, {`\400`, "Unsupported"},
	} {
		cases = append(cases, batchCase{name: "name", send: changes{create(a(n[0]))}, want: n[1]})
	}
	runBatches(t, "InvalidChangeBatch", append(cases,
		batchCase{name: "duplicate", send: changes{create(plain("a", "AAAA", "::1", "::01"))}, want: "Duplicate Resource Record: '::01'"}))
}

func TestStoredSpelling(t *testing.T) {
	long, short := plain("a", "AAAA", "2001:db8:0:0:0:0:0:1"), plain("a", "AAAA", "2001:db8::1")
	bare, dotted := plain("a", "CNAME", "b.example.net"), plain("a", "CNAME", "b.example.net.")
	for _, tc := range []struct {
		name       string
		have, want sets
		send       changes
	}{
		{name: "names", send: changes{create(a(`*.A/\102\056@`))}, want: sets{a(`\052.a\057b\056\100`)}},
		{name: "no final dot", send: changes{create(with(a("a"), func(s *rrset) { s.Name = new("a.example.com") }))}, want: sets{a("a")}},
		{name: "alias target", send: changes{create(aliasTo("a", "ZELB", "dualstack.*.LB"))}, want: sets{aliasTo("a", "ZELB", `dualstack.\052.lb`)}},
		{name: "values as typed", send: changes{create(long)}, want: sets{long}},
		{name: "respelling upsert", have: sets{long}, send: changes{upsert(short)}, want: sets{long}},
		{name: "respelling replacement", have: sets{bare}, send: changes{remove(bare), create(dotted)}, want: sets{bare}},
		{name: "respelling with a real change", have: sets{bare}, send: changes{upsert(ttl(dotted, 5))}, want: sets{ttl(dotted, 5)}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			f := unthrottled(t, tc.have...)
			require.NoError(t, f.send(t.Context(), tc.send...))
			assert.Equal(t, tc.want, f.data())
		})
	}
}
