package rfc2136test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"

	"github.com/miekg/dns"
)

// embedded runs the connections of the embedded server.
type embedded struct {
	cfg   *config
	hooks *hooks
	link  *link // nil for a primary

	zoneMu sync.RWMutex // never held across I/O or a hook, which would stall synctest
	zone   *zone

	ctx     context.Context // ends on close
	cancel  context.CancelFunc
	closeMu sync.Mutex // keeps new connections from racing with close
	running sync.WaitGroup
}

func (s *Server) startEmbedded() error {
	if s.cfg.signed {
		return fmt.Errorf("signing needs a real server: %w", errors.ErrUnsupported)
	}
	z, err := newZone(s.cfg.zone, s.cfg.records)
	if err != nil {
		return err
	}
	e := &embedded{cfg: s.cfg, hooks: &s.hooks, link: s.link, zone: z}
	e.ctx, e.cancel = context.WithCancel(context.Background())
	s.embedded, s.stop, s.addr = e, e.close, "in-process.invalid:53"
	if s.kind == InProcess {
		return nil
	}
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		e.cancel()
		return err
	}
	s.addr = listener.Addr().String()
	s.stop = func() error { return errors.Join(listener.Close(), e.close()) }
	e.running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil || e.adopt(conn) != nil {
				return
			}
		}
	})
	return nil
}

func (e *embedded) close() error {
	e.closeMu.Lock()
	e.cancel()
	e.closeMu.Unlock()
	e.running.Wait()
	return nil
}

func (e *embedded) pipe(ctx context.Context) (net.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	client, server := net.Pipe()
	if err := e.adopt(server); err != nil {
		return nil, err
	}
	return client, nil
}

// adopt serves conn in the background, or closes it if the server has stopped.
func (e *embedded) adopt(conn net.Conn) error {
	e.closeMu.Lock()
	defer e.closeMu.Unlock()
	if e.ctx.Err() != nil {
		_ = conn.Close()
		return errors.New("connection refused: the server is closed")
	}
	e.running.Go(func() { e.serve(conn) })
	return nil
}

// serve answers one connection's requests in order. It reads in a goroutine of
// its own so that a blocked hook learns when the client hangs up.
func (e *embedded) serve(conn net.Conn) {
	hangUp := func() { _ = conn.Close() }
	defer hangUp()
	defer context.AfterFunc(e.ctx, hangUp)()
	ctx, cancel := context.WithCancel(e.ctx)
	defer cancel()

	requests := make(chan []byte)
	e.running.Go(func() {
		defer close(requests)
		defer cancel()
		for {
			wire, err := readMessage(conn)
			if err != nil {
				return
			}
			select {
			case requests <- wire:
			case <-ctx.Done():
				return
			}
		}
	})
	for wire := range requests {
		if e.handle(ctx, conn, wire) != nil {
			return
		}
	}
}

func readMessage(r io.Reader) ([]byte, error) {
	var size uint16
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size < headerSize {
		return nil, dns.ErrShortRead
	}
	wire := make([]byte, size)
	_, err := io.ReadFull(r, wire)
	return wire, err
}

func writeMessage(w io.Writer, wire []byte) error {
	if len(wire) > dns.MaxMsgSize {
		return errors.New("message too large")
	}
	_, err := w.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(wire))), wire...))
	return err
}
