package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/rfc2136"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

// demonstrate answers several challenges at one name at the same time, as a client does for a
// certificate that covers a name and its wildcard. Each writer adds and removes only its own value.
func demonstrate(ctx context.Context, out io.Writer) (err error) {
	// Editing one set takes no right to transfer the zone.
	server, err := rfc2136test.Start(ctx, rfc2136test.Embedded, &rfc2136test.Options{DenyTransfer: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	key, err := rfc2136.ParseKey(server.Key())
	if err != nil {
		return err
	}
	// The writers share an account, and so their requests. Separate processes would be
	// safe too, as each write is conditional on what was read.
	zones, err := rfc2136.NewAccount(server.Addr(), &rfc2136.AccountOptions{Options: rfc2136.Options{Key: key, Dial: server.Dial}})
	if err != nil {
		return err
	}
	name := changeset.MustParseName("_acme-challenge.www.example.com")
	client, err := zones.Find(ctx, name)
	if err != nil {
		return err
	}
	for _, stage := range []struct {
		title  string
		do     step
		tokens []string
	}{
		{"four writers present", present, []string{"t1", "t2", "t3", "t4"}},
		{"the first cleans up", cleanUp, []string{"t1"}},
		{"the others clean up", cleanUp, []string{"t2", "t3", "t4"}},
	} {
		var writers sync.WaitGroup
		errs := make([]error, len(stage.tokens))
		for i, token := range stage.tokens {
			writers.Go(func() { errs[i] = stage.do(ctx, zones, name, token) })
		}
		writers.Wait()
		live, unread := client.Get(ctx, changeset.Key{Name: name, Type: changeset.TXT})
		if err = errors.Join(append(errs, unread)...); err != nil {
			return err
		}
		fmt.Fprintf(out, "%s: %q\n", stage.title, live.Texts())
	}
	return nil
}
