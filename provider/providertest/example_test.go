package providertest_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
)

// Another writer comes between a plan and its application, and its value survives.
func ExampleMemory() {
	ctx := context.Background()
	memory := providertest.NewMemory(changeset.MustParseName("example.com"), nil)
	client, err := provider.NewClient(memory, &provider.Limiter{}, nil)
	if err != nil {
		log.Fatal(err)
	}
	plan, err := client.Plan(ctx, []changeset.RRSet{
		changeset.Must(changeset.New("api.example.com", changeset.A, 60, "192.0.2.1")),
		changeset.Must(changeset.New("www.example.com", changeset.A, 60, "192.0.2.1")),
	}, changeset.Policy{})
	if err != nil {
		log.Fatal(err)
	}

	memory.Put(changeset.Must(changeset.New("www.example.com", changeset.A, 60, "192.0.2.99")))

	report, _ := client.Apply(ctx, plan, nil)
	fmt.Println(report)
	for _, set := range memory.Sets() {
		fmt.Println(set)
	}
	// Output:
	// 1 applied, 1 failed, in 2 requests
	// api.example.com. A 60 192.0.2.1
	// www.example.com. A 60 192.0.2.99
}

// The reply to every write is lost. The client reads the zone to learn what
// happened, and does not write again.
func ExampleFaulty() {
	ctx := context.Background()
	memory := providertest.NewMemory(changeset.MustParseName("example.com"), nil)
	faulty := providertest.NewFaulty(memory, func(_ context.Context, r providertest.Request) providertest.Fault {
		return providertest.Fault{LoseReply: r.Submit != nil}
	})
	client, err := provider.NewClient(faulty, &provider.Limiter{}, &provider.Options{MinBackoff: time.Millisecond})
	if err != nil {
		log.Fatal(err)
	}
	www := changeset.Must(changeset.New("www.example.com", changeset.A, 60, "192.0.2.1"))
	plan, err := client.Plan(ctx, []changeset.RRSet{www}, changeset.Policy{})
	if err != nil {
		log.Fatal(err)
	}

	report, err := client.Apply(ctx, plan, nil)
	fmt.Println(report.Results[0].Status, report.Requests, err)
	// Output: applied 1 <nil>
}

// A write times out, and lands when the test says so.
func ExampleFaulty_lateWrite() {
	ctx := context.Background()
	memory := providertest.NewMemory(changeset.MustParseName("example.com"), nil)
	release := make(chan struct{})
	faulty := providertest.NewFaulty(memory, func(_ context.Context, r providertest.Request) providertest.Fault {
		if r.Submit != nil {
			return providertest.Fault{Release: release}
		}
		return providertest.Fault{}
	})
	client, err := provider.NewClient(faulty, &provider.Limiter{}, &provider.Options{MaxAttempts: 1, MinBackoff: time.Millisecond})
	if err != nil {
		log.Fatal(err)
	}
	www := changeset.Must(changeset.New("www.example.com", changeset.A, 60, "192.0.2.1"))
	plan, err := client.Plan(ctx, []changeset.RRSet{www}, changeset.Policy{})
	if err != nil {
		log.Fatal(err)
	}

	report, _ := client.Apply(ctx, plan, nil)
	fmt.Println(report.Results[0].Status, memory.Sets())
	close(release)
	faulty.Wait()
	fmt.Println(memory.Sets())
	// Output:
	// unknown []
	// [www.example.com. A 60 192.0.2.1]
}
