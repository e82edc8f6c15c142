package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/rfc2136"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
	"github.com/dnsbatch/dnsbatch/route53"
	"github.com/dnsbatch/dnsbatch/route53/route53test"
)

func run(ctx context.Context, out io.Writer) error {
	fmt.Fprintln(out, "A 51st node joins 200 services.")
	fmt.Fprintln(out, "\nRoute 53 (simulated): at most 1,000 records and 32,000 characters in a request")
	if err := onRoute53(ctx, out); err != nil {
		return err
	}
	fmt.Fprintln(out, "\nRFC 2136 (embedded server): at most 65,535 bytes in a message")
	return onRFC2136(ctx, out)
}

func onRoute53(ctx context.Context, out io.Writer) error {
	aws := route53test.New(nil)
	aws.CreateZone("example.com", nil)

	// For real, pass your own SDK client in place of aws.Client().
	limiter := route53.NewLimiter()
	backend, err := route53.Open(ctx, aws.Client(), "example.com", &route53.Options{Limiter: limiter})
	if err != nil {
		return err
	}
	return demonstrate(ctx, out, backend, limiter)
}

func onRFC2136(ctx context.Context, out io.Writer) (err error) {
	server, err := rfc2136test.Start(ctx, rfc2136test.Embedded, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()

	// For real, pass your primary's address and the text of your key file.
	key, err := rfc2136.ParseKey(server.Key())
	if err != nil {
		return err
	}
	backend, err := rfc2136.New(server.Addr(), "example.com", &rfc2136.Options{Key: key})
	if err != nil {
		return err
	}
	return demonstrate(ctx, out, backend, rfc2136.NewLimiter())
}

// demonstrate fills the zone for 50 nodes, and then adds one.
func demonstrate(ctx context.Context, out io.Writer, backend provider.Backend, limiter *provider.Limiter) error {
	client, err := provider.NewClient(backend, limiter, nil)
	if err != nil {
		return err
	}
	before, err := services(50)
	if err != nil {
		return err
	}
	plan, err := client.Plan(ctx, before, changeset.Policy{})
	if err != nil {
		return err
	}
	if _, err := client.Apply(ctx, plan, nil); err != nil {
		return err
	}
	return addNode(ctx, out, client)
}
