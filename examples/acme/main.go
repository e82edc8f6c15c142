// Acme adds and removes the tokens of DNS-01 challenges, given only a domain.
// Run "acme --help", or run it with no arguments to see it on an embedded DNS server.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/examples/internal/target"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/account"
)

// present returns once the zone's servers have the token.
func present(ctx context.Context, zones *account.Account, name changeset.Name, token string) error {
	client, value, err := locate(ctx, zones, name, token)
	if err != nil {
		return err
	}
	return client.AddValues(ctx, value, changeset.Policy{}, &provider.ApplyOptions{Propagation: time.Minute})
}

// cleanUp leaves the other tokens, and deletes the set with the last one.
func cleanUp(ctx context.Context, zones *account.Account, name changeset.Name, token string) error {
	// The token must go even if the order was cancelled.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	client, value, err := locate(ctx, zones, name, token)
	if err != nil {
		return err
	}
	return client.RemoveValues(ctx, value, changeset.Policy{}, nil)
}

func locate(ctx context.Context, zones *account.Account, name changeset.Name, token string) (*provider.Client, changeset.RRSet, error) {
	value, err := changeset.Text(name.String(), 60, token)
	if err != nil {
		return nil, value, err
	}
	client, err := zones.Find(ctx, name)
	return client, value, err
}

type step func(ctx context.Context, zones *account.Account, name changeset.Name, token string) error

func main() {
	if err := run(context.Background(), os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

const usage = "usage: acme present|cleanup --provider PROVIDER [FLAGS] [--] DOMAIN TOKEN"

func run(ctx context.Context, args []string, out io.Writer) error {
	if len(args) == 0 {
		return demonstrate(ctx, out)
	}
	var where target.Flags
	flags := pflag.NewFlagSet("acme", pflag.ContinueOnError)
	where.Register(flags)
	flags.StringVar(&where.Resolver, "resolver", "", "rfc2136: find zones and CNAMEs through this `HOST`")
	flags.BoolVar(&where.UsePrimary, "use-primary", false, "rfc2136: send updates to the primary that the SOA names")
	flags.StringArrayVar(&where.Secondaries, "secondary", nil, "rfc2136: wait for this `HOST` in place of the zone's name servers")
	follows := flags.Bool("follow-cname", false, "write at the target of a CNAME at _acme-challenge")
	flags.Usage = func() { fmt.Fprintf(out, "%s\n\n%s", usage, flags.FlagUsages()) }
	if err := flags.Parse(args); errors.Is(err, pflag.ErrHelp) {
		return nil
	} else if err != nil {
		return err
	}
	do := map[string]step{"present": present, "cleanup": cleanUp}[flags.Arg(0)]
	if do == nil || flags.NArg() != 3 {
		return errors.New(usage)
	}
	name, err := challengeOf(flags.Arg(1))
	if err != nil {
		return err
	}
	zones, err := connect(ctx, where, flags)
	if err == nil && *follows {
		name, err = zones.FollowCNAMEs(ctx, name)
	}
	if err != nil {
		return err
	}
	return do(ctx, zones, name, flags.Arg(2))
}

// challengeOf gives a wildcard the name of its domain.
func challengeOf(domain string) (changeset.Name, error) {
	return changeset.ParseName("_acme-challenge." + strings.TrimPrefix(strings.TrimPrefix(domain, "_acme-challenge."), "*."))
}

func connect(ctx context.Context, where target.Flags, flags *pflag.FlagSet) (*account.Account, error) {
	if err := where.Check(target.Given(flags)); err != nil {
		return nil, err
	}
	where.Visibility = cmp.Or(where.Visibility, "public") // a CA sees no private zone
	t, err := target.New(where)
	if err != nil {
		return nil, err
	}
	return t.Account(ctx, nil)
}
