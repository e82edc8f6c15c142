package route53_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
	"github.com/dnsbatch/dnsbatch/route53"
)

// fill gives every field under v a value that is not zero.
func fill(t *testing.T, v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem())
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				fill(t, value)
			}
		}
	case reflect.String:
		v.SetString("x.")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int32, reflect.Int64:
		v.SetInt(7)
	default:
		require.Failf(t, "a new kind of field", "attributes cannot carry a %s", v.Type())
	}
}

func TestEveryFieldOfTheSDKIsCarried(t *testing.T) {
	fields := 0
	for field := range reflect.TypeFor[types.ResourceRecordSet]().Fields() {
		if !field.IsExported() {
			continue
		}
		fields++
		in := listed("h", types.RRTypeA, "192.0.2.1")
		if field.Name != "Type" && field.Name != "ResourceRecords" {
			fill(t, reflect.ValueOf(&in).Elem().FieldByName(field.Name))
		}
		if in.AliasTarget != nil {
			in.TTL, in.ResourceRecords = nil, nil
		}
		set, err := route53.FromSDK(in)
		require.NoError(t, err, field.Name)
		out, err := route53.ToSDK(set)
		require.NoError(t, err, field.Name)
		assert.Equal(t, in, out, field.Name)
	}
	assert.Equal(t, 16, fields, "a new field is carried, but if it is a routing policy it needs a helper and a place in policyOf")
}

func everyKindOfSet() []changeset.RRSet {
	elb := route53.AliasTarget{Name: "dualstack.lb.example.net", ZoneID: "/hostedzone/Z35SXDOTRQ7X7K", EvaluateHealth: true}
	return []changeset.RRSet{
		withTTL(a("*.zero"), 0),
		aliasTo("local", "*.zero"),
		must(route53.Alias("example.com", changeset.AAAA, elb)),
		must(route53.WithHealthCheck(routed(a("w"), "off", route53.Weighted(0)), "check-1")),
		routed(aliasTo("w", "local"), "it's <on>, é", route53.Weighted(255)),
		routed(a("latency"), "1", route53.Latency(types.ResourceRecordSetRegionEuWest1)),
		routed(a("failover"), "1", route53.Failover(types.ResourceRecordSetFailoverPrimary)),
		routed(a("geo"), "1", route53.Geolocation(types.GeoLocation{ContinentCode: new("EU")})),
		routed(a("geo"), "2", route53.Geolocation(types.GeoLocation{CountryCode: new("US"), SubdivisionCode: new("WA")})),
		routed(a("near"), "1", route53.Geoproximity(types.GeoProximityLocation{AWSRegion: new("us-east-1"), Bias: new(int32(-5))})),
		routed(a("near"), "2", route53.Geoproximity(types.GeoProximityLocation{Coordinates: &types.Coordinates{Latitude: new("1.50"), Longitude: new("-2")}})),
		routed(a("near"), "3", route53.Geoproximity(types.GeoProximityLocation{LocalZoneGroup: new("us-west-2-den-1"), Bias: new(int32(0))})),
		routed(a("cidr"), "1", route53.CIDR("c8c02a84-aaaa-bbbb-e0d2-d833a2f80106", "office")),
		routed(a("multi"), "1", route53.MultiValue()),
		routed(a("az"), "1", route53.AZAffinity(types.AZAffinityLocationTypeAvailabilityZone, "use1-az1")),
		text(`a\.b\032c/d`, "é \"q\" \\ ; \x00"+strings.Repeat("x", 300)),
		record("odd", changeset.CNAME, `a\.b\@c.example.net`),
		record("caa", changeset.CAA, `0 issue "ca.example.net; account=42"`),
		record("svc", changeset.HTTPS, "1 . alpn=h2,h3 port=8443"),
		record("naptr", changeset.NAPTR, `100 10 "u" "sip+E2U" "!^(.*)$!sip:\\1@example.com!" .`),
	}
}

