// Quickstart adds a node to 200 services that have 50 addresses each, on an
// embedded Route 53 simulator and on an embedded DNS server. Sent as one
// request, the change would be twenty times what Route 53 allows.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// addNode is the code to copy: say what you want, plan, apply.
func addNode(ctx context.Context, out io.Writer, client *provider.Client) error {
	desired, err := services(51)
	if err != nil {
		return err
	}
	// The zero Policy deletes nothing, so the zone's other records are safe.
	policy := changeset.Policy{}
	plan, err := client.Plan(ctx, desired, policy)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "  plan:    %s\n", plan.Summary())
	if plan.Len() == 0 && len(plan.Held()) == 0 {
		return nil
	}
	if changes := plan.Changes(); len(changes) > 0 {
		fmt.Fprintf(out, "  such as: %s\n", strings.ReplaceAll(changes[0].String(), "\n", "\n           "))
	}
	fmt.Fprintf(out, "  batches: %d\n", client.Estimate(plan).Requests)

	report, err := client.Apply(ctx, plan, nil)
	fmt.Fprintf(out, "  result:  %s\n", report)
	if err != nil {
		return err
	}

	if plan, err = client.Plan(ctx, desired, policy); err != nil {
		return err
	}
	fmt.Fprintf(out, "  again:   %s\n", plan.Summary())
	return nil
}

// services returns 200 A sets, each with an address for every node.
func services(nodes int) ([]changeset.RRSet, error) {
	var addresses []string
	for node := range nodes {
		addresses = append(addresses, fmt.Sprintf("10.0.0.%d", node+1))
	}
	var sets []changeset.RRSet
	for n := range 200 {
		set, err := changeset.New(fmt.Sprintf("svc-%d.example.com", n), changeset.A, 60, addresses...)
		if err != nil {
			return nil, err
		}
		sets = append(sets, set)
	}
	return sets, nil
}
