package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The tests share one API server and one Lease, so they run in turn.
func TestController(t *testing.T) {
	c := startCluster(t)
	for _, tt := range []struct {
		name string
		run  func(*testing.T, *scene)
	}{
		{"manifests", testManifests},
		{"load balancer", testLoadBalancer},
		{"headless", testHeadless},
		{"failed record", testFailedRecord},
		{"restart", testRestart},
		{"one deleted while down", testOneDeletedWhileDown},
		{"all deleted while down", testAllDeletedWhileDown},
		{"records are kept", testRecordsAreKept},
		{"failover", testFailover},
		{"two zones on Route 53", testRoute53},
		{"two zones on Cloud DNS", testCloudDNS},
		{"zones that come and go", testZonesComeAndGo},
		{"a zone appears at a live name", testAZoneAppearsAtALiveName},
		{"twin zones", testTwinZones},
		{"the default owner", testTheDefaultOwner},
		{"two clusters share a name", testTwoClustersShareAName},
		{"the oldest has the name", testTheOldestHasTheName},
		{"a live name stays", testALiveNameStays},
		{"a shared name stays", testASharedNameStays},
		{"a name waits for the ledger", testANameWaitsForTheLedger},
		{"names that are not allowed", testNamesThatAreNotAllowed},
		{"merging", testMerging},
		{"a migration", testMigration},
	} {
		t.Run(tt.name, func(t *testing.T) { tt.run(t, c.newScene(t)) })
	}
}

func testManifests(t *testing.T, s *scene) {
	// Pod Security judges only Pods, and nothing here makes them from a Deployment.
	spec := s.deployment.Spec.Template.Spec
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.deployment.Namespace, Name: "pod"}, Spec: spec}
	require.NoError(t, s.admin.Create(t.Context(), pod, client.DryRunAll))

	controller, err := client.New(s.asController, client.Options{})
	require.NoError(t, err)
	for _, tt := range []struct {
		action  authorizationv1.ResourceAttributes
		allowed bool
	}{
		{authorizationv1.ResourceAttributes{Verb: "list", Resource: "services"}, true},
		{authorizationv1.ResourceAttributes{Verb: "patch", Resource: "services"}, false},
		{authorizationv1.ResourceAttributes{Verb: "get", Resource: "secrets", Namespace: "dnsbatch"}, false},
		{authorizationv1.ResourceAttributes{Verb: "update", Group: "coordination.k8s.io", Resource: "leases", Namespace: "dnsbatch", Name: "other"}, false},
		{authorizationv1.ResourceAttributes{Verb: "patch", Resource: "configmaps", Namespace: "dnsbatch", Name: "dnsbatch"}, true},
		{authorizationv1.ResourceAttributes{Verb: "create", Resource: "configmaps", Namespace: "dnsbatch", Name: "other"}, false},
		{authorizationv1.ResourceAttributes{Verb: "get", Resource: "namespaces", Name: "default"}, false},
	} {
		eventually(t, func(c *assert.CollectT) {
			review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &tt.action}}
			require.NoError(c, controller.Create(t.Context(), review))
			assert.Equal(c, tt.allowed, review.Status.Allowed, tt.action.String())
		})
	}
}

func (s *scene) clusterID() string {
	var system corev1.Namespace
	require.NoError(s.t, s.admin.Get(s.t.Context(), client.ObjectKey{Name: metav1.NamespaceSystem}, &system))
	return string(system.UID)
}

func testTheDefaultOwner(t *testing.T, s *scene) {
	theirs := s.createAt("theirs", "192.0.2.1")
	named := s.start("-owner=my-cluster")
	s.awaitRecords("theirs A 192.0.2.1")
	named.stop()
	assert.Contains(t, strings.Join(s.zone(t), "\n"), "owner=my-cluster name=theirs.example.com.")

	// To the manifest as it is, those are another cluster's records.
	s.setIngress(theirs, ingress{IP: "192.0.2.66"})
	s.createAt("web", "192.0.2.2")
	s.start()
	s.awaitWarning(theirs, "RecordFailed", "my-cluster")
	s.awaitRecords("theirs A 192.0.2.1", "web A 192.0.2.2")
	assert.Contains(t, strings.Join(s.zone(t), "\n"), "owner="+s.clusterID()+" name=web.example.com.")
}

func testTwoClustersShareAName(t *testing.T, blue *scene) {
	green := (&scene{startCluster(t), t, "", blue.bind, blue.keyFile}).inNewNamespace("test-")
	blue.createAt("web", "192.0.2.1")
	web := green.createAt("web", "192.0.2.2")
	stays := blue.start("-share")
	green.start("-share")
	blue.awaitRecords("web A 192.0.2.1", "web A 192.0.2.2")

	// With the other cluster stopped, nothing could put its address back.
	stays.stop()
	green.setIngress(web, ingress{IP: "192.0.2.1"}, ingress{IP: "192.0.2.3"})
	blue.awaitRecords("web A 192.0.2.1", "web A 192.0.2.3")
	green.delete(web)
	blue.awaitRecords("web A 192.0.2.1")
	assert.NotContains(t, strings.Join(blue.zone(t), "\n"), green.clusterID())
}

