package provider_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"slices"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
)

// exampleClient is a client for a zone in memory that holds sets.
func exampleClient(sets ...changeset.RRSet) *provider.Client {
	backend := providertest.NewMemory(changeset.MustParseName("example.com"), nil)
	backend.Put(sets...)
	client, err := provider.NewClient(backend, &provider.Limiter{}, nil)
	if err != nil {
		log.Fatal(err)
	}
	return client
}

func Example() {
	ctx := context.Background()
	client := exampleClient(changeset.Must(changeset.New("www.example.com", changeset.A, 60, "192.0.2.9")))

	desired := []changeset.RRSet{
		changeset.Must(changeset.New("api.example.com", changeset.A, 60, "192.0.2.1")),
		changeset.Must(changeset.New("www.example.com", changeset.A, 60, "192.0.2.1")),
	}
	plan, err := client.Plan(ctx, desired, changeset.Policy{Owner: "cluster-a", Prune: &changeset.Prune{}})
	if err != nil {
		log.Fatal(err)
	}
	// The report is complete even when there is an error.
	report, err := client.Apply(ctx, plan, nil)
	for _, result := range report.Results {
		fmt.Println(result)
	}
	fmt.Println("all applied:", err == nil)
	// Output:
	// api.example.com. A applied
	// www.example.com. A held: not owned: it exists without a marker; adopt it to take it over
	// all applied: false
}

func ExampleClient_PlanEdits() {
	ctx := context.Background()
	placeholder := changeset.Must(changeset.New("api.example.com", changeset.A, 10, "203.0.113.123"))
	bastion := changeset.Must(changeset.New("bastion.example.com", changeset.A, 60, "192.0.2.9"))
	client := exampleClient(placeholder, bastion)

	var edits changeset.Builder
	edits.Remove(placeholder).Add(changeset.Must(changeset.New("api.example.com", changeset.CNAME, 60, "lb.example.net")))
	edits.Upsert(changeset.Must(changeset.New("etcd-a.example.com", changeset.A, 60, "10.0.0.1")))
	edits.RemoveKey(bastion.Key())

	plan, err := client.PlanEdits(ctx, &edits, changeset.Policy{})
	if err != nil {
		log.Fatal(err)
	}
	report, err := client.Apply(ctx, plan, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report)
	// Output: 4 applied, in 1 request
}

