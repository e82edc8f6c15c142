package rfc2136test

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/miekg/dns"
)

// Options configures a server. The zero value means the defaults.
type Options struct {
	// Zone is the zone's name. The default is example.com.
	Zone string
	// Records is the initial zone as zone-file text. If it lacks an SOA, one
	// with serial 1 is added. If it lacks an apex NS, one is added that points
	// outside the zone, to ns.invalid., and so needs no address. A real server
	// reads the text as written, with its own parser: PowerDNS wants TXT quoted,
	// and Knot wants unusual characters in names escaped as \DDD.
	Records string
	// KeyName names the client's TSIG key. The default is test-key.
	KeyName string
	// Algorithm is the key's algorithm: hmac-sha1, hmac-sha224, hmac-sha256
	// (the default), hmac-sha384 or hmac-sha512.
	Algorithm string
	// Signed makes a real server sign the zone with DNSSEC. The embedded server
	// cannot, and fails to start with [errors.ErrUnsupported].
	Signed bool
	// OwnSerial is Signed with another serial served than stored: BIND signs inline, and
	// PowerDNS has SOA-EDIT. The others fail to start with [errors.ErrUnsupported].
	OwnSerial bool
	// DenyTransfer withholds the right to AXFR and IXFR from the key.
	DenyTransfer bool
	// DenyUpdate withholds the right to UPDATE from the key.
	DenyUpdate bool
	// LargeSets lifts BIND's limit of 100 records in a set. The other servers
	// have none.
	LargeSets bool
	// AllowUnsigned gives the key's rights to unsigned requests too, as a server that
	// goes by address does. Knot and PowerDNS fail to start with [errors.ErrUnsupported].
	AllowUnsigned bool
	// TLS has BIND take DNS over TLS as well; see [Server.TLS]. The others fail to
	// start with [errors.ErrUnsupported].
	TLS bool
	// OtherView has BIND serve a second copy of the zone to a second key; see
	// [Server.OtherView]. The others fail to start with [errors.ErrUnsupported].
	OtherView bool
	// OtherZones has BIND serve more zones to the same key, each given by its name and its
	// Records. The others fail to start with [errors.ErrUnsupported].
	OtherZones map[string]string
}

const (
	defaultSOA   = "@ IN SOA ns.invalid. hostmaster.invalid. 1 3600 600 86400 300\n"
	defaultNS    = "@ IN NS ns.invalid.\n"
	adminKeyName = "rfc2136test-admin."
)

// config is Options once checked and completed.
type config struct {
	zone     string
	zoneFile string   // keeps the caller's spelling, which PowerDNS stores
	records  []record // zoneFile, parsed
	client   key
	admin    key // for Records, Add and Delete

	certificate certificate // zero without TLS
	otherView   *config
	otherZones  []*config

	signed, ownSerial, denyTransfer, denyUpdate, largeSets, allowUnsigned bool
}

func newConfig(opts *Options) (*config, error) {
	if opts == nil {
		opts = &Options{}
	}
	zone, err := plainName(cmp.Or(opts.Zone, "example.com"))
	if err != nil {
		return nil, fmt.Errorf("zone: %w", err)
	}
	keyName, err := plainName(cmp.Or(opts.KeyName, "test-key"))
	if err != nil {
		return nil, fmt.Errorf("key name: %w", err)
	}
	if keyName == adminKeyName {
		return nil, fmt.Errorf("key name %q is reserved", opts.KeyName)
	}
	algorithm := dns.CanonicalName(cmp.Or(opts.Algorithm, dns.HmacSHA256))
	if !slices.Contains([]string{dns.HmacSHA1, dns.HmacSHA224, dns.HmacSHA256, dns.HmacSHA384, dns.HmacSHA512}, algorithm) {
		return nil, fmt.Errorf("unknown key algorithm %q", opts.Algorithm)
	}
	c := &config{
		zone:          zone,
		client:        newKey(keyName, algorithm),
		admin:         newKey(adminKeyName, dns.HmacSHA256),
		signed:        opts.Signed || opts.OwnSerial,
		ownSerial:     opts.OwnSerial,
		denyTransfer:  opts.DenyTransfer,
		denyUpdate:    opts.DenyUpdate,
		largeSets:     opts.LargeSets,
		allowUnsigned: opts.AllowUnsigned,
	}
	if err = c.setRecords(opts.Records); err != nil {
		return nil, fmt.Errorf("initial records: %w", err)
	}
	if opts.TLS {
		if c.certificate, err = newCertificate(); err != nil {
			return nil, err
		}
	}
	if opts.OtherView {
		other := *c
		other.client, other.admin = newKey("other-"+keyName, algorithm), newKey("other-"+adminKeyName, dns.HmacSHA256)
		c.otherView = &other
	}
	return c, c.addZones(opts.OtherZones)
}