func testLoadBalancer(t *testing.T, s *scene) {
	r := s.start("-allow-wildcards")
	web := s.createAt("web", "192.0.2.1")
	s.awaitRecords("web A 192.0.2.1")
	s.setIngress(web, ingress{IP: "192.0.2.2"}, ingress{IP: "2001:db8::2"})
	s.awaitRecords("web A 192.0.2.2", "web AAAA 2001:db8::2")
	s.setIngress(web, ingress{Hostname: "lb.example.net"})
	s.awaitRecords("web CNAME lb.example.net.")
	web.Annotations[ttlAnnotation] = "30"
	s.annotate(web, hostnameAnnotation, "www.example.com,*.example.com")
	s.awaitRecords("www 30 CNAME lb.example.net.", "* 30 CNAME lb.example.net.")

	// The last Service's records go too, with no word from the guard.
	clear(web.Annotations)
	s.update(web)
	s.awaitRecords()
	api := s.createAt("api", "192.0.2.3")
	s.awaitRecords("api A 192.0.2.3")
	s.delete(api)
	s.awaitRecords()
	assert.Positive(t, r.writes())
}

func testHeadless(t *testing.T, s *scene) {
	s.start()
	s.create(headless("db", "db.example.com"))
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Namespace: s.namespace, Name: "db-1", Labels: map[string]string{discoveryv1.LabelServiceName: "db"}},
		AddressType: discoveryv1.AddressTypeIPv4,
		Endpoints:   []discoveryv1.Endpoint{endpoint("192.0.2.1", new(true)), endpoint("192.0.2.2", new(false))},
	}
	require.NoError(t, s.admin.Create(t.Context(), slice))
	s.awaitRecords("db A 192.0.2.1")
	slice.Endpoints[1].Conditions.Ready = new(true)
	s.update(slice)
	s.awaitRecords("db A 192.0.2.1", "db A 192.0.2.2")
	slice.Endpoints = nil
	s.update(slice)
	s.awaitRecords()
}

func testFailedRecord(t *testing.T, s *scene) {
	require.NoError(t, s.bind.Add(t.Context(), "taken 60 A 198.51.100.1"))
	r := s.start("-max-names=50")
	taken := s.createAt("taken", "192.0.2.1")
	s.createAt("web", "192.0.2.2")
	s.awaitWarning(taken, "RecordFailed", "taken.example.com.")
	r.awaitSets("failed", 1)
	r.awaitSets("synced", 1)
	assert.Subset(t, s.zone(t), []string{"taken.example.com. 60 IN A 198.51.100.1", "web.example.com. 60 IN A 192.0.2.2"})

	// So many failures make more text than an Event may hold.
	var names []string
	for i := range 50 {
		names = append(names, fmt.Sprintf("host-%02d.example.org", i))
	}
	elsewhere := s.create(loadBalancer("elsewhere", strings.Join(names, ","), ingress{IP: "192.0.2.3"}))
	s.awaitWarning(elsewhere, "RecordFailed", "host-00.example.org.")
}

// publishThree leaves a, b and c in BIND, and the controller down.
func (s *scene) publishThree() (a, b, c *corev1.Service) {
	a, b, c = s.createAt("a", "192.0.2.1"), s.createAt("b", "192.0.2.2"), s.createAt("c", "192.0.2.3")
	r := s.start()
	s.awaitRecords("a A 192.0.2.1", "b A 192.0.2.2", "c A 192.0.2.3")
	r.stop()
	return a, b, c
}

func testRestart(t *testing.T, s *scene) {
	const services = 40
	for i := range services {
		s.createAt(fmt.Sprintf("web-%d", i), "192.0.2.1")
	}
	first := s.start()
	first.awaitSets("synced", services)
	assert.Equal(t, 1, first.writes(), "the first load is one batch")
	first.stop()
	before := s.zone(t)

	second := s.start()
	second.awaitSets("synced", services)
	assert.Zero(t, second.writes())
	assert.Equal(t, 1, second.metric(t, "dnsbatch_requests_total", `kind="read"`))
	assert.Positive(t, second.metric(t, "dnsbatch_last_sync_timestamp_seconds", ""))
	assert.NotContains(t, second.log(), "holding deletions")
	assert.Equal(t, before, s.zone(t))
}

