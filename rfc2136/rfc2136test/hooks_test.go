package rfc2136test_test

import (
	"context"
	"fmt"
	"io"
	"testing"
	"testing/synctest"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

type fault = rfc2136test.Fault

func always(f fault) func(context.Context, rfc2136test.Request) fault {
	return func(context.Context, rfc2136test.Request) fault { return f }
}

func TestUpdateFaults(t *testing.T) {
	tests := []struct {
		name            string
		fault           fault
		err             error
		rcode           int
		signed, applied bool
	}{
		{name: "none", signed: true, applied: true},
		{name: "rcode", fault: fault{Rcode: dns.RcodeServerFailure}, rcode: dns.RcodeServerFailure, signed: true},
		{name: "extended rcode", fault: fault{Rcode: dns.RcodeBadCookie}, rcode: dns.RcodeBadCookie, signed: true},
		{name: "TSIG error", fault: fault{Rcode: dns.RcodeBadKey}, err: dns.ErrAuth},
		{name: "unsigned refusal", fault: fault{Rcode: dns.RcodeRefused, Unsigned: true}, rcode: dns.RcodeRefused},
		{name: "ignore", fault: fault{Ignore: true}, signed: true},
		{name: "drop", fault: fault{Drop: true}, err: io.EOF},
		{name: "lose the reply", fault: fault{LoseReply: true}, err: io.EOF, applied: true},
		{name: "unsigned", fault: fault{Unsigned: true}, applied: true},
		{name: "bad signature", fault: fault{BadSignature: true}, err: dns.ErrSig, applied: true},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := start(t, rfc2136test.InProcess, nil)
				c.Intercept(always(tt.fault))
				reply, err := c.exchange(updateMessage(t, zone, "add a TXT x"))
				require.ErrorIs(t, err, tt.err)
				if err == nil {
					assert.Equal(t, tt.rcode, reply.Rcode)
					assert.Equal(t, tt.signed, reply.IsTsig() != nil)
				}
				_, serial := c.state()
				assert.Equal(t, tt.applied, serial == 2)
			})
		})
	}
}

func TestTransferFaults(t *testing.T) {
	tests := []struct {
		name  string
		fault fault
		sound int
		err   error
	}{
		{"cut", fault{LoseReply: true, After: 10}, 10, io.EOF},
		{"cut before the last SOA", fault{LoseReply: true, After: 1000}, 22, io.EOF},
		{"unsigned tail", fault{Unsigned: true, After: 10}, 10, dns.ErrNoSig},
		{"badly signed tail", fault{BadSignature: true, After: 10}, 10, dns.ErrSig},
		{"badly signed", fault{BadSignature: true}, 0, dns.ErrSig},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := start(t, rfc2136test.InProcess, &rfc2136test.Options{Records: hosts(20)})
				c.Intercept(always(tt.fault))
				rrs, _, err := c.transfer(new(dns.Msg).SetAxfr(zone))
				require.ErrorIs(t, err, tt.err)
				assert.Len(t, rrs, tt.sound)
			})
		})
	}
}

func TestHooksSeeOnlyTheClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := start(t, rfc2136test.InProcess, nil)
		var seen []string
		c.Intercept(func(ctx context.Context, r rfc2136test.Request) fault {
			seen = append(seen, fmt.Sprint(r.Op, r.Names))
			assert.NoError(t, c.Add(ctx, "outsider TXT x"))
			return fault{}
		})
		var zones [][]string
		c.Observe(func(records []string) { zones = append(zones, ofType(records, "TXT")) })

		assert.Equal(t, "NOERROR", c.rcode("used outsider; add B TXT x; add a TXT x; add b TXT y"))
		assert.Equal(t, "YXDOMAIN", c.rcode("unused a; add c TXT x"))
		assert.Equal(t, "NOERROR", c.rcode("used a"))
		_, err := c.exchange(new(dns.Msg).SetQuestion("A."+zone, dns.TypeTXT))
		require.NoError(t, err)
		_, _, err = c.transfer(new(dns.Msg).SetAxfr(zone))
		require.NoError(t, err)
		_, _, err = c.transfer(new(dns.Msg).SetIxfr(zone, 3, ".", "."))
		require.NoError(t, err)
		c.state()

		assert.Equal(t, []string{
			"Update [a.example.com. b.example.com. outsider.example.com.]",
			"Update [a.example.com. c.example.com.]",
			"Probe [a.example.com.]",
			"Query [a.example.com.]",
			"AXFR [example.com.]",
			"IXFR [example.com.]",
		}, seen)
		assert.Equal(t, [][]string{normal(t, "a TXT x; b TXT x; b TXT y; outsider TXT x")}, zones)
		assert.Equal(t, rfc2136test.Counts{Updates: 2, Probes: 1, Queries: 1, AXFRs: 1, IXFRs: 1, Transferred: 8}, c.Counts())
		c.ResetCounts()
		assert.Zero(t, c.Counts())
	})
}

func stall(ctx context.Context, _ rfc2136test.Request) fault {
	<-ctx.Done()
	return fault{Rcode: dns.RcodeServerFailure}
}

// A bubble fails if a goroutine is still blocked when it ends.
func TestNoGoroutineOutlivesEitherEnd(t *testing.T) {
	for state, hook := range map[string]func(context.Context, rfc2136test.Request) fault{"writing": nil, "in a hook": stall} {
		for _, end := range []string{"connection", "server"} {
			t.Run(state+"/"+end, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					s, err := rfc2136test.Start(t.Context(), rfc2136test.InProcess, nil)
					require.NoError(t, err)
					s.Intercept(hook)
					conn, err := s.Dial(t.Context(), "tcp", s.Addr())
					require.NoError(t, err)
					require.NoError(t, (&dns.Conn{Conn: conn}).WriteMsg(new(dns.Msg).SetQuestion(zone, dns.TypeSOA)))
					synctest.Wait()
					require.NoError(t, map[string]io.Closer{"connection": conn, "server": s}[end].Close())
				})
			})
		}
	}
}
