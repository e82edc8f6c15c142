package route53test_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

func (f fixture) list(t *testing.T) sets {
	t.Helper()
	var all sets
	pages := route53.NewListResourceRecordSetsPaginator(f.client, &route53.ListResourceRecordSetsInput{HostedZoneId: new(zoneID)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(t.Context())
		require.NoError(t, err)
		all = append(all, page.ResourceRecordSets...)
	}
	return all
}

func names(all sets) []string {
	return repeat(len(all), func(i int) string { return *all[i].Name })
}

func everyField() sets {
	proximity := func(id string, p types.GeoProximityLocation) rrset {
		return routed(a("g"), id, func(s *rrset) { s.GeoProximityLocation = &p })
	}
	return sets{
		with(aliasTo("a", "ZELB", "lb.example.net."), func(s *rrset) { s.AliasTarget.EvaluateTargetHealth = true }),
		ttl(weight(a("b"), "zero", 0), 0),
		region(a("c"), "1", "eu-west-1"),
		routed(a("d"), "1", func(s *rrset) { s.Failover, s.HealthCheckId = "PRIMARY", new("check") }),
		multi(a("e"), "1"),
		routed(a("f"), "1", func(s *rrset) { s.GeoLocation = &types.GeoLocation{ContinentCode: new("EU")} }),
		routed(a("f"), "2", func(s *rrset) { s.GeoLocation = &types.GeoLocation{CountryCode: new("US"), SubdivisionCode: new("WA")} }),
		proximity("1", types.GeoProximityLocation{AWSRegion: new("us-east-1"), Bias: new(int32(-5))}),
		proximity("2", types.GeoProximityLocation{LocalZoneGroup: new("us-east-1-bue-1")}),
		proximity("3", types.GeoProximityLocation{Coordinates: &types.Coordinates{Latitude: new("1.5"), Longitude: new("-2")}}),
		routed(a("h"), "1", func(s *rrset) {
			s.CidrRoutingConfig = &types.CidrRoutingConfig{CollectionId: new("c"), LocationName: new("*")}
		}),
		routed(a("i"), "1", func(s *rrset) { s.AZAffinity = &types.AZAffinity{LocationType: "Global", LocationId: new("global")} }),
		{Name: new(fqdn("j")), Type: "A", TrafficPolicyInstanceId: new("instance")},
		plain("k", "TXT", `"<&>""b"`),
	}
}

func TestEveryFieldRoundTrips(t *testing.T) {
	want := everyField()
	for field := range reflect.TypeFor[rrset]().Fields() {
		used := slices.ContainsFunc(want, func(s rrset) bool { return !reflect.ValueOf(s).FieldByIndex(field.Index).IsZero() })
		assert.True(t, used || !field.IsExported(), "no test set has a %s", field.Name)
	}
	f := unthrottled(t)
	require.NoError(t, f.send(t.Context(), each(create, want)...))
	assert.Equal(t, want, f.data())
	listed := f.list(t)[2:]
	assert.Equal(t, want, listed)
	require.NoError(t, f.send(t.Context(), each(remove, listed)...))
	assert.Empty(t, f.data())
}

func TestListingOrderAndPages(t *testing.T) {
	want := sets{
		a(`\052`), a("a-b"), a("a"), plain("a", "TXT", `"x"`), a("z.a"), a("ab"),
		weight(a("w"), "1", 1), weight(a("w"), "2", 1), weight(a("w"), "3 & more", 1),
	}
	seed := slices.Clone(want)
	slices.Reverse(seed)
	for _, size := range []int{1, 2, 10, 11} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			f := setUp(t, &route53test.Options{PageSize: size}, route53test.ZoneOptions{}, seed...)
			assert.Equal(t, want, f.list(t)[2:])
			assert.Equal(t, (11+size-1)/size, f.Counts().Requests[route53test.ListResourceRecordSets])
		})
	}
}

func TestListingPosition(t *testing.T) {
	type input = route53.ListResourceRecordSetsInput
	f := unthrottled(t, append(hosts("h", 400), a("b"), a("d"))...)
	for _, tc := range []struct {
		name  string
		in    input
		first string
		size  int
		code  string
	}{
		{name: "default page", first: "", size: 300},
		{name: "capped page", in: input{MaxItems: new(int32(301))}, first: "", size: 300},
		{name: "any spelling", in: input{StartRecordName: new("B.example.com"), MaxItems: new(int32(2))}, first: "b", size: 2},
		{name: "absent name", in: input{StartRecordName: new(fqdn("c"))}, first: "d", size: 300},
		{name: "later type", in: input{StartRecordName: new(fqdn("b")), StartRecordType: "TXT"}, first: "d", size: 300},
		{name: "past the end", in: input{StartRecordName: new(fqdn("z"))}},
		{name: "type alone", in: input{StartRecordType: "A"}, code: "InvalidInput"},
		{name: "identifier without type", in: input{StartRecordName: new("b"), StartRecordIdentifier: new("1")}, code: "InvalidInput"},
		{name: "bad name", in: input{StartRecordName: new("a..b")}, code: "InvalidInput"},
		{name: "no items", in: input{MaxItems: new(int32(0))}, code: "InvalidInput"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			tc.in.HostedZoneId = new("/hostedzone/" + zoneID)
			out, err := f.client.ListResourceRecordSets(t.Context(), &tc.in)
			require.Equal(t, tc.code, code(t, err))
			if err != nil {
				return
			}
			require.Len(t, out.ResourceRecordSets, tc.size)
			if tc.size > 0 {
				assert.Equal(t, fqdn(tc.first), *out.ResourceRecordSets[0].Name)
			}
		})
	}
}

