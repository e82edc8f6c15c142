package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, 30*time.Second, 50*time.Millisecond)
}

// A scene is one test's namespace and BIND.
type scene struct {
	*cluster
	t         *testing.T
	namespace string
	bind      *rfc2136test.Server
	keyFile   string
}

func (c *cluster) newScene(t *testing.T) *scene {
	bind, err := rfc2136test.Start(t.Context(), rfc2136test.BIND, nil)
	if errors.Is(err, rfc2136test.ErrNotInstalled) {
		missingTool(t, err.Error())
	}
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, bind.Close()) })
	keyFile := filepath.Join(t.TempDir(), "tsig.key")
	require.NoError(t, os.WriteFile(keyFile, []byte(bind.Key()), 0o600))

	return (&scene{c, t, "", bind, keyFile}).inNewNamespace("test-")
}

func (s *scene) inNewNamespace(prefix string) *scene {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: prefix}}
	require.NoError(s.t, s.admin.Create(s.t.Context(), namespace))
	s.t.Cleanup(func() {
		assert.NoError(s.t, s.admin.DeleteAllOf(context.Background(), &corev1.Service{}, client.InNamespace(namespace.Name)))
	})
	return &scene{s.cluster, s.t, namespace.Name, s.bind, s.keyFile}
}

// create also plays the cloud's part, which is to fill in the status.
func (s *scene) create(svc *corev1.Service) *corev1.Service {
	addresses := svc.Status.LoadBalancer.Ingress
	svc.Namespace = s.namespace
	require.NoError(s.t, s.admin.Create(s.t.Context(), svc))
	s.setIngress(svc, addresses...)
	return svc
}

// createAt creates a load balancer for name.example.com.
func (s *scene) createAt(name, ip string) *corev1.Service {
	return s.create(loadBalancer(name, name+".example.com", ingress{IP: ip}))
}

func (s *scene) setIngress(svc *corev1.Service, addresses ...ingress) {
	svc.Status.LoadBalancer.Ingress = addresses
	require.NoError(s.t, s.admin.Status().Update(s.t.Context(), svc))
}

func (s *scene) annotate(svc *corev1.Service, key, value string) {
	svc.Annotations[key] = value
	s.update(svc)
}

func (s *scene) update(object client.Object) {
	require.NoError(s.t, s.admin.Update(s.t.Context(), object))
}

func (s *scene) delete(object client.Object) {
	require.NoError(s.t, s.admin.Delete(s.t.Context(), object))
}

// zone returns all that BIND has, the SOA with its serial included.
func (s *scene) zone(t require.TestingT) []string {
	lines, err := s.bind.Records(s.t.Context())
	require.NoError(t, err)
	return lines
}

// awaitRecords waits until BIND has exactly these records, and a marker for each set.
func (s *scene) awaitRecords(records ...string) {
	s.t.Helper()
	want, err := rfc2136test.Normalize(s.bind.Zone(), "$TTL 60\n"+strings.Join(records, "\n"))
	require.NoError(s.t, err)
	eventually(s.t, func(t *assert.CollectT) {
		var got []string
		sets, markers := map[string]bool{}, map[string]bool{}
		for _, line := range s.zone(t) {
			switch fields := strings.Fields(line); {
			case strings.Contains(fields[0], "._dnsbatch."):
				markers[fields[0]] = true
			case fields[3] != "SOA" && fields[3] != "NS":
				got, sets[fields[0]+fields[3]] = append(got, line), true
			}
		}
		assert.ElementsMatch(t, want, got)
		assert.Len(t, sets, len(markers))
	})
}

func (s *scene) awaitWarning(svc *corev1.Service, reason, note string) {
	s.t.Helper()
	eventually(s.t, func(t *assert.CollectT) {
		var list eventsv1.EventList
		require.NoError(t, s.admin.List(s.t.Context(), &list, client.InNamespace(s.namespace)))
		var notes []string
		for _, e := range list.Items {
			if e.Regarding.UID == svc.UID && e.Type == corev1.EventTypeWarning && e.Reason == reason {
				notes = append(notes, e.Note)
			}
		}
		assert.Contains(t, strings.Join(notes, "\n"), note)
	})
}

