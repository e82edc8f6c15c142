package rfc2136_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/rfc2136"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

// secret holds what looks like a comment.
const secret = "//c2VjcmV0+//c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmU"

var keyForms = []string{
	"key \"Update-Key\" {\n\talgorithm HMAC-SHA256;\n\tsecret \"%s\";\n};\n",
	"\ufeff// ours\r\nKEY update-key. { /* old: secret \"x\"; */ Secret \"%s\"; Algorithm \"hmac-sha256\"; }; # end",
	"# hmac-sha256:Update-Key:%[1]s\nkey:\n  - id: Update-Key\n    algorithm: HMAC-SHA256\n    secret: %[1]s\n",
	"- id: 'update-key'\n  secret: \"%s\"\n  algorithm: hmac-sha256",
	" HMAC-SHA256:Update-Key:%s\n",
}

func (s *served) secret() string {
	return regexp.MustCompile(`secret "(.*)"`).FindStringSubmatch(s.server.Key())[1]
}

func TestKeyForms(t *testing.T) {
	s := serve(t, rfc2136test.PowerDNS, &rfc2136test.Options{KeyName: "update-key"})
	for n, form := range keyForms {
		key, err := rfc2136.ParseKey(fmt.Sprintf(form, secret))
		require.NoError(t, err, form)
		assert.Equal(t, "update-key. (hmac-sha256)", key.String())
		s.with("example.com", fmt.Sprintf(form, s.secret()), rfc2136.Options{}).converge(fmt.Sprint("h A 192.0.2.", n), force)
	}
}

func TestEveryAlgorithm(t *testing.T) {
	for _, bits := range []string{"1", "224", "256", "384", "512"} {
		serve(t, rfc2136test.BIND, &rfc2136test.Options{Algorithm: "hmac-sha" + bits}).converge("h A 192.0.2.1", force)
	}
}

func TestBadKeysDoNotShowTheSecret(t *testing.T) {
	for _, c := range [][2]string{
		{"hmac-md5:k:" + secret, "hmac-md5 is not supported: use hmac-sha1, hmac-sha224, hmac-sha256"},
		{secret[2:] + ":k:hmac-sha256", "algorithm is missing or unknown"},
		{"hmac-sha256:k:" + secret + "!", "secret is missing or not base64"},
		{"hmac-sha256:" + secret + "..:" + secret, "name is missing or not a domain name"},
		{`key k { algorithm hmac-sha256; };`, "secret is missing"},
		{fmt.Sprintf(keyForms[0]+keyForms[0], secret, secret), "several keys"},
		{secret, "not a TSIG key"},
		{"", "not a TSIG key"},
		{"Private-key-format: v1.3\nAlgorithm: 163 (HMAC_SHA256)\nKey: " + secret, "a key file from dnssec-keygen"},
		{"k. IN KEY 512 3 163 " + secret, "a key file from dnssec-keygen"},
	} {
		_, err := rfc2136.ParseKey(c[0])
		require.ErrorContains(t, err, c[1])
		assert.NotContains(t, strings.ToLower(err.Error()), "c2vjcmv0")
	}
}

func TestNoOutputHoldsTheSecret(t *testing.T) {
	const raw = "SECRETSECRET"
	encoded := base64.StdEncoding.EncodeToString([]byte(raw))
	key, err := rfc2136.NewKey("k", "hmac-sha256", encoded)
	require.NoError(t, err)
	options := rfc2136.Options{Key: key}
	backend, err := rfc2136.New("127.0.0.1", "example.com", &options)
	require.NoError(t, err)

	var out bytes.Buffer
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%x", "%d"} {
		fmt.Fprintf(&out, verb+verb+verb, key, options, backend)
	}
	slog.New(slog.NewJSONHandler(&out, nil)).Info("key", "key", key, "backend", backend)
	require.NoError(t, json.NewEncoder(&out).Encode([]rfc2136.Key{key}))
	for _, form := range []string{raw, encoded, fmt.Sprintf("%x", raw), "83 69 67", "0x53, 0x45"} {
		assert.NotContains(t, out.String(), form)
	}
}

func FuzzParseKey(f *testing.F) {
	for _, form := range keyForms {
		f.Add(form)
	}
	f.Fuzz(func(t *testing.T, form string) {
		const unique = "dW5pcXVlLXNlY3JldC12YWx1ZQ=="
		if _, err := rfc2136.ParseKey(strings.NewReplacer("%s", unique, "%[1]s", unique).Replace(form)); err != nil {
			assert.NotContains(t, strings.ToLower(err.Error()), strings.ToLower(unique[:20]))
		}
	})
}

