package main

import (
	"cmp"
	"context"
	"io"
	"net"
	"sync"
	"time"

	"github.com/miekg/dns"
)

// A relay passes DNS over TCP on to a server, and times the writes. If it fails it hangs up,
// which the program at the other end reports.
type relay struct {
	listener net.Listener
	server   string
	running  sync.WaitGroup

	mu         sync.Mutex
	firstWrite time.Time
	serving    time.Duration
}

func startRelay(ctx context.Context, server string) (*relay, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &relay{listener: listener, server: server}
	r.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.running.Go(func() { r.serve(ctx, client) })
		}
	})
	return r, nil
}

func (r *relay) addr() string { return r.listener.Addr().String() }

// stop is for when the clients have hung up. It returns when the first write came, or
// zero if none did, and how long the server took over all of them.
func (r *relay) stop() (firstWrite time.Time, serving time.Duration) {
	_ = r.listener.Close() // it has nothing to flush
	r.running.Wait()
	return r.firstWrite, r.serving
}

func (r *relay) serve(ctx context.Context, client net.Conn) {
	defer client.Close() //nolint:errcheck // nothing is buffered
	server, err := new(net.Dialer).DialContext(ctx, "tcp", r.server)
	if err != nil {
		return
	}
	defer server.Close() //nolint:errcheck // nothing is buffered
	for err == nil {
		err = r.pass(&dns.Conn{Conn: client}, &dns.Conn{Conn: server})
	}
}

// pass relays a write and its reply, or else all that is left of the connection.
func (r *relay) pass(client, server *dns.Conn) error {
	var header dns.Header
	request, err := client.ReadMsgHeader(&header)
	if err != nil {
		return err
	}
	sent := time.Now()
	if _, err = server.Write(request); err != nil {
		return err
	}
	if !isWrite(header) {
		// A transfer has many replies.
		r.running.Go(func() { _, _ = io.Copy(client.Conn, server.Conn) })
		_, err = io.Copy(server.Conn, client.Conn)
		return cmp.Or(err, io.EOF)
	}
	reply, err := server.ReadMsgHeader(nil)
	if err != nil {
		return err
	}
	r.noteWrite(sent)
	_, err = client.Write(reply)
	return err
}

// isWrite leaves out an UPDATE that has only prerequisites.
func isWrite(h dns.Header) bool {
	opcode := h.Bits >> 11 & 0xF // RFC 1035, 4.1.1
	return opcode == dns.OpcodeUpdate && h.Nscount > 0
}

func (r *relay) noteWrite(sent time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.firstWrite.IsZero() {
		r.firstWrite = sent
	}
	r.serving += time.Since(sent)
}
