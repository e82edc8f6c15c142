package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"strings"
	"time"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	awsroute53 "github.com/aws/aws-sdk-go-v2/service/route53"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/clouddns"
	"github.com/dnsbatch/dnsbatch/provider/clouddns/googleauth"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
	"github.com/dnsbatch/dnsbatch/rfc2136"
	"github.com/dnsbatch/dnsbatch/route53"
)

// An account is where the zones are. They share one limiter, as they draw on one AWS
// account, Google Cloud project or server. Making an account checks its settings and sends nothing.
type account struct {
	limiter *provider.Limiter
	// open finds a zone that -zone names, and list those that -domain covers.
	open func(ctx context.Context, zone string) (provider.Backend, error)
	list func(ctx context.Context) ([]provider.Backend, error)
}

func newAccount(ctx context.Context, cfg config) (account, error) {
	switch cfg.backend {
	case "route53":
		return route53Account(ctx, cfg)
	case "clouddns":
		return cloudDNSAccount(ctx, cfg)
	}
	text, err := os.ReadFile(cfg.keyFile)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	if err != nil {
		return account{}, fmt.Errorf("-tsig-key-file must name a file, and is not shown as it may be the key itself: %w", err)
	}
	key, err := rfc2136.ParseKey(string(text))
	if err != nil {
		return account{}, fmt.Errorf("%s: %w", cfg.keyFile, err)
	}
	a := account{limiter: rfc2136.NewLimiter(), open: func(_ context.Context, zone string) (provider.Backend, error) {
		return rfc2136.New(cfg.server, zone, &rfc2136.Options{Key: key})
	}}
	_, err = a.open(ctx, cfg.zones[0])
	return a, err
}

func route53Account(ctx context.Context, cfg config) (account, error) {
	// Route 53 is global, but the SDK wants a region to pick the partition.
	aws, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithDefaultRegion("us-east-1"))
	if err != nil {
		return account{}, err
	}
	api, limiter := awsroute53.NewFromConfig(aws), route53.NewLimiter()
	a := account{limiter: limiter, open: func(ctx context.Context, zone string) (provider.Backend, error) {
		name, id, _ := strings.Cut(zone, "=")
		return route53.Open(ctx, api, name, &route53.Options{ZoneID: id, Limiter: limiter})
	}}
	if len(cfg.domains) > 0 {
		a.list = func(ctx context.Context) ([]provider.Backend, error) {
			return asBackends(route53.ListZones(ctx, api, &route53.Options{Visibility: route53.Visibility(cfg.visibility), Limiter: limiter}, cfg.domains...))
		}
	}
	return a, nil
}

func cloudDNSAccount(ctx context.Context, cfg config) (account, error) {
	client, endpoint, err := googleauth.FromEnvironment(ctx)
	limiter := clouddns.NewLimiter()
	a := account{limiter: limiter, open: func(ctx context.Context, zone string) (provider.Backend, error) {
		name, id, _ := strings.Cut(zone, "=")
		return clouddns.Open(ctx, client, cfg.project, name, &clouddns.Options{ZoneID: id, Endpoint: endpoint, Limiter: limiter})
	}}
	if len(cfg.domains) > 0 {
		options := &clouddns.Options{Visibility: clouddns.Visibility(cfg.visibility), Endpoint: endpoint, Limiter: limiter}
		a.list = func(ctx context.Context) ([]provider.Backend, error) {
			return asBackends(clouddns.ListZones(ctx, client, cfg.project, options, cfg.domains...))
		}
	}
	return a, err
}

func asBackends[B provider.Backend](zones []B, err error) ([]provider.Backend, error) {
	backends := make([]provider.Backend, len(zones))
	for i, zone := range zones {
		backends[i] = zone
	}
	return backends, err
}

// A zoneFollower keeps the reconciler's zones as the account has them.
type zoneFollower struct {
	account account
	cfg     config
	options *provider.Options
	dns     *reconcile.Reconciler
	log     *slog.Logger
	// onChange is called once the zones are first known, and whenever they change.
	onChange func()

	// named has the zones of -zone, which are looked up only once.
	named []provider.Backend
	// ids has the reconciler's zones. It is nil until they are first known.
	ids map[changeset.Name]string
	// isUntold says that onChange is owed a call, once a refresh has gone without a fault.
	isUntold bool
}

