package rfc2136test

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
)

// A link carries all that a secondary asks of its primary, so that a test can cut it.
type link struct {
	primary    *Server
	forwards   bool
	losesReply atomic.Pointer[func(Request) bool]

	mu   sync.RWMutex
	held bool
}

// setHeld waits for the copies in progress, as they might take in a later change.
func (l *link) setHeld(held bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held = held
}

func (l *link) unlessHeld(copyZone func()) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if !l.held {
		copyZone()
	}
}

// forward returns the primary's reply to an UPDATE. It reports false for any other
// request, and if the reply is lost.
func (l *link) forward(ctx context.Context, req *request, wire []byte) (reply []byte, ok bool) {
	if !l.forwards || !req.isUpdate() {
		return nil, false
	}
	conn, reply, err := l.ask(context.WithoutCancel(ctx), wire)
	if err != nil {
		return nil, false
	}
	_ = conn.Close() // all has been read
	if loses := l.losesReply.Load(); loses != nil && *loses != nil && (*loses)(req.describe()) {
		return nil, false
	}
	return reply, true
}

// ask returns the primary's first reply, and the connection on which any others come.
func (l *link) ask(ctx context.Context, wire []byte) (conn net.Conn, reply []byte, err error) {
	if conn, err = l.primary.Dial(ctx, "tcp", ""); err != nil {
		return nil, nil, err
	}
	if err = writeMessage(conn, wire); err == nil {
		reply, err = readMessage(conn)
	}
	if err != nil {
		_ = conn.Close() // it is of no further use
		return nil, nil, err
	}
	return conn, reply, nil
}
