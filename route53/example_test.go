package route53_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"golang.org/x/time/rate"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/changeset/zonefile"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

func ExampleOpen() {
	ctx := context.Background()
	account := route53test.New(nil)
	account.CreateZone("example.com", nil)
	account.CreateZone("example.com", &route53test.ZoneOptions{Private: true})
	api := account.Client() // for real, the SDK's route53.NewFromConfig(cfg)

	limiter := route53.NewLimiter()
	backend, err := route53.Open(ctx, api, "example.com", &route53.Options{Visibility: route53.Private, Limiter: limiter})
	if err != nil {
		log.Fatal(err)
	}
	client, err := provider.NewClient(backend, limiter, nil)
	if err != nil {
		log.Fatal(err)
	}

	www := changeset.Must(changeset.New("www.example.com", changeset.A, 60, "192.0.2.1"))
	plan, err := client.Plan(ctx, []changeset.RRSet{www}, changeset.Policy{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(client.Apply(ctx, plan, nil))
	// Output: 1 applied, in 1 request <nil>
}

func ExampleRouted() {
	lb, err := route53.Alias("api.example.com", changeset.A, route53.AliasTarget{
		Name: "blue-1.us-east-1.elb.amazonaws.com", ZoneID: "Z35SXDOTRQ7X7K", EvaluateHealth: true,
	})
	if err != nil {
		log.Fatal(err)
	}
	blue, err := route53.Routed(lb, "blue", route53.Weighted(90))
	if err != nil {
		log.Fatal(err)
	}

	fields, err := route53.ToSDK(blue)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(blue.Key(), *fields.Weight, *fields.AliasTarget.DNSName)
	// Output: api.example.com. A "blue" 90 blue-1.us-east-1.elb.amazonaws.com.
}

// Take half of the account's quotas, and leave the rest to other tools.
func ExampleNewLimiter() {
	limiter := route53.NewLimiter()
	limiter.Requests = rate.NewLimiter(5, 25)
	limiter.Changes = rate.NewLimiter(50, 1000)

	fmt.Println(limiter.Changes.Limit(), "changes a second")
	// Output: 50 changes a second
}

func ExampleReadJSON() {
	const listing = `{"ResourceRecordSets": [
		{"Name": "\\052.example.com.", "Type": "A", "TTL": 60, "ResourceRecords": [{"Value": "192.0.2.1"}]}
	]}`
	sets, _, err := route53.ReadJSON(changeset.MustParseName("example.com"), zonefile.File{Name: "zone.json", Reader: strings.NewReader(listing)}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(sets)
	// Output: [*.example.com. A 60 192.0.2.1]
}

func ExampleListZones() {
	account := route53test.New(nil)
	for _, name := range []string{"example.com", "dev.example.com", "example.net"} {
		account.CreateZone(name, nil)
	}
	backends, err := route53.ListZones(context.Background(), account.Client(), nil, "example.com")
	if err != nil {
		log.Fatal(err)
	}
	for _, backend := range backends {
		fmt.Println(backend.Info().Zone, backend.Visibility())
	}
	// Output:
	// example.com. public
	// dev.example.com. public
}

func ExampleReadChangeBatch() {
	const text = `{"Changes": [{"Action": "UPSERT", "ResourceRecordSet":
		{"Name": "www.example.com.", "Type": "A", "TTL": 60, "ResourceRecords": [{"Value": "192.0.2.1"}]}
	}]}`
	name := changeset.MustParseName("example.com")
	batch, err := route53.ReadChangeBatch(name, zonefile.File{Name: "batch.json", Reader: strings.NewReader(text)}, nil)
	if err != nil {
		log.Fatal(err)
	}
	// With a client this would be client.PlanEdits(ctx, batch.Edits(), policy).
	plan, err := batch.Edits().Diff(name, nil, changeset.Policy{Rules: route53.Rules(nil)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(plan)
	// Output: + www.example.com. A TTL 60 192.0.2.1
}