func TestLargeZoneStaysInOrder(t *testing.T) {
	all := repeat(100_000, func(i int) rrset { return a(fmt.Sprintf("h%06d", i)) })
	f := setUp(t, &route53test.Options{Unthrottled: true}, route53test.ZoneOptions{MaxSets: 200_000}, all...)
	require.NoError(t, f.send(t.Context(), each(remove, all[:1000])...))
	require.NoError(t, f.Delete(zoneID, all[50_000:52_000]...))
	back := slices.Clone(all[:1000])
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(back), reflect.Swapper(back))
	require.NoError(t, f.send(t.Context(), each(create, back)...))
	assert.True(t, slices.Equal(names(slices.Concat(all[:50_000], all[52_000:])), names(f.data())))
}

func TestGetHostedZone(t *testing.T) {
	f := setUp(t, nil, route53test.ZoneOptions{Private: true}, a("a"))
	out, err := f.client.GetHostedZone(t.Context(), &route53.GetHostedZoneInput{Id: new(zoneID)})
	require.NoError(t, err)
	assert.Equal(t, "/hostedzone/"+zoneID, *out.HostedZone.Id)
	assert.Equal(t, "example.com.", *out.HostedZone.Name)
	assert.EqualValues(t, 3, *out.HostedZone.ResourceRecordSetCount)
	assert.True(t, out.HostedZone.Config.PrivateZone)

	limit, err := f.client.GetHostedZoneLimit(t.Context(), &route53.GetHostedZoneLimitInput{HostedZoneId: new(zoneID), Type: "MAX_RRSETS_BY_ZONE"})
	require.NoError(t, err)
	assert.EqualValues(t, 10000, *limit.Limit.Value)
	assert.EqualValues(t, 3, limit.Count)

	_, err = f.client.GetHostedZone(t.Context(), &route53.GetHostedZoneInput{Id: new("ZNONE")})
	var missing *types.NoSuchHostedZone
	require.ErrorAs(t, err, &missing)
	assert.Equal(t, "No hosted zone found with ID: ZNONE", missing.ErrorMessage())
}

func TestListZones(t *testing.T) {
	srv := route53test.New(nil)
	org := srv.CreateZone("a.org", nil)
	public := srv.CreateZone("b.com", nil)
	private := srv.CreateZone("B.com.", &route53test.ZoneOptions{Private: true})
	srv.CreateZone("a.com", nil)
	client := srv.Client(noRetries)

	var got []string
	for in := (route53.ListHostedZonesByNameInput{DNSName: new("aa.com"), MaxItems: new(int32(1))}); in.DNSName != nil; {
		out, err := client.ListHostedZonesByName(t.Context(), &in)
		require.NoError(t, err)
		require.Len(t, out.HostedZones, 1)
		assert.Equal(t, out.NextDNSName != nil, out.IsTruncated)
		got = append(got, (*out.HostedZones[0].Id)[len("/hostedzone/"):])
		in.DNSName, in.HostedZoneId = out.NextDNSName, out.NextHostedZoneId
	}
	assert.Equal(t, []string{public, private, org}, got)

	for range 97 {
		srv.CreateZone("c.com", nil)
	}
	var sizes []int
	for pages := route53.NewListHostedZonesPaginator(client, nil); pages.HasMorePages(); {
		page, err := pages.NextPage(t.Context())
		require.NoError(t, err)
		sizes = append(sizes, len(page.HostedZones))
	}
	assert.Equal(t, []int{100, 1}, sizes)
}

func TestTags(t *testing.T) {
	f := setUp(t, nil, route53test.ZoneOptions{Tags: map[string]string{"team": "dns"}})
	want := types.ResourceTagSet{ResourceId: new(zoneID), ResourceType: "hostedzone", Tags: []types.Tag{{Key: new("team"), Value: new("dns")}}}

	one, err := f.client.ListTagsForResource(t.Context(), &route53.ListTagsForResourceInput{ResourceType: "hostedzone", ResourceId: new(zoneID)})
	require.NoError(t, err)
	assert.Equal(t, want, *one.ResourceTagSet)

	in := &route53.ListTagsForResourcesInput{ResourceType: "hostedzone", ResourceIds: slices.Repeat([]string{zoneID}, 10)}
	many, err := f.client.ListTagsForResources(t.Context(), in)
	require.NoError(t, err)
	assert.Equal(t, slices.Repeat([]types.ResourceTagSet{want}, 10), many.ResourceTagSets)

	in.ResourceIds = append(in.ResourceIds, zoneID)
	_, err = f.client.ListTagsForResources(t.Context(), in)
	assert.Equal(t, "InvalidInput", code(t, err))
}