func TestEveryKindOfSetRoundTrips(t *testing.T) {
	for _, p := range []changeset.Policy{force, {Prune: force.Prune, Overwrite: true}, {Prune: force.Prune, Owner: "me"}} {
		h := newHosted(t)
		h.converge(everyKindOfSet(), p)

		live, err := h.List(t.Context())
		require.NoError(t, err)
		var file bytes.Buffer
		require.NoError(t, route53.WriteJSON(&file, live))
		assert.NotContains(t, file.String(), "null")
		exported, warnings, err := route53.ReadJSON(zone, zonefile.File{Name: "zone.json", Reader: &file}, nil)
		require.NoError(t, err)
		assert.Empty(t, warnings)
		assert.Empty(t, h.plan(exported, p).String())

		h.converge(nil, p)
		assert.Empty(t, h.server.Sets(h.id)[2:])
	}
}

func TestListedSpellings(t *testing.T) {
	alias := func(target string) types.ResourceRecordSet {
		return types.ResourceRecordSet{Name: new("h.example.com."), Type: "A", AliasTarget: &types.AliasTarget{DNSName: &target, HostedZoneId: new("ZELB")}}
	}
	wantAlias := func(target string) changeset.RRSet {
		return withTTL(must(route53.Alias("h.example.com", changeset.A, route53.AliasTarget{Name: target, ZoneID: "ZELB"})), 300)
	}
	single := listed("h", "A", "192.0.2.1")
	single.SetIdentifier, single.Weight, single.MultiValueAnswer = new("1"), new(int64(1)), new(false)
	for name, c := range map[string]struct {
		have    types.ResourceRecordSet
		want    changeset.RRSet
		changes int
	}{
		"wildcard":             {have: listed(`\052`, "A", "192.0.2.1"), want: a("*")},
		"wildcard target":      {have: alias(`\052.example.net.`), want: wantAlias("*.example.net")},
		"octal":                {have: listed("h", "TXT", `"\303\251 a\"b\\c\073"`), want: text("h", `é a"b\c;`)},
		"raw UTF-8":            {have: listed("h", "TXT", `"é"`), want: text("h", "é")},
		"strings, no space":    {have: listed("h", "TXT", `"ab""cd"`), want: record("h", changeset.TXT, `"ab" "cd"`)},
		"no final dot":         {have: listed("h", "MX", "20 B.example.net", "10 a.example.net"), want: record("h", changeset.MX, "10 a.example.net.", "20 b.example.net.")},
		"long IPv6":            {have: listed("h", "AAAA", "2001:0DB8:0:0:0:0:0:1"), want: record("h", changeset.AAAA, "2001:db8::1")},
		"alias case and TTL":   {have: alias("dualstack.lb.example.net."), want: wantAlias("DualStack.LB.example.net")},
		"dualstack matters":    {have: alias("dualstack.lb.example.net."), want: wantAlias("lb.example.net"), changes: 1},
		"a field set to false": {have: single, want: routed(a("h"), "1", route53.Weighted(1))},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHosted(t)
			h.put(c.have)
			assert.Equal(t, c.changes, h.converge([]changeset.RRSet{c.want}, force))

			// The DELETE repeats the listed set, even by way of a saved plan.
			data, err := json.Marshal(h.plan(nil, force))
			require.NoError(t, err)
			var saved changeset.Changeset
			require.NoError(t, json.Unmarshal(data, &saved))
			_, err = h.Apply(t.Context(), saved, nil)
			require.NoError(t, err)
			assert.Empty(t, h.stored())
		})
	}
}

func TestSetsThatAreNotOursToTouch(t *testing.T) {
	traffic := types.ResourceRecordSet{Name: new("traffic.example.com."), Type: "A", TrafficPolicyInstanceId: new("tp-1")}
	unknown := listed("unknown", "A", "192.0.2.1")
	unknown.SetIdentifier = new("x")
	h := newHosted(t)
	h.put(traffic, unknown, listed("broken", "A", "not an address"), listed("future", "NEWTYPE", "x"), listed("future", "NEWER", "y"))

	assert.Zero(t, h.converge(nil, force))
	plan := h.plan([]changeset.RRSet{a("traffic"), a("broken"), a("unknown"), routed(a("unknown"), "y", route53.Weighted(1))}, force)
	assert.Equal(t, changeset.Summary{Held: 4}, plan.Summary())
	plan, err := h.PlanEdits(t.Context(), new(changeset.Builder).UpsertBlind(a("traffic")), force)
	require.NoError(t, err)
	assert.Equal(t, changeset.Summary{Held: 1}, plan.Summary())
	assert.Len(t, h.stored(), 5)
}

