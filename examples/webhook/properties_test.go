package main

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const balancer = "one.elb.example.net"

func aliasTo(recordType, host string) endpoint {
	return record("www", recordType, host).with("alias", "true").with("webhook/alias-zone-id", "ZELB")
}

// asCompared leaves what external-dns compares of records that state no TTL.
func asCompared(endpoints []endpoint) (bare []endpoint) {
	for _, e := range endpoints {
		if e.Type != "TXT" {
			e.TTL, e.Labels = 0, nil
			bare = append(bare, e)
		}
	}
	return bare
}

// want asks for the adjusted records in place of all that are live.
func (s *site) want(wanted endpoint) int {
	live, adjusted := asCompared(s.records()), s.adjust(wanted)
	isAmong := func(others []endpoint, e endpoint) bool {
		return slices.ContainsFunc(others, func(other endpoint) bool { return other.String() == e.String() })
	}
	var c changes
	for _, e := range live {
		if isAmong(adjusted, e) {
			c.UpdateOld = append(c.UpdateOld, e)
		} else {
			c.Delete = append(c.Delete, e)
		}
	}
	for _, e := range adjusted {
		if isAmong(live, e) {
			c.UpdateNew = append(c.UpdateNew, e)
		} else {
			c.Create = append(c.Create, e)
		}
	}
	return s.post(c)
}

func TestWhatIsLiveStaysUntilAPropertySaysOtherwise(t *testing.T) {
	const check, evaluate, bias = "webhook/health-check-id", "webhook/evaluate-target-health", "webhook/geoproximity-bias"
	list := func(endpoints ...endpoint) []endpoint { return endpoints }
	cname, alias := record("www", "CNAME", balancer), aliasTo("A", balancer)
	both, evaluating := list(alias, aliasTo("AAAA", balancer)), alias.with(evaluate, "true")
	blue, moved := record("www", "A", "192.0.2.1").weighted("blue"), record("www", "A", "192.0.2.2").weighted("blue")
	near := record("www", "A", "192.0.2.1").with("webhook/geoproximity-region", "eu-west-1")
	near.SetID = "blue"
	for _, tt := range []struct {
		name   string
		live   []endpoint
		wanted endpoint
		result []endpoint
	}{
		{"a new CNAME", nil, cname, list(cname)},
		{"an alias", both, cname, both},
		{"an alias of one type", list(alias), cname, list(alias)},
		{"an alias to a new host", list(evaluating), record("www", "CNAME", "two.elb.example.net"), list(aliasTo("A", "two.elb.example.net").with(evaluate, "true"))},
		{"an alias for both stacks", list(aliasTo("A", "dualstack."+balancer)), cname, list(alias)},
		{"an alias that is to be weighted", list(alias), cname.weighted("blue"), list(alias.weighted("blue"))},
		{"an alias that is to be a CNAME", list(evaluating), cname.with("webhook/alias", "false"), list(cname)},
		{"an alias that is to be an address", list(evaluating), record("www", "A", "192.0.2.1"), list(record("www", "A", "192.0.2.1"))},
		{"target health", list(evaluating), alias, list(evaluating)},
		{"target health turned off", list(evaluating), alias.with(evaluate, "false"), list(alias)},
		{"a health check", list(blue.with(check, "hc1")), moved, list(moved.with(check, "hc1"))},
		{"a health check through a swap", list(blue.with(check, "hc1")), cname.weighted("blue"), list(cname.weighted("blue").with(check, "hc1"))},
		{"another health check", list(blue.with(check, "hc1")), blue.with(check, "hc2"), list(blue.with(check, "hc2"))},
		{"a health check removed", list(blue.with(check, "hc1")), blue.with(check, ""), list(blue)},
		{"a health check as the AWS provider has it", nil, blue.with("aws/health-check-id", "hc1"), list(blue.with(check, "hc1"))},
		{"both spellings", nil, blue.with(check, "hc2").with("aws/health-check-id", "hc1"), list(blue.with(check, "hc2"))},
		{"a bias", list(near.with(bias, "10")), near, list(near.with(bias, "10"))},
		{"a bias removed", list(near.with(bias, "10")), near.with(bias, "0"), list(near)},
		{"a bias under another routing", list(near.with(bias, "10")), blue, list(blue)},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var result []endpoint
			onSite(t, "", func(t *testing.T, s *site) {
				require.Equal(t, ok, s.post(changes{Create: tt.result}), s.log)
				result = asCompared(s.records())
			})
			onSite(t, "", func(t *testing.T, s *site) {
				require.Equal(t, ok, s.post(changes{Create: tt.live}), s.log)
				require.Equal(t, ok, s.want(tt.wanted), s.log)
				assert.Equal(t, result, asCompared(s.records()))
				assert.Equal(t, result, asCompared(s.adjust(tt.wanted)), "the next pass has nothing to do")
			})
		})
	}
}

