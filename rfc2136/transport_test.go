package rfc2136_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dnsbatch/dnsbatch/changeset"
	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/rfc2136"
	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

func (s *served) key() rfc2136.Key {
	key, err := rfc2136.ParseKey(s.server.Key())
	require.NoError(s.t, err)
	return key
}

func TestTLS(t *testing.T) {
	s := serve(t, rfc2136test.BIND, &rfc2136test.Options{TLS: true})
	address, certificate := s.server.TLS()
	trusted := x509.NewCertPool()
	require.True(t, trusted.AppendCertsFromPEM([]byte(certificate)))
	over := func(config *tls.Config) *served {
		backend, err := rfc2136.New(address, "example.com", &rfc2136.Options{Key: s.key(), TLS: config})
		require.NoError(t, err)
		client, err := provider.NewClient(backend, rfc2136.NewLimiter(), &provider.Options{MaxAttempts: 1})
		require.NoError(t, err)
		return &served{Client: client, t: t, server: s.server}
	}
	assert.Equal(t, 1, over(&tls.Config{RootCAs: trusted}).converge("h A 192.0.2.1", force))

	plan := over(&tls.Config{RootCAs: trusted}).plan("", force)
	for says, config := range map[string]*tls.Config{
		"unknown authority": {RootCAs: x509.NewCertPool()},
		"ns.example.net":    {RootCAs: trusted, ServerName: "ns.example.net"},
	} {
		report, err := over(config).apply(plan)
		require.ErrorContains(t, err, says)
		assert.Equal(t, provider.Failed, report.Results[0].Status)
	}

	backend, err := rfc2136.New("192.0.2.1", "example.com", &rfc2136.Options{TLS: &tls.Config{}})
	require.NoError(t, err)
	assert.Equal(t, "rfc2136:192.0.2.1:853", backend.Info().Rules.ZoneID)
}

func TestAServerThatGoesByAddress(t *testing.T) {
	serve(t, rfc2136test.BIND, &rfc2136test.Options{AllowUnsigned: true}).with("example.com", "", rfc2136.Options{}).converge("h A 192.0.2.1", force)
}

func TestAKeyCanBeRotated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		longName := strings.Repeat("long.", 45) + "key"
		server := serve(t, rfc2136test.InProcess, &rfc2136test.Options{KeyName: longName, Algorithm: "hmac-sha512", AllowUnsigned: true})
		var key rfc2136.Key
		var failures []error
		s := server.with("example.com", "", rfc2136.Options{MaxMessageSize: 1000, KeyFunc: func(context.Context) (rfc2136.Key, error) {
			if len(failures) > 0 {
				defer func() { failures = failures[1:] }()
				return key, failures[0]
			}
			return key, nil
		}})
		_, err := s.List(t.Context())
		require.ErrorContains(t, err, "gave no key")

		key = serve(t, rfc2136test.InProcess, nil).key()
		_, err = s.List(t.Context())
		require.ErrorContains(t, err, "BADKEY")

		key, failures = server.key(), []error{errors.New("the vault is sealed")}
		server.server.Intercept(func(_ context.Context, r rfc2136test.Request) rfc2136test.Fault {
			assert.LessOrEqual(t, r.Size, 1000)
			return rfc2136test.Fault{}
		})
		s.converge(lines(100, "h%d A 192.0.2.1"), force)
	})
}

func TestAPlanStaysInItsView(t *testing.T) {
	inside := serve(t, rfc2136test.BIND, &rfc2136test.Options{OtherView: true})
	outside := &served{t: t, server: inside.server.OtherView()}
	labelled := func(s *served, view string) *served {
		return s.with("example.com", s.server.Key(), rfc2136.Options{View: view})
	}
	saved, err := json.Marshal(labelled(inside, "inside").plan("h A 10.0.0.1", force))
	require.NoError(t, err)
	var plan changeset.Changeset
	require.NoError(t, json.Unmarshal(saved, &plan))

	for _, view := range []string{"outside", ""} {
		_, err = labelled(outside, view).apply(plan)
		require.ErrorContains(t, err, "view inside")
	}
	_, err = labelled(inside, "inside").apply(plan)
	require.NoError(t, err)
	_, err = labelled(outside, "").apply(labelled(inside, "").plan("other A 10.0.0.1", changeset.Policy{}))
	require.ErrorContains(t, err, "may reach another view")
	inside.requireZone("h A 10.0.0.1")
	outside.requireZone("")
}

func TestBadOptions(t *testing.T) {
	key, err := rfc2136.NewKey("k", "hmac-sha256", "AAAA")
	require.NoError(t, err)
	for says, o := range map[string]rfc2136.Options{
		"not both":      {Key: key, KeyFunc: func(context.Context) (rfc2136.Key, error) { return key, nil }},
		`view "a\nb"`:   {View: "a\nb"},
		`address "a b"`: {Secondaries: []string{"a b"}},
	} {
		_, err = rfc2136.New("127.0.0.1", "example.com", &o)
		require.ErrorContains(t, err, says)
	}
}
