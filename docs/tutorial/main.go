// Tutorial is the program that README.md, in this folder, goes through step by step.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/reconcile"
	"github.com/dnsbatch/dnsbatch/rfc2136"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

func main() {
	ctx := context.Background()
	server := must(rfc2136test.Start(ctx, rfc2136test.Embedded, &rfc2136test.Options{Records: `
mail     60 A 192.0.2.25
old.app  60 A 192.0.2.9
`}))
	defer server.Close() //nolint:errcheck // the program is over

	key := must(rfc2136.ParseKey(server.Key()))
	backend := must(rfc2136.New(server.Addr(), "example.com", &rfc2136.Options{Key: key}))
	client := must(provider.NewClient(backend, rfc2136.NewLimiter(), nil))

	planAndApply(ctx, client)
	failInPart(ctx, client, server)
	prune(ctx, client)
	takeAnOwner(ctx, client)
	keepInSync(ctx, client)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

func address(host, ip string) changeset.RRSet {
	return must(changeset.New(host+".app.example.com", changeset.A, 60, ip))
}

func planAndApply(ctx context.Context, client *provider.Client) {
	desired := []changeset.RRSet{address("api", "192.0.2.1"), address("web", "192.0.2.1")}
	plan := must(client.Plan(ctx, desired, changeset.Policy{}))
	fmt.Print(plan)
	fmt.Println(must(client.Apply(ctx, plan, nil)))

	again := must(client.Plan(ctx, desired, changeset.Policy{}))
	fmt.Println(again.Summary())
}

func failInPart(ctx context.Context, client *provider.Client, server *rfc2136test.Server) {
	desired := []changeset.RRSet{address("api", "192.0.2.2"), address("web", "192.0.2.2")}
	plan := must(client.Plan(ctx, desired, changeset.Policy{}))

	// Someone else changes web before the plan is applied.
	if err := server.Add(ctx, "web.app 60 A 192.0.2.99"); err != nil {
		log.Panic(err)
	}

	report, err := client.Apply(ctx, plan, nil)
	for _, result := range report.Results {
		fmt.Println(result.Key, result.Status)
	}
	fmt.Println("a conflict:", errors.Is(err, provider.ErrConflict))
}

func prune(ctx context.Context, client *provider.Client) {
	app := changeset.MustParseName("app.example.com")
	policy := changeset.Policy{
		Scope: func(key changeset.Key) bool { return key.Name.Within(app) },
		Prune: &changeset.Prune{},
	}
	desired := []changeset.RRSet{address("api", "192.0.2.2"), address("web", "192.0.2.2")}
	plan := must(client.Plan(ctx, desired, policy))
	fmt.Print(plan)
	must(client.Apply(ctx, plan, nil))

	// A bug upstream leaves the list empty.
	fmt.Print(must(client.Plan(ctx, nil, policy)))
}

func takeAnOwner(ctx context.Context, client *provider.Client) {
	desired := []changeset.RRSet{address("api", "192.0.2.2"), address("web", "192.0.2.2")}
	plan := must(client.Plan(ctx, desired, changeset.Policy{Owner: "blue", Adopt: true}))
	fmt.Print(plan)
	must(client.Apply(ctx, plan, nil))

	rival := []changeset.RRSet{address("web", "198.51.100.1")}
	fmt.Print(must(client.Plan(ctx, rival, changeset.Policy{Owner: "green"})))
}

func keepInSync(ctx context.Context, client *provider.Client) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	r := must(reconcile.New([]*provider.Client{client}, changeset.Policy{Owner: "blue"}, nil))
	go r.Start(ctx) //nolint:errcheck // it fails only if it is started twice

	r.Set("service/api", address("api", "192.0.2.2"))
	r.Set("service/web", address("web", "192.0.2.3"))
	r.Ready()
	fmt.Println("web is", must(r.Wait(ctx, "service/web")).State)

	r.Remove("service/api")
	must(r.Wait(ctx, "service/api"))
	for _, set := range must(client.List(ctx)) {
		if set.Key().Type == changeset.A {
			fmt.Println(set)
		}
	}
}