func TestWhatRoute53CannotStoreIsHeld(t *testing.T) {
	attrs := func(id string, pairs ...string) changeset.RRSet {
		spec := a("h").Spec()
		spec.SetID, spec.Attrs = id, map[string]string{}
		for i := 0; i < len(pairs); i += 2 {
			spec.Attrs[pairs[i]] = pairs[i+1]
		}
		return must(changeset.FromSpec(spec))
	}
	h := newHosted(t)
	for says, set := range map[string]changeset.RRSet{
		"the type DNAME":                  record("h", changeset.DNAME, "example.net"),
		`"cloudflare.Proxied" is not one`: attrs("", "cloudflare.Proxied", "true"),
		`"route53.TTL" is not one`:        attrs("", "route53.TTL", "1"),
		`"route53.GeoLocation" is not`:    attrs("", "route53.GeoLocation", "EU"),
		`cannot be "heavy"`:               attrs("1", route53.AttrWeight, "heavy"),
		"needs a set identifier":          attrs("", route53.AttrWeight, "1"),
		"latency, weighted":               attrs("1", route53.AttrWeight, "1", "route53.Region", "us-east-1"),
		"only a traffic policy":           attrs("", "route53.TrafficPolicyInstanceId", "x"),
		"values of its own":               attrs("", "route53.AliasTarget.DNSName", "x.example.net"),
		"no routing policy":               routed(a("h"), "1", route53.Routing{}),
		"weight 256":                      routed(a("h"), "1", route53.Weighted(256)),
		"longer than 128":                 routed(a("h"), strings.Repeat("x", 129), route53.MultiValue()),
		"control characters":              routed(a("h"), "\x01", route53.MultiValue()),
		"401 values":                      record("h", changeset.A, addresses("10.0.%d.%d", 401)...),
		"the limit is 4000":               text("h", strings.Repeat("x", 4000)),
		"the limit for one request is 32000": record("h", changeset.TXT,
			addresses(strings.Repeat("x", 100)+"%d.%d", 400)...),
	} {
		plan := h.plan([]changeset.RRSet{set, a("ok")}, force)
		require.Len(t, plan.Held(), 1, says)
		require.ErrorContains(t, plan.Held()[0].Err, says)
		assert.Equal(t, 1, plan.Len())
	}
}

func TestKeepAttrs(t *testing.T) {
	h := newHosted(t)
	h.converge([]changeset.RRSet{must(route53.WithHealthCheck(routed(a("h"), "blue", route53.Weighted(7)), "check"))}, force)
	keep := changeset.Policy{KeepAttrs: func(name string) bool { return name == route53.AttrWeight || name == route53.AttrHealthCheck }}

	assert.Zero(t, h.converge([]changeset.RRSet{routed(a("h"), "blue", route53.Routing{})}, keep))
	assert.Equal(t, 1, h.converge([]changeset.RRSet{routed(record("h", changeset.A, "192.0.2.2"), "blue", route53.Routing{})}, keep))
	want := listed("h", "A", "192.0.2.2")
	want.SetIdentifier, want.Weight, want.HealthCheckId = new("blue"), new(int64(7)), new("check")
	assert.Equal(t, []types.ResourceRecordSet{want}, h.stored())
}

func TestAddressesCostWhatTheirTextDoes(t *testing.T) {
	for _, set := range []changeset.RRSet{
		record("h", changeset.A, "1.2.3.4", "192.168.100.200"),
		record("h", changeset.AAAA, "::", "::ffff:255.255.255.255", "2001:db8:1111:2222:3333:4444:5555:6666"),
	} {
		plan, err := changeset.Diff(zone, nil, []changeset.RRSet{set}, changeset.Policy{})
		require.NoError(t, err)
		fields, err := route53.ToSDK(set)
		require.NoError(t, err)
		want := changeset.Cost{Changes: 1}
		for _, r := range fields.ResourceRecords {
			want.Records++
			want.Chars += len(*r.Value)
		}
		assert.Equal(t, want, route53.Rules(nil).Sizer.Cost(plan.Groups()[0]))
	}
}
