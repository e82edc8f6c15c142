package rfc2136test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/miekg/dns"
)

const (
	// updateSize leaves room in a message for the header, the zone and the TSIG.
	updateSize = 60 << 10
	// replyTimeout replaces miekg's two seconds, which a signed update can exceed.
	replyTimeout = 5 * time.Minute
)

// Records transfers the zone and returns all of it, the SOA and any DNSSEC
// records included, as sorted lines such as "www.example.com. 300 IN A
// 192.0.2.1". Names are absolute and in lower case, in RDATA too, and single
// spaces separate the fields.
//
// Records, [Server.Add] and [Server.Delete] use a second key that has every
// right. Their requests are not counted, intercepted or observed.
func (s *Server) Records(ctx context.Context) ([]string, error) {
	var out []string
	if err := s.transfer(ctx, func(rr dns.RR) { out = append(out, line(rr)) }); err != nil {
		return nil, fmt.Errorf("rfc2136test: transfer %s: %w", s.cfg.zone, err)
	}
	return sortedSet(out), nil
}

// Add adds the records in zone-file text, as another writer would. It sends as
// many UPDATE messages as they need, without prerequisites, and the server may
// ignore what RFC 2136 lets it.
func (s *Server) Add(ctx context.Context, text string) error {
	if err := s.write(ctx, text, dns.ClassINET); err != nil {
		return fmt.Errorf("rfc2136test: add to %s: %w", s.cfg.zone, err)
	}
	return nil
}

// Delete deletes the records in zone-file text by value, whatever their TTL.
// In other respects it is like [Server.Add].
func (s *Server) Delete(ctx context.Context, text string) error {
	if err := s.write(ctx, text, dns.ClassNONE); err != nil {
		return fmt.Errorf("rfc2136test: delete from %s: %w", s.cfg.zone, err)
	}
	return nil
}

func (s *Server) write(ctx context.Context, text string, class uint16) error {
	records, err := parseRecords(s.cfg.zone, text)
	if err != nil {
		return err
	}
	if class == dns.ClassNONE {
		for i := range records {
			records[i].class, records[i].ttl = class, 0
		}
	}
	for len(records) > 0 {
		n := fitting(records, updateSize)
		m := new(dns.Msg).SetUpdate(s.cfg.zone)
		m.Ns, m.Compress = opaque(records[:n]), true
		if _, err := s.ask(ctx, m); err != nil {
			return err
		}
		records = records[n:]
	}
	return nil
}

// ask returns the reply to m if it is a signed NOERROR.
func (s *Server) ask(ctx context.Context, m *dns.Msg) (reply *dns.Msg, err error) {
	err = s.asAdmin(ctx, m, func(conn *dns.Conn, secrets map[string]string) error {
		client := dns.Client{TsigSecret: secrets, Timeout: replyTimeout}
		reply, _, err = client.ExchangeWithConn(m, conn)
		switch {
		case reply != nil && reply.Rcode != dns.RcodeSuccess:
			return fmt.Errorf("the server answered %s", dns.RcodeToString[reply.Rcode])
		case err == nil && reply.IsTsig() == nil:
			return errors.New("the reply is unsigned")
		}
		return err
	})
	return reply, err
}

func (s *Server) transfer(ctx context.Context, visit func(dns.RR)) error {
	m := new(dns.Msg).SetAxfr(s.cfg.zone)
	return s.asAdmin(ctx, m, func(conn *dns.Conn, secrets map[string]string) error {
		transfer := dns.Transfer{Conn: conn, TsigSecret: secrets, ReadTimeout: replyTimeout}
		envelopes, err := transfer.In(m, s.addr)
		if err != nil {
			return err
		}
		for envelope := range envelopes { // to the end, or miekg's goroutine leaks
			err = cmp.Or(err, envelope.Error)
			for _, rr := range envelope.RR {
				visit(rr)
			}
		}
		return err
	})
}

// asAdmin marks m for signing and runs talk on a new connection. It closes
// that when ctx ends, since miekg does not watch contexts while it reads.
func (s *Server) asAdmin(ctx context.Context, m *dns.Msg, talk func(*dns.Conn, map[string]string) error) error {
	conn, err := s.Dial(ctx, "tcp", s.addr)
	if err != nil {
		return err
	}
	hangUp := func() { _ = conn.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()

	admin := s.cfg.admin
	m.SetTsig(admin.name, admin.algorithm, fudge, time.Now().Unix())
	if err := talk(&dns.Conn{Conn: conn}, map[string]string{admin.name: admin.secret}); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}