func TestAHealthCheckThatExternalDNSHasNotSeenStays(t *testing.T) {
	onSite(t, "", func(t *testing.T, s *site) {
		before, after := record("www", "A", "192.0.2.1").weighted("blue"), record("www", "A", "192.0.2.2").weighted("blue")
		require.Equal(t, ok, s.post(changes{Create: []endpoint{before.with("webhook/health-check-id", "hc1")}}))
		require.Equal(t, ok, s.post(changes{UpdateOld: []endpoint{before}, UpdateNew: []endpoint{after}}))
		assert.Equal(t, []string{"www A 192.0.2.2"}, s.lines())
		assert.Equal(t, "hc1", s.records()[0].property("webhook/health-check-id"))
	})
}

func TestAnAliasOfTheTypeCNAMEStays(t *testing.T) {
	onSite(t, "", func(t *testing.T, s *site) {
		www := record("www", "CNAME", "lb.example.com")
		require.Equal(t, ok, s.post(changes{Create: []endpoint{record("lb", "CNAME", balancer), www.with("alias", "true")}}), s.log)
		assert.Subset(t, asCompared(s.records()), asCompared(s.adjust(www)))
	})
}

func TestAnAliasIsNotReplacedOnAGuess(t *testing.T) {
	for says, wanted := range map[string]endpoint{
		"webhook/alias-zone-id, or webhook/alias=false": record("www", "CNAME", "cdn.example.org"),
		"webhook/aliass": record("www", "CNAME", balancer).with("webhook/aliass", "false"),
	} {
		onSite(t, "", func(t *testing.T, s *site) {
			require.Equal(t, ok, s.post(changes{Create: []endpoint{aliasTo("A", balancer)}}))
			assert.Equal(t, failed, s.want(wanted))
			assert.Equal(t, []string{"www A " + balancer}, s.lines())
			assert.Contains(t, s.log.String(), says)
		})
	}
}

func TestAPropertyThatCannotBeHonouredFailsItsRecord(t *testing.T) {
	for p, isPublished := range map[property]bool{
		{"webhook/health-check", "hc1"}:            false,
		{"aws/health-check", "hc1"}:                false,
		{"health-check", "hc1"}:                    false,
		{"webhook/alias", "yes"}:                   false,
		{"webhook/evaluate-target-health", "true"}: false,
		{"webhook/alias-zone-id", "ZELB"}:          false,

		{"webhook/health-check-id", "hc1"}:          true,
		{"webhook/evaluate-target-health", "false"}: true,
		{"webhook/alias", "false"}:                  true,
		{"record-type", "ptr"}:                      true,

		{"external-dns.alpha.kubernetes.io/cloudflare-proxied", "true"}: true,
	} {
		t.Run(p.Name+"="+p.Value, func(t *testing.T) {
			onSite(t, "", func(t *testing.T, s *site) {
				wanted := s.adjust(record("www", "CNAME", balancer).with(p.Name, p.Value), hosts(0, 1)[0])
				status := s.post(changes{Create: owned(wanted...)})
				if isPublished {
					assert.Equal(t, ok, status, s.log)
					assert.Contains(t, s.lines(), "www CNAME "+balancer)
					return
				}
				assert.Equal(t, failed, status)
				assert.Equal(t, []string{"a-h0 TXT me", "h0 A 192.0.2.1"}, s.lines())
				assert.Contains(t, s.log.String(), "property "+p.Name)
			})
		})
	}
}

func TestAnAliasGetsItsTargetsZoneID(t *testing.T) {
	onSite(t, "", func(t *testing.T, s *site) {
		to := func(host string) endpoint { return record("www", "A", host).with("alias", "true") }
		idAfter := func(before, after endpoint) string {
			require.Equal(t, ok, s.post(changes{UpdateOld: []endpoint{before}, UpdateNew: []endpoint{after}}), s.log)
			return *s.Sets(s.zoneID)[2].AliasTarget.HostedZoneId
		}
		old, next := to("a.us-east-1.elb.amazonaws.com"), to("b.us-east-1.elb.amazonaws.com")
		require.Equal(t, ok, s.post(changes{Create: []endpoint{old.with(propertyAliasZone, "ZOLD")}}))
		require.Equal(t, "ZOLD", idAfter(old, old.with("webhook/evaluate-target-health", "true")))
		require.Equal(t, "Z35SXDOTRQ7X7K", idAfter(old, next))
	})
}
