package reconcile_test

import (
	"context"
	"fmt"
	"log"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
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
