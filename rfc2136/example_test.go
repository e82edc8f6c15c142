package rfc2136_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http/httptest"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/rfc2136"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

func ExampleNew() {
	ctx := context.Background()
	server, err := rfc2136test.Start(ctx, rfc2136test.Embedded, nil)
	if err != nil {
		log.Panic(err)
	}
	defer server.Close() //nolint:errcheck // the example is over
	address, keyText := server.Addr(), server.Key()

	key, err := rfc2136.ParseKey(keyText)
	if err != nil {
		log.Panic(err)
	}
	backend, err := rfc2136.New(address, "example.com", &rfc2136.Options{Key: key})
	if err != nil {
		log.Panic(err)
	}
	client, err := provider.NewClient(backend, rfc2136.NewLimiter(), nil)
	if err != nil {
		log.Panic(err)
	}

	www := changeset.Must(changeset.New("www.example.com", changeset.A, 60, "192.0.2.1"))
	plan, err := client.Plan(ctx, []changeset.RRSet{www}, changeset.Policy{})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(client.Apply(ctx, plan, nil))
	// Output: 1 applied, in 1 request <nil>
}

func ExampleParseKey() {
	key, err := rfc2136.ParseKey(`key "Update-Key" { algorithm HMAC-SHA256; secret "bm90IGEgcmVhbCBzZWNyZXQ="; };`)
	fmt.Println(key, err)
	// Output: update-key. (hmac-sha256) <nil>
}

// With TLS, the server must have a certificate for its host.
func ExampleOptions_tls() {
	ctx := context.Background()
	address, key, roots, stop := startServerBehindTLS(ctx)
	defer stop()

	backend, err := rfc2136.New(address, "example.com", &rfc2136.Options{Key: key, TLS: &tls.Config{RootCAs: roots}})
	if err != nil {
		log.Panic(err)
	}
	client, err := provider.NewClient(backend, rfc2136.NewLimiter(), nil)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(client.Get(ctx, changeset.Key{Name: client.Zone(), Type: changeset.NS}))
	// Output: example.com. NS 300 ns.invalid. <nil>
}

// startServerBehindTLS stands in for a primary that listens on port 853.
func startServerBehindTLS(ctx context.Context) (address string, key rfc2136.Key, roots *x509.CertPool, stop func()) {
	server, err := rfc2136test.Start(ctx, rfc2136test.InProcess, nil)
	if err == nil {
		key, err = rfc2136.ParseKey(server.Key())
	}
	if err != nil {
		log.Panic(err)
	}
	lender := httptest.NewTLSServer(nil) // of a certificate for the loopback address
	lender.Close()
	roots = x509.NewCertPool()
	roots.AddCert(lender.Certificate())
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: lender.TLS.Certificates, NextProtos: []string{"dot"}})
	if err != nil {
		log.Panic(err)
	}
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // it ends when either side closes
		_ = to.Close()
	}
	go func() {
		for outer, err := listener.Accept(); err == nil; outer, err = listener.Accept() {
			if inner, err := server.Dial(ctx, "tcp", ""); err == nil {
				go relay(inner, outer)
				go relay(outer, inner)
			}
		}
	}()
	return listener.Addr().String(), key, roots, func() { _, _ = listener.Close(), server.Close() }
}
