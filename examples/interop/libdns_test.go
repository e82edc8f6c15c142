package interop_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/caddyserver/certmagic"
	"github.com/libdns/libdns"
	"github.com/libdns/libdns/libdnstest"
	"github.com/mholt/acmez/v3/acme"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/dnsbatch/dnsbatch/provider"
	"github.com/dnsbatch/dnsbatch/provider/libdnsprovider"
	"github.com/dnsbatch/dnsbatch/rfc2136"
)

func TestLibdnsSuite(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		dns := libdnsprovider.New(s.open, nil)
		// BIND refuses an MX whose host is in the zone and has no address.
		var hosts []libdns.Record
		for _, name := range []string{"mx", "initial-mx", "updated-mx", "*"} {
			hosts = append(hosts, libdns.RR{Name: name, Type: "A", Data: "192.0.2.25"})
		}
		_, err := dns.AppendRecords(t.Context(), zone, hosts)
		require.NoError(t, err)
		libdnstest.NewTestSuite(libdnstest.WrapNoZoneLister(dns), zone+".").RunTests(t)
	})
}

// startPebble returns the CA's directory, and the certificate of its HTTPS.
func startPebble(t *testing.T, resolver string) (directory string, roots *x509.CertPool) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	secret, err := x509.MarshalECPrivateKey(key)
	require.NoError(t, err)

	folder, address := t.TempDir(), freeAddress(t)
	write := func(name string, content []byte) string {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), content, 0o600))
		return filepath.Join(folder, name)
	}
	inPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	// Without a management address, it listens nowhere else.
	config := fmt.Sprintf(`{"pebble": {"listenAddress": %q, "certificate": %q, "privateKey": %q, "keyAlgorithm": "ecdsa"}}`,
		address, write("cert.pem", inPEM), write("key.pem", pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: secret})))
	startProgram(t, "pebble", address, []string{"PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0", "PEBBLE_AUTHZREUSE=0"},
		[]string{"-config", write("pebble.json", []byte(config)), "-dnsserver", resolver})
	roots = x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(inPEM))
	return "https://" + address + "/dir", roots
}

func TestCertmagic(t *testing.T) {
	s := onBIND(t, `_acme-challenge.h0 3600 TXT "was here before"`)
	before := s.sets()
	directory, roots := startPebble(t, s.bind.Addr())

	var config *certmagic.Config
	cache := certmagic.NewCache(certmagic.CacheOptions{
		Logger: zap.NewNop(), GetConfigForCert: func(certmagic.Certificate) (*certmagic.Config, error) { return config, nil },
	})
	defer cache.Stop()
	config = certmagic.New(cache, certmagic.Config{
		Storage: &certmagic.FileStorage{Path: t.TempDir()}, Logger: zap.NewNop(), OCSP: certmagic.OCSPConfig{DisableStapling: true}, DisableARI: true,
	})
	// Its own limit of 10 orders in 10 seconds would keep them from running at once.
	certmagic.RateLimitEvents = 100
	config.Issuers = []certmagic.Issuer{certmagic.NewACMEIssuer(config, certmagic.ACMEIssuer{
		CA: directory, TestCA: directory, TrustedRoots: roots, Email: "admin@" + zone, Agreed: true, Logger: zap.NewNop(),
		DisableHTTPChallenge: true, DisableTLSALPNChallenge: true,
		DNS01Solver: &certmagic.DNS01Solver{DNSManager: certmagic.DNSManager{
			DNSProvider: libdnsprovider.New(s.open, nil), Resolvers: []string{s.bind.Addr()},
		}},
	})}

	var orders sync.WaitGroup
	for i := range 40 {
		name := []string{"", "*."}[i%2] + fmt.Sprintf("h%d.%s", i/2, zone)
		orders.Go(func() {
			if assert.NoError(t, config.ObtainCertSync(t.Context(), name), name) {
				certificate, err := config.CacheManagedCertificate(t.Context(), name)
				assert.NoError(t, err)
				assert.Equal(t, []string{name}, certificate.Names)
			}
		})
	}
	orders.Wait()
	assert.Equal(t, before, s.sets(), "no token is left, and the older text is as it was")
}

func TestCertmagicLeavesNoTokenAfterAWaitThatTimesOut(t *testing.T) {
	s := onBIND(t, "")
	before := s.sets()
	key, err := rfc2136.ParseKey(s.bind.Key())
	require.NoError(t, err)
	s.connect(rfc2136.New(s.bind.Addr(), zone, &rfc2136.Options{Key: key, Secondaries: []string{freeAddress(t)}}))
	solver := &certmagic.DNS01Solver{DNSManager: certmagic.DNSManager{
		DNSProvider: libdnsprovider.New(s.open, &libdnsprovider.Options{Propagation: 100 * time.Millisecond}),
		Resolvers:   []string{s.bind.Addr()}, Logger: zap.NewNop(),
	}}
	for round := range 3 {
		challenge := acme.Challenge{Identifier: acme.Identifier{Value: "www." + zone}, KeyAuthorization: fmt.Sprint(round)}
		require.ErrorIs(t, solver.Present(t.Context(), challenge), provider.ErrNotPropagated)
		require.Error(t, solver.CleanUp(t.Context(), challenge), "certmagic remembers nothing of a Present that failed")
	}
	assert.Equal(t, before, s.sets())
}
