package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// createAfter waits for the next second, as creation times have no finer unit.
func (s *scene) createAfter(older, svc *corev1.Service) *corev1.Service {
	eventually(s.t, func(t *assert.CollectT) { assert.Greater(t, time.Now().Unix(), older.CreationTimestamp.Unix()) })
	return s.create(svc)
}

func testTheOldestHasTheName(_ *testing.T, s *scene) {
	prod, dev := s.inNewNamespace("prod-"), s.inNewNamespace("dev-")
	web := prod.createAt("web", "192.0.2.1")
	r := s.start()
	s.awaitRecords("web A 192.0.2.1")
	rival := dev.createAfter(web, loadBalancer("web", "web.example.com,own.example.com", ingress{IP: "192.0.2.66"}, ingress{IP: "2001:db8::66"}))
	dev.awaitWarning(rival, "NameTaken", "belongs to the Service "+prod.namespace+"/web")
	s.awaitRecords("web A 192.0.2.1", "own A 192.0.2.66", "own AAAA 2001:db8::66")

	// The holder keeps the name while its annotation is malformed, and while it has no address.
	prod.annotate(web, hostnameAnnotation, "web..example.com")
	prod.awaitWarning(web, "InvalidService", "is not a host name")
	dev.setIngress(rival, ingress{IP: "192.0.2.67"})
	s.awaitRecords("web A 192.0.2.1", "own A 192.0.2.67")
	r.stop()
	prod.annotate(web, hostnameAnnotation, "web.example.com api.example.com")
	dev.setIngress(rival, ingress{IP: "192.0.2.69"})
	r = s.start()
	s.awaitRecords("web A 192.0.2.1", "own A 192.0.2.69")
	r.stop()
	prod.annotate(web, hostnameAnnotation, "web.example.com")
	prod.setIngress(web)
	dev.setIngress(rival, ingress{IP: "192.0.2.68"})
	s.start()
	s.awaitRecords("web A 192.0.2.1", "own A 192.0.2.68")

	prod.delete(web)
	s.awaitRecords("web A 192.0.2.68", "own A 192.0.2.68")
}

func (s *scene) ledger() *corev1.ConfigMap {
	var saved corev1.ConfigMap
	require.NoError(s.t, s.admin.Get(s.t.Context(), client.ObjectKey{Namespace: s.deployment.Namespace, Name: controllerName}, &saved))
	return &saved
}

func testALiveNameStays(t *testing.T, s *scene) {
	prod, dev := s.inNewNamespace("prod-"), s.inNewNamespace("dev-")
	older := dev.createAt("own", "192.0.2.66")
	web := prod.createAfter(older, loadBalancer("web", "web.example.com,api.example.com", ingress{IP: "192.0.2.1"}))
	r := s.start("-max-names=3")
	s.awaitRecords("web A 192.0.2.1", "api A 192.0.2.1", "own A 192.0.2.66")
	dev.annotate(older, hostnameAnnotation, "own.example.com,web.example.com")
	dev.awaitWarning(older, "NameTaken", "web.example.com. belongs to the Service "+prod.namespace+"/web")

	// Nor do the Service's own new names push it over the limit.
	prod.annotate(web, hostnameAnnotation, "a.example.com,b.example.com,web.example.com,api.example.com")
	s.awaitRecords("a A 192.0.2.1", "web A 192.0.2.1", "api A 192.0.2.1", "own A 192.0.2.66")
	prod.annotate(web, hostnameAnnotation, "web.example.com,api.example.com")
	s.awaitRecords("web A 192.0.2.1", "api A 192.0.2.1", "own A 192.0.2.66")

	// While the controller is down, the rival asks for more and the addresses change.
	r.stop()
	dev.annotate(older, hostnameAnnotation, "own.example.com,web.example.com,api.example.com")
	prod.setIngress(web, ingress{IP: "192.0.2.2"})
	r = s.start()
	s.awaitRecords("web A 192.0.2.2", "api A 192.0.2.2", "own A 192.0.2.66")

	r.stop()
	prod.annotate(web, hostnameAnnotation, "?")
	dev.setIngress(older, ingress{IP: "192.0.2.67"})
	s.start()
	s.awaitRecords("web A 192.0.2.2", "api A 192.0.2.2", "own A 192.0.2.67")

	prod.annotate(web, hostnameAnnotation, "web.example.com")
	s.awaitRecords("web A 192.0.2.2", "api A 192.0.2.67", "own A 192.0.2.67")
	prod.delete(web)
	s.awaitRecords("web A 192.0.2.67", "api A 192.0.2.67", "own A 192.0.2.67")
	assert.NotContains(t, s.ledger().Data[ledgerKey], prod.namespace)
}

