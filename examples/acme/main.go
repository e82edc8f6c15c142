// Acme answers several DNS-01 challenges at one name at the same time, as a
// client does for a certificate that covers a name and its wildcard. Each
// writer adds and removes only its own value, on an embedded DNS server.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"sync"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/rfc2136"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

const domain = "example.com"

var challenges = changeset.Key{Name: changeset.MustParseName("_acme-challenge." + domain), Type: changeset.TXT}

// present returns once the zone's servers have the token.
func present(ctx context.Context, client *provider.Client, domain, token string) error {
	value, err := changeset.Text("_acme-challenge."+domain, 60, token)
	if err != nil {
		return err
	}
	return client.AddValues(ctx, value, changeset.Policy{}, &provider.ApplyOptions{Propagation: time.Minute})
}

// cleanUp leaves the other tokens, and deletes the set with the last one.
func cleanUp(ctx context.Context, client *provider.Client, domain, token string) error {
	value, err := changeset.Text("_acme-challenge."+domain, 60, token)
	if err != nil {
		return err
	}
	// The token must go even if the order was cancelled.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	return client.RemoveValues(ctx, value, changeset.Policy{}, nil)
}

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) (err error) {
	// Editing one set takes no right to transfer the zone.
	server, err := rfc2136test.Start(ctx, rfc2136test.Embedded, &rfc2136test.Options{DenyTransfer: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()

	// The writers share a client, and so their requests. Separate processes would be
	// safe too, as each write is conditional on what was read.
	client, err := connect(server)
	if err != nil {
		return err
	}
	for _, step := range []struct {
		title  string
		do     func(context.Context, *provider.Client, string, string) error
		tokens []string
	}{
		{"four writers present", present, []string{"t1", "t2", "t3", "t4"}},
		{"the first cleans up", cleanUp, []string{"t1"}},
		{"the others clean up", cleanUp, []string{"t2", "t3", "t4"}},
	} {
		var writers sync.WaitGroup
		errs := make([]error, len(step.tokens))
		for i, token := range step.tokens {
			writers.Go(func() { errs[i] = step.do(ctx, client, domain, token) })
		}
		writers.Wait()
		if err := errors.Join(errs...); err != nil {
			return err
		}
		live, err := client.Get(ctx, challenges)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s: %q\n", step.title, live.Texts())
	}
	return nil
}

func connect(server *rfc2136test.Server) (*provider.Client, error) {
	key, err := rfc2136.ParseKey(server.Key())
	if err != nil {
		return nil, err
	}
	backend, err := rfc2136.New(server.Addr(), server.Zone(), &rfc2136.Options{Key: key, Dial: server.Dial})
	if err != nil {
		return nil, err
	}
	return provider.NewClient(backend, rfc2136.NewLimiter(), nil)
}