func testOneDeletedWhileDown(_ *testing.T, s *scene) {
	_, b, _ := s.publishThree()
	s.delete(b)
	s.start()
	s.awaitRecords("a A 192.0.2.1", "c A 192.0.2.3")
}

func testAllDeletedWhileDown(t *testing.T, s *scene) {
	a, b, c := s.publishThree()
	before := s.zone(t)
	s.delete(a)
	s.delete(b)
	s.delete(c)

	r := s.start()
	r.awaitSets("guarded", 3)
	assert.Contains(t, r.log(), `level=WARN msg="holding deletions`)
	eventually(t, func(t *assert.CollectT) {
		status, _ := r.consent(t, http.MethodGet, "")
		assert.Equal(t, http.StatusMethodNotAllowed, status)
	})
	assert.Zero(t, r.writes())
	assert.Equal(t, before, s.zone(t))

	_, held := r.get(t, fmt.Sprintf("127.0.0.1:%d", r.cfg.consentPort), "/held-deletions")
	assert.Equal(t, "a.example.com. A\nb.example.com. A\nc.example.com. A\n", held)
	for _, body := range []string{"", "a.example.com. A\nz.example.com. A\n"} {
		status, _ := r.consent(t, http.MethodPost, body)
		assert.Equal(t, http.StatusBadRequest, status)
	}
	for _, fromAPage := range []func(*http.Request){
		func(request *http.Request) { request.Header.Set("Origin", "https://other.example") },
		func(request *http.Request) { request.Host = "other.example" },
	} {
		status, _ := r.consent(t, http.MethodPost, held, fromAPage)
		assert.Equal(t, http.StatusForbidden, status)
	}
	_, answer := r.consent(t, http.MethodPost, "a.example.com. A\r\nb.example.com. A\r\n")
	assert.Equal(t, "record sets to be deleted: 2\n", answer)
	s.awaitRecords("c A 192.0.2.3")
	r.awaitSets("guarded", 1)
	r.consent(t, http.MethodPost, "c.example.com. A")
	s.awaitRecords()
	r.awaitSets("guarded", 0)
}

func testRecordsAreKept(t *testing.T, s *scene) {
	badName, badTTL, pending := s.publishThree()
	kept := []string{"a A 192.0.2.1", "b A 192.0.2.2", "c A 192.0.2.3"}
	// A write that comes later shows that the earlier changes have had their turn.
	assertKept := func(r *replica, ip string) {
		witness := s.createAt("witness", ip)
		s.awaitRecords(append([]string{"witness A " + ip}, kept...)...)
		s.delete(witness)
		s.awaitRecords(kept...)
		assert.NotContains(t, r.log(), "holding deletions", "the guard must not be what saves them")
	}

	r := s.start()
	r.awaitSets("synced", 3)
	s.setIngress(pending)
	s.annotate(badName, hostnameAnnotation, "a..example.com")
	s.annotate(badTTL, ttlAnnotation, "soon")
	s.awaitWarning(badName, "InvalidService", "is not a host name")
	s.awaitWarning(badTTL, "InvalidService", "is not a number of seconds")
	assertKept(r, "192.0.2.8")

	// After a restart the reconciler has no earlier sets to go by.
	r.stop()
	r = s.start()
	assertKept(r, "192.0.2.9")
	s.annotate(pending, hostnameAnnotation, "")
	s.awaitWarning(pending, "InvalidService", "is not a host name")
	assertKept(r, "192.0.2.10")

	s.annotate(badName, hostnameAnnotation, "renamed.example.com")
	s.delete(badTTL)
	s.awaitRecords("renamed A 192.0.2.1", "c A 192.0.2.3")
}

func testFailover(t *testing.T, s *scene) {
	web := s.createAt("web", "192.0.2.1")
	leader := s.start()
	s.awaitRecords("web A 192.0.2.1")
	standby := s.start()
	container := s.deployment.Spec.Template.Spec.Containers[0]
	for _, r := range []*replica{leader, standby} {
		for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe} {
			eventually(t, func(t *assert.CollectT) {
				status, _ := r.get(t, r.cfg.healthAddr, probe.HTTPGet.Path)
				assert.Equal(t, http.StatusOK, status)
			})
		}
	}
	s.setIngress(web, ingress{IP: "192.0.2.2"})
	s.awaitRecords("web A 192.0.2.2")
	assert.Zero(t, standby.metric(t, "dnsbatch_requests_total", ""))

	leader.stop()
	s.setIngress(web, ingress{IP: "192.0.2.3"})
	s.awaitRecords("web A 192.0.2.3")
	eventually(t, func(c *assert.CollectT) {
		var events corev1.EventList
		require.NoError(c, s.admin.List(t.Context(), &events, client.InNamespace(s.deployment.Namespace), client.MatchingFields{"reason": "LeaderElection"}))
		assert.NotEmpty(c, events.Items)
	})
}
