package rfc2136test

// A BIND secondary takes a relay on loopback for its primary. The relay passes its
// requests over the link, and sends it a NOTIFY for each UPDATE that it forwards. It finds
// other changes by asking once a second, since the primary sends no NOTIFY.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"

	"github.com/miekg/dns"
)

type relay struct {
	secondary *Server
	listener  net.Listener
	ctx       context.Context // ends on close
	cancel    context.CancelFunc
	running   sync.WaitGroup
}

func (s *Server) startBINDSecondary(ctx context.Context) error {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return err
	}
	r := &relay{secondary: s, listener: listener}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.running.Go(r.accept)

	d := bindDaemon()
	d.configure = r.configureBIND
	s.kind = BIND
	if err := s.startDaemon(ctx, d); err != nil {
		return errors.Join(err, r.close())
	}
	stopBIND := s.stop
	s.stop = func() error { return errors.Join(stopBIND(), r.close()) }
	return nil
}

func (r *relay) configureBIND(_ context.Context, s *site) ([]string, error) {
	settings := []string{
		"type secondary;",
		fmt.Sprintf("primaries { %s port %d key %q; };", loopback, r.listener.Addr().(*net.TCPAddr).Port, s.admin.name),
		"min-refresh-time 1; max-refresh-time 1; min-retry-time 1; max-retry-time 1;",
	}
	if r.secondary.link.forwards {
		settings = append(settings, "allow-update-forwarding { any; };")
	}
	tcpOnly := fmt.Sprintf("server %s { tcp-only yes; };\n", loopback)
	return writeBINDConfig(s, "serial-query-rate 1000;", tcpOnly+bindZone(s.config, settings...))
}

func (r *relay) close() error {
	r.cancel()
	err := r.listener.Close()
	r.running.Wait()
	return err
}

func (r *relay) accept() {
	for {
		conn, err := r.listener.Accept()
		if err != nil {
			return
		}
		r.running.Go(func() { r.serve(conn) })
	}
}

func (r *relay) serve(conn net.Conn) {
	hangUp := func() { _ = conn.Close() }
	defer hangUp()
	defer context.AfterFunc(r.ctx, hangUp)()
	for {
		wire, err := readMessage(conn)
		if err != nil {
			return
		}
		req, err := parseRequest(wire)
		if err != nil {
			return
		}
		if req.isUpdate() {
			err = r.forward(conn, req, wire)
		} else {
			err = r.refresh(conn, req, wire)
		}
		if err != nil {
			return
		}
	}
}

func (r *relay) forward(conn net.Conn, req *request, wire []byte) error {
	reply, ok := r.secondary.link.forward(r.ctx, req, wire)
	r.notify()
	if !ok {
		return errHangUp
	}
	return writeMessage(conn, reply)
}

func (r *relay) notify() {
	wire, err := new(dns.Msg).SetNotify(r.secondary.cfg.zone).Pack()
	if err != nil {
		return
	}
	if conn, err := net.Dial("udp", r.secondary.addr); err == nil {
		_, _ = conn.Write(wire) // if it is lost, the next refresh does as well
		_ = conn.Close()
	}
}

// refresh passes on a query or a transfer. While the secondary is held it refuses them,
// since BIND would shun a primary that hung up.
func (r *relay) refresh(conn net.Conn, req *request, wire []byte) error {
	var primary net.Conn
	reply, err := new(dns.Msg).SetRcode(&req.msg, dns.RcodeRefused).Pack()
	r.secondary.link.unlessHeld(func() { primary, reply, err = r.secondary.link.ask(r.ctx, wire) })
	if err == nil {
		err = writeMessage(conn, reply)
	}
	if primary == nil {
		return err
	}
	defer func() { _ = primary.Close() }()
	if err != nil || !req.isTransfer() {
		return err
	}
	// The secondary hangs up once it has the whole transfer.
	r.running.Go(func() { _, _ = io.Copy(conn, primary) })
	_, err = io.Copy(io.Discard, conn)
	return errors.Join(err, errHangUp)
}