func testASharedNameStays(_ *testing.T, s *scene) {
	other := s.inNewNamespace("other-")
	older := other.createAt("own", "192.0.2.66")
	blue := s.createAfter(older, loadBalancer("blue", "web.example.com", ingress{IP: "192.0.2.1"}))
	s.create(loadBalancer("green", "web.example.com", ingress{IP: "192.0.2.2"}))
	s.start("-merge")
	s.awaitRecords("web A 192.0.2.1", "web A 192.0.2.2", "own A 192.0.2.66")
	other.annotate(older, hostnameAnnotation, "own.example.com,web.example.com")
	other.awaitWarning(older, "NameTaken", "web.example.com.")
	s.delete(blue)
	s.awaitRecords("web A 192.0.2.2", "own A 192.0.2.66")
}

func testANameWaitsForTheLedger(t *testing.T, s *scene) {
	web, old := s.createAt("web", "192.0.2.1"), s.createAt("old", "192.0.2.3")
	s.start()
	s.awaitRecords("web A 192.0.2.1", "old A 192.0.2.3")
	frozen := s.ledger()
	frozen.Immutable = new(true)
	s.update(frozen)

	api := s.createAt("api", "192.0.2.9")
	s.awaitWarning(api, "RecordFailed", "ConfigMap")
	s.setIngress(web, ingress{IP: "192.0.2.2"})
	s.delete(old)
	s.awaitRecords("web A 192.0.2.2")

	s.delete(frozen)
	s.awaitRecords("web A 192.0.2.2", "api A 192.0.2.9")
	assert.Contains(t, s.ledger().Data[ledgerKey], "web.example.com.")
}

func testNamesThatAreNotAllowed(_ *testing.T, s *scene) {
	stranger := s.inNewNamespace("stranger-")
	s.start("-allow="+s.namespace+"=example.com", "-max-names=2")
	names := "example.com,*.example.com,web.example.org,a.example.com,b.example.com,c.example.com"
	web := s.create(loadBalancer("web", names, ingress{IP: "192.0.2.1"}))
	for _, note := range []string{"-allow-apex", "-allow-wildcards", "web.example.org.: no -allow", "at most 2 names"} {
		s.awaitWarning(web, "NameNotAllowed", note)
	}
	stranger.awaitWarning(stranger.createAt("theirs", "192.0.2.2"), "NameNotAllowed", stranger.namespace)

	internal := loadBalancer("internal", "internal.example.com")
	internal.Spec.Type = corev1.ServiceTypeClusterIP
	s.awaitWarning(s.create(internal), "InvalidService", "type ClusterIP has no address")
	s.awaitRecords("a A 192.0.2.1", "b A 192.0.2.1")
}

func testMerging(_ *testing.T, s *scene) {
	other := s.inNewNamespace("other-")
	blue := s.create(loadBalancer("blue", "web.example.com", ingress{IP: "192.0.2.1"}))
	green := s.create(loadBalancer("green", "web.example.com", ingress{IP: "192.0.2.2"}))
	theirs := other.createAfter(green, loadBalancer("web", "web.example.com", ingress{IP: "192.0.2.3"}))
	r := s.start("-merge")
	other.awaitWarning(theirs, "NameTaken", "web.example.com.")
	s.awaitRecords("web A 192.0.2.1", "web A 192.0.2.2")
	s.delete(blue)
	s.awaitRecords("web A 192.0.2.2")

	r.stop()
	s.start("-merge", "-merge-across-namespaces")
	s.awaitRecords("web A 192.0.2.2", "web A 192.0.2.3")
}

func testMigration(t *testing.T, s *scene) {
	a, _, _ := s.publishThree()
	for _, line := range []string{"old 60 A 192.0.2.4", `txt-a-old 300 TXT "heritage=external-dns,external-dns/owner=default"`} {
		require.NoError(t, s.bind.Add(t.Context(), line))
	}
	s.createAt("old", "192.0.2.5")
	before, held := s.zone(t), s.ledger().Data
	flags := []string{"-owner=green", "-adopt-from=" + s.clusterID(), "-adopt-external-dns=default", "-txt-prefix=txt-"}

	r := s.start(append(flags, "-dry-run")...)
	r.awaitSets("failed", 4)
	assert.Equal(t, 3, strings.Count(r.log(), "adopted from"))
	assert.Contains(t, r.log(), "- txt-a-old.example.com.")
	assert.Zero(t, r.writes())
	r.stop()
	assert.Equal(t, before, s.zone(t))
	assert.Equal(t, held, s.ledger().Data)

	r = s.start(append(flags, "-no-delete")...)
	r.awaitSets("synced", 4)
	s.delete(a)
	r.awaitSets("kept", 1)
	s.awaitRecords("a A 192.0.2.1", "b A 192.0.2.2", "c A 192.0.2.3", "old A 192.0.2.5")
}
