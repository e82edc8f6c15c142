package main

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/rfc2136"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

// A floor is the two parts of zonesync's time that cannot overlap, as every check of the input
// comes before the first write, and one write at most is in flight.
type floor struct {
	// checking is the time of "zonesync check", and serving the time that BIND takes to answer.
	checking, serving []time.Duration
}

func (f *floor) measure(ctx context.Context, zonesync, dir string, records []record, p changeset.Policy) error {
	file := filepath.Join(dir, "checked.zone")
	if err := os.WriteFile(file, []byte(zoneFile(records)), 0o600); err != nil {
		return err
	}
	start := time.Now()
	_, checkErr := output(ctx, "", zonesync, "check", "--zone", zoneName, "--provider", "rfc2136", file)
	f.checking = append(f.checking, time.Since(start))
	serving, err := timeServing(ctx, records, p)
	f.serving = append(f.serving, serving)
	return errors.Join(checkErr, err)
}

// timeServing sends zonesync's messages, and adds up the waits for their replies.
func timeServing(ctx context.Context, records []record, p changeset.Policy) (waited time.Duration, err error) {
	server, err := rfc2136test.Start(ctx, rfc2136test.BIND, &rfc2136test.Options{Zone: zoneName})
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	key, err := rfc2136.ParseKey(server.Key())
	if err != nil {
		return 0, err
	}
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, refused := server.Dial(ctx, network, address)
		return timedConn{conn, &waited}, refused
	}
	backend, err := rfc2136.New(server.Addr(), zoneName, &rfc2136.Options{Key: key, Dial: dial})
	if err != nil {
		return 0, err
	}
	client, err := provider.NewClient(backend, &provider.Limiter{}, nil)
	if err != nil {
		return 0, err
	}
	if err = converge(ctx, client, records, p); err != nil {
		return 0, err
	}
	return waited, checkServed(ctx, server, records)
}

// A timedConn adds up the time in Read. Its requests must come one at a time.
type timedConn struct {
	net.Conn
	waited *time.Duration
}

func (c timedConn) Read(p []byte) (int, error) {
	start := time.Now()
	n, err := c.Conn.Read(p)
	*c.waited += time.Since(start)
	return n, err
}
