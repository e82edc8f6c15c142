package rfc2136test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strconv"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func newTestServer(t *testing.T, kind Kind) *Server {
	cfg, err := newConfig(nil)
	require.NoError(t, err)
	return &Server{kind: kind, cfg: cfg}
}

func TestMissingProgram(t *testing.T) {
	d := bindDaemon()
	d.programs = []string{"rfc2136test-no-such-program"}
	err := newTestServer(t, BIND).startDaemon(t.Context(), d)
	require.ErrorIs(t, err, ErrNotInstalled)
	assert.ErrorContains(t, err, "apt-get install bind9")
}

func TestLosingThePortIsRetried(t *testing.T) {
	for kind, d := range map[Kind]daemon{BIND: bindDaemon(), Knot: knotDaemon(), PowerDNS: powerDNSDaemon()} {
		t.Run(kind.String(), func(t *testing.T) {
			configure, attempts := d.configure, 0
			d.configure = func(ctx context.Context, at *site) ([]string, error) {
				if attempts++; attempts == 1 {
					// If this fails, someone else has taken the port for us.
					if rival, err := net.Listen("tcp", net.JoinHostPort(loopback, strconv.Itoa(at.port))); err == nil {
						t.Cleanup(func() { assert.NoError(t, rival.Close()) })
					}
				}
				return configure(ctx, at)
			}
			s := newTestServer(t, kind)
			err := s.startDaemon(t.Context(), d)
			if errors.Is(err, ErrNotInstalled) && os.Getenv("DNSBATCH_REQUIRE_TOOLS") == "" {
				t.Skip(err)
			}
			require.NoError(t, err)
			require.NoError(t, s.Close())
			assert.Greater(t, attempts, 1)
		})
	}
}

func FuzzRequest(f *testing.F) {
	const text = "a MX 1 b\n*.w CNAME a\nd DNAME w\nsub NS a\na HTTPS 1 . alpn=h2\n@ SOA a b 5 1 1 1 1"
	records, err := parseRecords("example.com.", text)
	require.NoError(f, err)
	update := new(dns.Msg).SetUpdate("example.com.")
	update.Ns, update.Compress = opaque(records), true
	for _, m := range []*dns.Msg{
		update,
		new(dns.Msg).SetIxfr("example.com.", 1, ".", "."),
		new(dns.Msg).SetQuestion("x.d.example.com.", dns.TypeMX).SetTsig("test-key.", dns.HmacSHA256, fudge, 1),
	} {
		wire, err := m.Pack()
		require.NoError(f, err)
		f.Add(wire)
		f.Add(wire[:len(wire)-3])
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		if len(wire) < headerSize {
			return
		}
		s, err := Start(t.Context(), InProcess, &Options{Records: text})
		require.NoError(t, err)
		_ = s.embedded.handle(t.Context(), io.Discard, bytes.Clone(wire))
		// No mutation forges a signature, so go round that check as well.
		if req, err := parseRequest(wire); err == nil {
			s.embedded.execute(exchange{request: req, signer: &signer{key: s.cfg.client}, hooks: &s.hooks})
		}
		assert.NotEmpty(t, lines(s.embedded.zone.all()))
		require.NoError(t, s.Close())
	})
}
