// Webhook is a provider for an unmodified external-dns, on Route 53, Cloud DNS or a server that
// takes RFC 2136 updates. Run "webhook --help", or see docs/reference/webhook.md.
//
// On each pass external-dns gets the records (zone.go), has the ones that it wants
// adjusted (adjust.go), and posts the difference. That is sorted into units, each a
// record with its registry TXT (units.go), which a job writes (job.go).
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/examples/internal/target"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/metrics"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills
	if err := run(ctx, os.Args[1:], os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	o, err := parseArgs(args)
	if err != nil {
		return err
	}
	if o.help {
		_, err = io.WriteString(stdout, help)
		return err
	}
	o.where.FitInMemory()
	where, err := target.New(o.where)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	log := slog.New(slog.NewTextHandler(stderr, nil))
	collector := metrics.New()
	collector.AddLimiter(o.where.Provider, where.Limiter())
	w := startWebhook(ctx, o, log, func(ctx context.Context, zone changeset.Name) (*provider.Client, error) {
		return where.Connect(ctx, zone, &provider.Options{OnRequest: collector.Observe})
	})
	defer w.running.Wait()
	defer stop()

	ended := make(chan error, 2)
	go func() { ended <- serve(ctx, o.listen, w.routes(), log.With("for", "external-dns")) }()
	if o.healthListen == "" {
		return <-ended
	}
	go func() {
		ended <- serve(ctx, o.healthListen, healthRoutes(collector), log.With("for", "probes and metrics"))
	}()
	err = <-ended
	stop()
	return errors.Join(err, <-ended)
}

// serve returns nil once ctx has ended and the requests in progress have their answers.
func serve(ctx context.Context, address string, handler http.Handler, log *slog.Logger) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	log.Info("listening", "address", listener.Addr().String())
	server := &http.Server{Handler: handler, ReadTimeout: time.Minute}
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	select {
	case err = <-ended:
		return err
	case <-ctx.Done():
		patience, cancel := context.WithTimeout(context.Background(), 2*grace)
		defer cancel()
		return server.Shutdown(patience)
	}
}

// healthRoutes has a probe that ignores the provider, as a restart would not end its outage.
func healthRoutes(collector *metrics.Collector) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	return mux
}
