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
	dns := libdnsprovider.New(func(_ context.Context, zone changeset.Name) (*provider.Client, error) {
		backend := providertest.NewMemory(zone, nil) // or route53.Open, or rfc2136.New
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
