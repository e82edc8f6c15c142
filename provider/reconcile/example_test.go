package reconcile_test

import (
	"context"
	"fmt"
	"log"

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

// Follow all of an account's public zones.
func ExampleReconciler_AddZone() {
	ctx := context.Background()
	account := route53test.New(nil)
	account.CreateZone("example.com", nil)
	account.CreateZone("example.net", nil)
	api, limiter := account.Client(), route53.NewLimiter()
	r, err := reconcile.New(nil, changeset.Policy{Owner: "cluster-a"}, nil)
	if err != nil {
		log.Panic(err)
	}

	backends, err := route53.ListZones(ctx, api, &route53.Options{Visibility: route53.Public, Limiter: limiter})
	if err != nil {
		log.Panic(err)
	}
	for _, backend := range backends {
		client, err := provider.NewClient(backend, limiter, nil)
		if err == nil {
			err = r.AddZone(client) // an error if it has a zone of that name already
		}
		if err != nil {
			log.Panic(err)
		}
	}

	for _, stats := range r.Stats() {
		fmt.Println(stats.Zone)
	}
	// Output:
	// example.com.
	// example.net.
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
