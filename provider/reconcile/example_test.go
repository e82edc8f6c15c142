package reconcile_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/service/route53"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

// Two hosted zones share one limiter, as they are in one AWS account.
func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	account := route53test.New(nil)
	account.CreateZone("example.com", nil)
	account.CreateZone("example.net", nil)
	api := account.Client()

	limiter := route53.NewLimiter()
	var zones []*provider.Client
	for _, name := range []string{"example.com", "example.net"} {
		backend, err := route53.Open(ctx, api, name, &route53.Options{Limiter: limiter})
		if err != nil {
			log.Panic(err)
		}
		client, err := provider.NewClient(backend, limiter, nil)
		if err != nil {
			log.Panic(err)
		}
		zones = append(zones, client)
	}
	r, err := reconcile.New(zones, changeset.Policy{Owner: "cluster-a"}, nil)
	if err != nil {
		log.Panic(err)
	}
	go func() {
		if misuse := r.Start(ctx); misuse != nil {
			log.Panic(misuse)
		}
	}()

	// Call Set for every object, and then again whenever one may have changed.
	r.Set("service/web",
		changeset.Must(changeset.New("web.example.com", changeset.A, 60, "192.0.2.1")),
		changeset.Must(changeset.New("web.example.net", changeset.CNAME, 60, "web.example.com")))
	r.Ready()

	status, err := r.Wait(ctx, "service/web")
	if err != nil {
		log.Panic(err)
	}
	for _, key := range status.Keys {
		fmt.Println(key.Key, key.State)
	}
	// Output:
	// web.example.com. A synced
	// web.example.net. CNAME synced
}

// Two pods share a name.
func ExampleOptions_merge() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	memory := providertest.NewMemory(changeset.MustParseName("example.com"), nil)
	client, err := provider.NewClient(memory, &provider.Limiter{}, nil)
	if err != nil {
		log.Panic(err)
	}
	r, err := reconcile.New([]*provider.Client{client}, changeset.Policy{Owner: "cluster-a"}, &reconcile.Options{Merge: true})
	if err != nil {
		log.Panic(err)
	}
	go r.Start(ctx) //nolint:errcheck // it fails only if it is started twice

	first := changeset.Must(changeset.New("etcd.example.com", changeset.A, 60, "192.0.2.1"))
	r.Set("pod/etcd-0", first)
	r.Set("pod/etcd-1", changeset.Must(changeset.New("etcd.example.com", changeset.A, 60, "192.0.2.2")))
	r.Ready()
	if _, err = r.Wait(ctx, "pod/etcd-1"); err != nil {
		log.Panic(err)
	}
	fmt.Println(client.Get(ctx, first.Key()))
	// Output: etcd.example.com. A 60 192.0.2.1, 192.0.2.2 <nil>
}

// followZones gives r the account's public zones and no others. Call it before Ready, and then
// now and then. Known has the hosted zone ID of each zone that r was given.
func followZones(ctx context.Context, r *reconcile.Reconciler, api *sdk.Client, limiter *provider.Limiter, known map[changeset.Name]string) error {
	backends, err := route53.ListZones(ctx, api, &route53.Options{Visibility: route53.Public, Limiter: limiter})
	if err != nil {
		return err
	}
	for name, id := range known {
		if !slices.ContainsFunc(backends, func(b *route53.Backend) bool { return b.ZoneID() == id }) {
			err = errors.Join(err, r.RemoveZone(name))
			delete(known, name)
		}
	}
	for _, backend := range backends {
		if name := backend.Info().Zone; known[name] == "" {
			client, bad := provider.NewClient(backend, limiter, nil)
			if bad != nil {
				return bad
			}
			err = errors.Join(err, r.AddZone(client))
			known[name] = backend.ZoneID()
		}
	}
	return err
}

func ExampleReconciler_AddZone() {
	r, err := reconcile.New(nil, changeset.Policy{Owner: "cluster-a"}, nil)
	if err != nil {
		log.Panic(err)
	}
	account, limiter, known := route53test.New(nil), route53.NewLimiter(), map[changeset.Name]string{}
	follow := func() {
		failure := followZones(context.Background(), r, account.Client(), limiter, known)
		fmt.Println(len(r.Stats()), failure)
	}
	first := account.CreateZone("example.com", nil)
	follow()
	account.CreateZone("example.net", nil)
	follow()
	if err = account.DeleteZone(first); err != nil {
		log.Panic(err)
	}
	follow()
	// Output:
	// 1 <nil>
	// 2 <nil>
	// 1 <nil>
}
