package target

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/config"
	sdk "github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/smithy-go/logging"
	"golang.org/x/time/rate"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/account"
	"github.com/dnsbatch/dnsbatch/provider/clouddns"
	"github.com/dnsbatch/dnsbatch/provider/clouddns/googleauth"
	"github.com/dnsbatch/dnsbatch/rfc2136"
	"github.com/dnsbatch/dnsbatch/route53"
)

// A Target is an AWS account, a Google Cloud project or a DNS server. Its zones share one limiter.
type Target struct {
	flags   Flags
	limiter *provider.Limiter
	dns     rfc2136.Options
}

// New takes flags that have been checked. It sends nothing, so that every local fault can
// be found before the first request.
func New(f Flags) (*Target, error) {
	t := &Target{flags: f, limiter: route53.NewLimiter()}
	switch f.Provider {
	case CloudDNS:
		t.limiter = clouddns.NewLimiter()
	case RFC2136:
		t.limiter = rfc2136.NewLimiter()
		if err := t.loadDNSOptions(); err != nil {
			return nil, err
		}
		if _, err := t.dnsAccount(nil); err != nil {
			return nil, err
		}
	}
	if f.Rate > 0 {
		// With no burst, the rate holds over any span of time.
		t.limiter.Requests = rate.NewLimiter(rate.Limit(f.Rate), 1)
	}
	return t, nil
}

func (t *Target) loadDNSOptions() (err error) {
	f := t.flags
	t.dns = rfc2136.Options{Fallbacks: f.Servers[1:], View: f.View, Secondaries: f.Secondaries, MaxTransferRecords: f.Limit(), MaxTransferSize: f.Limit()}
	if !f.NoTSIG {
		if t.dns.Key, err = loadKey(f.KeyFile); err != nil {
			return err
		}
	}
	if f.TLS {
		t.dns.TLS = &tls.Config{}
	}
	if f.CAFile != "" {
		if t.dns.TLS.RootCAs, err = loadAuthorities(f.CAFile); err != nil {
			return fmt.Errorf("--tls-ca: %w", err)
		}
	}
	return nil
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

// Limiter returns the one that all the zones share.
func (t *Target) Limiter() *provider.Limiter { return t.limiter }

// Connect returns a client for zone, with no listing of the others.
func (t *Target) Connect(ctx context.Context, zone changeset.Name, o *provider.Options) (*provider.Client, error) {
	backend, err := t.open(ctx, zone.String())
	if err != nil {
		return nil, err
	}
	return provider.NewClient(backend, t.limiter, t.clientOptions(o))
}

func (t *Target) open(ctx context.Context, zone string) (provider.Backend, error) {
	switch t.flags.Provider {
	case RFC2136:
		return rfc2136.New(t.flags.Servers[0], zone, &t.dns)
	case CloudDNS:
		client, options, err := t.signInToGoogle(ctx)
		if err != nil {
			return nil, err
		}
		return clouddns.Open(ctx, client, t.flags.Project, zone, options)
	}
	api, err := awsClient(ctx)
	if err != nil {
		return nil, err
	}
	return route53.Open(ctx, api, zone, t.route53Options())
}

// Account returns all the zones.
func (t *Target) Account(ctx context.Context, o *provider.Options) (*account.Account, error) {
	switch t.flags.Provider {
	case RFC2136:
		return t.dnsAccount(t.clientOptions(o))
	case CloudDNS:
		client, options, err := t.signInToGoogle(ctx)
		if err != nil {
			return nil, err
		}
		return clouddns.NewAccount(client, t.flags.Project, options, t.clientOptions(o))
	}
	api, err := awsClient(ctx)
	if err != nil {
		return nil, err
	}
	return route53.NewAccount(api, t.route53Options(), t.clientOptions(o))
}

func (t *Target) clientOptions(o *provider.Options) *provider.Options {
	options := *cmp.Or(o, &provider.Options{})
	options.MaxSets = t.flags.Limit()
	return &options
}

func (t *Target) dnsAccount(o *provider.Options) (*account.Account, error) {
	return rfc2136.NewAccount(t.flags.Servers[0], &rfc2136.AccountOptions{
		Options: t.dns, Resolver: t.flags.Resolver, UsePrimary: t.flags.UsePrimary, Limiter: t.limiter, Client: o,
	})
}

func (t *Target) route53Options() *route53.Options {
	return &route53.Options{ZoneID: t.flags.ZoneID, Visibility: route53.Visibility(t.flags.Visibility), Limiter: t.limiter}
}

func (t *Target) signInToGoogle(ctx context.Context) (*http.Client, *clouddns.Options, error) {
	client, endpoint, err := googleauth.FromEnvironment(ctx)
	return client, &clouddns.Options{ZoneID: t.flags.ZoneID, Visibility: clouddns.Visibility(t.flags.Visibility), Endpoint: endpoint, Limiter: t.limiter}, err
}

func awsClient(ctx context.Context) (*sdk.Client, error) {
	// Route 53 is global, but the SDK wants a region. Its logger would write
	// to standard error past the program's own.
	cfg, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion("us-east-1"), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fmt.Errorf("AWS settings: %w", err)
	}
	return sdk.NewFromConfig(cfg), nil
}

// OfflineRules returns the rules of the provider that f names, if any, with no key and no request.
func OfflineRules(f Flags, zone changeset.Name) (changeset.Rules, error) {
	switch f.Provider {
	case Route53:
		return route53.Rules(&route53.Options{ZoneID: f.ZoneID}), nil
	case CloudDNS:
		return clouddns.Rules(nil), nil
	case RFC2136:
		backend, err := rfc2136.New("localhost", zone.String(), nil) // it is never dialled
		if err != nil {
			return changeset.Rules{}, err
		}
		return backend.Info().Rules, nil
	}
	return changeset.Rules{}, nil
}
