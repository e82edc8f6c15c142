package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/config"
	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/smithy-go/logging"
	"golang.org/x/time/rate"

	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/rfc2136"
	"github.com/dnsbatch/dnsbatch/route53"
)

// A target is the zone to work on. Making one checks its settings and sends
// nothing, so that every local fault can be found before the first request.
type target struct {
	limiter *provider.Limiter
	open    func(context.Context) (provider.Backend, error)
}

func newTarget(o *options) (target, error) {
	if o.provider == providerRoute53 {
		limiter := withRate(route53.NewLimiter(), o.rate)
		return target{limiter, func(ctx context.Context) (provider.Backend, error) { return openRoute53(ctx, o, limiter) }}, nil
	}
	backend, err := newRFC2136(o)
	if err != nil {
		return target{}, err
	}
	return target{withRate(rfc2136.NewLimiter(), o.rate), func(context.Context) (provider.Backend, error) { return backend, nil }}, nil
}

func newRFC2136(o *options) (backend *rfc2136.Backend, err error) {
	settings := rfc2136.Options{
		Fallbacks: o.servers[1:], View: o.view,
		Secondaries: o.secondaries, FindSecondaries: o.wait && o.secondaries == nil,
	}
	if !o.noTSIG {
		if settings.Key, err = loadKey(o.keyFile); err != nil {
			return nil, err
		}
	}
	if o.tls {
		settings.TLS = &tls.Config{}
	}
	if o.caFile != "" {
		if settings.TLS.RootCAs, err = loadAuthorities(o.caFile); err != nil {
			return nil, fmt.Errorf("--tls-ca: %w", err)
		}
	}
	return rfc2136.New(o.servers[0], o.zone.String(), &settings)
}

func loadAuthorities(path string) (*x509.CertPool, error) {
	const maxBundleSize = 16 << 20
	data, err := readFileAtMost(path, maxBundleSize)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(data) {
		return nil, fmt.Errorf("%s has no certificate in PEM", path)
	}
	return pool, nil
}

// withRate allows no burst, so that the rate holds over any span of time.
func withRate(limiter *provider.Limiter, perSecond float64) *provider.Limiter {
	if perSecond > 0 {
		limiter.Requests = rate.NewLimiter(rate.Limit(perSecond), 1)
	}
	return limiter
}

func openRoute53(ctx context.Context, o *options, limiter *provider.Limiter) (provider.Backend, error) {
	// Route 53 is global, but the SDK wants a region. Its logger would write
	// to standard error past the console.
	cfg, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion("us-east-1"), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fmt.Errorf("AWS settings: %w", err)
	}
	return route53.Open(ctx, sdk.NewFromConfig(cfg), o.zone.String(), &route53.Options{
		ZoneID: o.zoneID, Visibility: route53.Visibility(o.visibility), Limiter: limiter,
	})
}

func (t target) connect(ctx context.Context) (*provider.Client, error) {
	backend, err := t.open(ctx)
	if err != nil {
		return nil, err
	}
	return provider.NewClient(backend, t.limiter, nil)
}
