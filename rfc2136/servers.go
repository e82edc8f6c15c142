package rfc2136

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dnsbatch/dnsbatch/provider"
)

// demotion is how long a server that failed is tried last.
const demotion = time.Minute

type serverList struct {
	addresses []string

	mu       sync.Mutex
	failedAt map[string]time.Time
	// doubted has answered the last write with SERVFAIL. It keeps its place until the
	// next, as it is the one to ask whether that write landed.
	doubted string
}

const plainPort, tlsPort = "53", "853"

func withPorts(servers []string, defaultPort string) ([]string, error) {
	var addresses []string
	for _, server := range servers {
		address, ok := withPort(server, defaultPort)
		if !ok {
			return nil, fmt.Errorf("server address %q is not HOST or HOST:PORT", server)
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}

func withPort(server, defaultPort string) (address string, ok bool) {
	host, port, err := net.SplitHostPort(server)
	if err != nil {
		host, port = strings.TrimSuffix(strings.TrimPrefix(server, "["), "]"), defaultPort
	}
	_, notIP := netip.ParseAddr(host)
	isName := host != "" && !strings.ContainsFunc(host, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`:/[]@\,`, r) })
	number, err := strconv.ParseUint(port, 10, 16)
	return net.JoinHostPort(host, port), (notIP == nil || isName) && err == nil && number > 0
}

// inOrder returns the addresses to try: those that failed lately come last,
// the latest at the very end.
func (l *serverList) inOrder() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	for address, at := range l.failedAt {
		if time.Since(at) > demotion {
			delete(l.failedAt, address)
		}
	}
	return slices.SortedStableFunc(slices.Values(l.addresses), func(a, b string) int { return l.failedAt[a].Compare(l.failedAt[b]) })
}

func (l *serverList) demote(address string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failedAt[address] = time.Now()
}

func (l *serverList) doubt(address string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.doubted = address
}

func (l *serverList) demoteDoubted() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.doubted != "" {
		l.failedAt[l.doubted] = time.Now()
		l.doubted = ""
	}
}

// noteFailure moves a server back if the next may do better. Where one is tried in place
// of another, a refusal is made transient, so that a record is not failed for it at once.
func (l *serverList) noteFailure(address string, o op, err error) {
	e, answered := errors.AsType[*provider.Error](err)
	switch {
	case !answered || errors.Is(err, provider.ErrUnavailable):
		l.demote(address)
	case o != opUpdate || len(l.addresses) == 1:
		return
	case errors.Is(err, errUpdateFailed):
		l.doubt(address)
	case errors.Is(err, errNotImplemented), address != l.addresses[0] && errors.Is(err, provider.ErrDenied):
		l.demote(address) // the second is a secondary that does not forward, perhaps
		e.Transient = true
	}
}