func TestErrorsThatAPersonCanActOn(t *testing.T) {
	const other = "AAAAAAAAAAAAAAAAAAAAAA=="
	for _, kind := range real3 {
		s := serve(t, kind, nil)
		powerless := serve(t, kind, &rfc2136test.Options{DenyTransfer: true, DenyUpdate: true})
		for name, c := range map[string]struct {
			client *served
			says   string
		}{
			"wrong secret": {s.with("example.com", "hmac-sha256:test-key:"+other, rfc2136.Options{}), "secret"},
			"unknown key":  {s.with("example.com", "hmac-sha256:nobody:"+other, rfc2136.Options{}), "name(,| and) algorithm"},
			"no key":       {s.with("example.com", "", rfc2136.Options{}), "wants a TSIG key"},
			"wrong zone":   {s.with("com", s.server.Key(), rfc2136.Options{}), "has no zone com"},
			"no rights":    {powerless, "no right|lacks rights"},
		} {
			_, err := c.client.List(t.Context())
			require.Error(t, err)
			assert.Regexp(t, c.says, err.Error(), "%s, %s, reading", kind, name)

			plan, err := c.client.Diff(nil, parse(t, lines(1000, "h%d A 192.0.2.1")), force)
			require.NoError(t, err)
			report, err := c.client.apply(plan)
			require.Error(t, err)
			assert.Regexp(t, c.says, err.Error(), "%s, %s, writing", kind, name)
			assert.LessOrEqual(t, report.Requests, 21)
			assert.Equal(t, 1000, report.Count(provider.Failed)+report.Count(provider.Skipped))
		}
	}
}

// timeless ignores deadlines, which a virtual clock would put in the past.
type timeless struct{ net.Conn }

func (timeless) SetDeadline(time.Time) error { return nil }

func TestClockSkew(t *testing.T) {
	for _, kind := range real3 {
		s := serve(t, kind, nil)
		synctest.Test(t, func(t *testing.T) { // its clock starts in the year 2000
			skewed := (&served{t: t, server: s.server}).with("example.com", s.server.Key(), rfc2136.Options{
				Dial: func(_ context.Context, network, address string) (net.Conn, error) {
					conn, err := net.Dial(network, address)
					return timeless{conn}, err
				},
			})
			_, err := skewed.List(t.Context())
			require.Error(t, err)
			assert.Regexp(t, `differ by \d+h|clocks differ`, err.Error(), kind)
		})
	}
}

func TestAnUnverifiedReplyIsNeverASuccess(t *testing.T) {
	s := serve(t, rfc2136test.Embedded, nil)
	plan := s.plan("h A 192.0.2.1", force)
	for _, f := range []rfc2136test.Fault{{Ignore: true, Unsigned: true}, {Ignore: true, BadSignature: true}, {Rcode: 8, Unsigned: true}} {
		s.always(f)
		report, _ := s.apply(plan)
		assert.Equal(t, provider.Unknown, report.Results[0].Status, "%+v", f)
	}
}

func TestServersAreTriedInOrder(t *testing.T) {
	first, second := serve(t, rfc2136test.Embedded, nil), "second.invalid:53"
	var dialled []string
	var firstIsDown bool
	open := func() *served {
		dialled = nil
		return first.with("example.com", first.server.Key(), rfc2136.Options{
			Fallbacks: []string{"second.invalid"},
			Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
				if dialled = append(dialled, address); firstIsDown && address != second {
					return nil, errors.New("refused")
				}
				return first.server.Dial(ctx, network, address)
			},
		})
	}
	firstIsDown = true
	open().converge("h A 192.0.2.1", force)
	assert.Equal(t, []string{first.server.Addr(), second, second, second, second}, dialled)

	firstIsDown = false
	s := open()
	plan := s.plan("", force)
	s.always(rfc2136test.Fault{Drop: true})
	_, err := s.backend.Submit(t.Context(), provider.SubmitRequest{Batch: plan.Groups()})
	require.Error(t, err)
	assert.NotContains(t, dialled, second, "a write that may have landed is not sent on")
}

func TestServerAddresses(t *testing.T) {
	for server, want := range map[string]string{
		"ns.example.net": "ns.example.net:53", "192.0.2.1:5353": "192.0.2.1:5353", "2001:db8::1": "[2001:db8::1]:53", "[::1]": "[::1]:53",
		"": "", ":53": "", "ns:": "", "ns:0": "", "ns:70000": "", "ns:dns": "", "tcp://ns": "", "a b": "", "a:1:2": "",
	} {
		backend, err := rfc2136.New(server, "example.com", nil)
		if want == "" {
			require.ErrorContains(t, err, fmt.Sprintf("%q", server))
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, "rfc2136:"+want, backend.Info().Rules.ZoneID)
	}
}