func ExampleClient_Update() {
	ctx, client := context.Background(), exampleClient()
	key := changeset.Key{Name: changeset.MustParseName("_acme-challenge.example.com"), Type: changeset.TXT}
	for _, token := range []string{"t1", "t2"} {
		err := client.Update(ctx, key, changeset.Policy{}, func(live changeset.RRSet) (changeset.RRSet, error) {
			return changeset.Text(key.Name.String(), 60, append(live.Texts(), token)...)
		}, nil)
		if err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(client.Get(ctx, key))
	// Output: _acme-challenge.example.com. TXT 60 "t1", "t2" <nil>
}

func ExampleClient_Purge() {
	ctx := context.Background()
	client := exampleClient(changeset.Must(changeset.New("www.example.com", changeset.A, 60, "192.0.2.9")))
	api := changeset.Must(changeset.New("api.example.com", changeset.A, 60, "192.0.2.1"))
	plan, err := client.Plan(ctx, []changeset.RRSet{api}, changeset.Policy{Owner: "cluster-a"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(client.Apply(ctx, plan, nil))
	fmt.Println(client.Purge(ctx, "cluster-a", nil))
	fmt.Println(client.List(ctx))
	// Output:
	// 1 applied, in 1 request <nil>
	// 1 applied, in 1 request <nil>
	// [www.example.com. A 60 192.0.2.9] <nil>
}

func Example_savedPlan() {
	ctx, client := context.Background(), exampleClient()
	plan, err := client.Plan(ctx, []changeset.RRSet{changeset.Must(changeset.Text("example.com", 60, "hello"))}, changeset.Policy{})
	if err != nil {
		log.Fatal(err)
	}

	data, err := json.Marshal(plan)
	if err != nil {
		log.Fatal(err)
	}
	var saved changeset.Changeset
	if err = json.Unmarshal(data, &saved); err != nil {
		log.Fatal(err)
	}
	report, err := client.Apply(ctx, saved, nil)

	fmt.Println(report, err)
	// Output: 1 applied, in 1 request <nil>
}

func ExampleSnapshot() {
	ctx, client := context.Background(), exampleClient()
	snapshot := client.NewSnapshot(nil)
	if err := snapshot.Refresh(ctx); err != nil {
		log.Fatal(err)
	}
	api := changeset.Must(changeset.New("api.example.com", changeset.A, 60, "192.0.2.1"))
	for range 2 {
		// Neither turn reads the zone, and the second knows what the first wrote.
		plan, err := client.Diff(slices.Collect(snapshot.All()), []changeset.RRSet{api}, changeset.Policy{})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(snapshot.Apply(ctx, plan, nil))
	}
	// Output:
	// 1 applied, in 1 request <nil>
	// 0 applied, in 0 requests <nil>
}

func ExampleClient_AddValues() {
	ctx := context.Background()
	client := exampleClient(changeset.Must(changeset.Text("example.com", 3600, "v=spf1 -all")))
	proof := changeset.Must(changeset.Text("example.com", 60, "verify=1"))

	if err := client.AddValues(ctx, proof, changeset.Policy{}, nil); err != nil {
		log.Fatal(err)
	}
	fmt.Println(client.Get(ctx, proof.Key()))

	if err := client.RemoveValues(ctx, proof, changeset.Policy{}, nil); err != nil {
		log.Fatal(err)
	}
	fmt.Println(client.Get(ctx, proof.Key()))
	// Output:
	// example.com. TXT 3600 "verify=1", "v=spf1 -all" <nil>
	// example.com. TXT 3600 "v=spf1 -all" <nil>
}

func ExampleClient_Plan() {
	client := exampleClient(changeset.Must(changeset.New("www.example.com", changeset.A, 60, "192.0.2.1")))
	www := changeset.Must(changeset.New("www.example.com", changeset.A, 300, "192.0.2.1", "192.0.2.2"))
	plan, err := client.Plan(context.Background(), []changeset.RRSet{www}, changeset.Policy{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(plan)
	// Output:
	// ~ www.example.com. A TTL 60 -> 300
	//     + 192.0.2.2
}

// The same plan cannot land twice, as the zone is no longer what it read.
func ExampleClient_Apply() {
	ctx, client := context.Background(), exampleClient()
	www := changeset.Must(changeset.New("www.example.com", changeset.A, 60, "192.0.2.1"))
	plan, err := client.Plan(ctx, []changeset.RRSet{www}, changeset.Policy{})
	if err != nil {
		log.Fatal(err)
	}
	for range 2 {
		report, err := client.Apply(ctx, plan, nil)
		fmt.Println(report.Results[0].Status, errors.Is(err, provider.ErrConflict))
	}
	// Output:
	// applied false
	// failed true
}

func ExampleClient_PlanUndo() {
	ctx := context.Background()
	client := exampleClient(changeset.Must(changeset.New("www.example.com", changeset.A, 60, "192.0.2.1")))
	www := changeset.Must(changeset.New("www.example.com", changeset.A, 60, "192.0.2.2"))
	plan, err := client.Plan(ctx, []changeset.RRSet{www}, changeset.Policy{})
	if err != nil {
		log.Fatal(err)
	}
	report, _ := client.Apply(ctx, plan, nil) // a plan that landed in part can be undone too

	undo, err := client.PlanUndo(ctx, provider.Journal{Plan: plan, Results: report.Results})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(undo)
	// Output:
	// ~ www.example.com. A
	//     - 192.0.2.2
	//     + 192.0.2.1
}

func ExampleClient_Release() {
	ctx, client := context.Background(), exampleClient()
	api := changeset.Must(changeset.New("api.example.com", changeset.A, 60, "192.0.2.1"))
	plan, err := client.Plan(ctx, []changeset.RRSet{api}, changeset.Policy{Owner: "cluster-a"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(client.Apply(ctx, plan, nil))
	fmt.Println(client.Release(ctx, "cluster-a", nil))
	fmt.Println(client.List(ctx))
	// Output:
	// 1 applied, in 1 request <nil>
	// 1 applied, in 1 request <nil>
	// [api.example.com. A 60 192.0.2.1] <nil>
}
