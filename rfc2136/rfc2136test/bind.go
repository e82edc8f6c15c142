package rfc2136test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/miekg/dns"
)

// With recursion, validation and notify off, named has no reason to prime the
// root, refresh trust anchors or look up a name server. Without reuseport, a
// second named cannot come to share the port unnoticed.
const bindConfig = `options {
	directory %q;
	pid-file none;
	session-keyfile none;
	listen-on port %d { %s; };
	listen-on-v6 { none; };
	reuseport no;
	recursion no;
	dnssec-validation no;
	notify no;
	max-ixfr-ratio unlimited;
	%s
};
controls {};
dnssec-policy "any-ttl" {
	keys { csk lifetime unlimited algorithm ecdsap256sha256; };
	max-zone-ttl 2147483647; // the default policy allows a day at most
};
%s
`

func bindDaemon() daemon {
	return daemon{
		packages:  "bind9",
		programs:  []string{"named"},
		configure: configureBIND,
		listening: " running\n",
		broken:    []string{"not loaded due to errors"},
	}
}

// writeBINDConfig takes further options, and the statements that follow the keys.
func writeBINDConfig(s *site, options, statements string) (args []string, err error) {
	text := fmt.Sprintf(bindConfig, s.dir, s.port, loopback, options, s.admin.clause()+s.client.clause()+statements)
	return []string{"-g", "-4", "-n", "2", "-c", s.path("named.conf")}, s.write("named.conf", text)
}

func configureBIND(ctx context.Context, s *site) ([]string, error) {
	signing, err := bindSigning(ctx, s)
	if err != nil {
		return nil, err
	}
	statements := bindZone(s.config, "type primary;", fmt.Sprintf("file %q;", zoneFileName), bindUpdaters(s.config), signing)
	for _, other := range s.otherZones {
		if err = s.write(other.zone+"db", other.zoneFile); err != nil {
			return nil, err
		}
		statements += bindZone(other, "type primary;", fmt.Sprintf("file %q;", other.zone+"db"), bindUpdaters(other))
	}
	if other := s.otherView; other != nil {
		const otherFile = "other.db"
		if err = s.write(otherFile, s.zoneFile); err != nil {
			return nil, err
		}
		otherZone := bindZone(other, "type primary;", fmt.Sprintf("file %q;", otherFile), bindUpdaters(other), signing)
		statements = other.admin.clause() + other.client.clause() +
			fmt.Sprintf("view other { match-clients { key %q; key %q; };\n%s};\n", other.admin.name, other.client.name, otherZone) +
			fmt.Sprintf("view main {\n%s};\n", statements)
	}
	var options string
	if s.tlsPort != 0 {
		if err = errors.Join(s.write("cert.pem", s.certificate.public), s.write("key.pem", s.certificate.private)); err != nil {
			return nil, err
		}
		options = fmt.Sprintf("listen-on port %d tls ours { %s; };", s.tlsPort, loopback)
		statements += fmt.Sprintf("tls ours { cert-file %q; key-file %q; };\n", s.path("cert.pem"), s.path("key.pem"))
	}
	return writeBINDConfig(s, options, statements)
}

// bindZone adds to settings those that a primary and a secondary have in common.
func bindZone(c *config, settings ...string) string {
	settings = append(settings, "allow-transfer { "+bindMatchList(c, c.denyTransfer)+"};")
	if c.largeSets {
		settings = append(settings, "max-records-per-type 0;")
	}
	return fmt.Sprintf("zone %q {\n\t%s\n};\n", c.zone, strings.Join(settings, "\n\t"))
}

func bindMatchList(c *config, clientDenied bool) string {
	var list strings.Builder
	for _, k := range c.keysFor(clientDenied) {
		fmt.Fprintf(&list, "key %q; ", k.name)
	}
	if c.allowUnsigned && !clientDenied {
		list.WriteString(loopback + "; ")
	}
	return list.String()
}

func bindUpdaters(c *config) string {
	if c.allowUnsigned {
		return "allow-update { " + bindMatchList(c, c.denyUpdate) + "};"
	}
	var grants strings.Builder
	for _, k := range c.keysFor(c.denyUpdate) {
		fmt.Fprintf(&grants, "grant %q zonesub ANY; ", k.name)
	}
	return "update-policy { " + grants.String() + "};"
}

func bindSigning(ctx context.Context, s *site) (settings string, err error) {
	if !s.signed {
		return "", nil
	}
	version, err := s.run(ctx, "", "named", "-v")
	// Inline signing is not the rule here, as it serves each update only after a delay.
	settings = fmt.Sprintf(`dnssec-policy "any-ttl"; inline-signing %t; sig-signing-nodes 10000; sig-signing-signatures 10000;`, s.ownSerial)
	if !strings.Contains(version, "BIND 9.18.") {
		settings += " checkds no;" // later versions ask the parent zone unbidden
	}
	return settings, err
}

// checkBINDSigned reads the private records in which BIND tracks its signing:
// one for each key, whose last byte is set once the key has signed everything.
func (s *Server) checkBINDSigned(ctx context.Context) error {
	const signingState = 65534
	reply, err := s.ask(ctx, new(dns.Msg).SetQuestion(s.cfg.zone, signingState))
	if err != nil {
		return err
	}
	if len(reply.Answer) == 0 || slices.ContainsFunc(reply.Answer, func(rr dns.RR) bool { return strings.HasSuffix(rr.String(), "00") }) {
		return errors.New("the zone is still being signed")
	}
	return nil
}
