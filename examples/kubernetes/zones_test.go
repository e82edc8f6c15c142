package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/provider/clouddns/clouddnstest"
	"github.com/dnsbatch/dnsbatch/provider/clouddns/googleauth"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

// An awsAccount is the only one that the controller can reach.
type awsAccount struct{ *route53test.Server }

func startAWS(t *testing.T) awsAccount {
	aws := route53test.New(nil)
	server := httptest.NewServer(aws)
	t.Cleanup(server.Close)
	// Nothing of the user's own AWS set-up may take part.
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	none := filepath.Join(t.TempDir(), "none")
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": server.URL, "AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": none, "AWS_SHARED_CREDENTIALS_FILE": none,
	} {
		t.Setenv(name, value)
	}
	return awsAccount{aws}
}

func (a awsAccount) addresses(zoneID string) (found []string) {
	for _, set := range a.Sets(zoneID) {
		if set.Type == "A" {
			found = append(found, *set.Name+" "+*set.ResourceRecords[0].Value)
		}
	}
	return found
}

func testRoute53(t *testing.T, s *scene) {
	aws := startAWS(t)
	com, org, twin := aws.CreateZone("example.com", nil), aws.CreateZone("example.org", nil), aws.CreateZone("example.org", nil)
	web := s.create(loadBalancer("web", "web.example.com,web.example.org", ingress{IP: "192.0.2.1"}))
	r := s.start("-backend=route53", "-zone=example.org="+org)
	r.awaitSets("synced", 2)
	assert.Equal(t, []string{"web.example.com. 192.0.2.1"}, aws.addresses(com))
	assert.Equal(t, []string{"web.example.org. 192.0.2.1"}, aws.addresses(org))
	assert.Empty(t, aws.addresses(twin))
	s.delete(web)
	eventually(t, func(t *assert.CollectT) { assert.Empty(t, append(aws.addresses(com), aws.addresses(org)...)) })
}

func testZonesComeAndGo(t *testing.T, s *scene) {
	aws := startAWS(t)
	aws.CreateZone("example.com", nil)
	first, private := aws.CreateZone("one.example.org", nil), aws.CreateZone("two.example.org", &route53test.ZoneOptions{Private: true})
	aws.Intercept(func(context.Context, route53test.Request) *route53test.Fault {
		return &route53test.Fault{Code: "AccessDenied"}
	})
	web := s.create(loadBalancer("web", "web.one.example.org,web.two.example.org", ingress{IP: "192.0.2.1"}))
	r := s.start("-backend=route53", "-domain=example.org", "-zone-period=200ms")
	eventually(t, func(t *assert.CollectT) {
		assert.Contains(t, r.log(), "finding the zones failed")
		status, _ := r.get(t, r.cfg.healthAddr, "/healthz")
		assert.Equal(t, http.StatusOK, status, "the probes answer while the provider is down")
	})

	aws.Intercept(nil)
	s.awaitWarning(web, "RecordFailed", "web.two.example.org. A: out of scope")
	second := aws.CreateZone("two.example.org", nil)
	r.awaitSets("synced", 2)
	assert.Equal(t, []string{"web.one.example.org. 192.0.2.1"}, aws.addresses(first))
	assert.Equal(t, []string{"web.two.example.org. 192.0.2.1"}, aws.addresses(second))
	assert.Empty(t, aws.addresses(private))

	// The Service has not changed, and fails for a new reason.
	require.NoError(t, aws.DeleteZone(first))
	s.awaitWarning(web, "RecordFailed", "web.one.example.org. A: out of scope")
	again := aws.CreateZone("one.example.org", nil)
	eventually(t, func(t *assert.CollectT) { assert.NotEmpty(t, aws.addresses(again)) })
}

func testAZoneAppearsAtALiveName(t *testing.T, s *scene) {
	aws := startAWS(t)
	parent := aws.CreateZone("example.com", nil)
	aws.CreateZone("taken.example.com", nil)
	shop := s.createAt("shop", "192.0.2.1")
	r := s.start("-backend=route53", "-domain=example.com", "-zone-period=200ms")
	s.awaitWarning(s.createAt("taken", "192.0.2.9"), "NameNotAllowed", "-allow-apex")
	r.awaitSets("synced", 1)

	// The parent does not delegate the child yet, so it is still the one that answers.
	child := aws.CreateZone("shop.example.com", nil)
	eventually(t, func(t *assert.CollectT) { assert.Contains(t, r.log(), "id=route53:"+child) })
	s.setIngress(shop, ingress{IP: "192.0.2.2"})
	eventually(t, func(t *assert.CollectT) {
		assert.Equal(t, []string{"shop.example.com. 192.0.2.2"}, aws.addresses(parent))
		assert.Equal(t, []string{"shop.example.com. 192.0.2.2"}, aws.addresses(child))
	})
}

func testTwinZones(t *testing.T, s *scene) {
	aws := startAWS(t)
	parent, one, two := aws.CreateZone("example.com", nil), aws.CreateZone("dev.example.com", nil), aws.CreateZone("dev.example.com", nil)
	web := s.create(loadBalancer("web", "web.example.com,web.dev.example.com", ingress{IP: "192.0.2.1"}))
	r := s.start("-backend=route53", "-domain=example.com", "-zone-period=200ms")
	s.awaitWarning(web, "RecordFailed", "-zone name=ID")
	r.awaitSets("synced", 1)
	assert.Equal(t, []string{"web.example.com. 192.0.2.1"}, aws.addresses(parent))
	assert.Empty(t, append(aws.addresses(one), aws.addresses(two)...))

	require.NoError(t, aws.DeleteZone(one))
	eventually(t, func(t *assert.CollectT) {
		assert.Equal(t, []string{"web.dev.example.com. 192.0.2.1"}, aws.addresses(two))
	})
}

func testCloudDNS(t *testing.T, s *scene) {
	project := clouddnstest.New(&clouddnstest.Options{Token: "test"})
	server := httptest.NewServer(project)
	t.Cleanup(server.Close)
	t.Setenv(googleauth.TokenVariable, "test")
	t.Setenv(googleauth.EndpointVariable, server.URL+"/dns/v1/")
	com, org := project.CreateZone("example.com", nil), project.CreateZone("eu.example.org", nil)
	web := s.create(loadBalancer("web", "web.example.com,web.eu.example.org", ingress{IP: "192.0.2.1"}))
	s.start("-provider=clouddns", "-project="+clouddnstest.Project, "-domain=example.org").awaitSets("synced", 2)
	assert.Len(t, append(project.Sets(com), project.Sets(org)...), 4, "two sets and their markers")
	s.delete(web)
	eventually(t, func(t *assert.CollectT) { assert.Empty(t, append(project.Sets(com), project.Sets(org)...)) })
}
