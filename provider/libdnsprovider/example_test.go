package libdnsprovider_test

import (
	"context"
	"fmt"
	"log"

	"github.com/libdns/libdns"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/libdnsprovider"
	"github.com/dnsbatch/dnsbatch/provider/providertest"
)

func Example() {
	ctx, limiter := context.Background(), &provider.Limiter{}
	openBackend := func(_ context.Context, zone changeset.Name) (provider.Backend, error) {
		return providertest.NewMemory(zone, nil), nil // or route53.Open, or rfc2136.New
	}

	dns := libdnsprovider.New(func(ctx context.Context, zone changeset.Name) (*provider.Client, error) {
		backend, err := openBackend(ctx, zone)
		if err != nil {
			return nil, err
		}
		return provider.NewClient(backend, limiter, nil)
	}, nil)

	added, err := dns.AppendRecords(ctx, "example.com.", []libdns.Record{libdns.TXT{Name: "_acme-challenge", Text: "token"}})
	if err != nil {
		log.Fatal(err)
	}
	deleted, err := dns.DeleteRecords(ctx, "example.com.", added)
	fmt.Println(deleted[0].RR(), err)
	// Output: {_acme-challenge 1m0s TXT token} <nil>
}
