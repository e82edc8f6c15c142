package rfc2136test_test

import (
	"context"
	"fmt"
	"log"

	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

func Example() {
	ctx := context.Background()
	server, err := rfc2136test.Start(ctx, rfc2136test.Embedded, &rfc2136test.Options{Records: "www A 192.0.2.1"})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = server.Close() }()

	// The client under test would be given server.Addr(), server.Zone() and
	// server.Key(). Here another writer stands in for it. As RFC 2136 demands,
	// the CNAME beside the address is ignored without an error.
	if err = server.Add(ctx, "www CNAME api\napi 60 A 192.0.2.2"); err != nil {
		log.Panic(err)
	}

	records, err := server.Records(ctx)
	if err != nil {
		log.Panic(err)
	}
	for _, record := range records {
		fmt.Println(record)
	}
	// Output:
	// api.example.com. 60 IN A 192.0.2.2
	// example.com. 300 IN NS ns.invalid.
	// example.com. 300 IN SOA ns.invalid. hostmaster.invalid. 2 3600 600 86400 300
	// www.example.com. 300 IN A 192.0.2.1
}
