package route53_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

func aliasOut(target, id string) changeset.RRSet {
	return must(route53.Alias("www.example.com", changeset.A, route53.AliasTarget{Name: target, ZoneID: id}))
}

func TestAnAliasGetsItsTargetsZone(t *testing.T) {
	for target, want := range map[string]string{
		"dualstack.a-1.us-east-1.elb.amazonaws.com":       "Z35SXDOTRQ7X7K",
		"A-1.ELB.us-east-1.amazonaws.com.":                "Z26RNL4JYFTOTI",
		"d1.cloudfront.net":                               "Z2FDTNDATAQYW2",
		"d1.cloudfront.cn":                                "Z3RFFRIM2A3IF5",
		"a1.dualstack.awsglobalaccelerator.com":           "Z2BJ6XQ5FK7U4H",
		"d-1.execute-api.us-east-1.amazonaws.com":         "Z1UJRXOUMOOFQ8",
		"vpce-1.execute-api.us-east-1.vpce.amazonaws.com": "Z7HUB22UULQXV",
		"s3-website-us-east-1.amazonaws.com":              "Z3AQBSTGFYJSTF",
		"s3-website.us-east-1.amazonaws.com":              "Z3AQBSTGFYJSTF",
		"s3-website.cn-north-1.amazonaws.com.cn":          "Z5CN8UMXT92WN",
		"env.us-east-1.elasticbeanstalk.com":              "Z117KPS5GTRQ2G",
		"env.us-gov-west-1.elasticbeanstalk.com":          "Z4KAURWC4UUUG",
		"env.elasticbeanstalk.com":                        "",
		"bucket.s3-website-us-east-1.amazonaws.com":       "",
		"a-1.xx-moon-1.elb.amazonaws.com":                 "",
		"a-1.us-east-1.elb.amazonaws.com.cn":              "",
		"a-1.us-east-1.elb.amazonaws.com.evil.example":    "",
		"notcloudfront.net":                               "",
	} {
		h := newHosted(t)
		desired := []changeset.RRSet{aliasOut(target, "")}
		if want == "" {
			plan := h.plan(desired, changeset.Policy{})
			require.Zero(t, plan.Len(), target)
			require.ErrorContains(t, plan.Held()[0].Err, "give its hosted zone ID")
			continue
		}
		h.converge(desired, changeset.Policy{})
		assert.Equal(t, want, *h.stored()[0].AliasTarget.HostedZoneId, target)
	}
}

func TestAGivenZoneIDWinsAndALiveOneStays(t *testing.T) {
	for _, target := range []string{"a.us-east-1.elb.amazonaws.com", "a.xx-moon-1.elb.amazonaws.com"} {
		h := newHosted(t)
		h.converge([]changeset.RRSet{aliasOut(target, "ZOLD")}, force)
		require.Equal(t, "ZOLD", *h.stored()[0].AliasTarget.HostedZoneId)
		require.Zero(t, h.converge([]changeset.RRSet{aliasOut(target, "")}, force))

		plan, err := h.PlanEdits(t.Context(), new(changeset.Builder).Remove(aliasOut(target, "")), changeset.Policy{})
		require.NoError(t, err)
		require.Equal(t, 1, plan.Len(), "%s", plan)

		const listing = `[{"Name": "www.example.com.", "Type": "A", "AliasTarget": {"DNSName": "d.cloudfront.net"}}]`
		sets, _, err := route53.ReadJSON(zone, zonefile.File{Reader: strings.NewReader(listing)}, nil)
		require.NoError(t, err)
		h.converge(sets, force)
		require.Equal(t, "Z2FDTNDATAQYW2", *h.stored()[0].AliasTarget.HostedZoneId)
	}
}

func TestOpenWithoutGetHostedZone(t *testing.T) {
	server := route53test.New(nil)
	id := server.CreateZone("example.com", nil)
	server.Intercept(func(_ context.Context, r route53test.Request) *route53test.Fault {
		if r.Action == route53test.GetHostedZone {
			return &route53test.Fault{Code: "AccessDenied"}
		}
		return nil
	})
	open := func(name, id string, v route53.Visibility) (*route53.Backend, error) {
		return route53.Open(t.Context(), server.Client(), name, &route53.Options{ZoneID: id, Visibility: v})
	}
	backend, err := open("example.com", id, "")
	require.NoError(t, err)
	assert.Equal(t, id, backend.ZoneID())
	_, err = open("www.example.com", id, "")
	require.ErrorContains(t, err, "it is example.com., not www.example.com.")
	_, err = open("example.com", "ZGONE", "")
	require.ErrorIs(t, err, provider.ErrNoZone)
	_, err = open("example.com", id, route53.Public)
	require.ErrorIs(t, err, provider.ErrDenied)
	_, err = open("", id, "")
	require.ErrorIs(t, err, provider.ErrDenied)
	_, err = open("example.org", "", "")
	require.ErrorIs(t, err, provider.ErrNoZone)
}

func TestATokenBesideCertManagers(t *testing.T) {
	h := newHosted(t)
	ctx, client, value, token := t.Context(), h.Client, text("_acme-challenge", "ours"), "ours"
	h.converge([]changeset.RRSet{routed(text("_acme-challenge", "theirs"), `"theirs"`, route53.MultiValue())}, changeset.Policy{})
	require.ErrorContains(t, client.AddValues(ctx, value, changeset.Policy{}, nil), "to join them, give it one, and their routing policy")

	value, err := route53.Routed(value, token, route53.MultiValue())
	require.NoError(t, err)
	require.NoError(t, client.AddValues(ctx, value, changeset.Policy{}, nil))
	require.Len(t, h.stored(), 2)
	require.NoError(t, client.RemoveValues(ctx, value, changeset.Policy{}, nil))
	require.Len(t, h.stored(), 1)
}
