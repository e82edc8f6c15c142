package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	awsroute53 "github.com/aws/aws-sdk-go-v2/service/route53"

	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/rfc2136"
	"github.com/dnsbatch/dnsbatch/route53"
)

// config holds the flags. No secret is a flag, as anyone who can see the Pod
// can see those.
type config struct {
	owner, backend  string
	zones           []string
	server, keyFile string

	leaseNamespace          string
	metricsAddr, healthAddr string
	consentPort             int
}

func parseFlags(flags *flag.FlagSet, args []string) (config, error) {
	var cfg config
	flags.StringVar(&cfg.owner, "owner", "", "the `ID` that marks this cluster's records; no other writer may use it (required)")
	flags.StringVar(&cfg.backend, "backend", "", "route53 or rfc2136 (required)")
	flags.Func("zone", "a zone's `name`, or name=ID to pick a Route 53 hosted zone; repeat for more (required)", func(zone string) error {
		cfg.zones = append(cfg.zones, zone)
		return nil
	})
	flags.StringVar(&cfg.server, "server", "", "rfc2136: the primary's `host[:port]`")
	flags.StringVar(&cfg.keyFile, "tsig-key-file", "", "rfc2136: the `file` with the TSIG key, as tsig-keygen prints it")
	flags.StringVar(&cfg.leaseNamespace, "lease-namespace", "", "the `namespace` of the leader's Lease (default: the Pod's)")
	flags.StringVar(&cfg.metricsAddr, "metrics-addr", ":8080", "the `address` of /metrics")
	flags.StringVar(&cfg.healthAddr, "health-addr", ":8081", "the `address` of /healthz and /readyz")
	flags.IntVar(&cfg.consentPort, "consent-port", 8082, "the loopback `port` of /confirm-deletions")
	if err := flags.Parse(args); err != nil {
		return cfg, err
	}
	switch {
	case flags.NArg() > 0:
		return cfg, errors.New("only flags are accepted: repeat -zone for each zone")
	case cfg.owner == "" || len(cfg.zones) == 0:
		return cfg, errors.New("-owner and -zone are required")
	case cfg.backend != "route53" && cfg.backend != "rfc2136":
		return cfg, errors.New("-backend must be route53 or rfc2136")
	case cfg.backend == "rfc2136" && (cfg.server == "" || cfg.keyFile == ""):
		return cfg, errors.New("-backend=rfc2136 needs -server and -tsig-key-file")
	}
	return cfg, nil
}

// openZones returns a client for each zone. They share one limiter, as they
// draw on one account or server.
func openZones(ctx context.Context, cfg config, options *provider.Options) ([]*provider.Client, error) {
	open, limiter := openRFC2136, rfc2136.NewLimiter()
	if cfg.backend == "route53" {
		open, limiter = openRoute53, route53.NewLimiter()
	}
	var clients []*provider.Client
	for _, zone := range cfg.zones {
		backend, err := open(ctx, cfg, zone, limiter)
		if err != nil {
			return nil, fmt.Errorf("zone %s: %w", zone, err)
		}
		client, err := provider.NewClient(backend, limiter, options)
		if err != nil {
			return nil, err
		}
		clients = append(clients, client)
	}
	return clients, nil
}

func openRoute53(ctx context.Context, _ config, zone string, limiter *provider.Limiter) (provider.Backend, error) {
	// Route 53 is global, but the SDK wants a region to pick the partition.
	aws, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithDefaultRegion("us-east-1"))
	if err != nil {
		return nil, err
	}
	name, id, _ := strings.Cut(zone, "=")
	return route53.Open(ctx, awsroute53.NewFromConfig(aws), name, &route53.Options{ZoneID: id, Limiter: limiter})
}

func openRFC2136(_ context.Context, cfg config, zone string, _ *provider.Limiter) (provider.Backend, error) {
	text, err := os.ReadFile(cfg.keyFile)
	if err != nil {
		return nil, err
	}
	key, err := rfc2136.ParseKey(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cfg.keyFile, err)
	}
	return rfc2136.New(cfg.server, zone, &rfc2136.Options{Key: key})
}
