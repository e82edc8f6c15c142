package rfc2136

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/miekg/dns"

	"github.com/dnsbatch/dnsbatch/provider"
)

// An op is the purpose of a request, on which the meaning of its errors depends.
type op int

const (
	opQuery op = iota
	opProbe    // an UPDATE with prerequisites only
	opUpdate
	opTransfer
)

// An exchange is one request and its replies, on a connection of its own.
type exchange struct {
	backend *Backend
	op      op
	key     Key
	conn    net.Conn
	address string
}

// A receiver takes the good replies of an exchange until it is done. What they
// contained can be trusted only if the exchange ends without an error.
type receiver func(*reply) (done bool, err error)

// keepIn is the receiver for a request that has one reply.
func keepIn(only **reply) receiver {
	return func(r *reply) (bool, error) {
		*only = r
		return true, nil
	}
}

// ask makes a request that has one reply.
func (b *Backend) ask(ctx context.Context, o op, request *dns.Msg) (only *reply, err error) {
	err = b.withServer(ctx, o, func(x *exchange) error { return x.run(ctx, request, keepIn(&only)) })
	return only, err
}

// withServer gives use an exchange with the first server that can be reached.
func (b *Backend) withServer(ctx context.Context, o op, use func(*exchange) error) error {
	key, err := b.options.currentKey(ctx)
	if err != nil {
		return err
	}
	conn, address, err := b.connect(ctx, o)
	if err != nil {
		return &provider.Error{Kind: provider.ErrUnavailable, Err: err}
	}
	if err = use(&exchange{b, o, key, conn, address}); err == nil {
		return nil
	}
	if ctx.Err() == nil {
		b.servers.noteFailure(address, o, err)
	}
	return fmt.Errorf("%s: %w", address, err)
}

// connect moves on to the next server only while nothing has been sent.
func (b *Backend) connect(ctx context.Context, o op) (conn net.Conn, address string, failures error) {
	for _, address := range b.servers.inOrder(o) {
		if err := ctx.Err(); err != nil {
			return nil, "", err
		}
		conn, err := b.dial(ctx, address, b.options.TLS)
		if err == nil {
			return conn, address, nil
		}
		if ctx.Err() == nil {
			b.servers.demote(address)
		}
		err = fmt.Errorf("connecting to %s: %w", address, err)
		if failures != nil {
			err = fmt.Errorf("%w; %w", failures, err)
		}
		failures = err
	}
	return nil, "", failures
}

// dial includes the TLS handshake, if config is not nil.
func (b *Backend) dial(ctx context.Context, address string, config *tls.Config) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, b.options.Timeout)
	defer cancel()
	conn, err := b.options.Dial(ctx, "tcp", address)
	if err != nil || config == nil {
		return conn, err
	}
	host, _, _ := net.SplitHostPort(address) // New has checked it
	config = config.Clone()
	config.ServerName = cmp.Or(config.ServerName, host)
	config.NextProtos = []string{"dot"} // without which BIND fails transfers (RFC 9103, 7.1)
	secured := tls.Client(conn, config)
	if err = secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close() // nothing of ours was sent
		return nil, fmt.Errorf("TLS: %w", err)
	}
	return secured, nil
}

// run sends request, and closes the connection at the end.
func (x *exchange) run(ctx context.Context, request *dns.Msg, receive receiver) error {
	hangUp := func() { _ = x.conn.Close() } // nothing is buffered, so nothing can be lost
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	err := x.converse(request, receive)
	if _, answered := errors.AsType[*provider.Error](err); err != nil && !answered && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

func (x *exchange) converse(request *dns.Msg, receive receiver) error {
	timeout := x.backend.options.Timeout
	if x.op == opUpdate {
		timeout = x.backend.options.UpdateTimeout
	}
	signed, verifier, err := x.key.sign(request)
	if err != nil {
		return failf(provider.ErrRejected, "packing the request: %w", err)
	}
	if err = x.conn.SetDeadline(time.Now().Add(timeout)); err != nil {
		return err
	}
	if _, err = x.conn.Write(appendSized(nil, signed)); err != nil {
		return fmt.Errorf("sending: %w", err)
	}
	for done := false; !done; {
		var r *reply
		if r, err = readReply(x.conn, request); err != nil {
			return err
		}
		if err = x.classifyReply(r, verifier.verify(r)); err != nil {
			return err
		}
		if done, err = receive(r); err != nil {
			return err
		}
		// If this fails the connection is closed, which the next read reports.
		_ = x.conn.SetDeadline(time.Now().Add(timeout))
	}
	return distrust(x.op, verifier.finish())
}

func readReply(conn net.Conn, request *dns.Msg) (*reply, error) {
	raw, err := readMessage(conn)
	if err != nil {
		return nil, fmt.Errorf("no complete answer: %w", err)
	}
	r, err := parseReply(raw, request)
	if err != nil {
		return nil, fmt.Errorf("bad reply: %w", err)
	}
	return r, nil
}

func readMessage(conn net.Conn) ([]byte, error) {
	var size [2]byte
	if _, err := io.ReadFull(conn, size[:]); err != nil {
		return nil, err
	}
	raw := make([]byte, binary.BigEndian.Uint16(size[:]))
	_, err := io.ReadFull(conn, raw)
	return raw, err
}
