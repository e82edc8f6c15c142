package rfc2136test

import (
	"context"
	"fmt"
	"os"
	"strings"
)

const powerDNSPackages = "pdns-server pdns-backend-sqlite3 sqlite3"

// A native zone sends no NOTIFY, and the empty suffix turns the security poll
// off. The empty address list leaves transfers to the keys alone.
const powerDNSConfig = `launch=gsqlite3
gsqlite3-database=%s
gsqlite3-dnssec=yes
local-address=%s
local-port=%d
socket-dir=%s
disable-syslog=yes
loglevel=6
security-poll-suffix=
dnsupdate=yes
forward-dnsupdate=no
allow-axfr-ips=
`

func powerDNSDaemon() daemon {
	return daemon{
		packages:  powerDNSPackages,
		programs:  []string{"pdns_server", "pdnsutil", "sqlite3"},
		configure: configurePowerDNS,
		listening: "ready to distribute questions",
	}
}

func configurePowerDNS(ctx context.Context, s *site) ([]string, error) {
	schema, err := powerDNSSchema()
	if err != nil {
		return nil, err
	}
	database := s.path("pdns.db")
	if err := s.write("pdns.conf", fmt.Sprintf(powerDNSConfig, database, loopback, s.port, s.dir)); err != nil {
		return nil, err
	}
	if _, err := s.run(ctx, "PRAGMA synchronous = OFF;\n"+schema+powerDNSRows(s.config), "sqlite3", "-bail", database); err != nil {
		return nil, err
	}
	steps := [][]string{{"load-zone", s.zone, zoneFileName}}
	if s.signed {
		steps = append(steps, []string{"secure-zone", s.zone})
	}
	if s.ownSerial {
		steps = append(steps, []string{"set-meta", s.zone, "SOA-EDIT", "INCREMENT-WEEKS"})
	}
	configDir := "--config-dir=" + s.dir
	for _, step := range append(steps, []string{"rectify-zone", s.zone}) {
		if _, err := s.run(ctx, "", "pdnsutil", append([]string{configDir}, step...)...); err != nil {
			return nil, err
		}
	}
	return []string{configDir}, nil
}

// powerDNSSchema reads the schema that ships with the installed backend.
func powerDNSSchema() (string, error) {
	for _, dir := range []string{
		"/usr/share/pdns-backend-sqlite3/schema",
		"/usr/share/doc/pdns-backend-sqlite",
		"/usr/share/doc/pdns",
		"/usr/share/doc/powerdns",
		"/usr/local/share/doc/pdns",
		"/opt/homebrew/share/doc/pdns",
	} {
		if schema, err := os.ReadFile(dir + "/schema.sqlite3.sql"); err == nil {
			return string(schema), nil
		}
	}
	return "", notInstalled("the sqlite3 backend", powerDNSPackages)
}

// powerDNSRows creates the zone and its keys in SQL, since pdnsutil would take
// the secrets on its command line. The names are known to hold no quotes.
func powerDNSRows(c *config) string {
	var sql strings.Builder
	fmt.Fprintf(&sql, "\nINSERT INTO domains (id, name, type) VALUES (1, '%s', 'NATIVE');\n", undotted(c.zone))
	for _, k := range c.keysFor(false) {
		fmt.Fprintf(&sql, "INSERT INTO tsigkeys (name, algorithm, secret) VALUES ('%s', '%s', '%s');\n",
			undotted(k.name), undotted(k.algorithm), k.secret)
	}
	grant := func(right string, clientDenied bool) {
		for _, k := range c.keysFor(clientDenied) {
			fmt.Fprintf(&sql, "INSERT INTO domainmetadata (domain_id, kind, content) VALUES (1, '%s', '%s');\n", right, undotted(k.name))
		}
	}
	grant("TSIG-ALLOW-DNSUPDATE", c.denyUpdate)
	grant("TSIG-ALLOW-AXFR", c.denyTransfer)
	return sql.String()
}
