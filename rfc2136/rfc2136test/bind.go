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
};
controls {};
dnssec-policy "any-ttl" {
	keys { csk lifetime unlimited algorithm ecdsap256sha256; };
	max-zone-ttl 2147483647; // the default policy allows a day at most
};
%s
zone %q {
	type primary;
	file %q;
	%s
};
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

func configureBIND(ctx context.Context, s *site) ([]string, error) {
	var grants, readers strings.Builder
	for _, k := range s.keysFor(s.denyUpdate) {
		fmt.Fprintf(&grants, "grant %q zonesub ANY; ", k.name)
	}
	for _, k := range s.keysFor(s.denyTransfer) {
		fmt.Fprintf(&readers, "key %q; ", k.name)
	}
	settings := []string{"update-policy { " + grants.String() + "};", "allow-transfer { " + readers.String() + "};"}
	if s.largeSets {
		settings = append(settings, "max-records-per-type 0;")
	}
	if s.signed {
		version, err := s.run(ctx, "", "named", "-v")
		if err != nil {
			return nil, err
		}
		// Inline signing would serve each update only after a delay.
		settings = append(settings, `dnssec-policy "any-ttl";`, "inline-signing no;", "sig-signing-nodes 10000;", "sig-signing-signatures 10000;")
		if !strings.Contains(version, "BIND 9.18.") {
			settings = append(settings, "checkds no;") // later versions ask the parent zone unbidden
		}
	}
	text := fmt.Sprintf(bindConfig, s.dir, s.port, loopback, s.admin.clause()+s.client.clause(),
		s.zone, zoneFileName, strings.Join(settings, "\n\t"))
	return []string{"-g", "-4", "-n", "2", "-c", s.path("named.conf")}, s.write("named.conf", text)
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
