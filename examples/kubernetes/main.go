// Command kubernetes is a controller that publishes annotated Services to
// Route 53 or to an RFC 2136 server. See README.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
)

// controllerName names the Lease, and the controller in its Events.
const controllerName = "dnsbatch"

func main() {
	// The default flag set brings controller-runtime's -kubeconfig.
	cfg, err := parseFlags(flag.CommandLine, os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	log := logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, nil))
	ctrl.SetLogger(log)
	klog.SetLogger(log)

	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), managerOptions(cfg))
	if err == nil {
		err = run(ctrl.SetupSignalHandler(), mgr, cfg, metrics.Registry)
	}
	if err != nil {
		log.Error(err, "exiting")
		os.Exit(1)
	}
}

func managerOptions(cfg config) ctrl.Options {
	return ctrl.Options{
		LeaderElection:          true,
		LeaderElectionID:        controllerName,
		LeaderElectionNamespace: cfg.leaseNamespace,
		// This is safe because the process ends when the manager does.
		LeaderElectionReleaseOnCancel: true,

		Cache:                  cache.Options{DefaultTransform: cache.TransformStripManagedFields()},
		Metrics:                metricsserver.Options{BindAddress: cfg.metricsAddr},
		HealthProbeBindAddress: cfg.healthAddr,
	}
}

// run adds the controller's parts to mgr, and runs them until ctx ends.
func run(ctx context.Context, mgr ctrl.Manager, cfg config, registry prometheus.Registerer) error {
	requests := newRequestMetrics(registry)
	zones, err := openZones(ctx, cfg, &provider.Options{OnRequest: requests.observe})
	if err != nil {
		return err
	}
	dns, err := reconcile.New(zones, changeset.Policy{Owner: cfg.owner}, &reconcile.Options{
		Logger: slog.New(logr.ToSlogHandler(mgr.GetLogger())),
	})
	if err != nil {
		return err
	}
	services := &controller{cache: mgr.GetCache(), events: mgr.GetEventRecorder(controllerName), dns: dns}
	err = errors.Join(
		// These run on the leader only.
		services.register(mgr),
		mgr.Add(dns),
		mgr.Add(manager.RunnableFunc(services.reportFailures)),
		mgr.Add(consentServer(dns, cfg.consentPort, mgr.GetLogger())),

		registry.Register(zoneMetrics{dns}),
		// The probes ignore DNS: a restart would not end an outage, and would cost
		// a listing of every zone. A standby is ready, or no rollout would finish.
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("ping", healthz.Ping),
	)
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// consentServer lets an operator release what the delete guard is holding. It
// listens on loopback, so from outside the Pod it takes the right to port-forward.
func consentServer(dns *reconcile.Reconciler, port int, log logr.Logger) *manager.Server {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /held-deletions", func(w http.ResponseWriter, _ *http.Request) {
		for _, key := range dns.Guarded() {
			fmt.Fprintln(w, key)
		}
	})
	mux.HandleFunc("POST /confirm-deletions", func(w http.ResponseWriter, _ *http.Request) {
		keys := dns.Guarded()
		dns.ConfirmDeletions(keys)
		held := len(keys)
		log.Info("an operator confirmed the held deletions", "sets", held)
		fmt.Fprintf(w, "record sets to be deleted: %d\n", held)
	})
	return &manager.Server{
		Name:                "confirm-deletions",
		OnlyServeWhenLeader: true,
		Server:              &http.Server{Addr: fmt.Sprintf("127.0.0.1:%d", port), Handler: mux, ReadHeaderTimeout: 10 * time.Second},
	}
}