// Start does not end when the provider is down, as a restart would not mend that.
func (f *zoneFollower) Start(ctx context.Context) error {
	const retryAfter = 10 * time.Second
	for {
		wait := f.cfg.zonePeriod
		if err := f.refresh(ctx); err != nil && ctx.Err() == nil {
			wait = min(wait, retryAfter)
			f.log.Error("finding the zones failed", "error", err, "retryAfter", wait)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
		}
	}
}

func (f *zoneFollower) refresh(ctx context.Context) error {
	found, err := f.find(ctx)
	if err != nil {
		return err
	}
	hasChanged := f.ids == nil
	if f.ids == nil {
		f.ids = map[changeset.Name]string{}
	}
	for name, id := range f.ids {
		if backend := found[name]; backend == nil || backend.Info().Rules.ZoneID != id {
			f.log.Info("leaving a zone that has gone", "zone", name.String(), "id", id)
			delete(f.ids, name)
			hasChanged = true
			err = errors.Join(err, f.dns.RemoveZone(name))
		}
	}
	for name, backend := range found {
		if _, isKnown := f.ids[name]; !isKnown {
			hasChanged = true
			err = errors.Join(err, f.add(backend))
		}
	}
	f.isUntold = f.isUntold || hasChanged
	if f.isUntold && err == nil {
		f.isUntold = false
		f.onChange()
	}
	return err
}

func (f *zoneFollower) add(backend provider.Backend) error {
	client, err := provider.NewClient(backend, f.account.limiter, f.options)
	if err == nil {
		err = f.dns.AddZone(client)
	}
	if err != nil {
		return err
	}
	f.ids[client.Zone()] = client.Rules().ZoneID
	f.log.Info("following a zone", "zone", client.Zone().String(), "id", client.Rules().ZoneID)
	return nil
}

// find returns all the zones or none. With a child missing, its names would go to its parent.
func (f *zoneFollower) find(ctx context.Context) (map[changeset.Name]provider.Backend, error) {
	for _, zone := range f.cfg.zones[len(f.named):] {
		backend, err := f.account.open(ctx, zone)
		if err != nil {
			return nil, fmt.Errorf("zone %s: %w", zone, err)
		}
		f.named = append(f.named, backend)
	}
	found := map[changeset.Name]provider.Backend{}
	if f.account.list != nil {
		listed, err := f.account.list(ctx)
		if err != nil {
			return nil, err
		}
		found = f.onePerName(listed)
	}
	for _, backend := range f.named {
		found[backend.Info().Zone] = backend
	}
	return found, nil
}

// onePerName stays with the zone in use when a twin appears. Among twins that are all
// new it does not guess, as only one of them answers.
func (f *zoneFollower) onePerName(listed []provider.Backend) map[changeset.Name]provider.Backend {
	counts := map[changeset.Name]int{}
	for _, backend := range listed {
		counts[backend.Info().Zone]++
	}
	chosen := map[changeset.Name]provider.Backend{}
	for _, backend := range listed {
		if info := backend.Info(); counts[info.Zone] == 1 || f.ids[info.Zone] == info.Rules.ZoneID {
			chosen[info.Zone] = backend
		} else if chosen[info.Zone] == nil {
			chosen[info.Zone] = twins{info.Zone}
		}
	}
	return chosen
}

// twins stands for zones that share a name, so that the records there fail. With no
// zone in their place, the records would go to the parent and count as synced.
type twins struct{ zone changeset.Name }

func (t twins) Info() provider.Info { return provider.Info{Zone: t.zone} }

func (t twins) List(context.Context, provider.ListRequest) (provider.Page, error) {
	return provider.Page{}, t.refusal()
}

func (t twins) Submit(context.Context, provider.SubmitRequest) (provider.Receipt, error) {
	return provider.Receipt{}, t.refusal()
}

func (t twins) refusal() error {
	return &provider.Error{Kind: provider.ErrUnusable, Err: fmt.Errorf("several zones are named %s: -zone name=ID picks one", t.zone)}
}
