package rfc2136test_test

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/dnsbatch/dnsbatch/rfc2136/rfc2136test"
)

const zone = "example.com."

var (
	realKinds = []rfc2136test.Kind{rfc2136test.BIND, rfc2136test.Knot, rfc2136test.PowerDNS}
	allKinds  = append([]rfc2136test.Kind{rfc2136test.Embedded, rfc2136test.InProcess}, realKinds...)
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func skipIfMissing(t *testing.T, err error) {
	t.Helper()
	if errors.Is(err, rfc2136test.ErrNotInstalled) && os.Getenv("DNSBATCH_REQUIRE_TOOLS") == "" {
		t.Skip(err)
	}
}

// client talks to a server with the key that the server handed out.
type client struct {
	*rfc2136test.Server
	t                          *testing.T
	keyName, algorithm, secret string // no name means no TSIG
	skew                       time.Duration
}

func start(t *testing.T, kind rfc2136test.Kind, opts *rfc2136test.Options) client {
	t.Helper()
	s, err := rfc2136test.Start(t.Context(), kind, opts)
	skipIfMissing(t, err)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	key := regexp.MustCompile(`^key "(.+)" {\n\talgorithm (.+);\n\tsecret "(.+)";\n};\n$`).FindStringSubmatch(s.Key())
	require.NotNil(t, key, "the key is not in tsig-keygen's form")
	return client{Server: s, t: t, keyName: key[1] + ".", algorithm: key[2] + ".", secret: key[3]}
}

// likeBIND runs a test on the embedded server and on the one that it imitates.
func likeBIND(t *testing.T, test func(*testing.T, rfc2136test.Kind)) {
	for _, kind := range []rfc2136test.Kind{rfc2136test.InProcess, rfc2136test.BIND} {
		t.Run(kind.String(), func(t *testing.T) { test(t, kind) })
	}
}

func (c client) in(t *testing.T) client {
	c.t = t
	return c
}

func (c client) open(m *dns.Msg) (*dns.Conn, map[string]string) {
	c.t.Helper()
	conn, err := c.Dial(c.t.Context(), "tcp", c.Addr())
	require.NoError(c.t, err)
	if c.keyName == "" {
		return &dns.Conn{Conn: conn}, nil
	}
	m.SetTsig(c.keyName, c.algorithm, 300, time.Now().Add(c.skew).Unix())
	return &dns.Conn{Conn: conn}, map[string]string{c.keyName: c.secret}
}

func (c client) exchange(m *dns.Msg) (*dns.Msg, error) {
	c.t.Helper()
	conn, secrets := c.open(m)
	defer func() { _ = conn.Close() }()
	reply, _, err := (&dns.Client{TsigSecret: secrets, Timeout: time.Minute}).ExchangeWithConn(m, conn)
	return reply, err
}

// rcode sends an update written as for updateMessage.
func (c client) rcode(script string) string {
	c.t.Helper()
	reply, err := c.exchange(updateMessage(c.t, c.Zone(), script))
	if !errors.Is(err, dns.ErrAuth) { // which stands for any NOTAUTH
		require.NoError(c.t, err)
	}
	return dns.RcodeToString[reply.Rcode]
}

func (c client) transfer(m *dns.Msg) (rrs []dns.RR, messages int, err error) {
	c.t.Helper()
	conn, secrets := c.open(m)
	envelopes, err := (&dns.Transfer{Conn: conn, TsigSecret: secrets, ReadTimeout: time.Minute}).In(m, "")
	require.NoError(c.t, err)
	for e := range envelopes {
		rrs, messages, err = append(rrs, e.RR...), messages+1, e.Error
	}
	return rrs, messages, err
}

// state returns the zone without its SOA, and the serial.
func (c client) state() ([]string, int) {
	c.t.Helper()
	lines, err := c.Records(c.t.Context())
	require.NoError(c.t, err)
	i := slices.IndexFunc(lines, func(l string) bool { return strings.Fields(l)[3] == "SOA" })
	require.GreaterOrEqual(c.t, i, 0)
	serial, err := strconv.Atoi(strings.Fields(lines[i])[6])
	require.NoError(c.t, err)
	return slices.Delete(lines, i, i+1), serial
}

// updateMessage builds an UPDATE from steps such as "add www A 192.0.2.1",
// separated by semicolons.
func updateMessage(t *testing.T, origin, script string) *dns.Msg {
	t.Helper()
	m := new(dns.Msg).SetUpdate(origin)
	raw := func(section *[]dns.RR, class uint16) func([]dns.RR) {
		return func(rrs []dns.RR) {
			rrs[0].Header().Class = class
			*section = append(*section, rrs...)
		}
	}
	verbs := map[string]func([]dns.RR){
		"add": m.Insert, "delete": m.Remove, "delete-set": m.RemoveRRset, "delete-name": m.RemoveName,
		"equals": m.Used, "exists": m.RRsetUsed, "absent": m.RRsetNotUsed, "used": m.NameUsed, "unused": m.NameNotUsed,
		"raw-equals": raw(&m.Answer, dns.ClassINET), "raw-delete": raw(&m.Ns, dns.ClassNONE), "raw-delete-set": raw(&m.Ns, dns.ClassANY),
	}
	for step := range strings.SplitSeq(script, ";") {
		verb, text, _ := strings.Cut(strings.TrimSpace(step), " ")
		if verb == "" {
			continue
		}
		if !strings.Contains(text, " ") {
			text += " A" // the type of a bare name is not sent
		}
		parser := dns.NewZoneParser(strings.NewReader(text+"\n"), origin, "")
		parser.SetDefaultTTL(300)
		rr, ok := parser.Next()
		require.True(t, ok, "%s: %v", step, parser.Err())
		require.Contains(t, verbs, verb)
		verbs[verb]([]dns.RR{rr})
	}
	return m
}

// normal normalises records separated by semicolons.
func normal(t *testing.T, text string) []string {
	t.Helper()
	lines, err := rfc2136test.Normalize(zone, strings.ReplaceAll(text, "; ", "\n"))
	require.NoError(t, err)
	return lines
}

func normalRRs(t *testing.T, rrs []dns.RR) []string {
	t.Helper()
	var text strings.Builder
	for _, rr := range rrs {
		if rr.Header().Rrtype != dns.TypeTSIG {
			fmt.Fprintln(&text, rr)
		}
	}
	return normal(t, text.String())
}

func hosts(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "host%d A 192.0.2.1\n", i)
	}
	return text.String()
}
