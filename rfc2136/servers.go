package rfc2136

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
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

	mu                        sync.Mutex
	failedAt, failedToWriteAt map[string]time.Time
}

func newServerList(addresses []string) *serverList {
	return &serverList{addresses: addresses, failedAt: map[string]time.Time{}, failedToWriteAt: map[string]time.Time{}}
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
func (l *serverList) inOrder(o op) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	failedAt := l.failedAt
	if o == opUpdate {
		failedAt = l.failedToWriteAt
	}
	maps.DeleteFunc(failedAt, func(_ string, at time.Time) bool { return time.Since(at) > demotion })
	return slices.SortedStableFunc(slices.Values(l.addresses), func(a, b string) int { return failedAt[a].Compare(failedAt[b]) })
}

func (l *serverList) demote(address string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failedAt[address], l.failedToWriteAt[address] = time.Now(), time.Now()
}

// demoteForWrites leaves the server its reads. A bad record may be the cause, and
// it is the one to ask whether its write landed.
func (l *serverList) demoteForWrites(address string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failedToWriteAt[address] = time.Now()
}

// isStandingIn reports whether address gets the writes although the first server answers.
func (l *serverList) isStandingIn(address string) bool {
	return address != l.addresses[0] && l.inOrder(opQuery)[0] == l.addresses[0]
}

// noteFailure moves a server back if the next may do better (RFC 2136, 4.6), and has
// err say that the request is worth sending again.
func (l *serverList) noteFailure(address string, o op, err error) {
	e, answered := errors.AsType[*provider.Error](err)
	switch {
	case !answered || errors.Is(err, provider.ErrUnavailable):
		l.demote(address)
	case o != opUpdate || len(l.addresses) == 1:
		return
	case l.isStandingIn(address) && mayTakeNoUpdates(e):
		// That says nothing of the records, which go back to the first server.
		l.demoteForWrites(address)
		if e.Kind != nil {
			e.Kind = provider.ErrUnavailable
		} else {
			e.UnprovenKind = provider.ErrUnavailable
		}
	case errors.Is(err, errUpdateFailed) || errors.Is(err, errNotImplemented):
		l.demoteForWrites(address)
		e.Transient = true
	}
}

// mayTakeNoUpdates reports a refusal such as a secondary gives that does not forward.
func mayTakeNoUpdates(e *provider.Error) bool {
	kind := cmp.Or(e.Kind, e.UnprovenKind)
	return errors.Is(kind, provider.ErrDenied) || errors.Is(kind, provider.ErrUnusable) || errors.Is(e, errNotImplemented)
}
