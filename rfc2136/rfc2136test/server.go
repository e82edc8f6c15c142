// Package rfc2136test provides primary DNS servers to test RFC 2136 clients
// against: a small embedded one, and BIND, Knot and PowerDNS run as child
// processes on loopback. Each serves one zone and accepts one TSIG key, and
// can be given secondaries with [Server.StartSecondary].
//
// The embedded server follows the RFC to the letter, so it answers NOERROR to
// the updates that the RFC says to ignore. It speaks TCP only. It can also
// count requests, inject faults and run under testing/synctest.
//
// Records go in and out as zone-file text. In text that goes in, names are
// relative to the zone and the TTL defaults to 300. So a server that is started with
// "www A 192.0.2.1", and is then sent an update that adds api, has these [Server.Records]
// beside its SOA and NS:
//
//	api.example.com. 300 IN A 192.0.2.2
//	www.example.com. 300 IN A 192.0.2.1
package rfc2136test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
)

// Kind selects a server implementation.
type Kind int

const (
	// Embedded is the server of this package, on a loopback TCP port.
	Embedded Kind = iota
	// InProcess is the same server without a socket: only [Server.Dial]
	// reaches it. It can be started inside a testing/synctest bubble.
	InProcess
	// BIND is ISC's named, 9.18 or later.
	BIND
	// Knot is CZ.NIC's knotd.
	Knot
	// PowerDNS is the PowerDNS Authoritative Server on its sqlite3 backend.
	PowerDNS
)

// String returns the name of the kind's constant.
func (k Kind) String() string {
	switch k {
	case Embedded:
		return "Embedded"
	case InProcess:
		return "InProcess"
	case BIND:
		return "BIND"
	case Knot:
		return "Knot"
	case PowerDNS:
		return "PowerDNS"
	}
	return fmt.Sprintf("Kind(%d)", int(k))
}

// ErrNotInstalled is matched by the error of [Start] when a real server is
// missing. That error names the Debian packages to install.
var ErrNotInstalled = errors.New("not installed")

// Server is a running primary server. Make one with [Start]. It is safe for concurrent use.
type Server struct {
	kind     Kind
	cfg      *config
	addr     string
	embedded *embedded // nil for a real server
	link     *link     // nil for a primary
	tlsAddr  string
	hooks    hooks
	stop     func() error
}

// Start starts a server and returns once it serves the zone. ctx bounds only
// the start; the server runs until [Server.Close]. opts may be nil.
func Start(ctx context.Context, kind Kind, opts *Options) (*Server, error) {
	s := &Server{kind: kind}
	if err := s.start(ctx, opts); err != nil {
		return nil, fmt.Errorf("rfc2136test: start %s: %w", kind, err)
	}
	s.stop = sync.OnceValue(s.stop)
	return s, nil
}

func (s *Server) start(ctx context.Context, opts *Options) (err error) {
	if err = ctx.Err(); err != nil {
		return err
	}
	if s.cfg, err = newConfig(opts); err != nil {
		return err
	}
	if err = s.cfg.checkSupported(s.kind); err != nil {
		return err
	}
	switch s.kind {
	case Embedded, InProcess:
		return s.startEmbedded()
	case BIND:
		return s.startDaemon(ctx, bindDaemon())
	case Knot:
		return s.startDaemon(ctx, knotDaemon())
	case PowerDNS:
		return s.startDaemon(ctx, powerDNSDaemon())
	}
	return errors.New("unknown kind")
}

// Addr returns the server's host:port. For [InProcess] it is a placeholder
// that cannot be resolved.
func (s *Server) Addr() string { return s.addr }

// TLS returns the host:port of [Options.TLS], and in PEM the certificate to trust for it.
func (s *Server) TLS() (addr, certificate string) { return s.tlsAddr, s.cfg.certificate.public }

// OtherView returns the view of [Options.OtherView], or nil. It has this server's
// address and keys of its own, and closing either closes both.
func (s *Server) OtherView() *Server {
	if s.cfg.otherView == nil {
		return nil
	}
	return &Server{kind: s.kind, cfg: s.cfg.otherView, addr: s.addr, tlsAddr: s.tlsAddr, stop: s.stop}
}

// Zone returns the zone's name, in lower case with a final dot.
func (s *Server) Zone() string { return s.cfg.zone }

// Key returns the client's TSIG key as tsig-keygen prints it. The secret is
// random for each server.
func (s *Server) Key() string { return s.cfg.client.clause() }

// String describes the server without its keys.
func (s *Server) String() string {
	return fmt.Sprintf("%s serving %s at %s", s.kind, s.cfg.zone, s.addr)
}

// Dial connects to the server, whatever the address given. It has the shape of
// [net.Dialer.DialContext]. The network must be TCP.
func (s *Server) Dial(ctx context.Context, network, _ string) (net.Conn, error) {
	if !strings.HasPrefix(network, "tcp") {
		return nil, &net.OpError{Op: "dial", Net: network, Err: net.UnknownNetworkError(network)}
	}
	if s.kind != InProcess {
		return new(net.Dialer).DialContext(ctx, "tcp", s.addr)
	}
	conn, err := s.embedded.pipe(ctx)
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: network, Err: err}
	}
	return conn, nil
}

// Close stops the server, waits for it and removes its files. Further calls
// return the same result.
func (s *Server) Close() error { return s.stop() }