// A replica is one run of the controller.
type replica struct {
	t       *testing.T
	cfg     config
	logFile string
	stop    func()
}

// start runs the controller with the Deployment's arguments and rights. Later
// flags win, so that every address is a loopback one.
func (s *scene) start(args ...string) *replica {
	t := s.t
	cfg, err := parse(slices.Concat(s.deployment.Spec.Template.Spec.Containers[0].Args, []string{
		"-server=" + s.bind.Addr(), "-tsig-key-file=" + s.keyFile, "-lease-namespace=" + s.deployment.Namespace,
		"-metrics-addr=" + freeAddr(t), "-health-addr=" + freeAddr(t), "-consent-port=" + port(freeAddr(t)),
	}, args)...)
	require.NoError(t, err)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)

	options := managerOptions(cfg)
	options.Logger = logr.FromSlogHandler(slog.NewTextHandler(log, nil))
	options.RetryPeriod = new(200 * time.Millisecond)
	options.Controller.SkipNameValidation = new(true) // replicas share this process
	mgr, err := ctrl.NewManager(s.asController, options)
	require.NoError(t, err)

	// They share its registry too, so a label tells them apart; any unique value will do.
	r := &replica{t: t, cfg: cfg, logFile: log.Name()}
	registry := prometheus.WrapRegistererWith(prometheus.Labels{"replica": r.logFile}, metrics.Registry)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- run(ctx, mgr, cfg, registry) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(t, <-done)
		assert.NoError(t, log.Close())
		assert.NotContains(t, r.log(), "forbidden")
		if t.Failed() {
			t.Log(r.log())
		}
	})
	t.Cleanup(r.stop)
	return r
}

func (r *replica) log() string {
	text, err := os.ReadFile(r.logFile)
	require.NoError(r.t, err)
	return string(text)
}

func (r *replica) get(t require.TestingT, addr, path string) (status int, body string) {
	return r.send(t, http.MethodGet, addr, path, "")
}

func (r *replica) send(t require.TestingT, method, addr, path, content string, alter ...func(*http.Request)) (status int, body string) {
	request, err := http.NewRequestWithContext(r.t.Context(), method, "http://"+addr+path, strings.NewReader(content))
	require.NoError(t, err)
	for _, change := range alter {
		change(request)
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	text, err := io.ReadAll(response.Body)
	require.NoError(t, errors.Join(err, response.Body.Close()))
	return response.StatusCode, string(text)
}

func (r *replica) consent(t require.TestingT, method, reviewed string, alter ...func(*http.Request)) (status int, body string) {
	return r.send(t, method, fmt.Sprintf("127.0.0.1:%d", r.cfg.consentPort), "/confirm-deletions", reviewed, alter...)
}

// metric scrapes the replica, and sums the series of name that have label.
func (r *replica) metric(t require.TestingT, name, label string) int {
	_, body := r.get(t, r.cfg.metricsAddr, "/metrics")
	sum := 0.0
	for line := range strings.SplitSeq(body, "\n") {
		series, value, _ := strings.Cut(line, "} ")
		if strings.HasPrefix(series, name+"{") && strings.Contains(series, strconv.Quote(r.logFile)) && strings.Contains(series, label) {
			n, err := strconv.ParseFloat(value, 64)
			require.NoError(t, err)
			sum += n
		}
	}
	return int(sum)
}

func (r *replica) writes() int { return r.metric(r.t, "dnsbatch_requests_total", `kind="write"`) }

func (r *replica) awaitSets(state string, n int) {
	r.t.Helper()
	eventually(r.t, func(t *assert.CollectT) {
		assert.Equal(t, n, r.metric(t, "dnsbatch_record_sets", "state="+strconv.Quote(state)))
	})
}
