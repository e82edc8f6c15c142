package rfc2136

import (
	"context"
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

// ask makes a request that has one reply.
func (b *Backend) ask(ctx context.Context, o op, request *dns.Msg) (only *reply, err error) {
	err = b.exchange(ctx, o, request, func(r *reply) (bool, error) {
		only = r
		return true, nil
	})
	return only, err
}

// exchange sends request to one server, on a connection of its own, and passes
// the good replies to receive until that is done. What they contained can be trusted
// only if exchange returns nil.
func (b *Backend) exchange(ctx context.Context, o op, request *dns.Msg, receive func(*reply) (done bool, err error)) error {
	conn, address, err := b.connect(ctx)
	if err != nil {
		return &provider.Error{Kind: provider.ErrUnavailable, Err: err}
	}
	hangUp := func() { _ = conn.Close() } // nothing is buffered, so nothing can be lost
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()

	err = b.converse(conn, o, request, receive)
	_, answered := errors.AsType[*provider.Error](err)
	switch {
	case err == nil:
		return nil
	case !answered && ctx.Err() != nil:
		err = ctx.Err()
	case !answered || errors.Is(err, provider.ErrUnavailable):
		b.servers.demote(address)
	}
	return fmt.Errorf("%s: %w", address, err)
}

// connect moves on to the next server only while nothing has been sent.
func (b *Backend) connect(ctx context.Context) (conn net.Conn, address string, failures error) {
	for _, address := range b.servers.inOrder() {
		if err := ctx.Err(); err != nil {
			return nil, "", err
		}
		timed, cancel := context.WithTimeout(ctx, b.options.Timeout)
		conn, err := b.options.Dial(timed, "tcp", address)
		cancel()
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

func (b *Backend) converse(conn net.Conn, o op, request *dns.Msg, receive func(*reply) (bool, error)) error {
	timeout := b.options.Timeout
	if o == opUpdate {
		timeout = b.options.UpdateTimeout
	}
	signed, verifier, err := b.options.Key.sign(request)
	if err != nil {
		return failf(provider.ErrRejected, "packing the request: %w", err)
	}
	if err = conn.SetDeadline(time.Now().Add(timeout)); err != nil {
		return err
	}
	if _, err = conn.Write(appendSized(nil, signed)); err != nil {
		return fmt.Errorf("sending: %w", err)
	}
	for done := false; !done; {
		var r *reply
		if r, err = readReply(conn, request); err != nil {
			return err
		}
		if err = b.classifyReply(o, r, verifier.verify(r)); err != nil {
			return err
		}
		if done, err = receive(r); err != nil {
			return err
		}
		// If this fails the connection is closed, which the next read reports.
		_ = conn.SetDeadline(time.Now().Add(timeout))
	}
	return distrust(o, verifier.finish())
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
