package rfc2136test

import (
	"context"
	"fmt"
	"strings"
)

// Knot contacts other hosts only when it is given remotes. Its default I/O
// timeout, half a second, would cut transfers on a busy machine.
const knotConfig = `server:
  rundir: "%[1]s"
  listen: %[2]s@%[3]d
  udp-workers: 1
  background-workers: 2
  tcp-io-timeout: 0
log:
  - target: stderr
    any: info
database:
  storage: "%[1]s"
key:
%[4]sacl:
  - id: update
    key: [%[5]s]
    action: update
  - id: transfer
    key: [%[6]s]
    action: transfer
  - id: query
    key: [%[7]s]
zone:
  - domain: %[8]s
    storage: "%[1]s"
    file: %[9]s
    zonefile-sync: -1
    dnssec-signing: %[10]t
    acl: [update, transfer, query]
`

func knotDaemon() daemon {
	return daemon{
		packages:  "knot",
		programs:  []string{"knotd"},
		configure: configureKnot,
		listening: "server started",
		broken:    []string{"zone event 'load' failed"},
	}
}

func configureKnot(_ context.Context, s *site) ([]string, error) {
	var keys strings.Builder
	for _, k := range s.keysFor(false) {
		fmt.Fprintf(&keys, "  - id: %s\n    algorithm: %s\n    secret: %s\n", k.name, undotted(k.algorithm), k.secret)
	}
	holders := func(clientDenied bool) string {
		var names []string
		for _, k := range s.keysFor(clientDenied) {
			names = append(names, k.name)
		}
		return strings.Join(names, ", ")
	}
	text := fmt.Sprintf(knotConfig, s.dir, loopback, s.port, keys.String(),
		holders(s.denyUpdate), holders(s.denyTransfer), holders(false), s.zone, zoneFileName, s.signed)
	return []string{"-c", s.path("knot.conf")}, s.write("knot.conf", text)
}
