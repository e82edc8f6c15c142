package rfc2136

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// demotion is how long a server that failed is tried last.
const demotion = time.Minute

type serverList struct {
	addresses []string

	mu       sync.Mutex
	failedAt map[string]time.Time
}

func newServerList(servers []string) (*serverList, error) {
	l := &serverList{failedAt: map[string]time.Time{}}
	for _, server := range servers {
		address, ok := withPort(server)
		if !ok {
			return nil, fmt.Errorf("server address %q is not HOST or HOST:PORT", server)
		}
		l.addresses = append(l.addresses, address)
	}
	return l, nil
}

func withPort(server string) (address string, ok bool) {
	host, port, err := net.SplitHostPort(server)
	if err != nil {
		host, port = strings.TrimSuffix(strings.TrimPrefix(server, "["), "]"), "53"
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
