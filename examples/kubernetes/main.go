// Command kubernetes is a controller that publishes annotated Services to
// Route 53, Cloud DNS or an RFC 2136 server. See README.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/metrics"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
)

// controllerName names the Lease, the ledger's ConfigMap, and the controller in its Events.
const controllerName = "dnsbatch"

func main() {
	// The default flag set brings controller-runtime's -kubeconfig.
	cfg, err := parseFlags(flag.CommandLine, os.Args[1:])
	if err == nil && cfg.leaseNamespace == "" {
		cfg.leaseNamespace, err = podNamespace()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	log := logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, nil))
	ctrl.SetLogger(log)
	klog.SetLogger(log)

	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), managerOptions(cfg))
	if err == nil {
		err = run(ctrl.SetupSignalHandler(), mgr, cfg, ctrlmetrics.Registry)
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
	log := slog.New(logr.ToSlogHandler(mgr.GetLogger()))
	where, err := newAccount(ctx, cfg)
	if err != nil {
		return err
	}
	if cfg.policy.Owner == "" {
		if cfg.policy.Owner, err = clusterID(ctx, mgr.GetAPIReader()); err != nil {
			return err
		}
	}
	log.Info("marking records", "owner", cfg.policy.Owner)
	names := ledger{mgr.GetAPIReader(), mgr.GetClient(), client.ObjectKey{Namespace: cfg.leaseNamespace, Name: controllerName}, cfg.options.DryRun}
	// A replica without the right to it must not pass its probes, or a rollout would replace those that work.
	if _, err = names.read(ctx); err != nil {
		return err
	}
	cfg.options.Logger = log
	dns, err := reconcile.New(nil, cfg.policy, &cfg.options)
	if err != nil {
		return err
	}
	services := &controller{
		cache: mgr.GetCache(), events: eventWriter{mgr.GetEventRecorder(controllerName)}, dns: dns, rules: cfg.rules,
		ledger: names, loads: make(chan event.GenericEvent, 1), holders: newHolders(), waiting: map[string]bool{},
	}
	collector := metrics.New()
	collector.AddReconciler(dns)
	collector.AddLimiter(cfg.backend, where.limiter)
	zones := &zoneFollower{
		account: where, cfg: cfg, dns: dns, log: log, onChange: services.askForLoad,
		options: &provider.Options{OnRequest: collector.Observe},
	}
	err = errors.Join(
		// These run on the leader only.
		services.register(mgr),
		mgr.Add(zones),
		mgr.Add(dns),
		mgr.Add(manager.RunnableFunc(services.reportFailures)),
		mgr.Add(consentServer(dns, cfg.consentPort, log)),

		registry.Register(collector),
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