func (c *config) addZones(records map[string]string) (err error) {
	for name, text := range records {
		other := *c
		if other.zone, err = plainName(name); err == nil {
			err = other.setRecords(text)
		}
		if err != nil {
			return fmt.Errorf("other zone %q: %w", name, err)
		}
		c.otherZones = append(c.otherZones, &other)
	}
	return nil
}

func (c *config) checkSupported(kind Kind) error {
	switch {
	case kind != BIND && (c.certificate != certificate{} || c.otherView != nil || c.otherZones != nil):
		return fmt.Errorf("TLS, views and other zones need BIND: %w", errors.ErrUnsupported)
	case c.ownSerial && kind != BIND && kind != PowerDNS:
		return fmt.Errorf("a serial of its own needs BIND or PowerDNS: %w", errors.ErrUnsupported)
	case c.allowUnsigned && (kind == Knot || kind == PowerDNS):
		return fmt.Errorf("unsigned requests need BIND or the embedded server: %w", errors.ErrUnsupported)
	}
	return nil
}

func (c *config) setRecords(text string) error {
	given, err := parseRecords(c.zone, text)
	if err != nil {
		return err
	}
	soas, hasNS := 0, false
	for _, r := range given {
		switch {
		case !dns.IsSubDomain(c.zone, r.name):
			return fmt.Errorf("%s is outside %s", r.name, c.zone)
		case r.rtype == dns.TypeSOA:
			soas++
			if soas > 1 || r.name != c.zone {
				return errors.New("a zone has one SOA, at its apex")
			}
		case r.rtype == dns.TypeNS && r.name == c.zone:
			hasNS = true
		}
	}
	head := fmt.Sprintf("$ORIGIN %s\n$TTL %d\n", c.zone, defaultTTL)
	if soas == 0 {
		head += defaultSOA
	}
	if !hasNS {
		head += defaultNS
	}
	defaults, err := parseRecords(c.zone, head)
	if err != nil {
		return err
	}
	c.zoneFile = head + text + "\n"
	c.records = slices.Concat(defaults, given)
	return nil
}

// keysFor returns the keys that hold a right, given whether the client's is
// denied it.
func (c *config) keysFor(denied bool) []key {
	if denied {
		return []key{c.admin}
	}
	return []key{c.admin, c.client}
}

// redact hides the secrets, as a server may quote its configuration.
func (c *config) redact(text string) string {
	if c.otherView != nil {
		text = c.otherView.redact(text)
	}
	return strings.NewReplacer(c.client.secret, "[secret]", c.admin.secret, "[secret]").Replace(text)
}

// plainName admits only names that no server's configuration needs to escape.
func plainName(s string) (string, error) {
	name := dns.CanonicalName(s)
	_, ok := dns.IsDomainName(name)
	if !ok || name == "." || name[0] == '-' || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" {
		return "", fmt.Errorf("%q is not a domain name of letters, digits, hyphens and underscores", s)
	}
	return name, nil
}

// key is a TSIG key. Its name and algorithm are canonical domain names.
type key struct {
	name, algorithm, secret string
}

func newKey(name, algorithm string) key {
	secret := make([]byte, 32)
	_, _ = rand.Read(secret) // documented never to fail
	return key{name: name, algorithm: algorithm, secret: base64.StdEncoding.EncodeToString(secret)}
}

// clause returns the key in BIND's syntax, secret included.
func (k key) clause() string {
	return fmt.Sprintf("key %q {\n\talgorithm %s;\n\tsecret %q;\n};\n", undotted(k.name), undotted(k.algorithm), k.secret)
}

func undotted(name string) string { return strings.TrimSuffix(name, ".") }
